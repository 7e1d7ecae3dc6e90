//! The plan: a tree of operators over bound expressions.
//!
//! Operators pass no tuples. A column keeps its name, a source and a position, all the way up the tree, and an
//! expression may use any column defined beneath its node, on the outer side of a loop that it is inside, or in an
//! enclosing query. Which columns must be decoded or carried through a sort follows from those uses.
//!
//! Expressions here hold no subquery, whole-row reference, `DEFAULT`, `merge_action()` or set-returning call (but for
//! the calls of [`NodeKind::Functions`] and [`NodeKind::Expand`]). Each has become a column.

use std::collections::BTreeMap;
use std::sync::Arc;

use spatedb_catalog::Relation;
use spatedb_query::{
    Assignment, Expr, Grouping, MergeClause, OnConflict, Quantifier, RowLocking, SetOperator, SortExpr, SourceId,
    TableFunction, Values, ViewCheck, Window, WindowCall,
};

/// A column that every source has: true, or NULL where an outer join found no match.
pub const PRESENT: u16 = u16::MAX;

#[derive(Debug)]
pub struct Plan {
    pub rows: Rows,
    /// Column 0 of each of these sources is the result of a subquery.
    pub subplans: BTreeMap<SourceId, Subplan>,
    /// Whether it inserts, updates or deletes, in its body or in a CTE.
    pub writes: bool,
    /// Whether it is worth planning again for each run, with constants in place of the parameters.
    pub prefers_literals: bool,
    /// Whether it joins, or could read a stretch of an index, so that statistics might change it.
    pub has_choices: bool,
    /// Whether its tables would be read in the same way whatever their sizes, and whatever the arguments.
    pub is_obvious: bool,
}

/// A planned query: its outputs are to be evaluated for each row of the node.
#[derive(Clone, Debug)]
pub struct Rows {
    pub node: Node,
    pub outputs: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Box<NodeKind>,
    pub estimate: Estimate,
}

/// For one pass over a node. The unit of cost is the reading of one row in a sequential scan.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub rows: f64,
    /// Before the first row.
    pub startup: f64,
    pub total: f64,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    /// One row of no columns.
    Unit,
    Scan(Scan),
    Values {
        source: SourceId,
        values: Arc<Values>,
    },
    /// After the functions' columns comes the row's number.
    Functions {
        source: SourceId,
        functions: Vec<TableFunction>,
    },
    /// Reads a CTE's rows, or with `recursive` those of its previous round.
    CteScan {
        source: SourceId,
        cte: SourceId,
        recursive: bool,
    },
    Filter {
        input: Node,
        conditions: Vec<Expr>,
    },
    /// Tests its conditions once, before it reads its input.
    Gate {
        input: Node,
        conditions: Vec<Expr>,
    },
    /// Defines a source whose columns are the outputs.
    Project {
        source: SourceId,
        input: Rows,
    },
    /// Runs set-returning calls side by side for each row. Their values are the source's columns.
    Expand {
        source: SourceId,
        input: Node,
        calls: Vec<Expr>,
    },
    Join(Join),
    /// Keeps its input's rows, for as long as the columns that the input uses from outside keep their values.
    Materialize {
        input: Node,
    },
    Aggregate {
        input: Node,
        grouping: Grouping,
        method: GroupMethod,
    },
    /// Computes the given columns of `source`. The input is sorted by the window's partition and then its order.
    Window {
        source: SourceId,
        input: Node,
        window: Window,
        calls: Vec<(u16, WindowCall)>,
    },
    /// The input is already in the order of the first `presorted` keys, so a limit need not read all of it.
    Sort {
        input: Node,
        keys: Vec<SortExpr>,
        presorted: usize,
    },
    /// Keeps the first row with each value of the keys.
    Distinct {
        input: Node,
        keys: Vec<Expr>,
        method: GroupMethod,
    },
    /// Rows past the limit are kept while they equal the last one in `ties`, if there are any such expressions.
    Limit {
        input: Node,
        offset: Option<Expr>,
        limit: Option<Expr>,
        ties: Vec<Expr>,
    },
    Append {
        source: SourceId,
        inputs: Vec<Rows>,
    },
    /// `INTERSECT` or `EXCEPT`, of an input sorted by the keys. Within a group, the right side's rows come first.
    Compare {
        input: Node,
        keys: Vec<Expr>,
        is_left: Expr,
        operator: SetOperator,
        all: bool,
    },
    Recursive(Recursive),
    With {
        ctes: Vec<Cte>,
        input: Node,
    },
    /// `FOR UPDATE` and its kin. A row that has changed goes through `outer_joins` again, and is kept if it still
    /// satisfies `recheck`.
    Lock {
        input: Node,
        locks: Vec<(RowLocking, Arc<Relation>)>,
        outer_joins: Vec<OuterJoin>,
        recheck: Vec<Expr>,
    },
    Write(Write),
}

