//! The items of a FROM clause.

use super::*;

impl Parser<'_> {
    /// A table, subquery or function, with any joins that follow.
    pub(super) fn table_ref(&mut self) -> Result<FromItem> {
        self.nested(|p| {
            let mut left = p.table_primary()?;
            while matches!(p.peek(), JOIN | CROSS | NATURAL | INNER | LEFT | RIGHT | FULL) {
                p.deepen()?;
                left = FromItem::Join(p.join(left)?);
            }
            Ok(left)
        })
    }

    fn join(&mut self, left: FromItem) -> Result<Box<Join>> {
        let implied = self.choose(&[(&[CROSS], CROSS), (&[NATURAL], NATURAL)]);
        let kinds: [(&[Kind], _); 4] = [
            (&[INNER], JoinKind::Inner),
            (&[LEFT], JoinKind::Left),
            (&[RIGHT], JoinKind::Right),
            (&[FULL], JoinKind::Full),
        ];
        let kind = if implied == Some(CROSS) { None } else { self.choose(&kinds) }.unwrap_or(JoinKind::Inner);
        if kind != JoinKind::Inner {
            self.eat(OUTER);
        }
        self.expect(JOIN)?;
        let (right, condition) = match implied {
            Some(CROSS) => (self.nested(Self::table_primary)?, JoinCondition::Cross),
            Some(_) => (self.nested(Self::table_primary)?, JoinCondition::Natural),
            // Until its condition comes, further joins belong to the right side: `a JOIN b JOIN c ON x ON y`.
            None => (self.table_ref()?, self.join_condition()?),
        };
        Ok(Box::new(Join { kind, left, right, condition, alias: None }))
    }

    fn join_condition(&mut self) -> Result<JoinCondition> {
        if self.eat(USING) {
            let columns = self.paren_list(Self::ident)?;
            return Ok(JoinCondition::Using { columns, alias: self.clause(&[AS], Self::ident)? });
        }
        self.expect(ON)?;
        self.expr().map(JoinCondition::On)
    }

    fn table_primary(&mut self) -> Result<FromItem> {
        let lateral = self.eat(LATERAL);
        let at = self.at();
        if self.at_parenthesized_query() || (lateral && self.is(LPAREN)) {
            return Ok(FromItem::Subquery { query: self.subquery()?, lateral, alias: self.alias()?, at });
        }
        if self.eat(LPAREN) {
            return self.parenthesized_join();
        }
        if self.eat_all(&[JSON_TABLE, LPAREN]) {
            let query = Box::new(self.json_table(at)?);
            let unnamed = Alias { name: Ident { name: "json_table".to_owned(), at }, columns: Vec::new() };
            return Ok(FromItem::Subquery { query, lateral: true, alias: self.alias()?.or(Some(unnamed)), at });
        }
        if let Some(mut functions) = self.table_functions()? {
            functions.lateral = lateral;
            return Ok(FromItem::Functions(functions));
        }
        let name = self.relation()?;
        if lateral {
            return Err(self.unexpected());
        }
        let alias = self.alias()?;
        self.refuse(TABLESAMPLE, "TABLESAMPLE")?;
        Ok(FromItem::Table { name, alias })
    }

    /// After its opening parenthesis.
    fn parenthesized_join(&mut self) -> Result<FromItem> {
        match self.table_ref()? {
            FromItem::Join(mut join) if join.alias.is_none() => {
                self.expect(RPAREN)?;
                join.alias = self.alias()?;
                Ok(FromItem::Join(join))
            }
            _ => Err(self.unexpected()),
        }
    }

    fn alias(&mut self) -> Result<Option<Alias>> {
        if !self.eat(AS) && !self.peek().is_name() {
            return Ok(None);
        }
        Ok(Some(Alias { name: self.ident()?, columns: self.column_list()? }))
    }

    fn table_functions(&mut self) -> Result<Option<Box<FromFunctions>>> {
        let rows_from = self.eat_all(&[ROWS, FROM]);
        let functions = if rows_from {
            self.paren_list(|p| {
                let call = p.windowless_call()?.ok_or_else(|| p.unexpected())?;
                let columns = p.clause(&[AS], |p| p.paren_list(Self::typed_column))?.unwrap_or_default();
                Ok(FromFunction { call, columns })
            })?
        } else {
            let Some(call) = self.windowless_call()? else { return Ok(None) };
            vec![FromFunction { call, columns: Vec::new() }]
        };
        let with_ordinality = self.eat_all(&[WITH, ORDINALITY]);
        let (alias, columns) = self.function_alias()?;
        Ok(Some(Box::new(FromFunctions { functions, rows_from, lateral: false, with_ordinality, alias, columns })))
    }

    /// An alias, whose columns may have types.
    fn function_alias(&mut self) -> Result<(Option<Alias>, Vec<TypedColumn>)> {
        if self.peek_two() == (AS, LPAREN) {
            return Ok((None, self.after(1).paren_list(Self::typed_column)?));
        }
        let name = usize::from(self.is(AS));
        if self.peek_at(name).is_name() && self.peek_at(name + 1) == LPAREN && self.at_type_name(name + 3) {
            let alias = Alias { name: self.after(name).ident()?, columns: Vec::new() };
            return Ok((Some(alias), self.paren_list(Self::typed_column)?));
        }
        Ok((self.alias()?, Vec::new()))
    }
}
