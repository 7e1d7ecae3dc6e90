//! A client for tests, which hides nothing of the protocol: it sends any bytes, and returns every message.
//!
//! It shares no code with the server, so that a misreading of the protocol cannot cancel itself out. Like any test
//! code, it panics when it is surprised.

mod reply;

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::Duration;

pub use reply::{Reply, Report};

pub const PROTOCOL_VERSION: i32 = 3 << 16;
const CANCEL_REQUEST: i32 = (1234 << 16) | 5678;
/// Only a server that is stuck takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// The body of a message to send.
#[derive(Default)]
pub struct Body(Vec<u8>);

impl Body {
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn string(self, text: &str) -> Self {
        self.bytes(text.as_bytes()).bytes(&[0])
    }

    pub fn int16(self, value: i16) -> Self {
        self.bytes(&value.to_be_bytes())
    }

    pub fn int32(self, value: i32) -> Self {
        self.bytes(&value.to_be_bytes())
    }
}

pub struct Client {
    stream: BufReader<TcpStream>,
    unsent: Vec<u8>,
    pub process_id: i32,
    pub secret: i32,
}

impl Client {
    /// Opens a socket and says nothing.
    pub fn dial(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).expect("the server listens");
        stream.set_nodelay(true).and(stream.set_read_timeout(Some(PATIENCE))).expect("the socket takes options");
        Self { stream: BufReader::new(stream), unsent: Vec::new(), process_id: 0, secret: 0 }
    }

    pub fn connect(address: SocketAddr, database: &str) -> Self {
        Self::connect_with(address, &[("user", "postgres"), ("database", database)]).expect("the server lets us in")
    }

    pub fn connect_with(address: SocketAddr, parameters: &[(&str, &str)]) -> Result<Self, Report> {
        let mut client = Self::dial(address);
        client.send_startup(PROTOCOL_VERSION, parameters);
        for reply in client.until_ready() {
            match reply {
                Reply::CancelKey { process_id, secret } => (client.process_id, client.secret) = (process_id, secret),
                Reply::Error(report) => return Err(report),
                _ => {}
            }
        }
        Ok(client)
    }

    pub fn send_startup(&mut self, version: i32, parameters: &[(&str, &str)]) {
        let version = Body::default().int32(version);
        let body = parameters.iter().fold(version, |body, (name, value)| body.string(name).string(value));
        self.send_packet(body.bytes(&[0]));
    }

    /// Asks, over a new connection, that this one's statement be cancelled. Returns once the server has acted.
    pub fn cancel(&self) {
        let mut other = Self::dial(self.stream.get_ref().peer_addr().expect("the socket is connected"));
        other.send_packet(Body::default().int32(CANCEL_REQUEST).int32(self.process_id).int32(self.secret));
        assert_eq!(other.receive(), Reply::Closed);
    }

    /// Bytes are held back until a reply is asked for, so that a pipeline arrives in one piece.
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.unsent.extend_from_slice(bytes);
    }

    /// A length and a body, with no type byte.
    pub fn send_packet(&mut self, body: Body) {
        self.send_bytes(&(body.0.len() as u32 + 4).to_be_bytes());
        self.send_bytes(&body.0);
    }

    pub fn send(&mut self, kind: u8, body: Body) {
        self.send_bytes(&[kind]);
        self.send_packet(body);
    }

    pub fn send_query(&mut self, sql: &str) {
        self.send(b'Q', Body::default().string(sql));
        self.flush();
    }

    /// A server that has hung up shows in the next reply.
    pub fn flush(&mut self) {
        _ = self.stream.get_mut().write_all(&std::mem::take(&mut self.unsent));
    }

    /// Closes our half of the connection. Replies can still be read.
    pub fn stop_sending(&mut self) {
        self.flush();
        _ = self.stream.get_ref().shutdown(Shutdown::Write);
    }

    pub fn receive_byte(&mut self) -> u8 {
        self.flush();
        self.read_bytes(1).expect("the server answers")[0]
    }

    pub fn receive(&mut self) -> Reply {
        self.flush();
        self.read_message().unwrap_or_else(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => Reply::Closed,
            _ => panic!("no reply from the server: {cause}"),
        })
    }

    fn read_message(&mut self) -> io::Result<Reply> {
        let header = self.read_bytes(5)?;
        let length = u32::from_be_bytes([header[1], header[2], header[3], header[4]]);
        Ok(Reply::decode(header[0], &self.read_bytes(length as usize - 4)?))
    }

    fn read_bytes(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.stream.read_exact(&mut bytes).map(|()| bytes)
    }

    /// The replies up to and including the next ReadyForQuery, or the end of the connection.
    pub fn until_ready(&mut self) -> Vec<Reply> {
        let mut replies = Vec::new();
        while !replies.last().is_some_and(Reply::ends_cycle) {
            replies.push(self.receive());
        }
        replies
    }

    /// The rows up to the next ReadyForQuery, each with its values joined by `|`.
    pub fn outcome(&mut self) -> Result<Vec<String>, Report> {
        let mut rows = Vec::new();
        for reply in self.until_ready() {
            match reply {
                Reply::Row(values) => {
                    let texts: Vec<_> =
                        values.iter().map(|v| String::from_utf8_lossy(v.as_deref().unwrap_or(b""))).collect();
                    rows.push(texts.join("|"));
                }
                Reply::Error(report) => return Err(report),
                Reply::Closed => return Err(Report::default()),
                _ => {}
            }
        }
        Ok(rows)
    }

    pub fn query(&mut self, sql: &str) -> Result<Vec<String>, Report> {
        self.send_query(sql);
        self.outcome()
    }

    /// Runs SQL that must succeed.
    pub fn run(&mut self, sql: &str) -> Vec<String> {
        self.query(sql).unwrap_or_else(|report| panic!("{sql}: {report:?}"))
    }
}
