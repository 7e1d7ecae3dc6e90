//! Who waits for whom.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use spatedb_engine::waits::Reach;
use spatedb_engine::*;
use spatedb_error::{Result, SqlState};

use crate::rig::*;

const TABLE: LockTag = LockTag::Relation(1);

/// Runs a step on its own thread, and returns once it is blocked, with the sessions that block it.
pub fn blocked<R: Send + 'static>(
    mut session: Session,
    step: impl FnOnce(&mut Session) -> R + Send + 'static,
) -> (JoinHandle<(R, Session)>, Vec<u32>) {
    let handle = session.handle();
    let thread = thread::spawn(move || (step(&mut session), session));
    loop {
        assert!(!thread.is_finished(), "it did not wait");
        match handle.blockers() {
            none if none.is_empty() => thread::sleep(Duration::from_micros(200)),
            blockers => return (thread, blockers),
        }
    }
}

fn lock(session: &mut Session, tag: LockTag, mode: LockMode, wait: Wait) -> Result<bool> {
    session.lock(tag, mode, LockScope::Transaction, wait)
}

fn lock_row(table: &Table, session: &mut Session, mode: RowLock, wait: Wait) -> Claim {
    let snapshot = session.snapshot();
    let (seen, _) = table.get(&snapshot, 1).unwrap().unwrap();
    table.heap.lock(session, &snapshot, seen, mode, wait, &mut Vec::new()).unwrap()
}

/// A table that has key 1, and three sessions.
fn one_row() -> (Table, [Session; 3]) {
    let (engine, table) = fresh(&SimDisk::new(0), &roomy());
    let mut sessions = [(); 3].map(|()| engine.session());
    table.insert(&mut sessions[0], 1, b"").unwrap();
    commit(&mut sessions[0]).unwrap();
    (table, sessions)
}

fn append(table: &Table, byte: u8) -> impl FnOnce(&mut Session) -> Result<bool> + use<> {
    let table = table.clone();
    move |session| table.change(session, 1, |old| Some((1, [old, &[byte]].concat())))
}

#[test]
fn table_lock_modes_conflict_as_postgresql_documents() {
    use LockMode::*;
    let modes = [
        AccessShare,
        RowShare,
        RowExclusive,
        ShareUpdateExclusive,
        Share,
        ShareRowExclusive,
        Exclusive,
        AccessExclusive,
    ];
    let (_, [mut holder, mut asker, _]) = one_row();
    let table = modes.map(|held| {
        let row = modes.map(|wanted| {
            assert!(lock(&mut holder, TABLE, held, Wait::Never).unwrap());
            let granted = lock(&mut asker, TABLE, wanted, Wait::Never).unwrap();
            holder.rollback().and(asker.rollback()).unwrap();
            if granted { '.' } else { 'X' }
        });
        String::from_iter(row)
    });
    assert_eq!(table, [".......X", "......XX", "....XXXX", "...XXXXX", "..XX.XXX", "..XXXXXX", ".XXXXXXX", "XXXXXXXX"]);
    assert!(holder.engine().locks().is_empty());
}

#[test]
fn row_lock_modes_conflict_as_postgresql_documents() {
    let modes = [RowLock::KeyShare, RowLock::Share, RowLock::NoKeyUpdate, RowLock::Update];
    let (table, [mut holder, mut asker, _]) = one_row();
    let found = modes.map(|held| {
        String::from_iter(modes.map(|wanted| {
            assert_eq!(lock_row(&table, &mut holder, held, Wait::Never), Claim::Done);
            let claim = lock_row(&table, &mut asker, wanted, Wait::Never);
            holder.rollback().and(asker.rollback()).unwrap();
            if claim == Claim::Busy { 'X' } else { '.' }
        }))
    });
    assert_eq!(found, ["...X", "..XX", ".XXX", "XXXX"]);

    table.update(&mut holder, 1, b"other columns").unwrap();
    assert_eq!(lock_row(&table, &mut asker, RowLock::KeyShare, Wait::Never), Claim::Done);
    assert_eq!(lock_row(&table, &mut asker, RowLock::Share, Wait::Never), Claim::Busy);
}

#[test]
fn a_weak_lock_queues_behind_a_waiting_strong_one_unless_it_is_an_upgrade() {
    let (_, [mut reader, dropper, late]) = one_row();
    let ids = [reader.id(), dropper.id()];
    lock(&mut reader, TABLE, LockMode::AccessShare, Wait::Block).unwrap();
    let (dropper, first) = blocked(dropper, |session| lock(session, TABLE, LockMode::AccessExclusive, Wait::Block));
    let (late, second) = blocked(late, |session| lock(session, TABLE, LockMode::AccessShare, Wait::Block));
    assert_eq!([first, second].concat(), ids);
    assert!(lock(&mut reader, TABLE, LockMode::RowExclusive, Wait::Never).unwrap());
    reader.rollback().unwrap();
    assert!(dropper.join().unwrap().0.unwrap() && late.join().unwrap().0.unwrap());
}

