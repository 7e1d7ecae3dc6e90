//! The server as a primary: its settings for archives and standbys, and who may connect to copy it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use spatedb_error::{Error, Result, SqlState};
use spatedb_replication::{Archive, HEARTBEAT, Peer, Primary, Quorum, Sender};
use spatedb_types::Oid;

use crate::backend::Waker;
use crate::cluster::Cluster;
use crate::login::{self, Login};
use crate::settings::Settings;

/// The replication connections by process id, each with its role. They are not backends: a shutdown lets them take the
/// last of the log after every session has ended.
pub(crate) type Senders = Mutex<BTreeMap<u32, (Oid, Arc<dyn Waker>)>>;

/// What a backup or a standby is connected to.
pub struct ReplicationSource {
    sender: Sender,
    process_id: u32,
    cluster: Cluster,
}

fn configure(primary: &Primary, settings: &Settings) -> Result<()> {
    primary.limit_held_log(settings.quantity("max_slot_wal_keep_size").try_into().ok());
    primary.set_quorum(Quorum::parse(settings.get("synchronous_standby_names").text())?)
}

impl Cluster {
    pub fn primary(&self) -> &Primary {
        &self.0.primary
    }

    /// Call it once, last before clients are served: from then on, a commit may wait for a standby.
    pub fn start_replication(&self, archive: Option<Box<dyn Archive>>) -> Result<()> {
        let (primary, settings) = (Arc::clone(&self.0.primary), self.settings());
        let timeout = Duration::from_micros(settings.quantity("archive_timeout").unsigned_abs());
        primary.start_archiving(archive, Some(timeout).filter(|timeout| !timeout.is_zero()))?;
        configure(&primary, &settings)?;
        self.on_reload(move |settings| {
            if let Err(error) = configure(&primary, settings) {
                tracing::error!("\"synchronous_standby_names\" is not in force: {error}");
            }
        });
        Ok(())
    }

    /// Lets in a backup or a standby that has proved who it is.
    pub fn connect_for_replication(&self, login: &Login, waker: Arc<dyn Waker>) -> Result<ReplicationSource> {
        let role = login::authorize(&self.0.store.shared_catalog(), login)?;
        // Sessions are numbered in turn, so no other will have this id for a long time.
        let process_id = self.0.engine.session().id();
        let (limit, mut senders) = (self.setting("max_wal_senders").integer(), self.0.senders.lock());
        if senders.len() as i64 >= limit {
            let message =
                format!("number of requested standby connections exceeds \"max_wal_senders\" (currently {limit})");
            return Err(Error::new(SqlState::TOO_MANY_CONNECTIONS, message));
        }
        senders.insert(process_id, (role.oid, waker));
        let peer = Peer { process_id, role: role.oid, user: role.name.clone(), address: login.address };
        let sender = Sender::new(Arc::clone(&self.0.primary), peer, HEARTBEAT);
        Ok(ReplicationSource { sender, process_id, cluster: self.clone() })
    }
}

impl ReplicationSource {
    /// Hands over at least one message, or fails. May wait for log, or take a checkpoint.
    pub fn answer(&mut self, request: &str, send: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.sender.answer(request, send)
    }
}

impl Drop for ReplicationSource {
    fn drop(&mut self) {
        self.cluster.0.senders.lock().remove(&self.process_id);
    }
}