/// The columns of the `nullable` sources are NULL unless `on` holds.
#[derive(Clone, Debug)]
pub struct OuterJoin {
    pub nullable: Vec<SourceId>,
    pub on: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GroupMethod {
    Hash,
    /// Equal keys are next to each other, and their order is kept.
    Adjacent,
}

#[derive(Clone, Debug)]
pub struct Scan {
    pub source: SourceId,
    pub relation: Arc<Relation>,
    pub alias: Option<String>,
    pub access: Access,
    pub filter: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum Access {
    /// The equalities are between columns and values from outside, and are in the filter too. A scan that is repeated
    /// often enough makes itself an index on those columns.
    Sequential {
        equalities: Vec<(u16, Expr)>,
    },
    Index(IndexAccess),
    /// The terms of an `OR`, each with an index range that holds its rows. A row counts under the first that it satisfies.
    AnyIndex(Vec<(Expr, IndexAccess)>),
    /// By `ctid`.
    Address(KeyMatch),
    /// A system relation or a sequence. The equalities are hints, and are in the filter too.
    Computed {
        equalities: Vec<(u16, Expr)>,
    },
}

/// The entries whose first keys match `equal` and whose next lies in `range`, in the index's order or its reverse.
#[derive(Clone, Debug)]
pub struct IndexAccess {
    pub index: Arc<Relation>,
    pub equal: Vec<KeyMatch>,
    pub range: Option<Box<KeyRange>>,
    pub backward: bool,
    /// The conditions that this stands for, to show in `EXPLAIN`.
    pub conditions: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum KeyMatch {
    Value(Expr),
    /// Any element of an array.
    AnyOf(Expr),
    Null,
}

/// In the order of values, whichever way the index runs. It never takes in NULL.
#[derive(Clone, Debug, Default)]
pub struct KeyRange {
    pub lower: Option<KeyBound>,
    pub upper: Option<KeyBound>,
}

#[derive(Clone, Debug)]
pub struct KeyBound {
    pub value: Expr,
    pub inclusive: bool,
    /// From a comparison of rows: bounds on the keys that follow, where this one equals `value`. They may be ignored.
    pub further: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub method: JoinMethod,
    pub outer: Node,
    pub inner: Node,
    pub conditions: Vec<Expr>,
}

/// "Left" is the outer side. A semi-join's row has the columns of its first match.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum JoinKind {
    Inner,
    Left,
    Semi,
    Anti,
    /// This and those that follow need a hash join.
    Right,
    RightSemi,
    RightAnti,
    Full,
}

#[derive(Clone, Debug)]
pub enum JoinMethod {
    /// Runs the inner side for each outer row, whose columns it may use.
    Loop,
    /// Hashes the inner side. Each pair is an outer and an inner expression that must be equal and not NULL.
    Hash(Vec<(Expr, Expr)>),
}

#[derive(Clone, Debug)]
pub struct Recursive {
    pub source: SourceId,
    pub cte: SourceId,
    pub all: bool,
    pub base: Rows,
    pub step: Rows,
}

#[derive(Clone, Debug)]
pub struct Cte {
    pub id: SourceId,
    pub name: String,
    pub rows: Rows,
    /// If so, it runs to its end whether or not it is read.
    pub writes: bool,
}

#[derive(Clone, Debug)]
pub struct Subplan {
    pub kind: SubplanKind,
    pub rows: Rows,
    /// Whether it must run again even for the same values of the columns that it uses.
    pub volatile: bool,
}

#[derive(Clone, Debug)]
pub enum SubplanKind {
    Exists,
    Scalar,
    /// All the columns of at most one row, as a record with these fields.
    Row(Vec<String>),
    Array,
    /// The test finds each row under `row`, which the subplan's node defines.
    Quantified {
        quantifier: Quantifier,
        row: SourceId,
        test: Expr,
    },
    /// `IN`, of a subquery that does not depend on the row tested. There is a value for each output.
    Hashed(Vec<Expr>),
}

/// Changes a table for each row of its input, and yields a row for each change.
#[derive(Clone, Debug)]
pub struct Write {
    pub relation: Arc<Relation>,
    pub alias: Option<String>,
    /// The existing row in the input and the action, and the changed row above this node and in `view_checks`.
    pub target: SourceId,
    pub input: Node,
    pub action: WriteAction,
    /// What a row must still satisfy if another transaction changed it first.
    pub recheck: Vec<Expr>,
    pub view_checks: Vec<ViewCheck>,
    pub returned: Option<Returned>,
}

/// The sources that only `RETURNING` sees.
#[derive(Clone, Copy, Debug)]
pub struct Returned {
    pub old: SourceId,
    pub new: SourceId,
    /// Its column 0 is `merge_action()`.
    pub action: SourceId,
}

/// An insert, here or in a clause of `MERGE`, assigns every column.
#[derive(Clone, Debug)]
pub enum WriteAction {
    Insert {
        values: Vec<Assignment>,
        on_conflict: Option<OnConflict>,
    },
    Update(Vec<Assignment>),
    Delete,
    /// The input is the join of the source with the target, on the conditions in `recheck`.
    Merge {
        has_source: Expr,
        clauses: Vec<MergeClause>,
    },
}

impl Node {
    pub(crate) fn new(kind: NodeKind, estimate: Estimate) -> Self {
        Self { kind: Box::new(kind), estimate }
    }

