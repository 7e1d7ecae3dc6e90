//! Transactions, locks, heaps, B-trees, undo and recovery. Rows and keys are plain bytes here.
#![allow(unused_variables)]

use std::ops::{Bound, Range};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spatedb_error::{Error, Result};
pub use spatedb_os::{Disk, RealDisk, SimDisk};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Lsn(pub u64);
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct TxnId(pub u64);
/// Names a heap, an index or a register. Never reused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct StorageId(pub u64);
/// A row's stable address: its `ctid`. Slots count from zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct RowId {
    pub page: u32,
    pub slot: u16,
}
impl RowId {
    /// Big-endian, so the bytes sort as the ids do.
    pub fn to_bytes(self) -> [u8; 6] {
        todo!()
    }
    pub fn from_bytes(bytes: [u8; 6]) -> Self {
        todo!()
    }
}
pub const PAGE_SIZE: usize = 8192;
/// The longest row that stays on its page. Longer ones are accepted, and stored out of line whole.
pub const MAX_INLINE_ROW: usize = 8000;
/// Longer keys are refused with 54000.
pub const MAX_KEY: usize = 2690;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum WalLevel {
    Minimal,
    Replica,
}
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Persistence {
    Logged,
    Unlogged,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub data_dir: PathBuf,
    /// Remembered by the data directory, so it is needed only when that is created, or the log has moved.
    pub wal_dir: Option<PathBuf>,
    pub shared_buffers_bytes: usize,
    pub wal_buffers_bytes: usize,
    pub max_wal_bytes: u64,
    pub checkpoint_timeout: Duration,
    pub wal_level: WalLevel,
}
impl Config {
    /// Defaults, with the pool sized from the machine's (or the cgroup's) memory.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        todo!()
    }
}

#[derive(Clone, Copy, Default, Debug)]
pub struct CheckpointStats {
    pub timed: u64,
    pub requested: u64,
    pub done: u64,
    pub pages_written: u64,
    pub write_time: Duration,
    pub sync_time: Duration,
}

#[derive(Clone)]
pub struct Engine;
impl Engine {
    /// Creates the directory if need be, locks it, recovers, and starts the background threads.
    /// Refuses a directory that is in use, or holds something else.
    pub fn open(disk: Arc<dyn Disk>, config: Config) -> Result<Engine> {
        todo!()
    }
    /// Called once if a sync fails. The server must exit at once.
    pub fn on_failure(&self, handler: impl Fn(&Error) + Send + Sync + 'static) {
        todo!()
    }
    /// Checkpoints and stops. Drop the sessions first.
    pub fn shutdown(&self) -> Result<()> {
        todo!()
    }
    pub fn session(&self) -> Session {
        todo!()
    }
    /// The heap that exists from the start, empty in a new directory: the catalog's home.
    pub fn root_heap(&self) -> Heap {
        todo!()
    }
    /// These three take a shared latch: keep the handle (it is a cheap clone) rather than asking per statement.
    pub fn heap(&self, id: StorageId) -> Result<Heap> {
        todo!()
    }
    pub fn index(&self, id: StorageId) -> Result<Index> {
        todo!()
    }
    pub fn register(&self, id: StorageId) -> Result<Register> {
        todo!()
    }
    pub fn checkpoint(&self) -> Result<()> {
        todo!()
    }
    pub fn checkpoint_stats(&self) -> CheckpointStats {
        todo!()
    }
    /// Removes now whatever no snapshot can see.
    pub fn purge(&self) -> Result<()> {
        todo!()
    }
    pub fn log_position(&self) -> Lsn {
        todo!()
    }
    /// A scratch file, removed on drop.
    pub fn temp_file(&self) -> Result<TempFile> {
        todo!()
    }
}

pub struct TempFile;
impl TempFile {
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        todo!()
    }
    pub fn size(&self) -> u64 {
        todo!()
    }
    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        todo!()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Isolation {
    ReadCommitted,
    RepeatableRead,
}
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Durability {
    Synchronous,
    Asynchronous,
}
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Wait {
    Block,
    Never,
}
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum LockMode {
    AccessShare,
    RowShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    ShareRowExclusive,
    Exclusive,
    AccessExclusive,
}
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum LockTag {
    Relation(u32),
    Object(u64),
    Advisory { database: u32, key: u64, two_keys: bool },
}
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LockScope {
    Transaction,
    Session,
}
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum RowLock {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}
#[derive(Clone, Copy, Debug)]
pub struct Savepoint;
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    pub lock: Option<Duration>,
    pub deadlock: Duration,
}

