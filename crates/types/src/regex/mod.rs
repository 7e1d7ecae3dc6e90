//! The operators and functions of regular expressions.

mod engine;
mod translate;

use std::ops::Range;
use std::rc::Rc;

use spatedb_error::{Error, Result};

use crate::array::check_element_count;
use crate::errors::{bail, check_length, error};
use crate::text::{byte_offset, escape_character};
use crate::{Args, Builder, Collation, Value, rows};
use engine::{Match, Regex};
use translate::{Options, similar_to_regex};

pub fn declare(b: &mut Builder) {
    for t in ["text", "name", "bpchar"] {
        let named = |name: &str| format!("{t}{name}({t}, text) -> bool");
        b.function(&named("regexeq"), |a| Ok(is_match(a, "")?.into())).operator("~");
        b.function(&named("regexne"), |a| Ok((!is_match(a, "")?).into())).operator("!~");
        b.function(&named("icregexeq"), |a| Ok(is_match(a, "i")?.into())).operator("~*");
        b.function(&named("icregexne"), |a| Ok((!is_match(a, "i")?).into())).operator("!~*");
    }
    // Each function may be called with any number of its further parameters.
    let overloads = |name: &'static str, further: &'static str, result: &'static str| {
        let ends = further.match_indices(',').map(|(at, _)| at).chain([further.len()]);
        ends.map(move |end| format!("{name}(string text, pattern text{}) -> {result}", &further[..end]))
    };
    let mut declare = |name, further, result, body: fn(&Args) -> Result<Value>| {
        overloads(name, further, result).for_each(|declaration| _ = b.function(&declaration, body));
    };
    declare("regexp_like", ", flags text", "bool", |a| Ok(single(a, 2, "regexp_like")?.is_match(a.text(0))?.into()));
    declare("regexp_match", ", flags text", "text[]", |a| {
        let found = single(a, 2, "regexp_match")?.matches(a.text(0), 0).next().transpose()?;
        Ok(found.map(|found| groups(a.text(0), &found)).into())
    });
    declare("regexp_split_to_array", ", flags text", "text[]", |a| split(a, "regexp_split_to_array").map(Value::array));
    declare("regexp_count", ", start int4, flags text", "int4", |a| {
        let from = start(a, 2)?;
        single(a, 3, "regexp_count")?
            .matches(a.text(0), from)
            .try_fold(0, |count, found| found.map(|_| count + 1))
            .map(Value::Int)
    });
    declare("regexp_instr", ", start int4, N int4, endoption int4, flags text, subexpr int4", "int4", locate);
    declare("regexp_substr", ", start int4, N int4, flags text, subexpr int4", "text", |a| {
        Ok(nth_span(a, 4, "regexp_substr")?.map(|span| &a.text(0)[span]).into())
    });
    for declaration in overloads("regexp_matches", ", flags text", "setof text[]") {
        b.set_function(&declaration, |a| {
            let (regex, global) = compile(a.text(1), flags(a, 2), a.collation)?;
            let found = regex.matches(a.text(0), 0).take(if global { usize::MAX } else { 1 });
            Ok(rows(found.map(|found| Ok(groups(a.text(0), &found?))).collect::<Result<Vec<_>>>()?))
        });
    }
    for declaration in overloads("regexp_split_to_table", ", flags text", "setof text") {
        b.set_function(&declaration, |a| split(a, "regexp_split_to_table").map(rows));
    }
    for further in ["", ", flags text", ", start int4", ", start int4, N int4", ", start int4, N int4, flags text"] {
        b.function(&format!("regexp_replace(string text, pattern text, replacement text{further}) -> text"), replace);
    }
    b.function("substring(text, text) -> text", |a| extract(a, a.text(1)));
    b.function("substring(text, text, text) -> text", |a| extract(a, &similar(a.text(1), a.text(2))?));
    b.function("similar_to_escape(text) -> text", |a| Ok(similar(a.text(0), "\\")?.into()));
    b.function("similar_to_escape(text, text) -> text", |a| Ok(similar(a.text(0), a.text(1))?.into()));
}

fn similar(pattern: &str, escape: &str) -> Result<String> {
    similar_to_regex(pattern, escape_character(escape.chars())?)
}

fn flags<'a>(a: &Args<'a>, index: usize) -> &'a str {
    a.values.get(index).and_then(Value::as_str).unwrap_or("")
}

/// Also tells whether the flags ask for every match.
fn compile(pattern: &str, flags: &str, collation: Collation) -> Result<(Rc<Regex>, bool)> {
    let mut options = Options::under(collation);
    for letter in flags.chars().filter(|&letter| letter != 'g') {
        if !options.set(letter)? {
            bail!(INVALID_PARAMETER_VALUE, "invalid regular expression option: \"{letter}\"");
        }
    }
    Ok((Regex::cached(pattern, options)?, flags.contains('g')))
}

