//! What a run found. `results.json` is this, field for field.

use serde::Serialize;

use crate::machine::Machine;
use crate::sizes::Sizes;

/// Raised when a field of the JSON goes, or changes its meaning.
pub const FORMAT: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    pub format: u32,
    pub started: String,
    pub machine: Machine,
    pub sizes: Sizes,
    pub spatedb: Server,
    pub postgres: Option<Server>,
    /// Reasons to doubt the figures.
    pub warnings: Vec<String>,
    pub sections: Vec<Section>,
}

#[derive(Serialize)]
pub struct Server {
    pub version: String,
    pub settings: Vec<Setting>,
}

#[derive(Serialize)]
pub struct Setting {
    pub name: &'static str,
    /// `None` if the server has no such setting.
    pub value: Option<String>,
}

/// One experiment.
#[derive(Serialize)]
pub struct Section {
    pub title: &'static str,
    pub method: String,
    pub figures: Vec<Figure>,
}

#[derive(Serialize)]
pub struct Figure {
    /// Of its plot's file.
    pub name: String,
    pub title: String,
    pub rows: Vec<Row>,
    /// If there are any, they are plotted in place of the rows.
    pub timelines: Vec<Timeline>,
}

#[derive(Serialize)]
pub struct Row {
    pub label: String,
    pub unit: Unit,
    pub spatedb: Measurement,
    pub postgres: Option<Measurement>,
    /// Above 1 when SpateDB is the better.
    pub ratio: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    TransactionsPerSecond,
    RowsPerSecond,
    Milliseconds,
}

#[derive(Serialize)]
pub struct Measurement {
    /// The median of the rounds.
    pub value: f64,
    pub rounds: Vec<f64>,
    /// In the median round, longest first.
    pub top_waits: Vec<Wait>,
}

/// One round of a measurement.
#[derive(Clone, Default)]
pub struct Sample {
    pub value: f64,
    pub top_waits: Vec<Wait>,
}

#[derive(Clone, Serialize)]
pub struct Wait {
    pub name: String,
    /// How many clients were in this wait, on average.
    pub clients: f64,
}

/// Latency over one run.
#[derive(Serialize)]
pub struct Timeline {
    pub label: String,
    pub is_spatedb: bool,
    pub slices: Vec<Slice>,
    /// What the spans are.
    pub event: &'static str,
    /// When each event began and ended, in seconds. The two are equal if only the end is known.
    pub spans: Vec<(f64, f64)>,
}

/// The transactions that ended in a stretch of time.
#[derive(Serialize)]
pub struct Slice {
    pub second: f64,
    pub transactions: usize,
    pub median_ms: f64,
    pub p99_ms: f64,
    pub worst_ms: f64,
}

impl Server {
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.name == name)?.value.as_deref()
    }
}

impl Figure {
    pub fn new(name: impl Into<String>, title: impl Into<String>, rows: Vec<Row>) -> Self {
        Self { name: name.into(), title: title.into(), rows, timelines: Vec::new() }
    }
}

impl Row {
    /// `theirs` is empty if there is no other server.
    pub fn new(label: impl Into<String>, unit: Unit, ours: Vec<Sample>, theirs: Vec<Sample>) -> Self {
        let (spatedb, postgres) = (Measurement::of(ours), (!theirs.is_empty()).then(|| Measurement::of(theirs)));
        let ratio = postgres.as_ref().map(|postgres| match unit {
            Unit::Milliseconds => postgres.value / spatedb.value,
            Unit::TransactionsPerSecond | Unit::RowsPerSecond => spatedb.value / postgres.value,
        });
        Self { label: label.into(), unit, spatedb, postgres, ratio: ratio.filter(|ratio| ratio.is_finite()) }
    }
}

impl Measurement {
    fn of(mut samples: Vec<Sample>) -> Self {
        let rounds = samples.iter().map(|sample| sample.value).collect();
        samples.sort_by(|a, b| a.value.total_cmp(&b.value));
        let (lower, upper) = (&samples[(samples.len() - 1) / 2], &samples[samples.len() / 2]);
        Self { value: lower.value.midpoint(upper.value), rounds, top_waits: upper.top_waits.clone() }
    }
}

impl From<f64> for Sample {
    fn from(value: f64) -> Self {
        Self { value, top_waits: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ratio(unit: Unit, ours: &[f64], theirs: &[f64]) -> Option<f64> {
        let samples = |values: &[f64]| values.iter().copied().map(Sample::from).collect();
        Row::new("", unit, samples(ours), samples(theirs)).ratio
    }

    #[test]
    fn a_ratio_is_of_medians_and_above_one_when_we_are_better() {
        assert_eq!(ratio(Unit::RowsPerSecond, &[900.0, 6.0, 1.0], &[2.0, 4.0]), Some(2.0));
        assert_eq!(ratio(Unit::Milliseconds, &[8.0], &[2.0]), Some(0.25));
        assert_eq!(ratio(Unit::Milliseconds, &[0.0], &[2.0]), None);
        assert_eq!(ratio(Unit::Milliseconds, &[8.0], &[]), None);
    }
}
