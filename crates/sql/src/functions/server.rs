//! Functions about the server and its other sessions.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spatedb_catalog::{denied, oid};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Args, Builder, Oid, Value};

use super::Nulls::Strict;
use super::{Arguments, Entry, connection};
use crate::backend::Backend;
use crate::connection::Connection;

pub(super) const ACTIONS: &[Entry] = &[
    ("pg_cancel_backend(int4) -> bool", Strict, cancel),
    ("pg_reload_conf() -> bool", Strict, reload),
    ("pg_terminate_backend(pid int4, timeout int8 = 0) -> bool", Strict, terminate),
];

pub(super) fn declare(builder: &mut Builder) {
    builder.function("pg_blocking_pids(int4) -> int4[]", |args| Ok(Value::array(blockers(args)?))).volatile();
    builder.function("pg_isolation_test_session_is_blocked(int4, int4[]) -> bool", is_blocked_by_any).volatile();
    builder.function("pg_is_in_recovery() -> bool", |_| Ok(false.into())).volatile();
    builder.function("pg_current_wal_lsn() -> pg_lsn", log_position).volatile();
    builder.function("pg_current_wal_flush_lsn() -> pg_lsn", durable_position).volatile();
    builder.function("pg_current_wal_insert_lsn() -> pg_lsn", log_position).volatile();
    builder
        .function("pg_postmaster_start_time() -> timestamptz", |args| {
            Ok(Value::TimestampTz(connection(args)?.cluster.0.started_at))
        })
        .stable();
    builder
        .function("pg_conf_load_time() -> timestamptz", |args| {
            Ok(Value::TimestampTz(connection(args)?.cluster.0.settings.loaded().at))
        })
        .stable();
    builder
        .function("inet_server_addr() -> inet", |args| connection(args).map(|c| c.host_of(c.server_address)))
        .stable();
    builder
        .function("inet_client_addr() -> inet", |args| connection(args).map(|c| c.host_of(c.backend().address)))
        .stable();
    builder.function("inet_server_port() -> int4", |args| Ok(port_of(connection(args)?.server_address))).stable();
    builder.function("inet_client_port() -> int4", |args| Ok(port_of(connection(args)?.backend().address))).stable();
}

fn port_of(address: Option<SocketAddr>) -> Value {
    address.map(|address| i32::from(address.port())).into()
}

fn log_position(args: &Args<'_>) -> Result<Value> {
    Ok(Value::lsn(connection(args)?.engine.engine().log_position().0))
}

fn durable_position(args: &Args<'_>) -> Result<Value> {
    Ok(Value::lsn(connection(args)?.engine.engine().durable_position().0))
}

fn blockers(args: &Args<'_>) -> Result<Vec<u32>> {
    let backend = connection(args)?.cluster.0.backends.find(args.int(0) as u32);
    Ok(backend.map(|backend| backend.session.blockers()).unwrap_or_default())
}

fn is_blocked_by_any(args: &Args<'_>) -> Result<Value> {
    Ok(blockers(args)?.into_iter().any(|id| args.array(1).elements().contains(&id.into())).into())
}

fn reload(connection: &mut Connection, _: &Arguments<'_>) -> Result<Value> {
    if !connection.is_superuser() {
        return Err(denied("permission denied for function pg_reload_conf"));
    }
    connection.cluster.reload();
    Ok(true.into())
}

#[derive(Clone, Copy)]
pub enum Signal {
    Cancel,
    Terminate,
}

/// The backend that the first argument names, if the user may signal it. There is a warning if there is none.
fn target(connection: &mut Connection, arguments: &Arguments<'_>, signal: Signal) -> Result<Option<Arc<Backend>>> {
    let id = arguments.int(0);
    let Some(backend) = connection.cluster.0.backends.find(id as u32) else {
        connection.warn(SqlState::WARNING, format!("PID {id} is not a PostgreSQL backend process"));
        return Ok(None);
    };
    let role = backend.activity.lock().role;
    check_signal(connection, role, signal).map(|()| Some(backend))
}

/// Whether the user may signal a connection of this role's.
pub fn check_signal(connection: &Connection, role: Oid, signal: Signal) -> Result<()> {
    let (action, many, whose, this) = match signal {
        Signal::Cancel => ("cancel query", "cancel queries", "query is being canceled", "cancel this query"),
        Signal::Terminate => {
            ("terminate process", "terminate processes", "process is being terminated", "terminate this process")
        }
    };
    let detail = if connection.catalog.catalog().is_superuser(role) && !connection.is_superuser() {
        format!("Only roles with the SUPERUSER attribute may {many} of roles with the SUPERUSER attribute.")
    } else if !connection.has_privileges_of(role) && !connection.has_privileges_of(oid::SIGNAL_BACKEND) {
        format!(
            "Only roles with privileges of the role whose {whose} or with privileges of the \"pg_signal_backend\" role may {this}."
        )
    } else {
        return Ok(());
    };
    Err(denied(format!("permission denied to {action}")).detail(detail))
}

fn cancel(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let found = target(connection, arguments, Signal::Cancel)?.map(|backend| backend.session.cancel()).is_some();
    connection.engine.check_interrupts().map(|()| found.into())
}

fn terminate(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let negative = |_| Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, "\"timeout\" must not be negative");
    let timeout_ms = u64::try_from(arguments.int(1)).map_err(negative)?;
    let (id, cluster) = (arguments.int(0) as u32, Arc::clone(&connection.cluster.0));
    let sender = || cluster.senders.lock().get(&id).cloned();
    if let Some((role, waker)) = sender() {
        check_signal(connection, role, Signal::Terminate)?;
        waker.hang_up();
    } else {
        let Some(backend) = target(connection, arguments, Signal::Terminate)? else { return Ok(false.into()) };
        backend.terminate();
    }
    connection.engine.check_interrupts()?;
    let began = Instant::now();
    while timeout_ms > 0 && (cluster.backends.find(id).is_some() || sender().is_some()) {
        if began.elapsed() >= Duration::from_millis(timeout_ms) {
            connection.warn(
                SqlState::WARNING,
                format!("backend with PID {id} did not terminate within {timeout_ms} milliseconds"),
            );
            return Ok(false.into());
        }
        connection.engine.sleep(Duration::from_millis(1))?;
    }
    Ok(true.into())
}
