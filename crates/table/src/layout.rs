//! The stored form of a row: a count of columns, a bitmap of NULLs if there are any, and the other columns' fields.
//!
//! A row keeps the count that it was written with, so a column added since reads as its [`Column::missing`] value. A
//! dropped column keeps its place and its type, so that readers can step over the fields that older rows hold.

use spatedb_engine::Heap;
use spatedb_error::Result;
use spatedb_types::{Type, Value};

use crate::codec::{Codec, Content, damaged};
use crate::{ColumnSet, blob};

pub(crate) const HAS_NULLS: u8 = 0x80;
/// In place of a count that does not fit the first byte: it is in the next two.
pub(crate) const LONG_COUNT: u8 = 0x7f;

#[derive(Clone, Debug)]
pub struct Column {
    pub ty: Type,
    /// The value in rows that were written before the column was added.
    pub missing: Value,
    /// New rows hold NULL for it, whatever they are given.
    pub dropped: bool,
}

impl Column {
    pub fn new(ty: Type) -> Self {
        Self { ty, missing: Value::Null, dropped: false }
    }
}

/// The columns of a table, dropped ones included, in the order they were added. At most 65,535.
#[derive(Clone, Debug)]
pub struct Layout {
    columns: Vec<Column>,
    codecs: Vec<Codec>,
}

/// What a row holds for one column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field<'a> {
    Null,
    /// The row is older than the column.
    Missing,
    Stored(&'a [u8]),
}

impl Layout {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let columns: Vec<_> = columns.into_iter().collect();
        assert!(columns.len() <= usize::from(u16::MAX));
        Self { codecs: columns.iter().map(|column| Codec::of(column.ty)).collect(), columns }
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.codecs.len()
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    #[inline]
    pub(crate) fn codecs(&self) -> &[Codec] {
        &self.codecs
    }

    /// Appends a row with every value in line. There is one value for each column, of its type and modifier.
    pub fn encode(&self, values: &[Value], out: &mut Vec<u8>) -> Result<()> {
        let mut row = self.builder(out);
        values[..self.width()].iter().try_for_each(|value| row.value(value))
    }

    /// Whether a stored row has every column, and no NULL among these.
    #[inline]
    pub fn is_complete(&self, row: &[u8], not_null: &[usize]) -> Result<bool> {
        let Fields { count, nulls, .. } = Fields::of(row)?;
        let is_null = |column: &usize| nulls[column / 8] >> (column % 8) & 1 == 1;
        Ok(count == self.width() && (nulls.is_empty() || !not_null.iter().any(is_null)))
    }

    /// Starts a row at the end of `out`.
    #[inline]
    pub fn builder<'a>(&'a self, out: &'a mut Vec<u8>) -> RowBuilder<'a> {
        let start = out.len();
        match u8::try_from(self.width()) {
            Ok(count) if count < LONG_COUNT => out.push(count),
            _ => {
                out.push(LONG_COUNT);
                out.extend_from_slice(&(self.width() as u16).to_le_bytes());
            }
        }
        RowBuilder { layout: self, bitmap: out.len(), out, start, column: 0 }
    }

    /// Sets the `wanted` columns of `into` and leaves the others alone. `heap` holds the values that are out of line.
    #[inline]
    pub(crate) fn decode(&self, heap: &Heap, row: &[u8], wanted: &ColumnSet, into: &mut [Value]) -> Result<()> {
        let mut fields = Fields::of(row)?;
        let columns = self.codecs.iter().zip(into).take(wanted.end());
        for (column, (&codec, value)) in columns.enumerate() {
            let field = fields.next(codec)?;
            if wanted.contains(column) {
                *value = self.value(heap, column, field)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn value(&self, heap: &Heap, column: usize, field: Field<'_>) -> Result<Value> {
        let codec = self.codecs[column];
        let bytes = match field {
            Field::Null => return Ok(Value::Null),
            Field::Missing => return Ok(self.columns[column].missing.clone()),
            Field::Stored(field) if !codec.is_string() => field,
            Field::Stored(field) => match Content::of(field) {
                Content::Inline(bytes) => bytes,
                Content::OutOfLine(blob) => return blob::read(heap, blob, codec),
            },
        };
        codec.decode(bytes).ok_or_else(damaged)
    }

    /// Appends `old` with its `assigned` columns taken from `values`. The others' fields are copied as they are.
    pub fn patch(&self, old: &[u8], assigned: &ColumnSet, values: &[Value], out: &mut Vec<u8>) -> Result<()> {
        let (mut fields, mut row) = (Fields::of(old)?, self.builder(out));
        for (number, (column, &codec)) in self.columns.iter().zip(&self.codecs).enumerate() {
            match fields.next(codec)? {
                _ if assigned.contains(number) => row.value(&values[number])?,
                Field::Stored(field) if !column.dropped => row.field(field),
                Field::Missing => row.value(&column.missing)?,
                _ => row.null(),
            }
        }
        Ok(())
    }

    /// Calls `visit` with the position, the offset and the field of each string in a row.
    pub(crate) fn strings<'a>(&self, row: &'a [u8], mut visit: impl FnMut(usize, usize, &'a [u8])) -> Result<()> {
        let mut fields = Fields::of(row)?;
        for (column, &codec) in self.codecs.iter().enumerate() {
            let offset = row.len() - fields.rest.len();
            if let (Field::Stored(field), true) = (fields.next(codec)?, codec.is_string()) {
                visit(column, offset, field);
            }
        }
        Ok(())
    }
}

/// Walks a row's columns.
pub(crate) struct Fields<'a> {
    count: usize,
    nulls: &'a [u8],
    rest: &'a [u8],
    column: usize,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn of(row: &'a [u8]) -> Result<Self> {
        let (first, count, rest) = match row {
            [first, rest @ ..] if first & LONG_COUNT != LONG_COUNT => (first, usize::from(first & LONG_COUNT), rest),
            [first, low, high, rest @ ..] => (first, usize::from(u16::from_le_bytes([*low, *high])), rest),
            _ => return Err(damaged()),
        };
        let bitmap_bytes = if first & HAS_NULLS == 0 { 0 } else { count.div_ceil(8) };
        let (nulls, rest) = rest.split_at_checked(bitmap_bytes).ok_or_else(damaged)?;
        Ok(Self { count, nulls, rest, column: 0 })
    }

    /// The fields, if the row has no NULL and at least this many columns.
    #[inline]
    pub fn without_gaps(&self, columns: usize) -> Option<&'a [u8]> {
        (self.nulls.is_empty() && self.count >= columns).then_some(self.rest)
    }

    #[inline(always)]
    pub fn next(&mut self, codec: Codec) -> Result<Field<'a>> {
        let column = self.column;
        self.column += 1;
        if column >= self.count {
            return Ok(Field::Missing);
        }
        if self.nulls.get(column / 8).is_some_and(|byte| byte >> (column % 8) & 1 == 1) {
            return Ok(Field::Null);
        }
        let len = codec.field_len(self.rest).ok_or_else(damaged)?;
        self.rest.split_off(..len).map(Field::Stored).ok_or_else(damaged)
    }
}

