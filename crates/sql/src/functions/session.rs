//! Functions about this session: its settings, its transaction and its notifications.

use std::time::Duration;

use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Args, Builder, Value, datetime};

use super::Nulls::{Accepted, Strict};
use super::{Arguments, Entry, connection};
use crate::connection::Connection;
use crate::notify::Signal;
use crate::settings::Lifetime;

pub(super) const ACTIONS: &[Entry] = &[
    ("set_config(text, text, bool) -> text", Accepted, set_config),
    ("pg_notify(text, text) -> void", Accepted, notify),
    ("pg_export_snapshot() -> text", Strict, |connection, _| connection.export_snapshot().map(Value::from)),
    ("txid_current() -> int8", Strict, transaction_id),
    ("pg_current_xact_id() -> xid8", Strict, transaction_id),
];

pub(super) fn declare(builder: &mut Builder) {
    builder.function("current_setting(text) -> text", current_setting).stable();
    builder.function("current_setting(text, bool) -> text", current_setting).stable();
    builder.function("pg_backend_pid() -> int4", |args| Ok(connection(args)?.process_id().into())).stable();
    builder
        .function("current_query() -> text", |args| {
            Ok(connection(args)?.backend().activity.lock().statement.as_str().into())
        })
        .volatile();
    builder
        .function("spatedb_cursor_row(text, regclass) -> tid", |args| {
            connection(args)?.cursor_row(args.text(0), args.oid(1))
        })
        .stable();
    builder
        .function("pg_client_encoding() -> name", |args| Ok(connection(args)?.show("client_encoding")?.1.into()))
        .stable();
    builder.function("txid_current_if_assigned() -> int8", assigned_transaction_id).volatile();
    builder.function("pg_current_xact_id_if_assigned() -> xid8", assigned_transaction_id).volatile();
    builder.function("pg_sleep(float8) -> void", |args| sleep(args, args.float(0))).volatile();
    builder.function("pg_sleep_for(interval) -> void", sleep_for).volatile();
    builder.function("pg_sleep_until(timestamptz) -> void", sleep_for).volatile();
    builder
        .set_function("pg_listening_channels() -> setof text", |args| {
            Ok(Box::new(connection(args)?.channels.clone().into_iter().map(|channel| Ok(channel.into()))))
        })
        .stable();
}

fn current_setting(args: &Args<'_>) -> Result<Value> {
    match connection(args)?.show(args.text(0)) {
        Err(_) if args.len() > 1 && args.bool(1) => Ok(Value::Null),
        shown => Ok(shown?.1.into()),
    }
}

fn set_config(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    let unnamed = || Error::new(SqlState::NULL_VALUE_NOT_ALLOWED, "SET requires parameter name");
    let name = arguments.values[0].as_str().ok_or_else(unnamed)?;
    let lifetime = if arguments.bool(2) { Lifetime::Transaction } else { Lifetime::Session };
    connection.set(name, arguments.values[1].as_str(), lifetime)?;
    Ok(connection.show(name)?.1.into())
}

fn notify(connection: &mut Connection, arguments: &Arguments<'_>) -> Result<Value> {
    connection.transaction.signals.push(Signal::notify(arguments.text(0), arguments.text(1))?);
    Ok(Value::void())
}

fn transaction_id(connection: &mut Connection, _: &Arguments<'_>) -> Result<Value> {
    Ok(connection.engine.assign_txn_id().0.cast_signed().into())
}

fn assigned_transaction_id(args: &Args<'_>) -> Result<Value> {
    Ok(connection(args)?.engine.txn_id().map(|id| id.0.cast_signed()).into())
}

fn sleep_for(args: &Args<'_>) -> Result<Value> {
    const DAY_SECONDS: f64 = 86_400.0;
    let seconds = match args[0] {
        Value::Interval(span) => {
            (f64::from(span.months) * 30.0 + f64::from(span.days)) * DAY_SECONDS + span.micros as f64 / 1e6
        }
        Value::TimestampTz(until) => until.saturating_sub(datetime::now()) as f64 / 1e6,
        _ => 0.0,
    };
    sleep(args, seconds)
}

fn sleep(args: &Args<'_>, seconds: f64) -> Result<Value> {
    // A century is as good as for ever, and can be added to any instant.
    let duration = Duration::try_from_secs_f64(seconds.clamp(0.0, 3.2e9)).unwrap_or_default();
    connection(args)?.engine.sleep(duration).map(|()| Value::void())
}
