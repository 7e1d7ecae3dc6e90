//! How a record is framed in the log.
//!
//! ```text
//!  0        3     4            6          10
//!  | length | lag | head check | checksum | body ...
//! ```
//!
//! Both checks cover the record's position and a salt that changes at every start. So a record is valid only where and
//! when it was written: not in a recycled segment, and not past a hole that a later run has filled in part.
//!
//! `lag` bounds how far the durable point was behind the record. A valid record past a hole thereby tells a torn tail
//! from damage to bytes that were once safe, and the head check makes searching for one cheap.

use crate::lsn::Lsn;
use crate::salt::{Salt, mix};

pub const HEADER: usize = 10;
/// The longest record, header included.
pub const MAX_RECORD: usize = 128 << 10;

/// Rounds up to a number with three bits of mantissa and five of exponent, the largest of which means "unknown".
fn encode_lag(lag: u64) -> u8 {
    let shift = (u64::BITS - lag.leading_zeros()).saturating_sub(4);
    let code = lag.div_ceil(1 << shift) + 8 * u64::from(shift);
    u8::try_from(code).unwrap_or(u8::MAX)
}

fn decode_lag(code: u8) -> u64 {
    match code {
        0..16 => code.into(),
        u8::MAX => u64::MAX,
        _ => u64::from(8 + code % 8) << (code / 8 - 1),
    }
}

/// The head check and the checksum.
fn checks(salt: Salt, position: Lsn, head: u32, body_crc: u32) -> (u16, u32) {
    let keyed = mix(salt.at(position) ^ u64::from(head));
    ((keyed >> 32) as u16, keyed as u32 ^ body_crc)
}

/// The part of sealing that needs no position, and so is done before reserving one.
pub fn body_crc(record: &[u8]) -> u32 {
    crc32fast::hash(&record[HEADER..])
}

/// Fills in the header of a record.
pub fn seal(record: &mut [u8], body_crc: u32, salt: Salt, position: Lsn, durable: Lsn) {
    let head = record.len() as u32 | u32::from(encode_lag(position.0 - durable.0)) << 24;
    let (head_check, checksum) = checks(salt, position, head, body_crc);
    record[..4].copy_from_slice(&head.to_le_bytes());
    record[4..6].copy_from_slice(&head_check.to_le_bytes());
    record[6..HEADER].copy_from_slice(&checksum.to_le_bytes());
}

pub struct Frame {
    pub length: usize,
    /// The log was durable at least this far when the record was written.
    pub durable: Lsn,
}

/// The length that a record claims.
#[inline]
pub fn length(bytes: &[u8]) -> Option<usize> {
    bytes.first_chunk().map(|&[a, b, c]| u32::from_le_bytes([a, b, c, 0]) as usize)
}

/// The valid record that `bytes` starts with, if any.
#[inline]
pub fn open(bytes: &[u8], salt: Salt, position: Lsn) -> Option<Frame> {
    let &[a, b, c, lag, d, e, f, g, h, i] = bytes.first_chunk::<HEADER>()?;
    let length = length(bytes)?;
    if !(HEADER..=MAX_RECORD).contains(&length) {
        return None;
    }
    let (head_check, checksum) = checks(salt, position, u32::from_le_bytes([a, b, c, lag]), 0);
    let valid = head_check == u16::from_le_bytes([d, e])
        && checksum ^ body_crc(bytes.get(..length)?) == u32::from_le_bytes([f, g, h, i]);
    valid.then(|| Frame { length, durable: Lsn(position.0.saturating_sub(decode_lag(lag))) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lag_is_rounded_up_by_at_most_an_eighth() {
        for lag in (0..5000).chain((12..33).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1])) {
            assert!((lag..=lag + lag / 8).contains(&decode_lag(encode_lag(lag))), "{lag}");
        }
        assert_eq!(decode_lag(encode_lag(1 << 40)), u64::MAX);
    }

    #[test]
    fn a_record_is_valid_only_whole_and_in_its_place() {
        let (salt, position) = (Salt::new(1, 2), Lsn(5000));
        let mut record = [7; 40];
        let crc = body_crc(&record);
        seal(&mut record, crc, salt, position, Lsn(4992));
        assert_eq!(open(&record, salt, position).map(|frame| (frame.length, frame.durable)), Some((40, Lsn(4992))));
        assert!(open(&record, salt, Lsn(5001)).is_none());
        assert!(open(&record, Salt::new(1, 3), position).is_none());
        for bit in 0..record.len() * 8 {
            let mut damaged = record;
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(open(&damaged, salt, position).is_none());
        }
    }
}
