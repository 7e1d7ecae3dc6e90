//! What `GRANT` and `REVOKE` do to one access control list.

use spatedb_catalog::{Acl, AclItem, AclKind, Catalog, Oid, Privileges, oid};
use spatedb_error::{Error, Result};
use spatedb_parser::ast;

use crate::context::Context;
use crate::drop::Behavior;

/// A statement, less its objects and its privileges.
pub(super) struct Edit {
    pub revoke: bool,
    pub grant_option: bool,
    pub behavior: Behavior,
    pub grantees: Vec<Oid>,
}

impl Edit {
    pub fn new(cx: &Context, statement: &ast::Grant) -> Result<Self> {
        let grantee =
            |role: &ast::RoleSpec| if *role == ast::RoleSpec::Public { Ok(oid::EVERYONE) } else { cx.role(role) };
        let grantees = statement.grantees.iter().map(grantee).collect::<Result<Vec<_>>>()?;
        let &ast::Grant { revoke, grant_option, cascade, .. } = statement;
        if grant_option && !revoke && grantees.contains(&oid::EVERYONE) {
            return Err(error!(INVALID_GRANT_OPERATION, "grant options can only be granted to roles"));
        }
        Ok(Self { revoke, grant_option, behavior: Behavior::new(cascade), grantees })
    }

    pub fn apply(&self, list: &mut List<'_>, grantor: Oid, privileges: Privileges) -> Result<()> {
        for &grantee in &self.grantees {
            let plain = AclItem::new(grantee, grantor, privileges);
            match (self.revoke, self.grant_option) {
                (false, false) => list.acl.add(plain),
                (false, true) => list.add_option(AclItem { grantable: privileges, ..plain })?,
                (true, false) => list.remove(plain, self.behavior)?,
                (true, true) => list
                    .remove(AclItem { privileges: Privileges::NONE, grantable: privileges, ..plain }, self.behavior)?,
            }
        }
        Ok(())
    }
}

/// One of a statement's privileges, which must suit one of the kinds. `None` is `ALL`.
pub(super) fn privilege(written: &ast::Privilege, allowed: Privileges, noun: &str) -> Result<Option<Privileges>> {
    let Some(name) = &written.name else { return Ok(None) };
    let found =
        Privileges::named(name).ok_or_else(|| error!(SYNTAX_ERROR, "unrecognized privilege type \"{name}\""))?;
    if allowed.contains(found) { Ok(Some(found)) } else { Err(unsuitable(found, noun)) }
}

pub(super) fn unsuitable(privileges: Privileges, noun: &str) -> Error {
    let keyword = privileges.members().next().map_or("", |(_, keyword, _)| keyword).replace("TEMPORARY", "TEMP");
    error!(INVALID_GRANT_OPERATION, "invalid privilege type {keyword} for {noun}")
}

pub(super) fn kind_of(class: ast::ObjectClass) -> (AclKind, &'static str) {
    match class {
        ast::ObjectClass::Tables => (AclKind::Table, "relation"),
        ast::ObjectClass::Sequences => (AclKind::Sequence, "sequence"),
        ast::ObjectClass::Functions => (AclKind::Function, "function"),
        ast::ObjectClass::Types => (AclKind::Type, "type"),
        ast::ObjectClass::Schemas => (AclKind::Schema, "schema"),
    }
}

pub(super) fn dependent_privileges() -> Error {
    error!(DEPENDENT_OBJECTS_STILL_EXIST, "dependent privileges exist").hint("Use CASCADE to revoke them too.")
}

/// A list that is being changed. Every grant in it stays backed by a chain of grant options that starts at the owner.
#[derive(Clone)]
pub(super) struct List<'a> {
    pub catalog: &'a Catalog,
    pub owner: Oid,
    pub acl: Acl,
}

impl List<'_> {
    /// As whom a role grants, and which of the privileges it can. An owner's and a superuser's grants are the owner's.
    pub fn best_grantor(&self, role: Oid, wanted: Privileges) -> (Oid, Privileges) {
        if self.catalog.is_superuser(role) {
            return (self.owner, wanted);
        }
        let mut best = (role, Privileges::NONE);
        for candidate in self.catalog.inherited_roles(role) {
            let options = if candidate == self.owner { wanted } else { self.acl.granted_to(&[candidate]).1 & wanted };
            if options.members().count() > best.1.members().count() {
                best = (candidate, options);
            }
        }
        best
    }

    /// Takes out what a role was granted, and all that rests on it.
    pub fn remove_role(&mut self, role: Oid) -> Result<()> {
        while let Some(&item) = self.acl.0.iter().find(|item| item.grantee == role || item.grantor == role) {
            self.remove(item, Behavior::Cascade)?;
        }
        Ok(())
    }

    /// Those of the privileges that the role may not pass on.
    fn lacking(&self, role: Oid, privileges: Privileges) -> Privileges {
        let roles = self.catalog.inherited_roles(role);
        if roles.contains(&self.owner) { Privileges::NONE } else { privileges - self.acl.granted_to(&roles).1 }
    }

    /// Two roles must not hold an option each by the other's grant alone, since no `REVOKE` would reach it.
    fn add_option(&mut self, new: AclItem) -> Result<()> {
        let mut without = self.clone();
        for item in self.acl.0.iter().filter(|item| item.grantee == new.grantee) {
            without.remove(*item, Behavior::Cascade)?;
        }
        if !(without.lacking(new.grantor, new.grantable) - self.lacking(new.grantor, new.grantable)).is_empty() {
            return Err(error!(INVALID_GRANT_OPERATION, "grant options cannot be granted back to your own grantor"));
        }
        self.acl.add(new);
        Ok(())
    }

    fn remove(&mut self, old: AclItem, behavior: Behavior) -> Result<()> {
        let mut pending = vec![old];
        while let Some(old) = pending.pop() {
            let options = self.acl.remove(old);
            let lost = self.lacking(old.grantee, options);
            for item in self.acl.0.iter().filter(|item| item.grantor == old.grantee && item.privileges.intersects(lost))
            {
                if behavior == Behavior::Restrict {
                    return Err(dependent_privileges());
                }
                pending.push(AclItem::new(item.grantee, item.grantor, lost));
            }
        }
        Ok(())
    }
}
