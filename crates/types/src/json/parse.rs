//! Reads JSON, with PostgreSQL's errors.

use spatedb_error::{Error, Result};

use super::{Json, MAX_DEPTH};
use crate::array::check_element_count;
use crate::errors::{error, too_deep};
use crate::{Numeric, Text, scan};

impl Json {
    pub fn parse(text: &str) -> Result<Json> {
        Parser::new(text, Purpose::Build).document()
    }
}

/// Checks the syntax alone: `json` may hold escapes and numbers that `jsonb` cannot.
pub fn validate(text: &str) -> Result<()> {
    Parser::new(text, Purpose::Check).document().map(drop)
}

pub fn validate_with_unique_keys(text: &str) -> Result<()> {
    Parser::new(text, Purpose::CheckKeys).document().map(drop)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Build,
    /// Every value is read as null.
    Check,
    /// The same, and no object may have a key twice.
    CheckKeys,
}

struct Parser<'a> {
    text: &'a str,
    /// The current token is `text[start..end]`, which is empty only at the end.
    start: usize,
    end: usize,
    purpose: Purpose,
    /// How many have been built.
    values: usize,
}

fn invalid(detail: impl Into<String>) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type json").detail(detail)
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, purpose: Purpose) -> Self {
        Self { text, start: 0, end: 0, purpose, values: 0 }
    }

    fn document(mut self) -> Result<Json> {
        let read = |parser: &mut Self| {
            parser.advance()?;
            let json = parser.value(0)?;
            if parser.token().is_empty() { Ok(json) } else { Err(parser.expected("end of input")) }
        };
        read(&mut self)
            .map_err(|error| if error.report().detail.is_some() { error.context(self.place()) } else { error })
    }

    /// The line up to the current token.
    fn place(&self) -> String {
        let (before, after) = self.text.split_at(self.end);
        let line_start = self.text[..self.start].rfind('\n').map_or(0, |at| at + 1);
        let from = self.text.ceil_char_boundary(self.end.saturating_sub(49));
        let (dots, from) = if from > line_start + 3 { ("...", from) } else { ("", line_start) };
        let more = if after.is_empty() || after.starts_with(['\n', '\r']) { "" } else { "..." };
        format!(
            "JSON data, line {}: {dots}{}{more}",
            self.text[..self.start].matches('\n').count() + 1,
            &before[from..]
        )
    }

    fn token(&self) -> &'a str {
        &self.text[self.start..self.end]
    }

    fn expected(&self, what: &str) -> Error {
        match self.token() {
            "" => invalid("The input string ended unexpectedly."),
            token => invalid(format!("Expected {what}, but found \"{token}\".")),
        }
    }

    fn advance(&mut self) -> Result<()> {
        let rest = self.text[self.end..].trim_start_matches([' ', '\t', '\n', '\r']);
        self.start = self.text.len() - rest.len();
        self.end = self.start;
        let word = |from: usize| from + rest.as_bytes()[from..].iter().take_while(|byte| is_word_byte(byte)).count();
        let (length, valid) = match rest.bytes().next() {
            None => (0, true),
            Some(b'"') => return self.string(),
            Some(b'{' | b'}' | b'[' | b']' | b',' | b':') => (1, true),
            Some(b'-' | b'0'..=b'9') => {
                let (length, valid) = measure_number(rest);
                (word(length), valid && word(length) == length)
            }
            Some(_) => (word(0).max(1), matches!(&rest[..word(0)], "true" | "false" | "null")),
        };
        self.end += length;
        if valid { Ok(()) } else { Err(self.invalid_token()) }
    }

    fn invalid_token(&self) -> Error {
        invalid(format!("Token \"{}\" is invalid.", self.token()))
    }

    fn next_char(&mut self) -> Result<char> {
        let c = self.text[self.end..].chars().next().ok_or_else(|| self.invalid_token())?;
        self.end += c.len_utf8();
        Ok(c)
    }

    fn string(&mut self) -> Result<()> {
        self.end += 1;
        loop {
            self.end += self.text.as_bytes()[self.end..]
                .iter()
                .take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20))
                .count();
            match self.next_char()? {
                '"' => return Ok(()),
                '\\' => self.escape()?,
                control => {
                    self.end -= 1;
                    return Err(invalid(format!("Character with value 0x{:02x} must be escaped.", u32::from(control))));
                }
            }
        }
    }

    fn escape(&mut self) -> Result<()> {
        match self.next_char()? {
            '"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' => Ok(()),
            'u' => (0..4).try_for_each(|_| match self.next_char()? {
                digit if digit.is_ascii_hexdigit() => Ok(()),
                _ => Err(invalid("\"\\u\" must be followed by four hexadecimal digits.")),
            }),
            other => Err(invalid(format!("Escape sequence \"\\{other}\" is invalid."))),
        }
    }

    fn eat(&mut self, token: &str) -> Result<bool> {
        if self.token() == token { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn value(&mut self, depth: usize) -> Result<Json> {
        self.values += usize::from(self.purpose == Purpose::Build);
        check_element_count(self.values)?;
        let token = self.token();
        let json = match token.bytes().next() {
            Some(b'[' | b'{') if depth >= MAX_DEPTH => return Err(too_deep()),
            Some(b'[') => self.array(depth + 1)?,
            Some(b'{') => self.object(depth + 1)?,
            None | Some(b']' | b'}' | b',' | b':') => return Err(self.expected("JSON value")),
            _ if self.purpose != Purpose::Build => Json::Null,
            Some(b'"') => Json::String(unquote(token)?),
            Some(b'n') => Json::Null,
            Some(first @ (b't' | b'f')) => Json::Bool(first == b't'),
            Some(_) => Json::Number(Numeric::parse(token)?),
        };
        self.advance().map(|()| json)
    }

    /// Stops at the closing bracket, as [`Self::object`] does.
    fn array(&mut self, depth: usize) -> Result<Json> {
        let mut items = Vec::new();
        self.advance()?;
        let mut more = self.token() != "]";
        while more {
            items.extend(Some(self.value(depth)?).filter(|_| self.purpose == Purpose::Build));
            more = self.eat(",")?;
        }
        if self.token() == "]" { Ok(Json::Array(items.into())) } else { Err(self.expected("\",\" or \"]\"")) }
    }

    fn object(&mut self, depth: usize) -> Result<Json> {
        let mut members = Vec::new();
        self.advance()?;
        let (mut more, mut wanted) = (self.token() != "}", "string or \"}\"");
        while more {
            if !self.token().starts_with('"') {
                return Err(self.expected(wanted));
            }
            let key = (self.purpose != Purpose::Check).then(|| unquote(self.token())).transpose()?;
            self.advance()?;
            if !self.eat(":")? {
                return Err(self.expected("\":\""));
            }
            members.extend(key.zip(Some(self.value(depth)?)));
            (more, wanted) = (self.eat(",")?, "string");
        }
        if self.token() != "}" {
            return Err(self.expected("\",\" or \"}\""));
        }
        let written = members.len();
        match Json::object(members) {
            Json::Object(kept) if self.purpose == Purpose::CheckKeys && kept.len() < written => {
                Err(error!(DUPLICATE_JSON_OBJECT_KEY_VALUE, "duplicate JSON object key value"))
            }
            object => Ok(object),
        }
    }
}

/// The length of what looks like a number, and whether it is one.
fn measure_number(text: &str) -> (usize, bool) {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mut digits, mut rest) =
        if unsigned.starts_with('0') { unsigned.split_at(1) } else { scan::split_digits(unsigned) };
    let mut valid = !digits.is_empty();
    if let Some(fraction) = rest.strip_prefix('.') {
        (digits, rest) = scan::split_digits(fraction);
        valid &= !digits.is_empty();
    }
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        (digits, rest) = scan::split_digits(scan::split_sign(exponent).1);
        valid &= !digits.is_empty();
    }
    (text.len() - rest.len(), valid)
}

