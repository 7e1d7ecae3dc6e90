//! Power cuts, I/O errors and damaged bytes.
//!
//! `SPATEDB_CRASH_POINTS` sets how many faults the random tests plant, and `SPATEDB_SEED` where they start.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use spatedb_engine::*;
use spatedb_error::{Error, Result, SqlState};
use spatedb_os::Access;

use crate::history::{History, read_all};
use crate::model::{balance, transfer};
use crate::rig::*;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Seeds enough for a share of the crash points asked for, at `per_seed` each.
fn seeds(per_seed: u64) -> std::ops::Range<u64> {
    let first = setting("SPATEDB_SEED", 0);
    first..first + (setting("SPATEDB_CRASH_POINTS", 200) / 2).div_ceil(per_seed)
}

fn config_for(seed: u64) -> Config {
    let base = if seed % 4 == 3 { roomy() } else { tiny() };
    let base = Config { wal_dir: (seed % 3 == 2).then(|| "/logs/db".into()), ..base };
    Config { wal_level: if seed % 5 == 4 { WalLevel::Replica } else { WalLevel::Minimal }, ..base }
}

/// Recovers, checks, and runs transactions until one fails or enough have run. Returns the disk as the next boot finds it.
fn live(
    disk: &SimDisk,
    config: &Config,
    history: &mut History,
    transactions: usize,
    end: fn(&SimDisk) -> SimDisk,
) -> SimDisk {
    let mut next = None;
    let outcome = open(disk, config).and_then(|engine| {
        history.resume(&engine)?;
        let mut session = engine.session();
        let outcome = (0..transactions).try_for_each(|_| history.transaction(&mut session));
        next = Some(end(disk));
        outcome
    });
    if let Err(error) = outcome {
        assert!(is_simulated(&error), "{error}");
    }
    next.unwrap_or_else(|| end(disk))
}

fn is_simulated(error: &Error) -> bool {
    error.to_string().contains("simulated")
}

/// Ends a new database's first run, at a planted fault, by a power cut or a kill. Then cuts the power of its second.
fn two_lives(disk: &SimDisk, seed: u64) {
    let (config, mut history) = (config_for(seed), History::new(seed));
    let next = live(disk, &config, &mut history, 4, [SimDisk::restart, SimDisk::kill][seed as usize % 2]);
    let last = live(&next, &config, &mut history, 2, SimDisk::restart);
    history.resume(&open(&last, &config).unwrap()).unwrap();
}

#[test]
fn a_fault_at_every_step_from_creation_on() {
    for (seed, fault) in [(0, Fault::PowerCut), (5, Fault::PowerCut), (0, Fault::Error)] {
        let strikes = |step: &u64| {
            let disk = SimDisk::new(*step);
            disk.plant(fault, *step);
            two_lives(&disk, seed);
            !disk.has_faults_ahead()
        };
        assert!((0..).take_while(strikes).count() > 40);
    }
}

/// One database's life through many faults, some of them in recovery. Returns the disks that it has run on.
fn many_lives(seed: u64, lives: u64, prepare: impl Fn(&SimDisk)) -> Vec<SimDisk> {
    let (mut disks, config, mut history, mut rng) =
        (vec![SimDisk::new(seed)], config_for(seed), History::new(seed), Rng::with_seed(!seed));
    prepare(&disks[0]);
    for _ in 0..lives {
        let disk = disks.last().unwrap();
        let within = [40, 200, 1500][rng.usize(..3)];
        disk.plant(if rng.u8(..4) == 0 { Fault::Error } else { Fault::PowerCut }, rng.u64(..within));
        let end = if rng.u8(..4) == 0 { SimDisk::kill } else { SimDisk::restart };
        disks.push(live(disk, &config, &mut history, rng.usize(..12), end));
    }
    history.resume(&open(disks.last().unwrap(), &config).unwrap()).unwrap();
    disks
}

#[test]
fn no_commit_is_lost_to_random_faults() {
    for seed in seeds(20) {
        let survived = catch_unwind(|| many_lives(seed, 20, |_| {})).is_ok();
        assert!(survived, "seed {seed}");
    }
}

