//! The command line, and the sizes that follow from it.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};

use crate::sizes::Sizes;

#[derive(Args)]
pub struct Options {
    /// The experiments to run [default: all]
    #[arg(value_name = "EXPERIMENT")]
    experiments: Vec<Experiment>,
    /// Also run everything on this PostgreSQL, in a database that is created and dropped
    #[arg(long, value_name = "URL")]
    pub(crate) against: Option<String>,
    /// Take about three minutes, not an hour: less data, fewer points, and one short round of each
    #[arg(long)]
    quick: bool,
    /// Where the report, its plots and the JSON go
    #[arg(short, long, value_name = "DIR", default_value = "spatedb-bench")]
    pub(crate) output: PathBuf,
    /// Where the scratch server's data and the input files are kept meanwhile [default: the output directory]
    #[arg(long, value_name = "DIR")]
    pub(crate) scratch: Option<PathBuf>,
    /// Give the scratch server a setting; may be repeated
    #[arg(short = 'c', value_name = "NAME=VALUE")]
    pub(crate) settings: Vec<String>,
    /// PostgreSQL's pgbench, version 13 or later
    #[arg(long, value_name = "PROGRAM", default_value = "pgbench")]
    pub(crate) pgbench: PathBuf,

    /// The numbers of clients [default: 1,4,16,32,128,512; quick: 1,8,32]
    #[arg(long, help_heading = "Sizes", value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000))]
    clients: Vec<u32>,
    /// The numbers of COPY streams [default: 1, 2, 4 and so on up to the cores; quick: the first and the last]
    #[arg(long, help_heading = "Sizes", value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..=256))]
    streams: Vec<u32>,
    /// pgbench's scale, in 100,000 accounts [default: 100; quick: 50]
    #[arg(long, help_heading = "Sizes", value_name = "N", value_parser = value_parser!(u32).range(1..=20_000))]
    scale: Option<u32>,
    /// The rows of lineitem, roughly; there are twice as many of integers [default: 6000000; quick: 1000000]
    #[arg(long, help_heading = "Sizes", value_name = "N", value_parser = value_parser!(u32).range(1000..=1_000_000_000))]
    rows: Option<u32>,
    /// The length of a throughput measurement [default: 8; quick: 2]
    #[arg(long, help_heading = "Sizes", value_name = "N", value_parser = value_parser!(u32).range(1..=3600))]
    seconds: Option<u32>,
    /// The length of a latency measurement [default: 70; quick: 5, and 12 beside a load]
    #[arg(long, help_heading = "Sizes", value_name = "N", value_parser = value_parser!(u32).range(1..=3600))]
    latency_seconds: Option<u32>,
    /// How often each throughput and load is measured; the median counts [default: 3; quick: 1]
    #[arg(long, help_heading = "Sizes", value_name = "N", value_parser = value_parser!(u32).range(1..=100))]
    rounds: Option<u32>,
}

impl Options {
    /// Each once, in their usual order.
    pub(crate) fn experiments(&self) -> Vec<Experiment> {
        let is_chosen = |experiment: &Experiment| self.experiments.is_empty() || self.experiments.contains(experiment);
        Experiment::value_variants().iter().copied().filter(is_chosen).collect()
    }

    pub(crate) fn sizes(&self, cores: u32) -> Sizes {
        let pick = |given: Option<u32>, full, quick| given.unwrap_or(if self.quick { quick } else { full });
        let pick_list = |given: &[u32], full: &[u32], quick: &[u32]| match given {
            [] => if self.quick { quick } else { full }.to_vec(),
            given => given.to_vec(),
        };
        let streams: Vec<u32> = (0..=cores.clamp(4, 256).ilog2()).map(|power| 1 << power).collect();
        Sizes {
            clients: pick_list(&self.clients, &[1, 4, 16, 32, 128, 512], &[1, 8, 32]),
            streams: pick_list(&self.streams, &streams, &[1, streams[streams.len() - 1]]),
            scale: pick(self.scale, 100, 50),
            rows: pick(self.rows, 6_000_000, 1_000_000),
            seconds: pick(self.seconds, 8, 2),
            latency_seconds: pick(self.latency_seconds, 70, 5),
            beside_rows: pick(self.rows, 6_000_000, 1_500_000),
            beside_seconds: pick(self.latency_seconds, 70, 12),
            rounds: pick(self.rounds, 3, 1),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Experiment {
    /// pgbench over numbers of clients: logged, unlogged and asynchronous
    Writes,
    /// Read-only pgbench over numbers of clients
    Reads,
    /// Every transaction updates the same row
    HotRow,
    /// COPY over numbers of streams, and INSERT ... SELECT
    Loads,
    /// Latency through checkpoints, with a small and a large cache
    Checkpoints,
    /// Small commits beside a bulk load
    BesideLoad,
}
