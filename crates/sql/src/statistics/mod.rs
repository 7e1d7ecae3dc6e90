//! Cumulative statistics.
//!
//! - A connection counts only in memory of its own. Whoever wants a total adds up the connections, and what the
//!   [`Accounts`] remember of those that have ended. So reading costs something, and counting next to nothing.
//! - A connection is in the accounts' list until it is in their sums, both under one lock, so no total ever falls.
//! - No counter is ever cleared, since its owner may be adding to it. A reset notes the values, to subtract later.
//!
//! The accounts are locked before anything of a backend's.

mod connection;
mod figures;

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use spatedb_catalog::{Catalog, Database};
use spatedb_ddl::Census;
use spatedb_engine::waits::{self, Event, Totals};
use spatedb_engine::{CheckpointStats, Engine, WaitClass};
use spatedb_executor::Use;
use spatedb_types::{Oid, datetime};

pub use connection::ConnectionCounts;
use connection::FEW_RELATIONS;
pub use figures::{DatabaseFigure, DatabaseFigures, RelationFigures};
use figures::{Histories, History, add, since};

use crate::backend::Backend;
use crate::cluster::Cluster;

/// What can be reset apart from the rest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Locks,
    Log,
    Checkpoints,
    Database(Oid),
}

#[derive(Clone, Default)]
pub struct Waits {
    /// Of every thread.
    pub all: Totals,
    pub clients: Totals,
}

#[derive(Default)]
pub struct Accounts(Mutex<Books>);

#[derive(Default)]
struct Books {
    /// By process id, each with its database.
    open: HashMap<u32, (Oid, Arc<Backend>)>,
    ended_waits: Totals,
    databases: HashMap<Oid, DatabaseBook>,
    reset_times: HashMap<Subject, i64>,
    waits_at_reset: Waits,
    log_at_reset: [u64; 3],
    checkpoints_at_reset: CheckpointStats,
}

#[derive(Default)]
struct DatabaseBook {
    ended: DatabaseFigures,
    at_reset: DatabaseFigures,
    /// Their uses are those of the connections that have ended.
    relations: HashMap<Oid, History>,
    /// How many were left when the dropped ones were last removed.
    survivors: usize,
}

/// The accounts, locked.
pub struct Statistics<'a> {
    books: MutexGuard<'a, Books>,
    cluster: &'a Cluster,
}

impl Cluster {
    pub(crate) fn statistics(&self) -> Statistics<'_> {
        Statistics { books: self.0.accounts.0.lock(), cluster: self }
    }
}

/// Records, bytes, and waits for room in the buffer.
fn log_counts(engine: &Engine) -> [u64; 3] {
    let totals = waits::totals();
    [totals[Event::LogRecord], engine.log_stats().bytes, totals[WaitClass::LogBuffer].blocked]
}

