//! The views of what each connection is doing.

use std::sync::Arc;

use spatedb_catalog::Role;
use spatedb_engine::waits::WaitKind;
use spatedb_engine::{LockTag, WaitClass, Wanted};

use super::*;
use crate::backend::{Activity, Backend};

pub(super) const ALL: &[View] = &[PG_STAT_ACTIVITY, PG_STAT_PROGRESS_COPY, PG_STAT_SSL, PG_WAIT_EVENTS];

const CLIENT_READ: (&str, &str) = ("Client", "ClientRead");

impl Connection {
    /// Whether the current role may see what a connection of this role is doing.
    fn may_watch(&self, role: Oid) -> bool {
        self.has_privileges_of(role) || self.has_privileges_of(oid::READ_ALL_STATS)
    }
}

struct Watched {
    backend: Arc<Backend>,
    activity: Activity,
    is_visible: bool,
    state: &'static str,
    /// Its type and its name.
    wait_event: Option<(&'static str, &'static str)>,
}

impl Watched {
    fn private(&self, value: impl Into<Value>) -> Value {
        if self.is_visible { value.into() } else { Value::Null }
    }
}

fn watch(connection: &Connection) -> impl Iterator<Item = Watched> {
    connection.cluster.0.backends.all().into_iter().map(|backend| {
        let activity = backend.activity.lock().clone();
        let wait_event = match (backend.session.lock_wait(), backend.waits.blocked_on()) {
            (Some(wait), _) => Some(("Lock", lock_type(wait.wanted))),
            (None, Some((class, _))) => wait_event(class),
            (None, None) => activity.waiting_in.map(|_| CLIENT_READ),
        };
        let (is_visible, state) = (connection.may_watch(activity.role), backend.state(&activity).name());
        Watched { backend, activity, is_visible, state, wait_event }
    })
}

/// PostgreSQL's name for it, which applications look for.
pub(super) fn lock_type(wanted: Wanted) -> &'static str {
    match wanted {
        Wanted::Lock(LockTag::Relation(_), _) => "relation",
        Wanted::Lock(LockTag::Object(_), _) => "object",
        Wanted::Lock(LockTag::Advisory { .. }, _) => "advisory",
        Wanted::Transaction(_) => "transactionid",
        Wanted::Row(..) => "tuple",
        Wanted::Session(_) => "virtualxid",
    }
}

fn wait_event(class: WaitClass) -> Option<(&'static str, &'static str)> {
    match class.kind() {
        // It has been granted, and the thread has yet to run.
        WaitKind::Lock => None,
        WaitKind::Latch => Some(("LWLock", class.name())),
        WaitKind::Io => Some(("IO", class.name())),
        WaitKind::Delay => Some(("Timeout", class.name())),
        WaitKind::Sleep => Some(("Timeout", "PgSleep")),
    }
}

view! {
    PG_STAT_ACTIVITY = 12901 "pg_stat_activity", |c| for w in watch(c);
    datid oid = w.activity.database;
    datname name = database_name(c, w.activity.database);
    pid int4 = w.backend.id();
    leader_pid int4;
    usesysid oid = w.activity.role;
    usename name = c.catalog.catalog().get::<Role>(w.activity.role).map(|role| role.name.as_str());
    application_name text = w.activity.application.as_str();
    client_addr inet = w.private(c.host_of(w.backend.address));
    client_hostname text;
    client_port int4 = w.private(w.backend.address.map_or(-1, |address| i32::from(address.port())));
    backend_start timestamptz = w.private(time(w.backend.started_at));
    xact_start timestamptz = w.private(time(w.activity.transaction_start));
    query_start timestamptz = w.private(time(w.activity.statement_start));
    state_change timestamptz = w.private(time(w.activity.changed_at));
    wait_event_type text = w.private(w.wait_event.unzip().0);
    wait_event text = w.private(w.wait_event.unzip().1);
    state text = w.private(w.state);
    backend_xid xid = w.backend.session.txn_id().map(|id| id.0 as u32);
    backend_xmin xid;
    query_id int8;
    query text = if w.is_visible { w.activity.statement.as_str() } else { "<insufficient privilege>" };
    backend_type text = w.private("client backend");
}

view! {
    PG_STAT_PROGRESS_COPY = 12903 "pg_stat_progress_copy", |c| for (copy, w) in watch(c)
        .filter_map(|w| Some((w.activity.copy?, w)));
    pid int4 = w.backend.id();
    datid oid = w.activity.database;
    datname name = database_name(c, w.activity.database);
    relid oid = w.private(copy.table);
    command text = w.private(copy.command);
    type text = w.private(copy.channel);
    bytes_processed int8 = w.private(count(copy.bytes_processed));
    bytes_total int8 = w.private(count(copy.bytes_total));
    tuples_processed int8 = w.private(count(copy.tuples_processed));
    tuples_excluded int8 = w.private(count(copy.tuples_excluded));
    tuples_skipped int8 = w.private(count(copy.tuples_skipped));
}

/// Every type and name that `pg_stat_activity` can show, with its description.
fn wait_events() -> impl Iterator<Item = ((&'static str, &'static str), &'static str)> {
    let locks = [
        ("relation", WaitClass::TableLock),
        ("object", WaitClass::ObjectLock),
        ("advisory", WaitClass::AdvisoryLock),
        ("transactionid", WaitClass::RowLock),
        ("tuple", WaitClass::RowLock),
        ("virtualxid", WaitClass::TransactionEnd),
    ];
    let locks = locks.into_iter().map(|(name, class)| (("Lock", name), class.description()));
    let others = WaitClass::ALL.iter().filter_map(|&class| Some((wait_event(class)?, class.description())));
    locks.chain(others).chain([(CLIENT_READ, "The client's next request")])
}

view! {
    PG_WAIT_EVENTS = 12351 "pg_wait_events", |_c| for ((kind, name), description) in wait_events();
    type text = kind;
    name text = name;
    description text = description;
}

view! {
    PG_STAT_SSL = 12253 "pg_stat_ssl", |c| for (id, is_visible, tls) in c.cluster.0.backends.all().into_iter().map(|backend| {
        let is_visible = c.may_watch(backend.activity.lock().role);
        (backend.id(), is_visible, backend.encryption.clone().filter(|_| is_visible))
    });
    pid int4 = id;
    ssl bool = is_visible.then_some(tls.is_some());
    version text = tls.as_ref().map(|tls| tls.version);
    cipher text = tls.as_ref().map(|tls| tls.cipher.as_str());
    bits int4 = tls.as_ref().map(|tls| tls.bits);
    client_dn text;
    client_serial numeric;
    issuer_dn text;
}
