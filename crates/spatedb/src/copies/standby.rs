//! The part of `spatedb serve` that comes before a promotion.

use std::sync::Arc;

use signal_hook::consts::SIGHUP;
use signal_hook::iterator::Signals;
use spatedb_client::Config;
use spatedb_error::Result;
use spatedb_monitor::Monitor;
use spatedb_replication::{PromotionGate, Standby};
use spatedb_server::Listener;
use spatedb_sql::{Configuration, RealDisk, Settings};

use super::{link, metrics};

/// `None` unless the settings name a primary. A new standby has been copied by the time that this returns.
pub fn start(configuration: &Configuration, settings: &Settings) -> Result<Option<Standby>> {
    let address = settings.get("primary_conninfo").text();
    if address.is_empty() {
        return Ok(None);
    }
    let (mut primary, name) = (Config::parse(address)?, settings.get("primary_slot_name").text().parse()?);
    primary.never_prompt();
    tracing::info!("starting as standby \"{name}\" of {primary}");
    let connect = Box::new(move || link::connect(&primary));
    Standby::start(Arc::new(RealDisk), configuration.for_engine(settings), name, connect).map(Some)
}

/// Follows the primary until it is promoted, or is stopped by a signal and returns `None`.
pub fn follow(
    standby: Standby,
    listener: &Listener,
    settings: &Settings,
    monitor: Option<&Monitor>,
    signals: &mut Signals,
) -> Result<Option<Arc<PromotionGate>>> {
    let status = Arc::new(standby.watch());
    if let Some(monitor) = monitor {
        let status = Arc::downgrade(&status);
        monitor.add_metrics(move |out| metrics::of_standby(out, status.upgrade().map(|status| status())));
    }
    crate::welcome::say(&format!("SpateDB is a standby. Once promoted, it takes clients on port {}.", listener.port()));
    let is_promoted = listener.refuse_until(settings, || match signals.pending().any(|signal| signal != SIGHUP) {
        true => Ok(Some(false)),
        false => Ok(standby.is_asked_to_promote()?.then_some(true)),
    })?;
    if is_promoted { standby.promote().map(Some) } else { standby.shutdown().map(|()| None) }
}
