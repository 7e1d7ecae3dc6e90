//! The views of the archive and the standbys.

use spatedb_replication::{ArchiveStatus, Lsn, StandbyState, Stream, Time};
use spatedb_types::Interval;

use super::*;

pub(super) const ALL: &[View] = &[PG_STAT_ARCHIVER, PG_STAT_REPLICATION, PG_REPLICATION_SLOTS];

/// From 1970 to 2000, where timestamps count from.
const EPOCH_MICROS: i64 = 946_684_800_000_000;

fn moment(at: impl Into<Option<Time>>) -> Value {
    time(at.into().map(|at| at.0.cast_signed() - EPOCH_MICROS))
}

fn position(at: Option<Lsn>) -> Option<Value> {
    at.map(|at| Value::lsn(at.0))
}

fn archive(connection: &Connection) -> ArchiveStatus {
    connection.cluster.primary().archive_status().unwrap_or_default()
}

view! {
    PG_STAT_ARCHIVER = 12289 "pg_stat_archiver", |c| for status in [archive(c)];
    archived_count int8 = count(status.pieces);
    last_archived_wal text = status.last_piece.as_ref().map(|(name, _)| name.as_str());
    last_archived_time timestamptz = moment(status.last_piece.as_ref().map(|(_, at)| *at));
    failed_count int8 = count(status.failures);
    last_failed_wal text;
    last_failed_time timestamptz = moment(status.last_failure.as_ref().map(|(_, at)| *at));
    stats_reset timestamptz = time(c.cluster.0.started_at);
}

struct Connected {
    standby: StandbyState,
    stream: Stream,
    is_visible: bool,
}

impl Connected {
    fn private(&self, value: impl Into<Value>) -> Value {
        if self.is_visible { value.into() } else { Value::Null }
    }

    fn lag(&self) -> Value {
        self.private(Interval { months: 0, days: 0, micros: self.stream.lag.as_micros() as i64 })
    }
}

fn connected(connection: &Connection) -> impl Iterator<Item = Connected> {
    let is_visible = connection.has_privileges_of(oid::READ_ALL_STATS);
    let standbys = connection.cluster.primary().standbys().into_iter();
    standbys.filter_map(move |mut standby| Some(Connected { stream: standby.stream.take()?, standby, is_visible }))
}

view! {
    PG_STAT_REPLICATION = 12231 "pg_stat_replication", |c| for it in connected(c);
    pid int4 = it.stream.peer.process_id;
    usesysid oid = it.stream.peer.role;
    usename name = it.stream.peer.user.as_str();
    application_name text = it.standby.name.as_str();
    client_addr inet = it.private(c.host_of(it.stream.peer.address));
    client_hostname text;
    client_port int4 = it.private(it.stream.peer.address.map_or(-1, |address| i32::from(address.port())));
    backend_start timestamptz = it.private(moment(it.stream.connected_at));
    backend_xmin xid;
    state text = it.private(if it.stream.durable.is_some() { "streaming" } else { "backup" });
    sent_lsn pg_lsn = it.private(position(it.stream.sent));
    write_lsn pg_lsn = it.private(position(it.stream.durable));
    flush_lsn pg_lsn = it.private(position(it.stream.durable));
    replay_lsn pg_lsn = it.private(position(it.stream.replayed));
    write_lag interval = it.lag();
    flush_lag interval = it.lag();
    replay_lag interval;
    sync_priority int4 = it.private(i32::from(it.standby.is_synchronous));
    sync_state text = it.private(if it.standby.is_synchronous { "quorum" } else { "async" });
    reply_time timestamptz = it.private(moment(it.stream.heard_at));
}

view! {
    PG_REPLICATION_SLOTS = 12261 "pg_replication_slots", |c| for standby in c.cluster.primary().standbys();
    slot_name name = standby.name.as_str();
    plugin name;
    slot_type text = "physical";
    datoid oid;
    database name;
    temporary bool = false;
    active bool = standby.stream.is_some();
    active_pid int4 = standby.stream.as_ref().map(|stream| stream.peer.process_id);
    xmin xid;
    catalog_xmin xid;
    restart_lsn pg_lsn = position(standby.held_from);
    confirmed_flush_lsn pg_lsn;
    wal_status text = standby.held_from.map(|_| "reserved");
    safe_wal_size int8;
    two_phase bool = false;
    two_phase_at pg_lsn;
    inactive_since timestamptz;
    conflicting bool;
    invalidation_reason text;
    failover bool = false;
    synced bool = false;
}
