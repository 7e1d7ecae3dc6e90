//! Names outside statements: quoting them, and reading them from strings.

use std::borrow::Cow;

use spatedb_error::{Error, Result, SqlState};

use crate::MAX_NAME_BYTES;
use crate::ast::QualifiedName;
use crate::lexer::is_space;
use crate::token::{Category, Kind};

/// Puts a name in double quotes if it needs them.
pub fn quote_ident(name: &str) -> Cow<'_, str> {
    let plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && matches!(Kind::of_word(name.as_bytes()).category(), None | Some(Category::Unreserved));
    if plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")).into() }
}

/// Writes a string as a constant.
pub fn quote_literal(text: &str) -> String {
    let prefix = if text.contains('\\') { "E" } else { "" };
    format!("{prefix}'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// Parses a dotted name given as a string, as `regclass` and `nextval` do: keywords need no quotes.
pub fn parse_qualified_name(text: &str) -> Result<QualifiedName> {
    match split_names(text, '.') {
        Some(parts) if parts.len() > 3 => {
            let message = format!("improper relation name (too many dotted names): {}", parts.join("."));
            Err(Error::new(SqlState::SYNTAX_ERROR, message))
        }
        Some(parts) if !parts.is_empty() => qualified(parts, 0),
        _ => Err(Error::new(SqlState::INVALID_NAME, "invalid name syntax")),
    }
}

pub(crate) fn qualified(mut parts: Vec<String>, at: usize) -> Result<QualifiedName> {
    if parts.len() > 3 {
        let message = format!("improper qualified name (too many dotted names): {}", parts.join("."));
        return Err(Error::new(SqlState::SYNTAX_ERROR, message).at(at));
    }
    let name = parts.pop().unwrap_or_default();
    let schema = parts.pop();
    Ok(QualifiedName { database: parts.pop(), schema, name, at })
}

/// Splits a list of names such as `search_path`, folding those not in quotes. `None` if it is malformed.
pub fn split_names(text: &str, separator: char) -> Option<Vec<String>> {
    let space = |c: char| u8::try_from(c).is_ok_and(is_space);
    let mut names = Vec::new();
    let mut rest = text.trim_start_matches(space);
    if rest.is_empty() {
        return Some(names);
    }
    loop {
        let (mut name, after) = if rest.starts_with('"') {
            let mut end = 0;
            while rest[end..].starts_with('"') {
                end += rest[end + 1..].find('"')? + 2;
            }
            (crate::decode::quoted_identifier(&rest[..end]), &rest[end..])
        } else {
            let end = rest.find(|c| c == separator || space(c)).unwrap_or(rest.len());
            (Some(rest[..end].to_ascii_lowercase()).filter(|name| !name.is_empty())?, &rest[end..])
        };
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        names.push(name);
        rest = after.trim_start_matches(space);
        if rest.is_empty() {
            return Some(names);
        }
        rest = rest.strip_prefix(separator)?.trim_start_matches(space);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_only_what_needs_it() {
        let quoted = ["abc_1", "name", "user", "int", "Abc", "1a", "a\"b", "", "é"].map(quote_ident).join(" ");
        assert_eq!(quoted, r#"abc_1 name "user" "int" "Abc" "1a" "a""b" "" "é""#);
        assert_eq!(quote_literal(r"it's a \"), r"E'it''s a \\'");
    }

    #[test]
    fn splits_lists() {
        assert_eq!(split_names(r#" "$user" , Public,"a""b" "#, ',').unwrap(), ["$user", "public", "a\"b"]);
        assert_eq!(split_names(" ", ','), Some(Vec::new()));
        for malformed in ["a,", ",a", "a b", "\"a", "\"a\"b"] {
            assert_eq!(split_names(malformed, ','), None, "{malformed}");
        }
        assert_eq!(parse_qualified_name("Select.\"T\"").unwrap().to_string(), "select.T");
    }
}
