//! Transactions, locks, heaps, B-trees, undo and recovery. Rows and keys are plain bytes here.
//!
//! Each module uses only those listed before it:
//!
//! | Module | Holds |
//! |---|---|
//! | `ids`, `status`, `slot`, `objects`, `note` | shared state: transactions' fates, sessions, heaps and trees |
//! | `lock`, `serial` | who waits for whom, and who must abort at SERIALIZABLE |
//! | `kernel` | all of that with the storage, and what a checkpoint saves of it |
//! | `snapshot`, `undo` | who sees what, and older versions |
//! | `txn` | one session's transaction: its undo chains, its locks, its commit |
//! | `heap`, `btree` | rows and index entries |
//! | `cleanup` | rollback, purge and the end of recovery |
//! | `api` | the handles that other crates use |
//!
//! Page latches are taken in this order: index pages from the root down, a heap page, an undo page. Before them come
//! only purge's own latch, a load's `open` and a tree's `shape`. After them come the serializable graph, a session's
//! `journal`, and then the log. No latch is held while waiting for a lock.

mod api;
mod btree;
mod cleanup;
mod heap;
mod ids;
mod kernel;
mod lock;
mod note;
mod objects;
mod serial;
mod slot;
mod snapshot;
mod status;
mod txn;
mod undo;

pub use api::{
    Engine, Heap, HeapScan, Index, IndexScan, Load, Origin, Register, Session, SessionHandle, SortedInsert, UndoStats,
    commit_time, follow,
};
pub use btree::{Direction, Duplicate, IndexEntry, MAX_KEY, Packed, Packer, Uniqueness};
pub use heap::{BlobId, Claim, MAX_INLINE_ROW, Overwrite, PageBatch, Row, Seen, Version};
pub use ids::{LockMode, LockTag, RowId, RowLock, TxnId};
pub use lock::{LockInfo, LockScope, LockWait, LongWait, LongWaitObserver, Timeouts, Wait, Wanted};
pub use snapshot::Snapshot;
pub use spatedb_os::{Access, Counter, Disk, Fault, Latencies, RealDisk, SimDisk, WaitClass, waits};
pub use spatedb_storage::{
    CheckpointStats, Config, LogStats, Lsn, PAGE_SIZE, Persistence, StorageId, TempFile, WalLevel,
};
pub use txn::{Durability, Isolation, Savepoint};
