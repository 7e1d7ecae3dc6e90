//! INSERT, UPDATE, DELETE and MERGE.

use super::*;

impl Parser<'_> {
    /// A query or one of these four, with an optional WITH clause.
    pub(super) fn preparable(&mut self) -> Result<Statement> {
        self.write_or(|p, with| Ok(Statement::Query(Box::new(p.query_after(with)?))))
    }

    pub(super) fn write_or(&mut self, query: fn(&mut Self, Option<With>) -> Result<Statement>) -> Result<Statement> {
        let with = self.with()?;
        match self.peek() {
            INSERT => self.insert(with).map(Statement::Insert),
            UPDATE => self.update(with).map(Statement::Update),
            DELETE => self.delete(with).map(Statement::Delete),
            MERGE => self.merge(with).map(Statement::Merge),
            _ => query(self, with),
        }
    }

    fn insert(&mut self, with: Option<With>) -> Result<Box<Insert>> {
        self.expect_all(&[INSERT, INTO])?;
        let table = WriteTarget { name: self.qualified_name()?, alias: self.clause(&[AS], Self::ident)? };
        let columns = match self.peek_two() {
            (LPAREN, next) if next != LPAREN && !self.at_parenthesized_query() => {
                self.paren_list(Self::column_target)?
            }
            _ => Vec::new(),
        };
        let overriding = self.overriding()?;
        let default_values = columns.is_empty() && overriding.is_none() && self.eat_phrase(&[DEFAULT, VALUES])?;
        let source = (!default_values).then(|| self.query()).transpose()?;
        let (on_conflict, returning) = (self.on_conflict()?, self.returning()?);
        Ok(Box::new(Insert { with, table, columns, overriding, source, on_conflict, returning }))
    }

    fn column_target(&mut self) -> Result<ColumnTarget> {
        self.nested(|p| Ok(ColumnTarget { name: p.ident()?, path: p.indirection()? }))
    }

    fn overriding(&mut self) -> Result<Option<Overriding>> {
        self.clause(&[OVERRIDING], |p| {
            p.one_of(&[(&[SYSTEM, VALUE], Overriding::SystemValue), (&[USER, VALUE], Overriding::UserValue)])
        })
    }

    pub(super) fn on_conflict(&mut self) -> Result<Option<OnConflict>> {
        let at = self.at();
        if !self.eat_phrase(&[ON, CONFLICT])? {
            return Ok(None);
        }
        let target = if self.is(LPAREN) {
            let at = self.at();
            let elements = self.paren_list(Self::index_element)?;
            Some(ConflictTarget::Index { elements, predicate: self.where_clause()?, at })
        } else {
            self.clause(&[ON, CONSTRAINT], Self::ident)?.map(ConflictTarget::Constraint)
        };
        self.expect(DO)?;
        let action = if self.eat(NOTHING) {
            ConflictAction::Nothing
        } else {
            self.expect(UPDATE)?;
            ConflictAction::Update { assignments: self.assignments()?, filter: self.where_clause()? }
        };
        Ok(Some(OnConflict { target, action, at }))
    }

    fn returning(&mut self) -> Result<Option<Returning>> {
        if !self.eat(RETURNING) {
            return Ok(None);
        }
        let (mut old_alias, mut new_alias) = (None, None);
        let alias = |p: &mut Self| Ok((p.at(), p.one_of(&[(&[OLD, AS], OLD), (&[NEW, AS], NEW)])?, p.ident()?));
        let aliases = if self.eat(WITH) { self.paren_list(alias)? } else { Vec::new() };
        for (at, row, name) in aliases {
            if if row == OLD { &mut old_alias } else { &mut new_alias }.replace(name).is_some() {
                return Err(syntax_error(format!("{row:?} cannot be specified multiple times"), at));
            }
        }
        Ok(Some(Returning { old_alias, new_alias, targets: self.list(Self::target)? }))
    }

    fn write_target(&mut self) -> Result<WriteTarget> {
        let name = self.relation()?;
        let aliased = self.eat(AS) || (self.peek().is_name() && !self.is(SET));
        Ok(WriteTarget { name, alias: aliased.then(|| self.ident()).transpose()? })
    }

    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.expect(SET)?;
        self.list(|p| {
            if p.is(LPAREN) {
                let columns = p.paren_list(Self::column_target)?;
                p.expect(EQ)?;
                return Ok(Assignment::Multiple { columns, source: p.expr()? });
            }
            let column = p.column_target()?;
            p.expect(EQ)?;
            Ok(Assignment::Single { column, value: p.expr()? })
        })
    }

    fn where_or_current_of(&mut self) -> Result<Option<Expr>> {
        let at = self.at();
        if self.eat_all(&[WHERE, CURRENT, OF]) {
            return Ok(Some(Expr::new(ExprKind::CurrentOf(self.name()?), at)));
        }
        self.where_clause()
    }

    fn update(&mut self, with: Option<With>) -> Result<Box<Update>> {
        self.expect(UPDATE)?;
        Ok(Box::new(Update {
            with,
            table: self.write_target()?,
            assignments: self.assignments()?,
            from: self.list_clause(&[FROM], Self::table_ref)?,
            filter: self.where_or_current_of()?,
            returning: self.returning()?,
        }))
    }

    fn delete(&mut self, with: Option<With>) -> Result<Box<Delete>> {
        self.expect_all(&[DELETE, FROM])?;
        Ok(Box::new(Delete {
            with,
            table: self.write_target()?,
            using: self.list_clause(&[USING], Self::table_ref)?,
            filter: self.where_or_current_of()?,
            returning: self.returning()?,
        }))
    }

    fn merge(&mut self, with: Option<With>) -> Result<Box<Merge>> {
        self.expect_all(&[MERGE, INTO])?;
        let table = self.write_target()?;
        self.expect(USING)?;
        let source = self.table_ref()?;
        self.expect(ON)?;
        let on = self.expr()?;
        let mut clauses = vec![self.merge_clause()?];
        while self.is(WHEN) {
            clauses.push(self.merge_clause()?);
        }
        Ok(Box::new(Merge { with, table, source, on, clauses, returning: self.returning()? }))
    }

    fn merge_clause(&mut self) -> Result<MergeClause> {
        self.expect(WHEN)?;
        let when = self.one_of(&[
            (&[MATCHED], MergeMatch::Matched),
            (&[NOT, MATCHED, BY, SOURCE], MergeMatch::NotMatchedBySource),
            (&[NOT, MATCHED, BY, TARGET], MergeMatch::NotMatchedByTarget),
            (&[NOT, MATCHED], MergeMatch::NotMatchedByTarget),
        ])?;
        let condition = self.clause(&[AND], Self::expr)?;
        self.expect(THEN)?;
        let has_target_row = when != MergeMatch::NotMatchedByTarget;
        let action = match self.peek() {
            UPDATE if has_target_row => MergeAction::Update(self.after(1).assignments()?),
            DELETE if has_target_row => self.take(1, MergeAction::Delete),
            INSERT if !has_target_row => self.after(1).merge_insert()?,
            _ => self.expect_all(&[DO, NOTHING]).map(|()| MergeAction::Nothing)?,
        };
        Ok(MergeClause { when, condition, action })
    }

    fn merge_insert(&mut self) -> Result<MergeAction> {
        if self.eat_phrase(&[DEFAULT, VALUES])? {
            return Ok(MergeAction::Insert { columns: Vec::new(), overriding: None, values: None });
        }
        let (columns, overriding) = (self.optional_paren_list(Self::column_target)?, self.overriding()?);
        self.expect(VALUES)?;
        Ok(MergeAction::Insert { columns, overriding, values: Some(self.paren_list(Self::expr)?) })
    }
}
