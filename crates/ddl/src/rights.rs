//! What statements ask of the role that runs them.

use spatedb_catalog::{Catalog, Object, Oid, Privileges, denied, oid};
use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_types::Type;

use crate::context::Context;

/// What a statement must be entitled to do to an object.
#[derive(Clone, Copy)]
pub(crate) enum Right {
    Alter,
    /// The owner of its schema may, too.
    Drop,
    /// On a relation or on any of its columns. For an index, on its table.
    Use(Privileges),
}

impl Right {
    pub fn require(self, catalog: &Catalog, role: Oid, object: Oid) -> Result<()> {
        let owns_schema =
            || catalog.schema_of(object).is_some_and(|schema| catalog.require_owner(role, schema).is_ok());
        match (self, catalog.relation(object)) {
            (Self::Drop, _) if owns_schema() => Ok(()),
            (Self::Alter | Self::Drop, _) => catalog.require_owner(role, object),
            (Self::Use(privilege), Some(relation)) => match relation.index() {
                Some(index) if catalog.permits(role, index.table, privilege) => Ok(()),
                Some(_) => Err(denied(format!("permission denied for index {}", relation.name))),
                None => catalog.require_columns(role, relation, privilege, &[]),
            },
            (Self::Use(privilege), None) => catalog.require(role, object, privilege),
        }
    }
}

impl Context<'_> {
    pub fn is_superuser(&self) -> bool {
        self.catalog().is_superuser(self.host.current_role())
    }

    pub fn require(&self, right: Right, object: Oid) -> Result<()> {
        right.require(&self.catalog(), self.host.current_role(), object)
    }

    /// What it takes to make a name in a schema. A connection's temporary schema is its own.
    pub fn require_create(&self, schema: Oid) -> Result<()> {
        if self.path().temp_schema(&self.catalog()) == Some(schema) {
            return Ok(());
        }
        self.require(Right::Use(Privileges::CREATE), schema)
    }

    /// A type that something new is to depend on.
    pub fn usable_type(&self, name: &ast::TypeName) -> Result<Type> {
        let ty = spatedb_binder::bind_type(self.host, name)?;
        self.require_usage(ty).map(|()| ty)
    }

    pub fn require_usage(&self, ty: Type) -> Result<()> {
        let named = ty.element().filter(|_| !ty.is_domain()).unwrap_or(ty);
        self.require(Right::Use(Privileges::USAGE), named.oid())
    }

    /// What it takes to give away an object that is ours.
    pub fn require_transfer(&self, object: &Object, to: Oid) -> Result<()> {
        if self.is_superuser() || object.owner() == Some(to) {
            return Ok(());
        }
        let catalog = self.catalog();
        catalog.require_set_role(self.host.current_role(), to)?;
        match (object, catalog.schema_of(object.oid())) {
            (_, Some(schema)) if self.path().temp_schema(&catalog) == Some(schema) => Ok(()),
            (_, Some(schema)) => catalog.require(to, schema, Privileges::CREATE),
            (Object::Database(_), _) => self.require_createdb("change owner of"),
            _ => self.require(Right::Use(Privileges::CREATE), catalog.database_oid()),
        }
    }

    pub fn require_createdb(&self, verb: &str) -> Result<()> {
        match self.catalog().role(self.host.current_role()) {
            Some(role) if role.superuser || role.create_database => Ok(()),
            _ => Err(denied(format!("permission denied to {verb} database"))),
        }
    }

    /// Does work that runs an owner's code, such as the functions in an index, with that owner's privileges. What the
    /// code does to the settings is undone.
    pub fn as_role<T>(&mut self, role: Oid, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (start, outer) = (self.host.enter_settings(&[])?.start, self.host.act_as(Some(role)));
        let outcome = work(self);
        self.host.act_as(outer);
        let end = self.host.enter_settings(&[])?.end;
        self.host.leave_settings(start..end);
        outcome
    }
}

/// Whether the object comes with the server, and so has no stored definition to change.
pub(crate) fn is_built_in(object: &Object) -> bool {
    object.oid() < oid::FIRST_USER && object.oid() != oid::PUBLIC && !matches!(object, Object::Database(_))
}

pub(crate) fn require_for_comment(cx: &Context, role: Oid) -> Result<()> {
    let detail = if cx.catalog().is_superuser(role) && !cx.is_superuser() {
        "The current user must have the SUPERUSER attribute.".to_owned()
    } else if !may_create_roles(cx) {
        "The current user must have the CREATEROLE attribute.".to_owned()
    } else if !controls(cx, role) {
        format!("The current user must have the ADMIN option on role \"{}\".", cx.catalog().role_name(role))
    } else {
        return Ok(());
    };
    Err(denied("permission denied").detail(detail))
}

pub(crate) fn may_create_roles(cx: &Context) -> bool {
    cx.catalog().role(cx.host.current_role()).is_some_and(|user| user.superuser || user.create_role)
}

pub(crate) fn controls(cx: &Context, role: Oid) -> bool {
    may_create_roles(cx) && cx.catalog().is_admin_of(cx.host.current_role(), role)
}
