//! Adding and removing pages in bulk.
//!
//! At `wal_level = minimal` a run of new pages is written once, straight to free slots, and the log records only the
//! slots and checksums. That record can become durable before the pages do. So the client must be able to discard them
//! unread after a crash, and must call [`Storage::sync_runs`] before it changes one or commits.

use std::ops::Range;
use std::sync::Arc;

use spatedb_error::Result;
use spatedb_os::IoBuffer;

use crate::checkpointer::Client;
use crate::config::WalLevel;
use crate::courtesy::{Courtesy, Step};
use crate::page::{PAGE_SIZE, Page, PageBytes, PageWriter};
use crate::record::Entry;
use crate::room::Need;
use crate::space::{Persistence, Space};
use crate::storage::Storage;
use crate::store::Use;

const SHORT_RUN_PAGES: usize = 16;
const USUAL_RUN_PAGES: usize = 192;

/// Consecutive pages being built in private memory.
#[derive(Default)]
pub struct PageRun {
    buffer: IoBuffer,
    count: usize,
}

impl PageRun {
    #[inline]
    pub fn count(&self) -> u32 {
        self.count as u32
    }

    /// Adds an empty page.
    pub fn add(&mut self, level: u8) -> PageWriter<'_> {
        self.count += 1;
        // A run is either short or some megabytes long, and each step between would be a copy.
        let room = if self.count <= SHORT_RUN_PAGES { self.count } else { self.count.max(USUAL_RUN_PAGES) };
        self.buffer.grow_to(room * PAGE_SIZE);
        let mut page = PageWriter(&mut self.buffer.as_chunks_mut().0[self.count - 1]);
        page.init(level);
        page
    }

    #[inline]
    pub fn last_mut(&mut self) -> Option<PageWriter<'_>> {
        self.pages_mut().last_mut().map(PageWriter)
    }

    #[inline]
    pub fn pages(&self) -> impl DoubleEndedIterator<Item = Page<'_>> {
        self.buffer.as_chunks().0[..self.count].iter().map(Page)
    }

    #[inline]
    fn pages_mut(&mut self) -> &mut [PageBytes] {
        &mut self.buffer.as_chunks_mut().0[..self.count]
    }

    pub fn clear(&mut self) {
        self.count = 0;
    }
}

impl Storage {
    fn bypasses_log(&self, space: &Space) -> bool {
        self.config.wal_level == WalLevel::Minimal || space.persistence() == Persistence::Unlogged
    }

    /// Makes a run the reserved pages from `first` on, and empties it.
    pub fn write_run(
        &self,
        client: &dyn Client,
        space: &Arc<Space>,
        first: u32,
        run: &mut PageRun,
        courtesy: &Courtesy,
    ) -> Result<()> {
        if self.bypasses_log(space) {
            let mut done = 0;
            while done < run.count {
                let step = self.traffic.next_step(courtesy, &self.config);
                let count = step.pages().min(run.count - done);
                self.make_room(client, Need::Pages(count as u32))?;
                self.adopt(space, first + done as u32, &mut run.pages_mut()[done..done + count], step)?;
                done += count;
            }
        } else {
            for (number, page) in (first..).zip(run.pages()) {
                self.make_room(client, Need::Ordinary)?;
                self.edit(&mut self.create(space, number)?, &[page.image()]);
            }
        }
        run.clear();
        Ok(())
    }

    fn adopt(&self, space: &Arc<Space>, first: u32, pages: &mut [PageBytes], step: Step) -> Result<()> {
        // Later than every record about an earlier page with the same number, which redo must not apply to this one.
        let now = self.log.position();
        for page in pages.iter_mut() {
            PageWriter(page).set_lsn(now);
            PageWriter(page).scrub();
        }
        let purpose = Use::Load { leaving: self.slots_wanted(Need::Ordinary) };
        let store = &self.pool.store;
        let places = self.traffic.take_step(step, &self.log, store, || store.write(pages.as_flattened(), purpose))?;

        let gate = self.gate.read();
        if space.persistence() == Persistence::Logged {
            self.log_entry(&Entry::Adopt { space: space.id(), first, places: places.clone() });
        }
        store.with_slots(|slots| {
            for (number, place) in (first..).zip(&places) {
                slots.mark_named(place.slot);
                assert!(space.relocate(number, *place).is_none(), "a load overwrote a page");
            }
        });
        drop(gate);

        // The kernel does not cache what we write, and an index build or a query is likely to come next.
        let mut offers = (first..).zip(places).zip(pages);
        offers.all(|((number, place), page)| self.pool.offer(space, number, place, page));
        Ok(())
    }

    /// Makes the runs written to a space as safe as logged changes are.
    pub fn sync_runs(&self, space: &Space) -> Result<()> {
        if space.persistence() == Persistence::Logged && self.bypasses_log(space) {
            self.pool.store.sync()?;
        }
        Ok(())
    }

    /// Makes pages absent without reading them. They stay reserved.
    pub fn discard_pages(&self, space: &Arc<Space>, pages: Range<u32>) -> Result<()> {
        let _gate = self.gate.read();
        if space.persistence() == Persistence::Logged {
            self.log_entry(&Entry::DiscardPages { space: space.id(), pages: pages.clone() });
        }
        self.checkpoints.count_discarded(pages.len() as u32, &self.config);
        self.pool.discard(space, pages).map_err(|cause| self.fail(cause))
    }
}
