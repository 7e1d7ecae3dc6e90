//! Transaction blocks and savepoints.
//!
//! ```text
//!          a statement            another statement
//!   Idle ───────────────▶ Single ───────────────────▶ Implicit
//!     ▲                      └─────────┬─────────────────┘  the end of the query, or Sync, commits either
//!     │                                ▼ BEGIN
//!     ├──── COMMIT, ROLLBACK ───── Explicit ◀──────┐
//!     │                                ▼ an error  │ ROLLBACK TO
//!     └──── COMMIT, ROLLBACK ────── Failed ────────┘
//! ```
//!
//! An error undoes the work since the innermost savepoint at once, so a failed block holds only the locks that it
//! could still come to use.

use std::time::Instant;

use spatedb_catalog::CatalogSavepoint;
use spatedb_engine::Isolation;
use spatedb_error::{Error, Result, SqlState};
use spatedb_executor::{DeferredChecks, DeferredSavepoint};
use spatedb_parser::ast::{self, IsolationLevel, TransactionMode};
use spatedb_types::datetime;

use crate::client::{Client, CommandTag, TransactionStatus};
use crate::connection::Connection;
use crate::notify::Signal;
use crate::portal::PortalMark;
use crate::settings::SettingsMark;
use crate::shared_snapshot::Export;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Phase {
    #[default]
    Idle,
    /// The transaction of one statement.
    Single,
    /// That of a query of several statements, or of a pipeline.
    Implicit,
    Explicit,
    Failed,
}

#[derive(Clone, Copy)]
pub struct Modes {
    pub isolation: IsolationLevel,
    pub read_only: bool,
    pub deferrable: bool,
}

impl Default for Modes {
    fn default() -> Self {
        Self { isolation: IsolationLevel::ReadCommitted, read_only: false, deferrable: false }
    }
}

#[derive(Default)]
pub struct Transaction {
    phase: Phase,
    pub modes: Modes,
    pub started_at: i64,
    pub deadline: Option<Instant>,
    /// Whether a statement has read data, which fixes the modes.
    pub queried: bool,
    /// Its statement cannot share a transaction, so it commits without waiting for Sync.
    solitary: bool,
    savepoints: Vec<Savepoint>,
    pub deferred_checks: DeferredChecks,
    pub signals: Vec<Signal>,
    pub exports: Vec<Export>,
}

struct Savepoint {
    name: String,
    engine: spatedb_engine::Savepoint,
    catalog: CatalogSavepoint,
    settings: SettingsMark,
    deferred_checks: DeferredSavepoint,
    portals: PortalMark,
    signals: usize,
    modes: Modes,
}

