//! Types, enum labels, collations and casts.

use std::borrow::Cow;
use std::sync::LazyLock;

use spatedb_catalog::{ConstraintKind, Domain, TypeKind, UserType};
use spatedb_types::{Cast, CastContext, Category, registry};

use super::*;
use crate::node_tree::NodeTree;
use crate::print::Style;
use crate::routine::{Conversion, conversion_oid, support_oid};

pub(super) const ALL: &[SystemRelation] = &[PG_TYPE, PG_ENUM, PG_COLLATION, PG_CAST];

/// How PostgreSQL would store a type. `pg_dump` compares a column's with its type's.
pub(super) struct Layout {
    pub by_value: bool,
    pub alignment: &'static str,
    pub storage: &'static str,
}

impl Layout {
    pub fn of(ty: Type) -> Self {
        let length = ty.length();
        let alignment = match (ty.kind(), length) {
            (Kind::Array, _) if ty.element().is_some_and(|element| Self::of(element).alignment == "d") => "d",
            (Kind::Name | Kind::Uuid, _) | (_, 1 | -2) => "c",
            (_, 2 | 6) => "s",
            (Kind::Composite | Kind::Record | Kind::AnyArray, _) | (_, 8..) => "d",
            _ => "i",
        };
        let storage = match ty.kind() {
            _ if length != -1 || ty.is(Type::INT2VECTOR) || ty.is(Type::OIDVECTOR) => "p",
            Kind::Numeric | Kind::Inet | Kind::Cidr => "m",
            _ => "x",
        };
        Self { by_value: matches!(length, 1 | 2 | 4 | 8), alignment, storage }
    }
}

/// A type, built in or not.
pub(super) struct Described<'a> {
    pub ty: Type,
    pub user: Option<&'a UserType>,
}

impl<'a> Described<'a> {
    pub fn new(scope: &Scope<'a>, ty: Type) -> Self {
        Self { ty, user: scope.catalog.user_type(ty.oid()).map(Arc::as_ref) }
    }

    pub fn name(&self) -> Cow<'a, str> {
        self.user.map_or_else(|| self.ty.builtin_name().unwrap_or_default(), |user| user.name.as_str().into())
    }

    pub fn schema(&self) -> Oid {
        self.user.map_or(oid::PG_CATALOG, |user| user.schema)
    }

    pub fn domain(&self) -> Option<&'a Domain> {
        match &self.user?.kind {
            TypeKind::Domain(domain) => Some(domain),
            _ => None,
        }
    }

    fn element(&self) -> Option<Type> {
        if self.ty.is(Type::NAME) { Some(Type::CHAR) } else { self.ty.element().filter(|_| !self.ty.is_domain()) }
    }

    fn collation(&self, scope: &Scope<'a>) -> Oid {
        match (self.domain(), self.ty.element()) {
            (Some(domain), _) => domain.collation,
            (None, Some(element)) => Self::new(scope, element).collation(scope),
            _ if self.ty.is(Type::NAME) => collation::C,
            _ if self.ty.is_collatable() => collation::DEFAULT,
            _ => 0,
        }
    }
}

fn types<'a>(scan: &Scan<'a>) -> Vec<Described<'a>> {
    if let Some(oid) = scan.wanted_oid("oid") {
        return scan.catalog.type_of(oid).map(|ty| Described::new(scan, ty)).into_iter().collect();
    }
    let users = scan.catalog.all::<UserType>().map(|user| Described { ty: user.ty, user: Some(user) });
    Type::builtins().map(|ty| Described { ty, user: None }).chain(users).collect()
}

