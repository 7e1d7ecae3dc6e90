//! The archive and the standbys in `/metrics`.

use spatedb_monitor::Metrics;
use spatedb_replication::{Lsn, Primary, StandbyState, StandbyStatus};

fn bytes_between(from: Lsn, to: Lsn) -> f64 {
    to.0.saturating_sub(from.0) as f64
}

pub fn of_primary(out: &mut Metrics, primary: &Primary) {
    let (archive, standbys, durable) = (primary.archive_status(), primary.standbys(), primary.durable_position());
    if let Some(archive) = archive {
        for (name, help, value) in [
            ("spatedb_archive_failing", "Whether the last attempt to archive failed.", archive.is_failing.into()),
            ("spatedb_archive_failures_total", "Attempts to archive that failed.", archive.failures as f64),
            ("spatedb_archive_pieces_total", "Pieces of log archived.", archive.pieces as f64),
            ("spatedb_archive_lag_bytes", "Log that the archive lacks.", bytes_between(archive.archived, durable)),
            ("spatedb_archive_lag_seconds", "Time since the archive had every commit.", archive.lag().as_secs_f64()),
        ] {
            out.single(name, help, value);
        }
    }
    let help = "Log that clients are not told of until a synchronous standby has it.";
    out.single("spatedb_unconfirmed_log_bytes", help, primary.unconfirmed_bytes() as f64);

    let mut by_standby = |name, help, value: &dyn Fn(&StandbyState) -> Option<f64>| {
        out.family(name, help);
        for (standby, value) in standbys.iter().filter_map(|standby| Some((standby, value(standby)?))) {
            out.value(&[("standby", standby.name.as_str())], value);
        }
    };
    by_standby("spatedb_standby_connected", "Whether it is connected.", &|it| Some(it.stream.is_some().into()));
    by_standby("spatedb_standby_lag_bytes", "Log that it lacks.", &|it| Some(bytes_between(it.held_from?, durable)));
    by_standby("spatedb_standby_lag_seconds", "The age of the oldest commit that it may lack.", &|it| {
        Some(it.stream.as_ref()?.lag.as_secs_f64())
    });
}

/// There is no status after a promotion.
pub fn of_standby(out: &mut Metrics, status: Option<StandbyStatus>) {
    let Some(StandbyStatus { trouble, durable, replayed, primary, lag }) = status else { return };
    for (name, help, value) in [
        ("spatedb_following", "Whether this standby is receiving the primary's log.", trouble.is_none().into()),
        ("spatedb_follow_position_bytes", "How far its log goes.", durable.0 as f64),
        ("spatedb_follow_lag_bytes", "Log that it lacked when it last heard.", bytes_between(durable, primary)),
        ("spatedb_follow_lag_seconds", "The age of the oldest commit that it may lack.", lag.as_secs_f64()),
        ("spatedb_replay_lag_bytes", "Log that it has, and has yet to redo.", bytes_between(replayed, durable)),
    ] {
        out.single(name, help, value);
    }
}
