//! CREATE: the choice of object, and schemas, views, types and domains.

use super::options::text_option;
use super::*;

/// `WITH RECURSIVE name(columns) AS (query) SELECT columns FROM name`
fn recursive_view_query(view: &QualifiedName, columns: &[Ident], query: Box<Query>) -> Box<Query> {
    let at = view.at;
    let target =
        |column: &Ident| Target { expr: Expr::new(ExprKind::Column(vec![column.name.clone()]), at), alias: None, at };
    let from = vec![FromItem::Table { name: QualifiedName::bare(&view.name, at), alias: None }];
    let select = Select { targets: columns.iter().map(target).collect(), from, ..Select::default() };
    let name = Ident { name: view.name.clone(), at };
    let cte = Cte {
        name,
        columns: columns.to_vec(),
        materialized: None,
        statement: Statement::Query(query),
        search: None,
        cycle: None,
    };
    let with = Some(With { recursive: true, ctes: vec![cte], at });
    Box::new(Query { with, ..QueryBody::Select(Box::new(select)).into() })
}

impl Parser<'_> {
    /// After `CREATE`.
    pub(super) fn create(&mut self) -> Result<Ddl> {
        let or_replace = self.eat_phrase(&[OR, REPLACE])?;
        let persistence = self.persistence();
        let permanent = persistence == Persistence::Permanent;
        match self.peek() {
            VIEW | RECURSIVE => self.create_view(or_replace, persistence).map(Ddl::CreateView),
            FUNCTION if permanent => self.after(1).create_function(or_replace).map(Ddl::CreateFunction),
            TABLE if !or_replace => self.after(1).create_table(persistence),
            SEQUENCE if !or_replace => Ok(Ddl::CreateSequence(CreateSequence {
                persistence,
                if_not_exists: self.after(1).if_not_exists()?,
                name: self.qualified_name()?,
                options: self.sequence_options()?,
            })),
            _ if or_replace || !permanent => Err(self.other_object("CREATE")),
            INDEX | UNIQUE => self.create_index().map(Ddl::CreateIndex),
            SCHEMA => self.after(1).create_schema().map(Ddl::CreateSchema),
            DATABASE => Ok(Ddl::CreateDatabase { name: self.after(1).name()?, options: self.database_options()? }),
            TYPE => self.after(1).create_type(),
            DOMAIN => self.after(1).create_domain().map(Ddl::CreateDomain),
            _ if self.at_role_keyword() => self.create_role().map(Ddl::Access),
            _ => Err(self.other_object("CREATE")),
        }
    }

    fn create_view(&mut self, or_replace: bool, persistence: Persistence) -> Result<CreateView> {
        let recursive = self.eat(RECURSIVE);
        self.expect(VIEW)?;
        let name = self.qualified_name()?;
        let columns = if recursive { self.paren_list(Self::ident)? } else { self.column_list()? };
        let mut options = self.with_storage_options()?;
        self.expect(AS)?;
        let mut query = Box::new(self.query()?);
        let at = self.at();
        if self.eat(WITH) {
            let scope = self.choose(&[(&[LOCAL], "local"), (&[CASCADED], "cascaded")]).unwrap_or("cascaded");
            self.expect_all(&[CHECK, OPTION])?;
            if recursive {
                return Err(not_implemented("WITH CHECK OPTION not supported on recursive views", at));
            }
            options.push(text_option("check_option", scope, at));
        }
        if recursive {
            query = recursive_view_query(&name, &columns, query);
        }
        Ok(CreateView { name, or_replace, persistence, columns, options, query })
    }

    fn create_schema(&mut self) -> Result<CreateSchema> {
        let if_not_exists = self.if_not_exists()?;
        let name = (!self.is(AUTHORIZATION)).then(|| self.name()).transpose()?;
        let owner = self.clause(&[AUTHORIZATION], Self::role_spec)?;
        let mut elements = Vec::new();
        while matches!(self.peek(), CREATE | GRANT) {
            if if_not_exists {
                return Err(not_implemented("CREATE SCHEMA IF NOT EXISTS cannot include schema elements", self.at()));
            }
            if matches!(self.peek_at(1), SCHEMA | DATABASE | TYPE | DOMAIN | FUNCTION | ROLE | USER | GROUP) {
                return Err(self.after(1).unexpected());
            }
            elements.push(self.ddl()?);
        }
        Ok(CreateSchema { name, owner, if_not_exists, elements })
    }

    fn create_type(&mut self) -> Result<Ddl> {
        let name = self.qualified_name()?;
        if matches!(self.peek(), LPAREN | SEMICOLON | EOF) {
            return Err(self.unsupported("CREATE TYPE for a base type"));
        }
        self.expect(AS)?;
        self.refuse(RANGE, "CREATE TYPE AS RANGE")?;
        if self.eat(ENUM) {
            return Ok(Ddl::CreateEnum { name, labels: self.paren_list_or_empty(Self::string)? });
        }
        Ok(Ddl::CreateComposite { name, attributes: self.paren_list_or_empty(Self::typed_column)? })
    }

    fn create_domain(&mut self) -> Result<CreateDomain> {
        let name = self.qualified_name()?;
        self.eat(AS);
        let base = self.type_name()?;
        let (collation, constraints) = self.column_qualifiers(None)?;
        Ok(CreateDomain { name, base, collation, constraints })
    }
}
