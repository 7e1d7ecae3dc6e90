//! Reads any of the formats as records.

mod csv;
mod encoding;
mod json;
mod parquet;
mod record;
mod source;
mod text;

use indicatif::ProgressBar;
use spatedb_error::Result;

pub use csv::Check;
pub use json::for_each_element;
pub use record::{Cell, Origin, Record};
pub use source::Source;

use crate::failure::unusable;
use crate::names::Field;
use crate::options::{Format, Options};
use text::Text;

/// As many as a table may have columns.
const MAX_FIELDS: usize = 1600;

/// What the rest of a load needs to know of a file's format.
#[derive(Clone, Copy, Default)]
pub struct Style {
    /// The separator, if it is one that COPY can use too.
    pub separator: Option<u8>,
    /// Whether fields have no names, and so go to columns by position.
    pub is_positional: bool,
    /// Whether a record may lack some fields, which then take their defaults.
    pub is_sparse: bool,
    /// Whether a record's `line` is really the number of a row.
    pub has_no_lines: bool,
}

/// Rows, one a line, that have been appended to a COPY stream as they were.
#[derive(Default)]
pub struct Run {
    pub first_line: u64,
    pub rows: u64,
}

pub trait Reader {
    fn style(&self) -> Style;

    /// The fields met so far. More may follow, but none moves.
    fn fields(&self) -> &[Field];

    /// False at the end. An error is the whole file's; one of a single row is the record's `fault`.
    fn next(&mut self, record: &mut Record) -> Result<bool>;

    /// The last record as the file has it, if that is text.
    fn raw(&self) -> Option<&[u8]>;

    /// Copies the rows ahead for as long as they pass the checks, one for each field.
    fn copy_clean(&mut self, _checks: &[Check], _nulls: &[String], _out: &mut Vec<u8>) -> Run {
        Run::default()
    }

    /// What was detected.
    fn describe(&self) -> String;

    /// What has been left out so far.
    fn omissions(&self) -> Vec<String> {
        Vec::new()
    }
}

pub struct Opened<'a> {
    pub reader: Box<dyn Reader + 'a>,
    pub compression: Option<&'static str>,
}

/// `known` are the table's columns, which help to find a header.
pub fn open<'a>(source: &Source, options: &'a Options, known: &[&str], progress: &ProgressBar) -> Result<Opened<'a>> {
    let (layout, start) = (&options.layout, progress.position());
    let content = source.open(progress)?;
    let compression = content.compression;
    if layout.format.map_or(content.is_parquet, |format| format == Format::Parquet) {
        let reader = parquet::Parquet::open(source.seekable(content)?, progress.clone(), start)?;
        return Ok(Opened { reader: Box::new(reader), compression });
    }
    let text = Text::open(content.reader, layout.encoding)?;
    let is_json = |text: &Text| layout.separator.is_none() && json::is_json(text.rest());
    let reader: Box<dyn Reader> = if layout.format.map_or_else(|| is_json(&text), |format| format == Format::Jsonl) {
        Box::new(json::Json::open(text, layout))
    } else {
        Box::new(csv::Csv::open(text, layout, known, &options.spelling.nulls)?)
    };
    Ok(Opened { reader, compression })
}

fn check_field_count(count: usize) -> Result<()> {
    if count > MAX_FIELDS { Err(unusable(format!("the file has more than {MAX_FIELDS} columns"))) } else { Ok(()) }
}
