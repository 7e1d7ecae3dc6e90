//! The table that a statement writes: one row's insert, update or delete, with all that follows from it.

use std::sync::Arc;

use spatedb_catalog::Relation;
use spatedb_engine::{Claim, RowId, Seen, Version};
use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::Write;
use spatedb_query::Assignment;
use spatedb_table::{Change, ColumnSet, Conflict, Inserted, Table, Updated, Writer};
use spatedb_types::Value;

use super::WriteRules;
use crate::compiler::{Columns, Compiler};
use crate::expr::Code;
use crate::operator::{Claimed, Displaced, set_system_columns};
use crate::run::{Run, Slot};
use crate::usage::{Meter, Use};
use crate::violation::with_failing_row;

pub(super) struct Target {
    pub rules: WriteRules,
    pub writer: Writer,
    pub meter: Meter,
    pub displaced: Displaced,
    /// Of an existing row, they have only the columns in `reads` and those assigned.
    old: Vec<Value>,
    pub new: Vec<Value>,
    /// Where the proposed row waits while an upsert updates.
    aside: Vec<Value>,
    reads: ColumnSet,
    returned: Returned,
    view_checks: Vec<(String, Code)>,
    /// A write in a CTE does not count towards the statement's rows.
    pub counts: bool,
}

/// What is read above the write.
#[derive(Default)]
struct Returned {
    target: Columns,
    old: Columns,
    new: Columns,
    action: Option<Slot>,
}

pub(super) struct Assignments {
    /// The subqueries of `SET (a, b) =`, which run before the values take their fields.
    rows: Vec<(Slot, Code)>,
    values: Vec<(usize, Code)>,
    /// With the generated ones.
    pub columns: ColumnSet,
}

