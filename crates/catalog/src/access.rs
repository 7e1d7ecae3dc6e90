//! Who may do what: membership of roles, ownership, and privileges.
//!
//! Every answer follows from one version of the catalog and one role. So whatever was checked when a statement was
//! bound stays checked for as long as its plan is kept, since a plan outlives neither.

use std::borrow::Cow;
use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};

use crate::*;

/// The system relations that hold passwords, or samples of any table's data.
const SUPERUSERS_ONLY: [&str; 6] =
    ["pg_authid", "pg_shadow", "pg_statistic", "pg_statistic_ext_data", "pg_user_mapping", "pg_largeobject"];

/// The roles that a session acts as.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Actor {
    pub current_role: Oid,
    pub session_role: Oid,
}

pub fn denied(message: impl Into<String>) -> Error {
    Error::new(SqlState::INSUFFICIENT_PRIVILEGE, message)
}

impl Object {
    /// `None` for what has no privileges of its own.
    pub fn acl_kind(&self) -> Option<AclKind> {
        Some(match self {
            Self::Relation(relation) if relation.sequence().is_some() => AclKind::Sequence,
            Self::Relation(_) => AclKind::Table,
            Self::Function(_) => AclKind::Function,
            Self::Type(_) => AclKind::Type,
            Self::Schema(_) => AclKind::Schema,
            Self::Database(_) => AclKind::Database,
            _ => return None,
        })
    }

    /// `None` until something is granted or revoked.
    pub fn stored_acl(&self) -> Option<&Acl> {
        match self {
            Self::Relation(relation) => relation.acl.as_ref(),
            Self::Function(function) => function.acl.as_ref(),
            Self::Type(ty) => ty.acl.as_ref(),
            Self::Schema(schema) => schema.acl.as_ref(),
            Self::Database(database) => database.acl.as_ref(),
            _ => None,
        }
    }

    /// The same object with another stored list.
    #[must_use]
    pub fn with_acl(mut self, acl: Option<Acl>) -> Self {
        match &mut self {
            Self::Relation(relation) => Arc::make_mut(relation).acl = acl,
            Self::Function(function) => Arc::make_mut(function).acl = acl,
            Self::Type(ty) => Arc::make_mut(ty).acl = acl,
            Self::Schema(schema) => Arc::make_mut(schema).acl = acl,
            Self::Database(database) => Arc::make_mut(database).acl = acl,
            _ => {}
        }
        self
    }

    /// The same object with another owner, who takes the old one's place in its lists.
    #[must_use]
    pub fn with_owner(mut self, new: Oid) -> Self {
        let Some(old) = self.owner() else { return self };
        match &mut self {
            Self::Relation(relation) => {
                let relation = Arc::make_mut(relation);
                relation.owner = new;
                let lists = relation.columns.iter_mut().filter_map(|column| column.acl.as_mut());
                lists.for_each(|acl| *acl = acl.transferred(old, new));
            }
            Self::Function(function) => Arc::make_mut(function).owner = new,
            Self::Type(ty) => Arc::make_mut(ty).owner = new,
            Self::Schema(schema) => Arc::make_mut(schema).owner = new,
            Self::Database(database) => Arc::make_mut(database).owner = new,
            _ => {}
        }
        let acl = self.stored_acl().map(|acl| acl.transferred(old, new));
        self.with_acl(acl)
    }

