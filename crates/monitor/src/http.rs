//! As much of an HTTP server as three read-only paths need: one request to a connection, on a thread of its own.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

const MAX_CLIENTS: usize = 64;
/// Browsers send every cookie of a host to all its ports.
const MAX_REQUEST_BYTES: usize = 32 << 10;
const MAX_HEADERS: usize = 100;
/// For the whole exchange, so that a client cannot keep its place by trickling bytes.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Request<'a> {
    pub path: &'a str,
    pub query: &'a str,
}

pub struct Response {
    status: &'static str,
    content_type: &'static str,
    /// What the browser may run or fetch on the strength of it, if anything.
    pub allowed_sources: &'static str,
    body: String,
}

impl Response {
    pub fn ok(content_type: &'static str, body: String) -> Self {
        Self { status: "200 OK", content_type, allowed_sources: "", body }
    }

    pub fn refusal(status: &'static str, reason: &str) -> Self {
        Self { status, ..Self::ok("text/plain; charset=utf-8", format!("{reason}\n")) }
    }

    fn head(&self) -> String {
        let Self { status, content_type, allowed_sources, body } = self;
        format!(
            "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n\
             Content-Security-Policy: default-src 'none'; frame-ancestors 'none'; {allowed_sources}\r\n\
             X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n",
            body.len()
        )
    }
}

type Handler = dyn Fn(&Request<'_>) -> Response + Send + Sync;

pub fn serve(listener: &TcpListener, handler: Arc<Handler>) {
    loop {
        let accepted = listener.accept().and_then(|(stream, _)| {
            // Each client's thread has one reference. One too many is simply hung up on.
            if Arc::strong_count(&handler) <= MAX_CLIENTS {
                let (handler, deadline) = (Arc::clone(&handler), Instant::now() + PATIENCE);
                let exchange = move || drop(exchange(Timed { stream, deadline }, &*handler));
                thread::Builder::new().name("http client".into()).spawn(exchange)?;
            }
            Ok(())
        });
        if let Err(cause) = accepted {
            tracing::warn!("could not accept an HTTP connection: {cause}");
            thread::sleep(Duration::from_secs(1));
        }
    }
}

fn exchange(mut client: Timed, handler: &Handler) -> io::Result<()> {
    let is_local = client.stream.local_addr()?.ip().is_loopback();
    let (mut buffer, mut filled) = (vec![0; MAX_REQUEST_BYTES], 0);
    let (response, wants_body) = loop {
        match client.read(&mut buffer[filled..])? {
            0 => return Ok(()),
            read => filled += read,
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&buffer[..filled]) {
            Ok(httparse::Status::Complete(_)) => {
                break (respond(&request, is_local, handler), request.method != Some("HEAD"));
            }
            Ok(httparse::Status::Partial) if filled < MAX_REQUEST_BYTES => {}
            Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
                break (Response::refusal("431 Request Header Fields Too Large", "The request is too long."), true);
            }
            Err(cause) => break (Response::refusal("400 Bad Request", &format!("This is not HTTP: {cause}.")), true),
        }
    };
    client.write_all((response.head() + if wants_body { &response.body } else { "" }).as_bytes())?;
    // Closing with input unread would reset the connection, and the client could lose the response.
    client.stream.shutdown(Shutdown::Write)?;
    io::copy(&mut client.take(MAX_REQUEST_BYTES as u64), &mut io::sink()).map(drop)
}

fn respond(request: &httparse::Request<'_, '_>, is_local: bool, handler: &Handler) -> Response {
    if !matches!(request.method, Some("GET" | "HEAD")) {
        return Response::refusal("405 Method Not Allowed", "This server is read-only.");
    }
    let host = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"));
    if is_local && host.is_some_and(|host| !names_this_machine(&String::from_utf8_lossy(host.value))) {
        return Response::refusal("403 Forbidden", "On a loopback address, ask for localhost or for an IP address.");
    }
    let target = request.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    handler(&Request { path, query })
}

/// Any web site can point a name of its own at 127.0.0.1, and have its visitors' browsers read what is served there.
fn names_this_machine(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost") || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

/// A socket that fails once a deadline has passed.
struct Timed {
    stream: TcpStream,
    deadline: Instant,
}

impl Timed {
    fn time_left(&self) -> io::Result<Duration> {
        self.deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut.into())
    }
}

impl Read for Timed {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(self.time_left()?))?;
        self.stream.read(into)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(self.time_left()?))?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
