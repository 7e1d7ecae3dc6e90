//! The operators and functions of strings.

use std::ops::Range;

use spatedb_error::Result;

use super::{byte_offset, cast_to_text, overlay_ranges, substring_range};
use crate::array::check_element_count;
use crate::errors::{bail, check_length};
use crate::order::unpadded;
use crate::registry::rows;
use crate::{Args, Builder, Value, integer};

pub fn declare(b: &mut Builder) {
    b.function("textcat(text, text) -> text", |a| join(&[a.text(0), a.text(1)])).operator("||");
    b.function("anytextcat(anynonarray, text) -> text", |a| {
        join(&[&cast_to_text(&a[0], a.types[0], a.cx)?, a.text(1)])
    })
    .operator("||")
    .stable();
    b.function("textanycat(text, anynonarray) -> text", |a| {
        join(&[a.text(0), &cast_to_text(&a[1], a.types[1], a.cx)?])
    })
    .operator("||")
    .stable();
    for name in ["length", "char_length", "character_length"] {
        b.function(&format!("{name}(text) -> int4"), |a| Ok(length(a.text(0)).into()));
        b.function(&format!("{name}(bpchar) -> int4"), |a| Ok(length(unpadded(a.text(0))).into()));
    }
    for t in ["text", "bpchar"] {
        b.function(&format!("octet_length({t}) -> int4"), |a| Ok((a.text(0).len() as i64).into()));
    }
    b.function("bit_length(text) -> int4", |a| integer::fit(Some(a.text(0).len() as i64 * 8), a.result));
    b.function("reverse(text) -> text", |a| Ok(a.text(0).chars().rev().collect::<String>().into()));
    b.function("ascii(text) -> int4", |a| Ok(a.text(0).chars().next().map_or(0, u32::from).into()));
    b.function("chr(int4) -> text", chr);
    b.function("starts_with(text, text) -> bool", |a| Ok(a.text(0).starts_with(a.text(1)).into())).operator("^@");
    for name in ["position", "strpos"] {
        b.function(&format!("{name}(text, text) -> int4"), |a| {
            Ok(a.text(0).find(a.text(1)).map_or(0, |at| length(&a.text(0)[..at]) + 1).into())
        });
    }
    b.function("repeat(text, int4) -> text", |a| {
        let count = a.int(1).max(0) as usize;
        check_length(a.text(0).len() * count).map(|()| a.text(0).repeat(count).into())
    });
    b.function("replace(text, text, text) -> text", replace);
    b.function("translate(text, text, text) -> text", |a| {
        let translate =
            |c| a.text(1).chars().position(|from| from == c).map_or(Some(c), |at| a.text(2).chars().nth(at));
        Ok(a.text(0).chars().filter_map(translate).collect::<String>().into())
    });
    declare_cutting(b);
}

