//! Inserts many rows a page at a time, and adds their keys to the indexes in sorted order.
//!
//! Batches are filled on any thread and appended by the session in input order, which gives them their pages. Writer
//! threads then put the pages on disk and sort the keys. Only when all pages are synced do the indexes learn of them,
//! so a duplicate key is found at the end. An input too small to repay the sync is inserted row by row instead.

mod batch;
mod flush;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use spatedb_engine::{Load, MAX_INLINE_ROW, Origin, RowId, Session, Snapshot};
use spatedb_error::Result;
use spatedb_types::Value;

use crate::build::{insert_sorted, row_values};
use crate::sort::Sorted;
use crate::{Context, Resources, Table};
use batch::LooseRow;
pub use batch::RowBatch;
use flush::Flushers;

/// Less than this goes through the log and into existing pages.
const MIN_LOAD_BYTES: usize = 256 << 10;
const BATCH_BYTES: usize = 1 << 20;
/// Roughly what the engine adds to a row.
const ROW_OVERHEAD_BYTES: usize = 16;

/// The first row, in input order, whose unique key was taken. Roll back.
#[derive(Clone, Debug)]
pub struct BulkConflict {
    /// A position in [`Table::indexes`].
    pub index: usize,
    /// How many rows came before it.
    pub ordinal: u64,
    pub values: Vec<Value>,
}

/// Writes one statement's rows to one table. Drop it before rolling back.
pub struct BulkWriter {
    resources: Resources,
    /// Batches kept back until there are enough rows for a load.
    held: Vec<RowBatch>,
    loading: Option<Loading>,
    /// The batch that `push` is filling.
    open: Option<RowBatch>,
}

struct Loading {
    flushers: Flushers,
    load: Arc<Load>,
    row_count: u64,
    /// The pages of each batch, and how many rows came before it: enough to turn a row id into an ordinal.
    spans: Vec<(Range<u32>, u64)>,
    /// The rows that were too long for a page, and were inserted singly, with their ordinals.
    strays: Vec<(RowId, u64)>,
}

impl BulkWriter {
    pub fn new(resources: Resources) -> Self {
        Self { resources, held: Vec::new(), loading: None, open: None }
    }

    /// Adds a row, with one value for each column, of its type and modifier.
    pub fn push(&mut self, table: &Table, cx: &mut dyn Context, snapshot: &Snapshot, values: &[Value]) -> Result<()> {
        self.open(table)?.push(table, Some(cx), values)?;
        self.close_if_full(table, cx.session(), snapshot)
    }

    /// Adds a row from a [`RowBuilder`](crate::RowBuilder).
    pub fn push_built(&mut self, table: &Table, cx: &mut dyn Context, snapshot: &Snapshot, row: &[u8]) -> Result<()> {
        self.open(table)?.push_built(table, Some(cx), row)?;
        self.close_if_full(table, cx.session(), snapshot)
    }

    /// An empty batch.
    pub fn batch(&mut self, table: &Table) -> Result<RowBatch> {
        let Some(Loading { flushers, load, .. }) = &self.loading else { return Ok(RowBatch::new(table)) };
        let mut batch = flushers.reclaim()?.unwrap_or_else(|| RowBatch::new(table));
        batch.pages.get_or_insert_with(|| load.batch());
        Ok(batch)
    }

    /// Adds a batch's rows after all earlier ones.
    pub fn append(&mut self, table: &Table, session: &mut Session, snapshot: &Snapshot, batch: RowBatch) -> Result<()> {
        self.close(table, session, snapshot)?;
        self.held.push(batch);
        let loading = match &mut self.loading {
            Some(loading) => loading,
            None if self.held.iter().map(|batch| batch.size_bytes).sum::<usize>() < MIN_LOAD_BYTES => return Ok(()),
            None => {
                let load = Arc::new(table.heap.begin_load(session, snapshot));
                let flushers = Flushers::start(session.engine(), &load, table.indexes.len(), self.resources)?;
                self.loading.insert(Loading { flushers, load, row_count: 0, spans: Vec::new(), strays: Vec::new() })
            }
        };
        self.held.drain(..).try_for_each(|batch| loading.place(table, session, snapshot, batch))
    }

    /// Completes the table and its indexes. If a later row has failed, call it even so to learn of an earlier conflict.
    pub fn finish(mut self, table: &Table, session: &mut Session, snapshot: &Snapshot) -> Result<Option<BulkConflict>> {
        self.close(table, session, snapshot)?;
        match self.loading {
            Some(loading) => loading.finish(table, session, snapshot),
            None => insert_singly(table, session, snapshot, self.held),
        }
    }

    #[inline]
    fn open(&mut self, table: &Table) -> Result<&mut RowBatch> {
        if self.open.is_none() {
            self.open = Some(self.batch(table)?);
        }
        Ok(self.open.as_mut().expect("a batch has just been opened"))
    }

    #[inline]
    fn close_if_full(&mut self, table: &Table, session: &mut Session, snapshot: &Snapshot) -> Result<()> {
        let is_full = self.open.as_ref().is_some_and(|batch| batch.size_bytes >= BATCH_BYTES);
        if is_full { self.close(table, session, snapshot) } else { Ok(()) }
    }

