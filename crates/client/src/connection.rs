//! A logged-in connection, and simple queries on it.

use std::collections::HashMap;
use std::time::Duration;

use crate::route::Route;
use crate::wire::Wire;
use crate::{Error, Result};

const CANCEL_REQUEST: u32 = (1234 << 16) | 5678;
const CANCEL_TIMEOUT: Duration = Duration::from_secs(5);

/// Values in text form, with `None` for NULL.
pub type Row = Vec<Option<String>>;

pub struct Connection {
    pub(crate) wire: Wire,
    canceller: Canceller,
    parameters: HashMap<String, String>,
}

/// Cancels a connection's running statement, from any thread.
#[derive(Clone)]
pub struct Canceller {
    route: Route,
    key: Vec<u8>,
}

impl Canceller {
    /// Returns once the server has acted. Between statements it has no effect.
    pub fn cancel(&self) -> Result<()> {
        let mut wire = self.route.open()?;
        wire.send(b"", &[&CANCEL_REQUEST.to_be_bytes(), &self.key[..]].concat())?;
        // The only answer is to hang up.
        _ = wire.receive();
        Ok(())
    }
}

impl Connection {
    pub(crate) fn start(wire: Wire, mut route: Route) -> Result<Self> {
        route.timeout = Some(CANCEL_TIMEOUT);
        let mut connection = Self { wire, canceller: Canceller { route, key: Vec::new() }, parameters: HashMap::new() };
        connection.finish(&mut drop)?;
        connection.set_timeout(None).map(|()| connection)
    }

    /// A setting that the server reports, such as `server_version`.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }

    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Treats the connection as lost when a read or a write makes no progress for this long.
    pub fn set_timeout(&self, timeout: Option<Duration>) -> Result<()> {
        self.wire.stream.set_timeout(timeout).map_err(Error::lost)
    }

    /// Runs statements, and returns the last one's command tag.
    pub fn execute(&mut self, sql: &str) -> Result<String> {
        self.for_each_row(sql, drop)
    }

    pub fn query(&mut self, sql: &str) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.for_each_row(sql, |row| rows.push(row)).map(|_| rows)
    }

    /// The first value of the first row. `None` if there is no row, or the value is NULL.
    pub fn query_value(&mut self, sql: &str) -> Result<Option<String>> {
        Ok(self.query(sql)?.into_iter().flatten().next().flatten())
    }

    /// Hands over rows as they arrive, and returns the last command tag.
    pub fn for_each_row(&mut self, sql: &str, mut take: impl FnMut(Row)) -> Result<String> {
        self.send_query(sql)?;
        self.finish(&mut take)
    }

    /// Sends any message, for protocols beyond queries and COPY.
    pub fn send_message(&mut self, kind: u8, body: &[u8]) -> Result<()> {
        self.wire.send(&[kind], body)
    }

    /// The type and body of the next message that is not a notice, a notification or a changed setting.
    pub fn receive_message(&mut self) -> Result<(u8, &[u8])> {
        self.receive().map(|kind| (kind, self.wire.body()))
    }

    /// Like [`Self::receive_message`], but does not wait.
    pub fn try_receive_message(&mut self) -> Result<Option<(u8, &[u8])>> {
        while let Some(kind) = self.wire.try_receive()? {
            if !self.absorb(kind) {
                return Ok(Some((kind, self.wire.body())));
            }
        }
        Ok(None)
    }

    fn send_query(&mut self, sql: &str) -> Result<()> {
        self.send_message(b'Q', &[sql.as_bytes(), b"\0"].concat())
    }

    pub(crate) fn start_copy(&mut self, sql: &str, expected: u8) -> Result<()> {
        self.send_query(sql)?;
        loop {
            match self.receive()? {
                kind if kind == expected => return Ok(()),
                b'E' => return Err(self.failure()),
                b'T' | b'D' | b'C' => {}
                kind => return Err(Error::unexpected(kind)),
            }
        }
    }

    pub(crate) fn receive(&mut self) -> Result<u8> {
        loop {
            let kind = self.wire.receive()?;
            if !self.absorb(kind) {
                return Ok(kind);
            }
        }
    }

    /// Deals with the messages that may come at any time.
    fn absorb(&mut self, kind: u8) -> bool {
        match kind {
            b'S' => {
                let mut texts = self.wire.body().split(|&byte| byte == 0).map(text);
                self.parameters.extend(texts.next().zip(texts.next()));
            }
            b'K' => self.canceller.key = self.wire.body().to_vec(),
            b'N' | b'A' => {}
            _ => return false,
        }
        true
    }

    /// Reads up to ReadyForQuery, and returns the last command tag.
    pub(crate) fn finish(&mut self, take: &mut dyn FnMut(Row)) -> Result<String> {
        let mut tag = String::new();
        loop {
            match self.receive()? {
                b'Z' => return Ok(tag),
                b'E' => return Err(self.failure()),
                b'D' => take(row(self.wire.body()).ok_or_else(|| Error::unexpected(b'D'))?),
                b'C' => tag = text(self.wire.body()).trim_end_matches('\0').to_owned(),
                b'T' | b'I' => {}
                kind => return Err(Error::unexpected(kind)),
            }
        }
    }

    /// The error just received. After a fatal one the server hangs up, and the error says more than that would.
    pub(crate) fn failure(&mut self) -> Error {
        let error = Error::from_response(self.wire.body());
        while self.receive().is_ok_and(|kind| kind != b'Z') {}
        error
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // A goodbye keeps the server's log clean, and is not worth waiting for.
        if self.wire.stream.set_nonblocking(true).is_ok() {
            _ = self.send_message(b'X', &[]);
        }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn row(body: &[u8]) -> Option<Row> {
    let (count, mut rest) = body.split_first_chunk()?;
    let value = |_| {
        let length;
        (length, rest) = rest.split_first_chunk()?;
        let Ok(length) = usize::try_from(i32::from_be_bytes(*length)) else { return Some(None) };
        rest.split_off(..length).map(|bytes| Some(text(bytes)))
    };
    (0..u16::from_be_bytes(*count)).map(value).collect()
}
