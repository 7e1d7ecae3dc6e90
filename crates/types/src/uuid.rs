//! `uuid`.

use std::sync::atomic::{AtomicI64, Ordering};

use spatedb_error::{Error, Result};

use crate::datetime::{self, UNIX_EPOCH_MICROS};
use crate::errors::invalid_syntax;
use crate::scan::{self, Append};
use crate::{Args, Builder, Value};

/// Braces may surround it, and a hyphen may follow any group of four digits.
pub fn parse(text: &str) -> Result<[u8; 16]> {
    let read = || {
        let mut rest = text.strip_prefix('{').map_or(Some(text), |inner| inner.strip_suffix('}'))?.as_bytes();
        let mut uuid = [0; 16];
        for (index, byte) in uuid.iter_mut().enumerate() {
            if index > 0 && index % 2 == 0 {
                rest = rest.strip_prefix(b"-").unwrap_or(rest);
            }
            let pair = rest.split_off(..2)?;
            *byte = scan::hex_digit(pair[0])? << 4 | scan::hex_digit(pair[1])?;
        }
        rest.is_empty().then_some(uuid)
    };
    read().ok_or_else(|| invalid_syntax("uuid", text))
}

pub fn write(uuid: &[u8; 16], out: &mut Vec<u8>) {
    for group in [0..4, 4..6, 6..8, 8..10, 10..16] {
        out.hex(&uuid[group]);
        out.push(b'-');
    }
    out.pop();
}

pub fn declare(b: &mut Builder) {
    b.function("gen_random_uuid() -> uuid", |_| generate(4, None)).volatile();
    b.function("uuidv4() -> uuid", |_| generate(4, None)).volatile();
    b.function("uuidv7() -> uuid", time_ordered).volatile();
    b.function("uuidv7(shift interval) -> uuid", time_ordered).volatile();
    b.function("uuid_extract_version(uuid) -> int2", |a| Ok(version(bits(a)).map(i16::from).into()));
    b.function("uuid_extract_timestamp(uuid) -> timestamptz", |a| {
        Ok(timestamp(bits(a)).map(Value::TimestampTz).into())
    });
}

fn bits(a: &Args) -> u128 {
    if let Value::Uuid(bytes) = a[0] { u128::from_be_bytes(bytes) } else { a.mismatch(0) }
}

/// Random but for the version, the variant and perhaps the first half.
fn generate(version: u8, first_half: Option<u64>) -> Result<Value> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|_| Error::internal("could not generate random values"))?;
    if let Some(half) = first_half {
        bytes[..8].copy_from_slice(&half.to_be_bytes());
    }
    bytes[6] = bytes[6] & 0x0f | version << 4;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok(Value::Uuid(bytes))
}

/// Version 7, with twelve bits for the fraction of a millisecond. Each is later than the one before.
fn time_ordered(a: &Args) -> Result<Value> {
    static LATEST: AtomicI64 = AtomicI64::new(0);
    LATEST.fetch_max(datetime::now(), Ordering::Relaxed);
    let mut time = LATEST.fetch_add(1, Ordering::Relaxed);
    if !a.is_empty() {
        time = datetime::add_interval(time, a.interval(0), Some(a.zone()))?;
    }
    let micros = time.wrapping_add(UNIX_EPOCH_MICROS) as u64;
    generate(7, Some(((micros / 1000) << 16) | (micros % 1000 * 4096 / 1000)))
}

/// `None` unless it is of the variant that RFC 9562 describes.
fn version(uuid: u128) -> Option<u8> {
    (uuid >> 62 & 3 == 2).then_some((uuid >> 76) as u8 & 15)
}

fn timestamp(uuid: u128) -> Option<i64> {
    /// From 1582-10-15, where version 1 counts from, to 2000.
    const GREGORIAN_MICROS: i64 = 152_384 * datetime::DAY;
    let half = (uuid >> 64) as u64;
    match version(uuid)? {
        1 => Some(((half & 0xfff) << 48 | (half >> 16 & 0xffff) << 32 | half >> 32) as i64 / 10 - GREGORIAN_MICROS),
        7 => Some((half >> 16) as i64 * 1000 - UNIX_EPOCH_MICROS),
        _ => None,
    }
}
