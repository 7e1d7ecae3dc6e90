//! `nextval` and its kin.

use spatedb_catalog::{Catalog, Persistence, Privileges, Relation, SequencePosition};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Oid, Value};

use super::Nulls::Strict;
use super::{Arguments, Entry};
use crate::connection::Connection;

/// What an identity column calls. Whoever may insert into the table needs no privilege on its sequence.
pub(super) const NEXT_IDENTITY: &str = "spatedb_next_identity(regclass) -> int8";

pub(super) const ACTIONS: &[Entry] = &[
    ("nextval(regclass) -> int8", Strict, |connection, arguments| {
        next(connection, arguments, Some(Privileges::USAGE | Privileges::UPDATE))
    }),
    (NEXT_IDENTITY, Strict, |connection, arguments| next(connection, arguments, None)),
    ("currval(regclass) -> int8", Strict, current),
    ("lastval() -> int8", Strict, |connection, _| {
        read(connection, connection.sequences.last(connection.catalog.catalog())?)
    }),
    ("setval(regclass, int8) -> int8", Strict, set),
    ("setval(regclass, int8, bool) -> int8", Strict, set),
];

fn find(catalog: &Catalog, oid: Oid) -> Result<&Relation> {
    let missing = || Error::new(SqlState::INTERNAL_ERROR, format!("could not open relation with OID {oid}"));
    catalog.relation(oid).map(|relation| &**relation).ok_or_else(missing)
}

/// Locks the sequence that is the first argument, and refuses a read-only transaction.
fn lock_for_change(connection: &mut Connection, arguments: &Arguments<'_>, any_of: Option<Privileges>) -> Result<Oid> {
    let oid = arguments.int(0) as Oid;
    connection.lock_until_commit(oid, LockMode::RowExclusive)?;
    any_of.map_or(Ok(()), |any_of| require(connection, oid, any_of))?;
    if connection.transaction.modes.read_only
        && find(connection.catalog.catalog(), oid)?.persistence != Persistence::Temporary
    {
        connection.transaction.require_writable(&format!("{}()", arguments.name))?;
    }
    Ok(oid)
}

fn require(connection: &Connection, oid: Oid, any_of: Privileges) -> Result<()> {
    let catalog = connection.catalog.catalog();
    // Whatever is no sequence gets another error.
    if connection.is_superuser() || find(catalog, oid)?.sequence().is_none() {
        return Ok(());
    }
    catalog.require(connection.identity.current_role, oid, any_of)
}

fn read(connection: &Connection, sequence: &Relation) -> Result<Value> {
    require(connection, sequence.oid, Privileges::USAGE | Privileges::SELECT)?;
    connection.sequences.current(sequence).map(Value::Int)
}

fn next(connection: &mut Connection, arguments: &Arguments<'_>, any_of: Option<Privileges>) -> Result<Value> {
    let oid = lock_for_change(connection, arguments, any_of)?;
    connection.sequences.next(&connection.engine, find(connection.catalog.catalog(), oid)?).map(Value::Int)
}

fn current(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let oid = arguments.int(0) as Oid;
    connection.lock_until_commit(oid, LockMode::RowExclusive)?;
    read(connection, find(connection.catalog.catalog(), oid)?)
}

fn set(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let oid = lock_for_change(connection, arguments, Some(Privileges::UPDATE))?;
    let position =
        SequencePosition { last_value: arguments.int(1), is_called: arguments.values.len() < 3 || arguments.bool(2) };
    connection.sequences.set(&connection.engine, find(connection.catalog.catalog(), oid)?, position)?;
    Ok(position.last_value.into())
}
