//! `SET SCHEMA`.

use spatedb_catalog::{Function, Oid, Relation, Schema, UserType};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{Object, QualifiedName};

use super::rename::{self, Changeable};
use crate::context::Context;
use crate::user_type;

pub(crate) fn run(cx: &mut Context, object: &Object, if_exists: bool, schema: &str) -> Result<()> {
    match object {
        Object::Relation(kind, name) => {
            let Some(found) = cx.open_if(name, LockMode::AccessExclusive, if_exists)? else { return Ok(()) };
            super::check_statement_kind(&found, *kind)?;
            require_independent(cx, &found)?;
            destination(cx, found.schema, schema, &found.name)?.map_or(Ok(()), |to| relation(cx, &found, to))
        }
        Object::Type(_) | Object::Domain(_) => match rename::changeable_type(cx, object)? {
            Changeable::Type(ty) => {
                destination(cx, ty.schema, schema, &ty.name)?.map_or(Ok(()), |to| move_type(cx, ty.oid, to))
            }
            Changeable::Composite(found) => {
                destination(cx, found.schema, schema, &found.name)?.map_or(Ok(()), |to| relation(cx, &found, to))
            }
        },
        Object::Function(reference) => {
            let function = cx.function(reference)?;
            let Some(to) = destination(cx, function.schema, schema, &function.name)? else { return Ok(()) };
            rename::require_free_function(cx, &function, to, &function.name)?;
            cx.update(function.oid, |function: &mut Function| function.schema = to)
        }
        _ => Err(Error::internal("this kind of object is in no schema")),
    }
}

/// None if the object is there already.
fn destination(cx: &mut Context, from: Oid, schema: &str, name: &str) -> Result<Option<Oid>> {
    if schema == "pg_temp" || cx.schema(schema)?.temporary || cx.get::<Schema>(from)?.temporary {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot move objects into or out of temporary schemas"));
    }
    let to = cx.creation_schema(&QualifiedName { schema: Some(schema.into()), ..QualifiedName::bare(name, 0) })?;
    Ok((to != from).then_some(to))
}

/// Indexes and owned sequences move only with their tables.
fn require_independent(cx: &Context, relation: &Relation) -> Result<()> {
    let name = &relation.name;
    if relation.index().is_some() {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot change schema of index \"{name}\"")
            .hint("Change the schema of the table instead."));
    }
    match relation.sequence().and_then(|sequence| sequence.owned_by) {
        Some((table, _)) => Err(error!(FEATURE_NOT_SUPPORTED, "cannot move an owned sequence into another schema")
            .detail(format!("Sequence \"{name}\" is linked to table \"{}\".", cx.relation(table)?.name))),
        None => Ok(()),
    }
}

fn relation(cx: &mut Context, relation: &Relation, to: Oid) -> Result<()> {
    let catalog = cx.catalog();
    for moved in super::with_parts(&catalog, relation) {
        if catalog.relation_named(to, &moved.name).is_some() {
            return Err(error!(
                DUPLICATE_TABLE,
                "relation \"{}\" already exists in schema \"{}\"",
                moved.name,
                catalog.schema_name(to)
            ));
        }
        cx.update(moved.oid, |moved: &mut Relation| moved.schema = to)?;
    }
    if relation.row_type == 0 { Ok(()) } else { move_type(cx, relation.row_type, to) }
}

fn move_type(cx: &mut Context, oid: Oid, to: Oid) -> Result<()> {
    let catalog = cx.catalog();
    for oid in user_type::with_array(&*cx.get(oid)?) {
        let name = &cx.get::<UserType>(oid)?.name;
        if catalog.type_named(to, name).is_some() {
            return Err(error!(
                DUPLICATE_OBJECT,
                "type \"{name}\" already exists in schema \"{}\"",
                catalog.schema_name(to)
            ));
        }
        cx.update(oid, |ty: &mut UserType| ty.schema = to)?;
    }
    Ok(())
}
