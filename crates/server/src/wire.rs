//! Both directions of one client's byte stream.
//!
//! Every byte that a client receives is released here, which is therefore where the promise is kept that
//! nobody is shown what a power cut could take back. Commits do not wait for the disk; their replies do. So the
//! commits before one Sync wait once, and no lock is held during the wait.

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Instant;

use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::{
    Client, Column, CommandTag, CopyClient, Encoding, Format, Formats, IdleLimit, Row, SessionHandle, Severity,
};

use crate::input::Input;
use crate::output::Output;
use crate::request::{Fields, violation};
use crate::socket::Socket;
use crate::tls::Tls;

/// Replies are sent unasked once this much has gathered.
const SEND_THRESHOLD: usize = 64 * 1024;
/// How much COPY data is handed over at a time, if the client is ahead of us.
const COPY_GULP: usize = 256 * 1024;

pub struct Wire {
    pub socket: Arc<Socket>,
    pub tls: Option<Box<Tls>>,
    pub input: Input,
    pub output: Output,
    /// Absent until the client has logged in.
    pub session: Option<SessionHandle>,
    /// A send stopped part-way through a message, so nothing after it would make sense.
    broken: bool,
}

impl Wire {
    pub fn new(socket: Arc<Socket>) -> Self {
        Self { socket, tls: None, input: Input::new(), output: Output::new(), session: None, broken: false }
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.broken {
            return Err(Error::new(SqlState::CONNECTION_FAILURE, "connection to client lost"));
        }
        self.await_durable()?;
        self.broken = true;
        let mut rest = self.output.bytes();
        while !rest.is_empty() {
            let sent = send(&self.socket, &mut self.tls, rest)?;
            if sent == 0 {
                self.check_terminated()?;
                self.socket.await_room()?;
            }
            rest = &rest[sent..];
        }
        self.broken = false;
        self.output.clear();
        Ok(())
    }

    /// Waits for the disk but not for the client or long for a standby, and says whether everything went.
    pub fn try_flush(&mut self) -> Result<bool> {
        if !self.await_durable_briefly()? {
            return Ok(false);
        }
        if !self.output.bytes().is_empty() {
            let sent = send(&self.socket, &mut self.tls, self.output.bytes())?;
            self.output.consume(sent);
        }
        Ok(self.output.bytes().is_empty())
    }

    /// The output, if it may go to the socket now and as it is. Whoever sends some must [consume](Output::consume) it.
    pub fn sendable(&self) -> Option<(&Socket, &[u8])> {
        // The wait is over at once, and ends the timing of a commit.
        (self.tls.is_none() && self.is_durable() && self.await_durable_briefly() == Ok(true))
            .then(|| (&*self.socket, self.output.bytes()))
    }

    /// False if a standby is slow.
    pub fn await_durable_briefly(&self) -> Result<bool> {
        self.dependent_session().map_or(Ok(true), SessionHandle::await_durable_briefly)
    }

    /// Whether a flush would go out without waiting for the disk.
    pub fn is_durable(&self) -> bool {
        self.dependent_session().is_none_or(SessionHandle::is_durable)
    }

    /// Whether what the session has seen is on our disk, and a synchronous standby is slow to get it.
    pub fn awaits_standby(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.await_durable_briefly() == Ok(false))
    }

    fn await_durable(&self) -> Result<()> {
        self.dependent_session().map_or(Ok(()), |session| session.await_durable(&|| self.socket.has_client_left()))
    }

    fn dependent_session(&self) -> Option<&SessionHandle> {
        self.session.as_ref().filter(|_| self.output.needs_durability())
    }

    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.output.bytes().len() >= SEND_THRESHOLD { self.flush() } else { Ok(()) }
    }

    pub fn check_terminated(&self) -> Result<()> {
        match &self.session {
            Some(session) if session.is_terminated() => session.check_interrupts(),
            _ => Ok(()),
        }
    }

    /// Reads from the socket once. False if nothing came for a while.
    pub fn fill(&mut self) -> Result<bool> {
        if self.try_fill()? {
            return Ok(true);
        }
        if !self.tls.as_ref().is_some_and(|tls| tls.may_hold_input()) {
            self.socket.await_input()?;
        }
        self.try_fill()
    }

    /// Whether to read again without being told of more input.
    pub fn may_hold_input(&self) -> bool {
        self.input.is_full() || self.socket.is_ending() || self.tls.as_ref().is_some_and(|tls| tls.may_hold_input())
    }

    /// Reads what has arrived. False if nothing has.
    pub fn try_fill(&mut self) -> Result<bool> {
        let filled = self.input.fill(|into| match &mut self.tls {
            None => self.socket.receive(into),
            Some(tls) => tls.receive(&self.socket, into),
        });
        // Terminating a connection shuts its socket for reading, which must not be mistaken for a lost client.
        filled.or_else(|lost| self.check_terminated().and(Err(lost)))
    }

    pub fn shrink(&mut self) {
        self.input.shrink();
        self.output.shrink();
        self.tls.iter_mut().for_each(|tls| tls.shrink());
    }

    /// Replaces `into` with the body of the current message. `limit` is asked for if some of it has yet to arrive.
    #[inline]
    pub fn read_body(&mut self, into: &mut Vec<u8>, limit: impl FnOnce() -> Option<IdleLimit>) -> Result<()> {
        into.clear();
        let limit = LazyCell::new(limit);
        loop {
            let piece = self.input.take_body();
            into.try_reserve(piece.len()).map_err(|_| Error::new(SqlState::OUT_OF_MEMORY, "out of memory"))?;
            into.extend_from_slice(piece);
            if !self.input.in_body() {
                return Ok(());
            }
            if let Some(limit) = limit.filter(|limit| limit.deadline <= Instant::now()) {
                return Err(limit.error());
            }
            self.fill()?;
        }
    }

    fn copy_failure(&mut self) -> Result<Error> {
        let mut body = Vec::new();
        self.read_body(&mut body, || None)?;
        let reason = String::from_utf8_lossy(Fields(&body).string()?);
        Ok(Error::new(SqlState::QUERY_CANCELED, format!("COPY from stdin failed: {reason}")))
    }
}

