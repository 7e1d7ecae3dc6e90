//! Creating, altering and dropping roles.

use spatedb_catalog::{Database, Oid, Role, denied, oid};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{RoleOption, RoleSpec};
use spatedb_password::Verifier;
use spatedb_types::{Type, Value};

use super::membership::{self, Options};
use super::owned;
use crate::context::Context;
use crate::lookup;
use crate::rights::{controls, may_create_roles};

pub(super) fn create(cx: &mut Context, name: &str, options: &[RoleOption]) -> Result<()> {
    let refuse = |detail: String| Err(denied("permission denied to create role").detail(detail));
    if !may_create_roles(cx) {
        return refuse("Only roles with the CREATEROLE attribute may create roles.".into());
    }
    if let Some((attribute, _)) = options.iter().filter_map(|option| lacked_attribute(cx, option)).find(|found| found.1)
    {
        return refuse(format!(
            "Only roles with the {attribute} attribute may create roles with the {attribute} attribute."
        ));
    }
    require_free(cx, name)?;
    let mut role = Role::new(cx.new_oid()?, name);
    options.iter().try_for_each(|option| apply(cx, &mut role, option))?;
    let oid = role.oid;
    cx.create(role)?;
    if !cx.is_superuser() {
        let control = Options { admin: Some(true), inherit: Some(false), set: Some(false) };
        membership::grant(cx, oid, cx.host.current_role(), oid::SUPERUSER, control)?;
    }
    options.iter().try_for_each(|option| add_memberships(cx, oid, option))
}

pub(super) fn alter(cx: &mut Context, role: &RoleSpec, options: &[RoleOption]) -> Result<()> {
    let oid = alterable(cx, role)?;
    let refusal = |detail: String| denied("permission denied to alter role").detail(detail);
    for option in options {
        match (option, lacked_attribute(cx, option)) {
            (RoleOption::Members(_), _) => {}
            (RoleOption::Password(_), _) if oid == cx.host.current_role() => {}
            (RoleOption::Password(_), _) if !controls(cx, oid) => {
                return Err(refusal(
                    "To change another role's password, the current user must have the CREATEROLE attribute and the \
                     ADMIN option on the role."
                        .into(),
                ));
            }
            (_, Some((attribute, _))) if attribute == "SUPERUSER" || controls(cx, oid) => {
                return Err(refusal(format!(
                    "Only roles with the {attribute} attribute may change the {attribute} attribute."
                )));
            }
            _ => require_control(cx, oid, "alter")?,
        }
    }
    let mut role: Role = cx.draft(oid)?;
    options.iter().try_for_each(|option| apply(cx, &mut role, option))?;
    if oid == oid::SUPERUSER && !role.superuser {
        return Err(error!(FEATURE_NOT_SUPPORTED, "permission denied to alter role")
            .detail("The bootstrap superuser must have the SUPERUSER attribute."));
    }
    cx.update(oid, |old| *old = role)?;
    options.iter().try_for_each(|option| add_memberships(cx, oid, option))
}

/// The role of an `ALTER ROLE ... SET`, which is locked against being dropped.
pub(crate) fn for_settings(cx: &mut Context, role: &RoleSpec) -> Result<Oid> {
    let oid = alterable(cx, role)?;
    if oid != cx.host.current_role() {
        require_control(cx, oid, "alter")?;
    }
    cx.lock_object::<Role>(oid, LockMode::AccessShare).map(|_| oid)
}

pub(crate) fn rename(cx: &mut Context, name: &str, new_name: &str) -> Result<()> {
    let oid = cx.role(&RoleSpec::Named(name.to_owned()))?;
    if let Some((which, _)) = own_roles(cx).into_iter().rev().find(|&(_, own)| own == oid) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "{which} user cannot be renamed"));
    }
    check_name(name)?;
    require_free(cx, new_name)?;
    require_control(cx, oid, "rename")?;
    cx.update(oid, |role: &mut Role| role.name = new_name.into())
}

