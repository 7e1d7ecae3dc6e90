//! Finding and locking the objects that a statement names. Unless it asks for another right, the current role must own
//! them, and that is checked before anyone is made to wait for a lock.

use std::sync::Arc;

use spatedb_binder::{bind_type, find_type};
use spatedb_catalog::{
    Address, Catalog, Constraint, Database, Function, Oid, Persistence, Relation, RelationKind, Schema, SearchPath,
    TypeKind, UserType, oid,
};
use spatedb_engine::{LockMode, Wait};
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::{self, QualifiedName};
use spatedb_types::Type;

use crate::context::Context;
use crate::rights::{Right, require_for_comment};

/// Whether the error says only that there is no such object, which `IF EXISTS` excuses.
pub(crate) fn is_missing(error: &Error) -> bool {
    use SqlState as S;
    [S::UNDEFINED_TABLE, S::UNDEFINED_OBJECT, S::UNDEFINED_FUNCTION, S::INVALID_SCHEMA_NAME].contains(&error.state())
}

pub(crate) fn is_kind(relation: &Relation, kind: ast::RelationKind) -> bool {
    relation.kind.noun() == noun(kind)
}

pub(crate) fn noun(kind: ast::RelationKind) -> &'static str {
    match kind {
        ast::RelationKind::Table => "table",
        ast::RelationKind::Index => "index",
        ast::RelationKind::View => "view",
        ast::RelationKind::Sequence => "sequence",
        ast::RelationKind::Composite => "composite type",
    }
}

pub(crate) fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with('i') { "an" } else { "a" })
}

pub(crate) fn require_kind(relation: &Relation, kind: ast::RelationKind) -> Result<()> {
    if is_kind(relation, kind) {
        return Ok(());
    }
    Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not {}", relation.name, with_article(noun(kind))))
}

/// An error that refuses a relation for its kind.
pub(crate) fn wrong_kind(relation: &Relation, message: String) -> Error {
    Error::new(SqlState::WRONG_OBJECT_TYPE, message).detail(relation.kind.unsupported_detail())
}

pub(crate) fn column(relation: &Relation, name: &str) -> Result<u16> {
    let missing = || error!(UNDEFINED_COLUMN, "column \"{name}\" of relation \"{}\" does not exist", relation.name);
    relation.column(name).map(|(position, _)| position).ok_or_else(missing)
}

pub(crate) fn constraint(catalog: &Catalog, parent: Oid, name: &str) -> Option<Arc<Constraint>> {
    catalog.constraints(parent).find(|constraint| constraint.name == name).cloned()
}

