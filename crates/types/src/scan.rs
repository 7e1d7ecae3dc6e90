//! Small tools for reading and writing text and binary forms.

use spatedb_error::Result;

use crate::errors::{bail, error};

/// C's `isspace`, which is what PostgreSQL skips around a value.
pub fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

/// Splits off a sign, and tells whether it was a minus.
pub fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Splits off the leading ASCII digits.
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Splits off a `0x`, `0o` or `0b`, and gives the radix.
pub fn split_radix(text: &str) -> (u32, &str) {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    }
}

/// Whether `text` is digits, with single underscores between them. One may also follow a radix prefix.
pub fn is_grouped_digits(text: &str, radix: u32) -> bool {
    let text = if radix == 10 { text } else { text.strip_prefix('_').unwrap_or(text) };
    text.split('_').all(|group| !group.is_empty() && group.chars().all(|c| c.is_digit(radix)))
}

pub fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}

/// Appends text to a buffer of bytes.
pub trait Append {
    fn text(&mut self, text: &str);
    fn int(&mut self, value: impl itoa::Integer);
    /// Pads with zeros to at least `width` digits.
    fn padded(&mut self, value: u64, width: usize);
    fn hex(&mut self, bytes: &[u8]);
}

impl Append for Vec<u8> {
    #[inline]
    fn text(&mut self, text: &str) {
        self.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn int(&mut self, value: impl itoa::Integer) {
        self.text(itoa::Buffer::new().format(value));
    }

    #[inline]
    fn padded(&mut self, value: u64, width: usize) {
        if width == 2 && value < 100 {
            return self.extend_from_slice(&[b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]);
        }
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(value);
        self.resize(self.len() + width.saturating_sub(digits.len()), b'0');
        self.text(digits);
    }

    fn hex(&mut self, bytes: &[u8]) {
        const DIGITS: &[u8; 16] = b"0123456789abcdef";
        self.extend(bytes.iter().flat_map(|&byte| [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]));
    }
}

/// The text in a buffer that only text was appended to.
pub fn into_string(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).expect("only text is appended")
}

/// What `write` appends to an empty buffer.
pub fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    into_string(out)
}

/// Reads a value's binary form, in network byte order.
pub struct Wire<'a>(pub &'a [u8]);

impl<'a> Wire<'a> {
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| error!(PROTOCOL_VIOLATION, "insufficient data left in message"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.bytes(N)?.try_into().expect("that many bytes were taken"))
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Result<i64> {
        self.array().map(i64::from_be_bytes)
    }

    /// A length and that many bytes, or -1 for NULL.
    pub fn item(&mut self) -> Result<Option<&'a [u8]>> {
        match self.i32()? {
            -1 => Ok(None),
            length if length as usize <= self.0.len() => self.bytes(length as usize).map(Some),
            _ => bail!(INVALID_BINARY_REPRESENTATION, "insufficient data left in message"),
        }
    }
}

/// Whether an element or a field must be quoted, when it is printed between these brackets.
pub fn needs_quotes(text: &[u8], brackets: &[u8]) -> bool {
    text.is_empty()
        || text.iter().any(|&byte| brackets.contains(&byte) || b"\"\\,".contains(&byte) || is_space(byte.into()))
}

/// Puts what `out` holds from `start` on in double quotes, with `escape(c)` before each quote and backslash `c`.
pub fn quote_from(start: usize, escape: fn(u8) -> u8, out: &mut Vec<u8>) -> Result<()> {
    // Each level of nesting doubles the backslashes.
    crate::errors::check_length(out.len() - start)?;
    let text = out.split_off(start);
    out.push(b'"');
    for byte in text {
        if matches!(byte, b'"' | b'\\') {
            out.push(escape(byte));
        }
        out.push(byte);
    }
    out.push(b'"');
    Ok(())
}
