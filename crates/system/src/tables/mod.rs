//! The system relations: how one is declared, and how it is scanned.

/// Declares a system relation with a row for each item of a loop. A column is `name type = value;`, or `name type;`
/// if it is always NULL. A value is computed only if the query reads it.
macro_rules! relation {
    (
        $constant:ident = $oid:literal $name:literal, |$scan:ident| for $item:pat in $items:expr;
        $($column:ident $ty:ident $(= $value:expr)?;)*
    ) => {
        pub(super) const $constant: SystemRelation = SystemRelation {
            oid: $oid,
            name: $name,
            columns: concat!($(stringify!($column), " ", stringify!($ty), ", "),*),
            rows: |$scan| {
                let mut rows = Rows::new($scan);
                for $item in $items {
                    rows.start();
                    $(if rows.wants_next() { $(rows.set(Value::from($value));)? })*
                }
                Ok(rows.finish())
            },
        };
    };
}

mod absent;
mod class;
mod cluster;
mod constraint;
mod depend;
mod function;
mod standard;
mod types;
pub(crate) mod views;

use std::sync::Arc;

use spatedb_catalog::{Column, Definition, Object, Oid, Relation, RelationKind, oid};
use spatedb_error::{Error, Result};
use spatedb_query::collation;
use spatedb_types::{Array, Context, Kind, Type, Value};

pub(crate) use class::{operator_classes, relation_bytes};
pub(crate) use cluster::UTF8;
pub(crate) use depend::{class_of, comment_on};

use crate::scope::Scope;

/// Relations from here on are views in PostgreSQL, and those before are tables.
const FIRST_VIEW: Oid = 12_000;

struct SystemRelation {
    oid: Oid,
    name: &'static str,
    /// `name type, ...`, with types by their names in `pg_type`.
    columns: &'static str,
    rows: fn(&Scan) -> Result<Vec<Vec<Value>>>,
}

fn all() -> impl Iterator<Item = &'static SystemRelation> {
    [
        absent::ALL,
        class::ALL,
        cluster::ALL,
        constraint::ALL,
        depend::ALL,
        function::ALL,
        types::ALL,
        views::ALL,
        standard::ALL,
    ]
    .into_iter()
    .flatten()
}

/// The definitions that every catalog starts with.
pub fn built_in() -> Vec<Object> {
    all().map(|system| system.definition().into()).collect()
}

impl SystemRelation {
    fn definition(&self) -> Relation {
        let columns = self.columns.split(',').filter_map(|column| column.trim().split_once(' ')).map(|(name, ty)| {
            let ty = Type::from_name(ty.trim()).unwrap_or_else(|| panic!("{} has the unknown type {ty}", self.name));
            Column::new(name, ty, if ty.is_collatable() { collation::C } else { 0 })
        });
        let schema = if self.oid > oid::INFORMATION_SCHEMA { oid::INFORMATION_SCHEMA } else { oid::PG_CATALOG };
        Relation::new(
            self.oid,
            schema,
            self.name,
            columns.collect(),
            RelationKind::System { view: self.oid >= FIRST_VIEW },
        )
    }
}

/// The rows of a system relation. Columns that are not `needed` may be NULL, and rows that fail the `equalities` may
/// be left out.
pub fn scan(
    cx: &dyn Context,
    relation: &Relation,
    equalities: &[(u16, Value)],
    needed: &[u16],
) -> Result<Vec<Vec<Value>>> {
    let system = all().find(|system| system.oid == relation.oid);
    let system = system.ok_or_else(|| Error::internal(format!("\"{}\" is not a system relation", relation.name)))?;
    (system.rows)(&Scan { scope: Scope::new(cx)?, relation, equalities, needed })
}

struct Scan<'a> {
    scope: Scope<'a>,
    relation: &'a Relation,
    equalities: &'a [(u16, Value)],
    needed: &'a [u16],
}

impl<'a> std::ops::Deref for Scan<'a> {
    type Target = Scope<'a>;

