//! Reading a space in order, without holding latches and without flushing the pool.

use std::sync::Arc;

use spatedb_error::Result;
use spatedb_os::IoBuffer;

use crate::page::{PAGE_SIZE, Page, PageBytes};
use crate::space::Space;
use crate::storage::Storage;
use crate::store::Stored;

const FIRST_WINDOW_PAGES: u32 = 8;
const MAX_WINDOW_PAGES: u32 = 128;

/// Holds a private copy of one page, and reads ahead of it.
#[derive(Default)]
pub struct PageReader {
    copy: Option<Box<PageBytes>>,
    /// The pages from `first` on, as they were read from `places`.
    window: IoBuffer,
    first: u32,
    places: Vec<Stored>,
    /// The current page's index in the window, if it is there and not in `copy`.
    current: Option<usize>,
}

impl PageReader {
    /// The page that the last successful [`Self::fetch`] found.
    #[inline]
    pub fn page(&self) -> Page<'_> {
        const NOTHING: &PageBytes = &[0; PAGE_SIZE];
        Page(match self.current {
            Some(index) => &self.window.as_chunks().0[index],
            None => self.copy.as_deref().unwrap_or(NOTHING),
        })
    }

    /// Takes a page as it is now, reading ahead as far as `end`. False if it is absent.
    pub fn fetch(&mut self, storage: &Storage, space: &Arc<Space>, page: u32, end: u32) -> Result<bool> {
        self.current = self.find_in_window(storage, space, page, end)?;
        if self.current.is_none() {
            let Some(latched) = storage.read(space, page)? else { return Ok(false) };
            latched.page().copy_to(self.copy.get_or_insert_with(|| Box::new([0; PAGE_SIZE])));
        }
        Ok(true)
    }

    /// `None` leaves the page to the pool, which also tells damage from a slot that was reused as we read it.
    fn find_in_window(&mut self, storage: &Storage, space: &Arc<Space>, page: u32, end: u32) -> Result<Option<usize>> {
        if !only_on_disk(space, page).exists() {
            return Ok(None);
        }
        if !(self.first..self.first + self.places.len() as u32).contains(&page) {
            self.read_ahead(storage, space, page, end)?;
        }
        let index = (page - self.first) as usize;
        let (place, bytes) = (self.places[index], &self.window.as_chunks().0[index]);
        if !place.exists() || only_on_disk(space, page) != place || !place.matches(bytes) {
            return Ok(None);
        }
        // A table that is small beside the pool is worth a frame even if none is free.
        if space.end() < storage.pool.capacity() / 4 {
            storage.pool.admit(space, page, place, bytes)?;
        } else {
            storage.pool.offer(space, page, place, bytes);
        }
        Ok(Some(index))
    }

    fn read_ahead(&mut self, storage: &Storage, space: &Space, first: u32, end: u32) -> Result<()> {
        let count = (2 * self.places.len() as u32).clamp(FIRST_WINDOW_PAGES, MAX_WINDOW_PAGES).min(end - first);
        self.first = first;
        self.places.clear();
        self.places.extend((first..first + count).map(|page| only_on_disk(space, page)));
        self.window.grow_to(self.places.len() * PAGE_SIZE);
        let mut offset = 0;
        for run in Stored::runs(&self.places) {
            let bytes = offset..offset + run.len() * PAGE_SIZE;
            offset = bytes.end;
            if run[0].exists() {
                storage.pool.store.read_slots(run[0].slot, &mut self.window[bytes])?;
            }
        }
        Ok(())
    }
}

/// Where the page is, if its stored copy is the newest.
fn only_on_disk(space: &Space, page: u32) -> Stored {
    space.find(page).filter(|found| found.frame().is_none()).map_or(Stored::NOWHERE, |found| found.stored())
}
