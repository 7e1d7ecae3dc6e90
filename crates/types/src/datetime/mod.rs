//! Dates, times, intervals and time zones.
//!
//! Dates and timestamps count from 2000-01-01 in the proleptic Gregorian calendar, and span what PostgreSQL's do.
//! The extremes of their integers stand for the infinities.

mod arithmetic;
mod calendar;
mod decode;
mod digits;
mod fields;
mod functions;
mod interval;
mod interval_input;
mod lexer;
mod output;
mod words;
mod zone;

use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use spatedb_error::{Error, Result};

pub(crate) use arithmetic::add_interval;
pub(crate) use calendar::{Civil, Clock};
pub use interval::Interval;
pub(crate) use interval::IntervalModifier;
pub(crate) use lexer::Fault;
pub(crate) use output::{to_iso_8601, write};
pub(crate) use words::{MONTHS, WEEKDAYS};
pub use zone::TimeZone;

use crate::errors::{bail, error};
use crate::scan::Wire;
use crate::{Builder, Context, Kind, Type, Value};

/// Microseconds from 1970 to 2000, which timestamps count from.
pub const UNIX_EPOCH_MICROS: i64 = 946_684_800_000_000;

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
/// The most digits in a fraction of a second.
pub(crate) const MAX_PRECISION: i32 = 6;

/// The Julian day of 2000-01-01.
pub(crate) const JULIAN_EPOCH: i64 = 2_451_545;
/// From 4714-11-24 BC to the end of 5874897.
const DATES: Range<i64> = -JULIAN_EPOCH..2_145_031_949;
/// From the same day to the end of 294276.
const TIMESTAMPS: Range<i64> = -JULIAN_EPOCH * DAY..106_751_983 * DAY;
/// An offset from Greenwich is under this many seconds.
const OFFSET_LIMIT: i32 = 16 * 3600;

/// The function that `local_bound` is to SQL. No statement can write a call, since none has values of these types.
pub const LOCAL_BOUND_FUNCTION: &str = "spatedb_local_bound(internal, internal)";

/// The local time of an instant, moved by some days. Beyond the range of timestamps it is an infinity if it was moved
/// that way, and otherwise the end of the range.
fn local_bound(instant: i64, days: i64, zone: &TimeZone) -> i64 {
    if is_infinite(instant) {
        return instant;
    }
    match zone.wall_clock(instant).saturating_add(days * DAY) {
        bound if bound >= TIMESTAMPS.end && days > 0 => infinity(false),
        bound if bound < TIMESTAMPS.start && days < 0 => infinity(true),
        bound => bound.clamp(TIMESTAMPS.start, TIMESTAMPS.end - 1),
    }
}

/// The clock, in the units of [`crate::Value::TimestampTz`].
pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64) - UNIX_EPOCH_MICROS
}

pub(crate) fn is_infinite(timestamp: i64) -> bool {
    timestamp == i64::MIN || timestamp == i64::MAX
}

fn is_infinite_date(date: i32) -> bool {
    date == i32::MIN || date == i32::MAX
}

fn infinity(negative: bool) -> i64 {
    if negative { i64::MIN } else { i64::MAX }
}

#[cold]
fn out_of_range(what: &str) -> Error {
    error!(DATETIME_VALUE_OUT_OF_RANGE, "{what} out of range")
}

pub(crate) fn checked_date(days: i64) -> Result<i32> {
    if DATES.contains(&days) { Ok(days as i32) } else { Err(out_of_range("date")) }
}

pub(crate) fn checked_timestamp(micros: Option<i64>) -> Result<i64> {
    micros.filter(|micros| TIMESTAMPS.contains(micros)).ok_or_else(|| out_of_range("timestamp"))
}

/// A day and a time within it as one number, which may still be out of a timestamp's range.
pub(crate) fn join(days: i64, time: i64) -> Option<i64> {
    days.checked_mul(DAY)?.checked_add(time)
}

pub(crate) fn date_to_timestamp(date: i32) -> Result<i64> {
    if is_infinite_date(date) {
        return Ok(infinity(date < 0));
    }
    checked_timestamp(join(date.into(), 0))
        .map_err(|_| error!(DATETIME_VALUE_OUT_OF_RANGE, "date out of range for timestamp"))
}

