//! A warm standby: a follower that a thread feeds from the primary.
//!
//! 1. What it asks for is always the log after its own durable end. So it never acknowledges what a power cut could
//!    take from it, and a lost connection, a restart of either side and an ordinary round are all the same.
//! 2. It changes nothing until the primary has found its log to be a prefix of the primary's own.
//! 3. Promotion takes the follower away from the thread, which may be stuck on the network. Whatever that thread has
//!    acknowledged, or still will, is in the follower's log by then.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use spatedb_error::{Error, Result, SqlState};
use spatedb_os::Disk;
use spatedb_storage::{Config, Follower, ImageWriter, Lsn, Records, Role};

use crate::backup::receive_image;
use crate::lag::Lag;
use crate::promotion::PromotionGate;
use crate::protocol::{Link, PATIENCE, Request, StandbyName, Update};

const FIRST_RETRY: Duration = Duration::from_millis(10);
const LAST_RETRY: Duration = Duration::from_secs(1);

/// Connects to the primary.
pub type Connector = Box<dyn FnMut() -> Result<Box<dyn Link>> + Send>;

#[derive(Clone, Debug)]
pub struct StandbyStatus {
    /// Why it is not following, if it is not.
    pub trouble: Option<Error>,
    pub durable: Lsn,
    pub replayed: Lsn,
    /// How far the primary's log was durable when we last heard.
    pub primary: Lsn,
    /// No commit that we lack is older than this, counted from our start at most.
    pub lag: Duration,
}

pub struct Standby {
    shared: Arc<Shared>,
    gate: Arc<PromotionGate>,
}

struct Shared {
    name: StandbyName,
    /// Why there is none, once the standby has stopped or failed. Taken before `status`.
    follower: Mutex<Result<Follower>>,
    status: Mutex<(StandbyStatus, Lag)>,
}

impl Standby {
    /// Copies the primary if the directory is new. A primary's directory is taken only if the other server has all of
    /// its log. A standby's needs no primary to start, so that it can be promoted.
    pub fn start(disk: Arc<dyn Disk>, config: Config, name: StandbyName, mut connect: Connector) -> Result<Self> {
        let role = Role::of(&*disk, &config.data_dir)?.unwrap_or(Role::Unfinished);
        role.require(&[Role::Unfinished, Role::Standby, Role::Primary], &config.data_dir)?;
        if role == Role::Unfinished {
            let mut link = connect()?;
            let mut writer = ImageWriter::new(disk.clone(), &config.data_dir, config.wal_dir.as_deref())?;
            tracing::info!("copying the primary");
            receive_image(&mut *link, Some(name.clone()), &mut writer, &mut |_, _, _| {})?;
            drop(link);
            writer.finish(Role::Unfinished)?;
        }
        let gate = Arc::new(PromotionGate::open(disk.clone(), &config.data_dir)?);
        // Until we had the gate, somebody could have promoted the directory.
        let role = Role::of(&*disk, &config.data_dir)?.unwrap_or(role);
        let follower = spatedb_engine::follow(disk, config)?;
        let durable = follower.point().position;
        if role == Role::Primary {
            let request = Request::Log { standby: name.clone(), durable: follower.point(), replayed: durable };
            let asked =
                connect().and_then(|mut link| link.request(&request.to_string(), Some(PATIENCE), &mut |_| Ok(())));
            asked.map_err(|cause| {
                cause.context("making a primary a standby; to run it as it is, leave out --standby-of")
            })?;
        }
        if role != Role::Standby {
            follower.assume(Role::Standby)?;
        }

        let trouble = Some(Error::new(SqlState::CONNECTION_DOES_NOT_EXIST, "not yet connected to the primary"));
        let status = StandbyStatus { trouble, durable, replayed: durable, primary: durable, lag: Duration::ZERO };
        let shared =
            Arc::new(Shared { name, follower: Mutex::new(Ok(follower)), status: Mutex::new((status, Lag::new())) });
        let standby = Self { shared: shared.clone(), gate };
        let receiver = thread::Builder::new().name("log receiver".into()).spawn(move || shared.follow(connect));
        receiver.map_err(|cause| Error::io("start the log receiver", &cause))?;
        Ok(standby)
    }

