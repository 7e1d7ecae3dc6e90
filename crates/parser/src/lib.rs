//! The SQL lexer, grammar and syntax tree.
//!
//! The grammar is PostgreSQL 18's, by recursive descent for statements and precedence climbing for expressions.
//! Valid PostgreSQL that the tree cannot express is refused with `0A000`, naming the feature.

pub mod ast;
mod decode;
mod grammar;
mod lexer;
mod names;
mod template;
mod token;

use spatedb_error::{Error, Result, SqlState};

use ast::{Expr, Parsed, TypeName};
use grammar::Parser;
pub use names::{parse_qualified_name, quote_ident, quote_literal, split_names};
pub use template::{LiteralClass, Template};
pub use token::{Category, Keyword, keywords};

/// The longest name, in bytes. Longer ones are truncated.
pub const MAX_NAME_BYTES: usize = 63;

/// The greatest height of a syntax tree, so that code which walks one may recurse. Lists, and runs of `AND`, `OR`
/// or one set operator, are flat and count once.
pub const MAX_DEPTH: usize = 1000;

/// Parses statements separated by semicolons. Empty ones are left out.
pub fn parse(sql: &str) -> Result<Vec<Parsed>> {
    Parser::new(sql)?.script()
}

/// Like [`parse`], and adds a notice for each name that it truncates.
pub fn parse_with_notices(sql: &str, notices: &mut Vec<Error>) -> Result<Vec<Parsed>> {
    let mut parser = Parser::new(sql)?;
    let script = parser.script();
    notices.append(&mut parser.notices);
    script
}

pub fn parse_expr(sql: &str) -> Result<Expr> {
    Parser::new(sql)?.whole(Parser::expr)
}

/// Parses the input of `regtype`.
pub fn parse_type_name(text: &str) -> Result<TypeName> {
    if text.bytes().all(lexer::is_space) {
        return Err(Error::new(SqlState::SYNTAX_ERROR, format!("invalid type name \"{text}\"")));
    }
    Parser::new(text)?.whole(Parser::type_name).map_err(|error| error.context(format!("invalid type name \"{text}\"")))
}
