//! Counts of every latch and lock taken and every wait, by class.
//!
//! - Each thread writes only its own counters, with plain loads and stores, so counting shares no cache line.
//! - Every wait is timed, since blocking costs far more than the clock does. A wait inside another takes its time from
//!   the outer one, so a thread's waits never add up to more than the time that has passed.
//! - Holds are too short and too many for that. Of a frequent class, a thread times its first [`SAMPLING`] and then one
//!   in so many, which stands for the rest.

mod class;
mod totals;

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

pub use class::{Event, Reach, WaitClass, WaitKind};
pub use totals::{Totals, WaitCounts};

use crate::Counter;
use crate::counter::clock;

const CLASSES: usize = WaitClass::ALL.len();
const SAMPLING: u64 = 128;

/// A class and an instant in one word. The instant wraps every two years, which differences survive.
#[derive(Clone, Copy)]
struct Stamp(NonZeroU64);

impl Stamp {
    const SAMPLED: u64 = 0x80;

    fn new(class: WaitClass, now: u64) -> Self {
        Self(NonZeroU64::MIN.saturating_add(now << 8 | class as u64))
    }

    fn class(self) -> WaitClass {
        WaitClass::ALL[(self.0.get() % Self::SAMPLED - 1) as usize]
    }

    fn nanos_until(self, now: u64) -> u64 {
        (now << 8).wrapping_sub(self.0.get() & !0xff) >> 8
    }
}

/// A total of time that another thread can read with one load, even while it is running.
///
/// The lowest bit says whether it is. If so, the rest is the total less the time at which it started.
#[derive(Default)]
struct Stopwatch(Counter);

impl Stopwatch {
    fn start(&self, now: u64) {
        self.0.add(1u64.wrapping_sub(now << 1));
    }

    fn stop(&self, now: u64) {
        self.0.add((now << 1).wrapping_sub(1));
    }

    fn read(&self) -> Duration {
        let word = self.0.get();
        Duration::from_nanos(if word & 1 == 0 { word } else { word.wrapping_add(clock() << 1) } >> 1)
    }
}

#[derive(Default)]
struct Counters {
    /// By [`Sharing`].
    taken: [Counter; 2],
    blocked: Counter,
    waited: Stopwatch,
    held_nanos: Counter,
}

/// One thread's counters.
#[repr(align(128))]
pub struct ThreadWaits {
    counters: [Counters; CLASSES],
    events: [Counter; Event::COUNT],
    /// The stamp of the wait in progress, or zero.
    current: AtomicU64,
}

impl ThreadWaits {
    pub fn counts(&self, class: WaitClass) -> WaitCounts {
        let Counters { taken: [shared, exclusive], blocked, waited, held_nanos } = &self.counters[class as usize];
        WaitCounts {
            shared: shared.get(),
            exclusive: exclusive.get(),
            blocked: blocked.get(),
            waited: waited.read(),
            held: Duration::from_nanos(held_nanos.get()),
        }
    }

    pub fn totals(&self) -> Totals {
        Totals {
            classes: std::array::from_fn(|class| self.counts(WaitClass::ALL[class])),
            events: self.events.each_ref().map(Counter::get),
        }
    }

    /// What it is blocked on, and for how long it has been.
    pub fn blocked_on(&self) -> Option<(WaitClass, Duration)> {
        let stamp = Stamp(NonZeroU64::new(self.current.load(Relaxed))?);
        Some((stamp.class(), Duration::from_nanos(stamp.nanos_until(clock()))))
    }

    /// Returns the wait that it interrupts. One of the same class goes on, and is not counted again.
    fn begin_wait(&self, class: WaitClass) -> Option<Stamp> {
        let now = clock();
        let outer = self.switch_to(Some(Stamp::new(class, now)), now);
        self.counters[class as usize].blocked.add(outer.is_none_or(|outer| outer.class() != class).into());
        outer
    }

    /// Charges the time from `now` on to another wait, or to none, and returns the one before.
    fn switch_to(&self, next: Option<Stamp>, now: u64) -> Option<Stamp> {
        let previous = NonZeroU64::new(self.current.load(Relaxed)).map(Stamp);
        previous.inspect(|wait| self.counters[wait.class() as usize].waited.stop(now));
        next.inspect(|wait| self.counters[wait.class() as usize].waited.start(now));
        self.current.store(next.map_or(0, |wait| wait.0.get()), Relaxed);
        previous
    }
}

struct Registry {
    running: Vec<Arc<ThreadWaits>>,
    finished: Totals,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { running: Vec::new(), finished: Totals::ZERO });

/// Counters that count toward the totals. Each thread has its own, and so does work that moves between threads.
pub struct Ledger(Arc<ThreadWaits>);

impl Ledger {
    /// Stands in for the calling thread's ledger while `work` runs.
    pub fn charge<R>(&mut self, work: impl FnOnce() -> R) -> R {
        struct Lent<'a>(&'a mut Ledger);
        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                OWN.with_borrow_mut(|own| std::mem::swap(own, self.0));
            }
        }
        OWN.with_borrow_mut(|own| std::mem::swap(own, self));
        let _lent = Lent(self);
        work()
    }

    /// Begins a wait that holds no thread.
    pub fn begin_wait(&mut self, class: WaitClass) {
        self.0.begin_wait(class);
    }

    pub fn end_wait(&mut self) {
        if self.0.current.load(Relaxed) != 0 {
            self.0.switch_to(None, clock());
        }
    }
}

