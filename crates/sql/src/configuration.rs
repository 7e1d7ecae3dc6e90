//! What a server is started with.

use std::path::PathBuf;
use std::time::Duration;

use spatedb_engine::{Config, PAGE_SIZE, WalLevel};
use spatedb_error::Result;

use crate::settings::{Settings, Stored};

pub struct Configuration {
    /// The engine's defaults, which depend on the machine.
    defaults: Config,
    settings: Settings,
}

impl Configuration {
    pub fn new(data_dir: PathBuf, wal_dir: Option<PathBuf>) -> Self {
        Self::over(Config { wal_dir, ..Config::new(data_dir) })
    }

    /// Starts from other defaults than the engine's own.
    pub fn over(defaults: Config) -> Self {
        let mut settings = Settings::default();
        let shown = std::path::absolute(&defaults.data_dir).unwrap_or_else(|_| defaults.data_dir.clone());
        settings.state_fact("data_directory", Stored::Text(shown.to_string_lossy().into()));
        settings.state_fact("shared_buffers", pages(defaults.shared_buffers_bytes));
        settings.state_fact("max_wal_size", Stored::Integer((defaults.max_wal_bytes >> 20) as i64));
        settings.state_fact("checkpoint_timeout", Stored::Integer(defaults.checkpoint_timeout.as_secs() as i64));
        Self { defaults, settings }
    }

    /// A setting that sessions may change becomes their default.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.settings.set_at_server_start(name, value)
    }

    pub fn listening_on(&mut self, port: u16) {
        self.settings.state_fact("port", Stored::Integer(port.into()));
    }

    pub(crate) fn finish(self) -> (Config, Settings) {
        let Self { defaults, mut settings } = self;
        if settings.get("wal_buffers").integer() < 0 {
            settings.state_fact("wal_buffers", pages(defaults.wal_buffers_bytes));
        }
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
        (config, settings)
    }
}

fn pages(bytes: usize) -> Stored {
    Stored::Integer((bytes / PAGE_SIZE) as i64)
}
