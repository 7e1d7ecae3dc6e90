//! Inserts, updates and deletes of single rows, with the upkeep of their indexes and blobs.

use spatedb_engine::{BlobId, Claim, Overwrite, RowId, Seen, Session, Snapshot, Uniqueness, Wait};
use spatedb_error::Result;
use spatedb_types::Value;

use crate::large::{self, MAX_PLAIN_ROW, SplitRow};
use crate::{ColumnSet, Context, Table, Unique};

/// A live row already has the key. The write is half done: roll back, wholly or to a savepoint.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Conflict {
    /// A position in [`Table::indexes`].
    pub index: usize,
    pub existing: RowId,
}

#[must_use]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Inserted {
    Row(RowId),
    Conflict(Conflict),
}

#[must_use]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Updated {
    /// Nothing was written unless it is [`Claim::Done`]. After [`Claim::Changed`], see [`Writer::latest`].
    Claim(Claim),
    Conflict(Conflict),
}

/// An update of one row.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub seen: Seen,
    /// The stored bytes of the version seen.
    pub old: &'a [u8],
    /// The columns that change, generated ones included.
    pub assigned: &'a ColumnSet,
    /// By position. Only the assigned ones are read.
    pub values: &'a [Value],
    /// Whether it comes from `ON CONFLICT DO UPDATE`.
    pub upsert: bool,
    pub wait: Wait,
}

/// One index's keys for the two versions of an updated row.
#[derive(Default)]
struct KeyMove {
    index: usize,
    old: Vec<u8>,
    new: Vec<u8>,
    had_entry: bool,
    gains_entry: Option<Uniqueness>,
}

/// Buffers for writing rows, to any table. Once they have grown, a write allocates nothing.
#[derive(Default)]
pub struct Writer {
    row: Vec<u8>,
    latest: Vec<u8>,
    key: Vec<u8>,
    other_key: Vec<u8>,
    values: Vec<Value>,
    moves: Vec<KeyMove>,
    moved_keys: bool,
    blobs: Vec<BlobId>,
}

impl Writer {
    /// `values` has one value for each column, of its type and modifier.
    pub fn insert(
        &mut self,
        table: &Table,
        cx: &mut dyn Context,
        snapshot: &Snapshot,
        values: &[Value],
    ) -> Result<Inserted> {
        self.row.clear();
        table.layout.encode(values, &mut self.row)?;
        self.move_out_of_line(table, cx.session())?;
        let row = table.heap.insert(cx.session(), snapshot, &self.row)?;
        for (number, index) in table.indexes.iter().enumerate() {
            if let Some(uniqueness) = index.key(number, values, Some(cx), &mut self.key)?
                && let Some(existing) = index.tree.insert(cx.session(), &table.heap, &self.key, row, uniqueness)?
            {
                return Ok(Inserted::Conflict(Conflict { index: number, existing }));
            }
        }
        Ok(Inserted::Row(row))
    }

    /// The row that inserting `values` would collide with in one index, after waiting for undecided rivals.
    pub fn find_conflict(
        &mut self,
        table: &Table,
        cx: &mut dyn Context,
        index: usize,
        values: &[Value],
    ) -> Result<Option<RowId>> {
        match table.indexes[index].key(index, values, Some(cx), &mut self.key)? {
            Some(Uniqueness::Unique) => table.indexes[index].tree.find_live(cx.session(), &table.heap, &self.key),
            _ => Ok(None),
        }
    }

    /// Whether inserting `values` would collide in one index with this stored row, if that is live.
    pub fn conflicts_with(
        &mut self,
        table: &Table,
        cx: &mut dyn Context,
        index: usize,
        values: &[Value],
        row: &[u8],
    ) -> Result<bool> {
        let definition = &table.indexes[index];
        table.decode_into(row, &definition.reads, &mut self.values)?;
        Ok(definition.key(index, values, Some(cx), &mut self.key)? == Some(Uniqueness::Unique)
            && definition.key(index, &self.values, Some(cx), &mut self.other_key)?.is_some()
            && self.key == self.other_key)
    }

