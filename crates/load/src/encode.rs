//! Rewrites a record as a line of COPY's CSV.
//!
//! The server stays the judge of what a type can hold: a value that is not understood here goes to it unchanged. The
//! exceptions are those that it might take in the wrong sense, which are refused here.

use spatedb_error::{Error, Result, SqlState};

use crate::console::quoted;
use crate::failure::ambiguous;
use crate::input::{Cell, Origin, Record, for_each_element};
use crate::options::Spelling;
use crate::plan::{Disguise, FilePlan, Step};
use crate::table::{Column, DEFAULT_MARKER, Kind, Syntax};
use crate::value::date::{self, DEFAULT_EARLIEST_YEAR, ORDERS, Order};
use crate::value::number::{self, Mark};
use crate::value::{Truth, looks_missing, truth};

/// As many as an array can have.
const MAX_DIMENSIONS: usize = 6;

pub struct Encoder<'a> {
    spelling: &'a Spelling,
    scratch: Vec<u8>,
}

impl<'a> Encoder<'a> {
    pub fn new(spelling: &'a Spelling) -> Self {
        Self { spelling, scratch: Vec::new() }
    }

    /// Appends nothing if it fails.
    pub fn row(
        &mut self,
        record: &Record,
        plan: &FilePlan,
        columns: &[Column],
        syntax: Syntax,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let start = out.len();
        for step in &plan.steps {
            let cell = record.cell(step.field);
            match self.value(cell, step, &plan.nulls) {
                Ok(Some(value)) => write_field(value, syntax.separator, out),
                Ok(None)
                    if syntax.marks_defaults && cell.origin == Origin::Absent && columns[step.column].has_default =>
                {
                    out.extend_from_slice(DEFAULT_MARKER.as_bytes());
                }
                Ok(None) => {}
                Err(error) => {
                    out.truncate(start);
                    return Err(error.column(&columns[step.column].name));
                }
            }
            out.push(syntax.separator);
        }
        out.pop();
        out.push(b'\n');
        Ok(())
    }

    /// `None` is NULL.
    pub fn value<'v>(&'v mut self, cell: Cell<'v>, step: &Step, nulls: &[String]) -> Result<Option<&'v [u8]>> {
        let is_null_word = |bytes: &[u8]| nulls.iter().any(|null| null.as_bytes() == bytes);
        let out = &mut self.scratch;
        out.clear();
        let text = match (cell.origin, step.kind) {
            (Origin::Null | Origin::Absent, _) => return Ok(None),
            _ if step.disguise == Some(Disguise::TextAsBytes) => {
                let pairs = cell.bytes.chunks(2).skip(1);
                out.extend(pairs.filter_map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()));
                return Ok(Some(&out[..]).filter(|bytes| !is_null_word(bytes)));
            }
            (Origin::Bare, Kind::Text) if cell.bytes.is_empty() => return Ok(None),
            (Origin::Quoted, Kind::Text) => return Ok(Some(cell.bytes)),
            (_, Kind::Text) => return Ok(Some(cell.bytes).filter(|bytes| !is_null_word(bytes))),
            _ => match str::from_utf8(cell.bytes) {
                Ok(text) => text,
                Err(_) => return Ok(Some(cell.bytes)),
            },
        };
        if (cell.origin, step.kind) == (Origin::String, Kind::Json) && step.disguise != Some(Disguise::JsonAsString) {
            _ = serde_json::to_writer(&mut *out, text);
            return Ok(Some(out));
        }
        let text = text.trim();
        if text.is_empty() || is_null_word(text.as_bytes()) {
            return Ok(None);
        }
        match step.kind {
            Kind::Integer | Kind::Number => {
                let mark = step.decimal.filter(|_| cell.origin != Origin::Exact).unwrap_or(Mark::Point);
                write_number(text, mark, step.kind, out)?;
            }
            Kind::Date | Kind::Timestamp | Kind::ZonedTimestamp => write_date(text, step.order, self.spelling, out)?,
            Kind::Boolean => {
                if let Some(Truth::Certain(is_true) | Truth::Likely(is_true) | Truth::Possible(is_true)) = truth(text) {
                    out.extend_from_slice(if is_true { b"true" } else { b"false" });
                }
            }
            Kind::Array if cell.origin == Origin::Json && text.starts_with('[') => {
                write_array(text.as_bytes(), 1, step.element.unwrap_or(Kind::Other), self.spelling, out)?;
            }
            Kind::Array if step.rewrites_elements() => {
                write_elements(text, step.element.unwrap_or(Kind::Other), self.spelling, out)?
            }
            _ => {}
        }
        Ok(Some(if out.is_empty() { text.as_bytes() } else { out }))
    }
}

/// Quotes whatever might be taken for NULL, a marker, or the end of the field.
pub fn write_field(value: &[u8], separator: u8, out: &mut Vec<u8>) {
    let is_special = |byte: u8| (byte == separator) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
    if !matches!(value, [] | [b'\\', ..]) && !value.iter().fold(false, |found, &byte| found | is_special(byte)) {
        return out.extend_from_slice(value);
    }
    out.push(b'"');
    for piece in value.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(piece);
        out.extend(piece.last().filter(|&&last| last == b'"'));
    }
    out.push(b'"');
}

