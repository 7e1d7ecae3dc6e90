//! The latency of small transactions over time, while something else disturbs the server.

use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use spatedb_error::{Error, Result};

use super::{Findings, bank, counted};
use crate::bench::Bench;
use crate::database::{Database, Product, Session};
use crate::input::{Dataset, Input};
use crate::latencies::Latencies;
use crate::pgbench::{Run, Workload};
use crate::progress::Progress;
use crate::report::{Figure, Row, Sample, Slice, Timeline, Unit};

const MIXED_RATE: u32 = 1000;
const RATE_BESIDE_LOAD: u32 = 300;
/// When loads and requested checkpoints begin, as fractions of the run.
const LOADS_AT: [f64; 3] = [0.05, 0.37, 0.69];
const CHECKPOINTS_AT: [f64; 2] = [0.2, 0.6];
const CHECKPOINTS_DONE: &str = "SELECT num_done FROM pg_stat_checkpointer";
const CHECKPOINT_SECONDS: &str = "SELECT extract(epoch FROM current_setting('checkpoint_timeout')::interval)::int";

/// What happens beside the transactions.
#[derive(Clone, Copy)]
enum Disturbance<'a> {
    /// The server's own timer starts checkpoints, which it may pace.
    TimedCheckpoints,
    RequestedCheckpoints,
    Loads(&'a Input),
}

/// One run on one server.
struct Trace {
    throughput: Sample,
    whole: Slice,
    timeline: Timeline,
}

pub fn through_checkpoints(bench: &mut Bench) -> Result<Findings> {
    let small_cache_mb = (bench.sizes.accounts_mb() / 4).max(2);
    // With no other server to match, checkpoints may come as often as they can.
    let large: Vec<String> = bench.theirs.is_none().then(|| "checkpoint_timeout=30s".to_owned()).into_iter().collect();
    let small = [large.clone(), vec![format!("shared_buffers={small_cache_mb}MB")]].concat();
    let loads = [("saturating", None), ("rate-limited", Some(MIXED_RATE))];

    bench.configure(&large)?;
    bank::open(bench)?;
    let (disturbance, cause) = choose_checkpoints(bench)?;
    let trace_both_loads = |bench: &Bench, database: &Database, label: &str| {
        let traces = loads.map(|(load, rate)| {
            bench.progress.step(format_args!("{load} load on {label}"))?;
            trace(bench, database, label, Workload::MIXED, rate, disturbance)
        });
        traces.into_iter().collect::<Result<Vec<_>>>()
    };
    let theirs = bench.theirs.as_ref().map(|theirs| trace_both_loads(bench, theirs, "PostgreSQL")).transpose()?;
    let with_large = trace_both_loads(bench, &bench.ours, "SpateDB, large cache")?;
    bench.configure(&small)?;
    bank::open(bench)?;
    let with_small = trace_both_loads(bench, &bench.ours, "SpateDB, small cache")?;

    let (mut figures, mut theirs) = (Vec::new(), theirs.into_iter().flatten());
    for ((load, rate), (large, small)) in loads.into_iter().zip(with_large.into_iter().zip(with_small)) {
        let (theirs, mut rows) = (theirs.next(), Vec::new());
        for (cache, ours) in [("large cache, ", &large), ("small cache, ", &small)] {
            rows.extend(rate.is_none().then(|| throughput_row(cache, ours, theirs.as_ref())));
            rows.extend(latency_rows(cache, ours, theirs.as_ref()));
        }
        let timelines = [large, small].into_iter().chain(theirs).map(|trace| trace.timeline).collect();
        let (name, title) = (format!("checkpoints-{load}"), format!("Checkpoints, {load}"));
        figures.push(Figure { name, title, rows, timelines });
    }
    let method = format!(
        "{} mix point reads and TPC-B-like transactions evenly for {} s: flat out, and then at {MIXED_RATE} a second, \
         where latency counts from when a transaction was due. {cause} SpateDB runs with its usual cache and with \
         {small_cache_mb} MB, a quarter of the data. Both are compared with one run of PostgreSQL as it is configured.",
        counted(bench.usual_clients(), "client"),
        bench.sizes.latency_seconds
    );
    Ok((method, figures))
}

/// Another server's timer is not ours to change, so it may be too slow for the run.
fn choose_checkpoints(bench: &Bench) -> Result<(Disturbance<'static>, &'static str)> {
    for database in bench.databases() {
        let mut session = database.session()?;
        let is_frequent = 2 * session.value::<u32>(CHECKPOINT_SECONDS)? <= bench.sizes.latency_seconds;
        if !is_frequent || session.value::<u64>(CHECKPOINTS_DONE).is_err() {
            let cause = "Each server is sent CHECKPOINT twice, if the user may, and so does not pace it. For paced \
                         checkpoints, give PostgreSQL 18 a checkpoint_timeout of at most half the run.";
            return Ok((Disturbance::RequestedCheckpoints, cause));
        }
    }
    Ok((Disturbance::TimedCheckpoints, "Checkpoints are started by checkpoint_timeout, and marked where they end."))
}