#[test]
fn concurrent_transfers_balance_after_any_power_cut() {
    for seed in seeds(10) {
        let (mut disk, config, mut rng) = (SimDisk::new(seed), config_for(seed), Rng::with_seed(seed));
        drop(fresh(&disk, &config));
        let mut acknowledged = [0; 4];
        for _ in 0..10 {
            disk = disk.restart();
            let engine = open(&disk, &config).unwrap();
            let table = Table::find(&mut engine.session(), 0).unwrap().unwrap();
            assert_eq!(balance(&table, &mut engine.session()).unwrap(), 0, "seed {seed}");
            for (key, count) in (100..).zip(acknowledged) {
                assert!(tally(&table, &mut engine.session(), key).unwrap() >= count, "seed {seed}");
            }
            disk.plant(Fault::PowerCut, rng.u64(..150));
            std::thread::scope(|scope| {
                for (key, count) in (100..).zip(&mut acknowledged) {
                    let (mut session, mut rng, table) = (engine.session(), rng.fork(), &table);
                    scope.spawn(move || {
                        let mut round = || {
                            transfer(table, &mut session, &mut rng)?;
                            *count = count_up(table, &mut session, key)?;
                            Result::<()>::Ok(())
                        };
                        let error = std::iter::repeat_with(&mut round).find_map(Result::err).unwrap();
                        assert!(is_simulated(&error), "seed {seed}: {error}");
                    });
                }
            });
        }
    }
}

/// Runs every lane at once, each until it has done some transactions or one has failed. Returns the failures.
fn run_lanes(engine: &Engine, lanes: &mut [History], transactions: usize) -> Vec<Error> {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for history in lanes {
            let mut session = engine.session();
            threads.push(scope.spawn(move || (0..transactions).try_for_each(|_| history.transaction(&mut session))));
        }
        threads.into_iter().filter_map(|thread| thread.join().unwrap().err()).collect()
    })
}

/// A new database that holds the shared table, and the histories that will share it.
fn lanes_on(disk: &SimDisk, config: &Config, seed: u64) -> [History; 4] {
    drop(fresh(disk, config));
    [0, 1, 2, 3].map(|lane| History::in_lane(seed, lane, 4))
}

fn resume_lanes(disk: &SimDisk, config: &Config, lanes: &mut [History]) -> Engine {
    let engine = open(disk, config).unwrap();
    lanes.iter_mut().for_each(|history| history.resume(&engine).unwrap());
    engine
}

#[test]
fn concurrent_loads_splits_and_drops_survive_random_faults() {
    for seed in seeds(50) {
        let (mut disk, config, mut rng) = (SimDisk::new(seed), config_for(seed), Rng::with_seed(!seed));
        let mut lanes = lanes_on(&disk, &config, seed);
        for _ in 0..10 {
            disk = if rng.u8(..4) == 0 { disk.kill() } else { disk.restart() };
            let engine = resume_lanes(&disk, &config, &mut lanes);
            disk.plant(if rng.u8(..4) == 0 { Fault::Error } else { Fault::PowerCut }, rng.u64(..1500));
            for error in run_lanes(&engine, &mut lanes, 8) {
                assert!(is_simulated(&error), "seed {seed}: {error}");
            }
        }
        resume_lanes(&disk.restart(), &config, &mut lanes);
    }
}

#[test]
fn a_disk_that_fills_at_any_moment_stops_nothing_for_good() {
    let mut refusals = 0;
    for seed in seeds(50) {
        // The log's reserve is a share of a segment, and must hold a change by every lane at once.
        let (mut disk, config) = (SimDisk::new(seed), Config { wal_segment_bytes: 256 << 10, ..config_for(seed) });
        let mut lanes = lanes_on(&disk, &config, seed);
        for life in 0..4 {
            // The restart finds the disk as full as the crash left it.
            disk = disk.restart();
            let engine = resume_lanes(&disk, &config, &mut lanes);
            disk.set_capacity(None);
            assert!(run_lanes(&engine, &mut lanes, life).is_empty(), "seed {seed}");
            disk.set_capacity(Some(disk.used_bytes()));
            for error in run_lanes(&engine, &mut lanes, 8) {
                assert_eq!(error.state(), SqlState::DISK_FULL, "seed {seed}: {error}");
                refusals += 1;
            }
            assert_eq!(engine.purge().and_then(|()| engine.checkpoint()), Ok(()), "seed {seed}");
        }
    }
    assert!(refusals > 0);
}

/// A count, kept in the length of a row that adds nothing to the balance.
fn tally(table: &Table, session: &mut Session, key: u32) -> Result<usize> {
    Ok(table.get(&session.snapshot(), key)?.map_or(0, |(_, value)| value.len() - 8))
}

fn count_up(table: &Table, session: &mut Session, key: u32) -> Result<usize> {
    let count = tally(table, session, key)? + 1;
    let value = vec![0; 8 + count];
    assert!(table.update(session, key, &value)? || table.insert(session, key, &value)?);
    commit(session).map(|()| count)
}