impl Statistics<'_> {
    pub fn begin_connection(&mut self, database: Oid, backend: &Arc<Backend>) {
        self.books.open.insert(backend.id(), (database, Arc::clone(backend)));
    }

    /// `ending` is the figure for the way in which it ended, unless the client said goodbye.
    pub fn end_connection(&mut self, id: u32, ending: Option<DatabaseFigure>) {
        let Some((database, backend)) = self.books.open.remove(&id) else { return };
        self.books.ended_waits += &backend.counts.waits();
        let book = self.books.databases.entry(database).or_default();
        book.ended.include(&backend);
        ending.inspect(|&figure| book.ended.count(figure, 1));
        backend.counts.each_relation(|oid, usage| book.relations.entry(oid).or_default().include(usage));

        let catalog = self.cluster.0.store.catalog(database);
        book.forget_dropped(&catalog);
        self.books.databases.retain(|&oid, _| catalog.get::<Database>(oid).is_some());
        let is_gone = |subject: &_| matches!(subject, Subject::Database(oid) if catalog.object(*oid).is_none());
        self.books.reset_times.retain(|subject, _| !is_gone(subject));
    }

    fn connections_to(&self, database: Oid) -> impl Iterator<Item = &Backend> {
        self.books.open.values().filter(move |(oid, _)| *oid == database).map(|(_, backend)| &**backend)
    }

    pub fn reset_time(&self, subject: Subject) -> i64 {
        self.books.reset_times.get(&subject).copied().unwrap_or(self.cluster.0.started_at)
    }

    /// Since the start.
    pub fn waits(&self) -> Waits {
        let mut clients = self.books.ended_waits.clone();
        self.books.open.values().for_each(|(_, backend)| clients += &backend.counts.waits());
        Waits { clients, all: waits::totals() }
    }

    pub fn waits_since_reset(&self) -> Waits {
        let (now, then) = (self.waits(), &self.books.waits_at_reset);
        Waits { all: now.all.since(&then.all), clients: now.clients.since(&then.clients) }
    }

    pub fn log(&self) -> [u64; 3] {
        since(log_counts(&self.cluster.0.engine), &self.books.log_at_reset)
    }

    pub fn checkpoints(&self) -> CheckpointStats {
        let (now, then) = (self.cluster.0.engine.checkpoint_stats(), &self.books.checkpoints_at_reset);
        CheckpointStats {
            timed: now.timed - then.timed,
            requested: now.requested - then.requested,
            done: now.done - then.done,
            pages_written: now.pages_written - then.pages_written,
            write_time: now.write_time - then.write_time,
            sync_time: now.sync_time - then.sync_time,
            ..now
        }
    }

    fn database(&self, oid: Oid) -> DatabaseFigures {
        let mut figures = self.books.databases.get(&oid).map(|book| book.ended.clone()).unwrap_or_default();
        for backend in self.connections_to(oid) {
            figures.include(backend);
            figures.connections += 1;
        }
        figures
    }

    /// Since the start.
    pub fn databases(&self) -> Vec<DatabaseFigures> {
        let catalog = self.cluster.0.store.shared_catalog();
        let named = catalog.all::<Database>().map(|database| {
            let mut figures = self.database(database.oid);
            (figures.oid, figures.name) = (database.oid, database.name.clone());
            figures
        });
        named.collect()
    }

    pub fn databases_since_reset(&self) -> Vec<DatabaseFigures> {
        let mut databases = self.databases();
        for figures in &mut databases {
            self.books.databases.get(&figures.oid).inspect(|book| figures.subtract(&book.at_reset));
        }
        databases
    }

    pub fn relations(&self, catalog: &Catalog) -> Histories {
        let database = catalog.database_oid();
        let mut all = self.books.databases.get(&database).map(|book| book.relations.clone()).unwrap_or_default();
        for backend in self.connections_to(database) {
            backend.counts.each_relation(|oid, usage| all.entry(oid).or_default().include(usage));
        }
        Histories(all)
    }

    /// A relation's entry, and its uses by all connections, past and present.
    fn history(&mut self, catalog: &Catalog, relation: Oid) -> (&mut History, figures::Uses) {
        let (database, mut uses) = (catalog.database_oid(), figures::Uses::default());
        self.connections_to(database).for_each(|backend| add(&mut uses, &backend.counts.uses_of(relation)));
        let book = self.books.databases.entry(database).or_default();
        book.forget_dropped(catalog);
        let history = book.relations.entry(relation).or_default();
        add(&mut uses, &history.uses);
        (history, uses)
    }

    /// Whether a fifth of a table's rows have changed since they were counted. A busy table is so at most once a minute.
    pub fn has_drifted(&mut self, catalog: &Catalog, table: Oid) -> bool {
        const PAUSE_MICROS: i64 = 60_000_000;
        const FEW_CHANGES: u64 = 1000;
        let (history, uses) = self.history(catalog, table);
        let stored = || (catalog.statistics(table).map_or(0, |statistics| statistics.rows as u64), Default::default());
        let (rows, uses_then) = history.census.unwrap_or_else(stored);
        let changes = figures::since(uses, &uses_then);
        let changes: u64 = [Use::Inserts, Use::Updates, Use::Deletes].map(|what| changes[what as usize]).iter().sum();
        changes > FEW_CHANGES + rows / 5
            && history.automatic_analyses.last.is_none_or(|last| datetime::now() - last > PAUSE_MICROS)
    }

    pub fn note_census(&mut self, catalog: &Catalog, table: Oid, rows: u64, census: Census) {
        let (history, uses) = self.history(catalog, table);
        history.census = Some((rows, uses));
        let occurrences = match census {
            Census::Analysis => &mut history.analyses,
            Census::AutomaticAnalysis => &mut history.automatic_analyses,
            Census::Truncation => return,
        };
        (occurrences.count, occurrences.last) = (occurrences.count + 1, Some(datetime::now()));
    }

    pub fn reset_relation(&mut self, catalog: &Catalog, relation: Oid) {
        let (history, uses) = self.history(catalog, relation);
        history.uses_at_reset = uses;
        (history.analyses, history.automatic_analyses) = Default::default();
    }

    /// Resetting a database leaves its relations alone.
    pub fn reset(&mut self, subject: Subject) {
        let engine = &self.cluster.0.engine;
        match subject {
            Subject::Locks => {
                self.books.waits_at_reset = self.waits();
                self.books.open.values().for_each(|(_, backend)| backend.counts.reset_waits());
            }
            Subject::Log => self.books.log_at_reset = log_counts(engine),
            Subject::Checkpoints => self.books.checkpoints_at_reset = engine.checkpoint_stats(),
            Subject::Database(oid) => self.books.databases.entry(oid).or_default().at_reset = self.database(oid),
        }
        self.books.reset_times.insert(subject, datetime::now());
    }
}

impl DatabaseBook {
    fn forget_dropped(&mut self, catalog: &Catalog) {
        if self.relations.len() >= FEW_RELATIONS.max(2 * self.survivors) {
            self.relations.retain(|&oid, _| catalog.relation(oid).is_some());
            self.survivors = self.relations.len();
        }
    }
}
