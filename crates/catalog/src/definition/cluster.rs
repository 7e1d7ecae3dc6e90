//! Databases, roles and schemas.

use serde::{Deserialize, Serialize};

use crate::{Acl, DefaultAcl, Oid};

/// Names and values.
pub type StoredSettings = Vec<(String, String)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Database {
    pub oid: Oid,
    pub name: String,
    pub owner: Oid,
    pub is_template: bool,
    pub allow_connections: bool,
    /// -1 for none.
    pub connection_limit: i32,
    /// `ALTER DATABASE ... SET`
    pub settings: StoredSettings,
    /// `ALTER ROLE ... IN DATABASE ... SET`
    #[serde(default)]
    pub role_settings: Vec<(Oid, StoredSettings)>,
    #[serde(default)]
    pub acl: Option<Acl>,
    #[serde(default)]
    pub default_acls: Vec<DefaultAcl>,
    pub comment: Option<String>,
}

impl Database {
    pub fn new(oid: Oid, name: impl Into<String>, owner: Oid) -> Self {
        Self {
            oid,
            name: name.into(),
            owner,
            is_template: false,
            allow_connections: true,
            connection_limit: -1,
            settings: Vec::new(),
            role_settings: Vec::new(),
            acl: None,
            default_acls: Vec::new(),
            comment: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Role {
    pub oid: Oid,
    pub name: String,
    pub superuser: bool,
    pub inherit: bool,
    pub create_role: bool,
    pub create_database: bool,
    pub login: bool,
    pub replication: bool,
    pub bypass_row_security: bool,
    /// -1 for none.
    pub connection_limit: i32,
    /// A SCRAM verifier, as `pg_authid` shows it.
    #[serde(default)]
    pub password: Option<String>,
    /// When the password expires, as a `timestamptz`.
    #[serde(default)]
    pub valid_until: Option<i64>,
    #[serde(default)]
    pub member_of: Vec<Membership>,
    /// `ALTER ROLE ... SET`
    pub settings: StoredSettings,
    pub comment: Option<String>,
}

/// One grant of a role to a member, which may have several from different grantors.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Membership {
    pub oid: Oid,
    pub role: Oid,
    pub grantor: Oid,
    /// Whether the member may grant the role to others, and alter or drop it.
    pub admin: bool,
    /// Whether the member has the role's privileges.
    pub inherit: bool,
    /// Whether the member may `SET ROLE` to it.
    pub set: bool,
}

impl Role {
    /// A role that may do nothing special, not even log in.
    pub fn new(oid: Oid, name: impl Into<String>) -> Self {
        Self {
            oid,
            name: name.into(),
            superuser: false,
            inherit: true,
            create_role: false,
            create_database: false,
            login: false,
            replication: false,
            bypass_row_security: false,
            connection_limit: -1,
            password: None,
            valid_until: None,
            member_of: Vec::new(),
            settings: Vec::new(),
            comment: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    pub oid: Oid,
    pub name: String,
    pub owner: Oid,
    /// Whether it holds one connection's temporary objects, and goes when that does.
    pub temporary: bool,
    #[serde(default)]
    pub acl: Option<Acl>,
    #[serde(default)]
    pub default_acls: Vec<DefaultAcl>,
    pub comment: Option<String>,
}

impl Schema {
    pub fn new(oid: Oid, name: impl Into<String>, owner: Oid) -> Self {
        Self { oid, name: name.into(), owner, temporary: false, acl: None, default_acls: Vec::new(), comment: None }
    }
}
