//! Finds the tokens of a statement, without allocating. `standard_conforming_strings` is always on.

use memchr::{memchr, memchr2, memmem};
use spatedb_error::{Error, Result, SqlState};

use crate::token::Kind::{self, *};
use crate::token::Token;
use crate::{MAX_DEPTH, MAX_NAME_BYTES};

pub(crate) struct Lexer<'a> {
    /// Shorter than 4 GB, so that offsets fit a token.
    sql: &'a str,
    start: usize,
    position: usize,
}

/// An error in the form that PostgreSQL's scanner and grammar share.
pub(crate) fn error_near(problem: &str, text: &str, at: usize) -> Error {
    let message = match text {
        "" => format!("{problem} at end of input"),
        _ => format!("{problem} at or near \"{text}\""),
    };
    Error::new(SqlState::SYNTAX_ERROR, message).at(at)
}

pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || byte >= 0x80
}

fn continues_word(byte: u8) -> bool {
    starts_word(byte) || byte.is_ascii_digit() || byte == b'$'
}

/// An operator that holds one of these may end in `+` or `-`.
fn is_exotic_operator(byte: u8) -> bool {
    matches!(byte, b'~' | b'!' | b'@' | b'#' | b'^' | b'&' | b'|' | b'`' | b'?' | b'%')
}

fn is_operator(byte: u8) -> bool {
    matches!(byte, b'+' | b'-' | b'*' | b'/' | b'<' | b'>' | b'=') || is_exotic_operator(byte)
}

fn line_length(text: &[u8]) -> usize {
    memchr2(b'\n', b'\r', text).unwrap_or(text.len())
}

