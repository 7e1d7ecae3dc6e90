//! Rows that cannot be loaded, and how their errors say where they are.

use std::ops::Range;

use spatedb_error::Error;

/// How much of a line or a value an error shows.
const MAX_SHOWN_BYTES: usize = 100;

/// Where a row is in its chunk.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    /// Counted from one. For a row with line breaks in quotes, its last line.
    pub line: u64,
    /// How many lines it has.
    pub lines: u64,
    pub span: Range<usize>,
}

/// How far a row got.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stage {
    Header,
    /// The line is not fit to show.
    Line,
    /// Counting its fields, or applying the table's rules.
    Row,
    /// Reading a value, given unless it is NULL or binary.
    Column {
        name: String,
        value: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct BadRow {
    pub place: Place,
    pub stage: Stage,
    pub error: Error,
}

/// How many rows a load wrote, or the line and the error of the first row whose fault showed only later.
pub(super) type Ending = Result<u64, (u64, Error)>;

/// Which bad rows a load passes over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tolerance {
    None,
    /// `ON_ERROR ignore`
    BadValues,
    /// `REJECT_TABLE`
    BadRows,
}

impl Tolerance {
    pub fn covers(self, bad: &BadRow) -> bool {
        is_fault_of_row(&bad.error)
            && match bad.stage {
                Stage::Header => false,
                Stage::Line | Stage::Row => self == Self::BadRows,
                Stage::Column { .. } => self != Self::None,
            }
    }
}

/// Bad data, a broken constraint, a name that a `regclass` cannot find, or a limit. Never a cancel, a deadlock or a
/// full disk, which would fail a good row too.
pub(super) fn is_fault_of_row(error: &Error) -> bool {
    matches!(&error.state().code()[..2], "22" | "23" | "3F" | "42" | "54")
}

impl BadRow {
    /// The error, with PostgreSQL's line of context. `raw` is the row's text, which binary data does not have.
    pub fn into_error(self, table: &str, line: u64, raw: Option<&[u8]>) -> Error {
        let shown = match (self.stage, raw) {
            (Stage::Header | Stage::Row, Some(raw)) => format!(": \"{}\"", shorten(raw)),
            (Stage::Column { name, .. }, None) => format!(", column {name}"),
            (Stage::Column { name, value }, _) => format!(", column {name}: {}", show_value(value.as_deref())),
            _ => String::new(),
        };
        self.error.context(format!("COPY {table}, line {line}{shown}"))
    }
}

pub(super) fn show_value(value: Option<&str>) -> String {
    value.map_or_else(|| "null input".to_owned(), |value| format!("\"{value}\""))
}

pub(super) fn shorten(raw: &[u8]) -> String {
    let text = String::from_utf8_lossy(&raw[..raw.len().min(MAX_SHOWN_BYTES + 4)]).replace('\0', "\u{fffd}");
    if text.len() <= MAX_SHOWN_BYTES {
        text
    } else {
        format!("{}...", &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)])
    }
}
