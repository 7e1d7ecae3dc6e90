//! The thread that copies the log to the archive.
//!
//! 1. The archive's hold on the log moves only past what the archive has, with its summary. So an archive that is down,
//!    or a crash at any step, costs disk space and nothing else.
//! 2. A run's summary is stored before its first piece, and again after each. A summary therefore never promises a
//!    piece that was not stored, and a piece with no summary means that one was lost.
//! 3. Pieces may overlap: a crash can take the hold back, and a promoted standby finishes its old primary's last run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use spatedb_engine::Engine;
use spatedb_error::{Error, Result};
use spatedb_os::Signal;
use spatedb_storage::{Holder, LogCursor, Lsn, Point, Run};

use super::Archive;
use super::objects::{Piece, Summary};
use crate::time::Time;

/// A piece ends with the batch of records that takes it past this.
const PIECE_BYTES: u64 = 16 << 20;
const TICK: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(10);

/// The counts are since the server started.
#[derive(Clone, Debug, Default)]
pub struct ArchiveStatus {
    pub started_at: Time,
    /// The archive has the log up to here.
    pub archived: Lsn,
    /// It has every commit that was acknowledged by then. `None` until it first has in this run.
    pub complete_until: Option<Time>,
    pub pieces: u64,
    pub last_piece: Option<(String, Time)>,
    pub failures: u64,
    pub last_failure: Option<(Error, Time)>,
    /// Whether the last attempt failed.
    pub is_failing: bool,
}

impl ArchiveStatus {
    /// The time since the archive last had every commit, counted from the server's start at most.
    pub fn lag(&self) -> Duration {
        Duration::from_micros(Time::now().0.saturating_sub(self.complete_until.unwrap_or(self.started_at).0))
    }
}

pub struct Archiver {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<Work>>>,
}

#[derive(Default)]
struct Shared {
    status: Mutex<ArchiveStatus>,
    hurried: AtomicBool,
    stopping: AtomicBool,
    signal: Signal,
}

impl Archiver {
    /// No commit waits longer than `timeout` for its piece to fill.
    pub fn start(engine: Engine, archive: Box<dyn Archive>, timeout: Option<Duration>) -> Result<Self> {
        let storage = engine.storage();
        let archived = match storage.holds().get(&Holder::Archive) {
            Some(held) => *held,
            None => {
                let held = storage.hold_log_from_checkpoint(&Holder::Archive);
                engine.checkpoint().map(|()| held)?
            }
        };
        let shared = Arc::new(Shared { hurried: true.into(), ..Shared::default() });
        *shared.status.lock() = ArchiveStatus { started_at: Time::now(), archived, ..ArchiveStatus::default() };
        let runs = storage.history().runs();
        let run = runs.iter().position(|run| run.end.is_none_or(|end| archived <= end)).unwrap_or_default();
        let work = Work {
            cursor: storage.log_cursor(),
            engine,
            archive,
            shared: shared.clone(),
            run,
            archived,
            summary: None,
        };
        let thread = thread::Builder::new().name("archiver".into()).spawn(move || work.run(timeout));
        Ok(Self { shared, thread: Mutex::new(Some(thread.map_err(|cause| Error::io("start the archiver", &cause))?)) })
    }

    pub fn status(&self) -> ArchiveStatus {
        self.shared.status.lock().clone()
    }

    pub fn hurry(&self) {
        self.shared.hurried.store(true, SeqCst);
        self.shared.signal.wake();
    }

    fn stop(&self) -> Option<Work> {
        self.shared.stopping.store(true, SeqCst);
        self.shared.signal.wake();
        self.thread.lock().take()?.join().ok()
    }

    /// Stops, after one try at archiving all the rest.
    pub fn finish(&self) {
        if let Some(mut work) = self.stop()
            && !work.attempt(true, &|| true)
        {
            tracing::warn!("the log from {} is not archived, and is kept for the next start", work.archived);
        }
    }
}

impl Drop for Archiver {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Work {
    engine: Engine,
    archive: Box<dyn Archive>,
    cursor: LogCursor,
    shared: Arc<Shared>,
    /// Which run of the history is being archived.
    run: usize,
    archived: Lsn,
    /// That run's, once it is known to be in the archive.
    summary: Option<Summary>,
}

impl Work {
    fn run(mut self, timeout: Option<Duration>) -> Self {
        let shared = self.shared.clone();
        let proceed = || !shared.stopping.load(SeqCst);
        let (mut due, mut retry) = (None, None);
        while proceed() {
            let wants_all = shared.hurried.swap(false, SeqCst) || due.is_some_and(|due| due <= Instant::now());
            let has_piece = self.engine.durable_position().0 >= self.archived.0 + self.piece_bytes();
            if !wants_all && (retry.is_some() || !has_piece) {
                shared.signal.park_for(TICK);
            } else if !self.attempt(wants_all, &proceed) {
                retry = Some(retry.map_or(FIRST_RETRY, |pause: Duration| (2 * pause).min(LAST_RETRY)));
                due = retry.map(|pause| Instant::now() + pause);
            } else if wants_all {
                (due, retry) = (timeout.map(|timeout| Instant::now() + timeout), None);
            }
        }
        self
    }

