//! `INSERT ... ON CONFLICT`.
//!
//! It looks for a conflict first, and inserts if there is none. Should another transaction take the key in between,
//! the insert is undone and the search begins again, so a race on an arbiter index never ends in an error.

use spatedb_catalog::Relation;
use spatedb_engine::{Claim, Isolation, RowId, RowLock, Seen, Version, Wait};
use spatedb_error::{Error, Result, SqlState};
use spatedb_query::{Action, Body, Insert, OutputColumn, Query, Select, SourceId};
use spatedb_table::Unique;
use spatedb_types::Value;

use super::target::{Assignments, Target};
use crate::compiler::{Columns, Compiler};
use crate::expr::Code;
use crate::operator::Claimed;
use crate::run::Run;
use crate::{Execution, Host, statement};

pub(super) struct OnConflict {
    /// Positions among the table's indexes.
    arbiters: Vec<usize>,
    existing: Claimed,
    update: Option<Update>,
}

struct Update {
    excluded: Columns,
    set: Assignments,
    filter: Option<Code>,
    /// Taken before the filter and the assignments are evaluated. There is none if the update will lock as much
    /// anyway, and evaluating them again after a race would go unnoticed.
    lock: Option<RowLock>,
}

enum Outcome {
    Changed,
    Skipped,
    /// The conflicting row has moved on.
    Retry,
}

impl OnConflict {
    /// Returns whether a row was inserted or updated.
    pub fn apply(&mut self, target: &mut Target, values: &mut Assignments, run: &mut Run) -> Result<bool> {
        target.propose(run, values)?;
        loop {
            run.step()?;
            let known = run.shared.known_conflict.take();
            let outcome = match known.map_or_else(|| self.find_conflict(target, run), |row| Ok(Some(row)))? {
                Some(row) => self.resolve(target, row, run)?,
                None => self.insert(target, run)?,
            };
            match outcome {
                Outcome::Changed => return Ok(true),
                Outcome::Skipped => return Ok(false),
                Outcome::Retry => {}
            }
        }
    }

    fn find_conflict(&self, target: &mut Target, run: &mut Run) -> Result<Option<RowId>> {
        let mut context = target.rules.index_expressions.context(run.host()?);
        let mut rows = self
            .arbiters
            .iter()
            .map(|&index| target.writer.find_conflict(&target.rules.table, &mut context, index, &target.new));
        rows.find_map(Result::transpose).transpose()
    }

    fn insert(&self, target: &mut Target, run: &mut Run) -> Result<Outcome> {
        let before = run.host()?.session().savepoint();
        let Some(conflict) = target.try_insert(run)? else { return Ok(Outcome::Changed) };
        run.host()?.session().rollback_to(&before)?;
        // The rival may have been met first in another index, while it has an arbiter's key too.
        if self.arbiters.contains(&conflict.index) || self.find_conflict(target, run)?.is_some() {
            return Ok(Outcome::Retry);
        }
        Err(target.rules.duplicate_error(conflict.index, &target.new, run.host()?))
    }

    fn resolve(&mut self, target: &mut Target, row: RowId, run: &mut Run) -> Result<Outcome> {
        if self.update.is_none() && run.host()?.isolation() == Isolation::ReadCommitted {
            return Ok(Outcome::Skipped);
        }
        let (snapshot, heap) = (run.snapshot()?, &target.rules.table.heap);
        let Some((version, is_own)) = heap.fetch_latest(snapshot, row, &mut self.existing.bytes)? else {
            return Ok(Outcome::Retry);
        };
        let seen = Seen { row, version };
        let Some(update) = &mut self.update else {
            return require_visible(target, row, version, run).map(|()| Outcome::Skipped);
        };
        if is_own {
            return Err(affected_twice());
        }
        let (session, latest) = (run.host()?.session(), target.writer.latest());
        let claim = match update.lock {
            Some(mode) => heap.lock(session, snapshot, seen, mode, Wait::Block, latest)?,
            None => heap.await_turn(session, snapshot, seen, latest)?,
        };
        match claim {
            Claim::Done => {}
            Claim::ChangedBySelf { .. } => return Err(affected_twice()),
            Claim::Changed(_) | Claim::Deleted | Claim::Busy => return Ok(Outcome::Retry),
        }
        // The row's key may have changed between the search and the fetch.
        let mut context = target.rules.index_expressions.context(run.host()?);
        let mut is_conflict = false;
        for &index in &self.arbiters {
            is_conflict = is_conflict
                || target.writer.conflicts_with(
                    &target.rules.table,
                    &mut context,
                    index,
                    &target.new,
                    &self.existing.bytes,
                )?;
        }
        if !is_conflict {
            return Ok(Outcome::Retry);
        }
        require_visible(target, row, version, run)?;
        self.existing.publish(target.table(), run, seen)?;
        update.excluded.set(run, &target.new);
        if let Some(filter) = &mut update.filter
            && !filter.holds(run)?
        {
            return Ok(Outcome::Skipped);
        }
        match target.upsert(run, &self.existing, seen, &mut update.set)? {
            Claim::Done => Ok(Outcome::Changed),
            // A subquery in the assignments has run a CTE that changed the row.
            Claim::ChangedBySelf { .. } => Ok(Outcome::Skipped),
            Claim::Changed(_) | Claim::Deleted | Claim::Busy => Ok(Outcome::Retry),
        }
    }
}

