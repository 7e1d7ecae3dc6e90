//! Metrics in Prometheus's text format. `docs/monitoring.md` lists them.

use std::fmt::Write;
use std::time::Duration;

use spatedb_engine::waits::Event;
use spatedb_engine::{Latencies, PAGE_SIZE, WaitClass};
use spatedb_sql::{ConnectionState, DatabaseFigure, DatabaseFigures, Observation, Use, Waits};

/// The histogram's limits are these powers of two of microseconds: from 16 µs to 17 s.
const LATENCY_POWERS: std::ops::RangeInclusive<u32> = 4..=24;

/// One answer to a scrape, being written.
pub struct Metrics {
    text: String,
    /// The name of the family that was last begun.
    family: &'static str,
}

impl Metrics {
    /// Begins a family, whose values follow through [`Self::value`]. A name that ends in `_total` is a counter's.
    pub fn family(&mut self, name: &'static str, help: &str) -> &mut Self {
        self.begin(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help)
    }

    pub fn value(&mut self, labels: &[(&str, &str)], value: f64) {
        self.line("", labels, value);
    }

    /// A family of one value.
    pub fn single(&mut self, name: &'static str, help: &str, value: f64) {
        self.family(name, help).value(&[], value);
    }

    fn begin(&mut self, name: &'static str, kind: &str, help: &str) -> &mut Self {
        self.family = name;
        _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        self
    }

