//! The catalog as one session sees it, and the names that objects go by there.

use std::any::{Any, TypeId};

use spatedb_catalog::{Acl, Actor, Catalog, Function, Oid, Relation, Role, SearchPath, UserType, oid};
use spatedb_error::{Error, Result};
use spatedb_parser::quote_ident;
use spatedb_types::{Context, Kind, Type, Value, registry};

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub cx: &'a dyn Context,
    pub catalog: &'a Catalog,
    pub path: &'a SearchPath,
    pub current_role: Oid,
}

fn state<T: Any>(cx: &dyn Context) -> Result<&T> {
    let state = cx.state(TypeId::of::<T>()).and_then(<dyn Any>::downcast_ref);
    state.ok_or_else(|| Error::unsupported("reading the catalog here"))
}

/// `name`, with its schema if the bare name would not find the object.
fn printed(catalog: &Catalog, schema: Oid, name: &str, visible: bool) -> String {
    let name = quote_ident(name);
    if visible { name.into_owned() } else { format!("{}.{name}", quote_ident(catalog.schema_name(schema))) }
}

fn sees_type(catalog: &Catalog, path: &SearchPath, ty: &UserType) -> bool {
    let found = path.find(catalog, None, |schema| match schema {
        oid::PG_CATALOG => Type::from_name(&ty.name).map(Type::oid),
        _ => catalog.type_named(schema, &ty.name).map(|found| found.oid),
    });
    found == Some(ty.oid)
}

/// The name of an enum, a composite or a domain: quoted, and qualified if it must be.
pub fn user_type_name(catalog: &Catalog, path: &SearchPath, oid: Oid) -> Option<String> {
    let ty = catalog.user_type(oid)?;
    Some(printed(catalog, ty.schema, &ty.name, sees_type(catalog, path, ty)))
}

impl<'a> Scope<'a> {
    pub fn new(cx: &'a dyn Context) -> Result<Self> {
        Ok(Self { cx, catalog: state(cx)?, path: state(cx)?, current_role: state::<Actor>(cx)?.current_role })
    }

    pub fn role_name(&self, role: Oid) -> Option<&'a str> {
        self.catalog.get::<Role>(role).map(|role| role.name.as_str())
    }

    /// An `aclitem[]`.
    pub fn acl(&self, acl: &Acl) -> Value {
        Value::array(acl.0.iter().map(|item| crate::acl_item::print(self.catalog, item)))
    }

    pub fn stored_acl(&self, oid: Oid) -> Option<Value> {
        Some(self.acl(self.catalog.object(oid)?.stored_acl()?))
    }

    /// Whether the current role owns the object or has any privilege on it, or on a column of it.
    pub fn concerns(&self, oid: Oid) -> bool {
        let (catalog, role) = (self.catalog, self.current_role);
        catalog.object(oid).is_none_or(|object| {
            !(catalog.privileges(role, object) | catalog.grant_options(role, object)).is_empty()
                || object.stored_acls().any(|acl| !acl.granted_to(&catalog.inherited_roles(role)).0.is_empty())
        })
    }

    pub fn owns(&self, oid: Oid) -> bool {
        self.catalog.require_owner(self.current_role, oid).is_ok()
    }

    pub fn relation_name(&self, relation: &Relation) -> String {
        printed(self.catalog, relation.schema, &relation.name, self.path.sees_relation(self.catalog, relation))
    }

    pub fn qualified_name(&self, schema: Oid, name: &str) -> String {
        printed(self.catalog, schema, name, false)
    }

    pub fn sees_type(&self, ty: &UserType) -> bool {
        sees_type(self.catalog, self.path, ty)
    }

    /// The name without a modifier, as a function's signature has it.
    pub fn type_name(&self, ty: Type) -> String {
        ty.name(&|oid| user_type_name(self.catalog, self.path, oid))
    }

    /// The name with the modifier, such that reading it back gives the same type.
    pub fn full_type_name(&self, ty: Type) -> String {
        let scalar = ty.element().filter(|_| !ty.is_domain()).unwrap_or(ty);
        if scalar.kind() == Kind::BpChar && !scalar.is_domain() && scalar.modifier() < 0 {
            // A bare `character` would mean `character(1)`.
            return if ty.is_array() { "bpchar[]" } else { "bpchar" }.to_owned();
        }
        ty.full_name(&|oid| user_type_name(self.catalog, self.path, oid))
    }

    /// Whether its bare name and parameter types find it.
    pub fn sees_function(&self, function: &Function) -> bool {
        let types = || function.inputs().map(|parameter| parameter.ty.oid());
        let first = self.path.function_schemas(self.catalog).into_iter().find(|&schema| match schema {
            oid::PG_CATALOG => (registry().functions(&function.name).iter())
                .any(|other| other.signature.parameters.iter().map(|parameter| parameter.ty.oid()).eq(types())),
            _ => (self.catalog.functions_named(schema, &function.name))
                .any(|other| other.inputs().map(|parameter| parameter.ty.oid()).eq(types())),
        });
        first == Some(function.schema)
    }

    pub fn function_name(&self, function: &Function) -> String {
        printed(self.catalog, function.schema, &function.name, self.sees_function(function))
    }
}
