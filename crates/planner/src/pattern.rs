//! What a pattern says about the start of the strings that match it.

use spatedb_query::logic::constant;
use spatedb_query::{Callee, Expr, ExprKind};

type PrefixOf = fn(&str) -> &str;

/// The operators that match text, each with the way to find a pattern's fixed start.
const OPERATORS: [(&str, PrefixOf); 3] = [("~~", like_prefix), ("~", regex_prefix), ("^@", |prefix| prefix)];

fn parts(condition: &Expr) -> Option<(&Expr, &Expr, PrefixOf)> {
    let ExprKind::Call(call) = &condition.kind else { return None };
    let (Callee::Builtin(function), [text, pattern]) = (call.callee, call.args.as_slice()) else { return None };
    let &(_, prefix_of) = OPERATORS.iter().find(|(symbol, _)| function.operator == Some(*symbol))?;
    Some((text, pattern, prefix_of))
}

/// The text and the pattern, if the condition is a match.
pub(crate) fn matched_text(condition: &Expr) -> Option<(&Expr, &Expr)> {
    parts(condition).map(|(text, pattern, _)| (text, pattern))
}

/// The text that the condition matches, the least value that it allows, and one that is above all that it allows.
pub(crate) fn text_range(condition: &Expr) -> Option<(&Expr, &str, String)> {
    let (text, pattern, prefix_of) = parts(condition)?;
    let prefix = prefix_of(constant(pattern)?.as_str()?);
    let last = prefix.chars().next_back()?;
    let successor = format!("{}{}", &prefix[..prefix.len() - last.len_utf8()], char::from_u32(u32::from(last) + 1)?);
    Some((text, prefix, successor))
}

fn like_prefix(pattern: &str) -> &str {
    pattern.split(['%', '_', '\\']).next().unwrap_or_default()
}

fn regex_prefix(pattern: &str) -> &str {
    let Some(anchored) = pattern.strip_prefix('^').filter(|_| !pattern.contains('|')) else { return "" };
    let rest = anchored.trim_start_matches(|c: char| !r"\.^$*+?()[]{}".contains(c));
    let mut literal = anchored[..anchored.len() - rest.len()].chars();
    // A quantifier may make the character before it optional, even from behind a comment.
    if rest.starts_with(['*', '?', '{', '(']) {
        literal.next_back();
    }
    literal.as_str()
}
