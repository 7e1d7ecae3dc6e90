//! Sessions.

use std::sync::Arc;
use std::time::{Duration, Instant};

use spatedb_error::Result;
use spatedb_os::WaitClass;
use spatedb_storage::{Lsn, Need, Persistence, StorageId};

use super::Engine;
use crate::cleanup;
use crate::ids::{LockMode, LockTag, TxnId};
use crate::kernel::Kernel;
use crate::lock::{LockScope, LockWait, LongWaitObserver, Timeouts, Wait};
use crate::objects::{Kind, Object};
use crate::serial::Part;
use crate::slot::Slot;
use crate::snapshot::Snapshot;
use crate::txn::{Durability, Isolation, Savepoint, Txn};
use crate::undo::{Change, Undo};

/// One connection's place in the engine. It is always in a transaction, which costs nothing until it is used, and the
/// next begins when `commit` or `rollback` ends it. Dropping it rolls back. After any error from a write, roll back,
/// wholly or to a savepoint.
pub struct Session {
    pub(super) txn: Txn,
    engine: Engine,
    observes_long_waits: bool,
}

impl Engine {
    pub fn session(&self) -> Session {
        let txn = Txn::new(&self.kernel);
        // Recovery has forgotten which of its commits a synchronous standby has yet to get.
        txn.slot.observe(self.kernel.storage.history().inherited());
        Session { txn, engine: self.clone(), observes_long_waits: false }
    }
}

impl Session {
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Unique among the open sessions: the "process id".
    pub fn id(&self) -> u32 {
        self.txn.slot.session()
    }

    pub fn handle(&self) -> SessionHandle {
        SessionHandle { kernel: self.engine.kernel.clone(), slot: self.txn.slot.clone(), id: self.id() }
    }

    /// Holds until the transaction ends; each begins as READ COMMITTED.
    #[inline]
    pub fn set_isolation(&mut self, level: Isolation) {
        self.txn.isolation = level;
    }

    pub fn isolation(&self) -> Isolation {
        self.txn.isolation
    }

    #[inline]
    pub fn set_timeouts(&mut self, timeouts: Timeouts) {
        self.txn.locks.timeouts = timeouts;
    }

    pub fn observes_long_waits(&self) -> bool {
        self.observes_long_waits
    }

    pub fn observe_long_waits(&mut self, observer: Option<LongWaitObserver>) {
        self.observes_long_waits = observer.is_some();
        let mut observers = self.engine.kernel.locks.observers.lock();
        match observer {
            Some(observer) => observers.insert(self.id(), observer),
            None => observers.remove(&self.id()),
        };
    }