/// A transaction with one snapshot must not act on a version that it cannot see.
fn require_visible(target: &mut Target, row: RowId, version: Version, run: &mut Run) -> Result<()> {
    let (snapshot, host) = (run.snapshot()?, run.host()?);
    if host.isolation() == Isolation::ReadCommitted
        || host.session().txn_id() == Some(version.writer())
        || target.rules.table.heap.fetch(snapshot, row, target.writer.latest())? == Some(version)
    {
        return Ok(());
    }
    Err(Error::new(SqlState::T_R_SERIALIZATION_FAILURE, "could not serialize access due to concurrent update"))
}

fn affected_twice() -> Error {
    Error::new(SqlState::CARDINALITY_VIOLATION, "ON CONFLICT DO UPDATE command cannot affect row a second time")
        .hint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
}

impl Compiler<'_> {
    pub(super) fn on_conflict(
        &mut self,
        clause: &spatedb_query::OnConflict,
        source: SourceId,
        target: &Target,
    ) -> Result<OnConflict> {
        let is_arbiter = |&index: &usize| match &clause.arbiters[..] {
            [] => target.table().indexes[index].unique != Unique::No,
            named => named.contains(&target.rules.indexes[index].oid),
        };
        let arbiters: Vec<usize> = (0..target.rules.indexes.len()).filter(is_arbiter).collect();
        if arbiters.iter().any(|&index| target.table().indexes[index].unique == Unique::Deferred) {
            let message =
                "ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters";
            return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message));
        }
        let mut update = None;
        if let Some(action) = &clause.update {
            let mark = self.mark();
            let (set, filter) =
                (self.assignments(&action.assignments, target)?, self.optional_expr(action.filter.as_ref())?);
            let mut keys = target.table().indexes.iter().filter(|index| index.unique != Unique::No && index.is_plain());
            let is_repeatable =
                !self.is_volatile_since(mark) && !self.calls_sql_functions && !target.rules.needs_session();
            let lock = match keys.any(|key| key.reads.intersects(&set.columns)) {
                true => Some(RowLock::Update),
                false => (filter.is_some() || !is_repeatable).then_some(RowLock::NoKeyUpdate),
            };
            update = Some(Update { excluded: self.take(action.excluded), set, filter, lock });
        }
        let existing = self.claimed(source, target.relation().oid);
        self.take(source);
        Ok(OnConflict { arbiters, existing, update })
    }
}

/// `ON CONFLICT` for rows that come one at a time. Each is applied as by a statement of its own, so a key may repeat.
pub struct Upsert(Execution);

impl Upsert {
    /// The clause finds the existing row under [`SourceId::TABLE`].
    pub fn new(table: &Relation, clause: spatedb_query::OnConflict, host: &dyn Host) -> Result<Self> {
        let outputs: Vec<_> =
            table.columns.iter().enumerate().map(|(index, column)| statement::parameter(index, column.ty)).collect();
        let columns = outputs
            .iter()
            .map(|output| OutputColumn { name: String::new(), ty: output.ty, collation: 0, origin: None })
            .collect();
        let rows = Query::new(Body::Select(Box::new(Select { outputs, ..Select::default() })), columns);
        let insert = Insert { columns: (0..).take(table.columns.len()).collect(), rows, on_conflict: Some(clause) };
        statement::prepare(statement::modify(table, Action::Insert(insert)), host).map(Self)
    }

    /// Returns whether a row was inserted or updated. Call [`WriteRules::end_statement`](super::WriteRules) after the last.
    /// `conflict` saves a search, if the caller has just found that an arbiter has the row's key.
    pub fn apply(&mut self, host: &mut dyn Host, row: &[Value], conflict: Option<RowId>) -> Result<bool> {
        self.0.frame.shared.known_conflict = conflict;
        self.0.run_once(row, host.session().snapshot(), host)
    }
}
