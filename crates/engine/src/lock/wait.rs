//! Blocking for a lock, and finding deadlocks.
//!
//! A session marks itself as waiting while it still has the latch under which it saw the conflict, lets go, and parks
//! until the mark is cleared. A transaction has no lock on its own id: it has a list of waiters, empty unless there are any.
//!
//! A wait that outlasts the deadlock time-out looks for a cycle, once: a cycle is always closed by someone who is
//! beginning to wait. The graph is read without stopping anybody, so a cycle counts only if all its waits are still the
//! same ones afterwards.

use std::collections::VecDeque;
use std::fmt::Write;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use foldhash::HashSet;
use spatedb_error::{Error, Result, SqlState};
use spatedb_os::waits::Event;
use spatedb_storage::StorageId;

use super::{LockWait, Locks, LongWait, Timeouts, Wanted};
use crate::ids::{LockMode, LockTag, SlotId, TxnId};
use crate::slot::{Awaited, Slot, Slots, Waiting};
use crate::status::{Status, StatusTable};

/// A cycle that runs through the order of a queue is broken by changing that order, so many times at most.
const MAX_REORDERINGS: u32 = 32;

/// All that waiting involves.
#[derive(Clone, Copy)]
pub struct Waits<'a> {
    pub locks: &'a Locks,
    pub slots: &'a Slots,
    pub status: &'a StatusTable,
}

/// Times the waits of one request. Being woken to find the same thing still in the way does not restart the clock.
pub struct Patience {
    timeouts: Timeouts,
    waiting: Option<(Awaited, Instant)>,
    /// When the present wait began, if it began without parking.
    paused_at: Option<Instant>,
}

impl Patience {
    #[inline]
    pub fn new(timeouts: Timeouts) -> Self {
        Self { timeouts, waiting: None, paused_at: None }
    }

    /// Starts the clocks of a wait whose session may park later.
    pub fn pause(&mut self, slot: &Slot) {
        let now = Instant::now();
        self.paused_at = Some(now);
        if let Some(awaited) = slot.waiting.lock().awaited {
            self.begin(awaited, now);
        }
    }

    /// When a paused session must next look for a deadlock or give up.
    pub fn first_duty(&self, slot: &Slot) -> Option<Instant> {
        let check = self.paused_at?.checked_add(self.timeouts.deadlock);
        let give_up = self.waiting.and_then(|(_, began)| self.limit(began));
        [check, give_up, slot.deadline()].into_iter().flatten().min()
    }

    /// Returns since when this has been in the way.
    fn begin(&mut self, awaited: Awaited, now: Instant) -> Instant {
        let began = self.waiting.filter(|(before, _)| *before == awaited).map_or(now, |(_, began)| began);
        self.waiting = Some((awaited, began));
        began
    }

    fn limit(&self, began: Instant) -> Option<Instant> {
        began.checked_add(self.timeouts.lock?)
    }
}

/// A session on a path through the graph, with the blockers that have yet to be followed.
struct Step {
    slot: SlotId,
    waiting: Waiting,
    blockers: VecDeque<SlotId>,
}

