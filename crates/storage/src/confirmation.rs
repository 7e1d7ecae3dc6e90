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

impl Confirmation {
    /// Past every position if no standby is required.
    #[inline]
    pub fn position(&self) -> Lsn {
        Lsn(self.position.load(Acquire))
    }

    pub fn set(&self, position: Option<Lsn>) {
        let position = position.map_or(NOT_REQUIRED, |position| position.0);
        if self.position.swap(position, SeqCst) != position {
            self.is_stalled.store(false, SeqCst);
            self.advanced.wake_all();
        }
    }

    pub fn wait_briefly(&self, position: Lsn) -> bool {
        let wait = || self.wait_once(position);
        if self.position() < position && !self.is_stalled.load(SeqCst) && !WaitClass::SyncRep.wait(wait) {
            self.is_stalled.store(true, SeqCst);
        }
        self.position() >= position
    }

    pub fn wait(&self, position: Lsn, proceed: impl Fn() -> Result<()>) -> Result<()> {
        WaitClass::SyncRep.wait(|| {
            while !self.wait_once(position) {
                proceed()?;
            }
            Ok(())
        })
    }

    fn wait_once(&self, position: Lsn) -> bool {
        self.advanced.wait_until(Instant::now() + PATIENCE, || self.position() >= position)
    }
}
