//! The database that the benchmark works in, on either server.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::process::Command;
use std::str::FromStr;
use std::time::Instant;

use spatedb_client::{Config, Connection};
use spatedb_error::{Error, Result, SqlState};

use crate::report::{Sample, Server, Setting, Wait};

/// Those that decide durability come first.
const REPORTED_SETTINGS: [&str; 9] = [
    "fsync",
    "synchronous_commit",
    "full_page_writes",
    "data_checksums",
    "wal_level",
    "synchronous_standby_names",
    "shared_buffers",
    "max_wal_size",
    "checkpoint_timeout",
];
const TOP_WAITS: usize = 3;
/// A wait that holds fewer clients than this, on average, is not worth naming.
const LEAST_WAIT: f64 = 0.01;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Spate,
    Postgres,
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Spate { "SpateDB" } else { "PostgreSQL" })
    }
}

/// It is dropped with this value. Connections are made as they are needed, so it outlives a restart.
pub struct Database {
    pub product: Product,
    /// Whether pgbench's tables exist, and have been read since the server started.
    pub is_warm: Cell<bool>,
    config: Config,
    /// Leads to the database that this one was created from.
    home: Config,
}

impl Database {
    pub fn create(mut home: Config, product: Product) -> Result<Self> {
        let name = format!("spatedb_bench_{}", crate::random_hex::<4>()?);
        let created = home.connect().and_then(|mut connection| connection.execute(&format!("CREATE DATABASE {name}")));
        created.map_err(|error| Error::from(error).context(format!("creating a database to work in, at {home}")))?;
        let mut config = home.clone();
        config.never_prompt();
        config.set("dbname", &name)?;
        Ok(Self { product, is_warm: false.into(), config, home })
    }

    pub fn session(&self) -> Result<Session> {
        Ok(Session(self.config.clone().connect()?))
    }

    /// Sends a libpq program here. `options` are settings for its connections, as in `PGOPTIONS`.
    pub fn direct(&self, command: &mut Command, options: &str) {
        // The user's variables have had their say in the configuration. Left in place, some would override it.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
            command.env_remove(name);
        }
        command.envs(self.config.environment());
        command.env("PGOPTIONS", format!("{} {options}", self.config.get("options").unwrap_or_default()));
    }

    pub fn setting(&self, name: &'static str) -> Result<Option<String>> {
        Ok(self.session()?.0.query_value(&format!("SELECT current_setting('{name}', true)"))?)
    }

    pub fn describe(&self) -> Result<Server> {
        let settings = REPORTED_SETTINGS.iter().map(|&name| Ok(Setting { name, value: self.setting(name)? }));
        Ok(Server { version: self.session()?.value("SELECT version()")?, settings: settings.collect::<Result<_>>()? })
    }

    pub fn free_connections(&self) -> Result<u32> {
        self.session()?.value(
            "SELECT greatest(0, current_setting('max_connections')::int - count(*)
                                - coalesce(current_setting('superuser_reserved_connections', true)::int, 0))
             FROM pg_stat_activity WHERE datid IS NOT NULL",
        )
    }

    pub fn cache_mb(&self) -> Result<u64> {
        self.session()?.value("SELECT pg_size_bytes(current_setting('shared_buffers')) >> 20")
    }

    /// How its clients' path differs from the scratch server's, which is TCP over loopback with no TLS.
    pub fn unlike_transport(&self) -> Result<Option<&'static str>> {
        let mut session = self.session()?;
        let peer: String = session.value("SELECT coalesce(host(inet_client_addr()), '')")?;
        let is_encrypted = session.value::<String>("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
        Ok(if peer.is_empty() {
            Some("a Unix socket, which is faster")
        } else if !peer.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback()) {
            Some("a network, and perhaps on other hardware")
        } else {
            is_encrypted.is_ok_and(|answer| answer == "t").then_some("TLS, which is slower")
        })
    }

    /// Takes a measurement, and on SpateDB notes what its clients waited for meanwhile.
    pub fn watch(&self, measure: impl FnOnce() -> Result<f64>) -> Result<Sample> {
        if self.product != Product::Spate {
            return measure().map(Sample::from);
        }
        let mut session = self.session()?;
        let (before, start) = (session.milliseconds_waited()?, Instant::now());
        let value = measure()?;
        let elapsed_ms = start.elapsed().as_secs_f64() * 1000.0;
        let waits = session.milliseconds_waited()?.into_iter().map(|(name, total)| {
            let clients = (total - before.get(&name).unwrap_or(&0.0)) / elapsed_ms;
            Wait { name, clients }
        });
        let mut top_waits: Vec<_> = waits.filter(|wait| wait.clients >= LEAST_WAIT).collect();
        top_waits.sort_by(|a, b| b.clients.total_cmp(&a.clients));
        top_waits.truncate(TOP_WAITS);
        Ok(Sample { value, top_waits })
    }
}

impl Drop for Database {
    /// The scratch server's goes with its directory.
    fn drop(&mut self) {
        if self.product == Product::Postgres {
            let name = self.config.database();
            let sql = format!("DROP DATABASE {name} WITH (FORCE)");
            if let Err(error) = self.home.connect().and_then(|mut connection| connection.execute(&sql)) {
                eprintln!("warning: could not drop the database {name}, so please do: {error}");
            }
        }
    }
}

pub struct Session(Connection);

impl Session {
    pub fn run(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.execute(sql).map(drop)?)
    }

    pub fn value<T: FromStr>(&mut self, sql: &str) -> Result<T> {
        let value = self.0.query_value(sql)?.and_then(|text| text.parse().ok());
        value.ok_or_else(|| Error::internal("the server's answer is not of the expected kind").context(sql))
    }

    /// Returns whether the user was allowed to.
    pub fn checkpoint(&mut self) -> Result<bool> {
        match self.0.execute("CHECKPOINT") {
            Err(error) if error.is(SqlState::INSUFFICIENT_PRIVILEGE) => Ok(false),
            outcome => Ok(outcome.map(|_| true)?),
        }
    }

    /// `fill` replaces a buffer's content with the next piece of input, or returns false at the end.
    pub fn copy(&mut self, sql: &str, mut fill: impl FnMut(&mut Vec<u8>) -> Result<bool>) -> Result<()> {
        let (mut copy, mut buffer) = (self.0.copy_in(sql)?, Vec::new());
        while fill(&mut buffer)? {
            copy.send(&buffer)?;
        }
        Ok(copy.finish().map(drop)?)
    }

    fn milliseconds_waited(&mut self) -> Result<BTreeMap<String, f64>> {
        let rows = self.0.query("SELECT name, client_wait_time FROM spate_stat_locks")?;
        let parse = |row: &[Option<String>]| Some((row.first()?.clone()?, row.get(1)?.as_ref()?.parse().ok()?));
        Ok(rows.iter().filter_map(|row| parse(row)).collect())
    }
}
