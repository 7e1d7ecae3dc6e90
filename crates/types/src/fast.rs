//! Converters from raw bytes for bulk loads.
//!
//! Each reads only the usual spelling of its type, and returns `None` for anything else, valid or not. The caller then
//! falls back on [`crate::read_text`], which has the last word and the error message. The input need not be UTF-8.

use std::ops::Range;

use crate::datetime::{Civil, DAY, SECOND};
use crate::{TimeZone, scan};

/// As many digits as always fit an `i64`.
const MAX_DIGITS: usize = 18;

const POWERS_OF_TEN: [u64; MAX_DIGITS + 1] = {
    let mut powers = [0; MAX_DIGITS + 1];
    let mut exponent = 0;
    while exponent <= MAX_DIGITS {
        powers[exponent] = 10u64.pow(exponent as u32);
        exponent += 1;
    }
    powers
};

#[inline]
fn split_minus(bytes: &[u8]) -> (i64, &[u8]) {
    match bytes {
        [b'-', rest @ ..] => (-1, rest),
        _ => (1, bytes),
    }
}

/// Reads at most 19 digits.
#[inline(always)]
fn digits(bytes: &[u8]) -> Option<u64> {
    match bytes.len() {
        0 => Some(0),
        1..=8 => few_digits(bytes),
        _ => many_digits(bytes),
    }
}

#[inline(never)]
fn many_digits(bytes: &[u8]) -> Option<u64> {
    let (front, back) = bytes.split_last_chunk::<8>()?;
    Some(digits(front)? * POWERS_OF_TEN[8] + few_digits(back)?)
}

/// Reads one to eight digits at once. A loop would end at a place that the processor cannot foresee.
#[inline(always)]
fn few_digits(bytes: &[u8]) -> Option<u64> {
    let (len, byte) = (bytes.len(), |at: usize| u64::from(bytes[at]) << (8 * at));
    // The pieces may overlap, and then agree.
    let text = match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(first), Some(last)) => {
            u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4))
        }
        _ => byte(0) | byte(len / 2) | byte(len - 1),
    };
    leading_digits(text.to_le_bytes(), len)
}

/// Reads the first `len` of these bytes, from one to eight.
#[inline(always)]
pub fn leading_digits(text: [u8; 8], len: usize) -> Option<u64> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let word = (u64::from_le_bytes(text) ^ (ONES * u64::from(b'0'))) << (64 - 8 * len);
    if (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80) != 0 {
        return None;
    }
    // Each product adds a number, scaled, to its right neighbour.
    let pairs = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    Some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// The caller checks the range of a narrower type.
#[inline(always)]
pub fn int(bytes: &[u8]) -> Option<i64> {
    let (sign, bytes) = split_minus(bytes);
    if !(1..=MAX_DIGITS + 1).contains(&bytes.len()) {
        return None;
    }
    Some(i64::try_from(digits(bytes)?).ok()? * sign)
}

#[inline]
pub fn boolean(bytes: &[u8]) -> Option<bool> {
    match bytes {
        b"t" | b"true" | b"1" => Some(true),
        b"f" | b"false" | b"0" => Some(false),
        _ => None,
    }
}

/// A `numeric(precision, scale)` times `10^scale`. The precision is at most 18.
#[inline(always)]
pub fn scaled(bytes: &[u8], precision: u32, scale: u32) -> Option<i64> {
    let (sign, bytes) = split_minus(bytes);
    if !(1..=MAX_DIGITS + 1).contains(&bytes.len()) {
        return None;
    }
    // The point is mostly where the scale puts it, and is never further left.
    let mut places = (1..=(scale as usize).min(bytes.len() - 1)).rev();
    let (mantissa, decimals) = match places.find(|decimals| bytes[bytes.len() - 1 - decimals] == b'.') {
        Some(decimals) => {
            let (whole, fraction) = bytes.split_at(bytes.len() - 1 - decimals);
            (digits(whole)? * POWERS_OF_TEN[decimals] + digits(&fraction[1..])?, decimals)
        }
        None => (digits(bytes)?, 0),
    };
    let value = mantissa.checked_mul(*POWERS_OF_TEN.get((scale as usize).checked_sub(decimals)?)?)?;
    (value < *POWERS_OF_TEN.get(precision as usize)?).then(|| value as i64 * sign)
}

#[inline]
pub fn float4(bytes: &[u8]) -> Option<f32> {
    fast_float2::parse(bytes).ok().filter(|value: &f32| value.is_normal() || is_plain_zero(bytes))
}

#[inline]
pub fn float8(bytes: &[u8]) -> Option<f64> {
    fast_float2::parse(bytes).ok().filter(|value: &f64| value.is_normal() || is_plain_zero(bytes))
}

/// Any other zero might be an underflow, which is an error.
fn is_plain_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b'0' | b'.'))
}

