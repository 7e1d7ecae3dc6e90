//! Waiting for sockets.
//!
//! Waking a sleeping core takes longer than most statements do. So while input keeps coming soon after it is looked for,
//! the poller stays awake for it, offering the core to any other thread meanwhile. One long silence ends that.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::{Duration, Instant};

use mio::{Events, Poll};

const EVENTS_AT_ONCE: usize = 256;
const SOON: Duration = Duration::from_micros(100);

pub struct Poller {
    poll: Poll,
    events: Events,
    is_brisk: bool,
}

impl Poller {
    pub fn new(poll: Poll) -> Self {
        Self { poll, events: Events::with_capacity(EVENTS_AT_ONCE), is_brisk: false }
    }

    /// What has happened so far.
    pub fn glance(&mut self) -> io::Result<&Events> {
        self.fill(Some(Duration::ZERO))?;
        Ok(&self.events)
    }

    /// It may come back with nothing. It calls `before_sleep` if nothing comes soon.
    pub fn wait(&mut self, before_sleep: impl FnOnce()) -> io::Result<&Events> {
        let began = Instant::now();
        while self.is_brisk && began.elapsed() < SOON {
            if !self.glance()?.is_empty() {
                return Ok(&self.events);
            }
            thread::yield_now();
        }
        before_sleep();
        self.fill(None)?;
        self.is_brisk = began.elapsed() < SOON;
        Ok(&self.events)
    }

    fn fill(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        match self.poll.poll(&mut self.events, timeout) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => Ok(()),
            outcome => outcome,
        }
    }
}
