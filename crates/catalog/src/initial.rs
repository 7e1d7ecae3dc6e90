//! What a new data directory and a new database start with.

use crate::store::{Change, SHARED};
use crate::{Database, Object, Oid, Role, Schema, oid};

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
    let mut changes =
        vec![creation(SHARED, superuser), creation(SHARED, Role::new(oid::DATABASE_OWNER, "pg_database_owner"))];
    for (oid, name, comment) in [
        (oid::TEMPLATE1, "template1", "default template for new databases"),
        (oid::TEMPLATE0, "template0", "unmodifiable empty database"),
        (oid::POSTGRES_DATABASE, "postgres", "default administrative connection database"),
    ] {
        changes.extend(database(Database {
            is_template: oid != oid::POSTGRES_DATABASE,
            allow_connections: oid != oid::TEMPLATE0,
            comment: Some(comment.into()),
            ..Database::new(oid, name, oid::SUPERUSER)
        }));
    }
    changes
}

pub(crate) fn database(database: Database) -> [Change; 2] {
    let public = Schema {
        comment: Some("standard public schema".into()),
        ..Schema::new(oid::PUBLIC, "public", oid::DATABASE_OWNER)
    };
    [creation(database.oid, public), creation(SHARED, database)]
}

fn creation(database: Oid, object: impl Into<Object>) -> Change {
    Change::put(database, object.into())
}
