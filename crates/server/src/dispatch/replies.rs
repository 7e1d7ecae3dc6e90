//! The replies that a loop holds back: until the log is durable, or to send several together.
//!
//! A client that serves many connections from one thread pays for each time it is woken, so a busy loop sends in bursts.
//! A loop with nothing else to do sends at once.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use spatedb_os::Signal;

use super::Seat;
use super::volley::{MAX_SOCKETS, Volley};
use crate::connection::Conversation;

/// With this many transactions open, more commits are about to come, and are worth a short wait to share a flush.
const CROWD: u32 = 5;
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
}

#[derive(Default)]
pub struct Replies {
    for_log: Mutex<Group>,
    for_burst: Mutex<Burst>,
    acknowledger: Signal,
    /// Transaction blocks, up to the acknowledgement of their commit. A statement outside one foretells no commit.
    open_transactions: AtomicU32,
    /// In the group, or with the acknowledger.
    commits: AtomicUsize,
}

impl Replies {
    pub fn count_transaction(&self, has_begun: bool) {
        let count = if has_begun { AtomicU32::fetch_add } else { AtomicU32::fetch_sub };
        count(&self.open_transactions, 1, Relaxed);
    }

    pub fn has_commits(&self) -> bool {
        self.commits.load(Relaxed) > 0
    }

    pub fn await_log(&self, seat: Arc<Seat>, conversation: Box<Conversation>) {
        self.commits.fetch_add(1, Relaxed);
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
        let open = self.open_transactions.load(Relaxed);
        let group = self.for_log.lock();
        let deadline = group.began? + patience(group.held.len(), open);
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
    pub fn acknowledge_forever(&self) -> ! {
        let mut burst = Burst::default();
        loop {
            self.acknowledger.park_until(None);
            let mut group = self.for_log.lock();
            std::mem::swap(&mut burst.held, &mut group.held);
            group.began = None;
            drop(group);
            if let Some((_, first)) = burst.held.first_mut() {
                first.await_log();
            }
            let commits = burst.held.len();
            burst.send();
            self.commits.fetch_sub(commits, Relaxed);
        }
    }
}

/// How long the first of so many commits may wait for more.
fn patience(commits: usize, open_transactions: u32) -> Duration {
    let expects_more = open_transactions >= CROWD && commits < open_transactions as usize;
    if expects_more { (WAIT_FOR_EACH * open_transactions).min(LONGEST_WAIT) } else { Duration::ZERO }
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
        let micros = |commits, open_transactions| patience(commits, open_transactions).as_micros();
        assert_eq!([micros(1, 0), micros(1, 4), micros(5, 5), micros(9, 5)], [0; 4]);
        assert_eq!([micros(1, 5), micros(4, 5), micros(1, 10_000)], [500, 500, 1500]);
    }
}
