//! A transaction's account of its loads in progress.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use spatedb_error::Result;
use spatedb_os::sync::atomic::AtomicBool;
use spatedb_os::{SharedLatch, WaitClass};
use spatedb_storage::{Space, StorageId};

use super::{Savepoint, Txn};
use crate::ids::Command;
use crate::kernel::Kernel;
use crate::serial::Part;

/// What a transaction and the workers of one of its loads share.
pub struct LoadState {
    pub space: Arc<Space>,
    /// Held, shared, across each write. False once the load's pages may have been given away.
    pub open: SharedLatch<bool>,
    pub unsynced: AtomicBool,
    /// The command that its rows carry.
    command: Command,
    /// How many loads the session had begun before it.
    number: usize,
}

impl Txn {
    pub fn begin_load(&mut self, space: &Arc<Space>, command: Command) -> Arc<LoadState> {
        let (open, number) = (SharedLatch::new(WaitClass::Session, true), self.loads_begun);
        let load = Arc::new(LoadState { space: space.clone(), open, unsynced: false.into(), command, number });
        self.loads_begun += 1;
        self.loads.push(load.clone());
        load
    }

    /// Waits for the writes in progress, and makes the load's pages as safe as logged ones.
    pub fn end_load(&mut self, kernel: &Kernel, load: &LoadState) -> Result<()> {
        *load.open.write() = false;
        self.loads.retain(|other| other.number != load.number);
        if load.unsynced.swap(false, SeqCst) {
            kernel.storage.sync_runs(&load.space)?;
        }
        self.record_write(kernel, load.space.id(), Part::NewRow)
    }

    /// Stops the loads begun since a savepoint, waiting for the writes in progress.
    pub fn abandon_loads(&mut self, since: &Savepoint) {
        self.loads.extract_if(.., |load| load.number >= since.loads).for_each(|load| *load.open.write() = false);
    }

    /// The commands that are still loading a heap.
    #[inline]
    pub fn loading(&self, heap: StorageId) -> impl Iterator<Item = Command> {
        self.loads.iter().filter(move |load| load.space.id() == heap).map(|load| load.command)
    }
}
