//! The grammar: a cursor over the tokens, here, and a module of rules for each family of syntax.
//!
//! A rule starts at its first token unless its comment says which tokens are already consumed. Rules decide by
//! looking ahead and never backtrack, so an error points at the first token that cannot continue the statement.

mod access;
mod alter;
mod call;
mod constraint;
mod copy;
mod create;
mod expr;
mod from;
mod function;
mod json;
mod json_query;
mod json_table;
mod object;
mod options;
mod primary;
mod query;
mod session;
mod statement;
mod table;
mod terminals;
mod type_name;
mod write;

use spatedb_error::{Error, Result, SqlState};

use crate::MAX_DEPTH;
use crate::ast::*;
use crate::lexer::{Lexer, error_near};
use crate::token::Kind::{self, *};
use crate::token::Token;

pub(crate) struct Parser<'a> {
    sql: &'a str,
    /// Ends with `EOF` or `MALFORMED`, which `position` never passes.
    tokens: Vec<Token>,
    position: usize,
    /// Why the last token is `MALFORMED`. An earlier syntax error is reported in preference.
    lexical_error: Option<Error>,
    /// How far below the root the node being parsed is.
    depth: usize,
    /// How far below the root the lowest node of the current subtree is.
    deepest: usize,
    select_into: query::SelectInto,
    pub notices: Vec<Error>,
}

fn syntax_error(message: impl Into<String>, at: usize) -> Error {
    Error::new(SqlState::SYNTAX_ERROR, message).at(at)
}

/// A refusal that is PostgreSQL's too, in its words.
fn not_implemented(message: impl Into<String>, at: usize) -> Error {
    Error::new(SqlState::FEATURE_NOT_SUPPORTED, message).at(at)
}

fn redundant_option(at: usize) -> Error {
    syntax_error("conflicting or redundant options", at)
}

/// Adds an option to a list, unless there is already one of its variant.
fn push_once<T>(options: &mut Vec<T>, option: T, at: usize) -> Result<()> {
    if options.iter().any(|other| std::mem::discriminant(other) == std::mem::discriminant(&option)) {
        return Err(redundant_option(at));
    }
    options.push(option);
    Ok(())
}

impl<'a> Parser<'a> {
    pub fn new(sql: &'a str) -> Result<Self> {
        let mut lexer = Lexer::new(sql)?;
        let mut tokens = Vec::with_capacity((sql.len() / 4 + 1).min(1 << 16));
        let lexical_error = loop {
            match lexer.next_token() {
                Ok(token) if token.kind == EOF => break None,
                Ok(token) => spatedb_memory::check().map(|()| tokens.push(token))?,
                Err(error) => break Some(error),
            }
        };
        let end = sql.len() as u32;
        tokens.push(Token { kind: if lexical_error.is_some() { MALFORMED } else { EOF }, start: end, end });
        let select_into = query::SelectInto::Forbidden;
        Ok(Self { sql, tokens, position: 0, lexical_error, depth: 0, deepest: 0, select_into, notices: Vec::new() })
    }

    /// Applies a rule that must consume all the text.
    pub fn whole<T>(mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let value = rule(&mut self)?;
        self.expect(EOF)?;
        Ok(value)
    }

    fn token(&self) -> Token {
        self.tokens[self.position]
    }

    fn peek(&self) -> Kind {
        self.token().kind
    }

    fn peek_at(&self, ahead: usize) -> Kind {
        self.tokens.get(self.position + ahead).map_or(EOF, |token| token.kind)
    }

    fn peek_two(&self) -> (Kind, Kind) {
        (self.peek(), self.peek_at(1))
    }

