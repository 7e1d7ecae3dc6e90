//! Statements that wait for a row without keeping a thread.
//!
//! On a busy server most lock waits are an `UPDATE`'s, and last a few round trips of the holder's client. Such a
//! statement is set aside whole, and its request returns with nothing sent. The caller makes the same request again when
//! [`Connection::rest`] says so, and does nothing else with the connection meanwhile but end it.

use std::sync::Arc;
use std::task::Wake;
use std::time::Instant;

use spatedb_error::Result;
use spatedb_types::Value;

use crate::backend::Backend;
use crate::connection::Connection;
use crate::plan::{Planned, Running};
use crate::rows::Outcome;

impl Connection {
    /// Promises to ask [`Connection::is_paused`] after each query and each execution.
    pub fn allow_pauses(&mut self) {
        self.may_pause = true;
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.paused.is_some()
    }

    /// Until when a paused statement may be left alone, unless it is woken. `None` if it should go on now.
    pub fn rest(&self) -> Option<Instant> {
        self.engine.rest(Arc::clone(self.backend()).into())
    }

    /// [`Connection::run_plan`] for a statement that is all of its request. `None` if it has paused.
    #[inline]
    pub(crate) fn run_or_pause(&mut self, planned: Arc<Planned>, arguments: &[Value]) -> Result<Option<Outcome>> {
        let running = self.start(planned, arguments)?;
        self.go_on(running)
    }

    #[inline]
    pub(crate) fn go_on(&mut self, mut running: Running) -> Result<Option<Outcome>> {
        if self.may_pause && !running.execution().write_or_pause(self)? {
            self.paused = Some(running);
            return Ok(None);
        }
        self.outcome_of(running).map(Some)
    }
}

impl Wake for Backend {
    fn wake(self: Arc<Self>) {
        self.waker.wake_first();
    }
}