    pub(crate) fn unit() -> Self {
        Self::new(NodeKind::Unit, Estimate::source(1.0, 0.0))
    }

    /// Puts this node under another, which adds `cost_per_row` to each of its rows and keeps a `fraction` of them.
    pub(crate) fn streaming(self, cost_per_row: f64, fraction: f64, parent: impl FnOnce(Node) -> NodeKind) -> Self {
        let Estimate { rows, startup, total } = self.estimate;
        let estimate = Estimate { rows: (rows * fraction).max(1.0), startup, total: total + rows * cost_per_row };
        Self::new(parent(self), estimate)
    }

    /// The same for a parent that reads all its input before it yields a row.
    pub(crate) fn blocking(self, cost_per_row: f64, fraction: f64, parent: impl FnOnce(Node) -> NodeKind) -> Self {
        let mut node = self.streaming(cost_per_row, fraction, parent);
        node.estimate.startup = node.estimate.total;
        node
    }

    pub(crate) fn sorted(self, keys: Vec<SortExpr>) -> Self {
        if keys.is_empty() {
            return self;
        }
        let cost_per_row = Estimate::sort_cost_per_row(self.estimate.rows);
        self.blocking(cost_per_row, 1.0, |input| NodeKind::Sort { input, keys, presorted: 0 })
    }

    /// Completes an order whose first keys it already has.
    pub(crate) fn further_sorted(self, keys: Vec<SortExpr>, presorted: usize) -> Self {
        self.streaming(Estimate::sort_cost_per_row(0.0), 1.0, |input| NodeKind::Sort { input, keys, presorted })
    }
}

impl Rows {
    pub(crate) fn project(self, source: SourceId) -> Node {
        let outputs = self.outputs;
        self.node.streaming(0.1, 1.0, |node| NodeKind::Project { source, input: Rows { node, outputs } })
    }
}

impl Estimate {
    pub(crate) fn source(rows: f64, total: f64) -> Self {
        Self { rows: rows.max(1.0), startup: 0.0, total }
    }

    pub(crate) fn sort_cost_per_row(rows: f64) -> f64 {
        2.0 + rows.max(2.0).log2() * 0.2
    }

    /// The cost of the first `rows` rows.
    pub(crate) fn first(self, rows: f64) -> f64 {
        self.startup + (self.total - self.startup) * (rows / self.rows).min(1.0)
    }
}

impl KeyBound {
    pub(crate) fn new(value: Expr, inclusive: bool) -> Self {
        Self { value, inclusive, further: Vec::new() }
    }
}

impl KeyMatch {
    /// How many keys it is expected to match.
    pub(crate) fn count(&self) -> f64 {
        match self {
            Self::AnyOf(array) => crate::estimate::array_length(array),
            Self::Value(_) | Self::Null => 1.0,
        }
    }
}

pub(crate) const HASH_BUILD_COST: f64 = 3.0;

pub(crate) const HASH_PROBE_COST: f64 = 1.0;
