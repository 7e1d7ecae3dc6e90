//! Scripts, and the choice of a statement by its first words.

use super::options::flag;
use super::*;

impl Parser<'_> {
    pub(crate) fn script(&mut self) -> Result<Vec<Parsed>> {
        let mut script = Vec::with_capacity(1);
        while !self.is(EOF) {
            if self.eat(SEMICOLON) {
                continue;
            }
            let start = self.at();
            script.push(Parsed { statement: self.statement()?, span: start..self.consumed_end() });
            if !self.is(EOF) {
                self.expect(SEMICOLON)?;
            }
        }
        Ok(script)
    }

    pub(super) fn statement(&mut self) -> Result<Statement> {
        match self.peek_two() {
            (SELECT | INSERT | UPDATE | DELETE | MERGE | WITH | VALUES | TABLE | LPAREN, _) => {
                self.write_or(Self::query_statement)
            }
            (BEGIN | START | COMMIT | END | ROLLBACK | ABORT | SAVEPOINT | RELEASE, _) => {
                self.transaction().map(Statement::Transaction)
            }
            (COPY, _) => self.after(1).copy(),
            (EXPLAIN, _) => self.after(1).explain(),
            (ALTER, SYSTEM) => self.after(2).set_or_reset().map(Statement::AlterSystem),
            (CREATE | ALTER | DROP | TRUNCATE | COMMENT | VACUUM | ANALYZE | ANALYSE | REINDEX, _)
            | (GRANT | REVOKE | REASSIGN, _) => Ok(Statement::Ddl(Box::new(self.nested(Self::ddl)?))),
            (CALL | CLUSTER | DO | LOAD, _) => Err(self.unsupported(format_args!("{:?}", self.peek()))),
            (REFRESH, MATERIALIZED) => Err(self.unsupported("REFRESH MATERIALIZED VIEW")),
            (IMPORT, FOREIGN) => Err(self.unsupported("IMPORT FOREIGN SCHEMA")),
            (SECURITY, LABEL) => Err(self.unsupported("SECURITY LABEL")),
            _ => self.session_statement(),
        }
    }

    pub(super) fn ddl(&mut self) -> Result<Ddl> {
        match self.peek() {
            CREATE => self.after(1).create(),
            ALTER => self.after(1).alter(),
            DROP => self.after(1).drop_objects(),
            TRUNCATE => self.after(1).truncate(),
            COMMENT => self.after(1).comment(),
            VACUUM => self.after(1).vacuum(),
            ANALYZE | ANALYSE => {
                let options = self.after(1).options_or_flags(&[VERBOSE])?;
                Ok(Ddl::Analyze { options, tables: self.vacuum_tables()? })
            }
            REINDEX => self.after(1).reindex(),
            _ => self.access_statement().map(Ddl::Access),
        }
    }

    /// A list of options in parentheses, or those of the older `flags` that are there, in that order.
    fn options_or_flags(&mut self, flags: &[Kind]) -> Result<Vec<NamedOption>> {
        if self.is(LPAREN) && !self.at_parenthesized_query() {
            return self.paren_list(Self::utility_option);
        }
        let mut options = Vec::new();
        for &keyword in flags {
            let at = self.at();
            if self.eat(keyword) || (keyword == ANALYZE && self.eat(ANALYSE)) {
                options.push(flag(&format!("{keyword:?}").to_ascii_lowercase(), at));
            }
        }
        Ok(options)
    }

    fn explain(&mut self) -> Result<Statement> {
        let options = self.options_or_flags(&[ANALYZE, VERBOSE])?;
        let start = self.position;
        let statement = match self.peek() {
            CREATE | DECLARE | EXECUTE | REFRESH => self.statement()?,
            _ => self.write_or(Self::query_statement)?,
        };
        if matches!(&statement, Statement::Ddl(ddl) if !matches!(**ddl, Ddl::CreateTableAs(_))) {
            self.position = start + 1;
            return Err(self.unexpected());
        }
        Ok(Statement::Explain { options, statement: Box::new(statement) })
    }

    fn truncate(&mut self) -> Result<Ddl> {
        self.eat(TABLE);
        let tables = self.list(Self::relation)?;
        let restart_identity = !self.eat_phrase(&[CONTINUE, IDENTITY])? && self.eat_phrase(&[RESTART, IDENTITY])?;
        Ok(Ddl::Truncate { tables, restart_identity, cascade: self.cascade() })
    }

    fn vacuum(&mut self) -> Result<Ddl> {
        Ok(Ddl::Vacuum {
            options: self.options_or_flags(&[FULL, FREEZE, VERBOSE, ANALYZE])?,
            tables: self.vacuum_tables()?,
        })
    }

    fn vacuum_tables(&mut self) -> Result<Vec<VacuumTable>> {
        if matches!(self.peek(), SEMICOLON | EOF) {
            return Ok(Vec::new());
        }
        self.list(|p| Ok(VacuumTable { name: p.relation()?, columns: p.column_list()? }))
    }

    fn reindex(&mut self) -> Result<Ddl> {
        let mut options = self.optional_paren_list(Self::utility_option)?;
        let kind = self.peek();
        if !matches!(kind, INDEX | TABLE | SCHEMA | DATABASE | SYSTEM) {
            return Err(self.unexpected());
        }
        let at = self.after(1).at();
        options.extend(self.eat(CONCURRENTLY).then(|| flag("concurrently", at)));
        let target = match kind {
            INDEX => ReindexTarget::Index(self.qualified_name()?),
            TABLE => ReindexTarget::Table(self.qualified_name()?),
            SCHEMA => ReindexTarget::Schema(self.name()?),
            DATABASE => ReindexTarget::Database(self.optional_ident()?.map(|ident| ident.name)),
            _ => ReindexTarget::System(self.optional_ident()?.map(|ident| ident.name)),
        };
        Ok(Ddl::Reindex { target, options })
    }
}
