//! Finds the row that names the columns, below any title. The main evidence is a word above a column of numbers.

use spatedb_error::{Error, Result};

use super::split::{Row, usual_width};
use crate::console::quoted;
use crate::failure::ambiguous;
use crate::input::{Cell, Record};
use crate::names;
use crate::options::Layout;
use crate::value::{date, looks_missing, number};

/// How many rows a title may have.
const MAX_TITLE_ROWS: usize = 40;
const TOTALS: [&str; 11] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "total général", "合計", "合计"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Empty,
    Word,
    Number,
    Date,
    Boolean,
}

impl Class {
    pub fn of(cell: Cell<'_>) -> Self {
        let text = str::from_utf8(cell.bytes).unwrap_or("?").trim();
        if text.is_empty() || text == "\\N" || text == "NULL" {
            Self::Empty
        } else if number::parse(text).is_some() {
            Self::Number
        } else if date::parse(text).is_some() || date::parse_clock(text).is_some() {
            Self::Date
        } else if ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
            Self::Boolean
        } else {
            Self::Word
        }
    }

    pub fn is_typed(self) -> bool {
        self > Self::Word
    }

    /// The class of at least half of a column's values, or else `Word`.
    fn of_column(rows: &[Row], index: usize) -> Self {
        let classes = rows.iter().take(50).map(|row| Self::of(row.record.cell(index)));
        let mut classes: Vec<_> = classes.filter(|&class| class != Self::Empty).collect();
        classes.sort_unstable();
        match classes.chunk_by(PartialEq::eq).max_by_key(|same| same.len()) {
            Some(same) if same.len() * 2 >= classes.len() => same[0],
            Some(_) => Self::Word,
            None => Self::Empty,
        }
    }
}

/// Where the table starts among the sample's rows.
pub struct Top {
    pub row: usize,
    pub is_header: bool,
}

/// `known` are the table's columns, and `nulls` the user's words for NULL.
pub fn find(rows: &[Row], layout: &Layout, known: &[&str], nulls: &[String]) -> Result<Top> {
    if rows.is_empty() || layout.no_header || layout.header {
        return Ok(Top { row: 0, is_header: !rows.is_empty() && layout.header });
    }
    let known = known.iter().copied().chain(layout.columns.iter().map(String::as_str));
    let known: Vec<_> = known.map(names::key).filter(|key| !key.is_empty()).collect();
    let matches = |row: &Row| {
        row.record.cells().filter(|cell| known.contains(&names::key(&String::from_utf8_lossy(cell.bytes)))).count()
    };
    // With --skip, the user has said where the title ends.
    let likely = if layout.skip.is_some() { 0 } else { below_title(rows, nulls) };
    let is_all_known = |row: &Row| matches(row) == filled(row) && (filled(row) > 1 || row.follows_blank);
    let known_row = rows.iter().take(MAX_TITLE_ROWS).position(is_all_known);
    let proven = if matches(&rows[likely]) * 2 >= filled(&rows[likely]).max(1) {
        Some(known_row.map_or(likely, |row| row.min(likely)))
    } else {
        known_row.or_else(|| is_over_values(&rows[likely..], nulls).then_some(likely))
    };
    let top = match proven {
        Some(row) => Top { row, is_header: true },
        None if !is_header(&rows[likely..], nulls)? => Top { row: first_of_data(rows, likely)?, is_header: false },
        // Names are most often given because the file has none.
        None if !layout.columns.is_empty() => return Err(header_or_data(&rows[likely])),
        None => Top { row: likely, is_header: true },
    };
    let (title, table) = rows.split_at(top.row);
    let width = usual_width(table);
    let used = used_fields(table, width);
    let fits_table = |row: &Row| {
        let is_within = row.record.cells().skip(width).all(Cell::is_blank);
        used.last().is_some_and(|&last| last < row.record.len()) && is_within && named(row) * 2 > used.len()
    };
    let may_be_short_row = |row: &Row| layout.pad_rows && proven.is_none() && !is_comment(row);
    match title.iter().find(|row| fits_table(row) || may_be_short_row(row)) {
        Some(row) => Err(title_or_table(row, &table[0])),
        None => Ok(top),
    }
}

/// With no header to show where the table starts, only what cannot be one of its rows is a title.
fn first_of_data(rows: &[Row], likely: usize) -> Result<usize> {
    let width = usual_width(rows);
    let is_title = |row: &&Row| row.record.len() != width && (filled(row) == 1 || is_comment(row));
    let row = rows[..likely].iter().take_while(is_title).count();
    if row < likely && Class::of(rows[row].record.cell(0)) == Class::Word && rows[row + 1].follows_blank {
        return Err(title_or_table(&rows[row], &rows[likely]));
    }
    Ok(row)
}

fn title_or_table(row: &Row, table: &Row) -> Error {
    let (line, above_table) = (row.start.line, table.start.line - 1);
    let skip = if line > 1 { format!("--skip {} and ", line - 1) } else { String::new() };
    let hint = format!("Leave it out with --skip {above_table}, or start there with {skip}--header or --no-header.");
    ambiguous(format!("line {line} may be a title or part of the table"), hint)
}

fn header_or_data(row: &Row) -> Error {
    ambiguous(
        format!("line {} may be a header or the first row of data", row.start.line),
        "Say which with --header or --no-header. If a title is above it, add --skip.",
    )
}

/// The fields that have a value in some row of this width.
fn used_fields(rows: &[Row], width: usize) -> Vec<usize> {
    let body = || rows.iter().filter(|row| row.record.len() == width);
    (0..width).filter(|&index| body().any(|row| !row.record.cell(index).is_blank())).collect()
}

