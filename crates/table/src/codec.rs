//! The stored form of one value: a *field*.

use spatedb_engine::{BlobId, RowId};
use spatedb_error::{Error, Result};
use spatedb_types::{Kind, Numeric, Text, Type, Value};

/// A first byte below this is the length of a string. The rest say what follows.
pub(crate) const LENGTH_16: u8 = 253;
const LENGTH_32: u8 = 254;
const OUT_OF_LINE: u8 = 255;
pub(crate) const POINTER_BYTES: usize = 7;
const MAX_VALUE_BYTES: usize = 1 << 30;
/// Zero, in the form of [`write_scaled`].
const SCALED_NAN: u8 = 1;
const MAX_SCALED_PRECISION: u32 = 18;

/// How the values of a column are stored. A change of type that keeps the codec needs no rewrite of valid values.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Codec {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Date,
    Time,
    Timestamp,
    TimestampTz,
    Uuid,
    /// A `numeric` of at most 18 digits, as an integer of as few bytes as will do.
    Scaled {
        scale: u32,
    },
    Text,
    /// `char(n)`, less its trailing blanks.
    Padded {
        chars: usize,
    },
    Bytea,
    /// Any other type, in the form that [`Value::store`] gives it.
    General,
}

impl Codec {
    pub fn of(ty: Type) -> Codec {
        match ty.kind() {
            Kind::Bool => Codec::Bool,
            Kind::Int2 => Codec::Int2,
            Kind::Int4 => Codec::Int4,
            Kind::Int8 => Codec::Int8,
            Kind::Float4 => Codec::Float4,
            Kind::Float8 => Codec::Float8,
            Kind::Date => Codec::Date,
            Kind::Time => Codec::Time,
            Kind::Timestamp => Codec::Timestamp,
            Kind::TimestampTz => Codec::TimestampTz,
            Kind::Uuid => Codec::Uuid,
            Kind::Text | Kind::Varchar | Kind::Name | Kind::Json => Codec::Text,
            Kind::Bytea => Codec::Bytea,
            Kind::BpChar => ty.max_length().map_or(Codec::General, |chars| Codec::Padded { chars }),
            _ => match ty.precision_and_scale() {
                Some((precision @ ..=MAX_SCALED_PRECISION, scale)) if (0..=precision as i32).contains(&scale) => {
                    Codec::Scaled { scale: scale as u32 }
                }
                _ => Codec::General,
            },
        }
    }

    /// Whether its fields are strings of bytes, which may go out of line.
    #[inline]
    pub(crate) fn is_string(self) -> bool {
        matches!(self, Codec::Text | Codec::Padded { .. } | Codec::Bytea | Codec::General)
    }

    /// The length of the field that opens `bytes`, unless they are too short to say.
    #[inline]
    pub(crate) fn field_len(self, bytes: &[u8]) -> Option<usize> {
        Some(match self {
            Codec::Bool => 1,
            Codec::Int2 => 2,
            Codec::Int4 | Codec::Float4 | Codec::Date => 4,
            Codec::Int8 | Codec::Float8 | Codec::Time | Codec::Timestamp | Codec::TimestampTz => 8,
            Codec::Uuid => 16,
            Codec::Scaled { .. } => bytes.first()?.trailing_zeros() as usize + 1,
            Codec::Text | Codec::Padded { .. } | Codec::Bytea | Codec::General => match *bytes.first()? {
                LENGTH_16 => 3 + usize::from(u16::from_le_bytes(*bytes[1..].first_chunk()?)),
                LENGTH_32 => 5 + u32::from_le_bytes(*bytes[1..].first_chunk()?) as usize,
                OUT_OF_LINE => POINTER_BYTES,
                len => 1 + usize::from(len),
            },
        })
    }

