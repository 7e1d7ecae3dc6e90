//! The thread that minds the time: it relieves loops whose turn is overdue, and rings idle connections' alarms.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use mio::Token;
use parking_lot::Mutex;
use spatedb_os::Signal;

use super::Seat;
use super::event_loop::EventLoop;

/// A turn that is seen at two ticks is overdue, so it holds up its neighbours for less than two of these.
pub const TICK: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Watch {
    alarms: Mutex<BTreeMap<(Instant, Token), Weak<Seat>>>,
    /// It stops ticking while the loops are idle.
    is_dozing: AtomicBool,
    signal: Signal,
}

impl Watch {
    pub fn call_at(&self, at: Instant, seat: &Arc<Seat>) {
        let mut alarms = self.alarms.lock();
        alarms.insert((at, seat.token), Arc::downgrade(seat));
        if alarms.first_key_value().is_some_and(|(first, _)| first.0 == at) {
            self.signal.wake();
        }
    }

    /// A loop calls this after it has counted a turn, and the watch reads the counts after it has said that it dozes.
    /// So one of them sees the other.
    #[inline]
    pub fn rouse(&self) {
        if self.is_dozing.load(SeqCst) && self.is_dozing.swap(false, SeqCst) {
            self.signal.wake();
        }
    }

    pub fn keep(&self, loops: &[Arc<EventLoop>]) -> ! {
        let counts = || loops.iter().map(|home| home.turns());
        let (mut seen, mut tick_at): (Vec<_>, _) = (counts().collect(), Instant::now());
        loop {
            let now = Instant::now();
            let alarm = self.ring_alarms(now);
            if now >= tick_at {
                let before = std::mem::replace(&mut seen, counts().collect());
                let stalled = loops.iter().zip(&seen).zip(&before).filter(|((_, now), before)| now == before);
                stalled.for_each(|((home, &turn), _)| home.relieve(turn));
                if seen == before {
                    self.is_dozing.store(true, SeqCst);
                    if counts().eq(before) {
                        self.signal.park_until(alarm);
                        tick_at = Instant::now();
                        continue;
                    }
                }
                tick_at = now + TICK;
            }
            self.signal.park_until(Some(alarm.map_or(tick_at, |alarm| alarm.min(tick_at))));
        }
    }

    /// Returns when the next is due.
    fn ring_alarms(&self, now: Instant) -> Option<Instant> {
        loop {
            let mut alarms = self.alarms.lock();
            let first = alarms.first_entry()?;
            if first.key().0 > now {
                return Some(first.key().0);
            }
            let seat = first.remove().upgrade();
            drop(alarms);
            seat.inspect(|seat| seat.ring());
        }
    }
}
