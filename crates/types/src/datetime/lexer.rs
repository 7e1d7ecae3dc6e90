//! Splits the text of a date, a time or an interval into fields, and reads the pieces that they share.

use spatedb_error::Error;

use super::{Clock, OFFSET_LIMIT, SECOND, words};
use crate::errors::error;
use crate::scan;

const MAX_FIELDS: usize = 25;

/// Why a text is not a date.
#[derive(Debug)]
pub enum Fault {
    Syntax,
    Field,
    /// A month or a day is out of range, perhaps because they were taken in the wrong order.
    MonthOrDay,
    IntervalField,
    Offset,
    Zone(String),
}

pub type Read<T> = Result<T, Fault>;

impl Fault {
    pub fn into_error(self, type_name: &str, text: &str) -> Error {
        let field = || error!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{text}\"");
        match self {
            Self::Syntax => error!(INVALID_DATETIME_FORMAT, "invalid input syntax for type {type_name}: \"{text}\""),
            Self::Field => field(),
            Self::MonthOrDay => field().hint("Perhaps you need a different \"DateStyle\" setting."),
            Self::IntervalField => error!(INTERVAL_FIELD_OVERFLOW, "interval field value out of range: \"{text}\""),
            Self::Offset => {
                error!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range: \"{text}\"")
            }
            Self::Zone(name) => unrecognized_zone(&name),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shape {
    /// Digits, perhaps with one point.
    Number,
    /// Digits with colons.
    Time,
    /// Pieces joined by `-`, `/` or `.`: a date, or the name of a zone.
    Joined,
    /// A sign and then digits: an offset, or a signed part of an interval.
    Signed,
    /// Letters, perhaps after a sign.
    Word,
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub shape: Shape,
    /// Whether a minus came before the text.
    pub negative: bool,
    pub text: &'a str,
}

/// Splits text that is in lower case.
pub fn split(mut rest: &str) -> Read<Vec<Field<'_>>> {
    let mut fields = Vec::new();
    loop {
        rest = rest.trim_start_matches(|c: char| scan::is_space(c) || (c.is_ascii_punctuation() && !"+-.".contains(c)));
        if rest.is_empty() {
            return Ok(fields);
        }
        let (negative, unsigned) = scan::split_sign(rest);
        let signed = unsigned.len() < rest.len();
        rest = unsigned.trim_start_matches(scan::is_space);
        let (shape, length) =
            measure(rest.as_bytes(), signed).filter(|_| fields.len() < MAX_FIELDS).ok_or(Fault::Syntax)?;
        let (text, after) = rest.split_at(length);
        if signed && shape == Shape::Word && text != "infinity" {
            return Err(Fault::Syntax);
        }
        fields.push(Field { shape, negative, text });
        rest = after;
    }
}

/// The shape and the length of the first field.
fn measure(bytes: &[u8], signed: bool) -> Option<(Shape, usize)> {
    let run = |from: usize, class: fn(&u8) -> bool, also: &[u8]| {
        from + bytes[from..].iter().take_while(|byte| class(byte) || also.contains(byte)).count()
    };
    let (digits, letters) = (run(0, u8::is_ascii_digit, b""), run(0, u8::is_ascii_alphabetic, b""));
    Some(match (bytes.first()?, bytes.get(digits.max(letters))) {
        (b'0'..=b'9', _) if signed => (Shape::Signed, run(0, u8::is_ascii_digit, b":.-")),
        (b'0'..=b'9', Some(b':')) => (Shape::Time, run(0, u8::is_ascii_digit, b":.")),
        (b'0'..=b'9', Some(&joiner @ (b'-' | b'/' | b'.'))) => match run(digits + 1, u8::is_ascii_digit, b"") {
            end if end == digits + 1 => (Shape::Joined, run(end, u8::is_ascii_alphanumeric, &[joiner])),
            end if bytes.get(end) == Some(&joiner) => (Shape::Joined, run(end, u8::is_ascii_digit, &[joiner])),
            end => (if joiner == b'.' { Shape::Number } else { Shape::Joined }, end),
        },
        (b'0'..=b'9', _) => (Shape::Number, digits),
        (b'.', _) if !signed => (Shape::Number, run(1, u8::is_ascii_digit, b"")),
        (b'a'..=b'z', Some(b'+' | b'0'..=b'9')) if is_keyword(&bytes[..letters]) => (Shape::Word, letters),
        (b'a'..=b'z', Some(b'-' | b'/' | b'.' | b'+' | b'0'..=b'9')) if !signed => {
            (Shape::Joined, run(0, u8::is_ascii_alphanumeric, b"+-/_.:"))
        }
        (b'a'..=b'z', _) => (Shape::Word, letters),
        _ => return None,
    })
}

