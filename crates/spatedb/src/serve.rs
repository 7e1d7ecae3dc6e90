//! `spatedb serve`: runs the server until it is told to stop.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use spatedb_error::{Error, Result};
use spatedb_monitor::Monitor;
use spatedb_server::{Listener, Server};
use spatedb_sql::{Cluster, Configuration, RealDisk};

use crate::copies::{self, standby};
use crate::{logging, memory, welcome};

#[derive(Args)]
pub struct Options {
    /// Where the data is kept
    #[arg(short = 'D', long, value_name = "DIR", default_value = "./spatedb-data")]
    data_dir: PathBuf,
    /// The TCP port, which also names the Unix socket; 0 takes any free one [default: 5432]
    #[arg(short, long)]
    port: Option<u16>,
    /// Host names or addresses to listen on, separated by commas; * is all [default: localhost]
    #[arg(long, value_name = "ADDRESSES")]
    listen: Option<String>,
    /// Keep the log here, best on a device of its own; the data directory remembers it
    #[arg(long, value_name = "DIR")]
    wal_dir: Option<PathBuf>,
    /// How clients prove who they are [default: scram-sha-256]
    #[arg(long, value_name = "METHOD")]
    auth: Option<Authentication>,
    /// Whether TCP connections are encrypted [default: off]
    #[arg(long, value_name = "MODE")]
    tls: Option<Tls>,
    /// Take the superuser's first password from this file, and not from SPATEDB_PASSWORD
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Read settings from this file, and not from spatedb.conf in the data directory
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Serve a status page and Prometheus metrics on this port of 127.0.0.1, or on HOST:PORT
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Follow this server as a warm standby, copying it first if the data directory is new
    #[arg(long, value_name = "URL")]
    standby_of: Option<String>,
    /// What the primary calls this standby [default: standby]
    #[arg(long, value_name = "NAME")]
    standby_name: Option<String>,
    /// Give a setting a value, with PostgreSQL's names and units; may be repeated
    #[arg(short = 'c', value_name = "NAME=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Authentication {
    /// With a password, except for the server's own user on the Unix socket
    #[value(name = "scram-sha-256")]
    Scram,
    /// Whoever can connect is let in; only on loopback
    Trust,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Tls {
    Off,
    /// If the client asks
    On,
    Required,
}

impl Options {
    /// Every flag that has a setting is only another way to give that.
    fn configuration(&self) -> Result<Configuration> {
        let mut configuration = Configuration::new(self.data_dir.clone(), self.wal_dir.clone());
        if let Some(path) = &self.config {
            configuration.use_file(path);
        }
        let method = |auth: Authentication| Some(auth.to_possible_value()?.get_name().to_owned());
        let flags = [
            ("port", self.port.map(|port| port.to_string())),
            ("listen_addresses", self.listen.clone()),
            ("authentication", self.auth.and_then(method)),
            ("primary_conninfo", self.standby_of.clone()),
            ("primary_slot_name", self.standby_name.clone()),
            ("ssl", self.tls.map(|tls| (tls != Tls::Off).to_string())),
            ("ssl_required", self.tls.map(|tls| (tls == Tls::Required).to_string())),
        ];
        let flags = flags.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?)));
        for (name, value) in flags.chain(self.settings.iter().map(|(name, value)| (name.as_str(), value))) {
            configuration.set(name, value)?;
        }
        Ok(configuration)
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.replace('-', "_"), value.to_owned()))
}

pub fn run(options: Options) -> Result<()> {
    logging::start();

    // Whatever can be refused is refused before anything is created.
    let mut configuration = options.configuration()?;
    let password = welcome::chosen_password(options.password_file.as_deref())?;
    let settings = configuration.preview(&RealDisk)?;
    logging::set_destination(settings.get("log_destination").text());
    let archive = copies::open_archive(settings.get("archive_location").text())?;
    let listener = Listener::bind(&settings)?;
    configuration.listening_on(listener.port());
    let monitor = options.http.as_deref().map(start_monitor).transpose()?;
    raise_open_file_limit();

    // Until it is caught, a signal simply ends the process, which copying and recovery are built to survive.
    let catch_signals = || Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(|cause| Error::io("catch signals", &cause));
    let (mut signals, mut promotion) = (None, None);
    if let Some(standby) = standby::start(&configuration, &settings)? {
        make_private(&options.data_dir);
        promotion = standby::follow(standby, &listener, &settings, monitor.as_ref(), signals.insert(catch_signals()?))?;
        if promotion.is_none() {
            tracing::info!("shut down cleanly");
            return Ok(());
        }
    }

    let cluster = Cluster::open(Arc::new(RealDisk), configuration)?;
    cluster.on_failure(|error| {
        crate::print_error(error);
        eprintln!("stopping at once; the next start recovers from the log");
        signal_hook::low_level::exit(1);
    });
    if promotion.is_some() {
        cluster.reload();
    }
    if let Some(monitor) = monitor {
        monitor.watch(cluster.clone())?;
        let cluster = cluster.clone();
        monitor.add_metrics(move |out| copies::metrics::of_primary(out, cluster.primary()));
    }
    make_private(&options.data_dir);
    let mut signals = signals.map_or_else(catch_signals, Ok)?;
    welcome::settle_password(&cluster, password, &options.data_dir)?;
    cluster.start_replication(archive)?;
    let endpoints = listener.serve(Server::new(cluster.clone(), memory::release_thread_memory)?)?;
    welcome::greet(&cluster, &endpoints);
    promotion.map_or(Ok(()), |gate| gate.clear_request())?;

    while signals.forever().next() == Some(SIGHUP) {
        cluster.reload();
    }
    tracing::info!("shutting down");
    cluster.shutdown()?;
    tracing::info!("shut down cleanly");
    Ok(())
}

fn start_monitor(address: &str) -> Result<Monitor> {
    let monitor = Monitor::start(address)?;
    let address = monitor.address();
    if !address.ip().is_loopback() {
        tracing::warn!("the status page asks for no login, and shows the names of users, databases and tables");
    }
    tracing::info!("the status page is at http://{address}/");
    Ok(monitor)
}

/// A directory that was made for the server, and not by it, may be open to other users.
fn make_private(directory: &Path) {
    if fs::metadata(directory).is_ok_and(|found| found.permissions().mode() & 0o077 != 0)
        && let Err(cause) = fs::set_permissions(directory, fs::Permissions::from_mode(0o700))
    {
        tracing::warn!("could not make directory \"{}\" private: {cause}", directory.display());
    }
}

/// Each connection needs a descriptor, and the usual soft limit is only 1,024.
fn raise_open_file_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!("could not raise the limit on open files: {cause}");
    }
}
