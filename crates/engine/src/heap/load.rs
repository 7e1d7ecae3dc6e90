//! Inserting a page at a time.
//!
//! Workers fill private pages, which then get page numbers and one undo record for the lot. The pages take no other
//! transaction's rows, so a rollback discards them unread, as it must after a crash, when they may not have been written.
//!
//! Until the load ends, not even its own transaction may change its rows: redo would have to read a page that may not be
//! on disk, and the indexes, which have yet to get the rows' keys, would get those from before the change.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use spatedb_error::{Error, Result};
use spatedb_os::sync::atomic::AtomicU32;
use spatedb_storage::{Courtesy, Need, PageRun};

use super::Table;
use super::item::{self, Header, MAX_INLINE_ROW, Version};
use crate::ids::{Command, RowId};
use crate::txn::{LoadState, Txn};
use crate::undo::{Change, Undo};

/// A load syncs after so many pages, so that neither its end nor another's commit waits for a device's whole cache.
const PAGES_PER_SYNC: u32 = 2048;

pub struct PageBatch {
    header: Header,
    run: PageRun,
    first: Option<u32>,
}

impl PageBatch {
    /// Adds a row of at most [`MAX_INLINE_ROW`] bytes. Its page counts from the batch's first.
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> RowId {
        assert!(bytes.len() <= MAX_INLINE_ROW && self.first.is_none());
        loop {
            if let Some(mut page) = self.run.last_mut() {
                let slot = page.page().slots();
                if let Some(item) = page.append(item::length_for(bytes.len())) {
                    item::write(item, self.header, bytes);
                    return RowId { page: self.run.count() - 1, slot };
                }
            }
            self.run.add(0);
        }
    }

    #[inline]
    pub fn page_count(&self) -> u32 {
        self.run.count()
    }
}

pub struct Loader {
    state: Arc<LoadState>,
    header: Header,
    /// One past the last page placed.
    floor: AtomicU32,
    written: AtomicU32,
    courtesy: Courtesy,
}

impl Loader {
    pub fn new(table: &Table, txn: &mut Txn, command: Command) -> Self {
        let header = Header::first(txn.assign_id(&table.kernel), command, 0);
        let (state, courtesy) = (txn.begin_load(&table.rows.space, command), table.kernel.storage.courtesy());
        Self { state, header, floor: 0.into(), written: 0.into(), courtesy }
    }

    pub fn batch(&self) -> PageBatch {
        PageBatch { header: self.header, run: PageRun::default(), first: None }
    }

    pub fn place(&self, table: &Table, txn: &mut Txn, batch: &mut PageBatch) -> Result<u32> {
        let (space, count, mut first) = (&self.state.space, batch.page_count(), self.floor.load(Relaxed));
        if count > 0 {
            table.kernel.make_room(Need::Pages(count))?;
            first = space.reserve(count, first)?;
            let undo = Undo::new(space.id(), Change::PagesLoaded(first..first + count));
            txn.remember(&table.kernel, space.persistence(), &undo)
                .inspect_err(|_| space.unreserve(first..first + count))?;
            self.floor.store(first + count, Relaxed);
        }
        batch.first = Some(first);
        Ok(first)
    }

    pub fn write(&self, table: &Table, batch: &mut PageBatch) -> Result<()> {
        let (kernel, count) = (&*table.kernel, batch.page_count());
        let open = self.state.open.read();
        let first =
            batch.first.take().filter(|_| *open).ok_or_else(|| Error::internal("the batch is not part of a load"))?;
        kernel.storage.write_run(kernel, &self.state.space, first, &mut batch.run, &self.courtesy)?;
        self.state.unsynced.store(true, SeqCst);
        drop(open);
        if self.written.fetch_add(count, Relaxed) % PAGES_PER_SYNC + count >= PAGES_PER_SYNC {
            kernel.storage.sync_runs(&self.state.space)?;
        }
        Ok(())
    }

    pub fn finish(&self, table: &Table, txn: &mut Txn) -> Result<()> {
        txn.end_load(&table.kernel, &self.state)
    }
}

impl Table {
    /// Call it before changing a row.
    #[inline]
    pub(super) fn refuse_if_loading(&self, txn: &Txn, version: Version) -> Result<()> {
        let wrote_it = |command| txn.id().is_some_and(|own| version == Header::first(own, command, 0).version());
        if txn.loading(self.rows.space.id()).any(wrote_it) {
            return Err(Error::unsupported("changing a row from within the statement that is loading it"));
        }
        Ok(())
    }
}