fn send(socket: &Socket, tls: &mut Option<Box<Tls>>, bytes: &[u8]) -> Result<usize> {
    match tls {
        None => socket.send(bytes),
        Some(tls) => tls.send(socket, bytes),
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.tls.iter_mut().for_each(|tls| tls.close(&self.socket));
    }
}

impl Client for Wire {
    fn describe(&mut self, columns: &[Column], formats: Formats<'_>) {
        self.output.row_description(columns, formats);
    }

    fn row(&mut self, row: &Row<'_>) -> Result<()> {
        self.output.data_row(row)?;
        self.flush_if_full()
    }

    fn complete(&mut self, tag: CommandTag, provisional: bool) {
        self.output.command_complete(tag, provisional);
    }

    fn empty(&mut self) {
        self.output.empty_query();
    }

    fn suspended(&mut self) {
        self.output.portal_suspended();
    }

    fn notice(&mut self, severity: Severity, notice: &Error) -> Result<()> {
        self.output.report(severity, notice, None);
        self.flush_if_full()
    }

    fn setting_changed(&mut self, name: &str, value: &str) {
        self.output.parameter_status(name, value);
    }

    fn set_encoding(&mut self, encoding: Encoding) {
        self.output.encoding = encoding;
    }

    fn notification(&mut self, sender: u32, channel: &str, payload: &str) {
        self.output.notification(sender, channel, payload);
    }

    fn copy(&mut self) -> &mut dyn CopyClient {
        self
    }
}

impl CopyClient for Wire {
    fn begin_copy_in(&mut self, binary: bool, columns: usize) -> Result<()> {
        self.output.copy_in_response(copy_format(binary), columns);
        self.flush()
    }

    fn read_copy_data(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let before = into.len();
        loop {
            into.extend_from_slice(self.input.take_body());
            let gained = into.len() - before;
            match self.input.peek_message() {
                Some(b'd') if gained < COPY_GULP => _ = self.input.next_message()?,
                // Whatever ends the data is left for the next call, so that a bad row is reported before it.
                _ if gained > 0 => return Ok(true),
                Some(b'c') => return self.input.next_message().map(|_| false),
                Some(b'f') => return self.input.next_message().and_then(|_| Err(self.copy_failure()?)),
                // Drivers send these without knowing that their statement was a COPY.
                Some(b'H' | b'S') => {
                    self.input.next_message()?;
                    self.read_body(&mut Vec::new(), || None)?;
                }
                Some(kind) => {
                    self.input.abandon();
                    return Err(violation(format!("unexpected message type 0x{kind:02X} during COPY from stdin")));
                }
                None => {
                    self.session.as_ref().map_or(Ok(()), SessionHandle::check_interrupts)?;
                    self.fill()?;
                }
            }
        }
    }

    fn begin_copy_out(&mut self, binary: bool, columns: usize) -> Result<()> {
        self.output.copy_out_response(copy_format(binary), columns);
        Ok(())
    }

    fn write_copy_data(&mut self, bytes: &[u8]) -> Result<()> {
        self.output.copy_data(bytes);
        self.flush_if_full()
    }

    fn end_copy_out(&mut self) -> Result<()> {
        self.output.copy_done();
        Ok(())
    }
}

fn copy_format(binary: bool) -> Format {
    if binary { Format::Binary } else { Format::Text }
}
