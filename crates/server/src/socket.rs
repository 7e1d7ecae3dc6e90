//! A client's socket. It never blocks by itself: those who can wait say so.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use spatedb_error::{Error, Result, SqlState};
use spatedb_os::blocking;

/// How long a wait lasts before its caller can look for interrupts.
const PATIENCE: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

pub struct Socket {
    stream: TcpStream,
    /// The end of the stream has arrived. No event will say so again, so reading must go on until it is reached.
    is_ending: AtomicBool,
}

impl Socket {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_nonblocking(true)?;
        rustix::net::sockopt::set_socket_keepalive(&stream, true)?;
        Ok(Self { stream, is_ending: false.into() })
    }

    pub fn peer(&self) -> Option<SocketAddr> {
        self.stream.peer_addr().ok()
    }

    pub fn local(&self) -> Option<SocketAddr> {
        self.stream.local_addr().ok()
    }

    /// The number of bytes read. Fewer than there was room for means that there were no more.
    pub fn receive(&self, into: &mut [u8]) -> Result<usize> {
        match (&self.stream).read(into) {
            Ok(0) => Err(lost(ErrorKind::UnexpectedEof.into())),
            other => progress(other),
        }
    }

    /// The number of bytes written, which is zero if the client has no room.
    pub fn send(&self, bytes: &[u8]) -> Result<usize> {
        progress((&self.stream).write(bytes))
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

    /// Ends any read with end-of-file, and leaves the way open for a last message to the client.
    pub fn hang_up(&self) {
        self.note_ending();
        _ = self.stream.shutdown(Shutdown::Read);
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

fn progress(result: io::Result<usize>) -> Result<usize> {
    result.or_else(|cause| match cause.kind() {
        ErrorKind::WouldBlock => Ok(0),
        _ => Err(lost(cause)),
    })
}

fn lost(cause: io::Error) -> Error {
    Error::new(SqlState::CONNECTION_FAILURE, format!("connection to client lost: {cause}"))
}
