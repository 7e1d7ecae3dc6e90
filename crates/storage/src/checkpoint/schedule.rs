//! When checkpoints start, how fast they go, and their statistics.
//!
//! A checkpoint starts when its time has come or the log has grown by [`TRIGGER`] of its budget, and paces its writes
//! to end within [`SPREAD`] of the next such interval. So write-back is nearly continuous, and the log stays under the
//! share at which writers are slowed.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use spatedb_os::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};
use spatedb_os::{Latch, Signal, WaitClass};

use super::Published;
use crate::config::Config;
use crate::lsn::Lsn;
use crate::page::PAGE_SIZE;

const TRIGGER: f64 = 0.45;
const SPREAD: f64 = 0.8;

#[derive(Clone, Copy, Default, Debug)]
pub struct CheckpointStats {
    pub timed: u64,
    pub requested: u64,
    pub done: u64,
    pub is_running: bool,
    pub pages_written: u64,
    pub write_time: Duration,
    pub sync_time: Duration,
}

/// Why a checkpoint runs.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    Time,
    /// Much log has been written, or many pages discarded.
    Space,
    Request,
    StartUp,
    ShutDown,
}

pub struct Checkpoints {
    /// Held for the whole of each checkpoint. Taken with no other latch held.
    pub published: Latch<Published>,
    pub stats: Latch<CheckpointStats>,
    /// The published redo position.
    redo: AtomicU64,
    /// The log position from which writers must look at how full the log is.
    attention: AtomicU64,
    /// When and where the newest checkpoint began.
    began: Latch<(Instant, Lsn)>,
    discarded_pages: AtomicU64,
    map_pages: AtomicI64,
    /// How many threads are waiting for a checkpoint, which is then not paced.
    pub impatient: AtomicU32,
    pub signal: Signal,
}

fn share(budget: u64, share: f64) -> u64 {
    (budget as f64 * share) as u64
}

impl Checkpoints {
    pub fn new(published: Published) -> Self {
        let redo = published.root.redo;
        Self {
            published: Latch::new(WaitClass::Checkpoint, published),
            stats: Latch::new(WaitClass::Checkpoint, CheckpointStats::default()),
            redo: redo.0.into(),
            attention: redo.0.into(),
            began: Latch::new(WaitClass::Checkpoint, (Instant::now(), redo)),
            discarded_pages: 0.into(),
            map_pages: 0.into(),
            impatient: 0.into(),
            signal: Signal::default(),
        }
    }

    pub fn redo(&self) -> Lsn {
        Lsn(self.redo.load(Acquire))
    }

    #[inline]
    pub fn attention(&self) -> Lsn {
        Lsn(self.attention.load(Relaxed))
    }

    #[inline]
    pub fn map_pages(&self) -> i64 {
        self.map_pages.load(Relaxed)
    }

    pub fn begin(&self, redo: Lsn) {
        *self.began.lock() = (Instant::now(), redo);
        self.discarded_pages.store(0, Relaxed);
    }

    pub fn publish(&self, redo: Lsn, map_pages: usize) {
        self.redo.store(redo.0, Release);
        self.attention.store(redo.0, Relaxed);
        self.map_pages.store(map_pages as i64, Relaxed);
    }

    /// A writer has passed `attention`: wakes the checkpointer to review its pace, and sets the next such point.
    pub fn note_log_growth(&self, position: Lsn, budget: u64, throttle_from: f64) {
        let throttle = self.redo().0 + share(budget, throttle_from);
        if position >= self.attention() && self.attention().0 < throttle {
            self.attention.store((position.0 + budget / 64).min(throttle), Relaxed);
            self.signal.wake();
        }
    }

    /// Only a checkpoint frees discarded pages' slots, so enough of them bring one on.
    pub fn count_discarded(&self, pages: u32, config: &Config) {
        self.discarded_pages.fetch_add(pages.into(), Relaxed);
        if self.much_is_discarded(config) {
            self.signal.wake();
        }
    }

    fn much_is_discarded(&self, config: &Config) -> bool {
        self.discarded_pages.load(Relaxed) * PAGE_SIZE as u64 >= config.max_wal_bytes
    }

    /// How much of the interval between checkpoints has passed since the newest began: by the clock, and by the log.
    fn elapsed(&self, config: &Config, position: Lsn, budget: u64) -> (f64, f64) {
        let (time, redo) = *self.began.lock();
        let by_log = position.0.saturating_sub(redo.0) as f64 / share(budget, TRIGGER) as f64;
        (time.elapsed().div_duration_f64(config.checkpoint_timeout), by_log)
    }

    pub fn due(&self, config: &Config, position: Lsn, budget: u64) -> Option<Cause> {
        match self.elapsed(config, position, budget) {
            (_, 1.0..) => Some(Cause::Space),
            _ if self.much_is_discarded(config) => Some(Cause::Space),
            (1.0.., _) if position > self.redo() => Some(Cause::Time),
            _ => None,
        }
    }

    /// Whether a checkpoint that has done this share of its writes is ahead of its schedule.
    pub fn is_ahead(&self, done: f64, config: &Config, position: Lsn, budget: u64) -> bool {
        let (by_time, by_log) = self.elapsed(config, position, budget);
        self.impatient.load(Relaxed) == 0 && done * SPREAD > by_time.max(by_log)
    }
}
