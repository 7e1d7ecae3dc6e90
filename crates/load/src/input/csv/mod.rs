//! CSV, with any separator.

mod clean;
mod header;
mod repeat;
mod sniff;
mod split;

use spatedb_error::{Error, Result};

pub use clean::Check;

use super::text::Text;
use super::{Origin, Reader, Record, Run, Style, check_field_count};
use crate::console::{counted, quoted};
use crate::failure::{ambiguous, malformed, unusable};
use crate::names::Field;
use crate::options::{Escape, Layout};
use clean::Scanner;
use repeat::Repeat;
use sniff::Sample;
use split::{Dialect, Extent, Row, usual_width};

/// The fast path stops this far from the window's end, so that the file's last row gets a closer look.
const TAIL_BYTES: usize = 2048;
/// The end-of-file mark of DOS.
const CONTROL_Z: &[u8] = b"\x1a";

pub struct Csv<'a> {
    text: Text,
    layout: &'a Layout,
    dialect: Dialect,
    fields: Vec<Field>,
    /// Rows must reach the last named field. Beyond it are only trailing separators.
    required: usize,
    is_positional: bool,
    /// What was found of the header and above it.
    top: String,
    repeat: Option<Repeat>,
    /// The first lines with `""` and with a bare empty field, while it is only a guess that they mean the same.
    empty_fields: Option<[Option<u64>; 2]>,
    line: u64,
    last: Extent,
    totals: Option<Error>,
    empty_rows: u64,
    repeated_headers: u64,
}

impl<'a> Csv<'a> {
    pub fn open(mut text: Text, layout: &'a Layout, known: &[&str], nulls: &[String]) -> Result<Self> {
        let has_rows = |text: &Text| Sample::new(text.rest(), false, layout).rows(&Dialect::new(",")).len() >= 4;
        while !text.ended && !has_rows(&text) {
            text.fill(1)?;
        }
        let sample = Sample::new(text.rest(), text.ended, layout);
        let dialect = sample.dialect()?;
        let rows = sample.rows(&dialect);
        check_field_count(usual_width(&rows))?;
        let top = header::find(&rows, layout, known, nulls)?;
        let (title, table) = rows.split_at(top.row);
        let header = table.first().filter(|_| top.is_header);
        let body = &table[usize::from(top.is_header)..];
        if let Some(fault) = header.and_then(|header| header.record.fault.clone()) {
            return Err(fault.context("the header"));
        }
        if header.is_some() && !layout.every_row {
            header::check_for_units(body)?;
        }
        let (fields, required) = fields(header, body, layout)?;
        let start = header.map(|row| row.end).or(title.last().map(|row| row.end)).unwrap_or(sample.start);
        text.consume(start.offset);
        Ok(Self {
            text,
            layout,
            empty_fields: (dialect.quotes_nulls && layout.quoted_empty.is_none()).then_some([None; 2]),
            dialect,
            fields,
            required,
            is_positional: header.is_none() && layout.columns.is_empty(),
            top: describe_top(title, header),
            repeat: header
                .filter(|_| !layout.every_row)
                .map(|row| Repeat::new(&row.record, header::is_over_values(table, nulls))),
            line: start.line,
            last: Extent { text_bytes: 0, bytes: 0, lines: 0 },
            totals: None,
            empty_rows: 0,
            repeated_headers: 0,
        })
    }

    /// Reads a row, or leaves the record without cells if the user wants its line ignored.
    fn next_row(&mut self, record: &mut Record) -> Result<bool> {
        if !self.text.ended && self.text.rest().len() <= TAIL_BYTES {
            // More input lets the fast path go on.
            self.text.fill(self.line)?;
        }
        loop {
            let (rest, ended) = (self.text.rest(), self.text.ended);
            if ended && (rest.is_empty() || rest == CONTROL_Z) {
                return Ok(false);
            }
            record.reset(self.line);
            let is_omitted = self.layout.next_omitted(self.line) == Some(self.line);
            let extent =
                if is_omitted { Extent::of_line(rest, ended) } else { self.dialect.split(rest, ended, record) };
            if let Some(extent) = extent {
                self.text.consume(extent.bytes);
                self.line += extent.lines;
                self.last = extent;
                return Ok(true);
            }
            self.text.fill(self.line)?;
        }
    }