impl Waits<'_> {
    /// Marks a session as waiting for a transaction, unless that has ended.
    pub fn await_txn(self, waiter: &Slot, txn: TxnId) {
        let Status::Running(owner) = self.status.get(txn) else { return };
        waiter.begin_wait(Awaited::Txn(txn));
        self.slots.get(owner).waiters.lock().push(waiter.id);
        // The owner changes its status and then reads its list, so one of us sees the other.
        if self.status.get(txn) != Status::Running(owner) {
            waiter.end_wait(Awaited::Txn(txn));
        }
    }

    /// Makes a session that is waiting for `turn` wait for the caller's own transaction instead, and sleep on.
    pub fn redirect(self, waiter: SlotId, turn: Awaited, owner: &Slot, txn: TxnId) {
        let mut waiting = self.slots.get(waiter).waiting.lock();
        if waiting.awaited == Some(turn) {
            *waiting = Waiting { awaited: Some(Awaited::Txn(txn)), serial: waiting.serial + 1 };
            drop(waiting);
            owner.waiters.lock().push(waiter);
        }
    }

    /// Wakes those who wait for a transaction that has ended, or has let go of some rows.
    #[inline]
    pub fn wake_waiters(self, owner: &Slot, txn: TxnId) {
        let waiters = std::mem::take(&mut *owner.waiters.lock());
        waiters.into_iter().for_each(|waiter| self.slots.get(waiter).end_wait(Awaited::Txn(txn)));
    }

    /// Waits for the end of the transactions that now hold a lock that conflicts with `mode`, without asking for it.
    pub fn await_holders(self, waiter: &Slot, tag: LockTag, mode: LockMode, timeouts: Timeouts) -> Result<()> {
        // Counted first, so that we never wait for the successor of a holder, which could be idle.
        let others = self.slots.iter().filter(|slot| slot.id != waiter.id).map(|slot| (slot, slot.ended.load(SeqCst)));
        let holders: Vec<_> = others.filter(|(slot, _)| self.locks.tables.is_in_way(slot, tag, mode)).collect();
        for (holder, ended) in holders {
            self.await_session(waiter, holder, timeouts, || holder.ended.load(SeqCst) == ended)?;
        }
        Ok(())
    }

    /// Waits while a condition holds that only the end of another session's transaction changes.
    pub fn await_session(
        self,
        waiter: &Slot,
        other: &Slot,
        timeouts: Timeouts,
        holds: impl Fn() -> bool,
    ) -> Result<()> {
        while holds() {
            waiter.begin_wait(Awaited::Session(other.id));
            other.watchers.lock().push(waiter.id);
            other.is_watched.store(true, SeqCst);
            if !holds() {
                waiter.end_wait(Awaited::Session(other.id));
            }
            self.park(waiter, &mut Patience::new(timeouts))?;
        }
        Ok(())
    }

    /// Counts the end of a transaction, whose locks are gone, and wakes those who wait for that.
    #[inline]
    pub fn wake_watchers(self, owner: &Slot) {
        owner.ended.fetch_add(1, SeqCst);
        if owner.is_watched.load(SeqCst) {
            owner.is_watched.store(false, SeqCst);
            let watchers = std::mem::take(&mut *owner.watchers.lock());
            watchers.into_iter().for_each(|watcher| self.slots.get(watcher).end_wait(Awaited::Session(owner.id)));
        }
    }

    /// Returns when the session is no longer marked as waiting. After an error it is not, either.
    pub fn park(self, slot: &Slot, patience: &mut Patience) -> Result<()> {
        let paused_at = patience.paused_at.take();
        let Some(awaited) = slot.waiting.lock().awaited else { return Ok(()) };
        let wanted = self.wanted(awaited);
        let now = paused_at.unwrap_or_else(Instant::now);
        let began = patience.begin(awaited, now);
        let give_up = patience.limit(began);
        let mut check = now.checked_add(patience.timeouts.deadlock);
        let outcome = wanted.class().wait(|| self.sleep(slot, began, give_up, &mut check));
        if outcome.is_err() {
            slot.waiting.lock().awaited = None;
        } else if check.is_none() {
            self.announce(slot, LongWait::Ended(wanted, began.elapsed()));
        }
        outcome
    }

    /// Clears `check` once it has looked for a deadlock.
    fn sleep(self, slot: &Slot, began: Instant, give_up: Option<Instant>, check: &mut Option<Instant>) -> Result<()> {
        loop {
            slot.check_interrupts()?;
            slot.signal.park_until([give_up, *check, slot.deadline()].into_iter().flatten().min());
            if slot.waiting.lock().awaited.is_none() {
                return Ok(());
            }
            let now = Instant::now();
            // Of two time-outs that have both passed, the earlier is reported.
            if give_up.is_some_and(|at| now >= at && slot.deadline().is_none_or(|deadline| at <= deadline)) {
                return Err(Error::new(SqlState::LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout"));
            }
            if check.take_if(|at| now >= *at).is_some() {
                self.check_for_deadlock(slot)?;
                if let Some(wait) = self.describe(slot) {
                    self.announce(slot, LongWait::Continues(&wait, began.elapsed()));
                }
            }
        }
    }

    fn announce(self, slot: &Slot, news: LongWait<'_>) {
        let observer = self.locks.observers.lock().get(&slot.session()).cloned();
        if let Some(observer) = observer {
            observer(news);
        }
    }

    fn wanted(self, awaited: Awaited) -> Wanted {
        match awaited {
            Awaited::Txn(txn) => Wanted::Transaction(txn),
            Awaited::Turn(heap, row) => Wanted::Row(heap, row),
            Awaited::Lock(tag, mode) => Wanted::Lock(tag, mode),
            Awaited::Session(slot) => Wanted::Session(self.slots.get(slot).session()),
        }
    }

    /// `None` if the session is not waiting for a lock.
    pub fn describe(self, slot: &Slot) -> Option<LockWait> {
        let Step { waiting, blockers, .. } = self.step(slot.id);
        let mut blockers: Vec<u32> = blockers.into_iter().map(|blocker| self.slots.get(blocker).session()).collect();
        blockers.sort_unstable();
        blockers.dedup();
        let heap = Some(slot.contested_heap.get()).filter(|id| *id != 0).map(StorageId);
        Some(LockWait { wanted: self.wanted(waiting.awaited?), heap, blockers })
    }

    fn step(self, slot: SlotId) -> Step {
        let waiting = *self.slots.get(slot).waiting.lock();
        let blockers = match waiting.awaited {
            None => Vec::new(),
            Some(Awaited::Lock(tag, _)) => self.locks.tables.blockers(slot, tag),
            Some(Awaited::Session(other)) => vec![other],
            Some(Awaited::Turn(heap, row)) => {
                let first = self.locks.rows.partition(heap, row.page).first_in_queue(heap, row);
                first.filter(|first| *first != slot).into_iter().collect()
            }
            Some(Awaited::Txn(txn)) => match self.status.get(txn) {
                Status::Running(owner) => vec![owner],
                Status::Committed { .. } | Status::Aborted { .. } => Vec::new(),
            },
        };
        Step { slot, waiting, blockers: blockers.into() }
    }

    fn find_cycle(self, start: SlotId) -> Option<Vec<Step>> {
        let (mut path, mut visited) = (vec![self.step(start)], HashSet::default());
        loop {
            match path.last_mut()?.blockers.pop_front() {
                Some(next) if next == start => return Some(path),
                Some(next) => path.extend(visited.insert(next).then(|| self.step(next))),
                None => drop(path.pop()),
            }
        }
    }

    fn check_for_deadlock(self, slot: &Slot) -> Result<()> {
        let _alone = self.locks.detector.lock();
        let mut reorderings = 0..MAX_REORDERINGS;
        while let Some(cycle) = self.find_cycle(slot.id) {
            // The last first, which is the order in which PostgreSQL tries them.
            let mut edges = (0..cycle.len()).rev().map(|at| (&cycle[at], &cycle[(at + 1) % cycle.len()]));
            let is_real = edges.clone().all(|(step, next)| self.step(step.slot).blockers.contains(&next.slot))
                && cycle.iter().all(|step| *self.slots.get(step.slot).waiting.lock() == step.waiting);
            let overtakes = |(step, next): (&Step, &Step)| match step.waiting.awaited {
                Some(Awaited::Lock(tag, _)) => self.locks.tables.overtake(self.slots, tag, step.slot, next.slot),
                _ => false,
            };
            if is_real && !(reorderings.next().is_some() && edges.any(overtakes)) {
                slot.waiting.lock().awaited = None;
                return Err(self.deadlock(&cycle));
            }
        }
        Ok(())
    }

    /// The error for a session that is queued, and has closed a cycle with another in the same queue.
    pub fn plain_deadlock(self, slot: &Slot, other: SlotId) -> Error {
        let error = self.deadlock(&[self.step(slot.id), self.step(other)]);
        slot.waiting.lock().awaited = None;
        error
    }

    fn deadlock(self, cycle: &[Step]) -> Error {
        Event::Deadlock.count(1);
        let mut text = String::new();
        for (step, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            let Some(wanted) = step.waiting.awaited.map(|awaited| self.wanted(awaited)) else { continue };
            let [waiter, blocker] = [step, next].map(|step| self.slots.get(step.slot).session());
            let _ = writeln!(text, "Process {waiter} waits for {wanted}; blocked by process {blocker}.");
        }
        Error::new(SqlState::T_R_DEADLOCK_DETECTED, "deadlock detected").detail(text.trim_end())
    }
}
