//! One core's share of the connections.
//!
//! Exactly one thread runs a loop. `turns` is odd while that thread is giving a turn, and whoever makes it even again
//! decides who goes on: the thread itself at the end of the turn, or else one who then calls for its successor. All
//! that a successor needs is in the loop, and none of it is locked during a turn.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread;
use std::time::Instant;

use foldhash::HashMap;
use mio::unix::SourceFd;
use mio::{Interest, Poll, Registry, Token};
use parking_lot::Mutex;
use smallvec::SmallVec;
use spatedb_os::{Core, blocking};

use super::Seat;
use super::crew::Crew;
use super::poller::Poller;
use super::replies::Replies;
use super::station::Station;
use super::volley::{MAX_SOCKETS, Volley};
use super::watch::{TICK, Watch};
use crate::connection::Pause;

pub const BELL: Token = Token(0);

#[repr(align(128))]
pub struct EventLoop {
    turns: AtomicU64,
    queue: Mutex<Queue>,
    poller: Mutex<Poller>,
    receiver: Mutex<Volley>,
    registry: Registry,
    bell: mio::Waker,
    pub replies: Replies,
    station: Option<Station>,
    crew: Arc<Crew>,
    pub watch: Arc<Watch>,
}

#[derive(Default)]
struct Queue {
    seats: HashMap<Token, Arc<Seat>>,
    called: VecDeque<Arc<Seat>>,
    /// Whether the loop may be asleep, and nobody has rung for it.
    needs_bell: bool,
}

impl EventLoop {
    pub fn start(station: Option<Station>, crew: &Arc<Crew>, watch: &Arc<Watch>) -> io::Result<Arc<Self>> {
        let poll = Poll::new()?;
        let home = Arc::new(Self {
            turns: 0.into(),
            queue: Mutex::default(),
            registry: poll.registry().try_clone()?,
            bell: mio::Waker::new(poll.registry(), BELL)?,
            poller: Mutex::new(Poller::new(poll)),
            receiver: Mutex::default(),
            replies: Replies::default(),
            station,
            crew: Arc::clone(crew),
            watch: Arc::clone(watch),
        });
        let shared = Arc::clone(&home);
        let acknowledge = move || shared.replies.acknowledge_forever(shared.station.as_ref());
        thread::Builder::new().name("acknowledger".into()).spawn(acknowledge)?;
        home.call_successor();
        Ok(home)
    }

    pub fn core(&self) -> Option<Core> {
        self.station.as_ref().map(|station| station.core)
    }

    pub fn population(&self) -> usize {
        self.queue.lock().seats.len()
    }

    pub fn enrol(&self, seat: &Arc<Seat>) {
        self.queue.lock().seats.insert(seat.token, Arc::clone(seat));
    }

    pub fn strike_off(&self, seat: &Seat) {
        self.queue.lock().seats.remove(&seat.token);
    }

    /// Input that is already there counts as new.
    pub fn listen(&self, seat: &Seat) -> io::Result<()> {
        self.registry.register(&mut SourceFd(&seat.socket.as_raw_fd()), seat.token, Interest::READABLE)
    }

    pub fn mute(&self, seat: &Seat) {
        // It fails only if the socket is not there to remove.
        _ = self.registry.deregister(&mut SourceFd(&seat.socket.as_raw_fd()));
    }

    /// Sees that a seat gets a turn soon.
    pub fn call(&self, token: Token, enqueue: fn(&mut VecDeque<Arc<Seat>>, Arc<Seat>)) {
        let mut queue = self.queue.lock();
        let Some(seat) = queue.seats.get(&token).cloned() else { return };
        enqueue(&mut queue.called, seat);
        if std::mem::take(&mut queue.needs_bell) {
            drop(queue);
            _ = self.bell.wake().inspect_err(|cause| tracing::error!("could not wake an event loop: {cause}"));
        }
    }

    pub fn turns(&self) -> u64 {
        self.turns.load(SeqCst)
    }

    /// Gives the loop to another thread, if this turn is still going on.
    pub fn relieve(self: &Arc<Self>, turn: u64) {
        if turn % 2 == 1 && self.end_turn(turn) {
            self.call_successor();
        }
    }

