//! Queries, and the things they read from.

use serde::{Deserialize, Serialize};
use spatedb_types::{FunctionId, Type, Value};

use crate::{Expr, Modify, Oid, SourceId};

/// Anything that can be run: a `SELECT`, a set operation, `VALUES`, or a statement that writes.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Query {
    /// Each may refer to those before it.
    pub ctes: Vec<Cte>,
    pub body: Body,
    /// The visible result. For a write, that of `RETURNING`.
    pub columns: Vec<OutputColumn>,
    pub order_by: Vec<SortKey>,
    /// Of type `bigint`, like `limit`. NULL is the same as none.
    pub offset: Option<Expr>,
    pub limit: Option<Expr>,
    pub with_ties: bool,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum Body {
    Select(Box<Select>),
    SetOperation(Box<SetOperation>),
    Values(Values),
    Modify(Box<Modify>),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct OutputColumn {
    pub name: String,
    pub ty: Type,
    pub collation: Oid,
    /// The relation and column number that it is a plain copy of.
    pub origin: Option<(Oid, i16)>,
}

/// Sorts by one of the body's outputs, in the default order of its type and collation.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct SortKey {
    pub output: usize,
    pub descending: bool,
    pub nulls_first: bool,
}

/// Sorts by an expression, inside an aggregate or a window.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct SortExpr {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

/// The fields are in the order of evaluation.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub struct Select {
    /// A cross join. Empty for one row of no columns.
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub grouping: Option<Grouping>,
    pub windowing: Option<Windowing>,
    /// The visible columns, and then any that only `ORDER BY` or `DISTINCT ON` needs.
    pub outputs: Vec<Expr>,
    pub distinct: Distinct,
    /// One entry for each table to lock. A locked subquery or view has the entries in its own `Select`.
    pub locks: Vec<RowLocking>,
}

