//! Snapshots that one transaction exports and others adopt, as the workers of a parallel dump do.

use foldhash::HashMap;
use parking_lot::Mutex;
use spatedb_engine::{Isolation, Snapshot};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::Oid;

use crate::cluster::Cluster;
use crate::connection::Connection;

/// By name, each with its database.
#[derive(Default)]
pub struct SharedSnapshots(Mutex<HashMap<String, (Oid, Snapshot)>>);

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
        let shared = (self.catalog.catalog().database_oid(), self.engine.snapshot());
        self.cluster.0.snapshots.0.lock().insert(name.clone(), shared);
        self.transaction.exports.push(Export { cluster: self.cluster.clone(), name: name.clone() });
        Ok(name)
    }

    pub(crate) fn import_snapshot(&mut self, name: &str) -> Result<()> {
        let refuse = |state, message: &str| Err(Error::new(state, message));
        if self.transaction.has_queried() || self.transaction.has_savepoints() {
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
        let Some((database, snapshot)) = self.cluster.0.snapshots.0.lock().get(name).cloned() else {
            return refuse(SqlState::UNDEFINED_OBJECT, &format!("snapshot \"{name}\" does not exist"));
        };
        if database != self.catalog.catalog().database_oid() {
            return refuse(SqlState::FEATURE_NOT_SUPPORTED, "cannot import a snapshot from a different database");
        }
        self.begin_query()?;
        self.engine.import_snapshot(&snapshot);
        Ok(())
    }
}
