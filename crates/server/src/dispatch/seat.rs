//! Where a conversation rests between its turns.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use mio::Token;
use parking_lot::Mutex;
use smallvec::SmallVec;
use spatedb_sql::Waker;

use super::event_loop::EventLoop;
use super::volley::{MAX_SOCKETS, Volley};
use crate::connection::{Conversation, Pause};
use crate::socket::Socket;

/// A conversation that misses this many calls is reading its socket itself, so the loop stops listening to it.
const CALLS_BEFORE_MUTING: u32 = 4;

pub struct Seat {
    pub(super) token: Token,
    pub(super) socket: Arc<Socket>,
    home: Arc<EventLoop>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    conversation: Option<Box<Conversation>>,
    missed_calls: u32,
    is_in_transaction: bool,
    /// Whether the loop hears of input on the socket.
    is_heard: bool,
    /// The earliest call that the watch has been asked for and may not yet have made.
    alarm: Option<Instant>,
}

impl Seat {
    pub(super) fn new(socket: Arc<Socket>, home: &Arc<EventLoop>) -> Arc<Self> {
        home.enrol(|token| Self { token, socket, home: Arc::clone(home), state: Mutex::default() })
    }

    /// Ends the login, with the conversation that follows it if there is one.
    pub fn begin(self: &Arc<Self>, conversation: Option<Box<Conversation>>) {
        match conversation {
            Some(conversation) => self.put_back(conversation, Pause::Again),
            None => self.home.strike_off(self),
        }
    }

    /// Reads the input of seats that have been called. One that is latched, or is listed twice, is passed over.
    pub(super) fn receive_together(seats: &[Arc<Self>], volley: &mut Volley) {
        let mut states: SmallVec<[_; MAX_SOCKETS]> = seats.iter().filter_map(|seat| seat.state.try_lock()).collect();
        let counts = volley.receive(states.iter_mut().map(|state| state.conversation.as_mut()?.receivable()));
        for (state, &count) in states.iter_mut().zip(counts) {
            state.conversation.iter_mut().for_each(|conversation| conversation.note_received(count));
        }
    }

    /// `None` if the conversation is away, in which case it will be called again on its return.
    pub(super) fn take(&self) -> Option<Box<Conversation>> {
        let mut state = self.state.lock();
        if state.conversation.is_none() {
            state.missed_calls = state.missed_calls.saturating_add(1);
            if state.missed_calls >= CALLS_BEFORE_MUTING && std::mem::take(&mut state.is_heard) {
                self.home.mute(self);
            }
        }
        state.conversation.take()
    }

    pub(super) fn put_back(self: &Arc<Self>, conversation: Box<Conversation>, pause: Pause) {
        let alarm = match pause {
            Pause::Over => {
                self.note_transaction(&mut self.state.lock(), false);
                return self.home.strike_off(self);
            }
            Pause::ForDurability => return self.home.replies.await_log(Arc::clone(self), conversation),
            Pause::ForSending => return self.home.replies.await_burst(Arc::clone(self), conversation),
            Pause::ForInput { until } => until,
            Pause::ForRow { until } => Some(until),
            Pause::Again => None,
        };
        let mut state = self.state.lock();
        self.note_transaction(&mut state, conversation.is_in_transaction());
        if !state.is_heard {
            // A conversation that cannot be heard is hung up on, and so called until it has said goodbye.
            let listened =
                self.home.listen(self).inspect_err(|cause| tracing::warn!("could not wait for a client: {cause}"));
            state.is_heard = listened.inspect_err(|_| self.hang_up()).is_ok();
        }
        if let Some(at) = alarm.filter(|at| state.alarm.is_none_or(|set| *at < set)) {
            state.alarm = Some(at);
            self.home.watch.call_at(at, self);
        }
        state.conversation = Some(conversation);
        let is_due = std::mem::take(&mut state.missed_calls) > 0 || pause == Pause::Again;
        drop(state);
        if is_due {
            self.wake();
        }
    }

    fn note_transaction(&self, state: &mut State, is_open: bool) {
        if std::mem::replace(&mut state.is_in_transaction, is_open) != is_open {
            self.home.replies.count_transaction(is_open);
        }
    }

    /// The watch's call. A busy conversation's alarm is always too early, and it then asks for a later one.
    pub(super) fn ring(&self) {
        self.state.lock().alarm = None;
        self.wake();
    }
}

impl Waker for Seat {
    fn wake(&self) {
        self.home.call(self.token, VecDeque::push_back);
    }

    fn wake_first(&self) {
        self.home.call(self.token, VecDeque::push_front);
    }

    fn hang_up(&self) {
        self.socket.hang_up();
        self.wake();
    }

    fn neighbourhood(&self) -> usize {
        Arc::as_ptr(&self.home).addr()
    }
}
