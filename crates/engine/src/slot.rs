//! The part of a session that other threads can reach, and the list of all such parts.
//!
//! A slot's latches are contended only when another thread has business with that very session, so on the common path
//! they cost an atomic operation on a cache line that is already the session's own.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, LazyLock, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};
use spatedb_os::{Counter, Latch, LatencyRecorder, SegmentedArray, Signal, WaitClass};
use spatedb_storage::{Lsn, StorageId};

use crate::ids::{LockMode, LockTag, RowId, SlotId, TxnId, UndoPtr};

const CANCEL: u8 = 1;
const TERMINATE: u8 = 2;
const NO_SNAPSHOT: u64 = u64::MAX;

/// Deadlines are kept as nanoseconds since this.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// One value for the logged undo space, and one for the unlogged.
pub type PerChain<T> = [T; 2];

/// What a blocked session is waiting for. Whoever ends the wait clears it, so it is never stale.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Awaited {
    /// The end of a transaction, or its rollback to a savepoint.
    Txn(TxnId),
    /// The front of a row's queue.
    Turn(StorageId, RowId),
    Lock(LockTag, LockMode),
    /// The end of whatever transaction a session is in, even one without an id.
    Session(SlotId),
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Waiting {
    pub awaited: Option<Awaited>,
    /// Counts waits, so that a deadlock check can tell that one has lasted.
    pub serial: u64,
}

/// What an ended transaction leaves for the time when no snapshot is older than it.
pub struct Retired {
    pub at: Lsn,
    pub txn: TxnId,
    /// The last record of each undo chain that purge must walk.
    pub garbage: PerChain<UndoPtr>,
    /// Undo pages that it filled.
    pub pages: PerChain<Vec<u32>>,
}

/// Latched across logging a transaction's note and updating this, so that a checkpoint sees both or neither.
#[derive(Default)]
pub struct Journal {
    /// The transaction that has logged undo, and its last record.
    pub open: Option<(TxnId, UndoPtr)>,
    /// In order of position.
    pub retired: VecDeque<Arc<Retired>>,
    /// Undo page numbers that purge has handed back, which spare the session the undo space's latch.
    pub spare_pages: PerChain<Vec<u32>>,
}

#[repr(align(128))]
pub struct Slot {
    pub id: SlotId,
    /// The number of the session that has the slot, or zero.
    session: AtomicU32,
    interrupts: AtomicU8,
    deadline: AtomicU64,
    observed: AtomicU64,
    /// The least of `pins`, for purge to read.
    oldest: AtomicU64,
    pins: Latch<Vec<Lsn>>,
    pub journal: Latch<Journal>,
    /// Whether the journal has retired transactions, or is about to. Set before such a one has its position.
    pub is_retiring: AtomicBool,
    /// Weak locks on relations that the shared table does not know of.
    pub fast_locks: Latch<Vec<(u32, LockMode)>>,
    pub waiting: Latch<Waiting>,
    /// Sessions to wake when this one's transaction lets go of rows.
    pub waiters: Latch<Vec<SlotId>>,
    /// How many transactions have ended here.
    pub ended: AtomicU64,
    /// Sessions to wake when that changes, and whether there are any.
    pub watchers: Latch<Vec<SlotId>>,
    pub is_watched: AtomicBool,
    pub signal: Signal,
    /// Stands in for the signal while the session waits without a thread.
    waker: Latch<Option<Waker>>,
    /// For monitoring alone: its transaction's id, and the heap whose row it is waiting for. Zero is none.
    pub shown_txn: Counter,
    pub contested_heap: Counter,
    /// From the start of each commit that wrote, until the client may be told. It outlives the session.
    pub commit_latency: LatencyRecorder,
}

