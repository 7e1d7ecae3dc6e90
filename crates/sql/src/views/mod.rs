//! The system views that show sessions and the running server, as opposed to the catalog.

/// Declares a view with a row for each item of a loop. A column is `name type = value;`, or `name type;` if it is
/// always NULL. Users' views store the OID, so it must never change.
macro_rules! view {
    (
        $constant:ident = $oid:literal $name:literal, |$connection:ident| for $item:pat in $items:expr;
        $($column:ident $ty:ident $(= $value:expr)?;)*
    ) => {
        const $constant: View = View {
            oid: $oid,
            name: $name,
            columns: &[$((stringify!($column), stringify!($ty))),*],
            rows: |$connection| {
                // A statement of its own, so that any lock that it takes is released before the columns take theirs.
                let items = $items;
                items.into_iter().map(|$item| vec![$(view!(@value $($value)?)),*]).collect()
            },
        };
    };
    (@value) => { Value::Null };
    (@value $value:expr) => { Value::from($value) };
}

mod activity;
mod locks;
mod replication;
mod session;
mod statistics;

use std::time::Duration;

use spatedb_catalog::{Column, Database, Object, Relation, RelationKind, oid};
use spatedb_query::collation;
use spatedb_types::{Oid, Type, Value};

use crate::connection::Connection;

struct View {
    oid: Oid,
    name: &'static str,
    /// Each one's name, and that of its type in `pg_type`.
    columns: &'static [(&'static str, &'static str)],
    rows: fn(&Connection) -> Vec<Vec<Value>>,
}

fn all() -> impl Iterator<Item = &'static View> {
    [activity::ALL, locks::ALL, replication::ALL, session::ALL, statistics::ALL].into_iter().flatten()
}

pub fn relations() -> impl Iterator<Item = Object> {
    all().map(|view| {
        let columns = view.columns.iter().map(|&(name, ty)| {
            let ty = Type::from_name(ty).unwrap_or_else(|| panic!("{} has the unknown type {ty}", view.name));
            Column::new(name, ty, if ty.is_collatable() { collation::DEFAULT } else { 0 })
        });
        Relation::new(view.oid, oid::PG_CATALOG, view.name, columns.collect(), RelationKind::System { view: true })
            .into()
    })
}

/// `None` if the relation is not one of these.
pub fn scan(connection: &Connection, relation: Oid) -> Option<Vec<Vec<Value>>> {
    all().find(|view| view.oid == relation).map(|view| (view.rows)(connection))
}

fn time(instant: impl Into<Option<i64>>) -> Value {
    instant.into().map_or(Value::Null, Value::TimestampTz)
}

fn count(count: u64) -> i64 {
    count.cast_signed()
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

fn database_name(connection: &Connection, database: Oid) -> Option<&str> {
    connection.catalog.catalog().get::<Database>(database).map(|database| database.name.as_str())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn no_two_system_relations_have_the_same_oid() {
        let mut seen = HashSet::new();
        assert!(spatedb_system::built_in().into_iter().chain(super::relations()).all(|view| seen.insert(view.oid())));
    }
}
