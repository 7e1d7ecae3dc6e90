//! The shared table of locks on relations, objects and advisory keys, and the fast path around it.
//!
//! Nearly every lock is a weak one on a relation, and weak locks never conflict. So a session records them in its own
//! slot, provided that nobody has or wants a strong lock on a relation with the same hash. A strong locker first raises
//! that count, and then visits every slot, moving the relation's weak locks into the shared table. The weak locker reads
//! the count under its slot's latch, so it either sees the count raised or has its lock found.
//!
//! A slot's `fast_locks` is latched before a partition, and a partition before a slot's `waiting`.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::SeqCst;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use spatedb_os::sync::atomic::AtomicU32;
use spatedb_os::{Latch, Padded, WaitClass};

use super::Wait;
use crate::ids::{LockMode, LockTag, SlotId};
use crate::slot::{Awaited, Slot, Slots};

const PARTITIONS: usize = 64;
const STRONG_COUNTS: usize = 1024;
const MAX_FAST_LOCKS: usize = 128;

type Request = (SlotId, LockMode);

/// A lock that is held or awaited.
#[derive(Clone, Copy, Debug)]
pub struct LockInfo {
    pub session: u32,
    pub tag: LockTag,
    pub mode: LockMode,
    pub granted: bool,
    pub fast_path: bool,
}

#[derive(PartialEq, Eq)]
pub enum Outcome {
    Granted,
    /// The session has been marked as waiting.
    Queued,
    /// The same, ahead of a session that it waits for and that waits for it. There is no point in sleeping.
    Deadlocked(SlotId),
    Refused,
}

#[derive(Default)]
struct Lock {
    holders: Vec<Request>,
    queue: VecDeque<Request>,
}

fn rivals<'a>(others: impl IntoIterator<Item = &'a Request>, (slot, mode): Request) -> impl Iterator<Item = SlotId> {
    others.into_iter().filter(move |(other, held)| *other != slot && held.conflicts_with(mode)).map(|(other, _)| *other)
}

impl Lock {
    /// Who keeps a request at this place in the queue from being granted.
    fn blockers(&self, request: Request, place: usize) -> impl Iterator<Item = SlotId> {
        rivals(self.holders.iter().chain(self.queue.range(..place)), request)
    }

    fn place_of(&self, slot: SlotId) -> Option<usize> {
        self.queue.iter().position(|(waiter, _)| *waiter == slot)
    }

    fn grant(&mut self, place: usize, tag: LockTag, slots: &Slots) {
        if let Some((slot, mode)) = self.queue.remove(place) {
            self.holders.push((slot, mode));
            slots.get(slot).end_wait(Awaited::Lock(tag, mode));
        }
    }

    fn grant_waiters(&mut self, tag: LockTag, slots: &Slots) {
        let mut place = 0;
        while let Some(&request) = self.queue.get(place) {
            if self.blockers(request, place).next().is_some() { place += 1 } else { self.grant(place, tag, slots) }
        }
    }
}

pub struct TableLocks {
    partitions: [Padded<Latch<HashMap<LockTag, Lock>>>; PARTITIONS],
    strong: [AtomicU32; STRONG_COUNTS],
}

impl TableLocks {
    pub fn new() -> Self {
        Self {
            partitions: std::array::from_fn(|_| Padded(Latch::new(WaitClass::LockTable, HashMap::default()))),
            strong: std::array::from_fn(|_| 0.into()),
        }
    }

    fn with_lock<R>(&self, tag: LockTag, action: impl FnOnce(&mut Lock) -> R) -> R {
        let mut partition = self.partitions[FixedState::default().hash_one(tag) as usize % PARTITIONS].lock();
        let lock = partition.entry(tag).or_default();
        let outcome = action(lock);
        if lock.holders.is_empty() && lock.queue.is_empty() {
            partition.remove(&tag);
        }
        outcome
    }

    fn strong_count(&self, relation: u32) -> &AtomicU32 {
        &self.strong[relation as usize % STRONG_COUNTS]
    }

    /// Asks for a mode that the session does not hold. Unless it is refused, [`Self::release`] must follow.
    #[inline]
    pub fn request(&self, slots: &Slots, slot: &Slot, tag: LockTag, mode: LockMode, wait: Wait) -> Outcome {
        if let (LockTag::Relation(relation), true) = (tag, mode.is_weak()) {
            let mut fast = slot.fast_locks.lock();
            if fast.len() < MAX_FAST_LOCKS && self.strong_count(relation).load(SeqCst) == 0 {
                fast.push((relation, mode));
                return Outcome::Granted;
            }
        }
        self.request_shared(slots, slot, tag, mode, wait)
    }