/// A string goes on if a line break and another quote follow it. Gives the length up to and including that quote.
pub(crate) fn continuation(text: &[u8]) -> Option<usize> {
    let mut i = 0;
    let mut new_line = false;
    loop {
        match text[i..] {
            [b'\'', ..] if new_line => return Some(i + 1),
            [b'-', b'-', ..] => i += line_length(&text[i..]),
            [byte, ..] if is_space(byte) => {
                new_line |= matches!(byte, b'\n' | b'\r');
                i += 1;
            }
            _ => return None,
        }
    }
}

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a str) -> Result<Self> {
        if u32::try_from(sql.len()).is_err() {
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "statement is too long"));
        }
        Ok(Self { sql, start: 0, position: 0 })
    }

    pub fn next_token(&mut self) -> Result<Token> {
        self.skip_blanks()?;
        self.start = self.position;
        let kind = self.scan()?;
        Ok(Token { kind, start: self.start as u32, end: self.position as u32 })
    }

    fn rest(&self) -> &'a [u8] {
        &self.sql.as_bytes()[self.position..]
    }

    /// The byte `ahead` of the position, or zero past the end.
    fn byte(&self, ahead: usize) -> u8 {
        self.sql.as_bytes().get(self.position + ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        while test(self.byte(0)) {
            self.position += 1;
        }
    }

    fn take(&mut self, length: usize, kind: Kind) -> Result<Kind> {
        self.position += length;
        Ok(kind)
    }

    fn error(&self, problem: &str) -> Error {
        error_near(problem, &self.sql[self.start..self.position], self.start)
    }

    fn unterminated(&mut self, what: &str) -> Error {
        self.position = self.sql.len();
        self.error(&format!("unterminated {what}"))
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            match *self.rest() {
                [byte, ..] if is_space(byte) => self.position += 1,
                [b'-', b'-', ..] => self.position += line_length(self.rest()),
                [b'/', b'*', ..] => self.skip_block_comment()?,
                _ => return Ok(()),
            }
        }
    }

    fn skip_block_comment(&mut self) -> Result<()> {
        self.start = self.position;
        let mut open = 0usize;
        loop {
            match self.rest() {
                [] => return Err(self.unterminated("/* comment")),
                [b'/', b'*', ..] => open += 1,
                [b'*', b'/', ..] => open -= 1,
                _ => {
                    self.position += 1;
                    continue;
                }
            }
            self.position += 2;
            if open == 0 {
                return Ok(());
            }
        }
    }

    fn scan(&mut self) -> Result<Kind> {
        match *self.rest() {
            [] => Ok(EOF),
            [b',', ..] => self.take(1, COMMA),
            [b'(', ..] => self.take(1, LPAREN),
            [b')', ..] => self.take(1, RPAREN),
            [b'[', ..] => self.take(1, LBRACKET),
            [b']', ..] => self.take(1, RBRACKET),
            [b';', ..] => self.take(1, SEMICOLON),
            [b':', b':', ..] => self.take(2, DOUBLE_COLON),
            [b':', b'=', ..] => self.take(2, ARROW),
            [b':', ..] => self.take(1, COLON),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'.', b'.', ..] => self.take(2, STRAY),
            [b'.', ..] => self.take(1, DOT),
            [b'\'', ..] => self.string(1, STRING_LIT, "quoted string"),
            [b'e' | b'E', b'\'', ..] => self.string(2, ESCAPE_STRING, "quoted string"),
            [b'b' | b'B', b'\'', ..] => self.string(2, BIT_STRING, "bit string literal"),
            [b'x' | b'X', b'\'', ..] => self.string(2, BIT_STRING, "hexadecimal string literal"),
            [b'n' | b'N', b'\'', ..] => self.take(1, NCHAR),
            [b'u' | b'U', b'&', b'\'', ..] => self.string(3, UNICODE_STRING, "quoted string"),
            [b'u' | b'U', b'&', b'"', ..] => self.quoted_identifier(3, UNICODE_IDENT),
            [b'"', ..] => self.quoted_identifier(1, QUOTED_IDENT),
            [b'$', b'0'..=b'9', ..] => self.parameter(),
            [b'$', ..] => self.dollar_string(),
            [byte, ..] if starts_word(byte) => {
                self.skip_while(continues_word);
                Ok(Kind::of_word(&self.sql.as_bytes()[self.start..self.position]))
            }
            [byte, ..] if is_operator(byte) => self.operator(),
            _ => self.take(1, STRAY),
        }
    }

    fn string(&mut self, opening: usize, kind: Kind, what: &str) -> Result<Kind> {
        self.position += opening;
        loop {
            let rest = self.rest();
            let found = if kind == ESCAPE_STRING { memchr2(b'\'', b'\\', rest) } else { memchr(b'\'', rest) };
            let Some(found) = found else { return Err(self.unterminated(what)) };
            self.position += found + 1;
            if rest[found] == b'\\' || (self.byte(0) == b'\'' && kind != BIT_STRING) {
                self.position = self.sql.len().min(self.position + 1);
            } else if let Some(length) = continuation(self.rest()) {
                self.position += length;
            } else {
                return Ok(kind);
            }
        }
    }

    fn quoted_identifier(&mut self, opening: usize, kind: Kind) -> Result<Kind> {
        self.position += opening;
        loop {
            let Some(found) = memchr(b'"', self.rest()) else { return Err(self.unterminated("quoted identifier")) };
            self.position += found + 1;
            if self.byte(0) != b'"' {
                break;
            }
            self.position += 1;
        }
        if self.position == self.start + opening + 1 {
            return Err(self.error("zero-length delimited identifier"));
        }
        Ok(kind)
    }

    fn dollar_string(&mut self) -> Result<Kind> {
        let rest = self.rest();
        let tag_length = rest[1..].iter().take_while(|&&byte| byte != b'$' && continues_word(byte)).count();
        if self.byte(tag_length + 1) != b'$' {
            return self.take(1, STRAY);
        }
        let (delimiter, body) = rest.split_at(tag_length + 2);
        match memmem::find(body, delimiter) {
            Some(length) => self.take(length + 2 * delimiter.len(), DOLLAR_STRING),
            None => Err(self.unterminated("dollar-quoted string")),
        }
    }

    fn parameter(&mut self) -> Result<Kind> {
        self.position += 1;
        self.skip_while(|byte| byte.is_ascii_digit());
        self.refuse_junk("trailing junk after parameter")?;
        Ok(PARAM)
    }

    fn refuse_junk(&mut self, problem: &str) -> Result<()> {
        if starts_word(self.byte(0)) {
            self.skip_while(continues_word);
            return Err(self.error(problem));
        }
        Ok(())
    }

    /// Skips digits, each with an optional underscore before it.
    fn skip_digits(&mut self, radix: u32) {
        loop {
            let underscore = usize::from(self.byte(0) == b'_');
            if !char::from(self.byte(underscore)).is_digit(radix) {
                return;
            }
            self.position += underscore + 1;
        }
    }

    fn number(&mut self) -> Result<Kind> {
        const JUNK: &str = "trailing junk after numeric literal";
        let kind = match self.rest() {
            [b'0', b'x' | b'X', ..] => self.prefixed_integer(16, "invalid hexadecimal integer")?,
            [b'0', b'o' | b'O', ..] => self.prefixed_integer(8, "invalid octal integer")?,
            [b'0', b'b' | b'B', ..] => self.prefixed_integer(2, "invalid binary integer")?,
            _ => self.decimal(JUNK)?,
        };
        self.refuse_junk(JUNK)?;
        Ok(kind)
    }

    fn prefixed_integer(&mut self, radix: u32, problem: &str) -> Result<Kind> {
        self.position += 2;
        self.skip_digits(radix);
        if self.position == self.start + 2 {
            self.position += usize::from(self.byte(0) == b'_');
            if !continues_word(self.byte(0)) {
                return Err(self.error(problem));
            }
        }
        if continues_word(self.byte(0)) {
            // Everything after the zero is junk.
            self.position = self.start + 1;
        }
        Ok(INT_LIT)
    }

    fn decimal(&mut self, junk: &str) -> Result<Kind> {
        let mut kind = INT_LIT;
        self.skip_digits(10);
        if self.byte(0) == b'.' && self.byte(1) != b'.' {
            kind = DECIMAL_LIT;
            self.position += 1;
            if self.byte(0).is_ascii_digit() {
                self.skip_digits(10);
            }
        }
        if matches!(self.byte(0), b'e' | b'E') {
            let sign = usize::from(matches!(self.byte(1), b'+' | b'-'));
            if self.byte(1 + sign).is_ascii_digit() {
                kind = DECIMAL_LIT;
                self.position += 1 + sign;
                self.skip_digits(10);
            } else if sign == 1 {
                self.position += 2;
                return Err(self.error(junk));
            }
        }
        Ok(kind)
    }

    fn operator(&mut self) -> Result<Kind> {
        let rest = self.rest();
        let mut length = 1;
        while is_operator(self.byte(length)) && !matches!(rest[length..], [b'-', b'-', ..] | [b'/', b'*', ..]) {
            length += 1;
        }
        // `=-1` is two operators. A run of signs too long to nest is left whole, or splitting it would be quadratic.
        if length <= MAX_DEPTH && !rest[..length].iter().copied().any(is_exotic_operator) {
            while length > 1 && matches!(rest[length - 1], b'+' | b'-') {
                length -= 1;
            }
        }
        self.position += length;
        Ok(match &rest[..length] {
            b"+" => PLUS,
            b"-" => MINUS,
            b"*" => STAR,
            b"/" => SLASH,
            b"%" => PERCENT,
            b"^" => CARET,
            b"=" => EQ,
            b"=>" => ARROW,
            b"<" | b">" | b"<=" | b">=" | b"<>" | b"!=" => COMPARISON,
            _ if length > MAX_NAME_BYTES => return Err(self.error("operator too long")),
            _ => OP,
        })
    }
}
