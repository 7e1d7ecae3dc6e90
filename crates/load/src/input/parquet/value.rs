//! Parquet's types, and their values in PostgreSQL's spelling.

use std::fmt::Display;
use std::io::Write;

use num_bigint::{BigInt, Sign};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;
use spatedb_error::{Error, Result};

use crate::console::quoted;
use crate::input::Origin;
use crate::value::date::{NANOS_PER_DAY, write_clock, write_day, write_instant};

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
/// The most that a `numeric` column can declare.
const MAX_PRECISION: i32 = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Boolean,
    Signed(&'static str),
    Unsigned(&'static str),
    Float(&'static str),
    Decimal { precision: i32, scale: i32 },
    Date,
    Time { nanos_per_unit: i128 },
    Timestamp { nanos_per_unit: i128, is_utc: bool },
    Interval,
    Text,
    Json,
    Uuid,
    Bytes,
}

impl Meaning {
    pub fn of(column: &ColumnDescriptor) -> Result<Self> {
        use ConvertedType as Old;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        Ok(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Timestamp(of)), ..) => {
                Self::Timestamp { nanos_per_unit: nanos(&of.unit), is_utc: of.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(of)), ..) => Self::Time { nanos_per_unit: nanos(&of.unit) },
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) | (.., Physical::FLOAT) => Self::Float("real"),
            (Some(LogicalType::Unknown), ..) | (_, Old::UTF8 | Old::ENUM, _) => Self::Text,
            (_, Old::JSON, _) => Self::Json,
            (_, Old::DECIMAL, _) if column.type_precision() > MAX_PRECISION => {
                let name = quoted(column.name());
                return Err(Error::unsupported(format!("a precision above {MAX_PRECISION}, as column {name} has,")));
            }
            (_, Old::DECIMAL, _) => Self::Decimal { precision: column.type_precision(), scale: column.type_scale() },
            (_, Old::DATE, _) => Self::Date,
            (_, Old::TIME_MILLIS, _) => Self::Time { nanos_per_unit: 1_000_000 },
            (_, Old::TIME_MICROS, _) => Self::Time { nanos_per_unit: 1000 },
            (_, Old::TIMESTAMP_MILLIS, _) => Self::Timestamp { nanos_per_unit: 1_000_000, is_utc: true },
            (_, Old::TIMESTAMP_MICROS, _) => Self::Timestamp { nanos_per_unit: 1000, is_utc: true },
            (_, Old::INTERVAL, _) => Self::Interval,
            (_, Old::INT_8 | Old::INT_16 | Old::UINT_8, _) => Self::Signed("smallint"),
            (_, Old::UINT_32, _) => Self::Unsigned("bigint"),
            (_, Old::UINT_64, _) => Self::Unsigned("numeric(20,0)"),
            (.., Physical::BOOLEAN) => Self::Boolean,
            (.., Physical::INT32) => Self::Signed("integer"),
            (.., Physical::INT64) => Self::Signed("bigint"),
            (.., Physical::INT96) => Self::Timestamp { nanos_per_unit: 1, is_utc: false },
            (.., Physical::DOUBLE) => Self::Float("double precision"),
            (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Self::Bytes,
        })
    }

    pub fn sql_type(self) -> String {
        let name = match self {
            Self::Decimal { precision, scale } => return format!("numeric({precision},{scale})"),
            Self::Signed(name) | Self::Unsigned(name) | Self::Float(name) => name,
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Time { .. } => "time",
            Self::Timestamp { is_utc: true, .. } => "timestamptz",
            Self::Timestamp { .. } => "timestamp",
            Self::Interval => "interval",
            Self::Text => "text",
            Self::Json => "jsonb",
            Self::Uuid => "uuid",
            Self::Bytes => "bytea",
        };
        name.to_owned()
    }

    pub fn origin(self) -> Origin {
        match self {
            Self::Text => Origin::String,
            Self::Json => Origin::Json,
            _ => Origin::Exact,
        }
    }

    /// Whether JSON can hold this value without quotes.
    pub fn is_json_literal(self, text: &[u8]) -> bool {
        match self {
            Self::Float(_) => text.last().is_some_and(u8::is_ascii_digit),
            _ => matches!(self, Self::Boolean | Self::Signed(_) | Self::Unsigned(_) | Self::Decimal { .. }),
        }
    }
}

/// A value as it is stored. `None` if it cannot have that meaning.
pub trait Stored {
    fn write(&self, meaning: Meaning, out: &mut Vec<u8>) -> Option<()>;
}