/// Room for the places of a row's fields, so that they can be copied in any order.
#[derive(Default)]
pub struct Located(Vec<Option<(u32, u32)>>);

/// A stored row whose fields [`RowBuilder::copy`] can take.
pub struct SourceRow<'a> {
    layout: &'a Layout,
    heap: &'a Heap,
    bytes: &'a [u8],
    /// Where each field starts and ends, as far as the row has columns.
    spans: &'a [Option<(u32, u32)>],
}

impl Located {
    #[inline]
    pub fn locate<'a>(&'a mut self, layout: &'a Layout, heap: &'a Heap, bytes: &'a [u8]) -> Result<SourceRow<'a>> {
        let mut fields = Fields::of(bytes)?;
        self.0.resize(fields.count.min(layout.width()), None);
        for (span, &codec) in self.0.iter_mut().zip(&layout.codecs) {
            let start = (bytes.len() - fields.rest.len()) as u32;
            *span = match fields.next(codec)? {
                Field::Stored(field) => Some((start, start + field.len() as u32)),
                Field::Null | Field::Missing => None,
            };
        }
        Ok(SourceRow { layout, heap, bytes, spans: &self.0 })
    }
}

/// Writes a row a column at a time. Every column must be given, here or as to a [`FieldSink`](crate::FieldSink).
pub struct RowBuilder<'a> {
    layout: &'a Layout,
    out: &'a mut Vec<u8>,
    start: usize,
    /// Where the bitmap is, or will be once there is a NULL.
    bitmap: usize,
    column: usize,
}

impl RowBuilder<'_> {
    pub fn null(&mut self) {
        if self.out[self.start] & HAS_NULLS == 0 {
            self.out[self.start] |= HAS_NULLS;
            let (end, bitmap_bytes) = (self.out.len(), self.layout.width().div_ceil(8));
            self.out.resize(end + bitmap_bytes, 0);
            self.out.copy_within(self.bitmap..end, self.bitmap + bitmap_bytes);
            self.out[self.bitmap..][..bitmap_bytes].fill(0);
        }
        self.out[self.bitmap + self.column / 8] |= 1 << (self.column % 8);
        self.column += 1;
    }

    /// For any codec.
    #[inline]
    pub fn value(&mut self, value: &Value) -> Result<()> {
        if value.is_null() || self.layout.columns[self.column].dropped {
            self.null();
        } else {
            self.layout.codecs[self.column].encode(value, self.out)?;
            self.column += 1;
        }
        Ok(())
    }

    /// Takes a column of the same codec from a row of any table. A value that was out of line is brought in.
    #[inline]
    pub fn copy(&mut self, source: &SourceRow<'_>, column: usize) -> Result<()> {
        let SourceRow { layout, heap, .. } = source;
        match source.spans.get(column) {
            None => return self.value(&layout.columns[column].missing),
            Some(None) => self.null(),
            Some(&Some((start, end))) => {
                let field = &source.bytes[start as usize..end as usize];
                if layout.codecs[column].is_string() && matches!(Content::of(field), Content::OutOfLine(_)) {
                    return self.value(&layout.value(heap, column, Field::Stored(field))?);
                }
                self.field(field);
            }
        }
        Ok(())
    }

    /// Whether any of these columns was given NULL.
    #[inline]
    pub fn has_null_among(&self, columns: &[usize]) -> bool {
        self.out[self.start] & HAS_NULLS != 0
            && columns.iter().any(|column| self.out[self.bitmap + column / 8] >> (column % 8) & 1 == 1)
    }

    /// Where the next column's field is to be appended.
    #[inline]
    pub(crate) fn next_field(&mut self) -> &mut Vec<u8> {
        self.column += 1;
        self.out
    }

    #[inline]
    fn field(&mut self, field: &[u8]) {
        self.next_field().extend_from_slice(field);
    }
}
