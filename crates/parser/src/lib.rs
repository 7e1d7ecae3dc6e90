//! The SQL lexer, grammar and syntax tree.
//!
//! The grammar is PostgreSQL 18's, by recursive descent for statements and precedence climbing for expressions.
//! Valid PostgreSQL that the tree cannot express is refused with `0A000`, naming the feature.

pub mod ast;
mod template;

use spatedb_error::{Error, Result};
use std::borrow::Cow;

use ast::{Expr, FunctionRef, Parsed, Statement, TypeName};
pub use template::{LiteralClass, Template};

/// The longest name, in bytes. Longer ones are truncated.
pub const MAX_NAME_BYTES: usize = 63;

/// The greatest height of a syntax tree, so that code which walks one may recurse. Lists, and runs of `AND`, `OR`
/// or one set operator, are flat and count once.
pub const MAX_DEPTH: usize = 1000;

/// Parses statements separated by semicolons. Empty ones are left out.
pub fn parse(sql: &str) -> Result<Vec<Parsed>> {
    parse_with_notices(sql, &mut Vec::new())
}

/// Like [`parse`], and adds a notice for each name that it truncates.
pub fn parse_with_notices(_sql: &str, _notices: &mut Vec<Error>) -> Result<Vec<Parsed>> {
    todo!()
}

pub fn parse_expr(_sql: &str) -> Result<Expr> {
    todo!()
}

/// Parses the input of `regtype`.
pub fn parse_type_name(_text: &str) -> Result<TypeName> {
    todo!()
}

/// Parses `name` or `name(type, ...)`, the input of `regproc` and `regprocedure`.
pub fn parse_function_ref(_text: &str) -> Result<FunctionRef> {
    todo!()
}

/// Parses the text of an [`ast::FunctionBody`].
pub fn parse_function_body(_text: &str) -> Result<Vec<Statement>> {
    todo!()
}

/// Parses a dotted name given as a string, as `regclass` and `nextval` do: keywords need no quotes.
pub fn parse_qualified_name(_text: &str) -> Result<ast::QualifiedName> {
    todo!()
}

/// Splits a list of names such as `search_path`, folding those not in quotes. `None` if it is malformed.
pub fn split_names(_text: &str, _separator: char) -> Option<Vec<String>> {
    todo!()
}

/// Puts a name in double quotes if it needs them.
pub fn quote_ident(_name: &str) -> Cow<'_, str> {
    todo!()
}

/// Writes a string as a constant.
pub fn quote_literal(_text: &str) -> String {
    todo!()
}
