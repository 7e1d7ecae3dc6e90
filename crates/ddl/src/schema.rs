//! Schemas, and where in them new objects go.

use spatedb_catalog::{Oid, Persistence, Privileges, Schema, denied, oid};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::{self, Ddl, QualifiedName};

use crate::context::Context;
use crate::rights::Right;

pub(crate) fn create(
    cx: &mut Context,
    statement: &ast::CreateSchema,
    run: fn(&mut Context, &Ddl) -> Result<String>,
) -> Result<()> {
    let owner = statement.owner.as_ref().map_or(Ok(cx.host.current_role()), |owner| cx.role(owner))?;
    let name = match &statement.name {
        Some(name) => name.clone(),
        None => cx.get::<spatedb_catalog::Role>(owner)?.name.clone(),
    };
    cx.require(Right::Use(Privileges::CREATE), cx.catalog().database_oid())?;
    cx.catalog().require_set_role(cx.host.current_role(), owner)?;
    check_name(&name)?;
    if cx.catalog().schema_named(&name).is_some() {
        return cx.skip_or_fail(statement.if_not_exists, error!(DUPLICATE_SCHEMA, "schema \"{name}\" already exists"));
    }
    let oid = cx.new_oid()?;
    cx.create(Schema::new(oid, &name, owner))?;

    let mut elements = statement.elements.iter().map(|element| ranked(element, &name)).collect::<Result<Vec<_>>>()?;
    elements.sort_by_key(|(rank, _)| *rank);
    cx.as_role(owner, |cx| {
        let path = cx.host.replace_search_path(cx.path().with_first(&name));
        let outcome = elements.into_iter().try_for_each(|(_, element)| run(cx, element).map(drop));
        cx.host.replace_search_path(path);
        outcome
    })
}

/// Orders the elements so that each kind can refer to those before it.
fn ranked<'a>(element: &'a Ddl, schema: &str) -> Result<(u8, &'a Ddl)> {
    let (rank, name) = match element {
        Ddl::CreateSequence(sequence) => (0, &sequence.name),
        Ddl::CreateTable(table) => (1, &table.table.name),
        Ddl::CreateView(view) => (2, &view.name),
        Ddl::CreateIndex(index) => (3, &index.table),
        _ => return Ok((4, element)),
    };
    match &name.schema {
        Some(other) if other != schema => Err(error!(
            INVALID_SCHEMA_DEFINITION,
            "CREATE specifies a schema ({other}) different from the one being created ({schema})"
        )),
        _ => Ok((rank, element)),
    }
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if name.starts_with("pg_") {
        return Err(error!(RESERVED_NAME, "unacceptable schema name \"{name}\"")
            .detail("The prefix \"pg_\" is reserved for system schemas."));
    }
    Ok(())
}

/// Where a new relation goes.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub schema: Oid,
    pub persistence: Persistence,
}

impl Context<'_> {
    /// The schema for a new object of this name, which is locked against being dropped.
    pub fn creation_schema(&mut self, name: &QualifiedName) -> Result<Oid> {
        self.check_database(name)?;
        let catalog = self.catalog();
        let schema = name.schema.as_deref().or_else(|| self.path().creation_schema(&catalog));
        let schema = schema
            .ok_or_else(|| error!(INVALID_SCHEMA_NAME, "no schema has been selected to create in").at(name.at))?;
        if schema == "pg_temp" {
            return self.temporary_schema();
        }
        let oid = self.schema(schema).map_err(|error| error.at(name.at))?.oid;
        self.require_create(oid).map_err(|error| error.at(name.at))?;
        if [oid::PG_CATALOG, oid::PG_TOAST, oid::INFORMATION_SCHEMA].contains(&oid) {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to create \"{schema}.{}\"", name.name)
                .detail("System catalog modifications are currently disallowed."));
        }
        let missing = error!(INVALID_SCHEMA_NAME, "schema \"{schema}\" does not exist");
        let (catalog, session) = self.host.sessions();
        catalog.lock_object(session, oid, LockMode::AccessShare)?.map(|_| oid).ok_or(missing)
    }

    pub fn place(&mut self, name: &QualifiedName, persistence: ast::Persistence) -> Result<Placement> {
        let schema = match (persistence, &name.schema) {
            (ast::Persistence::Temporary, None) => self.temporary_schema()?,
            _ => self.creation_schema(name)?,
        };
        let temporary = self.get::<Schema>(schema)?.temporary;
        let refusal = match persistence {
            _ if temporary && self.path().temp_schema(&self.catalog()) != Some(schema) => {
                "cannot create relations in temporary schemas of other sessions"
            }
            ast::Persistence::Temporary if !temporary => "cannot create temporary relation in non-temporary schema",
            ast::Persistence::Unlogged if temporary => "only temporary relations may be created in temporary schemas",
            ast::Persistence::Unlogged => return Ok(Placement { schema, persistence: Persistence::Unlogged }),
            _ if temporary => return Ok(Placement { schema, persistence: Persistence::Temporary }),
            _ => return Ok(Placement { schema, persistence: Persistence::Permanent }),
        };
        Err(error!(INVALID_TABLE_DEFINITION, "{refusal}").at(name.at))
    }

    /// Whether a relation of this name may be created. If not, that is an error or, under `IF NOT EXISTS`, a notice.
    pub fn is_free(&mut self, schema: Oid, name: &str, if_not_exists: bool) -> Result<bool> {
        if self.catalog().relation_named(schema, name).is_none() {
            return Ok(true);
        }
        self.skip_or_fail(if_not_exists, error!(DUPLICATE_TABLE, "relation \"{name}\" already exists"))?;
        Ok(false)
    }

    pub fn require_free(&mut self, schema: Oid, name: &str) -> Result<()> {
        self.is_free(schema, name, false).map(drop)
    }

    fn temporary_schema(&mut self) -> Result<Oid> {
        let catalog = self.catalog();
        if !catalog.permits(self.host.current_role(), catalog.database_oid(), Privileges::TEMPORARY) {
            let name = &catalog.database().name;
            return Err(denied(format!("permission denied to create temporary tables in database \"{name}\"")));
        }
        if let Some(oid) = self.path().temp_schema(&catalog) {
            return Ok(oid);
        }
        let oid = self.new_oid()?;
        self.create(Schema { temporary: true, ..Schema::new(oid, self.path().temp_schema_name(), oid::SUPERUSER) })?;
        Ok(oid)
    }
}
