//! What all connections share.

use std::sync::Arc;

use parking_lot::Mutex;
use spatedb_error::Result;
use spatedb_sql::Cluster;

use crate::policy::Policy;

/// What the connections serve.
pub struct Server {
    pub(crate) cluster: Cluster,
    pub(crate) on_idle: fn(),
    policy: Arc<Mutex<Arc<Policy>>>,
}

impl Server {
    /// `on_idle` is called on a connection's thread when it has gone quiet, to give that thread's spare memory back.
    pub fn new(cluster: Cluster, on_idle: fn()) -> Result<Self> {
        let policy = Arc::new(Mutex::new(Arc::new(Policy::new(&cluster.settings())?)));
        let shared = Arc::clone(&policy);
        cluster.on_reload(move |settings| match Policy::new(settings) {
            Ok(policy) => *shared.lock() = Arc::new(policy),
            Err(error) => tracing::error!("the rules for new connections stay as they were: {error}"),
        });
        Ok(Self { cluster, on_idle, policy })
    }

    pub(crate) fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.policy.lock())
    }
}
