//! Access control lists: who has been granted what on an object, and by whom.
//!
//! An object whose list is `None` has [`Acl::initial`]. A list has one item at most for each grantee and grantor, and
//! none that is empty. Every grantor is the owner, or holds the grant option for what it granted.

use std::ops::{BitAnd, BitOr, Sub};

use serde::{Deserialize, Serialize};

use crate::{Oid, oid};

/// A set of privileges. The bits are PostgreSQL's.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Privileges(u16);

macro_rules! privileges {
    ($($constant:ident = $bit:literal $letter:literal,)*) => {
        impl Privileges {
            $(pub const $constant: Self = Self(1 << $bit);)*

            /// Each privilege, with its keyword and its letter in an `aclitem`.
            pub const EACH: &[(Self, &str, char)] = &[$((Self::$constant, stringify!($constant), $letter),)*];
        }
    };
}

privileges! {
    INSERT = 0 'a',
    SELECT = 1 'r',
    UPDATE = 2 'w',
    DELETE = 3 'd',
    TRUNCATE = 4 'D',
    REFERENCES = 5 'x',
    TRIGGER = 6 't',
    EXECUTE = 7 'X',
    USAGE = 8 'U',
    CREATE = 9 'C',
    TEMPORARY = 10 'T',
    CONNECT = 11 'c',
    MAINTAIN = 14 'm',
}

impl Privileges {
    pub const NONE: Self = Self(0);

    pub fn named(keyword: &str) -> Option<Self> {
        let keyword = if keyword.eq_ignore_ascii_case("temp") { "temporary" } else { keyword };
        Self::EACH.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(keyword)).map(|&(privilege, ..)| privilege)
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// The rows of [`Self::EACH`] that are in the set.
    pub fn members(self) -> impl Iterator<Item = (Self, &'static str, char)> {
        Self::EACH.iter().copied().filter(move |&(privilege, ..)| self.contains(privilege))
    }
}

impl BitOr for Privileges {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Privileges {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Privileges {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// The kinds of thing that privileges are granted on. A view counts as a table.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum AclKind {
    Table,
    Column,
    Sequence,
    Function,
    Type,
    Schema,
    Database,
}

impl AclKind {
    /// What `ALL PRIVILEGES` means.
    pub fn all(self) -> Privileges {
        use Privileges as P;
        match self {
            Self::Table => Self::Column.all() | P::DELETE | P::TRUNCATE | P::TRIGGER | P::MAINTAIN,
            Self::Column => P::SELECT | P::INSERT | P::UPDATE | P::REFERENCES,
            Self::Sequence => P::SELECT | P::UPDATE | P::USAGE,
            Self::Function => P::EXECUTE,
            Self::Type => P::USAGE,
            Self::Schema => P::USAGE | P::CREATE,
            Self::Database => P::CREATE | P::TEMPORARY | P::CONNECT,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct AclItem {
    /// A role, or [`oid::EVERYONE`].
    pub grantee: Oid,
    pub grantor: Oid,
    pub privileges: Privileges,
    /// Those of them that the grantee may pass on.
    pub grantable: Privileges,
}

impl AclItem {
    pub fn new(grantee: Oid, grantor: Oid, privileges: Privileges) -> Self {
        Self { grantee, grantor, privileges, grantable: Privileges::NONE }
    }
}

#[derive(Clone, Default, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Acl(pub Vec<AclItem>);

impl Acl {
    /// What an object has until somebody grants or revokes.
    pub fn initial(kind: AclKind, owner: Oid) -> Self {
        let everyones = match kind {
            AclKind::Column => return Self::default(),
            AclKind::Function | AclKind::Type => kind.all(),
            AclKind::Database => Privileges::TEMPORARY | Privileges::CONNECT,
            AclKind::Table | AclKind::Sequence | AclKind::Schema => Privileges::NONE,
        };
        Self::default().with(AclItem::new(oid::EVERYONE, owner, everyones)).with(AclItem::new(owner, owner, kind.all()))
    }

    #[must_use]
    pub fn with(mut self, item: AclItem) -> Self {
        self.add(item);
        self
    }

    pub fn add(&mut self, new: AclItem) {
        match self.0.iter_mut().find(|item| (item.grantee, item.grantor) == (new.grantee, new.grantor)) {
            Some(item) => {
                (item.privileges, item.grantable) = (item.privileges | new.privileges, item.grantable | new.grantable);
            }
            None if new.privileges.is_empty() => {}
            None => self.0.push(new),
        }
    }

    /// Takes away privileges and grant options, and returns the grant options that were really lost.
    pub fn remove(&mut self, old: AclItem) -> Privileges {
        let found = self.0.iter_mut().find(|item| (item.grantee, item.grantor) == (old.grantee, old.grantor));
        let Some(item) = found else { return Privileges::NONE };
        let lost = item.grantable & (old.grantable | old.privileges);
        (item.privileges, item.grantable) = (item.privileges - old.privileges, item.grantable - lost);
        self.0.retain(|item| !item.privileges.is_empty());
        lost
    }

    /// The list once the object has another owner, who takes the old one's place as grantee and as grantor.
    #[must_use]
    pub fn transferred(&self, old: Oid, new: Oid) -> Self {
        let swap = |role| if role == old { new } else { role };
        let items =
            self.0.iter().map(|item| AclItem { grantee: swap(item.grantee), grantor: swap(item.grantor), ..*item });
        items.fold(Self::default(), Self::with)
    }

    /// What these roles, and everyone, have been granted between them: privileges, and grant options.
    pub fn granted_to(&self, roles: &[Oid]) -> (Privileges, Privileges) {
        let theirs = self.0.iter().filter(|item| item.grantee == oid::EVERYONE || roles.contains(&item.grantee));
        theirs.fold(Default::default(), |(held, grantable), item| (held | item.privileges, grantable | item.grantable))
    }

    pub fn roles(&self) -> impl Iterator<Item = Oid> {
        self.0.iter().flat_map(|item| [item.grantee, item.grantor]).filter(|&role| role != oid::EVERYONE)
    }
}

/// `ALTER DEFAULT PRIVILEGES`: what a role's new objects of one kind start with. A database's entry takes the place of
/// [`Acl::initial`], and a schema's adds to that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DefaultAcl {
    pub oid: Oid,
    pub role: Oid,
    pub kind: AclKind,
    pub acl: Acl,
}