#[test]
fn the_tests_notice_a_missing_sync() {
    let sites: BTreeSet<_> =
        (0..3).flat_map(|seed| many_lives(seed, 6, |_| {})).flat_map(|disk| disk.sync_sites()).collect();
    let mut unnoticed = Vec::new();
    for site in sites {
        let ignore = |disk: &SimDisk| disk.ignore_syncs_from(site);
        let fails = |run: &dyn Fn()| catch_unwind(AssertUnwindSafe(run)).is_err();
        let early = |seed: u64, syncs: u64| {
            let disk = SimDisk::new(seed << 8 | syncs);
            ignore(&disk);
            disk.plant_at_directory_sync(syncs);
            two_lives(&disk, seed);
        };
        if !(0..400).any(|seed| {
            fails(&|| _ = many_lives(seed, 6, ignore)) || (0..12).any(|syncs| fails(&|| early(seed, syncs)))
        }) {
            unnoticed.push(site.to_string());
        }
    }
    assert_eq!(unnoticed, [""; 0]);
}

#[test]
fn pages_that_a_failed_sync_has_lost_are_not_called_damaged() {
    let loses_pages = |seed: &u64| {
        let disk = SimDisk::new(*seed);
        let (engine, table) = fresh(&disk, &Config { shared_buffers_bytes: 0, ..roomy() });
        let mut session = engine.session();
        (0..200).for_each(|key| assert!(table.insert(&mut session, key, &[1; 5000]).unwrap()));
        commit(&mut session).unwrap();
        disk.plant(Fault::Error, seed % 16);
        let refusal = engine.checkpoint().err().and_then(|_| table.contents(&session.snapshot()).err());
        refusal.inspect(|error| assert!(is_simulated(error), "{error}")).is_some()
    };
    // Which step is the sync depends on what the background threads do meanwhile.
    assert_eq!((0..5000).filter(loses_pages).take(3).count(), 3);
}

fn files_under(disk: &SimDisk, dir: &Path) -> Vec<PathBuf> {
    let entries = disk.list(dir).unwrap().into_iter().map(|name| dir.join(name));
    entries
        .flat_map(|path| if disk.open(&path, Access::Cached).is_ok() { vec![path] } else { files_under(disk, &path) })
        .collect()
}

#[test]
fn a_flipped_bit_is_reported_or_harmless() {
    let (disk, config, mut history, mut rng) = (SimDisk::new(0), roomy(), History::new(3), Rng::with_seed(0));
    let config = Config { wal_segment_bytes: 64 << 10, ..config };
    let engine = open(&disk, &config).unwrap();
    let mut session = engine.session();
    (0..25).for_each(|_| history.transaction(&mut session).unwrap());
    // A later flush is what proves that the log before it was durable.
    for _ in 0..2 {
        engine.purge().unwrap();
        session.create_register().unwrap();
        commit(&mut session).unwrap();
    }
    history.possible.drain(..history.possible.len() - 1);
    let pristine = disk.restart();

    let mut reported = BTreeSet::new();
    for path in files_under(&pristine, Path::new("/db")) {
        for _ in 0..if path.ends_with("pages") { 40 } else { 3 } {
            let disk = pristine.fork();
            let file = disk.open(&path, Access::Cached).unwrap();
            let mut bytes = vec![0; file.size().unwrap() as usize];
            file.read_at(0, &mut bytes).unwrap();
            let from = rng.usize(..bytes.len());
            let Some(at) = (from..bytes.len()).chain(0..from).find(|at| bytes[*at] != 0) else { continue };
            file.write_synced(at as u64, &[bytes[at] ^ 1 << rng.u8(..8)]).unwrap();
            let mut history = history.clone();
            if let Err(error) = open(&disk, &config).and_then(|engine| history.resume(&engine)) {
                assert_eq!(error.state(), SqlState::DATA_CORRUPTED, "{error}");
                // A damaged record is reported where it starts, which may be in the log file before.
                let place: PathBuf = path.iter().take(3).collect();
                assert!(error.to_string().contains(place.to_str().unwrap()), "{error}");
                reported.insert(place);
            }
        }
    }
    assert_eq!(reported, ["/db/log".into(), "/db/pages".into()].into());
}

#[test]
fn a_directory_is_refused_if_it_is_in_use_foreign_or_without_its_log() {
    let disk = SimDisk::new(0);
    let refusal = |config: &Config| open(&disk, config).err().unwrap().to_string();
    let config = Config { wal_dir: Some("/logs/one".into()), ..tiny() };
    let (engine, _) = fresh(&disk, &config);
    assert_eq!(refusal(&config), "directory \"/db\" is in use by another server");
    engine.shutdown().unwrap();

    assert!(refusal(&Config { data_dir: "/logs".into(), ..tiny() }).contains("is not a SpateDB data directory"));
    assert!(refusal(&Config { data_dir: "/other".into(), ..config }).contains("belongs to another data directory"));
    disk.create_dir(Path::new("/empty")).unwrap();
    assert!(refusal(&Config { wal_dir: Some("/empty".into()), ..tiny() }).contains("is missing"));
    assert_eq!(read_all(&mut open(&disk, &tiny()).unwrap().session()).unwrap().len(), 1);
}
