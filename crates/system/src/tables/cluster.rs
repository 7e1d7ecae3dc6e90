//! Databases, roles, schemas and tablespaces.

use spatedb_catalog::{AclKind, Database, Role, Schema};

use super::*;

pub(super) const ALL: &[SystemRelation] = &[
    PG_DATABASE,
    PG_AUTHID,
    PG_ROLES,
    PG_USER,
    PG_SHADOW,
    PG_GROUP,
    PG_AUTH_MEMBERS,
    PG_DEFAULT_ACL,
    PG_DB_ROLE_SETTING,
    PG_NAMESPACE,
    PG_TABLESPACE,
];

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
    datacl _aclitem = s.stored_acl(database.oid);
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
    rolpassword text = role.password.as_deref();
    rolvaliduntil timestamptz = role.valid_until.map(Value::TimestampTz);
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
    rolvaliduntil timestamptz = role.valid_until.map(Value::TimestampTz);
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
    valuntil timestamptz = role.valid_until.map(Value::TimestampTz);
    useconfig _text = assignments(&role.settings);
}

relation! {
    PG_SHADOW = 12005 "pg_shadow", |s| for role in s.objects::<Role>("usesysid").into_iter().filter(|role| role.login);
    usename name = &*role.name;
    usesysid oid = role.oid;
    usecreatedb bool = role.create_database;
    usesuper bool = role.superuser;
    userepl bool = role.replication;
    usebypassrls bool = role.bypass_row_security;
    passwd text = role.password.as_deref();
    valuntil timestamptz = role.valid_until.map(Value::TimestampTz);
    useconfig _text = assignments(&role.settings);
}

relation! {
    PG_GROUP = 12010 "pg_group", |s| for group in s.objects::<Role>("grosysid").into_iter().filter(|role| !role.login);
    groname name = &*group.name;
    grosysid oid = group.oid;
    grolist _oid = Value::array(s.catalog.all::<Role>()
        .filter(|member| member.member_of.iter().any(|grant| grant.role == group.oid))
        .map(|member| member.oid));
}

relation! {
    PG_AUTH_MEMBERS = 1261 "pg_auth_members", |s| for (member, grant) in s.objects::<Role>("member").into_iter()
        .flat_map(|member| member.member_of.iter().map(|grant| (member.oid, grant)));
    oid oid = grant.oid;
    roleid oid = grant.role;
    member oid = member;
    grantor oid = grant.grantor;
    admin_option bool = grant.admin;
    inherit_option bool = grant.inherit;
    set_option bool = grant.set;
}

relation! {
    PG_DEFAULT_ACL = 826 "pg_default_acl", |s| for (schema, entry) in
        s.catalog.database().default_acls.iter().map(|entry| (0, entry)).chain(s.catalog.all::<Schema>()
            .flat_map(|schema| schema.default_acls.iter().map(|entry| (schema.oid, entry))));
    oid oid = entry.oid;
    defaclrole oid = entry.role;
    defaclnamespace oid = schema;
    defaclobjtype char = match entry.kind {
        AclKind::Sequence => "S",
        AclKind::Function => "f",
        AclKind::Type => "T",
        AclKind::Schema => "n",
        _ => "r",
    };
    defaclacl _aclitem = s.acl(&entry.acl);
}

relation! {
    PG_DB_ROLE_SETTING = 2964 "pg_db_role_setting", |s| for (database, role, settings) in
        s.catalog.all::<Database>().map(|database| (database.oid, 0, &database.settings))
            .chain(s.catalog.all::<Role>().map(|role| (0, role.oid, &role.settings)))
            .chain(s.catalog.all::<Database>()
                .flat_map(|database| database.role_settings.iter().map(|(role, settings)| (database.oid, *role, settings))))
            .filter(|(_, _, settings)| !settings.is_empty());
    setdatabase oid = database;
    setrole oid = role;
    setconfig _text = assignments(settings);
}

relation! {
    PG_NAMESPACE = 2615 "pg_namespace", |s| for schema in s.objects::<Schema>("oid");
    oid oid = schema.oid;
    nspname name = &*schema.name;
    nspowner oid = schema.owner;
    nspacl _aclitem = s.stored_acl(schema.oid);
}

relation! {
    PG_TABLESPACE = 1213 "pg_tablespace", |_s| for (oid, name) in [(DEFAULT_TABLESPACE, "pg_default"), (1664, "pg_global")];
    oid oid = oid;
    spcname name = name;
    spcowner oid = oid::SUPERUSER;
    spcacl _aclitem;
    spcoptions _text;
}
