//! `GRANT` and `REVOKE` of privileges on objects.

use spatedb_catalog::{AclKind, Object, Oid, Privileges, Relation, RelationKind, TypeKind, denied};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::{self, GrantTarget, ObjectClass};

use super::list::{self, Edit, List};
use crate::context::Context;
use crate::lookup;
use crate::rights::is_built_in;

/// Privileges as a statement gives them. `None` is `ALL`.
type Wanted = Option<Privileges>;

pub(super) fn run(cx: &mut Context, statement: &ast::Grant) -> Result<()> {
    if let Some(grantor) = &statement.granted_by
        && cx.role(grantor)? != cx.host.current_role()
    {
        return Err(error!(FEATURE_NOT_SUPPORTED, "grantor must be current user"));
    }
    let (objects, (kind, noun)) = objects(cx, &statement.target)?;
    let edit = Edit::new(cx, statement)?;
    // TABLE stands for a sequence too.
    let allowed = if kind == AclKind::Table { kind.all() | Privileges::USAGE } else { kind.all() };
    let (mut on_whole, mut on_columns) = (Some(Privileges::NONE), Vec::new());
    for written in &statement.privileges {
        if written.columns.is_empty() {
            on_whole = list::privilege(written, allowed, noun)?.zip(on_whole).map(|(new, old)| new | old);
        } else if kind == AclKind::Table {
            let wanted = list::privilege(written, AclKind::Column.all(), "column")?;
            on_columns.extend(written.columns.iter().map(|column| (column.name.as_str(), wanted)));
        } else {
            return Err(error!(INVALID_GRANT_OPERATION, "column privileges are only valid for relations"));
        }
    }
    for oid in objects {
        if on_whole != Some(Privileges::NONE) {
            change_whole(cx, &edit, oid, on_whole)?;
        }
        on_columns.iter().try_for_each(|&(name, wanted)| change_column(cx, &edit, oid, name, wanted))?;
    }
    Ok(())
}

