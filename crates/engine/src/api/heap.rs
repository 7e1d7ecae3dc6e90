//! Heaps.

use std::ops::Range;
use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::{PAGE_SIZE, Persistence, StorageId};

use super::{Engine, Session};
use crate::heap::{BlobId, Claim, Cursor, Loader, Overwrite, PageBatch, Request, Row, Seen, Table, Version};
use crate::ids::{RowId, RowLock};
use crate::lock::{Patience, Wait};
use crate::objects::{Kind, Object, ROOT_HEAP};
use crate::snapshot::Snapshot;

pub(super) fn no_such(what: &str, id: StorageId) -> Error {
    Error::new(SqlState::UNDEFINED_TABLE, format!("could not open {what} storage {}: it has been dropped", id.0))
}

#[derive(Clone)]
pub struct Heap(pub(super) Arc<Table>);

impl Engine {
    /// The heap that exists from the start, empty in a new directory: the catalog's home. A full disk stops no
    /// deletes from it, and other writes to it only well after those to other heaps.
    pub fn root_heap(&self) -> Heap {
        self.heap(ROOT_HEAP).expect("the root heap is never dropped")
    }

    /// Takes a server-wide latch: keep the handle, which is cheap to clone.
    pub fn heap(&self, id: StorageId) -> Result<Heap> {
        match (self.kernel.object(id), self.kernel.object(StorageId(id.0 + 1))) {
            (Some(Object::Rows(rows)), Some(Object::Rows(overflow))) => {
                Ok(Heap(Arc::new(Table { kernel: self.kernel.clone(), rows, overflow })))
            }
            _ => Err(no_such("heap", id)),
        }
    }
}

impl Session {
    /// A rollback removes it again.
    pub fn create_heap(&mut self, persistence: Persistence) -> Result<Heap> {
        let id = self.create(&[Kind::Rows; 2], persistence)?;
        self.engine().heap(id)
    }
}

impl Heap {
    pub fn id(&self) -> StorageId {
        self.0.rows.space.id()
    }

    /// One past the highest page number in use.
    pub fn page_count(&self) -> u32 {
        self.0.rows.space.end()
    }

    /// False only if no row that any existing snapshot sees has a value out of line.
    pub fn may_have_blobs(&self) -> bool {
        self.0.overflow.space.end() > 0
    }

    /// With its out-of-line values.
    pub fn size_bytes(&self) -> u64 {
        [&self.0.rows, &self.0.overflow]
            .map(|rows| u64::from(rows.space.pages_in_use()) * PAGE_SIZE as u64)
            .iter()
            .sum()
    }

    pub fn insert(&self, session: &mut Session, snapshot: &Snapshot, bytes: &[u8]) -> Result<RowId> {
        self.0.insert(&mut session.txn, snapshot.command, bytes)
    }

    /// Replaces `into` with the visible version, if there is one. Any `row` is safe to ask for.
    pub fn fetch(&self, snapshot: &Snapshot, row: RowId, into: &mut Vec<u8>) -> Result<Option<Version>> {
        self.0.fetch(snapshot, row, into)
    }

    /// The newest version that is committed or our own, whatever the snapshot sees, and whether the snapshot's own
    /// command wrote it: for ON CONFLICT.
    pub fn fetch_latest(&self, snapshot: &Snapshot, row: RowId, into: &mut Vec<u8>) -> Result<Option<(Version, bool)>> {
        self.0.fetch_latest(snapshot, row, into)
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
        self.0.update(&mut session.txn, snapshot, seen, bytes, how, latest)
    }

    pub fn delete(
        &self,
        session: &mut Session,
        snapshot: &Snapshot,
        seen: Seen,
        wait: Wait,
        latest: &mut Vec<u8>,
    ) -> Result<Claim> {
        self.0.delete(&mut session.txn, snapshot, seen, wait, latest)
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
        self.0.lock(&mut session.txn, Request { snapshot, seen, mode, wait, to_write: false }, latest)
    }

    /// Waits as [`Self::lock`] does, but keeps the row only if it had to wait. That spares a row that is about to be
    /// updated its entry in the table of locks.
    pub fn await_turn(
        &self,
        session: &mut Session,
        snapshot: &Snapshot,
        seen: Seen,
        latest: &mut Vec<u8>,
    ) -> Result<Claim> {
        let request = Request { snapshot, seen, mode: RowLock::NoKeyUpdate, wait: Wait::Block, to_write: true };
        self.0.lock(&mut session.txn, request, latest)
    }

    /// If another's open transaction has written the row, waits for it to end and returns true.
    pub fn wait_for_writer(&self, session: &mut Session, row: RowId) -> Result<bool> {
        let is_undecided = self.0.await_writer(&session.txn, row)?;
        if is_undecided {
            self.0.kernel.waits().park(&session.txn.slot, &mut Patience::new(session.txn.locks.timeouts))?;
        }
        Ok(is_undecided)
    }

    pub fn scan(&self) -> HeapScan {
        self.scan_pages(0..u32::MAX)
    }

    pub fn scan_pages(&self, pages: Range<u32>) -> HeapScan {
        HeapScan { heap: self.clone(), cursor: Cursor::new(pages) }
    }

    pub fn insert_blob(&self, session: &mut Session, bytes: &[u8]) -> Result<BlobId> {
        self.0.insert_blob(&mut session.txn, bytes)
    }

    /// Appends the value. The snapshot that saw the row naming it must still be alive.
    pub fn read_blob(&self, blob: BlobId, into: &mut Vec<u8>) -> Result<()> {
        self.0.read_blob(blob, into)
    }

    /// Call it once the row naming it has been updated or deleted. Older snapshots can still read it.
    pub fn delete_blob(&self, session: &mut Session, blob: BlobId) -> Result<()> {
        self.0.delete_blob(&mut session.txn, blob)
    }

    /// Starts a page-at-a-time insert. It ends with a sync, so under a few hundred kB `insert` is cheaper.
    pub fn begin_load(&self, session: &mut Session, snapshot: &Snapshot) -> Load {
        Load { heap: self.clone(), loader: Loader::new(&self.0, &mut session.txn, snapshot.command) }
    }
}

/// Owns its buffers, reads ahead, and holds no latch between calls.
pub struct HeapScan {
    heap: Heap,
    cursor: Cursor,
}

impl HeapScan {
    /// Always pass the same snapshot.
    #[inline]
    pub fn next(&mut self, snapshot: &Snapshot) -> Result<Option<Row<'_>>> {
        self.cursor.next(&self.heap.0, snapshot)
    }
}

/// Workers fill batches (about 1 MB is best), `place` them in input order, and `write` them in any order.
pub struct Load {
    heap: Heap,
    loader: Loader,
}

impl Load {
    pub fn batch(&self) -> PageBatch {
        self.loader.batch()
    }

    /// Gives the batch its page numbers, higher than any earlier batch's, and returns the first. Quick.
    pub fn place(&self, session: &mut Session, batch: &mut PageBatch) -> Result<u32> {
        self.loader.place(&self.heap.0, &mut session.txn, batch)
    }

    /// Checksums and writes a placed batch, and leaves it empty for reuse.
    pub fn write(&self, batch: &mut PageBatch) -> Result<()> {
        self.loader.write(&self.heap.0, batch)
    }

    /// Syncs what has been written. Until then, changing a loaded row is an error.
    pub fn finish(&self, session: &mut Session) -> Result<()> {
        self.loader.finish(&self.heap.0, &mut session.txn)
    }
}
