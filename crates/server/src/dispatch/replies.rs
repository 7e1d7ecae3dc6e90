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
    /// With those whose commit has yet to be acknowledged.
    open_transactions: AtomicU32,
}

impl Replies {
    pub fn count_transaction(&self, has_begun: bool) {
        let count = if has_begun { AtomicU32::fetch_add } else { AtomicU32::fetch_sub };
        count(&self.open_transactions, 1, Relaxed);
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

    /// Sends what can go now, and has the acknowledger see to the rest unless their group is worth letting grow. Whoever
    /// calls this must soon call it again, or else [`Self::release_all`].
    pub fn release(&self) {
        self.release_unless(|group, began| {
            let open = self.open_transactions.load(Relaxed);
            open >= CROWD && group.len() < open as usize && began.elapsed() < (WAIT_FOR_EACH * open).min(LONGEST_WAIT)
        });
    }

    pub fn release_all(&self) {
        self.release_unless(|_, _| false);
    }

    fn release_unless(&self, may_grow: impl FnOnce(&Held, Instant) -> bool) {
        self.for_burst.lock().send();
        let group = self.for_log.lock();
        if group.began.is_some_and(|began| !may_grow(&group.held, began)) {
            drop(group);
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
            burst.send();
        }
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
