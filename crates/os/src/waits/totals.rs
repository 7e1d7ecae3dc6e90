//! Counts as of one moment, which can be added and subtracted.

use std::ops::{AddAssign, Index};
use std::time::Duration;

use super::{CLASSES, Event, WaitClass};

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct WaitCounts {
    pub shared: u64,
    pub exclusive: u64,
    pub blocked: u64,
    /// With the wait in progress.
    pub waited: Duration,
    /// An estimate, which leaves out the holds in progress.
    pub held: Duration,
}

/// All the counts of a thread, or of many.
#[derive(Clone, Debug)]
pub struct Totals {
    pub(super) classes: [WaitCounts; CLASSES],
    pub(super) events: [u64; Event::COUNT],
}

impl Totals {
    pub const ZERO: Self = Self {
        classes: [WaitCounts { shared: 0, exclusive: 0, blocked: 0, waited: Duration::ZERO, held: Duration::ZERO };
            CLASSES],
        events: [0; Event::COUNT],
    };

    pub fn since(mut self, earlier: &Self) -> Self {
        for (now, then) in self.classes.iter_mut().zip(&earlier.classes) {
            now.shared = now.shared.saturating_sub(then.shared);
            now.exclusive = now.exclusive.saturating_sub(then.exclusive);
            now.blocked = now.blocked.saturating_sub(then.blocked);
            now.waited = now.waited.saturating_sub(then.waited);
            now.held = now.held.saturating_sub(then.held);
        }
        self.events.iter_mut().zip(earlier.events).for_each(|(now, then)| *now = now.saturating_sub(then));
        self
    }
}

impl Default for Totals {
    fn default() -> Self {
        Self::ZERO
    }
}

impl AddAssign<&Self> for Totals {
    fn add_assign(&mut self, other: &Self) {
        for (sum, more) in self.classes.iter_mut().zip(&other.classes) {
            sum.shared += more.shared;
            sum.exclusive += more.exclusive;
            sum.blocked += more.blocked;
            sum.waited += more.waited;
            sum.held += more.held;
        }
        self.events.iter_mut().zip(other.events).for_each(|(sum, more)| *sum += more);
    }
}

impl Index<WaitClass> for Totals {
    type Output = WaitCounts;

    fn index(&self, class: WaitClass) -> &WaitCounts {
        &self.classes[class as usize]
    }
}

impl Index<Event> for Totals {
    type Output = u64;

    fn index(&self, event: Event) -> &u64 {
        &self.events[event as usize]
    }
}
