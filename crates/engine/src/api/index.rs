//! Indexes.

use std::ops::Bound;
use std::sync::Arc;

use spatedb_error::Result;
use spatedb_storage::{Need, PAGE_SIZE, Persistence, StorageId};

use super::heap::no_such;
use super::{Engine, Heap, Session};
use crate::btree::{BTree, Cursor, Direction, Duplicate, IndexEntry, Packed, Packer, Sorted, Uniqueness};
use crate::ids::{RowId, TxnId};
use crate::kernel::Kernel;
use crate::objects::{Built, Kind, Object, Tree};
use crate::snapshot::Snapshot;
use crate::undo::{Change, Undo};

/// A B-tree of (key, row id). Keys sort as bytes, and no key may be a proper prefix of another.
#[derive(Clone)]
pub struct Index(Arc<(Arc<Kernel>, Arc<Tree>)>);

pub enum Origin<'a> {
    /// A new index, filled from all the rows that this snapshot sees, which are the latest: writers are locked out.
    Build(&'a Snapshot),
    /// Rows that this transaction has just inserted.
    Load,
}

impl Engine {
    /// Takes a server-wide latch: keep the handle, which is cheap to clone.
    pub fn index(&self, id: StorageId) -> Result<Index> {
        match self.kernel.object(id) {
            Some(Object::Tree(tree)) => Ok(Index(Arc::new((self.kernel.clone(), tree)))),
            _ => Err(no_such("index", id)),
        }
    }
}

impl Session {
    /// A rollback removes it again.
    pub fn create_index(&mut self, persistence: Persistence) -> Result<Index> {
        let id = self.create(&[Kind::Tree], persistence)?;
        self.engine().index(id)
    }
}

impl Index {
    #[inline]
    fn btree(&self) -> BTree<'_> {
        BTree { kernel: &self.0.0, tree: &self.0.1 }
    }

    pub fn id(&self) -> StorageId {
        self.btree().tree.space.id()
    }

    pub fn size_bytes(&self) -> u64 {
        u64::from(self.btree().tree.space.pages_in_use()) * PAGE_SIZE as u64
    }

    /// False if the index was built after the snapshot was taken, and so may lack its keys.
    #[inline]
    pub fn serves(&self, snapshot: &Snapshot) -> bool {
        let BTree { kernel, tree } = self.btree();
        tree.built.get().is_none_or(|built| match snapshot.own {
            Some(own) if own == built.by => snapshot.position >= built.position && snapshot.command >= built.command,
            _ => snapshot.sees(kernel, built.by),
        })
    }

    /// Call it after the heap write. With `Unique`, waits for undecided rivals, and if a live row has the key returns
    /// that row and inserts nothing.
    pub fn insert(
        &self,
        session: &mut Session,
        heap: &Heap,
        key: &[u8],
        row: RowId,
        uniqueness: Uniqueness,
    ) -> Result<Option<RowId>> {
        self.btree().insert(&mut session.txn, &heap.0, key, row, uniqueness)
    }

    /// Call it for each key of a deleted row, and for the old key of an update that changes it.
    pub fn delete(&self, session: &mut Session, key: &[u8], row: RowId) -> Result<()> {
        self.btree().delete(&mut session.txn, key, row)
    }

    /// The row that a unique insert of `key` would collide with, after the same waits.
    pub fn find_live(&self, session: &mut Session, heap: &Heap, key: &[u8]) -> Result<Option<RowId>> {
        self.btree().find_live(&mut session.txn, &heap.0, key)
    }

    /// Starts inserting entries in (key, row) order: bottom-up if the index is empty, a leaf at a time if not.
    pub fn begin_sorted<'a>(
        &'a self,
        session: &'a mut Session,
        heap: &'a Heap,
        origin: Origin<'_>,
    ) -> Result<SortedInsert<'a>> {
        let own = session.assign_txn_id();
        let stamp = match origin {
            Origin::Load => own,
            Origin::Build(snapshot) => {
                self.set_built(own, snapshot);
                TxnId::ANCIENT
            }
        };
        Sorted::new(self.btree(), &mut session.txn, &heap.0, stamp).map(SortedInsert)
    }

    /// Ends the filling of an index beside writers: it serves only snapshots that see this transaction. Each row must have
    /// been indexed in its latest version, under a lock that keeps writers out, or a dead row could keep a live entry.
    pub fn mark_built(&self, session: &mut Session) -> Result<()> {
        let kernel = self.btree().kernel;
        // A write, so that the transaction commits with a position.
        kernel.make_room(Need::Ordinary)?;
        session.txn.remember(kernel, Persistence::Logged, &Undo::new(self.id(), Change::Installed))?;
        self.set_built(session.assign_txn_id(), &session.latest_snapshot());
        Ok(())
    }

    /// Call it when its last reader has gone, and before writers stop maintaining it. They will no longer meet the ranges
    /// that serializable transactions have read in it.
    pub fn retire(&self) {
        self.btree().kernel.dependencies.forget_space(self.id());
    }

    fn set_built(&self, by: TxnId, view: &Snapshot) {
        self.btree().tree.built.get_or_init(|| Built { by, command: view.command, position: view.position });
    }

    /// Checks the tree's structure and order, and returns its size in bytes.
    pub fn verify(&self) -> Result<u64> {
        Ok(u64::from(self.btree().verify()?) * PAGE_SIZE as u64)
    }
}

pub struct SortedInsert<'a>(Sorted<'a>);

impl SortedInsert<'_> {
    /// What turns the entries into leaves, on any thread.
    pub fn packer(&self) -> Packer {
        self.0.packer()
    }

    /// Inserts the packer's next batch, which is left empty.
    pub fn add(&mut self, leaves: &mut Packed) -> Result<()> {
        self.0.add(leaves)
    }

    /// Returns the lowest pushed row whose unique key was taken, by an existing row or a lower pushed one. Then roll back.
    pub fn finish(self, packer: Packer) -> Result<Option<Duplicate>> {
        self.0.finish(packer)
    }
}

/// Reusable: `seek` again allocates nothing. Holds no latch between calls.
#[derive(Default)]
pub struct IndexScan(Cursor);

impl IndexScan {
    /// Bounds are key prefixes: `Included(p)` takes in every key that starts with `p`, and `Excluded(p)` leaves them all out.
    #[inline]
    pub fn seek(&mut self, lower: Bound<&[u8]>, upper: Bound<&[u8]>, direction: Direction) {
        self.0.seek(lower, upper, direction);
    }

    #[inline]
    pub fn next(&mut self, index: &Index, snapshot: &Snapshot) -> Result<Option<IndexEntry<'_>>> {
        self.0.next(index.btree(), snapshot)
    }
}