/// With the kind that the statement calls them.
fn objects(cx: &mut Context, target: &GrantTarget) -> Result<(Vec<Oid>, (AclKind, &'static str))> {
    match target {
        GrantTarget::Objects(objects) => {
            let found = objects.iter().map(|object| find(cx, object)).collect::<Result<Vec<_>>>()?;
            let kind = found.first().map_or((AclKind::Table, ""), |found| found.1);
            Ok((found.into_iter().map(|found| found.0).collect(), kind))
        }
        GrantTarget::AllInSchemas(class, schemas) => {
            let (catalog, kind, mut found) = (cx.catalog(), list::kind_of(*class), Vec::new());
            for schema in schemas {
                let schema = cx.path().require_schema(&catalog, schema)?;
                let is_meant = |object: &&Object| {
                    object.acl_kind() == Some(kind.0)
                        && catalog.schema_of(object.oid()) == Some(schema)
                        && catalog.relation(object.oid()).is_none_or(|relation| check_relation(relation).is_ok())
                };
                found.extend(catalog.objects().filter(is_meant).map(Object::oid));
            }
            Ok((found, kind))
        }
        GrantTarget::Future(_) => Err(Error::internal("only default privileges are for future objects")),
    }
}

fn find(cx: &mut Context, object: &ast::Object) -> Result<(Oid, (AclKind, &'static str))> {
    Ok(match object {
        ast::Object::Relation(kind, name) => {
            let relation = cx.peek(name)?;
            check_relation(&relation)?;
            if *kind == ast::RelationKind::Sequence {
                lookup::require_kind(&relation, *kind)?;
                return Ok((relation.oid, list::kind_of(ObjectClass::Sequences)));
            }
            (relation.oid, list::kind_of(ObjectClass::Tables))
        }
        ast::Object::Type(name) | ast::Object::Domain(name) => {
            let (ty, is_domain) = (cx.find_user_type(name)?, matches!(object, ast::Object::Domain(_)));
            match ty.kind {
                TypeKind::Domain(_) => {}
                _ if is_domain => return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a domain", ty.name)),
                TypeKind::Array { .. } => {
                    return Err(error!(INVALID_GRANT_OPERATION, "cannot set privileges of array types")
                        .hint("Set the privileges of the element type instead."));
                }
                _ => {}
            }
            (ty.oid, (AclKind::Type, if is_domain { "domain" } else { "type" }))
        }
        ast::Object::Function(reference) => match cx.find_function(reference) {
            Err(_) if !spatedb_types::registry().functions(&reference.name.name).is_empty() => return Err(built_in()),
            found => (found?.oid, list::kind_of(ObjectClass::Functions)),
        },
        ast::Object::Schema(name) => (cx.schema(name)?.oid, list::kind_of(ObjectClass::Schemas)),
        ast::Object::Database(name) => (cx.database(name)?.oid, (AclKind::Database, "database")),
        _ => return Err(Error::internal("this kind of object has no privileges")),
    })
}

fn check_relation(relation: &Relation) -> Result<()> {
    match relation.kind {
        RelationKind::Index(_) | RelationKind::Composite => {
            Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is {}", relation.name, lookup::with_article(relation.kind.noun())))
        }
        _ => Ok(()),
    }
}

fn built_in() -> Error {
    Error::unsupported("changing the privileges of a built-in object")
}

/// The definition that is current under the lock, and its owner. Whoever has no privilege on it must not hold it up.
fn lock(cx: &mut Context, oid: Oid) -> Result<(Object, Oid)> {
    let (catalog, role) = (cx.catalog(), cx.host.current_role());
    if let Some(object) = catalog.object(oid) {
        if is_built_in(object) {
            return Err(built_in());
        }
        let roles = catalog.inherited_roles(role);
        let on_columns = object.stored_acls().any(|acl| !acl.granted_to(&roles).0.is_empty());
        if !on_columns && (catalog.privileges(role, object) | catalog.grant_options(role, object)).is_empty() {
            return Err(object.permission_denied());
        }
    }
    let (catalog, session) = cx.host.sessions();
    let object = catalog.lock_object(session, oid, LockMode::Exclusive)?;
    let owned = object.and_then(|object| object.owner().map(|owner| (object, owner)));
    owned.ok_or_else(|| error!(UNDEFINED_OBJECT, "object {oid} was concurrently dropped"))
}

fn change_whole(cx: &mut Context, edit: &Edit, oid: Oid, wanted: Wanted) -> Result<()> {
    let (object, owner) = lock(cx, oid)?;
    let (catalog, kind) = (cx.catalog(), object.acl_kind().unwrap_or(AclKind::Table));
    let name = object.name().map_or("", |name| name.text());
    match wanted.map(|wanted| wanted - kind.all()).filter(|stray| !stray.is_empty()) {
        Some(_) if kind == AclKind::Sequence => cx.host.send_warning(error!(
            INVALID_GRANT_OPERATION,
            "sequence \"{name}\" only supports USAGE, SELECT, and UPDATE privileges"
        )),
        Some(stray) => return Err(list::unsuitable(stray, "table")),
        None => {}
    }
    let wanted = wanted.map(|wanted| wanted & kind.all());
    let mut list = List { catalog: &catalog, owner, acl: object.acl().into_owned() };
    let (grantor, privileges) = list.best_grantor(cx.host.current_role(), wanted.unwrap_or(kind.all()));
    warn_of_shortfall(cx, edit, wanted, privileges, &format!("\"{name}\""));
    edit.apply(&mut list, grantor, privileges)?;
    cx.replace(oid, |object| object.with_acl(Some(list.acl)))?;

    let columns = catalog.relation(oid).filter(|_| edit.revoke).into_iter().flat_map(|table| table.live_columns());
    for (position, acl) in columns.filter_map(|(position, column)| Some((position, column.acl.clone()?))) {
        let mut list = List { catalog: &catalog, owner, acl };
        edit.apply(&mut list, grantor, privileges)?;
        store_column(cx, oid, position, list)?;
    }
    Ok(())
}

fn change_column(cx: &mut Context, edit: &Edit, oid: Oid, name: &str, wanted: Wanted) -> Result<()> {
    let (object, owner) = lock(cx, oid)?;
    let (catalog, relation, role) = (cx.catalog(), cx.relation(oid)?, cx.host.current_role());
    if crate::column::is_system(name) && relation.table().is_some() {
        return Err(Error::unsupported("a privilege on a system column"));
    }
    let position = lookup::column(&relation, name)?;
    let column = &relation.columns[usize::from(position)];
    let mut list = List { catalog: &catalog, owner, acl: column.acl.clone().unwrap_or_default() };
    // An option on the table covers its columns.
    let both = List { acl: object.acl().0.iter().fold(list.acl.clone(), |acl, &item| acl.with(item)), ..list.clone() };
    let (grantor, privileges) = both.best_grantor(role, wanted.unwrap_or(AclKind::Column.all()));
    let place = format!("column \"{name}\" of relation \"{}\"", relation.name);
    let held = catalog.privileges(role, &object) | catalog.column_grants(role, column).0;
    if privileges.is_empty() && !held.intersects(AclKind::Column.all()) {
        return Err(denied(format!("permission denied for {place}")));
    }
    warn_of_shortfall(cx, edit, wanted, privileges, &place);
    edit.apply(&mut list, grantor, privileges)?;
    store_column(cx, oid, position, list)
}

fn store_column(cx: &mut Context, relation: Oid, position: u16, list: List<'_>) -> Result<()> {
    cx.update_column(relation, position, |column| column.acl = Some(list.acl).filter(|acl| !acl.0.is_empty()))
}

fn warn_of_shortfall(cx: &mut Context, edit: &Edit, wanted: Wanted, possible: Privileges, place: &str) {
    let extent = match wanted {
        _ if possible.is_empty() => "no",
        Some(wanted) if wanted != possible => "not all",
        _ => return,
    };
    let (state, outcome) = match edit.revoke {
        true => (SqlState::WARNING_PRIVILEGE_NOT_REVOKED, "could be revoked"),
        false => (SqlState::WARNING_PRIVILEGE_NOT_GRANTED, "were granted"),
    };
    cx.host.send_warning(Error::new(state, format!("{extent} privileges {outcome} for {place}")));
}
