//! A socket of either family, with or without TLS.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::net::sockopt::{self, Timeout};
use rustls::{ClientConnection, StreamOwned};

#[derive(Clone)]
pub struct Server {
    /// A name, an address, or the directory of a socket.
    pub host: String,
    /// Dialled in place of the host, which then only names the server.
    pub address: Option<String>,
    pub port: u16,
}

impl Server {
    pub fn socket_in(directory: &str, port: u16) -> PathBuf {
        Path::new(directory).join(format!(".s.PGSQL.{port}"))
    }

    pub fn is_local_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }

    pub fn dial(&self, timeout: Option<Duration>) -> io::Result<Stream> {
        let stream = if self.is_local_socket() {
            Stream::Unix(UnixStream::connect(Self::socket_in(&self.host, self.port))?)
        } else {
            Stream::Tcp(self.dial_tcp(timeout)?)
        };
        stream.set_timeout(timeout).map(|()| stream)
    }

    fn dial_tcp(&self, timeout: Option<Duration>) -> io::Result<TcpStream> {
        let mut outcome = Err(io::Error::other("the name has no address"));
        for address in (self.address.as_deref().unwrap_or(&self.host), self.port).to_socket_addrs()? {
            outcome = timeout.map_or_else(|| TcpStream::connect(address), |t| TcpStream::connect_timeout(&address, t));
            if let Ok(socket) = &outcome {
                socket.set_nodelay(true)?;
                sockopt::set_socket_keepalive(socket, true)?;
                break;
            }
        }
        outcome
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_local_socket() {
            write!(f, "the server on socket \"{}\"", Self::socket_in(&self.host, self.port).display())
        } else {
            write!(f, "the server at \"{}\", port {}", self.host, self.port)
        }
    }
}

pub enum Stream {
    Unix(UnixStream),
    Tcp(TcpStream),
    Tls(Box<StreamOwned<ClientConnection, TcpStream>>),
}

impl Stream {
    pub fn set_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        sockopt::set_socket_timeout(self, Timeout::Recv, timeout)?;
        Ok(sockopt::set_socket_timeout(self, Timeout::Send, timeout)?)
    }

    pub fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        Ok(rustix::io::ioctl_fionbio(self, nonblocking)?)
    }

    pub fn peer_certificate(&self) -> Option<&[u8]> {
        match self {
            Self::Tls(tls) => Some(tls.conn.peer_certificates()?.first()?),
            _ => None,
        }
    }

    pub fn reader(&mut self) -> &mut dyn Read {
        match self {
            Self::Unix(socket) => socket,
            Self::Tcp(socket) => socket,
            Self::Tls(tls) => tls,
        }
    }

    pub fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Unix(socket) => socket,
            Self::Tcp(socket) => socket,
            Self::Tls(tls) => tls,
        }
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Unix(socket) => socket.as_fd(),
            Self::Tcp(socket) => socket.as_fd(),
            Self::Tls(tls) => tls.sock.as_fd(),
        }
    }
}
