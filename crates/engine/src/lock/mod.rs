//! Locks: on tables and other named things, on rows, and the waiting that they cause.

mod held;
mod report;
mod row;
mod table;
mod wait;

use std::time::Duration;

use foldhash::HashMap;
use spatedb_os::{Latch, WaitClass};

pub use held::HeldLocks;
pub use report::{LockWait, LongWait, LongWaitObserver, Wanted};
pub use row::{Hold, RowLocks};
pub use table::{LockInfo, TableLocks};
pub use wait::{Patience, Waits};

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Wait {
    #[default]
    Block,
    Never,
    /// For a row: joins its queue, and returns as if busy. The session's next act must be to ask for the same again,
    /// best after [`Session::rest`](crate::Session::rest), or else to roll back. For any other lock it is `Block`.
    Pause,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LockScope {
    Transaction,
    Session,
}

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    pub lock: Option<Duration>,
    /// How long a wait lasts before it is checked for a deadlock.
    pub deadlock: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { lock: None, deadlock: Duration::from_secs(1) }
    }
}

pub struct Locks {
    pub tables: TableLocks,
    pub rows: RowLocks,
    /// One check at a time, so that a cycle has one victim.
    detector: Latch<()>,
    /// By session. Looked at only once a wait has lasted.
    pub observers: Latch<HashMap<u32, LongWaitObserver>>,
}

impl Locks {
    pub fn new() -> Self {
        Self {
            tables: TableLocks::new(),
            rows: RowLocks::new(),
            detector: Latch::new(WaitClass::DeadlockCheck, ()),
            observers: Latch::new(WaitClass::Sessions, HashMap::default()),
        }
    }
}
