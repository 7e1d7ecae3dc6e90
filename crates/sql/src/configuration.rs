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
use crate::settings::{self, Reading, ServerSettings, Settings, Sources, Stored};

pub struct Configuration {
    /// The engine's defaults, which depend on the machine.
    defaults: Config,
    sources: Sources,
    reading: Option<Reading>,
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
        Self { defaults, sources, reading: None, port: None }
    }

    /// Reads this file in place of the data directory's `spatedb.conf`.
    pub fn use_file(&mut self, path: &Path) {
        self.sources.use_file(absolute(path));
    }

    /// Overrides the files. A setting that sessions may change becomes their default.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.sources.add_argument(name, value)
    }

    /// Reads the files now, for what must be done before the data directory is opened. The server will start with these
    /// settings, however long that takes and whatever the files say by then.
    pub fn preview(&mut self, disk: &dyn Disk) -> Result<Settings> {
        Ok(self.reading.insert(self.sources.read(disk)?).0.clone())
    }

    pub fn listening_on(&mut self, port: u16) {
        self.port = Some(port);
    }

    /// The engine's part of some settings.
    pub fn for_engine(&self, settings: &Settings) -> Config {
        let (defaults, quantity) = (self.defaults.clone(), |name| settings.quantity(name).unsigned_abs());
        Config {
            shared_buffers_bytes: quantity("shared_buffers") as usize,
            wal_buffers_bytes: settings.quantity("wal_buffers").try_into().unwrap_or(defaults.wal_buffers_bytes),
            max_wal_bytes: quantity("max_wal_size"),
            wal_keep_bytes: quantity("wal_keep_size"),
            checkpoint_timeout: Duration::from_micros(quantity("checkpoint_timeout")),
            wal_level: if settings.get("wal_level").text() == "replica" {
                WalLevel::Replica
            } else {
                WalLevel::Minimal
            },
            ..defaults
        }
    }

    pub(crate) fn finish(mut self, disk: Arc<dyn Disk>) -> Result<(Config, ServerSettings)> {
        let reading = self.reading.take().map_or_else(|| self.sources.read(&*disk), Ok)?;
        let config = self.for_engine(&reading.0);
        let server = ServerSettings::new(disk, self.sources, reading, |settings| {
            if settings.get("wal_buffers").integer() < 0 {
                settings.state_fact("wal_buffers", pages(config.wal_buffers_bytes));
            }
            if let Some(port) = self.port.filter(|_| settings.get("port").integer() == 0) {
                settings.state_fact("port", Stored::Integer(port.into()));
            }
        });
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
