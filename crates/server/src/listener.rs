//! Accepts connections, and gives each a thread.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use spatedb_error::{Error, Result};
use spatedb_sql::{Cluster, STACK_BYTES};

use crate::connection;

/// Threads allowed beyond `max_connections`, for cancel requests and for clients about to be told there is no room.
const SPARE_THREADS: usize = 1024;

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
        let shared = Arc::new(Shared { server, threads: AtomicUsize::new(0) });
        for socket in self.sockets {
            let shared = Arc::clone(&shared);
            thread::Builder::new()
                .name("listener".into())
                .spawn(move || accept_forever(&socket, &shared))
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
    /// Called on a connection's thread when it has gone quiet, to give that thread's spare memory back.
    pub on_idle: fn(),
}

struct Shared {
    server: Server,
    threads: AtomicUsize,
}

/// Counts a connection's thread for as long as it lives.
struct Seat(Arc<Shared>);

impl Seat {
    fn take(shared: &Arc<Shared>) -> Option<Self> {
        let taken = shared.threads.fetch_add(1, Ordering::Relaxed);
        let seat = Self(Arc::clone(shared));
        (taken < shared.server.cluster.max_connections() + SPARE_THREADS).then_some(seat)
    }

    fn serve(self, stream: TcpStream) {
        connection::serve(stream, &self.0.server);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.threads.fetch_sub(1, Ordering::Relaxed);
    }
}

fn accept_forever(socket: &TcpListener, shared: &Arc<Shared>) {
    loop {
        if let Err(cause) = socket.accept().and_then(|(stream, _)| spawn(stream, shared)) {
            tracing::warn!("could not accept a connection: {cause}");
            // Descriptors or threads have run out, and trying again at once would only spin.
            thread::sleep(Duration::from_millis(100));
        }
    }
}

fn spawn(stream: TcpStream, shared: &Arc<Shared>) -> io::Result<()> {
    let seat = Seat::take(shared).ok_or_else(|| io::Error::other("too many clients are starting up"))?;
    thread::Builder::new().name("connection".into()).stack_size(STACK_BYTES).spawn(move || seat.serve(stream))?;
    Ok(())
}
