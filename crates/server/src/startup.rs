//! The first exchange on a connection: who the client is, and what it wants.

use std::time::{Duration, Instant};

use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::Login;

use crate::request::{Fields, violation};
use crate::wire::Wire;

const VERSION: u32 = 3 << 16;
const CANCEL_REQUEST: u32 = (1234 << 16) | 5678;
const TLS_REQUEST: u32 = (1234 << 16) | 5679;
const GSSAPI_REQUEST: u32 = (1234 << 16) | 5680;
/// A client that says nothing must not keep its thread for ever.
const TIMEOUT: Duration = Duration::from_secs(60);

pub enum Startup {
    Login(Login),
    Cancel { process_id: u32, secret: u32 },
}

pub fn read(wire: &mut Wire) -> Result<Startup> {
    let deadline = Instant::now() + TIMEOUT;
    let mut declined = Vec::new();
    loop {
        let packet = read_packet(wire, deadline)?;
        let mut fields = Fields(&packet);
        match fields.int32()?.cast_unsigned() {
            code @ (TLS_REQUEST | GSSAPI_REQUEST) if !declined.contains(&code) => {
                declined.push(code);
                wire.output.decline_encryption();
                wire.flush()?;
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

fn read_packet(wire: &mut Wire, deadline: Instant) -> Result<Vec<u8>> {
    let mut packet = Vec::new();
    let mut started = false;
    while Instant::now() < deadline {
        started = started || wire.input.next_packet()?;
        packet.extend_from_slice(wire.input.take_body());
        if started && !wire.input.in_body() {
            return Ok(packet);
        }
        wire.fill()?;
    }
    Err(Error::new(SqlState::QUERY_CANCELED, "canceling authentication due to timeout"))
}

fn login(version: u32, mut fields: Fields<'_>, wire: &mut Wire) -> Result<Login> {
    let mut login = Login { address: wire.socket.peer(), server_address: wire.socket.local(), ..Login::default() };
    let (mut named, mut extensions) = (Vec::new(), Vec::new());
    loop {
        let name = text(&mut fields)?;
        if name.is_empty() {
            break;
        }
        let value = text(&mut fields)?;
        match name.as_str() {
            "user" => login.user = value,
            "database" => login.database = value,
            "options" => login.settings = parse_options(&value)?,
            "replication" if matches!(value.as_str(), "false" | "off" | "no" | "0") => {}
            "replication" => return Err(Error::unsupported("the replication protocol")),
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
        login.database.clone_from(&login.user);
    }
    // A setting that is named in the packet wins over the same one in `options`.
    login.settings.append(&mut named);
    Ok(login)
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
