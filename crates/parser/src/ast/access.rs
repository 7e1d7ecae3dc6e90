//! Roles and privileges.

use super::{Ident, NamedOption, Object};

#[derive(Clone, Debug, PartialEq)]
pub enum RoleSpec {
    Named(String),
    /// Also `CURRENT_ROLE`.
    CurrentUser,
    SessionUser,
    Public,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    /// `CREATE USER` is translated into a role with `Login(true)`, unless it says otherwise.
    CreateRole {
        name: String,
        options: Vec<RoleOption>,
    },
    AlterRole {
        role: RoleSpec,
        options: Vec<RoleOption>,
    },
    DropRole {
        roles: Vec<RoleSpec>,
        if_exists: bool,
    },
    Grant(Grant),
    GrantRole(GrantRole),
    AlterDefaultPrivileges {
        roles: Vec<RoleSpec>,
        schemas: Vec<String>,
        grant: Grant,
    },
    DropOwned {
        roles: Vec<RoleSpec>,
        cascade: bool,
    },
    ReassignOwned {
        roles: Vec<RoleSpec>,
        to: RoleSpec,
    },
}

/// The parser has checked that no option is given twice.
#[derive(Clone, Debug, PartialEq)]
pub enum RoleOption {
    Superuser(bool),
    CreateDatabase(bool),
    CreateRole(bool),
    Inherit(bool),
    Login(bool),
    Replication(bool),
    BypassRowSecurity(bool),
    ConnectionLimit(i64),
    Password(Option<String>),
    ValidUntil(String),
    InRoles(Vec<RoleSpec>),
    Members(Vec<RoleSpec>),
    Admins(Vec<RoleSpec>),
}

/// GRANT or REVOKE of privileges.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub revoke: bool,
    pub privileges: Vec<Privilege>,
    pub target: GrantTarget,
    pub grantees: Vec<RoleSpec>,
    /// `WITH GRANT OPTION`, or `REVOKE GRANT OPTION FOR`.
    pub grant_option: bool,
    pub granted_by: Option<RoleSpec>,
    pub cascade: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Privilege {
    /// In lower case; absent for `ALL`.
    pub name: Option<String>,
    pub columns: Vec<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GrantTarget {
    Objects(Vec<Object>),
    /// `ALL TABLES IN SCHEMA a, b`
    AllInSchemas(ObjectClass, Vec<String>),
    /// The objects to come, in ALTER DEFAULT PRIVILEGES.
    Future(ObjectClass),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectClass {
    Tables,
    Sequences,
    Functions,
    Types,
    Schemas,
}

/// GRANT or REVOKE of membership.
#[derive(Clone, Debug, PartialEq)]
pub struct GrantRole {
    pub revoke: bool,
    pub roles: Vec<String>,
    pub members: Vec<RoleSpec>,
    /// `admin`, `inherit` and `set`, each `true` or `false`. `REVOKE ADMIN OPTION FOR` is `admin false`.
    pub options: Vec<NamedOption>,
    pub granted_by: Option<RoleSpec>,
    pub cascade: bool,
}
