//! `LIKE` and `ILIKE`.

use spatedb_error::Result;

use crate::errors::{bail, error};
use crate::{Args, Builder, Value};

pub fn declare(b: &mut Builder) {
    for t in ["text", "name", "bpchar"] {
        let named = |name: &str| format!("{t}{name}({t}, text) -> bool");
        b.function(&named("like"), |a| Ok(like(a, Letters::Exact)?.into())).operator("~~");
        b.function(&named("nlike"), |a| Ok((!like(a, Letters::Exact)?).into())).operator("!~~");
        b.function(&named("iclike"), |a| Ok(like(a, Letters::AnyCase)?.into())).operator("~~*");
        b.function(&named("icnlike"), |a| Ok((!like(a, Letters::AnyCase)?).into())).operator("!~~*");
    }
    b.function("like(text, text) -> bool", |a| Ok(like(a, Letters::Exact)?.into()));
    b.function("bytealike(bytea, bytea) -> bool", |a| Ok(matches(a.bytes(0), a.bytes(1), Letters::Bytes)?.into()))
        .operator("~~");
    b.function("byteanlike(bytea, bytea) -> bool", |a| Ok((!matches(a.bytes(0), a.bytes(1), Letters::Bytes)?).into()))
        .operator("!~~");
    b.function("like_escape(text, text) -> text", |a| {
        Ok(with_backslash(a.text(0).chars(), a.text(1).chars(), '\\')?.into_iter().collect::<String>().into())
    });
    b.function("like_escape(bytea, bytea) -> bytea", |a| {
        with_backslash(a.bytes(0).iter().copied(), a.bytes(1).iter().copied(), b'\\').map(Value::from)
    });
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Letters {
    Exact,
    AnyCase,
    /// The text is not UTF-8, and `_` stands for one byte.
    Bytes,
}

fn like(a: &Args, letters: Letters) -> Result<bool> {
    if letters == Letters::AnyCase && a.collation.knows_unicode() {
        let [text, pattern] = [0, 1].map(|index| a.collation.lower(a.text(index)));
        return matches(text.as_bytes(), pattern.as_bytes(), Letters::Exact);
    }
    matches(a.text(0).as_bytes(), a.text(1).as_bytes(), letters)
}

/// On a mismatch only the latest `%` need take more text, since it can take whatever an earlier one could.
fn matches(mut text: &[u8], mut pattern: &[u8], letters: Letters) -> Result<bool> {
    let width = |first: u8| if letters == Letters::Bytes { 1 } else { first.leading_ones().max(1) as usize };
    let same = |a: &u8, b: &u8| a == b || (letters == Letters::AnyCase && a.eq_ignore_ascii_case(b));
    let mut retry = None;
    loop {
        match (pattern, text) {
            ([b'%'], _) | ([], []) => return Ok(true),
            ([b'%', rest @ ..], _) => {
                if let Some(&literal) =
                    rest.first().filter(|byte| letters != Letters::AnyCase && !b"%_\\".contains(byte))
                {
                    let Some(found) = memchr::memchr(literal, text) else { return Ok(false) };
                    text = &text[found..];
                }
                (retry, pattern) = (Some((pattern, text)), rest);
            }
            (_, []) => return Ok(false),
            ([b'\\'], _) => bail!(INVALID_ESCAPE_SEQUENCE, "LIKE pattern must not end with escape character"),
            ([b'_', rest @ ..], [first, ..]) => (pattern, text) = (rest, &text[width(*first)..]),
            ([b'\\', wanted, rest @ ..], [first, more @ ..]) if same(wanted, first) => (pattern, text) = (rest, more),
            ([wanted, rest @ ..], [first, more @ ..]) if *wanted != b'\\' && same(wanted, first) => {
                (pattern, text) = (rest, more)
            }
            _ => match retry {
                Some((percent, from @ [first, ..])) => (pattern, text) = (percent, &from[width(*first)..]),
                _ => return Ok(false),
            },
        }
    }
}

/// The one character of an `ESCAPE` clause, or none.
pub fn escape_character<T>(mut escape: impl Iterator<Item = T>) -> Result<Option<T>> {
    match (escape.next(), escape.next()) {
        (escape, None) => Ok(escape),
        _ => Err(error!(INVALID_ESCAPE_SEQUENCE, "invalid escape string")
            .hint("Escape string must be empty or one character.")),
    }
}

/// Rewrites a pattern so that its escape character is the backslash.
fn with_backslash<T: Copy + Eq>(
    pattern: impl Iterator<Item = T>,
    escape: impl Iterator<Item = T>,
    backslash: T,
) -> Result<Vec<T>> {
    let (escape, mut rewritten, mut escaped) = (escape_character(escape)?, Vec::new(), false);
    for c in pattern {
        let escapes = Some(c) == escape && !escaped;
        if escapes || (c == backslash && !escaped) {
            rewritten.push(backslash);
        }
        if !escapes {
            rewritten.push(c);
        }
        escaped = escapes;
    }
    Ok(rewritten)
}
