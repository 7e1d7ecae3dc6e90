//! Logging slow statements and long waits for locks.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use spatedb_catalog::Role;
use spatedb_engine::{LongWait, LongWaitObserver};
use spatedb_types::datetime;

use crate::connection::Connection;

/// The log takes no more of a statement than this.
const LOGGED_BYTES: usize = 8192;

/// Whatever follows one of these may be a credential: in `ALTER ROLE`, a connection string or a URL.
const OMENS: [&str; 3] = ["password", "secret", "://"];

/// The last statement, if its duration has yet to be judged.
#[derive(Default)]
pub struct Finished {
    started_at: Option<i64>,
    text: String,
}

/// Works on text rather than tokens, so that it cannot be misled by quoting or by a statement that is cut short.
fn loggable(statement: &str) -> Cow<'_, str> {
    let head = &statement[..statement.floor_char_boundary(LOGGED_BYTES)];
    let lower = head.to_ascii_lowercase();
    match OMENS.iter().filter_map(|omen| Some(lower.find(omen)? + omen.len())).min() {
        Some(end) => format!("{} [rest withheld]", &head[..end]).into(),
        None if head.len() < statement.len() => format!("{head} [truncated]").into(),
        None => statement.into(),
    }
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

impl Connection {
    /// The role that logged in, and the database.
    fn log_names(&self) -> (String, String) {
        let (catalog, role) = (self.catalog.catalog(), self.backend().activity.lock().role);
        (catalog.get::<Role>(role).map(|role| role.name.clone()).unwrap_or_default(), catalog.database().name.clone())
    }

    /// Call it when a statement has succeeded.
    #[inline]
    pub(crate) fn finish_statement(&mut self, statement: &str) {
        if self.effective.log_min_duration.is_some() {
            self.finished.started_at = self.statement_start;
            self.finished.text.clear();
            // One byte more than is logged, to know that it was cut.
            self.finished.text.push_str(&statement[..statement.ceil_char_boundary(LOGGED_BYTES + 1)]);
        }
    }

    /// Call it once a reply has been sent. Until then a statement may still be waiting for its commit's flush, and a
    /// slow commit is what one most wants to find.
    #[inline]
    pub fn log_duration(&mut self) {
        if let Some(start) = self.finished.started_at.take() {
            self.log_if_slow(Duration::from_micros((datetime::now() - start).max(0).cast_unsigned()));
        }
    }

    fn log_if_slow(&self, duration: Duration) {
        if self.effective.log_min_duration.is_some_and(|least| duration >= least) {
            let ((user, dbname), statement) = (self.log_names(), &*loggable(&self.finished.text));
            let pid = self.process_id();
            tracing::info!(pid, user, dbname, statement, "duration: {:.3} ms", milliseconds(duration));
        }
    }

    pub(crate) fn lock_wait_logger(&self) -> LongWaitObserver {
        let ((user, dbname), backend) = (self.log_names(), Arc::downgrade(self.backend()));
        Arc::new(move |news| {
            let Some(backend) = backend.upgrade() else { return };
            let (verb, wanted, lasted, blockers) = match news {
                LongWait::Continues(wait, lasted) => ("still waiting for", wait.wanted, lasted, Some(&wait.blockers)),
                LongWait::Ended(wanted, lasted) => ("acquired", wanted, lasted, None),
            };
            let blocked_by = blockers.map(|ids| ids.iter().map(u32::to_string).collect::<Vec<_>>().join(", "));
            let (pid, statement) = (backend.id(), loggable(&backend.activity.lock().statement).into_owned());
            let ms = milliseconds(lasted);
            tracing::info!(pid, user, dbname, blocked_by, statement, "process {pid} {verb} {wanted} after {ms:.3} ms");
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_withheld_and_long_statements_cut() {
        assert_eq!(loggable("SELECT 'é'"), "SELECT 'é'");
        assert_eq!(loggable("ALTER ROLE é PassWord/**/$$x$$"), "ALTER ROLE é PassWord [rest withheld]");
        assert_eq!(loggable("SET a.b = 's3://key:x@host'"), "SET a.b = 's3:// [rest withheld]");
        assert_eq!(loggable(&"é".repeat(LOGGED_BYTES)), "é".repeat(LOGGED_BYTES / 2) + " [truncated]");
    }
}
