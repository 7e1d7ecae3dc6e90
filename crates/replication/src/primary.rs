//! A server as its standbys and its archive see it.
//!
//! 1. Only durable log leaves the server. So a standby or an archive never has a record that a crash can take back
//!    from us, and each is a prefix of our history unless another server has gone on from it.
//! 2. The confirmed position moves only to what enough standbys have said is durable on their disks, in our history.
//!    Nobody is told of a synchronous commit past it, by its own answer or by what they read.
//! 3. A name has one connection at a time, so that an acknowledgement and a hold are of one and the same standby.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use spatedb_engine::Engine;
use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::{Holder, Lsn, WalLevel};

use crate::archive::{Archive, ArchiveStatus, Archiver};
use crate::lag::Lag;
use crate::protocol::StandbyName;
use crate::quorum::Quorum;
use crate::time::Time;

/// How long a shutdown waits for the standbys that are connected to get the rest of the log.
const FAREWELL: Duration = Duration::from_secs(10);
const MAX_STANDBYS: usize = 64;

/// Who is at the other end of a connection.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    pub process_id: u32,
    pub role: u32,
    pub user: String,
    pub address: Option<SocketAddr>,
}

/// A standby that is connected, or that the log is kept for.
#[derive(Clone, Debug)]
pub struct StandbyState {
    pub name: StandbyName,
    pub held_from: Option<Lsn>,
    /// Whether `synchronous_standby_names` counts it.
    pub is_synchronous: bool,
    pub stream: Option<Stream>,
}

#[derive(Clone, Debug)]
pub struct Stream {
    pub peer: Peer,
    pub connected_at: Time,
    pub heard_at: Time,
    /// This and the next two are `None` while it is copying the image.
    pub sent: Option<Lsn>,
    pub durable: Option<Lsn>,
    pub replayed: Option<Lsn>,
    /// No commit that it lacks is older than this.
    pub lag: Duration,
}

pub struct Primary {
    pub(crate) engine: Engine,
    roster: Mutex<Roster>,
    /// A standby has acknowledged more, or left.
    changed: Condvar,
    archiver: OnceLock<Archiver>,
}

#[derive(Default)]
struct Roster {
    connected: BTreeMap<StandbyName, (Stream, Lag)>,
    quorum: Option<Quorum>,
    confirmed: Lsn,
    /// Whether clients may have been served, under whatever quorum was set.
    in_service: bool,
    /// Whether too few of the quorum's standbys are connected.
    is_short: bool,
}

impl Primary {
    /// It changes nothing until it is configured, so a directory that is opened only for a check keeps its holds.
    pub fn new(engine: Engine) -> Arc<Self> {
        Arc::new(Self { engine, roster: Mutex::default(), changed: Condvar::new(), archiver: OnceLock::new() })
    }

    pub(crate) fn require_replica_level(&self, user: &str) -> Result<()> {
        if self.engine.config().wal_level == WalLevel::Replica {
            return Ok(());
        }
        Err(Error::new(
            SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE,
            format!("{user} needs \"wal_level\" to be \"replica\""),
        )
        .hint("Restart the primary with -c wal_level=replica."))
    }

    /// Call it before the first client is served, and whenever the setting changes.
    pub fn set_quorum(&self, quorum: Option<Quorum>) -> Result<()> {
        if quorum.is_some() {
            self.require_replica_level("a synchronous standby")?;
        }
        let (storage, mut roster) = (self.engine.storage(), self.roster.lock());
        // What was acknowledged without a standby is no secret. After a restart we cannot tell what was, but that matters
        // only if a standby could be promoted without it. A new, restored or promoted database has none yet.
        let has_standbys = storage.holds().keys().any(|holder| *holder != Holder::Archive);
        if roster.quorum.is_none() && (roster.in_service || !has_standbys) {
            roster.confirmed = storage.durable_position();
        }
        (roster.quorum, roster.in_service) = (quorum, true);
        self.confirm(&mut roster);
        Ok(())
    }

    fn confirm(&self, roster: &mut Roster) {
        let standbys = roster.connected.iter().filter_map(|(name, (stream, _))| Some((name, stream.durable?)));
        let reached = roster.quorum.as_ref().and_then(|quorum| quorum.reached(standbys));
        let is_short = roster.quorum.is_some() && reached.is_none();
        match (std::mem::replace(&mut roster.is_short, is_short), is_short) {
            (false, true) => tracing::warn!("clients wait until the standbys of \"synchronous_standby_names\" connect"),
            (true, false) => tracing::info!("clients no longer wait for a standby to connect"),
            _ => {}
        }
        roster.confirmed = roster.confirmed.max(reached.unwrap_or_default());
        self.engine.storage().confirm(roster.quorum.as_ref().map(|_| roster.confirmed));
    }

    /// `max_slot_wal_keep_size`.
    pub fn limit_held_log(&self, bytes: Option<u64>) {
        self.engine.storage().limit_standby_holds(bytes);
    }

    /// Call it once, before the first client is served. With no archive, the log is no longer kept for one.
    pub fn start_archiving(&self, archive: Option<Box<dyn Archive>>, timeout: Option<Duration>) -> Result<()> {
        let Some(archive) = archive else {
            if self.engine.storage().release_log(&Holder::Archive) {
                tracing::warn!("\"archive_location\" is not set, so the archive that this database had ends here");
            }
            return Ok(());
        };
        self.require_replica_level("an archive")?;
        let archiver = Archiver::start(self.engine.clone(), archive, timeout)?;
        self.archiver.set(archiver).map_err(|_| Error::internal("the archiver was started twice"))
    }

