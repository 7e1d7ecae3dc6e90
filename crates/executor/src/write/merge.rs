//! `MERGE`.

use spatedb_engine::{Claim, Seen};
use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::Write;
use spatedb_query::{Expr, MergeAction, MergeClause, MergeMatch};

use super::target::{Assignments, Target, changed_by_function};
use crate::compiler::Compiler;
use crate::expr::{Code, all_hold};
use crate::operator::Claimed;
use crate::run::Run;

pub(super) struct Merge {
    row: Claimed,
    has_source: Code,
    join_conditions: Vec<Code>,
    clauses: Vec<Clause>,
    /// The source's row has no match. After a race, the target's may have been changed too.
    owes_insert: bool,
}

struct Clause {
    when: MergeMatch,
    condition: Option<Code>,
    action: Action,
}

enum Action {
    Insert(Assignments),
    Update(Assignments),
    Delete,
    Nothing,
}

fn first_action<'c>(clauses: &'c mut [Clause], when: MergeMatch, run: &mut Run) -> Result<Option<&'c mut Action>> {
    for clause in clauses.iter_mut().filter(|clause| clause.when == when) {
        if clause.condition.as_mut().map_or(Ok(true), |condition| condition.holds(run))? {
            return Ok(Some(&mut clause.action));
        }
    }
    Ok(None)
}

impl Merge {
    pub fn open(&mut self) {
        self.owes_insert = false;
    }

    /// Whether the joined row needs another [`Self::apply`].
    pub fn is_unfinished(&self) -> bool {
        self.owes_insert
    }

    /// Makes at most one change for the joined row, and returns whether it has.
    pub fn apply(&mut self, target: &mut Target, run: &mut Run) -> Result<bool> {
        if std::mem::take(&mut self.owes_insert) { self.insert(target, run) } else { self.meet(target, run) }
    }

    /// Deals with the target's row, if there is one, and finds whether the source's is left without a match.
    fn meet(&mut self, target: &mut Target, run: &mut Run) -> Result<bool> {
        let has_source = self.has_source.holds(run)?;
        let (mut is_changed, mut is_matched) = (false, false);
        if let Some(seen) = self.row.find(target.table(), run)? {
            is_matched = has_source;
            is_changed = self.change(target, seen, &mut is_matched, run)?;
        }
        self.owes_insert = has_source && !is_matched;
        Ok(is_changed)
    }

    fn insert(&mut self, target: &mut Target, run: &mut Run) -> Result<bool> {
        match first_action(&mut self.clauses, MergeMatch::NotMatchedByTarget, run)? {
            Some(Action::Insert(values)) => target.insert(run, values).map(|()| true),
            _ => Ok(false),
        }
    }

    /// Acts on an existing row. If another transaction gets there first, it may no longer match the source's.
    fn change(&mut self, target: &mut Target, mut seen: Seen, is_matched: &mut bool, run: &mut Run) -> Result<bool> {
        loop {
            let when = if *is_matched { MergeMatch::Matched } else { MergeMatch::NotMatchedBySource };
            let claim = match first_action(&mut self.clauses, when, run)? {
                Some(Action::Update(set)) => target.update(run, &self.row, seen, set)?,
                Some(Action::Delete) => target.delete(run, &self.row, seen)?,
                _ => return Ok(false),
            };
            match claim {
                Claim::Done => return Ok(true),
                Claim::Changed(version) => {
                    target.advance(run, &mut self.row, &mut seen, version)?;
                    *is_matched = *is_matched && all_hold(&mut self.join_conditions, run)?;
                }
                Claim::Deleted | Claim::Busy => {
                    *is_matched = false;
                    return Ok(false);
                }
                Claim::ChangedBySelf { same_command: false } => return Err(changed_by_function("updated or deleted")),
                Claim::ChangedBySelf { same_command: true } => {
                    let error =
                        Error::new(SqlState::CARDINALITY_VIOLATION, "MERGE command cannot affect row a second time");
                    return Err(error.hint("Ensure that not more than one source row matches any one target row."));
                }
            }
        }
    }
}

impl Compiler<'_> {
    pub(super) fn merge(
        &mut self,
        write: &Write,
        has_source: &Expr,
        clauses: &[MergeClause],
        target: &Target,
    ) -> Result<Merge> {
        let clauses = clauses.iter().map(|clause| {
            let action = match &clause.action {
                MergeAction::Insert(values) => Action::Insert(self.assignments(values, target)?),
                MergeAction::Update(set) => Action::Update(self.assignments(set, target)?),
                MergeAction::Delete => Action::Delete,
                MergeAction::Nothing => Action::Nothing,
            };
            Ok(Clause { when: clause.when, condition: self.optional_expr(clause.condition.as_ref())?, action })
        });
        let clauses = clauses.collect::<Result<_>>()?;
        let (has_source, join_conditions) = (self.expr(has_source)?, self.exprs(&write.recheck)?);
        Ok(Merge {
            row: self.claimed(write.target, write.relation.oid),
            has_source,
            join_conditions,
            clauses,
            owes_insert: false,
        })
    }
}
