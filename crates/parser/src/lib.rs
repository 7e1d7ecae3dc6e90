//! The SQL lexer, grammar and syntax tree.

pub mod ast;
