//! What snapshots see, alone and beside other writers.

use std::ops::Bound;
use std::sync::Barrier;
use std::time::Duration;

use fastrand::Rng;
use spatedb_engine::*;
use spatedb_error::SqlState;

use crate::history::{History, read_all};
use crate::rig::*;

#[test]
fn old_snapshots_keep_their_view_through_a_random_history() {
    for seed in 0..4 {
        let config = Config { wal_level: [WalLevel::Minimal, WalLevel::Replica][seed as usize % 2], ..tiny() };
        let (disk, mut history) = (SimDisk::new(seed), History::new(seed));
        let engine = open(&disk, &config).unwrap();
        let (mut writer, mut reader, mut views) = (engine.session(), engine.session(), Vec::new());
        for round in 0..120 {
            history.transaction(&mut writer).unwrap();
            if let (0, Some(table)) = (round % 7, Table::find(&mut reader, 0).unwrap()) {
                views.push((reader.snapshot(), table, history.committed()[&0].clone()));
            }
            if round % 20 == 19 {
                for (snapshot, table, contents) in views.drain(..).filter(|view| engine.heap(view.1.heap.id()).is_ok())
                {
                    assert!(table.contents(&snapshot).unwrap() == contents, "seed {seed}, round {round}");
                }
                assert!(read_all(&mut reader).unwrap() == *history.committed(), "seed {seed}, round {round}");
            }
        }
        drop((writer, reader));
        engine.shutdown().unwrap();
        let reopened = open(&disk.restart(), &config).unwrap();
        assert!(read_all(&mut reopened.session()).unwrap() == *history.committed(), "seed {seed}");
    }
}

#[test]
fn a_range_scan_returns_what_lies_between_its_bounds() {
    let (engine, table) = fresh(&SimDisk::new(0), &roomy());
    let (mut session, mut rng) = (engine.session(), Rng::with_seed(0));
    let contents: Contents = (0..3000).step_by(3).map(|key| (key, Vec::new())).collect();
    assert!(table.load(&mut session, &contents).unwrap());
    let snapshot = session.snapshot();
    for _ in 0..300 {
        let low = rng.u32(..3000);
        let keys = [low, low + rng.u32(1..200)];
        let bounds =
            keys.map(|key| [Bound::Included(key), Bound::Excluded(key), Bound::Unbounded][rng.usize(..21) / 10]);
        let mut expected: Vec<_> =
            contents.range((bounds[0], bounds[1])).map(|(key, _)| row_bytes(*key, &[])).collect();
        for direction in [Direction::Forward, Direction::Backward] {
            let found = table.range(&snapshot, bounds, direction).unwrap();
            assert!(found.iter().map(|(_, row)| row).eq(&expected), "{bounds:?} {direction:?}");
            expected.reverse();
        }
    }
}

#[test]
fn a_command_does_not_see_its_own_writes() {
    let (engine, table) = fresh(&SimDisk::new(0), &roomy());
    let mut session = engine.session();
    table.insert(&mut session, 1, b"first").unwrap();
    let (command, mut bytes) = (session.snapshot(), Vec::new());
    let (seen, _) = table.get(&command, 1).unwrap().unwrap();
    let how = Overwrite { upsert: true, ..Overwrite::default() };
    let mut update =
        || table.heap.update(&mut session, &command, seen, &row_bytes(1, b"second"), how, &mut bytes).unwrap();
    assert_eq!([update(), update()], [Claim::Done, Claim::ChangedBySelf { same_command: true }]);
    assert_eq!(table.get(&command, 1).unwrap().unwrap().1, b"first");
    let (version, same_command) = table.heap.fetch_latest(&command, seen.row, &mut bytes).unwrap().unwrap();
    assert!(version.upserted() && same_command && bytes.ends_with(b"second"));
    assert_eq!(table.get(&session.snapshot(), 1).unwrap().unwrap().1, b"second");
}

#[test]
fn an_index_does_not_serve_snapshots_from_before_its_build() {
    let (engine, table) = fresh(&SimDisk::new(0), &roomy());
    let (mut builder, mut reader) = (engine.session(), engine.session());
    let index = builder.create_index(Persistence::Logged).unwrap();
    let view = builder.latest_snapshot();
    let sorted = index.begin_sorted(&mut builder, &table.heap, Origin::Build(&view)).unwrap();
    assert!(crate::rig::insert_sorted(sorted, []).unwrap().is_none());
    let before = reader.snapshot();
    assert!(index.serves(&builder.snapshot()));
    commit(&mut builder).unwrap();
    assert_eq!([index.serves(&before), index.serves(&reader.snapshot())], [false, true]);
}

