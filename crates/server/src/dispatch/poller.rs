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
/// A wait with a long absence costs far more than another saves, so it takes this many of those to make up for it.
const LOSS: u32 = 4;
const LOSSES_TO_RETREAT: u32 = 8;
const RETREAT: Duration = Duration::from_secs(2);

pub struct Poller {
    poll: Poll,
    events: Events,
    is_brisk: bool,
    rivalry: Rivalry,
}

/// Whether recent waits lost the core.
#[derive(Default)]
struct Rivalry {
    /// In the present wait, if it has offered the core.
    longest_absence: Option<Duration>,
    suspicion: u32,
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
    /// `oldest_commit` tells since when the loop has had a commit that is not yet acknowledged.
    pub fn wait(
        &mut self,
        release_commits: impl FnOnce(),
        oldest_commit: impl Fn() -> Option<Instant>,
    ) -> io::Result<&Events> {
        let began = Instant::now();
        let expects_input = || oldest_commit().is_some_and(|came| came.min(began).elapsed() < LULL);
        let has_input = if !self.is_brisk || !self.rivalry.allows_polling(began) {
            release_commits();
            false
        } else if self.rivalry.is_suspected() {
            // They would otherwise wait for as long as the rival keeps the core.
            release_commits();
            self.stay_awake(expects_input)?
        } else if self.stay_awake(|| false)? {
            true
        } else {
            release_commits();
            expects_input() && self.stay_awake(expects_input)?
        };
        if !has_input {
            self.fill(None)?;
        }
        let now = Instant::now();
        self.rivalry.conclude_wait(now);
        self.is_brisk = now - began < LULL;
        Ok(&self.events)
    }

    /// Looks for as long as input is expected, and for a moment more. Says whether any came.
    fn stay_awake(&mut self, expects_input: impl Fn() -> bool) -> io::Result<bool> {
        let mut now = Instant::now();
        let mut expected_at = now;
        while self.glance()?.is_empty() {
            if expects_input() {
                expected_at = now;
            } else if now - expected_at >= MOMENT {
                break;
            }
            thread::yield_now();
            let before = std::mem::replace(&mut now, Instant::now());
            self.rivalry.note_absence(now - before);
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

    fn is_suspected(&self) -> bool {
        self.suspicion > 0
    }

    fn note_absence(&mut self, absence: Duration) {
        self.longest_absence = self.longest_absence.max(Some(absence));
    }

    /// Suspicion outlasts a retreat, so that rivals that are still there cost just one more wait.
    fn conclude_wait(&mut self, now: Instant) {
        let Some(absence) = self.longest_absence.take() else { return };
        if absence < LONG_ABSENCE {
            self.suspicion = self.suspicion.saturating_sub(1);
        } else if self.suspicion + LOSS < LOSS * LOSSES_TO_RETREAT {
            self.suspicion += LOSS;
        } else {
            self.retreat_until = Some(now + RETREAT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_poll_after(rivalry: &mut Rivalry, absences: &[Duration], now: Instant) -> bool {
        for &absence in absences {
            rivalry.note_absence(absence);
            rivalry.note_absence(Duration::ZERO);
            rivalry.conclude_wait(now);
        }
        rivalry.allows_polling(now)
    }

    #[test]
    fn polling_stops_for_a_steady_rival_and_resumes_when_it_has_gone() {
        let (rivalry, start) = (&mut Rivalry::default(), Instant::now());
        assert!(may_poll_after(rivalry, &[LULL; 7], start));
        assert!(!may_poll_after(rivalry, &[LULL], start));
        assert!(!may_poll_after(rivalry, &[], start + RETREAT / 2));
        assert!(may_poll_after(rivalry, &[], start + RETREAT));
        assert!(!may_poll_after(rivalry, &[LULL], start + RETREAT));
        assert!(may_poll_after(rivalry, &[MOMENT, MOMENT, MOMENT, MOMENT, LULL], start + 2 * RETREAT));
    }

    #[test]
    fn a_rival_need_not_win_every_time_but_must_win_often() {
        let may_poll = |pattern: &[_]| may_poll_after(&mut Rivalry::default(), &pattern.repeat(100), Instant::now());
        assert!(!may_poll(&[LULL, MOMENT, MOMENT]));
        assert!(may_poll(&[LULL, MOMENT, MOMENT, MOMENT, MOMENT]));
    }
}