pub(super) fn drop(cx: &mut Context, roles: &[RoleSpec], if_exists: bool) -> Result<()> {
    if !may_create_roles(cx) {
        return Err(denied("permission denied to drop role").detail(
            "Only roles with the CREATEROLE attribute and the ADMIN option on the target roles may drop roles.",
        ));
    }
    let mut doomed = Vec::new();
    for role in roles {
        if !matches!(role, RoleSpec::Named(_)) {
            return Err(error!(INVALID_PARAMETER_VALUE, "cannot use special role specifier in DROP ROLE"));
        }
        let oid = match cx.role(role) {
            Err(error) if lookup::is_missing(&error) => {
                cx.skip_or_fail(if_exists, error)?;
                continue;
            }
            found => found?,
        };
        if let Some((which, _)) = own_roles(cx).into_iter().find(|&(_, own)| own == oid) {
            return Err(error!(OBJECT_IN_USE, "{which} user cannot be dropped"));
        }
        require_control(cx, oid, "drop")?;
        // This waits for the transactions that have made something refer to the role, and keeps out any more.
        let role = cx.lock_object::<Role>(oid, LockMode::AccessExclusive)?;
        if oid < oid::FIRST_USER {
            let name = &role.name;
            return Err(error!(
                DEPENDENT_OBJECTS_STILL_EXIST,
                "cannot drop role {name} because it is required by the database system"
            ));
        }
        doomed.push(role);
    }
    doomed.iter().try_for_each(|role| detach(cx, role.oid))?;
    for role in doomed {
        owned::require_unneeded(cx, &role)?;
        cx.remove(role.oid)?;
    }
    Ok(())
}

/// Removes what goes with a role: its members, its own memberships, and its settings.
fn detach(cx: &mut Context, role: Oid) -> Result<()> {
    let catalog = cx.catalog();
    cx.update(role, |role: &mut Role| role.member_of.clear())?;
    for member in catalog.all::<Role>().filter(|member| member.member_of.iter().any(|grant| grant.role == role)) {
        cx.update(member.oid, |member: &mut Role| member.member_of.retain(|grant| grant.role != role))?;
    }
    for database in catalog.all::<Database>().filter(|database| database.role_settings.iter().any(|set| set.0 == role))
    {
        cx.update(database.oid, |database: &mut Database| database.role_settings.retain(|set| set.0 != role))?;
    }
    Ok(())
}

