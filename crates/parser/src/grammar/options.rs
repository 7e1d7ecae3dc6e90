//! Lists of named options, whose meaning the grammar leaves to the statement.

use super::*;

pub(super) fn flag(name: &str, at: usize) -> NamedOption {
    NamedOption { namespace: None, name: name.to_owned(), value: None, at }
}

pub(super) fn option(name: &str, value: OptionValue, at: usize) -> NamedOption {
    NamedOption { value: Some(value), ..flag(name, at) }
}

pub(super) fn text_option(name: &str, text: impl Into<String>, at: usize) -> NamedOption {
    option(name, OptionValue::Text(text.into()), at)
}

impl Parser<'_> {
    /// A string, or a word that is not reserved or else is `true`, `false` or `on`.
    pub(super) fn setting_text(&mut self) -> Result<String> {
        if matches!(self.peek(), TRUE | FALSE | ON) { self.label() } else { self.word_or_string() }
    }

    pub(super) fn option_value(&mut self) -> Result<OptionValue> {
        if self.at_number() {
            let text = self.number()?;
            return Ok(text.parse().map_or(OptionValue::Number(text), OptionValue::Integer));
        }
        self.setting_text().map(OptionValue::Text)
    }

    /// An option of EXPLAIN, VACUUM, ANALYZE or REINDEX.
    pub(super) fn utility_option(&mut self) -> Result<NamedOption> {
        let at = self.at();
        let name = match self.peek() {
            ANALYZE | ANALYSE => self.take(1, "analyze".to_owned()),
            _ => self.word(Kind::is_non_reserved)?,
        };
        let value = (!matches!(self.peek(), COMMA | RPAREN)).then(|| self.option_value()).transpose()?;
        Ok(NamedOption { namespace: None, name, value, at })
    }

    /// `(name = value, ...)`
    pub(super) fn storage_options(&mut self) -> Result<Vec<NamedOption>> {
        self.paren_list(|p| {
            let at = p.at();
            let first = p.label()?;
            let (namespace, name) = if p.eat(DOT) { (Some(first), p.label()?) } else { (None, first) };
            let value = p.clause(&[EQ], |p| match p.peek() {
                kind if kind.is_label() => p.label().map(OptionValue::Text),
                _ => p.option_value(),
            })?;
            Ok(NamedOption { namespace, name, value, at })
        })
    }

    /// An optional `WITH (name = value, ...)`.
    pub(super) fn with_storage_options(&mut self) -> Result<Vec<NamedOption>> {
        Ok(self.clause(&[WITH], Self::storage_options)?.unwrap_or_default())
    }

    /// The options of CREATE DATABASE and ALTER DATABASE.
    pub(super) fn database_options(&mut self) -> Result<Vec<NamedOption>> {
        self.eat(WITH);
        let mut options = Vec::new();
        loop {
            let at = self.at();
            let name = match self.peek_two() {
                (CONNECTION, LIMIT) => self.take(2, "connection_limit".to_owned()),
                (IDENT | QUOTED_IDENT | ENCODING | LOCATION | OWNER | TABLESPACE | TEMPLATE, _) => self.label()?,
                _ => return Ok(options),
            };
            self.eat(EQ);
            let value = if self.eat(DEFAULT) { OptionValue::Default } else { self.option_value()? };
            options.push(option(&name, value, at));
        }
    }
}
