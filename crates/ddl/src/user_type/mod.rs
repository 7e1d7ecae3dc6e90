//! What all user-defined types have in common: a name, and an array type. Also the row types of relations.

pub(crate) mod domain;
pub(crate) mod enumeration;
pub(crate) mod fields;

use spatedb_binder::{bind_collation, bind_type};
use spatedb_catalog::{Catalog, Column, Object, Oid, Relation, RelationKind, TypeKind, UserType};
use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_types::Type;

use crate::context::Context;
use crate::{column, naming};

/// Fails if the name is taken, unless by an array type, which steps aside.
pub(crate) fn make_room(cx: &mut Context, schema: Oid, name: &str) -> Result<()> {
    let catalog = cx.catalog();
    let Some(holder) = catalog.type_named(schema, name) else { return Ok(()) };
    if !matches!(holder.kind, TypeKind::Array { .. }) {
        return Err(error!(DUPLICATE_OBJECT, "type \"{name}\" already exists"));
    }
    cx.update(holder.oid, |array: &mut UserType| array.name = naming::array_type(&catalog, schema, name, name))
}

/// Adds a type and its array type.
fn enter(cx: &mut Context, schema: Oid, name: &str, ty: Type, kind: TypeKind) -> Result<()> {
    let owner = cx.host.current_role();
    let define = |name: &str, ty: Type, kind| UserType {
        acl: None,
        oid: ty.oid(),
        schema,
        name: name.into(),
        owner,
        ty,
        kind,
        comment: None,
    };
    cx.create(define(name, ty, kind))?;
    let Some(array) = ty.array() else { return Ok(()) };
    cx.create(define(
        &naming::array_type(&cx.catalog(), schema, name, name),
        array,
        TypeKind::Array { element: ty.oid() },
    ))
}

/// Adds a table, a view or a composite type, which the current role owns.
pub(crate) fn create_with_row_type(cx: &mut Context, relation: Relation) -> Result<()> {
    column::check_all(&relation)?;
    relation.columns.iter().try_for_each(|column| cx.require_usage(column.ty))?;
    make_room(cx, relation.schema, &relation.name).map_err(|error| {
        error.hint("A relation has an associated type of the same name, so you must use a name that doesn't conflict with any existing type.")
    })?;
    let row_type = cx.new_oid_pair()?;
    enter(
        cx,
        relation.schema,
        &relation.name,
        Type::composite(row_type),
        TypeKind::Composite { relation: relation.oid },
    )?;
    cx.create(Relation { row_type, owner: cx.host.current_role(), ..relation })
}

pub(crate) fn create_composite(
    cx: &mut Context,
    name: &ast::QualifiedName,
    attributes: &[ast::TypedColumn],
) -> Result<()> {
    let schema = cx.creation_schema(name)?;
    make_room(cx, schema, &name.name)?;
    cx.require_free(schema, &name.name)?;
    let attribute = |attribute: &ast::TypedColumn| {
        let ty = bind_type(cx.host, &attribute.type_name)?;
        Ok(Column::new(&attribute.name.name, ty, bind_collation(cx.host, ty, attribute.collation.as_ref())?))
    };
    let columns = attributes.iter().map(attribute).collect::<Result<_>>()?;
    let oid = cx.new_oid()?;
    create_with_row_type(cx, Relation::new(oid, schema, &name.name, columns, RelationKind::Composite))?;
    // Only now can it be told from a table's row type.
    let catalog = cx.catalog();
    cx.replace(cx.relation(oid)?.row_type, |ty| crate::initial_acl::granted(&catalog, ty))
}

/// Renames a type, and its array type to match.
pub(crate) fn rename(cx: &mut Context, oid: Oid, name: &str) -> Result<()> {
    let ty = cx.get::<UserType>(oid)?;
    make_room(cx, ty.schema, name)?;
    cx.update(oid, |ty: &mut UserType| ty.name = name.into())?;
    let Some(array) = ty.ty.array() else { return Ok(()) };
    let array_name = naming::array_type(&cx.catalog(), ty.schema, name, name);
    cx.update(array.oid(), |array: &mut UserType| array.name = array_name)
}

/// The type's OID and that of its array type.
pub(crate) fn with_array(ty: &UserType) -> impl Iterator<Item = Oid> + use<> {
    [ty.oid].into_iter().chain(ty.ty.array().map(Type::oid))
}

/// A column of a table whose values are of some type, or hold values of it.
pub(crate) struct Use {
    pub table: Oid,
    pub column: u16,
    /// Whether those values are inside arrays or rows.
    pub nested: bool,
}

/// Every stored use of a type, and every type that is made from it, itself included.
pub(crate) fn uses(catalog: &Catalog, ty: Oid) -> (Vec<Use>, Vec<Oid>) {
    let (mut columns, mut types) = (Vec::new(), vec![(ty, false)]);
    let mut next = 0;
    while let Some(&(ty, nested)) = types.get(next) {
        next += 1;
        for dependent in catalog.dependents(ty) {
            let container = match dependent {
                Object::Type(other) => match &other.kind {
                    TypeKind::Array { .. } => Some((other.oid, true)),
                    TypeKind::Domain(domain) if domain.base.oid() == ty => Some((other.oid, nested)),
                    _ => None,
                },
                Object::Relation(relation) if relation.index().is_none() => {
                    let holders: Vec<u16> =
                        relation.live_columns().filter(|(_, column)| column.ty.oid() == ty).map(|(at, _)| at).collect();
                    if relation.table().is_some() {
                        columns.extend(holders.iter().map(|&column| Use { table: relation.oid, column, nested }));
                    }
                    (!holders.is_empty()).then_some((relation.row_type, true))
                }
                _ => None,
            };
            types.extend(container.filter(|(oid, _)| types.iter().all(|(known, _)| known != oid)));
        }
    }
    (columns, types.into_iter().map(|(oid, _)| oid).collect())
}

/// Refuses to change a type under the stored values that hold it.
pub(crate) fn refuse_use(cx: &Context, subject: &str, used: &Use) -> Result<()> {
    let table = cx.relation(used.table)?;
    let column = &table.columns[usize::from(used.column)].name;
    let object = if subject.starts_with("type") { "it" } else { "its row type" };
    Err(error!(
        FEATURE_NOT_SUPPORTED,
        "cannot alter {subject} because column \"{}.{column}\" uses {object}", table.name
    ))
}

pub(crate) fn require_not_recursive(cx: &Context, relation: &Relation, member: Type) -> Result<()> {
    if uses(&cx.catalog(), relation.row_type).1.contains(&member.oid()) {
        let name = cx.type_name(Type::composite(relation.row_type));
        return Err(error!(INVALID_TABLE_DEFINITION, "composite type {name} cannot be made a member of itself"));
    }
    Ok(())
}