    fn deref(&self) -> &Scope<'a> {
        &self.scope
    }
}

impl<'a> Scan<'a> {
    /// The value that the query wants a column to equal.
    fn wanted(&self, column: &str) -> Option<&'a Value> {
        let (index, _) = self.relation.column(column)?;
        self.equalities.iter().find(|(constrained, _)| *constrained == index).map(|(_, value)| value)
    }

    fn wanted_oid(&self, column: &str) -> Option<Oid> {
        self.wanted(column)?.as_oid()
    }

    /// The definitions of one kind, or just one if the query fixes `column`, which holds their OIDs.
    fn objects<T: Definition + 'static>(&self, column: &str) -> Vec<&'a T> {
        match self.wanted_oid(column) {
            Some(oid) => self.catalog.get::<T>(oid).into_iter().map(Arc::as_ref).collect(),
            None => self.catalog.all::<T>().map(Arc::as_ref).collect(),
        }
    }

    /// The relations, or just those of one name if the query fixes `column`, which holds their names.
    fn relations_by_name(&self, column: &str) -> Vec<&'a Relation> {
        let name = self.wanted(column).and_then(Value::as_str);
        let relations = self.catalog.all::<Relation>().map(Arc::as_ref);
        relations.filter(|relation| name.is_none_or(|name| relation.name == name)).collect()
    }
}

/// Collects rows, a column at a time.
struct Rows<'a> {
    columns: &'a [Column],
    needed: Vec<bool>,
    rows: Vec<Vec<Value>>,
    /// How many columns of the last row have been offered.
    offered: usize,
}

impl<'a> Rows<'a> {
    fn new(scan: &Scan<'a>) -> Self {
        let columns = &scan.relation.columns;
        let read = |index| scan.needed.contains(&index) || scan.equalities.iter().any(|(column, _)| *column == index);
        Self { columns, needed: (0..).take(columns.len()).map(read).collect(), rows: Vec::new(), offered: 0 }
    }

    fn start(&mut self) {
        self.rows.push(vec![Value::Null; self.columns.len()]);
        self.offered = 0;
    }

    fn wants_next(&mut self) -> bool {
        self.offered += 1;
        self.needed[self.offered - 1]
    }

    /// Fills the column last offered. A `"char"` may be given as a string.
    fn set(&mut self, value: Value) {
        let index = self.offered - 1;
        let value = match (self.columns[index].ty.kind(), value.as_str()) {
            (Kind::Char, Some(text)) => Value::char(text.bytes().next().unwrap_or(0)),
            _ => value,
        };
        if let Some(row) = self.rows.last_mut() {
            row[index] = value;
        }
    }

    fn finish(self) -> Vec<Vec<Value>> {
        self.rows
    }
}

/// An `int2vector` or an `oidvector`.
fn vector(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    Array::starting_at(0, items.into_iter().map(Into::into).collect()).into()
}

/// An array, or NULL rather than an empty one.
fn array_or_null(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    let items: Vec<Value> = items.into_iter().map(Into::into).collect();
    if items.is_empty() { Value::Null } else { Value::array(items) }
}

/// Options or settings as an array of `name=value`.
fn assignments(pairs: &[(String, String)]) -> Value {
    array_or_null(pairs.iter().map(|(name, value)| format!("{name}={value}")))
}

/// `attnum`, which counts from one.
fn column_number(position: u16) -> i32 {
    i32::from(position) + 1
}

fn count(items: usize) -> i64 {
    items as i64
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn relations_are_well_formed_and_distinct() {
        let relations: Vec<_> = all().map(SystemRelation::definition).collect();
        assert!(relations.iter().all(|relation| relation.oid < oid::FIRST_USER && !relation.columns.is_empty()));
        assert_eq!(relations.iter().map(|relation| relation.oid).collect::<HashSet<_>>().len(), relations.len());
        assert_eq!(relations.iter().map(|relation| &relation.name).collect::<HashSet<_>>().len(), relations.len());
    }
}
