//! What the page shows of the present moment. Times are in seconds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use spatedb_engine::{LockTag, WaitClass, Wanted};
use spatedb_sql::{ConnectionState, Observation, ObservedConnection, ObservedCopy, ObservedWait};

/// The longest waits are listed, with whoever is in their way.
const MAX_WAITERS: usize = 100;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Present<'a> {
    uptime: f32,
    connections: usize,
    active: usize,
    blocked: usize,
    max_connections: usize,
    undo_bytes: u64,
    /// Its connection, and the age of its transaction.
    oldest_snapshot: Option<(u32, f32)>,
    /// Those that wait for a lock, are in the way of one that does, or are copying.
    notable: Vec<Connection<'a>>,
    wait_descriptions: BTreeMap<&'static str, &'static str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Connection<'a> {
    pid: u32,
    user: &'a str,
    database: &'a str,
    application: &'a str,
    state: &'static str,
    transaction_age: Option<f32>,
    wait: Option<Wait<'a>>,
    copy: Option<Copy<'a>>,
}

#[derive(Serialize)]
struct Wait<'a> {
    wanted: String,
    table: Option<&'a str>,
    blockers: &'a [u32],
    lasted: f32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Copy<'a> {
    command: &'static str,
    table: Option<&'a str>,
    rows: u64,
    skipped_rows: u64,
    bytes: u64,
    /// Zero unless the server reads a file itself.
    total_bytes: u64,
    lasted: f32,
}

impl<'a> Present<'a> {
    pub fn of(observation: &'a Observation) -> Self {
        let Observation { connections, undo, .. } = observation;
        let mut waits: Vec<_> = connections.iter().filter_map(|it| Some((it.id, it.blocked.as_ref()?))).collect();
        waits.sort_by_key(|(_, wait)| Reverse(wait.lasted));
        let involved: BTreeSet<_> =
            waits.iter().take(MAX_WAITERS).flat_map(|(id, wait)| wait.lock.blockers.iter().chain([id])).collect();
        let notable = connections.iter().filter(|it| it.copy.is_some() || involved.contains(&it.id));
        Self {
            uptime: observation.uptime.as_secs_f32(),
            connections: connections.len(),
            active: connections.iter().filter(|it| it.state == ConnectionState::Active).count(),
            blocked: waits.len(),
            max_connections: observation.max_connections,
            undo_bytes: undo.bytes,
            oldest_snapshot: undo.oldest_snapshot.map(|it| (it.connection, it.transaction_age().as_secs_f32())),
            notable: notable.map(Connection::of).collect(),
            wait_descriptions: WaitClass::reported().map(|class| (class.name(), class.description())).collect(),
        }
    }
}

impl<'a> Connection<'a> {
    fn of(connection: &'a ObservedConnection) -> Self {
        Self {
            pid: connection.id,
            user: &connection.user,
            database: &connection.database,
            application: &connection.application,
            state: connection.state.name(),
            transaction_age: connection.transaction_age.map(|age| age.as_secs_f32()),
            wait: connection.blocked.as_ref().map(Wait::of),
            copy: connection.copy.as_ref().map(Copy::of),
        }
    }
}

impl<'a> Wait<'a> {
    fn of(ObservedWait { lock, table, lasted }: &'a ObservedWait) -> Self {
        // An advisory key is left out, since it is the application's data.
        let wanted = match lock.wanted {
            Wanted::Lock(LockTag::Relation(_), mode) => mode.name(),
            Wanted::Lock(LockTag::Object(_), _) => "a definition".into(),
            Wanted::Lock(LockTag::Advisory { .. }, _) => "an advisory lock".into(),
            Wanted::Transaction(_) if lock.heap.is_none() => "a unique key".into(),
            Wanted::Transaction(_) | Wanted::Row(..) => "a row".into(),
            Wanted::Session(_) => "a transaction to end".into(),
        };
        Self { wanted, table: table.as_deref(), blockers: &lock.blockers, lasted: lasted.as_secs_f32() }
    }
}

impl<'a> Copy<'a> {
    fn of(ObservedCopy { progress, table, lasted }: &'a ObservedCopy) -> Self {
        Self {
            command: progress.command,
            table: table.as_deref(),
            rows: progress.tuples_processed,
            skipped_rows: progress.tuples_skipped,
            bytes: progress.bytes_processed,
            total_bytes: progress.bytes_total,
            lasted: lasted.as_secs_f32(),
        }
    }
}