    /// The list in force, whether or not one is stored.
    pub fn acl(&self) -> Cow<'_, Acl> {
        if let Some(stored) = self.stored_acl() {
            return Cow::Borrowed(stored);
        }
        let Some((kind, owner)) = self.acl_kind().zip(self.owner()) else { return Cow::default() };
        let everyones = match self {
            Self::Relation(relation) if matches!(relation.kind, RelationKind::System { .. }) => {
                if SUPERUSERS_ONLY.contains(&relation.name.as_str()) { Privileges::NONE } else { Privileges::SELECT }
            }
            Self::Schema(schema) if matches!(schema.oid, oid::PG_CATALOG | oid::INFORMATION_SCHEMA) => {
                Privileges::USAGE
            }
            _ => Privileges::NONE,
        };
        Cow::Owned(Acl::initial(kind, owner).with(AclItem::new(oid::EVERYONE, owner, everyones)))
    }

    pub fn default_acls(&self) -> &[DefaultAcl] {
        match self {
            Self::Schema(schema) => &schema.default_acls,
            Self::Database(database) => &database.default_acls,
            _ => &[],
        }
    }

    /// Its own stored list, and those of its columns.
    pub fn stored_acls(&self) -> impl Iterator<Item = &Acl> {
        let columns = Relation::from_object(self).into_iter().flat_map(|relation| relation.live_columns());
        self.stored_acl().into_iter().chain(columns.filter_map(|(_, column)| column.acl.as_ref()))
    }

    /// The roles that must exist for as long as it stays as it is.
    pub fn roles(&self) -> Vec<Oid> {
        let mut roles: Vec<_> = self.owner().into_iter().chain(self.stored_acls().flat_map(Acl::roles)).collect();
        roles.extend(self.default_acls().iter().flat_map(|default| default.acl.roles().chain([default.role])));
        if let Self::Role(role) = self {
            roles.extend(role.member_of.iter().flat_map(|membership| [membership.role, membership.grantor]));
        }
        roles
    }

    /// As errors about privileges give it: `table t`.
    pub fn label(&self) -> String {
        match self {
            Self::Relation(relation) => match relation.kind {
                RelationKind::View(_) | RelationKind::System { view: true } => format!("view {}", relation.name),
                RelationKind::Sequence(_) => format!("sequence {}", relation.name),
                RelationKind::Index(_) => format!("index {}", relation.name),
                _ => format!("table {}", relation.name),
            },
            Self::Function(function) => format!("function {}", function.name),
            Self::Type(ty) => format!("type {}", ty.name),
            Self::Schema(schema) => format!("schema {}", schema.name),
            Self::Database(database) => format!("database {}", database.name),
            Self::Role(role) => format!("role {}", role.name),
            other => format!("object {}", other.oid()),
        }
    }

    pub fn permission_denied(&self) -> Error {
        denied(format!("permission denied for {}", self.label()))
    }
}

impl Relation {
    /// The role whose privileges a view's query runs with.
    pub fn role_within(&self, current_role: Oid) -> Oid {
        if self.is_set("security_invoker") { current_role } else { self.owner }
    }
}

impl Catalog {
    pub fn role(&self, oid: Oid) -> Option<&Role> {
        self.shared.get(oid).and_then(Role::from_object).map(|role| &**role)
    }

    /// Empty if there is no such role.
    pub fn role_name(&self, oid: Oid) -> &str {
        self.role(oid).map_or("", |role| &role.name)
    }

    pub fn is_superuser(&self, role: Oid) -> bool {
        self.role(role).is_some_and(|role| role.superuser)
    }

    /// The role, and then those that it belongs to through memberships that pass the test, nearest first.
    pub fn roles_reached(&self, start: Oid, follows: impl Fn(&Membership) -> bool) -> Vec<Oid> {
        let database_owner = self.get::<Database>(self.database).map(|database| database.owner);
        let (mut reached, mut visited) = (vec![start], 0);
        while let Some(&member) = reached.get(visited) {
            let memberships = self.role(member).into_iter().flat_map(|role| &role.member_of);
            let groups = memberships.filter(|membership| follows(membership)).map(|membership| membership.role);
            for group in groups.chain((Some(member) == database_owner).then_some(oid::DATABASE_OWNER)) {
                if !reached.contains(&group) {
                    reached.push(group);
                }
            }
            visited += 1;
        }
        reached
    }

    /// The roles whose privileges a role has without `SET ROLE`, itself first.
    pub fn inherited_roles(&self, role: Oid) -> Vec<Oid> {
        self.roles_reached(role, |membership| membership.inherit)
    }

    pub fn has_privileges_of(&self, member: Oid, role: Oid) -> bool {
        member == role || self.is_superuser(member) || self.inherited_roles(member).contains(&role)
    }

    pub fn is_member_of(&self, member: Oid, role: Oid) -> bool {
        self.is_superuser(member) || self.roles_reached(member, |_| true).contains(&role)
    }

    pub fn can_set_role(&self, member: Oid, role: Oid) -> bool {
        self.is_superuser(member) || self.roles_reached(member, |membership| membership.set).contains(&role)
    }

    pub fn is_admin_of(&self, member: Oid, role: Oid) -> bool {
        self.is_superuser(member) || self.admin_among(&self.roles_reached(member, |_| true), role).is_some()
    }