/// How many columns a row accounts for as a header. A data frame's index has no name.
fn named(row: &Row) -> usize {
    filled(row) + usize::from(row.record.cell(0).is_blank())
}

/// Such a word is as much at home among numbers as above them.
fn may_be_null(cell: Cell<'_>, nulls: &[String]) -> bool {
    str::from_utf8(cell.bytes).is_ok_and(|text| looks_missing(text) || nulls.iter().any(|null| null == text.trim()))
}

fn filled(row: &Row) -> usize {
    row.record.cells().filter(|cell| !cell.is_blank()).count()
}

fn is_comment(row: &Row) -> bool {
    row.record.bytes.starts_with(b"#") || row.record.bytes.starts_with(b"//")
}

/// The first row that may belong to the table.
fn below_title(rows: &[Row], nulls: &[String]) -> usize {
    let width = usual_width(&rows[rows.len().min(MAX_TITLE_ROWS * 2) / 2..]);
    let used = used_fields(rows, width).len();
    let top = &rows[..rows.len().min(MAX_TITLE_ROWS)];
    let may_start = |at: usize| {
        let (row, below) = (&rows[at], &rows[at + 1..]);
        let is_set_apart = below.first().is_some_and(|next| next.follows_blank);
        let is_other_width = row.record.len() != width;
        row.record.fault.is_none()
            && named(row) * 2 > used
            && !(is_other_width && (is_comment(row) || is_set_apart))
            && !(is_set_apart && is_over_values(below, nulls))
    };
    let first = (0..top.len()).find(|&at| may_start(at)).unwrap_or(0);
    // Group names, or details of an export, may fill much of a row but not all of it.
    let is_full = |at: &usize| rows[*at].record.len() >= width && filled(&rows[*at]) >= used;
    (first..top.len()).find(is_full).filter(|&full| is_over_values(&rows[full..], nulls)).unwrap_or(first)
}

/// Whether the first row is all words, with numbers or dates below one of them.
pub fn is_over_values(rows: &[Row], nulls: &[String]) -> bool {
    let Some((first, below)) = rows.split_first() else { return false };
    let is_name = |cell| Class::of(cell) == Class::Word && !may_be_null(cell, nulls);
    first.record.cells().all(|cell| !Class::of(cell).is_typed())
        && first
            .record
            .cells()
            .enumerate()
            .any(|(index, cell)| is_name(cell) && Class::of_column(below, index).is_typed())
}

fn is_header(rows: &[Row], nulls: &[String]) -> Result<bool> {
    let (first, below) = (&rows[0].record, &rows[1..]);
    let is_year = |cell: Cell<'_>| matches!(cell.bytes.trim_ascii(), [b'1', b'9', _, _] | [b'2', b'0', _, _]);
    // Each cell is evidence for a header, for data, or for a header if there are several like it.
    let (mut names, mut values, mut periods, mut doubts) = (0, 0, 0, 0);
    for (index, cell) in first.cells().enumerate() {
        let (class, column) = (Class::of(cell), Class::of_column(below, index));
        let mut others = below.iter().map(|row| row.record.cell(index));
        match class {
            Class::Empty => {}
            Class::Word if may_be_null(cell, nulls) => doubts += 1,
            Class::Word if column.is_typed() => names += 1,
            Class::Word => {
                let is_address = cell.bytes.windows(3).any(|part| matches!(part, b"://" | [b'a'..=b'z', b'@', _]));
                let is_repeated = |row: &Row| row.record.cell(index) == cell && row.record.bytes != first.bytes;
                doubts += usize::from(is_address || below.iter().any(is_repeated));
            }
            Class::Date if column == Class::Number => periods += 1,
            Class::Number if !below.is_empty() && is_year(cell) && !others.any(is_year) => periods += 1,
            _ => values += 1,
        }
    }
    match (names, values, periods) {
        (1.., _, _) if names >= values => Ok(true),
        (0, 1.., _) => Ok(false),
        (0, 0, 2..) => Ok(true),
        (0, 0, 0) if doubts == 0 => Ok(true),
        _ => Err(header_or_data(&rows[0])),
    }
}

/// Refuses a first row that has a unit above every column of numbers, and nothing else.
pub fn check_for_units(rows: &[Row]) -> Result<()> {
    let Some((first, below)) = rows.split_first() else { return Ok(()) };
    let pairs = || first.record.cells().enumerate().map(|(index, cell)| (cell, Class::of_column(below, index)));
    let is_unit = |cell: Cell<'_>| Class::of(cell) == Class::Word && cell.bytes.len() <= 12;
    if first.record.len() > 1 && pairs().all(|(cell, column)| cell.is_blank() || (is_unit(cell) && column.is_typed())) {
        let line = first.start.line;
        let hint = format!("Leave it out with --omit-lines {line}, or load it with --every-row.");
        return Err(ambiguous(format!("line {line} looks like a row of units"), hint));
    }
    Ok(())
}

/// What to say if this turns out to be the last row, and it is a word for totals followed by numbers.
pub fn as_totals(record: &Record) -> Option<Error> {
    let mut cells = record.cells().filter(|cell| !cell.is_blank()).peekable();
    let word = str::from_utf8(cells.next()?.bytes).ok()?.trim().trim_end_matches(':');
    cells.peek()?;
    if !TOTALS.iter().any(|total| total.eq_ignore_ascii_case(word))
        || cells.any(|cell| Class::of(cell) != Class::Number)
    {
        return None;
    }
    let hint = format!("Leave it out with --omit-lines {}, or load it with --every-row.", record.line);
    Some(ambiguous(format!("line {} begins with {}, and looks like a row of totals", record.line, quoted(word)), hint))
}
