//! From a sample of a column's values to its statistics.

use spatedb_catalog::ColumnStatistics;
use spatedb_types::{Type, Value};

/// How many common values, and how many parts of a histogram, are kept.
pub(super) const DEFAULT_TARGET: usize = 100;
/// Longer values are not kept, and are taken to be all different.
const WIDEST_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct ColumnSample {
    /// Each with its place in the table's order.
    values: Vec<(Value, u32)>,
    nulls: usize,
    too_wide: usize,
}

impl ColumnSample {
    /// Values come in the table's order.
    pub fn push(&mut self, value: Value) {
        if value.is_null() {
            self.nulls += 1;
        } else if value.heap_bytes() > WIDEST_BYTES {
            self.too_wide += 1;
        } else {
            self.values.push((value, self.values.len() as u32));
        }
    }

    /// None if the sample is empty.
    pub fn estimate(mut self, rows: f64, ty: Type, target: usize) -> Option<ColumnStatistics> {
        let sampled = (self.values.len() + self.nulls + self.too_wide) as f64;
        if sampled == 0.0 {
            return None;
        }
        let null_fraction = self.nulls as f64 / sampled;
        let mut statistics = ColumnStatistics {
            null_fraction: null_fraction as f32,
            distinct: 0.0,
            common: Vec::new(),
            histogram: Vec::new(),
            correlation: 0.0,
        };
        if !ty.is_ordered() {
            return Some(statistics);
        }
        self.values.sort_unstable();
        let mut runs: Vec<&[(Value, u32)]> = self.values.chunk_by(|a, b| a.0 == b.0).collect();
        let once = runs.iter().filter(|run| run.len() == 1).count() + self.too_wide;
        let distinct = distinct_values(
            runs.len() + self.too_wide,
            once,
            self.values.len() + self.too_wide,
            rows * (1.0 - null_fraction),
        );
        // A count that is a large share of the rows will grow with them.
        statistics.distinct = if distinct > rows / 10.0 { -(distinct / rows).min(1.0) } else { distinct } as f32;
        statistics.correlation = correlation(&self.values);

        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        let common = count_common(&runs, target, once);
        statistics.common =
            runs.drain(..common).map(|run| (run[0].0.clone(), (run.len() as f64 / sampled) as f32)).collect();
        runs.sort_unstable_by_key(|run| &run[0].0);
        statistics.histogram = histogram(&runs, target);
        Some(statistics)
    }
}

/// The Duj1 estimator of Haas and Stokes, from how many values the sample has, and how many of them only once.
fn distinct_values(seen: usize, once: usize, sampled: usize, rows: f64) -> f64 {
    let (seen, once, sampled) = (seen as f64, once as f64, sampled as f64);
    if once == 0.0 {
        return seen;
    }
    (sampled * seen / (sampled - once + once * sampled / rows.max(sampled))).round().max(seen)
}

/// How many of the runs, longest first, to list: all if they are few and none seems to be missing, or else those that
/// stand out from the average by more than chance would make them.
fn count_common(runs: &[&[(Value, u32)]], target: usize, once: usize) -> usize {
    if once == 0 && runs.len() <= target {
        return runs.len();
    }
    let average = runs.iter().map(|run| run.len()).sum::<usize>() as f64 / runs.len().max(1) as f64;
    runs.iter().take(target).take_while(|run| run.len() as f64 > average + 3.0 * average.sqrt()).count()
}

fn histogram(runs: &[&[(Value, u32)]], target: usize) -> Vec<Value> {
    let values: Vec<&Value> = runs.iter().flat_map(|run| run.iter()).map(|(value, _)| value).collect();
    let parts = target.min(runs.len().saturating_sub(1));
    if parts == 0 {
        return Vec::new();
    }
    (0..=parts).map(|bound| values[bound * (values.len() - 1) / parts].clone()).collect()
}

/// Spearman's coefficient, of the sorted values' ranks and their places.
fn correlation(sorted: &[(Value, u32)]) -> f32 {
    let count = sorted.len() as f64;
    if count < 2.0 {
        return 0.0;
    }
    let squares: f64 =
        sorted.iter().zip(0_u32..).map(|((_, place), rank)| f64::from(place.abs_diff(rank)).powi(2)).sum();
    (1.0 - 6.0 * squares / (count * (count * count - 1.0))) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(values: impl Iterator<Item = Option<i64>>, rows: f64) -> ColumnStatistics {
        let mut sample = ColumnSample::default();
        values.for_each(|value| sample.push(value.into()));
        sample.estimate(rows, Type::INT8, 10).unwrap()
    }

    #[test]
    fn a_falling_key_is_distinct_and_evenly_spread() {
        let statistics = estimate((0..=1000).rev().map(Some), 1e6);
        assert_eq!((statistics.distinct, statistics.correlation), (-1.0, -1.0));
        assert!(statistics.common.is_empty());
        assert_eq!(statistics.histogram, (0..=10).map(|bound| Value::Int(bound * 100)).collect::<Vec<_>>());
    }

    #[test]
    fn a_few_values_are_all_listed() {
        let statistics = estimate((0..1000).map(|row| [Some(7), Some(7), Some(9), None][row % 4]), 1e6);
        assert_eq!((statistics.distinct, statistics.null_fraction), (2.0, 0.25));
        assert_eq!(statistics.common, [(Value::Int(7), 0.5), (Value::Int(9), 0.25)]);
        assert!(statistics.histogram.is_empty());
    }

    #[test]
    fn a_frequent_value_stays_out_of_the_histogram() {
        let statistics = estimate((0..1000).map(|row| Some(if row % 2 == 0 { -1 } else { row })), 1000.0);
        assert_eq!(statistics.common, [(Value::Int(-1), 0.5)]);
        assert_eq!((statistics.histogram[0].clone(), statistics.distinct), (Value::Int(1), -0.501));
    }
}
