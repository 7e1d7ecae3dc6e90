//! The fast path: finds the rows that need no rewriting, at a few nanoseconds a field.
//!
//! A row passes only if COPY reads it exactly as it would read that row rewritten, and if its values fit the plan as
//! it stands. To refuse a row is always safe, since it then takes the general path. So each check knows just the
//! commonest spelling, and scans it a word at a time.

use crate::facts::NULL_WORDS;
use crate::value::date::days_in_month;

const ONES: u64 = u64::from_ne_bytes([1; 8]);
const HIGHS: u64 = ONES * 0x80;
/// No more can overflow a `bigint`.
const MAX_INTEGER_DIGITS: usize = 18;

/// What a field must look like, unless it is empty.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Check {
    /// Any value might change the plan.
    Nothing,
    Text,
    /// Not `""` or a word for NULL, and with no spaces around it.
    Token,
    Integer,
    /// With a decimal point, or none.
    Decimal,
    Boolean,
    /// Also 0 or 1.
    BooleanOrBit,
    Date,
    Clock,
    Timestamp,
    ZonedTimestamp,
    Uuid,
}

pub struct Scanner<'a> {
    pub checks: &'a [Check],
    pub nulls: &'a [String],
    pub separator: u8,
    pub keeps_quoted_empty: bool,
    pub keeps_bare_empty: bool,
}

impl Scanner<'_> {
    /// The length of the first row's fields, and of the row with its line end.
    #[inline]
    pub fn row(&self, data: &[u8]) -> Option<(usize, usize)> {
        let (&last, others) = self.checks.split_last()?;
        let mut at = 0;
        for &check in others {
            at = self.field(check, data, at)?;
            (*data.get(at)? == self.separator).then_some(())?;
            at += 1;
        }
        let length = self.field(last, data, at)?;
        at = length + usize::from(*data.get(length)? == self.separator);
        let end = match data.get(at..)? {
            [b'\n', ..] => at + 1,
            [b'\r', b'\n', ..] => at + 2,
            _ => return None,
        };
        // An empty row is skipped, and to PostgreSQL before 18 a line of `\.` ends the data.
        let is_filler = |&byte: &u8| byte == self.separator || matches!(byte, b' ' | b'"' | b'\\' | b'.');
        (!data[..length].iter().all(is_filler)).then_some((length, end))
    }

    #[inline(always)]
    fn field(&self, check: Check, data: &[u8], start: usize) -> Option<usize> {
        let first = *data.get(start)?;
        if first == self.separator || first == b'\n' || first == b'\r' {
            return self.keeps_bare_empty.then_some(start);
        }
        if first == b'"' {
            return self.quoted(check, data, start + 1);
        }
        let end = match check {
            Check::Text => text(data, start, self.separator)?,
            Check::Token => text(data, start, self.separator).filter(|&end| {
                let value = &data[start..end];
                is_token(value) && NULL_WORDS.iter().all(|word| word.0.as_bytes() != value)
            })?,
            _ => typed(check, data, start)?,
        };
        (!self.is_null(&data[start..end])).then_some(end)
    }

    fn quoted(&self, check: Check, data: &[u8], start: usize) -> Option<usize> {
        let mut end = start;
        if matches!(check, Check::Text | Check::Token) {
            end = text(data, end, b'"')?;
            while data.get(end..end + 2)? == b"\"\"" {
                end = text(data, end + 2, b'"')?;
            }
        } else {
            end = typed(check, data, start)?;
        }
        let value = &data[start..end];
        let fits = if check == Check::Text { self.keeps_quoted_empty || !value.is_empty() } else { is_token(value) };
        (fits && *data.get(end)? == b'"' && !self.is_null(value)).then_some(end + 1)
    }

    #[inline(always)]
    fn is_null(&self, value: &[u8]) -> bool {
        !self.nulls.is_empty() && self.nulls.iter().any(|null| null.as_bytes() == value.trim_ascii())
    }
}

fn is_token(value: &[u8]) -> bool {
    value.first().is_some_and(u8::is_ascii_graphic) && value.last().is_some_and(u8::is_ascii_graphic)
}

#[inline(always)]
fn word(data: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*data.get(at..)?.first_chunk()?))
}

/// Marks the first byte that is below `limit`, and maybe later ones.
#[inline(always)]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & HIGHS
}

