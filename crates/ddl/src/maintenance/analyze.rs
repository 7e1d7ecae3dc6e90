//! Sampling a table for the planner's statistics.

use spatedb_catalog::{Catalog, Oid, Relation, Statistics};
use spatedb_engine::{LockMode, LockScope, LockTag, RowId, Session, Wait};
use spatedb_error::Result;

use super::estimate::{ColumnSample, DEFAULT_TARGET};
use crate::context::Context;
use crate::{Census, Host};

/// Enough for a histogram of a hundred parts, however large the table (Chaudhuri, Motwani and Narasayya, 1998).
const SAMPLE_ROWS: usize = 30_000;
/// Wide tables give fewer rows, so that the sample stays under about 64 MB.
const SAMPLE_VALUES: usize = 2_000_000;
const SAMPLE_PAGES: u32 = 3000;
/// Statistics are stale once the table has grown or shrunk by this factor.
const STALE_RATIO: f64 = 1.25;

/// `ANALYZE` of one table, which is locked.
pub(super) fn run(cx: &mut Context, table: Oid) -> Result<()> {
    let relation = cx.relation(table)?;
    let (catalog, session) = cx.host.sessions();
    let statistics = gather(session, catalog.catalog(), &relation)?;
    let rows = statistics.rows as u64;
    catalog.set_statistics(session, statistics)?;
    cx.host.note_census(table, rows, Census::Analysis);
    Ok(())
}

/// Samples those of the tables, which are locked, whose size has strayed from what their statistics say, and those that
/// are `drifted`. Call it for a query that has choices to make. It waits for nobody, and leaves the transaction as it was.
pub fn freshen_statistics(host: &mut dyn Host, tables: impl Iterator<Item = Oid>, drifted: &[Oid]) -> Result<()> {
    for oid in tables {
        let (catalog, session) = host.sessions();
        let Some(relation) = catalog.catalog().relation(oid).cloned() else { continue };
        let Some(pages) = relation.table().map(|table| f64::from(table.heap.page_count())) else { continue };
        let known = catalog.catalog().statistics(oid).map_or(0.0, |statistics| f64::from(statistics.pages));
        if pages.max(known) <= pages.min(known) * STALE_RATIO && !drifted.contains(&oid) {
            continue;
        }
        // A lock on the statistics' own OID, which is no relation's, picks one connection to do the work.
        let (tag, mode) = (LockTag::Relation(Statistics::oid_for(oid)), LockMode::ShareUpdateExclusive);
        if session.lock(tag, mode, LockScope::Session, Wait::Never)? {
            let outcome = gather(session, catalog.catalog(), &relation).and_then(|found| {
                let rows = found.rows as u64;
                catalog.suggest_statistics(session, found).map(|()| rows)
            });
            session.unlock(tag, mode);
            host.note_census(oid, outcome?, Census::AutomaticAnalysis);
        }
    }
    Ok(())
}

fn gather(session: &mut Session, catalog: &Catalog, relation: &Relation) -> Result<Statistics> {
    let table = spatedb_executor::stored_table(relation, catalog)?;
    let snapshot = session.latest_snapshot();

    let pages = table.heap.page_count();
    let mut reservoir = Reservoir::new(SAMPLE_ROWS.min(SAMPLE_VALUES / relation.columns.len().max(1)));
    let strata = pages.min(SAMPLE_PAGES);
    let boundary = |stratum: u32| (u64::from(stratum) * u64::from(pages) / u64::from(strata)) as u32;
    for stratum in 0..strata {
        snapshot.check_interrupts()?;
        let page = reservoir.random.u32(boundary(stratum)..boundary(stratum + 1));
        let mut scan = table.heap.scan_pages(page..page + 1);
        while let Some(row) = scan.next(&snapshot)? {
            reservoir.offer(row.id, row.bytes);
        }
    }
    let rows = (reservoir.seen as f64 * f64::from(pages) / f64::from(strata.max(1))).round();

    reservoir.rows.sort_unstable_by_key(|(id, _)| *id);
    let mut samples: Vec<ColumnSample> = relation.columns.iter().map(|_| ColumnSample::default()).collect();
    for (_, bytes) in reservoir.rows {
        samples.iter_mut().zip(table.values(&bytes)?).for_each(|(sample, value)| sample.push(value));
    }
    let columns = relation.columns.iter().zip(samples).map(|(column, sample)| {
        let target = column.statistics_target.map_or(DEFAULT_TARGET, usize::from);
        sample.estimate(rows, column.ty, target).filter(|_| !column.dropped && target > 0)
    });
    Ok(Statistics {
        oid: Statistics::oid_for(relation.oid),
        table: relation.oid,
        rows,
        pages,
        columns: columns.collect(),
    })
}

/// A uniform sample of the rows offered. Its seed is fixed, so the same table gives the same plans.
struct Reservoir {
    rows: Vec<(RowId, Vec<u8>)>,
    capacity: usize,
    seen: usize,
    random: fastrand::Rng,
}

impl Reservoir {
    fn new(capacity: usize) -> Self {
        Self { rows: Vec::new(), capacity, seen: 0, random: fastrand::Rng::with_seed(1) }
    }

    fn offer(&mut self, id: RowId, bytes: &[u8]) {
        self.seen += 1;
        if self.rows.len() < self.capacity {
            self.rows.push((id, bytes.to_vec()));
        } else if let Some((old_id, old)) = self.rows.get_mut(self.random.usize(..self.seen)) {
            *old_id = id;
            bytes.clone_into(old);
        }
    }
}
