//! The character types: `text`, `varchar`, `char(n)`, `name` and `"char"`.
//!
//! Unless a [collation](crate::collation) says otherwise, text sorts by bytes, and only ASCII letters have case.

mod format;
mod functions;
mod like;
mod unicode;

use std::ops::Range;

use spatedb_error::Result;

pub use like::escape_character;

use crate::errors::{bail, out_of_range};
use crate::order::unpadded;
use crate::scan::{self, Append};
use crate::{Args, Builder, CastContext, Context, Kind, Type, Value, to_text};

const MAX_NAME_BYTES: usize = 63;

pub fn to_name(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NAME_BYTES)]
}

pub fn parse_char(text: &str) -> u8 {
    let octal = text.strip_prefix('\\').filter(|digits| digits.len() == 3 && !digits.starts_with('+'));
    octal
        .and_then(|digits| u16::from_str_radix(digits, 8).ok())
        .map_or(text.bytes().next().unwrap_or(0), |code| code as u8)
}

pub fn write_char(byte: u8, out: &mut Vec<u8>) {
    match byte {
        0 => {}
        1..0x80 => out.push(byte),
        _ => out.text(&format!("\\{byte:03o}")),
    }
}

/// Where the character after the first `count` starts, or the end.
pub fn byte_offset(text: &str, count: usize) -> usize {
    match text.as_bytes().get(..count) {
        None => text.len(),
        Some(bytes) if bytes.is_ascii() => count,
        Some(_) => text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset),
    }
}

/// The places, from zero, that `substring(x, start[, count])` asks for.
pub fn substring_range(a: &Args) -> Result<Range<usize>> {
    let (start, count) = (a.int(1) - 1, a.get(2).and_then(Value::as_int).unwrap_or(i64::MAX / 2));
    if count < 0 {
        bail!(SUBSTRING_ERROR, "negative substring length not allowed");
    }
    Ok(start.max(0) as usize..(start + count).max(0) as usize)
}

/// The places that `overlay(x, y, start[, count])` keeps, where `y` is `length` long.
pub fn overlay_ranges(a: &Args, length: usize) -> Result<[Range<usize>; 2]> {
    let (start, count) = (a.int(2), a.get(3).and_then(Value::as_int).unwrap_or(length as i64));
    if start <= 0 {
        bail!(SUBSTRING_ERROR, "negative substring length not allowed");
    }
    let end = i32::try_from(start + count).map_err(|_| out_of_range("integer"))?;
    Ok([0..start as usize - 1, end.max(1) as usize - 1..usize::MAX])
}

/// What casting a value to `text` gives, which is not always its text form.
fn cast_to_text(value: &Value, ty: Type, cx: &dyn Context) -> Result<String> {
    match value {
        Value::Bool(value) => Ok(crate::boolean::name(*value).to_owned()),
        Value::BpChar(text) => Ok(unpadded(text).to_owned()),
        Value::Inet(_) => to_text(value, Type::CIDR, cx),
        _ => to_text(value, ty, cx),
    }
}

/// A cast between any two of the character types.
fn convert(a: &Args) -> Result<Value> {
    let single;
    let text = match &a[0] {
        Value::BpChar(text) => unpadded(text),
        Value::Int(byte) => {
            single = scan::written(|out| write_char(*byte as u8, out));
            &single
        }
        _ => a.text(0),
    };
    Ok(match a.result.kind() {
        Kind::BpChar => Value::BpChar(text.into()),
        Kind::Name => to_name(text).into(),
        Kind::Char => Value::char(parse_char(text)),
        _ => text.into(),
    })
}

pub fn declare(b: &mut Builder) {
    use CastContext::{Assignment, Explicit, Implicit};
    b.relabel("text", "varchar", Implicit);
    b.relabel("varchar", "text", Implicit);
    b.relabel("pg_node_tree", "text", Implicit);
    for (from, to, context) in [
        ("text", "bpchar", Implicit),
        ("text", "name", Implicit),
        ("text", "char", Assignment),
        ("varchar", "bpchar", Implicit),
        ("varchar", "name", Implicit),
        ("varchar", "char", Assignment),
        ("bpchar", "text", Implicit),
        ("bpchar", "varchar", Implicit),
        ("bpchar", "name", Implicit),
        ("bpchar", "char", Assignment),
        ("name", "text", Implicit),
        ("name", "varchar", Assignment),
        ("name", "bpchar", Assignment),
        ("char", "text", Implicit),
        ("char", "varchar", Assignment),
        ("char", "bpchar", Assignment),
    ] {
        b.function(&format!("{to}({from}) -> {to}"), convert).cast(context);
    }
    b.function("int4(char) -> int4", |a| Ok(i32::from(a.int(0) as i8).into())).cast(Explicit);
    b.function("char(int4) -> char", |a| {
        i8::try_from(a.int(0)).map(|byte| Value::char(byte as u8)).map_err(|_| out_of_range("\"char\""))
    })
    .cast(Explicit);
    functions::declare(b);
    format::declare(b);
    like::declare(b);
    unicode::declare(b);
}