fn display(value: impl Display, out: &mut Vec<u8>) -> Option<()> {
    write!(out, "{value}").ok()
}

impl Stored for bool {
    fn write(&self, _: Meaning, out: &mut Vec<u8>) -> Option<()> {
        display(self, out)
    }
}

impl Stored for i32 {
    fn write(&self, meaning: Meaning, out: &mut Vec<u8>) -> Option<()> {
        match meaning {
            Meaning::Unsigned(_) => display(self.cast_unsigned(), out),
            Meaning::Date if self.unsigned_abs() == i32::MAX.unsigned_abs() => infinity(*self < 0, out),
            _ => Stored::write(&i64::from(*self), meaning, out),
        }
    }
}

impl Stored for i64 {
    fn write(&self, meaning: Meaning, out: &mut Vec<u8>) -> Option<()> {
        match meaning {
            Meaning::Unsigned(_) => return display(self.cast_unsigned(), out),
            Meaning::Decimal { scale, .. } => return decimal(*self < 0, self.unsigned_abs(), scale, out),
            Meaning::Date => write_day(*self, out),
            Meaning::Time { nanos_per_unit } => write_clock(i128::from(*self) * nanos_per_unit, out),
            Meaning::Timestamp { .. } if self.unsigned_abs() == i64::MAX as u64 => return infinity(*self < 0, out),
            Meaning::Timestamp { nanos_per_unit, is_utc } => {
                write_instant(i128::from(*self) * nanos_per_unit, is_utc, out)
            }
            _ => return display(self, out),
        }
        Some(())
    }
}

impl Stored for Int96 {
    fn write(&self, _: Meaning, out: &mut Vec<u8>) -> Option<()> {
        let &[low, high, day] = self.data() else { return None };
        let days = i128::from(day.cast_signed()) - JULIAN_DAY_OF_1970;
        write_instant(
            days * NANOS_PER_DAY + i128::from((u64::from(high) << 32 | u64::from(low)).cast_signed()),
            false,
            out,
        );
        Some(())
    }
}

impl Stored for f32 {
    fn write(&self, _: Meaning, out: &mut Vec<u8>) -> Option<()> {
        write!(out, "{self:?}").ok()
    }
}

impl Stored for f64 {
    fn write(&self, _: Meaning, out: &mut Vec<u8>) -> Option<()> {
        write!(out, "{self:?}").ok()
    }
}

impl Stored for FixedLenByteArray {
    fn write(&self, meaning: Meaning, out: &mut Vec<u8>) -> Option<()> {
        Stored::write(&**self, meaning, out)
    }
}

impl Stored for ByteArray {
    fn write(&self, meaning: Meaning, out: &mut Vec<u8>) -> Option<()> {
        let bytes = self.data();
        match meaning {
            Meaning::Text | Meaning::Json => out.write_all(bytes).ok(),
            Meaning::Float(_) => {
                Stored::write(&half::f16::from_le_bytes(bytes.try_into().ok()?).to_f32(), meaning, out)
            }
            Meaning::Decimal { scale, .. } => {
                let value = BigInt::from_signed_bytes_be(bytes);
                decimal(value.sign() == Sign::Minus, value.magnitude(), scale, out)
            }
            Meaning::Interval => {
                let (&[months, days, millis], []) = bytes.as_chunks() else { return None };
                let [months, days, millis] = [months, days, millis].map(u32::from_le_bytes);
                write!(out, "{months} months {days} days {millis} milliseconds").ok()
            }
            Meaning::Uuid => bytes.iter().enumerate().try_for_each(|(index, byte)| {
                write!(out, "{}{byte:02x}", if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" }).ok()
            }),
            _ => {
                out.extend_from_slice(b"\\x");
                bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}").ok())
            }
        }
    }
}

/// DuckDB stores an infinite date or timestamp as the greatest number, or as its negative.
fn infinity(is_negative: bool, out: &mut Vec<u8>) -> Option<()> {
    display(if is_negative { "-infinity" } else { "infinity" }, out)
}

fn decimal(is_negative: bool, magnitude: impl Display, scale: i32, out: &mut Vec<u8>) -> Option<()> {
    let scale = usize::try_from(scale).ok()?;
    write!(out, "{}{magnitude:0width$}", if is_negative { "-" } else { "" }, width = scale + 1).ok()?;
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
    Some(())
}
