//! Types, described fully enough that no catalog is needed to take one apart.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::kind::BUILTINS;
use crate::{Category, Kind, Oid};

/// A type and its modifier. `==` compares the modifier too; [`Type::is`] does not.
///
/// The most general shape is a domain over an array of a domain over a scalar. The array of a user-defined type
/// always has the OID after that type's own. `int2vector` and `oidvector` are arrays that may themselves be elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Type {
    oid: Oid,
    /// Differs from `oid` only for a domain.
    base: Oid,
    /// Zero unless the base is an array.
    element: Oid,
    /// The scalar under every array and domain, with its modifier and kind.
    leaf: Oid,
    modifier: i32,
    leaf_kind: Kind,
}

impl Type {
    pub const INT2VECTOR: Type = Type::INT2.array_with_oid(22);
    pub const OIDVECTOR: Type = Type::OID.array_with_oid(30);
    const INT2VECTOR_ARRAY: Type = Type::INT2VECTOR.array_with_oid(1006);
    const OIDVECTOR_ARRAY: Type = Type::OIDVECTOR.array_with_oid(1013);
    pub const TEXT_ARRAY: Type = Type::TEXT.array_with_oid(1009);

    pub(crate) const fn scalar(oid: Oid, kind: Kind) -> Type {
        Type { oid, base: oid, element: 0, leaf: oid, modifier: -1, leaf_kind: kind }
    }

    const fn array_with_oid(self, oid: Oid) -> Type {
        Type { oid, base: oid, element: self.oid, ..self }
    }

    /// An enum. Its array type has the OID `oid + 1`, as do those of composites and domains.
    pub const fn enumeration(oid: Oid) -> Type {
        Type::scalar(oid, Kind::Enum)
    }

    pub const fn composite(oid: Oid) -> Type {
        Type::scalar(oid, Kind::Composite)
    }

    pub const fn domain(oid: Oid, over: Type) -> Type {
        Type { oid, ..over }
    }

    /// Every built-in type, arrays included.
    pub fn builtins() -> impl Iterator<Item = Type> {
        let scalars = BUILTINS.iter().map(|builtin| Type::scalar(builtin.oid, builtin.kind));
        let elements = scalars.chain([Type::INT2VECTOR, Type::OIDVECTOR]);
        elements.clone().chain(elements.filter_map(Type::array))
    }

    /// The built-in type with this OID.
    pub fn from_oid(oid: Oid) -> Option<Type> {
        Type::builtins().find(|ty| ty.oid == oid)
    }

    /// The built-in type with this `pg_type.typname`: `int4`, `bpchar`, `_text`.
    pub fn from_name(name: &str) -> Option<Type> {
        match name {
            "int2vector" => Some(Type::INT2VECTOR),
            "oidvector" => Some(Type::OIDVECTOR),
            "_int2vector" => Some(Type::INT2VECTOR_ARRAY),
            "_oidvector" => Some(Type::OIDVECTOR_ARRAY),
            _ => {
                let element = name.strip_prefix('_');
                let builtin = BUILTINS.iter().find(|builtin| builtin.name == element.unwrap_or(name))?;
                let scalar = Type::scalar(builtin.oid, builtin.kind);
                if element.is_some() { scalar.array() } else { Some(scalar) }
            }
        }
    }

    pub const fn oid(self) -> Oid {
        self.oid
    }

    /// Looks through domains.
    #[inline]
    pub const fn kind(self) -> Kind {
        if self.element == 0 { self.leaf_kind } else { Kind::Array }
    }

    /// The same type, modifiers aside.
    pub const fn is(self, other: Type) -> bool {
        self.oid == other.oid
    }

    pub const fn is_domain(self) -> bool {
        self.oid != self.base
    }

    /// Whether it is an array or a domain over one.
    pub const fn is_array(self) -> bool {
        self.element != 0
    }

    pub const fn is_vector(self) -> bool {
        self.base == Type::INT2VECTOR.oid || self.base == Type::OIDVECTOR.oid
    }

    /// Whether its values, gathered in an array, make a further dimension of it rather than its elements.
    pub const fn is_slice(self) -> bool {
        self.is_array() && !self.is_domain() && !self.is_vector()
    }

    /// The type under all of a domain's layers, with its modifier; any other type unchanged.
    pub const fn base(self) -> Type {
        Type { oid: self.base, ..self }
    }

    /// The element type of an array or of a domain over one. It inherits the modifier.
    pub const fn element(self) -> Option<Type> {
        match self.element {
            0 => None,
            22 => Some(Type::INT2VECTOR),
            30 => Some(Type::OIDVECTOR),
            element => Some(Type { oid: element, base: self.leaf, element: 0, ..self }),
        }
    }

