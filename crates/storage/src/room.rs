//! Admission: making sure, before a change, that there is disk space for it and that checkpoints are keeping up.
//!
//! We keep disk space allocated for every dirty page, a margin of slots, and some log. An ordinary change is refused
//! when that cannot be had twice over, which leaves room for what must not be refused: commits, rollback, purge, DROP,
//! and the checkpoint that turns their work into free space.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use spatedb_error::{Result, SqlState};
use spatedb_os::WaitClass;
use spatedb_os::sync::thread;

use crate::checkpointer::Client;
use crate::lsn::Lsn;
use crate::storage::Storage;

/// The share of `max_wal_size` past which writers are slowed, more as the log nears the whole.
const THROTTLE_FROM: f64 = 0.85;
const LONGEST_DELAY: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Need {
    /// A change of a few pages.
    Ordinary,
    /// So many new pages.
    Pages(u32),
    /// A change that is on the way to freeing space, but that a client could also repeat without end. It may use half of
    /// what ordinary changes leave.
    Favoured,
    /// A change that a full disk must not stop.
    Essential,
}

impl Need {
    /// How much must stay free after the change.
    #[inline]
    fn half_margins(self) -> u8 {
        match self {
            Self::Ordinary | Self::Pages(_) => 4,
            Self::Favoured => 3,
            Self::Essential => 2,
        }
    }
}

impl Storage {
    /// Call it before each change, with no latch held. Fails with 53100 if the disk is full, and may sleep.
    #[inline]
    pub fn make_room(&self, client: &dyn Client, need: Need) -> Result<()> {
        self.health.check()?;
        let position = self.log.position();
        let calm = position < self.checkpoints.attention();
        if calm && self.log.segments.is_ready(self.log_wanted(need)) && !self.lacks_slots(need) {
            return Ok(());
        }
        self.make_room_slowly(client, need)
    }

    /// Enough for a checkpoint's map pages and manifest, and for the changes in progress.
    pub(crate) fn slot_margin(&self) -> i64 {
        128 + self.space_count.load(Relaxed) as i64 + self.checkpoints.map_pages()
    }

    #[inline]
    pub(crate) fn slots_wanted(&self, need: Need) -> i64 {
        let pages = if let Need::Pages(count) = need { count.into() } else { 0 };
        self.slot_margin() * i64::from(need.half_margins()) / 2 + pages
    }

    #[inline]
    fn lacks_slots(&self, need: Need) -> bool {
        self.pool.store.spare() < self.slots_wanted(need)
    }

    /// The log's margin is a quarter of a segment.
    #[inline]
    fn log_wanted(&self, need: Need) -> Lsn {
        Lsn(self.log.position().0 + self.log.segments.segment_bytes / 8 * u64::from(need.half_margins()))
    }

    #[cold]
    fn make_room_slowly(&self, client: &dyn Client, need: Need) -> Result<()> {
        self.keep_pace_with_checkpoints(client)?;
        let mut outcome = self.allocate(need);
        if outcome.as_ref().is_err_and(|cause| cause.state() == SqlState::DISK_FULL) {
            // Asked only after the running checkpoint, since what that is about to free is no longer counted anywhere.
            outcome = self.checkpoint_if(client, || self.checkpoint_would_free()).and_then(|()| self.allocate(need));
        }
        if need == Need::Essential { self.health.check() } else { outcome }
    }

    fn allocate(&self, need: Need) -> Result<()> {
        if !self.log.segments.is_ready(self.log_wanted(need)) {
            self.log.segments.prepare(self.log.durable(), self.log_wanted(need))?;
        }
        self.pool.store.grow_while(matches!(need, Need::Pages(_)), || self.lacks_slots(need))
    }

    fn checkpoint_would_free(&self) -> bool {
        let segment_of = |position: Lsn| self.log.segments.locate(position.0).0;
        let needed = self.retention.lock().oldest(self.log_kept_from(self.log.position()));
        segment_of(self.log.segments.start()) < segment_of(needed)
            || self.pool.store.with_slots(|slots| slots.retired_count()) > 0
    }

    fn keep_pace_with_checkpoints(&self, client: &dyn Client) -> Result<()> {
        // A checkpoint may pass the position between the two loads.
        let fullness =
            || self.log.position().0.saturating_sub(self.checkpoints.redo().0) as f64 / self.log_budget() as f64;
        self.checkpoints.note_log_growth(self.log.position(), self.log_budget(), THROTTLE_FROM);
        let excess = (fullness() - THROTTLE_FROM) / (1.0 - THROTTLE_FROM);
        if excess >= 1.0 {
            // The limit holds even when no background job runs, as in recovery. On a full disk the caller decides.
            let _ = WaitClass::Throttle.wait(|| self.checkpoint_if(client, || fullness() >= 1.0));
        } else if excess > 0.0 {
            WaitClass::Throttle.wait(|| thread::sleep(LONGEST_DELAY.mul_f64(excess.powi(3))));
        }
        self.health.check()
    }

    /// How much log may follow the redo position.
    pub(crate) fn log_budget(&self) -> u64 {
        self.config.max_wal_bytes.max(2 * self.log.segments.segment_bytes)
    }
}