    /// Appends the field of a value that is not NULL, and that already fits the column's type and modifier.
    #[inline]
    pub(crate) fn encode(self, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        let mismatch = || Error::internal(format!("cannot store {value:?} as {self:?}"));
        match (self, value) {
            (Codec::Bool, Value::Bool(value)) => out.push(u8::from(*value)),
            (Codec::Int2, Value::Int(value)) => put(i16::try_from(*value).map_err(|_| mismatch())?.to_le_bytes(), out),
            (Codec::Int4, Value::Int(value)) => put(i32::try_from(*value).map_err(|_| mismatch())?.to_le_bytes(), out),
            (Codec::Int8, Value::Int(value))
            | (Codec::Time, Value::Time(value))
            | (Codec::Timestamp, Value::Timestamp(value))
            | (Codec::TimestampTz, Value::TimestampTz(value)) => put(value.to_le_bytes(), out),
            (Codec::Float4, Value::Float(value)) => put((*value as f32).to_le_bytes(), out),
            (Codec::Float8, Value::Float(value)) => put(value.to_le_bytes(), out),
            (Codec::Date, Value::Date(value)) => put(value.to_le_bytes(), out),
            (Codec::Uuid, Value::Uuid(value)) => put(*value, out),
            (Codec::Scaled { scale }, Value::Numeric(value)) => match value.to_scaled(scale).map(i64::try_from) {
                Some(Ok(scaled)) if scaled != i64::MIN => put_scaled(scaled, out),
                None if value.to_f64().is_nan() => out.push(SCALED_NAN),
                _ => return Err(mismatch()),
            },
            (Codec::Text, Value::Text(text) | Value::BpChar(text)) => put_checked(text.as_bytes(), out)?,
            (Codec::Padded { .. }, Value::BpChar(text) | Value::Text(text)) => {
                put_checked(trim_blanks(text.as_bytes()), out)?;
            }
            (Codec::Bytea, Value::Bytea(bytes)) => put_checked(bytes, out)?,
            (Codec::General, _) => put_general(value, out)?,
            _ => return Err(mismatch()),
        }
        Ok(())
    }

    /// Reads a whole field that is not a string, or the content of one that is.
    #[inline]
    pub(crate) fn decode(self, bytes: &[u8]) -> Option<Value> {
        let int8 = || bytes.try_into().ok().map(i64::from_le_bytes);
        Some(match self {
            Codec::Bool => Value::Bool(*bytes.first()? != 0),
            Codec::Int2 => Value::Int(i16::from_le_bytes(bytes.try_into().ok()?).into()),
            Codec::Int4 => Value::Int(i32::from_le_bytes(bytes.try_into().ok()?).into()),
            Codec::Int8 => Value::Int(int8()?),
            Codec::Float4 => Value::Float(f32::from_le_bytes(bytes.try_into().ok()?).into()),
            Codec::Float8 => Value::Float(f64::from_le_bytes(bytes.try_into().ok()?)),
            Codec::Date => Value::Date(i32::from_le_bytes(bytes.try_into().ok()?)),
            Codec::Time => Value::Time(int8()?),
            Codec::Timestamp => Value::Timestamp(int8()?),
            Codec::TimestampTz => Value::TimestampTz(int8()?),
            Codec::Uuid => Value::Uuid(bytes.try_into().ok()?),
            Codec::Scaled { scale } => {
                Value::Numeric(scaled(bytes).map_or(Numeric::NAN, |scaled| Numeric::from_scaled(scaled.into(), scale)))
            }
            Codec::Text => Value::Text(Text::new(str::from_utf8(bytes).ok()?)),
            Codec::Padded { chars } => Value::BpChar(pad(bytes, chars)?),
            Codec::Bytea => Value::Bytea(bytes.into()),
            Codec::General => Value::load(&mut { bytes }).ok()?,
        })
    }
}

/// What a string's field holds.
pub(crate) enum Content<'a> {
    Inline(&'a [u8]),
    OutOfLine(BlobId),
}

impl<'a> Content<'a> {
    /// `field` has the length that [`Codec::field_len`] gave.
    #[inline]
    pub fn of(field: &'a [u8]) -> Self {
        match field[0] {
            LENGTH_16 => Content::Inline(&field[3..]),
            LENGTH_32 => Content::Inline(&field[5..]),
            OUT_OF_LINE => Content::OutOfLine(BlobId(RowId::from_bytes(std::array::from_fn(|at| field[1 + at])))),
            _ => Content::Inline(&field[1..]),
        }
    }
}

pub(crate) fn pointer(blob: BlobId) -> [u8; POINTER_BYTES] {
    let mut field = [OUT_OF_LINE; POINTER_BYTES];
    field[1..].copy_from_slice(&blob.0.to_bytes());
    field
}

