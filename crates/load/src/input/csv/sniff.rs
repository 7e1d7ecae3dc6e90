//! Finds a file's dialect: the one that splits its first rows into the most regular table.

use spatedb_error::Result;

use super::header::{self, Class};
use super::split::{Dialect, Extent, Position, Row, usual_width};
use crate::console::quoted;
use crate::failure::ambiguous;
use crate::input::text::first_line;
use crate::input::{Origin, Record};
use crate::options::{Escape, Layout, QuotedEmpty};
use crate::value::number;

const SAMPLE_ROWS: usize = 200;
const SEPARATORS: [&str; 8] = [",", ";", "\t", "|", "\x01", "\x1f", "^", "~"];
/// Common within values too, so they must split every row alike, under a header. With the fewest fields that count.
const WEAK_SEPARATORS: [(&str, usize); 2] = [(":", 2), (" ", 3)];

pub struct Sample<'a> {
    data: &'a [u8],
    ended: bool,
    layout: &'a Layout,
    pub start: Position,
    /// From Excel's first line of `sep=;`.
    declared_separator: Option<String>,
}

impl<'a> Sample<'a> {
    pub fn new(data: &'a [u8], ended: bool, layout: &'a Layout) -> Self {
        let (length, with_end) = first_line(data, ended).unwrap_or_default();
        let (declared_separator, start) = match data[..length] {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator]
            | [b'"', b's', b'e', b'p', b'=', separator, b'"']
                if separator.is_ascii() =>
            {
                (Some(char::from(separator).to_string()), Position { offset: with_end, line: 2 })
            }
            _ => (None, Position { offset: 0, line: 1 }),
        };
        Self { data, ended, layout, start, declared_separator }
    }

    pub fn rows(&self, dialect: &Dialect) -> Vec<Row> {
        let (mut rows, mut start, mut follows_blank) = (Vec::new(), self.start, false);
        while rows.len() < SAMPLE_ROWS && start.offset < self.data.len() {
            let mut record = Record::default();
            record.reset(start.line);
            let rest = &self.data[start.offset..];
            let is_omitted = self.layout.next_omitted(start.line) == Some(start.line);
            let extent = if is_omitted {
                Extent::of_line(rest, self.ended)
            } else {
                dialect.split(rest, self.ended, &mut record)
            };
            let Some(extent) = extent else { break };
            let end = Position { offset: start.offset + extent.bytes, line: start.line + extent.lines };
            if record.is_blank() {
                follows_blank |= !is_omitted;
            } else {
                rows.push(Row { record, start, end, follows_blank: std::mem::take(&mut follows_blank) });
            }
            start = end;
        }
        rows
    }

    pub fn dialect(&self) -> Result<Dialect> {
        let mut dialect = match self.layout.separator.as_ref().or(self.declared_separator.as_ref()) {
            Some(separator) => self.with_quotes(separator),
            None => self.with_separator()?,
        };
        let rows = self.rows(&dialect);
        let width = usual_width(&rows);
        let table = || rows.iter().map(|row| &row.record).filter(|record| record.len() == width);
        dialect.trims = self.layout.trim || (!self.layout.no_trim && is_padded(table()));
        // A program that quotes everything has no other way to write NULL.
        let all_quoted = || table().flat_map(Record::cells).all(|cell| cell.origin == Origin::Quoted);
        dialect.quotes_nulls = self.layout.quoted_empty.map_or_else(all_quoted, |meaning| meaning == QuotedEmpty::Null);
        Ok(dialect)
    }

    fn with_separator(&self) -> Result<Dialect> {
        let mut candidates: Vec<_> = SEPARATORS.iter().filter_map(|separator| self.candidate(separator)).collect();
        candidates.sort_by_key(|(score, _)| *score);
        match &candidates[..] {
            [.., (other_score, other), (score, best)] if other_score == score => Err(ambiguous(
                format!("the separator may be {} or {}", quoted(&other.separator), quoted(&best.separator)),
                "Give it with --separator.",
            )),
            [.., (_, best)] if best.separator == "," && self.is_one_column_of_numbers() => Ok(self.with_quotes("")),
            [.., (_, best)] => Ok(best.clone()),
            [] => Ok(self.with_weak_separator().unwrap_or_else(|| self.with_quotes(","))),
        }
    }

    /// A dialect and its score: the regular rows, the share of numbers and dates, and then the number of fields.
    fn candidate(&self, separator: &str) -> Option<([usize; 3], Dialect)> {
        memchr::memmem::find(self.data, separator.as_bytes())?;
        let dialect = self.with_quotes(separator);
        let rows = self.rows(&dialect);
        let table = &rows[rows.iter().position(|row| row.record.len() > 1)?..];
        let split: Vec<_> = table.iter().filter(|row| row.record.len() > 1).collect();
        // A line or two of a single column may have a comma in it.
        if table.len() < rows.len() && (split.len() < 2 || split.len() * 2 <= table.len()) {
            return None;
        }
        let width = usual_width(split.iter().copied());
        let regular = || split.iter().filter(|row| row.record.len() == width && row.record.fault.is_none());
        let cells = || regular().flat_map(|row| row.record.cells());
        let typed = cells().filter(|&cell| Class::of(cell).is_typed()).count();
        Some(([regular().count() * 100 / rows.len(), typed * 10 / cells().count().max(1), width], dialect))
    }

    /// A name, and under it values like 1,5.
    fn is_one_column_of_numbers(&self) -> bool {
        let is_number = |row: &Row| str::from_utf8(&row.record.bytes).ok().and_then(number::parse).is_some();
        let lines = self.rows(&Dialect { quote: None, ..Dialect::new("") });
        lines.split_first().is_some_and(|(name, rest)| !name.record.bytes.contains(&b',') && rest.iter().all(is_number))
    }

    fn with_weak_separator(&self) -> Option<Dialect> {
        let is_table = |dialect: &Dialect, min_width| {
            let rows = self.rows(dialect);
            let width = usual_width(&rows);
            width >= min_width && rows.iter().all(|row| row.record.len() == width) && header::is_over_values(&rows, &[])
        };
        let mut found = WEAK_SEPARATORS.iter().map(|&(separator, min_width)| (self.with_quotes(separator), min_width));
        let (dialect, _) = found.find(|(dialect, min_width)| is_table(dialect, *min_width))?;
        (!is_table(&self.with_quotes(""), 1)).then_some(dialect)
    }

    /// Leaves the usual quoting only for one that explains the file better.
    fn with_quotes(&self, separator: &str) -> Dialect {
        let mut best = Dialect::new(separator);
        best.quote = self.layout.quote.map_or(best.quote, |given| given.0);
        best.escape = self.layout.escape.unwrap_or(best.escape);
        let irregular = |dialect: &Dialect| {
            let rows = self.rows(dialect);
            let width = usual_width(&rows);
            rows.iter().filter(|row| row.record.fault.is_some() || row.record.len() != width).count()
        };
        let count = |dialect: &Dialect, origin| {
            self.rows(dialect).iter().flat_map(|row| row.record.cells()).filter(|cell| cell.origin == origin).count()
        };
        let escaped = Dialect { escape: Escape::Backslash, ..best.clone() };
        if self.layout.escape.is_none() && self.data.contains(&b'\\') && irregular(&escaped) < irregular(&best) {
            best = escaped;
        }
        if self.layout.quote.is_some() || count(&best, Origin::Quoted) > 0 {
            return best;
        }
        let single = Dialect { quote: Some(b'\''), ..best.clone() };
        let unquoted = Dialect { quote: None, ..best.clone() };
        let quotes_every_row = || count(&single, Origin::Quoted) >= self.rows(&single).len().saturating_sub(1).max(2);
        if self.data.contains(&b'\'') && quotes_every_row() && irregular(&single) <= irregular(&best) {
            single
        } else if separator == "\t" && irregular(&unquoted) < irregular(&best) {
            // Many programs that write tabs know nothing of quoting.
            unquoted
        } else {
            best
        }
    }
}

/// Whether a space follows every separator, or spaces line the columns up.
fn is_padded<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> bool {
    let later = records.clone().flat_map(|record| record.cells().skip(1));
    let mut later = later.filter(|cell| cell.origin == Origin::Bare && !cell.bytes.is_empty()).peekable();
    let follows_separators = later.peek().is_some() && later.all(|cell| cell.bytes[0] == b' ');

    let widths = |record: &Record| -> Vec<_> {
        record.cells().take(record.len() - 1).map(|cell| String::from_utf8_lossy(cell.bytes).chars().count()).collect()
    };
    let first = records.clone().next().map(widths).unwrap_or_default();
    let has_spaces = |record: &&Record| record.cells().any(|cell| cell.bytes.trim_ascii() != cell.bytes);
    let is_aligned = !first.is_empty() && records.clone().all(|record| widths(record) == first);
    follows_separators || (is_aligned && records.filter(has_spaces).count() > 2)
}