#[test]
fn a_reader_waits_for_the_flush_of_a_commit_that_it_saw() {
    let disk = SimDisk::new(0);
    let (engine, table) = fresh(&disk, &roomy());
    let (mut writer, mut reader) = (engine.session(), engine.session());
    table.insert(&mut writer, 1, b"").unwrap();
    commit(&mut writer).unwrap();
    table.delete(&mut writer, 1).unwrap();
    writer.commit(Durability::Synchronous).unwrap();
    assert!(table.get(&reader.snapshot(), 1).unwrap().is_none());
    reader.await_durable().unwrap();

    let engine = open(&disk.restart(), &roomy()).unwrap();
    assert_eq!(read_all(&mut engine.session()).unwrap()[&0], Contents::new());
}

#[test]
fn loads_that_all_find_the_index_empty_all_get_in() {
    let (engine, table) = fresh(&SimDisk::new(0), &tiny());
    let all_begun = Barrier::new(3);
    std::thread::scope(|scope| {
        for stream in 0..3 {
            let (mut session, table, all_begun) = (engine.session(), &table, &all_begun);
            scope.spawn(move || {
                let snapshot = session.snapshot();
                let keys = (stream..900).step_by(3);
                let rows: Vec<_> =
                    keys.map(|key| (key, table.heap.insert(&mut session, &snapshot, &row_bytes(key, &[])))).collect();
                let sorted = table.index.begin_sorted(&mut session, &table.heap, Origin::Load).unwrap();
                all_begun.wait();
                let entries = rows.into_iter().map(|(key, row)| (key, row.unwrap()));
                assert!(crate::rig::insert_sorted(sorted, entries).unwrap().is_none());
                commit(&mut session).unwrap();
            });
        }
    });
    engine.purge().unwrap();
    assert!(table.contents(&engine.session().snapshot()).unwrap().into_keys().eq(0..900));
    assert_eq!(table.index.verify().unwrap(), table.index.size_bytes());
}

fn amount(value: &[u8]) -> i64 {
    i64::from_le_bytes(*value.first_chunk().unwrap())
}

/// Moves an amount between accounts, whose rows change length, and moves or replaces a third row. The sum stays zero.
pub fn transfer(table: &Table, session: &mut Session, rng: &mut Rng) -> spatedb_error::Result<()> {
    const ACCOUNTS: u32 = 12;
    session.set_timeouts(Timeouts { lock: None, deadlock: Duration::from_millis(2) });
    let mut work = || {
        let by = rng.i64(1..100);
        for by in [by, -by] {
            let (key, padding) = (rng.u32(..ACCOUNTS), vec![1; [0, 5, 700, 9000][rng.usize(..4)]]);
            let add = |old: &[u8]| Some((key, [&(amount(old) + by).to_le_bytes()[..], &padding].concat()));
            while !table.change(session, key, add)? && !table.insert(session, key, &by.to_le_bytes())? {}
        }
        let (key, other) = (rng.u32(ACCOUNTS..60), rng.u32(ACCOUNTS..60));
        match rng.u8(..3) {
            0 => table.insert(session, key, &[0; 8])?,
            1 => table.change(session, key, |old| Some((other, old.to_vec())))?,
            _ => table.delete(session, key)?,
        };
        if rng.u8(..8) == 0 { session.rollback() } else { commit(session) }
    };
    match work() {
        Err(error) if error.state() == SqlState::T_R_DEADLOCK_DETECTED => session.rollback(),
        outcome => outcome,
    }
}

pub fn balance(table: &Table, session: &mut Session) -> spatedb_error::Result<i64> {
    Ok(table.contents(&session.snapshot())?.values().map(|value| amount(value)).sum())
}

#[test]
fn every_snapshot_balances_beside_concurrent_transfers() {
    let (engine, table) = fresh(&SimDisk::new(0), &tiny());
    std::thread::scope(|scope| {
        for seed in 0..6 {
            let (mut session, mut rng, table) = (engine.session(), Rng::with_seed(seed), &table);
            scope.spawn(move || {
                for round in 0..250 {
                    transfer(table, &mut session, &mut rng).unwrap();
                    assert!(round % 4 != 0 || balance(table, &mut session).unwrap() == 0);
                }
            });
        }
    });
    assert_eq!(balance(&table, &mut engine.session()).unwrap(), 0);
}