fn own_roles(cx: &Context) -> [(&'static str, Oid); 2] {
    [("current", cx.host.current_role()), ("session", cx.host.session_role())]
}

fn require_control(cx: &Context, role: Oid, verb: &str) -> Result<()> {
    let catalog = cx.catalog();
    let detail = if catalog.is_superuser(role) && !cx.is_superuser() {
        format!("Only roles with the SUPERUSER attribute may {verb} roles with the SUPERUSER attribute.")
    } else if !controls(cx, role) {
        let name = catalog.role_name(role);
        format!(
            "Only roles with the CREATEROLE attribute and the ADMIN option on role \"{name}\" may {verb} this role."
        )
    } else {
        return Ok(());
    };
    Err(denied(format!("permission denied to {verb} role")).detail(detail))
}

fn alterable(cx: &Context, role: &RoleSpec) -> Result<Oid> {
    if let RoleSpec::Named(name) = role {
        check_name(name).map_err(|error| error.detail("Cannot alter reserved roles."))?;
    }
    let oid = cx.role(role)?;
    if cx.catalog().is_superuser(oid) {
        require_control(cx, oid, "alter")?;
    }
    Ok(oid)
}

/// The attribute that an option sets, and to what, if it is one that the current role must have and has not.
fn lacked_attribute(cx: &Context, option: &RoleOption) -> Option<(&'static str, bool)> {
    let (name, on, has): (_, _, fn(&Role) -> bool) = match *option {
        RoleOption::Superuser(on) => ("SUPERUSER", on, |_| false),
        RoleOption::CreateDatabase(on) => ("CREATEDB", on, |user| user.create_database),
        RoleOption::Replication(on) => ("REPLICATION", on, |user| user.replication),
        RoleOption::BypassRowSecurity(on) => ("BYPASSRLS", on, |user| user.bypass_row_security),
        _ => return None,
    };
    (!cx.catalog().role(cx.host.current_role()).is_some_and(|user| user.superuser || has(user))).then_some((name, on))
}

fn check_name(name: &str) -> Result<()> {
    if name.starts_with("pg_") {
        return Err(error!(RESERVED_NAME, "role name \"{name}\" is reserved")
            .detail("Role names starting with \"pg_\" are reserved."));
    }
    Ok(())
}

fn require_free(cx: &Context, name: &str) -> Result<()> {
    check_name(name)?;
    cx.catalog().role_named(name).map_or(Ok(()), |_| Err(error!(DUPLICATE_OBJECT, "role \"{name}\" already exists")))
}

fn apply(cx: &mut Context, role: &mut Role, option: &RoleOption) -> Result<()> {
    match *option {
        RoleOption::Superuser(on) => role.superuser = on,
        RoleOption::CreateDatabase(on) => role.create_database = on,
        RoleOption::CreateRole(on) => role.create_role = on,
        RoleOption::Inherit(on) => role.inherit = on,
        RoleOption::Login(on) => role.login = on,
        RoleOption::Replication(on) => role.replication = on,
        RoleOption::BypassRowSecurity(on) => role.bypass_row_security = on,
        RoleOption::ConnectionLimit(limit) => {
            let valid = i32::try_from(limit).ok().filter(|&limit| limit >= -1);
            role.connection_limit =
                valid.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid connection limit: {limit}"))?;
        }
        RoleOption::Password(None) => role.password = None,
        RoleOption::Password(Some(ref password)) => role.password = verifier(cx, password)?,
        RoleOption::ValidUntil(ref text) => {
            if let Value::TimestampTz(end) = spatedb_types::read_text(text, Type::TIMESTAMPTZ, cx.host)? {
                role.valid_until = Some(end);
            }
        }
        RoleOption::InRoles(_) | RoleOption::Members(_) | RoleOption::Admins(_) => {}
    }
    Ok(())
}

/// What is stored for a password, which the client may have hashed itself.
fn verifier(cx: &mut Context, password: &str) -> Result<Option<String>> {
    if password.strip_prefix("md5").is_some_and(|hash| hash.len() == 32 && hash.bytes().all(|c| c.is_ascii_hexdigit()))
    {
        return Err(
            Error::unsupported("an MD5 password").hint("Set the password again, or give its SCRAM-SHA-256 form.")
        );
    }
    let hashed = Verifier::parse(password);
    if hashed.as_ref().map_or(password.is_empty(), |hashed| hashed.accepts("")) {
        cx.notice("empty string is not a valid password, clearing password".into());
        return Ok(None);
    }
    Ok(Some(hashed.map_or_else(|| Verifier::new(password, cx.host.scram_iterations()), Ok)?.to_string()))
}

fn add_memberships(cx: &mut Context, role: Oid, option: &RoleOption) -> Result<()> {
    let (RoleOption::InRoles(others) | RoleOption::Members(others) | RoleOption::Admins(others)) = option else {
        return Ok(());
    };
    let options = Options { admin: matches!(option, RoleOption::Admins(_)).then_some(true), ..Options::default() };
    for other in cx.roles(others)? {
        let (group, member) = if matches!(option, RoleOption::InRoles(_)) { (other, role) } else { (role, other) };
        let grantor = membership::authorize(cx, group, None, "grant")?;
        membership::grant(cx, group, member, grantor, options)?;
    }
    Ok(())
}
