//! The functions that reset statistics.

use spatedb_catalog::{Relation, Role};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Oid, Value};

use super::Nulls::{Accepted, Strict};
use super::{Arguments, Entry};
use crate::connection::Connection;
use crate::statistics::Subject;

pub(super) const ACTIONS: &[Entry] = &[
    ("spate_stat_reset() -> void", Strict, |connection, arguments| reset(connection, arguments, &[Subject::Locks])),
    ("pg_stat_reset() -> void", Strict, reset_database),
    ("pg_stat_reset_single_table_counters(oid) -> void", Strict, reset_relation),
    ("pg_stat_reset_shared() -> void", Strict, reset_shared),
    ("pg_stat_reset_shared(target text) -> void", Accepted, reset_shared),
    // The views read the counters themselves, so there is never anything to flush or to forget.
    ("pg_stat_force_next_flush() -> void", Strict, |_, _| Ok(Value::void())),
    ("pg_stat_clear_snapshot() -> void", Strict, |_, _| Ok(Value::void())),
];

fn require_superuser(connection: &Connection, function: &str) -> Result<()> {
    if connection.catalog.catalog().get::<Role>(connection.identity.current_role).is_some_and(|role| role.superuser) {
        return Ok(());
    }
    Err(Error::new(SqlState::INSUFFICIENT_PRIVILEGE, format!("permission denied for function {function}")))
}

fn reset(connection: &Connection, arguments: &Arguments<'_>, subjects: &[Subject]) -> Result<Value> {
    require_superuser(connection, arguments.name)?;
    subjects.iter().for_each(|&subject| connection.cluster.statistics().reset(subject));
    Ok(Value::void())
}

fn reset_database(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let catalog = connection.catalog.catalog();
    reset(connection, arguments, &[Subject::Database(catalog.database_oid())])?;
    for relation in catalog.all::<Relation>().filter(|relation| relation.storage_id().is_some()) {
        connection.cluster.statistics().reset_relation(catalog, relation.oid);
    }
    Ok(Value::void())
}

fn reset_relation(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    require_superuser(connection, arguments.name)?;
    connection.cluster.statistics().reset_relation(connection.catalog.catalog(), arguments.int(0) as Oid);
    Ok(Value::void())
}

fn reset_shared(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let subjects: &[_] = match arguments.values.first().and_then(Value::as_str) {
        None => &[Subject::Checkpoints, Subject::Log],
        Some("checkpointer") => &[Subject::Checkpoints],
        Some("wal") => &[Subject::Log],
        Some("archiver" | "bgwriter" | "io" | "recovery_prefetch" | "slru") => &[],
        Some(other) => {
            return Err(Error::new(
                SqlState::INVALID_PARAMETER_VALUE,
                format!("unrecognized reset target: \"{other}\""),
            )
            .hint("Target must be \"checkpointer\" or \"wal\"."));
        }
    };
    reset(connection, arguments, subjects)
}
