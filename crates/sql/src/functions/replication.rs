//! Functions about the archive and standbys.

use std::time::Duration;

use spatedb_catalog::denied;
use spatedb_error::{Result, SqlState};
use spatedb_replication::Time;
use spatedb_types::Value;

use super::Nulls::Strict;
use super::{Arguments, Entry};
use crate::connection::Connection;

pub(super) const ACTIONS: &[Entry] = &[
    ("pg_drop_replication_slot(name) -> void", Strict, drop_slot),
    ("pg_switch_wal() -> pg_lsn", Strict, archive_now),
];

fn drop_slot(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let role = connection.catalog.catalog().role(connection.identity.current_role);
    if !role.is_some_and(|role| role.replication || role.superuser) {
        return Err(denied("permission denied to use replication slots")
            .detail("Only roles with the REPLICATION attribute may use replication slots."));
    }
    connection.cluster.primary().forget_standby(arguments.text(0)).map(|()| Value::void())
}

/// Unlike PostgreSQL's, it waits for the attempt, so that a restore to this moment can follow at once.
fn archive_now(connection: &mut Connection, _: &Arguments<'_>) -> Result<Value> {
    if !connection.is_superuser() {
        return Err(denied("permission denied for function pg_switch_wal"));
    }
    let (cluster, began) = (connection.cluster.clone(), Time::now());
    let position = cluster.0.engine.log_position();
    cluster.primary().archive_now();
    while let Some(status) = cluster.primary().archive_status().filter(|status| status.complete_until < Some(began)) {
        if let Some((cause, _)) = status.last_failure.filter(|(_, at)| *at >= began) {
            connection.warn(SqlState::WARNING, format!("could not archive the log: {cause}"));
            break;
        }
        connection.engine.sleep(Duration::from_millis(5))?;
    }
    Ok(Value::lsn(position.0))
}
