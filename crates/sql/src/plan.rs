//! From a syntax tree to a running plan, and knowing when a kept plan is still good.
//!
//! DDL publishes the catalog's next version before it releases its locks. So a statement takes its plan's locks and
//! only then compares one version: if that is the one that the plan was made from, nothing it uses can change.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use spatedb_binder::{Bound, Parameters};
use spatedb_catalog::{CatalogVersion, Persistence};
use spatedb_engine::{LockMode, LockScope, LockTag, Wait};
use spatedb_error::{Error, Result};
use spatedb_executor::Execution;
use spatedb_parser::ast;
use spatedb_planner::Plan;
use spatedb_query::{Action, Body, ExprKind, Query};
use spatedb_types::{Context, Oid, Type, Value};

use crate::client::Column;
use crate::connection::Connection;
use crate::spares::{Premises, Spares};

/// What a statement's binding rests on.
pub struct Basis {
    /// The version from before the binder began, since a wait for a lock may move it part-way.
    version: CatalogVersion,
    epoch: u64,
    pub locks: Vec<(Oid, LockMode)>,
    /// A constant was read as the present time.
    pub reads_clock: bool,
    /// Whether its plan is worth sampling its tables for. Until there is one, any that names several tables is.
    has_choices: bool,
    uses: AtomicU8,
}

/// A statement that is bound, and not yet planned.
pub struct Resolved {
    pub basis: Basis,
    pub query: Query,
    pub parameter_types: Vec<Type>,
    /// Why the current role may not run it.
    pub refusal: Option<Error>,
}

impl Resolved {
    /// `None` for a write that returns no rows.
    pub fn columns(&self) -> Option<Arc<[Column]>> {
        let silent = matches!(&self.query.body, Body::Modify(modify) if modify.returning.is_none());
        (!silent).then(|| self.query.columns.iter().map(Column::of).collect())
    }
}

pub struct Planned {
    pub basis: Basis,
    pub plan: Plan,
    pub columns: Option<Arc<[Column]>>,
    pub command: &'static str,
    pub spares: Arc<Spares>,
}

/// A plan part-way through its rows.
pub struct Running {
    pub planned: Arc<Planned>,
    /// Present until it is dropped.
    execution: Option<Box<Execution>>,
    neighbourhood: usize,
}

impl Running {
    #[inline]
    pub fn execution(&mut self) -> &mut Execution {
        self.execution.as_mut().expect("only the destructor takes the execution")
    }
}

impl Drop for Running {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut execution) = self.execution.take().filter(|_| !std::thread::panicking()) {
            execution.finish();
            self.planned.spares.put(self.neighbourhood, execution);
        }
    }
}

/// Whether a statement goes through the binder and the planner.
pub fn is_plannable(statement: &ast::Statement) -> bool {
    use ast::Statement::{Delete, Insert, Merge, Query, Update};
    matches!(statement, Query(_) | Insert(_) | Update(_) | Delete(_) | Merge(_))
}

/// The command tag, without its count.
pub fn command_of(query: &Query) -> &'static str {
    match &query.body {
        Body::Modify(modify) => match modify.action {
            Action::Insert(_) => "INSERT 0",
            Action::Update(_) => "UPDATE",
            Action::Delete(_) => "DELETE",
            Action::Merge(_) => "MERGE",
        },
        _ => "SELECT",
    }
}

impl Connection {
    /// Binds a plannable statement, or the query of a cursor's declaration.
    pub(crate) fn resolve(&mut self, statement: &ast::Statement, parameters: Parameters<'_>) -> Result<Resolved> {
        self.begin_query()?;
        let (version, epoch) = (self.catalog.refresh(&self.engine).version(), self.epoch);
        self.clock_read.set(false);
        let Bound { query, parameter_types, locks, refusal } = match statement {
            ast::Statement::DeclareCursor(cursor) => spatedb_binder::bind_query(self, &cursor.query, parameters),
            _ => spatedb_binder::bind_statement(self, statement, parameters),
        }?;
        let is_insert = matches!(&query.body, Body::Modify(modify) if matches!(modify.action, Action::Insert(_)));
        Ok(Resolved {
            basis: Basis {
                version,
                epoch,
                has_choices: locks.len() > 1 + usize::from(is_insert),
                locks,
                reads_clock: self.clock_read.get(),
                uses: 0.into(),
            },
            query,
            parameter_types,
            refusal,
        })
    }

