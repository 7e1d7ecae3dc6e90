//! The values of string and number tokens, whose shape the lexer has checked.

use memchr::memchr;
use spatedb_error::{Error, Result, SqlState};

use crate::ast::Literal;
use crate::lexer::{continuation, error_near};

/// The value of `'...'`.
pub(crate) fn plain_string(token: &str) -> String {
    let mut value = String::with_capacity(token.len());
    append_plain_string(token, &mut value);
    value
}

pub(crate) fn append_plain_string(token: &str, value: &mut String) {
    let mut rest = &token[1..];
    while let Some(quote) = memchr(b'\'', rest.as_bytes()) {
        value.push_str(&rest[..quote]);
        rest = &rest[quote + 1..];
        if let Some(after) = rest.strip_prefix('\'') {
            value.push('\'');
            rest = after;
        } else {
            rest = &rest[continuation(rest.as_bytes()).unwrap_or(0)..];
        }
    }
}

/// The value of `"..."`.
pub(crate) fn quoted_identifier(token: &str) -> String {
    token[1..token.len() - 1].replace("\"\"", "\"")
}

/// The value of `$tag$...$tag$`.
pub(crate) fn dollar_string(token: &str) -> String {
    let delimiter = token[1..].find('$').map_or(0, |tag| tag + 2);
    token[delimiter..token.len() - delimiter].to_owned()
}

/// Reads up to `most` digits, and gives their value and count.
fn leading_digits(text: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}

const BAD_PAIR: &str = "invalid Unicode surrogate pair";

/// Joins the code points of Unicode escapes, which may be halves of UTF-16 pairs, into characters.
#[derive(Default)]
struct Surrogates {
    first: Option<u32>,
}

impl Surrogates {
    fn push(&mut self, code: u32) -> Result<Option<char>, &'static str> {
        let code = match (self.first.take(), code) {
            (Some(first), 0xDC00..=0xDFFF) => 0x10000 + ((first & 0x3FF) << 10) + (code & 0x3FF),
            (Some(_), _) | (None, 0xDC00..=0xDFFF) => return Err(BAD_PAIR),
            (None, 0xD800..=0xDBFF) => {
                self.first = Some(code);
                return Ok(None);
            }
            (None, _) => code,
        };
        char::from_u32(code).filter(|&c| c != '\0').map(Some).ok_or("invalid Unicode escape value")
    }
}

/// The value of `E'...'`, which starts at offset `at`.
pub(crate) fn escape_string(token: &str, at: usize) -> Result<String> {
    let bytes = token.as_bytes();
    let mut value = Vec::with_capacity(bytes.len());
    let mut surrogates = Surrogates::default();
    let mut i = 2;
    while i < bytes.len() {
        if let [b'\\', letter @ (b'u' | b'U'), ref digits @ ..] = bytes[i..] {
            let wanted = if letter == b'u' { 4 } else { 8 };
            let (code, count) = leading_digits(digits, 16, wanted);
            if count < wanted {
                let error = Error::new(SqlState::INVALID_ESCAPE_SEQUENCE, "invalid Unicode escape");
                return Err(error.hint("Unicode escapes must be \\uXXXX or \\UXXXXXXXX.").at(at + i));
            }
            let end = i + 2 + count;
            if let Some(c) = surrogates.push(code).map_err(|problem| error_near(problem, &token[i..end], at + i))? {
                value.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
            }
            i = end;
        } else if surrogates.first.is_some() {
            return Err(error_near(BAD_PAIR, &token[i..token.ceil_char_boundary(i + 1)], at + i));
        } else {
            let (byte, length) = escaped_byte(&bytes[i..]);
            value.extend(byte);
            i += length;
        }
    }
    checked_utf8(value)
}

