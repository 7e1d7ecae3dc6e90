//! SELECT, VALUES and set operations.

use super::{Expr, Ident, QualifiedName, Statement, TypeName, Window};

/// A query with the clauses that apply to its whole result. Parentheses leave no trace.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub with: Option<With>,
    pub body: QueryBody,
    pub order_by: Vec<OrderItem>,
    /// `LIMIT ALL` is a NULL literal, and `FETCH FIRST ROW ONLY` is 1.
    pub limit: Option<Expr>,
    pub with_ties: bool,
    pub offset: Option<Expr>,
    pub locking: Vec<LockingClause>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueryBody {
    /// Also `TABLE t`, as `SELECT * FROM t`.
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    /// A run of the same operation, grouped from the left: two or more inputs.
    SetOperation {
        op: SetOperator,
        all: bool,
        inputs: Vec<Query>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub distinct: Option<Distinct>,
    pub targets: Vec<Target>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub group_by: Vec<GroupItem>,
    /// `GROUP BY DISTINCT`
    pub group_distinct: bool,
    pub having: Option<Expr>,
    pub windows: Vec<(Ident, Window)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Distinct {
    Rows,
    On(Vec<Expr>),
}

/// An item of a select list or of RETURNING.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub expr: Expr,
    pub alias: Option<String>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GroupItem {
    /// `(a, b)` is a `Row` that is not `explicit`.
    Expr(Expr),
    /// `()`
    Empty,
    Rollup(Vec<Expr>),
    Cube(Vec<Expr>),
    Sets(Vec<GroupItem>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderItem {
    pub expr: Expr,
    pub direction: Option<Direction>,
    /// `USING op`
    pub using: Option<Box<QualifiedName>>,
    pub nulls: Option<NullsOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    Descending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NullsOrder {
    First,
    Last,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LockingClause {
    pub strength: LockStrength,
    /// `OF a, b`
    pub relations: Vec<QualifiedName>,
    pub wait: LockWait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockStrength {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockWait {
    Block,
    SkipLocked,
    NoWait,
}

#[derive(Clone, Debug, PartialEq)]
pub struct With {
    pub recursive: bool,
    pub ctes: Vec<Cte>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cte {
    pub name: Ident,
    pub columns: Vec<Ident>,
    /// `[NOT] MATERIALIZED`
    pub materialized: Option<bool>,
    /// A query, INSERT, UPDATE, DELETE or MERGE.
    pub statement: Statement,
    pub search: Option<Box<Search>>,
    pub cycle: Option<Box<Cycle>>,
}

/// `SEARCH DEPTH | BREADTH FIRST BY columns SET sequence`
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub breadth_first: bool,
    pub columns: Vec<Ident>,
    pub sequence: Ident,
    pub at: usize,
}

/// `CYCLE columns SET mark [TO value DEFAULT value] USING path`
#[derive(Clone, Debug, PartialEq)]
pub struct Cycle {
    pub columns: Vec<Ident>,
    pub mark: Ident,
    pub marks: Option<[Expr; 2]>,
    pub path: Ident,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub name: Ident,
    pub columns: Vec<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FromItem {
    /// `ONLY` is accepted and dropped here and everywhere: no table has children.
    Table {
        name: QualifiedName,
        alias: Option<Alias>,
    },
    Subquery {
        query: Box<Query>,
        lateral: bool,
        alias: Option<Alias>,
        at: usize,
    },
    Functions(Box<FromFunctions>),
    Join(Box<Join>),
}

/// A function in FROM, or `ROWS FROM (f(), g())`.
#[derive(Clone, Debug, PartialEq)]
pub struct FromFunctions {
    pub functions: Vec<FromFunction>,
    pub rows_from: bool,
    pub lateral: bool,
    pub with_ordinality: bool,
    pub alias: Option<Alias>,
    /// The column definition list after the alias: `AS t(a int, b text)`.
    pub columns: Vec<TypedColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FromFunction {
    /// Usually a `Call`, but `COALESCE(...)`, `CAST(...)` and `CURRENT_DATE` may stand here too.
    pub call: Expr,
    /// A column definition list inside `ROWS FROM`.
    pub columns: Vec<TypedColumn>,
}

/// A column of a function's result, or an attribute of a composite type.
#[derive(Clone, Debug, PartialEq)]
pub struct TypedColumn {
    pub name: Ident,
    pub type_name: TypeName,
    pub collation: Option<QualifiedName>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: FromItem,
    pub right: FromItem,
    pub condition: JoinCondition,
    pub alias: Option<Alias>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinCondition {
    Cross,
    Natural,
    On(Expr),
    Using { columns: Vec<Ident>, alias: Option<Ident> },
}

impl From<QueryBody> for Query {
    fn from(body: QueryBody) -> Self {
        Self {
            with: None,
            body,
            order_by: Vec::new(),
            limit: None,
            with_ties: false,
            offset: None,
            locking: Vec::new(),
        }
    }
}

impl Query {
    /// Whether there is nothing but the body.
    pub fn is_bare(&self) -> bool {
        self.with.is_none()
            && self.order_by.is_empty()
            && self.limit.is_none()
            && self.offset.is_none()
            && self.locking.is_empty()
    }
}
