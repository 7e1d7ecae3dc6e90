//! Splits separated text into rows and fields.
//!
//! A quote is special only at the start of a field, as in a spreadsheet and unlike in COPY, so `5" pipe` is just text.
//! A row whose quotes make no sense costs its first line, and not the rest of the file.

use memchr::{memchr, memchr2, memchr3};

use crate::failure::malformed;
use crate::input::text::{count_line_ends, first_line, line_end};
use crate::input::{Origin, Record};
use crate::options::Escape;

#[derive(Clone, PartialEq, Debug)]
pub struct Dialect {
    /// Empty if there is only one field.
    pub separator: String,
    pub quote: Option<u8>,
    pub escape: Escape,
    pub trims: bool,
    /// Whether NULL is quoted too, so that quotes say nothing of a value.
    pub quotes_nulls: bool,
}

pub struct Extent {
    pub text_bytes: usize,
    /// With the line end.
    pub bytes: usize,
    pub lines: u64,
}

enum Stop {
    NeedsMore,
    BadQuotes(&'static str),
}

impl Extent {
    pub fn of_line(data: &[u8], ended: bool) -> Option<Self> {
        first_line(data, ended).map(|(text_bytes, bytes)| Self { text_bytes, bytes, lines: 1 })
    }
}

impl Dialect {
    pub fn new(separator: &str) -> Self {
        let separator = separator.to_owned();
        Self { separator, quote: Some(b'"'), escape: Escape::Doubled, trims: false, quotes_nulls: false }
    }

    /// Reads the first row into an empty record. `None` if it may go on beyond `data`.
    pub fn split(&self, data: &[u8], ended: bool, record: &mut Record) -> Option<Extent> {
        match self.row(data, ended, record) {
            Ok(extent) => Some(extent),
            Err(Stop::NeedsMore) => None,
            Err(Stop::BadQuotes(problem)) => {
                let hint =
                    "If quotes are plain text here, use --quote none; if they are written \\\", --escape backslash.";
                record.fault = Some(malformed(format!("field {} {problem}", record.len() + 1)).hint(hint));
                Extent::of_line(data, ended)
            }
        }
    }

    fn row(&self, data: &[u8], ended: bool, record: &mut Record) -> Result<Extent, Stop> {
        let (mut at, mut lines) = (0, 1);
        loop {
            let rest = &data[at..];
            let opening = self.spaces(rest);
            at += match self.quote.filter(|quote| rest.get(opening) == Some(quote)) {
                Some(quote) => {
                    let length = self.quoted_field(rest, opening + 1, quote, ended, record)?;
                    lines += count_line_ends(&rest[..length]);
                    length
                }
                None => self.bare_field(rest, record),
            };
            if !self.is_separator(&data[at..]) {
                let end = line_end(&data[at..], ended).ok_or(Stop::NeedsMore)?;
                return Ok(Extent { text_bytes: at, bytes: at + end, lines });
            }
            at += self.separator.len();
        }
    }

    fn bare_field(&self, data: &[u8], record: &mut Record) -> usize {
        let field = &data[..self.bare_length(data)];
        record.bytes.extend_from_slice(if self.trims { field.trim_ascii() } else { field });
        record.push(Origin::Bare);
        field.len()
    }

    fn bare_length(&self, data: &[u8]) -> usize {
        let first = self.separator.bytes().next().unwrap_or(b'\n');
        let mut at = 0;
        loop {
            at += memchr3(first, b'\n', b'\r', &data[at..]).unwrap_or(data.len() - at);
            if self.ends_field(&data[at..]) {
                return at;
            }
            at += 1;
        }
    }