impl Assignments {
    fn eval(&mut self, run: &mut Run, row: &mut [Value]) -> Result<()> {
        for (slot, subquery) in &mut self.rows {
            run.slots[*slot] = subquery.eval(run)?;
        }
        for (column, value) in &mut self.values {
            row[*column] = value.eval(run)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Insert,
    Update,
    /// The update of `ON CONFLICT`.
    Upsert,
    Delete,
}

impl Target {
    pub fn table(&self) -> &Table {
        &self.rules.table
    }

    pub fn relation(&self) -> &Arc<Relation> {
        &self.rules.relation
    }

    /// Makes `new` a whole row that may be inserted.
    #[inline]
    pub fn propose(&mut self, run: &mut Run, values: &mut Assignments) -> Result<()> {
        values.eval(run, &mut self.new)?;
        self.rules.complete(&mut self.new, run.environment.reborrow())
    }

    /// Inserts the proposed row. After a conflict, roll back.
    pub fn try_insert(&mut self, run: &mut Run) -> Result<Option<Conflict>> {
        let (snapshot, rules) = (run.snapshot()?, &mut self.rules);
        let inserted =
            self.writer.insert(&rules.table, &mut rules.index_expressions.context(run.host()?), snapshot, &self.new)?;
        match inserted {
            Inserted::Row(row) => self.changed(run, Verb::Insert, row).map(|()| None),
            Inserted::Conflict(conflict) => Ok(Some(conflict)),
        }
    }

    pub fn insert(&mut self, run: &mut Run, values: &mut Assignments) -> Result<()> {
        self.propose(run, values)?;
        match self.try_insert(run)? {
            Some(conflict) => Err(self.rules.duplicate_error(conflict.index, &self.new, run.host()?)),
            None => Ok(()),
        }
    }

    /// Nothing is written unless it returns [`Claim::Done`], but `new` is overwritten in any case.
    #[inline]
    pub fn update(&mut self, run: &mut Run, row: &Claimed, seen: Seen, set: &mut Assignments) -> Result<Claim> {
        self.assign(run, row, seen, set, Verb::Update)
    }

    /// An update that leaves the proposed row in `new`, as a retry needs it.
    pub fn upsert(&mut self, run: &mut Run, row: &Claimed, seen: Seen, set: &mut Assignments) -> Result<Claim> {
        self.aside.resize_with(self.new.len(), Value::default);
        std::mem::swap(&mut self.new, &mut self.aside);
        let claim = self.assign(run, row, seen, set, Verb::Upsert);
        std::mem::swap(&mut self.new, &mut self.aside);
        claim
    }

    fn assign(&mut self, run: &mut Run, row: &Claimed, seen: Seen, set: &mut Assignments, verb: Verb) -> Result<Claim> {
        if !self.reads.is_empty() {
            self.rules.table.decode(&row.bytes, &self.reads, &mut self.old)?;
            self.reads.iter().for_each(|column| self.new[column] = self.old[column].clone());
        }
        set.eval(run, &mut self.new)?;
        let is_known = |column| set.columns.contains(column) || self.reads.contains(column);
        if let Some(violation) = self.rules.find_violation(&mut self.new, is_known, run.environment.reborrow())? {
            return Err(self.rules.describe(violation, &self.whole_update(row, set)?, run.environment.context()));
        }
        let (snapshot, rules, wait) = (run.snapshot()?, &mut self.rules, run.shared.row_wait);
        let change = Change {
            seen,
            old: &row.bytes,
            assigned: &set.columns,
            values: &self.new,
            upsert: verb == Verb::Upsert,
            wait,
        };
        let updated =
            self.writer.update(&rules.table, &mut rules.index_expressions.context(run.host()?), snapshot, change)?;
        match updated {
            Updated::Claim(Claim::Done) => self.changed(run, verb, seen.row).map(|()| Claim::Done),
            Updated::Claim(claim) => Ok(claim),
            Updated::Conflict(conflict) => {
                Err(self.rules.duplicate_error(conflict.index, &self.whole_update(row, set)?, run.host()?))
            }
        }
    }

    /// Moves on to the version that an update or a delete has reported in [`Claim::Changed`].
    pub fn advance(&mut self, run: &mut Run, row: &mut Claimed, seen: &mut Seen, version: Version) -> Result<()> {
        row.advance(&self.rules.table, run, seen, version, self.writer.latest(), &mut self.displaced)
    }

    #[cold]
    fn whole_update(&self, row: &Claimed, set: &Assignments) -> Result<Vec<Value>> {
        let mut values = self.table().values(&row.bytes)?;
        set.columns.iter().for_each(|column| values[column] = self.new[column].clone());
        Ok(values)
    }

    /// Nothing is written unless it returns [`Claim::Done`].
    pub fn delete(&mut self, run: &mut Run, row: &Claimed, seen: Seen) -> Result<Claim> {
        let (snapshot, rules, wait) = (run.snapshot()?, &mut self.rules, run.shared.row_wait);
        let claim = self.writer.delete(
            &rules.table,
            &mut rules.index_expressions.context(run.host()?),
            snapshot,
            seen,
            &row.bytes,
            wait,
        )?;
        if claim == Claim::Done {
            rules.table.decode(&row.bytes, &self.reads, &mut self.old)?;
            self.changed(run, Verb::Delete, seen.row)?;
        }
        Ok(claim)
    }

    /// Counts a change, queues its checks, and shows it to `RETURNING`.
    #[inline]
    pub fn changed(&mut self, run: &mut Run, verb: Verb, row: RowId) -> Result<()> {
        run.shared.rows_affected += u64::from(self.counts);
        let usage = self.meter.usage(run)?;
        match verb {
            Verb::Insert => usage.add(Use::Inserts, 1),
            Verb::Delete => usage.add(Use::Deletes, 1),
            Verb::Update | Verb::Upsert => {
                usage.add(Use::Updates, 1);
                usage.add(Use::HeapOnlyUpdates, u64::from(!self.writer.moved_keys()));
            }
        }
        let old = (verb != Verb::Insert).then_some(self.old.as_slice());
        let new = (verb != Verb::Delete).then_some(self.new.as_slice());
        self.rules.later.queue(run.host()?, old, new)?;
        for (columns, values) in
            [(&self.returned.target, new.or(old)), (&self.returned.old, old), (&self.returned.new, new)]
        {
            match values {
                _ if columns.is_empty() => {}
                None => columns.set_null(run),
                Some(values) => {
                    columns.set(run, values);
                    let writer = run.host()?.session().txn_id().map_or(0, |id| id.0);
                    set_system_columns(
                        columns,
                        run,
                        self.rules.relation.oid,
                        row,
                        writer,
                        matches!(verb, Verb::Upsert | Verb::Delete),
                    );
                }
            }
        }
        if let Some(slot) = self.returned.action {
            run.slots[slot] = Value::text(match verb {
                Verb::Insert => "INSERT",
                Verb::Update | Verb::Upsert => "UPDATE",
                Verb::Delete => "DELETE",
            });
        }
        for (view, check) in self.view_checks.iter_mut().filter(|_| new.is_some()) {
            if !check.holds(run)? {
                let error = Error::new(
                    SqlState::WITH_CHECK_OPTION_VIOLATION,
                    format!("new row violates check option for view \"{view}\""),
                );
                return Err(with_failing_row(error, &self.rules.relation, &self.new, run.environment.context()));
            }
        }
        Ok(())
    }

    pub fn close(&mut self) {
        self.displaced.forget();
        self.old.fill_with(Value::default);
        self.new.fill_with(Value::default);
        self.aside.clear();
    }
}

/// The error for a row that a function, called by this statement, has changed under it.
pub(super) fn changed_by_function(verb: &str) -> Error {
    let message = format!("tuple to be {verb} was already modified by an operation triggered by the current command");
    Error::new(SqlState::TRIGGERED_DATA_CHANGE_VIOLATION, message)
}

impl Compiler<'_> {
    /// Takes the demands for the changed row, so that later ones on the target are for the existing row.
    pub(super) fn target(&mut self, write: &Write) -> Result<Target> {
        let checks = write.view_checks.iter().map(|check| Ok((check.view.clone(), self.expr(&check.condition)?)));
        let view_checks = checks.collect::<Result<Vec<_>>>()?;
        let mut returned = Returned { target: self.take(write.target), ..Returned::default() };
        if let Some(sources) = write.returned {
            (returned.old, returned.new) = (self.take(sources.old), self.take(sources.new));
            returned.action = self.take(sources.action).plain.first().map(|&(_, slot)| slot);
        }
        let rules = WriteRules::without_defaults(&write.relation, self.catalog)?;
        self.rules_need_session |= rules.needs_session() || rules.index_expressions.need_session();
        let mut reads = rules.reads.clone();
        reads.extend(rules.later.columns());
        reads.extend([&returned.target, &returned.old, &returned.new].into_iter().flat_map(Columns::positions));
        if !view_checks.is_empty() {
            reads.extend(write.relation.live_columns().map(|(position, _)| usize::from(position)));
        }
        let row = vec![Value::Null; write.relation.columns.len()];
        Ok(Target {
            rules,
            writer: Writer::default(),
            meter: Meter::new(write.relation.oid),
            displaced: Displaced::default(),
            old: row.clone(),
            new: row,
            aside: Vec::new(),
            reads,
            returned,
            view_checks,
            counts: !self.in_cte,
        })
    }

    pub(super) fn assignments(&mut self, assignments: &[Assignment], target: &Target) -> Result<Assignments> {
        let values = assignments.iter().map(|assignment| Ok((assignment.column.into(), self.expr(&assignment.value)?)));
        let values: Vec<(usize, Code)> = values.collect::<Result<_>>()?;
        let columns = values.iter().map(|&(column, _)| column).chain(target.rules.generated.iter().copied()).collect();
        Ok(Assignments { rows: self.assigned_rows()?, values, columns })
    }
}
