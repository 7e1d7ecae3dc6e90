//! Framing: a type byte, a length that counts itself, and a body.

use std::io::{self, ErrorKind, IoSlice};
use std::ops::Range;

use crate::stream::Stream;
use crate::{Error, Result};

const HEADER_BYTES: usize = 5;
const BUFFER_BYTES: usize = 128 << 10;
/// PostgreSQL's own limit.
const MAX_BODY_BYTES: usize = 1 << 30;

pub struct Wire {
    pub stream: Stream,
    buffer: Vec<u8>,
    unread: Range<usize>,
    body: Range<usize>,
}

impl Wire {
    pub fn new(stream: Stream) -> Self {
        Self { stream, buffer: vec![0; BUFFER_BYTES], unread: 0..0, body: 0..0 }
    }

    /// The first message of a connection has no type, and `kind` is then empty.
    pub fn send(&mut self, kind: &[u8], body: &[u8]) -> Result<()> {
        if body.len() > MAX_BODY_BYTES {
            return Err(Error::lost("a message is longer than the protocol allows"));
        }
        let length = (body.len() as u32 + 4).to_be_bytes();
        let mut parts = &mut [kind, &length, body].map(IoSlice::new)[..];
        let writer = self.stream.writer();
        while !parts.is_empty() {
            match writer.write_vectored(parts) {
                Ok(0) => return Err(Error::lost("it takes no more data")),
                Ok(written) => IoSlice::advance_slices(&mut parts, written),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(lost(&cause)),
            }
        }
        writer.flush().map_err(|cause| lost(&cause))
    }

    /// Waits for a message, and returns its type.
    pub fn receive(&mut self) -> Result<u8> {
        loop {
            if let Some(kind) = self.take_message()? {
                return Ok(kind);
            }
            self.fill().map_err(|cause| lost(&cause))?;
        }
    }

    /// The type of the next message, if all of it has arrived.
    pub fn try_receive(&mut self) -> Result<Option<u8>> {
        if let Some(kind) = self.take_message()? {
            return Ok(Some(kind));
        }
        let filled = self.stream.set_nonblocking(true).and_then(|()| self.fill());
        match self.stream.set_nonblocking(false).and(filled) {
            Err(cause) if cause.kind() != ErrorKind::WouldBlock => Err(lost(&cause)),
            _ => self.take_message(),
        }
    }

    /// The body of the message just received.
    pub fn body(&self) -> &[u8] {
        &self.buffer[self.body.clone()]
    }

    fn take_message(&mut self) -> Result<Option<u8>> {
        let Some(&[kind, length @ ..]) = self.buffer[self.unread.clone()].first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let length = (u32::from_be_bytes(length) as usize).checked_sub(4).filter(|&length| length <= MAX_BODY_BYTES);
        let start = self.unread.start + HEADER_BYTES;
        let end = start + length.ok_or_else(|| Error::unexpected(kind))?;
        if end > self.unread.end {
            return Ok(None);
        }
        (self.body, self.unread.start) = (start..end, end);
        Ok(Some(kind))
    }

    /// The buffer grows with the bytes that arrive, and not with the length that a header claims.
    fn fill(&mut self) -> io::Result<()> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        if self.unread.end == self.buffer.len() {
            self.buffer.resize(self.buffer.len() * 2, 0);
        }
        match self.stream.reader().read(&mut self.buffer[self.unread.end..]) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => self.unread.end += count,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
        Ok(())
    }
}

fn lost(cause: &io::Error) -> Error {
    match cause.kind() {
        ErrorKind::UnexpectedEof => Error::lost("it was closed"),
        ErrorKind::WouldBlock => Error::lost("timed out"),
        _ => Error::lost(cause),
    }
}
