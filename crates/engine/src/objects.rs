//! What is kept in memory about each heap, tree and register.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};

use spatedb_error::Result;
use spatedb_os::sync::atomic::{AtomicBool, AtomicU32};
use spatedb_os::{Latch, WaitClass};
use spatedb_storage::codec::malformed;
use spatedb_storage::{Lsn, PAGE_SIZE, Space, StorageId};

use crate::ids::{Command, RowId, TxnId};

/// The spaces that every database has. A heap's overflow space has the id after its own.
pub const UNDO: [StorageId; 2] = [StorageId(0), StorageId(1)];
pub const ROOT_HEAP: StorageId = StorageId(2);
pub const FIRST_FREE_ID: StorageId = StorageId(4);

/// The byte by which the storage remembers what a space is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Undo = 0,
    Rows = 1,
    Tree = 2,
    Register = 3,
}

#[derive(Clone)]
pub enum Object {
    Undo,
    Rows(Arc<Rows>),
    Tree(Arc<Tree>),
    Register(Arc<Space>),
}

impl Object {
    pub fn new(space: Arc<Space>) -> Result<Self> {
        let kind = [Kind::Undo, Kind::Rows, Kind::Tree, Kind::Register].get(usize::from(space.kind()));
        Ok(match kind.ok_or_else(malformed)? {
            Kind::Undo => Self::Undo,
            Kind::Rows => Self::Rows(Arc::new(Rows { space, locked_pages: 0.into(), free: FreeSpace::new() })),
            Kind::Tree => Self::Tree(Arc::new(Tree {
                space,
                shape: Latch::new(WaitClass::TreeShape, ()),
                built: OnceLock::new(),
            })),
            Kind::Register => Self::Register(space),
        })
    }
}

pub struct Tree {
    pub space: Arc<Space>,
    /// Held to remove a page, which is the only way that a separator goes.
    pub shape: Latch<()>,
    /// Set if it was built from existing rows since the engine started. No older snapshot outlives a restart.
    pub built: OnceLock<Built>,
}

/// The view from which an index was built.
#[derive(Clone, Copy)]
pub struct Built {
    pub by: TxnId,
    pub command: Command,
    pub position: Lsn,
}

/// A space of rows: a heap's own, or its overflow.
pub struct Rows {
    pub space: Arc<Space>,
    /// How many pages have entries in the table of row locks. While none does, writers need not look there.
    pub locked_pages: AtomicU32,
    pub free: FreeSpace,
}

pub const INSERT_LANES: usize = 8;
/// A page with less free space than this is not worth returning to.
const ROOMY_BYTES: usize = PAGE_SIZE / 6;
const NO_PAGE: u32 = RowId::NONE.page;

/// The page that one lane of inserters is filling.
pub struct Target {
    page: AtomicU32,
    /// False once the page is known to have no empty slot. Changed under the page's latch.
    pub has_gaps: AtomicBool,
}

impl Target {
    #[inline]
    pub fn page(&self) -> Option<u32> {
        Some(self.page.load(SeqCst)).filter(|page| *page != NO_PAGE)
    }
}

/// Where new rows can go.
///
/// Every page named here exists and holds ordinary rows. A page leaves before it is discarded, since its number may go
/// to a load, whose rollback discards its pages whole. An inserter therefore checks, once it has latched its target,
/// that it is the target still.
pub struct FreeSpace {
    pub targets: [Target; INSERT_LANES],
    /// Pages and their free bytes when last seen. Also latched to change a target.
    roomy: Latch<BTreeMap<u32, u16>>,
}

impl FreeSpace {
    fn new() -> Self {
        let targets = std::array::from_fn(|_| Target { page: NO_PAGE.into(), has_gaps: true.into() });
        Self { targets, roomy: Latch::new(WaitClass::FreeSpace, BTreeMap::new()) }
    }

    /// Replaces a lane's target, which has too little room, by a page that has `needed` bytes. False if there is none.
    /// The old target, if any, is latched, and comes with its free bytes.
    pub fn advance(&self, lane: usize, old: Option<(u32, usize)>, needed: usize) -> bool {
        /// A long row must not search through every page that is roomy enough for short ones.
        const SEARCH_LIMIT: usize = 16;
        let (mut roomy, target) = (self.roomy.lock(), &self.targets[lane]);
        if target.page() != old.map(|(page, _)| page) {
            return true;
        }
        let found =
            roomy.iter().take(SEARCH_LIMIT).find(|(_, free)| usize::from(**free) >= needed).map(|(page, _)| *page);
        found.and_then(|page| roomy.remove(&page));
        roomy.extend(old.filter(|(_, free)| *free >= ROOMY_BYTES).map(|(page, free)| (page, free as u16)));
        target.has_gaps.store(true, Relaxed);
        target.page.store(found.unwrap_or(NO_PAGE), SeqCst);
        found.is_some()
    }

    /// Makes a new page, which is latched, a lane's target, unless another inserter has been quicker.
    pub fn adopt(&self, lane: usize, page: u32, free: usize) {
        let (mut roomy, target) = (self.roomy.lock(), &self.targets[lane]);
        if target.page().is_none() {
            target.has_gaps.store(false, Relaxed);
            target.page.store(page, SeqCst);
        } else if free >= ROOMY_BYTES {
            roomy.insert(page, free as u16);
        }
    }

    /// Notes that a latched page has gained room. If that makes it `None`, empty, returns whether to discard it.
    pub fn note_room(&self, page: u32, free: Option<usize>) -> bool {
        let mut roomy = self.roomy.lock();
        if let Some(target) = self.targets.iter().find(|target| target.page() == Some(page)) {
            target.has_gaps.store(true, Relaxed);
            return false;
        }
        match free {
            Some(free @ ROOMY_BYTES..) => roomy.insert(page, free as u16),
            _ => roomy.remove(&page),
        };
        free.is_none()
    }

    /// The pages worth trying after a restart.
    pub fn candidates(&self) -> Vec<(u32, u16)> {
        let roomy = self.roomy.lock();
        let targets = self.targets.iter().filter_map(Target::page).map(|page| (page, PAGE_SIZE as u16));
        roomy.iter().map(|(page, free)| (*page, *free)).chain(targets).collect()
    }
}
