//! The constraints that are checked after the rows are written: foreign keys, and deferrable unique keys.
//!
//! A write queues an event with the key in question. The statement's events are handled in order when it ends, and
//! those of deferred constraints are kept for the commit. A cascade queues further events instead of recursing. Events
//! name no row: a new key that fails is an error only if some row that this transaction wrote still has it.

mod foreign_key;
mod later;
mod queue;
mod unique;

use std::sync::Arc;

use foldhash::HashSet;
use spatedb_catalog::{Constraint, ReferentialAction};
use spatedb_error::Result;
use spatedb_query::Oid;
use spatedb_types::Value;

use crate::Host;
use crate::store::footprint;
use foreign_key::Statements;
pub(crate) use later::LaterChecks;
use queue::{Cause, Event, Queue};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Timing {
    Immediate,
    Deferred,
}

/// A transaction's queued checks, and what `SET CONSTRAINTS` has said.
#[derive(Default)]
pub struct DeferredChecks {
    for_statement: Queue,
    for_commit: Queue,
    /// Later ones override earlier ones. `None` stands for all constraints.
    timings: Vec<(Option<Oid>, Timing)>,
    /// How much of `for_commit` had been handled after each `SET CONSTRAINTS ... IMMEDIATE`.
    settled: Vec<usize>,
    /// The tables of the constraints in `for_commit`, each with the position of its first event that is waiting.
    tables: Vec<(usize, Oid)>,
    statements: Statements,
}

#[derive(Clone)]
pub struct DeferredSavepoint {
    events: usize,
    timings: usize,
    settled: usize,
}

impl DeferredChecks {
    pub fn savepoint(&self) -> DeferredSavepoint {
        DeferredSavepoint { events: self.for_commit.end(), timings: self.timings.len(), settled: self.settled.len() }
    }

    pub fn rollback_to(&mut self, savepoint: &DeferredSavepoint) {
        self.for_statement.truncate(0);
        self.for_commit.truncate(savepoint.events);
        self.timings.truncate(savepoint.timings);
        self.settled.truncate(savepoint.settled);
        self.tables.retain(|&(position, _)| position < savepoint.events);
    }

    /// Call it when the transaction ends.
    pub fn clear(&mut self) {
        self.rollback_to(&DeferredSavepoint { events: 0, timings: 0, settled: 0 });
    }

    /// Whether a check waits on this table, which therefore cannot be altered, truncated or dropped.
    pub fn involves(&self, table: Oid) -> bool {
        self.tables.iter().any(|&(position, other)| other == table && position >= self.first_waiting())
    }

    /// Where the events of a statement that is about to start will begin.
    pub(crate) fn statement_mark(&mut self) -> usize {
        self.for_statement.mark()
    }

    fn first_waiting(&self) -> usize {
        self.settled.last().copied().unwrap_or(0)
    }

    fn timing(&self, constraint: &Constraint) -> Timing {
        let said = self.timings.iter().rev().find(|(named, _)| named.is_none_or(|oid| oid == constraint.oid));
        match said {
            _ if !constraint.deferrable => Timing::Immediate,
            Some(&(_, timing)) => timing,
            None if constraint.initially_deferred => Timing::Deferred,
            None => Timing::Immediate,
        }
    }

    /// Keeps the event for the commit if its constraint is deferred. Referential actions never are.
    fn defer(&mut self, constraint: &Constraint, event: &Event) -> bool {
        let (action, table) = match (constraint.foreign_key(), event.cause) {
            (Some(key), Cause::Deleted) => (key.on_delete, key.referenced_table),
            (Some(key), Cause::Rekeyed) => (key.on_update, key.referenced_table),
            _ => (ReferentialAction::NoAction, constraint.parent),
        };
        let is_deferred = action == ReferentialAction::NoAction && self.timing(constraint) == Timing::Deferred;
        if is_deferred {
            if !self.involves(table) {
                self.tables.push((self.for_commit.end(), table));
            }
            self.for_commit.push(event.constraint, event.cause, &event.values);
        }
        is_deferred
    }
}

