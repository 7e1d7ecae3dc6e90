//! Roles and privileges: the statements that change them, and what the other statements ask of them.

pub(crate) mod defaults;
mod grant;
mod list;
mod membership;
mod owned;
pub(crate) mod role;

use spatedb_error::Result;
use spatedb_parser::ast::Access;

use crate::context::Context;
use crate::drop::Behavior;

pub(crate) fn run(cx: &mut Context, statement: &Access) -> Result<()> {
    match statement {
        Access::CreateRole { name, options } => role::create(cx, name, options),
        Access::AlterRole { role, options } => role::alter(cx, role, options),
        Access::DropRole { roles, if_exists } => role::drop(cx, roles, *if_exists),
        Access::Grant(grant) => grant::run(cx, grant),
        Access::GrantRole(grant) => membership::run(cx, grant),
        Access::AlterDefaultPrivileges { roles, schemas, grant } => defaults::alter(cx, roles, schemas, grant),
        Access::DropOwned { roles, cascade } => owned::drop(cx, roles, Behavior::new(*cascade)),
        Access::ReassignOwned { roles, to } => owned::reassign(cx, roles, to),
    }
}