/// The value of a string token whose syntax has been checked.
pub(super) fn unquote(token: &str) -> Result<Text> {
    let mut rest = &token[1..token.len() - 1];
    if !rest.contains('\\') {
        return Ok(rest.into());
    }
    let mut text = String::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        let (c, length) = match escape.as_bytes()[0] {
            b'u' => unicode_escape(escape)?,
            b'b' => ('\u{8}', 1),
            b'f' => ('\u{c}', 1),
            b'n' => ('\n', 1),
            b'r' => ('\r', 1),
            b't' => ('\t', 1),
            other => (other.into(), 1),
        };
        text.push(c);
        rest = &escape[length..];
    }
    Ok((text + rest).into())
}

/// Reads `uXXXX`, with the second half of a surrogate pair if it needs one.
fn unicode_escape(escape: &str) -> Result<(char, usize)> {
    let unit = |text: &str| u16::from_str_radix(&text[..4], 16).unwrap_or(0);
    let (first, second) = (unit(&escape[1..]), escape[5..].strip_prefix("\\u").map(unit));
    match char::decode_utf16([first].into_iter().chain(second)).next() {
        Some(Ok('\0')) => Err(error!(UNTRANSLATABLE_CHARACTER, "unsupported Unicode escape sequence")
            .detail("\\u0000 cannot be converted to text.")),
        Some(Ok(c)) => Ok((c, c.len_utf16() * 6 - 1)),
        _ if first < 0xdc00 && matches!(second, Some(0xd800..0xdc00)) => {
            Err(invalid("Unicode high surrogate must not follow a high surrogate."))
        }
        _ => Err(invalid("Unicode low surrogate must follow a high surrogate.")),
    }
}