impl Transaction {
    pub fn status(&self) -> TransactionStatus {
        match self.phase {
            Phase::Idle => TransactionStatus::Idle,
            Phase::Failed => TransactionStatus::Failed,
            _ => TransactionStatus::Open,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.phase == Phase::Idle
    }

    pub fn catalog_savepoint(&self) -> Option<CatalogSavepoint> {
        self.savepoints.last().map(|savepoint| savepoint.catalog)
    }

    pub fn has_savepoints(&self) -> bool {
        !self.savepoints.is_empty()
    }

    /// The engine's level that serves the one asked for. READ ONLY under a savepoint is no promise: it may be undone.
    pub fn isolation(&self) -> Isolation {
        let modes = self.savepoints.first().map_or(self.modes, |outermost| outermost.modes);
        match modes.isolation {
            IsolationLevel::ReadUncommitted | IsolationLevel::ReadCommitted => Isolation::ReadCommitted,
            IsolationLevel::RepeatableRead => Isolation::RepeatableRead,
            IsolationLevel::Serializable if modes.read_only => Isolation::SerializableReadOnly,
            IsolationLevel::Serializable => Isolation::Serializable,
        }
    }

    pub fn is_solitary(&self) -> bool {
        self.solitary
    }

    /// More statements are to share the transaction.
    pub fn extend(&mut self) {
        if self.phase == Phase::Single {
            self.phase = Phase::Implicit;
        }
    }

    /// A failed block accepts only the statements that end its failure.
    #[inline]
    pub fn admit(&self, statement: Option<&ast::Statement>) -> Result<()> {
        use ast::Transaction::{Commit, Rollback, RollbackTo};
        match statement {
            _ if self.phase != Phase::Failed => Ok(()),
            Some(ast::Statement::Transaction(Commit { .. } | Rollback { .. } | RollbackTo(_))) => Ok(()),
            _ => Err(Error::new(
                SqlState::IN_FAILED_SQL_TRANSACTION,
                "current transaction is aborted, commands ignored until end of transaction block",
            )),
        }
    }

    pub fn require_block(&self, statement: &str) -> Result<()> {
        if self.phase == Phase::Single { Err(outside_block(statement)) } else { Ok(()) }
    }

    fn require_explicit_block(&self, statement: &str) -> Result<()> {
        if matches!(self.phase, Phase::Explicit | Phase::Failed) { Ok(()) } else { Err(outside_block(statement)) }
    }

    pub fn require_no_block(&mut self, statement: &str) -> Result<()> {
        if self.phase != Phase::Single {
            return Err(too_late(format!("{statement} cannot run inside a transaction block")));
        }
        self.solitary = true;
        Ok(())
    }

    pub fn require_writable(&self, statement: &str) -> Result<()> {
        if self.modes.read_only {
            let message = format!("cannot execute {statement} in a read-only transaction");
            return Err(Error::new(SqlState::READ_ONLY_SQL_TRANSACTION, message));
        }
        Ok(())
    }

    pub fn set_mode(&mut self, mode: TransactionMode) -> Result<()> {
        if let Some(reason) = self.why_fixed(mode) {
            return Err(too_late(reason));
        }
        match mode {
            TransactionMode::Isolation(level) => self.modes.isolation = level,
            TransactionMode::ReadOnly(on) => self.modes.read_only = on,
            TransactionMode::Deferrable(on) => self.modes.deferrable = on,
        }
        Ok(())
    }

    fn why_fixed(&self, mode: TransactionMode) -> Option<&'static str> {
        let (when_queried, when_nested) = match mode {
            TransactionMode::Isolation(level) if level != self.modes.isolation => (
                "SET TRANSACTION ISOLATION LEVEL must be called before any query",
                "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction",
            ),
            TransactionMode::ReadOnly(false) if self.modes.read_only => (
                "transaction read-write mode must be set before any query",
                "cannot set transaction read-write mode inside a read-only transaction",
            ),
            TransactionMode::Deferrable(_) => (
                "SET TRANSACTION [NOT] DEFERRABLE must be called before any query",
                "SET TRANSACTION [NOT] DEFERRABLE cannot be called within a subtransaction",
            ),
            _ => return None,
        };
        if self.savepoints.is_empty() { self.queried.then_some(when_queried) } else { Some(when_nested) }
    }

    /// The position of the newest savepoint of this name.
    fn find_savepoint(&self, name: &str) -> Result<usize> {
        self.savepoints.iter().rposition(|savepoint| savepoint.name == name).ok_or_else(|| {
            Error::new(SqlState::S_E_INVALID_SPECIFICATION, format!("savepoint \"{name}\" does not exist"))
        })
    }
}

fn outside_block(statement: &str) -> Error {
    Error::new(SqlState::NO_ACTIVE_SQL_TRANSACTION, format!("{statement} can only be used in transaction blocks"))
}

fn too_late(message: impl Into<String>) -> Error {
    Error::new(SqlState::ACTIVE_SQL_TRANSACTION, message)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Commit,
    Rollback,
}

impl Ending {
    fn name(self) -> &'static str {
        if self == Self::Commit { "COMMIT" } else { "ROLLBACK" }
    }
}

