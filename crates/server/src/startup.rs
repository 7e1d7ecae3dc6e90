//! The first exchange on a connection: who the client is, and what it wants.

use std::sync::Arc;
use std::time::Instant;

use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::{Connection, Login, MAX_NAME_BYTES, Waker};

use crate::authentication::authenticate;
use crate::lobby::Ticket;
use crate::packet::{peek_byte, read_packet};
use crate::policy::Policy;
use crate::replication;
use crate::request::{Fields, violation};
use crate::server::Server;
use crate::tls::Tls;
use crate::wire::Wire;

const VERSION: u32 = 3 << 16;
const CANCEL_REQUEST: u32 = (1234 << 16) | 5678;
const TLS_REQUEST: u32 = (1234 << 16) | 5679;
const GSSAPI_REQUEST: u32 = (1234 << 16) | 5680;
/// The first byte of a TLS handshake. No packet's length can begin with it.
const TLS_HANDSHAKE: u8 = 0x16;

pub enum Startup {
    Login(Login),
    Cancel { process_id: u32, secret: u32 },
}

/// `None` if the client only came to cancel another connection's statement, or was a backup or a standby and has
/// left.
pub fn log_in(wire: &mut Wire, ticket: Ticket, waker: Arc<dyn Waker>, server: &Server) -> Result<Option<Connection>> {
    let policy = server.policy();
    let deadline = Instant::now() + policy.login_timeout;
    let login = match read(wire, &policy, deadline)? {
        Startup::Login(login) => login,
        Startup::Cancel { process_id, secret } => {
            server.cluster.cancel(process_id, secret);
            return Ok(None);
        }
    };
    authenticate(wire, &login.user, &server.cluster, &policy, deadline)?;
    drop(ticket);
    wire.socket.limit_sends(policy.send_timeout)?;
    if login.replication {
        return replication::serve(wire, &login, waker, &server.cluster).map(|()| None);
    }
    wire.input.max_message_bytes = policy.max_message_bytes;

    let mut sql = server.cluster.connect(login, waker)?;
    wire.session = Some(sql.handle());
    sql.report(wire);
    wire.output.cancel_key(sql.process_id(), sql.cancel_secret());
    wire.output.ready(sql.status());
    Ok(Some(sql))
}

pub fn read(wire: &mut Wire, policy: &Policy, deadline: Instant) -> Result<Startup> {
    let certificate = policy.certificate.clone().filter(|_| wire.socket.is_tcp());
    if peek_byte(wire, deadline)? == TLS_HANDSHAKE
        && let Some(certificate) = certificate.clone()
    {
        let received = wire.input.waiting().to_vec();
        wire.input.skip(received.len());
        wire.tls = Some(Box::new(Tls::new(certificate, received)?));
        peek_byte(wire, deadline)?;
        // Otherwise a client of some other protocol could have been led here.
        if !wire.tls.as_ref().is_some_and(|tls| tls.has_protocol()) {
            return Err(violation(
                "received direct SSL connection request without ALPN protocol negotiation extension",
            ));
        }
    }
    let mut answered = Vec::new();
    loop {
        let packet = read_packet(wire, deadline)?;
        let mut fields = Fields(&packet);
        match fields.int32()?.cast_unsigned() {
            code @ (TLS_REQUEST | GSSAPI_REQUEST) if !answered.contains(&code) && wire.tls.is_none() => {
                answered.push(code);
                let certificate = certificate.clone().filter(|_| code == TLS_REQUEST);
                // Anyone on the way could have added such bytes, and they would pass for encrypted ones.
                if certificate.is_some() && !wire.input.waiting().is_empty() {
                    return Err(violation("received unencrypted data after SSL request"));
                }
                wire.output.answer_encryption(certificate.is_some());
                wire.flush()?;
                wire.tls =
                    certificate.map(|certificate| Tls::new(certificate, Vec::new()).map(Box::new)).transpose()?;
            }
            CANCEL_REQUEST => {
                let (process_id, secret) = (fields.int32()?.cast_unsigned(), fields.int32()?.cast_unsigned());
                return fields.finish().map(|()| Startup::Cancel { process_id, secret });
            }
            version if version >> 16 == VERSION >> 16 => return login(version, fields, wire).map(Startup::Login),
            version => {
                let (major, minor) = (version >> 16, version & 0xffff);
                let message = format!("unsupported frontend protocol {major}.{minor}: server supports 3.0 to 3.0");
                return Err(Error::new(SqlState::FEATURE_NOT_SUPPORTED, message));
            }
        }
    }
}