#[test]
fn writers_of_one_row_go_in_turn_and_each_sees_the_last() {
    let (table, [mut first, second, third]) = one_row();
    let (ids, third_handle) = ([first.id(), second.id()], third.handle());
    append(&table, 1)(&mut first).unwrap();
    let (second, blockers) = blocked(second, append(&table, 2));
    let (third, behind) = blocked(third, append(&table, 3));
    assert_eq!([blockers, behind].concat(), ids);
    commit(&mut first).unwrap();
    let mut second = second.join().unwrap().1;
    assert_eq!(third_handle.blockers(), [second.id()]);
    commit(&mut second).unwrap();
    commit(&mut third.join().unwrap().1).unwrap();
    assert_eq!(table.get(&first.snapshot(), 1).unwrap().unwrap().1, [1, 2, 3]);
}

#[test]
fn a_rollback_to_a_savepoint_frees_later_rows_only() {
    let (table, [mut holder, waiter, mut asker]) = one_row();
    lock_row(&table, &mut holder, RowLock::KeyShare, Wait::Block);
    let savepoint = holder.savepoint();
    lock_row(&table, &mut holder, RowLock::Update, Wait::Block);
    let (waiter, _) = blocked(waiter, append(&table, 2));
    holder.rollback_to(&savepoint).unwrap();
    assert!(waiter.join().unwrap().0.unwrap());
    assert_eq!(lock_row(&table, &mut asker, RowLock::Update, Wait::Never), Claim::Busy);
}

#[test]
fn repeatable_read_refuses_a_row_changed_since_its_snapshot() {
    let (table, [mut writer, mut strict, _]) = one_row();
    strict.set_isolation(Isolation::RepeatableRead);
    append(&table, 1)(&mut writer).unwrap();
    let (strict, _) = blocked(strict, append(&table, 2));
    commit(&mut writer).unwrap();
    assert_eq!(strict.join().unwrap().0.unwrap_err().state(), SqlState::T_R_SERIALIZATION_FAILURE);
}

#[test]
fn a_unique_key_waits_for_an_undecided_insert_or_delete() {
    for (deletes, commits) in [(false, false), (false, true), (true, false), (true, true)] {
        let (table, [mut rival, inserter, _]) = one_row();
        let key = if deletes { 1 } else { 2 };
        assert!(if deletes { table.delete(&mut rival, key) } else { table.insert(&mut rival, key, b"") }.unwrap());
        let (inserter, _) = blocked(inserter, move |session| table.insert(session, key, b""));
        if commits { commit(&mut rival) } else { rival.rollback() }.unwrap();
        assert_eq!(inserter.join().unwrap().0.unwrap(), deletes == commits);
    }
}

#[test]
fn a_deadlock_between_a_row_and_a_table_names_its_cycle() {
    let (table, [mut first, mut second, _]) = one_row();
    append(&table, 1)(&mut first).unwrap();
    lock(&mut second, TABLE, LockMode::Exclusive, Wait::Block).unwrap();
    second.set_timeouts(Timeouts { lock: None, deadlock: Duration::from_secs(3600) });
    let (second, _) = blocked(second, append(&table, 2));
    first.set_timeouts(Timeouts { lock: None, deadlock: Duration::ZERO });
    let error = lock(&mut first, TABLE, LockMode::RowExclusive, Wait::Block).unwrap_err();
    assert_eq!(error.state(), SqlState::T_R_DEADLOCK_DETECTED);
    assert!(error.report().detail.as_ref().unwrap().contains("waits for RowExclusiveLock on relation 1; blocked by"));
    first.rollback().unwrap();
    assert!(second.join().unwrap().0.unwrap());
}

#[test]
fn a_wait_ends_with_a_cancel_or_a_time_out_and_leaves_the_queue() {
    let (table, [mut holder, cancelled, mut impatient]) = one_row();
    append(&table, 1)(&mut holder).unwrap();
    let handle = cancelled.handle();
    let (cancelled, _) = blocked(cancelled, append(&table, 2));
    handle.cancel();
    assert_eq!(cancelled.join().unwrap().0.unwrap_err().state(), SqlState::QUERY_CANCELED);
    impatient.set_timeouts(Timeouts { lock: Some(Duration::from_millis(1)), ..Timeouts::default() });
    assert_eq!(append(&table, 3)(&mut impatient).unwrap_err().state(), SqlState::LOCK_NOT_AVAILABLE);
    commit(&mut holder).unwrap();
    assert!(append(&table, 3)(&mut impatient).unwrap());
}

