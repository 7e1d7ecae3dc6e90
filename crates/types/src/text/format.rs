//! The functions that print values into text: `concat`, `format` and the quoting functions.

use spatedb_error::{Error, Result};
use spatedb_parser::{quote_ident, quote_literal};

use super::cast_to_text;
use crate::errors::{bail, check_length, error};
use crate::{Args, Builder, Value, scan, to_text, write_text};

pub fn declare(b: &mut Builder) {
    b.function("concat(variadic any) -> text", |a| concatenate(a, 0, "")).stable().takes_nulls();
    b.function("concat_ws(text, variadic any) -> text", |a| {
        a[0].as_str().map_or(Ok(Value::Null), |separator| concatenate(a, 1, separator))
    })
    .stable()
    .takes_nulls();
    for parameters in ["text", "text, variadic any"] {
        b.function(&format!("format({parameters}) -> text"), format).stable().takes_nulls();
    }
    for t in ["text", "anyelement"] {
        b.function(&format!("quote_literal({t}) -> text"), quote).stable_if(t != "text");
        b.function(&format!("quote_nullable({t}) -> text"), quote).stable_if(t != "text").takes_nulls();
    }
    b.function("parse_ident(str text, strict bool = true) -> text[]", parse_identifier);
}

fn concatenate(a: &Args, first: usize, separator: &str) -> Result<Value> {
    let mut out = Vec::new();
    for (count, index) in (first..a.len()).filter(|&index| !a[index].is_null()).enumerate() {
        out.extend_from_slice(if count == 0 { b"" } else { separator.as_bytes() });
        write_text(&a[index], a.types[index], a.cx, &mut out)?;
        check_length(out.len())?;
    }
    Ok(scan::into_string(out).into())
}

fn quote(a: &Args) -> Result<Value> {
    Ok(if a[0].is_null() { "NULL".into() } else { quote_literal(&cast_to_text(&a[0], a.types[0], a.cx)?).into() })
}

fn format(a: &Args) -> Result<Value> {
    let Some(rest) = a[0].as_str() else { return Ok(Value::Null) };
    let (mut formatter, mut out) = (Formatter { a, rest, next: 1 }, String::new());
    while let Some((plain, rest)) = formatter.rest.split_once('%') {
        formatter.rest = rest;
        out.extend([plain, &formatter.specifier()?]);
        check_length(out.len())?;
    }
    Ok((out + formatter.rest).into())
}

struct Formatter<'a> {
    a: &'a Args<'a>,
    rest: &'a str,
    /// The argument that a specifier without a position takes.
    next: usize,
}

fn bad_specifier(message: impl std::fmt::Display) -> Error {
    error!(INVALID_PARAMETER_VALUE, "{message}").hint("For a single \"%\" use \"%%\".")
}

impl Formatter<'_> {
    fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Result<Option<i32>> {
        let (digits, rest) = scan::split_digits(self.rest);
        self.rest = rest;
        (!digits.is_empty()).then(|| digits.parse().map_err(|_| number_out_of_range())).transpose()
    }

    /// Reads `n$`, if that comes next.
    fn position(&mut self) -> Result<Option<usize>> {
        let before = self.rest;
        match (self.number()?, self.eat('$')) {
            (Some(0), true) => {
                bail!(INVALID_PARAMETER_VALUE, "format specifies argument 0, but arguments are numbered from 1")
            }
            (Some(position), true) => Ok(Some(position as usize)),
            _ => {
                self.rest = before;
                Ok(None)
            }
        }
    }

    fn argument(&mut self, position: Option<usize>) -> Result<Option<String>> {
        let index = position.unwrap_or(self.next);
        let value =
            self.a.get(index).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "too few arguments for format()"))?;
        self.next = index + 1;
        (!value.is_null()).then(|| to_text(value, self.a.types[index], self.a.cx)).transpose()
    }

    /// Reads `[position][-][width]type`, and gives its text.
    fn specifier(&mut self) -> Result<String> {
        if self.eat('%') {
            return Ok("%".to_owned());
        }
        let position = self.position()?;
        let left = self.rest.starts_with('-');
        self.rest = self.rest.trim_start_matches('-');
        let width_from = if self.eat('*') { Some(self.position()?) } else { None };
        let mut width = i64::from(self.number()?.unwrap_or(0));
        let kind = self.rest.chars().next().ok_or_else(|| bad_specifier("unterminated format() type specifier"))?;
        if !"sIL".contains(kind) {
            return Err(bad_specifier(format_args!("unrecognized format() type specifier \"{kind}\"")));
        }
        self.eat(kind);
        if let Some(text) = width_from.map(|position| self.argument(position)).transpose()?.flatten() {
            width = crate::integer::parse(&text, crate::Type::INT4)?;
        }
        let text = match (kind, self.argument(position)?) {
            ('I', None) => bail!(NULL_VALUE_NOT_ALLOWED, "null values cannot be formatted as an SQL identifier"),
            ('I', Some(text)) => quote_ident(&text).into_owned(),
            ('L', text) => text.map_or("NULL".to_owned(), |text| quote_literal(&text)),
            (_, text) => text.unwrap_or_default(),
        };
        let missing = (width.unsigned_abs() as usize).saturating_sub(text.chars().count());
        check_length(missing)?;
        Ok(if left || width < 0 { text + &" ".repeat(missing) } else { " ".repeat(missing) + &text })
    }
}

fn number_out_of_range() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "number is out of range")
}

/// Unless it is strict, anything may follow the last name.
fn parse_identifier(a: &Args) -> Result<Value> {
    let invalid = || error!(INVALID_PARAMETER_VALUE, "string is not a valid identifier: \"{}\"", a.text(0));
    let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_' || !c.is_ascii();
    let (mut names, mut rest) = (Vec::new(), a.text(0));
    loop {
        rest = rest.trim_start_matches(scan::is_space);
        let (name, after) = match rest.strip_prefix('"') {
            Some(quoted) => match split_quoted(quoted) {
                None => return Err(invalid().detail("String has unclosed double quotes.")),
                Some(("", _)) => return Err(invalid().detail("Quoted identifier must not be empty.")),
                Some((name, after)) => (name.replace("\"\"", "\""), after),
            },
            None if rest.starts_with(is_letter) => {
                let after = rest.trim_start_matches(|c: char| is_letter(c) || c.is_ascii_digit() || c == '$');
                (rest[..rest.len() - after.len()].to_ascii_lowercase(), after)
            }
            None if rest.starts_with('.') => return Err(invalid().detail("No valid identifier before \".\".")),
            None if names.is_empty() => return Err(invalid()),
            None => return Err(invalid().detail("No valid identifier after \".\".")),
        };
        names.push(name);
        match after.trim_start_matches(scan::is_space) {
            more if more.starts_with('.') => rest = &more[1..],
            more if more.is_empty() || !a.bool(1) => return Ok(Value::array(names)),
            _ => return Err(invalid()),
        }
    }
}

/// Splits at the first double quote that is not doubled.
fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let mut end = text.find('"')?;
    while text[end + 1..].starts_with('"') {
        end += 2 + text[end + 2..].find('"')?;
    }
    Some((&text[..end], &text[end + 1..]))
}
