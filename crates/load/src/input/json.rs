//! JSON Lines, and objects that are indented or in one array. Each key of an object is a field.
//!
//! Values are cut out of the text and never converted, so that a number keeps every digit.

use std::collections::HashMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;
use spatedb_error::{Error, Result};

use super::text::{Text, count_line_ends, first_line};
use super::{Origin, Reader, Record, Style, check_field_count};
use crate::console::quoted;
use crate::failure::malformed;
use crate::names::Field;
use crate::options::Layout;

/// What Python writes for floats that JSON cannot hold.
const NON_FINITE: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    /// A broken object costs its line.
    Lines,
    /// Nothing shows where the object after a broken one starts.
    Objects,
    Array {
        is_open: bool,
    },
}

enum Broken {
    Unfinished,
    Invalid(Error),
}

pub struct Json<'a> {
    text: Text,
    layout: &'a Layout,
    framing: Framing,
    keys: Keys,
    line: u64,
    /// The last record's length, without and with what followed it.
    last: (usize, usize),
}

#[derive(Default)]
struct Keys {
    fields: Vec<Field>,
    positions: HashMap<String, usize>,
}

fn lines(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    data.split(|&byte| byte == b'\n' || byte == b'\r').filter(|line| !line.trim_ascii().is_empty())
}

pub fn is_json(data: &[u8]) -> bool {
    let is_prose = |line: &&[u8]| line.starts_with(b"//") || line.starts_with(b"```");
    let start = lines(data).skip_while(is_prose).flatten().filter(|byte| !byte.is_ascii_whitespace());
    matches!(start.take(3).collect::<Vec<_>>()[..], [b'{', b'"' | b'}', ..] | [b'[', b'{', b'"' | b'}'] | [b'[', b']'])
}

impl<'a> Json<'a> {
    pub fn open(text: Text, layout: &'a Layout) -> Self {
        let is_object = |line: &[u8]| line.starts_with(b"{") && line.trim_ascii_end().ends_with(b"}");
        let framing = if text.rest().trim_ascii_start().starts_with(b"[") {
            Framing::Array { is_open: false }
        } else if lines(text.rest()).take(5).any(is_object) {
            Framing::Lines
        } else {
            Framing::Objects
        };
        Self { text, layout, framing, keys: Keys::default(), line: 1, last: (0, 0) }
    }

    fn next_line(&mut self, record: &mut Record) -> Result<bool> {
        while !(self.text.ended && self.text.rest().is_empty()) {
            let Some((length, with_end)) = first_line(self.text.rest(), self.text.ended) else {
                self.text.fill(self.line)?;
                continue;
            };
            record.reset(self.line);
            self.text.consume(with_end);
            (self.line, self.last) = (self.line + 1, (length, with_end));
            let line = self.text.last(with_end).trim_ascii();
            if line.is_empty() || self.layout.next_omitted(record.line) == Some(record.line) {
                continue;
            }
            record.fault = match self.keys.object(line, record) {
                Ok([] | b",") => None,
                Ok(_) => Some(malformed("the line goes on after its JSON object")),
                Err(Broken::Unfinished) => Some(malformed("the line ends within its JSON object")),
                Err(Broken::Invalid(error)) => Some(error),
            };
            return Ok(true);
        }
        Ok(false)
    }

    fn next_object(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            let rest = self.text.rest();
            let gap = rest.iter().take_while(|&&byte| byte.is_ascii_whitespace() || byte == b',').count();
            record.reset(self.line + count_line_ends(&rest[..gap]));
            let outcome = match (&rest[gap..], &mut self.framing) {
                ([], framing) if self.text.ended && *framing != (Framing::Array { is_open: true }) => return Ok(false),
                ([b'[', after @ ..], Framing::Array { is_open: is_open @ false })
                | ([b']', after @ ..], Framing::Array { is_open: is_open @ true }) => {
                    *is_open = !*is_open;
                    Ok((after, false))
                }
                (object, _) => self.keys.object(object, record).map(|after| (after, true)),
            };
            let error = match outcome {
                Ok((after, is_object)) => {
                    let length = rest.len() - after.len();
                    self.line += count_line_ends(&rest[..length]);
                    self.last = (length - gap, length - gap);
                    self.text.consume(length);
                    if is_object {
                        return Ok(true);
                    }
                    continue;
                }
                // A token that the window cuts in two looks invalid, so it gets the benefit of a larger one.
                Err(broken) if !self.text.ended && (matches!(broken, Broken::Unfinished) || rest.len() < 1 << 20) => {
                    self.text.fill(self.line)?;
                    continue;
                }
                Err(Broken::Unfinished) => malformed("the JSON ends early"),
                Err(Broken::Invalid(error)) => error,
            };
            return Err(error.context(format!("the object at line {}", record.line)));
        }
    }
}

impl Reader for Json<'_> {
    fn style(&self) -> Style {
        Style { is_sparse: true, ..Style::default() }
    }

    fn fields(&self) -> &[Field] {
        &self.keys.fields
    }

    fn next(&mut self, record: &mut Record) -> Result<bool> {
        let found = if self.framing == Framing::Lines { self.next_line(record) } else { self.next_object(record) };
        check_field_count(self.keys.fields.len()).and(found)
    }

    fn raw(&self) -> Option<&[u8]> {
        Some(&self.text.last(self.last.1)[..self.last.0])
    }

    fn describe(&self) -> String {
        let framing = match self.framing {
            Framing::Lines => "JSON Lines",
            Framing::Objects => "JSON objects",
            Framing::Array { .. } => "a JSON array",
        };
        format!("{}, {framing}", self.text.encoding())
    }
}

