//! What a server is started with, and changing it while the server runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use spatedb_catalog::denied;
use spatedb_engine::{Config, Disk, PAGE_SIZE, WalLevel};
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::SetAction;

use crate::client::CommandTag;
use crate::cluster::Cluster;
use crate::connection::Connection;
use crate::settings::{self, ServerSettings, Settings, Sources, Stored};

pub struct Configuration {
    /// The engine's defaults, which depend on the machine.
    defaults: Config,
    sources: Sources,
    port: Option<u16>,
}

impl Configuration {
    pub fn new(data_dir: PathBuf, wal_dir: Option<PathBuf>) -> Self {
        Self::over(Config { wal_dir, ..Config::new(data_dir) })
    }

    /// Starts from other defaults than the engine's own.
    pub fn over(defaults: Config) -> Self {
        let mut sources = Sources::new(absolute(&defaults.data_dir));
        let settings = &mut sources.defaults;
        settings.suggest("shared_buffers", pages(defaults.shared_buffers_bytes));
        settings.suggest("max_wal_size", Stored::Integer((defaults.max_wal_bytes >> 20) as i64));
        settings.suggest("checkpoint_timeout", Stored::Integer(defaults.checkpoint_timeout.as_secs() as i64));
        if let Some(bytes) = spatedb_os::memory_limit_bytes() {
            // The page cache takes a half. The last quarter is for stacks, the allocator's waste and the system.
            settings.suggest("max_query_memory", Stored::Integer(((bytes / 4) >> 20).max(64) as i64));
        }
        Self { defaults, sources, port: None }
    }

    /// Reads this file in place of the data directory's `spatedb.conf`.
    pub fn use_file(&mut self, path: &Path) {
        self.sources.use_file(absolute(path));
    }

    /// Overrides the files. A setting that sessions may change becomes their default.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.sources.add_argument(name, value)
    }

    /// The settings that the server will have, for what must be done before its data directory is opened.
    pub fn preview(&self, disk: &dyn Disk) -> Result<Settings> {
        self.sources.read(disk).map(|(settings, _)| settings)
    }

    pub fn listening_on(&mut self, port: u16) {
        self.port = Some(port);
    }

    pub(crate) fn finish(self, disk: Arc<dyn Disk>) -> Result<(Config, ServerSettings)> {
        let Self { defaults, sources, port } = self;
        let server = ServerSettings::new(disk, sources, |settings| {
            if settings.get("wal_buffers").integer() < 0 {
                settings.state_fact("wal_buffers", pages(defaults.wal_buffers_bytes));
            }
            if let Some(port) = port.filter(|_| settings.get("port").integer() == 0) {
                settings.state_fact("port", Stored::Integer(port.into()));
            }
        })?;
        let settings = &server.loaded().settings;
        let quantity = |name| settings.quantity(name).unsigned_abs();
        let config = Config {
            shared_buffers_bytes: quantity("shared_buffers") as usize,
            wal_buffers_bytes: quantity("wal_buffers") as usize,
            max_wal_bytes: quantity("max_wal_size"),
            checkpoint_timeout: Duration::from_micros(quantity("checkpoint_timeout")),
            wal_level: if settings.get("wal_level").text() == "replica" {
                WalLevel::Replica
            } else {
                WalLevel::Minimal
            },
            ..defaults
        };
        Ok((config, server))
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

fn pages(bytes: usize) -> Stored {
    Stored::Integer((bytes / PAGE_SIZE) as i64)
}

impl Cluster {
    /// The present value of one of the server's settings, which must be defined.
    pub fn setting(&self, name: &str) -> Stored {
        self.0.settings.loaded().settings.get(name).clone()
    }

    pub fn settings(&self) -> Settings {
        self.0.settings.loaded().settings.clone()
    }

    /// Reads the configuration files again. If they are at fault, the log says why and nothing changes.
    pub fn reload(&self) {
        tracing::info!("reloading the configuration");
        if let Err(error) = self.0.settings.reload() {
            let place = error.report().context.as_ref().map(|place| format!(", in {}", place.replace('\n', ", from ")));
            return tracing::error!("the configuration stays as it was: {error}{}", place.unwrap_or_default());
        }
        let hooks = self.0.reload_hooks.lock();
        let loaded = self.0.settings.loaded();
        hooks.iter().for_each(|hook| hook(&loaded.settings));
        self.0.backends.all().iter().for_each(|backend| backend.reload_due.store(true, Ordering::Release));
    }

    /// The hook is given the new settings after each reload.
    pub fn on_reload(&self, hook: impl Fn(&Settings) + Send + 'static) {
        self.0.reload_hooks.lock().push(Box::new(hook));
    }
}

impl Connection {
    /// Takes up what the last reload changed.
    #[cold]
    pub(crate) fn follow_server_settings(&mut self) {
        if self.backend().reload_due.swap(false, Ordering::Acquire) {
            self.settings.follow(&self.cluster.0.settings.loaded().settings);
            self.apply_settings();
        }
    }

    pub(crate) fn alter_system(&mut self, action: &SetAction) -> Result<CommandTag> {
        self.transaction.require_no_block("ALTER SYSTEM")?;
        if !self.settings.get("allow_alter_system").is_on() {
            return Err(Error::new(SqlState::FEATURE_NOT_SUPPORTED, "ALTER SYSTEM is not allowed in this environment"));
        }
        let (name, value) = match action {
            SetAction::Value { name, values } => (Some(name.as_str()), Some(settings::join_values(name, values)?)),
            SetAction::Default(name) | SetAction::Reset(name) => (Some(name.as_str()), None),
            SetAction::ResetAll => (None, None),
            _ => return Err(Error::new(SqlState::SYNTAX_ERROR, "ALTER SYSTEM takes a parameter's name and value")),
        };
        self.catalog.refresh(&self.engine);
        if !self.is_superuser() {
            return Err(denied(match name {
                Some(name) => format!("permission denied to set parameter \"{name}\""),
                None => "permission denied to perform ALTER SYSTEM RESET ALL".into(),
            }));
        }
        self.cluster.0.settings.alter(name, value.as_deref()).map(|()| "ALTER SYSTEM".into())
    }
}
