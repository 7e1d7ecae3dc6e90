//! The text and binary forms of arrays.

use std::borrow::Cow;

use spatedb_error::{Error, Result};

use super::{Array, Dimension, MAX_DIMENSIONS, check_dimension_count, check_element_count, count_elements};
use crate::errors::{bail, error};
use crate::io::{read_binary_item, read_text_or_null, write_binary_item};
use crate::scan::{self, Append, Wire};
use crate::{Context, Kind, Type, Value, read_text, write_text};

/// OIDs below this are the same on every server, so a client that sends the wrong one has made a mistake.
const FIRST_ASSIGNED_OID: u32 = 10_000;

fn element_of(ty: Type) -> Result<Type> {
    let unknown = || match ty.kind() {
        Kind::AnyArray => Error::unsupported("this use of an array of unknown elements"),
        _ => Error::internal(format!("an array is labelled as {ty}")),
    };
    ty.element().ok_or_else(unknown)
}

pub fn parse(text: &str, ty: Type, cx: &dyn Context) -> Result<Array> {
    let element = element_of(ty)?;
    if ty.is_vector() {
        let elements = text.split_ascii_whitespace().map(|number| read_text(number, element, cx));
        return Ok(Array::starting_at(0, elements.collect::<Result<_>>()?));
    }
    Parser { text, rest: text, element, cx, lengths: [None; MAX_DIMENSIONS], depth: None, elements: Vec::new() }.array()
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    element: Type,
    cx: &'a dyn Context,
    lengths: [Option<i32>; MAX_DIMENSIONS],
    /// How many braces every element must be within.
    depth: Option<usize>,
    elements: Vec<Value>,
}

impl<'a> Parser<'a> {
    fn malformed(&self, detail: &str) -> Error {
        error!(INVALID_TEXT_REPRESENTATION, "malformed array literal: \"{}\"", self.text).detail(detail)
    }

    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches(scan::is_space);
        self.rest.chars().next()
    }

    fn eat(&mut self, wanted: char) -> bool {
        let found = self.peek() == Some(wanted);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn unexpected(&mut self) -> Error {
        match self.peek() {
            None => self.malformed("Unexpected end of input."),
            Some(c @ ('{' | '}' | ',')) => self.malformed(&format!("Unexpected \"{c}\" character.")),
            Some(_) => self.malformed("Unexpected array element."),
        }
    }

    fn array(mut self) -> Result<Array> {
        let stated = self.stated_dimensions()?;
        if !stated.is_empty() && !self.eat('=') {
            return Err(self.malformed("Missing \"=\" after array dimensions."));
        }
        if !self.eat('{') {
            return Err(self.malformed(match stated.len() {
                0 => "Array value must start with \"{\" or dimension information.",
                _ => "Array contents must start with \"{\".",
            }));
        }
        self.level(0)?;
        let lengths = self.lengths.into_iter().flatten();
        if !stated.is_empty() && !lengths.clone().eq(stated.iter().map(|d| d.length)) {
            return Err(self.malformed("Specified array dimensions do not match array contents."));
        }
        if self.peek().is_some() {
            return Err(self.malformed("Junk after closing right brace."));
        }
        let dimensions =
            if stated.is_empty() { lengths.map(|length| Dimension { length, lower: 1 }).collect() } else { stated };
        Array::new(dimensions, self.elements)
    }

    fn stated_dimensions(&mut self) -> Result<Vec<Dimension>> {
        let mut dimensions = Vec::new();
        while self.eat('[') {
            check_depth(dimensions.len())?;
            let first = self.bound("\"[\" must introduce explicitly-specified array dimensions.")?;
            let (lower, upper) =
                if self.eat(':') { (first, self.bound("Missing array dimension value.")?) } else { (1, first) };
            if !self.eat(']') {
                return Err(self.malformed("Missing \"]\" after array dimensions."));
            }
            if upper == i32::MAX {
                bail!(PROGRAM_LIMIT_EXCEEDED, "array upper bound is too large: {upper}");
            }
            dimensions.push(Dimension::between(lower, upper)?);
        }
        Ok(dimensions)
    }

    fn bound(&mut self, if_missing: &str) -> Result<i32> {
        let (digits, rest) = scan::split_digits(scan::split_sign(self.rest).1);
        if digits.is_empty() {
            return Err(self.malformed(if_missing));
        }
        let number = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        number.parse().map_err(|_| error!(PROGRAM_LIMIT_EXCEEDED, "array bound is out of integer range"))
    }

    /// Reads up to and including the brace that closes a level.
    fn level(&mut self, level: usize) -> Result<()> {
        const UNEVEN: &str = "Multidimensional arrays must have sub-arrays with matching dimensions.";
        check_depth(level)?;
        let mut count = 0;
        while !self.eat('}') {
            if count > 0 && !self.eat(',') {
                return Err(self.unexpected());
            }
            if self.eat('{') {
                self.level(level + 1)?;
            } else {
                let item = self.item()?;
                if *self.depth.get_or_insert(level + 1) != level + 1 {
                    return Err(self.malformed(UNEVEN));
                }
                check_element_count(self.elements.len())?;
                self.elements.push(read_text_or_null(item.as_deref(), self.element, self.cx)?);
            }
            count += 1;
        }
        let too_deep =
            self.depth.is_some_and(|depth| self.lengths[depth..].iter().any(Option::is_some) || level >= depth);
        if too_deep || *self.lengths[level].get_or_insert(count) != count {
            Err(self.malformed(UNEVEN))
        } else {
            Ok(())
        }
    }

    /// `None` is NULL.
    fn item(&mut self) -> Result<Option<Cow<'a, str>>> {
        const MISQUOTED: &str = "Incorrectly quoted array element.";
        if matches!(self.peek(), None | Some(',' | '}')) {
            return Err(self.unexpected());
        }
        let quoted = self.eat('"');
        let stops: &[char] = if quoted { &['"', '\\'] } else { &['"', '\\', ',', '{', '}'] };
        let mut item = Cow::Borrowed("");
        loop {
            let end = self.rest.find(stops).ok_or_else(|| self.malformed("Unexpected end of input."))?;
            let (run, rest) = self.rest.split_at(end);
            if let Some(escaped) = rest.strip_prefix('\\') {
                let mut chars = escaped.chars();
                item.to_mut().extend(run.chars().chain(chars.next()));
                self.rest = chars.as_str();
                continue;
            }
            let null = !quoted && item.is_empty() && scan::trim(run).eq_ignore_ascii_case("null");
            item += if quoted { run } else { run.trim_end_matches(scan::is_space) };
            self.rest = &rest[usize::from(quoted)..];
            return match self.peek() {
                Some(',' | '}' | '{') | None => Ok((!null).then_some(item)),
                _ => Err(self.malformed(MISQUOTED)),
            };
        }
    }
}

