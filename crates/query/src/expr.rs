//! Scalar expressions.

use serde::{Deserialize, Serialize};
use spatedb_types::{Collation, FunctionId, Type, Value, collation, registry};

use crate::{Oid, Query};

/// Names something that yields columns. Unique within a statement.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct SourceId(pub u32);

impl SourceId {
    /// The table of an expression that stands alone: a check, an index expression, a generated column.
    pub const TABLE: SourceId = SourceId(0);
}

/// For a relation, `index` is the column's number less one, dropped columns included.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub struct ColumnRef {
    pub source: SourceId,
    pub index: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub enum SystemColumn {
    Ctid,
    Xmin,
    Cmin,
    Xmax,
    Cmax,
    TableOid,
}

impl SystemColumn {
    pub const ALL: [SystemColumn; 6] = [Self::Ctid, Self::Xmin, Self::Cmin, Self::Xmax, Self::Cmax, Self::TableOid];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ctid => "ctid",
            Self::Xmin => "xmin",
            Self::Cmin => "cmin",
            Self::Xmax => "xmax",
            Self::Cmax => "cmax",
            Self::TableOid => "tableoid",
        }
    }

    /// Its `attnum`, which is negative.
    pub fn number(self) -> i16 {
        -1 - self as i16
    }
}

/// A byte offset into the statement's text. It is not stored, and takes no part in comparing expressions.
#[derive(Clone, Copy, Default, Debug)]
pub struct Position(Option<u32>);

impl Position {
    pub const NONE: Position = Position(None);

    pub fn new(offset: usize) -> Self {
        Self(offset.try_into().ok())
    }

    pub fn offset(self) -> Option<usize> {
        self.0.map(|offset| offset as usize)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    /// The result's collation, or zero if its type has none or the inputs' collations conflict.
    pub collation: Oid,
    #[serde(skip)]
    pub at: Position,
}

/// Whether one can stand for the other, which `1.0` and `1.00` cannot.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty
            && self.collation == other.collation
            && match (&self.kind, &other.kind) {
                (ExprKind::Const(left), ExprKind::Const(right)) => left.is_identical(right),
                (left, right) => left == right,
            }
    }
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum ExprKind {
    Const(Value),
    /// `$1` is `Param(0)`. In the body of a SQL function, its argument.
    Param(u32),
    Column(ColumnRef),
    System(SourceId, SystemColumn),
    /// All of a source's columns but the dropped ones. NULL, not a row of NULLs, where an outer join found no match.
    WholeRow(SourceId),
    /// A function or an operator.
    Call(Box<Call>),
    Cast(Box<Cast>),
    /// `COLLATE`, which only sets [`Expr::collation`].
    Collate(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    Is(Box<Expr>, Test),
    /// `IS DISTINCT FROM`, with the call to `=` on the two operands.
    Distinct(Box<Call>),
    /// `NULLIF`, with the call to `=` on the two operands. The result is the first, or NULL.
    NullIf(Box<Call>),
    /// `x op ANY (array)`, and `IN` with a list. The call's second argument is the array, and its function takes an element.
    Quantified(Quantifier, Box<Call>),
    /// `(a, b) < (c, d)`: one call to the ordering operator for each pair. The first unequal pair decides.
    /// Row equality is bound as `And`, and inequality as `Or`.
    RowCompare(Vec<Call>),
    Case(Box<Case>),
    /// The operand of the nearest enclosing [`Case`] that has one, the element in [`CastMethod::Elements`], or `VALUE`
    /// in a domain's check.
    Operand,
    Coalesce(Vec<Expr>),
    Greatest(Vec<Expr>),
    Least(Vec<Expr>),
    /// `ARRAY[...]`. If `nested`, the items are arrays, which become the slices of a further dimension.
    Array {
        items: Vec<Expr>,
        nested: bool,
    },
    /// `ROW(...)`, with its fields' names.
    Row {
        fields: Vec<Expr>,
        names: Vec<String>,
    },
    /// A field of a row. A named type's fields are counted like a relation's columns, dropped ones included.
    Field(Box<Expr>, u16),
    /// A composite value (or a row of NULLs, if it is NULL) with one field replaced.
    SetField {
        row: Box<Expr>,
        index: u16,
        value: Box<Expr>,
    },
    Subscript(Box<Subscript>),
    Subquery(Box<Subquery>),
    /// The column's default or next identity value. Only ever a whole value of an `INSERT` or an assignment.
    Default,
    /// `merge_action()`.
    MergeAction,
}

/// What a call runs.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub enum Callee {
    Builtin(FunctionId),
    /// A SQL-language function in the catalog.
    User(Oid),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Call {
    pub callee: Callee,
    /// In declared order and of the declared types, with defaults filled in.
    pub args: Vec<Expr>,
    /// The collation that the function compares by, or zero.
    pub collation: Oid,
    /// Such a call appears only in a select list or in [`crate::SourceKind::Functions`].
    pub returns_set: bool,
    pub syntax: Syntax,
}

impl Call {
    /// Whether its last argument is an array, whose elements are the arguments for `VARIADIC "any"`.
    pub fn spreads_array(&self) -> bool {
        let takes_any =
            |function: FunctionId| function.signature.parameters.last().is_some_and(|last| last.ty == Type::ANY);
        matches!((&self.syntax, self.callee), (Syntax::Variadic, Callee::Builtin(function)) if takes_any(function))
    }
}

/// How a call was written, for printing it back. Only `Variadic` takes part in comparing expressions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Syntax {
    Function,
    /// The last argument was marked `VARIADIC`.
    Variadic,
    /// Prefix with one argument, infix with two.
    Operator(String),
    /// A bare word, such as `CURRENT_TIMESTAMP` or `CURRENT_USER`.
    Keyword(String),
    /// The standard's syntax for the function: `EXTRACT(... FROM ...)`, `AT TIME ZONE`.
    Special,
}

