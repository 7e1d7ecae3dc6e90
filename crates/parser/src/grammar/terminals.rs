//! Names, strings, numbers and the small phrases that many statements share.

use super::*;
use crate::lexer::is_space;
use crate::{MAX_NAME_BYTES, decode, names};

impl Parser<'_> {
    /// A name, if `allowed` accepts the next token as one.
    pub(super) fn word(&mut self, allowed: fn(Kind) -> bool) -> Result<String> {
        let (kind, text, at) = (self.peek(), self.text(), self.at());
        if !allowed(kind) {
            return Err(self.unexpected());
        }
        self.skip(1);
        let mut name = match kind {
            QUOTED_IDENT => decode::quoted_identifier(text),
            UNICODE_IDENT => self.unicode_escapes(&decode::quoted_identifier(&text[2..]), at)?,
            _ => text.to_ascii_lowercase(),
        };
        if name.len() > MAX_NAME_BYTES {
            let kept = name.floor_char_boundary(MAX_NAME_BYTES);
            let message = format!("identifier \"{name}\" will be truncated to \"{}\"", &name[..kept]);
            self.notices.push(Error::new(SqlState::NAME_TOO_LONG, message));
            name.truncate(kept);
        }
        Ok(name)
    }

    pub(super) fn name(&mut self) -> Result<String> {
        self.word(Kind::is_name)
    }

    pub(super) fn label(&mut self) -> Result<String> {
        self.word(Kind::is_label)
    }

    pub(super) fn ident(&mut self) -> Result<Ident> {
        let at = self.at();
        Ok(Ident { name: self.name()?, at })
    }

    pub(super) fn optional_ident(&mut self) -> Result<Option<Ident>> {
        self.peek().is_name().then(|| self.ident()).transpose()
    }

    /// An optional `(a, b)`.
    pub(super) fn column_list(&mut self) -> Result<Vec<Ident>> {
        self.optional_paren_list(Self::ident)
    }

    /// `a.b.c`, where `first` says what `a` may be.
    pub(super) fn dotted(&mut self, first: fn(Kind) -> bool) -> Result<Vec<String>> {
        let mut parts = vec![self.word(first)?];
        while self.eat(DOT) {
            parts.push(self.label()?);
        }
        Ok(parts)
    }

    pub(super) fn qualified_name(&mut self) -> Result<QualifiedName> {
        self.qualified_name_from(Kind::is_name)
    }

    pub(super) fn qualified_name_from(&mut self, first: fn(Kind) -> bool) -> Result<QualifiedName> {
        let at = self.at();
        names::qualified(self.dotted(first)?, at)
    }

    /// `table.column`, with an optionally qualified table. `None` if there is only one name.
    pub(super) fn qualified_column(&mut self) -> Result<Option<(QualifiedName, String)>> {
        let at = self.at();
        let mut parts = self.dotted(Kind::is_name)?;
        match parts.pop() {
            Some(column) if !parts.is_empty() => Ok(Some((names::qualified(parts, at)?, column))),
            _ => Ok(None),
        }
    }

    /// `[ONLY] table [*]`
    pub(super) fn relation(&mut self) -> Result<QualifiedName> {
        if self.eat(ONLY) {
            return if self.is(LPAREN) { self.in_parens(Self::qualified_name) } else { self.qualified_name() };
        }
        let name = self.qualified_name()?;
        self.eat(STAR);
        Ok(name)
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let (text, at) = (self.text(), self.at());
        let value = match self.peek() {
            STRING_LIT => decode::plain_string(text),
            ESCAPE_STRING => decode::escape_string(text, at)?,
            DOLLAR_STRING => decode::dollar_string(text),
            UNICODE_STRING => return self.after(1).unicode_escapes(&decode::plain_string(&text[2..]), at),
            _ => return Err(self.unexpected()),
        };
        Ok(self.take(1, value))
    }

    /// After a `U&` token at `at`: its optional `UESCAPE` clause.
    fn unicode_escapes(&mut self, body: &str, at: usize) -> Result<String> {
        let mut escape = '\\';
        if self.eat(UESCAPE) {
            let (text, escape_at) = (self.text(), self.at());
            if !self.peek().is_string() || self.is(UNICODE_STRING) {
                return Err(error_near("UESCAPE must be followed by a simple string literal", text, escape_at));
            }
            escape = match *self.string()?.as_bytes() {
                [byte] if !byte.is_ascii_hexdigit() && !is_space(byte) && !b"+'\"".contains(&byte) => byte.into(),
                _ => return Err(error_near("invalid Unicode escape character", text, escape_at)),
            };
        }
        decode::unicode_escapes(body, escape, at + "U&'".len())
    }

    pub(super) fn string_or_null(&mut self) -> Result<Option<String>> {
        if self.eat(NULL) { Ok(None) } else { self.string().map(Some) }
    }

    pub(super) fn word_or_string(&mut self) -> Result<String> {
        if self.peek().is_string() { self.string() } else { self.word(Kind::is_non_reserved) }
    }

    /// An integer without a sign that fits `int4`.
    pub(super) fn unsigned(&mut self) -> Result<i32> {
        let value = self.is(INT_LIT).then(|| decode::integer(self.text())).flatten();
        let value = value.and_then(|value| i32::try_from(value).ok()).ok_or_else(|| self.unexpected())?;
        Ok(self.take(1, value))
    }

    /// Consumes an optional sign, and tells whether it was a minus.
    fn minus(&mut self) -> bool {
        !self.eat(PLUS) && self.eat(MINUS)
    }

    pub(super) fn signed(&mut self) -> Result<i64> {
        let sign = if self.minus() { -1 } else { 1 };
        Ok(sign * i64::from(self.unsigned()?))
    }

    pub(super) fn at_number(&self) -> bool {
        matches!(self.peek(), INT_LIT | DECIMAL_LIT | PLUS | MINUS)
    }

    /// Any number with an optional sign. Integers are put in decimal.
    pub(super) fn number(&mut self) -> Result<String> {
        let sign = if self.minus() { "-" } else { "" };
        if !matches!(self.peek(), INT_LIT | DECIMAL_LIT) {
            return Err(self.unexpected());
        }
        let text = format!("{sign}{}", self.text().replace('_', ""));
        Ok(self.take(1, decode::integer(&text).map_or(text, |value| value.to_string())))
    }

    /// An optional `(n)`.
    pub(super) fn precision(&mut self) -> Result<Option<i32>> {
        self.is(LPAREN).then(|| self.in_parens(Self::unsigned)).transpose()
    }

    pub(super) fn if_exists(&mut self) -> bool {
        self.eat_all(&[IF, EXISTS])
    }

    pub(super) fn if_not_exists(&mut self) -> Result<bool> {
        Ok(self.peek_at(1) == NOT && self.eat_phrase(&[IF, NOT, EXISTS])?)
    }

    /// An optional `CASCADE` or `RESTRICT`.
    pub(super) fn cascade(&mut self) -> bool {
        !self.eat(RESTRICT) && self.eat(CASCADE)
    }

    pub(super) fn collation(&mut self) -> Result<Option<QualifiedName>> {
        self.clause(&[COLLATE], Self::qualified_name)
    }

    pub(super) fn where_clause(&mut self) -> Result<Option<Expr>> {
        self.clause(&[WHERE], Self::expr)
    }
}