fn write_number(text: &str, mark: Mark, kind: Kind, out: &mut Vec<u8>) -> Result<()> {
    let Some(number) = number::parse(text) else { return Ok(()) };
    let Some(reading) = number.read(mark) else {
        let mark = if mark == Mark::Point { "point" } else { "comma" };
        let message = format!("{} is not a number with a decimal {mark}", quoted(text));
        return Err(Error::new(SqlState::INVALID_TEXT_REPRESENTATION, message));
    };
    if kind == Kind::Integer {
        number.write_integer(reading, out)
    } else {
        number.write(reading, out)
    }
    Ok(())
}

fn write_date(text: &str, order: Option<Order>, spelling: &Spelling, out: &mut Vec<u8>) -> Result<()> {
    let invalid = |problem: &str| Error::new(SqlState::INVALID_DATETIME_FORMAT, format!("{} {problem}", quoted(text)));
    if let Some(moment) = date::parse(text) {
        let day = |order| moment.day(order, spelling.earliest_year.unwrap_or(DEFAULT_EARLIEST_YEAR));
        // Only the user's flag, and no other value, can turn 04-Mar-24 around.
        let day = match moment.order.map_or(order, |own| spelling.date_order.or(Some(own))) {
            Some(order) => day(order),
            None => ORDERS.into_iter().find_map(day),
        };
        moment.write(day.ok_or_else(|| invalid("is not a date in the order that its column has"))?, out);
        return Ok(());
    }
    match (text.replace(',', ".").parse::<f64>().ok().filter(|count| count.is_finite()), spelling.date_numbers) {
        (Some(count), Some(epoch)) => {
            epoch.write(count, out).ok_or_else(|| invalid("is out of range for --date-numbers"))
        }
        _ if date::is_safe_for_server(text) => Ok(()),
        (Some(_), None) => Err(invalid("is a number, and not a date")
            .hint("Say what it counts with --date-numbers excel, excel-1904, unix or unix-ms.")),
        (None, _) if looks_missing(text) => Err(invalid("is not a date").hint(null_hint(text))),
        (None, _) => Err(invalid("is not a date")),
    }
}

pub fn null_hint(text: &str) -> String {
    format!("If it stands for a missing value, add --null {}.", quoted(text))
}

/// An array's elements are not surveyed, so nothing but the flag or the date itself can settle its order.
fn write_element_date(text: &str, spelling: &Spelling, out: &mut Vec<u8>) -> Result<()> {
    if spelling.date_order.is_none() && order_matters(text) {
        return Err(ambiguous(
            format!("{} is ambiguous: the day or the month may come first", quoted(text)),
            "Give the order with --date-order dmy, mdy or ymd.",
        ));
    }
    write_date(text, spelling.date_order, spelling, out)
}

fn order_matters(text: &str) -> bool {
    date::parse(text).filter(|moment| moment.order.is_none()).is_some_and(|moment| {
        let mut days = ORDERS.into_iter().filter_map(|order| moment.day(order, DEFAULT_EARLIEST_YEAR));
        days.next().is_some_and(|first| days.any(|day| day != first))
    })
}

/// Rewrites those elements of an array in PostgreSQL's spelling that the server would read in a way of its own.
fn write_elements(text: &str, kind: Kind, spelling: &Spelling, out: &mut Vec<u8>) -> Result<()> {
    const PUNCTUATION: [char; 4] = ['{', '}', ',', '"'];
    let mut is_quoted = false;
    let ends_element = |c| {
        is_quoted ^= c == '"';
        c == '"' || (!is_quoted && PUNCTUATION.contains(&c))
    };
    for piece in text.split_inclusive(ends_element) {
        let (element, start) = (piece.strip_suffix(PUNCTUATION).unwrap_or(piece), out.len());
        if let Some(mark) = spelling.decimal.filter(|_| kind.is_number()) {
            write_number(element.trim(), mark, kind, out)?;
        } else if date::parse(element.trim()).is_some_and(|moment| moment.order.is_none()) {
            write_element_date(element.trim(), spelling, out)?;
        }
        let rewritten = if out.len() > start { element.len() } else { 0 };
        out.extend_from_slice(&piece.as_bytes()[rewritten..]);
    }
    Ok(())
}

/// `kind` is that of the elements.
fn write_array(json: &[u8], dimension: usize, kind: Kind, spelling: &Spelling, out: &mut Vec<u8>) -> Result<()> {
    out.push(b'{');
    for_each_element(json, |element, origin| {
        if origin == Origin::Null {
            out.extend_from_slice(b"NULL");
        } else if origin == Origin::Json && element.starts_with(b"[") && dimension < MAX_DIMENSIONS {
            write_array(element, dimension + 1, kind, spelling, out)?;
        } else {
            let mut rewritten = Vec::new();
            if (origin, kind) == (Origin::String, Kind::Json) {
                _ = serde_json::to_writer(&mut rewritten, &String::from_utf8_lossy(element));
            } else if kind.is_date() {
                write_element_date(String::from_utf8_lossy(element).trim(), spelling, &mut rewritten)?;
            } else if let Some(mark) = spelling.decimal.filter(|_| kind.is_number() && origin == Origin::String) {
                write_number(String::from_utf8_lossy(element).trim(), mark, kind, &mut rewritten)?;
            }
            out.push(b'"');
            for &byte in if rewritten.is_empty() { element } else { &rewritten } {
                out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]));
            }
            out.push(b'"');
        }
        out.push(b',');
        Ok(())
    })?;
    out.pop_if(|last| *last == b',');
    out.push(b'}');
    Ok(())
}