impl Connection {
    /// Does nothing if one is under way.
    #[inline]
    pub(crate) fn begin_transaction(&mut self) {
        let transaction = &mut self.transaction;
        if transaction.phase == Phase::Idle {
            (transaction.phase, transaction.modes) = (Phase::Single, self.effective.default_modes);
            transaction.started_at = self.statement_start.unwrap_or_else(datetime::now);
            transaction.deadline = self.effective.transaction_timeout.map(|timeout| Instant::now() + timeout);
        }
    }

    /// Call it before a statement reads data or takes the locks to.
    #[inline]
    pub(crate) fn begin_query(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.transaction.queried, true) {
            return Ok(());
        }
        match self.transaction.isolation() {
            Isolation::ReadCommitted => {}
            Isolation::SerializableReadOnly if self.transaction.modes.deferrable => {
                self.engine.await_safe_snapshot().inspect_err(|_| self.transaction.queried = false)?;
            }
            level => {
                self.engine.set_isolation(level);
                // As in PostgreSQL, the snapshot dates from before any wait for a lock.
                self.engine.snapshot();
            }
        }
        Ok(())
    }

    /// Commits the transaction unless it is a block that the client began.
    #[inline]
    pub(crate) fn commit_implicit(&mut self) -> Result<()> {
        if matches!(self.transaction.phase, Phase::Single | Phase::Implicit) { self.commit() } else { Ok(()) }
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        // Whatever fails from here on ends the whole block.
        self.transaction.phase = Phase::Implicit;
        self.transaction.savepoints.clear();
        self.engine.set_deadline(self.transaction.deadline);
        self.hold_cursors()?;
        spatedb_executor::run_deferred_checks(self)?;
        self.portals.close_for_commit();
        self.transaction.exports.clear();
        if self.catalog.has_temporary_schema() {
            spatedb_ddl::before_commit(self)?;
        }
        if self.transaction.signals.is_empty() {
            self.catalog.commit(&mut self.engine, self.effective.durability)?;
        } else {
            self.commit_with_signals()?;
        }
        self.engine.set_deadline(None);
        self.settings.commit();
        self.backend().counts.commits.add(1);
        self.end_transaction();
        Ok(())
    }

    pub(crate) fn roll_back(&mut self) -> Result<()> {
        // A block that failed outside any savepoint was rolled back, and counted, then.
        let Transaction { phase, ref savepoints, .. } = self.transaction;
        let is_over = phase == Phase::Idle || phase == Phase::Failed && savepoints.is_empty();
        self.backend().counts.rollbacks.add(u64::from(!is_over));
        self.engine.set_deadline(None);
        self.portals.close_uncommitted();
        self.transaction.exports.clear();
        self.settings.roll_back_to(SettingsMark::default());
        let outcome = self.catalog.rollback(&mut self.engine);
        self.end_transaction();
        outcome
    }

    fn end_transaction(&mut self) {
        let transaction = &mut self.transaction;
        (transaction.phase, transaction.deadline) = (Phase::Idle, None);
        (transaction.queried, transaction.solitary) = (false, false);
        transaction.savepoints.clear();
        transaction.deferred_checks.clear();
        transaction.signals.clear();
        self.portals.end_transaction();
        self.apply_settings();
    }

    /// Undoes what an error has spoiled, and sends the notices that came before it.
    pub fn abort(&mut self, client: &mut dyn Client) -> Result<()> {
        self.send_notices(client)?;
        self.engine.clear_cancel();
        self.statement_start = None;
        if !matches!(self.transaction.phase, Phase::Explicit | Phase::Failed) {
            return self.roll_back();
        }
        let deadline = self.transaction.deadline;
        if self.transaction.savepoints.is_empty() { self.roll_back() } else { self.roll_back_to_newest_savepoint() }?;
        (self.transaction.phase, self.transaction.deadline) = (Phase::Failed, deadline);
        Ok(())
    }

    fn roll_back_to_newest_savepoint(&mut self) -> Result<()> {
        let transaction = &mut self.transaction;
        let Some(savepoint) = transaction.savepoints.last() else { return Ok(()) };
        self.engine.set_deadline(None);
        self.portals.close_since(savepoint.portals);
        self.catalog.rollback_to(&self.engine, savepoint.catalog);
        self.engine.rollback_to(&savepoint.engine)?;
        self.settings.roll_back_to(savepoint.settings);
        transaction.deferred_checks.rollback_to(&savepoint.deferred_checks);
        transaction.signals.truncate(savepoint.signals);
        (transaction.phase, transaction.modes) = (Phase::Explicit, savepoint.modes);
        self.apply_settings();
        Ok(())
    }

    pub(crate) fn control_transaction(&mut self, statement: &ast::Transaction) -> Result<CommandTag> {
        let tag = match statement {
            ast::Transaction::Begin(modes) => self.begin_block(modes).map(|()| "BEGIN"),
            ast::Transaction::Start(modes) => self.begin_block(modes).map(|()| "START TRANSACTION"),
            ast::Transaction::Commit { chain } => self.end_block(Ending::Commit, *chain),
            ast::Transaction::Rollback { chain } => self.end_block(Ending::Rollback, *chain),
            ast::Transaction::Savepoint(name) => self.make_savepoint(name).map(|()| "SAVEPOINT"),
            ast::Transaction::Release(name) => self.release_savepoint(name).map(|()| "RELEASE"),
            ast::Transaction::RollbackTo(name) => self.roll_back_to(name).map(|()| "ROLLBACK"),
        };
        tag.map(CommandTag::from)
    }

    fn begin_block(&mut self, modes: &[TransactionMode]) -> Result<()> {
        if self.transaction.phase == Phase::Explicit {
            self.warn(SqlState::ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress");
        }
        modes.iter().try_for_each(|&mode| self.transaction.set_mode(mode))?;
        self.transaction.phase = Phase::Explicit;
        Ok(())
    }

    fn end_block(&mut self, asked: Ending, chain: bool) -> Result<&'static str> {
        let Transaction { phase, modes, .. } = self.transaction;
        if matches!(phase, Phase::Single | Phase::Implicit) {
            if chain {
                return Err(outside_block(&format!("{} AND CHAIN", asked.name())));
            }
            self.warn(SqlState::NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress");
        }
        let ending = if phase == Phase::Failed { Ending::Rollback } else { asked };
        match ending {
            Ending::Commit => self.commit()?,
            Ending::Rollback => self.roll_back()?,
        }
        if chain {
            self.begin_transaction();
            (self.transaction.phase, self.transaction.modes) = (Phase::Explicit, modes);
        }
        Ok(ending.name())
    }

    fn make_savepoint(&mut self, name: &str) -> Result<()> {
        let transaction = &mut self.transaction;
        transaction.require_explicit_block("SAVEPOINT")?;
        transaction.savepoints.push(Savepoint {
            name: name.to_owned(),
            engine: self.engine.savepoint(),
            catalog: self.catalog.savepoint(),
            settings: self.settings.mark(),
            deferred_checks: transaction.deferred_checks.savepoint(),
            portals: self.portals.mark(),
            signals: transaction.signals.len(),
            modes: transaction.modes,
        });
        Ok(())
    }

    fn release_savepoint(&mut self, name: &str) -> Result<()> {
        let transaction = &mut self.transaction;
        transaction.require_explicit_block("RELEASE SAVEPOINT")?;
        let position = transaction.find_savepoint(name)?;
        // READ ONLY lasts no longer than the savepoint that it was set under.
        transaction.modes = transaction.savepoints[position].modes;
        transaction.savepoints.truncate(position);
        Ok(())
    }

    fn roll_back_to(&mut self, name: &str) -> Result<()> {
        self.transaction.require_explicit_block("ROLLBACK TO SAVEPOINT")?;
        let position = self.transaction.find_savepoint(name)?;
        self.transaction.savepoints.truncate(position + 1);
        self.roll_back_to_newest_savepoint()
    }
}
