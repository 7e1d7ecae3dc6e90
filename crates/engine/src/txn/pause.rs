//! Waiting for a row without keeping a thread.
//!
//! A claim made with [`Wait::Pause`](crate::Wait::Pause) that must wait returns instead, and leaves the session exactly
//! as a parked one is: marked as waiting, and in the row's queue. To everybody else it *is* parked. Making the same claim
//! again goes on from there, and blocks if the wait is not over; so time-outs and the search for deadlocks have one
//! home, and a pause only has to end before any of them is due.

use std::task::Waker;
use std::time::Instant;

use spatedb_storage::StorageId;

use super::Txn;
use crate::ids::{RowId, RowLock};
use crate::kernel::Kernel;
use crate::lock::Patience;
use crate::slot::Awaited;

/// A claim in progress.
pub struct Standing {
    pub heap: StorageId,
    pub row: RowId,
    pub is_queued: bool,
    pub patience: Patience,
}

impl Standing {
    /// Gives up its place in the queue. If it now holds the row, whoever comes next may be left asleep.
    #[inline]
    pub fn leave(self, kernel: &Kernel, txn: &Txn, held: Option<RowLock>) {
        if !self.is_queued {
            return;
        }
        let (Self { heap, row, .. }, waits) = (self, kernel.waits());
        let mut partition = kernel.locks.rows.partition(heap, row.page);
        let Some((next, wanted)) = partition.leave(heap, row, txn.slot.id) else { return };
        match txn.id().filter(|_| held.is_some_and(|mode| mode.conflicts_with(wanted))) {
            Some(own) => waits.redirect(next, Awaited::Turn(heap, row), &txn.slot, own),
            None => waits.slots.get(next).end_wait(Awaited::Turn(heap, row)),
        }
    }
}

impl Txn {
    /// Until when the paused claim may rest, unless `waker` is woken first. `None` if it must be made again now.
    pub fn rest(&self, waker: Waker) -> Option<Instant> {
        let until = self.paused.as_ref()?.patience.first_duty(&self.slot)?;
        // Whoever ends the wait or interrupts it looks for the waker afterwards, so one of us sees the other.
        self.slot.leave_waker(waker);
        let is_over = self.slot.waiting.lock().awaited.is_none() || self.slot.is_interrupted();
        (!is_over && Instant::now() < until).then_some(until)
    }

    /// Forgets a paused claim whose statement has failed.
    #[inline]
    pub fn abandon_pause(&mut self, kernel: &Kernel) {
        if let Some(standing) = self.paused.take() {
            self.slot.take_waker();
            self.slot.waiting.lock().awaited = None;
            self.slot.contested_heap.set(0);
            standing.leave(kernel, self, None);
        }
    }
}
