//! The kinds of object, and the statements that treat them all alike: DROP and COMMENT.

use super::*;

/// The kinds of object that PostgreSQL has and we do not, each before any that is a prefix of it.
const OTHER_OBJECTS: &[&[Kind]] = &[
    &[ACCESS, METHOD],
    &[AGGREGATE],
    &[ASSERTION],
    &[CAST],
    &[COLLATION],
    &[CONSTRAINT, TRIGGER],
    &[CONVERSION],
    &[DEFAULT, CONVERSION],
    &[EVENT, TRIGGER],
    &[EXTENSION],
    &[FOREIGN, DATA, WRAPPER],
    &[FOREIGN, SERVER],
    &[FOREIGN, TABLE],
    &[LANGUAGE],
    &[LARGE, OBJECT],
    &[MATERIALIZED, VIEW],
    &[OPERATOR, CLASS],
    &[OPERATOR, FAMILY],
    &[OPERATOR],
    &[PARAMETER],
    &[POLICY],
    &[PROCEDURAL, LANGUAGE],
    &[PROCEDURE],
    &[PUBLICATION],
    &[RULE],
    &[SERVER],
    &[STATISTICS],
    &[SUBSCRIPTION],
    &[TABLESPACE],
    &[TEXT, SEARCH],
    &[TRANSFORM],
    &[TRIGGER],
    &[TRUSTED],
    &[USER, MAPPING],
];

/// The rule for the name of an object of one kind.
pub(super) type ObjectRule<'a> = fn(&mut Parser<'a>) -> Result<Object>;

impl<'a> Parser<'a> {
    /// The error for a statement that goes on with no kind of object that we have.
    pub(super) fn other_object(&mut self, verb: &str) -> Error {
        let at = self.at();
        match OTHER_OBJECTS.iter().find(|phrase| self.eat_all(phrase)) {
            Some(phrase) => {
                let words: Vec<_> = phrase.iter().map(|word| format!("{word:?}")).collect();
                Error::unsupported(format_args!("{verb} {}", words.join(" "))).at(at)
            }
            None => self.unexpected(),
        }
    }

    /// Consumes the keyword for a kind of object.
    pub(super) fn object_kind(&mut self, verb: &str) -> Result<ObjectRule<'a>> {
        let rule: ObjectRule<'a> = match self.peek() {
            TABLE => |p| p.relation_object(RelationKind::Table),
            INDEX => |p| p.relation_object(RelationKind::Index),
            VIEW => |p| p.relation_object(RelationKind::View),
            SEQUENCE => |p| p.relation_object(RelationKind::Sequence),
            TYPE => |p| p.type_name().map(Object::Type),
            DOMAIN => |p| p.type_name().map(Object::Domain),
            FUNCTION | ROUTINE => |p| p.function_ref().map(Object::Function),
            SCHEMA => |p| p.name().map(Object::Schema),
            DATABASE => |p| p.name().map(Object::Database),
            ROLE => |p| p.name().map(Object::Role),
            _ => return Err(self.other_object(verb)),
        };
        Ok(self.take(1, rule))
    }

    pub(super) fn relation_object(&mut self, kind: RelationKind) -> Result<Object> {
        Ok(Object::Relation(kind, self.qualified_name()?))
    }

    /// After `DROP`.
    pub(super) fn drop_objects(&mut self) -> Result<Ddl> {
        if self.eat(DATABASE) {
            let (if_exists, name) = (self.if_exists(), self.name()?);
            let force = self.eat(WITH) || self.is(LPAREN);
            if force {
                self.paren_list(|p| p.expect(FORCE))?;
            }
            return Ok(Ddl::DropDatabase { name, if_exists, force });
        }
        if self.at_role_keyword() {
            let if_exists = self.after(1).if_exists();
            return Ok(Ddl::Access(Access::DropRole { roles: self.list(Self::role_spec)?, if_exists }));
        }
        if self.eat_phrase(&[OWNED, BY])? {
            return Ok(Ddl::Access(Access::DropOwned { roles: self.list(Self::role_spec)?, cascade: self.cascade() }));
        }
        let index = self.is(INDEX);
        let object = self.object_kind("DROP")?;
        let (concurrently, if_exists) = (index && self.eat(CONCURRENTLY), self.if_exists());
        Ok(Ddl::Drop { objects: self.list(object)?, if_exists, cascade: self.cascade(), concurrently })
    }

    /// After `COMMENT`.
    pub(super) fn comment(&mut self) -> Result<Ddl> {
        self.expect(ON)?;
        let object = if self.eat(COLUMN) {
            let unqualified = || Error::new(SqlState::SYNTAX_ERROR, "column name must be qualified");
            let (relation, column) = self.qualified_column()?.ok_or_else(unqualified)?;
            Object::Column { kind: RelationKind::Table, relation, column }
        } else if let Some(name) = self.clause(&[CONSTRAINT], Self::name)? {
            self.expect(ON)?;
            if self.peek_at(1).is_name() && self.eat(DOMAIN) {
                Object::DomainConstraint { domain: self.qualified_name()?, name }
            } else {
                Object::TableConstraint { table: self.qualified_name()?, name }
            }
        } else {
            self.object_kind("COMMENT ON")?(self)?
        };
        self.expect(IS)?;
        Ok(Ddl::Comment { object, text: self.string_or_null()? })
    }
}
