//! Stopping for good.
//!
//! After a failed sync nobody knows what the disk holds, and a retry can report success for bytes that are gone. So
//! the first such failure is remembered, nothing is written or acknowledged after it, and the next start recovers.

use std::sync::OnceLock;

use spatedb_error::{Error, Result};

type Handler = Box<dyn Fn(&Error) + Send + Sync>;

#[derive(Default)]
pub struct Health {
    stopped: OnceLock<Error>,
    handler: OnceLock<Handler>,
}

impl Health {
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.stopped.get().map_or(Ok(()), |cause| Err(cause.clone()))
    }

    /// Records a failure that cannot be survived, and returns it.
    pub fn fail(&self, cause: Error) -> Error {
        if self.stopped.set(cause.clone()).is_ok() {
            tracing::error!("stopping: {cause}");
            if let Some(handler) = self.handler.get() {
                handler(&cause);
            }
        }
        cause
    }

    /// Stops without there being a failure to report.
    pub fn close(&self, reason: Error) {
        let _ = self.stopped.set(reason);
    }

    pub fn set_handler(&self, handler: Handler) {
        let _ = self.handler.set(handler);
    }

    /// Turns a panic, while the guard lives, into a failure: a half-made change must never reach the disk.
    pub fn critical_section(&self) -> CriticalSection<'_> {
        CriticalSection { health: self, already_panicking: std::thread::panicking() }
    }
}

pub struct CriticalSection<'a> {
    health: &'a Health,
    already_panicking: bool,
}

impl Drop for CriticalSection<'_> {
    #[inline]
    fn drop(&mut self) {
        if std::thread::panicking() && !self.already_panicking {
            self.health.fail(Error::internal("an internal check failed in the middle of a change"));
        }
    }
}
