//! How many rows there are, and how many of them a condition keeps.

use std::sync::Arc;

use spatedb_catalog::{ColumnStatistics, Relation, RelationKind, Statistics};
use spatedb_query::logic::{both_ways, call_comparison, comparison, constant, equality, same};
use spatedb_query::{Callee, ColumnRef, Expr, ExprKind, Quantifier, SourceId, Test};
use spatedb_types::{Comparison, Value};

use crate::Planner;
use crate::facts::{column, unwidened};

const DEFAULT_DISTINCT: f64 = 200.0;
const DEFAULT_INEQUALITY: f64 = 1.0 / 3.0;
/// For a column that is bounded on both sides by values that are not known.
const DEFAULT_RANGE: f64 = 0.005;
const DEFAULT_MATCH: f64 = 0.05;
/// A plan outlives the size that it was made for, so no table counts as having fewer pages than this when it is scanned.
pub(crate) const MIN_PAGES: f64 = 10.0;

#[derive(Clone, Default)]
pub(crate) struct SourceFacts {
    pub rows: f64,
    pub is_cte: bool,
    pub statistics: Option<Arc<Statistics>>,
    /// The columns of each unique index that covers the whole table.
    pub unique_keys: Vec<Vec<u16>>,
}

pub(crate) fn array_length(array: &Expr) -> f64 {
    match &array.unlabelled().kind {
        ExprKind::Array { items, .. } => items.len() as f64,
        ExprKind::Cast(cast) => array_length(&cast.arg),
        _ => constant(array).and_then(Value::as_array).map_or(10.0, |array| array.elements().len() as f64),
    }
}

