//! Databases, roles and schemas.

use serde::{Deserialize, Serialize};

use crate::Oid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Database {
    pub oid: Oid,
    pub name: String,
    pub owner: Oid,
    pub is_template: bool,
    pub allow_connections: bool,
    /// -1 for none.
    pub connection_limit: i32,
    /// `ALTER DATABASE ... SET`, as names and values.
    pub settings: Vec<(String, String)>,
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
    /// `ALTER ROLE ... SET`, as names and values.
    pub settings: Vec<(String, String)>,
    pub comment: Option<String>,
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
    pub comment: Option<String>,
}

impl Schema {
    pub fn new(oid: Oid, name: impl Into<String>, owner: Oid) -> Self {
        Self { oid, name: name.into(), owner, temporary: false, comment: None }
    }
}