    fn line(&mut self, suffix: &str, labels: &[(&str, &str)], value: f64) {
        let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels: Vec<_> = labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escape(text))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        _ = writeln!(self.text, "{}{suffix}{labels} {value}", self.family);
    }

    pub(crate) fn into_text(self) -> String {
        self.text
    }

    /// There is no observation until the database is open.
    pub(crate) fn of(observation: Option<&Observation>) -> Self {
        let mut metrics = Self { text: String::new(), family: "" };
        metrics.family("spatedb_build_info", "The version.").value(&[("version", env!("CARGO_PKG_VERSION"))], 1.0);
        metrics.single("spatedb_ready", "Whether the database is open.", observation.is_some().into());
        if let Some(observation) = observation {
            metrics.single("spatedb_uptime_seconds", "Time since it opened.", observation.uptime.as_secs_f64());
            metrics.connections(observation);
            metrics.databases(&observation.databases);
            metrics.commit_latency(&observation.commit_latencies);
            metrics.storage(observation);
            metrics.waits(&observation.waits);
        }
        metrics
    }

    fn connections(&mut self, Observation { connections, max_connections, .. }: &Observation) {
        self.family("spatedb_connections", "Open connections, by state.");
        for state in ConnectionState::ALL {
            self.value(&[("state", state.name())], connections.iter().filter(|it| it.state == state).count() as f64);
        }
        let blocked = connections.iter().filter(|it| it.blocked.is_some()).count();
        let copies = connections.iter().filter(|it| it.copy.is_some()).count();
        let oldest = connections.iter().filter_map(|it| it.transaction_age).max().unwrap_or_default();
        self.single("spatedb_max_connections", "The limit on connections.", *max_connections as f64);
        self.single("spatedb_blocked_connections", "Connections that are waiting for a lock.", blocked as f64);
        self.single("spatedb_running_copies", "COPY statements in progress.", copies as f64);
        self.single("spatedb_oldest_transaction_seconds", "The age of the oldest transaction.", oldest.as_secs_f64());
    }

    fn databases(&mut self, databases: &[DatabaseFigures]) {
        for (name, help, figure) in [
            ("spatedb_commits_total", "Transactions committed, read-only ones included.", DatabaseFigure::Commits),
            ("spatedb_rollbacks_total", "Transactions rolled back.", DatabaseFigure::Rollbacks),
            ("spatedb_deadlocks_total", "Deadlocks found.", DatabaseFigure::Deadlocks),
            ("spatedb_sessions_total", "Connections made.", DatabaseFigure::Sessions),
        ] {
            self.family(name, help);
            databases.iter().for_each(|it| self.value(&[("database", &it.name)], it[figure] as f64));
        }
        self.family("spatedb_rows_total", "Rows read or written.");
        for (action, what) in [
            ("scanned", Use::RowsScanned),
            ("fetched", Use::RowsFetched),
            ("inserted", Use::Inserts),
            ("updated", Use::Updates),
            ("deleted", Use::Deletes),
        ] {
            databases.iter().for_each(|it| self.value(&[("database", &it.name), ("action", action)], it[what] as f64));
        }
    }

    fn commit_latency(&mut self, latencies: &Latencies) {
        self.begin("spatedb_commit_seconds", "histogram", "From the start of a commit that wrote to its reply.");
        for limit in LATENCY_POWERS.map(|power| Duration::from_micros(1 << power)) {
            let label = (limit.as_micros() as f64 / 1e6).to_string();
            self.line("_bucket", &[("le", &label)], latencies.count_below(limit) as f64);
        }
        self.line("_bucket", &[("le", "+Inf")], latencies.count() as f64);
        self.line("_sum", &[], latencies.total.as_secs_f64());
        self.line("_count", &[], latencies.count() as f64);
    }

    fn storage(&mut self, Observation { log, unflushed_log_bytes, checkpoints, undo, waits, .. }: &Observation) {
        let page_bytes = |event: Event| waits.all[event] * PAGE_SIZE as u64;
        let snapshot_lag = undo.oldest_snapshot.map_or(0, |oldest| oldest.lag_bytes);
        for (name, help, value) in [
            ("spatedb_log_bytes_total", "Log written.", log.bytes),
            ("spatedb_log_records_total", "Log records written.", waits.all[Event::LogRecord]),
            ("spatedb_log_flushes_total", "Flushes of the log, each for a group of commits.", log.flushes),
            ("spatedb_log_unflushed_bytes", "Log that is not yet on disk.", *unflushed_log_bytes),
            ("spatedb_page_written_bytes_total", "Pages written back, or loaded.", page_bytes(Event::PageWritten)),
            ("spatedb_page_read_bytes_total", "Pages read from disk.", page_bytes(Event::PageRead)),
            ("spatedb_temp_bytes_total", "Data spilled to temporary files.", waits.all[Event::TempByte]),
            ("spatedb_checksum_failures_total", "Reads of damaged pages.", waits.all[Event::BadChecksum]),
            ("spatedb_checkpoints_total", "Checkpoints completed.", checkpoints.done),
            ("spatedb_checkpoint_running", "Whether one is in progress.", checkpoints.is_running.into()),
            ("spatedb_undo_bytes", "Space that old versions take.", undo.bytes),
            ("spatedb_oldest_snapshot_lag_bytes", "Log written since the oldest snapshot was taken.", snapshot_lag),
        ] {
            self.single(name, help, value as f64);
        }
        self.family("spatedb_checkpoint_seconds_total", "Time that checkpoints have taken.");
        self.value(&[("phase", "write")], checkpoints.write_time.as_secs_f64());
        self.value(&[("phase", "sync")], checkpoints.sync_time.as_secs_f64());
    }

    fn waits(&mut self, Waits { all, clients }: &Waits) {
        self.family("spatedb_lock_acquisitions_total", "Latches and locks taken.");
        for class in WaitClass::reported() {
            self.value(&[("name", class.name()), ("mode", "shared")], all[class].shared as f64);
            self.value(&[("name", class.name()), ("mode", "exclusive")], all[class].exclusive as f64);
        }
        let mut by_class = |name, help, value: &dyn Fn(WaitClass) -> f64| {
            self.family(name, help);
            for class in WaitClass::reported() {
                self.value(&[("name", class.name()), ("kind", class.kind().name())], value(class));
            }
        };
        by_class("spatedb_waits_total", "Times that a thread blocked.", &|class| all[class].blocked as f64);
        by_class("spatedb_wait_seconds_total", "Time blocked.", &|class| all[class].waited.as_secs_f64());
        by_class("spatedb_client_wait_seconds_total", "The same, of connections alone.", &|class| {
            clients[class].waited.as_secs_f64()
        });
        by_class("spatedb_hold_seconds_total", "Time held, by sampling.", &|class| all[class].held.as_secs_f64());
    }
}