impl Keys {
    /// Reads the object that `data` starts with, and returns what follows. A broken one adds no field.
    fn object<'a>(&mut self, data: &'a [u8], record: &mut Record) -> Result<&'a [u8], Broken> {
        let known = self.fields.len();
        self.members(data, record).inspect_err(|_| {
            for field in self.fields.drain(known..) {
                self.positions.remove(&field.name);
            }
        })
    }

    fn members<'a>(&mut self, data: &'a [u8], record: &mut Record) -> Result<&'a [u8], Broken> {
        let mut rest = expect(data, b'{')?;
        let mut index = 0;
        while !rest.starts_with(b"}") {
            (index, rest) = self.key(rest, index)?;
            if record.cell(index).origin != Origin::Absent {
                return Err(Broken::Invalid(malformed(format!(
                    "key {} is repeated",
                    quoted(&self.fields[index].name)
                ))));
            }
            let origin;
            (origin, rest) = value(expect(rest, b':')?, &mut record.bytes)?;
            record.set(index, origin);
            index += 1;
            rest = rest.trim_ascii_start();
            if !rest.starts_with(b"}") {
                rest = expect(rest, b',')?;
            }
        }
        Ok(&rest[1..])
    }

    /// Keys mostly come in one order, so the `likely` one is tried first.
    fn key<'a>(&mut self, data: &'a [u8], likely: usize) -> Result<(usize, &'a [u8]), Broken> {
        if let Some((name, rest)) = plain_string(data)
            && self.fields.get(likely).is_some_and(|field| field.name.as_bytes() == name)
        {
            return Ok((likely, rest));
        }
        let (name, rest) = parse::<String>(data)?;
        let index = *self.positions.entry(name).or_insert_with_key(|name| {
            self.fields.push(Field { name: name.clone(), declared: None });
            self.fields.len() - 1
        });
        Ok((index, rest))
    }
}

fn expect(data: &[u8], wanted: u8) -> Result<&[u8], Broken> {
    match data.trim_ascii_start() {
        [] => Err(Broken::Unfinished),
        [first, rest @ ..] if *first == wanted => Ok(rest.trim_ascii_start()),
        other => {
            let found = quoted(&String::from_utf8_lossy(&other[..other.len().min(20)]));
            Err(Broken::Invalid(malformed(format!("invalid JSON: expected \"{}\" at {found}", char::from(wanted)))))
        }
    }
}

/// The content of a string that has no escapes, and what follows it.
fn plain_string(data: &[u8]) -> Option<(&[u8], &[u8])> {
    let content = data.strip_prefix(b"\"")?;
    let (content, rest) = content.split_at(memchr::memchr2(b'"', b'\\', content)?);
    Some((content, rest.strip_prefix(b"\"")?))
}

fn parse<T: DeserializeOwned>(data: &[u8]) -> Result<(T, &[u8]), Broken> {
    let mut values = Deserializer::from_slice(data).into_iter();
    match values.next() {
        Some(Ok(value)) => Ok((value, &data[values.byte_offset()..])),
        Some(Err(cause)) if !cause.is_eof() => {
            // The library counts lines from the start of the value, which would mislead.
            let cause = cause.to_string();
            Err(Broken::Invalid(malformed(format!(
                "invalid JSON: {}",
                cause.split(" at line").next().unwrap_or(&cause)
            ))))
        }
        _ => Err(Broken::Unfinished),
    }
}

fn value<'a>(data: &'a [u8], out: &mut Vec<u8>) -> Result<(Origin, &'a [u8]), Broken> {
    if let Some((content, rest)) = plain_string(data) {
        out.extend_from_slice(content);
        return Ok((Origin::String, rest));
    }
    let origin = match data.first() {
        Some(b'"') => {
            let (content, rest) = parse::<String>(data)?;
            out.extend_from_slice(content.as_bytes());
            return Ok((Origin::String, rest));
        }
        Some(b'n') => return Ok((Origin::Null, parse::<()>(data)?.1)),
        Some(b'{' | b'[') => Origin::Json,
        _ => Origin::Exact,
    };
    let rest = match NON_FINITE.iter().find_map(|word| data.strip_prefix(*word)) {
        Some(rest) => rest,
        None => parse::<IgnoredAny>(data)?.1,
    };
    out.extend_from_slice(&data[..data.len() - rest.len()]);
    Ok((origin, rest))
}

/// The elements of a JSON array, each with its origin, for a column of arrays.
pub fn for_each_element(array: &[u8], mut take: impl FnMut(&[u8], Origin) -> Result<()>) -> Result<()> {
    let error = |broken| match broken {
        Broken::Unfinished => malformed("the JSON ends early"),
        Broken::Invalid(error) => error,
    };
    let (mut rest, mut element) = (expect(array, b'[').map_err(error)?, Vec::new());
    while !rest.starts_with(b"]") {
        element.clear();
        let (origin, after) = value(rest, &mut element).map_err(error)?;
        take(&element, origin)?;
        rest = expect(after, b',').unwrap_or(after.trim_ascii_start());
    }
    Ok(())
}
