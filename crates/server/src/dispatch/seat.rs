//! Where a conversation rests between its turns.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use mio::Token;
use parking_lot::Mutex;
use smallvec::SmallVec;
use spatedb_sql::Waker;

use super::event_loop::{BELL, EventLoop};
use super::station::may_move;
use super::volley::{MAX_SOCKETS, Volley};
use crate::connection::{Conversation, Pause};
use crate::socket::Socket;

/// A conversation that misses this many calls is reading its socket itself, so the loop stops listening to it.
const CALLS_BEFORE_MUTING: u32 = 4;

pub struct Seat {
    pub(super) token: Token,
    pub(super) socket: Arc<Socket>,
    loops: Arc<[Arc<EventLoop>]>,
    /// Which of the loops it belongs to. It changes under the lock of `state`.
    home: AtomicUsize,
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
    /// Tokens are never reused, so a late event cannot reach another connection.
    pub(super) fn new(socket: Arc<Socket>, loops: &Arc<[Arc<EventLoop>]>, home: usize) -> Arc<Self> {
        static LAST: AtomicUsize = AtomicUsize::new(BELL.0);
        let token = Token(LAST.fetch_add(1, Relaxed) + 1);
        let seat =
            Arc::new(Self { token, socket, loops: Arc::clone(loops), home: home.into(), state: Mutex::default() });
        seat.home().enrol(&seat);
        seat
    }

    fn home(&self) -> &EventLoop {
        &self.loops[self.home.load(SeqCst)]
    }

    /// Moves to the loop on its client's core, if that has room. So many seats are busy in this one.
    pub(super) fn follow_client(self: &Arc<Self>, busy: usize) {
        let Some(core) = self.socket.client_core() else { return };
        let Some(index) = self.loops.iter().position(|other| other.core() == Some(core)) else { return };
        let mut state = self.state.lock();
        let (old, new) = (self.home(), &*self.loops[index]);
        if ptr::eq(old, new) || state.conversation.is_none() || !may_move(old.population(), new.population(), busy) {
            return;
        }
        let is_in_transaction = state.is_in_transaction;
        self.note_transaction(&mut state, false);
        self.mute(&mut state);
        new.enrol(self);
        self.home.store(index, SeqCst);
        old.strike_off(self);
        self.note_transaction(&mut state, is_in_transaction);
        self.listen(&mut state);
        drop(state);
        // For any call that went to the old loop too late.
        self.wake();
    }

    /// Ends the login, with the conversation that follows it if there is one.
    pub fn begin(self: &Arc<Self>, conversation: Option<Box<Conversation>>) {
        match conversation {
            Some(conversation) => self.put_back(conversation, Pause::Again),
            None => self.home().strike_off(self),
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

    /// `None` if the conversation is away, or the seat has left this loop. Either way it will be called again.
    pub(super) fn take(&self, server: &EventLoop) -> Option<Box<Conversation>> {
        let mut state = self.state.lock();
        if !ptr::eq(self.home(), server) {
            self.wake();
            return None;
        }
        if state.conversation.is_none() {
            state.missed_calls = state.missed_calls.saturating_add(1);
            if state.missed_calls >= CALLS_BEFORE_MUTING {
                self.mute(&mut state);
            }
        }
        state.conversation.take()
    }

    pub(super) fn put_back(self: &Arc<Self>, conversation: Box<Conversation>, pause: Pause) {
        let alarm = match pause {
            Pause::Over => {
                self.note_transaction(&mut self.state.lock(), false);
                return self.home().strike_off(self);
            }
            Pause::ForDurability => return self.home().replies.await_log(Arc::clone(self), conversation),
            Pause::ForSending => return self.home().replies.await_burst(Arc::clone(self), conversation),
            Pause::ForInput { until } => until,
            Pause::ForRow { until } => Some(until),
            Pause::Again => None,
        };
        let mut state = self.state.lock();
        self.note_transaction(&mut state, conversation.is_in_transaction());
        self.listen(&mut state);
        if let Some(at) = alarm.filter(|at| state.alarm.is_none_or(|set| *at < set)) {
            state.alarm = Some(at);
            self.home().watch.call_at(at, self);
        }
        state.conversation = Some(conversation);
        let is_due = std::mem::take(&mut state.missed_calls) > 0 || pause == Pause::Again;
        drop(state);
        if is_due {
            self.wake();
        }
    }

    fn listen(&self, state: &mut State) {
        if !state.is_heard {
            // A conversation that cannot be heard is hung up on, and so called until it has said goodbye.
            let listened =
                self.home().listen(self).inspect_err(|cause| tracing::warn!("could not wait for a client: {cause}"));
            state.is_heard = listened.inspect_err(|_| self.hang_up()).is_ok();
        }
    }

    fn mute(&self, state: &mut State) {
        if std::mem::take(&mut state.is_heard) {
            self.home().mute(self);
        }
    }

    fn note_transaction(&self, state: &mut State, is_open: bool) {
        if std::mem::replace(&mut state.is_in_transaction, is_open) != is_open {
            self.home().replies.count_transaction(is_open);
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
        self.home().call(self.token, VecDeque::push_back);
    }

    fn wake_first(&self) {
        self.home().call(self.token, VecDeque::push_front);
    }

    fn hang_up(&self) {
        self.socket.hang_up();
        self.wake();
    }

    fn neighbourhood(&self) -> usize {
        self.home.load(Relaxed)
    }
}