    fn quoted_field(
        &self,
        data: &[u8],
        start: usize,
        quote: u8,
        ended: bool,
        record: &mut Record,
    ) -> Result<usize, Stop> {
        let mut at = start;
        loop {
            let found = match self.escape {
                Escape::Doubled => memchr(quote, &data[at..]),
                Escape::Backslash => memchr2(quote, b'\\', &data[at..]),
            };
            let plain = found.ok_or(if ended { Stop::BadQuotes("has no closing quote") } else { Stop::NeedsMore })?;
            record.bytes.extend_from_slice(&data[at..at + plain]);
            let special = data[at + plain];
            at += plain + 1;
            match data.get(at) {
                Some(&next) if next == quote || (next == b'\\' && special == b'\\') => {
                    record.bytes.push(next);
                    at += 1;
                }
                _ if special == quote => break,
                _ => record.bytes.push(special),
            }
        }
        at += self.spaces(&data[at..]);
        if self.ends_field(&data[at..]) {
            record.push(Origin::Quoted);
            return Ok(at);
        }
        first_line(&data[at..], ended).ok_or(Stop::NeedsMore)?;
        // Text that only begins with a quotation, such as: "Weird" Al
        let bare = &data[..self.bare_length(data)];
        if bare.len() > at && !bare.ends_with(&[quote]) && bare.iter().filter(|&&byte| byte == quote).count() % 2 == 0 {
            record.discard_unclaimed();
            return Ok(self.bare_field(data, record));
        }
        Err(Stop::BadQuotes("goes on after its closing quote"))
    }

    fn spaces(&self, data: &[u8]) -> usize {
        (0..data.len()).take_while(|&at| data[at] == b' ' && !self.is_separator(&data[at..])).count()
    }

    fn is_separator(&self, data: &[u8]) -> bool {
        match self.separator.as_bytes() {
            [] => false,
            [byte] => data.first() == Some(byte),
            separator => data.starts_with(separator),
        }
    }

    fn ends_field(&self, data: &[u8]) -> bool {
        matches!(data, [] | [b'\n' | b'\r', ..]) || self.is_separator(data)
    }
}

#[derive(Clone, Copy)]
pub struct Position {
    pub offset: usize,
    pub line: u64,
}

/// A row of the sample that is not blank.
pub struct Row {
    pub record: Record,
    pub start: Position,
    pub end: Position,
    pub follows_blank: bool,
}

pub fn usual_width<'a>(rows: impl IntoIterator<Item = &'a Row>) -> usize {
    let mut widths: Vec<_> = rows.into_iter().map(|row| row.record.len()).collect();
    widths.sort_unstable();
    widths.chunk_by(PartialEq::eq).max_by_key(|same| same.len()).map_or(0, |same| same[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(dialect: &Dialect, text: &str) -> Vec<String> {
        let (mut rest, mut record, mut rows) = (text.as_bytes(), Record::default(), Vec::new());
        while !rest.is_empty() {
            record.reset(0);
            let extent = dialect.split(rest, true, &mut record).unwrap();
            let cells: Vec<_> = record.cells().map(|cell| String::from_utf8_lossy(cell.bytes)).collect();
            rows.push(record.fault.as_ref().map_or(cells.join("/"), ToString::to_string));
            rest = &rest[extent.bytes..];
        }
        rows
    }

    #[test]
    fn quotes() {
        let comma = Dialect::new(",");
        assert_eq!(rows(&comma, "a,\"b,\"\"c\r\n\" ,\r5\" pipe, \"x\"\r\r\n"), ["a/b,\"c\r\n/", "5\" pipe/x"]);
        assert_eq!(rows(&comma, "\"Weird\" Al,1"), ["\"Weird\" Al/1"]);
        assert_eq!(rows(&comma, "1,\"open\n2,\"b\"\n"), ["field 2 goes on after its closing quote", "2/b"]);
        assert_eq!(rows(&comma, "\"open\n2"), ["field 1 has no closing quote", "2"]);
        let escaped = Dialect { escape: Escape::Backslash, ..Dialect::new("||") };
        assert_eq!(rows(&escaped, r#""a\"b\\c\d"||x|y"#), [r#"a"b\c\d/x|y"#]);
    }

    #[test]
    fn a_row_does_not_depend_on_where_the_window_ends() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let escape = random.choice([Escape::Doubled, Escape::Backslash]).unwrap();
            let dialect = Dialect { escape, ..Dialect::new(random.choice([",", ",;", ""]).unwrap()) };
            let data: Vec<u8> = (0..12).map(|_| random.choice(*b"a,,;\"\" \\\r\n").unwrap()).collect();
            let read = |data, ended| {
                let mut record = Record::default();
                let extent = dialect.split(data, ended, &mut record)?;
                let cells = record.fault.is_none().then(|| format!("{:?}", record.cells().collect::<Vec<_>>()));
                Some((extent.bytes, extent.lines, cells))
            };
            let early = read(&data[..random.usize(..data.len())], false);
            assert!(early.is_none() || early == read(&data, true), "{}", data.escape_ascii());
        }
    }
}