fn login(version: u32, mut fields: Fields<'_>, wire: &mut Wire) -> Result<Login> {
    let mut login = Login {
        address: wire.socket.peer(),
        server_address: wire.socket.local(),
        encryption: wire.tls.as_ref().and_then(|tls| tls.encryption()),
        ..Login::default()
    };
    let (mut named, mut extensions) = (Vec::new(), Vec::new());
    loop {
        let name = text(&mut fields)?;
        if name.is_empty() {
            break;
        }
        let value = text(&mut fields)?;
        match name.as_str() {
            "user" => login.user = clipped(value),
            "database" => login.database = clipped(value),
            "options" => login.settings = parse_options(&value)?,
            "replication" => login.replication = wants_replication(&value)?,
            _ if name.starts_with("_pq_.") => extensions.push(name),
            _ => named.push((name, value)),
        }
    }
    fields.finish()?;
    if version != VERSION || !extensions.is_empty() {
        wire.output.negotiate_version(VERSION, &extensions);
    }
    if login.user.is_empty() {
        let message = "no PostgreSQL user name specified in startup packet";
        return Err(Error::new(SqlState::INVALID_AUTHORIZATION_SPECIFICATION, message));
    }
    if login.database.is_empty() {
        login.database = if login.replication { "postgres".into() } else { login.user.clone() };
    }
    // A setting that is named in the packet wins over the same one in `options`.
    login.settings.append(&mut named);
    Ok(login)
}

fn wants_replication(value: &str) -> Result<bool> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "on" | "yes" | "1" => Ok(true),
        "false" | "off" | "no" | "0" => Ok(false),
        "database" => Err(Error::unsupported("logical replication")),
        _ => {
            let message = format!("invalid value for parameter \"replication\": \"{value}\"");
            Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, message))
        }
    }
}

/// A name that is too long was cut short when its object was made.
fn clipped(mut name: String) -> String {
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}

fn text(fields: &mut Fields<'_>) -> Result<String> {
    let bytes =
        fields.string().map_err(|_| violation("invalid startup packet layout: expected terminator as last byte"))?;
    Ok(String::from_utf8_lossy(bytes).into_owned())
}

/// Reads `-c name=value` and `--name=value` out of a command line.
fn parse_options(options: &str) -> Result<Vec<(String, String)>> {
    let syntax = |message| Error::new(SqlState::SYNTAX_ERROR, message);
    let mut words = split_words(options).into_iter();
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let assignment = match word.strip_prefix("-c").or_else(|| word.strip_prefix("--")) {
            Some("") => words.next(),
            other => other.map(str::to_owned),
        };
        let assignment =
            assignment.ok_or_else(|| syntax(format!("invalid command-line argument for server process: {word}")))?;
        let (name, value) =
            assignment.split_once('=').ok_or_else(|| syntax(format!("-c {assignment} requires a value")))?;
        settings.push((name.replace('-', "_"), value.to_owned()));
    }
    Ok(settings)
}

/// Splits at white space. A backslash makes the next character ordinary.
fn split_words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let last = words.len() - 1;
        match character {
            '\\' => words[last].extend(characters.next()),
            _ if character.is_ascii_whitespace() => words.push(String::new()),
            _ => words[last].push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
