//! The settings that every session starts from: where they are read, reloading them, and `ALTER SYSTEM`.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use spatedb_engine::Disk;
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::datetime;

use super::definitions::DEFINITIONS;
use super::file::{self, IfMissing, Line};
use super::{Scope, Settings, Source, Stored};

const CONFIG_FILE: &str = "spatedb.conf";
const AUTO_FILE: &str = "spatedb.auto.conf";

/// These belong to one session or one transaction.
const PERSONAL: [&str; 5] =
    ["role", "session_authorization", "transaction_isolation", "transaction_read_only", "transaction_deferrable"];

/// What a server that started now would have, and the lines that were read.
pub type Reading = (Settings, Vec<Line>);

/// Where a server's settings come from, lowest first.
pub struct Sources {
    pub defaults: Settings,
    config_file: (PathBuf, IfMissing),
    auto_file: PathBuf,
    command_line: Vec<(String, String)>,
}

impl Sources {
    pub fn new(data_dir: PathBuf) -> Self {
        let mut sources = Self {
            defaults: Settings::default(),
            config_file: (data_dir.join(CONFIG_FILE), IfMissing::Skip),
            auto_file: data_dir.join(AUTO_FILE),
            command_line: Vec::new(),
        };
        sources.defaults.state_fact("data_directory", Stored::Text(data_dir.to_string_lossy().into()));
        sources.show_config_file();
        sources
    }

    pub fn use_file(&mut self, path: PathBuf) {
        self.config_file = (path, IfMissing::Fail);
        self.show_config_file();
    }

    fn show_config_file(&mut self) {
        self.defaults.state_fact("config_file", Stored::Text(self.config_file.0.to_string_lossy().into()));
    }

    pub fn add_argument(&mut self, name: &str, value: &str) -> Result<()> {
        assign(&mut self.defaults.clone(), name, value, Source::CommandLine)?;
        self.command_line.push((name.to_owned(), value.to_owned()));
        Ok(())
    }

    pub fn read(&self, disk: &dyn Disk) -> Result<Reading> {
        let mut lines = file::read(disk, &self.config_file.0, self.config_file.1)?;
        lines.extend(file::read(disk, &self.auto_file, IfMissing::Skip)?);
        let mut settings = self.defaults.clone();
        for line in &lines {
            assign(&mut settings, &line.name, &line.value, Source::File).map_err(|error| line.blame(error))?;
        }
        for (name, value) in &self.command_line {
            assign(&mut settings, name, value, Source::CommandLine)?;
        }
        check_together(&settings).map(|()| (settings, lines))
    }
}

/// Refuses settings that contradict each other.
fn check_together(settings: &Settings) -> Result<()> {
    let is_set = |name: &&str| !settings.get(name).text().is_empty();
    match ["archive_location", "synchronous_standby_names"].into_iter().find(is_set) {
        Some(name) if settings.get("wal_level").text() != "replica" => {
            Err(Error::new(SqlState::CONFIG_FILE_ERROR, format!("\"{name}\" needs \"wal_level\" to be \"replica\""))
                .detail("At \"minimal\", the rows of a bulk load are not in the log.")
                .hint("Add -c wal_level=replica."))
        }
        _ => Ok(()),
    }
}

fn assign(settings: &mut Settings, name: &str, value: &str, source: Source) -> Result<()> {
    if PERSONAL.iter().any(|personal| personal.eq_ignore_ascii_case(name)) {
        return Err(Error::new(SqlState::CANT_CHANGE_RUNTIME_PARAM, format!("parameter \"{name}\" cannot be changed")));
    }
    settings.initialize(name, value, source, Scope::ServerStart)
}

/// The outcome of one reading of the files.
pub struct Loaded {
    pub settings: Settings,
    pub lines: Vec<Line>,
    /// Those whose new values have to wait for a restart.
    pub pending: Vec<&'static str>,
    pub at: i64,
}

pub struct ServerSettings {
    disk: Arc<dyn Disk>,
    sources: Sources,
    /// As they were asked for, before the server chose what was left to it.
    at_start: Settings,
    loaded: Mutex<Arc<Loaded>>,
    /// Held while the files are read or written.
    files: Mutex<()>,
}

impl ServerSettings {
    /// Starts from a reading of the sources. `settle` fills in what the server chooses for itself.
    pub fn new(disk: Arc<dyn Disk>, sources: Sources, reading: Reading, settle: impl FnOnce(&mut Settings)) -> Self {
        let (at_start, lines) = reading;
        let mut settings = at_start.clone();
        settle(&mut settings);
        let loaded = Mutex::new(Arc::new(Loaded { settings, lines, pending: Vec::new(), at: datetime::now() }));
        Self { disk, sources, at_start, loaded, files: Mutex::new(()) }
    }

    pub fn loaded(&self) -> Arc<Loaded> {
        Arc::clone(&self.loaded.lock())
    }

    /// After an error, nothing has changed.
    pub fn reload(&self) -> Result<()> {
        let _files = self.files.lock();
        let (wanted, lines) = self.sources.read(&*self.disk)?;
        let old = self.loaded();
        let (mut settings, mut pending) = (old.settings.clone(), Vec::new());
        settings.follow(&wanted);
        check_together(&settings)?;
        for definition in DEFINITIONS {
            let name = definition.name;
            if definition.scope == Scope::ServerStart && wanted.get(name) != self.at_start.get(name) {
                tracing::warn!("parameter \"{name}\" cannot be changed without restarting the server");
                pending.push(name);
            } else if settings.get(name) != old.settings.get(name) {
                let value = if definition.secret {
                    "a new value".into()
                } else {
                    settings.get(name).show(definition.kind.unit())
                };
                tracing::info!("parameter \"{name}\" changed to {}", value.escape_debug());
            }
        }
        *self.loaded.lock() = Arc::new(Loaded { settings, lines, pending, at: datetime::now() });
        Ok(())
    }

    /// `ALTER SYSTEM`. No value removes the setting from the file, and no name removes all.
    pub fn alter(&self, name: Option<&str>, value: Option<&str>) -> Result<()> {
        if value.is_some_and(|value| value.contains(['\n', '\r'])) {
            let message = "parameter value for ALTER SYSTEM must not contain a newline";
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, message));
        }
        let (_files, path) = (self.files.lock(), &self.sources.auto_file);
        let Some(name) = name else { return file::write(&*self.disk, path, []) };
        let mut lines = file::read(&*self.disk, path, IfMissing::Skip)?;
        let count = lines.len();
        lines.retain(|line| !line.name.eq_ignore_ascii_case(name));
        let mut trial = self.sources.defaults.clone();
        match value {
            Some(value) => assign(&mut trial, name, value, Source::File)?,
            // Whatever is in the file can be taken out, even if it is no setting.
            None if lines.len() == count => _ = trial.admit(name, Scope::ServerStart)?,
            None => {}
        }
        let kept = lines.iter().map(|line| (line.name.as_str(), line.value.as_str()));
        file::write(&*self.disk, path, kept.chain(value.map(|value| (name, value))))
    }
}
