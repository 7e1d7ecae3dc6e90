//! The SQL lexer, grammar and syntax tree.