    /// The array of this type. Other arrays than the vectors, domains over arrays and most pseudo-types have none.
    pub fn array(self) -> Option<Type> {
        match self.oid {
            22 => return Some(Type::INT2VECTOR_ARRAY),
            30 => return Some(Type::OIDVECTOR_ARRAY),
            _ if self.is_array() => return None,
            _ => {}
        }
        let oid = match self.leaf_kind.builtin() {
            Some(builtin) if !self.is_domain() => builtin.array_oid,
            _ => self.oid.wrapping_add(1),
        };
        (oid != 0).then(|| self.array_with_oid(oid))
    }

    /// PostgreSQL's `typmod`, or -1. A domain has none of its own: ask its [`base`](Type::base).
    pub const fn modifier(self) -> i32 {
        if self.hides_modifier() { -1 } else { self.modifier }
    }

    const fn hides_modifier(self) -> bool {
        self.is_domain() || (self.is_array() && self.element != self.leaf)
    }

    #[must_use]
    pub const fn with_modifier(self, modifier: i32) -> Type {
        if self.hides_modifier() { self } else { Type { modifier, ..self } }
    }

    #[must_use]
    pub const fn unmodified(self) -> Type {
        self.with_modifier(-1)
    }

    /// The stored form. The last number tells a built-in leaf from an enum and a composite.
    pub(crate) fn to_numbers(self) -> [i64; 6] {
        let class = i64::from(self.leaf_kind == Kind::Enum) + 2 * i64::from(self.leaf_kind == Kind::Composite);
        [self.oid.into(), self.base.into(), self.element.into(), self.leaf.into(), self.modifier.into(), class]
    }

    pub(crate) fn from_numbers([oid, base, element, leaf, modifier, class]: [i64; 6]) -> Option<Type> {
        let [oid, base, element, leaf] = [oid, base, element, leaf].map(|number| number as Oid);
        let leaf_kind = match class {
            0 => Type::from_oid(leaf)?.leaf_kind,
            1 => Kind::Enum,
            _ => Kind::Composite,
        };
        Some(Type { oid, base, element, leaf, modifier: modifier as i32, leaf_kind })
    }

    /// `pg_type.typlen`.
    pub fn length(self) -> i16 {
        match self.kind() {
            Kind::Enum => 4,
            kind => kind.builtin().map_or(-1, |builtin| builtin.length),
        }
    }

    pub fn category(self) -> Category {
        match self.kind() {
            Kind::Enum => Category::Enum,
            Kind::Composite => Category::Composite,
            kind => kind.builtin().map_or(Category::Array, |builtin| builtin.category),
        }
    }

    /// Whether overload resolution favours it within its category.
    pub fn is_preferred(self) -> bool {
        use Kind::*;
        !self.is_domain() && matches!(self.kind(), Bool | Text | Oid | Float8 | Inet | TimestampTz | Interval)
    }

    pub fn is_collatable(self) -> bool {
        matches!(self.leaf_kind, Kind::Text | Kind::Varchar | Kind::BpChar | Kind::Name | Kind::NodeTree)
    }

    /// Whether values can be sorted and indexed.
    pub fn is_ordered(self) -> bool {
        self.has_equality() && !matches!(self.leaf_kind, Kind::Xid | Kind::Cid | Kind::AclItem)
    }

    /// Whether values can be grouped and hashed.
    pub fn has_equality(self) -> bool {
        !matches!(self.leaf_kind, Kind::Json | Kind::JsonPath | Kind::Void | Kind::Cstring)
    }

    /// `pg_type.typname`, for a built-in type.
    pub fn builtin_name(self) -> Option<Cow<'static, str>> {
        Some(match (self.oid, self.element()) {
            _ if self.is_domain() => return None,
            (22, _) => "int2vector".into(),
            (30, _) => "oidvector".into(),
            (_, Some(element)) => format!("_{}", element.builtin_name()?).into(),
            (_, None) => self.leaf_kind.builtin()?.name.into(),
        })
    }

    /// The name as error messages give it, without the modifier: `character varying[]`. `user_name` is asked for
    /// the name of an enum, a composite or a domain.
    pub fn name(self, user_name: &dyn Fn(Oid) -> Option<String>) -> String {
        self.unmodified().full_name(user_name)
    }

    /// The name with the modifier, as `format_type` gives it: `timestamp(3) with time zone`.
    pub fn full_name(self, user_name: &dyn Fn(Oid) -> Option<String>) -> String {
        match (self.element(), self.leaf_kind.builtin()) {
            _ if self.is_vector() && !self.is_domain() => self.builtin_name().unwrap_or_default().into_owned(),
            (Some(element), _) if !self.is_domain() => format!("{}[]", element.full_name(user_name)),
            (None, Some(builtin)) if !self.is_domain() => self.name_with_modifier(builtin.sql_name),
            _ => user_name(self.oid).unwrap_or_else(|| "???".to_owned()),
        }
    }
}

/// The [name](Type::name) of a built-in type. A user-defined one shows as its OID.
impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name(&|oid| Some(oid.to_string())))
    }
}