    fn close(&mut self, table: &Table, session: &mut Session, snapshot: &Snapshot) -> Result<()> {
        self.open.take().map_or(Ok(()), |batch| self.append(table, session, snapshot, batch))
    }
}

impl Loading {
    fn place(&mut self, table: &Table, session: &mut Session, snapshot: &Snapshot, mut batch: RowBatch) -> Result<()> {
        let mut pages = batch.pages.take().unwrap_or_else(|| self.load.batch());
        let (mut ids, mut strays) = (std::mem::take(&mut batch.ids), Vec::new());
        drain_loose(table, session, &mut batch, |session, row| {
            if row.len() <= MAX_INLINE_ROW {
                ids.push(pages.push(row));
            } else {
                strays.push((ids.len(), table.heap.insert(session, snapshot, row)?));
                ids.push(RowId { page: 0, slot: 0 });
            }
            Ok(())
        })?;
        if pages.page_count() > 0 {
            let first = self.load.place(session, &mut pages)?;
            self.spans.push((first..first + pages.page_count(), self.row_count));
            ids.iter_mut().for_each(|id| id.page += first);
        }
        for (position, id) in strays {
            ids[position] = id;
            self.strays.push((id, self.row_count + position as u64));
        }
        self.row_count += ids.len() as u64;
        (batch.pages, batch.ids) = (Some(pages), ids);
        self.flushers.submit(batch)
    }

    fn finish(self, table: &Table, session: &mut Session, snapshot: &Snapshot) -> Result<Option<BulkConflict>> {
        let mut sorters: Vec<_> = self.flushers.finish()?.into_iter().map(Vec::into_iter).collect();
        self.load.finish(session)?;
        let mut first: Option<BulkConflict> = None;
        for index in 0..table.indexes.len() {
            let sorted = Sorted::merge(sorters.iter_mut().filter_map(Iterator::next))?;
            let Some(duplicate) = insert_sorted(table, session, index, Origin::Load, sorted)? else { continue };
            let ordinal = ordinal(table, session, &self.spans, &self.strays, duplicate.row)?;
            if first.as_ref().is_none_or(|first| ordinal < first.ordinal) {
                first = Some(BulkConflict { index, ordinal, values: row_values(table, snapshot, duplicate.row)? });
            }
        }
        Ok(first)
    }
}

/// How many rows of the input came before this one.
fn ordinal(
    table: &Table,
    session: &mut Session,
    spans: &[(Range<u32>, u64)],
    strays: &[(RowId, u64)],
    row: RowId,
) -> Result<u64> {
    if let Some(&(_, ordinal)) = strays.iter().find(|(id, _)| *id == row) {
        return Ok(ordinal);
    }
    let span = spans.iter().find(|(pages, _)| pages.contains(&row.page));
    let (pages, start) = span.ok_or_else(|| spatedb_error::Error::internal("a duplicate row is not of this load"))?;
    let (snapshot, mut scan) = (session.latest_snapshot(), table.heap.scan_pages(pages.clone()));
    let mut ordinal = *start;
    while scan.next(&snapshot)?.is_some_and(|scanned| scanned.id != row) {
        ordinal += 1;
    }
    Ok(strays.iter().fold(ordinal, |ordinal, &(_, stray)| ordinal + u64::from((*start..=ordinal).contains(&stray))))
}

fn insert_singly(
    table: &Table,
    session: &mut Session,
    snapshot: &Snapshot,
    batches: Vec<RowBatch>,
) -> Result<Option<BulkConflict>> {
    let mut rows_before = 0;
    for mut batch in batches {
        let mut ids = Vec::with_capacity(batch.row_count());
        drain_loose(table, session, &mut batch, |session, row| {
            ids.push(table.heap.insert(session, snapshot, row)?);
            Ok(())
        })?;
        let mut entries: Vec<_> = batch.keys.iter().map(|keys| keys.iter().peekable()).collect();
        for (position, &id) in ids.iter().enumerate() {
            for (index, entries) in entries.iter_mut().enumerate() {
                if let Some((entry, key)) = entries.next_if(|(entry, _)| entry.row as usize == position)
                    && table.indexes[index].tree.insert(session, &table.heap, key, id, entry.uniqueness)?.is_some()
                {
                    let ordinal = rows_before + position as u64;
                    return Ok(Some(BulkConflict { index, ordinal, values: row_values(table, snapshot, id)? }));
                }
            }
        }
        rows_before += ids.len() as u64;
    }
    Ok(None)
}

/// Stores the blobs of a batch's loose rows, and hands each finished row to `put`.
fn drain_loose(
    table: &Table,
    session: &mut Session,
    batch: &mut RowBatch,
    mut put: impl FnMut(&mut Session, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut start = 0;
    batch.loose.drain(..).try_for_each(|row| match row {
        LooseRow::Plain { end } => put(session, &batch.loose_bytes[std::mem::replace(&mut start, end)..end]),
        LooseRow::Split(row) => {
            let row = row.store(&table.heap, session, &mut Vec::new())?;
            put(session, &row)
        }
    })
}