    fn text(&self) -> &'a str {
        self.token().text(self.sql)
    }

    fn at(&self) -> usize {
        self.token().start as usize
    }

    /// Where the last consumed token ends.
    fn consumed_end(&self) -> usize {
        self.tokens[self.position.saturating_sub(1)].end as usize
    }

    fn skip(&mut self, count: usize) {
        self.position = (self.position + count).min(self.tokens.len() - 1);
    }

    /// Consumes `count` tokens, for a rule that continues after them.
    fn after(&mut self, count: usize) -> &mut Self {
        self.skip(count);
        self
    }

    /// Consumes `count` tokens, which mean `value`.
    fn take<T>(&mut self, count: usize, value: T) -> T {
        self.skip(count);
        value
    }

    fn is(&self, kind: Kind) -> bool {
        self.peek() == kind
    }

    fn eat(&mut self, kind: Kind) -> bool {
        self.is(kind) && self.take(1, true)
    }

    /// Consumes all of `kinds` or none.
    fn eat_all(&mut self, kinds: &[Kind]) -> bool {
        kinds.iter().enumerate().all(|(ahead, &kind)| self.peek_at(ahead) == kind) && self.take(kinds.len(), true)
    }

    /// Consumes a phrase if its first word is there, in which case the rest must follow.
    fn eat_phrase(&mut self, kinds: &[Kind]) -> Result<bool> {
        let present = self.is(kinds[0]);
        if present {
            self.expect_all(kinds)?;
        }
        Ok(present)
    }

    fn expect(&mut self, kind: Kind) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn expect_all(&mut self, kinds: &[Kind]) -> Result<()> {
        kinds.iter().try_for_each(|&kind| self.expect(kind))
    }

    /// Consumes the first of the phrases that is there, and gives its meaning.
    fn choose<T: Copy>(&mut self, phrases: &[(&[Kind], T)]) -> Option<T> {
        phrases.iter().find(|(phrase, _)| self.eat_all(phrase)).map(|&(_, meaning)| meaning)
    }

    /// Like `choose`, but failing at the first token that continues none of the phrases.
    fn one_of<T: Copy>(&mut self, phrases: &[(&[Kind], T)]) -> Result<T> {
        self.choose(phrases).ok_or_else(|| {
            let matched = |phrase: &[Kind]| phrase.iter().zip(0..).take_while(|&(&k, i)| self.peek_at(i) == k).count();
            let longest = phrases.iter().map(|(phrase, _)| matched(phrase)).max();
            self.after(longest.unwrap_or(0)).unexpected()
        })
    }

    #[cold]
    fn unexpected(&self) -> Error {
        match &self.lexical_error {
            Some(error) if self.is(MALFORMED) => error.clone(),
            _ => error_near("syntax error", self.text(), self.at()),
        }
    }

    #[cold]
    fn unsupported(&self, feature: impl std::fmt::Display) -> Error {
        Error::unsupported(feature).at(self.at())
    }

    /// Refuses `feature` if `kind`, which introduces it, is next.
    fn refuse(&self, kind: Kind, feature: &str) -> Result<()> {
        if self.is(kind) { Err(self.unsupported(feature)) } else { Ok(()) }
    }

    /// One or more items, separated by commas.
    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let first = item(self)?;
        self.list_from(first, item)
    }

    fn list_from<T>(&mut self, first: T, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![first];
        while self.eat(COMMA) {
            spatedb_memory::check()?;
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn in_parens<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(LPAREN)?;
        let value = rule(self)?;
        self.expect(RPAREN)?;
        Ok(value)
    }

    fn paren_list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(LPAREN)?;
        let items = self.list(item)?;
        self.expect(RPAREN)?;
        Ok(items)
    }

    /// A `paren_list`, or nothing.
    fn optional_paren_list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.is(LPAREN) { self.paren_list(item) } else { Ok(Vec::new()) }
    }

    /// A `paren_list`, or `()`.
    fn paren_list_or_empty<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat_all(&[LPAREN, RPAREN]) { Ok(Vec::new()) } else { self.paren_list(item) }
    }

    /// An optional clause: `phrase`, then `rule`.
    fn clause<T>(&mut self, phrase: &[Kind], rule: fn(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat_phrase(phrase)? { rule(self).map(Some) } else { Ok(None) }
    }

    /// An optional clause: `phrase`, then a list.
    fn list_clause<T>(&mut self, phrase: &[Kind], item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat_phrase(phrase)? { self.list(item) } else { Ok(Vec::new()) }
    }

    /// Parses a subtree. Every recursive rule passes through here.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let deepest_sibling = std::mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        self.deepen()?;
        let value = rule(self);
        self.depth -= 1;
        self.deepest = self.deepest.max(deepest_sibling);
        value
    }

    /// Accounts for a new node above all of the current subtree: a loop builds `a + b + c` without recursing.
    fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > MAX_DEPTH {
            let error = Error::new(SqlState::STATEMENT_TOO_COMPLEX, "stack depth limit exceeded");
            return Err(error.detail(format!("A statement can nest at most {MAX_DEPTH} levels deep.")));
        }
        Ok(())
    }
}
