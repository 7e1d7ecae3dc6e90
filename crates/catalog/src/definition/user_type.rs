//! The types that are not built in.

use serde::{Deserialize, Serialize};
use spatedb_query::Expr;
use spatedb_types::{EnumValue, Type};

use crate::{Acl, Oid};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UserType {
    pub oid: Oid,
    pub schema: Oid,
    pub name: String,
    pub owner: Oid,
    #[serde(default)]
    pub acl: Option<Acl>,
    /// Has the same OID. The next OID is that of its array type, if it has one.
    pub ty: Type,
    pub kind: TypeKind,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TypeKind {
    /// The labels, in their sort order.
    Enum(Vec<EnumLabel>),
    Domain(Domain),
    /// Its fields are the relation's columns.
    Composite {
        relation: Oid,
    },
    Array {
        element: Oid,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EnumLabel {
    pub oid: Oid,
    pub label: String,
    /// Unique in its type, and never changed: a label added between two others takes a number between theirs.
    pub order: f64,
}

impl EnumLabel {
    pub(crate) fn for_values(&self) -> spatedb_types::EnumLabel {
        spatedb_types::EnumLabel {
            label: self.label.clone(),
            value: EnumValue { oid: self.oid, order: self.order },
            is_pending: false,
        }
    }
}

/// Its checks and `NOT NULL` are among [`crate::Catalog::constraints`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Domain {
    /// Perhaps another domain.
    pub base: Type,
    pub collation: Oid,
    /// Of the base type.
    pub default: Option<Expr>,
}