impl PartialEq for Syntax {
    fn eq(&self, other: &Self) -> bool {
        matches!(self, Self::Variadic) == matches!(other, Self::Variadic)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cast {
    pub arg: Expr,
    pub method: CastMethod,
    /// Whether the user wrote it. It matters only to printing, and to [`CastMethod::Modifier`].
    pub explicit: bool,
}

impl PartialEq for Cast {
    fn eq(&self, other: &Self) -> bool {
        self.arg == other.arg
            && self.method == other.method
            && (self.explicit == other.explicit || self.method != CastMethod::Modifier)
    }
}

/// The type converted to is the enclosing [`Expr::ty`]. All but `Domain` turn NULL into NULL.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum CastMethod {
    /// The value is unchanged.
    Relabel,
    /// A function of one argument.
    Function(FunctionId),
    /// Prints the value and reads the text as the new type.
    Text,
    /// Fits a value to its type's modifier. An explicit cast cuts a string that an implicit one would refuse.
    Modifier,
    /// Converts each element of an array, which the expression finds in [`ExprKind::Operand`].
    Elements(Box<Expr>),
    /// Checks a value of the base type against the domain's constraints, and those of any domain under it.
    Domain,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Test {
    Null,
    NotNull,
    /// `IS NULL` of a composite: it is NULL, or all its fields are.
    RowNull,
    /// `IS NOT NULL` of a composite: neither it nor any field is NULL.
    RowNotNull,
    True,
    NotTrue,
    False,
    NotFalse,
    Unknown,
    NotUnknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Case {
    /// Evaluated once. The conditions find it in [`ExprKind::Operand`].
    pub operand: Option<Expr>,
    /// Conditions and their results.
    pub arms: Vec<(Expr, Expr)>,
    pub otherwise: Expr,
}

/// Reads part of an array or a `jsonb` value, or with `assign` gives the whole with that part replaced.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Subscript {
    pub container: Expr,
    pub indexes: Indexes,
    pub assign: Option<Expr>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum Indexes {
    /// Of type `integer` for an array, and `text` for `jsonb`.
    Element(Vec<Expr>),
    /// Lower and upper bounds; a missing one is the array's own.
    Slice(Vec<(Option<Expr>, Option<Expr>)>),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Subquery {
    pub kind: SubqueryKind,
    pub query: Query,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum SubqueryKind {
    Exists,
    /// One column of at most one row.
    Scalar,
    /// All the columns of at most one row, as a record: the right side of `SET (a, b) =`. Each assignment has a copy,
    /// and copies with the same `origin` run as one.
    Row {
        origin: u32,
    },
    Array,
    /// `IN`, `ANY` and `ALL`. The test is made for each row of the query, whose columns it finds under `row`.
    Quantified {
        quantifier: Quantifier,
        row: SourceId,
        test: Expr,
    },
}

impl Expr {
    /// An expression with no collation.
    pub fn new(kind: ExprKind, ty: Type) -> Self {
        Self { kind, ty, collation: 0, at: Position::NONE }
    }

    pub fn constant(value: Value, ty: Type) -> Self {
        Self::new(ExprKind::Const(value), ty)
    }

    pub fn null(ty: Type) -> Self {
        Self::constant(Value::Null, ty)
    }

    pub fn boolean(value: bool) -> Self {
        Self::constant(Value::Bool(value), Type::BOOL)
    }

    pub fn column(source: SourceId, index: usize, ty: Type) -> Self {
        Self::new(ExprKind::Column(ColumnRef { source, index: index as u16 }), ty)
    }

    /// All of the conditions, which is TRUE if there are none.
    pub fn and(mut conditions: Vec<Expr>) -> Self {
        match conditions.len() {
            0 => Self::boolean(true),
            1 => conditions.remove(0),
            _ => Self::new(ExprKind::And(conditions), Type::BOOL),
        }
    }

    /// Itself where the condition holds, and NULL elsewhere.
    pub fn only_if(self, condition: Expr) -> Self {
        let Self { ty, collation, at, .. } = self;
        let case = Case { operand: None, arms: vec![(condition, self)], otherwise: Self::null(ty) };
        Self { kind: ExprKind::Case(Box::new(case)), ty, collation, at }
    }

    /// The terms of a conjunction, however it is nested.
    pub fn into_conjuncts(self) -> Vec<Expr> {
        match self.kind {
            ExprKind::And(terms) => terms.into_iter().flat_map(Self::into_conjuncts).collect(),
            _ => vec![self],
        }
    }

    /// The expression under any wrappers that leave its value alone.
    pub fn unlabelled(&self) -> &Expr {
        match &self.kind {
            ExprKind::Cast(cast) if cast.method == CastMethod::Relabel => cast.arg.unlabelled(),
            ExprKind::Collate(arg) => arg.unlabelled(),
            _ => self,
        }
    }

    /// What to sort by, in the plain order of values, to put this in the order of its type and of a collation.
    pub fn into_sort_key(mut self, collation: Oid) -> Expr {
        if let ExprKind::Row { fields, .. } = &mut self.kind {
            fields.iter_mut().for_each(|field| *field = field.take().into_own_sort_key());
        }
        let has_own_order = Collation(collation).is_linguistic() || self.ty.base() == Type::OIDVECTOR;
        let function = has_own_order.then(|| registry().by_key(collation::SORT_KEY_FUNCTION));
        let Some(callee) = function.flatten().map(Callee::Builtin) else { return self };
        let call = Call { callee, args: vec![self], collation, returns_set: false, syntax: Syntax::Function };
        Self::new(ExprKind::Call(Box::new(call)), Type::BYTEA)
    }

    pub fn into_own_sort_key(self) -> Expr {
        let collation = self.collation;
        self.into_sort_key(collation)
    }

    /// Moves the expression out, leaving a NULL of its type.
    pub fn take(&mut self) -> Expr {
        std::mem::replace(self, Self::null(self.ty))
    }
}
