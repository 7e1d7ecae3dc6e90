//! Constraints of columns, tables and domains.

use super::*;

/// A clause that modifies a constraint.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Attribute {
    Deferrable(bool),
    InitiallyDeferred(bool),
    Enforced(bool),
    NotValid,
    NoInherit,
}

impl Attribute {
    fn spelling(self) -> &'static str {
        match self {
            Self::Deferrable(true) => "DEFERRABLE",
            Self::Deferrable(false) => "NOT DEFERRABLE",
            Self::InitiallyDeferred(true) => "INITIALLY DEFERRED",
            Self::InitiallyDeferred(false) => "INITIALLY IMMEDIATE",
            Self::Enforced(true) => "ENFORCED",
            Self::Enforced(false) => "NOT ENFORCED",
            Self::NotValid => "NOT VALID",
            Self::NoInherit => "NO INHERIT",
        }
    }

    fn suits(self, kind: &ConstraintKind) -> bool {
        use ConstraintKind::*;
        match self {
            Self::Deferrable(_) | Self::InitiallyDeferred(_) => {
                matches!(kind, PrimaryKey(_) | Unique(_) | ForeignKey(_))
            }
            Self::Enforced(_) => matches!(kind, Check(_) | ForeignKey(_)),
            Self::NotValid => matches!(kind, Check(_) | ForeignKey(_) | NotNull(_)),
            Self::NoInherit => matches!(kind, Check(_) | NotNull(_)),
        }
    }

    /// Why this cannot be said together with `other`.
    fn conflict(self, other: Self) -> Option<&'static str> {
        match (self, other) {
            (Self::Deferrable(false), Self::InitiallyDeferred(true))
            | (Self::InitiallyDeferred(true), Self::Deferrable(false)) => {
                Some("constraint declared INITIALLY DEFERRED must be DEFERRABLE")
            }
            _ if self != other && std::mem::discriminant(&self) == std::mem::discriminant(&other) => {
                Some("conflicting constraint properties")
            }
            _ => None,
        }
    }
}

/// Whether the attributes make a constraint deferrable, and whether initially deferred.
pub(super) fn deferral(attributes: &[Attribute]) -> (bool, bool) {
    let initially_deferred = attributes.contains(&Attribute::InitiallyDeferred(true));
    (initially_deferred || attributes.contains(&Attribute::Deferrable(true)), initially_deferred)
}

fn constraint(name: Option<String>, kind: ConstraintKind, attributes: &[Attribute], at: usize) -> Constraint {
    let (deferrable, initially_deferred) = deferral(attributes);
    let (not_valid, no_inherit) =
        (attributes.contains(&Attribute::NotValid), attributes.contains(&Attribute::NoInherit));
    Constraint { name, kind, deferrable, initially_deferred, not_valid, no_inherit, at }
}

