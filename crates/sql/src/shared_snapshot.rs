//! Snapshots that one transaction exports and others adopt, as the workers of a parallel dump do.

use foldhash::HashMap;
use parking_lot::Mutex;
use spatedb_engine::{Isolation, Snapshot};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::Oid;

use crate::cluster::Cluster;
use crate::connection::Connection;

/// By name.
#[derive(Default)]
pub struct SharedSnapshots(Mutex<HashMap<String, Shared>>);

struct Shared {
    database: Oid,
    isolation: Isolation,
    snapshot: Snapshot,
}

/// Withdraws a snapshot when the transaction that holds this ends.
pub struct Export {
    cluster: Cluster,
    name: String,
}

impl Drop for Export {
    fn drop(&mut self) {
        self.cluster.0.snapshots.0.lock().remove(&self.name);
    }
}

impl Connection {
    pub(crate) fn export_snapshot(&mut self) -> Result<String> {
        if self.transaction.has_savepoints() {
            return Err(Error::new(SqlState::ACTIVE_SQL_TRANSACTION, "cannot export a snapshot from a subtransaction"));
        }
        let (serial, number) = (self.transaction.started_at as u32, self.transaction.exports.len() + 1);
        let name = format!("{:08X}-{serial:08X}-{number}", self.process_id());
        let (database, isolation) = (self.catalog.catalog().database_oid(), self.transaction.isolation());
        let shared = Shared { database, isolation, snapshot: self.engine.snapshot() };
        self.cluster.0.snapshots.0.lock().insert(name.clone(), shared);
        self.transaction.exports.push(Export { cluster: self.cluster.clone(), name: name.clone() });
        Ok(name)
    }

    pub(crate) fn import_snapshot(&mut self, name: &str) -> Result<()> {
        let refuse = |state, message: &str| Err(Error::new(state, message));
        if self.transaction.queried || self.transaction.has_savepoints() {
            return refuse(
                SqlState::ACTIVE_SQL_TRANSACTION,
                "SET TRANSACTION SNAPSHOT must be called before any query",
            );
        }
        if self.transaction.isolation() == Isolation::ReadCommitted {
            let message = "a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ";
            return refuse(SqlState::FEATURE_NOT_SUPPORTED, message);
        }
        if name.contains(|character| !matches!(character, '0'..='9' | 'A'..='F' | '-')) {
            return refuse(SqlState::INVALID_PARAMETER_VALUE, &format!("invalid snapshot identifier: \"{name}\""));
        }
        // The lock keeps the exporter's transaction open.
        let snapshots = self.cluster.0.snapshots.0.lock();
        let Some(shared) = snapshots.get(name) else {
            return refuse(SqlState::UNDEFINED_OBJECT, &format!("snapshot \"{name}\" does not exist"));
        };
        if let Some(reason) = self.why_unfit(shared) {
            return refuse(SqlState::FEATURE_NOT_SUPPORTED, reason);
        }
        self.transaction.queried = true;
        self.engine.set_isolation(self.transaction.isolation());
        self.engine.import_snapshot(&shared.snapshot);
        Ok(())
    }

    fn why_unfit(&self, shared: &Shared) -> Option<&'static str> {
        use Isolation::{ReadCommitted, RepeatableRead, Serializable, SerializableReadOnly};
        Some(match (self.transaction.isolation(), shared.isolation) {
            (Serializable | SerializableReadOnly, ReadCommitted | RepeatableRead) => {
                "a serializable transaction cannot import a snapshot from a non-serializable transaction"
            }
            (Serializable, SerializableReadOnly) => {
                "a non-read-only serializable transaction cannot import a snapshot from a read-only transaction"
            }
            (SerializableReadOnly, _) if self.transaction.modes.deferrable => {
                "a snapshot-importing transaction must not be READ ONLY DEFERRABLE"
            }
            _ if shared.database != self.catalog.catalog().database_oid() => {
                "cannot import a snapshot from a different database"
            }
            _ => return None,
        })
    }
}
