//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.
//!
//! Values have been converted to their columns' types, modifiers and domains. Defaults, generated columns and
//! constraints are left to the executor.

use serde::{Deserialize, Serialize};

use crate::{Expr, FromItem, Oid, Query, Source, SourceId};

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Modify {
    /// The OID of `target`'s table.
    pub table: Oid,
    /// Its columns are the existing row's, except in `RETURNING`.
    pub target: Source,
    pub action: Action,
    pub returning: Option<Returning>,
    /// `WITH CHECK OPTION` of the views written through, over the new row as `target`.
    pub view_checks: Vec<ViewCheck>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a statement has one, inside a boxed `Modify`")]
pub enum Action {
    Insert(Insert),
    Update(Update),
    Delete(Delete),
    Merge(Merge),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Insert {
    /// Where each of the query's columns goes. The table's other columns take their defaults.
    pub columns: Vec<u16>,
    /// Only a bare `Body::Values` holds [`crate::ExprKind::Default`]. `DEFAULT VALUES` is a `SELECT` of no columns.
    pub rows: Query,
    pub on_conflict: Option<OnConflict>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct OnConflict {
    /// The OIDs of the unique indexes whose conflicts are handled. Empty if there is no conflict target, which
    /// means all that the table has when the statement runs.
    pub arbiters: Vec<Oid>,
    /// None for `DO NOTHING`.
    pub update: Option<ConflictUpdate>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct ConflictUpdate {
    /// The row proposed for insertion, with the table's columns.
    pub excluded: SourceId,
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

/// At most one for a column, in column order.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub column: u16,
    pub value: Expr,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Update {
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub assignments: Vec<Assignment>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Delete {
    pub using: Vec<FromItem>,
    pub filter: Option<Expr>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Merge {
    pub source: FromItem,
    pub condition: Expr,
    /// The first that applies to a row is taken.
    pub clauses: Vec<MergeClause>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct MergeClause {
    pub when: MergeMatch,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum MergeMatch {
    Matched,
    NotMatchedBySource,
    NotMatchedByTarget,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum MergeAction {
    /// Columns that are not assigned take their defaults.
    Insert(Vec<Assignment>),
    Update(Vec<Assignment>),
    Delete,
    Nothing,
}

/// Here the target's columns are the new row's, or the old row's if it was deleted.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Returning {
    /// The table's columns before the change, and after it. They are NULL where there is no such row.
    pub old: SourceId,
    pub new: SourceId,
    pub outputs: Vec<Expr>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct ViewCheck {
    pub view: String,
    /// Must be true: NULL fails too.
    pub condition: Expr,
}
