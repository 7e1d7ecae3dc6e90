//! CREATE TABLE, INDEX and SEQUENCE.

use super::*;
use crate::decode;

pub(super) fn new_table(name: QualifiedName, persistence: Persistence) -> NewTable {
    NewTable {
        name,
        persistence,
        if_not_exists: false,
        access_method: None,
        options: Vec::new(),
        on_commit: None,
        tablespace: None,
    }
}

impl Parser<'_> {
    pub(super) fn persistence(&mut self) -> Persistence {
        match self.peek_two() {
            (TEMP | TEMPORARY, _) => self.take(1, Persistence::Temporary),
            (LOCAL | GLOBAL, TEMP | TEMPORARY) => self.take(2, Persistence::Temporary),
            (UNLOGGED, _) => self.take(1, Persistence::Unlogged),
            _ => Persistence::Permanent,
        }
    }

    /// After `CREATE TABLE`.
    pub(super) fn create_table(&mut self, persistence: Persistence) -> Result<Ddl> {
        let if_not_exists = self.if_not_exists()?;
        let mut table = NewTable { if_not_exists, ..new_table(self.qualified_name()?, persistence) };
        self.refuse(OF, "CREATE TABLE OF a type")?;
        self.refuse(PARTITION, "table partitioning")?;
        let only_names = self.peek_at(1).is_name() && matches!(self.peek_at(2), COMMA | RPAREN);
        if self.is(LPAREN) && !only_names {
            let elements = self.paren_list_or_empty(Self::table_element)?;
            self.refuse(INHERITS, "table inheritance")?;
            self.refuse(PARTITION, "table partitioning")?;
            self.table_clauses(&mut table)?;
            return Ok(Ddl::CreateTable(CreateTable { table, elements }));
        }
        let columns = self.column_list()?;
        self.table_clauses(&mut table)?;
        self.expect(AS)?;
        let source = match self.peek() {
            EXECUTE => TableSource::Execute(self.execute()?),
            _ => TableSource::Query(Box::new(self.query()?)),
        };
        let with_data = !self.eat(WITH) || self.one_of(&[(&[DATA], true), (&[NO, DATA], false)])?;
        Ok(Ddl::CreateTableAs(CreateTableAs { table, columns, source, with_data }))
    }

    fn table_clauses(&mut self, table: &mut NewTable) -> Result<()> {
        table.access_method = self.clause(&[USING], Self::name)?;
        if !self.eat_phrase(&[WITHOUT, OIDS])? {
            table.options = self.with_storage_options()?;
        }
        table.on_commit = self.clause(&[ON, COMMIT], |p| {
            p.one_of(&[
                (&[DROP], OnCommit::Drop),
                (&[DELETE, ROWS], OnCommit::DeleteRows),
                (&[PRESERVE, ROWS], OnCommit::PreserveRows),
            ])
        })?;
        table.tablespace = self.clause(&[TABLESPACE], Self::name)?;
        Ok(())
    }

    fn table_element(&mut self) -> Result<TableElement> {
        if self.eat(LIKE) {
            Ok(TableElement::Like { table: self.qualified_name()?, including: self.like_options()? })
        } else if self.at_table_constraint() {
            self.table_constraint().map(TableElement::Constraint)
        } else {
            self.column_def().map(TableElement::Column)
        }
    }

    fn like_options(&mut self) -> Result<LikeOptions> {
        let mut options = LikeOptions::default();
        while let Some(including) = self.choose(&[(&[INCLUDING], true), (&[EXCLUDING], false)]) {
            let flags = [
                (COMMENTS, &mut options.comments),
                (COMPRESSION, &mut options.compression),
                (CONSTRAINTS, &mut options.constraints),
                (DEFAULTS, &mut options.defaults),
                (GENERATED, &mut options.generated),
                (IDENTITY, &mut options.identity),
                (INDEXES, &mut options.indexes),
                (STATISTICS, &mut options.statistics),
                (STORAGE, &mut options.storage),
            ];
            let chosen: Vec<_> = flags.into_iter().filter(|(keyword, _)| self.is(ALL) || self.is(*keyword)).collect();
            if chosen.is_empty() {
                return Err(self.unexpected());
            }
            chosen.into_iter().for_each(|(_, flag)| *flag = including);
            self.skip(1);
        }
        Ok(options)
    }

    pub(super) fn column_def(&mut self) -> Result<ColumnDef> {
        let (name, type_name) = (self.ident()?, self.type_name()?);
        let storage = self.clause(&[STORAGE], Self::name_or_default)?;
        let compression = self.clause(&[COMPRESSION], Self::name_or_default)?;
        let (collation, constraints) = self.column_qualifiers(Some(&name))?;
        Ok(ColumnDef { name, type_name, storage, compression, collation, constraints })
    }

    pub(super) fn name_or_default(&mut self) -> Result<String> {
        self.word(|kind| kind.is_name() || kind == DEFAULT)
    }

    /// After `CREATE`.
    pub(super) fn create_index(&mut self) -> Result<CreateIndex> {
        let unique = self.eat(UNIQUE);
        self.expect(INDEX)?;
        let (concurrently, if_not_exists) = (self.eat(CONCURRENTLY), self.if_not_exists()?);
        let name = if if_not_exists { Some(self.ident()?) } else { self.optional_ident()? };
        self.expect(ON)?;
        Ok(CreateIndex {
            name,
            unique,
            concurrently,
            if_not_exists,
            table: self.relation()?,
            access_method: self.clause(&[USING], Self::name)?,
            elements: self.paren_list(Self::index_element)?,
            include: self.clause(&[INCLUDE], |p| p.paren_list(Self::index_element))?.unwrap_or_default(),
            nulls_not_distinct: self.nulls_not_distinct()?,
            options: self.with_storage_options()?,
            tablespace: self.clause(&[TABLESPACE], Self::name)?,
            predicate: self.where_clause()?,
        })
    }

    pub(super) fn nulls_not_distinct(&mut self) -> Result<bool> {
        Ok(self.eat(NULLS) && self.one_of(&[(&[DISTINCT], false), (&[NOT, DISTINCT], true)])?)
    }

    pub(super) fn index_element(&mut self) -> Result<IndexElement> {
        let key = match self.windowless_call()? {
            Some(call) => IndexKey::Expr(call),
            None if self.is(LPAREN) => IndexKey::Expr(self.in_parens(Self::expr)?),
            None => IndexKey::Column(self.ident()?),
        };
        let collation = self.collation()?;
        let has_class = self.peek().is_name() && !matches!(self.peek_two(), (NULLS, FIRST | LAST));
        let operator_class = has_class.then(|| self.qualified_name()).transpose()?;
        if has_class {
            self.refuse(LPAREN, "an operator class with options")?;
        }
        Ok(IndexElement { key, collation, operator_class, direction: self.direction(), nulls: self.nulls_order() })
    }

    pub(super) fn sequence_options(&mut self) -> Result<Vec<SequenceOption>> {
        let mut options = Vec::new();
        while self.sequence_option(&mut options)? {}
        Ok(options)
    }

    pub(super) fn some_sequence_options(&mut self) -> Result<Vec<SequenceOption>> {
        Some(self.sequence_options()?).filter(|options| !options.is_empty()).ok_or_else(|| self.unexpected())
    }

    /// Adds the next option to `options`, if there is one.
    pub(super) fn sequence_option(&mut self, options: &mut Vec<SequenceOption>) -> Result<bool> {
        use SequenceOption::*;
        let at = self.at();
        let option = match self.peek_two() {
            (AS, _) => As(self.after(1).type_name()?),
            (CACHE, _) => Cache(self.after(1).bigint()?),
            (CYCLE, _) => self.take(1, Cycle(true)),
            (NO, CYCLE) => self.take(2, Cycle(false)),
            (NO, MINVALUE) => self.take(2, MinValue(None)),
            (NO, MAXVALUE) => self.take(2, MaxValue(None)),
            (NO, _) => return Err(self.after(1).unexpected()),
            (MINVALUE, _) => MinValue(Some(self.after(1).bigint()?)),
            (MAXVALUE, _) => MaxValue(Some(self.after(1).bigint()?)),
            (INCREMENT, next) => Increment(self.after(1 + usize::from(next == BY)).bigint()?),
            (START, next) => Start(self.after(1 + usize::from(next == WITH)).bigint()?),
            (RESTART, _) => Restart((self.after(1).eat(WITH) || self.at_number()).then(|| self.bigint()).transpose()?),
            (OWNED, BY) if self.peek_at(2) == NONE && self.peek_at(3) != DOT => self.take(3, OwnedBy(None)),
            (OWNED, BY) => {
                let hint = "Specify OWNED BY table.column or OWNED BY NONE.";
                let unqualified = || Error::new(SqlState::SYNTAX_ERROR, "invalid OWNED BY option").hint(hint);
                OwnedBy(Some(self.after(2).qualified_column()?.ok_or_else(unqualified)?))
            }
            (SEQUENCE, NAME) => Name(self.after(2).qualified_name()?),
            (keyword @ (LOGGED | UNLOGGED), _) => self.take(1, Logged(keyword == LOGGED)),
            _ => return Ok(false),
        };
        push_once(options, option, at).map(|()| true)
    }

    fn bigint(&mut self) -> Result<i64> {
        let text = self.number()?;
        decode::integer(&text).ok_or_else(|| {
            if text.contains(['.', 'e', 'E']) {
                let message = format!("invalid input syntax for type bigint: \"{text}\"");
                return Error::new(SqlState::INVALID_TEXT_REPRESENTATION, message);
            }
            let message = format!("value \"{text}\" is out of range for type bigint");
            Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, message)
        })
    }
}
