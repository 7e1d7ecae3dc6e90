//! Opening and closing the engine, and its background threads.

use std::sync::Arc;
use std::time::Duration;

use spatedb_error::{Error, Result};
use spatedb_os::sync::thread::{self, JoinHandle};
use spatedb_os::{Disk, Latch, Latencies, Signal, WaitClass};
use spatedb_storage::{CheckpointStats, Config, Job, LogStats, Lsn, PAGE_SIZE, Storage, TempFile};

use crate::btree::BTree;
use crate::cleanup;
use crate::kernel::Kernel;
use crate::lock::LockInfo;
use crate::note::State;
use crate::objects::Object;

const PURGE_WHEN_BUSY: Duration = Duration::from_millis(20);
const PURGE_WHEN_IDLE: Duration = Duration::from_millis(250);
/// A pass looks at every slot, so with thousands of connections it comes less often, and takes as small a share of a core.
const PURGE_PAUSE_PER_SLOT: Duration = Duration::from_micros(40);

#[derive(Clone, Copy, Debug)]
pub struct UndoStats {
    pub bytes: u64,
    /// The position of the oldest snapshot, and the session that holds it.
    pub oldest_snapshot: Option<(Lsn, u32)>,
}

/// A database directory, open. When the last clone and the last session are dropped without [`Engine::shutdown`], it
/// stops as if it had crashed.
#[derive(Clone)]
pub struct Engine {
    pub(super) kernel: Arc<Kernel>,
    threads: Arc<Threads>,
}

struct Threads {
    kernel: Arc<Kernel>,
    handles: Latch<Vec<JoinHandle<()>>>,
    purger: Arc<Signal>,
}

impl Threads {
    fn spawn(&self, name: &str, work: impl FnOnce(&Kernel) + Send + 'static) -> Result<()> {
        let kernel = self.kernel.clone();
        let handle = thread::Builder::new().name(name.into()).spawn(move || work(&kernel));
        self.handles.lock().push(handle.map_err(|cause| Error::io(format_args!("start the {name}"), &cause))?);
        Ok(())
    }

    fn stop(&self) {
        self.kernel.storage.stop_jobs();
        self.purger.wake();
        for handle in self.handles.lock().drain(..) {
            // One that panicked has already stopped the storage.
            let _ = handle.join();
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop();
        self.kernel.storage.close();
    }
}

fn purge_until_stopped(kernel: &Kernel, signal: &Signal) {
    let _critical = kernel.storage.critical_section();
    let mut next_id = kernel.status.next_id();
    while kernel.storage.is_running() {
        kernel.status.prepare_chunk();
        let more = cleanup::purge(kernel, &|| kernel.storage.is_running()).unwrap_or_else(|cause| {
            tracing::warn!("purge: {cause}");
            false
        });
        let is_busy = more || std::mem::replace(&mut next_id, kernel.status.next_id()) != next_id;
        let when_busy = (PURGE_PAUSE_PER_SLOT * kernel.slots.count()).clamp(PURGE_WHEN_BUSY, PURGE_WHEN_IDLE);
        signal.park_for(if is_busy { when_busy } else { PURGE_WHEN_IDLE });
    }
}

impl Engine {
    /// Creates the directory if need be, locks it, recovers, and starts the background threads. Refuses a directory that
    /// is in use, or holds something else.
    pub fn open(disk: Arc<dyn Disk>, config: Config) -> Result<Engine> {
        let mut state = State::new();
        let storage = Storage::open(disk, config, &mut state)?;
        let kernel = Arc::new(Kernel::new(storage, &state)?);
        cleanup::finish_recovery(&kernel, state)?;

        let purger = Arc::<Signal>::default();
        let handles = Latch::new(WaitClass::Sessions, Vec::new());
        let threads = Threads { kernel: kernel.clone(), handles, purger: purger.clone() };
        for job in Job::ALL {
            threads.spawn(job.name(), move |kernel| kernel.storage.run(job, kernel))?;
        }
        threads.spawn("purger", move |kernel| purge_until_stopped(kernel, &purger))?;
        Ok(Self { kernel, threads: Arc::new(threads) })
    }

    pub fn config(&self) -> &Config {
        self.kernel.storage.config()
    }

    /// Called once if a sync fails. The server must exit at once.
    pub fn on_failure(&self, handler: impl Fn(&Error) + Send + Sync + 'static) {
        self.kernel.storage.on_failure(handler);
    }

    /// Checkpoints and stops. Drop the sessions first: if any is left, unlogged tables are emptied as by a crash.
    pub fn shutdown(&self) -> Result<()> {
        let kernel = &*self.kernel;
        self.threads.stop();
        let outcome = if kernel.slots.iter().any(|slot| slot.session() != 0) {
            kernel.storage.checkpoint(kernel)
        } else {
            self.purge().and_then(|()| kernel.storage.last_checkpoint(kernel))
        };
        kernel.storage.close();
        outcome
    }

    pub fn checkpoint(&self) -> Result<()> {
        self.kernel.storage.checkpoint(&*self.kernel)
    }

    pub fn checkpoint_stats(&self) -> CheckpointStats {
        self.kernel.storage.checkpoint_stats()
    }

    /// Removes now whatever no snapshot can see.
    pub fn purge(&self) -> Result<()> {
        self.kernel.storage.flush_log(self.log_position())?;
        cleanup::purge(&self.kernel, &|| true).map(drop)
    }

    /// Checks the page map, every stored page's checksum, and every B-tree's structure and order, and reports each fault.
    /// Returns how many pages it read. No session may write meanwhile.
    pub fn verify(&self, report: &mut dyn FnMut(Error)) -> Result<u64> {
        let kernel = &*self.kernel;
        self.purge()?;
        for object in kernel.objects() {
            let Object::Tree(tree) = object else { continue };
            BTree { kernel, tree: &tree }.verify().map_or_else(&mut *report, drop);
        }
        kernel.storage.verify(report)
    }

    pub fn log_position(&self) -> Lsn {
        self.kernel.storage.log_position()
    }

    pub fn durable_position(&self) -> Lsn {
        self.kernel.storage.durable_position()
    }

    pub fn log_stats(&self) -> LogStats {
        self.kernel.storage.log_stats()
    }

    /// How long the commits that wrote have taken, until their clients could be told.
    pub fn commit_latencies(&self) -> Latencies {
        let mut sum = Latencies::default();
        self.kernel.slots.iter().for_each(|slot| sum += &slot.commit_latency);
        sum
    }

    pub fn undo_stats(&self) -> UndoStats {
        let pages: u64 = self.kernel.undo.iter().map(|space| u64::from(space.pages_in_use())).sum();
        let snapshots = self.kernel.slots.iter().filter_map(|slot| Some((slot.oldest_pin()?, slot.session())));
        UndoStats { bytes: pages * PAGE_SIZE as u64, oldest_snapshot: snapshots.min() }
    }

    /// The locks on relations, objects and advisory keys.
    pub fn locks(&self) -> Vec<LockInfo> {
        self.kernel.locks.tables.list(&self.kernel.slots)
    }

    /// A scratch file, removed on drop.
    pub fn temp_file(&self) -> Result<TempFile> {
        self.kernel.storage.temp_file()
    }
}