pub(crate) fn timestamp_to_date(timestamp: i64) -> i32 {
    match timestamp {
        i64::MIN => i32::MIN,
        i64::MAX => i32::MAX,
        _ => timestamp.div_euclid(DAY) as i32,
    }
}

/// Places dates and timestamps on one line, though the dates reach further.
pub(crate) fn date_position(date: i32) -> i128 {
    if is_infinite_date(date) { timestamp_position(infinity(date < 0)) } else { i128::from(date) * i128::from(DAY) }
}

pub(crate) fn timestamp_position(timestamp: i64) -> i128 {
    i128::from(timestamp) << if is_infinite(timestamp) { 32 } else { 0 }
}

/// Rounds microseconds to that many decimals of a second, a half away from zero.
pub(crate) fn round_to_precision(micros: i64, precision: i32) -> i64 {
    if is_infinite(micros) || precision >= MAX_PRECISION {
        return micros;
    }
    let unit = 10i64.pow((MAX_PRECISION - precision) as u32);
    micros.saturating_add(micros.signum() * unit / 2) / unit * unit
}

pub(crate) fn parse(text: &str, ty: Type, cx: &dyn Context) -> Result<Value> {
    let quick = match ty.kind() {
        Kind::Interval => {
            return interval_input::parse(text, ty.modifier(), cx.settings().interval_style).map(Value::from);
        }
        Kind::Date => crate::fast::date(text.as_bytes()).map(Value::Date),
        Kind::Timestamp => crate::fast::timestamp(text.as_bytes()).map(Value::Timestamp),
        _ => None,
    };
    quick.map_or_else(|| decode::parse(text, ty.kind(), cx), Ok)
}

pub(crate) fn receive(wire: &mut Wire, kind: Kind) -> Result<Value> {
    let time = |micros| if (0..=DAY).contains(&micros) { Ok(micros) } else { Err(out_of_range("time")) };
    let timestamp = |micros| if is_infinite(micros) { Ok(micros) } else { checked_timestamp(Some(micros)) };
    Ok(match kind {
        Kind::Date => match wire.i32()? {
            date if is_infinite_date(date) => Value::Date(date),
            date => Value::Date(checked_date(date.into())?),
        },
        Kind::Time => Value::Time(time(wire.i64()?)?),
        Kind::TimeTz => match (time(wire.i64()?)?, wire.i32()?) {
            (micros, west) if west.saturating_abs() < OFFSET_LIMIT => Value::TimeTz(micros, -west),
            _ => bail!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range"),
        },
        Kind::Timestamp => Value::Timestamp(timestamp(wire.i64()?)?),
        Kind::TimestampTz => Value::TimestampTz(timestamp(wire.i64()?)?),
        _ => Interval { micros: wire.i64()?, days: wire.i32()?, months: wire.i32()? }.into(),
    })
}

pub(crate) fn declare(b: &mut Builder) {
    arithmetic::declare(b);
    fields::declare(b);
    functions::declare(b);
    b.function(&format!("{LOCAL_BOUND_FUNCTION} -> timestamp"), |a| {
        Ok(Value::Timestamp(local_bound(a.micros(0), a.int(1), a.zone())))
    })
    .stable();
}

impl crate::Args<'_> {
    pub(crate) fn date(&self, index: usize) -> i32 {
        if let Value::Date(date) = self[index] { date } else { self.mismatch(index) }
    }

    /// Of a time or a timestamp, with or without a zone.
    pub(crate) fn micros(&self, index: usize) -> i64 {
        match self[index] {
            Value::Time(micros) | Value::TimeTz(micros, _) | Value::Timestamp(micros) | Value::TimestampTz(micros) => {
                micros
            }
            _ => self.mismatch(index),
        }
    }

    pub(crate) fn interval(&self, index: usize) -> Interval {
        if let Value::Interval(interval) = self[index] { interval } else { self.mismatch(index) }
    }

    /// The session's time zone.
    pub(crate) fn zone(&self) -> &TimeZone {
        &self.cx.settings().time_zone
    }

    /// The zone that an optional argument names, or else the session's.
    fn zone_at(&self, index: usize) -> Result<TimeZone> {
        match self.get(index).and_then(Value::as_str) {
            Some(name) => TimeZone::lookup(name, self.zone()),
            None => Ok(self.zone().clone()),
        }
    }
}
