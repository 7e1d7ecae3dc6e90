//! Reads a table's rows in storage order, or a range of them in the order of an index.

use std::ops::{Bound, Range};

use spatedb_engine::{Direction, HeapScan, IndexScan, RowId, Seen, Snapshot};
use spatedb_error::Result;
use spatedb_types::Value;

use crate::sort::{Record, Sorted, Sorter};
use crate::{ColumnSet, Context, Table, build};

/// For sorting the rows of a range when the index itself is too new to be read.
const FALLBACK_MEMORY_BYTES: usize = 16 << 20;

#[derive(Default)]
enum Source {
    #[default]
    Nothing,
    Heap(HeapScan),
    Row(RowId),
    Index(usize),
    /// The index is newer than the snapshot. The bounds wait for the first `next`, which has a context.
    Unserved {
        index: usize,
        lower: Bound<Vec<u8>>,
        upper: Bound<Vec<u8>>,
        direction: Direction,
    },
    Sorted(Box<Sorted>),
}

/// A cursor over any table. Once its buffers have grown, a `seek` and its reads allocate nothing but long values.
#[derive(Default)]
pub struct Reader {
    source: Source,
    entries: IndexScan,
    row: Vec<u8>,
    key: Vec<u8>,
    values: Vec<Value>,
}

impl Reader {
    pub fn scan(&mut self, table: &Table) {
        self.source = Source::Heap(table.heap.scan());
    }

    pub fn scan_pages(&mut self, table: &Table, pages: Range<u32>) {
        self.source = Source::Heap(table.heap.scan_pages(pages));
    }

    /// Aims at the one row with this id, which need not exist.
    pub fn seek_row(&mut self, row: RowId) {
        self.source = Source::Row(row);
    }

    /// Aims at a range of an index, given by its position in the table. The bounds are prefixes of keys, as in
    /// [`IndexScan::seek`]. Any snapshot gets the right rows in the right order, even one older than the index.
    pub fn seek(
        &mut self,
        table: &Table,
        snapshot: &Snapshot,
        index: usize,
        (lower, upper): (Bound<&[u8]>, Bound<&[u8]>),
        direction: Direction,
    ) {
        self.source = if table.indexes[index].tree.serves(snapshot) {
            self.entries.seek(lower, upper, direction);
            Source::Index(index)
        } else {
            Source::Unserved { index, lower: lower.map(Vec::from), upper: upper.map(Vec::from), direction }
        };
    }

    /// Moves to the next row, and sets the `wanted` columns of `into` from it.
    #[inline]
    pub fn next(
        &mut self,
        table: &Table,
        cx: &mut dyn Context,
        snapshot: &Snapshot,
        wanted: &ColumnSet,
        into: &mut [Value],
    ) -> Result<Option<Seen>> {
        let seen = self.advance(table, cx, snapshot)?;
        if seen.is_some() {
            table.decode(&self.row, wanted, into)?;
        }
        Ok(seen)
    }

    /// The stored bytes of the current row: for [`Table::decode`], or to update or delete it.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.row
    }

    /// Gives back the buffers of a scan.
    pub fn close(&mut self) {
        self.source = Source::Nothing;
    }

    /// Moves to the next row, and decodes nothing.
    pub fn advance(&mut self, table: &Table, cx: &mut dyn Context, snapshot: &Snapshot) -> Result<Option<Seen>> {
        let row = match &mut self.source {
            Source::Nothing => return Ok(None),
            Source::Heap(scan) => {
                let Some(row) = scan.next(snapshot)? else { return Ok(None) };
                self.row.clear();
                self.row.extend_from_slice(row.bytes);
                return Ok(Some(Seen { row: row.id, version: row.version }));
            }
            &mut Source::Index(index) => return self.next_in_index(table, cx, snapshot, index),
            &mut Source::Row(row) => {
                self.source = Source::Nothing;
                row
            }
            Source::Unserved { index, lower, upper, direction } => {
                let sorted = sort_range(table, cx, snapshot, *index, (lower, upper), *direction)?;
                self.source = Source::Sorted(Box::new(sorted));
                return self.advance(table, cx, snapshot);
            }
            Source::Sorted(sorted) => match sorted.next_record()? {
                Some(record) => build::untag(record.tag).0,
                None => return Ok(None),
            },
        };
        Ok(table.heap.fetch(snapshot, row, &mut self.row)?.map(|version| Seen { row, version }))
    }

    #[inline]
    fn next_in_index(
        &mut self,
        table: &Table,
        cx: &mut dyn Context,
        snapshot: &Snapshot,
        number: usize,
    ) -> Result<Option<Seen>> {
        let index = &table.indexes[number];
        while let Some(entry) = self.entries.next(&index.tree, snapshot)? {
            let Some(version) = table.heap.fetch(snapshot, entry.row, &mut self.row)? else { continue };
            if !entry.certain {
                table.decode_into(&self.row, &index.reads, &mut self.values)?;
                if index.key(number, &self.values, Some(cx), &mut self.key)?.is_none() || self.key != entry.key {
                    continue;
                }
            }
            return Ok(Some(Seen { row: entry.row, version }));
        }
        Ok(None)
    }
}

/// Finds a range of an index without the index, by scanning the heap and sorting.
#[cold]
fn sort_range(
    table: &Table,
    cx: &mut dyn Context,
    snapshot: &Snapshot,
    number: usize,
    (lower, upper): (&Bound<Vec<u8>>, &Bound<Vec<u8>>),
    direction: Direction,
) -> Result<Sorted> {
    let mut sorter = Sorter::new(cx.session().engine(), FALLBACK_MEMORY_BYTES);
    let mut inverted = Vec::new();
    build::scan_keys(table, number, table.heap.scan(), snapshot, Some(cx), &mut |record| {
        let versus = |prefix: &[u8]| record.key[..prefix.len().min(record.key.len())].cmp(prefix);
        let is_below = match lower {
            Bound::Included(prefix) => versus(prefix).is_lt(),
            Bound::Excluded(prefix) => versus(prefix).is_le(),
            Bound::Unbounded => false,
        };
        let is_above = match upper {
            Bound::Included(prefix) => versus(prefix).is_gt(),
            Bound::Excluded(prefix) => versus(prefix).is_ge(),
            Bound::Unbounded => false,
        };
        if is_below || is_above {
            return Ok(());
        }
        if direction == Direction::Forward {
            return sorter.push(record);
        }
        inverted.clear();
        inverted.extend(record.key.iter().map(|byte| !byte));
        sorter.push(Record { key: &inverted, ..record })
    })?;
    sorter.finish()
}
