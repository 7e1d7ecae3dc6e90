//! One session's own account of its locks, which makes taking one twice free.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use spatedb_error::Result;
use spatedb_os::waits::{HoldTimer, Sharing};

use super::table::Outcome;
use super::{LockScope, Patience, Timeouts, Wait, Waits};
use crate::ids::{LockMode, LockTag};
use crate::slot::Slot;

type Key = (LockTag, LockMode);

struct Holds {
    by_transaction: bool,
    by_session: u64,
    _timer: HoldTimer,
}

#[derive(Default)]
pub struct HeldLocks {
    holds: HashMap<Key, Holds>,
    /// The transaction's, in the order that it took them.
    taken: Vec<Key>,
    pub timeouts: Timeouts,
}

impl HeldLocks {
    /// False if `Wait::Never` met a conflict.
    #[inline]
    pub fn acquire(&mut self, waits: Waits<'_>, slot: &Slot, key: Key, scope: LockScope, wait: Wait) -> Result<bool> {
        let holds = match self.holds.entry(key) {
            Entry::Occupied(held) => held.into_mut(),
            Entry::Vacant(new) => {
                let (tables, (tag, mode)) = (&waits.locks.tables, key);
                let granted = match tables.request(waits.slots, slot, tag, mode, wait) {
                    Outcome::Granted => Ok(()),
                    Outcome::Refused => return Ok(false),
                    Outcome::Queued => waits.park(slot, &mut Patience::new(self.timeouts)),
                    Outcome::Deadlocked(other) => Err(waits.plain_deadlock(slot, other)),
                };
                granted.inspect_err(|_| tables.release(waits.slots, slot, tag, mode))?;
                let sharing =
                    if mode.is_weak() || mode == LockMode::Share { Sharing::Shared } else { Sharing::Exclusive };
                new.insert(Holds { by_transaction: false, by_session: 0, _timer: tag.class().hold(sharing) })
            }
        };
        match scope {
            LockScope::Session => holds.by_session += 1,
            LockScope::Transaction if holds.by_transaction => {}
            LockScope::Transaction => {
                holds.by_transaction = true;
                self.taken.push(key);
            }
        }
        Ok(true)
    }

    /// Changes the holds on a lock, and releases it if none is left.
    #[inline]
    fn reduce(&mut self, waits: Waits<'_>, slot: &Slot, key: Key, change: impl FnOnce(&mut Holds)) {
        if let Entry::Occupied(mut held) = self.holds.entry(key) {
            change(held.get_mut());
            if !held.get().by_transaction && held.get().by_session == 0 {
                held.remove();
                waits.locks.tables.release(waits.slots, slot, key.0, key.1);
            }
        }
    }

    /// How many locks the transaction has taken.
    pub fn mark(&self) -> usize {
        self.taken.len()
    }

    #[inline]
    pub fn release_since(&mut self, waits: Waits<'_>, slot: &Slot, mark: usize) {
        while let Some(&key) = self.taken.last().filter(|_| self.taken.len() > mark) {
            self.taken.pop();
            self.reduce(waits, slot, key, |holds| holds.by_transaction = false);
        }
    }

    /// Gives back one of the session's holds. False if there was none.
    pub fn release_one(&mut self, waits: Waits<'_>, slot: &Slot, key: Key) -> bool {
        let held = self.holds.get(&key).is_some_and(|holds| holds.by_session > 0);
        self.reduce(waits, slot, key, |holds| holds.by_session -= u64::from(held));
        held
    }

    /// Gives back all of the session's holds on the chosen things.
    pub fn release_all(&mut self, waits: Waits<'_>, slot: &Slot, chosen: impl Fn(LockTag) -> bool) {
        for key in self.holds.keys().copied().filter(|(tag, _)| chosen(*tag)).collect::<Vec<_>>() {
            self.reduce(waits, slot, key, |holds| holds.by_session = 0);
        }
    }
}
