//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

mod bulk;
mod merge;
mod rules;
mod target;
mod transfer;
mod upsert;

use spatedb_engine::{Claim, Seen};
use spatedb_error::Result;
use spatedb_planner::WriteAction;

use crate::compiler::Compiler;
use crate::expr::{Code, all_hold};
use crate::operator::{Boxed, Claimed, Operator};
use crate::run::Run;
use merge::Merge;
pub use rules::WriteRules;
use target::{Assignments, Target, changed_by_function};
use transfer::Transfer;
use upsert::OnConflict;
pub use upsert::Upsert;

struct Write {
    input: Boxed,
    target: Target,
    action: Action,
    /// Without `RETURNING` it yields no rows.
    returns: bool,
}

enum Action {
    Insert(Assignments),
    /// Inserts all the input at once.
    Load(Assignments, Option<Box<Transfer>>),
    Upsert(Assignments, Box<OnConflict>),
    Change(Change),
    Merge(Merge),
}

/// An update, or without assignments a delete.
struct Change {
    row: Claimed,
    set: Option<Assignments>,
    recheck: Vec<Code>,
    /// The version that it was about to change when it found the row held.
    paused_on: Option<Seen>,
}

impl Change {
    /// Returns whether the input's row was changed.
    fn apply(&mut self, target: &mut Target, run: &mut Run) -> Result<bool> {
        let seen = match self.paused_on.take() {
            None => self.row.find(target.table(), run)?,
            paused_on => paused_on,
        };
        let Some(mut seen) = seen else { return Ok(false) };
        loop {
            let claim = match &mut self.set {
                Some(set) => target.update(run, &self.row, seen, set)?,
                None => target.delete(run, &self.row, seen)?,
            };
            match claim {
                Claim::Done => return Ok(true),
                Claim::Changed(version) => {
                    target.advance(run, &mut self.row, &mut seen, version)?;
                    if !all_hold(&mut self.recheck, run)? {
                        return Ok(false);
                    }
                }
                Claim::ChangedBySelf { same_command: false } => {
                    return Err(changed_by_function(if self.set.is_some() { "updated" } else { "deleted" }));
                }
                Claim::ChangedBySelf { same_command: true } | Claim::Deleted => return Ok(false),
                Claim::Busy => {
                    (self.paused_on, run.shared.is_paused) = (Some(seen), true);
                    return Ok(false);
                }
            }
        }
    }
}

impl Write {
    /// Moves to the input's next row, unless there is more to do for this one.
    #[inline]
    fn find_work(&mut self, run: &mut Run) -> Result<bool> {
        let is_unfinished = matches!(&self.action, Action::Merge(merge) if merge.is_unfinished());
        if std::mem::take(&mut run.shared.is_paused) || is_unfinished {
            return Ok(true);
        }
        self.target.displaced.restore(run);
        self.input.next(run)
    }
}

impl Operator for Write {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        match &mut self.action {
            Action::Change(change) => change.paused_on = None,
            Action::Merge(merge) => merge.open(),
            Action::Insert(_) | Action::Load(..) | Action::Upsert(..) => {}
        }
        self.target.displaced.forget();
        self.input.open(run)
    }

    /// A pause looks like the end, but it is then called again.
    fn next(&mut self, run: &mut Run) -> Result<bool> {
        while self.find_work(run)? {
            let target = &mut self.target;
            let is_changed = match &mut self.action {
                Action::Insert(values) => target.insert(run, values).map(|()| true)?,
                Action::Load(values, transfer) => {
                    return bulk::load(target, values, transfer.as_deref(), &mut self.input, run).map(|()| false);
                }
                Action::Upsert(values, on_conflict) => on_conflict.apply(target, values, run)?,
                Action::Change(change) => change.apply(target, run)?,
                Action::Merge(merge) => merge.apply(target, run)?,
            };
            if (is_changed && self.returns) || run.shared.is_paused {
                return Ok(is_changed);
            }
        }
        Ok(false)
    }

    fn close(&mut self) {
        self.input.close();
        self.target.close();
    }
}

impl Compiler<'_> {
    pub fn write(&mut self, write: &spatedb_planner::Write) -> Result<Boxed> {
        self.reads_tables = true;
        let target = self.target(write)?;
        let action = match &write.action {
            WriteAction::Insert { values, on_conflict: None } => Action::Insert(self.assignments(values, &target)?),
            WriteAction::Insert { values, on_conflict: Some(clause) } => {
                let on_conflict = Box::new(self.on_conflict(clause, write.target, &target)?);
                Action::Upsert(self.assignments(values, &target)?, on_conflict)
            }
            WriteAction::Update(set) => {
                let set = self.assignments(set, &target)?;
                self.change(write, Some(set))?
            }
            WriteAction::Delete => self.change(write, None)?,
            WriteAction::Merge { has_source, clauses } => {
                Action::Merge(self.merge(write, has_source, clauses, &target)?)
            }
        };
        let input = self.node(&write.input)?;
        // A function could look for the rows inserted so far, which a load has not yet put in place.
        let may_load = !self.calls_sql_functions && !target.rules.needs_session() && bulk::suits(write);
        let action = match (action, &write.action) {
            (Action::Insert(values), WriteAction::Insert { values: assignments, .. }) if may_load => {
                // Workers keep no counts for `EXPLAIN ANALYZE`.
                let transfer =
                    Transfer::new(write, assignments, &target.rules, self.catalog)?.filter(|_| self.counters.is_none());
                Action::Load(values, transfer.map(Box::new))
            }
            (action, _) => action,
        };
        self.pausable_writes.push(matches!(action, Action::Change(_)) && !target.rules.needs_session());
        Ok(Box::new(Write { input, target, action, returns: write.returned.is_some() }))
    }

    fn change(&mut self, write: &spatedb_planner::Write, set: Option<Assignments>) -> Result<Action> {
        let recheck = self.exprs(&write.recheck)?;
        Ok(Action::Change(Change {
            row: self.claimed(write.target, write.relation.oid),
            set,
            recheck,
            paused_on: None,
        }))
    }
}