pub fn beside_load(bench: &mut Bench) -> Result<Findings> {
    bench.configure(&[])?;
    bank::open(bench)?;
    let input = Input::generate(Dataset::Lineitem, bench.sizes.beside_rows, bench.directory.path(), &bench.progress)?;
    let trace_on = |database: &Database| {
        bench.progress.step(format_args!("on {}", database.product))?;
        let label = database.product.to_string();
        trace(bench, database, &label, Workload::WRITES, Some(RATE_BESIDE_LOAD), Disturbance::Loads(&input))
    };
    let (theirs, ours) = (bench.theirs.as_ref().map(trace_on).transpose()?, trace_on(&bench.ours)?);

    // Starving the loads would be no win.
    let load_rate = |trace: &Trace| {
        let spans = &trace.timeline.spans;
        Sample::from((input.rows * spans.len()) as f64 / spans.iter().map(|(start, end)| end - start).sum::<f64>())
    };
    let mut rows: Vec<Row> = latency_rows("", &ours, theirs.as_ref()).into();
    rows.push(Row::new(
        "the loads",
        Unit::RowsPerSecond,
        vec![load_rate(&ours)],
        theirs.iter().map(load_rate).collect(),
    ));
    let timelines = [ours].into_iter().chain(theirs).map(|trace| trace.timeline).collect();
    let method = format!(
        "{RATE_BESIDE_LOAD} TPC-B-like transactions a second for {} s, while another connection three times \
         creates a table, loads {} rows of lineitem and drops it. Latency counts from when a transaction was due.",
        bench.sizes.beside_seconds, input.rows
    );
    Ok((method, vec![Figure { name: "beside-load".into(), title: "Commits beside COPY".into(), rows, timelines }]))
}

fn throughput_row(prefix: &str, ours: &Trace, theirs: Option<&Trace>) -> Row {
    let samples = |trace: &Trace| vec![Sample::from(trace.throughput.value)];
    Row::new(format!("{prefix}rate"), Unit::TransactionsPerSecond, samples(ours), theirs.map_or_else(Vec::new, samples))
}

/// The run's waits go with the first.
fn latency_rows(prefix: &str, ours: &Trace, theirs: Option<&Trace>) -> [Row; 3] {
    let row = |label: &str, pick: fn(&Slice) -> f64| {
        let samples = |trace: &Trace| vec![Sample::from(pick(&trace.whole))];
        Row::new(format!("{prefix}{label}"), Unit::Milliseconds, samples(ours), theirs.map_or_else(Vec::new, samples))
    };
    let mut rows = [row("median", |run| run.median_ms), row("p99", |run| run.p99_ms), row("worst", |run| run.worst_ms)];
    rows[0].spatedb.top_waits.clone_from(&ours.throughput.top_waits);
    rows
}

fn trace(
    bench: &Bench,
    database: &Database,
    label: &str,
    workload: Workload,
    rate: Option<u32>,
    disturbance: Disturbance,
) -> Result<Trace> {
    let unreadable = |cause| Error::io("read pgbench's log", &cause);
    let log = tempfile::tempdir_in(bench.directory.path()).map_err(unreadable)?;
    let (Bench { sizes, progress, .. }, is_load) = (bench, matches!(disturbance, Disturbance::Loads(_)));
    let seconds = if is_load { sizes.beside_seconds } else { sizes.latency_seconds };
    let run = Run { workload, clients: bench.usual_clients(), seconds, rate, log: Some(log.path()) };
    let mut session = database.session()?;
    session.checkpoint()?;

    let clock = Clock { start: Instant::now(), length: Duration::from_secs(seconds.into()), progress };
    let mut latencies = Latencies::new(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(), clock.length);
    let (throughput, spans) = thread::scope(|scope| {
        let disturbing = scope.spawn(|| disturbance.run(&mut session, &clock));
        let throughput = database.watch(|| bench.pgbench.run(database, &run, progress));
        (throughput, disturbing.join().expect("a disturbance does not panic"))
    });
    let (throughput, spans) = (throughput?, spans?);
    latencies.read_directory(log.path()).map_err(unreadable)?;
    let (whole, slices) = latencies.summarise().ok_or_else(|| Error::internal("pgbench logged no transaction"))?;

    let event = if is_load { "load" } else { "checkpoint" };
    let is_spatedb = database.product == Product::Spate;
    Ok(Trace { throughput, whole, timeline: Timeline { label: label.to_owned(), is_spatedb, slices, event, spans } })
}

impl Disturbance<'_> {
    /// Returns when each event began and ended.
    fn run(self, session: &mut Session, clock: &Clock) -> Result<Vec<(f64, f64)>> {
        match self {
            Self::TimedCheckpoints => {
                let (mut spans, mut done) = (Vec::new(), session.value::<u64>(CHECKPOINTS_DONE)?);
                for hundredth in 1..=100 {
                    clock.wait_until(f64::from(hundredth) / 100.0)?;
                    let before = std::mem::replace(&mut done, session.value(CHECKPOINTS_DONE)?);
                    spans.extend((done > before).then(|| (clock.now(), clock.now())));
                }
                Ok(spans)
            }
            Self::RequestedCheckpoints => clock.at(&CHECKPOINTS_AT, || session.checkpoint()),
            Self::Loads(input) => clock.at(&LOADS_AT, || {
                session.run(&input.dataset.create("bulk"))?;
                input.copy(session, "bulk", "", input.blocks(), clock.progress)?;
                session.run("DROP TABLE bulk").map(|()| true)
            }),
        }
    }
}

/// The time within one run.
struct Clock<'a> {
    start: Instant,
    length: Duration,
    progress: &'a Progress,
}

impl Clock<'_> {
    fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    fn wait_until(&self, fraction: f64) -> Result<()> {
        while let Some(left) = self.length.mul_f64(fraction).checked_sub(self.start.elapsed()) {
            self.progress.check()?;
            thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }

    /// `event` returns whether it took place.
    fn at(&self, fractions: &[f64], mut event: impl FnMut() -> Result<bool>) -> Result<Vec<(f64, f64)>> {
        let mut spans = Vec::new();
        for &fraction in fractions {
            self.wait_until(fraction)?;
            let start = self.now();
            spans.extend(event()?.then(|| (start, self.now())));
        }
        Ok(spans)
    }
}
