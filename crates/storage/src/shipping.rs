//! What the storage offers those who take its log elsewhere: reading it, [holding](crate::retention) it, and
//! [confirming](crate::confirmation) that it has arrived.

use std::time::{Duration, Instant};

use spatedb_error::Result;

use crate::history::{History, Point};
use crate::log::LogCursor;
use crate::lsn::Lsn;
use crate::retention::{Holder, Holds};
use crate::storage::Storage;

impl Storage {
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The end of the durable log.
    pub fn durable_point(&self) -> Point {
        self.opened_at.at(self.log.durable())
    }

    pub fn log_cursor(&self) -> LogCursor {
        self.log.segments.cursor()
    }

    pub fn holds(&self) -> Holds {
        self.retention.lock().holds().clone()
    }

    /// Makes or moves a hold. False if the log there is gone.
    #[must_use]
    pub fn hold_log(&self, holder: &Holder, from: Lsn) -> bool {
        self.retention.lock().hold(holder, from)
    }

    /// Holds all the log that a backup begun from now on could need, and returns where that starts.
    pub fn hold_log_from_checkpoint(&self, holder: &Holder) -> Lsn {
        let mut retention = self.retention.lock();
        let redo = self.checkpoints.redo();
        assert!(retention.hold(holder, redo), "the floor has passed the last checkpoint");
        redo
    }

    /// False if there was no such hold.
    pub fn release_log(&self, holder: &Holder) -> bool {
        self.retention.lock().release(holder)
    }

    /// A checkpoint ends the hold of a standby that is further behind than this.
    pub fn limit_standby_holds(&self, bytes: Option<u64>) {
        self.retention.lock().standby_limit_bytes = bytes.unwrap_or(u64::MAX);
    }

    /// The oldest log that is kept for its own sake, given a checkpoint's redo position.
    pub(crate) fn log_kept_from(&self, redo: Lsn) -> Lsn {
        Lsn(redo.0.saturating_sub(self.config.wal_keep_bytes))
    }

    /// Whether standbys are no reason to wait for a position.
    #[inline]
    pub fn standbys_have(&self, position: Lsn) -> bool {
        self.confirmation.position() >= position
    }

    #[inline]
    pub fn confirmed_position(&self) -> Lsn {
        self.log.durable().min(self.confirmation.position())
    }

    /// Says how far the synchronous standbys have the log, or with `None` that there need be none.
    pub fn confirm(&self, position: Option<Lsn>) {
        self.confirmation.set(position);
    }

    /// For a thread that waits on behalf of many sessions, and so cannot heed their interrupts. It gives up soon, and
    /// then at once until the standbys move again. Returns whether they have the position.
    pub fn await_standbys_briefly(&self, position: Lsn) -> bool {
        self.confirmation.wait_briefly(position)
    }

    /// Waits until standbys have a position that is durable here, or `proceed` fails.
    pub fn await_standbys(&self, position: Lsn, proceed: impl Fn() -> Result<()>) -> Result<()> {
        self.confirmation.wait(position, || self.health.check().and_then(|()| proceed()))
    }

    /// Waits a while for the log to be durable past a position, and returns whether it is. It causes no flush.
    pub fn await_log_past(&self, position: Lsn, patience: Duration) -> bool {
        self.log.flushed.wait_until(Instant::now() + patience, || self.log.durable() > position)
    }
}
