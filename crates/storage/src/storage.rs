//! The parts of the storage, and its list of spaces.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::sync::atomic::{AtomicBool, AtomicUsize};
use spatedb_os::{DirectoryLock, Latch, SharedLatch, Signal, WaitClass};

use crate::checkpoint::Checkpoints;
use crate::config::Config;
use crate::confirmation::Confirmation;
use crate::courtesy::{Courtesy, Traffic};
use crate::directory::{TempDir, TempFile};
use crate::health::Health;
use crate::history::{History, Point};
use crate::log::{Log, LogStats};
use crate::lsn::Lsn;
use crate::pool::{PageMut, PageRef, Pool};
use crate::record::Entry;
use crate::retention::Retention;
use crate::space::{Persistence, Space, Spaces, StorageId};

pub struct Storage {
    pub(crate) config: Config,
    pub(crate) health: Arc<Health>,
    pub(crate) log: Log,
    pub(crate) pool: Pool,
    pub(crate) spaces: SharedLatch<Spaces>,
    pub(crate) space_count: AtomicUsize,
    /// Held, shared, from logging a change that no page latch covers until it is made. A checkpoint takes it to choose
    /// its redo position, so such a change is either in its map or replayed. Taken with no page latched.
    pub(crate) gate: SharedLatch<()>,
    pub(crate) checkpoints: Checkpoints,
    pub(crate) history: History,
    /// Where this process began to write the log.
    pub(crate) opened_at: Point,
    pub(crate) retention: Latch<Retention>,
    pub(crate) confirmation: Confirmation,
    pub(crate) traffic: Traffic,
    pub(crate) stopping: AtomicBool,
    pub(crate) log_preparer: Signal,
    pub(crate) temp: TempDir,
    pub(crate) locks: Latch<Vec<DirectoryLock>>,
}

impl Storage {
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Fails if the storage has.
    #[inline]
    pub fn check_health(&self) -> Result<()> {
        self.health.check()
    }

    /// Stops all writing for good, and returns the cause.
    pub fn fail(&self, cause: Error) -> Error {
        self.health.fail(cause)
    }

    /// While the guard lives, a panic is such a failure.
    pub fn critical_section(&self) -> impl Sized {
        self.health.critical_section()
    }

    /// Sets what is called, once, when the storage fails.
    pub fn on_failure(&self, handler: impl Fn(&Error) + Send + Sync + 'static) {
        self.health.set_handler(Box::new(handler));
    }

    /// Ends all writing and unlocks the directory. The background jobs must have returned.
    pub fn close(&self) {
        self.stopping.store(true, SeqCst);
        self.health.close(Error::new(SqlState::ADMIN_SHUTDOWN, "the database system is shut down"));
        self.locks.lock().clear();
    }

    /// The end of the last record to have been given its place.
    #[inline]
    pub fn log_position(&self) -> Lsn {
        self.log.position()
    }

    #[inline]
    pub fn durable_position(&self) -> Lsn {
        self.log.durable()
    }

    /// Returns once the log is durable up to a position.
    #[inline]
    pub fn flush_log(&self, position: Lsn) -> Result<()> {
        if self.log.durable() >= position {
            return Ok(());
        }
        self.traffic.note_wait(position);
        self.log.flush(position)
    }

    /// For a load that is about to begin.
    pub fn courtesy(&self) -> Courtesy {
        self.traffic.courtesy()
    }

    pub fn log_stats(&self) -> LogStats {
        self.log.stats()
    }

    pub fn temp_file(&self) -> Result<TempFile> {
        self.temp.create_file()
    }

    /// `None` if the page is absent.
    #[inline]
    pub fn read(&self, space: &Arc<Space>, page: u32) -> Result<Option<PageRef<'_>>> {
        self.pool.read(space, page)
    }

    /// `None` if the page is absent.
    #[inline]
    pub fn write(&self, space: &Arc<Space>, page: u32) -> Result<Option<PageMut<'_>>> {
        self.pool.write(space, page)
    }

    /// Whether another thread has the page latched to change it, as of a moment ago.
    #[inline]
    pub fn is_being_written(&self, space: &Space, page: u32) -> bool {
        self.pool.is_being_written(space, page)
    }

    /// Latches a reserved page, which stays absent unless it is given an `Init` or an `Image`.
    pub fn create(&self, space: &Arc<Space>, page: u32) -> Result<PageMut<'_>> {
        self.pool.claim(space, page)
    }

    pub fn spaces(&self) -> Vec<Arc<Space>> {
        self.spaces.read().values().cloned().collect()
    }

    pub fn create_space(&self, id: StorageId, kind: u8, persistence: Persistence) -> Arc<Space> {
        let space = Arc::new(Space::new(id, kind, persistence));
        let _gate = self.gate.read();
        self.log_entry(&Entry::CreateSpace { space: id, kind, persistence });
        let replaced = self.spaces.write().insert(id, space.clone());
        assert!(replaced.is_none(), "storage {} was created twice", id.0);
        self.space_count.fetch_add(1, Relaxed);
        space
    }

    /// Removes a space, if it exists, with all its pages.
    pub fn drop_space(&self, id: StorageId) -> Result<()> {
        let gate = self.gate.read();
        let mut spaces = self.spaces.write();
        let Some(space) = spaces.remove(&id) else { return Ok(()) };
        self.log_entry(&Entry::DropSpace { space: id });
        drop((spaces, gate));
        self.space_count.fetch_sub(1, Relaxed);
        self.checkpoints.count_discarded(space.end(), &self.config);
        self.pool.discard(&space, 0..space.end())
    }
}

pub(crate) fn directory_latch<T>(value: T) -> SharedLatch<T> {
    SharedLatch::new(WaitClass::Directory, value)
}
