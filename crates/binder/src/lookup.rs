//! Finding relations, types and collations by name.

use std::sync::Arc;

use spatedb_catalog::{Catalog, Persistence, Relation, RelationKind, oid};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Oid, collation};
use spatedb_types::Type;

use crate::Resolver;
use crate::binder::Binder;
use crate::collate::type_collation;

/// PostgreSQL's types that we lack.
const UNSUPPORTED_TYPES: &str = "anycompatiblemultirange anycompatiblerange anymultirange anyrange bit box circle \
    datemultirange daterange event_trigger int4multirange int4range int8multirange int8range line lseg macaddr \
    macaddr8 money nummultirange numrange path pg_snapshot point polygon refcursor regconfig regdictionary tsmultirange \
    tsquery tsrange tstzmultirange tstzrange tsvector txid_snapshot varbit xml";

/// PostgreSQL's catalogs and system views that we lack.
const UNSUPPORTED_CATALOGS: &str = "pg_aggregate pg_aios pg_backend_memory_contexts pg_config pg_file_settings \
    pg_hba_file_rules pg_ident_file_mappings pg_shdepend pg_shmem_allocations pg_stat_all_indexes \
    pg_stat_all_tables pg_stat_bgwriter pg_stat_database_conflicts pg_stat_gssapi pg_stat_io pg_stat_progress_analyze \
    pg_stat_progress_basebackup pg_stat_progress_cluster pg_stat_progress_create_index pg_stat_progress_vacuum \
    pg_stat_replication_slots pg_stat_slru pg_stat_subscription pg_stat_sys_indexes pg_stat_sys_tables \
    pg_stat_user_functions pg_stat_xact_all_tables pg_stat_xact_user_tables pg_statio_all_indexes pg_statio_all_tables \
    pg_statio_user_indexes pg_statio_user_sequences pg_statio_user_tables pg_timezone_abbrevs";

/// Finds a relation and locks it. The definition is the one that is current under the lock.
pub fn open_relation(resolver: &mut dyn Resolver, name: &ast::QualifiedName, mode: LockMode) -> Result<Arc<Relation>> {
    let mut locked = None;
    // While we wait for the lock, the name may come to mean another relation.
    loop {
        let catalog = resolver.catalog();
        if name.database.as_ref().is_some_and(|database| *database != catalog.database().name) {
            return Err(
                error!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"{name}\"").at(name.at)
            );
        }
        let Some(relation) = resolver.search_path().relation(&catalog, name.schema.as_deref(), &name.name) else {
            resolver.search_path().check_usage(&catalog, name.schema.as_deref()).map_err(|error| error.at(name.at))?;
            if is_system(name) && UNSUPPORTED_CATALOGS.split(' ').any(|lacked| lacked == name.name) {
                return Err(Error::unsupported(format_args!("system catalog {}", name.name)).at(name.at));
            }
            let name = ast::QualifiedName { database: None, ..name.clone() };
            return Err(error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist").at(name.at));
        };
        if locked == Some(relation.oid) {
            return Ok(relation.clone());
        }
        resolver.lock_relation(relation.oid, mode)?;
        locked = Some(relation.oid);
    }
}

pub fn bind_type(resolver: &dyn Resolver, name: &ast::TypeName) -> Result<Type> {
    let at = name.name.at;
    if let Some(ty) = find_type(resolver, name)? {
        return Ok(ty);
    }
    check_qualifiers(resolver, &resolver.catalog(), &name.name)?;
    if is_system(&name.name)
        && UNSUPPORTED_TYPES.split(' ').any(|known| known == name.name.name.trim_start_matches('_'))
    {
        return Err(Error::unsupported(format_args!("type {}", name.name.name)).at(at));
    }
    Err(error!(UNDEFINED_OBJECT, "type \"{name}\" does not exist").at(at))
}

/// Like [`bind_type`], but a name that finds nothing is no error.
pub fn find_type(resolver: &dyn Resolver, name: &ast::TypeName) -> Result<Option<Type>> {
    let (catalog, at) = (resolver.catalog(), name.name.at);
    check_database(&catalog, &name.name)?;
    resolver.search_path().check_usage(&catalog, name.name.schema.as_deref()).map_err(|error| error.at(at))?;
    let Some(mut ty) = type_named(resolver, &catalog, &name.name) else { return Ok(None) };
    if !name.modifiers.is_empty() {
        if ty.builtin_name().is_none() {
            return Err(error!(SYNTAX_ERROR, "type modifier is not allowed for type \"{name}\"").at(at));
        }
        let arguments = name.modifiers.iter().map(type_argument).collect::<Result<Vec<_>>>();
        ty = arguments.and_then(|arguments| ty.with_arguments(&arguments)).map_err(|error| error.at(at))?;
    }
    match ty.array() {
        _ if name.array_dimensions == 0 => Ok(Some(ty)),
        None if ty.is_array() && ty.is_domain() => Err(Error::unsupported("an array of a domain over an array").at(at)),
        array => Ok(array),
    }
}

