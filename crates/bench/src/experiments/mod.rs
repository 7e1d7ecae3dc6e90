//! The experiments. Each one first gives the scratch server the settings that it needs, so any may run alone.

mod bank;
mod latency;
mod loads;
mod throughput;

use spatedb_error::Result;

use crate::bench::Bench;
use crate::options::Experiment;
use crate::report::Section;

impl Experiment {
    pub fn title(self) -> &'static str {
        match self {
            Self::Writes => "Write scaling",
            Self::Reads => "Read-only scaling",
            Self::HotRow => "One hot row",
            Self::Loads => "Bulk loads",
            Self::Checkpoints => "Latency through checkpoints",
            Self::BesideLoad => "Small commits beside a load",
        }
    }

    pub(crate) fn run(self, bench: &mut Bench) -> Result<Section> {
        let (method, figures) = match self {
            Self::Writes => throughput::writes(bench),
            Self::Reads => throughput::reads(bench),
            Self::HotRow => throughput::hot_row(bench),
            Self::Loads => loads::run(bench),
            Self::Checkpoints => latency::through_checkpoints(bench),
            Self::BesideLoad => latency::beside_load(bench),
        }?;
        Ok(Section { title: self.title(), method, figures })
    }
}

/// How it was measured, in a paragraph, and what came of it.
type Findings = (String, Vec<crate::report::Figure>);

/// "1 client", "2 clients".
fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
