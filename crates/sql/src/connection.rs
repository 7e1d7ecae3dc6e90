//! One client's session: its state, its beginning and its end.

use std::cell::Cell;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use spatedb_catalog::Actor;
use spatedb_catalog::{CatalogSession, SearchPath, SequenceValues};
use spatedb_engine::{Session, SessionHandle};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Type, Value, datetime, read_text};

use crate::backend::{Admission, Backend, Waker};
use crate::client::{Client, Failure, Severity, TransactionStatus};
use crate::cluster::Cluster;
use crate::host::TypeCache;
use crate::identity::Roles;
use crate::logging::Finished;
use crate::login::{self, Login};
use crate::plan::Running;
use crate::portal::Portals;
use crate::prepared::Statements;
use crate::settings::{Effective, Settings, Stored};
use crate::statistics::DatabaseFigure;
use crate::transaction::Transaction;

/// Fields are dropped in order: what holds snapshots goes before the engine's session, and the admission, which a
/// shutdown waits for, goes last.
pub struct Connection {
    pub(crate) paused: Option<Running>,
    pub(crate) may_pause: bool,
    pub(crate) portals: Portals,
    pub(crate) statements: Statements,
    pub(crate) transaction: Transaction,
    pub(crate) sequences: SequenceValues,
    pub(crate) catalog: CatalogSession,
    pub(crate) engine: Session,
    pub(crate) roles: Roles,
    pub(crate) settings: Settings,
    /// This and the next three follow `settings`, through [`Connection::apply_settings`].
    pub(crate) effective: Effective,
    pub(crate) identity: Actor,
    pub(crate) search_path: SearchPath,
    /// Rises whenever the same text could come to mean another statement.
    pub(crate) epoch: u64,
    /// What the client was last told of the settings that it follows.
    pub(crate) reported: Vec<Stored>,
    pub(crate) report_due: bool,
    pub(crate) types: TypeCache,
    /// When the running statement arrived. `None` between statements.
    pub(crate) statement_start: Option<i64>,
    /// When it last asked whether tables have changed much since they were sampled.
    pub(crate) drift_checked_at: i64,
    statement_deadline: Option<Instant>,
    pub(crate) finished: Finished,
    /// Set whenever the transaction's time is read, to catch constants such as `'now'`.
    pub(crate) clock_read: Cell<bool>,
    pub(crate) notices: Vec<(Severity, Error)>,
    /// The channels that it listens on.
    pub(crate) channels: Vec<String>,
    pub(crate) server_address: Option<SocketAddr>,
    pub(crate) cluster: Cluster,
    admission: Admission,
}

/// How long a connection may wait for its client.
#[derive(Clone, Copy)]
pub struct IdleLimit {
    pub deadline: Instant,
    state: SqlState,
    name: &'static str,
}

impl IdleLimit {
    pub fn error(self) -> Error {
        Error::new(self.state, format!("terminating connection due to {} timeout", self.name))
    }
}

impl Cluster {
    /// Lets in a client that has proved who it is.
    pub fn connect(&self, login: Login, waker: Arc<dyn Waker>) -> Result<Connection> {
        let mut engine = self.0.engine.session();
        let backend = Backend::new(engine.handle(), waker, login.address);
        let admission = self.0.backends.admit(Backend { encryption: login.encryption.clone(), ..backend })?;
        let role = login::authorize(&self.0.store.shared_catalog(), &login)?;
        let catalog = self.0.store.connect(&mut engine, &login.database)?;
        let settings = self.0.settings.loaded().settings.clone();
        let settings = login::initial_settings(settings, catalog.catalog(), &role, &login)?;
        {
            let mut activity = admission.backend.activity.lock();
            (activity.database, activity.role) = (catalog.catalog().database_oid(), role.oid);
        }
        login::check_entry(catalog.catalog(), &role, &self.0.backends, &settings)?;
        let mut connection = Connection {
            paused: None,
            may_pause: false,
            portals: Portals::default(),
            statements: Statements::default(),
            transaction: Transaction::default(),
            sequences: SequenceValues::default(),
            roles: Roles::new(&role.name, role.oid),
            effective: Effective::new(&settings),
            identity: Actor { current_role: role.oid, session_role: role.oid },
            search_path: SearchPath::new([], role.oid, engine.id()),
            epoch: 0,
            reported: Vec::new(),
            report_due: true,
            types: TypeCache::default(),
            statement_start: None,
            drift_checked_at: 0,
            statement_deadline: None,
            finished: Finished::default(),
            clock_read: Cell::new(false),
            notices: Vec::new(),
            channels: Vec::new(),
            server_address: login.server_address,
            cluster: self.clone(),
            catalog,
            engine,
            settings,
            admission,
        };
        let first_role = connection.settings.get("role").clone();
        connection.check_role_setting("role", Some(first_role.text()))?;
        connection.resolve_identity();
        connection.apply_settings();
        self.statistics().begin_connection(connection.catalog.catalog().database_oid(), connection.backend());
        Ok(connection)
    }
}

impl Connection {
    pub(crate) fn backend(&self) -> &Arc<Backend> {
        &self.admission.backend
    }