#[test]
fn waiting_for_lockers_holds_nobody_up() {
    let (_, [mut writer, builder, mut late]) = one_row();
    lock(&mut writer, TABLE, LockMode::RowExclusive, Wait::Block).unwrap();
    let (builder, blockers) = blocked(builder, |session| session.await_lockers(TABLE, LockMode::Share));
    assert_eq!(blockers, [writer.id()]);
    assert!(lock(&mut late, TABLE, LockMode::RowExclusive, Wait::Never).unwrap());
    writer.rollback().unwrap();
    builder.join().unwrap().0.unwrap();
}

#[test]
fn short_transactions_take_no_server_wide_latch_but_to_flush() {
    let (table, [mut session, ..]) = one_row();
    let mut run = |keys: std::ops::Range<u32>| {
        for key in keys {
            lock(&mut session, TABLE, LockMode::RowExclusive, Wait::Block).unwrap();
            assert!(
                table.update(&mut session, 1, &key.to_le_bytes()).unwrap()
                    && table.insert(&mut session, key, b"").unwrap()
            );
            commit(&mut session).unwrap();
        }
    };
    let taken = || {
        let classes = WaitClass::ALL.iter().filter(|class| {
            class.reach() == Reach::Server && ![WaitClass::LogFlush, WaitClass::LogGroup].contains(class)
        });
        classes.map(|class| (*class, waits::this_thread().counts(*class))).collect::<Vec<_>>()
    };
    run(2..10);
    let before = taken();
    run(10..60);
    assert_eq!(taken(), before);
}

#[test]
fn repeatable_read_does_not_wait_for_a_row_that_it_has_already_lost() {
    let (table, [mut writer, mut strict, _]) = one_row();
    strict.set_isolation(Isolation::RepeatableRead);
    drop(strict.snapshot());
    append(&table, 1)(&mut writer).and_then(|_| commit(&mut writer)).unwrap();
    append(&table, 2)(&mut writer).unwrap();
    assert_eq!(append(&table, 3)(&mut strict).unwrap_err().state(), SqlState::T_R_SERIALIZATION_FAILURE);
}

#[test]
fn a_cycle_through_the_order_of_a_queue_is_resolved_by_reordering_it() {
    const OTHER: LockTag = LockTag::Relation(2);
    let (_, [mut reader, mut writer, mut indexer]) = one_row();
    let (dropper, indexer_handle, writer_id) = (reader.engine().session(), indexer.handle(), writer.id());
    lock(&mut reader, TABLE, LockMode::AccessShare, Wait::Block).unwrap();
    lock(&mut writer, TABLE, LockMode::RowExclusive, Wait::Block).unwrap();
    lock(&mut indexer, OTHER, LockMode::Exclusive, Wait::Block).unwrap();
    let (dropper, _) = blocked(dropper, |session| lock(session, TABLE, LockMode::AccessExclusive, Wait::Block));
    let (indexer, _) = blocked(indexer, |session| lock(session, TABLE, LockMode::Share, Wait::Block));
    reader.set_timeouts(Timeouts { lock: None, deadlock: Duration::ZERO });
    let (reader, _) = blocked(reader, |session| lock(session, OTHER, LockMode::Exclusive, Wait::Block));
    while indexer_handle.blockers() != [writer_id] {
        assert!(!reader.is_finished(), "a deadlock was reported");
        thread::yield_now();
    }
    writer.rollback().unwrap();
    assert!([indexer, reader, dropper].into_iter().all(|waiter| waiter.join().unwrap().0.unwrap()));
}

#[test]
fn a_lock_time_out_outlasts_the_holders_savepoints() {
    let (table, [mut holder, mut impatient, _]) = one_row();
    append(&table, 1)(&mut holder).unwrap();
    impatient.set_timeouts(Timeouts { lock: Some(Duration::from_millis(100)), ..Timeouts::default() });
    let (step, savepoint) = (append(&table, 2), holder.savepoint());
    let impatient = thread::spawn(move || step(&mut impatient));
    while !impatient.is_finished() {
        holder.rollback_to(&savepoint).unwrap();
        thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(impatient.join().unwrap().unwrap_err().state(), SqlState::LOCK_NOT_AVAILABLE);
}

#[test]
fn the_second_of_two_upgrades_fails_without_waiting() {
    let (_, [mut first, mut second, _]) = one_row();
    for session in [&mut first, &mut second] {
        session.set_timeouts(Timeouts { lock: None, deadlock: Duration::MAX });
        lock(session, TABLE, LockMode::AccessShare, Wait::Block).unwrap();
    }
    let (first, _) = blocked(first, |session| lock(session, TABLE, LockMode::AccessExclusive, Wait::Block));
    let error = lock(&mut second, TABLE, LockMode::AccessExclusive, Wait::Block).unwrap_err();
    assert_eq!(error.state(), SqlState::T_R_DEADLOCK_DETECTED);
    second.rollback().unwrap();
    assert!(first.join().unwrap().0.unwrap());
}
