//! Sleeping until another thread has news.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::sync::{MODELLED, thread};

/// Wakes one sleeper. A wake that comes first is remembered, so the sleeper may check its condition and then park with
/// no latch held across the two.
#[derive(Default)]
pub struct Signal {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Signal {
    pub fn wake(&self) {
        *self.raised.lock() = true;
        self.changed.notify_one();
    }

    /// Returns when woken or at the deadline, and sometimes for no reason.
    pub fn park_until(&self, deadline: Option<Instant>) {
        while MODELLED && deadline.is_none() && !*self.raised.lock() {
            thread::yield_now();
        }
        if MODELLED && deadline.is_some() {
            return thread::yield_now();
        }
        let mut raised = self.raised.lock();
        match deadline {
            _ if *raised => {}
            Some(deadline) => drop(self.changed.wait_until(&mut raised, deadline)),
            None => self.changed.wait(&mut raised),
        }
        *raised = false;
    }

    pub fn park_for(&self, duration: Duration) {
        self.park_until(Instant::now().checked_add(duration));
    }
}

/// Wakes all who wait for a condition that is kept elsewhere.
#[derive(Default)]
pub struct Broadcast {
    /// Held from a waiter's look at the condition until it sleeps, so that no wake falls between the two.
    looking: Mutex<()>,
    changed: Condvar,
}

impl Broadcast {
    /// Call it after the change, with no latch held that a condition takes.
    pub fn wake_all(&self) {
        drop(self.looking.lock());
        self.changed.notify_all();
    }

    /// Returns whether the condition came to hold by the deadline.
    pub fn wait_until(&self, deadline: Instant, condition: impl Fn() -> bool) -> bool {
        let mut looking = self.looking.lock();
        while !condition() {
            if self.changed.wait_until(&mut looking, deadline).timed_out() {
                return condition();
            }
        }
        true
    }
}

/// Waits for something that takes nanoseconds unless its thread was preempted: spins, then yields, then sleeps.
#[derive(Default)]
pub struct Backoff {
    rounds: u32,
}

impl Backoff {
    const SPINS: u32 = 6;
    const YIELDS: u32 = 12;
    const NAP: Duration = Duration::from_micros(50);

    pub fn pause(&mut self) {
        match self.rounds {
            _ if MODELLED => thread::yield_now(),
            0..Self::SPINS => (0..1 << self.rounds).for_each(|_| std::hint::spin_loop()),
            Self::SPINS..Self::YIELDS => thread::yield_now(),
            _ => thread::sleep(Self::NAP),
        }
        self.rounds = self.rounds.saturating_add(1);
    }

    /// A lower bound on the time spent so far.
    pub fn slept(&self) -> Duration {
        Self::NAP * self.rounds.saturating_sub(Self::YIELDS)
    }
}