impl Parser<'_> {
    /// The attributes that come next, each of which `check` must accept at its offset.
    pub(super) fn attributes(&mut self, check: &dyn Fn(Attribute, usize) -> Result<()>) -> Result<Vec<Attribute>> {
        let mut attributes: Vec<Attribute> = Vec::new();
        loop {
            let at = self.at();
            let attribute = match self.peek_two() {
                (DEFERRABLE, _) => self.take(1, Attribute::Deferrable(true)),
                (NOT, DEFERRABLE) => self.take(2, Attribute::Deferrable(false)),
                (INITIALLY, _) => Attribute::InitiallyDeferred(self.after(1).constraint_timing()?),
                (ENFORCED, _) => self.take(1, Attribute::Enforced(true)),
                (NOT, ENFORCED) => self.take(2, Attribute::Enforced(false)),
                (NOT, VALID) => self.take(2, Attribute::NotValid),
                (NO, INHERIT) => self.take(2, Attribute::NoInherit),
                _ => return Ok(attributes),
            };
            check(attribute, at)?;
            if attribute == Attribute::Enforced(false) {
                return Err(Error::unsupported("NOT ENFORCED").at(at));
            }
            if let Some(problem) = attributes.iter().find_map(|&other| attribute.conflict(other)) {
                return Err(syntax_error(problem, at));
            }
            if !attributes.contains(&attribute) {
                attributes.push(attribute);
            }
        }
    }

    /// The COLLATE clause and the constraints after the type of a column, or of a domain.
    pub(super) fn column_qualifiers(
        &mut self,
        column: Option<&Ident>,
    ) -> Result<(Option<QualifiedName>, Vec<Constraint>)> {
        let (mut collation, mut constraints) = (None, Vec::new());
        loop {
            let at = self.at();
            if let Some(name) = self.collation()? {
                if collation.replace(name).is_some() {
                    return Err(syntax_error("multiple COLLATE clauses not allowed", at));
                }
                continue;
            }
            let name = self.clause(&[CONSTRAINT], Self::name)?;
            let kind = self.column_constraint(column)?;
            if name.is_some() && kind.is_none() {
                return Err(self.unexpected());
            }
            let attributes = self.attributes(&|attribute, at| match attribute {
                Attribute::NotValid => Err(error_near("syntax error", "VALID", at + "NOT ".len())),
                _ if kind.as_ref().is_some_and(|kind| attribute.suits(kind)) => Ok(()),
                _ => Err(syntax_error(format!("misplaced {} clause", attribute.spelling()), at)),
            })?;
            match kind {
                Some(kind) => constraints.push(constraint(name, kind, &attributes, at)),
                None => return Ok((collation, constraints)),
            }
        }
    }

    fn column_constraint(&mut self, column: Option<&Ident>) -> Result<Option<ConstraintKind>> {
        let columns = || Vec::from_iter(column.cloned());
        Ok(Some(match self.peek_two() {
            (NOT, DEFERRABLE | ENFORCED) => return Ok(None),
            (NOT, _) => self.expect_all(&[NOT, NULL]).map(|()| ConstraintKind::NotNull(column.cloned()))?,
            (NULL, _) => self.take(1, ConstraintKind::Null),
            (DEFAULT, _) => ConstraintKind::Default(self.after(1).restricted_expr()?),
            (CHECK, _) => ConstraintKind::Check(self.after(1).in_parens(Self::expr)?),
            (UNIQUE, _) => {
                let nulls_not_distinct = self.after(1).nulls_not_distinct()?;
                ConstraintKind::Unique(KeyConstraint {
                    columns: columns(),
                    nulls_not_distinct,
                    ..self.index_clauses()?
                })
            }
            (PRIMARY, _) => {
                self.expect_all(&[PRIMARY, KEY])?;
                ConstraintKind::PrimaryKey(KeyConstraint { columns: columns(), ..self.index_clauses()? })
            }
            (REFERENCES, _) => ConstraintKind::ForeignKey(self.references(columns())?),
            (GENERATED, _) => self.generated()?,
            _ => return Ok(None),
        }))
    }

    /// True for `GENERATED ALWAYS`, false for `GENERATED BY DEFAULT`.
    pub(super) fn generated_when(&mut self) -> Result<bool> {
        self.one_of(&[(&[GENERATED, ALWAYS], true), (&[GENERATED, BY, DEFAULT], false)])
    }

    /// `IDENTITY [(options)]`
    pub(super) fn identity_options(&mut self) -> Result<Vec<SequenceOption>> {
        self.expect(IDENTITY)?;
        if self.is(LPAREN) { self.in_parens(Self::some_sequence_options) } else { Ok(Vec::new()) }
    }

    fn generated(&mut self) -> Result<ConstraintKind> {
        let when_at = self.at() + "GENERATED ".len();
        let always = self.generated_when()?;
        self.expect(AS)?;
        if !self.is(LPAREN) {
            return Ok(ConstraintKind::Identity { always, options: self.identity_options()? });
        }
        let expr = self.in_parens(Self::expr)?;
        if !always {
            return Err(syntax_error("for a generated column, GENERATED ALWAYS must be specified", when_at));
        }
        Ok(ConstraintKind::Generated { expr, stored: !self.eat(VIRTUAL) && self.eat(STORED) })
    }

    pub(super) fn at_table_constraint(&self) -> bool {
        matches!(
            self.peek_two(),
            (CONSTRAINT | CHECK | UNIQUE | PRIMARY | FOREIGN | NOT, _) | (EXCLUDE, LPAREN | USING)
        )
    }

    pub(super) fn table_constraint(&mut self) -> Result<Constraint> {
        let at = self.at();
        let name = self.clause(&[CONSTRAINT], Self::name)?;
        self.refuse(EXCLUDE, "an exclusion constraint")?;
        let title = self.one_of(&[
            (&[CHECK], "CHECK"),
            (&[NOT, NULL], "NOT NULL"),
            (&[UNIQUE], "UNIQUE"),
            (&[PRIMARY, KEY], "PRIMARY KEY"),
            (&[FOREIGN, KEY], "FOREIGN KEY"),
        ])?;
        let kind = match title {
            "CHECK" => ConstraintKind::Check(self.in_parens(Self::expr)?),
            "NOT NULL" => ConstraintKind::NotNull(Some(self.ident()?)),
            "UNIQUE" => {
                ConstraintKind::Unique(KeyConstraint { nulls_not_distinct: self.nulls_not_distinct()?, ..self.key()? })
            }
            "PRIMARY KEY" => ConstraintKind::PrimaryKey(self.key()?),
            _ => {
                let columns = self.paren_list(Self::key_column)?;
                ConstraintKind::ForeignKey(self.references(columns)?)
            }
        };
        self.with_attributes(name, kind, title, at)
    }

    /// The constraint of `ALTER DOMAIN ... ADD`.
    pub(super) fn domain_constraint(&mut self) -> Result<Constraint> {
        let at = self.at();
        let name = self.clause(&[CONSTRAINT], Self::name)?;
        match self.clause(&[CHECK], |p| p.in_parens(Self::expr))? {
            Some(check) => self.with_attributes(name, ConstraintKind::Check(check), "CHECK", at),
            None => self.expect_all(&[NOT, NULL]).map(|()| constraint(name, ConstraintKind::NotNull(None), &[], at)),
        }
    }

    fn with_attributes(
        &mut self,
        name: Option<String>,
        kind: ConstraintKind,
        title: &str,
        at: usize,
    ) -> Result<Constraint> {
        let attributes = self.attributes(&|attribute, at| {
            let marking = match attribute {
                _ if attribute.suits(&kind) => return Ok(()),
                Attribute::Deferrable(false) | Attribute::InitiallyDeferred(false) => return Ok(()),
                Attribute::InitiallyDeferred(true) => "DEFERRABLE",
                _ => attribute.spelling(),
            };
            Err(not_implemented(format!("{title} constraints cannot be marked {marking}"), at))
        })?;
        Ok(constraint(name, kind, &attributes, at))
    }

    fn key_column(&mut self) -> Result<Ident> {
        if self.is(PERIOD) && self.peek_at(1).is_name() {
            return Err(self.unsupported("a foreign key with PERIOD"));
        }
        let column = self.ident()?;
        self.refuse(WITHOUT, "WITHOUT OVERLAPS")?;
        Ok(column)
    }

    fn key(&mut self) -> Result<KeyConstraint> {
        if let Some(index) = self.clause(&[USING, INDEX], Self::ident)? {
            return Ok(KeyConstraint { using_index: Some(index), ..KeyConstraint::default() });
        }
        Ok(KeyConstraint {
            columns: self.paren_list(Self::key_column)?,
            include: self.clause(&[INCLUDE], |p| p.paren_list(Self::ident))?.unwrap_or_default(),
            ..self.index_clauses()?
        })
    }

    fn index_clauses(&mut self) -> Result<KeyConstraint> {
        Ok(KeyConstraint {
            options: self.with_storage_options()?,
            tablespace: self.clause(&[USING, INDEX, TABLESPACE], Self::name)?,
            ..KeyConstraint::default()
        })
    }

    fn references(&mut self, columns: Vec<Ident>) -> Result<ForeignKey> {
        self.expect(REFERENCES)?;
        let (referenced_table, referenced_columns) =
            (self.qualified_name()?, self.optional_paren_list(Self::key_column)?);
        if self.peek_two() == (MATCH, PARTIAL) {
            return Err(not_implemented("MATCH PARTIAL not yet implemented", self.at()));
        }
        let match_full = self.eat(MATCH) && self.one_of(&[(&[FULL], true), (&[SIMPLE], false)])?;
        let (mut on_update, mut on_delete, mut on_delete_columns) = (None, None, Vec::new());
        while self.is(ON) {
            let at = self.at();
            let updating = match self.after(1).peek() {
                UPDATE if on_update.is_none() => true,
                DELETE if on_delete.is_none() => false,
                _ => return Err(self.unexpected()),
            };
            let (action, set_columns) = self.after(1).referential_action()?;
            if !updating {
                (on_delete, on_delete_columns) = (Some(action), set_columns);
            } else if set_columns.is_empty() {
                on_update = Some(action);
            } else {
                let value = if action == ReferentialAction::SetNull { "NULL" } else { "DEFAULT" };
                let message = format!("a column list with SET {value} is only supported for ON DELETE actions");
                return Err(not_implemented(message, at));
            }
        }
        let [on_update, on_delete] = [on_update, on_delete].map(|action| action.unwrap_or(ReferentialAction::NoAction));
        Ok(ForeignKey {
            columns,
            referenced_table,
            referenced_columns,
            match_full,
            on_update,
            on_delete,
            on_delete_columns,
        })
    }

    fn referential_action(&mut self) -> Result<(ReferentialAction, Vec<Ident>)> {
        use ReferentialAction::*;
        let action = self.one_of(&[
            (&[NO, ACTION], NoAction),
            (&[RESTRICT], Restrict),
            (&[CASCADE], Cascade),
            (&[SET, NULL], SetNull),
            (&[SET, DEFAULT], SetDefault),
        ])?;
        Ok((action, if matches!(action, SetNull | SetDefault) { self.column_list()? } else { Vec::new() }))
    }
}
