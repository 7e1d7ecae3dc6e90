//! Takes the backslashes or the quotes out of a field.

use memchr::{memchr, memchr2};
use spatedb_error::Result;

use crate::options::{Dialect, Format};

/// The content of a field of valid UTF-8, which is put together in `buffer` if need be. An escape may make it invalid.
#[inline]
pub(super) fn unescape<'a>(raw: &'a [u8], dialect: Dialect, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let Dialect { format, quote, escape, .. } = dialect;
    buffer.clear();
    match raw {
        _ if format == Format::Text => {
            if remove_backslashes(raw, buffer) {
                spatedb_types::utf8(buffer)?;
            }
        }
        [open, inner @ .., close] if [*open, *close] == [quote; 2] && memchr2(quote, escape, inner).is_none() => {
            return Ok(inner);
        }
        _ => remove_quotes(raw, quote, escape, buffer),
    }
    Ok(buffer)
}

/// Returns whether an escape stood for a byte that needs checking.
fn remove_backslashes(mut raw: &[u8], out: &mut Vec<u8>) -> bool {
    let mut doubtful = false;
    while let Some(at) = memchr(b'\\', raw) {
        out.extend_from_slice(&raw[..at]);
        raw = &raw[at + 1..];
        let (byte, len) = match raw {
            [] => break,
            [b'0'..=b'7', ..] => digits(raw, 8, 3),
            [b'x', hex @ ..] if hex.first().is_some_and(u8::is_ascii_hexdigit) => {
                let (byte, len) = digits(hex, 16, 2);
                (byte, len + 1)
            }
            [b'b', ..] => (0x08, 1),
            [b'f', ..] => (0x0c, 1),
            [b'n', ..] => (b'\n', 1),
            [b'r', ..] => (b'\r', 1),
            [b't', ..] => (b'\t', 1),
            [b'v', ..] => (0x0b, 1),
            [other, ..] => (*other, 1),
        };
        doubtful |= byte == 0 || !byte.is_ascii();
        out.push(byte);
        raw = &raw[len..];
    }
    out.extend_from_slice(raw);
    doubtful
}

/// The low byte of the number that opens `raw`, and its length.
fn digits(raw: &[u8], radix: u32, most: usize) -> (u8, usize) {
    let digits = raw.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (number, len) = digits.fold((0, 0), |(number, len), digit| (number * radix + digit, len + 1));
    (number as u8, len)
}

/// Quotes may open and close anywhere in a field.
fn remove_quotes(mut raw: &[u8], quote: u8, escape: u8, out: &mut Vec<u8>) {
    let mut quoted = false;
    while let Some(at) = memchr2(quote, escape, raw) {
        out.extend_from_slice(&raw[..at]);
        let byte = raw[at];
        raw = &raw[at + 1..];
        match raw {
            [next, rest @ ..] if quoted && byte == escape && (*next == escape || *next == quote) => {
                out.push(*next);
                raw = rest;
            }
            _ if byte == quote => quoted = !quoted,
            _ => out.push(byte),
        }
    }
    out.extend_from_slice(raw);
}
