//! `spatedb serve`: runs the server until it is told to stop.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use spatedb_error::{Error, Result};
use spatedb_monitor::Monitor;
use spatedb_server::{Listener, Server};
use spatedb_sql::{Cluster, Configuration, RealDisk};

use crate::{logging, memory};

#[derive(Args)]
pub struct Options {
    /// Where the data is kept
    #[arg(short = 'D', long, value_name = "DIR", default_value = "./spatedb-data")]
    data_dir: PathBuf,
    /// The TCP port on the loopback addresses; 0 takes any free one
    #[arg(short, long, default_value_t = 5432)]
    port: u16,
    /// Keep the log here, best on a device of its own; the data directory remembers it
    #[arg(long, value_name = "DIR")]
    wal_dir: Option<PathBuf>,
    /// How clients prove who they are
    #[arg(long, value_name = "METHOD", default_value = "trust")]
    auth: Authentication,
    /// Serve a status page and Prometheus metrics on this port of 127.0.0.1, or on HOST:PORT
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Give a setting a value, with PostgreSQL's names and units; may be repeated
    #[arg(short = 'c', value_name = "NAME=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Authentication {
    /// Whoever can reach the port is let in
    Trust,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.replace('-', "_"), value.to_owned()))
}

pub fn run(options: Options) -> Result<()> {
    let Options { data_dir, port, wal_dir, http, auth: Authentication::Trust, settings } = options;
    logging::start();

    // Whatever can be refused is refused before anything is created.
    let mut configuration = Configuration::new(data_dir, wal_dir);
    for (name, value) in &settings {
        configuration.set(name, value)?;
        if name == "log_destination" { logging::set_destination(value) }
    }
    let listener = Listener::bind(port)?;
    let port = listener.port();
    configuration.listening_on(port);
    let monitor = http.as_deref().map(start_monitor).transpose()?;
    raise_open_file_limit();

    // Until here a signal simply ends the process, which recovery is built to survive.
    let cluster = Cluster::open(Arc::new(RealDisk), configuration)?;
    cluster.on_failure(|error| {
        crate::print_error(error);
        eprintln!("stopping at once; the next start recovers from the log");
        signal_hook::low_level::exit(1);
    });
    monitor.map_or(Ok(()), |monitor| monitor.watch(cluster.clone()))?;
    let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(|cause| Error::io("catch signals", &cause))?;
    listener.serve(Server { cluster: cluster.clone(), on_idle: memory::release_thread_memory })?;
    // A closed standard output is no reason to stop serving.
    _ = writeln!(std::io::stdout(), "SpateDB is ready. Connect with:\n\n    psql -h 127.0.0.1 -p {port} -U postgres\n");

    signals.forever().next();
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

/// Each connection needs a descriptor, and the usual soft limit is only 1,024.
fn raise_open_file_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!("could not raise the limit on open files: {cause}");
    }
}
