//! Schemas, views, domains and functions, and references to objects of any kind.

use super::{
    Constraint, Ddl, Expr, Ident, NamedOption, Persistence, QualifiedName, Query, RoleSpec, SetAction, Statement,
    TypeName, TypedColumn,
};

#[derive(Clone, Debug, PartialEq)]
pub struct CreateSchema {
    /// Absent if the schema is named after its owner.
    pub name: Option<String>,
    pub owner: Option<RoleSpec>,
    pub if_not_exists: bool,
    /// Objects to create in it.
    pub elements: Vec<Ddl>,
}

/// A recursive view is translated into a view of a recursive query.
#[derive(Clone, Debug, PartialEq)]
pub struct CreateView {
    pub name: QualifiedName,
    pub or_replace: bool,
    pub persistence: Persistence,
    pub columns: Vec<Ident>,
    /// `WITH CHECK OPTION` is translated into `check_option`.
    pub options: Vec<NamedOption>,
    pub query: Box<Query>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateDomain {
    pub name: QualifiedName,
    pub base: TypeName,
    pub collation: Option<QualifiedName>,
    pub constraints: Vec<Constraint>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateFunction {
    pub name: QualifiedName,
    pub or_replace: bool,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Returns>,
    /// The parser has checked that no option but `Set` is given twice.
    pub options: Vec<FunctionOption>,
    /// A body written as SQL rather than as the string of `FunctionOption::As`.
    pub body: Option<FunctionBody>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub mode: ParameterMode,
    pub name: Option<Ident>,
    pub type_name: TypeName,
    pub default: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterMode {
    In,
    Out,
    InOut,
    Variadic,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Returns {
    Value(TypeName),
    SetOf(TypeName),
    Table(Vec<TypedColumn>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum FunctionOption {
    As(String),
    Language(String),
    Volatility(Volatility),
    Strict(bool),
    SecurityDefiner(bool),
    Leakproof(bool),
    Cost(f64),
    Rows(f64),
    Parallel(String),
    Set(SetAction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Volatility {
    Immutable,
    Stable,
    Volatile,
}

/// `RETURN expr`, as the one statement `SELECT expr`, or `BEGIN ATOMIC ... END`.
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionBody {
    pub statements: Vec<Statement>,
    /// `BEGIN ATOMIC ... END`, and not a lone `RETURN`.
    pub is_atomic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionRef {
    pub name: QualifiedName,
    /// The types of the input parameters; absent if there is no list, and the name must be unique.
    pub arguments: Option<Vec<TypeName>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelationKind {
    Table,
    Index,
    View,
    Sequence,
    /// `ALTER TYPE` on the attributes of a composite type.
    Composite,
}

/// An object as DROP, COMMENT, GRANT and ALTER name it.
#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Relation(RelationKind, QualifiedName),
    /// `kind` is what the statement calls the relation.
    Column {
        kind: RelationKind,
        relation: QualifiedName,
        column: String,
    },
    TableConstraint {
        table: QualifiedName,
        name: String,
    },
    DomainConstraint {
        domain: QualifiedName,
        name: String,
    },
    Type(TypeName),
    Domain(TypeName),
    Function(FunctionRef),
    Schema(String),
    Database(String),
    Role(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct VacuumTable {
    pub name: QualifiedName,
    pub columns: Vec<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReindexTarget {
    Index(QualifiedName),
    Table(QualifiedName),
    Schema(String),
    Database(Option<String>),
    System(Option<String>),
}