    fn is_empty_row(&self, record: &Record) -> bool {
        let is_lone_quotes = self.fields.len() == 1 && self.raw().is_some_and(|raw| raw.contains(&b'"'));
        record.is_blank() && !is_lone_quotes && !(self.layout.every_row && record.len() >= self.required)
    }

    /// A file that has both kinds of empty field does not quote everything after all.
    fn check_empty_fields(&mut self, record: &Record) -> Result<()> {
        let Some(lines) = &mut self.empty_fields else { return Ok(()) };
        for cell in record.cells().take(self.fields.len()).filter(|cell| cell.bytes.is_empty()) {
            lines[usize::from(cell.origin == Origin::Bare)].get_or_insert(record.line);
        }
        let [Some(quoted), Some(bare)] = lines else { return Ok(()) };
        Err(ambiguous(
            "\"\" may be NULL or an empty string",
            "Say which with --quoted-empty null or --quoted-empty text.",
        )
        .detail(format!("Line {quoted} has \"\", and line {bare} has an empty field without quotes.")))
    }

    fn fit_to_fields(&self, record: &mut Record) {
        let (found, width) = (record.len(), self.fields.len());
        let problem =
            || malformed(format!("the row has {}, and not {}", counted(found as u64, "field"), self.required));
        if found < self.required && !self.layout.pad_rows {
            let hint = "Fill short rows with --pad-rows, or leave lines out with --omit-lines or --rejects.";
            record.fault = Some(problem().hint(hint));
        } else if found > width && record.cells().skip(width).any(|cell| !cell.is_blank()) {
            record.fault = Some(problem().hint(match width {
                1 => "If each line is one value, use --separator none.",
                _ => "A value with the separator in it needs quotes. --rejects sets such rows aside.",
            }));
        }
        record.resize(width, Origin::Null);
    }
}

