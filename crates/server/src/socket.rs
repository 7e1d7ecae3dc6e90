//! A client's socket. It never blocks by itself: those who can wait say so.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{self, RecvFlags, SendFlags, Shutdown, sockopt};
use rustix::process::Uid;
use spatedb_error::{Error, Result, SqlState};
use spatedb_os::{Core, blocking};

/// How long a wait lasts before its caller can look for interrupts.
const PATIENCE: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

pub struct Socket {
    stream: OwnedFd,
    /// Absent for a Unix socket.
    local: Option<SocketAddr>,
    /// The end of the stream has arrived. No event will say so again, so reading must go on until it is reached.
    is_ending: AtomicBool,
}

impl Socket {
    /// The stream must not block.
    pub fn new(stream: OwnedFd) -> io::Result<Self> {
        let local = SocketAddr::try_from(net::getsockname(&stream)?).ok();
        if local.is_some() {
            sockopt::set_tcp_nodelay(&stream, true)?;
            sockopt::set_socket_keepalive(&stream, true)?;
        }
        Ok(Self { stream, local, is_ending: false.into() })
    }

    pub fn is_tcp(&self) -> bool {
        self.local.is_some()
    }

    pub fn peer(&self) -> Option<SocketAddr> {
        net::getpeername(&self.stream).ok()??.try_into().ok()
    }

    pub fn local(&self) -> Option<SocketAddr> {
        self.local
    }

    /// Where a client on loopback last sent from.
    pub fn client_core(&self) -> Option<Core> {
        self.local.filter(|local| local.ip().to_canonical().is_loopback())?;
        Core::of_last_packet(self.stream.as_fd())
    }

    /// Who is at the other end of a Unix socket, on the kernel's word.
    pub fn peer_user(&self) -> Option<Uid> {
        if self.is_tcp() { None } else { sockopt::socket_peercred(&self.stream).ok().map(|peer| peer.uid) }
    }

    /// Has the kernel break a TCP connection whose client takes nothing for so long. Zero is for ever.
    pub fn limit_sends(&self, timeout: Duration) -> Result<()> {
        if !self.is_tcp() || timeout.is_zero() {
            return Ok(());
        }
        sockopt::set_tcp_user_timeout(&self.stream, timeout.as_millis() as u32).map_err(|cause| lost(cause.into()))
    }

    /// The number of bytes read. Fewer than there was room for means that there were no more.
    pub fn receive(&self, into: &mut [u8]) -> Result<usize> {
        match net::recv(&self.stream, into, RecvFlags::empty()) {
            Ok((0, _)) => Err(lost(ErrorKind::UnexpectedEof.into())),
            other => progress(other.map(|(count, _)| count)),
        }
    }

    /// The number of bytes written, which is zero if the client has no room.
    pub fn send(&self, bytes: &[u8]) -> Result<usize> {
        progress(net::send(&self.stream, bytes, SendFlags::NOSIGNAL))
    }

    /// Returns when there is something to receive, or after a while.
    pub fn await_input(&self) -> Result<()> {
        self.wait(PollFlags::IN)
    }

    /// Returns when there is room to send, or after a while.
    pub fn await_room(&self) -> Result<()> {
        self.wait(PollFlags::OUT)
    }

    fn wait(&self, readiness: PollFlags) -> Result<()> {
        blocking::announce();
        match poll(&mut [PollFd::new(&self.stream, readiness)], Some(&PATIENCE)) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(cause) => Err(lost(cause.into())),
        }
    }

    /// Whether it has closed its side, whatever is still to be read.
    pub fn has_client_left(&self) -> bool {
        poll(&mut [PollFd::new(&self.stream, PollFlags::RDHUP)], Some(&Timespec::default())) == Ok(1)
    }

    /// Ends any read with end-of-file, and leaves the way open for a last message to the client.
    pub fn hang_up(&self) {
        self.note_ending();
        _ = net::shutdown(&self.stream, Shutdown::Read);
    }

    pub fn note_ending(&self) {
        self.is_ending.store(true, SeqCst);
    }

    pub fn is_ending(&self) -> bool {
        self.is_ending.load(SeqCst)
    }
}

impl AsRawFd for Socket {
    fn as_raw_fd(&self) -> RawFd {
        self.stream.as_raw_fd()
    }
}

fn progress(result: Result<usize, Errno>) -> Result<usize> {
    result.or_else(|cause| if cause == Errno::AGAIN { Ok(0) } else { Err(lost(cause.into())) })
}

fn lost(cause: io::Error) -> Error {
    Error::new(SqlState::CONNECTION_FAILURE, format!("connection to client lost: {cause}"))
}