/// Whether digits may follow these letters without making them the name of a zone, as in `1h30m`.
fn is_keyword(letters: &[u8]) -> bool {
    matches!(letters, b"y" | b"m" | b"d" | b"h" | b"s" | b"mm")
        || str::from_utf8(letters).ok().and_then(words::word).is_some()
}

/// Splits off leading digits, of which there may be none.
pub fn number<T: std::str::FromStr + Default>(text: &str) -> Read<(T, &str)> {
    match scan::split_digits(text) {
        ("", rest) => Ok((T::default(), rest)),
        (digits, rest) => Ok((digits.parse().map_err(|_| Fault::Field)?, rest)),
    }
}

/// Reads nothing at all, or a point and any digits.
pub fn fraction(text: &str) -> Read<f64> {
    match text.strip_prefix('.').map(scan::split_digits) {
        None if text.is_empty() => Ok(0.0),
        Some(("", "")) => Ok(0.0),
        Some((_, "")) => text.parse().map_err(|_| Fault::Syntax),
        _ => Err(Fault::Syntax),
    }
}

pub fn fraction_as_micros(text: &str) -> Read<i64> {
    Ok((fraction(text)? * SECOND as f64).round_ties_even() as i64)
}

/// What `12:34` is taken for. With a fraction it is always minutes and seconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TwoParts {
    HoursAndMinutes,
    MinutesAndSeconds,
}

pub fn clock(text: &str, two_parts: TwoParts) -> Read<Clock> {
    let (first, rest) = number::<i64>(text)?;
    let (second, rest) = number::<i32>(rest.strip_prefix(':').ok_or(Fault::Syntax)?)?;
    let clock = match rest.strip_prefix(':') {
        Some(rest) => {
            let (third, rest) = number::<i32>(rest)?;
            Clock { hour: first, minute: second.into(), second: third.into(), micros: fraction_as_micros(rest)? }
        }
        None if rest.is_empty() && two_parts == TwoParts::HoursAndMinutes => {
            Clock { hour: first, minute: second.into(), ..Clock::default() }
        }
        None => Clock { hour: 0, minute: first, second: second.into(), micros: fraction_as_micros(rest)? },
    };
    if clock.minute > 59 || clock.second > 60 { Err(Fault::Field) } else { Ok(clock) }
}

/// Reads what follows the sign of an offset, as seconds east.
pub fn offset(negative: bool, text: &str) -> Read<i32> {
    let part = |text| number::<i32>(text).map_err(|_| Fault::Offset);
    let (mut hours, mut rest) = part(text)?;
    let mut parts = [0; 2];
    if rest.is_empty() && text.len() > 2 {
        (hours, parts[0]) = (hours / 100, hours % 100);
    }
    for slot in &mut parts {
        if let Some(more) = rest.strip_prefix(':') {
            (*slot, rest) = part(more)?;
        }
    }
    if hours >= OFFSET_LIMIT / 3600 || parts.iter().any(|&part| part > 59) {
        return Err(Fault::Offset);
    }
    let seconds = hours * 3600 + parts[0] * 60 + parts[1];
    if rest.is_empty() { Ok(if negative { -seconds } else { seconds }) } else { Err(Fault::Syntax) }
}

pub fn unrecognized_zone(name: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "time zone \"{name}\" not recognized")
}
