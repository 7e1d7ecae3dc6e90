//! The work that goes on beside the client's: each job runs on a thread that the client provides.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use spatedb_error::Result;
use spatedb_os::sync::thread;

use crate::checkpointer::Client;
use crate::storage::Storage;

/// An asynchronous commit is flushed within two of these while the log is busy, and about `IDLE_TICK` otherwise.
const BUSY_TICK: Duration = Duration::from_millis(10);
const IDLE_TICK: Duration = Duration::from_millis(200);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const SPARE_SEGMENTS: u64 = 2;
/// A log that grows faster than this is written in large pieces, for which filling files with zeros first gains nothing.
const ZERO_FILL_BELOW_BYTES_PER_SECOND: f64 = 48e6;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Job {
    LogWriter,
    LogPreparer,
    Cleaner,
    Checkpointer,
}

impl Job {
    pub const ALL: [Job; 4] = [Self::LogWriter, Self::LogPreparer, Self::Cleaner, Self::Checkpointer];

    pub fn name(self) -> &'static str {
        match self {
            Self::LogWriter => "log writer",
            Self::LogPreparer => "log preparer",
            Self::Cleaner => "page cleaner",
            Self::Checkpointer => "checkpointer",
        }
    }
}

impl Storage {
    /// Does a job until [`Self::stop_jobs`] is called or the storage fails.
    pub fn run(&self, job: Job, client: &dyn Client) {
        let _critical = self.health.critical_section();
        while self.is_running() {
            let outcome = match job {
                Job::LogWriter => self.write_log(),
                Job::LogPreparer => self.prepare_log(),
                Job::Cleaner => self.clean_pages(),
                Job::Checkpointer => self.take_checkpoints(client),
            };
            if let Err(cause) = outcome {
                if self.is_running() {
                    tracing::warn!("{}: {cause}", job.name());
                }
                let retry = Instant::now() + RETRY_AFTER;
                while self.is_running() && Instant::now() < retry {
                    thread::sleep(BUSY_TICK);
                }
            }
        }
    }

    pub fn stop_jobs(&self) {
        self.stopping.store(true, SeqCst);
        for signal in [&self.log.backlog, &self.log_preparer, &self.pool.cleaner, &self.checkpoints.signal] {
            signal.wake();
        }
    }

    pub fn is_running(&self) -> bool {
        !self.stopping.load(SeqCst) && self.health.check().is_ok()
    }

    /// Flushes only what has waited a whole tick, or has piled up. While commits flush often enough it does nothing,
    /// since a needless flush makes the next commit wait for two.
    fn write_log(&self) -> Result<()> {
        let mut tick = BUSY_TICK;
        while self.is_running() {
            let (before, started) = (self.log.position(), Instant::now());
            self.log.backlog.park_for(tick);
            let piled_up = started.elapsed() < tick && self.log.has_backlog();
            if piled_up || self.log.durable() < before {
                self.log.flush(self.log.position())?;
            }
            tick = if self.log.position() == before { (2 * tick).min(IDLE_TICK) } else { BUSY_TICK };
        }
        Ok(())
    }

    fn prepare_log(&self) -> Result<()> {
        while self.is_running() {
            let (before, started) = (self.log.position(), Instant::now());
            let is_calm = || {
                let seconds = started.elapsed().max(IDLE_TICK).as_secs_f64();
                self.is_running()
                    && ((self.log.position().0 - before.0) as f64) < seconds * ZERO_FILL_BELOW_BYTES_PER_SECOND
            };
            self.log_preparer.park_for(IDLE_TICK);
            if is_calm() && self.log.segments.spares(self.log.position()) < SPARE_SEGMENTS {
                self.log.segments.add_spare(is_calm)?;
            }
        }
        Ok(())
    }

    fn clean_pages(&self) -> Result<()> {
        let mut done = 0;
        while self.is_running() {
            self.pool.clean_ahead(&mut done)?;
            self.pool.cleaner.park_until(None);
        }
        Ok(())
    }

    fn take_checkpoints(&self, client: &dyn Client) -> Result<()> {
        while self.is_running() {
            if !self.checkpoint_if_due(client)? {
                self.checkpoints.signal.park_for(IDLE_TICK);
            }
        }
        Ok(())
    }
}