    /// Takes the statement's locks, and says whether its binding still stands.
    #[inline]
    pub(crate) fn relock(&mut self, basis: &Basis) -> Result<bool> {
        self.begin_query()?;
        if basis.epoch != self.epoch {
            return Ok(false);
        }
        for &(relation, mode) in &basis.locks {
            self.engine.lock(LockTag::Relation(relation), mode, LockScope::Transaction, Wait::Block)?;
        }
        // Tables grow under a kept plan. New statistics make a new version, and so a new plan.
        if basis.locks.len() > 1 && basis.uses.fetch_add(1, Relaxed) == u8::MAX {
            self.freshen_statistics(basis)?;
        }
        Ok(self.catalog.refresh(&self.engine).version() == basis.version)
    }

    fn freshen_statistics(&mut self, basis: &Basis) -> Result<()> {
        if !basis.has_choices {
            return Ok(());
        }
        let (tables, mut drifted) = (basis.locks.iter().map(|&(relation, _)| relation), Vec::new());
        // Counting changes takes a latch of the whole server, so a connection does it at most once a second.
        if self.statement_time().abs_diff(self.drift_checked_at) > 1_000_000 {
            self.drift_checked_at = self.statement_time();
            let mut statistics = self.cluster.statistics();
            drifted.extend(tables.clone().filter(|&table| statistics.has_drifted(self.catalog.catalog(), table)));
        }
        spatedb_ddl::freshen_statistics(self, tables, &drifted)
    }

    /// The arguments only guide the estimates.
    pub(crate) fn plan(
        &mut self,
        mut resolved: Resolved,
        arguments: &[Value],
        premises: Option<Premises>,
    ) -> Result<Arc<Planned>> {
        resolved.refusal.take().map_or(Ok(()), Err)?;
        self.freshen_statistics(&resolved.basis)?;
        let (columns, is_fresh) = (resolved.columns(), resolved.basis.has_choices);
        let command = command_of(&resolved.query);
        let plan = spatedb_planner::plan(resolved.query, self.catalog.catalog(), self, arguments)?;
        let basis = Basis { has_choices: plan.has_choices, ..resolved.basis };
        let spares = self.find_spares(&plan, premises.filter(|_| !basis.reads_clock))?;
        if !is_fresh {
            // Too late for this plan, but in time for the next.
            self.freshen_statistics(&basis)?;
        }
        Ok(Arc::new(Planned { basis, plan, columns, command, spares }))
    }

    /// A plan for one run, which takes the arguments as constants.
    pub(crate) fn plan_for(&mut self, mut resolved: Resolved, arguments: &[Value]) -> Result<Arc<Planned>> {
        if !arguments.is_empty() {
            resolved.query.rewrite(|expr| {
                if let ExprKind::Param(index) = expr.kind
                    && let Some(argument) = arguments.get(index as usize)
                {
                    expr.kind = ExprKind::Const(argument.clone());
                }
            });
        }
        self.plan(resolved, &[], None)
    }

    /// The plan's locks must be held.
    #[inline]
    pub(crate) fn start(&mut self, planned: Arc<Planned>, arguments: &[Value]) -> Result<Running> {
        let execution = match planned.spares.take(self.neighbourhood()) {
            Some(execution) => execution,
            None => Box::new(Execution::new(&planned.plan, self.catalog.catalog())?),
        };
        self.start_with(execution, planned, arguments)
    }

    #[inline]
    pub(crate) fn start_with(
        &mut self,
        mut execution: Box<Execution>,
        planned: Arc<Planned>,
        arguments: &[Value],
    ) -> Result<Running> {
        if self.transaction.modes.read_only {
            self.refuse_writes(&planned.basis.locks, planned.command)?;
        }
        execution.start(arguments, self.engine.snapshot());
        Ok(Running { planned, execution: Some(execution), neighbourhood: self.neighbourhood() })
    }

    /// A read-only transaction may change and lock the rows of temporary tables alone.
    pub(crate) fn refuse_writes(&self, locks: &[(Oid, LockMode)], command: &str) -> Result<()> {
        let lasts =
            |oid| self.catalog.catalog().relation(oid).is_some_and(|table| table.persistence != Persistence::Temporary);
        match locks.iter().filter(|&&(oid, _)| lasts(oid)).map(|&(_, mode)| mode).max() {
            None | Some(LockMode::AccessShare) => Ok(()),
            Some(LockMode::RowShare) if command == "SELECT" => self.transaction.require_writable("SELECT FOR UPDATE"),
            Some(_) => self.transaction.require_writable(command.trim_end_matches(" 0")),
        }
    }
}
