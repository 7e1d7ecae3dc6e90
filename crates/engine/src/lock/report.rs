//! What a blocked session is waiting for, in terms that mean something outside the engine.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use spatedb_os::WaitClass;
use spatedb_storage::StorageId;

use crate::ids::{LockMode, LockTag, RowId, TxnId};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Wanted {
    Lock(LockTag, LockMode),
    /// The end of a transaction that holds a row or a key.
    Transaction(TxnId),
    /// The front of a row's queue.
    Row(StorageId, RowId),
    /// The end of whatever transaction this session is in.
    Session(u32),
}

#[derive(Clone, Debug)]
pub struct LockWait {
    pub wanted: Wanted,
    /// The table, if the wait is for one of its rows.
    pub heap: Option<StorageId>,
    /// The sessions in the way, in order of their numbers.
    pub blockers: Vec<u32>,
}

/// News of a wait that has outlasted the deadlock time-out.
pub enum LongWait<'a> {
    Continues(&'a LockWait, Duration),
    Ended(Wanted, Duration),
}

/// Called on the waiting thread, with no latch held.
pub type LongWaitObserver = Arc<dyn Fn(LongWait<'_>) + Send + Sync>;

impl LockTag {
    #[inline]
    pub(super) fn class(self) -> WaitClass {
        match self {
            Self::Relation(_) => WaitClass::TableLock,
            Self::Object(_) => WaitClass::ObjectLock,
            Self::Advisory { .. } => WaitClass::AdvisoryLock,
        }
    }
}

impl Wanted {
    pub fn class(self) -> WaitClass {
        match self {
            Self::Lock(tag, _) => tag.class(),
            Self::Transaction(_) | Self::Row(..) => WaitClass::RowLock,
            Self::Session(_) => WaitClass::TransactionEnd,
        }
    }

    /// The mode that PostgreSQL would ask for.
    pub fn mode(self) -> LockMode {
        match self {
            Self::Lock(_, mode) => mode,
            Self::Row(..) => LockMode::Exclusive,
            Self::Transaction(_) | Self::Session(_) => LockMode::Share,
        }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on ", self.mode().name())?;
        match self {
            Self::Transaction(txn) => write!(f, "transaction {}", txn.0),
            Self::Row(_, row) => write!(f, "tuple ({},{})", row.page, row.slot + 1),
            Self::Lock(LockTag::Relation(oid), _) => write!(f, "relation {oid}"),
            Self::Lock(LockTag::Object(id), _) => write!(f, "object {id}"),
            Self::Lock(LockTag::Advisory { key, .. }, _) => write!(f, "advisory lock {key}"),
            Self::Session(_) => write!(f, "a virtual transaction"),
        }
    }
}
