//! Waiting for sockets.
//!
//! Waking a sleeping core takes longer than most statements do, and far longer on a virtual machine with a busy host. So
//! the poller of a busy loop stays awake for a moment, offering the core to any other thread meanwhile. It also stays
//! awake through a quick flush of the log, since the clients that wait for it will then send more. One lull ends all that.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::{Duration, Instant};

use mio::{Events, Poll};

const EVENTS_AT_ONCE: usize = 256;
/// About what a nearby client takes to follow a reply with its next request.
const MOMENT: Duration = Duration::from_micros(100);
const LULL: Duration = Duration::from_millis(3);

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

    /// It may come back with nothing. If nothing comes in a moment, it calls `release_commits`.
    pub fn wait(&mut self, release_commits: impl FnOnce(), has_commits: impl Fn() -> bool) -> io::Result<&Events> {
        let began = Instant::now();
        if self.is_brisk && self.stay_awake(|| false)? {
            return Ok(&self.events);
        }
        release_commits();
        let expects_input = || has_commits() && began.elapsed() < LULL;
        if !(self.is_brisk && expects_input() && self.stay_awake(expects_input)?) {
            self.fill(None)?;
        }
        self.is_brisk = began.elapsed() < LULL;
        Ok(&self.events)
    }

    /// Looks for as long as input is expected, and for a moment more. Says whether any came.
    fn stay_awake(&mut self, expects_input: impl Fn() -> bool) -> io::Result<bool> {
        let mut expected_at = Instant::now();
        while self.glance()?.is_empty() {
            if expects_input() {
                expected_at = Instant::now();
            } else if expected_at.elapsed() >= MOMENT {
                return Ok(false);
            }
            thread::yield_now();
        }
        Ok(true)
    }

    fn fill(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        match self.poll.poll(&mut self.events, timeout) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => Ok(()),
            outcome => outcome,
        }
    }
}