    fn request_shared(&self, slots: &Slots, slot: &Slot, tag: LockTag, mode: LockMode, wait: Wait) -> Outcome {
        if let (LockTag::Relation(relation), true) = (tag, mode.is_strong()) {
            self.strong_count(relation).fetch_add(1, SeqCst);
            for other in slots.iter() {
                let mut fast = other.fast_locks.lock();
                for (_, mode) in fast.extract_if(.., |(locked, _)| *locked == relation) {
                    self.with_lock(tag, |lock| lock.holders.push((other.id, mode)));
                }
            }
        }
        let outcome = self.with_lock(tag, |lock| {
            // We go ahead of anyone who is waiting for a mode that we hold: behind them, we would deadlock.
            let waits_for_us = |waiter: &Request| rivals(&lock.holders, *waiter).any(|holder| holder == slot.id);
            let place = lock.queue.iter().position(waits_for_us).unwrap_or(lock.queue.len());
            if lock.blockers((slot.id, mode), place).next().is_none() {
                lock.holders.push((slot.id, mode));
                Outcome::Granted
            } else if wait != Wait::Never {
                let overtaken = lock.queue.get(place).map(|(waiter, _)| *waiter);
                let mutual = rivals(&lock.holders, (slot.id, mode)).find(|holder| Some(*holder) == overtaken);
                lock.queue.insert(place, (slot.id, mode));
                slot.begin_wait(Awaited::Lock(tag, mode));
                mutual.map_or(Outcome::Queued, Outcome::Deadlocked)
            } else {
                Outcome::Refused
            }
        });
        if outcome == Outcome::Refused {
            self.forget_strong(tag, mode);
        }
        outcome
    }

    fn forget_strong(&self, tag: LockTag, mode: LockMode) {
        if let (LockTag::Relation(relation), true) = (tag, mode.is_strong()) {
            self.strong_count(relation).fetch_sub(1, SeqCst);
        }
    }

    /// Gives up a lock, or a place in its queue.
    #[inline]
    pub fn release(&self, slots: &Slots, slot: &Slot, tag: LockTag, mode: LockMode) {
        if let (LockTag::Relation(relation), true) = (tag, mode.is_weak()) {
            let mut fast = slot.fast_locks.lock();
            if let Some(index) = fast.iter().rposition(|held| *held == (relation, mode)) {
                fast.swap_remove(index);
                return;
            }
        }
        self.with_lock(tag, |lock| {
            lock.holders.retain(|request| *request != (slot.id, mode));
            lock.queue.retain(|request| *request != (slot.id, mode));
            lock.grant_waiters(tag, slots);
        });
        self.forget_strong(tag, mode);
    }

    /// Whether a session holds a lock that conflicts with `mode`.
    pub fn is_in_way(&self, slot: &Slot, tag: LockTag, mode: LockMode) -> bool {
        // Locks move only from the slot to the table, so in this order none is missed.
        let is_fast =
            |&(relation, held): &(u32, LockMode)| tag == LockTag::Relation(relation) && held.conflicts_with(mode);
        let is_shared = |&(holder, held): &Request| holder == slot.id && held.conflicts_with(mode);
        slot.fast_locks.lock().iter().any(is_fast) || self.with_lock(tag, |lock| lock.holders.iter().any(is_shared))
    }

    /// The holders, and the waiters ahead, that a queued session conflicts with.
    pub fn blockers(&self, slot: SlotId, tag: LockTag) -> Vec<SlotId> {
        self.with_lock(tag, |lock| match lock.place_of(slot) {
            Some(place) => lock.blockers(lock.queue[place], place).collect(),
            None => Vec::new(),
        })
    }

    /// Moves a session ahead of another in a queue, if that is all that makes it wait for the other. Returns whether so.
    pub fn overtake(&self, slots: &Slots, tag: LockTag, slot: SlotId, other: SlotId) -> bool {
        self.with_lock(tag, |lock| {
            let Some((from, to)) = lock.place_of(slot).zip(lock.place_of(other)) else { return false };
            if to > from || lock.blockers(lock.queue[from], 0).any(|holder| holder == other) {
                return false;
            }
            lock.queue.make_contiguous()[to..=from].rotate_right(1);
            lock.grant_waiters(tag, slots);
            true
        })
    }

    /// Every lock, though not all as of one instant.
    pub fn list(&self, slots: &Slots) -> Vec<LockInfo> {
        let mut list = Vec::new();
        let mut add = |(slot, mode): Request, tag, granted, fast_path| {
            list.push(LockInfo { session: slots.get(slot).session(), tag, mode, granted, fast_path });
        };
        for slot in slots.iter() {
            for &(relation, mode) in slot.fast_locks.lock().iter() {
                add((slot.id, mode), LockTag::Relation(relation), true, true);
            }
        }
        for partition in &self.partitions {
            for (tag, lock) in partition.lock().iter() {
                lock.holders.iter().for_each(|request| add(*request, *tag, true, false));
                lock.queue.iter().for_each(|request| add(*request, *tag, false, false));
            }
        }
        list
    }
}