    pub fn require_set_role(&self, member: Oid, role: Oid) -> Result<()> {
        let refusal = || denied(format!("must be able to SET ROLE \"{}\"", self.role_name(role)));
        self.can_set_role(member, role).then_some(()).ok_or_else(refusal)
    }

    /// The first of the candidates that was itself granted the role `WITH ADMIN OPTION`.
    pub fn admin_among(&self, candidates: &[Oid], role: Oid) -> Option<Oid> {
        let administers = |member: &Role| member.member_of.iter().any(|grant| grant.role == role && grant.admin);
        candidates.iter().copied().find(|&candidate| self.role(candidate).is_some_and(administers))
    }

    /// What a role may do to an object as a whole.
    pub fn privileges(&self, role: Oid, object: &Object) -> Privileges {
        use Privileges as P;
        let all = object.acl_kind().map_or(P::NONE, AclKind::all);
        if self.is_superuser(role) {
            return all;
        }
        // An array type has its element's privileges.
        if let Object::Type(ty) = object
            && let TypeKind::Array { element } = ty.kind
            && let Some(element) = self.object(element)
        {
            return self.privileges(role, element);
        }
        let roles = self.inherited_roles(role);
        let from = |source, privileges| if roles.contains(&source) { privileges } else { P::NONE };
        let predefined = match object {
            Object::Relation(_) => {
                from(oid::READ_ALL_DATA, P::SELECT)
                    | from(oid::WRITE_ALL_DATA, P::INSERT | P::UPDATE | P::DELETE)
                    | from(oid::MAINTAIN, P::MAINTAIN)
            }
            Object::Schema(_) => from(oid::READ_ALL_DATA, P::USAGE) | from(oid::WRITE_ALL_DATA, P::USAGE),
            _ => P::NONE,
        };
        (object.acl().granted_to(&roles).0 | predefined) & all
    }

    /// What a role may grant to others. An owner may grant anything, even what it has revoked from itself.
    pub fn grant_options(&self, role: Oid, object: &Object) -> Privileges {
        match (object.acl_kind(), object.owner()) {
            (Some(kind), Some(owner)) if self.has_privileges_of(role, owner) => kind.all(),
            _ => object.acl().granted_to(&self.inherited_roles(role)).1,
        }
    }

    /// What a role has been granted on the column itself: privileges, and grant options.
    pub fn column_grants(&self, role: Oid, column: &Column) -> (Privileges, Privileges) {
        column.acl.as_ref().map(|acl| acl.granted_to(&self.inherited_roles(role))).unwrap_or_default()
    }

    /// Whether the role holds any of these privileges. What the catalog does not list is built in, and open to all.
    pub fn permits(&self, role: Oid, object: Oid, any_of: Privileges) -> bool {
        self.is_superuser(role)
            || self.object(object).is_none_or(|object| self.privileges(role, object).intersects(any_of))
    }

    pub fn require(&self, role: Oid, object: Oid, any_of: Privileges) -> Result<()> {
        let refused = self.object(object).filter(|_| !self.permits(role, object, any_of));
        refused.map_or(Ok(()), |object| Err(object.permission_denied()))
    }

    /// Whether the role holds a privilege on the relation, or else on each of these columns. With none named, any one
    /// column will do.
    pub fn permits_columns(&self, role: Oid, relation: &Relation, privilege: Privileges, columns: &[u16]) -> bool {
        let granted = |column: &Column| self.column_grants(role, column).0.contains(privilege);
        self.permits(role, relation.oid, privilege)
            || match columns {
                [] => relation.live_columns().any(|(_, column)| granted(column)),
                _ => columns.iter().all(|&position| relation.columns.get(usize::from(position)).is_some_and(granted)),
            }
    }

    pub fn require_columns(
        &self,
        role: Oid,
        relation: &Relation,
        privilege: Privileges,
        columns: &[u16],
    ) -> Result<()> {
        if self.permits_columns(role, relation, privilege, columns) {
            return Ok(());
        }
        self.require(role, relation.oid, privilege)
    }

    pub fn require_owner(&self, role: Oid, object: Oid) -> Result<()> {
        match self.object(object) {
            Some(object) if object.owner().is_some_and(|owner| !self.has_privileges_of(role, owner)) => {
                Err(denied(format!("must be owner of {}", object.label())))
            }
            _ => Ok(()),
        }
    }
}
