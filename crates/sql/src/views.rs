//! The system views that show sessions and the running server, as opposed to the catalog.

use spatedb_catalog::{Database, Object, Relation, RelationKind, Role, oid};
use spatedb_engine::{LockInfo, LockTag, WaitClass, waits};
use spatedb_query::collation;
use spatedb_types::{Oid, Type, Value};

use crate::backend::Backend;
use crate::client::TransactionStatus;
use crate::connection::Connection;
use crate::cursor::Scroll;
use crate::settings::{Listing, Unit};

/// The views are numbered from here, in order.
const FIRST_OID: Oid = 12_900;

struct View {
    name: &'static str,
    /// Names and types, as in `pid int4, query text`.
    columns: &'static str,
    rows: fn(&Connection) -> Vec<Vec<Value>>,
}

const VIEWS: &[View] = &[
    View {
        name: "pg_settings",
        columns: "name text, setting text, unit text, category text, short_desc text, extra_desc text, context text, \
                  vartype text, source text, min_val text, max_val text, enumvals _text, boot_val text, reset_val text, \
                  sourcefile text, sourceline int4, pending_restart bool",
        rows: |connection| {
            connection.settings.list().into_iter().map(|setting| setting_row(connection, setting)).collect()
        },
    },
    View {
        name: "pg_stat_activity",
        columns: "datid oid, datname name, pid int4, leader_pid int4, usesysid oid, usename name, application_name text, \
                  client_addr inet, client_hostname text, client_port int4, backend_start timestamptz, \
                  xact_start timestamptz, query_start timestamptz, state_change timestamptz, wait_event_type text, \
                  wait_event text, state text, backend_xid xid, backend_xmin xid, query_id int8, query text, \
                  backend_type text",
        rows: |connection| {
            connection.cluster.0.backends.all().iter().map(|backend| activity_row(connection, backend)).collect()
        },
    },
    View {
        name: "pg_stat_checkpointer",
        columns: "num_timed int8, num_requested int8, num_done int8, restartpoints_timed int8, restartpoints_req int8, \
                  restartpoints_done int8, write_time float8, sync_time float8, buffers_written int8, slru_written int8, \
                  stats_reset timestamptz",
        rows: checkpointer,
    },
    View {
        name: "pg_stat_progress_copy",
        columns: "pid int4, datid oid, datname name, relid oid, command text, type text, bytes_processed int8, \
                  bytes_total int8, tuples_processed int8, tuples_excluded int8, tuples_skipped int8",
        rows: |connection| {
            connection.cluster.0.backends.all().iter().filter_map(|backend| copy_row(connection, backend)).collect()
        },
    },
    View {
        name: "pg_locks",
        columns: "locktype text, database oid, relation oid, page int4, tuple int2, virtualxid text, transactionid xid, \
                  classid oid, objid oid, objsubid int2, virtualtransaction text, pid int4, mode text, granted bool, \
                  fastpath bool, waitstart timestamptz",
        rows: |connection| {
            connection.engine.engine().locks().into_iter().map(|lock| lock_row(connection, lock)).collect()
        },
    },
    View {
        name: "spatedb_stat_waits",
        columns: "name text, reach text, shared int8, exclusive int8, blocked int8, wait_time float8",
        rows: |_| WaitClass::ALL.iter().copied().map(wait_row).collect(),
    },
    View {
        name: "pg_prepared_statements",
        columns: "name text, statement text, prepare_time timestamptz, parameter_types _regtype, result_types _regtype, \
                  from_sql bool",
        rows: prepared_statements,
    },
    View {
        name: "pg_cursors",
        columns: "name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, creation_time timestamptz",
        rows: cursors,
    },
];

pub fn relations() -> impl Iterator<Item = Object> {
    VIEWS.iter().zip(FIRST_OID..).map(|(view, oid)| {
        let columns = view.columns.split(", ").map(|column| {
            let (name, ty) = column
                .split_once(' ')
                .and_then(|(name, ty)| Some((name, Type::from_name(ty)?)))
                .expect("a name and a type");
            spatedb_catalog::Column::new(name, ty, if ty.is_collatable() { collation::DEFAULT } else { 0 })
        });
        Relation::new(oid, oid::PG_CATALOG, view.name, columns.collect(), RelationKind::System { view: true }).into()
    })
}

/// `None` if the relation is not one of these.
pub fn scan(connection: &Connection, relation: Oid) -> Option<Vec<Vec<Value>>> {
    VIEWS.get(relation.checked_sub(FIRST_OID)? as usize).map(|view| (view.rows)(connection))
}

/// A row of values of any types.
macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$(Value::from($value)),*] };
}

const NULL: Value = Value::Null;

fn time(instant: Option<i64>) -> Value {
    instant.map_or(NULL, Value::TimestampTz)
}

fn setting_row(connection: &Connection, setting: Listing) -> Vec<Value> {
    let Listing { name, description, unit, context, kind, range, choices, default, initial, current } = setting;
    let source = match () {
        () if current != initial => "session",
        () if initial != default => "override",
        () => "default",
    };
    let current =
        connection.transaction_setting(name).map_or_else(|| current.show(Unit::None), |(_, value)| value.into());
    let ((min, max), choices) = (range.unzip(), choices.map(|choices| Value::array(choices.iter().copied())));
    let (default, initial) = (default.show(Unit::None), initial.show(Unit::None));
    row![
        name,
        current,
        unit.name(),
        NULL,
        description,
        NULL,
        context,
        kind,
        source,
        min,
        max,
        choices,
        default,
        initial,
        NULL,
        NULL,
        false
    ]
}

