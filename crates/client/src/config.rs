//! Where to connect and as whom, under libpq's names.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt};

use crate::conninfo::{self, Settings};
use crate::stream::Server;
use crate::{Error, Result, files};

/// Each setting, its variable, and the values that it takes if there are only a few.
const SETTINGS: &[(&str, &str, &[&str])] = &[
    ("application_name", "PGAPPNAME", &[]),
    ("channel_binding", "PGCHANNELBINDING", &["disable", "prefer", "require"]),
    ("connect_timeout", "PGCONNECT_TIMEOUT", &[]),
    ("dbname", "PGDATABASE", &[]),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("host", "PGHOST", &[]),
    ("hostaddr", "PGHOSTADDR", &[]),
    ("options", "PGOPTIONS", &[]),
    ("passfile", "PGPASSFILE", &[]),
    ("password", "PGPASSWORD", &[]),
    ("port", "PGPORT", &[]),
    ("sslcert", "PGSSLCERT", &[]),
    ("sslkey", "PGSSLKEY", &[]),
    ("sslmode", "PGSSLMODE", &["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]),
    ("sslrootcert", "PGSSLROOTCERT", &[]),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", &["any", "read-write", "primary"]),
    ("user", "PGUSER", &[]),
];

/// These restrict whom libpq trusts. Connecting without them would be less safe than the user asked for.
const UNSUPPORTED_VARIABLES: [&str; 4] = ["PGREQUIREAUTH", "PGREQUIREPEER", "PGSSLCRL", "PGSSLCRLDIR"];

/// Where builds of libpq look for a socket when no host is named.
const SOCKET_DIRECTORIES: [&str; 2] = ["/tmp", "/var/run/postgresql"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prompt {
    Never,
    IfNeeded,
    First,
}

#[derive(Clone)]
pub struct Config {
    settings: BTreeMap<&'static str, String>,
    /// Sent to the server at start-up.
    pub(crate) parameters: Vec<(String, String)>,
    pub(crate) prompt: Prompt,
}

impl Config {
    /// Takes a URL, `name=value` pairs or a database's name, and fills the gaps from the environment.
    pub fn parse(text: &str) -> Result<Self> {
        Self::complete(conninfo::parse(text)?)
    }

    pub(crate) fn complete(given: Settings) -> Result<Self> {
        if let Some(name) = UNSUPPORTED_VARIABLES.iter().find(|name| env::var_os(name).is_some_and(|v| !v.is_empty())) {
            return Err(Error::cannot_connect(format!("the variable {name} is not supported")));
        }
        let (mut services, given): (Settings, Settings) = given.into_iter().partition(|(name, _)| name == "service");
        let service = services.pop().map(|(_, name)| name).or_else(|| env::var("PGSERVICE").ok());
        let of_service = service.filter(|name| !name.is_empty()).map(|name| files::service(&name)).transpose()?;
        let of_environment =
            SETTINGS.iter().filter_map(|(name, variable, _)| Some((name.to_string(), env::var(variable).ok()?)));

        let mut config = Self { settings: BTreeMap::new(), parameters: Vec::new(), prompt: Prompt::IfNeeded };
        for (name, value) in of_environment.chain(of_service.unwrap_or_default()).chain(given) {
            if !value.is_empty() {
                config.set(&name, &value)?;
            }
        }
        for (name, variable) in [("TimeZone", "PGTZ"), ("DateStyle", "PGDATESTYLE")] {
            config.parameters.extend(env::var(variable).ok().map(|value| (name.to_owned(), value)));
        }
        if config.get("user").is_none() {
            let unknown = || Error::cannot_connect("could not find the name of this user").hint("Give one with -U.");
            config.set("user", &files::user_name().ok_or_else(unknown)?)?;
        }
        Ok(config)
    }

    /// Sets one of libpq's settings, such as `dbname`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let Some(&(name, _, choices)) = SETTINGS.iter().find(|setting| setting.0 == name) else {
            return Err(Error::cannot_connect(format!("connection option \"{name}\" is not supported")));
        };
        if value.contains('\0') || !(choices.is_empty() || choices.contains(&value)) {
            let error = Error::cannot_connect(format!("invalid value for connection option \"{name}\""));
            return Err(if choices.is_empty() { error } else { error.hint(&format!("Use {}.", choices.join(", "))) });
        }
        self.settings.insert(name, value.to_owned());
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    /// Adds a parameter to the start-up message: a server setting, or `replication`.
    pub fn set_parameter(&mut self, name: &str, value: &str) {
        self.parameters.push((name.to_owned(), value.to_owned()));
    }

    /// For programs that run unattended.
    pub fn never_prompt(&mut self) {
        self.prompt = Prompt::Never;
    }

    pub fn user(&self) -> &str {
        self.get("user").unwrap_or_default()
    }

    pub fn database(&self) -> &str {
        self.get("dbname").unwrap_or(self.user())
    }

    /// The `PG*` variables that send a libpq program to the same place, with no password on its command line.
    pub fn environment(&self) -> impl Iterator<Item = (&'static str, &str)> {
        SETTINGS.iter().filter_map(|&(name, variable, _)| Some((variable, self.get(name)?)))
    }

    pub(crate) fn file(&self, name: &str, in_home: &str) -> PathBuf {
        self.get(name).map_or_else(|| files::in_home(in_home), PathBuf::from)
    }

    pub(crate) fn timeout(&self) -> Result<Option<Duration>> {
        let seconds = self.get("connect_timeout").unwrap_or("0").parse::<i32>();
        let seconds = seconds.map_err(|_| Error::cannot_connect("connect_timeout must be a number of seconds"))?;
        Ok((seconds > 0).then(|| Duration::from_secs(seconds as u64)))
    }

    pub(crate) fn servers(&self) -> Result<Vec<Server>> {
        let list = |name| self.get(name).unwrap_or_default().split(',').collect::<Vec<_>>();
        let (hosts, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
        let count = hosts.len().max(addresses.len());
        if ports.len() != 1 && ports.len() != count {
            return Err(Error::cannot_connect(format!("cannot match {} ports to {count} hosts", ports.len())));
        }
        let server = |index: usize| {
            let item = |list: &[&str]| list.get(index).filter(|item| !item.is_empty()).map(|item| item.to_string());
            let port = Some(ports[index % ports.len()]).filter(|port| !port.is_empty()).unwrap_or("5432");
            // Not shown: a password with a stray "/" in a URL ends up here.
            let port = port.parse().map_err(|_| Error::cannot_connect("invalid port number"))?;
            let host = item(&hosts).or_else(|| item(&addresses)).unwrap_or_else(|| default_host(port));
            Ok(Server { host, address: item(&addresses), port })
        };
        (0..count).map(server).collect()
    }

    pub(crate) fn stored_password(&self, server: &Server) -> Option<String> {
        let host = if SOCKET_DIRECTORIES.contains(&server.host.as_str()) { "localhost" } else { &server.host };
        let wanted = [host, &server.port.to_string(), self.database(), self.user()];
        self.get("password").map(str::to_owned).or_else(|| files::password(&self.file("passfile", ".pgpass"), wanted))
    }
}

fn default_host(port: u16) -> String {
    let has_socket = |directory: &&str| Server::socket_in(directory, port).exists();
    SOCKET_DIRECTORIES.into_iter().find(has_socket).unwrap_or("localhost").to_owned()
}

/// Names the place, and never the password.
impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.get("host").or(self.get("hostaddr")).unwrap_or("localhost");
        write!(f, "{}@{host}:{}/{}", self.user(), self.get("port").unwrap_or("5432"), self.database())
    }
}
