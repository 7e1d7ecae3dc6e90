//! Advisory locks. Each function's name spells out what it does.

use spatedb_engine::{LockMode, LockScope, LockTag, Wait};
use spatedb_error::{Result, SqlState};
use spatedb_types::Value;

use super::Nulls::Strict;
use super::{Arguments, Entry};
use crate::connection::Connection;

pub(super) const ACTIONS: &[Entry] = &[
    ("pg_advisory_lock(int8) -> void", Strict, lock),
    ("pg_advisory_lock(int4, int4) -> void", Strict, lock),
    ("pg_advisory_lock_shared(int8) -> void", Strict, lock),
    ("pg_advisory_lock_shared(int4, int4) -> void", Strict, lock),
    ("pg_advisory_xact_lock(int8) -> void", Strict, lock),
    ("pg_advisory_xact_lock(int4, int4) -> void", Strict, lock),
    ("pg_advisory_xact_lock_shared(int8) -> void", Strict, lock),
    ("pg_advisory_xact_lock_shared(int4, int4) -> void", Strict, lock),
    ("pg_try_advisory_lock(int8) -> bool", Strict, try_lock),
    ("pg_try_advisory_lock(int4, int4) -> bool", Strict, try_lock),
    ("pg_try_advisory_lock_shared(int8) -> bool", Strict, try_lock),
    ("pg_try_advisory_lock_shared(int4, int4) -> bool", Strict, try_lock),
    ("pg_try_advisory_xact_lock(int8) -> bool", Strict, try_lock),
    ("pg_try_advisory_xact_lock(int4, int4) -> bool", Strict, try_lock),
    ("pg_try_advisory_xact_lock_shared(int8) -> bool", Strict, try_lock),
    ("pg_try_advisory_xact_lock_shared(int4, int4) -> bool", Strict, try_lock),
    ("pg_advisory_unlock(int8) -> bool", Strict, unlock),
    ("pg_advisory_unlock(int4, int4) -> bool", Strict, unlock),
    ("pg_advisory_unlock_shared(int8) -> bool", Strict, unlock),
    ("pg_advisory_unlock_shared(int4, int4) -> bool", Strict, unlock),
    ("pg_advisory_unlock_all() -> void", Strict, unlock_all),
];

fn tag(connection: &Connection, arguments: &Arguments<'_>) -> LockTag {
    let two_keys = arguments.values.len() == 2;
    let first = arguments.int(0).cast_unsigned();
    let key = if two_keys { first << 32 | u64::from(arguments.int(1) as u32) } else { first };
    LockTag::Advisory { database: connection.catalog.catalog().database_oid(), key, two_keys }
}

fn mode(arguments: &Arguments<'_>) -> LockMode {
    if arguments.name.ends_with("_shared") { LockMode::Share } else { LockMode::Exclusive }
}

fn acquire(connection: &mut Connection, arguments: &Arguments<'_>, wait: Wait) -> Result<bool> {
    let scope = if arguments.name.contains("_xact_") { LockScope::Transaction } else { LockScope::Session };
    connection.engine.lock(tag(connection, arguments), mode(arguments), scope, wait)
}

fn lock(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    acquire(connection, arguments, Wait::Block).map(|_| Value::void())
}

fn try_lock(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    acquire(connection, arguments, Wait::Never).map(Value::Bool)
}

fn unlock(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let mode = mode(arguments);
    let held = connection.engine.unlock(tag(connection, arguments), mode);
    if !held {
        connection.warn(SqlState::WARNING, format!("you don't own a lock of type {mode:?}Lock"));
    }
    Ok(held.into())
}

fn unlock_all(connection: &mut Connection, _: &Arguments<'_>) -> Result<Value> {
    connection.engine.unlock_all_advisory();
    Ok(Value::void())
}
