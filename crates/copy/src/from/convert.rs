//! Converters from a field's bytes straight to their stored form, chosen once for each column.
//!
//! A converter knows only the usual spellings of its type. It declines the rest, valid or not, to the type's general
//! reader, which has the last word and the error message.

use spatedb_table::{Codec, FieldSink};
use spatedb_types::fast::{self, TimestampTzReader};
use spatedb_types::{Kind, TimeZone, Type};

use crate::options::Format;

pub(super) enum Converter {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Date,
    Timestamp,
    TimestampTz(Box<TimestampTzReader>),
    Uuid,
    Scaled {
        precision: u32,
        scale: u32,
    },
    Text {
        max_chars: usize,
    },
    Padded {
        max_chars: usize,
    },
    /// A binary number of which every bit pattern is valid.
    BigEndian {
        width: usize,
    },
    BinaryText {
        max_chars: usize,
    },
    BinaryBytes,
    /// Declines everything.
    General,
}

impl Converter {
    pub fn new(ty: Type, format: Format, zone: &TimeZone) -> Self {
        let (max_chars, codec) = (ty.max_length().unwrap_or(usize::MAX), Codec::of(ty));
        let is_text = matches!(ty.kind(), Kind::Text | Kind::Varchar);
        let keeps_microseconds = matches!(ty.modifier(), -1 | 6);
        match (format, codec) {
            _ if ty.is_domain() => Self::General,
            (Format::Binary, Codec::Int2) => Self::BigEndian { width: 2 },
            (Format::Binary, Codec::Int4 | Codec::Float4) => Self::BigEndian { width: 4 },
            (Format::Binary, Codec::Int8 | Codec::Float8) => Self::BigEndian { width: 8 },
            (Format::Binary, Codec::Text) if is_text => Self::BinaryText { max_chars },
            (Format::Binary, Codec::Bytea) => Self::BinaryBytes,
            (Format::Binary, _) => Self::General,
            (_, Codec::Bool) => Self::Bool,
            (_, Codec::Int2) => Self::Int2,
            (_, Codec::Int4) => Self::Int4,
            (_, Codec::Int8) => Self::Int8,
            (_, Codec::Float4) => Self::Float4,
            (_, Codec::Float8) => Self::Float8,
            (_, Codec::Date) => Self::Date,
            (_, Codec::Timestamp) if keeps_microseconds => Self::Timestamp,
            (_, Codec::TimestampTz) if keeps_microseconds => Self::TimestampTz(Box::new(TimestampTzReader::new(zone))),
            (_, Codec::Uuid) => Self::Uuid,
            (_, Codec::Scaled { scale }) => {
                ty.precision_and_scale().map_or(Self::General, |(precision, _)| Self::Scaled { precision, scale })
            }
            (_, Codec::Text) if is_text => Self::Text { max_chars },
            (_, Codec::Padded { .. }) => Self::Padded { max_chars },
            _ => Self::General,
        }
    }

    /// Adds the next column to `row`, or declines. The field is the first `len` bytes of `ahead`, and in text and CSV is
    /// known to be UTF-8.
    #[inline(always)]
    pub fn convert(&mut self, ahead: &[u8], len: usize, row: &mut impl FieldSink) -> Option<()> {
        let bytes = ahead.get(..len)?;
        match self {
            Self::Bool => row.fixed([u8::from(fast::boolean(bytes)?)]),
            Self::Int2 => row.fixed(i16::try_from(fast::int(bytes)?).ok()?.to_le_bytes()),
            Self::Int4 => row.fixed(i32::try_from(fast::int(bytes)?).ok()?.to_le_bytes()),
            Self::Int8 => row.fixed(fast::int(bytes)?.to_le_bytes()),
            Self::Float4 => row.fixed(fast::float4(bytes)?.to_le_bytes()),
            Self::Float8 => row.fixed(fast::float8(bytes)?.to_le_bytes()),
            Self::Date => row.fixed(fast::date(bytes)?.to_le_bytes()),
            Self::Timestamp => row.fixed(fast::timestamp(bytes)?.to_le_bytes()),
            Self::TimestampTz(reader) => row.fixed(reader.read(bytes)?.to_le_bytes()),
            Self::Uuid => row.fixed(fast::uuid(bytes)?),
            Self::Scaled { precision, scale } => row.scaled(fast::scaled(bytes, *precision, *scale)?),
            Self::Text { max_chars } => row.string(ahead, within(bytes, *max_chars)?),
            Self::Padded { max_chars } => row.padded(ahead, within(bytes, *max_chars)?),
            Self::BigEndian { width: 2 } => row.fixed(reversed::<2>(bytes)?),
            Self::BigEndian { width: 4 } => row.fixed(reversed::<4>(bytes)?),
            Self::BigEndian { .. } => row.fixed(reversed::<8>(bytes)?),
            Self::BinaryText { max_chars } => {
                row.string(ahead, within(spatedb_types::utf8(bytes).ok()?.as_bytes(), *max_chars)?)
            }
            Self::BinaryBytes => row.string(ahead, len),
            Self::General => return None,
        }
        Some(())
    }
}

/// The text's length in bytes, unless it has too many characters.
#[inline(always)]
fn within(text: &[u8], max_chars: usize) -> Option<usize> {
    (text.len() <= max_chars || count_chars(text) <= max_chars).then_some(text.len())
}

#[inline(never)]
fn count_chars(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

#[inline]
fn reversed<const N: usize>(bytes: &[u8]) -> Option<[u8; N]> {
    let mut number: [u8; N] = bytes.try_into().ok()?;
    number.reverse();
    Some(number)
}