fn declare_cutting(b: &mut Builder) {
    b.function("left(text, int4) -> text", |a| Ok(part(a.text(0), 0..cut(a)).into()));
    b.function("right(text, int4) -> text", |a| {
        let skipped = if a.int(1) < 0 { -a.int(1) } else { length(a.text(0)) - a.int(1) };
        Ok(part(a.text(0), skipped.max(0) as usize..usize::MAX).into())
    });
    for count in ["", ", int4"] {
        for name in ["substring", "substr"] {
            b.function(&format!("{name}(text, int4{count}) -> text"), |a| {
                Ok(part(a.text(0), substring_range(a)?).into())
            });
        }
        b.function(&format!("overlay(text, text, int4{count}) -> text"), |a| {
            let [before, after] = overlay_ranges(a, length(a.text(1)) as usize)?;
            join(&[part(a.text(0), before), a.text(1), part(a.text(0), after)])
        });
    }
    for more in ["", ", text"] {
        b.function(&format!("btrim(text{more}) -> text"), |a| Ok(a.text(0).trim_matches(trimmed(a)).into()));
        b.function(&format!("ltrim(text{more}) -> text"), |a| Ok(a.text(0).trim_start_matches(trimmed(a)).into()));
        b.function(&format!("rtrim(text{more}) -> text"), |a| Ok(a.text(0).trim_end_matches(trimmed(a)).into()));
        b.function(&format!("lpad(text, int4{more}) -> text"), |a| {
            pad(a).and_then(|(text, fill)| join(&[&fill, text]))
        });
        b.function(&format!("rpad(text, int4{more}) -> text"), |a| {
            pad(a).and_then(|(text, fill)| join(&[text, &fill]))
        });
        b.function(&format!("string_to_array(text, text{more}) -> text[]"), |a| Ok(split(a)?.map(Value::array).into()))
            .takes_nulls();
        b.set_function(&format!("string_to_table(text, text{more}) -> setof text"), |a| {
            Ok(rows(split(a)?.unwrap_or_default()))
        })
        .takes_nulls();
    }
    b.function("split_part(text, text, int4) -> text", |a| {
        let (mut parts, n) = (split_on(a.text(0), a.text(1)), a.int(2));
        let found = match n {
            0 => bail!(INVALID_PARAMETER_VALUE, "field position must not be zero"),
            1.. => parts.nth(n as usize - 1),
            _ => parts.collect::<Vec<_>>().into_iter().nth_back((-n) as usize - 1),
        };
        Ok(found.unwrap_or("").into())
    });
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

fn join(parts: &[&str]) -> Result<Value> {
    check_length(parts.iter().map(|part| part.len()).sum())?;
    Ok(parts.concat().into())
}

/// The characters at these places, as far as there are any.
fn part(text: &str, range: Range<usize>) -> &str {
    let rest = &text[byte_offset(text, range.start)..];
    &rest[..byte_offset(rest, range.len())]
}

/// How many characters `left` keeps.
fn cut(a: &Args) -> usize {
    if a.int(1) < 0 { (length(a.text(0)) + a.int(1)).max(0) as usize } else { a.int(1) as usize }
}

fn chr(a: &Args) -> Result<Value> {
    let code = a.int(0);
    match (code, char::from_u32(code as u32)) {
        (..0, _) => bail!(INVALID_PARAMETER_VALUE, "character number must be positive"),
        (0, _) => bail!(PROGRAM_LIMIT_EXCEEDED, "null character not permitted"),
        (_, Some(c)) => Ok(c.to_string().into()),
        (0x11_0000.., _) => bail!(PROGRAM_LIMIT_EXCEEDED, "requested character too large for encoding: {code}"),
        _ => bail!(PROGRAM_LIMIT_EXCEEDED, "requested character not valid for encoding: {code}"),
    }
}

fn replace(a: &Args) -> Result<Value> {
    let (text, from, to) = (a.text(0), a.text(1), a.text(2));
    if from.is_empty() {
        return Ok(a[0].clone());
    }
    if to.len() > from.len() {
        check_length(text.len() + text.matches(from).count() * (to.len() - from.len()))?;
    }
    Ok(text.replace(from, to).into())
}

fn trimmed<'a>(a: &Args<'a>) -> impl Fn(char) -> bool + 'a {
    let set = a.values.get(1).and_then(Value::as_str).unwrap_or(" ");
    move |c| set.contains(c)
}

/// The text cut to the width, and the filling for the rest.
fn pad<'a>(a: &Args<'a>) -> Result<(&'a str, String)> {
    let width = a.int(1).max(0) as usize;
    check_length(width * 4)?;
    let text = part(a.text(0), 0..width);
    let fill = a.get(2).and_then(Value::as_str).unwrap_or(" ").chars().cycle();
    Ok((text, fill.take(width - length(text) as usize).collect()))
}

/// An empty separator splits nothing.
fn split_on<'a>(text: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    text.splitn(if separator.is_empty() { 1 } else { usize::MAX }, separator)
}

/// A NULL separator splits the text into characters.
fn split(a: &Args) -> Result<Option<Vec<Value>>> {
    let (Some(text), null) = (a[0].as_str(), a.get(2).and_then(Value::as_str)) else { return Ok(None) };
    let value = |(index, part): (usize, &str)| {
        check_element_count(index + 1).map(|()| if Some(part) == null { Value::Null } else { part.into() })
    };
    let parts: Result<_> = match a[1].as_str() {
        Some(separator) if !text.is_empty() => split_on(text, separator).enumerate().map(value).collect(),
        _ => text.split_inclusive(|_| true).enumerate().map(value).collect(),
    };
    parts.map(Some)
}