impl Default for Ledger {
    fn default() -> Self {
        let counters = std::array::from_fn(|_| Counters::default());
        let waits = Arc::new(ThreadWaits { counters, events: Default::default(), current: 0.into() });
        REGISTRY.lock().running.push(waits.clone());
        Self(waits)
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        let mut registry = REGISTRY.lock();
        registry.running.retain(|waits| !Arc::ptr_eq(waits, &self.0));
        registry.finished += &self.0.totals();
    }
}

thread_local!(static OWN: RefCell<Ledger> = RefCell::default());

/// A thread that is tearing down its locals goes uncounted.
#[inline]
fn with_own<R>(update: impl FnOnce(&ThreadWaits) -> R) -> Option<R> {
    OWN.try_with(|own| update(&own.borrow().0)).ok()
}

/// The calling thread's counters, which others may read.
pub fn this_thread() -> Arc<ThreadWaits> {
    OWN.with_borrow(|own| own.0.clone())
}

/// The sum over all the process's threads, past and present.
pub fn totals() -> Totals {
    let registry = REGISTRY.lock();
    let (mut sum, running) = (registry.finished.clone(), registry.running.clone());
    drop(registry);
    running.iter().for_each(|waits| sum += &waits.totals());
    sum
}

impl Event {
    #[inline]
    pub fn count(self, times: u64) {
        with_own(|own| own.events[self as usize].add(times));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sharing {
    Shared,
    Exclusive,
}

/// Times a hold until it is dropped, if that hold is one of those sampled.
#[must_use]
#[derive(Default)]
pub struct HoldTimer(Option<Stamp>);

impl HoldTimer {
    #[cold]
    fn start(class: WaitClass, flags: u64) -> Self {
        Self(Some(Stamp(Stamp::new(class, clock()).0 | flags)))
    }

    #[cold]
    fn stop(start: Stamp) {
        let weight = if start.0.get() & Stamp::SAMPLED == 0 { 1 } else { SAMPLING };
        with_own(|own| own.counters[start.class() as usize].held_nanos.add(weight * start.nanos_until(clock())));
    }
}

impl Drop for HoldTimer {
    #[inline]
    fn drop(&mut self) {
        if let Some(start) = self.0 {
            Self::stop(start);
        }
    }
}

/// Ends a wait, even by a panic, and resumes the one around it.
struct Resume(Option<Stamp>);

impl Drop for Resume {
    fn drop(&mut self) {
        with_own(|own| own.switch_to(self.0, clock()));
    }
}

impl WaitClass {
    /// Counts an acquisition, and returns how many like it the thread has made.
    #[inline]
    pub fn count(self, sharing: Sharing) -> u64 {
        with_own(|own| own.counters[self as usize].taken[sharing as usize].add(1)).unwrap_or(0)
    }

    /// Counts an acquisition that has just succeeded.
    #[inline]
    pub fn hold(self, sharing: Sharing) -> HoldTimer {
        // Multiples of the golden ratio spread evenly, and do not fall in step with a loop as every 128th would.
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let count = self.count(sharing);
        if count <= SAMPLING || !self.is_frequent() {
            HoldTimer::start(self, 0)
        } else if count.wrapping_mul(GOLDEN_RATIO) <= u64::MAX / SAMPLING {
            HoldTimer::start(self, Stamp::SAMPLED)
        } else {
            HoldTimer(None)
        }
    }

    /// Runs something that blocks, and charges its time to this class.
    pub fn wait<R>(self, block: impl FnOnce() -> R) -> R {
        if self.kind() != WaitKind::Latch {
            crate::blocking::announce();
        }
        let _resume = with_own(|own| Resume(own.begin_wait(self)));
        block()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAP: Duration = Duration::from_millis(5);

    #[test]
    fn a_wait_shows_while_it_lasts_and_an_inner_one_takes_its_time() {
        let own = this_thread();
        let waited = |class| own.counts(class).waited;
        WaitClass::Throttle.wait(|| {
            std::thread::sleep(NAP);
            assert!(waited(WaitClass::Throttle) >= NAP);
            WaitClass::PageWrite.wait(|| {
                let outer = waited(WaitClass::Throttle);
                std::thread::sleep(NAP);
                assert_eq!(waited(WaitClass::Throttle), outer);
            });
            assert!(own.blocked_on().is_some_and(|(class, lasted)| class == WaitClass::Throttle && lasted >= 2 * NAP));
        });
        assert_eq!(own.blocked_on(), None);
        assert!(waited(WaitClass::PageWrite) >= NAP);
        assert_eq!(waited(WaitClass::Throttle), waited(WaitClass::Throttle));
    }

    #[test]
    fn sampled_holds_stand_for_every_place_in_a_loop() {
        const ROUNDS: u64 = 20_000;
        let mut weights = [0; 16];
        for _ in 0..ROUNDS {
            for weight in &mut weights {
                let Some(start) = WaitClass::Page.hold(Sharing::Shared).0 else { continue };
                *weight += if start.0.get() & Stamp::SAMPLED == 0 { 1 } else { SAMPLING };
            }
        }
        assert!(weights.iter().all(|weight| weight.abs_diff(ROUNDS) < ROUNDS / 10), "{weights:?}");
        assert_eq!(this_thread().counts(WaitClass::Page).shared, 16 * ROUNDS);
    }
}