    /// A way to read the status, which may outlive the standby.
    pub fn watch(&self) -> impl Fn() -> StandbyStatus + Send + Sync + use<> {
        let shared = self.shared.clone();
        move || {
            let replayed =
                shared.follower.try_lock().and_then(|follower| follower.as_ref().map(Follower::replayed).ok());
            let (status, lag) = &*shared.status.lock();
            let is_level = status.trouble.is_none() && status.durable >= status.primary;
            let lag = if is_level { Duration::ZERO } else { lag.bound() };
            StandbyStatus { lag, replayed: replayed.unwrap_or(status.replayed), ..status.clone() }
        }
    }

    /// Fails if our own disk has. Then only a new start helps.
    pub fn is_asked_to_promote(&self) -> Result<bool> {
        self.shared.with_follower(|follower| follower.check_health())?;
        self.gate.is_requested()
    }

    /// Makes the directory a primary's, with all the log that has arrived, and closes it.
    pub fn promote(self) -> Result<Arc<PromotionGate>> {
        let follower = self.shared.take_follower()?;
        follower.assume(Role::Primary)?;
        tracing::info!("promoted at {}", follower.point().position);
        Ok(self.gate.clone())
    }

    /// Without this, dropping it is like a crash.
    pub fn shutdown(self) -> Result<()> {
        self.shared.take_follower()?.checkpoint()
    }
}

impl Drop for Standby {
    fn drop(&mut self) {
        drop(self.shared.take_follower());
    }
}

fn stopped() -> Error {
    Error::new(SqlState::ADMIN_SHUTDOWN, "the standby has stopped")
}

impl Shared {
    fn take_follower(&self) -> Result<Follower> {
        std::mem::replace(&mut *self.follower.lock(), Err(stopped()))
    }

    fn with_follower<R>(&self, action: impl FnOnce(&mut Follower) -> Result<R>) -> Result<R> {
        action(self.follower.lock().as_mut().map_err(|cause| cause.clone())?)
    }

    fn follow(&self, mut connect: Connector) {
        let mut pause = FIRST_RETRY;
        loop {
            let trouble = match connect() {
                Ok(mut link) => loop {
                    match self.take_update(&mut *link) {
                        Ok(()) => pause = FIRST_RETRY,
                        Err(cause) => break cause,
                    }
                },
                Err(cause) => cause,
            };
            if self.with_follower(|follower| follower.check_health()).is_err() {
                return;
            }
            if self.status.lock().0.trouble.replace(trouble.clone()).as_ref() != Some(&trouble) {
                let more = [&trouble.report().detail, &trouble.report().hint];
                let more: String = more.into_iter().flatten().flat_map(|sentence| [" ", sentence]).collect();
                tracing::warn!("not following the primary, and trying again: {trouble}.{more}");
            }
            thread::sleep(pause);
            pause = (2 * pause).min(LAST_RETRY);
        }
    }

    fn take_update(&self, link: &mut dyn Link) -> Result<()> {
        let (durable, replayed) = self.with_follower(|follower| Ok((follower.point(), follower.replayed())))?;
        let request = Request::Log { standby: self.name.clone(), durable, replayed };
        link.request(&request.to_string(), Some(PATIENCE), &mut |message| self.apply(&Update::decode(message)?))
    }

    fn apply(&self, update: &Update<'_>) -> Result<()> {
        self.status.lock().1.note_primary(update.durable);
        let mut slot = self.follower.lock();
        if let Some(run) = update.next_run {
            *slot = std::mem::replace(&mut *slot, Err(stopped())).and_then(|follower| follower.join(run));
        }
        let follower = slot.as_mut().map_err(|cause| cause.clone())?;
        if !update.records.is_empty() {
            follower.append(Records::new(follower.point(), update.records.to_vec())?)?;
        }
        follower.hold_for_archive(update.archived);

        let (status, lag) = &mut *self.status.lock();
        (status.durable, status.replayed, status.primary) =
            (follower.point().position, follower.replayed(), update.durable);
        lag.note_standby(status.durable);
        if status.trouble.take().is_some() {
            tracing::info!(
                "following the primary at {}, {} bytes behind",
                status.durable,
                status.primary.0.saturating_sub(status.durable.0)
            );
        }
        Ok(())
    }
}
