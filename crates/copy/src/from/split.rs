//! Splits a chunk into rows and fields.
//!
//! A malformed row still ends where [`super::boundary`] says that it does, so the rows after it are the same however
//! the input was cut, and a load that tolerates bad rows can go on.

use std::ops::Range;

use memchr::memchr_iter;
use spatedb_error::{Error, SqlState};

use super::boundary::{MAX_FIELD_BYTES, Newline};
use super::marks::{Marks, Positions};
use crate::options::{Dialect, Format};

/// More than any table has columns. The fields of a row beyond this many are not recorded.
const MAX_FIELDS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Form {
    Plain,
    /// It holds backslashes, or in CSV quotes.
    Escaped,
    /// The binary format's NULL.
    Null,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    start: u32,
    end: u32,
    pub form: Form,
}

impl Field {
    pub const EMPTY: Field = Field { start: 0, end: 0, form: Form::Plain };

    #[inline]
    pub fn raw(self, data: &[u8]) -> &[u8] {
        &data[self.start as usize..self.end as usize]
    }
}

/// What makes a row unreadable whatever its columns are.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Flaw {
    StrayCr,
    StrayLf,
    MarkerNotAlone,
    MarkerNewline,
    UnterminatedQuote,
    Truncated,
    FieldSize,
    Oversize,
    AfterTrailer,
    FieldCount(i16),
}

#[derive(Debug)]
pub(super) struct Row {
    /// Without its line end.
    pub span: Range<usize>,
    /// One, and one more for each line break within quotes.
    pub lines: u64,
    pub flaw: Option<Flaw>,
}

