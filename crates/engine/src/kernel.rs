//! The state that all sessions share.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use foldhash::HashMap;
use spatedb_error::{Error, Result, SqlState};
use spatedb_os::sync::atomic::AtomicU64;
use spatedb_os::{Latch, SharedLatch, WaitClass};
use spatedb_storage::codec::Encoder;
use spatedb_storage::{Client, Lsn, Need, Op, Persistence, Space, Storage, StorageId};

use crate::ids::{TxnId, UndoPtr};
use crate::lock::{Locks, Waits};
use crate::note::{Note, State};
use crate::objects::{FIRST_FREE_ID, Kind, Object, ROOT_HEAP, Rows, UNDO};
use crate::serial::Dependencies;
use crate::slot::{PerChain, Slot, Slots};
use crate::status::{Status, StatusTable};

/// The page of a tree's root, and of a register's value.
pub const FIRST_PAGE: u32 = 0;

pub struct Kernel {
    pub storage: Storage,
    pub status: StatusTable,
    pub slots: Slots,
    pub locks: Locks,
    pub dependencies: Dependencies,
    pub undo: PerChain<Arc<Space>>,
    objects: SharedLatch<HashMap<StorageId, Object>>,
    next_storage: AtomicU64,
    /// Purge has come to every transaction that ended by here, or is about to.
    pub purge_bound: AtomicU64,
    /// Held for each pass of purge.
    pub purging: Latch<()>,
}

impl Kernel {
    pub fn new(storage: Storage, state: &State) -> Result<Self> {
        if storage.spaces().is_empty() {
            storage.create_space(UNDO[0], Kind::Undo as u8, Persistence::Logged);
            storage.create_space(UNDO[1], Kind::Undo as u8, Persistence::Unlogged);
            storage.create_space(ROOT_HEAP, Kind::Rows as u8, Persistence::Logged);
            storage.create_space(StorageId(ROOT_HEAP.0 + 1), Kind::Rows as u8, Persistence::Logged);
        }
        let spaces = storage.spaces();
        let undo = spaces.first_chunk().cloned().ok_or_else(|| Error::corrupt("the undo spaces are missing"))?;
        let next_storage = spaces.iter().map(|space| space.id().0 + 1).fold(state.next_storage.0, u64::max);
        let objects = spaces.into_iter().map(|space| Ok((space.id(), Object::new(space)?))).collect::<Result<_>>()?;
        Ok(Self {
            storage,
            status: StatusTable::new(state.next_txn),
            slots: Slots::new(),
            locks: Locks::new(),
            dependencies: Dependencies::new(),
            undo,
            objects: SharedLatch::new(WaitClass::Directory, objects),
            next_storage: next_storage.into(),
            purge_bound: 0.into(),
            purging: Latch::new(WaitClass::Purge, ()),
        })
    }

    /// Call it before each change, with no latch held.
    #[inline]
    pub fn make_room(&self, need: Need) -> Result<()> {
        self.storage.make_room(self, need)
    }

    /// The catalog must stay writable on a full disk, or nothing could be dropped. It has the need given.
    #[inline]
    pub fn make_room_in(&self, rows: &Rows, catalog: Need) -> Result<()> {
        self.make_room(if rows.space.id() < FIRST_FREE_ID { catalog } else { Need::Ordinary })
    }

    #[inline]
    pub fn waits(&self) -> Waits<'_> {
        Waits { locks: &self.locks, slots: &self.slots, status: &self.status }
    }

    pub fn log_note(&self, note: Note) -> Lsn {
        self.storage.change(&mut [], note.encode(&mut Encoder::default()))
    }

    /// A transaction's status, for a session that will act on it and so depends on its commit being durable.
    #[inline]
    pub fn rely_on(&self, txn: TxnId, session: &Slot) -> Status {
        let status = self.status.get(txn);
        if let Status::Committed { at, awaited: true } = status {
            session.observe(at);
        }
        status
    }

    /// Waits until all that a session has observed is on our disk, and on any synchronous standby's.
    #[inline]
    pub fn await_durable(&self, session: &Slot, is_abandoned: &dyn Fn() -> bool) -> Result<()> {
        let position = session.observed();
        self.storage.flush_log(position)?;
        if self.storage.standbys_have(position) { Ok(()) } else { self.await_standbys(session, position, is_abandoned) }
    }

    /// A client that stops waiting can be told neither that its work is done nor that it is not, so its session ends.
    #[cold]
    fn await_standbys(&self, session: &Slot, position: Lsn, is_abandoned: &dyn Fn() -> bool) -> Result<()> {
        self.storage.await_standbys(position, || {
            if session.check_interrupts().is_ok() && !is_abandoned() {
                return Ok(());
            }
            session.terminate();
            let message = "canceling the wait for synchronous replication and terminating connection";
            Err(Error::new(SqlState::ADMIN_SHUTDOWN, message).detail(
                "The answer depends on a commit that has been made here, but may not have reached the standby.",
            ))
        })
    }

    /// Whether purge may already have dealt with what a transaction left.
    pub fn is_purged(&self, txn: TxnId) -> bool {
        matches!(self.status.get(txn), Status::Committed { at, .. } if at.0 <= self.purge_bound.load(SeqCst))
    }

    pub fn object(&self, id: StorageId) -> Option<Object> {
        self.objects.read().get(&id).cloned()
    }

    pub fn objects(&self) -> Vec<Object> {
        self.objects.read().values().cloned().collect()
    }

    /// Takes so many consecutive ids.
    pub fn new_storage_ids(&self, count: u64) -> StorageId {
        StorageId(self.next_storage.fetch_add(count, SeqCst))
    }

    pub fn create_object(&self, id: StorageId, kind: Kind, persistence: Persistence) -> Result<()> {
        let object = Object::new(self.storage.create_space(id, kind as u8, persistence))?;
        self.objects.write().insert(id, object.clone());
        self.create_first_page(&object)
    }

    /// Gives a tree or a register its one page, if it is new or a crash has emptied it.
    pub fn create_first_page(&self, object: &Object) -> Result<()> {
        let space = match object {
            Object::Tree(tree) => &tree.space,
            Object::Register(space) => space,
            Object::Undo | Object::Rows(_) => return Ok(()),
        };
        if !space.contains(FIRST_PAGE) {
            let mut page = self.storage.create(space, space.reserve(1, FIRST_PAGE)?)?;
            self.storage.edit(&mut page, &[Op::Init { level: 0 }]);
        }
        Ok(())
    }

    /// Does nothing if it is gone already.
    pub fn drop_object(&self, id: StorageId) -> Result<()> {
        self.objects.write().remove(&id);
        self.storage.drop_space(id)
    }
}

impl Client for Kernel {
    fn save(&self) -> Vec<u8> {
        let mut state = State::new();
        for slot in self.slots.iter() {
            let journal = slot.journal.lock();
            state.open.extend(journal.open.filter(|(_, last)| *last != UndoPtr::NONE));
            let garbage = journal.retired.iter().map(|retired| (retired.at, (retired.txn, retired.garbage[0])));
            state.garbage.extend(garbage.filter(|(_, (_, last))| *last != UndoPtr::NONE));
        }
        for object in self.objects() {
            if let Object::Rows(rows) = object {
                state.roomy.push((rows.space.id(), rows.free.candidates()));
            }
        }
        state.roomy.retain(|(_, pages)| !pages.is_empty());
        state.next_txn = self.status.next_id();
        state.next_storage = StorageId(self.next_storage.load(SeqCst));
        state.encode()
    }
}
