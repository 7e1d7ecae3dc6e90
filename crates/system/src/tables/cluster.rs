//! Databases, roles, schemas and tablespaces.

use spatedb_catalog::{Database, Role, Schema};

use super::*;

pub(super) const ALL: &[SystemRelation] =
    &[PG_DATABASE, PG_AUTHID, PG_ROLES, PG_USER, PG_DB_ROLE_SETTING, PG_NAMESPACE, PG_TABLESPACE];

/// The number of the only encoding that data is stored in.
pub(crate) const UTF8: i32 = 6;
const DEFAULT_TABLESPACE: Oid = 1663;
const HIDDEN_PASSWORD: &str = "********";

relation! {
    PG_DATABASE = 1262 "pg_database", |s| for database in s.objects::<Database>("oid");
    oid oid = database.oid;
    datname name = &*database.name;
    datdba oid = database.owner;
    encoding int4 = UTF8;
    datlocprovider char = "c";
    datistemplate bool = database.is_template;
    datallowconn bool = database.allow_connections;
    dathasloginevt bool = false;
    datconnlimit int4 = database.connection_limit;
    datfrozenxid xid = 0;
    datminmxid xid = 0;
    dattablespace oid = DEFAULT_TABLESPACE;
    datcollate text = "C";
    datctype text = "C";
    datlocale text;
    daticurules text;
    datcollversion text;
    datacl _aclitem;
}

relation! {
    PG_AUTHID = 1260 "pg_authid", |s| for role in s.objects::<Role>("oid");
    oid oid = role.oid;
    rolname name = &*role.name;
    rolsuper bool = role.superuser;
    rolinherit bool = role.inherit;
    rolcreaterole bool = role.create_role;
    rolcreatedb bool = role.create_database;
    rolcanlogin bool = role.login;
    rolreplication bool = role.replication;
    rolbypassrls bool = role.bypass_row_security;
    rolconnlimit int4 = role.connection_limit;
    rolpassword text;
    rolvaliduntil timestamptz;
}

relation! {
    PG_ROLES = 12000 "pg_roles", |s| for role in s.objects::<Role>("oid");
    rolname name = &*role.name;
    rolsuper bool = role.superuser;
    rolinherit bool = role.inherit;
    rolcreaterole bool = role.create_role;
    rolcreatedb bool = role.create_database;
    rolcanlogin bool = role.login;
    rolreplication bool = role.replication;
    rolconnlimit int4 = role.connection_limit;
    rolpassword text = HIDDEN_PASSWORD;
    rolvaliduntil timestamptz;
    rolbypassrls bool = role.bypass_row_security;
    rolconfig _text = assignments(&role.settings);
    oid oid = role.oid;
}

relation! {
    PG_USER = 12014 "pg_user", |s| for role in s.objects::<Role>("usesysid").into_iter().filter(|role| role.login);
    usename name = &*role.name;
    usesysid oid = role.oid;
    usecreatedb bool = role.create_database;
    usesuper bool = role.superuser;
    userepl bool = role.replication;
    usebypassrls bool = role.bypass_row_security;
    passwd text = HIDDEN_PASSWORD;
    valuntil timestamptz;
    useconfig _text = assignments(&role.settings);
}

relation! {
    PG_DB_ROLE_SETTING = 2964 "pg_db_role_setting", |s| for (database, role, settings) in
        s.catalog.all::<Database>().map(|database| (database.oid, 0, &database.settings))
            .chain(s.catalog.all::<Role>().map(|role| (0, role.oid, &role.settings)))
            .filter(|(_, _, settings)| !settings.is_empty());
    setdatabase oid = database;
    setrole oid = role;
    setconfig _text = assignments(settings);
}

/// What PostgreSQL grants on `public` at first. `pg_dump` writes out any difference from it.
fn public_privileges(scope: &Scope, public: &Schema) -> Value {
    let owner = spatedb_parser::quote_ident(scope.role_name(public.owner).unwrap_or_default());
    Value::array([format!("{owner}=UC/{owner}"), format!("=U/{owner}")])
}

relation! {
    PG_NAMESPACE = 2615 "pg_namespace", |s| for schema in s.objects::<Schema>("oid");
    oid oid = schema.oid;
    nspname name = &*schema.name;
    nspowner oid = schema.owner;
    nspacl _aclitem = (schema.oid == oid::PUBLIC).then(|| public_privileges(s, schema));
}

relation! {
    PG_TABLESPACE = 1213 "pg_tablespace", |_s| for (oid, name) in [(DEFAULT_TABLESPACE, "pg_default"), (1664, "pg_global")];
    oid oid = oid;
    spcname name = name;
    spcowner oid = oid::SUPERUSER;
    spcacl _aclitem;
    spcoptions _text;
}
