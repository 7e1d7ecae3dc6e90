//! A space: numbered pages, each of which may be in the pool, on disk, both, or absent.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use spatedb_os::{Latch, SegmentedArray, WaitClass};

use crate::codec::{Decoder, malformed};
use crate::page::PAGE_SIZE;
use crate::range_set::RangeSet;
use crate::store::Stored;

/// How many pages one page of the stored map describes.
pub const MAP_ENTRIES: u32 = (PAGE_SIZE / size_of::<u64>()) as u32;

/// Names a space. Never reused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct StorageId(pub u64);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Persistence {
    Logged = 0,
    /// Kept across a clean shutdown, and emptied by a crash.
    Unlogged = 1,
}

impl Persistence {
    pub(crate) fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        [Self::Logged, Self::Unlogged].get(usize::from(input.byte()?)).copied().ok_or_else(malformed)
    }
}

/// Where one page is.
#[derive(Default)]
pub(crate) struct Whereabouts {
    /// One more than the number of its frame, or zero. Changed only under that frame's exclusive latch.
    pub frame: AtomicU32,
    stored: AtomicU64,
}

impl Whereabouts {
    #[inline]
    pub fn frame(&self) -> Option<u32> {
        self.frame.load(SeqCst).checked_sub(1)
    }

    #[inline]
    pub fn stored(&self) -> Stored {
        Stored::from_bits(self.stored.load(SeqCst))
    }

    /// A page is stored before it leaves its frame, so the order of these loads misses none that exists throughout.
    #[inline]
    pub fn is_absent(&self) -> bool {
        self.frame().is_none() && !self.stored().exists()
    }
}

pub type Spaces = BTreeMap<StorageId, Arc<Space>>;

pub struct Space {
    id: StorageId,
    kind: u8,
    persistence: Persistence,
    pages: SegmentedArray<Whereabouts>,
    /// Which pages of the map have changed since a checkpoint copied them.
    map_changed: SegmentedArray<AtomicBool>,
    /// One past the highest number reserved. Changed only under `unused`.
    end: AtomicU32,
    unused: Latch<RangeSet>,
}

impl Space {
    pub(crate) fn new(id: StorageId, kind: u8, persistence: Persistence) -> Self {
        Self {
            id,
            kind,
            persistence,
            pages: SegmentedArray::default(),
            map_changed: SegmentedArray::default(),
            end: AtomicU32::new(0),
            unused: Latch::new(WaitClass::FreeSpace, RangeSet::default()),
        }
    }

    #[inline]
    pub fn id(&self) -> StorageId {
        self.id
    }

    /// The byte that the client gave at creation.
    pub fn kind(&self) -> u8 {
        self.kind
    }

    #[inline]
    pub fn persistence(&self) -> Persistence {
        self.persistence
    }

    /// One past the highest page number in use.
    #[inline]
    pub fn end(&self) -> u32 {
        self.end.load(Acquire)
    }

    pub fn pages_in_use(&self) -> u32 {
        let unused = self.unused.lock();
        self.end() - unused.count()
    }

    pub fn contains(&self, page: u32) -> bool {
        self.find(page).is_some_and(|whereabouts| !whereabouts.is_absent())
    }

    pub(crate) fn describe(&self, page: u32) -> String {
        format!("page {page} of storage {}", self.id.0)
    }

    /// Hands out the numbers of `count` consecutive absent pages, none below `at_least`, and returns the first.
    /// Reservations are not stored: after a restart, every absent page is unused.
    pub fn reserve(&self, count: u32, at_least: u32) -> Result<u32> {
        let mut unused = self.unused.lock();
        if let Some(first) = unused.take(count, at_least) {
            return Ok(first);
        }
        let (end, first) = (self.end(), self.end().max(at_least));
        let too_large = || Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "cannot extend a relation beyond 32 TB");
        self.end.store(first.checked_add(count).filter(|end| *end < u32::MAX).ok_or_else(too_large)?, Release);
        if end < first {
            unused.insert(end..first);
        }
        Ok(first)
    }

    /// Takes back the numbers of absent pages that nothing refers to.
    pub fn unreserve(&self, pages: Range<u32>) {
        let mut unused = self.unused.lock();
        if pages.start < pages.end.min(self.end()) {
            unused.insert(pages);
            self.end.store(unused.trim(self.end()), Release);
        }
    }

    /// Counts a page as reserved. Only for recovery, which ends with [`Self::find_unused`].
    pub(crate) fn extend_to(&self, end: u32) {
        self.end.fetch_max(end, Relaxed);
    }

    pub(crate) fn find_unused(&self) {
        let mut unused = self.unused.lock();
        (0..self.end()).filter(|page| !self.contains(*page)).for_each(|page| unused.insert(page..page + 1));
        self.end.store(unused.trim(self.end()), Release);
    }

    #[inline]
    pub(crate) fn find(&self, page: u32) -> Option<&Whereabouts> {
        self.pages.get(page)
    }

    #[inline]
    pub(crate) fn whereabouts(&self, page: u32) -> &Whereabouts {
        self.pages.get_or_create(page)
    }

    pub(crate) fn stored(&self, page: u32) -> Stored {
        self.find(page).map_or(Stored::NOWHERE, Whereabouts::stored)
    }

    /// The slots that the space's pages are in.
    pub(crate) fn slots(&self) -> impl Iterator<Item = u32> {
        (0..self.end()).map(|page| self.stored(page)).filter(|place| place.exists()).map(|place| place.slot)
    }

    /// Records a page's new place, and returns the slot that it leaves.
    pub(crate) fn relocate(&self, page: u32, place: Stored) -> Option<u32> {
        let old = Stored::from_bits(self.whereabouts(page).stored.swap(place.to_bits(), SeqCst));
        self.map_changed.get_or_create(page / MAP_ENTRIES).store(true, SeqCst);
        old.exists().then_some(old.slot)
    }

    /// Whether a page of the map has changed since this was last asked.
    pub(crate) fn take_map_change(&self, map_page: u32) -> bool {
        self.map_changed.get(map_page).is_some_and(|changed| changed.swap(false, SeqCst))
    }
}
