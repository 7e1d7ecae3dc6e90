//! Accepts connections.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustix::net::SocketFlags;
use spatedb_error::{Error, Result};
use spatedb_sql::Settings;

use crate::connection::Conversation;
use crate::dispatch::Dispatcher;
use crate::endpoint::{self, Endpoints};
use crate::lobby::Lobby;
use crate::policy::Policy;
use crate::refusal;
use crate::server::Server;
use crate::socket::Socket;

/// How many clients may be logging in at once, and how long each may take before it has to make room for another.
const LOBBY_CAPACITY: usize = 1024;
const LOBBY_GRACE: Duration = Duration::from_secs(5);

/// Bound sockets. Clients that connect wait in their backlogs until [`Listener::serve`].
pub struct Listener {
    sockets: Vec<OwnedFd>,
    endpoints: Endpoints,
    lobby: Arc<Lobby>,
}

impl Listener {
    pub fn bind(settings: &Settings) -> Result<Self> {
        let lobby = Arc::new(Lobby::new(LOBBY_CAPACITY, LOBBY_GRACE));
        endpoint::bind_all(settings).map(|(endpoints, sockets)| Self { sockets, endpoints, lobby })
    }

    pub fn port(&self) -> u16 {
        self.endpoints.port
    }

    /// Turns clients away as a standby does, until `ending`, which is asked many times a second, has something to say.
    pub fn refuse_until<T>(&self, settings: &Settings, ending: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        refusal::refuse_until(&self.sockets, &self.lobby, &Arc::new(Policy::new(settings)?), ending)
    }

    /// Accepts connections in the background for the rest of the process's life.
    pub fn serve(self, server: Server) -> Result<Endpoints> {
        let dispatcher = Dispatcher::start().map_err(|cause| Error::io("start the event loops", &cause))?;
        let door = Arc::new(Door { server: Arc::new(server), lobby: self.lobby, dispatcher });
        for socket in self.sockets {
            let door = Arc::clone(&door);
            thread::Builder::new()
                .name("listener".into())
                .spawn(move || door.accept_forever(&socket))
                .map_err(|cause| Error::io("start the listener thread", &cause))?;
        }
        Ok(self.endpoints)
    }
}

/// What the listening threads share.
struct Door {
    server: Arc<Server>,
    lobby: Arc<Lobby>,
    dispatcher: Dispatcher,
}

impl Door {
    fn accept_forever(&self, listener: &OwnedFd) {
        loop {
            if let Err(cause) = self.accept(listener) {
                tracing::warn!("could not accept a connection: {cause}");
                // Descriptors or threads have run out, and trying again at once would only spin.
                thread::sleep(Duration::from_millis(100));
            }
        }
    }

    fn accept(&self, listener: &OwnedFd) -> io::Result<()> {
        let stream = rustix::net::accept_with(listener, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK)?;
        let (socket, server) = (Arc::new(Socket::new(stream)?), Arc::clone(&self.server));
        let ticket = self.lobby.enter(Arc::clone(&socket));
        self.dispatcher.admit(Arc::clone(&socket), move |seat| {
            seat.begin(Conversation::begin(socket, ticket, seat.clone(), server));
        });
        Ok(())
    }
}
