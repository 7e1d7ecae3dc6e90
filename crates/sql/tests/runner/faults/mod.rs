//! SQL workloads on a simulated disk that loses power, fails and fills up.
//!
//! `SPATEDB_CRASH_POINTS` sets how many faults the random test plants, and `SPATEDB_SEED` where it starts.

mod unflushed;
mod workload;

use std::sync::Arc;

use fastrand::Rng;
use libtest_mimic::Trial;
use spatedb_engine::{Config, Fault, SimDisk};
use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::{Cluster, Configuration};

use crate::local::Session;
use workload::Workload;

const LIVES: u64 = 10;

pub fn trials() -> impl Iterator<Item = Trial> {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().expect("a number"));
    let first = setting("SPATEDB_SEED", 0);
    let seeds = first..first + setting("SPATEDB_CRASH_POINTS", 40).div_ceil(LIVES);
    let random = seeds.map(|seed| Trial::test(format!("faults::at_random::{seed}"), move || Ok(at_random(seed)?)));
    let fixed = [
        Trial::test("faults::at_every_step", || Ok(at_every_step()?)),
        Trial::test("faults::full_disk", || Ok(full_disk()?)),
    ];
    random.chain(fixed).chain(unflushed::trials())
}

/// With the smallest pool and a short log, so that pages are evicted and checkpoints happen all the time.
fn open(disk: &SimDisk, seed: u64) -> Result<Cluster> {
    let mut configuration = Configuration::over(Config { wal_segment_bytes: 64 << 10, ..Config::new("/db") });
    let wal_level = if seed % 4 == 3 { "replica" } else { "minimal" };
    for (name, value) in
        [("shared_buffers", "128kB"), ("wal_buffers", "64kB"), ("max_wal_size", "2MB"), ("wal_level", wal_level)]
    {
        configuration.set(name, value)?;
    }
    Cluster::open(Arc::new(disk.clone()), configuration)
}

fn check(cluster: &Cluster) -> Result<()> {
    let mut first = None;
    cluster.check(&mut |fault| _ = first.get_or_insert(fault))?;
    first.map_or(Ok(()), Err)
}

/// Recovers, compares with the model, and runs transactions until a planted fault stops one. Returns the disk as the
/// next boot finds it.
fn live(
    disk: &SimDisk,
    seed: u64,
    workload: &mut Workload,
    transactions: usize,
    end: fn(&SimDisk) -> SimDisk,
) -> Result<SimDisk> {
    let mut next = None;
    let outcome = open(disk, seed).and_then(|cluster| {
        let mut session = Session::open(&cluster)?;
        let outcome = workload
            .resume(&mut session)
            .and_then(|()| (0..transactions).try_for_each(|_| workload.transaction(&mut session)));
        next = Some(end(disk));
        outcome
    });
    match outcome {
        Err(error) if !error.to_string().contains("simulated") => Err(Error::internal(format!("{error:?}"))),
        _ => Ok(next.unwrap_or_else(|| end(disk))),
    }
}

fn verify(disk: &SimDisk, seed: u64, workload: &mut Workload) -> Result<()> {
    let cluster = open(disk, seed)?;
    check(&cluster)?;
    workload.resume(&mut Session::open(&cluster)?)
}

/// From the creation of the directory on, with a second power cut early in each recovery.
fn at_every_step() -> Result<()> {
    const SEED: u64 = 1;
    for step in 0.. {
        let (disk, mut workload) = (SimDisk::new(step), Workload::new(SEED));
        disk.plant(Fault::PowerCut, step);
        let next = live(&disk, SEED, &mut workload, 3, SimDisk::restart)?;
        next.plant(Fault::PowerCut, step % 23);
        verify(&live(&next, SEED, &mut workload, 0, SimDisk::restart)?, SEED, &mut workload)?;
        if disk.has_faults_ahead() {
            assert!(step > 40, "the workload is too short to prove anything");
            break;
        }
    }
    Ok(())
}

fn at_random(seed: u64) -> Result<()> {
    let (mut disk, mut workload, mut rng) = (SimDisk::new(seed), Workload::new(seed), Rng::with_seed(!seed));
    for _ in 0..LIVES {
        let within = [40, 300, 1500][rng.usize(..3)];
        disk.plant(if rng.u8(..4) == 0 { Fault::Error } else { Fault::PowerCut }, rng.u64(..within));
        let end = if rng.u8(..4) == 0 { SimDisk::kill } else { SimDisk::restart };
        disk = live(&disk, seed, &mut workload, rng.usize(..12), end)?;
        // On a copy, so that the next life has its own recovery to be interrupted in.
        check(&open(&disk.fork(), seed)?)?;
    }
    verify(&disk, seed, &mut workload)
}

fn full_disk() -> Result<()> {
    let disk = SimDisk::new(0);
    disk.set_capacity(Some(24 << 20));
    let cluster = open(&disk, 0)?;
    let mut session = Session::open(&cluster)?;
    let fill = |session: &mut Session, table: &str| {
        let mut loads = 0;
        for rows in [500, 1] {
            let load = format!("INSERT INTO {table} (body) SELECT repeat('x', 1500) FROM generate_series(1, {rows})");
            let refusal = std::iter::repeat_with(|| session.run(&load)).find_map(|outcome| {
                loads += if outcome.is_ok() { rows } else { 0 };
                outcome.err()
            });
            assert_eq!(refusal.map(|error| error.state()), Some(SqlState::DISK_FULL));
        }
        loads
    };
    session.run("CREATE TABLE a (id serial PRIMARY KEY, body text); CREATE TABLE b (LIKE a INCLUDING ALL)")?;
    for (table, relief) in [("a", "TRUNCATE a"), ("b", "DROP TABLE b")] {
        let rows = fill(&mut session, table);
        assert!(rows > 2000, "only {rows} rows fit");
        assert_eq!(session.run(&format!("SELECT count(*) FROM {table}"))?, [rows.to_string()]);
        session.run(relief)?;
    }
    session.run("INSERT INTO a (body) SELECT repeat('x', 1500) FROM generate_series(1, 2000)")?;
    check(&open(&disk.restart(), 0)?)
}
