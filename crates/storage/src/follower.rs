//! A directory whose log is a copy of another's: recovery that does not end. Standbys and restores are both this.
//!
//! 1. A record is appended only if it passes its checksum for our database, run and position, and names no slot. So
//!    the log is a prefix of one history, with every load in it.
//! 2. `append` returns once the records are durable. A thread of ours then redoes them, at most a bounded way behind.
//! 3. Checkpoints are the primary's kind, but their redo position is where that thread has come to. After a crash the
//!    directory recovers as any does, and goes on from the end of its log. Nothing is rolled back until it is opened
//!    as a primary.
//! 4. Where the primary began a new run, we do as it did: recover, and take a checkpoint at the new start. Recovery
//!    therefore never crosses from one run to another.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::sync::atomic::AtomicU64;
use spatedb_os::sync::thread::{self, JoinHandle};
use spatedb_os::{Broadcast, Disk, Latch, WaitClass};

use crate::background::Job;
use crate::checkpointer::Client;
use crate::config::Config;
use crate::history::{Point, RunId};
use crate::log::Records;
use crate::lsn::Lsn;
use crate::recovery::{Opening, Replay, redo};
use crate::retention::Holder;
use crate::role::Role;
use crate::room::Need;
use crate::storage::Storage;

/// The most log that waits in memory to be redone.
const QUEUE_BYTES: u64 = 64 << 20;
const TICK: Duration = Duration::from_millis(100);

/// The client's state, kept up to date by its notes alone.
pub trait Ledger: Replay + Send {
    /// As [`Client::save`].
    fn save(&self) -> Vec<u8>;
}

pub struct Follower {
    disk: Arc<dyn Disk>,
    new_ledger: fn() -> Box<dyn Ledger>,
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

struct Shared {
    storage: Storage,
    /// Held while a batch of records is redone.
    ledger: Latch<Box<dyn Ledger>>,
    queue: Latch<VecDeque<Records>>,
    replayed: AtomicU64,
    /// The queue has grown, or `replayed` has.
    progress: Broadcast,
}

impl Follower {
    /// Locks the directory and recovers it. It keeps its role until [`Self::assume`] gives it another.
    pub fn open(disk: Arc<dyn Disk>, config: Config, new_ledger: fn() -> Box<dyn Ledger>) -> Result<Self> {
        Self::open_as(disk, config, new_ledger, Opening::Follow)
    }

    fn open_as(
        disk: Arc<dyn Disk>,
        config: Config,
        new_ledger: fn() -> Box<dyn Ledger>,
        opening: Opening,
    ) -> Result<Self> {
        let mut ledger = new_ledger();
        let storage = Storage::open_as(disk.clone(), config, &mut *ledger, opening)?;
        let shared = Arc::new(Shared {
            ledger: Latch::new(WaitClass::Replay, ledger),
            queue: Latch::new(WaitClass::Replay, VecDeque::new()),
            replayed: storage.log_position().0.into(),
            progress: Broadcast::default(),
            storage,
        });
        let mut follower = Self { disk, new_ledger, shared, threads: Vec::new() };
        if matches!(opening, Opening::Join(_)) {
            follower.storage().first_checkpoint(&*follower.shared)?;
        }
        for job in [Job::LogPreparer, Job::Cleaner, Job::Checkpointer] {
            follower.spawn(job.name(), move |shared| shared.storage.run(job, shared))?;
        }
        follower.spawn("log replayer", Shared::replay_until_stopped)?;
        Ok(follower)
    }

    fn spawn(&mut self, name: &str, work: impl FnOnce(&Shared) + Send + 'static) -> Result<()> {
        let shared = self.shared.clone();
        let handle = thread::Builder::new().name(name.into()).spawn(move || work(&shared));
        self.threads.push(handle.map_err(|cause| Error::io(format_args!("start the {name}"), &cause))?);
        Ok(())
    }

    fn storage(&self) -> &Storage {
        &self.shared.storage
    }

    /// Fails if the follower has stopped for good, and must be opened again.
    pub fn check_health(&self) -> Result<()> {
        self.storage().check_health()
    }

    /// The end of the log, all of which is durable.
    pub fn point(&self) -> Point {
        self.storage().durable_point()
    }

    pub fn replayed(&self) -> Lsn {
        Lsn(self.shared.replayed.load(SeqCst))
    }