fn database_name(connection: &Connection, database: Oid) -> Option<&str> {
    connection.catalog.catalog().get::<Database>(database).map(|database| database.name.as_str())
}

fn activity_row(connection: &Connection, backend: &Backend) -> Vec<Value> {
    let activity = backend.activity.lock().clone();
    let state = match activity.waiting_in {
        None => "active",
        Some(TransactionStatus::Idle) => "idle",
        Some(TransactionStatus::Open) => "idle in transaction",
        Some(TransactionStatus::Failed) => "idle in transaction (aborted)",
    };
    let (wait_type, wait) = match activity.waiting_in {
        Some(_) => (Some("Client"), Some("ClientRead")),
        None => {
            let wait = backend.waits.blocked_on().map(WaitClass::name);
            (if backend.session.blockers().is_empty() { wait.map(|_| "Engine") } else { Some("Lock") }, wait)
        }
    };
    let user = connection.catalog.catalog().get::<Role>(activity.role).map(|role| role.name.as_str());
    let host = connection.host_of(backend.address);
    let port = backend.address.map(|address| i32::from(address.port()));
    let mut row =
        row![activity.database, database_name(connection, activity.database), backend.id(), NULL, activity.role, user];
    row.extend(row![activity.application, host, NULL, port]);
    row.extend(
        [Some(backend.started_at), activity.transaction_start, activity.statement_start, Some(activity.changed_at)]
            .map(time),
    );
    row.extend(row![wait_type, wait, state, NULL, NULL, NULL, activity.statement, "client backend"]);
    row
}

fn copy_row(connection: &Connection, backend: &Backend) -> Option<Vec<Value>> {
    let (database, copy) =
        Some(backend.activity.lock()).and_then(|activity| Some((activity.database, activity.copy?)))?;
    let mut row =
        row![backend.id(), database, database_name(connection, database), copy.table, copy.command, copy.channel];
    let counts =
        [copy.bytes_processed, copy.bytes_total, copy.tuples_processed, copy.tuples_excluded, copy.tuples_skipped];
    row.extend(counts.map(|count| Value::Int(count.cast_signed())));
    Some(row)
}

fn lock_row(connection: &Connection, lock: LockInfo) -> Vec<Value> {
    let in_database =
        || connection.cluster.0.backends.find(lock.session).map(|backend| backend.activity.lock().database);
    let (kind, database, relation, key, parts) = match lock.tag {
        LockTag::Relation(relation) => ("relation", in_database(), Some(relation), None, None),
        LockTag::Object(key) => ("object", in_database(), None, Some(key), Some(0)),
        LockTag::Advisory { database, key, two_keys } => {
            ("advisory", Some(database), None, Some(key), Some(1 + i32::from(two_keys)))
        }
    };
    let (high, low, mode) =
        (key.map(|key| (key >> 32) as u32), key.map(|key| key as u32), format!("{:?}Lock", lock.mode));
    row![
        kind,
        database,
        relation,
        NULL,
        NULL,
        NULL,
        NULL,
        high,
        low,
        parts,
        NULL,
        lock.session,
        mode,
        lock.granted,
        lock.fast_path,
        NULL
    ]
}

fn wait_row(class: WaitClass) -> Vec<Value> {
    let counts = waits::total(class);
    let [shared, exclusive, blocked] = [counts.shared, counts.exclusive, counts.blocked].map(u64::cast_signed);
    let reach = format!("{:?}", class.reach()).to_lowercase();
    row![class.name(), reach, shared, exclusive, blocked, counts.waited.as_secs_f64() * 1000.0]
}

fn checkpointer(connection: &Connection) -> Vec<Vec<Value>> {
    let stats = connection.engine.engine().checkpoint_stats();
    let [timed, requested, done, pages] =
        [stats.timed, stats.requested, stats.done, stats.pages_written].map(u64::cast_signed);
    let [write_ms, sync_ms] = [stats.write_time, stats.sync_time].map(|time| time.as_secs_f64() * 1000.0);
    vec![row![
        timed,
        requested,
        done,
        0,
        0,
        0,
        write_ms,
        sync_ms,
        pages,
        0,
        time(Some(connection.cluster.0.started_at))
    ]]
}

fn prepared_statements(connection: &Connection) -> Vec<Vec<Value>> {
    let rows = connection.statements.named.iter().map(|(name, named)| {
        let prepared = &named.prepared;
        let parameters = Value::array(prepared.parameter_types.iter().map(|ty| ty.oid()));
        let results =
            prepared.columns.as_ref().map(|columns| Value::array(columns.iter().map(|column| column.ty.oid())));
        row![name.as_str(), prepared.text.as_str(), time(Some(named.prepared_at)), parameters, results, named.from_sql]
    });
    rows.collect()
}

fn cursors(connection: &Connection) -> Vec<Vec<Value>> {
    let rows = connection.portals.named().map(|(name, portal)| {
        let flags = portal.cursor().map(|cursor| (cursor.hold, cursor.binary, cursor.scroll != Scroll::Never));
        let (hold, binary, scroll) = flags.unwrap_or_default();
        row![name, portal.statement.text.as_str(), hold, binary, scroll, time(Some(portal.created_at))]
    });
    rows.collect()
}
