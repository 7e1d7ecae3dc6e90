//! COPY, in its present and its older syntax.

use super::options::{flag, option, text_option};
use super::*;

impl Parser<'_> {
    /// After `COPY`.
    pub(super) fn copy(&mut self) -> Result<Statement> {
        if self.is(LPAREN) {
            let source = CopySource::Statement(self.in_parens(|p| p.write_or(Self::copied_query))?);
            self.expect(TO)?;
            let file = self.copy_file()?;
            return Ok(Statement::CopyTo(Box::new(CopyTo { source, file, options: self.copy_options()? })));
        }
        let at = self.at();
        let mut options = Vec::from_iter(self.eat(BINARY).then(|| text_option("format", "binary", at)));
        let (table, columns) = (self.qualified_name()?, self.column_list()?);
        let from = self.one_of(&[(&[FROM], true), (&[TO], false)])?;
        let file = self.copy_file()?;
        let at = self.at();
        if self.eat_phrase(&[USING, DELIMITERS])? || self.eat(DELIMITERS) {
            options.push(text_option("delimiter", self.string()?, at));
        }
        options.append(&mut self.copy_options()?);
        if from {
            let (filter, on_conflict) = (self.where_clause()?, self.on_conflict()?);
            return Ok(Statement::CopyFrom(Box::new(CopyFrom { table, columns, file, options, filter, on_conflict })));
        }
        if self.is(WHERE) {
            return Err(syntax_error("WHERE clause not allowed with COPY TO", self.at()));
        }
        Ok(Statement::CopyTo(Box::new(CopyTo { source: CopySource::Table { name: table, columns }, file, options })))
    }

    fn copied_query(&mut self, with: Option<With>) -> Result<Statement> {
        match self.query_statement(with)? {
            Statement::Ddl(_) => Err(Error::unsupported("COPY (SELECT INTO)")),
            query => Ok(query),
        }
    }

    fn copy_file(&mut self) -> Result<Option<String>> {
        self.refuse(PROGRAM, "COPY with PROGRAM")?;
        if self.eat(STDIN) || self.eat(STDOUT) { Ok(None) } else { self.string().map(Some) }
    }

    fn copy_options(&mut self) -> Result<Vec<NamedOption>> {
        self.eat(WITH);
        if self.is(LPAREN) {
            return self.paren_list(Self::copy_option);
        }
        std::iter::from_fn(|| self.old_copy_option().transpose()).collect()
    }

    fn copy_option(&mut self) -> Result<NamedOption> {
        let at = self.at();
        let name = self.label()?;
        let value = match self.peek() {
            COMMA | RPAREN => return Ok(flag(&name, at)),
            STAR => self.take(1, OptionValue::Star),
            DEFAULT => self.take(1, OptionValue::Default),
            LPAREN => OptionValue::List(self.paren_list(Self::setting_text)?),
            kind if name == "reject_table" && kind.is_name() => OptionValue::Name(self.qualified_name()?),
            _ => self.option_value()?,
        };
        Ok(option(&name, value, at))
    }

    fn old_copy_option(&mut self) -> Result<Option<NamedOption>> {
        let at = self.at();
        Ok(Some(match self.peek() {
            BINARY | CSV => text_option("format", self.label()?, at),
            FREEZE | HEADER => flag(&self.label()?, at),
            DELIMITER | NULL | QUOTE | ESCAPE | ENCODING => {
                let name = self.label()?;
                self.eat(AS);
                text_option(&name, self.string()?, at)
            }
            FORCE => {
                let name = self.after(1).one_of(&[
                    (&[QUOTE], "force_quote"),
                    (&[NOT, NULL], "force_not_null"),
                    (&[NULL], "force_null"),
                ])?;
                option(
                    name,
                    if self.eat(STAR) { OptionValue::Star } else { OptionValue::List(self.list(Self::name)?) },
                    at,
                )
            }
            _ => return Ok(None),
        }))
    }
}
