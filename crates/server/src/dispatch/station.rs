//! Keeps a crowded loop on a core of its own, with the connections of the local clients that run there.
//!
//! A client's thread that talks to every loop is woken by each for a part of its replies. And since a polling loop looks
//! busy, the kernel may leave two loops on one core and their clients on another. Once each client's thread has one loop,
//! and shares its core, the two take turns with whole bursts that stay in that core's cache.
//!
//! That pays only if clients run on several cores. A lone one, such as a pooler, is better off with a core to itself.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use spatedb_os::{Confinement, Core};

/// A round of fewer turns says that the loop is not short of time.
const CROWDED_ROUND: usize = 4;
const REVIEW_INTERVAL: Duration = Duration::from_millis(5);
/// A return is slow if something computes on the core. The next review then waits this many times as long as it took.
const BACKOFF: u32 = 30;
/// Without a review for this long, the crowd has gone.
const LAPSE: Duration = Duration::from_millis(100);
/// Clients are spread if more than one sighting in so many is on another core than the one before.
const SIGHTINGS_FOR_A_CHANGE: u32 = 5;
/// How much evidence of that is enough. No more than twice this is kept.
const CONVICTION: u32 = 32;

pub struct Station {
    pub core: Core,
    next_review: Mutex<Instant>,
    sightings: Arc<Mutex<Sightings>>,
}

/// Where the loops have lately seen their clients. Nothing is locked while this is.
#[derive(Default)]
struct Sightings {
    last: Option<Core>,
    evidence: u32,
}

impl Station {
    /// One for each loop, or none: under a quota of fewer cores than it may run on, no core is the server's own.
    pub fn for_loops(count: usize) -> impl Iterator<Item = Self> {
        let (cores, sightings) = (Some(Core::allowed()).filter(|cores| cores.len() == count), Arc::default());
        let station = move |core| Self { core, next_review: Instant::now().into(), sightings: Arc::clone(&sightings) };
        cores.into_iter().flatten().map(station)
    }

    /// Says whether a round of so many turns is the time for a [review](Self::review).
    pub fn calls_for_review(&self, round: usize) -> bool {
        round >= CROWDED_ROUND && *self.next_review.lock() <= Instant::now()
    }

    /// Takes note of one client's core. If the station is worth keeping, this thread returns to it.
    ///
    /// The thread is not left confined, since a statement may keep it and start workers.
    pub fn review(&self, client: Option<Core>) -> bool {
        let mut sightings = self.sightings.lock();
        sightings.note(client);
        let (is_kept, began) = (sightings.are_spread(), Instant::now());
        drop(sightings);
        if is_kept && !self.core.is_current() {
            drop(self.core.confine());
        }
        *self.next_review.lock() = began + REVIEW_INTERVAL.max(began.elapsed() * BACKOFF);
        is_kept
    }

    /// Confines this thread while the station is worth keeping. It must start no others, and pass in the last result.
    pub fn hold(&self, held: Option<Confinement>) -> Option<Confinement> {
        let is_crowded = self.next_review.lock().elapsed() < LAPSE;
        let is_kept = is_crowded && self.sightings.lock().are_spread();
        if is_kept { held.or_else(|| self.core.confine()) } else { None }
    }
}

impl Sightings {
    /// `None` is a client that is elsewhere, or cannot be placed.
    fn note(&mut self, client: Option<Core>) {
        let has_changed = client.is_some_and(|core| self.last.replace(core) != Some(core));
        let gain = if has_changed { SIGHTINGS_FOR_A_CHANGE } else { 0 };
        self.evidence = (self.evidence + gain).saturating_sub(1).min(2 * CONVICTION);
    }

    fn are_spread(&self) -> bool {
        self.evidence >= CONVICTION
    }
}

/// Whether a connection may go from a loop with so many to one with so many. A little imbalance lets two loops trade.
/// It is reckoned from those that are busy, since idle ones would allow any.
pub fn may_move(from: usize, to: usize, busy: usize) -> bool {
    to < from + busy.min(from) / 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_are_spread_while_sightings_keep_changing_core() {
        let (sightings, [a, b]) = (&mut Sightings::default(), [0, 1].map(|number| Some(Core::new(number))));
        let mut are_spread_after = |pattern: &[_], times| {
            pattern.repeat(times).into_iter().for_each(|client| sightings.note(client));
            sightings.are_spread()
        };
        assert!(!are_spread_after(&[[a; 6], [b; 6]].concat(), 100));
        assert!(are_spread_after(&[a, b], 5));
        assert!(are_spread_after(&[a, a, a, b, b, b], 100));
        assert!(are_spread_after(&[b], 25));
        assert!(!are_spread_after(&[b, None], 5));
    }

    #[test]
    fn no_loop_takes_much_more_than_its_share() {
        let left_of = |all: usize, busy| (0..=all / 2).rev().find(|&from| !may_move(from, all - from, busy));
        assert_eq!([2, 8, 32, 512].map(|all| left_of(all, all)), [1, 3, 14, 227].map(Some));
        assert_eq!(left_of(512, 16), Some(254));
    }
}