/// One connection's place in the engine. It is always in a transaction, which costs nothing until it is used, and the
/// next begins when `commit` or `rollback` ends it. `Send`. Dropping it rolls back. After any error from a write,
/// roll back, wholly or to a savepoint.
pub struct Session;
impl Session {
    pub fn engine(&self) -> &Engine {
        todo!()
    }
    /// Unique while the engine runs: the "process id".
    pub fn id(&self) -> u32 {
        todo!()
    }
    pub fn handle(&self) -> SessionHandle {
        todo!()
    }
    /// Holds until the transaction ends; each begins as READ COMMITTED.
    pub fn set_isolation(&mut self, level: Isolation) {
        todo!()
    }
    pub fn set_timeouts(&mut self, timeouts: Timeouts) {
        todo!()
    }
    /// Past this instant, waits and `check_interrupts` fail with the statement time-out.
    pub fn set_deadline(&mut self, deadline: Option<Instant>) {
        todo!()
    }
    /// Fails with 57014 or 57P01 if so asked. Two loads when there is no deadline.
    pub fn check_interrupts(&self) -> Result<()> {
        todo!()
    }
    /// Forgets a cancel request that arrived while idle.
    pub fn clear_cancel(&self) {
        todo!()
    }
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        todo!()
    }
    /// Starts a command: a view of others' commits (new, or the transaction's at REPEATABLE READ), and of our own
    /// earlier commands. Writes made with it are invisible to it. Take it after the statement's table locks.
    pub fn snapshot(&mut self) -> Snapshot {
        todo!()
    }
    /// The same, with the newest commits whatever the isolation level: for catalogs, foreign keys and index builds.
    pub fn latest_snapshot(&mut self) -> Snapshot {
        todo!()
    }
    pub fn txn_id(&self) -> Option<TxnId> {
        todo!()
    }
    pub fn assign_txn_id(&mut self) -> TxnId {
        todo!()
    }
    /// False if `Wait::Never` met a conflict.
    pub fn lock(&mut self, tag: LockTag, mode: LockMode, scope: LockScope, wait: Wait) -> Result<bool> {
        todo!()
    }
    /// Gives back one session-scoped hold. False if there was none.
    pub fn unlock(&mut self, tag: LockTag, mode: LockMode) -> bool {
        todo!()
    }
    pub fn unlock_all_advisory(&mut self) {
        todo!()
    }
    /// Free: a position, with nothing to release.
    pub fn savepoint(&mut self) -> Savepoint {
        todo!()
    }
    /// Undoes later changes and releases later locks.
    pub fn rollback_to(&mut self, savepoint: &Savepoint) -> Result<()> {
        todo!()
    }
    pub fn rollback(&mut self) -> Result<()> {
        todo!()
    }
    /// Puts the commit record in the log buffer and releases the locks. It does not flush: see `await_durable`.
    pub fn commit(&mut self, durability: Durability) -> Result<()> {
        todo!()
    }
    /// Calls `publish` once the commit is visible and before its locks go, with the position that readers of what is
    /// published must `observe`.
    pub fn commit_with(&mut self, durability: Durability, publish: impl FnOnce(Lsn)) -> Result<()> {
        todo!()
    }
    /// Notes that what we say next depends on the log up to here. Reads and synchronous commits do it themselves.
    pub fn observe(&self, position: Lsn) {
        todo!()
    }
    /// Waits until all that was observed is durable (two loads if it is). Call it before sending the client anything
    /// but the non-zero row count of a write in an open transaction.
    pub fn await_durable(&self) -> Result<()> {
        todo!()
    }
    /// Rollback removes these again.
    pub fn create_heap(&mut self, persistence: Persistence) -> Result<Heap> {
        todo!()
    }
    pub fn create_index(&mut self, persistence: Persistence) -> Result<Index> {
        todo!()
    }
    pub fn create_register(&mut self) -> Result<Register> {
        todo!()
    }
    /// Frees the storage once this transaction's commit is durable. Hold a lock that keeps its users out.
    pub fn drop_storage(&mut self, id: StorageId) -> Result<()> {
        todo!()
    }
}

/// Reaches a session from other threads.
#[derive(Clone)]
pub struct SessionHandle;
impl SessionHandle {
    pub fn is_terminated(&self) -> bool {
        todo!()
    }
    pub fn await_durable(&self) -> Result<()> {
        todo!()
    }
    pub fn id(&self) -> u32 {
        todo!()
    }
    pub fn cancel(&self) {
        todo!()
    }
    pub fn terminate(&self) {
        todo!()
    }
    pub fn check_interrupts(&self) -> Result<()> {
        todo!()
    }
    /// The sessions whose locks it is waiting for.
    pub fn blockers(&self) -> Vec<u32> {
        todo!()
    }
}