impl Planner<'_> {
    pub(crate) fn note_rows(&mut self, source: SourceId, rows: f64) {
        self.sources.insert(source, SourceFacts { rows, ..SourceFacts::default() });
    }

    pub(crate) fn note_relation(&mut self, source: SourceId, relation: &Relation) {
        let statistics = self.catalog.statistics(relation.oid).cloned();
        let rows = match (&relation.kind, &statistics) {
            (RelationKind::Table(table), Some(known)) if known.pages > 0 && known.rows > 0.0 => {
                known.rows * f64::from(table.heap.page_count().max(1)) / f64::from(known.pages)
            }
            (RelationKind::Table(table), _) => {
                f64::from(table.heap.page_count()).max(MIN_PAGES) * rows_per_page(relation)
            }
            (RelationKind::Sequence(_), _) => 1.0,
            _ => 1000.0,
        };
        let mut unique_keys = Vec::new();
        for (_, index) in self.catalog.indexes(relation.oid) {
            let columns: Option<Vec<u16>> = index.keys.iter().map(|key| key.column()).collect();
            unique_keys.extend(columns.filter(|_| index.unique && index.predicate.is_none()));
        }
        if matches!(relation.kind, RelationKind::System { .. }) {
            unique_keys.extend(relation.column("oid").map(|(position, _)| vec![position]));
        }
        self.sources.insert(source, SourceFacts { rows: rows.max(1.0), is_cte: false, statistics, unique_keys });
    }

    pub(crate) fn source_rows(&self, source: SourceId) -> f64 {
        self.sources.get(&source).map_or(DEFAULT_DISTINCT, |facts| facts.rows)
    }

    pub(crate) fn column_statistics(&self, expr: &Expr) -> Option<&ColumnStatistics> {
        let ColumnRef { source, index } = column(unwidened(expr))?;
        self.sources.get(&source)?.statistics.as_ref()?.column(index)
    }

    fn known_distinct(&self, expr: &Expr) -> Option<f64> {
        let ColumnRef { source, index } = column(unwidened(expr))?;
        let facts = self.sources.get(&source)?;
        if facts.unique_keys.iter().any(|key| key == &[index]) {
            return Some(facts.rows);
        }
        let distinct = f64::from(self.column_statistics(expr)?.distinct);
        (distinct != 0.0).then(|| if distinct < 0.0 { -distinct * facts.rows } else { distinct }.max(1.0))
    }

    fn rows_under(&self, expr: &Expr) -> f64 {
        expr.free_sources().into_iter().map(|source| self.source_rows(source)).fold(1.0, f64::max)
    }

    fn distinct_values(&self, expr: &Expr) -> f64 {
        self.known_distinct(expr).unwrap_or_else(|| self.rows_under(expr).min(DEFAULT_DISTINCT))
    }

    /// Whether the rows that satisfy the conditions are expected to have many values of the expression.
    pub(crate) fn varies(&self, expr: &Expr, conditions: &[&Expr]) -> bool {
        let mut sides =
            conditions.iter().filter_map(|condition| equality(condition)).flat_map(|(left, right)| [left, right]);
        self.distinct_values(expr) >= 20.0 && !sides.any(|side| same(side, expr))
    }

    /// The fraction of `rows` that have distinct values of the keys.
    pub(crate) fn group_fraction(&self, keys: &[Expr], rows: f64) -> f64 {
        (keys.iter().map(|key| self.distinct_values(key)).product::<f64>() / rows).min(1.0)
    }

    /// The fraction of rows, or of pairs in a join, that satisfy all the conditions. Given a `focus`, the columns of
    /// other sources count as constants.
    pub(crate) fn selectivity(&self, conditions: &[&Expr], focus: Option<SourceId>) -> f64 {
        let mut fraction = 1.0;
        let mut equated: Vec<(ColumnRef, f64)> = Vec::new();
        let mut bounds: Vec<(ColumnRef, bool, Option<f64>)> = Vec::new();
        for condition in conditions {
            if let Some((bounded, is_upper, part)) = self.bound(condition, focus) {
                match bounds.iter().position(|&(other, upper, _)| other == bounded && upper != is_upper) {
                    Some(position) => {
                        let both = part.zip(bounds.swap_remove(position).2);
                        fraction *= both.map_or(DEFAULT_RANGE, |(a, b)| (a + b - 1.0).max(1e-6));
                    }
                    None => bounds.push((bounded, is_upper, part)),
                }
                continue;
            }
            let part = self.term_selectivity(condition, focus).clamp(1e-12, 1.0);
            fraction *= part;
            let sides = equality(condition).into_iter().flat_map(|(left, right)| [left, right]);
            let columns = sides.filter_map(|side| column(unwidened(side)));
            equated.extend(columns.filter(|of| focus.is_none_or(|focus| focus == of.source)).map(|of| (of, part)));
        }
        let single_bounds: f64 = bounds.iter().map(|(_, _, part)| part.unwrap_or(DEFAULT_INEQUALITY)).product();
        (fraction * single_bounds * self.key_correction(&equated)).min(1.0)
    }

    /// Equalities on all the columns of a unique key are not independent: together they pick one row.
    fn key_correction(&self, equated: &[(ColumnRef, f64)]) -> f64 {
        let correction = |source: SourceId| {
            let facts = self.sources.get(&source)?;
            let part =
                |&index: &u16| equated.iter().find(|(of, _)| *of == ColumnRef { source, index }).map(|found| found.1);
            let mut keys = facts.unique_keys.iter().filter(|key| key.len() > 1);
            Some(1.0 / facts.rows / keys.find_map(|key| key.iter().map(part).product::<Option<f64>>())?)
        };
        equated.iter().find_map(|(of, _)| correction(of.source)).unwrap_or(1.0)
    }

    /// Whether the expression has one value for all the rows in question.
    fn is_fixed(&self, expr: &Expr, focus: Option<SourceId>) -> bool {
        let uses = self.uses(expr);
        focus.map_or(uses.is_empty(), |focus| !uses.contains(&focus))
    }

    /// For `column < value` and the like: the column, whether the bound is the upper, and the fraction kept if known.
    fn bound(&self, condition: &Expr, focus: Option<SourceId>) -> Option<(ColumnRef, bool, Option<f64>)> {
        let (test, operand, limit) =
            both_ways(comparison(condition)).find(|(_, _, limit)| self.is_fixed(limit, focus))?;
        let is_upper = match test {
            Comparison::Lt | Comparison::Le => true,
            Comparison::Gt | Comparison::Ge => false,
            Comparison::Eq | Comparison::Ne => return None,
        };
        let known = self.column_statistics(operand).zip(self.likely_value(limit));
        Some((column(unwidened(operand))?, is_upper, known.map(|(known, limit)| fraction_within(known, test, &limit))))
    }

    fn term_selectivity(&self, term: &Expr, focus: Option<SourceId>) -> f64 {
        let null_fraction = |arg: &Expr| self.column_statistics(arg).map_or(0.005, |known| known.null_fraction.into());
        match &term.kind {
            ExprKind::Const(value) => f64::from(value.as_bool() == Some(true)),
            ExprKind::And(terms) => self.selectivity(&terms.iter().collect::<Vec<_>>(), focus),
            ExprKind::Or(terms) => {
                1.0 - terms.iter().map(|term| 1.0 - self.selectivity(&[term], focus)).product::<f64>()
            }
            ExprKind::Not(term) => 1.0 - self.selectivity(&[term], focus),
            ExprKind::Is(arg, Test::Null) => null_fraction(arg),
            ExprKind::Is(arg, Test::NotNull) => 1.0 - null_fraction(arg),
            ExprKind::Column(_) => self.equal_fraction(term, Some(Value::Bool(true))).unwrap_or(0.5),
            ExprKind::Quantified(quantifier, call) => match (quantifier, call_comparison(call)) {
                (Quantifier::Any, Some((Comparison::Eq, operand, array))) => {
                    array_length(array) / self.distinct_values(operand)
                }
                _ => 0.5,
            },
            ExprKind::Call(call) => match (call_comparison(call), call.callee) {
                (Some((Comparison::Eq, left, right)), _) => self.equality_selectivity(left, right, focus),
                (Some((Comparison::Ne, left, right)), _) => 1.0 - self.equality_selectivity(left, right, focus),
                (None, Callee::Builtin(function)) => match function.operator {
                    Some(operator) if operator.starts_with('!') => 1.0 - DEFAULT_MATCH,
                    Some(_) => DEFAULT_MATCH,
                    None => DEFAULT_INEQUALITY,
                },
                _ => DEFAULT_INEQUALITY,
            },
            _ => 0.5,
        }
    }

    fn equality_selectivity(&self, left: &Expr, right: &Expr, focus: Option<SourceId>) -> f64 {
        for (operand, value) in [(left, right), (right, left)] {
            if self.is_fixed(value, focus) {
                let known = self.equal_fraction(operand, self.likely_value(value));
                return known.unwrap_or_else(|| 1.0 / self.distinct_values(operand));
            }
        }
        // Without statistics, a join is taken to be on a key of the smaller side.
        let distinct = match (self.known_distinct(left), self.known_distinct(right)) {
            (Some(left), Some(right)) => left.max(right),
            (Some(known), None) | (None, Some(known)) => known,
            (None, None) => self.rows_under(left).min(self.rows_under(right)),
        };
        1.0 / distinct
    }

    fn equal_fraction(&self, operand: &Expr, value: Option<Value>) -> Option<f64> {
        let (known, value) = (self.column_statistics(operand)?, value?);
        if let Some((_, fraction)) = known.common.iter().find(|(common, _)| *common == value) {
            return Some((*fraction).into());
        }
        Some(uncommon_fraction(known) / (self.distinct_values(operand) - known.common.len() as f64).max(1.0))
    }
}

