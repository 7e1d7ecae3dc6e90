//! The buffer pool.
//!
//! A page's frame is found through its space's array, with no hashing and no shared latch. The frame's latch is also
//! its pin: a reader latches the frame that the array named, checks that it still holds the page, and starts again if
//! not. While it waits the frame may pass to another page, whose holder may be waiting for the reader; so no wait is
//! longer than [`PATIENCE`] before the array is read again.

mod frame;
mod guard;
mod replacement;
mod write_back;

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use spatedb_error::Result;
use spatedb_os::sync::atomic::{AtomicU32, AtomicU64};
use spatedb_os::{BLOCKS_PER_REGION, Latch, Padded, Signal, WaitClass};

use frame::Frame;
pub use guard::{PageMut, PageRef};
pub use write_back::BATCH_PAGES;
use write_back::Staging;

use crate::page::{PAGE_SIZE, PageBytes};
use crate::space::Space;
use crate::store::{Store, Stored};

const PATIENCE: Duration = Duration::from_millis(20);
const FREE_LISTS: usize = 16;
const MIN_FRAMES: usize = 64;

pub struct Pool {
    pub store: Store,
    capacity: u32,
    /// Frames come into being a huge page at a time, when they are first needed.
    regions: Box<[OnceLock<Region>]>,
    /// How many frames have ever been handed out.
    touched: Padded<AtomicU32>,
    free: [Padded<Latch<Vec<u32>>>; FREE_LISTS],
    /// Which free lists have frames, a bit each.
    stocked: Padded<AtomicU32>,
    /// The clock hand, which only counts up.
    hand: Padded<AtomicU64>,
    /// Held across each write-back, so that a page's copies reach the map in order.
    staging: Latch<Staging>,
    /// Raised as the hand advances.
    pub cleaner: Signal,
}

struct Region {
    frames: Box<[Frame]>,
    /// The address of the first frame's page.
    start: usize,
}

impl Pool {
    pub fn new(store: Store, bytes: usize) -> Self {
        let capacity = (bytes / PAGE_SIZE).clamp(MIN_FRAMES, 1 << 31);
        Self {
            store,
            capacity: capacity as u32,
            regions: (0..capacity.div_ceil(BLOCKS_PER_REGION)).map(|_| OnceLock::new()).collect(),
            touched: Padded::default(),
            free: std::array::from_fn(|_| Padded(Latch::new(WaitClass::FreeFrames, Vec::new()))),
            stocked: Padded::default(),
            hand: Padded::default(),
            staging: Latch::new(WaitClass::WriteBack, Staging::default()),
            cleaner: Signal::default(),
        }
    }

    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// A frame's region and its place there. `None` if the region has not come into being.
    #[inline]
    fn locate(&self, number: u32) -> Option<(&Region, usize)> {
        Some((self.regions[number as usize / BLOCKS_PER_REGION].get()?, number as usize % BLOCKS_PER_REGION))
    }

    #[inline]
    fn frame(&self, number: u32) -> Option<&Frame> {
        self.locate(number).and_then(|(region, index)| region.frames.get(index))
    }

    /// Neither the frame nor the page's header is likely to be in the processor's cache, so they are fetched side by side.
    #[inline]
    fn resident(&self, space: &Space, page: u32) -> Option<&Frame> {
        let (region, index) = self.locate(space.find(page)?.frame()?)?;
        spatedb_os::prefetch(region.start + index * PAGE_SIZE);
        region.frames.get(index)
    }

    #[inline]
    pub fn is_being_written(&self, space: &Space, page: u32) -> bool {
        self.resident(space, page).is_some_and(|frame| frame.latch.has_writer())
    }

    /// `None` if the page is not in the pool.
    #[inline]
    fn read_resident(&self, space: &Space, page: u32) -> Option<PageRef<'_>> {
        loop {
            let frame = self.resident(space, page)?;
            if let Some(content) = frame.latch.read(PATIENCE).filter(|content| content.is(space, page)) {
                frame.touch();
                return Some(PageRef(content));
            }
        }
    }

    /// `None` if the page is absent.
    #[inline]
    pub fn read(&self, space: &Arc<Space>, page: u32) -> Result<Option<PageRef<'_>>> {
        loop {
            if let Some(found) = self.read_resident(space, page) {
                return Ok(Some(found));
            }
            if self.write(space, page)?.is_none() {
                return Ok(None);
            }
        }
    }

    /// `None` if the page is absent.
    #[inline]
    pub fn write(&self, space: &Arc<Space>, page: u32) -> Result<Option<PageMut<'_>>> {
        if !space.contains(page) {
            return Ok(None);
        }
        let mut latched = self.claim(space, page)?;
        if latched.blank {
            let place = space.stored(page);
            if !place.exists() {
                return Ok(None);
            }
            self.store.read(place, &mut *latched.content.block, || space.describe(page))?;
            latched.blank = false;
        }
        Ok(Some(latched))
    }

    /// Latches a page without reading it: it is blank unless it was in the pool.
    #[inline]
    pub fn claim(&self, space: &Arc<Space>, page: u32) -> Result<PageMut<'_>> {
        loop {
            let Some(frame) = self.resident(space, page) else {
                match Self::assign(self.take_frame()?, space, page) {
                    Some(latched) => return Ok(latched),
                    None => continue,
                }
            };
            if let Some(content) = frame.latch.write(PATIENCE).filter(|content| content.is(space, page)) {
                frame.touch();
                return Ok(PageMut { pool: self, frame, content, blank: false });
            }
        }
    }

    /// Gives a free frame to a page, unless somebody else just has.
    fn assign<'a>(mut latched: PageMut<'a>, space: &Arc<Space>, page: u32) -> Option<PageMut<'a>> {
        space.whereabouts(page).frame.compare_exchange(0, latched.frame.number + 1, SeqCst, SeqCst).ok()?;
        latched.content.space = Some(space.clone());
        latched.content.page = page;
        latched.frame.touch();
        Some(latched)
    }

    /// Keeps a copy of a page that is stored at `place`, if a frame is free. Returns whether one was.
    pub fn offer(&self, space: &Arc<Space>, page: u32, place: Stored, bytes: &PageBytes) -> bool {
        self.take_free_frame().ok().flatten().map(|free| Self::fill(free, space, page, place, bytes)).is_some()
    }

    /// The same, evicting another page if need be.
    pub fn admit(&self, space: &Arc<Space>, page: u32, place: Stored, bytes: &PageBytes) -> Result<()> {
        Self::fill(self.take_frame()?, space, page, place, bytes);
        Ok(())
    }

    fn fill(free: PageMut<'_>, space: &Arc<Space>, page: u32, place: Stored, bytes: &PageBytes) {
        if let Some(mut latched) = Self::assign(free, space, page).filter(|_| space.stored(page) == place) {
            *latched.content.block = *bytes;
            latched.blank = false;
        }
    }

    /// Makes pages absent, without reading or logging anything.
    pub fn discard(&self, space: &Arc<Space>, pages: Range<u32>) -> Result<()> {
        for page in pages.filter(|page| space.contains(*page)) {
            self.claim(space, page)?.discard();
        }
        Ok(())
    }
}
