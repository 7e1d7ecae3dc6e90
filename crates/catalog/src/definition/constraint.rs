//! Constraints of tables and domains.

use serde::{Deserialize, Serialize};
use spatedb_query::Expr;

use crate::Oid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constraint {
    pub oid: Oid,
    pub name: String,
    /// The table or domain that it constrains, and whose schema it is in.
    pub parent: Oid,
    /// In key order. For a check, those that it reads. Empty on a domain.
    pub columns: Vec<u16>,
    pub kind: ConstraintKind,
    pub deferrable: bool,
    pub initially_deferred: bool,
    /// False while it is `NOT VALID`: new rows are checked, but old ones may break it.
    pub validated: bool,
    pub no_inherit: bool,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ConstraintKind {
    /// On a table it is mirrored by [`crate::Column::not_null`].
    NotNull,
    /// Over [`spatedb_query::SourceId::TABLE`], or on a domain `ExprKind::Operand`.
    Check(Expr),
    PrimaryKey {
        index: Oid,
    },
    Unique {
        index: Oid,
    },
    ForeignKey(ForeignKey),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForeignKey {
    pub referenced_table: Oid,
    /// One for each of [`Constraint::columns`]. The index may have them in another order.
    pub referenced_columns: Vec<u16>,
    /// The unique index of the referenced table that finds the row.
    pub index: Oid,
    /// For each pair, `referenced = referencing`, which finds the two values in columns 0 and 1 of
    /// [`spatedb_query::SourceId::TABLE`].
    pub equalities: Vec<Expr>,
    pub match_full: bool,
    pub on_update: ReferentialAction,
    pub on_delete: ReferentialAction,
    /// The columns that `ON DELETE SET NULL | DEFAULT` sets. Empty for all.
    pub on_delete_columns: Vec<u16>,
    /// `DISABLE TRIGGER ALL` on the referencing table: its rows are not checked.
    #[serde(default)]
    pub checks_disabled: bool,
    /// The same on the referenced table: its rows may change or go, whatever refers to them.
    #[serde(default)]
    pub actions_disabled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum ReferentialAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

impl Constraint {
    /// A validated constraint that cannot be deferred.
    pub fn new(oid: Oid, name: String, parent: Oid, columns: Vec<u16>, kind: ConstraintKind) -> Self {
        Self {
            oid,
            name,
            parent,
            columns,
            kind,
            deferrable: false,
            initially_deferred: false,
            validated: true,
            no_inherit: false,
            comment: None,
        }
    }

    pub fn foreign_key(&self) -> Option<&ForeignKey> {
        match &self.kind {
            ConstraintKind::ForeignKey(key) => Some(key),
            _ => None,
        }
    }

    /// The index of a primary key or unique constraint.
    pub fn own_index(&self) -> Option<Oid> {
        match self.kind {
            ConstraintKind::PrimaryKey { index } | ConstraintKind::Unique { index } => Some(index),
            _ => None,
        }
    }
}
