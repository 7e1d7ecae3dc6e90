//! `nextval` and its kin.

use spatedb_catalog::{Catalog, Persistence, Relation, SequencePosition};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Oid, Value};

use super::Nulls::Strict;
use super::{Arguments, Entry};
use crate::connection::Connection;

pub(super) const ACTIONS: &[Entry] = &[
    ("nextval(regclass) -> int8", Strict, next),
    ("currval(regclass) -> int8", Strict, current),
    ("lastval() -> int8", Strict, |connection, _| {
        connection.sequences.last(connection.catalog.catalog()).map(Value::Int)
    }),
    ("setval(regclass, int8) -> int8", Strict, set),
    ("setval(regclass, int8, bool) -> int8", Strict, set),
];

fn find(catalog: &Catalog, oid: Oid) -> Result<&Relation> {
    let missing = || Error::new(SqlState::INTERNAL_ERROR, format!("could not open relation with OID {oid}"));
    catalog.relation(oid).map(|relation| &**relation).ok_or_else(missing)
}

/// Locks the sequence that is the first argument, and refuses a read-only transaction.
fn lock_for_change(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Oid> {
    let oid = arguments.int(0) as Oid;
    connection.lock_until_commit(oid, LockMode::RowExclusive)?;
    if connection.transaction.modes.read_only
        && find(connection.catalog.catalog(), oid)?.persistence != Persistence::Temporary
    {
        connection.transaction.require_writable(&format!("{}()", arguments.name))?;
    }
    Ok(oid)
}

fn next(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let oid = lock_for_change(connection, arguments)?;
    connection.sequences.next(&connection.engine, find(connection.catalog.catalog(), oid)?).map(Value::Int)
}

fn current(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let oid = arguments.int(0) as Oid;
    connection.lock_until_commit(oid, LockMode::RowExclusive)?;
    connection.sequences.current(find(connection.catalog.catalog(), oid)?).map(Value::Int)
}

fn set(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let oid = lock_for_change(connection, arguments)?;
    let position =
        SequencePosition { last_value: arguments.int(1), is_called: arguments.values.len() < 3 || arguments.bool(2) };
    connection.sequences.set(&connection.engine, find(connection.catalog.catalog(), oid)?, position)?;
    Ok(position.last_value.into())
}
