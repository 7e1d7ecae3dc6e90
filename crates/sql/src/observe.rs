//! The server as a monitor outside SQL sees it. Nothing here holds a statement's text or a table's data.

use std::time::Duration;

use foldhash::HashMap;
use spatedb_catalog::{Catalog, Database, Relation, Role};
use spatedb_engine::{CheckpointStats, Latencies, LockTag, LockWait, LogStats, Wanted};
use spatedb_types::{Oid, datetime};

use crate::backend::{Backend, ConnectionState};
use crate::cluster::Cluster;
use crate::statistics::{DatabaseFigures, Waits};

/// Counts are since the server started. No reset affects them.
pub struct Observation {
    pub uptime: Duration,
    pub max_connections: usize,
    pub databases: Vec<DatabaseFigures>,
    pub waits: Waits,
    pub commit_latencies: Latencies,
    pub log: LogStats,
    pub unflushed_log_bytes: u64,
    pub checkpoints: CheckpointStats,
    pub undo: ObservedUndo,
    pub connections: Vec<ObservedConnection>,
}

pub struct ObservedUndo {
    pub bytes: u64,
    pub oldest_snapshot: Option<OldestSnapshot>,
}

#[derive(Clone, Copy)]
pub struct OldestSnapshot {
    pub(crate) position: u64,
    pub(crate) transaction_start: Option<i64>,
    /// How far the log has moved on.
    pub lag_bytes: u64,
    pub connection: u32,
}

impl OldestSnapshot {
    pub fn transaction_age(&self) -> Duration {
        self.transaction_start.map(age).unwrap_or_default()
    }
}

pub struct ObservedConnection {
    pub id: u32,
    pub user: String,
    pub database: String,
    pub application: String,
    pub state: ConnectionState,
    pub transaction_age: Option<Duration>,
    pub blocked: Option<ObservedWait>,
    pub copy: Option<ObservedCopy>,
}

pub struct ObservedWait {
    pub lock: LockWait,
    pub table: Option<String>,
    pub lasted: Duration,
}

pub struct ObservedCopy {
    pub progress: spatedb_copy::Progress,
    pub table: Option<String>,
    pub lasted: Duration,
}

fn age(since: i64) -> Duration {
    Duration::from_micros((datetime::now() - since).max(0).cast_unsigned())
}

impl Cluster {
    pub fn observe(&self) -> Observation {
        let engine = &self.0.engine;
        let statistics = self.statistics();
        let (databases, waits) = (statistics.databases(), statistics.waits());
        drop(statistics);
        let (durable, mut catalogs) = (engine.durable_position(), HashMap::default());
        let connections = self.0.backends.all();
        Observation {
            uptime: age(self.0.started_at),
            max_connections: self.setting("max_connections").integer() as usize,
            databases,
            waits,
            commit_latencies: engine.commit_latencies(),
            log: engine.log_stats(),
            unflushed_log_bytes: engine.log_position().0 - durable.0,
            checkpoints: engine.checkpoint_stats(),
            undo: self.observe_undo(),
            connections: connections.iter().map(|backend| self.observe_connection(backend, &mut catalogs)).collect(),
        }
    }

    pub(crate) fn observe_undo(&self) -> ObservedUndo {
        let stats = self.0.engine.undo_stats();
        let oldest_snapshot = stats.oldest_snapshot.map(|(position, connection)| OldestSnapshot {
            position: position.0,
            transaction_start: self.0.backends.find(connection).and_then(|it| it.activity.lock().transaction_start),
            lag_bytes: self.0.engine.log_position().0 - position.0,
            connection,
        });
        ObservedUndo { bytes: stats.bytes, oldest_snapshot }
    }

    fn observe_connection(&self, backend: &Backend, catalogs: &mut HashMap<Oid, Catalog>) -> ObservedConnection {
        let activity = backend.activity.lock().clone();
        let catalog = &*catalogs.entry(activity.database).or_insert_with(|| self.0.store.catalog(activity.database));
        let name_of =
            |relation: &std::sync::Arc<Relation>| format!("{}.{}", catalog.schema_name(relation.schema), relation.name);
        let blocked = backend.session.lock_wait().map(|lock| {
            let table = match lock.wanted {
                Wanted::Lock(LockTag::Relation(oid), _) => catalog.relation(oid),
                _ => lock.heap.and_then(|heap| catalog.stored_in(heap)),
            };
            let lasted = backend.waits.blocked_on().map(|(_, lasted)| lasted).unwrap_or_default();
            ObservedWait { lock, table: table.map(name_of), lasted }
        });
        let copy = activity.copy.map(|progress| ObservedCopy {
            progress,
            table: catalog.relation(progress.table).map(name_of),
            lasted: activity.statement_start.map(age).unwrap_or_default(),
        });
        ObservedConnection {
            id: backend.id(),
            user: catalog.get::<Role>(activity.role).map(|role| role.name.clone()).unwrap_or_default(),
            database: catalog.get::<Database>(activity.database).map(|it| it.name.clone()).unwrap_or_default(),
            state: backend.state(&activity),
            transaction_age: activity.transaction_start.map(age),
            application: activity.application,
            blocked,
            copy,
        }
    }
}