impl Slot {
    fn new(id: SlotId) -> Self {
        Self {
            id,
            session: 0.into(),
            interrupts: 0.into(),
            deadline: 0.into(),
            observed: 0.into(),
            oldest: NO_SNAPSHOT.into(),
            pins: Latch::new(WaitClass::Session, Vec::new()),
            journal: Latch::new(WaitClass::Session, Journal::default()),
            is_retiring: false.into(),
            fast_locks: Latch::new(WaitClass::Session, Vec::new()),
            waiting: Latch::new(WaitClass::Session, Waiting::default()),
            waiters: Latch::new(WaitClass::Session, Vec::new()),
            ended: 0.into(),
            watchers: Latch::new(WaitClass::Session, Vec::new()),
            is_watched: false.into(),
            signal: Signal::default(),
            waker: Latch::new(WaitClass::Session, None),
            shown_txn: Counter::default(),
            contested_heap: Counter::default(),
            commit_latency: LatencyRecorder::default(),
        }
    }

    pub fn session(&self) -> u32 {
        self.session.load(SeqCst)
    }

    /// The next wake-up, and no later one, goes to this as well.
    pub fn leave_waker(&self, waker: Waker) {
        *self.waker.lock() = Some(waker);
    }

    pub fn take_waker(&self) -> Option<Waker> {
        self.waker.lock().take()
    }

    fn wake(&self) {
        self.signal.wake();
        if let Some(waker) = self.take_waker() {
            waker.wake();
        }
    }

    pub fn cancel(&self) {
        self.interrupts.fetch_or(CANCEL, SeqCst);
        self.wake();
    }

    pub fn terminate(&self) {
        self.interrupts.fetch_or(TERMINATE, SeqCst);
        self.wake();
    }

    pub fn is_terminated(&self) -> bool {
        self.interrupts.load(SeqCst) & TERMINATE != 0
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupts.load(SeqCst) != 0
    }

    #[inline]
    pub fn clear_cancel(&self) {
        if self.interrupts.load(Relaxed) & CANCEL != 0 {
            self.interrupts.fetch_and(!CANCEL, SeqCst);
        }
    }

    pub fn set_deadline(&self, deadline: Option<Instant>) {
        let nanos = deadline.map_or(0, |deadline| deadline.saturating_duration_since(*EPOCH).as_nanos().max(1));
        self.deadline.store(u64::try_from(nanos).unwrap_or(0), Relaxed);
    }

    pub fn deadline(&self) -> Option<Instant> {
        let nanos = self.deadline.load(Relaxed);
        (nanos != 0).then(|| *EPOCH + Duration::from_nanos(nanos))
    }

    #[inline]
    pub fn check_interrupts(&self) -> Result<()> {
        if self.interrupts.load(Relaxed) == 0 && self.deadline.load(Relaxed) == 0 { Ok(()) } else { self.interrupt() }
    }

    #[cold]
    fn interrupt(&self) -> Result<()> {
        let canceled =
            |reason| Err(Error::new(SqlState::QUERY_CANCELED, format!("canceling statement due to {reason}")));
        match self.interrupts.load(SeqCst) {
            TERMINATE.. => {
                Err(Error::new(SqlState::ADMIN_SHUTDOWN, "terminating connection due to administrator command"))
            }
            CANCEL => canceled("user request"),
            _ if self.deadline().is_some_and(|deadline| Instant::now() >= deadline) => canceled("statement timeout"),
            _ => Ok(()),
        }
    }

    /// Notes that what the session says next depends on the log up to here.
    #[inline]
    pub fn observe(&self, position: Lsn) {
        if position > self.observed() {
            self.observed.fetch_max(position.0, Release);
        }
    }

    #[inline]
    pub fn observed(&self) -> Lsn {
        Lsn(self.observed.load(Acquire))
    }

    /// Keeps purge from passing a position.
    #[inline]
    pub fn pin(&self, position: Lsn) {
        let mut pins = self.pins.lock();
        pins.push(position);
        if position.0 < self.oldest.load(Relaxed) {
            self.oldest.store(position.0, SeqCst);
        }
    }