fn check_depth(levels_outside: usize) -> Result<()> {
    if levels_outside >= MAX_DIMENSIONS {
        bail!(PROGRAM_LIMIT_EXCEEDED, "number of array dimensions exceeds the maximum allowed ({MAX_DIMENSIONS})");
    }
    Ok(())
}

/// `[1:2][0:3]`.
pub(super) fn write_dimensions(array: &Array, out: &mut Vec<u8>) {
    array.dimensions.iter().for_each(|d| out.text(&format!("[{}:{}]", d.lower, d.upper())));
}

/// The catalog has columns of type `anyarray`, whose values say enough of themselves to be printed.
pub(super) fn shown_element(ty: Type) -> Result<Type> {
    if ty.kind() == Kind::AnyArray { Ok(Type::TEXT) } else { element_of(ty) }
}

pub fn write(array: &Array, ty: Type, cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
    let element = shown_element(ty)?;
    if ty.is_vector() {
        for (index, value) in array.elements.iter().enumerate() {
            out.text(if index == 0 { "" } else { " " });
            write_text(value, element, cx, out)?;
        }
        return Ok(());
    }
    if array.dimensions.iter().any(|d| d.lower != 1) {
        write_dimensions(array, out);
        out.push(b'=');
    }
    write_level(&array.elements, &array.dimensions, element, cx, out)
}

fn write_level(
    values: &[Value],
    shape: &[Dimension],
    element: Type,
    cx: &dyn Context,
    out: &mut Vec<u8>,
) -> Result<()> {
    out.push(b'{');
    for (index, part) in values.chunks(shape.first().map_or(1, |d| values.len() / d.length as usize)).enumerate() {
        out.text(if index == 0 { "" } else { "," });
        match part {
            _ if shape.len() > 1 => write_level(part, &shape[1..], element, cx, out)?,
            [Value::Null] => out.text("NULL"),
            _ => {
                let start = out.len();
                write_text(&part[0], element, cx, out)?;
                if out[start..].eq_ignore_ascii_case(b"null") || scan::needs_quotes(&out[start..], b"{}") {
                    scan::quote_from(start, |_| b'\\', out)?;
                }
            }
        }
    }
    out.push(b'}');
    Ok(())
}

pub fn receive(wire: &mut Wire, ty: Type, cx: &dyn Context) -> Result<Array> {
    let element = element_of(ty)?;
    let (count, flags, oid) = (wire.i32()?, wire.i32()?, wire.u32()?);
    if count < 0 {
        bail!(INVALID_BINARY_REPRESENTATION, "invalid number of dimensions: {count}");
    }
    check_dimension_count(count as usize)?;
    if !matches!(flags, 0 | 1) {
        bail!(INVALID_BINARY_REPRESENTATION, "invalid array flags");
    }
    if oid != element.oid() && oid.max(element.oid()) < FIRST_ASSIGNED_OID {
        let (sent, wanted) = (Type::from_oid(oid).map_or("???".into(), |ty| ty.to_string()), element.oid());
        bail!(
            DATATYPE_MISMATCH,
            "binary data has array element type {oid} ({sent}) instead of expected {wanted} ({element})"
        );
    }
    let dimensions = (0..count).map(|_| Ok(Dimension { length: wire.i32()?, lower: wire.i32()? }));
    let dimensions = dimensions.collect::<Result<Vec<_>>>()?;
    let elements = (0..count_elements(&dimensions)?).map(|_| read_binary_item(wire, element, cx));
    let array = Array::new(dimensions, elements.collect::<Result<_>>()?)?;
    let is_list = || matches!(array.dimensions[..], [] | [Dimension { lower: 0, .. }]);
    if ty.is_vector() && (!is_list() || array.elements.iter().any(Value::is_null)) {
        bail!(INVALID_BINARY_REPRESENTATION, "invalid {} data", ty.base());
    }
    Ok(array)
}

pub fn send(array: &Array, ty: Type, cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
    let element = element_of(ty)?;
    // Unlike an array, a vector keeps its one dimension when it is empty.
    let dimensions = match &array.dimensions[..] {
        [] if ty.is_vector() => &[Dimension { length: 0, lower: 0 }],
        dimensions => dimensions,
    };
    let header = [dimensions.len() as i32, array.elements.iter().any(Value::is_null).into(), element.oid() as i32];
    let shape = dimensions.iter().flat_map(|d| [d.length, d.lower]);
    out.extend(header.into_iter().chain(shape).flat_map(i32::to_be_bytes));
    array.elements.iter().try_for_each(|value| write_binary_item(value, element, cx, out))
}
