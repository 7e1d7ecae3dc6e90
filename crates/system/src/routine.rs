//! One description for all that `pg_proc` lists: built-in functions, users' functions and types' I/O routines.

use std::sync::LazyLock;

use spatedb_catalog::{Catalog, Function, Oid, ParameterMode, oid};
use spatedb_types::{Body, FunctionId, Kind, Type, registry};

/// Below the registry's OIDs.
const FIRST_SUPPORT_OID: Oid = 6500;

/// The four conversions of a type, in the order of their OIDs.
#[derive(Clone, Copy)]
pub(crate) enum Conversion {
    Input,
    Output,
    Receive,
    Send,
}

/// A routine that exists only as a name. Drivers tell arrays and rows from other types by these names.
pub(crate) struct Support {
    oid: Oid,
    name: String,
    parameter: Type,
    result: Type,
}

/// What the names of a type's conversions start with.
fn family(ty: Type) -> String {
    use Kind::*;
    let name = ty.builtin_name().unwrap_or_default();
    match ty.kind() {
        _ if ty.is_domain() => "domain_".to_owned(),
        Array if name.ends_with("vector") && !name.starts_with('_') => name.into_owned(),
        Array => "array_".to_owned(),
        Enum => "enum_".to_owned(),
        Composite => "record_".to_owned(),
        Bool | Bytea | Char | Name | Int2 | Int4 | Int8 | Text | Oid | Tid | Xid | Xid8 | Cid | Float4 | Float8
        | Unknown | AclItem | BpChar | Varchar => name.into_owned(),
        kind if kind.is_reg() => name.into_owned(),
        _ => format!("{name}_"),
    }
}

static SUPPORT: LazyLock<Vec<Support>> = LazyLock::new(|| {
    let shared = [("array_", Type::ANYARRAY), ("enum_", Type::ANYENUM), ("domain_", Type::ANY)];
    let own = Type::builtins().map(|ty| (family(ty), ty)).filter(|(family, _)| family != "array_");
    let conversions =
        shared.map(|(family, ty)| (family.to_owned(), ty)).into_iter().chain(own).flat_map(|(family, ty)| {
            [
                ("in", Type::CSTRING, ty),
                ("out", ty, Type::CSTRING),
                ("recv", Type::INTERNAL, ty),
                ("send", ty, Type::BYTEA),
            ]
            .map(|(suffix, parameter, result)| (format!("{family}{suffix}"), parameter, result))
        });
    let handlers = ["array_subscript_handler", "heap_tableam_handler", "bthandler"]
        .map(|name| (name.to_owned(), Type::INTERNAL, Type::INTERNAL));
    let numbered = conversions.chain(handlers).zip(FIRST_SUPPORT_OID..);
    numbered.map(|((name, parameter, result), oid)| Support { oid, name, parameter, result }).collect()
});

/// The OID of a support routine, or zero.
pub(crate) fn support_oid(name: &str) -> Oid {
    SUPPORT.iter().find(|support| support.name == name).map_or(0, |support| support.oid)
}

pub(crate) fn conversion_oid(ty: Type, conversion: Conversion) -> Oid {
    // A domain's values are checked on the way in, and are its base type's on the way out.
    let ty = if matches!(conversion, Conversion::Output | Conversion::Send) { ty.base() } else { ty };
    support_oid(&(family(ty) + "in")) + conversion as Oid
}

#[derive(Clone, Copy)]
pub(crate) enum Routine<'a> {
    Support(&'static Support),
    BuiltIn(FunctionId),
    User(&'a Function),
}

pub(crate) struct Parameter<'a> {
    pub name: Option<&'a str>,
    pub mode: ParameterMode,
    pub ty: Type,
    pub has_default: bool,
}

impl<'a> Routine<'a> {
    pub fn all(catalog: &'a Catalog) -> impl Iterator<Item = Self> {
        let built_in = registry().all().iter().copied().map(Self::BuiltIn);
        let users = catalog.all::<Function>().map(|function| Self::User(function));
        Self::supports().chain(built_in).chain(users)
    }

    /// Those that the registry does not have as real functions.
    fn supports() -> impl Iterator<Item = Self> {
        SUPPORT.iter().filter(|support| registry().functions(&support.name).is_empty()).map(Self::Support)
    }

    pub fn find(catalog: &'a Catalog, oid: Oid) -> Option<Self> {
        let support = || SUPPORT.get(oid.checked_sub(FIRST_SUPPORT_OID)? as usize).map(Self::Support);
        let user = catalog.function(oid).map(|function| Self::User(function));
        user.or_else(|| registry().by_oid(oid).map(Self::BuiltIn)).or_else(support)
    }

    pub fn named(catalog: &'a Catalog, schema: Oid, name: &str) -> Vec<Self> {
        if schema != oid::PG_CATALOG {
            return catalog.functions_named(schema, name).map(|function| Self::User(function)).collect();
        }
        let built_in = registry().functions(name).iter().copied().map(Self::BuiltIn);
        built_in.chain(Self::supports().filter(|support| support.name() == name)).collect()
    }

    pub fn user(self) -> Option<&'a Function> {
        match self {
            Self::User(function) => Some(function),
            _ => None,
        }
    }

    pub fn oid(self) -> Oid {
        match self {
            Self::Support(support) => support.oid,
            Self::BuiltIn(function) => function.oid,
            Self::User(function) => function.oid,
        }
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::Support(support) => &support.name,
            Self::BuiltIn(function) => &function.get().name,
            Self::User(function) => &function.name,
        }
    }

    pub fn schema(self) -> Oid {
        match self {
            Self::User(function) => function.schema,
            _ if self.name().starts_with("_pg_") => oid::INFORMATION_SCHEMA,
            _ => oid::PG_CATALOG,
        }
    }

    /// `pg_proc.prokind`
    pub fn kind(self) -> &'static str {
        match self {
            Self::BuiltIn(function) if matches!(function.body, Body::Aggregate(_)) => "a",
            Self::BuiltIn(function) if matches!(function.body, Body::Window) => "w",
            _ => "f",
        }
    }

    /// The result's type, and whether there is a set of them.
    pub fn result(self) -> (Type, bool) {
        match self {
            Self::Support(support) => (support.result, false),
            Self::BuiltIn(function) => (function.signature.result, function.signature.returns_set),
            Self::User(function) => (function.returns, function.returns_set),
        }
    }

    pub fn parameters(self) -> Vec<Parameter<'a>> {
        let parameter = |name, mode, ty, has_default| Parameter { name, mode, ty, has_default };
        match self {
            Self::Support(support) => vec![parameter(None, ParameterMode::In, support.parameter, false)],
            Self::BuiltIn(function) => {
                let signature = &function.get().signature;
                let inputs = signature.parameters.iter().zip(1..).map(|(input, number)| {
                    let variadic = signature.variadic && number == signature.parameters.len();
                    let mode = if variadic { ParameterMode::Variadic } else { ParameterMode::In };
                    parameter(input.name.as_deref(), mode, input.ty, input.default.is_some())
                });
                let outputs =
                    signature.columns.iter().map(|c| parameter(Some(&c.name), ParameterMode::Out, c.ty, false));
                inputs.chain(outputs).collect()
            }
            Self::User(function) => (function.parameters.iter())
                .map(|p| parameter(p.name.as_deref(), p.mode, p.ty, p.default.is_some()))
                .collect(),
        }
    }

    pub fn input_types(self) -> Vec<Type> {
        self.parameters().iter().filter(|parameter| parameter.mode.is_input()).map(|parameter| parameter.ty).collect()
    }
}
