//! The replies that a loop holds back: until the log is durable, or to send several together.
//!
//! A client that serves many connections from one thread pays for each time it is woken, so a busy loop sends in bursts.
//! A loop with nothing else to do sends at once.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use spatedb_os::Signal;

use super::Seat;
use super::station::Station;
use super::volley::{MAX_SOCKETS, Volley};
use crate::connection::Conversation;

/// With this many clients at work, more commits are about to come, and are worth a short wait to share a flush.
const CROWD: usize = 5;
/// About what the turns of one short transaction take, so the wait is a part of what a crowd's members wait anyway.
const WAIT_FOR_EACH: Duration = Duration::from_micros(100);
const LONGEST_WAIT: Duration = Duration::from_micros(1500);

type Held = Vec<(Arc<Seat>, Box<Conversation>)>;

#[derive(Default)]
struct Burst {
    held: Held,
    volley: Volley,
}

/// Commits that will share a flush.
#[derive(Default)]
struct Group {
    held: Held,
    /// When the first came.
    began: Option<Instant>,
    /// The same for the group before, while the acknowledger has it.
    previous_began: Option<Instant>,
    previous_ended: Option<Instant>,
    /// How many commits were lately waiting at once. Their clients are likely to be back, perhaps with no block to show for it.
    recent_crowd: usize,
}

#[derive(Default)]
pub struct Replies {
    for_log: Mutex<Group>,
    for_burst: Mutex<Burst>,
    acknowledger: Signal,
    /// Transaction blocks, up to the acknowledgement of their commit. A statement outside one foretells no commit.
    open_transactions: AtomicU32,
}

impl Replies {
    pub fn count_transaction(&self, has_begun: bool) {
        let count = if has_begun { AtomicU32::fetch_add } else { AtomicU32::fetch_sub };
        count(&self.open_transactions, 1, Relaxed);
    }

    /// When the oldest commit came that has not been acknowledged.
    pub fn oldest_commit(&self) -> Option<Instant> {
        self.for_log.lock().oldest_commit()
    }

    pub fn had_commits_after(&self, time: Instant) -> bool {
        let group = self.for_log.lock();
        group.oldest_commit().is_some() || group.previous_ended.is_some_and(|ended| ended > time)
    }

    pub fn await_log(&self, seat: Arc<Seat>, conversation: Box<Conversation>) {
        let mut group = self.for_log.lock();
        group.began.get_or_insert_with(Instant::now);
        group.held.push((seat, conversation));
    }

    pub fn await_burst(&self, seat: Arc<Seat>, conversation: Box<Conversation>) {
        let mut burst = self.for_burst.lock();
        burst.held.push((seat, conversation));
        if burst.held.len() >= MAX_SOCKETS {
            burst.send();
        }
    }

    pub fn send_burst(&self) {
        self.for_burst.lock().send();
    }

    /// Has the acknowledger see to the waiting commits, unless their group is worth letting grow. It then returns the time
    /// by which the caller must ask again, or else call [`Self::release_all`].
    #[must_use]
    pub fn review_group(&self) -> Option<Instant> {
        let open = self.open_transactions.load(Relaxed) as usize;
        let group = self.for_log.lock();
        let deadline = group.began? + patience(group.held.len(), open.max(group.recent_crowd));
        drop(group);
        if Instant::now() < deadline {
            return Some(deadline);
        }
        self.acknowledger.wake();
        None
    }

    pub fn release_all(&self) {
        self.send_burst();
        let is_group_open = self.for_log.lock().began.is_some();
        if is_group_open {
            self.acknowledger.wake();
        }
    }

    /// The first of a group waits for a flush, which serves the rest too.
    pub fn acknowledge_forever(&self, station: Option<&Station>) -> ! {
        let (mut burst, mut confinement) = (Burst::default(), None);
        loop {
            self.acknowledger.park_until(None);
            let mut group = self.for_log.lock();
            std::mem::swap(&mut burst.held, &mut group.held);
            group.previous_began = group.began.take();
            let is_crowded = group.recent_crowd >= CROWD;
            drop(group);
            // The disk's interrupts would draw every acknowledger, and the sending of all replies, to one core.
            confinement = station.filter(|_| is_crowded).and_then(|station| station.hold(confinement));
            if let Some((_, first)) = burst.held.first_mut() {
                first.await_log();
            }
            self.for_log.lock().note_flush(burst.held.len());
            burst.send();
            let mut group = self.for_log.lock();
            (group.previous_began, group.previous_ended) = (None, Some(Instant::now()));
        }
    }
}

/// How long the first of so many commits may wait for more.
fn patience(commits: usize, expected: usize) -> Duration {
    let expects_more = expected >= CROWD && commits < expected;
    if expects_more { (WAIT_FOR_EACH * expected as u32).min(LONGEST_WAIT) } else { Duration::ZERO }
}

impl Group {
    fn oldest_commit(&self) -> Option<Instant> {
        self.previous_began.or(self.began)
    }

    /// A crowd is believed in at once, and forgotten by degrees, since one group may catch only a part of it.
    fn note_flush(&mut self, flushed: usize) {
        let remembered = self.recent_crowd - self.recent_crowd.div_ceil(16);
        self.recent_crowd = remembered.max(flushed + self.held.len());
    }
}

impl Burst {
    fn send(&mut self) {
        for some in self.held.chunks_mut(MAX_SOCKETS).filter(|some| some.len() > 1) {
            let sent = self.volley.send(some.iter_mut().map(|(_, conversation)| conversation.wire().sendable()));
            for ((_, conversation), &count) in some.iter_mut().zip(sent) {
                conversation.wire().output.consume(count);
            }
        }
        for (seat, mut conversation) in self.held.drain(..) {
            let pause = conversation.acknowledge();
            seat.put_back(conversation, pause);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_wait_only_for_the_rest_of_a_crowd_and_never_long() {
        let micros = |commits, expected| patience(commits, expected).as_micros();
        assert_eq!([micros(1, 0), micros(1, 4), micros(5, 5), micros(9, 5)], [0; 4]);
        assert_eq!([micros(1, 5), micros(4, 5), micros(1, 10_000)], [500, 500, 1500]);
    }

    #[test]
    fn a_crowd_that_has_gone_is_soon_forgotten() {
        let mut group = Group::default();
        let mut crowd_after = |flushes: &[usize]| {
            flushes.iter().for_each(|&flushed| group.note_flush(flushed));
            group.recent_crowd
        };
        assert_eq!([crowd_after(&[16]), crowd_after(&[7, 9]), crowd_after(&[1000])], [16, 14, 1000]);
        assert_eq!(crowd_after(&[1; 80]), 1);
    }
}
