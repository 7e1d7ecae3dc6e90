//! The replies that a loop holds back: until the log is durable, or to send several together.
//!
//! A client that serves many connections from one thread pays for each time it is woken, so a busy loop sends in bursts.
//! A loop with nothing else to do sends at once.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use spatedb_os::Signal;

use super::Seat;
use super::volley::{MAX_SENDS, Volley};
use crate::connection::Conversation;

/// With this many transactions open, more commits are about to come, and are worth a short wait to share a flush.
const CROWD: u32 = 5;
/// About what the turns of one short transaction take, so a rest is a small part of what a crowd's members wait anyway.
const REST_FOR_EACH: Duration = Duration::from_micros(60);
const LONGEST_REST: Duration = Duration::from_millis(1);

type Held = Vec<(Arc<Seat>, Box<Conversation>)>;

#[derive(Default)]
struct Burst {
    held: Held,
    volley: Volley,
}

#[derive(Default)]
pub struct Replies {
    for_log: Mutex<Held>,
    for_burst: Mutex<Burst>,
    acknowledger: Signal,
    open_transactions: AtomicU32,
}

impl Replies {
    pub fn count_transaction(&self, has_begun: bool) {
        let count = if has_begun { AtomicU32::fetch_add } else { AtomicU32::fetch_sub };
        count(&self.open_transactions, 1, Relaxed);
    }

    pub fn await_log(&self, seat: Arc<Seat>, conversation: Box<Conversation>) {
        self.for_log.lock().push((seat, conversation));
    }

    pub fn await_burst(&self, seat: Arc<Seat>, conversation: Box<Conversation>) {
        let mut burst = self.for_burst.lock();
        burst.held.push((seat, conversation));
        if burst.held.len() >= MAX_SENDS {
            burst.send();
        }
    }

    /// Sends what can go now, and has the acknowledger see to the rest.
    pub fn release(&self) {
        self.for_burst.lock().send();
        if !self.for_log.lock().is_empty() {
            self.acknowledger.wake();
        }
    }

    /// The first of a group waits for a flush, which serves the rest too.
    pub fn acknowledge_forever(&self) -> ! {
        let mut group = Burst::default();
        loop {
            self.acknowledger.park_until(None);
            std::mem::swap(&mut group.held, &mut *self.for_log.lock());
            if let Some((_, first)) = group.held.first_mut() {
                first.await_log();
            }
            group.send();
            if let open @ CROWD.. = self.open_transactions.load(Relaxed) {
                thread::sleep((REST_FOR_EACH * open).min(LONGEST_REST));
            }
        }
    }
}

impl Burst {
    fn send(&mut self) {
        for some in self.held.chunks_mut(MAX_SENDS).filter(|some| some.len() > 1) {
            let mut wires = some.iter_mut().map(|(_, conversation)| conversation.wire());
            let sent = self.volley.send(&std::array::from_fn(|_| wires.next()?.sendable()));
            some.iter_mut().zip(sent).for_each(|((_, conversation), count)| conversation.wire().note_sent(count));
        }
        for (seat, mut conversation) in self.held.drain(..) {
            let pause = conversation.acknowledge();
            seat.put_back(conversation, pause);
        }
    }
}
