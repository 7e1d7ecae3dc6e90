//! Grants, and the roles of the current one.

use spatedb_catalog::{Acl, AclItem, AclKind, Function, Privileges, Role};

use super::*;

/// One privilege of an item.
struct Grant<'a> {
    grantor: &'a str,
    grantee: &'a str,
    keyword: &'static str,
    is_grantable: &'static str,
}

/// The grants among `shown` that the current role made or has.
fn grants<'a>(scope: &Scope<'a>, acl: &Acl, owner: Oid, shown: Privileges) -> Vec<Grant<'a>> {
    let catalog = scope.catalog;
    let is_ours = |role| role == oid::EVERYONE || catalog.has_privileges_of(scope.current_role, role);
    let each = |item: &AclItem| {
        let item = *item;
        (item.privileges & shown).members().map(move |(privilege, keyword, _)| Grant {
            grantor: catalog.role_name(item.grantor),
            grantee: if item.grantee == oid::EVERYONE { "PUBLIC" } else { catalog.role_name(item.grantee) },
            keyword,
            is_grantable: yes_or_no(
                item.grantable.contains(privilege) || catalog.has_privileges_of(item.grantee, owner),
            ),
        })
    };
    acl.0.iter().filter(|item| is_ours(item.grantee) || is_ours(item.grantor)).flat_map(each).collect()
}

fn acl_of(scope: &Scope<'_>, oid: Oid) -> Acl {
    scope.catalog.object(oid).map(|object| object.acl().into_owned()).unwrap_or_default()
}

fn table_grants<'a>(scan: &Scan<'a>) -> impl Iterator<Item = (&'a Relation, Grant<'a>)> {
    let shown = AclKind::Table.all() - Privileges::MAINTAIN;
    scan.tables().flat_map(move |table| {
        grants(scan, &acl_of(scan, table.oid), table.owner, shown).into_iter().map(move |grant| (table, grant))
    })
}

relation! {
    TABLE_PRIVILEGES = 13536 "table_privileges", |s| for (table, grant) in table_grants(s);
    grantor name = grant.grantor;
    grantee name = grant.grantee;
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    privilege_type varchar = grant.keyword;
    is_grantable varchar = grant.is_grantable;
    with_hierarchy varchar = yes_or_no(grant.keyword == "SELECT");
}

pub(super) const ROLE_TABLE_GRANTS: SystemRelation =
    SystemRelation { oid: TABLE_PRIVILEGES.oid + 1, name: "role_table_grants", ..TABLE_PRIVILEGES };

relation! {
    COLUMN_PRIVILEGES = 13406 "column_privileges", |s| for (table, column, grant) in s.tables()
        .flat_map(|table| table.live_columns().map(move |(_, column)| (table, column)))
        .flat_map(|(table, column)| {
            let acl = column.acl.iter().flat_map(|acl| &acl.0).fold(acl_of(s, table.oid), |acl, &item| acl.with(item));
            grants(s, &acl, table.owner, AclKind::Column.all()).into_iter().map(move |grant| (table, column, grant))
        });
    grantor name = grant.grantor;
    grantee name = grant.grantee;
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    column_name name = &*column.name;
    privilege_type varchar = grant.keyword;
    is_grantable varchar = grant.is_grantable;
}

relation! {
    ROUTINE_PRIVILEGES = 13474 "routine_privileges", |s| for (function, grant) in s.catalog.all::<Function>()
        .flat_map(|f| grants(s, &acl_of(s, f.oid), f.owner, Privileges::EXECUTE).into_iter().map(move |grant| (f, grant)));
    grantor name = grant.grantor;
    grantee name = grant.grantee;
    specific_catalog name = s.database();
    specific_schema name = s.schema(function.schema);
    specific_name name = format!("{}_{}", function.name, function.oid);
    routine_catalog name = s.database();
    routine_schema name = s.schema(function.schema);
    routine_name name = &*function.name;
    privilege_type varchar = grant.keyword;
    is_grantable varchar = grant.is_grantable;
}

fn enabled_roles<'a>(scope: &Scope<'a>) -> impl Iterator<Item = &'a Arc<Role>> {
    scope.catalog.all::<Role>().filter(|role| scope.catalog.has_privileges_of(scope.current_role, role.oid))
}

relation! {
    ENABLED_ROLES = 13445 "enabled_roles", |s| for role in enabled_roles(s);
    role_name name = &*role.name;
}

relation! {
    APPLICABLE_ROLES = 13357 "applicable_roles", |s| for (member, role, admin) in enabled_roles(s).flat_map(|member| {
        let implicit = (member.oid == s.catalog.database().owner).then_some((oid::DATABASE_OWNER, false));
        let groups = member.member_of.iter().map(|grant| (grant.role, grant.admin)).chain(implicit);
        groups.map(move |(role, admin)| (member, role, admin))
    });
    grantee name = &*member.name;
    role_name name = s.catalog.role_name(role);
    is_grantable varchar = yes_or_no(admin);
}
