//! Waiting for sockets.
//!
//! Waking a sleeping core takes longer than most statements do, and far longer on a virtual machine with a busy host. So
//! the poller of a busy loop stays awake for a moment, offering the core to any other thread meanwhile. One lull ends that.
//!
//! If its clients work flat out, it also stays awake through a quick flush of the log, since they will then send more. For
//! clients that keep their own pace, that would gain nothing, and it lengthens the slowest commits.
//!
//! A thread that computes keeps a core that it is offered, whereas a sleeper would be woken ahead of it. So a poller that has
//! such rivals sleeps at once.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::{Duration, Instant};

use mio::{Events, Poll};

use super::replies::Replies;

const EVENTS_AT_ONCE: usize = 256;
/// About what a nearby client takes to follow a reply with its next request.
const MOMENT: Duration = Duration::from_micros(100);
const LULL: Duration = Duration::from_millis(3);
/// A wait is prompt if input comes this soon after it began, or after the last commit's reply.
const PROMPT: Duration = Duration::from_micros(500);
/// A run of so many prompt waits spans several transactions, and is seldom chance.
const FLAT_OUT_AFTER: u32 = 32;
/// A thread that keeps the core for this long is not just a client or an acknowledger.
const LONG_ABSENCE: Duration = Duration::from_millis(1);
/// A wait with a long absence costs far more than another saves, so it takes this many of those to make up for it.
const LOSS: u32 = 4;
const LOSSES_TO_RETREAT: u32 = 8;
const RETREAT: Duration = Duration::from_secs(2);

pub struct Poller {
    poll: Poll,
    events: Events,
    pace: Pace,
    rivalry: Rivalry,
}

/// How soon recent waits were over.
#[derive(Default)]
struct Pace {
    is_brisk: bool,
    /// How many in a row.
    prompt_waits: u32,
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
        Self { poll, events: Events::with_capacity(EVENTS_AT_ONCE), pace: Pace::default(), rivalry: Rivalry::default() }
    }

    /// What has happened so far.
    pub fn glance(&mut self) -> io::Result<&Events> {
        self.fill(Some(Duration::ZERO))?;
        Ok(&self.events)
    }

    /// It may come back with nothing. If nothing comes in a moment, it releases the replies that are held back.
    pub fn wait(&mut self, replies: &Replies) -> io::Result<&Events> {
        let began = Instant::now();
        let is_flat_out = self.pace.is_flat_out();
        let is_recent = |came: Instant| came.min(began).elapsed() < LULL;
        let expects_input = || is_flat_out && replies.oldest_commit().is_some_and(is_recent);
        let has_input = if !self.pace.is_brisk || !self.rivalry.allows_polling(began) {
            replies.release_all();
            false
        } else if self.rivalry.is_suspected() {
            // Commits would otherwise wait for as long as the rival keeps the core.
            replies.release_all();
            self.stay_awake(expects_input)?
        } else if self.stay_awake(|| false)? {
            true
        } else {
            replies.release_all();
            expects_input() && self.stay_awake(expects_input)?
        };
        if !has_input {
            self.fill(None)?;
        }
        let now = Instant::now();
        self.rivalry.conclude_wait(now);
        self.pace.conclude_wait(now - began, || replies.had_commits_after(now - PROMPT));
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

impl Pace {
    fn is_flat_out(&self) -> bool {
        self.prompt_waits >= FLAT_OUT_AFTER
    }

    fn conclude_wait(&mut self, length: Duration, was_for_commits: impl FnOnce() -> bool) {
        self.is_brisk = length < LULL;
        let is_prompt = length < PROMPT || was_for_commits();
        self.prompt_waits = if is_prompt { self.prompt_waits.saturating_add(1) } else { 0 };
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

    #[test]
    fn clients_work_flat_out_if_only_their_commits_keep_them_waiting() {
        let pace = &mut Pace::default();
        let mut transact = |times, pause, was_for_commits| {
            for _ in 0..times {
                (0..7).for_each(|_| pace.conclude_wait(MOMENT, || false));
                pace.conclude_wait(pause, || was_for_commits);
            }
            (pace.is_brisk, pace.is_flat_out())
        };
        assert_eq!(transact(100, PROMPT, false), (true, false));
        assert_eq!(transact(3, PROMPT, true), (true, false));
        assert_eq!(transact(1, PROMPT, true), (true, true));
        assert_eq!(transact(1, LULL, true), (false, true));
        assert_eq!(transact(1, LULL, false), (false, false));
    }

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
