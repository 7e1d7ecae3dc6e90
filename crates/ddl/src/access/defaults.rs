//! `ALTER DEFAULT PRIVILEGES`, and giving them to new objects.

use spatedb_catalog::{Acl, AclKind, Database, DefaultAcl, Object, Oid, Privileges, Schema, denied};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{self, GrantTarget};

use super::list::{self, Edit, List};
use crate::context::Context;
use crate::initial_acl::{entry, sorted};
use crate::rights::is_built_in;

pub(super) fn alter(cx: &mut Context, roles: &[ast::RoleSpec], schemas: &[String], grant: &ast::Grant) -> Result<()> {
    let GrantTarget::Future(class) = grant.target else { return Err(Error::internal("the objects exist already")) };
    let (edit, (kind, noun), mut privileges) = (Edit::new(cx, grant)?, list::kind_of(class), Privileges::NONE);
    for written in &grant.privileges {
        if !written.columns.is_empty() {
            return Err(error!(INVALID_GRANT_OPERATION, "default privileges cannot be set for columns"));
        }
        privileges = privileges | list::privilege(written, kind.all(), noun)?.unwrap_or(kind.all());
    }
    let mut places = schemas.iter().map(|name| Ok(cx.schema(name)?.oid)).collect::<Result<Vec<_>>>()?;
    if places.is_empty() {
        places.push(cx.catalog().database_oid());
    } else if kind == AclKind::Schema {
        return Err(error!(INVALID_GRANT_OPERATION, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS"));
    }
    for role in if roles.is_empty() { &[ast::RoleSpec::CurrentUser] } else { roles } {
        let (role, catalog) = (cx.role(role)?, cx.catalog());
        if !catalog.has_privileges_of(cx.host.current_role(), role) {
            return Err(denied("permission denied to change default privileges"));
        }
        for &place in &places {
            change(cx, place, role, kind, |list| edit.apply(list, role, privileges))?;
        }
    }
    Ok(())
}

/// Edits the entry in a schema or a database. One that comes to say nothing is removed.
pub(super) fn change(
    cx: &mut Context,
    place: Oid,
    role: Oid,
    kind: AclKind,
    edit: impl FnOnce(&mut List<'_>) -> Result<()>,
) -> Result<()> {
    let (catalog, session) = cx.host.sessions();
    catalog.lock_object(session, place, LockMode::Exclusive)?;
    let catalog = cx.catalog();
    if catalog.object(place).is_some_and(is_built_in) {
        return Err(Error::unsupported("changing the default privileges of a built-in schema"));
    }
    let base = if place == catalog.database_oid() { sorted(Acl::initial(kind, role)) } else { Acl::default() };
    let old = entry(&catalog, place, role, kind);
    let mut list = List { catalog: &catalog, owner: role, acl: old.map_or(&base, |old| &old.acl).clone() };
    edit(&mut list)?;
    let new =
        DefaultAcl { oid: old.map_or_else(|| cx.new_oid(), |old| Ok(old.oid))?, role, kind, acl: sorted(list.acl) };
    update(cx, place, |entries| {
        entries.retain(|entry| entry.oid != new.oid);
        entries.extend(Some(new).filter(|new| new.acl != base));
    })
}

pub(super) fn update(cx: &mut Context, place: Oid, edit: impl FnOnce(&mut Vec<DefaultAcl>)) -> Result<()> {
    match cx.catalog().object(place) {
        Some(Object::Database(_)) => cx.update(place, |database: &mut Database| edit(&mut database.default_acls)),
        _ => cx.update(place, |schema: &mut Schema| edit(&mut schema.default_acls)),
    }
}
