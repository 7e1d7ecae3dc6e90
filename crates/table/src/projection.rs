//! Decodes some of a row's columns straight into their places, which is most of the work of a scan.
//!
//! A value is built where it will stay. One that is returned and then moved is written in small pieces and read back
//! in wide ones, and waiting for those stores costs more than the decoding does.

use spatedb_error::Result;
use spatedb_types::{Numeric, Text, Value};

use crate::Table;
use crate::codec::{self, Codec, Content, damaged};
use crate::layout::{Field, Fields, Layout};

/// Which columns to read from rows of one layout, and where each goes.
pub struct Projection {
    /// By column, as far as the last that is wanted.
    places: Vec<Option<usize>>,
    /// The same for a row that has all those columns and no NULL. Each step first passes a run of fixed-width fields.
    steps: Vec<Step>,
}

struct Step {
    skipped_bytes: usize,
    column: usize,
    codec: Codec,
    place: Option<usize>,
}

impl Projection {
    /// Takes the positions of columns, each with its place.
    pub fn new(layout: &Layout, wanted: &[(usize, usize)]) -> Self {
        let mut places = vec![None; wanted.iter().map(|&(column, _)| column + 1).max().unwrap_or(0)];
        wanted.iter().for_each(|&(column, place)| places[column] = Some(place));
        let (mut steps, mut skipped_bytes) = (Vec::new(), 0);
        for (column, (&place, &codec)) in places.iter().zip(layout.codecs()).enumerate() {
            match codec.field_len(&[]) {
                Some(fixed) if place.is_none() => skipped_bytes += fixed,
                _ => steps.push(Step { skipped_bytes: std::mem::take(&mut skipped_bytes), column, codec, place }),
            }
        }
        Self { places, steps }
    }

    #[inline]
    pub fn decode(&self, table: &Table, row: &[u8], into: &mut [Value]) -> Result<()> {
        if self.steps.is_empty() { Ok(()) } else { self.decode_some(table, row, into) }
    }

    fn decode_some(&self, table: &Table, row: &[u8], into: &mut [Value]) -> Result<()> {
        let fields = Fields::of(row)?;
        let Some(mut rest) = fields.without_gaps(self.places.len()) else {
            return self.decode_with_gaps(table, fields, into);
        };
        for step in &self.steps {
            rest = rest.get(step.skipped_bytes..).ok_or_else(damaged)?;
            let len = step.codec.field_len(rest).ok_or_else(damaged)?;
            let field = rest.split_off(..len).ok_or_else(damaged)?;
            if let Some(place) = step.place {
                read(table, step.column, step.codec, field, &mut into[place])?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn decode_with_gaps(&self, table: &Table, mut fields: Fields<'_>, into: &mut [Value]) -> Result<()> {
        for (column, (&place, &codec)) in self.places.iter().zip(table.layout.codecs()).enumerate() {
            match (fields.next(codec)?, place) {
                (_, None) => {}
                (Field::Null, Some(place)) => into[place].set(Value::Null),
                (Field::Missing, Some(place)) => into[place].assign(&table.layout.columns()[column].missing),
                (Field::Stored(field), Some(place)) => read(table, column, codec, field, &mut into[place])?,
            }
        }
        Ok(())
    }
}

/// `field` has the length that its codec gave.
#[inline(always)]
fn read(table: &Table, column: usize, codec: Codec, field: &[u8], into: &mut Value) -> Result<()> {
    let int4 = || field.first_chunk().map_or(0, |bytes| i32::from_le_bytes(*bytes));
    let int8 = || field.first_chunk().map_or(0, |bytes| i64::from_le_bytes(*bytes));
    // The place nearly always holds the last row's value, and so the right variant.
    macro_rules! put {
        ($variant:ident, $content:expr) => {
            match into {
                Value::$variant(place) => *place = $content,
                _ => into.set(Value::$variant($content)),
            }
        };
    }
    match codec {
        Codec::Int4 => put!(Int, int4().into()),
        Codec::Int8 => put!(Int, int8()),
        Codec::Date => put!(Date, int4()),
        Codec::Timestamp => put!(Timestamp, int8()),
        Codec::TimestampTz => put!(TimestampTz, int8()),
        Codec::Float8 => put!(Float, f64::from_bits(int8().cast_unsigned())),
        Codec::Scaled { scale } if let Some(scaled) = codec::scaled(field) => {
            put!(Numeric, Numeric::from_scaled(scaled.into(), scale))
        }
        Codec::Text
            if let Content::Inline(bytes) = Content::of(field)
                && let Some(text) = Text::short(bytes, bytes.len()) =>
        {
            into.set(Value::Text(text));
        }
        Codec::Padded { chars }
            if let Content::Inline(bytes) = Content::of(field)
                && let Some(text) = Text::short(bytes, chars) =>
        {
            into.set(Value::BpChar(text));
        }
        _ => read_other(table, column, field, into)?,
    }
    Ok(())
}

#[inline(never)]
fn read_other(table: &Table, column: usize, field: &[u8], into: &mut Value) -> Result<()> {
    *into = table.layout.value(&table.heap, column, Field::Stored(field))?;
    Ok(())
}
