//! A client's socket, and the ways in which other threads get its owner's attention.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::Waker;

/// How long a read or a write blocks before it reports that nothing moved.
pub const PATIENCE: Duration = Duration::from_secs(1);

pub struct Socket {
    stream: TcpStream,
    /// Made on first use, so that only connections that LISTEN pay its two descriptors.
    bell: OnceLock<(PipeReader, PipeWriter)>,
}

/// What ended a [`Socket::wait`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Event {
    Readable,
    Rung,
    TimedOut,
}

impl Socket {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        rustix::net::sockopt::set_socket_keepalive(&stream, true)?;
        Ok(Self { stream, bell: OnceLock::new() })
    }

    pub fn peer(&self) -> Option<SocketAddr> {
        self.stream.peer_addr().ok()
    }

    pub fn local(&self) -> Option<SocketAddr> {
        self.stream.local_addr().ok()
    }

    /// The number of bytes read, which is zero if none came for a while.
    pub fn receive(&self, into: &mut [u8]) -> Result<usize> {
        match (&self.stream).read(into) {
            Ok(0) => Err(lost(ErrorKind::UnexpectedEof.into())),
            other => progress(other),
        }
    }

    /// The number of bytes written, which is zero if the client took none for a while.
    pub fn send(&self, bytes: &[u8]) -> Result<usize> {
        progress((&self.stream).write(bytes))
    }

    /// From now on, [`Waker::wake`] ends a wait.
    pub fn install_bell(&self) -> Result<()> {
        if self.bell.get().is_some() {
            return Ok(());
        }
        let (reader, writer) = io::pipe().map_err(|cause| Error::io("create a pipe", &cause))?;
        // A full pipe rings as well as any, and must not block the notifier.
        rustix::io::ioctl_fionbio(&writer, true).map_err(|cause| Error::io("set up a pipe", &cause.into()))?;
        self.bell.get_or_init(|| (reader, writer));
        Ok(())
    }

    pub fn wait(&self, deadline: Option<Instant>) -> Result<Event> {
        let bell = self.bell.get().map(|(reader, _)| reader);
        loop {
            let left = deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
            let stream = PollFd::new(&self.stream, PollFlags::IN);
            let mut sources = [stream.clone(), bell.map_or(stream, |bell| PollFd::new(bell, PollFlags::IN))];
            match (poll(&mut sources, left.as_ref()), bell) {
                (Ok(0), _) => return Ok(Event::TimedOut),
                (Ok(_), Some(mut bell)) if sources[0].revents().is_empty() => {
                    progress(bell.read(&mut [0; 256]))?;
                    return Ok(Event::Rung);
                }
                (Ok(_), _) => return Ok(Event::Readable),
                (Err(Errno::INTR), _) => {}
                (Err(cause), _) => return Err(lost(cause.into())),
            }
        }
    }
}

impl Waker for Socket {
    fn wake(&self) {
        if let Some((_, writer)) = self.bell.get() {
            _ = (&*writer).write(&[0]);
        }
    }

    /// Ends any read with end-of-file, and leaves the way open for a last message to the client.
    fn hang_up(&self) {
        _ = self.stream.shutdown(Shutdown::Read);
    }
}

fn progress(result: io::Result<usize>) -> Result<usize> {
    result.or_else(|cause| match cause.kind() {
        ErrorKind::WouldBlock | ErrorKind::Interrupted => Ok(0),
        _ => Err(lost(cause)),
    })
}

fn lost(cause: io::Error) -> Error {
    Error::new(SqlState::CONNECTION_FAILURE, format!("connection to client lost: {cause}"))
}