    /// Adds the next records, and returns once they are durable.
    pub fn append(&mut self, records: Records) -> Result<()> {
        let (storage, end) = (self.storage(), self.point());
        if records.start() != end {
            let message =
                format!("log from {} does not continue that which ends at {}", records.start().position, end.position);
            return Err(Error::corrupt(message));
        }
        for record in records.iter() {
            if !record.named_slots()?.is_empty() {
                let message =
                    format!("cannot follow the log past {}, where it lacks the pages of a load", record.start);
                return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message)
                    .detail("The server was running with wal_level = minimal.")
                    .hint("Start from a copy that was made after that."));
            }
        }
        self.await_replay(Lsn(end.position.0.saturating_sub(QUEUE_BYTES.min(storage.log_budget() / 4))))?;
        storage.make_room(&*self.shared, Need::Ordinary)?;
        storage.log.append_copies(&records)?;
        self.shared.queue.lock().push_back(records);
        self.shared.progress.wake_all();
        Ok(())
    }

    fn await_replay(&self, position: Lsn) -> Result<()> {
        while !self.shared.progress.wait_until(Instant::now() + TICK, || self.replayed() >= position) {
            self.check_health()?;
        }
        Ok(())
    }

    /// Goes on with the run that the primary began where our log ends.
    pub fn join(self, run: RunId) -> Result<Self> {
        self.checkpoint()?;
        let (disk, config, new_ledger) = (self.disk.clone(), self.storage().config().clone(), self.new_ledger);
        drop(self);
        Self::open_as(disk, config, new_ledger, Opening::Join(run))
    }

    /// Redoes all the log and takes a checkpoint, so that the next start has nothing to recover.
    pub fn checkpoint(&self) -> Result<()> {
        self.await_replay(self.point().position)?;
        self.storage().checkpoint(&*self.shared)
    }

    /// Takes a checkpoint that gives the directory a role. It owes nothing to the standbys that it may once have had.
    pub fn assume(&self, role: Role) -> Result<()> {
        let standbys = self.storage().holds().into_keys().filter(|holder| *holder != Holder::Archive);
        standbys.for_each(|holder| _ = self.storage().release_log(&holder));
        self.await_replay(self.point().position)?;
        self.storage().with_new_checkpoint(&*self.shared, |published| {
            (published.root.role, published.root.sequence) = (role, published.root.sequence + 1);
            published.control.write(&published.root).map_err(|cause| self.storage().fail(cause))
        })
    }

    /// Keeps the log that the primary has yet to archive, so that we can if we take over. `None` if it has no archive.
    pub fn hold_for_archive(&self, from: Option<Lsn>) {
        let (storage, holder) = (self.storage(), &Holder::Archive);
        let Some(from) = from else {
            storage.release_log(holder);
            return;
        };
        // Our log may begin later than the archive ends.
        let held = storage.holds().get(holder).copied().unwrap_or_else(|| storage.hold_log_from_checkpoint(holder));
        _ = storage.hold_log(holder, from.min(self.point().position).max(held));
    }
}

impl Shared {
    fn replay_until_stopped(&self) {
        let storage = &self.storage;
        let _critical = storage.critical_section();
        // Our own copy: redo may wait for a write-back, behind a checkpoint that is waiting for the list.
        let mut spaces = storage.spaces.read().clone();
        while storage.is_running() {
            self.progress.wait_until(Instant::now() + TICK, || !storage.is_running() || !self.queue.lock().is_empty());
            let Some(records) = self.queue.lock().pop_front() else { continue };
            let mut ledger = self.ledger.lock();
            for record in records.iter() {
                let before = spaces.len();
                if let Err(cause) = redo(&storage.pool, &mut spaces, &mut **ledger, record.end, record.body()) {
                    return drop(storage.fail(cause.context(format!("while redoing the record at {}", record.start))));
                }
                if spaces.len() != before {
                    storage.spaces.write().clone_from(&spaces);
                    storage.space_count.store(spaces.len(), Relaxed);
                }
            }
            self.replayed.store(records.end().position.0, SeqCst);
            drop(ledger);
            self.progress.wake_all();
        }
    }
}

impl Client for Shared {
    fn save(&self) -> Vec<u8> {
        self.ledger.lock().save()
    }

    fn replayed(&self) -> Option<Lsn> {
        Some(Lsn(self.replayed.load(SeqCst)))
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.shared.storage.stop_jobs();
        self.shared.progress.wake_all();
        // One that panicked has already stopped the storage.
        self.threads.drain(..).for_each(|handle| _ = handle.join());
        self.shared.storage.close();
    }
}
