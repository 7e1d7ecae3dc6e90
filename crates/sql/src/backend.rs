//! Each connection as the others see it, and the list of them all.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::{Condvar, Mutex};
use spatedb_catalog::{Database, Role};
use spatedb_engine::SessionHandle;
use spatedb_engine::waits::{self, ThreadWaits};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Oid, datetime};

use crate::client::TransactionStatus;
use crate::login::Encryption;
use crate::notify::Inbox;
use crate::statistics::ConnectionCounts;

/// As much of a statement as `pg_stat_activity` shows.
const SHOWN_BYTES: usize = 1023;

/// Gets the attention of a connection that is waiting for its client.
pub trait Waker: Send + Sync {
    /// It has notifications to pass on.
    fn wake(&self);

    /// Its paused statement can go on. Others may be queued behind it for the same row, so it should be served first.
    fn wake_first(&self) {
        self.wake();
    }

    /// It has been terminated.
    fn hang_up(&self);

    /// The same for connections that take turns on one thread, and below the number of cores.
    ///
    /// It may change, and only speed depends on it.
    fn neighbourhood(&self) -> usize {
        0
    }
}

/// Its connection writes it for every statement, so it shares no cache line with another.
#[repr(align(128))]
pub struct Backend {
    pub session: SessionHandle,
    pub secret: u32,
    /// Those of the ledger under which it logged in, and is served throughout.
    pub waits: Arc<ThreadWaits>,
    pub counts: ConnectionCounts,
    pub waker: Arc<dyn Waker>,
    pub address: Option<SocketAddr>,
    pub encryption: Option<Encryption>,
    pub started_at: i64,
    /// Set when the configuration has been reloaded, until the connection has caught up.
    pub reload_due: AtomicBool,
    pub activity: Mutex<Activity>,
    pub inbox: Mutex<Inbox>,
}

#[derive(Clone, Default)]
pub struct Activity {
    pub database: Oid,
    pub role: Oid,
    pub application: String,
    /// `None` while a statement runs.
    pub waiting_in: Option<TransactionStatus>,
    pub changed_at: i64,
    pub transaction_start: Option<i64>,
    pub statement_start: Option<i64>,
    pub statement: String,
    pub copy: Option<spatedb_copy::Progress>,
    /// Until `changed_at`.
    pub active_micros: u64,
    pub idle_in_transaction_micros: u64,
}

