//! Owners and comments.

use spatedb_catalog::{Constraint, Database, Function, Object, Oid, Part, Relation, Role, Schema, UserType};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;

use super::rename::{self, Changeable};
use crate::context::Context;
use crate::{lookup, user_type};

pub(crate) fn set_owner(cx: &mut Context, object: &ast::Object, owner: &ast::RoleSpec) -> Result<()> {
    let owner = cx.role(owner)?;
    let oid = cx.address(object, LockMode::AccessExclusive)?.oid;
    if let Some(found) = cx.catalog().object(oid) {
        cx.require_transfer(found, owner)?;
    }
    match object {
        ast::Object::Type(_) | ast::Object::Domain(_) => match rename::changeable_type(cx, object)? {
            Changeable::Type(_) => set_type_owner(cx, oid, owner),
            Changeable::Composite(relation) => set_relation_owner(cx, &relation, owner),
        },
        ast::Object::Function(_) | ast::Object::Schema(_) | ast::Object::Database(_) => {
            cx.replace(oid, |object| object.with_owner(owner))
        }
        _ => Err(Error::internal("this kind of object has no owner of its own")),
    }
}

/// Its indexes, its sequences and its row type follow it.
pub(super) fn set_relation_owner(cx: &mut Context, relation: &Relation, owner: Oid) -> Result<()> {
    let (catalog, name) = (cx.catalog(), &relation.name);
    if relation.owner == owner {
        return Ok(());
    }
    if relation.index().is_some() {
        let warning = error!(WRONG_OBJECT_TYPE, "cannot change owner of index \"{name}\"");
        cx.host.send_warning(warning.hint("Change the ownership of the index's table instead."));
        return Ok(());
    }
    if let Some((table, _)) = relation.sequence().and_then(|sequence| sequence.owned_by) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot change owner of sequence \"{name}\"")
            .detail(format!("Sequence \"{name}\" is linked to table \"{}\".", cx.relation(table)?.name)));
    }
    cx.require_transfer(&relation.clone().into(), owner)?;
    for part in super::with_parts(&catalog, relation) {
        cx.replace(part.oid, |part| part.with_owner(owner))?;
    }
    if relation.row_type == 0 { Ok(()) } else { set_type_owner(cx, relation.row_type, owner) }
}

fn set_type_owner(cx: &mut Context, oid: Oid, owner: Oid) -> Result<()> {
    user_type::with_array(&*cx.get::<UserType>(oid)?).try_for_each(|oid| cx.replace(oid, |ty| ty.with_owner(owner)))
}

pub(crate) fn comment(cx: &mut Context, object: &ast::Object, text: Option<&str>) -> Result<()> {
    if let ast::Object::Database(name) = object
        && let Err(missing) = cx.database(name)
    {
        // A dump may name the database that it came from.
        cx.host.send_warning(missing);
        return Ok(());
    }
    let address = cx.address(object, LockMode::ShareUpdateExclusive)?;
    let (oid, text) = (address.oid, text.filter(|text| !text.is_empty()).map(str::to_owned));
    match (cx.catalog().object(oid), address.part) {
        (Some(Object::Relation(relation)), Part::Column(_))
            if relation.index().is_some() || relation.sequence().is_some() =>
        {
            Err(lookup::wrong_kind(relation, format!("cannot set comment on relation \"{}\"", relation.name)))
        }
        (_, Part::Column(position)) => cx.update_column(oid, position, |column| column.comment = text),
        (Some(Object::Relation(_)), _) => cx.update(oid, |relation: &mut Relation| relation.comment = text),
        (Some(Object::Constraint(_)), _) => cx.update(oid, |constraint: &mut Constraint| constraint.comment = text),
        (Some(Object::Type(_)), _) => cx.update(oid, |ty: &mut UserType| ty.comment = text),
        (Some(Object::Function(_)), _) => cx.update(oid, |function: &mut Function| function.comment = text),
        (Some(Object::Schema(_)), _) => cx.update(oid, |schema: &mut Schema| schema.comment = text),
        (Some(Object::Database(_)), _) => cx.update(oid, |database: &mut Database| database.comment = text),
        (Some(Object::Role(_)), _) => cx.update(oid, |role: &mut Role| role.comment = text),
        (Some(Object::Statistics(_)) | None, _) => Err(Error::internal("this kind of object has no comment")),
    }
}
