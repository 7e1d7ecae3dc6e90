//! The last quarter of an hour, as rates between one observation and the next.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Instant, SystemTime};

use serde::Serialize;
use spatedb_engine::waits::Event;
use spatedb_engine::{PAGE_SIZE, WaitClass};
use spatedb_sql::{DatabaseFigure, Observation};

use crate::present::Present;

const KEPT_SAMPLES: usize = 900;

/// Rates are per second, and latencies in seconds.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Sample {
    /// Milliseconds since 1970.
    time: u64,
    commits: f32,
    rollbacks: f32,
    median: Option<f32>,
    p99: Option<f32>,
    worst: Option<f32>,
    log_bytes: f32,
    written_bytes: f32,
    read_bytes: f32,
    checkpoint: bool,
    /// How many connections were in each wait, on average. Only those that occurred.
    waits: BTreeMap<&'static str, f32>,
}

#[derive(Default)]
pub struct History {
    samples: VecDeque<Sample>,
    latest: Option<(Instant, Observation)>,
}

impl History {
    pub fn note(&mut self, observation: Observation) {
        let now = Instant::now();
        if let Some((then, earlier)) = &self.latest {
            // The page asks for what follows the last sample that it has, even if the clock has been set back.
            let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
            let time = time.max(self.samples.back().map_or(0, |last| last.time + 1));
            if self.samples.len() == KEPT_SAMPLES {
                self.samples.pop_front();
            }
            self.samples.push_back(Sample::between(earlier, &observation, (now - *then).as_secs_f32(), time));
        }
        self.latest = Some((now, observation));
    }

    pub fn to_json(&self, after: u64) -> String {
        #[derive(Serialize)]
        struct Status<'a> {
            version: &'static str,
            present: Option<Present<'a>>,
            samples: Vec<&'a Sample>,
        }
        let status = Status {
            version: env!("CARGO_PKG_VERSION"),
            present: self.latest.as_ref().map(|(_, observation)| Present::of(observation)),
            samples: self.samples.iter().filter(|sample| sample.time > after).collect(),
        };
        serde_json::to_string(&status).expect("every key is a string")
    }
}

impl Sample {
    fn between(earlier: &Observation, later: &Observation, seconds: f32, time: u64) -> Self {
        let rate = |amount: u64| amount as f32 / seconds;
        // A database at a time, so that dropping one does not hide the others' work.
        let transactions = |figure: DatabaseFigure| {
            let before = |oid| earlier.databases.iter().find(|it| it.oid == oid).map_or(0, |it| it[figure]);
            rate(later.databases.iter().map(|it| it[figure].saturating_sub(before(it.oid))).sum())
        };
        let pages = |event: Event| rate((later.waits.all[event] - earlier.waits.all[event]) * PAGE_SIZE as u64);
        let latencies = later.commit_latencies.clone().since(&earlier.commit_latencies);
        let latency = |fraction| latencies.quantile(fraction).map(|latency| latency.as_secs_f32());
        let waits = later.waits.clients.clone().since(&earlier.waits.clients);
        let waiting = WaitClass::reported().map(|class| (class.name(), waits[class].waited.as_secs_f32() / seconds));
        Self {
            time,
            commits: transactions(DatabaseFigure::Commits),
            rollbacks: transactions(DatabaseFigure::Rollbacks),
            median: latency(0.5),
            p99: latency(0.99),
            worst: latency(1.0),
            log_bytes: rate(later.log.bytes - earlier.log.bytes),
            written_bytes: pages(Event::PageWritten),
            read_bytes: pages(Event::PageRead),
            checkpoint: later.checkpoints.is_running || later.checkpoints.done > earlier.checkpoints.done,
            waits: waiting.filter(|(_, connections)| *connections > 0.0).collect(),
        }
    }
}
