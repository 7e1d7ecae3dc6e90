//! A cursor on one stored column.
//!
//! Each entry has a *definition level*, which is how many of its optional and repeated ancestors are there, and a
//! *repetition level*, which is the depth of the list that it continues. Only a fully defined entry has a value.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescriptor;

use super::damaged;
use super::value::{Meaning, Stored};
use crate::input::Origin;

const BATCH_ROWS: usize = 512;

pub struct Leaf {
    values: Box<dyn Values>,
    pub meaning: Meaning,
    max_definition: i16,
    /// Either is empty if its level is always zero.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    entries: usize,
    entry: usize,
    value: usize,
}

impl Leaf {
    pub fn new(reader: ColumnReader, column: &ColumnDescriptor, meaning: Meaning) -> Self {
        let values = match reader {
            ColumnReader::BoolColumnReader(reader) => batch(reader),
            ColumnReader::Int32ColumnReader(reader) => batch(reader),
            ColumnReader::Int64ColumnReader(reader) => batch(reader),
            ColumnReader::Int96ColumnReader(reader) => batch(reader),
            ColumnReader::FloatColumnReader(reader) => batch(reader),
            ColumnReader::DoubleColumnReader(reader) => batch(reader),
            ColumnReader::ByteArrayColumnReader(reader) => batch(reader),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => batch(reader),
        };
        let (definitions, repetitions, max_definition) = (Vec::new(), Vec::new(), column.max_def_level());
        Self { values, meaning, max_definition, definitions, repetitions, entries: 0, entry: 0, value: 0 }
    }

    /// A batch holds whole rows, so only here can it run out.
    pub fn start_row(&mut self) -> Result<()> {
        if self.entry >= self.entries {
            self.definitions.clear();
            self.repetitions.clear();
            self.entries = self.values.refill(&mut self.definitions, &mut self.repetitions)?;
            (self.entry, self.value) = (0, 0);
        }
        if self.entries == 0 { Err(damaged()) } else { Ok(()) }
    }

    pub fn definition(&self) -> i16 {
        self.definitions.get(self.entry).copied().unwrap_or(self.max_definition)
    }

    pub fn repetition(&self) -> i16 {
        self.repetitions.get(self.entry).copied().unwrap_or(0)
    }

    /// Passes an entry that has no value.
    pub fn skip(&mut self) {
        self.entry += 1;
    }

    pub fn take(&mut self, out: &mut Vec<u8>) -> Result<Origin> {
        self.values.write(self.value, self.meaning, out).ok_or_else(damaged)?;
        (self.entry, self.value) = (self.entry + 1, self.value + 1);
        Ok(self.meaning.origin())
    }
}

trait Values {
    /// Returns the number of entries.
    fn refill(&mut self, definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>) -> Result<usize>;

    fn write(&self, index: usize, meaning: Meaning, out: &mut Vec<u8>) -> Option<()>;
}

struct Batch<T: DataType> {
    reader: ColumnReaderImpl<T>,
    values: Vec<T::T>,
}

fn batch<T: DataType<T: Stored>>(reader: ColumnReaderImpl<T>) -> Box<dyn Values> {
    Box::new(Batch { reader, values: Vec::new() })
}

impl<T: DataType<T: Stored>> Values for Batch<T> {
    fn refill(&mut self, definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>) -> Result<usize> {
        self.values.clear();
        Ok(self.reader.read_records(BATCH_ROWS, Some(definitions), Some(repetitions), &mut self.values)?.2)
    }

    fn write(&self, index: usize, meaning: Meaning, out: &mut Vec<u8>) -> Option<()> {
        self.values.get(index)?.write(meaning, out)
    }
}
