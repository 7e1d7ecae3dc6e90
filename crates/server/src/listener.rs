//! Accepts connections.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use spatedb_error::{Error, Result};
use spatedb_sql::Cluster;

use crate::connection::Conversation;
use crate::dispatch::Dispatcher;
use crate::socket::Socket;

/// Sockets allowed beyond `max_connections`, for cancel requests and for clients about to be told there is no room.
const SPARE_SEATS: usize = 1024;

/// A bound port. Clients that connect wait in its backlog until [`Listener::serve`].
pub struct Listener {
    sockets: Vec<TcpListener>,
    port: u16,
}

impl Listener {
    /// Binds the loopback addresses. Port 0 takes any free port.
    pub fn bind(port: u16) -> Result<Self> {
        let refuse = |port, cause: io::Error| {
            let error = Error::io(format_args!("listen on port {port}"), &cause);
            match cause.kind() {
                ErrorKind::AddrInUse => error.hint("Another server may be running there. Choose another port with -p."),
                _ => error,
            }
        };
        let socket = listen(Ipv4Addr::LOCALHOST.into(), port).map_err(|cause| refuse(port, cause))?;
        let bound = socket.local_addr().map_err(|cause| refuse(port, cause))?.port();
        let mut sockets = vec![socket];
        match listen(Ipv6Addr::LOCALHOST.into(), bound) {
            Ok(socket) => sockets.push(socket),
            // Clients of "localhost" try IPv6 first, and would reach the other program.
            Err(cause) if cause.kind() == ErrorKind::AddrInUse && port != 0 => return Err(refuse(port, cause)),
            Err(cause) => tracing::debug!("not listening on IPv6: {cause}"),
        }
        Ok(Self { sockets, port: bound })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Accepts connections in the background for the rest of the process's life.
    pub fn serve(self, server: Server) -> Result<()> {
        let dispatcher = Dispatcher::start().map_err(|cause| Error::io("start the event loops", &cause))?;
let (server, dispatcher) = (Arc::new(server), Arc::new(dispatcher));
        for socket in self.sockets {
            let (server, dispatcher) = (Arc::clone(&server), Arc::clone(&dispatcher));
            thread::Builder::new()
                .name("listener".into())
                .spawn(move || accept_forever(&socket, &server, &dispatcher))
                .map_err(|cause| Error::io("start the listener thread", &cause))?;
        }
        Ok(())
    }
}

fn listen(address: IpAddr, port: u16) -> io::Result<TcpListener> {
    let socket = TcpListener::bind((address, port))?;
    // The standard library's backlog of 128 would make a pool that opens all at once wait for retransmissions.
    rustix::net::listen(&socket, i32::MAX)?;
    Ok(socket)
}

/// What the connections serve.
pub struct Server {
    pub cluster: Cluster,
    /// Called when a connection has gone quiet, to give back the spare memory of the thread that last served it.
    pub on_idle: fn(),
}

fn accept_forever(socket: &TcpListener, server: &Arc<Server>, dispatcher: &Dispatcher) {
    loop {
        if let Err(cause) = socket.accept().and_then(|(stream, _)| admit(stream, server, dispatcher)) {
            tracing::warn!("could not accept a connection: {cause}");
            // Descriptors or threads have run out, and trying again at once would only spin.
            thread::sleep(Duration::from_millis(100));
        }
    }
}

fn admit(stream: TcpStream, server: &Arc<Server>, dispatcher: &Dispatcher) -> io::Result<()> {
    if dispatcher.population() >= server.cluster.max_connections() + SPARE_SEATS {
        return Err(io::Error::other("too many clients are starting up"));
    }
    let (socket, server) = (Arc::new(Socket::new(stream)?), Arc::clone(server));
    dispatcher.admit(Arc::clone(&socket), move |seat| seat.begin(Conversation::begin(socket, seat.clone(), server)));
    Ok(())
}
