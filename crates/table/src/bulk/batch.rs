//! Rows that one thread has prepared for a load, with their index keys.

use spatedb_engine::{MAX_INLINE_ROW, PageBatch, RowId, Uniqueness};
use spatedb_error::Result;
use spatedb_types::Value;

use crate::large::{MAX_PLAIN_ROW, SplitRow};
use crate::{ColumnSet, Context, Product, Table};

/// A row that is not in the batch's pages yet.
pub(super) enum LooseRow {
    /// It ends at this offset of `loose_bytes`, and starts where the last one ended.
    Plain {
        end: usize,
    },
    Split(Box<SplitRow>),
}

pub(super) struct KeyEntry {
    /// The row's position in the batch.
    pub row: u32,
    pub len: u16,
    pub uniqueness: Uniqueness,
}

/// The entries of one index.
#[derive(Default)]
pub(super) struct Keys {
    pub entries: Vec<KeyEntry>,
    bytes: Vec<u8>,
}

impl Keys {
    pub fn iter(&self) -> impl Iterator<Item = (&KeyEntry, &[u8])> {
        self.entries
            .iter()
            .scan(self.bytes.as_slice(), |rest, entry| Some((entry, rest.split_off(..entry.len.into())?)))
    }
}

/// Consecutive rows of a load, about a megabyte of them. It comes from [`BulkWriter::batch`](super::BulkWriter::batch),
/// may be filled on any thread, and goes back to [`BulkWriter::append`](super::BulkWriter::append).
///
/// Rows go straight into pages. They stay loose while it is not known that the input is large enough for that, and
/// from the first one with a blob onwards, since only the session can store blobs.
pub struct RowBatch {
    pub(super) pages: Option<PageBatch>,
    /// Of the rows in `pages`, counted from the batch's first page.
    pub(super) ids: Vec<RowId>,
    pub(super) loose: Vec<LooseRow>,
    pub(super) loose_bytes: Vec<u8>,
    pub(super) keys: Vec<Keys>,
    pub(super) size_bytes: usize,
    key_columns: ColumnSet,
    values: Vec<Value>,
    row: Vec<u8>,
    key: Vec<u8>,
}

impl Product for RowBatch {
    fn is_full(&self) -> bool {
        self.size_bytes >= 4 * super::BATCH_BYTES
    }
}

impl RowBatch {
    pub(super) fn new(table: &Table) -> Self {
        let (ids, loose, loose_bytes, values, row, key) = Default::default();
        let keys = table.indexes.iter().map(|_| Keys::default()).collect();
        let key_columns = table.indexes.iter().flat_map(|index| index.reads.iter()).collect();
        Self { pages: None, ids, loose, loose_bytes, keys, size_bytes: 0, key_columns, values, row, key }
    }

    pub fn row_count(&self) -> usize {
        self.ids.len() + self.loose.len()
    }

    /// Adds a row given as values. `cx` is needed unless every index is [plain](crate::TableIndex::is_plain).
    /// A row that fails is not added, and leaves the batch usable.
    pub fn push(&mut self, table: &Table, cx: Option<&mut (dyn Context + '_)>, values: &[Value]) -> Result<()> {
        let mut row = std::mem::take(&mut self.row);
        row.clear();
        let pushed = table.layout.encode(values, &mut row).and_then(|()| self.add(table, cx, &row, values));
        self.row = row;
        pushed
    }

    /// Adds a row from a [`RowBuilder`](crate::RowBuilder).
    #[inline(always)]
    pub fn push_built(&mut self, table: &Table, cx: Option<&mut (dyn Context + '_)>, row: &[u8]) -> Result<()> {
        if self.keys.is_empty() {
            return self.add_row(table, row);
        }
        self.decode_and_add(table, cx, row)
    }

    fn decode_and_add(&mut self, table: &Table, cx: Option<&mut (dyn Context + '_)>, row: &[u8]) -> Result<()> {
        let mut values = std::mem::take(&mut self.values);
        let pushed =
            table.decode_into(row, &self.key_columns, &mut values).and_then(|()| self.add(table, cx, row, &values));
        self.values = values;
        pushed
    }

    fn add(&mut self, table: &Table, cx: Option<&mut (dyn Context + '_)>, row: &[u8], values: &[Value]) -> Result<()> {
        let position = self.row_count() as u32;
        self.add_keys(table, cx, position, values).and_then(|()| self.add_row(table, row)).inspect_err(|_| {
            for keys in &mut self.keys {
                if let Some(entry) = keys.entries.pop_if(|entry| entry.row == position) {
                    keys.bytes.truncate(keys.bytes.len() - usize::from(entry.len));
                }
            }
        })
    }

    #[inline]
    fn add_keys(
        &mut self,
        table: &Table,
        mut cx: Option<&mut (dyn Context + '_)>,
        row: u32,
        values: &[Value],
    ) -> Result<()> {
        for (number, (index, keys)) in table.indexes.iter().zip(&mut self.keys).enumerate() {
            if let Some(uniqueness) = index.key(number, values, cx.as_deref_mut(), &mut self.key)? {
                keys.entries.push(KeyEntry { row, len: self.key.len() as u16, uniqueness });
                keys.bytes.extend_from_slice(&self.key);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_row(&mut self, table: &Table, row: &[u8]) -> Result<()> {
        const { assert!(MAX_PLAIN_ROW <= MAX_INLINE_ROW) };
        if row.len() > MAX_PLAIN_ROW {
            self.loose.push(LooseRow::Split(Box::new(SplitRow::new(&table.layout, row)?)));
        } else if let (Some(pages), true) = (&mut self.pages, self.loose.is_empty()) {
            self.ids.push(pages.push(row));
        } else {
            self.loose_bytes.extend_from_slice(row);
            self.loose.push(LooseRow::Plain { end: self.loose_bytes.len() });
        }
        self.size_bytes += row.len() + super::ROW_OVERHEAD_BYTES;
        Ok(())
    }

    /// Empties a batch whose pages have been written.
    pub(super) fn reset(&mut self) {
        self.ids.clear();
        self.loose.clear();
        self.loose_bytes.clear();
        self.size_bytes = 0;
        for keys in &mut self.keys {
            keys.entries.clear();
            keys.bytes.clear();
        }
    }
}
