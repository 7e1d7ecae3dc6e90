//! Dates, times, intervals and time zones.

use std::time::{SystemTime, UNIX_EPOCH};

/// Microseconds from 1970 to 2000, which timestamps count from.
pub const UNIX_EPOCH_MICROS: i64 = 946_684_800_000_000;

/// The clock, in the units of [`crate::Value::TimestampTz`].
pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64) - UNIX_EPOCH_MICROS
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

#[derive(Clone, Debug)]
pub struct TimeZone(String);

impl TimeZone {
    pub fn utc() -> Self {
        Self("UTC".into())
    }

    /// Reads a value of the `TimeZone` setting: a name, a POSIX rule, a number of hours or `INTERVAL '...'`.
    pub fn parse(_setting: &str) -> Option<Self> {
        todo!()
    }

    /// As `SHOW TimeZone` gives it.
    pub fn name(&self) -> &str {
        &self.0
    }
}