    fn end_turn(&self, turn: u64) -> bool {
        self.turns.compare_exchange(turn, turn + 1, SeqCst, Relaxed).is_ok()
    }

    fn call_successor(self: &Arc<Self>) {
        let home = Arc::clone(self);
        self.crew.run(move || home.run());
    }

    /// Returns when this thread has been relieved, and has finished the turn.
    fn run(self: Arc<Self>) {
        // The count of the turn that must be relieved if this thread blocks, or zero.
        let watched_turn = Rc::new(Cell::new(0));
        let (home, turn) = (Arc::clone(&self), Rc::clone(&watched_turn));
        let _hook = blocking::announce_to(move || home.relieve(turn.take()));
        loop {
            // Once a round, so that replies share a system call, and commits a flush.
            self.replies.send_burst();
            let mut group_deadline = self.replies.review_group();
            let called = self.gather();
            self.keep_station(called);
            for served in 0..called {
                if served % MAX_SOCKETS == 0 && called - served > 1 {
                    Seat::receive_together(&self.upcoming(), &mut self.receiver.lock());
                }
                let seat = self.queue.lock().called.pop_front();
                if seat.is_some_and(|seat| !self.serve(&seat, &watched_turn)) {
                    return self.replies.release_all();
                }
                if group_deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                    group_deadline = self.replies.review_group();
                }
            }
        }
    }

    /// Waits until some seats have been called, and returns how many.
    fn gather(&self) -> usize {
        let mut queue = self.queue.lock();
        queue.needs_bell = queue.called.is_empty();
        let is_idle = queue.needs_bell;
        drop(queue);

        let mut poller = self.poller.lock();
        let events = if is_idle { poller.wait(&self.replies) } else { poller.glance() };
        let events = events.inspect_err(|cause| {
            tracing::error!("could not wait for clients: {cause}");
            thread::sleep(TICK);
        });
        let Queue { seats, called, needs_bell } = &mut *self.queue.lock();
        *needs_bell = false;
        for (seat, event) in events.into_iter().flatten().filter_map(|event| Some((seats.get(&event.token())?, event)))
        {
            if event.is_read_closed() || event.is_error() {
                seat.socket.note_ending();
            }
            called.push_back(Arc::clone(seat));
        }
        called.len()
    }

    /// The seats whose turns are next.
    fn upcoming(&self) -> SmallVec<[Arc<Seat>; MAX_SOCKETS]> {
        self.queue.lock().called.iter().take(MAX_SOCKETS).cloned().collect()
    }

    fn keep_station(&self, round: usize) {
        let Some(station) = self.station.as_ref().filter(|station| station.calls_for_review(round)) else { return };
        let seats = self.upcoming();
        if station.review(seats.first().and_then(|seat| seat.socket.client_core())) {
            seats.iter().for_each(|seat| seat.follow_client(round));
        }
    }

    /// Gives a seat its turn, and says whether this thread still runs the loop.
    fn serve(self: &Arc<Self>, seat: &Arc<Seat>, watched_turn: &Cell<u64>) -> bool {
        let Some(mut conversation) = seat.take(self) else { return true };
        let turn = self.turns.fetch_add(1, SeqCst) + 1;
        self.watch.rouse();
        watched_turn.set(turn);
        // One long statement foretells another, so its neighbours need not wait for the watch.
        let began = conversation.is_slow.then(Instant::now).inspect(|_| blocking::announce());
        let mut pause = conversation.take_turn();
        let is_unannounced = watched_turn.take() != 0;
        let is_overdue = is_unannounced && self.turns() != turn;
        conversation.is_slow = began.map_or(is_overdue, |began| began.elapsed() > TICK / 2);
        // A thread that has given up the loop, or has nobody else to serve, may as well wait for the log itself.
        if pause == Pause::ForDurability && (!is_unannounced || self.population() == 1) {
            pause = conversation.acknowledge();
        }
        let is_running = self.end_turn(turn);
        seat.put_back(conversation, pause);
        is_running
    }
}
