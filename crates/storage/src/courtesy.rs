//! Keeping loads out of the way of commits.
//!
//! A disk serves a commit's few bytes only after the megabytes that are queued before them. So while others commit,
//! loads write and sync in short steps, one at a time, and only when the commits that were waiting have been served.
//! A load that has the server to itself goes at full speed.

use std::sync::atomic::Ordering::Relaxed;

use spatedb_error::Result;
use spatedb_os::sync::atomic::{AtomicU32, AtomicU64};
use spatedb_os::{Latch, Padded, WaitClass};

use crate::config::Config;
use crate::log::Log;
use crate::lsn::Lsn;
use crate::store::Store;

const LONG_STEP_PAGES: usize = 256;
const SHORT_STEP_PAGES: usize = 16;
/// Each time that a load sees a commit wait, it stays careful for so many more steps, up to a limit.
const SHORT_STEPS_EACH: u32 = 16;
const MAX_SHORT_STEPS: u32 = 64;

pub(crate) struct Traffic {
    /// The furthest position that a commit has had to wait for.
    awaited: Padded<AtomicU64>,
    /// Held across each short step's write.
    turn: Latch<()>,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { awaited: Padded::default(), turn: Latch::new(WaitClass::WriteBack, ()) }
    }
}

/// What one load has seen of others' commits. Its writers share it.
pub struct Courtesy {
    seen: AtomicU64,
    short_steps_left: AtomicU32,
}

impl Traffic {
    #[inline]
    pub fn note_wait(&self, position: Lsn) {
        self.awaited.fetch_max(position.0, Relaxed);
    }

    pub fn courtesy(&self) -> Courtesy {
        Courtesy { seen: self.awaited.load(Relaxed).into(), short_steps_left: 0.into() }
    }

    pub fn next_step(&self, courtesy: &Courtesy, config: &Config) -> Step {
        let awaited = self.awaited.load(Relaxed);
        // Commits do not meet loads on the way to a log that has its own disk.
        if courtesy.seen.fetch_max(awaited, Relaxed) < awaited && config.wal_dir.is_none() {
            let left = courtesy.short_steps_left.load(Relaxed);
            courtesy.short_steps_left.store((left + SHORT_STEPS_EACH).min(MAX_SHORT_STEPS), Relaxed);
        }
        match courtesy.short_steps_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) {
            Ok(_) => Step::Short,
            Err(_) => Step::Long,
        }
    }

    pub fn take_step<R>(&self, step: Step, log: &Log, store: &Store, write: impl FnOnce() -> Result<R>) -> Result<R> {
        if step == Step::Long {
            return write();
        }
        let _turn = self.turn.lock();
        log.flush(Lsn(self.awaited.load(Relaxed)))?;
        // A commit's flush would otherwise carry all that has been written since the last.
        write().and_then(|outcome| store.sync().map(|()| outcome))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Long,
    Short,
}

impl Step {
    /// The most that one write carries and one record names.
    pub fn pages(self) -> usize {
        if self == Self::Long { LONG_STEP_PAGES } else { SHORT_STEP_PAGES }
    }
}