/// The byte, if any, that the start of `text` stands for, and the length of its spelling.
fn escaped_byte(text: &[u8]) -> (Option<u8>, usize) {
    match *text {
        [b'\'', b'\'', ..] => (Some(b'\''), 2),
        [b'\'', ..] => (None, 1 + continuation(&text[1..]).unwrap_or(0)),
        [b'\\', b'0'..=b'7', ..] => {
            let (code, count) = leading_digits(&text[1..], 8, 3);
            (Some(code as u8), 1 + count)
        }
        [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            let (code, count) = leading_digits(&text[2..], 16, 2);
            (Some(code as u8), 2 + count)
        }
        [b'\\', letter, ..] => {
            let byte = match letter {
                b'b' => 0x08,
                b'f' => 0x0C,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'v' => 0x0B,
                other => other,
            };
            (Some(byte), 2)
        }
        _ => (text.first().copied(), 1),
    }
}

fn checked_utf8(bytes: Vec<u8>) -> Result<String> {
    let invalid = |bad: &[u8]| {
        let width = match bad[0].leading_ones() {
            width @ 2..=4 => width as usize,
            _ => 1,
        };
        let shown: Vec<_> = bad.iter().take(width).map(|byte| format!("0x{byte:02x}")).collect();
        let message = format!("invalid byte sequence for encoding \"UTF8\": {}", shown.join(" "));
        Error::new(SqlState::CHARACTER_NOT_IN_REPERTOIRE, message)
    };
    match String::from_utf8(bytes) {
        Ok(text) if text.contains('\0') => Err(invalid(&[0])),
        Ok(text) => Ok(text),
        Err(error) => Err(invalid(&error.as_bytes()[error.utf8_error().valid_up_to()..])),
    }
}

/// Replaces the escapes in the body of `U&'...'` or `U&"..."`, which starts at offset `at`.
pub(crate) fn unicode_escapes(body: &str, escape: char, at: usize) -> Result<String> {
    let mut value = String::with_capacity(body.len());
    let mut surrogates = Surrogates::default();
    let mut rest = body;
    loop {
        let fail = |problem: &str| Error::new(SqlState::SYNTAX_ERROR, problem).at(at + body.len() - rest.len());
        match rest.strip_prefix(escape).filter(|after| !after.starts_with(escape)) {
            Some(after) => {
                let (digits, wanted) = after.strip_prefix('+').map_or((after, 4), |digits| (digits, 6));
                let (code, count) = leading_digits(digits.as_bytes(), 16, wanted);
                if count < wanted {
                    return Err(fail("invalid Unicode escape").hint("Unicode escapes must be \\XXXX or \\+XXXXXX."));
                }
                value.extend(surrogates.push(code).map_err(fail)?);
                rest = &digits[count..];
            }
            None if surrogates.first.is_some() => return Err(fail(BAD_PAIR)),
            None => {
                let Some(c) = rest.chars().next() else { return Ok(value) };
                value.push(c);
                rest = &rest[c.len_utf8() + usize::from(c == escape)..];
            }
        }
    }
}

/// The value of an integer in any base, with an optional minus sign, if it is one and fits.
pub(crate) fn integer(text: &str) -> Option<i64> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        digits => (10, digits),
    };
    digits.iter().filter(|&&byte| byte != b'_').try_fold(0i64, |value, &byte| {
        let digit = i64::from(char::from(byte).to_digit(radix)?);
        value.checked_mul(radix.into())?.checked_add(sign * digit)
    })
}

pub(crate) fn number(text: &str) -> Literal {
    integer(text).map_or_else(|| Literal::Number(text.replace('_', "")), Literal::Integer)
}

/// The negative of a literal, if it is a number.
pub(crate) fn negated(literal: &Literal) -> Option<Literal> {
    match literal {
        Literal::Integer(value) => {
            Some(value.checked_neg().map_or_else(|| number(&value.unsigned_abs().to_string()), Literal::Integer))
        }
        Literal::Number(text) => Some(text.strip_prefix('-').map_or_else(|| number(&format!("-{text}")), number)),
        _ => None,
    }
}