    /// Past this instant, waits and `check_interrupts` fail with the statement time-out.
    pub fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.txn.slot.set_deadline(deadline);
    }

    /// Fails with 57014 or 57P01 if so asked. Two loads when there is no deadline.
    #[inline]
    pub fn check_interrupts(&self) -> Result<()> {
        self.txn.slot.check_interrupts()
    }

    /// Forgets a cancel request, which stands until then.
    #[inline]
    pub fn clear_cancel(&self) {
        self.txn.slot.clear_cancel();
    }

    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let (slot, until) = (&self.txn.slot, Instant::now().checked_add(duration));
        WaitClass::Sleep.wait(|| {
            while until.is_none_or(|until| Instant::now() < until) {
                slot.check_interrupts()?;
                slot.signal.park_until([until, slot.deadline()].into_iter().flatten().min());
            }
            Ok(())
        })
    }

    /// Starts a command: a view of others' commits (new, or the transaction's at REPEATABLE READ), and of our own
    /// earlier commands. Writes made with it are invisible to it. Take it after the statement's table locks.
    #[inline]
    pub fn snapshot(&mut self) -> Snapshot {
        self.txn.snapshot(&self.engine.kernel)
    }

    /// The same, with the newest commits whatever the isolation level: for catalogs, unique keys and index builds.
    #[inline]
    pub fn latest_snapshot(&mut self) -> Snapshot {
        self.txn.latest_snapshot(&self.engine.kernel)
    }

    /// For finding the rows that refer to a key, all of which count. At REPEATABLE READ or above, changing one that
    /// the transaction's own snapshot misses is error 40001.
    pub fn cascade_snapshot(&mut self) -> Snapshot {
        self.txn.cascade_snapshot(&self.engine.kernel)
    }

    /// Gives this transaction, at REPEATABLE READ or above, the view of others' commits that another session's snapshot
    /// has. If it is serializable, so must that session's transaction be, and still open.
    pub fn import_snapshot(&mut self, snapshot: &Snapshot) {
        self.txn.fix_view(&self.engine.kernel, Some(snapshot));
    }

    /// Makes this a SERIALIZABLE READ ONLY DEFERRABLE transaction: waits for a snapshot with which it cannot fail.
    pub fn await_safe_snapshot(&mut self) -> Result<()> {
        self.txn.fix_safe_view(&self.engine.kernel)
    }

    /// After [`Wait::Pause`] has found a row busy: until when the session may do nothing, unless `waker` is woken first.
    /// `None` if it is time to ask for the row again.
    pub fn rest(&self, waker: std::task::Waker) -> Option<Instant> {
        self.txn.rest(waker)
    }

    pub fn txn_id(&self) -> Option<TxnId> {
        self.txn.id()
    }

    pub fn assign_txn_id(&mut self) -> TxnId {
        self.txn.assign_id(&self.engine.kernel)
    }

    /// False if `Wait::Never` met a conflict.
    #[inline]
    pub fn lock(&mut self, tag: LockTag, mode: LockMode, scope: LockScope, wait: Wait) -> Result<bool> {
        self.txn.locks.acquire(self.engine.kernel.waits(), &self.txn.slot, (tag, mode), scope, wait)
    }

    /// Waits for the transactions that now hold a lock that conflicts with `mode`. Nobody queues behind us meanwhile.
    pub fn await_lockers(&mut self, tag: LockTag, mode: LockMode) -> Result<()> {
        self.engine.kernel.waits().await_holders(&self.txn.slot, tag, mode, self.txn.locks.timeouts)
    }

    /// Gives back one session-scoped hold. False if there was none.
    pub fn unlock(&mut self, tag: LockTag, mode: LockMode) -> bool {
        self.txn.locks.release_one(self.engine.kernel.waits(), &self.txn.slot, (tag, mode))
    }

    pub fn unlock_all_advisory(&mut self) {
        let is_advisory = |tag| matches!(tag, LockTag::Advisory { .. });
        self.txn.locks.release_all(self.engine.kernel.waits(), &self.txn.slot, is_advisory);
    }

    /// Free: a position, with nothing to release.
    pub fn savepoint(&mut self) -> Savepoint {
        self.txn.savepoint()
    }

    /// Undoes later changes and releases later locks. Savepoints taken since are no longer valid.
    pub fn rollback_to(&mut self, savepoint: &Savepoint) -> Result<()> {
        cleanup::rollback_to(&self.engine.kernel, &mut self.txn, savepoint)
    }

    pub fn rollback(&mut self) -> Result<()> {
        cleanup::rollback(&self.engine.kernel, &mut self.txn)
    }

    /// Puts the commit record in the log buffer and releases the locks. It does not flush: see `await_durable`.
    pub fn commit(&mut self, durability: Durability) -> Result<()> {
        self.commit_with(durability, |_| {})
    }

    /// Calls `publish` once the commit is visible and before its locks go, with the position that readers of what is
    /// published must `observe`. If it fails, the transaction has been rolled back.
    pub fn commit_with(&mut self, durability: Durability, publish: impl FnOnce(Lsn)) -> Result<()> {
        let kernel = &*self.engine.kernel;
        match self.txn.commit(kernel, durability) {
            Ok(position) => publish(position),
            Err(cause) => return self.rollback().and(Err(cause)),
        }
        let drops = std::mem::take(&mut self.txn.drops);
        self.txn.reset(kernel);
        // Their records follow the commit's, so they need no flush. Purge does this if a crash comes between.
        for id in drops {
            if let Err(cause) = kernel.drop_object(id) {
                tracing::warn!("could not free storage {}: {cause}", id.0);
            }
        }
        Ok(())
    }

    /// Notes that what we say next depends on the log up to here. Reads and synchronous commits do it themselves.
    #[inline]
    pub fn observe(&self, position: Lsn) {
        self.txn.slot.observe(position);
    }

    /// What whoever hears from us by another way than through rows must [`observe`](Self::observe).
    pub fn observed(&self) -> Lsn {
        self.txn.slot.observed()
    }

    /// Waits until all that was observed is durable (three loads if it is). Call it before sending the client anything
    /// but the non-zero row count of a write in an open transaction.
    #[inline]
    pub fn await_durable(&self) -> Result<()> {
        await_durable(&self.engine.kernel, &self.txn.slot, &|| false)
    }

    /// Makes spaces with consecutive ids, which a rollback removes again, and returns the first id.
    pub(super) fn create(&mut self, kinds: &[Kind], persistence: Persistence) -> Result<StorageId> {
        let kernel = &*self.engine.kernel;
        kernel.make_room(Need::Favoured)?;
        let first = kernel.new_storage_ids(kinds.len() as u64);
        for (id, kind) in (first.0..).map(StorageId).zip(kinds) {
            self.txn.remember(kernel, Persistence::Logged, &Undo::new(id, Change::Created))?;
            kernel.create_object(id, *kind, persistence)?;
        }
        Ok(first)
    }

    /// Frees a heap, an index or a register when this transaction commits. Hold a lock that keeps its users out.
    pub fn drop_storage(&mut self, id: StorageId) -> Result<()> {
        let kernel = &*self.engine.kernel;
        kernel.make_room(Need::Essential)?;
        self.txn.record_write(kernel, id, Part::Whole)?;
        kernel.dependencies.forget_space(id);
        let spaces = if matches!(kernel.object(id), Some(Object::Rows(_))) { 2 } else { 1 };
        for id in (id.0..id.0 + spaces).map(StorageId) {
            self.txn.remember(kernel, Persistence::Logged, &Undo::new(id, Change::Dropped).with_garbage(true))?;
            self.txn.drops.push(id);
        }
        Ok(())
    }
}

