//! SERIALIZABLE, judged by trying every serial order.

use std::ops::Bound;

use fastrand::Rng;
use spatedb_engine::*;
use spatedb_error::{Result, SqlState};

use crate::rig::*;

const KEYS: u32 = 6;

#[derive(Clone, Copy, Debug)]
enum Step {
    Scan,
    Read(u32, u32),
    /// Inserts the key, or replaces its value, without looking at that.
    Put(u32, u8),
    Delete(u32),
}

/// What a step returned. A write returns the key if it was there.
type Answer = Contents;

fn perform(step: Step, table: &Table, session: &mut Session) -> Result<Answer> {
    let was_there = |key, there: bool| there.then_some((key, Vec::new())).into_iter().collect();
    Ok(match step {
        Step::Scan => table.contents(&session.snapshot())?,
        Step::Read(from, to) => {
            let found = table.range(&session.snapshot(), [from, to].map(Bound::Included), Direction::Forward)?;
            found.into_iter().map(|(_, row)| (row[3].into(), row[4..].to_vec())).collect()
        }
        Step::Put(key, value) => {
            let there = table.update(session, key, &[value])?;
            if !there && !table.insert(session, key, &[value])? {
                return Err(spatedb_error::Error::new(SqlState::UNIQUE_VIOLATION, "duplicate key"));
            }
            was_there(key, there)
        }
        Step::Delete(key) => was_there(key, table.delete(session, key)?),
    })
}

fn predict(step: Step, state: &mut Contents) -> Answer {
    let was_there = |key, old: Option<Vec<u8>>| old.map(|_| (key, Vec::new())).into_iter().collect();
    match step {
        Step::Scan => state.clone(),
        Step::Read(from, to) => state.range(from..=to).map(|(key, value)| (*key, value.clone())).collect(),
        Step::Put(key, value) => was_there(key, state.insert(key, vec![value])),
        Step::Delete(key) => was_there(key, state.remove(&key)),
    }
}

fn has_serial_order(state: &Contents, remaining: &[&[(Step, Answer)]], end: &Contents) -> bool {
    let goes_first = |index: usize| {
        let (mut state, mut rest) = (state.clone(), remaining.to_vec());
        rest.remove(index).iter().all(|(step, answer)| predict(*step, &mut state) == *answer)
            && has_serial_order(&state, &rest, end)
    };
    if remaining.is_empty() { state == end } else { (0..remaining.len()).any(goes_first) }
}

/// Interleaves a few transactions at random. Returns whether those that committed have a serial order, and how many did.
fn run_round(engine: &Engine, table: &Table, level: Isolation, rng: &mut Rng) -> (bool, usize) {
    let before = table.contents(&engine.session().snapshot()).unwrap();
    let mut open: Vec<_> = (0..4).map(|_| (engine.session(), Vec::new(), rng.u8(..4) == 0)).collect();
    for (session, _, reads_only) in &mut open {
        session.set_isolation(if *reads_only && level == Isolation::Serializable {
            Isolation::SerializableReadOnly
        } else {
            level
        });
        // One thread runs them all, so a wait is an abort.
        session.set_timeouts(Timeouts { lock: Some(std::time::Duration::ZERO), ..Timeouts::default() });
    }
    let mut committed = Vec::new();
    while !open.is_empty() {
        let index = rng.usize(..open.len());
        let (session, steps, reads_only) = &mut open[index];
        if steps.len() > rng.usize(..4) {
            committed.extend(commit(session).is_ok().then(|| steps.clone()));
            open.remove(index);
            continue;
        }
        let key = rng.u32(..KEYS);
        let step = match rng.u8(..if *reads_only { 5 } else { 10 }) {
            0 => Step::Scan,
            1..5 => Step::Read(key, key + rng.u32(..2)),
            5 => Step::Delete(key),
            _ => Step::Put(key, rng.u8(..)),
        };
        match perform(step, table, session) {
            Ok(answer) => steps.push((step, answer)),
            Err(_) => drop(open.remove(index)),
        }
    }
    let after = table.contents(&engine.session().snapshot()).unwrap();
    (has_serial_order(&before, &committed.iter().map(Vec::as_slice).collect::<Vec<_>>(), &after), committed.len())
}

#[test]
fn what_commits_has_a_serial_order_which_repeatable_read_does_not_give() {
    let (engine, table) = fresh(&SimDisk::new(0), &roomy());
    let mut rng = Rng::with_seed(0);
    let rounds: Vec<_> = (0..4000).map(|_| run_round(&engine, &table, Isolation::Serializable, &mut rng)).collect();
    assert_eq!(rounds.iter().position(|(serial, _)| !serial), None);
    assert!(rounds.iter().map(|(_, commits)| commits).sum::<usize>() > 3 * rounds.len());
    assert!((0..500).any(|_| !run_round(&engine, &table, Isolation::RepeatableRead, &mut rng).0));
}

#[test]
fn write_skew_is_caught_across_more_commits_than_are_remembered_singly() {
    let (engine, table) = fresh(&SimDisk::new(0), &roomy());
    let (mut slow, mut quick) = (engine.session(), engine.session());
    slow.set_isolation(Isolation::Serializable);
    perform(Step::Read(1, 1), &table, &mut slow).unwrap();
    for round in 0..9000 {
        quick.set_isolation(Isolation::Serializable);
        let steps = if round == 5 { [Step::Read(2, 2), Step::Put(1, 0)] } else { [Step::Put(100, 0); 2] };
        steps.into_iter().for_each(|step| drop(perform(step, &table, &mut quick).unwrap()));
        quick.commit(Durability::Asynchronous).unwrap();
    }
    let outcome = perform(Step::Put(2, 0), &table, &mut slow).and_then(|_| commit(&mut slow));
    assert_eq!(outcome.unwrap_err().state(), SqlState::T_R_SERIALIZATION_FAILURE);
}

#[test]
fn a_deferrable_reader_waits_and_takes_a_new_snapshot_if_its_first_was_unsafe() {
    let (engine, table) = fresh(&SimDisk::new(0), &roomy());
    let [mut pivot, mut first, reader] = [(); 3].map(|()| engine.session());
    pivot.set_isolation(Isolation::Serializable);
    first.set_isolation(Isolation::Serializable);
    perform(Step::Read(1, 1), &table, &mut pivot).unwrap();
    perform(Step::Put(1, 0), &table, &mut first).and_then(|_| commit(&mut first)).unwrap();
    let (reader, blockers) = crate::locks::blocked(reader, Session::await_safe_snapshot);
    assert_eq!(blockers, [pivot.id()]);
    perform(Step::Put(2, 0), &table, &mut pivot).and_then(|_| commit(&mut pivot)).unwrap();
    assert_eq!(perform(Step::Scan, &table, &mut reader.join().unwrap().1).unwrap().len(), 2);
}
