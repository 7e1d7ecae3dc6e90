//! Expressions.

use super::{Ident, OrderItem, QualifiedName, Query, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    /// Where PostgreSQL points for this node: the operator of an infix form, otherwise the first token.
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// `$n`, as written: the first is 1.
    Param(u32),
    /// `a`, `t.a`, `s.t.a`...
    Column(Vec<String>),
    /// `*` (no qualifiers), `t.*`, `s.t.*`...
    Star(Vec<String>),
    /// `DEFAULT`, wherever an expression may stand; only INSERT and UPDATE give it a meaning.
    Default,
    /// `base[1].field`
    Indirection {
        base: Box<Expr>,
        path: Vec<Indirection>,
    },
    /// A prefix operator if `left` is absent. `!=` is `<>`; a minus sign before a number is part of the literal.
    /// `[NOT] LIKE`, `ILIKE` and `SIMILAR TO` are `~~`, `!~~`, `~~*`, `!~~*`, `~` and `!~`, with their escape calls.
    Operator {
        op: Box<QualifiedName>,
        left: Option<Box<Expr>>,
        right: Box<Expr>,
    },
    /// Two or more operands.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// `operand IS [NOT] NULL | TRUE | FALSE | UNKNOWN`
    Is {
        operand: Box<Expr>,
        test: IsTest,
        negated: bool,
    },
    /// `left IS [NOT] DISTINCT FROM right`
    IsDistinct {
        left: Box<Expr>,
        right: Box<Expr>,
        negated: bool,
    },
    Between {
        operand: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        negated: bool,
        symmetric: bool,
    },
    InList {
        operand: Box<Expr>,
        list: Vec<Expr>,
        negated: bool,
    },
    /// `left op ANY | ALL (array)`
    QuantifiedArray {
        left: Box<Expr>,
        op: Box<QualifiedName>,
        quantifier: Quantifier,
        array: Box<Expr>,
    },
    /// `left op ANY | ALL (query)`. `IN (query)` is `= ANY`, and `NOT IN` is `Not` around that.
    QuantifiedQuery {
        left: Box<Expr>,
        op: Box<QualifiedName>,
        quantifier: Quantifier,
        query: Box<Query>,
    },
    Exists(Box<Query>),
    /// `(query)`
    Subquery(Box<Query>),
    /// `ARRAY(query)`
    ArrayQuery(Box<Query>),
    /// `ARRAY[...]`, and each `[...]` nested in it.
    Array(Vec<Expr>),
    /// `ROW(a, b)`, or `(a, b)` if not `explicit`.
    Row {
        fields: Vec<Expr>,
        explicit: bool,
    },
    /// `CAST(operand AS type)`, `operand::type` or `type 'string'`.
    Cast {
        operand: Box<Expr>,
        type_name: Box<TypeName>,
    },
    Collate {
        operand: Box<Expr>,
        collation: Box<QualifiedName>,
    },
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<CaseBranch>,
        otherwise: Option<Box<Expr>>,
    },
    Call(Box<Call>),
    Coalesce(Vec<Expr>),
    NullIf(Box<Expr>, Box<Expr>),
    Greatest(Vec<Expr>),
    Least(Vec<Expr>),
    /// `GROUPING(a, b)`
    Grouping(Vec<Expr>),
    /// `MERGE_ACTION()`
    MergeAction,
    SqlValue(SqlValue),
    /// `WHERE CURRENT OF cursor`, only ever the whole filter of an UPDATE or DELETE.
    CurrentOf(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// An `int4` if it fits one, otherwise an `int8`.
    Integer(i64),
    /// A `numeric`, as written but without underscores. Integers beyond `int8` may keep a `0x`, `0o` or `0b`.
    Number(String),
    String(String),
    /// `B'01'` as `b01`, `X'1F'` as `x1F`.
    Bits(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Indirection {
    Field(String),
    /// `.*`, always last.
    Star,
    Index(Expr),
    Slice {
        lower: Option<Expr>,
        upper: Option<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IsTest {
    Null,
    True,
    False,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CaseBranch {
    pub when: Expr,
    pub then: Expr,
    pub at: usize,
}

/// The functions that are written without parentheses, some with an optional precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SqlValue {
    CurrentDate,
    CurrentTime(Option<i32>),
    CurrentTimestamp(Option<i32>),
    LocalTime(Option<i32>),
    LocalTimestamp(Option<i32>),
    CurrentRole,
    CurrentUser,
    SessionUser,
    User,
    CurrentCatalog,
    CurrentSchema,
}

/// A call of a function, aggregate or window function.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: QualifiedName,
    pub args: Vec<Argument>,
    /// `count(*)`
    pub star: bool,
    pub distinct: bool,
    /// The last argument is marked `VARIADIC`.
    pub variadic: bool,
    pub order_by: Vec<OrderItem>,
    /// `order_by` came from `WITHIN GROUP`.
    pub within_group: bool,
    pub filter: Option<Expr>,
    pub over: Option<Over>,
    /// Written in SQL's special syntax, such as `EXTRACT(year FROM d)`, and printed back that way.
    pub sql_syntax: bool,
    /// What its column is called, if that syntax has another name than the function.
    pub label: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// `name => value`
    pub name: Option<Ident>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Over {
    Named(Ident),
    Window(Box<Window>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// The named window that this one extends.
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<OrderItem>,
    pub frame: Option<Frame>,
    pub at: usize,
}

/// The parser has checked that `start` can precede `end`.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
    pub exclusion: FrameExclusion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Range,
    Rows,
    Groups,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(Expr),
    CurrentRow,
    Following(Expr),
    UnboundedFollowing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameExclusion {
    NoOthers,
    CurrentRow,
    Group,
    Ties,
}

impl Expr {
    pub fn new(kind: ExprKind, at: usize) -> Self {
        Self { kind, at }
    }

    /// The offset of the leftmost token, which is where errors about the expression as a whole point.
    pub fn start(&self) -> usize {
        use ExprKind::*;
        let mut start = self.at;
        let mut node = self;
        loop {
            start = start.min(node.at);
            node = match &node.kind {
                Operator { left: Some(left), .. }
                | IsDistinct { left, .. }
                | QuantifiedArray { left, .. }
                | QuantifiedQuery { left, .. } => left,
                Is { operand, .. } | Between { operand, .. } | InList { operand, .. } | Collate { operand, .. } => {
                    operand
                }
                Indirection { base, .. } | Not(base) => base,
                And(operands) | Or(operands) if !operands.is_empty() => &operands[0],
                Call(call) if !call.args.is_empty() => &call.args[0].value,
                Cast { operand, type_name } => {
                    start = start.min(type_name.name.at);
                    operand
                }
                _ => return start,
            };
        }
    }
}