fn find_relation(catalog: &Catalog, path: &SearchPath, name: &QualifiedName) -> Result<Arc<Relation>> {
    if let Some(schema) = name.schema.as_deref().filter(|&schema| schema != "pg_temp") {
        path.require_schema(catalog, schema)?;
    }
    let found = path.relation(catalog, name.schema.as_deref(), &name.name);
    found.cloned().ok_or_else(|| error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist"))
}

impl Context<'_> {
    pub fn check_database(&self, name: &QualifiedName) -> Result<()> {
        match &name.database {
            Some(database) if *database != self.catalog().database().name => {
                Err(error!(FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"{name}\""))
            }
            _ => Ok(()),
        }
    }

    /// Finds a relation without locking it.
    pub fn peek(&mut self, name: &QualifiedName) -> Result<Arc<Relation>> {
        self.check_database(name)?;
        let (catalog, session) = self.host.sessions();
        let catalog = catalog.refresh(session).clone();
        find_relation(&catalog, self.path(), name)
    }

    /// Finds and locks a relation that is to be changed. An index's table is locked first, as its users do.
    pub fn open(&mut self, name: &QualifiedName, mode: LockMode) -> Result<Arc<Relation>> {
        self.open_for(Right::Alter, name, mode, LockMode::AccessShare)
    }

    pub fn open_for(
        &mut self,
        right: Right,
        name: &QualifiedName,
        mode: LockMode,
        table_mode: LockMode,
    ) -> Result<Arc<Relation>> {
        let (found, role) = (self.peek(name)?, self.host.current_role());
        if let Some(index) = found.index() {
            self.require(right, found.oid)?;
            self.host.lock_relation(index.table, table_mode)?;
        }
        let path = self.path().clone();
        let (catalog, session) = self.host.sessions();
        let relation = catalog.lock_relation(session, mode, Wait::Block, |catalog| {
            let relation = find_relation(catalog, &path, name)?;
            right.require(catalog, role, relation.oid)?;
            if relation.oid < oid::FIRST_USER || matches!(relation.kind, RelationKind::System { .. }) {
                return Err(error!(
                    INSUFFICIENT_PRIVILEGE,
                    "permission denied: \"{}\" is a system catalog", relation.name
                ));
            }
            if relation.persistence == Persistence::Temporary && path.temp_schema(catalog) != Some(relation.schema) {
                return Err(error!(FEATURE_NOT_SUPPORTED, "cannot access temporary tables of other sessions"));
            }
            Ok(Some(relation))
        })?;
        relation.ok_or_else(|| Error::internal("a relation was neither found nor missing"))
    }

    /// The same, but under `IF EXISTS` a missing relation only gets a notice.
    pub fn open_if(&mut self, name: &QualifiedName, mode: LockMode, if_exists: bool) -> Result<Option<Arc<Relation>>> {
        match self.open(name, mode) {
            Err(error) if if_exists && is_missing(&error) => {
                self.notice(format!("relation \"{}\" does not exist, skipping", name.name));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    pub fn schema(&self, name: &str) -> Result<Arc<Schema>> {
        self.get(self.path().existing_schema(&self.catalog(), name)?)
    }

    pub fn database(&self, name: &str) -> Result<Arc<Database>> {
        let found = self.catalog().database_named(name).cloned();
        found.ok_or_else(|| error!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist"))
    }

    pub fn role(&self, role: &ast::RoleSpec) -> Result<Oid> {
        let name = match role {
            ast::RoleSpec::CurrentUser => return Ok(self.host.current_role()),
            ast::RoleSpec::SessionUser => return Ok(self.host.session_role()),
            ast::RoleSpec::Named(name) => name,
            ast::RoleSpec::Public => "public",
        };
        let found = self.catalog().role_named(name).map(|role| role.oid);
        found.ok_or_else(|| error!(UNDEFINED_OBJECT, "role \"{name}\" does not exist"))
    }

    pub fn roles(&self, roles: &[ast::RoleSpec]) -> Result<Vec<Oid>> {
        roles.iter().map(|role| self.role(role)).collect()
    }

    /// Whoever owns it. Built-in types cannot be changed, and are refused.
    pub fn find_user_type(&self, name: &ast::TypeName) -> Result<Arc<UserType>> {
        if let Some(schema) = &name.name.schema.as_ref().filter(|schema| *schema != "pg_temp") {
            self.schema(schema)?;
        }
        let ty =
            find_type(self.host, name)?.ok_or_else(|| error!(UNDEFINED_OBJECT, "type \"{name}\" does not exist"))?;
        self.catalog().user_type(ty.oid()).cloned().ok_or_else(|| {
            error!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot change type {ty} because it is required by the database system"
            )
        })
    }

    pub fn user_type_named(&self, name: &QualifiedName) -> Result<Arc<UserType>> {
        let ty =
            self.find_user_type(&ast::TypeName { name: name.clone(), modifiers: Vec::new(), array_dimensions: 0 })?;
        self.require(Right::Alter, ty.oid).map(|()| ty)
    }

    pub fn require_domain(&self, ty: Arc<UserType>) -> Result<Arc<UserType>> {
        match ty.kind {
            TypeKind::Domain(_) => Ok(ty),
            _ => Err(error!(WRONG_OBJECT_TYPE, "{} is not a domain", self.type_name(ty.ty))),
        }
    }

    pub fn function(&self, reference: &ast::FunctionRef) -> Result<Arc<Function>> {
        let function = self.find_function(reference)?;
        self.require(Right::Alter, function.oid).map(|()| function)
    }

    /// Whoever owns it.
    pub fn find_function(&self, reference: &ast::FunctionRef) -> Result<Arc<Function>> {
        let ast::FunctionRef { name, arguments } = reference;
        self.check_database(name)?;
        let bind = |names: &Vec<ast::TypeName>| names.iter().map(|name| bind_type(self.host, name)).collect();
        let arguments: Option<Vec<Type>> = arguments.as_ref().map(bind).transpose()?;
        let catalog = self.catalog();
        let schemas = match &name.schema {
            Some(schema) => vec![self.path().require_schema(&catalog, schema)?],
            None => self.path().function_schemas(&catalog),
        };
        let mut candidates = schemas.iter().flat_map(|&schema| catalog.functions_named(schema, &name.name));
        let Some(arguments) = arguments else {
            let first = candidates
                .next()
                .ok_or_else(|| error!(UNDEFINED_FUNCTION, "could not find a function named \"{name}\""))?;
            if candidates.any(|other| !other.takes(first.inputs().map(|input| input.ty))) {
                return Err(error!(AMBIGUOUS_FUNCTION, "function name \"{name}\" is not unique")
                    .hint("Specify the argument list to select the function unambiguously."));
            }
            return Ok(first.clone());
        };
        candidates.find(|function| function.takes(arguments.iter().copied())).cloned().ok_or_else(|| {
            error!(UNDEFINED_FUNCTION, "function {name}({}) does not exist", self.type_list(arguments, ", "))
        })
    }

    /// Finds any object. A relation, or the table of a column or a constraint, is locked in `mode`.
    pub fn address(&mut self, object: &ast::Object, mode: LockMode) -> Result<Address> {
        self.address_for(Right::Alter, object, mode)
    }

    pub fn address_for(&mut self, right: Right, object: &ast::Object, mode: LockMode) -> Result<Address> {
        let oid = match object {
            ast::Object::Relation(kind, name) => {
                let relation = self.open_for(right, name, mode, LockMode::AccessShare)?;
                require_kind(&relation, *kind)?;
                relation.oid
            }
            ast::Object::Column { relation, column: name, .. } => {
                let relation = self.open(relation, mode)?;
                return Ok(Address::column(relation.oid, column(&relation, name)?));
            }
            ast::Object::TableConstraint { table, name } => {
                let table = self.open(table, mode)?;
                let missing =
                    || error!(UNDEFINED_OBJECT, "constraint \"{name}\" for table \"{}\" does not exist", table.name);
                constraint(&self.catalog(), table.oid, name).ok_or_else(missing)?.oid
            }
            ast::Object::DomainConstraint { domain, name } => {
                let domain = self.require_domain(self.user_type_named(domain)?)?;
                let type_name = self.type_name(domain.ty);
                let missing =
                    || error!(UNDEFINED_OBJECT, "constraint \"{name}\" for domain {type_name} does not exist");
                constraint(&self.catalog(), domain.oid, name).ok_or_else(missing)?.oid
            }
            ast::Object::Type(name) => self.find_user_type(name)?.oid,
            ast::Object::Domain(name) => {
                let not_domain = |_| error!(WRONG_OBJECT_TYPE, "\"{name}\" is not a domain");
                self.require_domain(self.find_user_type(name)?).map_err(not_domain)?.oid
            }
            ast::Object::Function(function) => self.find_function(function)?.oid,
            ast::Object::Schema(name) => self.schema(name)?.oid,
            ast::Object::Database(name) => self.database(name)?.oid,
            ast::Object::Role(name) => {
                let role = self.role(&ast::RoleSpec::Named(name.clone()))?;
                require_for_comment(self, role).map(|()| role)?
            }
        };
        self.require(right, oid).map(|()| Address::whole(oid))
    }
}