relation! {
    PG_TYPE = 1247 "pg_type", |s| for t in types(s);
    oid oid = t.ty.oid();
    typname name = &*t.name();
    typnamespace oid = t.schema();
    typowner oid = t.user.map_or(oid::SUPERUSER, |user| user.owner);
    typlen int2 = t.ty.length();
    typbyval bool = Layout::of(t.ty).by_value;
    typtype char = match t.ty.category() {
        _ if t.ty.is_domain() => "d",
        Category::Enum => "e",
        Category::Composite => "c",
        Category::Pseudo | Category::Unknown => "p",
        _ => "b",
    };
    typcategory char = Value::char(t.ty.category() as u8);
    typispreferred bool = t.ty.is_preferred();
    typisdefined bool = true;
    typdelim char = ",";
    typrelid oid = match t.user.map(|user| &user.kind) {
        Some(TypeKind::Composite { relation }) => *relation,
        _ => 0,
    };
    typsubscript regproc = t.element().map_or(0, |_| support_oid("array_subscript_handler"));
    typelem oid = t.element().map_or(0, Type::oid);
    typarray oid = t.ty.array().map_or(0, Type::oid);
    typinput regproc = conversion_oid(t.ty, Conversion::Input);
    typoutput regproc = conversion_oid(t.ty, Conversion::Output);
    typreceive regproc = conversion_oid(t.ty, Conversion::Receive);
    typsend regproc = conversion_oid(t.ty, Conversion::Send);
    typmodin regproc = 0;
    typmodout regproc = 0;
    typanalyze regproc = 0;
    typalign char = Layout::of(t.ty).alignment;
    typstorage char = Layout::of(t.ty).storage;
    typnotnull bool = s.catalog.constraints(t.ty.oid()).any(|constraint| matches!(constraint.kind, ConstraintKind::NotNull));
    typbasetype oid = t.domain().map_or(0, |domain| domain.base.oid());
    typtypmod int4 = t.domain().map_or(-1, |domain| domain.base.modifier());
    typndims int4 = i32::from(t.domain().is_some_and(|domain| domain.base.is_array()));
    typcollation oid = t.collation(s);
    typdefaultbin pg_node_tree = t.domain().and_then(|domain| domain.default.as_ref()).map(|_| NodeTree::DomainDefault(t.ty.oid()));
    typdefault text = NodeTree::DomainDefault(t.ty.oid()).print(s.scope, Style::Plain)?;
    typacl _aclitem = t.user.and_then(|user| s.stored_acl(user.oid));
}

relation! {
    PG_ENUM = 3501 "pg_enum", |s| for (ty, label) in s.objects::<UserType>("enumtypid").into_iter().flat_map(|ty| {
        let labels = if let TypeKind::Enum(labels) = &ty.kind { labels.as_slice() } else { &[] };
        labels.iter().map(|label| (ty.oid, label))
    });
    oid oid = label.oid;
    enumtypid oid = ty;
    enumsortorder float4 = label.order as f32;
    enumlabel name = &*label.label;
}

/// A collation's provider, encoding and locale.
fn locale(oid: Oid, name: &str) -> (&'static str, i32, Option<&str>) {
    match name {
        _ if let Some(tag) = spatedb_types::Collation(oid).icu_locale() => ("i", -1, Some(tag)),
        "default" => ("d", -1, None),
        "C" | "POSIX" => ("c", -1, Some(name)),
        "pg_c_utf8" => ("b", UTF8, Some("C.UTF-8")),
        "pg_unicode_fast" => ("b", UTF8, Some("PG_UNICODE_FAST")),
        _ => ("b", UTF8, Some("C")),
    }
}

relation! {
    PG_COLLATION = 3456 "pg_collation", |_s| for (oid, name, (provider, encoding, locale)) in
        collation::all().map(|(oid, name)| (oid, name, locale(oid, name)));
    oid oid = oid;
    collname name = name;
    collnamespace oid = oid::PG_CATALOG;
    collowner oid = oid::SUPERUSER;
    collprovider char = provider;
    collisdeterministic bool = true;
    collencoding int4 = encoding;
    collcollate text = locale.filter(|_| provider == "c");
    collctype text = locale.filter(|_| provider == "c");
    colllocale text = locale.filter(|_| provider != "c");
    collicurules text;
    collversion text;
}

static CASTS: LazyLock<Vec<(Oid, &Cast)>> = LazyLock::new(|| {
    const FIRST_OID: Oid = 11_000;
    let mut casts: Vec<_> = registry().casts().collect();
    casts.sort_by_key(|cast| (cast.from.oid(), cast.to.oid()));
    (FIRST_OID..).zip(casts).collect()
});

relation! {
    PG_CAST = 2605 "pg_cast", |_s| for &(oid, cast) in CASTS.iter();
    oid oid = oid;
    castsource oid = cast.from.oid();
    casttarget oid = cast.to.oid();
    castfunc oid = cast.function.map_or(0, |function| function.oid);
    castcontext char = match cast.context {
        CastContext::Implicit => "i",
        CastContext::Assignment => "a",
        CastContext::Explicit => "e",
    };
    castmethod char = if cast.function.is_some() { "f" } else { "b" };
}
