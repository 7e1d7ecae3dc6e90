//! Row locks other than the writer's, which is in the row's header, and the queues of those who wait for rows.
//!
//! Only the first in a row's queue waits for the holder; the rest wait for their turn. When the first gets the row, it
//! makes the second wait for its own transaction *without waking it*. So each commit on a hot row wakes one thread, and
//! each waiter sleeps once.

use std::collections::VecDeque;
use std::ops::DerefMut;
use std::sync::atomic::Ordering::SeqCst;

use foldhash::HashMap;
use spatedb_os::{Latch, Padded, WaitClass};
use spatedb_storage::StorageId;

use crate::ids::{RowId, RowLock, SlotId, TxnId};
use crate::objects::Rows;

const PARTITIONS: usize = 64;

#[derive(Clone, Copy)]
pub struct Hold {
    pub txn: TxnId,
    pub slot: u16,
    pub mode: RowLock,
    /// Orders the transaction's holds against its savepoints.
    pub mark: u32,
}

/// The locks and queues of some pages' rows.
#[derive(Default)]
pub struct Partition {
    holds: HashMap<(StorageId, u32), Vec<Hold>>,
    queues: HashMap<(StorageId, RowId), VecDeque<(SlotId, RowLock)>>,
}

pub struct RowLocks([Padded<Latch<Partition>>; PARTITIONS]);

impl RowLocks {
    pub fn new() -> Self {
        Self(std::array::from_fn(|_| Padded(Latch::new(WaitClass::LockTable, Partition::default()))))
    }

    pub fn partition(&self, heap: StorageId, page: u32) -> impl DerefMut<Target = Partition> {
        self.0[(heap.0 as usize).wrapping_mul(31).wrapping_add(page as usize) % PARTITIONS].lock()
    }
}

impl Partition {
    pub fn holds(&self, heap: StorageId, row: RowId) -> impl Iterator<Item = &Hold> {
        self.holds.get(&(heap, row.page)).into_iter().flatten().filter(move |hold| hold.slot == row.slot)
    }

    /// The caller has the page latched, so that no writer can be reading the heap's count of locked pages as zero.
    pub fn add(&mut self, rows: &Rows, page: u32, hold: Hold) {
        let holds = self.holds.entry((rows.space.id(), page)).or_default();
        if holds.is_empty() {
            rows.locked_pages.fetch_add(1, SeqCst);
        }
        holds.push(hold);
    }

    /// Removes a transaction's holds on a page from a mark on.
    pub fn release(&mut self, rows: &Rows, page: u32, txn: TxnId, mark: u32) {
        let key = (rows.space.id(), page);
        let Some(holds) = self.holds.get_mut(&key) else { return };
        holds.retain(|hold| hold.txn != txn || hold.mark < mark);
        if holds.is_empty() {
            self.holds.remove(&key);
            rows.locked_pages.fetch_sub(1, SeqCst);
        }
    }

    /// Joins a row's queue unless the session is in it. Returns whether it is first.
    pub fn join(&mut self, heap: StorageId, row: RowId, session: SlotId, mode: RowLock) -> bool {
        let queue = self.queues.entry((heap, row)).or_default();
        if queue.iter().all(|(waiter, _)| *waiter != session) {
            queue.push_back((session, mode));
        }
        queue[0].0 == session
    }

    /// Leaves a row's queue. Returns who has thereby become first.
    pub fn leave(&mut self, heap: StorageId, row: RowId, session: SlotId) -> Option<(SlotId, RowLock)> {
        let queue = self.queues.get_mut(&(heap, row))?;
        let place = queue.iter().position(|(waiter, _)| *waiter == session)?;
        queue.remove(place);
        let first = queue.front().copied();
        if first.is_none() {
            self.queues.remove(&(heap, row));
        }
        first.filter(|_| place == 0)
    }

    pub fn first_in_queue(&self, heap: StorageId, row: RowId) -> Option<SlotId> {
        Some(self.queues.get(&(heap, row))?.front()?.0)
    }
}