pub(crate) fn type_named(resolver: &dyn Resolver, catalog: &Catalog, name: &ast::QualifiedName) -> Option<Type> {
    resolver.search_path().find(catalog, name.schema.as_deref(), |schema| {
        let builtin = if schema == oid::PG_CATALOG { Type::from_name(&name.name) } else { None };
        builtin.or_else(|| catalog.type_named(schema, &name.name).map(|user| user.ty))
    })
}

fn type_argument(modifier: &ast::Expr) -> Result<i32> {
    let text = match &modifier.kind {
        ast::ExprKind::Literal(ast::Literal::Integer(number)) => {
            return i32::try_from(*number).map_err(|_| {
                error!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{number}\" is out of range for type integer")
            });
        }
        ast::ExprKind::Literal(ast::Literal::Number(text) | ast::Literal::String(text)) => text,
        ast::ExprKind::Column(names) if names.len() == 1 => &names[0],
        _ => return Err(error!(SYNTAX_ERROR, "type modifiers must be simple constants or identifiers")),
    };
    text.trim()
        .parse()
        .map_err(|_| error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type integer: \"{text}\""))
}

/// The collation of a column or domain of this type, with or without a `COLLATE` clause.
pub fn bind_collation(resolver: &dyn Resolver, ty: Type, name: Option<&ast::QualifiedName>) -> Result<Oid> {
    let catalog = resolver.catalog();
    let Some(name) = name else { return Ok(type_collation(&catalog, ty)) };
    if !ty.is_collatable() {
        return Err(
            error!(DATATYPE_MISMATCH, "collations are not supported by type {}", catalog.type_name(ty)).at(name.at)
        );
    }
    check_qualifiers(resolver, &catalog, name)?;
    match collation::named(&name.name) {
        Some(collation) if is_system(name) => Ok(collation),
        _ => Err(error!(UNDEFINED_OBJECT, "collation \"{name}\" for encoding \"UTF8\" does not exist").at(name.at)),
    }
}

/// Whether the name could be that of something built in.
pub(crate) fn is_system(name: &ast::QualifiedName) -> bool {
    name.schema.as_deref().is_none_or(|schema| schema == "pg_catalog")
}

/// The schema that a name is qualified with, which must exist.
pub(crate) fn check_qualifiers(
    resolver: &dyn Resolver,
    catalog: &Catalog,
    name: &ast::QualifiedName,
) -> Result<Option<Oid>> {
    check_database(catalog, name)?;
    let schema = name.schema.as_deref().map(|schema| resolver.search_path().require_schema(catalog, schema));
    schema.transpose().map_err(|error| error.at(name.at))
}

fn check_database(catalog: &Catalog, name: &ast::QualifiedName) -> Result<()> {
    if name.database.as_ref().is_some_and(|database| *database != catalog.database().name) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: {name}").at(name.at));
    }
    Ok(())
}

impl Binder<'_> {
    /// Opens a relation that has rows.
    pub fn open(&mut self, name: &ast::QualifiedName, mode: LockMode) -> Result<Arc<Relation>> {
        let relation = open_relation(self.resolver, name, mode)?;
        self.note_lock(relation.oid, mode);
        if relation.persistence == Persistence::Temporary
            && self.resolver.search_path().temp_schema(&self.catalog) != Some(relation.schema)
        {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot access temporary tables of other sessions"));
        }
        let kinds = match relation.kind {
            RelationKind::Index(_) => "indexes",
            RelationKind::Composite => "composite types",
            _ => return Ok(relation),
        };
        Err(error!(WRONG_OBJECT_TYPE, "cannot open relation \"{}\"", relation.name)
            .detail(format!("This operation is not supported for {kinds}."))
            .at(name.at))
    }

    /// Locks a relation that a stored tree names.
    pub fn open_by_oid(&mut self, oid: Oid, mode: LockMode) -> Result<Arc<Relation>> {
        self.lock(oid, mode)?;
        let relation = self.catalog.relation(oid).cloned();
        relation.ok_or_else(|| error!(UNDEFINED_TABLE, "relation with OID {oid} does not exist"))
    }
}