    pub fn archive_status(&self) -> Option<ArchiveStatus> {
        self.archiver.get().map(Archiver::status)
    }

    /// Has the archiver take all the log that there is, without waiting for it.
    pub fn archive_now(&self) {
        self.archiver.get().into_iter().for_each(Archiver::hurry);
    }

    pub fn durable_position(&self) -> Lsn {
        self.engine.storage().durable_position()
    }

    /// Log that is durable here, and that clients are not told of for want of a synchronous standby.
    pub fn unconfirmed_bytes(&self) -> u64 {
        let durable = self.durable_position();
        durable.0.saturating_sub(self.engine.storage().confirmed_position().0)
    }

    pub fn standbys(&self) -> Vec<StandbyState> {
        let (holds, durable, roster) = (self.engine.storage().holds(), self.durable_position(), self.roster.lock());
        let held = holds.keys().filter_map(|holder| match holder {
            Holder::Standby(name) => name.parse().ok(),
            Holder::Archive => None,
        });
        let mut names: Vec<StandbyName> = held.chain(roster.connected.keys().cloned()).collect();
        names.sort();
        names.dedup();
        let describe = |name: StandbyName| StandbyState {
            held_from: holds.get(&name.holder()).copied(),
            is_synchronous: roster.quorum.as_ref().is_some_and(|quorum| quorum.includes(&name)),
            stream: roster.connected.get(&name).map(|(stream, lag)| {
                let lag = if stream.durable >= Some(durable) { Duration::ZERO } else { lag.bound() };
                Stream { lag, ..stream.clone() }
            }),
            name,
        };
        names.into_iter().map(describe).collect()
    }

    /// Stops keeping the log for a standby that is not coming back.
    pub fn forget_standby(&self, name: &str) -> Result<()> {
        let roster = self.roster.lock();
        if let Some((_, (stream, _))) = roster.connected.iter().find(|(connected, _)| connected.as_str() == name) {
            let message = format!("replication slot \"{name}\" is active for PID {}", stream.peer.process_id);
            return Err(Error::new(SqlState::OBJECT_IN_USE, message));
        }
        if !self.engine.storage().release_log(&Holder::Standby(name.into())) {
            return Err(Error::new(SqlState::UNDEFINED_OBJECT, format!("replication slot \"{name}\" does not exist")));
        }
        self.engine.checkpoint()
    }

    /// Stops the engine, whose sessions have ended, and then hands the rest of the log to whoever is there to take it.
    /// A standby that gets it has all that we have, so we can later follow it.
    pub fn shutdown(&self) -> Result<()> {
        // Nobody is left to be misled by what the last purge removes.
        self.set_quorum(None)?;
        self.engine.shutdown()?;
        self.archiver.get().into_iter().for_each(Archiver::finish);
        let end = self.durable_position();
        let lags = |roster: &mut Roster| {
            roster.connected.values().any(|(stream, _)| stream.durable.is_some_and(|at| at < end))
        };
        if self.changed.wait_while_until(&mut self.roster.lock(), lags, Instant::now() + FAREWELL).timed_out() {
            tracing::warn!("a standby has not received the log up to {end}");
        }
        Ok(())
    }
}

/// A connected standby's entry in the roster.
pub(crate) struct Seat {
    primary: Arc<Primary>,
    pub name: StandbyName,
}

impl Seat {
    pub fn take(primary: &Arc<Primary>, name: &StandbyName, peer: &Peer) -> Result<Self> {
        let mut roster = primary.roster.lock();
        if roster.connected.contains_key(name) {
            return Err(Error::new(
                SqlState::OBJECT_IN_USE,
                format!("a standby named \"{name}\" is already connected"),
            )
            .hint("Give each standby its own --standby-name."));
        }
        let holds = primary.engine.storage().holds();
        if !holds.contains_key(&name.holder())
            && holds.keys().filter(|it| **it != Holder::Archive).count() >= MAX_STANDBYS
        {
            let message = format!("the log is already kept for {MAX_STANDBYS} standbys");
            return Err(Error::new(SqlState::CONFIGURATION_LIMIT_EXCEEDED, message)
                .hint("Forget those that are gone with pg_drop_replication_slot."));
        }
        let (peer, now, lag) = (peer.clone(), Time::now(), Duration::ZERO);
        let stream = Stream { peer, connected_at: now, heard_at: now, sent: None, durable: None, replayed: None, lag };
        roster.connected.insert(name.clone(), (stream, Lag::new()));
        tracing::info!("standby \"{name}\" has connected");
        Ok(Self { primary: primary.clone(), name: name.clone() })
    }

    /// `durable` has been found to be in our history.
    pub fn acknowledge(&self, durable: Lsn, replayed: Lsn) {
        let mut roster = self.primary.roster.lock();
        if let Some((stream, lag)) = roster.connected.get_mut(&self.name) {
            (stream.heard_at, stream.sent) = (Time::now(), Some(durable));
            (stream.durable, stream.replayed) = (Some(durable), Some(replayed.min(durable)));
            lag.note_standby(durable);
        }
        self.primary.confirm(&mut roster);
        self.primary.changed.notify_all();
    }

    pub fn note_sent(&self, sent: Lsn, of: Lsn) {
        if let Some((stream, lag)) = self.primary.roster.lock().connected.get_mut(&self.name) {
            stream.sent = Some(sent);
            lag.note_primary(of);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        tracing::info!("standby \"{}\" has disconnected", self.name);
        let mut roster = self.primary.roster.lock();
        roster.connected.remove(&self.name);
        self.primary.confirm(&mut roster);
        self.primary.changed.notify_all();
    }
}
