//! Converters from raw bytes for bulk loads.
//!
//! Each reads only the usual spelling of its type, and returns `None` for anything else, valid or not. The caller then
//! falls back on [`crate::read_text`], which has the last word and the error message. The input need not be UTF-8.

use crate::TimeZone;

/// The caller checks the range of a narrower type.
pub fn int(_bytes: &[u8]) -> Option<i64> {
    todo!()
}

pub fn boolean(_bytes: &[u8]) -> Option<bool> {
    todo!()
}

/// A `numeric(precision, scale)` times `10^scale`. The precision is at most 18.
pub fn scaled(_bytes: &[u8], _precision: u32, _scale: u32) -> Option<i64> {
    todo!()
}

pub fn float4(_bytes: &[u8]) -> Option<f32> {
    todo!()
}

pub fn float8(_bytes: &[u8]) -> Option<f64> {
    todo!()
}

pub fn date(_bytes: &[u8]) -> Option<i32> {
    todo!()
}

/// A `timestamp` with no modifier, or one of 6.
pub fn timestamp(_bytes: &[u8]) -> Option<i64> {
    todo!()
}

pub fn uuid(_bytes: &[u8]) -> Option<[u8; 16]> {
    todo!()
}

/// Reads `timestamptz` values, remembering the span over which the zone's last offset holds.
#[derive(Clone, Debug)]
pub struct TimestampTzReader(TimeZone);

impl TimestampTzReader {
    pub fn new(zone: &TimeZone) -> Self {
        Self(zone.clone())
    }

    pub fn read(&mut self, _bytes: &[u8]) -> Option<i64> {
        todo!("{:?}", self.0)
    }
}
