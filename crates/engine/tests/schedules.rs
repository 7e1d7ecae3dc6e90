//! The real engine, background threads included, under schedules that a model checker chooses.
//!
//! `cargo test -p spatedb-engine --features model-check --test schedules`. `SPATEDB_SCHEDULES` sets how many each test
//! tries. Shuttle explores orders of operations, not weak memory; the protocols here use sequential consistency wherever
//! two threads must not miss each other.

#[expect(dead_code, reason = "shared with the other engine tests, which use the rest")]
#[path = "engine/rig.rs"]
mod rig;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rig::*;
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{MaxSteps, Runner, thread};
use spatedb_engine::*;
use spatedb_os::PageLatch;

fn check(scenario: fn()) {
    let schedules = std::env::var("SPATEDB_SCHEDULES").map_or(25, |count| count.parse().unwrap());
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    config.max_steps = MaxSteps::FailAfter(2_000_000);
    config.silence_warnings = true;
    Runner::new(RandomScheduler::new_from_seed(1, schedules), config.clone()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(2, 4, schedules), config).run(scenario);
}

/// Runs `work` on several threads, each with its number and a session.
fn race(engine: &Engine, threads: u32, work: impl Fn(u32, &mut Session) + Send + Sync + 'static) {
    let work = Arc::new(work);
    let start = |number| {
        let (work, mut session) = (work.clone(), engine.session());
        thread::spawn(move || work(number, &mut session))
    };
    (0..threads).map(start).collect::<Vec<_>>().into_iter().for_each(|thread| thread.join().unwrap());
}

fn with_rows(disk: &SimDisk, keys: std::ops::Range<u32>) -> (Engine, Table) {
    let (engine, table) = fresh(disk, &tiny());
    let mut session = engine.session();
    keys.for_each(|key| assert!(table.insert(&mut session, key, &[0]).unwrap()));
    commit(&mut session).unwrap();
    (engine, table)
}

fn scenario_latch() {
    let latch = Arc::new(PageLatch::new([AtomicU32::new(0), AtomicU32::new(0)]));
    let worker = |_| {
        let latch = latch.clone();
        thread::spawn(move || {
            for _ in 0..2 {
                let pair = std::iter::repeat_with(|| latch.read(Duration::MAX)).flatten().next().unwrap();
                let first = pair[0].load(SeqCst);
                pair.bias();
                assert_eq!(pair[1].load(SeqCst), first);
                drop(pair);
                // An impatient writer often gives up, and must leave the latch as it found it.
                if let Some(pair) = latch.write(Duration::ZERO) {
                    pair[0].fetch_add(1, SeqCst);
                    thread::yield_now();
                    pair[1].fetch_add(1, SeqCst);
                }
            }
        })
    };
    (0..3).map(worker).collect::<Vec<_>>().into_iter().for_each(|thread| thread.join().unwrap());
}

#[test]
fn a_biased_latch_excludes_writers() {
    (0..10).for_each(|_| check(scenario_latch));
}

#[test]
fn the_log_keeps_every_acknowledged_record_as_its_ring_wraps() {
    check(|| {
        let disk = SimDisk::new(0);
        let (engine, table) = with_rows(&disk, 0..0);
        race(&engine, 3, move |number, session| {
            for key in [number, number + 3] {
                assert!(table.insert(session, key, &vec![key as u8; 50_000]).unwrap());
                commit(session).unwrap();
            }
        });
        let engine = open(&disk.restart(), &tiny()).unwrap();
        let mut session = engine.session();
        let found = Table::find(&mut session, 0).unwrap().unwrap().contents(&session.snapshot()).unwrap();
        assert!(found == (0..6).map(|key| (key, vec![key as u8; 50_000])).collect());
    });
}

#[test]
fn a_snapshot_sees_all_of_a_commit_or_none_and_never_changes() {
    check(|| {
        let (engine, table) = with_rows(&SimDisk::new(0), 0..2);
        race(&engine, 4, move |number, session| {
            for round in 0..2 {
                if number < 2 {
                    (0..2).for_each(|key| {
                        assert!(table.change(session, key, |old| Some((key, vec![old[0] + 1]))).unwrap())
                    });
                    if number + round == 1 { session.rollback() } else { commit(session) }.unwrap();
                } else {
                    let snapshot = session.snapshot();
                    let values = [0, 1, 0].map(|key| table.get(&snapshot, key).unwrap().unwrap().1);
                    assert!(values[0] == values[1] && values[1] == values[2], "{values:?}");
                }
            }
        });
    });
}

#[test]
fn every_writer_of_a_hot_row_is_woken_and_none_is_lost() {
    check(|| {
        let (engine, table) = with_rows(&SimDisk::new(0), 0..1);
        let hot = table.clone();
        race(&engine, 4, move |_, session| {
            assert!(hot.change(session, 0, |old| Some((0, vec![old[0] + 1]))).unwrap());
            commit(session).unwrap();
        });
        assert_eq!(table.get(&engine.session().snapshot(), 0).unwrap().unwrap().1, [4]);
    });
}

#[test]
fn a_strong_lock_meets_every_weak_one_on_the_fast_path() {
    check(|| {
        let engine = open(&SimDisk::new(0), &tiny()).unwrap();
        let holders = [AtomicU32::new(0), AtomicU32::new(0)];
        race(&engine, 4, move |number, session| {
            let is_strong = usize::from(number == 0);
            for _ in 0..2 {
                let mode = [LockMode::RowExclusive, LockMode::AccessExclusive][is_strong];
                assert!(session.lock(LockTag::Relation(1), mode, LockScope::Transaction, Wait::Block).unwrap());
                holders[is_strong].fetch_add(1, SeqCst);
                thread::yield_now();
                assert_eq!(holders[1 - is_strong].load(SeqCst), 0);
                holders[is_strong].fetch_sub(1, SeqCst);
                session.rollback().unwrap();
            }
        });
        assert!(engine.locks().is_empty());
    });
}

#[test]
fn racing_inserts_of_one_key_let_exactly_one_in() {
    check(|| {
        // Keys from 16 on are long, so these race with splits, and with purge removing the deleted entries' pages.
        let (engine, table) = with_rows(&SimDisk::new(0), 16..28);
        let (winners, racers) = (Arc::new(AtomicU32::new(0)), table.clone());
        let count = winners.clone();
        race(&engine, 3, move |number, session| {
            (24..28).filter(|_| number == 0).for_each(|key| assert!(racers.delete(session, key).unwrap()));
            commit(session).unwrap();
            for key in 28..31 {
                count.fetch_add(racers.insert(session, key, &[]).unwrap().into(), SeqCst);
                commit(session).unwrap();
            }
        });
        assert_eq!(winners.load(SeqCst), 3);
        assert!(table.contents(&engine.session().snapshot()).unwrap().into_keys().eq((16..24).chain(28..31)));
        table.index.verify().unwrap();
    });
}
