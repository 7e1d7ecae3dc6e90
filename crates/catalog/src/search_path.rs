//! Finding objects whose names are not qualified.

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};

use crate::{Catalog, Oid, Privileges, Relation, UserType, oid};

const TEMP_ALIAS: &str = "pg_temp";

/// The setting `search_path` of one connection. It holds names, so it stays right whatever DDL does.
/// Nothing is found in a schema on which its role lacks `USAGE`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct SearchPath {
    names: Vec<String>,
    role: Oid,
    temp_schema: String,
}

impl SearchPath {
    /// `names` are the setting's items, unquoted. `session_id` is the engine session's.
    pub fn new(names: impl IntoIterator<Item = String>, role: Oid, session_id: u32) -> Self {
        Self { names: names.into_iter().collect(), role, temp_schema: format!("{TEMP_ALIAS}_{session_id}") }
    }

    fn names<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a str> {
        self.names.iter().map(|name| if name == "$user" { catalog.role_name(self.role) } else { name })
    }

    /// The same path with another schema ahead of the rest.
    pub fn with_first(&self, schema: &str) -> Self {
        let mut path = self.clone();
        path.names.insert(0, schema.to_owned());
        path
    }

    /// What connections that find names alike have in common. `None` if this one has a temporary schema.
    pub fn impersonal(&self, catalog: &Catalog) -> Option<Self> {
        self.temp_schema(catalog).is_none().then(|| Self { temp_schema: String::new(), ..self.clone() })
    }

    /// The name of the connection's temporary schema, which is created when first needed.
    pub fn temp_schema_name(&self) -> &str {
        &self.temp_schema
    }

    pub fn temp_schema(&self, catalog: &Catalog) -> Option<Oid> {
        self.schema(catalog, TEMP_ALIAS)
    }

    /// The schema that a qualifier names.
    pub fn schema(&self, catalog: &Catalog, name: &str) -> Option<Oid> {
        catalog.schema_named(if name == TEMP_ALIAS { &self.temp_schema } else { name }).map(|schema| schema.oid)
    }

    /// For looking into the schema.
    pub fn require_schema(&self, catalog: &Catalog, name: &str) -> Result<Oid> {
        self.check_usage(catalog, Some(name))?;
        self.existing_schema(catalog, name)
    }

    /// Says why a qualified name finds nothing, if that is for want of the privilege.
    pub fn check_usage(&self, catalog: &Catalog, qualifier: Option<&str>) -> Result<()> {
        match qualifier.and_then(|name| self.schema(catalog, name)) {
            Some(schema) if !self.may_use(catalog, schema) => catalog.require(self.role, schema, Privileges::USAGE),
            _ => Ok(()),
        }
    }

    fn may_use(&self, catalog: &Catalog, schema: Oid) -> bool {
        catalog.permits(self.role, schema, Privileges::USAGE) || self.temp_schema(catalog) == Some(schema)
    }

    fn usable_schema(&self, catalog: &Catalog, name: &str) -> Option<Oid> {
        self.schema(catalog, name).filter(|&schema| self.may_use(catalog, schema))
    }

    /// For the schema itself, which takes no privilege.
    pub fn existing_schema(&self, catalog: &Catalog, name: &str) -> Result<Oid> {
        self.schema(catalog, name)
            .ok_or_else(|| Error::new(SqlState::INVALID_SCHEMA_NAME, format!("schema \"{name}\" does not exist")))
    }

    /// The listed schemas that exist: `current_schemas(false)`.
    pub fn explicit_schemas(&self, catalog: &Catalog) -> Vec<Oid> {
        let mut schemas = Vec::new();
        for schema in self.names(catalog).filter_map(|name| self.usable_schema(catalog, name)) {
            if !schemas.contains(&schema) {
                schemas.push(schema);
            }
        }
        schemas
    }

    /// The schemas searched for relations and types: `current_schemas(true)`.
    pub fn schemas(&self, catalog: &Catalog) -> Vec<Oid> {
        let mut schemas = self.explicit_schemas(catalog);
        for implicit in [Some(oid::PG_CATALOG), self.temp_schema(catalog)].into_iter().flatten() {
            if !schemas.contains(&implicit) {
                schemas.insert(0, implicit);
            }
        }
        schemas
    }

    /// The schemas searched for functions, which never include the temporary one.
    pub fn function_schemas(&self, catalog: &Catalog) -> Vec<Oid> {
        let temp = self.temp_schema(catalog);
        self.schemas(catalog).into_iter().filter(|&schema| Some(schema) != temp).collect()
    }

    /// The name of the schema where new objects go, which may be a `pg_temp` that does not exist yet.
    pub fn creation_schema<'a>(&'a self, catalog: &'a Catalog) -> Option<&'a str> {
        self.names(catalog).find(|&name| name == TEMP_ALIAS || self.usable_schema(catalog, name).is_some())
    }

    /// None too if the qualifier names no schema.
    pub fn relation<'a>(&self, catalog: &'a Catalog, schema: Option<&str>, name: &str) -> Option<&'a Arc<Relation>> {
        self.find(catalog, schema, |schema| catalog.relation_named(schema, name))
    }

    /// Built-in types are not in the catalog: use [`Self::find`] to rank them among these.
    pub fn user_type<'a>(&self, catalog: &'a Catalog, schema: Option<&str>, name: &str) -> Option<&'a Arc<UserType>> {
        self.find(catalog, schema, |schema| catalog.type_named(schema, name))
    }

    /// Tries the named schema, or else each of [`Self::schemas`].
    pub fn find<T>(&self, catalog: &Catalog, schema: Option<&str>, look: impl FnMut(Oid) -> Option<T>) -> Option<T> {
        match schema {
            Some(name) => self.usable_schema(catalog, name).and_then(look),
            None => self.schemas(catalog).into_iter().find_map(look),
        }
    }

    /// Whether its bare name finds it.
    pub fn sees_relation(&self, catalog: &Catalog, relation: &Relation) -> bool {
        self.relation(catalog, None, &relation.name).is_some_and(|found| found.oid == relation.oid)
    }
}
