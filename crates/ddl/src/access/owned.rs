//! All that refers to a role: `DROP OWNED`, `REASSIGN OWNED`, and what keeps a role from being dropped.

use spatedb_catalog::{
    AclKind, Address, Catalog, Database, DependencyKind, Object, Oid, Relation, RelationKind, Role, TypeKind, denied,
    oid,
};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::RoleSpec;

use super::list::List;
use super::{defaults, membership};
use crate::context::Context;
use crate::drop::{self, Behavior, MAX_REPORTED};

pub(super) fn drop(cx: &mut Context, roles: &[RoleSpec], behavior: Behavior) -> Result<()> {
    let roles = authorize(cx, roles, "drop", "drop")?;
    let catalog = cx.catalog();
    let is_doomed = |object: &&Object| {
        object.owner().is_some_and(|owner| roles.contains(&owner))
            && !matches!(object, Object::Database(_))
            && !is_part(&catalog, object)
    };
    // A composite type goes as its relation.
    let address = |object: &Object| match object {
        Object::Type(ty) => {
            Address::whole(if let TypeKind::Composite { relation } = ty.kind { relation } else { ty.oid })
        }
        _ => Address::whole(object.oid()),
    };
    drop::addresses(cx, &catalog.objects().filter(is_doomed).map(address).collect::<Vec<_>>(), behavior)?;
    for role in roles {
        for object in cx.catalog().objects().filter(|object| object.roles().contains(&role)) {
            withdraw(cx, object.oid(), role)?;
        }
    }
    Ok(())
}

/// Takes a role out of an object's lists.
fn withdraw(cx: &mut Context, oid: Oid, role: Oid) -> Result<()> {
    let (catalog, session) = cx.host.sessions();
    let Some(object) = catalog.lock_object(session, oid, LockMode::Exclusive)? else { return Ok(()) };
    if let Object::Role(member) = &object {
        let mut granted = member.member_of.iter().filter(|grant| grant.grantor == role);
        return granted.try_for_each(|&grant| membership::replace(cx, oid, grant, None, Behavior::Cascade));
    }
    let catalog = cx.catalog();
    if let Some(owner) = object.owner().filter(|&owner| owner != role) {
        let without = |acl| {
            let mut list = List { catalog: &catalog, owner, acl };
            list.remove_role(role).map(|()| list.acl)
        };
        let acl = object.stored_acl().cloned().map(without).transpose()?;
        cx.replace(oid, |object| object.with_acl(acl))?;
        for (position, column) in catalog.relation(oid).into_iter().flat_map(|relation| relation.live_columns()) {
            if let Some(acl) = column.acl.clone().map(without).transpose()? {
                cx.update_column(oid, position, |column| column.acl = Some(acl).filter(|acl| !acl.0.is_empty()))?;
            }
        }
    }
    // Another database's default privileges are its own affair.
    let is_here = !matches!(object, Object::Database(_)) || oid == catalog.database_oid();
    for entry in object.default_acls().iter().filter(|_| is_here) {
        match entry.role == role {
            true => defaults::update(cx, oid, |entries| entries.retain(|other| other.oid != entry.oid))?,
            false => defaults::change(cx, oid, entry.role, entry.kind, |list| list.remove_role(role))?,
        }
    }
    Ok(())
}

pub(super) fn reassign(cx: &mut Context, roles: &[RoleSpec], to: &RoleSpec) -> Result<()> {
    let (roles, to) = (authorize(cx, roles, "reassign", "reassign ownership of")?, cx.role(to)?);
    let is_theirs = |object: &&Object| object.owner().is_some_and(|owner| roles.contains(&owner));
    let catalog = cx.catalog();
    if !catalog.has_privileges_of(cx.host.current_role(), to) {
        let detail =
            format!("Only roles with privileges of role \"{}\" may reassign objects to it.", catalog.role_name(to));
        return Err(denied("permission denied to reassign objects").detail(detail));
    }
    for table in catalog.objects().filter(is_theirs).filter_map(|object| catalog.relation(object.oid())) {
        cx.host.lock_relation(table.index().map_or(table.oid, |index| index.table), LockMode::AccessExclusive)?;
    }
    for object in cx.catalog().objects().filter(is_theirs) {
        if !matches!(object, Object::Relation(_) | Object::Type(_)) {
            cx.require_transfer(object, to)?;
        }
        cx.replace(object.oid(), |object| if is_theirs(&&object) { object.with_owner(to) } else { object })?;
    }
    Ok(())
}