/// Reads eight bytes of the form `00-00-00` at once, with `separator` in place of the dashes.
#[inline]
fn three_pairs(bytes: [u8; 8], separator: u8) -> Option<[u32; 3]> {
    let word =
        u64::from_le_bytes(bytes) ^ u64::from_le_bytes([b'0', b'0', separator, b'0', b'0', separator, b'0', b'0']);
    // Each digit is now its value and each separator zero. Adding these carries into the top bit of any greater byte.
    let limits = u64::from_le_bytes([0x76, 0x76, 0x7f, 0x76, 0x76, 0x7f, 0x76, 0x76]);
    if (word.wrapping_add(limits) | word) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = word * 10 + (word >> 8);
    Some([pairs, pairs >> 24, pairs >> 48].map(|pair| u32::from(pair as u8)))
}

/// `2001-02-03`.
#[inline(always)]
pub fn date(bytes: &[u8]) -> Option<i32> {
    let (century, rest) = bytes.split_first_chunk::<2>()?;
    let [year, month, day] = three_pairs(rest.try_into().ok()?, b'-')?;
    let year = digits(century)? as u32 * 100 + year;
    let civil = Civil { year: year as i32, month: month as i32, day: day as i32 };
    (year > 0 && civil.is_valid()).then(|| civil.days() as i32)
}

/// Reads `2001-02-03 04:05:06.789`, and gives what follows too.
#[inline]
fn date_and_time(bytes: &[u8]) -> Option<(i64, &[u8])> {
    let (day, [b' ' | b'T', rest @ ..]) = bytes.split_at_checked(10)? else { return None };
    let (clock, rest) = rest.split_first_chunk()?;
    let [hour @ ..24, minute @ ..60, second @ ..60] = three_pairs(*clock, b':')? else { return None };
    let micros = i64::from(date(day)?) * DAY + i64::from(hour * 3600 + minute * 60 + second) * SECOND;
    let [b'.', rest @ ..] = rest else { return Some((micros, rest)) };
    let count @ 1..=6 = rest.iter().take_while(|byte| byte.is_ascii_digit()).count() else { return None };
    Some((micros + (digits(&rest[..count])? * POWERS_OF_TEN[6 - count]) as i64, &rest[count..]))
}

/// A `timestamp` with no modifier, or one of 6.
#[inline]
pub fn timestamp(bytes: &[u8]) -> Option<i64> {
    date_and_time(bytes).and_then(|(micros, rest)| rest.is_empty().then_some(micros))
}

pub fn uuid(bytes: &[u8]) -> Option<[u8; 16]> {
    const PAIRS: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
    let bytes: &[u8; 36] = bytes.try_into().ok()?;
    let mut uuid = [0; 16];
    for (byte, at) in uuid.iter_mut().zip(PAIRS) {
        *byte = scan::hex_digit(bytes[at])? << 4 | scan::hex_digit(bytes[at + 1])?;
    }
    [8, 13, 18, 23].iter().all(|&at| bytes[at] == b'-').then_some(uuid)
}

/// Reads `timestamptz` values, remembering the spans over which the zone's offsets hold.
#[derive(Clone, Debug)]
pub struct TimestampTzReader {
    zone: TimeZone,
    /// Disjoint spans of local time, in order, each with its offset in seconds.
    spans: Vec<(Range<i64>, i32)>,
    last_used: usize,
}

impl TimestampTzReader {
    pub fn new(zone: &TimeZone) -> Self {
        Self { zone: zone.clone(), spans: Vec::new(), last_used: 0 }
    }

    #[inline]
    pub fn read(&mut self, bytes: &[u8]) -> Option<i64> {
        let (local, zone) = date_and_time(bytes)?;
        let (sign, hours, minutes) = match zone {
            [] => return Some(local - i64::from(self.offset(local)) * SECOND),
            b"Z" => return Some(local),
            [sign @ (b'+' | b'-'), _, _] => (sign, digits(&zone[1..])?, 0),
            [sign @ (b'+' | b'-'), _, _, b':', _, _] => (sign, digits(&zone[1..3])?, digits(&zone[4..])?),
            _ => return None,
        };
        let offset = (hours * 3600 + minutes * 60) as i64 * SECOND;
        (hours < 16 && minutes < 60).then(|| if *sign == b'+' { local - offset } else { local + offset })
    }

    fn offset(&mut self, local: i64) -> i32 {
        let holding = |spans: &[(Range<i64>, i32)], index: usize| {
            spans.get(index).filter(|(span, _)| span.contains(&local)).map(|&(_, offset)| offset)
        };
        holding(&self.spans, self.last_used).unwrap_or_else(|| {
            self.last_used = self.spans.partition_point(|(span, _)| span.end <= local);
            holding(&self.spans, self.last_used).unwrap_or_else(|| {
                let (offset, span) = self.zone.local_span(local);
                if span.contains(&local) {
                    self.spans.insert(self.last_used, (span, offset));
                }
                offset
            })
        })
    }
}
