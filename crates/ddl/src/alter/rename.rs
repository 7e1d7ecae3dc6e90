//! Every `RENAME`.

use spatedb_catalog::{Constraint, Function, Oid, Privileges, Relation, RelationKind, Schema, TypeKind, UserType, oid};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{self, Object};

use crate::access::{self};
use crate::context::Context;
use crate::rights::Right;
use crate::{constraint, database, lookup, schema, user_type};

pub(crate) fn run(cx: &mut Context, object: &Object, if_exists: bool, new: &str) -> Result<()> {
    match object {
        Object::Relation(kind, name) => {
            let is_index = cx.peek(name).is_ok_and(|relation| relation.index().is_some());
            let mode = if is_index && *kind == ast::RelationKind::Index {
                LockMode::ShareUpdateExclusive
            } else {
                LockMode::AccessExclusive
            };
            let Some(found) = cx.open_if(name, mode, if_exists)? else { return Ok(()) };
            if *kind != ast::RelationKind::Index {
                super::check_statement_kind(&found, *kind)?;
            }
            cx.require_create(found.schema)?;
            relation(cx, &found, new)
        }
        Object::Column { relation, column: old, .. } => {
            match cx.open_if(relation, LockMode::AccessExclusive, if_exists)? {
                Some(relation) => column(cx, &relation, old, new),
                None => Ok(()),
            }
        }
        Object::TableConstraint { table, .. } => {
            let Some(table) = cx.open_if(table, LockMode::AccessExclusive, if_exists)? else { return Ok(()) };
            let oid = cx.address(object, LockMode::AccessExclusive)?.oid;
            match cx.get::<Constraint>(oid)?.own_index() {
                Some(index) => relation(cx, &*cx.relation(index)?, new),
                None => table_constraint(cx, &table, oid, new),
            }
        }
        Object::DomainConstraint { domain, .. } => {
            let oid = cx.address(object, LockMode::AccessExclusive)?.oid;
            user_type::domain::require_free(cx, &*cx.user_type_named(domain)?, new)?;
            cx.update(oid, |constraint: &mut Constraint| constraint.name = new.into())
        }
        Object::Type(_) | Object::Domain(_) => match changeable_type(cx, object)? {
            Changeable::Type(ty) => cx.require_create(ty.schema).and_then(|()| user_type::rename(cx, ty.oid, new)),
            Changeable::Composite(composite) => {
                cx.require_create(composite.schema).and_then(|()| relation(cx, &composite, new))
            }
        },
        Object::Function(reference) => {
            let function = cx.function(reference)?;
            cx.require_create(function.schema)?;
            require_free_function(cx, &function, function.schema, new)?;
            cx.update(function.oid, |function: &mut Function| function.name = new.into())
        }
        Object::Schema(old) => rename_schema(cx, old, new),
        Object::Database(old) => database::rename(cx, old, new),
        Object::Role(old) => access::role::rename(cx, old, new),
    }
}

/// What `ALTER TYPE` may act on.
pub(super) enum Changeable {
    Type(std::sync::Arc<UserType>),
    Composite(std::sync::Arc<Relation>),
}

pub(super) fn changeable_type(cx: &mut Context, object: &Object) -> Result<Changeable> {
    let oid = cx.address(object, LockMode::AccessExclusive)?.oid;
    let ty = cx.get::<UserType>(oid)?;
    let name = cx.type_name(ty.ty);
    match ty.kind {
        TypeKind::Composite { relation } if matches!(cx.relation(relation)?.kind, RelationKind::Composite) => {
            cx.lock(relation, LockMode::AccessExclusive).map(Changeable::Composite)
        }
        TypeKind::Composite { .. } => {
            Err(error!(WRONG_OBJECT_TYPE, "{name} is a table's row type").hint("Use ALTER TABLE instead."))
        }
        TypeKind::Array { .. } => Err(error!(WRONG_OBJECT_TYPE, "cannot alter array type {name}").hint(format!(
            "You can alter type {}, which will alter the array type as well.",
            name.trim_end_matches("[]")
        ))),
        TypeKind::Enum(_) | TypeKind::Domain(_) => Ok(Changeable::Type(ty)),
    }
}

/// Its row type, or the constraint of an index, follows it.
fn relation(cx: &mut Context, relation: &Relation, new: &str) -> Result<()> {
    cx.require_free(relation.schema, new)?;
    cx.update(relation.oid, |relation: &mut Relation| relation.name = new.into())?;
    if let Some(index) = relation.index()
        && let Some(constraint) = index.constraint
    {
        table_constraint(cx, &*cx.relation(index.table)?, constraint, new)?;
    }
    if relation.row_type == 0 { Ok(()) } else { user_type::rename(cx, relation.row_type, new) }
}

fn table_constraint(cx: &mut Context, table: &Relation, oid: Oid, new: &str) -> Result<()> {
    constraint::require_free(cx, table, new)?;
    cx.update(oid, |constraint: &mut Constraint| constraint.name = new.into())
}

fn column(cx: &mut Context, relation: &Relation, old: &str, new: &str) -> Result<()> {
    if relation.sequence().is_some() {
        return Err(lookup::wrong_kind(relation, format!("cannot rename columns of relation \"{}\"", relation.name)));
    }
    if relation.column(old).is_none() && !crate::column::is_system(old) {
        return Err(error!(UNDEFINED_COLUMN, "column \"{old}\" does not exist"));
    }
    let position = usize::from(super::column::find(relation, old, "rename")?);
    super::column::require_free(relation, new)?;
    user_type::fields::require_unstored(cx, relation)?;
    cx.update(relation.oid, |relation: &mut Relation| {
        relation.columns[position].name = new.into();
        if let Some(view) = relation.view_mut() {
            view.query.columns[position].name = new.into();
        }
    })
}

pub(super) fn require_free_function(cx: &Context, function: &Function, schema: Oid, name: &str) -> Result<()> {
    let catalog = cx.catalog();
    let inputs = || function.inputs().map(|input| input.ty);
    if catalog.functions_named(schema, name).any(|other| other.takes(inputs())) {
        let (inputs, schema) = (cx.type_list(inputs(), ", "), catalog.schema_name(schema));
        return Err(error!(DUPLICATE_FUNCTION, "function {name}({inputs}) already exists in schema \"{schema}\""));
    }
    Ok(())
}

fn rename_schema(cx: &mut Context, old: &str, new: &str) -> Result<()> {
    let found = cx.schema(old)?;
    if cx.catalog().schema_named(new).is_some() {
        return Err(error!(DUPLICATE_SCHEMA, "schema \"{new}\" already exists"));
    }
    cx.require(Right::Alter, found.oid)?;
    cx.require(Right::Use(Privileges::CREATE), cx.catalog().database_oid())?;
    schema::check_name(new)?;
    if found.temporary || (found.oid < oid::FIRST_USER && found.oid != oid::PUBLIC) {
        return Err(Error::unsupported("renaming a system schema"));
    }
    cx.update(found.oid, |schema: &mut Schema| schema.name = new.into())
}