/// Compiles the pattern of a function that does not take the flag `g`.
fn single(a: &Args, flags_at: usize, name: &str) -> Result<Rc<Regex>> {
    match compile(a.text(1), flags(a, flags_at), a.collation)? {
        (regex, false) => Ok(regex),
        _ => bail!(INVALID_PARAMETER_VALUE, "{name}() does not support the \"global\" option"),
    }
}

fn is_match(a: &Args, flags: &str) -> Result<bool> {
    compile(a.text(1), flags, a.collation)?.0.is_match(a.text(0))
}

pub fn test(text: &str, pattern: &str, flags: &str) -> Result<bool> {
    compile(pattern, flags, Collation::default())?.0.is_match(text)
}

fn invalid_parameter(name: &str, value: i64) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": {value}")
}

/// An optional argument, which defaults to the least that it may be.
fn number(a: &Args, index: usize, name: &str, least: i64) -> Result<usize> {
    let value = a.get(index).and_then(Value::as_int).unwrap_or(least);
    if value < least { Err(invalid_parameter(name, value)) } else { Ok(value as usize) }
}

/// The byte at which the search starts, which may be past the end.
fn start(a: &Args, index: usize) -> Result<usize> {
    let skipped = number(a, index, "start", 1)? - 1;
    Ok(if skipped > 0 && skipped > a.text(0).chars().count() { usize::MAX } else { byte_offset(a.text(0), skipped) })
}

/// The groups, or the whole match if there are none.
fn groups(text: &str, found: &Match) -> Value {
    Value::array(found[usize::from(found.len() > 1)..].iter().map(|span| span.clone().map(|span| &text[span])))
}

fn extract(a: &Args, pattern: &str) -> Result<Value> {
    let (text, regex) = (a.text(0), compile(pattern, "", a.collation)?.0);
    let found = regex.matches(text, 0).next().transpose()?;
    Ok(found.and_then(|found| found.get(regex.groups().min(1))?.clone()).map(|span| &text[span]).into())
}

/// For the functions whose arguments are a start, a count, and later the flags and a group.
fn nth_span(a: &Args, flags_at: usize, name: &str) -> Result<Option<Range<usize>>> {
    let (from, n, group) = (start(a, 2)?, number(a, 3, "n", 1)?, number(a, flags_at + 1, "subexpr", 0)?);
    let regex = single(a, flags_at, name)?;
    let group = if regex.groups() == 0 && group == 1 { 0 } else { group };
    let found = regex.matches(a.text(0), from).take(n).collect::<Result<Vec<_>>>()?;
    Ok(found.get(n - 1).and_then(|found| found.get(group)?.clone()))
}

fn locate(a: &Args) -> Result<Value> {
    let wants_end = match number(a, 4, "endoption", 0)? {
        option @ 2.. => return Err(invalid_parameter("endoption", option as i64)),
        option => option == 1,
    };
    let offset = nth_span(a, 5, "regexp_instr")?.map(|span| if wants_end { span.end } else { span.start });
    Ok(offset.map_or(0, |offset| a.text(0)[..offset].chars().count() as i64 + 1).into())
}

/// An empty match splits nothing at either end of the text, or just after another match.
fn split(a: &Args, name: &str) -> Result<Vec<Value>> {
    let (text, mut parts, mut done) = (a.text(0), Vec::new(), 0);
    for found in single(a, 2, name)?.matches(text, 0) {
        if let Some(span) = found?.swap_remove(0).filter(|span| span.start < text.len() && span.end > done) {
            check_element_count(parts.len() + 2)?;
            parts.push(text[done..span.start].into());
            done = span.end;
        }
    }
    parts.push(text[done..].into());
    Ok(parts)
}

fn replace(a: &Args) -> Result<Value> {
    let (text, from) = (a.text(0), start(a, 3)?);
    let (regex, global) = compile(a.text(1), flags(a, (a.len() - 1).max(3)), a.collation)?;
    let only = match number(a, 4, "n", 0)? {
        _ if a.len() <= 4 && !global => Some(0),
        n => n.checked_sub(1),
    };
    let (mut out, mut done) = (String::new(), 0);
    for found in regex.matches(text, from).skip(only.unwrap_or(0)).take(only.map_or(usize::MAX, |_| 1)) {
        let found = found?;
        let span = found[0].clone().unwrap_or_default();
        out.push_str(&text[done..span.start]);
        expand(a.text(2), text, &found, &mut out);
        check_length(out.len())?;
        done = span.end;
    }
    Ok((out + &text[done..]).into())
}

fn expand(mut replacement: &str, text: &str, found: &Match, out: &mut String) {
    let group = |index: u8| found.get(usize::from(index)).cloned().flatten().map_or("", |span| &text[span]);
    while let Some((plain, rest)) = replacement.split_once('\\') {
        let (piece, used) = match rest.bytes().next() {
            Some(digit @ b'1'..=b'9') => (group(digit - b'0'), 1),
            Some(b'&') => (group(0), 1),
            next => ("\\", usize::from(next == Some(b'\\'))),
        };
        out.extend([plain, piece]);
        replacement = &rest[used..];
    }
    out.push_str(replacement);
}
