//! How the engine scales with threads, with no network and no SQL in the way.
//!
//! `cargo bench -p spatedb-engine -- [THREADS...]` prints each workload's rate, and its ratio to the first thread count's.
//! Commits are asynchronous, so that the disk's latency is not what is measured.

use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use fastrand::Rng;
use spatedb_engine::*;
use spatedb_error::Result;

const ROWS: u64 = 1_000_000;
const ROUND: Duration = Duration::from_secs(1);
const ROUNDS: usize = 5;
const ROW: [u8; 40] = [0; 40];

struct Table {
    heap: Heap,
    index: Index,
    next_key: AtomicU64,
}

struct Worker<'a> {
    table: &'a Table,
    session: Session,
    rng: Rng,
    /// Its share of the rows.
    keys: std::ops::Range<u64>,
    register: Register,
    scan: IndexScan,
    bytes: Vec<u8>,
}

type Workload = fn(&mut Worker<'_>) -> Result<()>;

const WORKLOADS: [(&str, Workload); 4] = [
    ("point reads", |worker| {
        let key = worker.rng.u64(..ROWS);
        worker.find(LockMode::AccessShare, key).map(drop)
    }),
    ("disjoint updates", |worker| {
        let key = worker.rng.u64(worker.keys.clone());
        let (snapshot, seen) = worker.find(LockMode::RowExclusive, key)?;
        worker.bytes[0] = worker.bytes[0].wrapping_add(1);
        let how = Overwrite::default();
        worker.table.heap.update(&mut worker.session, &snapshot, seen, &worker.bytes, how, &mut Vec::new()).map(drop)
    }),
    ("rising inserts", |worker| {
        let (Table { heap, index, next_key }, snapshot) = (worker.table, worker.begin(LockMode::RowExclusive)?);
        let row = heap.insert(&mut worker.session, &snapshot, &ROW)?;
        index
            .insert(&mut worker.session, heap, &next_key.fetch_add(1, Relaxed).to_be_bytes(), row, Uniqueness::Unique)
            .map(drop)
    }),
    ("log appends", |worker| worker.register.set(&ROW).map(drop)),
];

impl Worker<'_> {
    fn begin(&mut self, mode: LockMode) -> Result<Snapshot> {
        self.session.lock(LockTag::Relation(1), mode, LockScope::Transaction, Wait::Block)?;
        Ok(self.session.snapshot())
    }

    fn find(&mut self, mode: LockMode, key: u64) -> Result<(Snapshot, Seen)> {
        let (snapshot, key) = (self.begin(mode)?, key.to_be_bytes());
        self.scan.seek(Bound::Included(&key), Bound::Included(&key), Direction::Forward);
        let row = self.scan.next(&self.table.index, &snapshot)?.expect("every key is there").row;
        let version = self.table.heap.fetch(&snapshot, row, &mut self.bytes)?.expect("every row is there");
        Ok((snapshot, Seen { row, version }))
    }

    fn run(mut self, workload: Workload, stop: &AtomicBool) -> Result<u64> {
        let mut done = 0;
        while !stop.load(Relaxed) {
            workload(&mut self)?;
            self.session.commit(Durability::Asynchronous)?;
            done += 1;
        }
        Ok(done)
    }
}

fn fill(engine: &Engine) -> Result<Table> {
    let mut session = engine.session();
    let (heap, index) = (session.create_heap(Persistence::Logged)?, session.create_index(Persistence::Logged)?);
    let snapshot = session.snapshot();
    for key in 0..ROWS {
        let row = heap.insert(&mut session, &snapshot, &ROW)?;
        index.insert(&mut session, &heap, &key.to_be_bytes(), row, Uniqueness::Unique)?;
    }
    session.commit(Durability::Synchronous)?;
    Ok(Table { heap, index, next_key: ROWS.into() })
}

/// Operations a second.
fn measure(engine: &Engine, table: &Table, workload: Workload, threads: u64) -> Result<f64> {
    engine.purge().and_then(|()| engine.checkpoint())?;
    let stop = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        let mut running = Vec::new();
        for number in 0..threads {
            let (mut session, keys) = (engine.session(), number * ROWS / threads..(number + 1) * ROWS / threads);
            let (register, rng, scan) = (session.create_register()?, Rng::with_seed(number), IndexScan::default());
            let worker = Worker { table, session, rng, keys, register, scan, bytes: Vec::new() };
            running.push(scope.spawn(move || worker.run(workload, stop)));
        }
        std::thread::sleep(ROUND);
        stop.store(true, Relaxed);
        let done: Result<u64> = running.into_iter().map(|thread| thread.join().expect("a worker panicked")).sum();
        Ok(done? as f64 / ROUND.as_secs_f64())
    })
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut counts: Vec<u64> =
        std::env::args().filter_map(|argument| argument.parse().ok()).filter(|count| *count > 0).collect();
    if counts.is_empty() {
        counts = vec![1, spatedb_os::Core::count() as u64];
    }
    let dir = tempfile::tempdir()?;
    let engine = Engine::open(Arc::new(RealDisk), Config::new(dir.path()))?;
    let table = fill(&engine)?;
    for (name, workload) in WORKLOADS {
        let round = |_| counts.iter().map(|threads| measure(&engine, &table, workload, *threads)).collect();
        let rounds: Vec<Vec<f64>> = (0..ROUNDS).map(round).collect::<Result<_>>()?;
        for (column, threads) in counts.iter().enumerate() {
            let rate = median(rounds.iter().map(|rates| rates[column]).collect());
            let ratio = median(rounds.iter().map(|rates| rates[column] / rates[0]).collect());
            println!("{name:<18}{threads:>4} threads{rate:>12.0} a second{ratio:>7.2}x");
        }
    }
    Ok(())
}
