//! Decides which thread serves which connection, and when.
//!
//! Statements are written in plain blocking style, but most take microseconds, and switching threads for each would
//! cost more than the statement. So a connection has no thread. It belongs to one of a few [`EventLoop`]s, one for each
//! core, whose thread gives a *turn* to each connection that has input.
//!
//! A turn may still block or run for as long as it likes. It then keeps the thread, and another takes over the loop:
//! at once if the turn is about to wait, and otherwise when the [`Watch`] finds it overdue. At worst, then, every busy
//! connection has a thread. The two frequent waits need none. For commits, the loop's *acknowledger* waits for the
//! log once for a whole group, and sends their replies. An update whose row is held ends its turn, and is called again.
//!
//! - A [`Conversation`] is in its [`Seat`], or owned by the one thread or queue that took it out.
//! - A call to a seat is never lost: one that finds the seat empty is repeated by whoever refills it. A needless call is
//!   harmless, since a turn finds out for itself what there is to do.
//! - A seat [moves](station) to another loop only while its conversation is in it. The old loop passes on the calls that it
//!   had queued, and the move's own call stands for any that came too late.
//! - Lock order: a loop's poller, its burst of replies or its receiver, a seat, then a loop's queue or group of commits, the
//!   watch's alarms or the crew.

mod crew;
mod event_loop;
mod poller;
mod replies;
mod seat;
mod station;
mod volley;
mod watch;

use std::io;
use std::sync::Arc;
use std::thread;

use crew::Crew;
use event_loop::EventLoop;
pub use seat::Seat;
use spatedb_os::Core;
use station::Station;
use watch::Watch;

#[cfg(doc)]
use crate::connection::Conversation;
use crate::socket::Socket;

pub struct Dispatcher {
    loops: Arc<[Arc<EventLoop>]>,
    crew: Arc<Crew>,
}

impl Dispatcher {
    /// Starts threads that run for the rest of the process's life.
    pub fn start() -> io::Result<Self> {
        let (crew, watch) = (Arc::<Crew>::default(), Arc::<Watch>::default());
        let cores = Core::count();
        let mut stations = Station::for_loops(cores);
        let loops = (0..cores).map(|_| EventLoop::start(stations.next(), &crew, &watch)).collect::<io::Result<_>>()?;
        let watched = Arc::<[_]>::clone(&loops);
        thread::Builder::new().name("watch".into()).spawn(move || watch.keep(&watched))?;
        Ok(Self { loops, crew })
    }

    /// Gives a new client a seat in the loop that has the fewest, and a thread on which to log in.
    pub fn admit(&self, socket: Arc<Socket>, log_in: impl FnOnce(Arc<Seat>) + Send + 'static) {
        let emptiest = (0..self.loops.len()).min_by_key(|&index| self.loops[index].population());
        let seat = Seat::new(socket, &self.loops, emptiest.expect("there is a loop for each core"));
        self.crew.run(move || log_in(seat));
    }
}