#[inline]
fn await_durable(kernel: &Kernel, slot: &Slot, is_abandoned: &dyn Fn() -> bool) -> Result<()> {
    kernel.await_durable(slot, is_abandoned).inspect(|()| slot.commit_latency.end())
}

impl Drop for Session {
    fn drop(&mut self) {
        // A failure has stopped the engine, and been reported by that.
        let _ = self.rollback();
        self.txn.close(&self.engine.kernel);
    }
}

/// Reaches a session from other threads. Once the session has ended, it does nothing.
#[derive(Clone)]
pub struct SessionHandle {
    kernel: Arc<Kernel>,
    slot: Arc<Slot>,
    id: u32,
}

impl SessionHandle {
    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn cancel(&self) {
        self.kernel.slots.while_occupied(&self.slot, self.id, || self.slot.cancel());
    }

    pub fn terminate(&self) {
        self.kernel.slots.while_occupied(&self.slot, self.id, || self.slot.terminate());
    }

    pub fn is_terminated(&self) -> bool {
        self.slot.is_terminated()
    }

    #[inline]
    pub fn check_interrupts(&self) -> Result<()> {
        self.slot.check_interrupts()
    }

    /// Whether [`Self::await_durable`] would return at once.
    #[inline]
    pub fn is_durable(&self) -> bool {
        self.slot.observed() <= self.kernel.storage.confirmed_position()
    }

    /// As [`Self::await_durable`], but returns false rather than wait long for a standby.
    #[inline]
    pub fn await_durable_briefly(&self) -> Result<bool> {
        let (storage, position) = (&self.kernel.storage, self.slot.observed());
        storage.flush_log(position)?;
        if storage.standbys_have(position) || storage.await_standbys_briefly(position) {
            return self.await_durable(&|| false).map(|()| true);
        }
        Ok(false)
    }

    /// As [`Session::await_durable`]. While a standby is slow, it keeps asking whether the answer is still wanted.
    #[inline]
    pub fn await_durable(&self, is_abandoned: &dyn Fn() -> bool) -> Result<()> {
        await_durable(&self.kernel, &self.slot, is_abandoned)
    }

    pub fn txn_id(&self) -> Option<TxnId> {
        Some(TxnId(self.slot.shown_txn.get())).filter(|id| id.0 != 0 && self.slot.session() == self.id)
    }

    pub fn lock_wait(&self) -> Option<LockWait> {
        self.kernel.waits().describe(&self.slot).filter(|_| self.slot.session() == self.id)
    }

    /// The sessions whose locks it is waiting for.
    pub fn blockers(&self) -> Vec<u32> {
        self.lock_wait().map(|wait| wait.blockers).unwrap_or_default()
    }
}
