//! `boolean`.

use spatedb_error::Result;

use crate::errors::invalid_syntax;
use crate::{Builder, CastContext, scan};

/// Any unambiguous prefix of a word will do.
pub fn parse(text: &str) -> Result<bool> {
    const WORDS: [(&str, usize, bool); 8] = [
        ("true", 1, true),
        ("false", 1, false),
        ("yes", 1, true),
        ("no", 1, false),
        ("on", 2, true),
        ("off", 2, false),
        ("1", 1, true),
        ("0", 1, false),
    ];
    let word = scan::trim(text);
    let starts = |whole: &str| whole.get(..word.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(word));
    let found = WORDS.iter().find(|(whole, least, _)| word.len() >= *least && starts(whole));
    found.map(|&(.., value)| value).ok_or_else(|| invalid_syntax("boolean", text))
}

pub fn name(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

pub fn declare(b: &mut Builder) {
    b.function("int4(bool) -> int4", |a| Ok(i32::from(a.bool(0)).into())).cast(CastContext::Explicit);
    b.function("bool(int4) -> bool", |a| Ok((a.int(0) != 0).into())).cast(CastContext::Explicit);
    b.function("text(bool) -> text", |a| Ok(name(a.bool(0)).into())).cast(CastContext::Assignment);
    b.function("varchar(bool) -> varchar", |a| Ok(name(a.bool(0)).into())).cast(CastContext::Assignment);
    b.function("bpchar(bool) -> bpchar", |a| Ok(crate::Value::BpChar(name(a.bool(0)).into())))
        .cast(CastContext::Assignment);
    b.function("booland_statefunc(bool, bool) -> bool", |a| Ok((a.bool(0) && a.bool(1)).into()));
    b.function("boolor_statefunc(bool, bool) -> bool", |a| Ok((a.bool(0) || a.bool(1)).into()));
}