impl Reader for Csv<'_> {
    fn style(&self) -> Style {
        let separator = match *self.dialect.separator.as_bytes() {
            [byte @ (b',' | b';' | b'\t' | b'|' | b'^' | b'~' | 0x01 | 0x1f)] => Some(byte),
            _ => None,
        };
        Style { separator, is_positional: self.is_positional, ..Style::default() }
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn next(&mut self, record: &mut Record) -> Result<bool> {
        while self.next_row(record)? {
            if record.len() == 0 && record.fault.is_none() {
                continue;
            }
            if self.is_empty_row(record) {
                self.empty_rows += 1;
            } else if self.repeat.as_ref().map_or(Ok(false), |repeat| repeat.is(record))? {
                self.repeated_headers += 1;
            } else {
                self.totals = header::as_totals(record).filter(|_| !self.layout.every_row);
                if record.fault.is_none() {
                    self.check_empty_fields(record)?;
                    if self.dialect.quotes_nulls {
                        record.forget_quotes();
                    }
                    self.fit_to_fields(record);
                }
                return Ok(true);
            }
        }
        self.totals.take().map_or(Ok(false), Err)
    }

    fn raw(&self) -> Option<&[u8]> {
        Some(&self.text.last(self.last.bytes)[..self.last.text_bytes])
    }

    fn copy_clean(&mut self, checks: &[Check], nulls: &[String], out: &mut Vec<u8>) -> Run {
        let mut run = Run { first_line: self.line, rows: 0 };
        let Dialect { quote: Some(b'"'), escape: Escape::Doubled, trims: false, quotes_nulls, .. } = self.dialect
        else {
            return run;
        };
        let Some(separator) = self.style().separator.filter(|_| checks.len() >= self.required) else { return run };
        let keeps_bare_empty = !matches!(self.empty_fields, Some([_, None]));
        let scanner = Scanner { checks, nulls, separator, keeps_quoted_empty: !quotes_nulls, keeps_bare_empty };
        let max_rows = self.layout.next_omitted(self.line).map_or(u64::MAX, |omitted| omitted - self.line);
        let mut rest = self.text.rest();
        while rest.len() > TAIL_BYTES && run.rows < max_rows {
            let Some((length, with_end)) = scanner.row(rest) else { break };
            if self.repeat.as_ref().is_some_and(|repeat| repeat.may_be(&rest[..length])) {
                break;
            }
            out.extend_from_slice(&rest[..length]);
            out.push(b'\n');
            rest = &rest[with_end..];
            run.rows += 1;
        }
        self.text.consume(self.text.rest().len() - rest.len());
        self.line += run.rows;
        self.totals.take_if(|_| run.rows > 0);
        run
    }

    fn describe(&self) -> String {
        let Dialect { separator, quote, escape, trims, quotes_nulls } = &self.dialect;
        let fields = match separator.as_str() {
            _ if self.fields.len() == 1 => "one column".to_owned(),
            "\t" => "separated by tabs".to_owned(),
            _ => format!("separated by {}", quoted(separator)),
        };
        let mut parts = vec![self.text.encoding().to_owned(), fields, self.top.clone()];
        match quote {
            Some(b'"') => {}
            Some(quote) => parts.push(format!("quoted with {} (--quote)", char::from(*quote))),
            None => parts.push("quotes are plain text (--quote)".to_owned()),
        }
        let remarks = [
            (*escape == Escape::Backslash, "quotes escaped with a backslash (--escape)"),
            (*trims, "spaces around values removed (--no-trim)"),
            (*quotes_nulls, "\"\" is NULL (--quoted-empty)"),
        ];
        parts.extend(remarks.into_iter().filter(|remark| remark.0).map(|remark| remark.1.to_owned()));
        parts.join(", ")
    }

    fn omissions(&self) -> Vec<String> {
        let counts = [(self.empty_rows, "empty row"), (self.repeated_headers, "repeated header")];
        let said = |(count, noun)| (count > 0).then(|| format!("skipped {} (--every-row)", counted(count, noun)));
        counts.into_iter().filter_map(said).collect()
    }
}

/// The fields, and how many of them a row must have.
fn fields(header: Option<&Row>, body: &[Row], layout: &Layout) -> Result<(Vec<Field>, usize)> {
    let mut names: Vec<String> = match header {
        Some(header) => header.record.cells().map(|cell| String::from_utf8_lossy(cell.bytes).into_owned()).collect(),
        None => vec![String::new(); usual_width(body)],
    };
    check_field_count(names.len())?;
    let is_named = |index: &usize| !names[*index].trim().is_empty();
    let is_used = |index: &usize| body.iter().any(|row| !row.record.cell(*index).is_blank());
    let last = if header.is_some() { (0..names.len()).rfind(is_named) } else { (0..names.len()).rfind(is_used) };
    let mut required = last.map_or(0, |last| last + 1);
    if header.is_none() {
        // One empty field may be a trailing separator, which some rows can lack.
        required = required.max(names.len().saturating_sub(1));
    }
    if !layout.columns.is_empty() && !names.is_empty() {
        if !(required..=names.len()).contains(&layout.columns.len()) {
            let (given, found) = (layout.columns.len(), required.max(1));
            return Err(unusable(format!(
                "--columns gives {}, and the file has {found}",
                counted(given as u64, "column")
            )));
        }
        (names, required) = (layout.columns.clone(), layout.columns.len());
    }
    Ok((names.into_iter().map(|name| Field { name, declared: None }).collect(), required))
}

fn describe_top(title: &[Row], header: Option<&Row>) -> String {
    let top = header.map_or("no header".to_owned(), |header| format!("header on line {}", header.start.line));
    match title.first() {
        Some(first) => {
            let text = first.record.cells().find(|cell| !cell.is_blank()).map_or(&[][..], |cell| cell.bytes);
            let rows = counted(title.len() as u64, "title row");
            format!("{top}, {rows} skipped from {} on (--skip)", quoted(&String::from_utf8_lossy(text)))
        }
        None => top,
    }
}
