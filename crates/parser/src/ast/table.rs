//! Tables, their constraints, indexes and sequences.

use super::{Direction, Execute, Expr, Ident, NamedOption, NullsOrder, QualifiedName, Query, TypeName};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    Permanent,
    Unlogged,
    Temporary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnCommit {
    PreserveRows,
    DeleteRows,
    Drop,
}

/// What CREATE TABLE and CREATE TABLE AS say about the table itself.
#[derive(Clone, Debug, PartialEq)]
pub struct NewTable {
    pub name: QualifiedName,
    pub persistence: Persistence,
    pub if_not_exists: bool,
    pub access_method: Option<String>,
    pub options: Vec<NamedOption>,
    pub on_commit: Option<OnCommit>,
    pub tablespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub table: NewTable,
    pub elements: Vec<TableElement>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTableAs {
    pub table: NewTable,
    pub columns: Vec<Ident>,
    pub source: TableSource,
    pub with_data: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableSource {
    Query(Box<Query>),
    Execute(Execute),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableElement {
    Column(ColumnDef),
    Constraint(Constraint),
    Like { table: QualifiedName, including: LikeOptions },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LikeOptions {
    pub comments: bool,
    pub compression: bool,
    pub constraints: bool,
    pub defaults: bool,
    pub generated: bool,
    pub identity: bool,
    pub indexes: bool,
    pub statistics: bool,
    pub storage: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDef {
    pub name: Ident,
    pub type_name: TypeName,
    pub storage: Option<String>,
    pub compression: Option<String>,
    pub collation: Option<QualifiedName>,
    pub constraints: Vec<Constraint>,
}

/// A constraint of a table, a column or a domain. On a column, the column lists of its kind name that column.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub name: Option<String>,
    pub kind: ConstraintKind,
    /// The parser has checked that the kind allows these four.
    pub deferrable: bool,
    pub initially_deferred: bool,
    pub not_valid: bool,
    pub no_inherit: bool,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConstraintKind {
    Null,
    /// The column is absent on a domain.
    NotNull(Option<Ident>),
    Default(Expr),
    Identity {
        always: bool,
        options: Vec<SequenceOption>,
    },
    /// `GENERATED ALWAYS AS (expr)`, virtual unless `stored`.
    Generated {
        expr: Expr,
        stored: bool,
    },
    Check(Expr),
    PrimaryKey(KeyConstraint),
    Unique(KeyConstraint),
    ForeignKey(ForeignKey),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyConstraint {
    pub columns: Vec<Ident>,
    pub include: Vec<Ident>,
    pub nulls_not_distinct: bool,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<String>,
    /// `USING INDEX name`, in place of all the above.
    pub using_index: Option<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForeignKey {
    pub columns: Vec<Ident>,
    pub referenced_table: QualifiedName,
    /// Empty for the primary key.
    pub referenced_columns: Vec<Ident>,
    pub match_full: bool,
    pub on_update: ReferentialAction,
    pub on_delete: ReferentialAction,
    /// `ON DELETE SET NULL | DEFAULT (columns)`
    pub on_delete_columns: Vec<Ident>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferentialAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateIndex {
    pub name: Option<Ident>,
    pub table: QualifiedName,
    pub unique: bool,
    pub concurrently: bool,
    pub if_not_exists: bool,
    pub access_method: Option<String>,
    pub elements: Vec<IndexElement>,
    pub include: Vec<IndexElement>,
    pub nulls_not_distinct: bool,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<String>,
    pub predicate: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexElement {
    pub key: IndexKey,
    pub collation: Option<QualifiedName>,
    pub operator_class: Option<QualifiedName>,
    pub direction: Option<Direction>,
    pub nulls: Option<NullsOrder>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum IndexKey {
    Column(Ident),
    Expr(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateSequence {
    pub name: QualifiedName,
    pub persistence: Persistence,
    pub if_not_exists: bool,
    pub options: Vec<SequenceOption>,
}

/// The parser has checked that no option is given twice.
#[derive(Clone, Debug, PartialEq)]
pub enum SequenceOption {
    As(TypeName),
    Increment(i64),
    /// Absent for `NO MINVALUE`.
    MinValue(Option<i64>),
    MaxValue(Option<i64>),
    Start(i64),
    Restart(Option<i64>),
    Cache(i64),
    Cycle(bool),
    /// A table and its column; absent for `OWNED BY NONE`.
    OwnedBy(Option<(QualifiedName, String)>),
    /// `SEQUENCE NAME`, for an identity column.
    Name(QualifiedName),
    /// `LOGGED` or `UNLOGGED`, for an identity column.
    Logged(bool),
}
