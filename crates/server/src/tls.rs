//! TLS, as a layer over a [`Socket`]'s two calls.
//!
//! [`Tls::receive`] and [`Tls::send`] behave as the socket's own do, returning zero when nothing moved, so the code above
//! has one way to wait and to time out. The handshake is only the first few calls to `receive`.

use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use rustls::{ProtocolVersion, ServerConnection};
use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::Encryption;

use crate::certificate::Certificate;
use crate::socket::Socket;

pub struct Tls {
    connection: ServerConnection,
    pub certificate: Arc<Certificate>,
    /// What came from the socket, and the part of it that has yet to be decrypted.
    ciphertext: Vec<u8>,
    undecrypted: Range<usize>,
    /// Whether the last call left the socket empty.
    is_drained: bool,
    /// How many of the caller's bytes have been encrypted, but not yet sent in full.
    in_flight: usize,
}

impl Tls {
    /// `received` is whatever has already been read of the client's first record.
    pub fn new(certificate: Arc<Certificate>, received: Vec<u8>) -> Result<Self> {
        let connection = ServerConnection::new(Arc::clone(&certificate.config)).map_err(failure)?;
        Ok(Self {
            connection,
            certificate,
            undecrypted: 0..received.len(),
            ciphertext: received,
            is_drained: false,
            in_flight: 0,
        })
    }

    /// Whether there may be more to receive, of which the socket will give no sign.
    pub fn may_hold_input(&self) -> bool {
        !self.is_drained || !self.undecrypted.is_empty() || !self.connection.wants_read()
    }

    /// Reads from the socket once at most.
    pub fn receive(&mut self, socket: &Socket, into: &mut [u8]) -> Result<usize> {
        self.is_drained = false;
        let was_handshaking = self.connection.is_handshaking();
        let mut received = self.decrypt(socket, into)?;
        if received == 0 {
            self.ciphertext.resize(into.len().max(self.ciphertext.len()), 0);
            self.undecrypted = 0..socket.receive(&mut self.ciphertext)?;
            self.is_drained = self.undecrypted.end < self.ciphertext.len();
            received = self.decrypt(socket, into)?;
        }
        if was_handshaking {
            self.transmit(socket)?;
        }
        Ok(received)
    }

    fn decrypt(&mut self, socket: &Socket, into: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < into.len() {
            match self.connection.reader().read(&mut into[filled..]) {
                Ok(0) if filled == 0 => return Err(failure("the client closed the session")),
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(cause) if cause.kind() != ErrorKind::WouldBlock => return Err(failure(cause)),
                Err(_) if self.undecrypted.is_empty() => break,
                Err(_) => {
                    let mut rest = &self.ciphertext[self.undecrypted.clone()];
                    self.undecrypted.start += self.connection.read_tls(&mut rest).map_err(failure)?;
                    if let Err(cause) = self.connection.process_new_packets() {
                        tracing::info!("closing a connection: TLS failed: {cause}");
                        // The alert tells the client why.
                        _ = self.transmit(socket);
                        return Err(failure(cause));
                    }
                }
            }
        }
        Ok(filled)
    }

    /// After zero, it must be called again with the same bytes.
    pub fn send(&mut self, socket: &Socket, bytes: &[u8]) -> Result<usize> {
        if self.connection.is_handshaking() {
            return Err(failure("the handshake is incomplete"));
        }
        if self.in_flight == 0 {
            self.in_flight = self.connection.writer().write(bytes).map_err(failure)?;
        }
        Ok(if self.transmit(socket)? { std::mem::take(&mut self.in_flight).min(bytes.len()) } else { 0 })
    }

    /// Sends the records that are ready. False if the client has no room.
    fn transmit(&mut self, socket: &Socket) -> Result<bool> {
        while self.connection.wants_write() {
            if self.connection.write_tls(&mut Sender(socket)).map_err(failure)? == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Tells the client that the end of the stream is meant.
    pub fn close(&mut self, socket: &Socket) {
        self.connection.send_close_notify();
        _ = self.transmit(socket);
    }

    pub fn shrink(&mut self) {
        if self.undecrypted.is_empty() {
            (self.ciphertext, self.undecrypted) = (Vec::new(), 0..0);
        }
    }

    /// Whether the client named our protocol in its handshake.
    pub fn has_protocol(&self) -> bool {
        self.connection.alpn_protocol().is_some()
    }

    pub fn encryption(&self) -> Option<Encryption> {
        let cipher = self.connection.negotiated_cipher_suite()?.suite().as_str()?.replace("TLS13_", "TLS_");
        let version =
            if self.connection.protocol_version()? == ProtocolVersion::TLSv1_3 { "TLSv1.3" } else { "TLSv1.2" };
        Some(Encryption { version, bits: if cipher.contains("AES_128") { 128 } else { 256 }, cipher })
    }
}

struct Sender<'a>(&'a Socket);

impl Write for Sender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(SqlState::CONNECTION_FAILURE, format!("TLS connection to client lost: {cause}"))
}
