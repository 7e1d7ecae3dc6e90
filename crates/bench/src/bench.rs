//! The servers and tools of one run, and taking turns between the servers.

use std::fs;

use spatedb_client::Config;
use spatedb_error::{Error, Result};
use tempfile::TempDir;

use crate::database::{Database, Product};
use crate::machine::{Machine, busy_share, cores};
use crate::options::Options;
use crate::pgbench::Pgbench;
use crate::progress::Progress;
use crate::report::{FORMAT, Report, Row, Sample, Unit};
use crate::scratch::Scratch;
use crate::sizes::Sizes;

/// The scratch server takes these from the other, so that both checkpoint as often. It does not take
/// `shared_buffers`: PostgreSQL has the kernel's cache behind that, and SpateDB has not.
const MATCHED_SETTINGS: [&str; 2] = ["max_wal_size", "checkpoint_timeout"];
/// Connections beside pgbench's: a load, or a checkpoint, and one that watches.
const SPARE_CONNECTIONS: u32 = 2;
/// The latency experiments use no more clients than this.
const USUAL_CLIENTS: u32 = 32;
/// Other work that takes more of the processors than this will show in the figures.
const TOLERABLE_BUSY_SHARE: f64 = 0.2;

/// The fields are dropped in this order: the databases, the server, and its directory.
pub struct Bench {
    pub theirs: Option<Database>,
    pub ours: Database,
    scratch: Scratch,
    pub directory: TempDir,
    pub sizes: Sizes,
    pub pgbench: Pgbench,
    pub progress: Progress,
    warnings: Vec<String>,
}

impl Bench {
    pub fn set_up(options: &Options) -> Result<Self> {
        let pgbench = Pgbench::find(&options.pgbench)?;
        let progress = Progress::new()?;
        let mut warnings = Vec::new();
        if let Some(share) = busy_share().filter(|&share| share > TOLERABLE_BUSY_SHARE) {
            warnings.push(format!("Other work was using {:.0}% of the processors when the run began.", share * 100.0));
        }
        let other = options.against.as_deref().map(Config::parse).transpose()?;
        let theirs = other.map(|config| Database::create(config, Product::Postgres)).transpose()?;

        let (mut sizes, mut settings) = (options.sizes(cores()), Vec::new());
        if let Some(theirs) = &theirs {
            for name in MATCHED_SETTINGS {
                settings.extend(theirs.setting(name)?.map(|value| format!("{name}={value}")));
            }
            let accounts_mb = sizes.accounts_mb();
            if theirs.cache_mb()? < accounts_mb.into() {
                warnings.push(format!("PostgreSQL's shared_buffers cannot hold pgbench's {accounts_mb} MB of tables."));
            }
            let room = theirs.free_connections()?.saturating_sub(SPARE_CONNECTIONS).max(1);
            if sizes.clients.iter().any(|&clients| clients > room) {
                warnings.push(format!("PostgreSQL's max_connections leaves room for only {room} clients."));
                sizes.clients.iter_mut().for_each(|clients| *clients = room.min(*clients));
                sizes.clients.dedup();
            }
        }
        let most_clients = sizes.clients.iter().chain(&sizes.streams).max().unwrap_or(&1);
        settings.push(format!("max_connections={}", most_clients + 100));
        settings.extend_from_slice(&options.settings);

        let parent = options.scratch.as_ref().unwrap_or(&options.output);
        for directory in [&options.output, parent] {
            fs::create_dir_all(directory)
                .map_err(|cause| Error::io(format_args!("create \"{}\"", directory.display()), &cause))?;
        }
        let directory = TempDir::with_prefix_in("scratch-", parent)
            .map_err(|cause| Error::io(format_args!("write in \"{}\"", parent.display()), &cause))?;
        let scratch = Scratch::start(directory.path(), settings, &progress)?;
        let ours = Database::create(scratch.config.clone(), Product::Spate)?;
        Ok(Self { theirs, ours, scratch, directory, sizes, pgbench, progress, warnings })
    }

    /// A report with no results yet.
    pub fn describe(&self) -> Result<Report> {
        let machine = Machine::examine(self.directory.path())?;
        let (spatedb, postgres) = (self.ours.describe()?, self.theirs.as_ref().map(Database::describe).transpose()?);

        let mut warnings = self.warnings.clone();
        if cfg!(debug_assertions) {
            warnings.push("This is a debug build of SpateDB, many times slower than a release build.".to_owned());
        }
        if matches!(machine.file_system.as_deref(), Some("tmpfs" | "ramfs")) {
            warnings.push("SpateDB's data is in memory, where a sync costs nothing. Use --scratch.".to_owned());
        }
        for (product, server) in [(Product::Spate, Some(&spatedb)), (Product::Postgres, postgres.as_ref())] {
            for name in ["fsync", "synchronous_commit"] {
                if server.is_some_and(|server| server.setting(name) == Some("off")) {
                    warnings.push(format!("{product} has {name} = off, so its commits are not durable."));
                }
            }
        }
        if let Some(path) = self.theirs.as_ref().map(Database::unlike_transport).transpose()?.flatten() {
            warnings.push(format!("SpateDB is reached through plain TCP on loopback, but PostgreSQL through {path}."));
        }

        let started = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let sizes = self.sizes.clone();
        Ok(Report { format: FORMAT, started, machine, sizes, spatedb, postgres, warnings, sections: Vec::new() })
    }

    pub fn databases(&self) -> impl Iterator<Item = &Database> {
        [&self.ours].into_iter().chain(&self.theirs)
    }

    pub fn usual_clients(&self) -> u32 {
        self.sizes.clients.iter().fold(1, |most, &clients| most.max(clients)).min(USUAL_CLIENTS)
    }

    /// Gives the scratch server its settings with these on top, by a restart if need be.
    pub fn configure(&mut self, overrides: &[String]) -> Result<()> {
        if self.scratch.reconfigure(overrides, &self.progress)? {
            self.ours.is_warm.set(false);
        }
        Ok(())
    }

    /// Measures each server in every round. They take turns at going first.
    pub fn compare(
        &self,
        figure: &str,
        label: String,
        unit: Unit,
        measure: impl Fn(&Database) -> Result<Sample>,
    ) -> Result<Row> {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for round in 0..self.sizes.rounds as usize {
            let mut turns = [(self.theirs.as_ref(), &mut theirs), (Some(&self.ours), &mut ours)];
            turns.rotate_left(round % 2);
            for (database, samples) in turns {
                let Some(database) = database else { continue };
                self.progress.step(format_args!("{figure}, {label}, on {}", database.product))?;
                samples.push(measure(database)?);
            }
        }
        Ok(Row::new(label, unit, ours, theirs))
    }
}
