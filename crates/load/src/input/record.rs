//! One row of a file, in any format.

use std::ops::Range;

use spatedb_error::Error;

/// How a value was written, which limits what it may mean.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Origin {
    Null,
    /// A JSON object does not have the key.
    Absent,
    /// Text that may be anything, and is NULL if empty.
    Bare,
    /// Text that may be anything but NULL.
    Quoted,
    /// A string, in a format that has other types too.
    String,
    /// A value of one of those other types, in PostgreSQL's spelling.
    Exact,
    /// The JSON of an array or an object.
    Json,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Cell<'a> {
    /// UTF-8, unless the file is damaged.
    pub bytes: &'a [u8],
    pub origin: Origin,
}

impl Cell<'_> {
    pub fn is_blank(self) -> bool {
        self.bytes.trim_ascii().is_empty()
    }
}

#[derive(Clone, Default)]
pub struct Record {
    /// Where it starts, counted from one. In Parquet, the number of the row.
    pub line: u64,
    /// Why it cannot be loaded.
    pub fault: Option<Error>,
    /// A reader appends a value here, and then says whose it is.
    pub bytes: Vec<u8>,
    cells: Vec<(Range<usize>, Origin)>,
    claimed: usize,
}

impl Record {
    pub fn reset(&mut self, line: u64) {
        (self.line, self.fault, self.claimed) = (line, None, 0);
        self.bytes.clear();
        self.cells.clear();
    }

    /// Makes the bytes appended since the last cell into the next one.
    pub fn push(&mut self, origin: Origin) {
        self.cells.push((self.claimed..self.bytes.len(), origin));
        self.claimed = self.bytes.len();
    }

    /// Like [`Self::push`], for fields that come in any order.
    pub fn set(&mut self, index: usize, origin: Origin) {
        self.cells.resize(self.len().max(index + 1), (0..0, Origin::Absent));
        self.cells[index] = (self.claimed..self.bytes.len(), origin);
        self.claimed = self.bytes.len();
    }

    pub fn discard_unclaimed(&mut self) {
        self.bytes.truncate(self.claimed);
    }

    pub fn forget_quotes(&mut self) {
        self.cells.iter_mut().filter(|cell| cell.1 == Origin::Quoted).for_each(|cell| cell.1 = Origin::Bare);
    }

    pub fn resize(&mut self, count: usize, origin: Origin) {
        self.cells.resize(count, (0..0, origin));
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn cell(&self, index: usize) -> Cell<'_> {
        let cell =
            |(range, origin): &(Range<usize>, Origin)| Cell { bytes: &self.bytes[range.clone()], origin: *origin };
        self.cells.get(index).map_or(Cell { bytes: b"", origin: Origin::Absent }, cell)
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        (0..self.len()).map(|index| self.cell(index))
    }

    pub fn is_blank(&self) -> bool {
        self.fault.is_none() && self.bytes.trim_ascii().is_empty()
    }
}
