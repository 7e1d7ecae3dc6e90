//! Sums over connections, for a database and for a relation.

use std::ops::Index;

use foldhash::HashMap;
use spatedb_catalog::Catalog;
use spatedb_engine::WaitClass;
use spatedb_engine::waits::Event;
use spatedb_executor::{Usage, Use};
use spatedb_types::{Oid, datetime};

use crate::backend::Backend;

pub(super) type Uses = [u64; Use::COUNT];

pub(super) fn add<const N: usize>(sum: &mut [u64; N], more: &[u64; N]) {
    sum.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

pub(super) fn since<const N: usize>(now: [u64; N], then: &[u64; N]) -> [u64; N] {
    std::array::from_fn(|at| now[at].saturating_sub(then[at]))
}

#[derive(Clone, Copy)]
pub enum DatabaseFigure {
    Commits,
    Rollbacks,
    PagesRead,
    PagesLatched,
    TempFiles,
    TempBytes,
    Deadlocks,
    BadChecksums,
    ReadMicros,
    WriteMicros,
    SessionMicros,
    ActiveMicros,
    IdleInTransactionMicros,
    Sessions,
    SessionsAbandoned,
    SessionsFatal,
    SessionsKilled,
}

/// Index it by [`DatabaseFigure`] or by [`Use`].
#[derive(Clone, Default)]
pub struct DatabaseFigures {
    pub oid: Oid,
    pub name: String,
    pub connections: u64,
    figures: [u64; DatabaseFigure::SessionsKilled as usize + 1],
    uses: Uses,
}

impl DatabaseFigures {
    pub(super) fn count(&mut self, figure: DatabaseFigure, amount: u64) {
        self.figures[figure as usize] += amount;
    }

    pub(super) fn include(&mut self, backend: &Backend) {
        use DatabaseFigure::*;
        let (counts, waits) = (&backend.counts, backend.counts.waits());
        let micros = |class: WaitClass| waits[class].waited.as_micros() as u64;
        let activity = backend.activity.lock();
        let amounts = [
            (Commits, counts.commits.get()),
            (Rollbacks, counts.rollbacks.get()),
            (PagesRead, waits[Event::PageRead]),
            (PagesLatched, waits[WaitClass::Page].shared + waits[WaitClass::Page].exclusive),
            (TempFiles, waits[Event::TempFile]),
            (TempBytes, waits[Event::TempByte]),
            (Deadlocks, waits[Event::Deadlock]),
            (BadChecksums, waits[Event::BadChecksum]),
            (ReadMicros, micros(WaitClass::PageRead)),
            (WriteMicros, micros(WaitClass::PageWrite)),
            (SessionMicros, (datetime::now() - backend.started_at).max(0).cast_unsigned()),
            (ActiveMicros, activity.active_micros),
            (IdleInTransactionMicros, activity.idle_in_transaction_micros),
            (Sessions, 1),
        ];
        drop(activity);
        amounts.into_iter().for_each(|(figure, amount)| self.count(figure, amount));
        add(&mut self.uses, &counts.all_uses());
    }

    pub(super) fn subtract(&mut self, earlier: &Self) {
        (self.figures, self.uses) = (since(self.figures, &earlier.figures), since(self.uses, &earlier.uses));
    }
}

impl Index<DatabaseFigure> for DatabaseFigures {
    type Output = u64;

    fn index(&self, figure: DatabaseFigure) -> &u64 {
        &self.figures[figure as usize]
    }
}

impl Index<Use> for DatabaseFigures {
    type Output = u64;

    fn index(&self, what: Use) -> &u64 {
        &self.uses[what as usize]
    }
}

#[derive(Clone, Copy, Default)]
pub struct Occurrences {
    pub count: u64,
    pub last: Option<i64>,
}

/// All that is remembered of a relation.
#[derive(Clone, Default)]
pub(super) struct History {
    pub uses: Uses,
    last_scan: i64,
    pub uses_at_reset: Uses,
    /// How many rows it was last found to have, and its uses by then.
    pub census: Option<(u64, Uses)>,
    pub analyses: Occurrences,
    pub automatic_analyses: Occurrences,
}

impl History {
    pub fn include(&mut self, usage: &Usage) {
        add(&mut self.uses, &usage.counts());
        self.last_scan = self.last_scan.max(usage.last_scan());
    }
}

/// The relations of one database.
pub struct Histories(pub(super) HashMap<Oid, History>);

#[derive(Default)]
pub struct RelationFigures {
    uses: Uses,
    pub has_indexes: bool,
    pub last_table_scan: Option<i64>,
    pub last_index_scan: Option<i64>,
    pub live_rows: u64,
    pub changes_since_census: u64,
    pub analyses: Occurrences,
    pub automatic_analyses: Occurrences,
}

impl Index<Use> for RelationFigures {
    type Output = u64;

    fn index(&self, what: Use) -> &u64 {
        &self.uses[what as usize]
    }
}

impl Histories {
    pub fn index(&self, index: Oid) -> RelationFigures {
        let history = self.0.get(&index).cloned().unwrap_or_default();
        let uses = since(history.uses, &history.uses_at_reset);
        let last_scan = |kind: Use| Some(history.last_scan).filter(|_| uses[kind as usize] > 0);
        RelationFigures {
            uses,
            last_table_scan: last_scan(Use::TableScans),
            last_index_scan: last_scan(Use::IndexScans),
            ..RelationFigures::default()
        }
    }

    /// With the scans of its indexes.
    pub fn table(&self, catalog: &Catalog, table: Oid) -> RelationFigures {
        let history = self.0.get(&table).cloned().unwrap_or_default();
        let stored = || (catalog.statistics(table).map_or(0, |statistics| statistics.rows as u64), Uses::default());
        let (rows, uses_then) = history.census.unwrap_or_else(stored);
        let changes = since(history.uses, &uses_then);
        let [inserts, updates, deletes] = [Use::Inserts, Use::Updates, Use::Deletes].map(|what| changes[what as usize]);
        let mut figures = RelationFigures {
            live_rows: (rows + inserts).saturating_sub(deletes),
            changes_since_census: inserts + updates + deletes,
            analyses: history.analyses,
            automatic_analyses: history.automatic_analyses,
            ..self.index(table)
        };
        for index in catalog.indexes(table).map(|(index, _)| self.index(index.oid)) {
            add(&mut figures.uses, &index.uses);
            (figures.has_indexes, figures.last_index_scan) = (true, figures.last_index_scan.max(index.last_index_scan));
        }
        figures
    }
}
