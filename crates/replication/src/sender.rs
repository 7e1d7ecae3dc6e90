//! The server's end of one connection from a backup or a standby.

use std::sync::Arc;
use std::time::Duration;

use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::{LogCursor, Lsn, Point, Run};

use crate::primary::{Peer, Primary, Seat};
use crate::protocol::{Request, StandbyName, Update};

const START_AGAIN: &str = "Make a new standby in an empty directory.";

pub struct Sender {
    primary: Arc<Primary>,
    peer: Peer,
    heartbeat: Duration,
    cursor: LogCursor,
    seat: Option<Seat>,
}

impl Sender {
    /// The peer must have the right to read everything. A standby that has all the log is answered after `heartbeat`.
    pub fn new(primary: Arc<Primary>, peer: Peer, heartbeat: Duration) -> Self {
        Self { cursor: primary.engine.storage().log_cursor(), primary, peer, heartbeat, seat: None }
    }

    /// May wait for log, or take a checkpoint.
    pub fn answer(&mut self, request: &str, send: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match request.parse()? {
            Request::Image { standby } => self.send_image(standby, send),
            Request::Log { standby, durable, replayed } => self.send_log(&standby, durable, replayed, send),
        }
    }

    fn seat_for(&mut self, name: &StandbyName) -> Result<Seat> {
        self.primary.require_replica_level("a standby")?;
        self.seat
            .take()
            .filter(|seat| seat.name == *name)
            .map_or_else(|| Seat::take(&self.primary, name, &self.peer), Ok)
    }

    fn send_image(&mut self, standby: Option<StandbyName>, send: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let seat = standby.map(|name| self.seat_for(&name)).transpose()?;
        let engine = &self.primary.engine;
        if let Some(seat) = &seat {
            // The image's checkpoint saves it.
            engine.storage().hold_log_from_checkpoint(&seat.name.holder());
        }
        let info = engine.image()?.send(send)?;
        tracing::info!("sent a copy of the database as of {} to user \"{}\"", info.end.position, self.peer.user);
        Ok(())
    }

    fn send_log(
        &mut self,
        name: &StandbyName,
        from: Point,
        replayed: Lsn,
        send: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let is_new = self.seat.as_ref().is_none_or(|seat| seat.name != *name);
        let run = self.run_of(from)?;
        let seat = self.seat_for(name)?;
        let (engine, holder) = (&self.primary.engine, name.holder());
        let storage = engine.storage();
        let is_unsaved = is_new && !storage.holds().contains_key(&holder);
        if !storage.hold_log(&holder, from.position) {
            let message = format!("the primary no longer has the log from {}", from.position);
            return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message).hint(START_AGAIN));
        }
        if is_unsaved {
            engine.checkpoint()?;
        }
        seat.acknowledge(from.position, replayed);

        if run.end.is_none() {
            storage.await_log_past(from.position, self.heartbeat);
        }
        let durable = storage.durable_position();
        let until = run.end.unwrap_or(durable);
        let records = (from.position < until).then(|| self.cursor.read(from, until)).transpose()?;
        seat.note_sent(records.as_ref().map_or(from, |records| records.end()).position, durable);
        let update = Update {
            durable,
            archived: self.primary.archive_status().map(|status| status.archived),
            next_run: storage.history().after(run.id).filter(|_| records.is_none()).map(|next| next.id),
            records: records.as_ref().map_or(&[], |records| records.bytes()),
        };
        send(&update.encode())?;
        self.seat = Some(seat);
        Ok(())
    }

    /// The run that a standby is in, if its log is a prefix of ours.
    fn run_of(&self, standby: Point) -> Result<Run> {
        let storage = self.primary.engine.storage();
        let (history, ours) = (storage.history(), storage.durable_point());
        let refuse = |message| Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message).hint(START_AGAIN);
        if standby.database != ours.database {
            return Err(refuse("the standby is a copy of another database"));
        }
        let detail = match history.find(standby.run) {
            Some(run) if history.contains(standby) && standby.position <= ours.position => return Ok(run),
            Some(run) => format!(
                "The standby has run {} up to {}, and the primary has it up to {}.",
                run.id,
                standby.position,
                run.end.unwrap_or(ours.position)
            ),
            None => format!("The standby is in run {}, which the primary never had.", standby.run),
        };
        Err(refuse("the histories of the standby and the primary have diverged").detail(detail))
    }
}
