//! Counts of every latch taken and every wait, by kind.
//!
//! Each thread writes only its own counters, with plain loads and stores, so counting shares no cache line.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// How many threads can meet at one instance of a latch, or in a wait.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reach {
    /// There is one for the whole server.
    Server,
    /// There is one for each page, row, table, partition or session.
    Local,
}

macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident: $reach:ident,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum WaitClass {
            $($(#[$doc])* $class,)*
        }

        impl WaitClass {
            pub const ALL: &[WaitClass] = &[$(Self::$class,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$class => stringify!($class),)*
                }
            }

            pub fn reach(self) -> Reach {
                match self {
                    $(Self::$class => Reach::$reach,)*
                }
            }
        }
    };
}

classes! {
    /// Leading a log flush, or waiting for one.
    LogFlush: Server,
    /// Making or recycling a log file.
    LogSegments: Server,
    /// A writer slowed down because checkpoints are behind.
    Throttle: Server,
    Checkpoint: Server,
    /// Writing dirty pages.
    WriteBack: Server,
    /// The data file's free slots.
    SlotMap: Server,
    /// The list of heaps and indexes.
    Directory: Server,
    /// The list of sessions, or of chunks of transaction status.
    Sessions: Server,
    Purge: Server,
    DeadlockCheck: Server,
    /// The dependencies among serializable transactions.
    Serializable: Server,
    /// The content of a page in the pool.
    Page: Local,
    PageRead: Local,
    PageWrite: Local,
    DataSync: Local,
    FreeFrames: Local,
    /// A heap's or an index's unused pages and free space.
    FreeSpace: Local,
    /// Removing an index page, or checking a unique key whose entries span pages.
    TreeShape: Local,
    /// A session's snapshots, undo position, fast-path locks or waiters.
    Session: Local,
    /// A partition of the table of table locks, or of row locks.
    LockTable: Local,
    /// Waiting for a lock on a table, an object or an advisory key.
    TableLock: Local,
    /// Waiting for a row, or for the transaction that holds a key.
    RowLock: Local,
    Sleep: Local,
}

const CLASSES: usize = WaitClass::ALL.len();

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct WaitCounts {
    pub shared: u64,
    pub exclusive: u64,
    pub blocked: u64,
    pub waited: Duration,
}

#[derive(Default)]
struct Counters {
    shared: AtomicU64,
    exclusive: AtomicU64,
    blocked: AtomicU64,
    waited_nanos: AtomicU64,
}

/// One thread's counters.
#[derive(Default)]
#[repr(align(128))]
pub struct ThreadWaits {
    counters: [Counters; CLASSES],
    /// One more than the class that it is blocked on, or zero.
    current: AtomicU8,
}

impl ThreadWaits {
    pub fn counts(&self, class: WaitClass) -> WaitCounts {
        let counters = &self.counters[class as usize];
        WaitCounts {
            shared: counters.shared.load(Relaxed),
            exclusive: counters.exclusive.load(Relaxed),
            blocked: counters.blocked.load(Relaxed),
            waited: Duration::from_nanos(counters.waited_nanos.load(Relaxed)),
        }
    }

    pub fn blocked_on(&self) -> Option<WaitClass> {
        WaitClass::ALL.get(usize::from(self.current.load(Relaxed)).checked_sub(1)?).copied()
    }
}

impl WaitCounts {
    fn add(&mut self, other: WaitCounts) {
        self.shared += other.shared;
        self.exclusive += other.exclusive;
        self.blocked += other.blocked;
        self.waited += other.waited;
    }
}

struct Registry {
    running: Vec<Arc<ThreadWaits>>,
    finished: [WaitCounts; CLASSES],
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    running: Vec::new(),
    finished: [WaitCounts { shared: 0, exclusive: 0, blocked: 0, waited: Duration::ZERO }; CLASSES],
});

struct Registration(Arc<ThreadWaits>);

impl Registration {
    fn new() -> Self {
        let waits = Arc::<ThreadWaits>::default();
        REGISTRY.lock().running.push(waits.clone());
        Self(waits)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut registry = REGISTRY.lock();
        registry.running.retain(|waits| !Arc::ptr_eq(waits, &self.0));
        for &class in WaitClass::ALL {
            registry.finished[class as usize].add(self.0.counts(class));
        }
    }
}

thread_local!(static OWN: Registration = Registration::new());

#[inline]
fn with_own(update: impl FnOnce(&ThreadWaits)) {
    // A thread that is tearing down its locals goes uncounted.
    let _ = OWN.try_with(|own| update(&own.0));
}

#[inline]
fn bump(counter: &AtomicU64, by: u64) {
    counter.store(counter.load(Relaxed).wrapping_add(by), Relaxed);
}

/// The calling thread's counters, which others may read.
pub fn this_thread() -> Arc<ThreadWaits> {
    OWN.with(|own| own.0.clone())
}

/// The sum over all threads, past and present.
pub fn total(class: WaitClass) -> WaitCounts {
    let registry = REGISTRY.lock();
    let mut sum = registry.finished[class as usize];
    registry.running.iter().for_each(|waits| sum.add(waits.counts(class)));
    sum
}

impl WaitClass {
    #[inline]
    pub fn count_shared(self) {
        with_own(|own| bump(&own.counters[self as usize].shared, 1));
    }

    #[inline]
    pub fn count_exclusive(self) {
        with_own(|own| bump(&own.counters[self as usize].exclusive, 1));
    }

    /// Runs something that blocks, and charges its time to this class.
    pub fn wait<R>(self, block: impl FnOnce() -> R) -> R {
        let start = Instant::now();
        with_own(|own| own.current.store(self as u8 + 1, Relaxed));
        let outcome = block();
        with_own(|own| {
            own.current.store(0, Relaxed);
            let counters = &own.counters[self as usize];
            bump(&counters.blocked, 1);
            bump(&counters.waited_nanos, start.elapsed().as_nanos() as u64);
        });
        outcome
    }
}
