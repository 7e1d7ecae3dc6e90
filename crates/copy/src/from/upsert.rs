//! `COPY ... ON CONFLICT`.
//!
//! The result is that of applying the rows one by one. But where rows with different keys cannot affect each other,
//! those whose keys are new are put off, and inserted in bulk. That happens when there are enough of them, and before
//! any later row with one of their keys. If another transaction has taken a key meanwhile, the bulk insert is undone and
//! its rows are applied one by one after all.

use std::hash::BuildHasher;

use foldhash::HashSet;
use spatedb_engine::Uniqueness;
use spatedb_error::{Error, Result};
use spatedb_executor::{Upsert, Use, WriteRules};
use spatedb_parser::ast;
use spatedb_query::{Callee, Expr, ExprKind, OnConflict};
use spatedb_table::{BulkWriter, ColumnSet, Resources, Table, Unique};

use super::fault::{Ending, Tolerance, is_fault_of_row};
use super::plan::{Finished, Plan};
use crate::Host;

/// The first rows are never put off, so a small load takes its locks in input order.
const ROWS_IN_ORDER: u64 = 1000;
const MAX_WAITING_BYTES: usize = 16 << 20;

pub(super) struct Upserter {
    clause: Upsert,
    /// The position of the table's one unique index, if rows may be put off.
    arbiter: Option<usize>,
    resources: Resources,
    waiting: Waiting,
    key: Vec<u8>,
    /// With those that are waiting.
    row_count: u64,
    /// The line and the error of a row that failed after it had been put off.
    failure: Option<(u64, Error)>,
}

/// The rows that have been put off.
#[derive(Default)]
struct Waiting {
    bytes: Vec<u8>,
    /// Where each ends in `bytes`, and its line.
    ends: Vec<(usize, u64)>,
    key_hashes: HashSet<u64>,
}

impl Waiting {
    fn rows(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.ends.iter().scan(0, |start, &(end, line)| Some((&self.bytes[std::mem::replace(start, end)..end], line)))
    }

    fn size_bytes(&self) -> usize {
        self.bytes.len() + self.ends.len() * (size_of::<(usize, u64)>() + size_of::<u64>())
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.key_hashes.clear();
    }
}

impl Upserter {
    pub fn new(host: &mut dyn Host, plan: &Plan, clause: &ast::OnConflict, resources: Resources) -> Result<Self> {
        let clause = spatedb_binder::bind_copy_conflict(host, &plan.relation, clause)?;
        let arbiter = sole_arbiter(plan, &clause);
        let (clause, waiting, key) = (Upsert::new(&plan.relation, clause, host)?, Waiting::default(), Vec::new());
        Ok(Self { clause, arbiter, resources, waiting, key, row_count: 0, failure: None })
    }

    /// The rows inserted or updated so far.
    pub fn row_count(&self) -> u64 {
        self.row_count
    }

    pub fn write(
        &mut self,
        host: &mut dyn Host,
        plan: &Plan,
        rules: &mut WriteRules,
        row: Finished,
        line: u64,
    ) -> Result<()> {
        let (table, mut conflict) = (&plan.table, None);
        if let Some(arbiter) = self.arbiter.filter(|_| self.row_count >= ROWS_IN_ORDER) {
            let index = &table.indexes[arbiter];
            if index.key(arbiter, row.values, None, &mut self.key)? == Some(Uniqueness::Unique) {
                let hash = self.waiting.key_hashes.hasher().hash_one(&self.key);
                let is_full = self.waiting.size_bytes() >= MAX_WAITING_BYTES.min(self.resources.memory_bytes);
                if is_full || self.waiting.key_hashes.contains(&hash) {
                    self.catch_up(host, plan, rules)?;
                }
                conflict = index.tree.find_live(host.session(), &table.heap, &self.key)?;
                if conflict.is_none() {
                    self.waiting.key_hashes.insert(hash);
                }
            }
            if conflict.is_none() {
                return self.put_off(table, row, line);
            }
        }
        let is_changed = self.clause.apply(host, row.values, conflict)?;
        plan.end_row(host, rules)?;
        self.row_count += u64::from(is_changed);
        Ok(())
    }

