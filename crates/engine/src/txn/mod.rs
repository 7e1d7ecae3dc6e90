//! One session's transaction: its id, snapshots, undo chains and locks, and its end.
//!
//! A commit releases its locks as soon as its record is in the log buffer. With one log, no transaction that builds on
//! it can become durable first. What must wait for the flush is the telling: each session remembers the newest commit
//! that it has relied on, its own included, and says nothing to its client until that is durable.

mod chain;
mod load;
mod pause;
mod view;

use std::sync::Arc;
use std::time::SystemTime;

use spatedb_error::Result;
use spatedb_os::WaitClass;
use spatedb_os::waits::{HoldTimer, Sharing};
use spatedb_storage::{Lsn, Persistence, StorageId};

use chain::Chain;
pub use chain::UndoStep;
pub use load::LoadState;
pub use pause::Standing;

use crate::ids::{Command, RowLock, TxnId, UndoPtr};
use crate::kernel::Kernel;
use crate::lock::HeldLocks;
use crate::note::Note;
use crate::objects::Rows;
use crate::serial::Member;
use crate::slot::{PerChain, Slot};
use crate::snapshot::Snapshot;
use crate::status::Status;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Isolation {
    ReadCommitted,
    RepeatableRead,
    Serializable,
    /// For a transaction that promises not to write, and so aborts less often.
    SerializableReadOnly,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Durability {
    Synchronous,
    Asynchronous,
}

/// How far a transaction had come.
#[derive(Clone, Copy, Debug)]
pub struct Savepoint {
    pub(crate) undo: PerChain<UndoPtr>,
    locks: usize,
    locked_pages: usize,
    loads: usize,
    drops: usize,
}

impl Savepoint {
    pub(crate) const START: Self = Self { undo: [UndoPtr::NONE; 2], locks: 0, locked_pages: 0, loads: 0, drops: 0 };
}

pub struct Txn {
    pub slot: Arc<Slot>,
    id: Option<TxnId>,
    pub isolation: Isolation,
    command: Command,
    /// The snapshot whose position a REPEATABLE READ transaction keeps. It may be another session's.
    fixed: Option<Snapshot>,
    /// Its place among the serializable transactions.
    member: Option<Arc<Member>>,
    chains: PerChain<Chain>,
    pub locks: HeldLocks,
    pub paused: Option<Standing>,
    /// The pages on which it has entries in the table of row locks. A hold's mark is an index into this.
    locked_pages: Vec<(Arc<Rows>, u32)>,
    /// The length of `locked_pages` at the newest savepoint.
    locked_pages_floor: usize,
    /// Runs from its first row lock to its end.
    row_lock_timer: Option<HoldTimer>,
    /// Those that have begun and not ended.
    loads: Vec<Arc<LoadState>>,
    loads_begun: usize,
    /// Storage to free when it has committed.
    pub drops: Vec<StorageId>,
    /// Which of a heap's target pages the session inserts into.
    pub insert_lane: usize,
    /// For building items.
    pub scratch: Vec<u8>,
}

impl Txn {
    pub fn new(kernel: &Kernel) -> Self {
        Self {
            slot: kernel.slots.occupy(),
            id: None,
            isolation: Isolation::ReadCommitted,
            command: Command::default(),
            fixed: None,
            member: None,
            chains: Default::default(),
            locks: HeldLocks::default(),
            paused: None,
            locked_pages: Vec::new(),
            locked_pages_floor: 0,
            row_lock_timer: None,
            loads: Vec::new(),
            loads_begun: 0,
            drops: Vec::new(),
            insert_lane: 0,
            scratch: Vec::new(),
        }
    }

    /// One that a crash interrupted, ready to be rolled back.
    pub fn recovered(kernel: &Kernel, id: TxnId, last: UndoPtr) -> Self {
        let mut txn = Self { id: Some(id), ..Self::new(kernel) };
        txn.chains[Persistence::Logged as usize] = Chain::ending_at(last);
        txn.slot.journal.lock().open = Some((id, last));
        txn
    }

    #[inline]
    pub fn id(&self) -> Option<TxnId> {
        self.id
    }

    #[inline]
    pub fn assign_id(&mut self, kernel: &Kernel) -> TxnId {
        *self.id.get_or_insert_with(|| {
            let id = kernel.status.begin(self.slot.id);
            self.slot.shown_txn.set(id.0);
            id
        })
    }

    #[inline]
    pub fn count_row_lock(&mut self, mode: RowLock) {
        let sharing = if mode <= RowLock::Share { Sharing::Shared } else { Sharing::Exclusive };
        match self.row_lock_timer {
            Some(_) => _ = WaitClass::RowLock.count(sharing),
            None => self.row_lock_timer = Some(WaitClass::RowLock.hold(sharing)),
        }
    }

    /// Notes that a row of this page is about to be locked, and returns the mark for its hold.
    pub fn mark_row_lock(&mut self, rows: &Arc<Rows>, page: u32) -> u32 {
        let since_savepoint = &self.locked_pages[self.locked_pages_floor..];
        if !since_savepoint.last().is_some_and(|(last, number)| Arc::ptr_eq(last, rows) && *number == page) {
            self.locked_pages.push((rows.clone(), page));
        }
        self.locked_pages.len() as u32 - 1
    }

    pub fn savepoint(&mut self) -> Savepoint {
        self.locked_pages_floor = self.locked_pages.len();
        Savepoint {
            undo: self.chains.each_ref().map(|chain| chain.last),
            locks: self.locks.mark(),
            locked_pages: self.locked_pages.len(),
            loads: self.loads_begun,
            drops: self.drops.len(),
        }
    }

    /// Lets go of what was taken since a savepoint, whose changes have been undone or committed.
    #[inline]
    pub fn release_since(&mut self, kernel: &Kernel, savepoint: &Savepoint) {
        self.abandon_pause(kernel);
        if let Some(id) = self.id {
            self.locked_pages_floor = savepoint.locked_pages.min(self.locked_pages.len());
            for (rows, page) in self.locked_pages.drain(self.locked_pages_floor..) {
                let mut partition = kernel.locks.rows.partition(rows.space.id(), page);
                partition.release(&rows, page, id, savepoint.locked_pages as u32);
            }
            kernel.waits().wake_waiters(&self.slot, id);
            self.drops.truncate(savepoint.drops);
        }
        self.locks.release_since(kernel.waits(), &self.slot, savepoint.locks);
    }

    fn has_written(&self) -> bool {
        self.chains.iter().any(|chain| chain.used)
    }

    /// Makes the transaction's work visible, and returns the position that whoever learns of it must observe.
    /// [`Self::reset`] follows.
    #[inline]
    pub fn commit(&mut self, kernel: &Kernel, durability: Durability) -> Result<Lsn> {
        while let Some(load) = self.loads.pop() {
            self.end_load(kernel, &load)?;
        }
        let Some(id) = self.id.filter(|_| self.has_written()) else {
            if let Some(member) = &self.member {
                kernel.dependencies.commit(member, false, || kernel.storage.log_position())?;
            }
            self.abort(kernel);
            return Ok(Lsn(0));
        };
        self.slot.commit_latency.begin();
        kernel.storage.check_health()?;

        let promised = durability == Durability::Synchronous && self.chains[Persistence::Logged as usize].used;
        // Even if we promise nothing, what we wrote may reveal a commit that has yet to be flushed.
        let awaited = promised || self.slot.observed() > kernel.storage.confirmed_position();
        let garbage = self.chains.each_ref().map(|chain| if chain.has_garbage { chain.last } else { UndoPtr::NONE });
        let time = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as u64);

        let member = self.member.clone();
        let mut publish = || {
            self.retire(id, garbage, || {
                kernel.status.mark_committing(id);
                let at =
                    kernel.log_note(Note::Commit { txn: id, garbage: garbage[Persistence::Logged as usize], time });
                kernel.status.set(id, Status::Committed { at, awaited });
                at
            })
        };
        let at = match &member {
            Some(member) => kernel.dependencies.commit(member, true, publish)?,
            None => publish(),
        };
        if promised {
            self.slot.observe(at);
        }
        Ok(if awaited { at } else { Lsn(0) })
    }

    /// Ends a transaction whose changes have all been undone. [`Self::reset`] follows.
    #[inline]
    pub fn abort(&mut self, kernel: &Kernel) {
        let Some(id) = self.id else { return };
        let mut at = Lsn(0);
        if self.has_written() {
            // Recovery does not need this record. It puts our end past every snapshot that may hold a copy of our rows.
            at = self
                .retire(id, [UndoPtr::NONE; 2], || kernel.log_note(Note::Position { txn: id, last: UndoPtr::NONE }));
        }
        kernel.status.set(id, Status::Aborted { at });
    }

    #[inline]
    fn retire(&mut self, id: TxnId, garbage: PerChain<UndoPtr>, end: impl FnOnce() -> Lsn) -> Lsn {
        self.slot.retire(id, garbage, self.chains.each_mut().map(Chain::end_transaction), end)
    }

    /// Releases an ended transaction's locks, and begins the next.
    #[inline]
    pub fn reset(&mut self, kernel: &Kernel) {
        self.leave_serializable(kernel);
        self.release_since(kernel, &Savepoint::START);
        kernel.waits().wake_watchers(&self.slot);
        (self.id, self.fixed, self.command, self.isolation) =
            (None, None, Command::default(), Isolation::ReadCommitted);
        self.locked_pages.shrink_to(64);
        self.row_lock_timer = None;
        self.slot.shown_txn.set(0);
    }

    /// Gives up the session's locks, undo pages and slot. Its transaction has ended.
    pub fn close(&mut self, kernel: &Kernel) {
        self.locks.release_all(kernel.waits(), &self.slot, |_| true);
        kernel.waits().wake_watchers(&self.slot);
        self.chains.iter_mut().for_each(Chain::leave_page);
        self.retire(TxnId::ANCIENT, [UndoPtr::NONE; 2], || kernel.storage.log_position());
        kernel.locks.observers.lock().remove(&self.slot.session());
        kernel.slots.vacate(&self.slot);
    }
}