fn authorize(cx: &Context, roles: &[RoleSpec], verb: &str, in_full: &str) -> Result<Vec<Oid>> {
    let (roles, catalog) = (cx.roles(roles)?, cx.catalog());
    for &role in &roles {
        let name = catalog.role_name(role);
        if !catalog.has_privileges_of(cx.host.current_role(), role) {
            let detail = format!("Only roles with privileges of role \"{name}\" may {verb} objects owned by it.");
            return Err(denied(format!("permission denied to {verb} objects")).detail(detail));
        }
        if role < oid::FIRST_USER {
            return Err(error!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot {in_full} objects owned by role {name} because they are required by the database system"
            ));
        }
    }
    Ok(roles)
}

/// Whether it has its owner from another object, and goes with that.
fn is_part(catalog: &Catalog, object: &Object) -> bool {
    let is_composite = |relation: &Relation| matches!(relation.kind, RelationKind::Composite);
    match object {
        Object::Relation(relation) if relation.index().is_some() || is_composite(relation) => true,
        Object::Type(ty) if catalog.row_relation(ty.ty).is_some_and(|relation| is_composite(relation)) => false,
        _ => object.dependencies().iter().any(|dependency| dependency.kind == DependencyKind::Internal),
    }
}

/// The role is locked, and has no members left.
pub(super) fn require_unneeded(cx: &mut Context, role: &Role) -> Result<()> {
    let (catalog, mut lines) = (cx.catalog(), Vec::new());
    let mut objects: Vec<_> = catalog.objects().filter(|object| object.roles().contains(&role.oid)).collect();
    objects.sort_by_key(|object| object.oid());
    objects.iter().for_each(|object| describe_need(cx, object, role.oid, &mut lines));
    let is_needed = !objects.is_empty();
    if lines.len() > MAX_REPORTED {
        let rest = lines.split_off(MAX_REPORTED).len();
        lines.push(format!("and {rest} other objects"));
    }
    for database in catalog.all::<Database>().filter(|database| database.oid != catalog.database_oid()) {
        let other = cx.host.sessions().0.store().catalog(database.oid);
        let is_counted = |object: &&Object| {
            !matches!(object, Object::Database(_) | Object::Role(_))
                && object.roles().contains(&role.oid)
                && !is_part(&other, object)
        };
        match other.objects().filter(is_counted).count() {
            0 => {}
            1 => lines.push(format!("1 object in database {}", database.name)),
            count => lines.push(format!("{count} objects in database {}", database.name)),
        }
    }
    if !is_needed && lines.is_empty() {
        return Ok(());
    }
    Err(error!(
        DEPENDENT_OBJECTS_STILL_EXIST,
        "role \"{}\" cannot be dropped because some objects depend on it", role.name
    )
    .detail(lines.join("\n")))
}

fn describe_need(cx: &Context, object: &Object, role: Oid, lines: &mut Vec<String>) {
    let (catalog, oid) = (cx.catalog(), object.oid());
    if object.owner() == Some(role) {
        lines.extend((!is_part(&catalog, object)).then(|| format!("owner of {}", cx.describe(Address::whole(oid)))));
    } else {
        let columns = catalog.relation(oid).into_iter().flat_map(|relation| relation.live_columns());
        let lists = columns.map(|(position, column)| (Address::column(oid, position), column.acl.as_ref()));
        for (address, acl) in [(Address::whole(oid), object.stored_acl())].into_iter().chain(lists) {
            if acl.is_some_and(|acl| acl.roles().any(|named| named == role)) {
                lines.push(format!("privileges for {}", cx.describe(address)));
            }
        }
    }
    for entry in
        object.default_acls().iter().filter(|entry| entry.role == role || entry.acl.roles().any(|named| named == role))
    {
        let kinds = match entry.kind {
            AclKind::Sequence => "sequences",
            AclKind::Function => "functions",
            AclKind::Type => "types",
            AclKind::Schema => "schemas",
            _ => "relations",
        };
        let (relation, owner) =
            (if entry.role == role { "owner of" } else { "privileges for" }, catalog.role_name(entry.role));
        let place = if oid == catalog.database_oid() { String::new() } else { format!(" in {}", object.label()) };
        lines.push(format!("{relation} default privileges on new {kinds} belonging to role {owner}{place}"));
    }
    if let Object::Role(member) = object {
        for grant in member.member_of.iter().filter(|grant| grant.grantor == role) {
            lines.push(format!(
                "privileges for membership of role {} in role {}",
                member.name,
                catalog.role_name(grant.role)
            ));
        }
    }
}
