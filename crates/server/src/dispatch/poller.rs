//! Waiting for sockets.
//!
//! Waking a sleeping core takes longer than most statements do, and far longer on a virtual machine with a busy host. So
//! the poller of a busy loop stays awake for a moment, offering the core to any other thread meanwhile. It also stays
//! awake through a quick flush of the log, since the clients that wait for it will then send more. One lull ends all that.
//!
//! A thread that computes keeps a core that it is offered, whereas a sleeper would be woken ahead of it. So a poller that has
//! such rivals sleeps at once.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::{Duration, Instant};

use mio::{Events, Poll};

const EVENTS_AT_ONCE: usize = 256;
/// About what a nearby client takes to follow a reply with its next request.
const MOMENT: Duration = Duration::from_micros(100);
const LULL: Duration = Duration::from_millis(3);
/// A thread that keeps the core for this long is not just a client or an acknowledger.
const LONG_ABSENCE: Duration = Duration::from_millis(1);
/// Polling stops when those with a long absence outnumber the rest by this many.
const LOSSES_TO_RETREAT: u32 = 8;
const RETREAT: Duration = Duration::from_secs(2);

pub struct Poller {
    poll: Poll,
    events: Events,
    is_brisk: bool,
    rivalry: Rivalry,
}

/// Whether recent polls lost the core.
#[derive(Default)]
struct Rivalry {
    losses: u32,
    retreat_until: Option<Instant>,
}

impl Poller {
    pub fn new(poll: Poll) -> Self {
        Self { poll, events: Events::with_capacity(EVENTS_AT_ONCE), is_brisk: false, rivalry: Rivalry::default() }
    }

    /// What has happened so far.
    pub fn glance(&mut self) -> io::Result<&Events> {
        self.fill(Some(Duration::ZERO))?;
        Ok(&self.events)
    }

    /// It may come back with nothing. If nothing comes in a moment, it calls `release_commits`.
    pub fn wait(&mut self, release_commits: impl FnOnce(), has_commits: impl Fn() -> bool) -> io::Result<&Events> {
        let began = Instant::now();
        let may_poll = self.is_brisk && self.rivalry.allows_polling(began);
        if may_poll && self.stay_awake(|| false)? {
            return Ok(&self.events);
        }
        release_commits();
        let expects_input = || has_commits() && began.elapsed() < LULL;
        if !(may_poll && expects_input() && self.stay_awake(expects_input)?) {
            self.fill(None)?;
        }
        self.is_brisk = began.elapsed() < LULL;
        Ok(&self.events)
    }

    /// Looks for as long as input is expected, and for a moment more. Says whether any came.
    fn stay_awake(&mut self, expects_input: impl Fn() -> bool) -> io::Result<bool> {
        let mut now = Instant::now();
        let (mut expected_at, mut longest_absence) = (now, None);
        while self.glance()?.is_empty() {
            if expects_input() {
                expected_at = now;
            } else if now - expected_at >= MOMENT {
                break;
            }
            thread::yield_now();
            let before = std::mem::replace(&mut now, Instant::now());
            longest_absence = longest_absence.max(Some(now - before));
        }
        if let Some(absence) = longest_absence {
            self.rivalry.note_poll(absence, now);
        }
        Ok(!self.events.is_empty())
    }

    fn fill(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        match self.poll.poll(&mut self.events, timeout) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => Ok(()),
            outcome => outcome,
        }
    }
}

impl Rivalry {
    fn allows_polling(&self, now: Instant) -> bool {
        self.retreat_until.is_none_or(|until| until <= now)
    }

    /// The count outlasts a retreat, so that rivals that are still there cost just one more poll.
    fn note_poll(&mut self, longest_absence: Duration, now: Instant) {
        if longest_absence < LONG_ABSENCE {
            self.losses = self.losses.saturating_sub(1);
        } else if self.losses + 1 < LOSSES_TO_RETREAT {
            self.losses += 1;
        } else {
            self.retreat_until = Some(now + RETREAT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polling_stops_for_a_steady_rival_and_resumes_when_it_has_gone() {
        let (mut rivalry, start) = (Rivalry::default(), Instant::now());
        let mut poll = |absences: &[Duration], now| {
            absences.iter().for_each(|&absence| rivalry.note_poll(absence, now));
            rivalry.allows_polling(now)
        };
        assert!(poll(&[LULL, MOMENT].repeat(100), start));
        assert!(poll(&[LULL; 7], start));
        assert!(!poll(&[LULL], start));
        assert!(!poll(&[], start + RETREAT / 2));
        assert!(poll(&[], start + RETREAT));
        assert!(!poll(&[LULL], start + RETREAT));
        assert!(poll(&[MOMENT, MOMENT, LULL], start + 2 * RETREAT));
    }
}
