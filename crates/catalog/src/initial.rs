//! What a new data directory and a new database start with.

use crate::store::{Change, SHARED};
use crate::{Acl, AclItem, AclKind, Database, Membership, Object, Oid, Privileges, Role, Schema, oid};

const FIRST_MEMBERSHIP: Oid = 10_226;

pub(crate) fn built_in_schemas() -> [Object; 3] {
    [
        (oid::PG_CATALOG, "pg_catalog", Some("system catalog schema")),
        (oid::PG_TOAST, "pg_toast", Some("reserved schema for TOAST tables")),
        (oid::INFORMATION_SCHEMA, "information_schema", None),
    ]
    .map(|(oid, name, comment)| {
        Schema { comment: comment.map(Into::into), ..Schema::new(oid, name, oid::SUPERUSER) }.into()
    })
}

pub(crate) fn cluster() -> Vec<Change> {
    let superuser = Role {
        superuser: true,
        create_role: true,
        create_database: true,
        login: true,
        replication: true,
        bypass_row_security: true,
        ..Role::new(oid::SUPERUSER, "postgres")
    };
    let mut changes = vec![creation(SHARED, superuser)];
    changes.extend(oid::PREDEFINED_ROLES.iter().map(|&(oid, name)| creation(SHARED, predefined_role(oid, name))));
    // Others may look into a template, but not make even temporary tables there.
    let template_acl = Acl::default()
        .with(AclItem::new(oid::EVERYONE, oid::SUPERUSER, Privileges::CONNECT))
        .with(AclItem::new(oid::SUPERUSER, oid::SUPERUSER, AclKind::Database.all()));
    for (oid, name, comment) in [
        (oid::TEMPLATE1, "template1", "default template for new databases"),
        (oid::TEMPLATE0, "template0", "unmodifiable empty database"),
        (oid::POSTGRES_DATABASE, "postgres", "default administrative connection database"),
    ] {
        changes.extend(database(Database {
            is_template: oid != oid::POSTGRES_DATABASE,
            acl: (oid != oid::POSTGRES_DATABASE).then(|| template_acl.clone()),
            allow_connections: oid != oid::TEMPLATE0,
            comment: Some(comment.into()),
            ..Database::new(oid, name, oid::SUPERUSER)
        }));
    }
    changes
}

fn predefined_role(oid: Oid, name: &str) -> Role {
    let groups: &[Oid] =
        if oid == oid::MONITOR { &[oid::READ_ALL_SETTINGS, oid::READ_ALL_STATS, oid::STAT_SCAN_TABLES] } else { &[] };
    let membership =
        |(&role, oid)| Membership { oid, role, grantor: oid::SUPERUSER, admin: false, inherit: true, set: true };
    Role { member_of: groups.iter().zip(FIRST_MEMBERSHIP..).map(membership).collect(), ..Role::new(oid, name) }
}

pub(crate) fn database(database: Database) -> [Change; 2] {
    let usage = AclItem::new(oid::EVERYONE, oid::DATABASE_OWNER, Privileges::USAGE);
    let public = Schema {
        acl: Some(Acl::initial(AclKind::Schema, oid::DATABASE_OWNER).with(usage)),
        comment: Some("standard public schema".into()),
        ..Schema::new(oid::PUBLIC, "public", oid::DATABASE_OWNER)
    };
    [creation(database.oid, public), creation(SHARED, database)]
}

fn creation(database: Oid, object: impl Into<Object>) -> Change {
    Change::put(database, object.into())
}