/// Where the next separator, quote or control character up to CR is.
#[inline(always)]
fn text(data: &[u8], mut at: usize, separator: u8) -> Option<usize> {
    loop {
        let word = word(data, at)?;
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let stops = equal(separator) | equal(b'"') | below(word, b'\r' + 1);
        if stops != 0 {
            return Some(at + stops.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
}

/// Marks the first byte that is more than 9, and maybe later ones.
#[inline(always)]
fn above_nine(word: u64) -> u64 {
    (word.wrapping_add(ONES * 0x76) | word) & HIGHS
}

/// Where a run of at least one digit ends.
#[inline(always)]
fn digits(data: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    loop {
        let stops = above_nine(word(data, at)? ^ (ONES * u64::from(b'0')));
        if stops != 0 {
            return Some(at + stops.trailing_zeros() as usize / 8).filter(|&end| end > start);
        }
        at += 8;
    }
}

#[inline(always)]
fn typed(check: Check, data: &[u8], start: usize) -> Option<usize> {
    match check {
        Check::Nothing | Check::Text | Check::Token => None,
        Check::Integer => integer(data, start),
        Check::Decimal => decimal(data, start),
        Check::Boolean => boolean(data, start),
        Check::BooleanOrBit if matches!(data.get(start)?, b'0' | b'1') => Some(start + 1),
        Check::BooleanOrBit => boolean(data, start),
        Check::Date => date(data, start),
        Check::Clock => clock(data, start),
        Check::Timestamp => timestamp(data, start),
        Check::ZonedTimestamp => zone(data, timestamp(data, start)?),
        Check::Uuid => crate::value::is_uuid(data.get(start..start + 36)?).then_some(start + 36),
    }
}

#[inline(always)]
fn integer(data: &[u8], start: usize) -> Option<usize> {
    let start = start + usize::from(*data.get(start)? == b'-');
    let end = digits(data, start)?;
    let has_leading_zero = (data[start] == b'0') & (end > start + 1);
    (end - start <= MAX_INTEGER_DIGITS && !has_leading_zero).then_some(end)
}

#[inline(always)]
fn decimal(data: &[u8], start: usize) -> Option<usize> {
    let mut end = integer(data, start)?;
    if data[end] == b'.' {
        end = digits(data, end + 1).filter(|last| last - end < 100)?;
    }
    match data[end..] {
        [b'e' | b'E', b'+' | b'-', ..] => digits(data, end + 2).filter(|last| last - end <= 4),
        _ => Some(end),
    }
}

fn boolean(data: &[u8], start: usize) -> Option<usize> {
    let spellings: [&[u8]; 8] = [b"true", b"false", b"t", b"f", b"True", b"False", b"TRUE", b"FALSE"];
    spellings.into_iter().find(|spelling| data[start..].starts_with(spelling)).map(|spelling| start + spelling.len())
}

/// Eight bytes with digits where `pattern` has zeros, and its other bytes elsewhere. Returns the digits' values.
#[inline(always)]
fn shaped(data: &[u8], at: usize, pattern: [u8; 8]) -> Option<[u8; 8]> {
    let marks = u64::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0 } else { 0xff }));
    let values = word(data, at)? ^ u64::from_le_bytes(pattern);
    (above_nine(values) | (values & marks) == 0).then_some(values.to_le_bytes())
}

#[inline(always)]
fn date(data: &[u8], start: usize) -> Option<usize> {
    let [y0, y1, ..] = shaped(data, start, *b"0000-00-")?;
    let [y2, y3, _, m0, m1, _, d0, d1] = shaped(data, start + 2, *b"00-00-00")?;
    let (year, month, day) = (u32::from(y0 * 10 + y1) * 100 + u32::from(y2 * 10 + y3), m0 * 10 + m1, d0 * 10 + d1);
    (y0 > 0 && day > 0 && u32::from(day) <= days_in_month(year, month.into())).then_some(start + 10)
}

#[inline(always)]
fn clock(data: &[u8], start: usize) -> Option<usize> {
    let [h0, h1, _, m0, _, _, s0, _] = shaped(data, start, *b"00:00:00")?;
    (h0 * 10 + h1 < 24 && m0 < 6 && s0 < 6).then_some(())?;
    let end = start + 8;
    if *data.get(end)? == b'.' { digits(data, end + 1).filter(|last| last - end <= 7) } else { Some(end) }
}

#[inline(always)]
fn timestamp(data: &[u8], start: usize) -> Option<usize> {
    let end = date(data, start)?;
    matches!(data.get(end)?, b' ' | b'T').then_some(())?;
    clock(data, end + 1)
}

fn zone(data: &[u8], start: usize) -> Option<usize> {
    let (length, rest) = match data.get(start..)? {
        [b'Z', ..] => return Some(start + 1),
        [b'+' | b'-', b'0', b'0'..=b'9', rest @ ..] | [b'+' | b'-', b'1', b'0'..=b'4', rest @ ..] => (3, rest),
        _ => return None,
    };
    Some(start + length + if matches!(rest, [b':', b'0'..=b'5', b'0'..=b'9', ..]) { 3 } else { 0 })
}
