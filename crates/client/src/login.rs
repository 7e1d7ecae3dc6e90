//! From a configuration to a connection that is ready for queries.

use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256};
use spatedb_error::SqlState;

use crate::config::Prompt;
use crate::route::Route;
use crate::stream::Server;
use crate::wire::Wire;
use crate::{Config, Connection, Error, Result, certificate, tls};

const PROTOCOL_VERSION: u32 = 3 << 16;

// What the server may ask for.
const OK: u32 = 0;
const CLEARTEXT: u32 = 3;
const MD5: u32 = 5;
const SASL: u32 = 10;
const SASL_CONTINUE: u32 = 11;
const SASL_FINAL: u32 = 12;

impl Config {
    /// Tries each host in turn. A password that the user types is kept for the next connection.
    pub fn connect(&mut self) -> Result<Connection> {
        if self.prompt == Prompt::First {
            ask_password(self)?;
        }
        let mut outcome = Err(Error::cannot_connect("no host to connect to"));
        for server in self.servers()? {
            outcome = connect_to(self, server);
            if !outcome.as_ref().is_err_and(Error::is_disconnection) {
                break;
            }
        }
        outcome
    }
}

fn connect_to(config: &mut Config, server: Server) -> Result<Connection> {
    let mode = if server.is_local_socket() { "disable" } else { tls::mode(config) };
    let tls = (mode != "disable").then(|| tls::configure(config)).transpose()?;
    let needs_tls = !matches!(mode, "disable" | "allow" | "prefer");
    let secure = Route { server, tls, needs_tls, timeout: config.timeout()? };
    let plain = Route { tls: None, ..secure.clone() };
    let (first, second) = match mode {
        "allow" => (plain, Some(secure)),
        "prefer" => (secure, Some(plain)),
        _ => (secure, None),
    };
    log_in(config, first).or_else(|error| {
        // The server's rules may admit only the other kind of connection, or its TLS may be of no use to us.
        let may_differ = error.is(SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
            || error.is(SqlState::SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION);
        match second.filter(|_| may_differ).map(|route| log_in(config, route)) {
            Some(Ok(connection)) => Ok(connection),
            _ => Err(error),
        }
    })
}

fn log_in(config: &mut Config, route: Route) -> Result<Connection> {
    let mut wire = route.open()?;
    wire.send(b"", &startup_message(config))?;
    let (method, data) = request(&mut wire)?;
    if method != SASL && config.get("channel_binding") == Some("require") {
        return Err(no_channel_binding());
    }
    if method != OK {
        let Some(password) = config.stored_password(&route.server) else {
            // The server would not wait for a person to type.
            drop(wire);
            ask_password(config)?;
            return log_in(config, route);
        };
        prove(&mut wire, config, method, &data, &password)?;
        expect(&mut wire, OK)?;
    }
    let connection = Connection::start(wire, route)?;
    let is_on = |name| connection.parameter(name) == Some("on");
    match config.get("target_session_attrs") {
        Some("read-write" | "primary") if is_on("in_hot_standby") => Err(Error::cannot_connect("server is a standby")),
        Some("read-write") if is_on("default_transaction_read_only") => {
            Err(Error::cannot_connect("session is read-only"))
        }
        _ => Ok(connection),
    }
}

fn startup_message(config: &Config) -> Vec<u8> {
    let own = [
        ("user", config.user()),
        ("database", config.database()),
        ("application_name", config.get("application_name").unwrap_or("spatedb")),
        ("client_encoding", "UTF8"),
    ];
    let options = config.get("options").map(|options| ("options", options));
    let added = config.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let mut message = PROTOCOL_VERSION.to_be_bytes().to_vec();
    for (name, value) in own.into_iter().chain(options).chain(added) {
        message.extend([name, "\0", value, "\0"].concat().bytes());
    }
    message.push(0);
    message
}

fn ask_password(config: &mut Config) -> Result<()> {
    let question = format!("Password for user {}: ", config.user());
    let typed = (config.prompt != Prompt::Never).then(|| rpassword::prompt_password(question).ok()).flatten();
    config.prompt = Prompt::Never;
    let password = typed.ok_or_else(|| Error {
        code: SqlState::INVALID_PASSWORD.code().into(),
        message: format!("the server asks for the password of user \"{}\"", config.user()),
        hint: Some("Put it in PGPASSWORD or in ~/.pgpass.".to_owned()),
        ..Error::default()
    })?;
    config.set("password", &password)
}

fn request(wire: &mut Wire) -> Result<(u32, Vec<u8>)> {
    match (wire.receive()?, wire.body().split_first_chunk()) {
        (b'R', Some((method, data))) => Ok((u32::from_be_bytes(*method), data.to_vec())),
        (b'E', _) => Err(Error::from_response(wire.body())),
        (kind, _) => Err(Error::unexpected(kind)),
    }
}

fn expect(wire: &mut Wire, expected: u32) -> Result<Vec<u8>> {
    let (method, data) = request(wire)?;
    if method == expected { Ok(data) } else { Err(Error::unexpected(b'R')) }
}

fn prove(wire: &mut Wire, config: &Config, method: u32, data: &[u8], password: &str) -> Result<()> {
    let answer = match (method, data.try_into()) {
        (SASL, _) => return scram(wire, config, data, password),
        (MD5, Ok(salt)) => md5_hash(config.user().as_bytes(), password.as_bytes(), salt),
        (CLEARTEXT, _) => password.to_owned(),
        _ => return Err(Error::cannot_connect(format!("authentication method {method} is not supported"))),
    };
    wire.send(b"p", (answer + "\0").as_bytes())
}

fn scram(wire: &mut Wire, config: &Config, mechanisms: &[u8], password: &str) -> Result<()> {
    let offers_binding = mechanisms.split(|&byte| byte == 0).any(|name| name == SCRAM_SHA_256_PLUS.as_bytes());
    let wish = config.get("channel_binding");
    let presented = wire.stream.peer_certificate().filter(|_| wish != Some("disable"));
    let (mechanism, binding) = match presented.and_then(certificate::end_point_hash) {
        Some(hash) if offers_binding => (SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(hash)),
        _ if wish == Some("require") => return Err(no_channel_binding()),
        Some(_) => (SCRAM_SHA_256, ChannelBinding::unrequested()),
        None => (SCRAM_SHA_256, ChannelBinding::unsupported()),
    };
    let failed = |cause| Error::cannot_connect(format!("SCRAM authentication failed: {cause}"));
    let mut exchange = ScramSha256::new(password.as_bytes(), binding);
    let length = (exchange.message().len() as u32).to_be_bytes();
    wire.send(b"p", &[mechanism.as_bytes(), b"\0", &length, exchange.message()].concat())?;
    exchange.update(&expect(wire, SASL_CONTINUE)?).map_err(failed)?;
    wire.send(b"p", exchange.message())?;
    exchange.finish(&expect(wire, SASL_FINAL)?).map_err(failed)
}

fn no_channel_binding() -> Error {
    Error::cannot_connect("channel binding is required, but the server does not offer it")
}
