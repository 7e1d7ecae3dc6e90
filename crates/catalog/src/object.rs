//! A definition of any kind, and the names that definitions go by.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Constraint, Database, Function, Oid, Relation, Role, Schema, Statistics, UserType};

/// One of the kinds of [`Object`].
pub trait Definition: Clone + Into<Object> {
    fn from_object(object: &Object) -> Option<&Arc<Self>>;
}

macro_rules! objects {
    ($($variant:ident($definition:ty),)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Object {
            $($variant(Arc<$definition>),)*
        }

        impl Object {
            pub fn oid(&self) -> Oid {
                match self {
                    $(Self::$variant(definition) => definition.oid,)*
                }
            }
        }

        $(impl From<$definition> for Object {
            fn from(definition: $definition) -> Self {
                Self::$variant(Arc::new(definition))
            }
        }

        impl Definition for $definition {
            fn from_object(object: &Object) -> Option<&Arc<Self>> {
                match object {
                    Object::$variant(definition) => Some(definition),
                    _ => None,
                }
            }
        })*
    };
}

objects! {
    Database(Database),
    Role(Role),
    Schema(Schema),
    Relation(Relation),
    Constraint(Constraint),
    Type(UserType),
    Function(Function),
    Statistics(Statistics),
}

/// A name, with the schema that it is looked up in where there is one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Name<'a> {
    Database(&'a str),
    Role(&'a str),
    Schema(&'a str),
    Relation(Oid, &'a str),
    Type(Oid, &'a str),
    /// Shared by a function's overloads.
    Function(Oid, &'a str),
    /// Shared by constraints of different tables and domains.
    Constraint(&'a str),
}

impl<'a> Name<'a> {
    pub fn text(self) -> &'a str {
        match self {
            Self::Database(name) | Self::Role(name) | Self::Schema(name) | Self::Constraint(name) => name,
            Self::Relation(_, name) | Self::Type(_, name) | Self::Function(_, name) => name,
        }
    }

    /// Whether it is seen from every database.
    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Self::Database(_) | Self::Role(_))
    }

    pub(crate) fn digest(self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }
}

impl Object {
    pub fn name(&self) -> Option<Name<'_>> {
        Some(match self {
            Self::Database(database) => Name::Database(&database.name),
            Self::Role(role) => Name::Role(&role.name),
            Self::Schema(schema) => Name::Schema(&schema.name),
            Self::Relation(relation) => Name::Relation(relation.schema, &relation.name),
            Self::Constraint(constraint) => Name::Constraint(&constraint.name),
            Self::Type(ty) => Name::Type(ty.schema, &ty.name),
            Self::Function(function) => Name::Function(function.schema, &function.name),
            Self::Statistics(_) => return None,
        })
    }

    pub fn owner(&self) -> Option<Oid> {
        match self {
            Self::Database(database) => Some(database.owner),
            Self::Schema(schema) => Some(schema.owner),
            Self::Relation(relation) => Some(relation.owner),
            Self::Type(ty) => Some(ty.owner),
            Self::Function(function) => Some(function.owner),
            Self::Role(_) | Self::Constraint(_) | Self::Statistics(_) => None,
        }
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.name().is_some_and(Name::is_shared)
    }
}