    #[inline]
    pub fn unpin(&self, position: Lsn) {
        let mut pins = self.pins.lock();
        if let Some(index) = pins.iter().rposition(|pin| *pin == position) {
            pins.swap_remove(index);
        }
        self.oldest.store(pins.iter().min().map_or(NO_SNAPSHOT, |pin| pin.0), Release);
    }

    pub fn oldest_pin(&self) -> Option<Lsn> {
        Some(self.oldest.load(SeqCst)).filter(|oldest| *oldest != NO_SNAPSHOT).map(Lsn)
    }

    /// Marks the session blocked. It parks once it has let go of its latches.
    pub fn begin_wait(&self, awaited: Awaited) {
        let mut waiting = self.waiting.lock();
        *waiting = Waiting { awaited: Some(awaited), serial: waiting.serial + 1 };
    }

    /// Wakes the session if it is waiting for this.
    pub fn end_wait(&self, awaited: Awaited) {
        if self.waiting.lock().awaited.take_if(|current| *current == awaited).is_some() {
            self.wake();
        }
    }

    /// Queues a transaction for purge if it leaves anything. `end` logs its end, and returns the position.
    #[inline]
    pub fn retire(
        &self,
        txn: TxnId,
        garbage: PerChain<UndoPtr>,
        pages: PerChain<Vec<u32>>,
        end: impl FnOnce() -> Lsn,
    ) -> Lsn {
        let leaves_work = garbage != [UndoPtr::NONE; 2] || pages.iter().any(|pages| !pages.is_empty());
        let mut journal = self.journal.lock();
        if leaves_work {
            self.is_retiring.store(true, SeqCst);
        }
        let at = end();
        journal.open = None;
        journal.retired.extend(leaves_work.then(|| Arc::new(Retired { at, txn, garbage, pages })));
        at
    }
}

/// Every slot there has been. Reading it takes no latch.
pub struct Slots {
    all: SegmentedArray<OnceLock<Arc<Slot>>>,
    count: AtomicU32,
    vacancies: Latch<Vacancies>,
}

struct Vacancies {
    slots: Vec<SlotId>,
    last_session: u32,
}

impl Slots {
    pub fn new() -> Self {
        let vacancies = Latch::new(WaitClass::Sessions, Vacancies { slots: Vec::new(), last_session: 0 });
        Self { all: SegmentedArray::default(), count: 0.into(), vacancies }
    }

    #[inline]
    pub fn get(&self, id: SlotId) -> &Arc<Slot> {
        self.all.get_or_create(id.0).get_or_init(|| Arc::new(Slot::new(id)))
    }

    pub fn count(&self) -> u32 {
        self.count.load(SeqCst)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Slot>> {
        (0..self.count()).map(|id| self.get(SlotId(id)))
    }

    pub fn occupy(&self) -> Arc<Slot> {
        let mut vacancies = self.vacancies.lock();
        let slot = self.get(vacancies.slots.pop().unwrap_or_else(|| SlotId(self.count.fetch_add(1, SeqCst))));
        // Clients keep the number in a signed integer.
        let candidates = std::iter::successors(Some(vacancies.last_session), |last| Some(last % i32::MAX as u32 + 1));
        let is_free = |number: &u32| self.iter().all(|other| other.session() != *number);
        vacancies.last_session = candidates.skip(1).find(is_free).unwrap_or_default();
        slot.session.store(vacancies.last_session, SeqCst);
        slot.interrupts.store(0, SeqCst);
        slot.deadline.store(0, Relaxed);
        slot.commit_latency.abandon();
        slot.observed.store(0, Relaxed);
        slot.clone()
    }

    pub fn vacate(&self, slot: &Slot) {
        let mut vacancies = self.vacancies.lock();
        slot.session.store(0, SeqCst);
        vacancies.slots.push(slot.id);
    }

    /// Runs `action` unless the session has ended, so that it cannot reach the slot's next one.
    pub fn while_occupied(&self, slot: &Slot, session: u32, action: impl FnOnce()) {
        let _vacancies = self.vacancies.lock();
        if slot.session() == session {
            action();
        }
    }
}
