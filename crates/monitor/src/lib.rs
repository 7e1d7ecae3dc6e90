//! The status page and Prometheus metrics, over HTTP.
//!
//! | Path | Serves |
//! |---|---|
//! | `/` | One page with everything inline, which asks for the next path every second |
//! | `/status.json` | What the sampler has noted, so any number of viewers cost the database nothing |
//! | `/metrics` | Counts as of the request |
//!
//! Nobody logs in, so nothing here may change anything or show a statement or a value. That is kept by construction:
//! all that this crate knows of the database is an [`Observation`](spatedb_sql::Observation), which has neither.

mod history;
mod http;
mod metrics;
mod page;
mod present;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use spatedb_error::{Error, Result};
use spatedb_sql::Cluster;

use history::History;
use http::{Request, Response};
pub use metrics::Metrics;

const SAMPLE_EVERY: Duration = Duration::from_secs(1);

type MetricSource = Box<dyn Fn(&mut Metrics) + Send + Sync>;

/// A cheap handle. It serves for the rest of the process's life.
#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

struct Shared {
    address: SocketAddr,
    /// Absent during recovery, and on a standby.
    cluster: OnceLock<Cluster>,
    sources: RwLock<Vec<MetricSource>>,
    history: Mutex<History>,
}

impl Monitor {
    /// `address` is `HOST:PORT`, or a port on the loopback address. Port 0 takes any free one.
    pub fn start(address: &str) -> Result<Self> {
        let bound = match address.parse::<u16>() {
            Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
            Err(_) => TcpListener::bind(address),
        };
        let (address, listener) =
            bound.and_then(|listener| Ok((listener.local_addr()?, listener))).map_err(|cause| {
                Error::io(format_args!("serve HTTP on \"{address}\""), &cause)
                    .hint("Give --http a free port, or an address of this machine as HOST:PORT.")
            })?;
        let shared =
            Shared { address, cluster: OnceLock::new(), sources: RwLock::default(), history: Mutex::default() };
        let monitor = Self(Arc::new(shared));
        let shared = Arc::clone(&monitor.0);
        spawn("http listener", move || http::serve(&listener, Arc::new(move |request| shared.answer(request))))?;
        Ok(monitor)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.address
    }

    /// Adds to every answer of `/metrics`.
    pub fn add_metrics(&self, source: impl Fn(&mut Metrics) + Send + Sync + 'static) {
        self.0.sources.write().push(Box::new(source));
    }

    /// Call it once, when the database is open.
    pub fn watch(&self, cluster: Cluster) -> Result<()> {
        let shared = Arc::clone(&self.0);
        let cluster = shared.cluster.get_or_init(|| cluster).clone();
        spawn("sampler", move || {
            loop {
                let observation = cluster.observe();
                shared.history.lock().note(observation);
                thread::sleep(SAMPLE_EVERY);
            }
        })
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = thread::Builder::new().name(name.into()).spawn(work);
    thread.map(drop).map_err(|cause| Error::io(format_args!("start the {name} thread"), &cause))
}

impl Shared {
    fn answer(&self, request: &Request<'_>) -> Response {
        match request.path {
            "/" => page::response(),
            "/status.json" => {
                let after = request.query.strip_prefix("after=").and_then(|time| time.parse().ok());
                Response::ok("application/json", self.history.lock().to_json(after.unwrap_or(0)))
            }
            "/metrics" => {
                let mut metrics = Metrics::of(self.cluster.get().map(Cluster::observe).as_ref());
                self.sources.read().iter().for_each(|source| source(&mut metrics));
                Response::ok("text/plain; version=0.0.4; charset=utf-8", metrics.into_text())
            }
            _ => Response::refusal("404 Not Found", "There is only /, /metrics and /status.json."),
        }
    }
}
