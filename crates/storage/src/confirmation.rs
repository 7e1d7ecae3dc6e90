//! How far the log is safe from the loss of this server.
//!
//! With a synchronous standby, a commit counts as durable only once it is *confirmed*: on our disk and on the standby's.
//! Whatever waits for durability, or must not pass it, goes by that position. Without one, the two are the same.

use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::time::{Duration, Instant};

use spatedb_error::Result;
use spatedb_os::sync::atomic::{AtomicBool, AtomicU64};
use spatedb_os::{Broadcast, Padded, WaitClass};

use crate::lsn::Lsn;
use crate::storage::Storage;

/// How often a waiter looks whether it should give up.
const PATIENCE: Duration = Duration::from_millis(100);
const NOT_REQUIRED: u64 = u64::MAX;

pub(crate) struct Confirmation {
    position: Padded<AtomicU64>,
    advanced: Broadcast,
    /// A brief wait has run out since the position last moved.
    is_stalled: AtomicBool,
}

impl Default for Confirmation {
    fn default() -> Self {
        Self { position: Padded(NOT_REQUIRED.into()), advanced: Broadcast::default(), is_stalled: false.into() }
    }
}

impl Storage {
    /// Whether standbys are no reason to wait for a position.
    #[inline]
    pub fn standbys_have(&self, position: Lsn) -> bool {
        self.confirmation.position.load(Acquire) >= position.0
    }

    #[inline]
    pub fn confirmed_position(&self) -> Lsn {
        self.log.durable().min(Lsn(self.confirmation.position.load(Acquire)))
    }

    /// Says how far the synchronous standbys have the log, or with `None` that there need be none.
    pub fn confirm(&self, position: Option<Lsn>) {
        let position = position.map_or(NOT_REQUIRED, |position| position.0);
        if self.confirmation.position.swap(position, SeqCst) != position {
            self.confirmation.is_stalled.store(false, SeqCst);
            self.confirmation.advanced.wake_all();
        }
    }

    /// For a thread that waits on behalf of many sessions, and so cannot heed their interrupts. It gives up soon, and
    /// then at once until the standbys move again. Returns whether they have the position.
    pub fn await_standbys_briefly(&self, position: Lsn) -> bool {
        let Confirmation { advanced, is_stalled, .. } = &self.confirmation;
        let wait = || advanced.wait_until(Instant::now() + PATIENCE, || self.standbys_have(position));
        if !self.standbys_have(position) && !is_stalled.load(SeqCst) && !WaitClass::SyncRep.wait(wait) {
            is_stalled.store(true, SeqCst);
        }
        self.standbys_have(position)
    }

    /// Waits until standbys have a position that is durable here, or `proceed` fails.
    pub fn await_standbys(&self, position: Lsn, proceed: impl Fn() -> Result<()>) -> Result<()> {
        WaitClass::SyncRep.wait(|| {
            while !self.confirmation.advanced.wait_until(Instant::now() + PATIENCE, || self.standbys_have(position)) {
                self.health.check().and_then(|()| proceed())?;
            }
            Ok(())
        })
    }

    /// Waits a while for the log to be durable past a position, and returns whether it is. It causes no flush.
    pub fn await_log_past(&self, position: Lsn, patience: Duration) -> bool {
        self.log.flushed.wait_until(Instant::now() + patience, || self.log.durable() > position)
    }
}
