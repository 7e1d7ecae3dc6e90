//! Names of objects and types, and generic options.

use std::fmt;

use super::Expr;

#[derive(Clone, Debug, PartialEq)]
pub struct Ident {
    pub name: String,
    pub at: usize,
}

/// `[[database.]schema.]name`: a relation, type, function, operator, collation or constraint.
#[derive(Clone, Debug, PartialEq)]
pub struct QualifiedName {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub name: String,
    pub at: usize,
}

impl QualifiedName {
    pub fn bare(name: impl Into<String>, at: usize) -> Self {
        Self { database: None, schema: None, name: name.into(), at }
    }

    /// A name in `pg_catalog`.
    pub fn system(name: impl Into<String>, at: usize) -> Self {
        Self { schema: Some("pg_catalog".into()), ..Self::bare(name, at) }
    }
}

/// Dotted and unquoted, as error messages show names.
impl fmt::Display for QualifiedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for qualifier in self.database.iter().chain(&self.schema) {
            write!(f, "{qualifier}.")?;
        }
        f.write_str(&self.name)
    }
}

/// A type as written. SQL's own spellings are translated: `integer` is `pg_catalog.int4`, `char` is
/// `pg_catalog.bpchar(1)`, and `interval day to second(3)` is `pg_catalog.interval(field mask, 3)`.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeName {
    pub name: QualifiedName,
    /// Constants or bare names, for the type's modifier input function.
    pub modifiers: Vec<Expr>,
    /// How many `[]` follow; their bounds mean nothing.
    pub array_dimensions: usize,
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, if self.array_dimensions > 0 { "[]" } else { "" })
    }
}

/// `name [value]` in the option list of COPY, EXPLAIN, VACUUM, CREATE DATABASE, `WITH (...)` and the like.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedOption {
    /// The `toast` of `toast.autovacuum_enabled`.
    pub namespace: Option<String>,
    pub name: String,
    pub value: Option<OptionValue>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OptionValue {
    /// A string, or a word such as `csv`, `true` or `on`.
    Text(String),
    Integer(i64),
    /// Any other number, as written.
    Number(String),
    /// `*`
    Star,
    /// `DEFAULT`
    Default,
    /// `(a, b)`
    List(Vec<String>),
    /// The value of COPY's `REJECT_TABLE`.
    Name(QualifiedName),
}
