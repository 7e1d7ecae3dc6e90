//! Says what is going on, and notices a request to stop.

use std::io::{IsTerminal, Write, stderr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;
use spatedb_error::{Error, Result, SqlState};

pub struct Progress {
    start: Instant,
    stage: String,
    is_stopping: Arc<AtomicBool>,
}

impl Progress {
    /// From here on a signal only asks the run to clean up and stop. A second Ctrl-C ends it at once.
    pub fn new() -> Result<Self> {
        let is_stopping = Arc::<AtomicBool>::default();
        let failed = |cause| Error::io("catch signals", &cause);
        flag::register_conditional_default(SIGINT, is_stopping.clone()).map_err(failed)?;
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            flag::register(signal, is_stopping.clone()).map_err(failed)?;
        }
        Ok(Self { start: Instant::now(), stage: "Setting up".to_owned(), is_stopping })
    }

    pub fn begin(&mut self, position: usize, count: usize, title: &str) {
        self.stage = format!("{}/{count} {title}", position + 1);
    }

    /// On a terminal each step replaces the last.
    pub fn step(&self, doing: std::fmt::Arguments) -> Result<()> {
        self.check()?;
        let seconds = self.start.elapsed().as_secs();
        let line = format!("[{}:{:02}] {}: {doing}", seconds / 60, seconds % 60, self.stage);
        self.clear();
        // With wrapping off, so that a narrow terminal has only one line to clear.
        _ = if stderr().is_terminal() {
            write!(stderr(), "\x1b[?7l{line}\x1b[?7h")
        } else {
            writeln!(stderr(), "{line}")
        };
        Ok(())
    }

    pub fn clear(&self) {
        if stderr().is_terminal() {
            _ = write!(stderr(), "\r\x1b[K");
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.is_stopping.load(Relaxed) { Err(Error::new(SqlState::QUERY_CANCELED, "interrupted")) } else { Ok(()) }
    }

    /// Ctrl-C also ends pgbench, whose failure is then not the news.
    pub fn explain(&self, error: Error) -> Error {
        self.check().err().unwrap_or(error)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
