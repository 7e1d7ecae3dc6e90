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

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::mpsc;

    use super::*;

    fn panic_holding(guard: impl Sized) {
        let work = move || {
            let _guard = guard;
            std::panic::resume_unwind(Box::new(()))
        };
        assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
    }

    #[test]
    fn a_panic_stops_everything_only_in_the_middle_of_a_change() {
        struct Rollback<'a>(&'a Health);
        impl Drop for Rollback<'_> {
            fn drop(&mut self) {
                drop(self.0.critical_section());
            }
        }
        let (health, (report, reports)) = (Health::default(), mpsc::channel());
        health.set_handler(Box::new(move |cause| report.send(cause.clone()).unwrap()));

        panic_holding(Rollback(&health));
        assert_eq!(health.check(), Ok(()));
        panic_holding(health.critical_section());
        assert_eq!(health.check(), Err(reports.try_recv().unwrap()));
    }
}