#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub enum Distinct {
    #[default]
    No,
    All,
    /// Positions in the outputs. Any `ORDER BY` begins with them, or with some of them and has nothing else.
    On(Vec<usize>),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum FromItem {
    Source(Box<Source>),
    Join(Box<Join>),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Source {
    pub id: SourceId,
    pub kind: SourceKind,
    /// As written. Without one, a source goes by its relation's, CTE's or function's name.
    pub alias: Option<Alias>,
    /// One for each [`crate::ColumnRef::index`], under the names that the query knows them by.
    pub columns: Vec<SourceColumn>,
    /// Whether it may refer to the sources on its left.
    pub lateral: bool,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct SourceColumn {
    pub name: String,
    pub ty: Type,
    pub collation: Oid,
    pub dropped: bool,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum SourceKind {
    /// A table, a system relation or a sequence; in a stored tree also a view.
    Relation(Oid),
    Subquery(Box<Query>),
    /// With `recursive`, the rows of the previous round, read from within the CTE's own recursive term.
    Cte {
        cte: SourceId,
        recursive: bool,
    },
    /// The functions' results side by side, padded with NULLs, and then a `bigint` row number if `ordinality`.
    Functions {
        functions: Vec<TableFunction>,
        ordinality: bool,
    },
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct TableFunction {
    /// Usually a call that returns a set. Anything else gives one row.
    pub expr: Expr,
    /// If the values are composite, the types of the columns that they are spread over.
    pub fields: Option<Vec<Type>>,
    /// Whether the query spells those columns out, as a function returning `record` needs. A built-in function then
    /// has a further argument, which is not printed: a row of NULLs with those columns.
    pub column_definitions: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinKind,
    pub left: FromItem,
    pub right: FromItem,
    /// Includes what `USING` or `NATURAL` implies. None for a cross join.
    pub condition: Option<Expr>,
    /// For printing only, like `alias`.
    pub using: Vec<String>,
    pub alias: Option<Alias>,
}

/// Present if there is a `GROUP BY`, a `HAVING` or an aggregate.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Grouping {
    /// Its column `i` is `keys[i]`.
    pub key_source: SourceId,
    pub keys: Vec<Expr>,
    /// How many of the keys were written. The others are columns that a grouped primary key determines: they are
    /// the same throughout a group, need not be compared, and may be of a type that cannot be.
    pub written_keys: usize,
    /// Grouping sets, with `ROLLUP` and `CUBE` expanded, as positions in `keys`. None for a plain `GROUP BY`.
    pub sets: Option<Vec<Vec<usize>>>,
    /// Its column `i` is `aggregates[i]`.
    pub aggregate_source: SourceId,
    pub aggregates: Vec<Aggregate>,
    pub having: Option<Expr>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum Aggregate {
    Call(AggregateCall),
    /// `GROUPING(...)` of these keys: an `integer` with a bit set for each that the current set leaves out, the last lowest.
    Grouping(Vec<usize>),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct AggregateCall {
    pub function: FunctionId,
    pub ty: Type,
    /// Empty for `count(*)`.
    pub args: Vec<Expr>,
    pub collation: Oid,
    pub distinct: bool,
    pub order_by: Vec<SortExpr>,
    pub filter: Option<Expr>,
    /// `WITHIN GROUP`: `args` are evaluated once a group, over its keys, and the rows' values are those of `order_by`.
    pub within_group: bool,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Windowing {
    /// Its column `i` is `calls[i]`.
    pub source: SourceId,
    pub windows: Vec<Window>,
    pub calls: Vec<WindowCall>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Window {
    /// Its name in the `WINDOW` clause.
    pub name: Option<String>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortExpr>,
    pub frame: Frame,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct WindowCall {
    /// A window function or an aggregate.
    pub function: FunctionId,
    pub ty: Type,
    pub args: Vec<Expr>,
    pub collation: Oid,
    pub filter: Option<Expr>,
    /// A position in [`Windowing::windows`].
    pub window: usize,
}

/// The default is `RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW`.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
    pub exclusion: FrameExclusion,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            unit: FrameUnit::Range,
            start: FrameBound::Unbounded,
            end: FrameBound::CurrentRow,
            exclusion: FrameExclusion::NoOthers,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum FrameBound {
    Unbounded,
    CurrentRow,
    Preceding(Box<FrameOffset>),
    Following(Box<FrameOffset>),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct FrameOffset {
    /// Refers to no column of this query. A `bigint`, except for `RANGE`.
    pub distance: Expr,
    /// For `RANGE`, whether a row is on the frame's side of this bound. It finds that row's sort key in column 0 of
    /// the source, the current row's in column 1, and the distance in column 2. Neither key is NULL.
    pub in_range: Option<(SourceId, Expr)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum FrameExclusion {
    NoOthers,
    CurrentRow,
    Group,
    Ties,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct RowLocking {
    pub source: SourceId,
    pub strength: LockStrength,
    pub wait: LockWait,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum LockStrength {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum LockWait {
    Block,
    SkipLocked,
    NoWait,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct SetOperation {
    pub operator: SetOperator,
    pub all: bool,
    pub left: Query,
    pub right: Query,
}

/// Rows of `width` cells each, one after another.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Values {
    pub width: usize,
    pub cells: Vec<Cell>,
}

/// A value of its column's type. Long lists are nearly all constants, which are kept without a tree.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum Cell {
    Const(Value),
    Expr(Box<Expr>),
}

impl Values {
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Cell]> {
        self.cells.chunks(self.width.max(1))
    }
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Cte {
    /// What [`SourceKind::Cte`] calls it.
    pub id: SourceId,
    pub name: String,
    pub column_aliases: Vec<String>,
    /// If `recursive`, its body is a `UNION` whose right side reads the CTE once.
    pub query: Query,
    pub recursive: bool,
    pub materialized: Option<bool>,
    /// How many sources read it, its own recursive term aside.
    pub references: u32,
}

impl Query {
    pub fn new(body: Body, columns: Vec<OutputColumn>) -> Self {
        Self { ctes: Vec::new(), body, columns, order_by: Vec::new(), offset: None, limit: None, with_ties: false }
    }

    /// Whether it, or one of its CTEs, is an `INSERT`, `UPDATE`, `DELETE` or `MERGE`.
    pub fn writes(&self) -> bool {
        matches!(self.body, Body::Modify(_)) || self.ctes.iter().any(|cte| cte.query.writes())
    }
}

impl FromItem {
    /// Its sources from left to right, without entering subqueries.
    pub fn sources(&self) -> Vec<&Source> {
        match self {
            FromItem::Source(source) => vec![source],
            FromItem::Join(join) => {
                let mut sources = join.left.sources();
                sources.extend(join.right.sources());
                sources
            }
        }
    }
}