#[inline]
fn put<const N: usize>(bytes: [u8; N], out: &mut Vec<u8>) {
    out.extend_from_slice(&bytes);
}

/// `bytes` is at most 4 GB long.
#[inline(always)]
pub(crate) fn put_string(bytes: &[u8], out: &mut Vec<u8>) {
    match bytes {
        // Flags and codes are common, and not worth a call to `memcpy`.
        &[only] => return put([1, only], out),
        _ if bytes.len() < usize::from(LENGTH_16) => out.push(bytes.len() as u8),
        _ => put_long_length(bytes.len(), out),
    }
    out.extend_from_slice(bytes);
}

fn put_long_length(len: usize, out: &mut Vec<u8>) {
    if let Ok(len) = u16::try_from(len) {
        out.push(LENGTH_16);
        put(len.to_le_bytes(), out);
    } else {
        out.push(LENGTH_32);
        put(u32::try_from(len).expect("values are at most 1 GB long").to_le_bytes(), out);
    }
}

#[inline]
fn put_checked(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if bytes.len() > MAX_VALUE_BYTES {
        return Err(Error::new(spatedb_error::SqlState::PROGRAM_LIMIT_EXCEEDED, "value is too big to store")
            .detail(format!("It has {} bytes, and the limit is {MAX_VALUE_BYTES}.", bytes.len())));
    }
    put_string(bytes, out);
    Ok(())
}

fn put_general(value: &Value, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    out.push(0);
    value.store(out);
    match u8::try_from(out.len() - start - 1) {
        Ok(len) if len < LENGTH_16 => out[start] = len,
        _ => put_checked(&out.split_off(start)[1..], out)?,
    }
    Ok(())
}

#[inline]
pub(crate) fn put_scaled(scaled: i64, out: &mut Vec<u8>) {
    write_scaled(scaled, |bytes, len| {
        put(bytes, out);
        out.truncate(out.len() - bytes.len() + len);
    });
}

/// Gives `write` words, each with how many of its bytes count. Zero stands for NaN, so `scaled` is above `i64::MIN`.
///
/// The first byte's trailing zeroes count the bytes that follow it, so a reader skips the number without a loop.
#[inline(always)]
pub(crate) fn write_scaled(scaled: i64, mut write: impl FnMut([u8; 8], usize)) {
    let number = (scaled << 1 ^ scaled >> 63) as u64 + 1;
    let more = number.ilog2() as usize / 7;
    if more < 8 {
        write(((number << 1 | 1) << more).to_le_bytes(), 1 + more);
    } else {
        write([0; 8], 1);
        write(number.to_le_bytes(), 8);
    }
}

/// `None` for NaN.
#[inline]
pub(crate) fn scaled(field: &[u8]) -> Option<i64> {
    varint(field).checked_sub(1).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

#[inline]
fn varint(field: &[u8]) -> u64 {
    match field.split_last_chunk() {
        Some(([_], number)) => u64::from_le_bytes(*number),
        _ => field.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)) >> field.len(),
    }
}

#[inline]
pub(crate) fn trim_blanks(mut bytes: &[u8]) -> &[u8] {
    if bytes.last() != Some(&b' ') {
        return bytes;
    }
    while let Some((rest, b"        ")) = bytes.split_last_chunk() {
        bytes = rest;
    }
    while let [rest @ .., b' '] = bytes {
        bytes = rest;
    }
    bytes
}

fn pad(bytes: &[u8], chars: usize) -> Option<Text> {
    let held = if bytes.is_ascii() { bytes.len() } else { str::from_utf8(bytes).ok()?.chars().count() };
    let len = bytes.len() + chars.saturating_sub(held);
    let (mut short, mut long) = ([b' '; 128], Vec::new());
    let padded = short.get_mut(..len).unwrap_or_else(|| {
        long.resize(len, b' ');
        &mut long
    });
    padded[..bytes.len()].copy_from_slice(bytes);
    str::from_utf8(padded).ok().map(Text::new)
}

#[cold]
pub(crate) fn damaged() -> Error {
    Error::corrupt("stored row does not match the columns of its table")
}