/// Holds back purge while it lives. `Send + Sync`; reads need nothing else, so workers can share it.
#[derive(Clone)]
pub struct Snapshot;
impl Snapshot {
    pub fn check_interrupts(&self) -> Result<()> {
        todo!()
    }
}

/// Identifies one version of a row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Version;
impl Version {
    /// `xmin`.
    pub fn writer(self) -> TxnId {
        todo!()
    }
    /// Whether it was written with `Overwrite::Upsert`, which makes `xmax` non-zero.
    pub fn upserted(self) -> bool {
        todo!()
    }
}
pub struct Row<'a> {
    pub id: RowId,
    pub version: Version,
    pub bytes: &'a [u8],
}

/// What came of trying to lock, update or delete the version `seen`, after waiting for its holders.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Claim {
    Done,
    /// A newer version was committed. It is now locked, and its bytes are in `latest`: recheck, and call again with it.
    /// (At REPEATABLE READ this and `Deleted` are error 40001 instead.)
    Changed(Version),
    Deleted,
    /// This command, or a later one of ours, has already updated or deleted the row.
    ChangedBySelf {
        same_command: bool,
    },
    /// Only with `Wait::Never`.
    Busy,
}
/// A row as a statement saw it.
#[derive(Clone, Copy, Debug)]
pub struct Seen {
    pub row: RowId,
    pub version: Version,
}
#[derive(Clone, Copy, Debug)]
pub struct Overwrite {
    pub changes_key: bool,
    pub upsert: bool,
}
/// An immutable out-of-line value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct BlobId(pub RowId);

#[derive(Clone)]
pub struct Heap;
impl Heap {
    pub fn id(&self) -> StorageId {
        todo!()
    }
    /// One past the highest page number in use.
    pub fn page_count(&self) -> u32 {
        todo!()
    }
    pub fn size_bytes(&self) -> u64 {
        todo!()
    }
    pub fn insert(&self, session: &mut Session, snapshot: &Snapshot, bytes: &[u8]) -> Result<RowId> {
        todo!()
    }
    /// Replaces `into` with the visible version, if there is one. Any `row` is safe to ask for.
    pub fn fetch(&self, snapshot: &Snapshot, row: RowId, into: &mut Vec<u8>) -> Result<Option<Version>> {
        todo!()
    }
    /// The newest version that is committed or our own, whatever the snapshot sees, and whether the snapshot's own command wrote it: for ON CONFLICT.
    pub fn fetch_latest(&self, snapshot: &Snapshot, row: RowId, into: &mut Vec<u8>) -> Result<Option<(Version, bool)>> {
        todo!()
    }
    /// In place; only the changed bytes are logged.
    pub fn update(
        &self,
        session: &mut Session,
        snapshot: &Snapshot,
        seen: Seen,
        bytes: &[u8],
        how: Overwrite,
        latest: &mut Vec<u8>,
    ) -> Result<Claim> {
        todo!()
    }
    pub fn delete(
        &self,
        session: &mut Session,
        snapshot: &Snapshot,
        seen: Seen,
        latest: &mut Vec<u8>,
    ) -> Result<Claim> {
        todo!()
    }
    pub fn lock(
        &self,
        session: &mut Session,
        snapshot: &Snapshot,
        seen: Seen,
        mode: RowLock,
        wait: Wait,
        latest: &mut Vec<u8>,
    ) -> Result<Claim> {
        todo!()
    }
    pub fn scan(&self) -> HeapScan {
        todo!()
    }
    pub fn scan_pages(&self, pages: Range<u32>) -> HeapScan {
        todo!()
    }
    pub fn insert_blob(&self, session: &mut Session, bytes: &[u8]) -> Result<BlobId> {
        todo!()
    }
    /// Appends the value. The snapshot that saw the row naming it must still be alive.
    pub fn read_blob(&self, blob: BlobId, into: &mut Vec<u8>) -> Result<()> {
        todo!()
    }
    /// Call it once the row naming it has been updated or deleted. Older snapshots can still read it.
    pub fn delete_blob(&self, session: &mut Session, blob: BlobId) -> Result<()> {
        todo!()
    }
    /// Starts a page-at-a-time insert. It ends with a sync, so under a few hundred kB `insert` is cheaper.
    pub fn begin_load(&self, session: &mut Session, snapshot: &Snapshot) -> Load {
        todo!()
    }
}

/// Owns its buffers, reads ahead, and holds no latch between calls.
pub struct HeapScan;
impl HeapScan {
    pub fn next(&mut self, snapshot: &Snapshot) -> Result<Option<Row<'_>>> {
        todo!()
    }
}