impl Activity {
    #[inline]
    fn enter(&mut self, waiting_in: Option<TransactionStatus>, now: i64) {
        let lasted = (now - std::mem::replace(&mut self.changed_at, now)).max(0).cast_unsigned();
        match std::mem::replace(&mut self.waiting_in, waiting_in) {
            None => self.active_micros += lasted,
            Some(TransactionStatus::Idle) => {}
            Some(_) => self.idle_in_transaction_micros += lasted,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConnectionState {
    Active,
    Idle,
    IdleInTransaction,
    IdleInFailedTransaction,
}

impl ConnectionState {
    pub const ALL: [Self; 4] = [Self::Active, Self::Idle, Self::IdleInTransaction, Self::IdleInFailedTransaction];

    /// As in `pg_stat_activity`.
    pub fn name(self) -> &'static str {
        ["active", "idle", "idle in transaction", "idle in transaction (aborted)"][self as usize]
    }
}

impl Backend {
    pub fn new(session: SessionHandle, waker: Arc<dyn Waker>, address: Option<SocketAddr>) -> Self {
        // The standard library keys its hasher from the system's random source.
        let secret = RandomState::new().hash_one(session.id()) as u32;
        let started_at = datetime::now();
        Self {
            session,
            secret,
            waits: waits::this_thread(),
            counts: ConnectionCounts::new(waits::this_thread()),
            waker,
            address,
            encryption: None,
            started_at,
            reload_due: AtomicBool::new(false),
            activity: Mutex::new(Activity { changed_at: started_at, ..Activity::default() }),
            inbox: Mutex::default(),
        }
    }

    pub fn id(&self) -> u32 {
        self.session.id()
    }

    pub fn terminate(&self) {
        self.session.terminate();
        self.waker.hang_up();
    }

    pub fn state(&self, activity: &Activity) -> ConnectionState {
        match activity.waiting_in {
            // A statement is over as far as the session knows, while its reply still waits for the log.
            Some(_) if self.waits.blocked_on().is_some() => ConnectionState::Active,
            None => ConnectionState::Active,
            Some(TransactionStatus::Idle) => ConnectionState::Idle,
            Some(TransactionStatus::Open) => ConnectionState::IdleInTransaction,
            Some(TransactionStatus::Failed) => ConnectionState::IdleInFailedTransaction,
        }
    }

    pub fn show_running(&self, statement: &str, now: i64, transaction_start: i64) {
        let mut activity = self.activity.lock();
        activity.enter(None, now);
        (activity.statement_start, activity.transaction_start) = (Some(now), Some(transaction_start));
        activity.statement.clear();
        activity.statement.push_str(&statement[..statement.floor_char_boundary(SHOWN_BYTES)]);
    }

    pub fn show_waiting(&self, status: TransactionStatus) {
        let mut activity = self.activity.lock();
        if activity.waiting_in != Some(status) {
            activity.enter(Some(status), datetime::now());
        }
        if status == TransactionStatus::Idle {
            activity.transaction_start = None;
        }
    }
}

pub struct Backends {
    limit: usize,
    list: Mutex<List>,
    left: Condvar,
}

#[derive(Default)]
struct List {
    by_id: BTreeMap<u32, Arc<Backend>>,
    closed: bool,
}

/// Keeps a backend in the list.
pub struct Admission {
    backends: Arc<Backends>,
    pub backend: Arc<Backend>,
}

impl Backends {
    pub fn new(limit: usize) -> Self {
        Self { limit, list: Mutex::default(), left: Condvar::new() }
    }

    pub fn vacancies(&self) -> usize {
        self.limit - self.list.lock().by_id.len()
    }

    pub fn admit(self: &Arc<Self>, backend: Backend) -> Result<Admission> {
        let mut list = self.list.lock();
        if list.closed {
            return Err(Error::new(SqlState::CANNOT_CONNECT_NOW, "the database system is shutting down"));
        }
        if list.by_id.len() >= self.limit {
            return Err(Error::new(SqlState::TOO_MANY_CONNECTIONS, "sorry, too many clients already"));
        }
        let backend = Arc::new(backend);
        list.by_id.insert(backend.id(), Arc::clone(&backend));
        Ok(Admission { backends: Arc::clone(self), backend })
    }

    /// Checks `CONNECTION LIMIT` for a backend that is already counted.
    pub fn check_limits(&self, database: &Database, role: &Role) -> Result<()> {
        let check = |kind, name, limit: i32, counts: &dyn Fn(&Activity) -> bool| {
            let count = || self.all().iter().filter(|backend| counts(&backend.activity.lock())).count();
            if usize::try_from(limit).is_ok_and(|limit| count() > limit) {
                return Err(Error::new(
                    SqlState::TOO_MANY_CONNECTIONS,
                    format!("too many connections for {kind} \"{name}\""),
                ));
            }
            Ok(())
        };
        check("role", &role.name, role.connection_limit, &|activity| activity.role == role.oid)?;
        check("database", &database.name, database.connection_limit, &|activity| activity.database == database.oid)
    }

    pub fn find(&self, id: u32) -> Option<Arc<Backend>> {
        self.list.lock().by_id.get(&id).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Backend>> {
        self.list.lock().by_id.values().cloned().collect()
    }

    /// Admits no more, terminates those that there are, and waits until they have gone.
    pub fn close(&self) {
        let mut list = self.list.lock();
        list.closed = true;
        list.by_id.values().for_each(|backend| backend.terminate());
        self.left.wait_while(&mut list, |list| !list.by_id.is_empty());
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        self.backends.list.lock().by_id.remove(&self.backend.id());
        self.backends.left.notify_all();
    }
}
