//! An open data directory, and what its connections share.

use std::sync::Arc;

use parking_lot::Mutex;
use spatedb_catalog::Store;
use spatedb_engine::{Disk, Engine};
use spatedb_error::{Error, Result};
use spatedb_replication::Primary;

use crate::backend::Backends;
use crate::configuration::Configuration;
use crate::notify::Channels;
use crate::replication::Senders;
use crate::settings::{ServerSettings, Settings};
use crate::shared_snapshot::SharedSnapshots;
use crate::spares::Registry;
use crate::statistics::Accounts;
use crate::{functions, views};

/// A cheap handle.
#[derive(Clone)]
pub struct Cluster(pub(crate) Arc<Shared>);

type ReloadHook = Box<dyn Fn(&Settings) + Send>;

pub(crate) struct Shared {
    pub engine: Engine,
    pub store: Store,
    /// What each connection's settings start from.
    pub settings: ServerSettings,
    pub reload_hooks: Mutex<Vec<ReloadHook>>,
    /// Random, and never shown.
    pub secret: String,
    pub backends: Arc<Backends>,
    pub primary: Arc<Primary>,
    pub senders: Senders,
    pub channels: Channels,
    pub snapshots: SharedSnapshots,
    pub spares: Mutex<Registry>,
    pub accounts: Accounts,
    pub started_at: i64,
}

impl Cluster {
    /// Creates the data directory if there is none, and recovers if it must.
    pub fn open(disk: Arc<dyn Disk>, configuration: Configuration) -> Result<Self> {
        // Stored expressions name these functions, so they come before the catalog.
        spatedb_system::declare_functions();
        functions::declare();
        let (config, settings) = configuration.finish(Arc::clone(&disk))?;
        let engine = Engine::open(disk, config)?;
        let store = Store::open(&engine, spatedb_system::built_in().into_iter().chain(views::relations()).collect())?;
        spatedb_memory::set_budget(settings.loaded().settings.quantity("max_query_memory") as usize);
        let backends = Arc::new(Backends::new(settings.loaded().settings.get("max_connections").integer() as usize));
        let (channels, started_at) = (Channels::default(), spatedb_types::datetime::now());
        Ok(Self(Arc::new(Shared {
            primary: Primary::new(engine.clone()),
            senders: Senders::default(),
            engine,
            store,
            settings,
            reload_hooks: Mutex::default(),
            secret: spatedb_password::random_text()?,
            backends,
            channels,
            snapshots: SharedSnapshots::default(),
            spares: Mutex::default(),
            accounts: Accounts::default(),
            started_at,
        })))
    }

    /// The handler is called once if a sync fails, and must end the process.
    pub fn on_failure(&self, handler: impl Fn(&Error) + Send + Sync + 'static) {
        self.0.engine.on_failure(handler);
    }

    /// Cancels a connection's statement, for whoever knows its secret.
    pub fn cancel(&self, process_id: u32, secret: u32) {
        if let Some(backend) = self.0.backends.find(process_id).filter(|backend| backend.secret == secret) {
            backend.session.cancel();
        }
    }

    /// Ends every connection, rolling back what they have open, and then stops the engine. The archive and the standbys
    /// are offered the rest of the log.
    pub fn shutdown(&self) -> Result<()> {
        self.0.backends.close();
        self.0.store.close()?;
        self.0.primary.shutdown()
    }
}