    /// Touches only the indexes whose keys change.
    pub fn update(
        &mut self,
        table: &Table,
        cx: &mut dyn Context,
        snapshot: &Snapshot,
        change: Change<'_>,
    ) -> Result<Updated> {
        self.row.clear();
        table.layout.patch(change.old, change.assigned, change.values, &mut self.row)?;
        let moved = self.find_moves(table, cx, &change)?;
        self.moved_keys = moved > 0;
        let is_referable = |KeyMove { index, .. }: &KeyMove| {
            table.indexes[*index].unique != Unique::No && table.indexes[*index].is_plain()
        };
        let how = Overwrite {
            changes_key: self.moves[..moved].iter().any(is_referable),
            upsert: change.upsert,
            wait: change.wait,
        };

        let session = cx.session();
        self.move_out_of_line(table, session)?;
        let claim = table.heap.update(session, snapshot, change.seen, &self.row, how, &mut self.latest)?;
        if claim == Claim::Done {
            let columns = table.layout.columns();
            let replaced = |column| change.assigned.contains(column) || columns[column].dropped;
            self.blobs.clear();
            large::find(&table.layout, change.old, replaced, &mut self.blobs)?;
        }
        // These are the old version's blobs if it was replaced, and the new version's if not.
        self.delete_blobs(table, session)?;
        if claim != Claim::Done {
            return Ok(Updated::Claim(claim));
        }
        for KeyMove { index, old, new, had_entry, gains_entry } in &self.moves[..moved] {
            let tree = &table.indexes[*index].tree;
            if *had_entry {
                tree.delete(session, old, change.seen.row)?;
            }
            if let Some(uniqueness) = *gains_entry
                && let Some(existing) = tree.insert(session, &table.heap, new, change.seen.row, uniqueness)?
            {
                return Ok(Updated::Conflict(Conflict { index: *index, existing }));
            }
        }
        Ok(Updated::Claim(Claim::Done))
    }

    /// `old` is the stored bytes of the version seen. After [`Claim::Changed`], see [`Writer::latest`].
    pub fn delete(
        &mut self,
        table: &Table,
        cx: &mut dyn Context,
        snapshot: &Snapshot,
        seen: Seen,
        old: &[u8],
        wait: Wait,
    ) -> Result<Claim> {
        let claim = table.heap.delete(cx.session(), snapshot, seen, wait, &mut self.latest)?;
        if claim != Claim::Done {
            return Ok(claim);
        }
        for (number, index) in table.indexes.iter().enumerate() {
            table.decode_into(old, &index.reads, &mut self.values)?;
            if index.key(number, &self.values, Some(cx), &mut self.key)?.is_some() {
                index.tree.delete(cx.session(), &self.key, seen.row)?;
            }
        }
        self.blobs.clear();
        large::find(&table.layout, old, |_| true, &mut self.blobs)?;
        self.delete_blobs(table, cx.session())?;
        Ok(Claim::Done)
    }

    /// Whether the last update touched any index.
    pub fn moved_keys(&self) -> bool {
        self.moved_keys
    }

    /// The stored bytes of the version that the last [`Claim::Changed`] named. Swap them out to use them as `old`.
    pub fn latest(&mut self) -> &mut Vec<u8> {
        &mut self.latest
    }

    /// Fills the front of `moves` from the old row and the new, and returns how many there are.
    fn find_moves(&mut self, table: &Table, cx: &mut dyn Context, change: &Change<'_>) -> Result<usize> {
        let mut count = 0;
        for (number, index) in table.indexes.iter().enumerate() {
            if !index.reads.intersects(change.assigned) {
                continue;
            }
            if self.moves.len() == count {
                self.moves.push(KeyMove::default());
            }
            let entry = &mut self.moves[count];
            entry.index = number;
            table.decode_into(change.old, &index.reads, &mut self.values)?;
            entry.had_entry = index.key(number, &self.values, Some(cx), &mut entry.old)?.is_some();
            table.decode_into(&self.row, &index.reads, &mut self.values)?;
            entry.gains_entry = index.key(number, &self.values, Some(cx), &mut entry.new)?;
            let old = entry.had_entry.then_some(&entry.old);
            count += usize::from(old != entry.gains_entry.map(|_| &entry.new));
        }
        Ok(count)
    }

    /// Leaves the ids of the new blobs in `blobs`.
    #[inline]
    fn move_out_of_line(&mut self, table: &Table, session: &mut Session) -> Result<()> {
        self.blobs.clear();
        if self.row.len() > MAX_PLAIN_ROW {
            self.row = SplitRow::new(&table.layout, &self.row)?.store(&table.heap, session, &mut self.blobs)?;
        }
        Ok(())
    }

    fn delete_blobs(&mut self, table: &Table, session: &mut Session) -> Result<()> {
        self.blobs.drain(..).try_for_each(|blob| table.heap.delete_blob(session, blob))
    }
}