    pub fn finish(mut self, host: &mut dyn Host, plan: &Plan, rules: &mut WriteRules) -> Result<Ending> {
        if self.failure.is_none()
            && let Err(error) = self.catch_up(host, plan, rules)
            && self.failure.is_none()
        {
            return Err(error);
        }
        Ok(self.failure.map_or(Ok(self.row_count), Err))
    }

    fn put_off(&mut self, table: &Table, row: Finished, line: u64) -> Result<()> {
        let Waiting { bytes, ends, .. } = &mut self.waiting;
        match row.bytes {
            Some(row) => bytes.extend_from_slice(row),
            None => table.layout.encode(row.values, bytes)?,
        }
        ends.push((bytes.len(), line));
        self.row_count += 1;
        Ok(())
    }

    /// Writes the rows that are waiting.
    fn catch_up(&mut self, host: &mut dyn Host, plan: &Plan, rules: &mut WriteRules) -> Result<()> {
        let (table, before) = (&plan.table, host.session().savepoint());
        if self
            .insert_in_bulk(host, table, rules)
            .or_else(|error| if is_fault_of_row(&error) { Ok(false) } else { Err(error) })?
        {
            host.usage(plan.relation.oid).add(Use::Inserts, self.waiting.ends.len() as u64);
            if rules.has_later_checks() {
                self.waiting.rows().try_for_each(|(row, _)| rules.after_insert(host, &table.values(row)?))?;
            }
        } else {
            host.session().rollback_to(&before)?;
            for (row, line) in self.waiting.rows() {
                let applied = self.clause.apply(host, &table.values(row)?, None);
                let is_written = applied.inspect_err(|error| self.failure = Some((line, error.clone())))?;
                self.row_count -= u64::from(!is_written);
            }
        }
        self.waiting.clear();
        Ok(())
    }

    /// False if a key turns out to be taken.
    fn insert_in_bulk(&self, host: &mut dyn Host, table: &Table, rules: &mut WriteRules) -> Result<bool> {
        let (mut writer, snapshot) = (BulkWriter::new(self.resources), host.session().snapshot());
        for (row, _) in self.waiting.rows() {
            writer.push_built(table, &mut rules.index_context(host), &snapshot, row)?;
        }
        Ok(writer.finish(table, host.session(), &snapshot)?.is_none())
    }
}

/// The index that alone decides each row's fate, if nothing else in the statement can tell in which order rows with
/// different keys were applied.
fn sole_arbiter(plan: &Plan, clause: &OnConflict) -> Option<usize> {
    let mut keys = plan.table.indexes.iter().enumerate().filter(|(_, index)| index.unique != Unique::No);
    let (Some((position, index)), None) = (keys.next(), keys.next()) else { return None };
    let is_self_contained = |expr: &Expr| {
        !expr.any_expr(|part| match &part.kind {
            ExprKind::Call(call) => matches!(call.callee, Callee::User(_)),
            kind => matches!(kind, ExprKind::Subquery(_)),
        })
    };
    let is_update_blind = clause.update.as_ref().is_none_or(|update| {
        let assigned = update.assignments.iter().map(|assignment| usize::from(assignment.column));
        let changed: ColumnSet = assigned.chain(plan.generated.iter().copied()).collect();
        let mut exprs = update.assignments.iter().map(|assignment| &assignment.value).chain(&update.filter);
        !index.reads.intersects(&changed) && exprs.all(is_self_contained)
    });
    let is_watched = plan.is_watched || plan.tolerance == Tolerance::BadRows;
    (index.is_plain() && is_update_blind && !is_watched).then_some(position)
}