    fn piece_bytes(&self) -> u64 {
        PIECE_BYTES.min(self.engine.config().wal_segment_bytes)
    }

    fn attempt(&mut self, all: bool, proceed: &dyn Fn() -> bool) -> bool {
        let outcome = self.catch_up(all, proceed);
        let mut status = self.shared.status.lock();
        let was_failing = std::mem::replace(&mut status.is_failing, outcome.is_err());
        match outcome {
            Ok(()) if was_failing => tracing::info!("archiving has resumed"),
            Ok(()) => {}
            Err(cause) => {
                if !was_failing || status.last_failure.as_ref().is_some_and(|(last, _)| last.state() != cause.state()) {
                    tracing::warn!("could not archive the log, which is kept until we can: {cause}");
                }
                status.failures += 1;
                status.last_failure = Some((cause, Time::now()));
            }
        }
        !status.is_failing
    }

    /// Archives the earlier runs, and then all of ours or only its full pieces.
    fn catch_up(&mut self, all: bool, proceed: &dyn Fn() -> bool) -> Result<()> {
        let (engine, began) = (self.engine.clone(), Time::now());
        let storage = engine.storage();
        if all {
            storage.flush_log(storage.log_position())?;
        }
        let durable = storage.durable_position();
        while proceed() {
            let run = storage.history().runs()[self.run];
            let until = run.end.unwrap_or(durable);
            let mut summary = self.summary.clone().map_or_else(|| self.enter(run, until), Ok)?;
            let left = until.0 - self.archived.0;
            if left >= self.piece_bytes() || (left > 0 && (all || run.end.is_some())) {
                summary.end = self.store_piece(summary.end.at(self.archived), until)?;
                self.store_summary(summary)?;
            } else if run.end.is_some() {
                (self.run, self.summary) = (self.run + 1, None);
            } else {
                if all {
                    self.store_summary(Summary { complete_until: began, ..summary })?;
                    self.shared.status.lock().complete_until = Some(began);
                }
                break;
            }
        }
        Ok(())
    }

    /// Finds how much of a run the archive has already.
    fn enter(&mut self, run: Run, until: Lsn) -> Result<Summary> {
        let storage = self.engine.storage();
        let (database, from) = (storage.durable_point().database, self.archived.max(run.start));
        let summary = match Summary::fetch(&*self.archive, database, run.id)? {
            Some(found) => {
                if found.end.position < from {
                    tracing::warn!(
                        "the archive lacks the log from {} to {from}: take a new backup",
                        found.end.position
                    );
                }
                found
            }
            None => {
                let end = Point { database, run: run.id, position: from };
                let summary =
                    Summary { end, complete_until: Time::default(), history: storage.history().during(run.id) };
                summary.store(&*self.archive).map(|()| summary)?
            }
        };
        // Another server may have gone further in this run than our history does.
        self.advance(summary.end.position.max(from).min(until));
        Ok(self.summary.insert(summary).clone())
    }

    /// Returns its end.
    fn store_piece(&mut self, start: Point, until: Lsn) -> Result<Point> {
        let (mut records, mut end) = (Vec::new(), start);
        while end.position < until && (records.len() as u64) < self.piece_bytes() {
            let batch = self.cursor.read(end, until)?;
            records.extend_from_slice(batch.bytes());
            end = batch.end();
        }
        let piece = Piece { start, end: end.position };
        piece.store(&*self.archive, &records)?;
        let mut status = self.shared.status.lock();
        status.pieces += 1;
        status.last_piece = Some((piece.name(), Time::now()));
        Ok(end)
    }

    fn store_summary(&mut self, mut summary: Summary) -> Result<()> {
        summary.end.position = summary.end.position.max(self.archived);
        summary.store(&*self.archive)?;
        self.advance(summary.end.position);
        self.summary = Some(summary);
        Ok(())
    }

    fn advance(&mut self, archived: Lsn) {
        self.archived = archived;
        // It fails only if log files were removed by hand, which reading them reports.
        _ = self.engine.storage().hold_log(&Holder::Archive, archived);
        self.shared.status.lock().archived = archived;
    }
}
