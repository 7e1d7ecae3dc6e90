//! Counts of what is done to each table and index.
//!
//! Every connection has its own counters, and every plan keeps hold of those that it needs, so counting neither looks
//! anything up nor writes a cache line that another connection does.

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
    usage: Option<Arc<Usage>>,
}

impl Meter {
    pub fn new(relation: Oid) -> Self {
        Self { relation, usage: None }
    }

    #[inline]
    pub fn usage(&mut self, run: &mut Run) -> Result<&Usage> {
        Ok(match &mut self.usage {
            Some(usage) => usage,
            unknown => unknown.insert(run.host()?.usage(self.relation)),
        })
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
        if let Some(usage) = self.current.take().and_then(|source| self.meters[source].usage.as_ref()) {
            usage.add(self.kinds.1, rows);
        }
    }
}
