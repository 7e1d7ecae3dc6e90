//! Counts of what is done to each table and index.
//!
//! Every connection has its own counters, so counting writes no cache line that another connection does. A plan keeps hold
//! of those that it needs, and looks them up again only when it is run for another connection.

use std::sync::Arc;

use spatedb_engine::Counter;
use spatedb_error::Result;
use spatedb_query::Oid;

use crate::run::Run;

#[derive(Clone, Copy)]
pub enum Use {
    TableScans,
    RowsScanned,
    IndexScans,
    RowsFetched,
    Inserts,
    Updates,
    /// Those that touched no index.
    HeapOnlyUpdates,
    Deletes,
}

impl Use {
    pub const COUNT: usize = Self::Deletes as usize + 1;
}

/// What one connection has done to one relation.
#[derive(Default)]
#[repr(align(128))]
pub struct Usage {
    counts: [Counter; Use::COUNT],
    last_scan: Counter,
}

impl Usage {
    #[inline]
    pub fn add(&self, what: Use, amount: u64) {
        self.counts[what as usize].add(amount);
    }

    #[inline]
    pub fn begin_scan(&self, kind: Use, now: i64) {
        self.add(kind, 1);
        self.last_scan.set(now.cast_unsigned());
    }

    pub fn counts(&self) -> [u64; Use::COUNT] {
        self.counts.each_ref().map(Counter::get)
    }

    /// Zero if there has been none.
    pub fn last_scan(&self) -> i64 {
        self.last_scan.get().cast_signed()
    }
}

/// A plan's way to a relation's counters, which it asks its connection for on first use.
pub(crate) struct Meter {
    relation: Oid,
    /// With the id of the session whose they are.
    usage: Option<(u32, Arc<Usage>)>,
}

impl Meter {
    pub fn new(relation: Oid) -> Self {
        Self { relation, usage: None }
    }

    #[inline]
    pub fn usage(&mut self, run: &mut Run) -> Result<&Usage> {
        let host = run.host()?;
        let session = host.session().id();
        self.usage.take_if(|(owner, _)| *owner != session);
        Ok(&self.usage.get_or_insert_with(|| (session, host.usage(self.relation))).1)
    }
}

/// Counts the scans of a table, or of some of its indexes, and their rows.
pub(crate) struct ScanMeter {
    meters: Vec<Meter>,
    /// What a scan and a row count as.
    kinds: (Use, Use),
    current: Option<usize>,
    /// Of the current scan.
    pub rows: u64,
}

impl ScanMeter {
    pub fn new(table: Oid, indexes: Vec<Oid>) -> Self {
        let (relations, kinds) = match indexes[..] {
            [] => (vec![table], (Use::TableScans, Use::RowsScanned)),
            _ => (indexes, (Use::IndexScans, Use::RowsFetched)),
        };
        Self { meters: relations.into_iter().map(Meter::new).collect(), kinds, current: None, rows: 0 }
    }

    /// `source` is a position among the indexes, or zero for the table.
    #[inline]
    pub fn begin(&mut self, run: &mut Run, source: usize) -> Result<()> {
        self.end();
        self.current = Some(source);
        let now = run.environment.context().statement_time();
        self.meters[source].usage(run).map(|usage| usage.begin_scan(self.kinds.0, now))
    }

    #[inline]
    pub fn end(&mut self) {
        let rows = std::mem::take(&mut self.rows);
        if let Some((_, usage)) = self.current.take().and_then(|source| self.meters[source].usage.as_ref()) {
            usage.add(self.kinds.1, rows);
        }
    }
}
