//! Cuts the bytes that a client sends into messages.
//!
//! A message is a type byte, a big-endian length that counts itself, and a body. Bodies are taken piece by piece, so
//! memory follows the bytes that really arrive and never the length that is announced.

use spatedb_error::{Error, Result, SqlState};

use crate::request::violation;

const HEADER_BYTES: usize = 5;
const USUAL_CAPACITY: usize = 8 * 1024;
/// For COPY data and long pipelines.
const BULK_CAPACITY: usize = 256 * 1024;
/// PostgreSQL's limits, for the messages that carry SQL or data and for the others.
const MAX_LARGE_MESSAGE: usize = (1 << 30) - 2;
const MAX_SMALL_MESSAGE: usize = 10_000;

pub struct Input {
    buffer: Box<[u8]>,
    start: usize,
    end: usize,
    /// What is left of the current message's body.
    unread: usize,
    abandoned: bool,
    /// The longest message that is held whole.
    pub max_message_bytes: usize,
}

impl Input {
    pub fn new() -> Self {
        Self {
            buffer: vec![0; USUAL_CAPACITY].into(),
            start: 0,
            end: 0,
            unread: 0,
            abandoned: false,
            max_message_bytes: 0,
        }
    }

    pub fn in_body(&self) -> bool {
        self.unread > 0
    }

    /// Whether the last read took all that there was room for, and so may have left more.
    pub fn is_full(&self) -> bool {
        self.end == self.buffer.len()
    }

    /// Whether there is anything left to take.
    pub fn has_bytes(&self) -> bool {
        self.start < self.end
    }

    /// Calls `receive` once. False if that gave nothing.
    pub fn fill(&mut self, receive: impl FnOnce(&mut [u8]) -> Result<usize>) -> Result<bool> {
        let received = receive(self.room())?;
        self.note_received(received);
        Ok(received > 0)
    }

    /// Where more input goes. Whoever puts some there must call [`Self::note_received`].
    pub fn room(&mut self) -> &mut [u8] {
        if self.is_full() && self.buffer.len() < BULK_CAPACITY {
            self.resize(BULK_CAPACITY);
        } else {
            // At most a partial header is left, since bodies are taken as they come.
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        &mut self.buffer[self.end..]
    }

    pub fn note_received(&mut self, count: usize) {
        self.end += count;
    }

    pub fn shrink(&mut self) {
        if self.start == self.end && self.buffer.len() > USUAL_CAPACITY {
            self.resize(USUAL_CAPACITY);
        }
    }

    fn resize(&mut self, capacity: usize) {
        let held = self.end - self.start;
        let mut buffer: Box<[u8]> = vec![0; capacity].into();
        buffer[..held].copy_from_slice(&self.buffer[self.start..self.end]);
        (self.buffer, self.start, self.end) = (buffer, 0, held);
    }

    /// Gives up on a client that has lost its place in the protocol.
    pub fn abandon(&mut self) {
        self.abandoned = true;
    }

    /// The type of the next message, if all of the current one has been taken and the header is here.
    pub fn peek_message(&self) -> Option<u8> {
        (self.unread == 0 && self.end - self.start >= HEADER_BYTES).then(|| self.buffer[self.start])
    }

    /// Skips the rest of the current message and starts the next, if its header is here. Returns its type.
    /// After an error the stream cannot be followed any further, and the same error comes every time.
    #[inline]
    pub fn next_message(&mut self) -> Result<Option<u8>> {
        if self.abandoned {
            return Err(violation("terminating connection because protocol synchronization was lost"));
        }
        self.take_body();
        let Some(&[kind, length @ ..]) = self.buffer[self.start..self.end].first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let limit = match kind {
            b'Q' | b'P' | b'B' | b'F' | b'd' => MAX_LARGE_MESSAGE,
            b'C' | b'D' | b'E' | b'H' | b'S' | b'X' | b'c' | b'f' => MAX_SMALL_MESSAGE,
            _ => return Err(violation(format!("invalid frontend message type {kind}"))),
        };
        self.unread = body_length(length, limit).ok_or_else(|| violation("invalid message length"))?;
        if kind != b'd' && self.unread > self.max_message_bytes {
            return Err(too_large(std::mem::take(&mut self.unread), self.max_message_bytes));
        }
        self.start += HEADER_BYTES;
        Ok(Some(kind))
    }

    /// All that has arrived and not been taken.
    pub fn waiting(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Passes over the first bytes of [`Input::waiting`].
    pub fn skip(&mut self, count: usize) {
        self.start += count;
    }

    /// Starts a start-up packet, which has no type byte. False if its length is not here yet.
    pub fn next_packet(&mut self) -> Result<bool> {
        let Some(&length) = self.buffer[self.start..self.end].first_chunk() else { return Ok(false) };
        self.unread =
            body_length(length, MAX_SMALL_MESSAGE).ok_or_else(|| violation("invalid length of startup packet"))?;
        self.start += length.len();
        Ok(true)
    }

    /// Takes as much of the current message's body as has arrived.
    #[inline]
    pub fn take_body(&mut self) -> &[u8] {
        let count = self.unread.min(self.end - self.start);
        self.unread -= count;
        self.start += count;
        &self.buffer[self.start - count..self.start]
    }
}

#[cold]
fn too_large(bytes: usize, limit: usize) -> Error {
    Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "message is too large")
        .detail(format!("It has {bytes} bytes, and \"max_message_size\" allows {limit}."))
}

fn body_length(length: [u8; 4], limit: usize) -> Option<usize> {
    let length = u32::from_be_bytes(length) as usize;
    (4..=limit).contains(&length).then(|| length - 4)
}