/// Call it after adding to a queue.
#[inline]
fn bound_memory(host: &mut dyn Host) -> Result<()> {
    let checks = host.deferred_checks();
    if !checks.for_statement.is_full() && !checks.for_commit.is_full() {
        return Ok(());
    }
    let engine = host.session().engine().clone();
    let DeferredChecks { for_statement, for_commit, .. } = host.deferred_checks();
    [for_statement, for_commit].into_iter().filter(|queue| queue.is_full()).try_for_each(|queue| queue.spill(&engine))
}

/// Works through a series of events.
#[derive(Default)]
struct Handler {
    constraint: Option<Arc<Constraint>>,
    /// Keys that have passed. Their referenced rows are locked, so they hold until a referential action intervenes.
    passed: HashSet<(Oid, Vec<Value>)>,
    passed_bytes: usize,
}

impl Handler {
    /// Handles an event now, or defers it. A constraint that has been dropped since needs no check.
    fn handle(&mut self, host: &mut dyn Host, event: Event) -> Result<()> {
        if self.constraint.as_ref().is_none_or(|last| last.oid != event.constraint) {
            self.constraint = host.catalog().get::<Constraint>(event.constraint).cloned();
        }
        let Some(constraint) = &self.constraint else { return Ok(()) };
        if host.deferred_checks().defer(constraint, &event) {
            return bound_memory(host);
        }
        host.session().check_interrupts()?;
        let key = (event.constraint, event.values);
        if self.passed_bytes > 0
            && (event.cause != Cause::Written || self.passed_bytes > host.maintenance_work_mem_bytes())
        {
            (self.passed, self.passed_bytes) = Default::default();
        }
        match constraint.foreign_key() {
            _ if self.passed.contains(&key) => return Ok(()),
            Some(foreign) => foreign_key::enforce(host, constraint, foreign, event.cause, &key.1)?,
            None => unique::enforce(host, constraint, &key.1)?,
        }
        if event.cause == Cause::Written {
            self.passed_bytes += footprint(&key.1) + 2 * size_of_val(&key);
            self.passed.insert(key);
        }
        Ok(())
    }
}

/// Handles the events of the statement that began at `mark`, and those that they lead to.
#[inline]
pub(crate) fn run_statement_checks(host: &mut dyn Host, mark: usize) -> Result<()> {
    if host.deferred_checks().for_statement.end() == mark {
        return Ok(());
    }
    let (mut position, mut handler) = (mark, Handler::default());
    while let Some(event) = host.deferred_checks().for_statement.read(&mut position)? {
        handler.handle(host, event)?;
    }
    host.deferred_checks().for_statement.truncate(mark);
    Ok(())
}

/// Runs the checks that were waiting for the commit.
pub fn run_deferred_checks(host: &mut dyn Host) -> Result<()> {
    if host.deferred_checks().for_commit.end() == 0 { Ok(()) } else { set_constraints(host, None, Timing::Immediate) }
}

/// `SET CONSTRAINTS`, for the given constraints or for all.
pub fn set_constraints(host: &mut dyn Host, constraints: Option<&[Oid]>, timing: Timing) -> Result<()> {
    let checks = host.deferred_checks();
    match constraints {
        Some(constraints) => checks.timings.extend(constraints.iter().map(|&oid| (Some(oid), timing))),
        None => checks.timings.push((None, timing)),
    }
    if timing == Timing::Deferred {
        return Ok(());
    }
    // The events stay where they are, in case of a rollback to a savepoint. Those still deferred are queued anew.
    let (mut position, end, mut handler) = (checks.first_waiting(), checks.for_commit.end(), Handler::default());
    checks.settled.push(end);
    while position < end
        && let Some(event) = host.deferred_checks().for_commit.read(&mut position)?
    {
        handler.handle(host, event)?;
    }
    Ok(())
}
