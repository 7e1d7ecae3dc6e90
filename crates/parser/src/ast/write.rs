//! INSERT, UPDATE, DELETE, MERGE and COPY.

use super::{
    Expr, FromItem, Ident, IndexElement, Indirection, NamedOption, QualifiedName, Query, Statement, Target, With,
};

/// The table that a statement writes to.
#[derive(Clone, Debug, PartialEq)]
pub struct WriteTarget {
    pub name: QualifiedName,
    pub alias: Option<Ident>,
}

/// A column being assigned, or a part of one: `a`, `a[1]`, `a.field`.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnTarget {
    pub name: Ident,
    pub path: Vec<Indirection>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Assignment {
    Single {
        column: ColumnTarget,
        value: Expr,
    },
    /// `(a, b) = source`, which is valid if the source is a `Row` or a `Subquery`.
    Multiple {
        columns: Vec<ColumnTarget>,
        source: Expr,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Returning {
    /// `WITH (OLD AS name)`
    pub old_alias: Option<Ident>,
    pub new_alias: Option<Ident>,
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub with: Option<With>,
    pub table: WriteTarget,
    pub columns: Vec<ColumnTarget>,
    pub overriding: Option<Overriding>,
    /// Absent for `DEFAULT VALUES`.
    pub source: Option<Query>,
    pub on_conflict: Option<OnConflict>,
    pub returning: Option<Returning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overriding {
    SystemValue,
    UserValue,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OnConflict {
    pub target: Option<ConflictTarget>,
    pub action: ConflictAction,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConflictTarget {
    Index { elements: Vec<IndexElement>, predicate: Option<Expr>, at: usize },
    Constraint(Ident),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConflictAction {
    Nothing,
    Update { assignments: Vec<Assignment>, filter: Option<Expr> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub with: Option<With>,
    pub table: WriteTarget,
    pub assignments: Vec<Assignment>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub returning: Option<Returning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub with: Option<With>,
    pub table: WriteTarget,
    pub using: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub returning: Option<Returning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    pub with: Option<With>,
    pub table: WriteTarget,
    pub source: FromItem,
    pub on: Expr,
    pub clauses: Vec<MergeClause>,
    pub returning: Option<Returning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeClause {
    pub when: MergeMatch,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeMatch {
    Matched,
    NotMatchedBySource,
    NotMatchedByTarget,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MergeAction {
    Nothing,
    Update(Vec<Assignment>),
    Delete,
    /// `values` is absent for `DEFAULT VALUES`.
    Insert {
        columns: Vec<ColumnTarget>,
        overriding: Option<Overriding>,
        values: Option<Vec<Expr>>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopyFrom {
    pub table: QualifiedName,
    pub columns: Vec<Ident>,
    /// A file of the server's; absent for `STDIN`.
    pub file: Option<String>,
    /// The old syntax is translated: `BINARY` is `format binary`, `FORCE NOT NULL a` is `force_not_null (a)`.
    pub options: Vec<NamedOption>,
    pub filter: Option<Expr>,
    /// Our extension, written last.
    pub on_conflict: Option<OnConflict>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopyTo {
    pub source: CopySource,
    /// A file of the server's; absent for `STDOUT`.
    pub file: Option<String>,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CopySource {
    Table {
        name: QualifiedName,
        columns: Vec<Ident>,
    },
    /// A query, INSERT, UPDATE, DELETE or MERGE.
    Statement(Statement),
}
