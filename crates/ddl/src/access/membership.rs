//! `GRANT` and `REVOKE` of roles.
//!
//! Every grant is the first superuser's, or is by a member who holds the role `WITH ADMIN OPTION` through a chain of
//! such grants. Changes to one role's members take turns, under its lock.

use spatedb_catalog::{Catalog, Membership, Oid, Role, denied, oid};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast;

use super::list::dependent_privileges;
use crate::context::Context;
use crate::drop::Behavior;
use crate::options;

/// What a statement says of a membership's options.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Options {
    pub admin: Option<bool>,
    pub inherit: Option<bool>,
    pub set: Option<bool>,
}

impl Options {
    fn over(self, old: Membership) -> Membership {
        let Self { admin, inherit, set } = self;
        Membership {
            admin: admin.unwrap_or(old.admin),
            inherit: inherit.unwrap_or(old.inherit),
            set: set.unwrap_or(old.set),
            ..old
        }
    }
}

pub(super) fn run(cx: &mut Context, statement: &ast::GrantRole) -> Result<()> {
    let mut options = Options::default();
    for option in &statement.options {
        *match option.name.as_str() {
            "admin" => &mut options.admin,
            "inherit" => &mut options.inherit,
            "set" => &mut options.set,
            other => return Err(error!(SYNTAX_ERROR, "unrecognized role option \"{other}\"").at(option.at)),
        } = Some(options::boolean(option)?);
    }
    let named_grantor = statement.granted_by.as_ref().map(|role| cx.role(role)).transpose()?;
    let members = cx.roles(&statement.members)?;
    for name in &statement.roles {
        let role = cx.role(&ast::RoleSpec::Named(name.clone()))?;
        let grantor = authorize(cx, role, named_grantor, if statement.revoke { "revoke" } else { "grant" })?;
        for &member in &members {
            match statement.revoke {
                true => revoke(cx, role, member, grantor, options, Behavior::new(statement.cascade))?,
                false => grant(cx, role, member, grantor, options)?,
            }
        }
    }
    Ok(())
}

/// Locks the role, and returns the grantor.
pub(super) fn authorize(cx: &mut Context, role: Oid, named: Option<Oid>, verb: &str) -> Result<Oid> {
    find_grantor(cx, role, named, verb)?;
    cx.lock_object::<Role>(role, LockMode::Exclusive)?;
    find_grantor(cx, role, named, verb)
}

fn find_grantor(cx: &Context, role: Oid, named: Option<Oid>, verb: &str) -> Result<Oid> {
    let (catalog, user, is_grant) = (cx.catalog(), cx.host.current_role(), verb == "grant");
    let name = catalog.role_name(role);
    if is_grant && role == oid::DATABASE_OWNER {
        return Err(error!(FEATURE_NOT_SUPPORTED, "role \"{name}\" cannot have explicit members"));
    }
    let refusal = denied(format!("permission denied to {verb} role \"{name}\""));
    if catalog.is_superuser(role) && !cx.is_superuser() {
        let detail = format!("Only roles with the SUPERUSER attribute may {verb} roles with the SUPERUSER attribute.");
        return Err(refusal.detail(detail));
    }
    let refusal = refusal.detail(format!("Only roles with the ADMIN option on role \"{name}\" may {verb} this role."));
    let Some(grantor) = named.filter(|_| catalog.is_admin_of(user, role)) else {
        let admin = catalog.admin_among(&catalog.inherited_roles(user), role);
        return if cx.is_superuser() { Ok(oid::SUPERUSER) } else { admin.ok_or(refusal) };
    };
    let (by, grantor_name) = (if is_grant { "as" } else { "granted by" }, catalog.role_name(grantor));
    let detail = if !catalog.has_privileges_of(user, grantor) {
        format!("Only roles with privileges of role \"{grantor_name}\" may {verb} privileges {by} this role.")
    } else if is_grant && !administrators(&catalog, role, None).contains(&grantor) {
        format!("The grantor must have the ADMIN option on role \"{name}\".")
    } else {
        return Ok(grantor);
    };
    Err(denied(format!("permission denied to {verb} privileges {by} role \"{grantor_name}\"")).detail(detail))
}

