//! Finding objects whose names are not qualified.

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};

use crate::{Catalog, Oid, Relation, UserType, oid};

const TEMP_ALIAS: &str = "pg_temp";

/// The setting `search_path` of one connection. It holds names, so it stays right whatever DDL does.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct SearchPath {
    names: Vec<String>,
    temp_schema: String,
}

impl SearchPath {
    /// `names` are the setting's items, unquoted. `session_id` is the engine session's.
    pub fn new(names: impl IntoIterator<Item = String>, user: &str, session_id: u32) -> Self {
        let names = names.into_iter().map(|name| if name == "$user" { user.to_owned() } else { name }).collect();
        Self { names, temp_schema: format!("{TEMP_ALIAS}_{session_id}") }
    }

    /// The same path with another schema ahead of the rest.
    pub fn with_first(&self, schema: &str) -> Self {
        let mut path = self.clone();
        path.names.insert(0, schema.to_owned());
        path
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

    pub fn require_schema(&self, catalog: &Catalog, name: &str) -> Result<Oid> {
        self.schema(catalog, name)
            .ok_or_else(|| Error::new(SqlState::INVALID_SCHEMA_NAME, format!("schema \"{name}\" does not exist")))
    }

    /// The listed schemas that exist: `current_schemas(false)`.
    pub fn explicit_schemas(&self, catalog: &Catalog) -> Vec<Oid> {
        let mut schemas = Vec::new();
        for schema in self.names.iter().filter_map(|name| self.schema(catalog, name)) {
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
    pub fn creation_schema(&self, catalog: &Catalog) -> Option<&str> {
        self.names.iter().map(String::as_str).find(|&name| name == TEMP_ALIAS || catalog.schema_named(name).is_some())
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
            Some(name) => self.schema(catalog, name).and_then(look),
            None => self.schemas(catalog).into_iter().find_map(look),
        }
    }

    /// Whether its bare name finds it.
    pub fn sees_relation(&self, catalog: &Catalog, relation: &Relation) -> bool {
        self.relation(catalog, None, &relation.name).is_some_and(|found| found.oid == relation.oid)
    }
}
