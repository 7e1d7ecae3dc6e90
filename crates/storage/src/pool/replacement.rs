//! Finding a frame: a freed one, a new one, or the next that a clock hand finds clean and unused.
//!
//! A cleaner writes the dirty pages just ahead of the hand. A thread that still meets many writes them itself, which
//! slows writers to the disk's pace a batch at a time.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::{BLOCKS_PER_REGION, Backoff, Block, lane};

use super::frame::{DIRTY, Frame, REFERENCED, WRITING};
use super::{BATCH_PAGES, FREE_LISTS, PATIENCE, PageMut, Pool, Region};

/// How long a thread looks for a frame while every one is latched.
const SEARCH_LIMIT: Duration = Duration::from_secs(10);

impl Pool {
    /// Returns a latched frame that belongs to no page.
    pub(super) fn take_frame(&self) -> Result<PageMut<'_>> {
        let mut backoff = Backoff::default();
        while backoff.slept() < SEARCH_LIMIT {
            if let Some(latched) = self.take_free_frame()? {
                return Ok(latched);
            }
            if let Some(latched) = self.sweep()? {
                return Ok(latched);
            }
            backoff.pause();
        }
        Err(Error::new(SqlState::INSUFFICIENT_RESOURCES, "no unpinned buffers available").hint("Raise shared_buffers."))
    }

    pub(super) fn take_free_frame(&self) -> Result<Option<PageMut<'_>>> {
        let Some(number) = self.pop_free().or_else(|| self.touch_new()) else { return Ok(None) };
        let frame = match self.frame(number) {
            Some(frame) => frame,
            None => self.create_region(number)?,
        };
        loop {
            // Whoever has a free frame's latch is about to find that it is not the page they want.
            if let Some(content) = frame.latch.write(PATIENCE) {
                return Ok(Some(PageMut { pool: self, frame, content, blank: true }));
            }
        }
    }

    fn pop_free(&self) -> Option<u32> {
        let (stocked, own) = (self.stocked.load(Relaxed), lane());
        (own..own + FREE_LISTS).map(|list| list % FREE_LISTS).filter(|list| stocked >> list & 1 == 1).find_map(|list| {
            let mut free = self.free[list].lock();
            if free.len() <= 1 {
                self.stocked.fetch_and(!(1 << list), Relaxed);
            }
            free.pop()
        })
    }

    pub(super) fn free_frame(&self, frame: &Frame) {
        let list = lane() % FREE_LISTS;
        let mut free = self.free[list].lock();
        if free.is_empty() {
            self.stocked.fetch_or(1 << list, Relaxed);
        }
        free.push(frame.number);
    }

    fn touch_new(&self) -> Option<u32> {
        self.touched.fetch_update(SeqCst, SeqCst, |touched| (touched < self.capacity).then_some(touched + 1)).ok()
    }

    #[cold]
    fn create_region(&self, number: u32) -> Result<&Frame> {
        let out_of_memory = |cause| Error::new(SqlState::OUT_OF_MEMORY, "out of memory").detail(format!("{cause}."));
        let mut blocks = Block::region().map_err(out_of_memory)?.peekable();
        let start = blocks.peek().map_or(0, |first| first.as_ptr().addr());
        let (region, index) = (number as usize / BLOCKS_PER_REGION, number as usize % BLOCKS_PER_REGION);
        let frames =
            || (number - index as u32..).zip(blocks).map(|(number, block)| Frame::new(number, block)).collect();
        Ok(&self.regions[region].get_or_init(|| Region { frames: frames(), start }).frames[index])
    }

    fn frame_at(&self, hand: u64) -> Option<&Frame> {
        self.frame((hand % u64::from(self.capacity)) as u32)
    }

    /// How far ahead of the hand the cleaner works.
    fn lead(&self) -> u64 {
        u64::from(self.capacity / 4).min(4096)
    }

    /// Moves the hand until it evicts a page, or has gone round twice.
    fn sweep(&self) -> Result<Option<PageMut<'_>>> {
        let mut dirty = Vec::new();
        for _ in 0..2 * u64::from(self.capacity) {
            let hand = self.hand.fetch_add(1, Relaxed);
            if hand.is_multiple_of(self.lead() / 4) {
                self.cleaner.wake();
            }
            let Some(frame) = self.frame_at(hand) else { continue };
            if frame.has(REFERENCED) {
                frame.clear(REFERENCED);
            } else if let Some(latched) = self.evict(frame) {
                return Ok(Some(latched));
            } else if frame.has(DIRTY) {
                dirty.push(frame.number);
                if dirty.len() == BATCH_PAGES {
                    break;
                }
            }
        }
        self.write_back(&dirty, DIRTY)?;
        Ok(dirty.iter().find_map(|number| self.evict(self.frame(*number)?)))
    }

    fn evict<'a>(&'a self, frame: &'a Frame) -> Option<PageMut<'a>> {
        if frame.has(DIRTY | WRITING) {
            return None;
        }
        let mut content = frame.latch.write(Duration::ZERO).filter(|_| !frame.has(DIRTY | WRITING))?;
        content.space.take()?.whereabouts(content.page).frame.store(0, SeqCst);
        Some(PageMut { pool: self, frame, content, blank: true })
    }

    /// Writes the pages that the hand is about to want. `done` is how far earlier calls have come.
    pub fn clean_ahead(&self, done: &mut u64) -> Result<()> {
        loop {
            let hand = self.hand.load(Relaxed);
            let ahead = hand.max(*done)..hand + self.lead();
            if hand == 0 || ahead.end < ahead.start + self.lead() / 4 {
                return Ok(());
            }
            *done = ahead.end;
            let cold = |frame: &&Frame| frame.has(DIRTY) && !frame.has(REFERENCED);
            let wanted = ahead.filter_map(|hand| self.frame_at(hand)).filter(cold).map(|frame| frame.number);
            for batch in wanted.collect::<Vec<_>>().chunks(BATCH_PAGES) {
                self.write_back(batch, DIRTY)?;
            }
        }
    }
}
