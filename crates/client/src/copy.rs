//! COPY in either direction. One that is dropped before its end leaves its connection good only for closing.

use crate::{Connection, Error, Result};

/// Servers hold a whole message in memory.
const MESSAGE_BYTES: usize = 1 << 20;

pub struct CopyIn<'a>(&'a mut Connection);

impl CopyIn<'_> {
    /// Sends bytes at once, so pass tens of kilobytes at a time. An error has ended the COPY.
    pub fn send(&mut self, data: &[u8]) -> Result<()> {
        for piece in data.chunks(MESSAGE_BYTES) {
            let sent = self.0.send_message(b'd', piece);
            // A server that has failed discards the rest, which may be hours' worth.
            match self.0.try_receive_message()? {
                Some((b'E', _)) => return Err(self.0.failure()),
                Some((kind, _)) => return Err(Error::unexpected(kind)),
                None => sent?,
            }
        }
        Ok(())
    }

    /// Returns the number of rows that the server took.
    pub fn finish(self) -> Result<u64> {
        self.0.send_message(b'c', &[])?;
        let tag = self.0.finish(&mut drop)?;
        tag.strip_prefix("COPY ").and_then(|count| count.parse().ok()).ok_or_else(|| Error::unexpected(b'C'))
    }

    /// Makes the COPY fail, and returns the server's error, which may be about a row that it had met before.
    pub fn abort(self, reason: &str) -> Error {
        let outcome = self.0.send_message(b'f', &[reason.as_bytes(), b"\0"].concat());
        outcome.and_then(|()| self.0.finish(&mut drop)).err().unwrap_or_else(|| Error::unexpected(b'C'))
    }
}

pub struct CopyOut<'a> {
    connection: &'a mut Connection,
    ended: bool,
}

impl CopyOut<'_> {
    /// The next message's bytes, or `None` once the statement has succeeded.
    pub fn receive(&mut self) -> Result<Option<&[u8]>> {
        if self.ended {
            return Ok(None);
        }
        match self.connection.receive()? {
            b'd' => Ok(Some(self.connection.wire.body())),
            b'c' => {
                self.connection.finish(&mut drop)?;
                self.ended = true;
                Ok(None)
            }
            b'E' => Err(self.connection.failure()),
            kind => Err(Error::unexpected(kind)),
        }
    }
}

impl Connection {
    /// Starts a `COPY ... FROM STDIN`.
    pub fn copy_in(&mut self, sql: &str) -> Result<CopyIn<'_>> {
        self.start_copy(sql, b'G').map(|()| CopyIn(self))
    }

    /// Starts a `COPY ... TO STDOUT`.
    pub fn copy_out(&mut self, sql: &str) -> Result<CopyOut<'_>> {
        self.start_copy(sql, b'H').map(|()| CopyOut { connection: self, ended: false })
    }
}