/// Each grant of a role, with its member.
fn grants(catalog: &Catalog, role: Oid) -> impl Iterator<Item = (Oid, Membership)> {
    let all = catalog.all::<Role>().flat_map(|member| member.member_of.iter().map(|grant| (member.oid, *grant)));
    all.filter(move |(_, grant)| grant.role == role)
}

/// Those who can be grantors of the role, or could be without one of them.
fn administrators(catalog: &Catalog, role: Oid, without: Option<Oid>) -> Vec<Oid> {
    let links: Vec<_> =
        grants(catalog, role).filter(|&(member, grant)| grant.admin && Some(member) != without).collect();
    let mut found = vec![oid::SUPERUSER];
    while let Some(&(next, _)) =
        links.iter().find(|(member, grant)| found.contains(&grant.grantor) && !found.contains(member))
    {
        found.push(next);
    }
    found
}

pub(super) fn grant(cx: &mut Context, role: Oid, member: Oid, grantor: Oid, options: Options) -> Result<()> {
    let definition = cx.lock_object::<Role>(member, LockMode::Exclusive)?;
    let catalog = cx.catalog();
    let [role_name, member_name, grantor_name] = [role, member, grantor].map(|oid| catalog.role_name(oid));
    if member == oid::DATABASE_OWNER {
        return Err(error!(FEATURE_NOT_SUPPORTED, "role \"{member_name}\" cannot be a member of any role"));
    }
    if catalog.roles_reached(role, |_| true).contains(&member) {
        return Err(error!(INVALID_GRANT_OPERATION, "role \"{role_name}\" is a member of role \"{member_name}\""));
    }
    if options.admin == Some(true) && !administrators(&catalog, role, Some(member)).contains(&grantor) {
        return Err(error!(INVALID_GRANT_OPERATION, "ADMIN option cannot be granted back to your own grantor"));
    }
    match find(&definition, role, grantor) {
        Some(old) if options.over(old) == old => {
            cx.notice(format!(
                "role \"{member_name}\" has already been granted membership in role \"{role_name}\" by role \"{grantor_name}\""
            ));
            Ok(())
        }
        Some(old) => replace(cx, member, old, Some(options.over(old)), Behavior::Restrict),
        None => {
            let plain =
                Membership { oid: cx.new_oid()?, role, grantor, admin: false, inherit: definition.inherit, set: true };
            cx.update(member, |member: &mut Role| member.member_of.push(options.over(plain)))
        }
    }
}

fn revoke(cx: &mut Context, role: Oid, member: Oid, grantor: Oid, options: Options, behavior: Behavior) -> Result<()> {
    let Some(old) = find(&*cx.lock_object(member, LockMode::Exclusive)?, role, grantor) else {
        let catalog = cx.catalog();
        let [role, member, grantor] = [role, member, grantor].map(|oid| catalog.role_name(oid));
        cx.host.send_warning(error!(
            WARNING,
            "role \"{member}\" has not been granted membership in role \"{role}\" by role \"{grantor}\""
        ));
        return Ok(());
    };
    replace(cx, member, old, (options != Options::default()).then(|| options.over(old)), behavior)
}

fn find(member: &Role, role: Oid, grantor: Oid) -> Option<Membership> {
    member.member_of.iter().copied().find(|grant| (grant.role, grant.grantor) == (role, grantor))
}

/// Changes or removes a grant, and then removes those that rested on it.
pub(super) fn replace(
    cx: &mut Context,
    member: Oid,
    old: Membership,
    new: Option<Membership>,
    behavior: Behavior,
) -> Result<()> {
    cx.update(member, |member: &mut Role| {
        member.member_of.retain(|grant| grant.oid != old.oid);
        member.member_of.extend(new);
    })?;
    let catalog = cx.catalog();
    let grantors = administrators(&catalog, old.role, None);
    for (member, orphan) in grants(&catalog, old.role).filter(|(_, grant)| !grantors.contains(&grant.grantor)) {
        if behavior == Behavior::Restrict {
            return Err(dependent_privileges());
        }
        cx.update(member, |member: &mut Role| member.member_of.retain(|grant| grant.oid != orphan.oid))?;
    }
    Ok(())
}