    /// The host of an address, as an `inet`.
    pub(crate) fn host_of(&self, address: Option<SocketAddr>) -> Value {
        address.and_then(|address| read_text(&address.ip().to_string(), Type::INET, self).ok()).into()
    }

    pub fn handle(&self) -> SessionHandle {
        self.engine.handle()
    }

    pub fn process_id(&self) -> u32 {
        self.engine.id()
    }

    pub fn cancel_secret(&self) -> u32 {
        self.backend().secret
    }

    pub fn status(&self) -> TransactionStatus {
        self.transaction.status()
    }

    /// Starts the clock for a statement, unless an earlier message of the same statement did.
    pub(crate) fn begin_statement(&mut self, text: &str) {
        if self.statement_start.is_none() {
            self.log_duration();
            if self.backend().reload_due.load(Ordering::Relaxed) {
                self.follow_server_settings();
            }
            let now = datetime::now();
            self.statement_start = Some(now);
            self.begin_transaction();
            self.backend().show_running(text, now, self.transaction.started_at);
            self.arm_timeout();
        }
    }

    pub(crate) fn arm_timeout(&mut self) {
        self.statement_deadline = self.effective.statement_timeout.map(|timeout| Instant::now() + timeout);
        self.enforce_deadlines();
    }

    pub(crate) fn enforce_deadlines(&mut self) {
        self.engine.set_deadline(self.statement_deadline.into_iter().chain(self.transaction.deadline).min());
    }

    /// Locates an error in the statement's text.
    #[cold]
    pub(crate) fn failure(&self, text: &str, error: Error) -> Failure {
        // The engine has one deadline, and takes it for the statement's.
        let expired = self.transaction_limit().filter(|limit| limit.deadline <= Instant::now());
        expired.map_or_else(|| Failure::within(text, error), |limit| limit.error().into())
    }

    pub(crate) fn warn(&mut self, state: SqlState, message: impl Into<String>) {
        self.notices.push((Severity::Warning, Error::new(state, message)));
    }

    #[inline]
    pub(crate) fn send_notices(&mut self, client: &mut dyn Client) -> Result<()> {
        if self.notices.is_empty() {
            return Ok(());
        }
        let wanted = |(severity, _): &(Severity, Error)| *severity >= self.effective.min_messages;
        self.notices.drain(..).filter(wanted).try_for_each(|(severity, notice)| client.notice(severity, &notice))
    }

    /// Tells the client what it must know before its next request: changed settings, and notifications.
    pub fn report(&mut self, client: &mut dyn Client) {
        self.statement_start = None;
        self.backend().show_waiting(self.status());
        if std::mem::take(&mut self.report_due) {
            self.report_settings(client);
        }
        if self.is_listening() {
            self.pass_notifications(client);
        }
    }

    /// Forgets a cancel request that came while there was nothing to cancel.
    pub fn resume(&mut self) {
        self.engine.clear_cancel();
    }

    /// Whether [`Connection::report`] should be called when the connection is woken.
    pub fn is_listening(&self) -> bool {
        !self.channels.is_empty() && self.transaction.is_idle()
    }

    pub fn idle_limit(&self) -> Option<IdleLimit> {
        let (timeout, state, name) = if self.transaction.is_idle() {
            (self.effective.idle_session_timeout, SqlState::IDLE_SESSION_TIMEOUT, "idle-session")
        } else {
            let timeout = self.effective.idle_in_transaction_timeout;
            (timeout, SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT, "idle-in-transaction")
        };
        let idle = timeout.map(|timeout| IdleLimit { deadline: Instant::now() + timeout, state, name });
        idle.into_iter().chain(self.transaction_limit()).min_by_key(|limit| limit.deadline)
    }

    fn transaction_limit(&self) -> Option<IdleLimit> {
        let deadline = self.transaction.deadline?;
        Some(IdleLimit { deadline, state: SqlState::TRANSACTION_TIMEOUT, name: "transaction" })
    }

    /// Gives back the memory that only a busy connection needs.
    pub fn shrink(&mut self) {
        self.statements.shrink();
        self.portals.shrink();
        self.types = TypeCache::default();
    }

    /// Rolls back and lets go of everything, since the connection is about to end, with this error or by the client's wish.
    pub fn abandon(&mut self, cause: Option<&Error>) {
        if let Err(error) = self.clean_up() {
            tracing::warn!("could not clean up after a connection: {error}");
        }
        let ending = cause.map(|cause| match cause.state() {
            SqlState::CONNECTION_FAILURE => DatabaseFigure::SessionsAbandoned,
            SqlState::ADMIN_SHUTDOWN => DatabaseFigure::SessionsKilled,
            _ => DatabaseFigure::SessionsFatal,
        });
        self.cluster.statistics().end_connection(self.process_id(), ending);
    }

    fn clean_up(&mut self) -> Result<()> {
        self.paused = None;
        self.portals.close_all();
        self.roll_back()?;
        self.engine.unlock_all_advisory();
        if self.catalog.has_temporary_schema() {
            self.begin_transaction();
            spatedb_ddl::drop_temporary_objects(self)?;
            self.commit()?;
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stop_listening();
        // Unless it was abandoned in good order, which has done this.
        self.cluster.statistics().end_connection(self.process_id(), Some(DatabaseFigure::SessionsFatal));
    }
}