pub(crate) fn rows_per_page(relation: &Relation) -> f64 {
    let width = |ty: spatedb_types::Type| match usize::try_from(ty.length()) {
        Ok(length) => length,
        Err(_) => ty.max_length().map_or(16, |length| length.min(64) / 2 + 1),
    };
    8000.0 / (20 + relation.columns.iter().map(|column| width(column.ty)).sum::<usize>()) as f64
}

fn uncommon_fraction(known: &ColumnStatistics) -> f64 {
    f64::from(1.0 - known.null_fraction - known.common.iter().map(|(_, fraction)| fraction).sum::<f32>()).max(0.0)
}

fn fraction_within(known: &ColumnStatistics, test: Comparison, limit: &Value) -> f64 {
    let common = known.common.iter().filter(|(value, _)| test.holds(value.cmp(limit)));
    let common: f64 = common.map(|(_, fraction)| f64::from(*fraction)).sum();
    let bounds = &known.histogram;
    let below = match bounds.partition_point(|bound| bound < limit) {
        _ if bounds.len() < 2 => 0.5,
        0 => 0.0,
        position if position == bounds.len() => 1.0,
        position => {
            let within = interpolate(&bounds[position - 1], limit, &bounds[position]).unwrap_or(0.5);
            ((position - 1) as f64 + within) / (bounds.len() - 1) as f64
        }
    };
    let share = if matches!(test, Comparison::Lt | Comparison::Le) { below } else { 1.0 - below };
    (common + share * uncommon_fraction(known)).max(1e-6)
}

/// How far `value` is from `low` towards `high`.
fn interpolate(low: &Value, value: &Value, high: &Value) -> Option<f64> {
    let number = |value: &Value| match value {
        Value::Int(number) | Value::Time(number) => Some(*number as f64),
        Value::Timestamp(micros) | Value::TimestampTz(micros) => Some(*micros as f64),
        Value::Date(days) => Some(f64::from(*days) * 86_400e6),
        Value::Float(number) => Some(*number),
        Value::Numeric(number) => Some(number.to_f64()),
        _ => None,
    };
    let share = (number(value)? - number(low)?) / (number(high)? - number(low)?);
    share.is_finite().then(|| share.clamp(0.0, 1.0))
}
