//! Runs plans.
#![allow(unused_variables, dead_code)]

mod host;

pub use host::{Environment, Host};

use spatedb_catalog::Catalog;
use spatedb_engine::Snapshot;
use spatedb_error::Result;
use spatedb_planner::Plan;
use spatedb_query::{Expr, Oid};
use spatedb_types::{Type, Value};

/// One connection's instance of a plan. It can be run any number of times.
pub struct Execution;

impl Execution {
    pub fn new(plan: &Plan, catalog: &Catalog) -> Result<Self> {
        todo!()
    }
    /// The same, counting rows and time for [`explain`].
    pub fn instrumented(plan: &Plan, catalog: &Catalog) -> Result<Self> {
        todo!()
    }
    pub fn start(&mut self, parameters: &[Value], snapshot: Snapshot) {
        todo!()
    }
    /// A statement that writes runs to its end in the first call.
    pub fn next(&mut self, host: &mut dyn Host) -> Result<Option<&[Value]>> {
        todo!()
    }
    /// The rows that a write changed.
    pub fn rows_affected(&self) -> u64 {
        todo!()
    }
    /// Gives up the snapshot and any large buffers. Call it after an error too.
    pub fn finish(&mut self) {
        todo!()
    }
}

/// Expressions that stand alone, over the columns of `SourceId::TABLE`. One for each thread.
pub struct Evaluator;

impl Evaluator {
    pub fn new(exprs: &[Expr], catalog: &Catalog) -> Result<Self> {
        todo!()
    }
    /// Checks a value, given as a row of one column, against a domain's constraints.
    pub fn for_domain(domain: Type, catalog: &Catalog) -> Result<Self> {
        todo!()
    }
    /// Whether it calls SQL functions or volatile ones, and so needs [`Environment::Session`].
    pub fn needs_session(&self) -> bool {
        todo!()
    }
    /// The value of the expression at `index`.
    pub fn evaluate(&mut self, index: usize, row: &[Value], environment: Environment) -> Result<Value> {
        todo!()
    }
}

/// The constraint checks that wait for the commit, and what `SET CONSTRAINTS` has said.
#[derive(Default)]
pub struct DeferredChecks {}

#[derive(Clone)]
pub struct DeferredSavepoint;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Timing {
    Immediate,
    Deferred,
}

impl DeferredChecks {
    pub fn savepoint(&self) -> DeferredSavepoint {
        todo!()
    }
    pub fn rollback_to(&mut self, savepoint: &DeferredSavepoint) {
        todo!()
    }
    /// Call it when the transaction ends.
    pub fn clear(&mut self) {}
    /// Whether a check waits on this table, which therefore cannot be altered, truncated or dropped.
    pub fn involves(&self, table: Oid) -> bool {
        false
    }
}

/// Runs the checks that were waiting for the commit.
pub fn run_deferred_checks(host: &mut dyn Host) -> Result<()> {
    Ok(())
}

/// `SET CONSTRAINTS`, for the given constraints or for all.
pub fn set_constraints(host: &mut dyn Host, constraints: Option<&[Oid]>, timing: Timing) -> Result<()> {
    todo!()
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ExplainFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug)]
pub struct ExplainOptions {
    pub format: ExplainFormat,
    pub costs: bool,
    pub timing: bool,
    /// Times to report after the plan.
    pub planning_time: Option<std::time::Duration>,
    pub execution_time: Option<std::time::Duration>,
}

/// The rows of `EXPLAIN`. For `ANALYZE`, pass an instrumented execution that has been run.
pub fn explain(plan: &Plan, run: Option<&Execution>, options: ExplainOptions, host: &dyn Host) -> Vec<String> {
    todo!()
}
