//! An instance of a plan, for one run at a time.

use std::collections::BTreeMap;

use spatedb_catalog::Catalog;
use spatedb_engine::{Snapshot, Wait};
use spatedb_error::Result;
use spatedb_planner::{Node, NodeKind, Plan};
use spatedb_types::Value;

use crate::check::run_statement_checks;
use crate::compiler::Compiler;
use crate::operator::{RowSource, node_address};
use crate::run::{Counters, Frame};
use crate::store::RowBuffer;
use crate::{Environment, Host};

/// It can be run any number of times, and keeps its small buffers from one run to the next. The next may be another
/// session's, so whatever is kept of a session must be checked against the host before it is used.
pub struct Execution {
    source: RowSource,
    pub(crate) frame: Frame,
    parameters: Vec<Value>,
    snapshot: Option<Snapshot>,
    state: State,
    row: Vec<Value>,
    /// The rows that a write returns.
    returned: RowBuffer,
    counters: BTreeMap<usize, usize>,
    pub(crate) writes: bool,
    /// Whether it is one update or delete, whose new values may be computed twice unnoticed.
    can_pause: bool,
    pub(crate) reads_tables: bool,
    may_bind_functions: bool,
}

enum State {
    Started,
    Streaming,
    Paused { earlier_checks: usize },
    Returning { next: usize },
    Ended,
}

impl Execution {
    pub fn new(plan: &Plan, catalog: &Catalog) -> Result<Self> {
        Self::compile(plan, Compiler::new(catalog, Some(&plan.subplans)))
    }

    /// The same, counting rows and time for [`explain`](crate::explain).
    pub fn instrumented(plan: &Plan, catalog: &Catalog) -> Result<Self> {
        let mut compiler = Compiler::new(catalog, Some(&plan.subplans));
        compiler.counters = Some(BTreeMap::new());
        Self::compile(plan, compiler)
    }

    fn compile(plan: &Plan, mut compiler: Compiler) -> Result<Self> {
        let source = compiler.rows(&plan.rows)?;
        let is_one_write = matches!(*plan.rows.node.kind, NodeKind::Write(_)) && compiler.pausable_writes == [true];
        Ok(Self {
            source,
            can_pause: is_one_write && compiler.volatile_calls == 0 && !compiler.calls_sql_functions,
            parameters: Vec::new(),
            snapshot: None,
            state: State::Ended,
            row: Vec::new(),
            returned: RowBuffer::new(plan.rows.outputs.len()),
            counters: compiler.counters.take().unwrap_or_default(),
            writes: plan.writes,
            reads_tables: compiler.reads_tables,
            may_bind_functions: compiler.calls_sql_functions || compiler.rules_need_session,
            frame: compiler.finish()?,
        })
    }

    /// The bodies of SQL functions are bound again for each new session.
    pub fn changes_hands_cheaply(&self) -> bool {
        !self.may_bind_functions
    }

    pub fn start(&mut self, parameters: &[Value], snapshot: Snapshot) {
        self.parameters.clear();
        self.parameters.extend_from_slice(parameters);
        self.snapshot = Some(snapshot);
        self.frame.shared.generation += 1;
        (self.frame.shared.rows_affected, self.frame.shared.is_paused) = (0, false);
        self.state = State::Started;
    }

    /// Makes a statement's changes ahead of [`Self::next`], if it is of a kind that can pause. False if it has done so,
    /// to wait for a row: see [`Wait::Pause`]. Then call this again.
    #[inline]
    pub fn write_or_pause(&mut self, host: &mut dyn Host) -> Result<bool> {
        if self.can_pause { self.write_checked(host, Wait::Pause) } else { Ok(true) }
    }

    fn write_checked(&mut self, host: &mut dyn Host, wait: Wait) -> Result<bool> {
        let earlier_checks = match std::mem::replace(&mut self.state, State::Ended) {
            State::Paused { earlier_checks } => earlier_checks,
            _ => host.deferred_checks().statement_mark(),
        };
        self.frame.shared.row_wait = wait;
        let written = self.write(host);
        self.frame.shared.row_wait = Wait::Block;
        written?;
        if self.frame.shared.is_paused {
            self.state = State::Paused { earlier_checks };
            return Ok(false);
        }
        run_statement_checks(host, earlier_checks)?;
        self.state = State::Returning { next: 0 };
        Ok(true)
    }

    /// A statement that writes runs to its end in the first call.
    pub fn next(&mut self, host: &mut dyn Host) -> Result<Option<&[Value]>> {
        if self.writes && matches!(self.state, State::Started | State::Paused { .. }) {
            self.write_checked(host, Wait::Block)?;
        }
        let state = std::mem::replace(&mut self.state, State::Ended);
        let next = match state {
            State::Ended | State::Paused { .. } => return Ok(None),
            State::Returning { next } => next,
            State::Started | State::Streaming => {
                let run = &mut self.frame.run(&self.parameters, self.snapshot.as_ref(), Environment::Session(host));
                if matches!(state, State::Started) {
                    self.source.open(run)?;
                }
                if !self.source.next_into(run, &mut self.row)? {
                    return Ok(None);
                }
                self.state = State::Streaming;
                return Ok(Some(&self.row));
            }
        };
        if next == self.returned.len() {
            return Ok(None);
        }
        self.state = State::Returning { next: next + 1 };
        self.returned.get(next).map(Some)
    }

    /// Makes all the changes, and leaves the constraint checks that they call for in the queue.
    pub(crate) fn write(&mut self, host: &mut dyn Host) -> Result<()> {
        let run = &mut self.frame.run(&self.parameters, self.snapshot.as_ref(), Environment::Session(host));
        if !run.shared.is_paused {
            self.returned.clear();
            self.source.open(run)?;
        }
        while self.source.next_into(run, &mut self.row)? {
            self.returned.push(run, &mut self.row)?;
        }
        Ok(())
    }

    /// The rows that a write changed.
    pub fn rows_affected(&self) -> u64 {
        self.frame.shared.rows_affected
    }

    /// Gives up the snapshot and any large buffers. Call it after an error too.
    pub fn finish(&mut self) {
        self.state = State::Ended;
        self.source.close();
        self.frame.close();
        self.returned.clear();
        self.row.clear();
        self.parameters.clear();
        self.snapshot = None;
    }

    pub(crate) fn counters(&self, node: &Node) -> Counters {
        self.counters.get(&node_address(node)).map(|&index| self.frame.shared.counters[index]).unwrap_or_default()
    }
}