pub(super) struct Splitter<'a> {
    data: &'a [u8],
    marks: Positions<'a>,
    dialect: Dialect,
    newline: Newline,
    columns: usize,
    at: usize,
    /// Whether the data said that it ends here, with `\.` or the binary trailer.
    pub saw_end: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(data: &'a [u8], marks: &'a mut Marks, dialect: Dialect, newline: Newline, columns: usize) -> Self {
        assert!(u32::try_from(data.len()).is_ok(), "a row is at most 1 GB long");
        if dialect.format != Format::Binary {
            marks.find(data, [dialect.delimiter, dialect.quote, dialect.escape, b'\n', b'\r']);
        }
        Self { data, marks: marks.positions(), dialect, newline, columns, at: 0, saw_end: false }
    }

    /// Where the next row starts, and the chunk's marks.
    #[inline]
    pub fn place(&self) -> (usize, Positions<'a>) {
        (self.at, self.marks)
    }

    /// Goes on at the start of a later row.
    #[inline]
    pub fn seek(&mut self, start: usize) {
        self.at = start;
        self.marks.seek(start);
    }

    /// Replaces `fields` with those of the next row.
    #[inline]
    pub fn next(&mut self, fields: &mut Vec<Field>) -> Option<Row> {
        if self.at >= self.data.len() {
            return None;
        }
        fields.clear();
        let mut row = Row { span: self.at..self.data.len(), lines: 1, flaw: None };
        self.at = self.data.len();
        if self.dialect.format == Format::Binary {
            row.flaw = self.split_tuple(&mut row.span, fields).err();
        } else {
            self.split_line(&mut row, fields);
        }
        (!self.saw_end).then_some(row)
    }

    #[inline]
    fn split_line(&mut self, row: &mut Row, fields: &mut Vec<Field>) {
        let (data, delimiter) = (self.data, self.dialect.delimiter);
        let (mut start, mut form) = (row.span.start, Form::Plain);
        // A copy of the cursor can stay in registers.
        let mut marks = self.marks;
        while let Some(at) = marks.next() {
            let byte = data[at];
            if byte == delimiter {
                if fields.len() < MAX_FIELDS {
                    fields.push(Field { start: start as u32, end: at as u32, form });
                }
                (start, form) = (at + 1, Form::Plain);
            } else if byte == b'\n' || byte == b'\r' {
                if let Some(next) = self.line_end(at, row) {
                    (row.span.end, self.at) = (at, next);
                    marks.seek(next);
                    break;
                }
            } else if byte == self.dialect.quote {
                form = Form::Escaped;
                marks = if self.dialect.format == Format::Csv {
                    self.pass_quoted(marks, at, row)
                } else {
                    self.pass_escape(marks, at, row)
                };
            }
        }
        self.marks = marks;
        fields.push(Field { start: start as u32, end: row.span.end as u32, form });
    }

    /// Where the next row starts, if the CR or LF at `at` ends this one.
    #[inline]
    fn line_end(&self, at: usize, row: &mut Row) -> Option<usize> {
        match (self.newline, &self.data[at..]) {
            (Newline::Lf, [b'\n', ..]) | (Newline::Cr, [b'\r', ..]) => Some(at + 1),
            (Newline::CrLf, [b'\r', b'\n', ..]) => Some(at + 2),
            (newline, rest) => {
                row.flaw.get_or_insert(if rest[0] == b'\r' { Flaw::StrayCr } else { Flaw::StrayLf });
                (rest[0] == newline.last_byte()).then_some(at + 1)
            }
        }
    }

    /// Moves past the quote that closes the one at `open`. A doubled quote closes and opens again.
    fn pass_quoted(&self, mut marks: Positions<'a>, open: usize, row: &mut Row) -> Positions<'a> {
        let Dialect { quote, escape, .. } = self.dialect;
        let mut has_breaks = false;
        let close = loop {
            let Some(at) = marks.next() else {
                row.flaw.get_or_insert(Flaw::UnterminatedQuote);
                break self.data.len();
            };
            match self.data[at] {
                byte if byte == quote => break at,
                byte if byte == escape => {
                    has_breaks = true;
                    marks.seek(at + 2);
                }
                byte => has_breaks |= byte == b'\n' || byte == b'\r',
            }
        };
        if has_breaks {
            row.lines += memchr_iter(self.newline.last_byte(), &self.data[open..close]).count() as u64;
        }
        marks
    }

    /// Moves past the backslash at `at` and the byte that it escapes.
    #[inline]
    fn pass_escape(&mut self, mut marks: Positions<'a>, at: usize, row: &mut Row) -> Positions<'a> {
        marks.seek(at + 2);
        if let [_, b'.', rest @ ..] = &self.data[at..] {
            let flaw = match (self.newline, rest) {
                (Newline::Lf, [b'\n', ..]) | (Newline::Cr, [b'\r', ..]) | (Newline::CrLf, [b'\r', b'\n', ..]) => {
                    self.saw_end = at == row.span.start;
                    Flaw::MarkerNotAlone
                }
                (Newline::CrLf, [b'\r', b'\r', ..] | [b'\n', ..])
                | (Newline::Lf | Newline::Cr, [b'\r' | b'\n', ..]) => Flaw::MarkerNewline,
                _ => Flaw::MarkerNotAlone,
            };
            row.flaw.get_or_insert(flaw);
        }
        marks
    }

    fn split_tuple(&mut self, span: &mut Range<usize>, fields: &mut Vec<Field>) -> Result<(), Flaw> {
        // PostgreSQL takes half a field count for the end of the data.
        let (count, mut rest) = self.data[span.start..].split_first_chunk().unwrap_or((&[0xff; 2], &[]));
        match i16::from_be_bytes(*count) {
            -1 if rest.is_empty() => {
                self.saw_end = true;
                return Ok(());
            }
            -1 => return Err(Flaw::AfterTrailer),
            count if usize::try_from(count) != Ok(self.columns) => return Err(Flaw::FieldCount(count)),
            _ => {}
        }
        for _ in 0..self.columns {
            let (len, body) = rest.split_first_chunk().ok_or(Flaw::Truncated)?;
            let (len, form) = match i32::from_be_bytes(*len) {
                ..-1 => return Err(Flaw::FieldSize),
                MAX_FIELD_BYTES.. => return Err(Flaw::Oversize),
                -1 => (0, Form::Null),
                len => (len as u32, Form::Plain),
            };
            rest = body.get(len as usize..).ok_or(Flaw::Truncated)?;
            let start = (self.data.len() - body.len()) as u32;
            fields.push(Field { start, end: start + len, form });
        }
        span.end = self.data.len() - rest.len();
        self.at = span.end;
        Ok(())
    }
}

impl Flaw {
    /// Whether it is in a field of binary data, which comes after the fields that were split off.
    pub fn is_in_field(self) -> bool {
        matches!(self, Self::Truncated | Self::FieldSize | Self::Oversize)
    }

    pub fn error(self, format: Format, columns: usize) -> Error {
        let stray = |name: &str, escape: char| match format {
            Format::Csv => bad_format(format!("unquoted {name} found in data"))
                .hint(format!("Use quoted CSV field to represent {name}.")),
            _ => bad_format(format!("literal {name} found in data"))
                .hint(format!("Use \"\\{escape}\" to represent {name}.")),
        };
        match self {
            Self::StrayCr => stray("carriage return", 'r'),
            Self::StrayLf => stray("newline", 'n'),
            Self::MarkerNotAlone => bad_format("end-of-copy marker is not alone on its line"),
            Self::MarkerNewline => bad_format("end-of-copy marker does not match previous newline style"),
            Self::UnterminatedQuote => bad_format("unterminated CSV quoted field"),
            Self::Truncated => bad_format("unexpected EOF in COPY data"),
            Self::FieldSize => bad_format("invalid field size"),
            Self::Oversize => Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "field of COPY data is longer than 1 GB"),
            Self::AfterTrailer => bad_format("received copy data after EOF marker"),
            Self::FieldCount(count) => bad_format(format!("row field count is {count}, expected {columns}")),
        }
    }
}

pub(super) fn bad_format(message: impl Into<String>) -> Error {
    Error::new(SqlState::BAD_COPY_FILE_FORMAT, message)
}