/// `Sync`. Workers fill batches (about 1 MB is best), `place` them in input order, and `write` them in any order.
pub struct Load;
impl Load {
    pub fn batch(&self) -> PageBatch {
        todo!()
    }
    /// Gives the batch its page numbers, higher than any earlier batch's, and returns the first. Quick.
    pub fn place(&self, session: &mut Session, batch: &mut PageBatch) -> Result<u32> {
        todo!()
    }
    /// Checksums and writes a placed batch, and leaves it empty for reuse.
    pub fn write(&self, batch: &mut PageBatch) -> Result<()> {
        todo!()
    }
    /// Syncs. It must come before any loaded row is indexed, changed or committed.
    pub fn finish(&self) -> Result<()> {
        todo!()
    }
}
pub struct PageBatch;
impl PageBatch {
    /// Adds a row of at most `MAX_INLINE_ROW` bytes. Its page counts from the batch's first.
    pub fn push(&mut self, bytes: &[u8]) -> RowId {
        todo!()
    }
    pub fn page_count(&self) -> u32 {
        todo!()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Direction {
    Forward,
    Backward,
}
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Uniqueness {
    Unique,
    Duplicates,
}
pub struct IndexEntry<'a> {
    pub key: &'a [u8],
    pub row: RowId,
    /// If true, the snapshot sees this row with this key. If false, fetch the row, and keep it only if there is a visible
    /// version, its key equals this one, and it satisfies the index's predicate.
    pub certain: bool,
}

/// A B-tree of (key, row id). Keys sort as bytes, and no key may be a proper prefix of another.
#[derive(Clone)]
pub struct Index;
impl Index {
    pub fn id(&self) -> StorageId {
        todo!()
    }
    pub fn size_bytes(&self) -> u64 {
        todo!()
    }
    /// False if the index was built after the snapshot was taken, and so may lack its keys.
    pub fn serves(&self, snapshot: &Snapshot) -> bool {
        todo!()
    }
    /// Call it after the heap write. With `Unique`, waits for undecided rivals, and if a live row has the key returns that row and inserts nothing.
    pub fn insert(
        &self,
        session: &mut Session,
        heap: &Heap,
        key: &[u8],
        row: RowId,
        uniqueness: Uniqueness,
    ) -> Result<Option<RowId>> {
        todo!()
    }
    /// Call it for each key of a deleted row, and for the old key of an update that changes it.
    pub fn delete(&self, session: &mut Session, key: &[u8], row: RowId) -> Result<()> {
        todo!()
    }
    /// The row that a unique insert of `key` would collide with, after the same waits.
    pub fn find_live(&self, session: &mut Session, heap: &Heap, key: &[u8]) -> Result<Option<RowId>> {
        todo!()
    }
    /// Starts inserting entries in (key, row) order: bottom-up if the index is empty, a leaf at a time if not.
    pub fn begin_sorted<'a>(
        &'a self,
        session: &'a mut Session,
        heap: &'a Heap,
        origin: Origin<'_>,
    ) -> Result<SortedInsert<'a>> {
        todo!()
    }
}
pub enum Origin<'a> {
    /// A new index, filled from all the rows that this (latest) snapshot sees while writers are locked out.
    Build(&'a Snapshot),
    /// Rows that this transaction has just inserted.
    Load,
}
pub struct SortedInsert<'a>(&'a ());
impl SortedInsert<'_> {
    pub fn push(&mut self, key: &[u8], row: RowId, uniqueness: Uniqueness) -> Result<()> {
        todo!()
    }
    /// Returns the lowest pushed row whose unique key was taken, by an existing row or a lower pushed one. Then roll back.
    pub fn finish(self) -> Result<Option<Duplicate>> {
        todo!()
    }
}
pub struct Duplicate {
    pub key: Vec<u8>,
    pub row: RowId,
}

/// Reusable: `seek` again allocates nothing. Holds no latch between calls.
#[derive(Default)]
pub struct IndexScan;
impl IndexScan {
    /// Bounds are key prefixes: `Included(p)` takes in every key that starts with `p`, and `Excluded(p)` leaves them all out.
    pub fn seek(&mut self, lower: Bound<&[u8]>, upper: Bound<&[u8]>, direction: Direction) {
        todo!()
    }
    pub fn next(&mut self, index: &Index, snapshot: &Snapshot) -> Result<Option<IndexEntry<'_>>> {
        todo!()
    }
}

/// A few durable bytes that no rollback restores: a sequence's state.
#[derive(Clone)]
pub struct Register;
impl Register {
    pub fn id(&self) -> StorageId {
        todo!()
    }
    /// Empty until first set.
    pub fn get(&self) -> Result<Vec<u8>> {
        todo!()
    }
    /// Returns the position at which the change is durable.
    pub fn set(&self, bytes: &[u8]) -> Result<Lsn> {
        todo!()
    }
}
