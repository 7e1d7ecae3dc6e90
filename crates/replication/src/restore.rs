//! Making a data directory from a backup and the archive.
//!
//! The directory is marked as unfinished until the target has been reached. So whatever goes wrong, nobody can start a
//! database that is older than the one that was asked for.

use std::path::Path;
use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::Disk;
use spatedb_storage::{Config, Follower, ImageInfo, ImageWriter, Lsn, Records, Role, RunId};

use crate::archive::{Archive, Route, Step};
use crate::backup::{Progress, open_backup, write_part};
use crate::time::Time;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Target {
    /// All that the archive has, or without one, the backup as it is.
    End,
    /// Up to the first commit that is later than this.
    Time(Time),
    /// The records that end by here.
    Position(Lsn),
}

pub struct Restore<'a> {
    pub backup: &'a Path,
    pub archive: Option<&'a dyn Archive>,
    pub target: Target,
    /// Which way to go where the archive's history forks.
    pub branch: Option<RunId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Restored {
    pub position: Lsn,
    /// It has every commit that was acknowledged by then.
    pub complete_until: Time,
}

impl Restore<'_> {
    pub fn run(&self, disk: Arc<dyn Disk>, config: Config, progress: Progress<'_>) -> Result<Restored> {
        let image = open_backup(disk.clone(), self.backup)?;
        let route = self.route(&image.info())?;
        let mut writer = ImageWriter::new(disk.clone(), &config.data_dir, config.wal_dir.as_deref())?;
        let backup = image.send(&mut |part| write_part(&mut writer, part, progress))?;
        progress("verifying", 0, 0);
        writer.finish(Role::Unfinished)?;

        let mut follower = spatedb_engine::follow(disk, config)?;
        let mut last_commit = Time(backup.time);
        let mut reached = self.target == Target::Position(backup.end.position);
        for step in &route.steps {
            if reached {
                break;
            }
            match (step, self.archive) {
                (Step::Join(run), _) => follower = follower.join(*run)?,
                (Step::Read { piece, until }, Some(archive)) => {
                    let records = piece.fetch(archive)?.between(follower.point().position, *until);
                    reached = self.append(&mut follower, records, &mut last_commit)?;
                }
                (Step::Read { .. }, None) => return Err(Error::internal("a route leads through no archive")),
            }
            let position = follower.point().position;
            reached |= matches!(self.target, Target::Position(target) if target <= position);
            progress("replaying", position.0 - backup.end.position.0, route.end.0 - backup.end.position.0);
        }
        if !reached {
            self.check_end(&route)?;
        }
        follower.assume(Role::Primary)?;
        let complete_until = match self.target {
            Target::End => route.complete_until.max(last_commit),
            Target::Time(time) => time,
            Target::Position(_) => last_commit,
        };
        Ok(Restored { position: follower.point().position, complete_until })
    }

    /// Refuses what can be known to fail, before anything is copied.
    fn route(&self, backup: &ImageInfo) -> Result<Route> {
        let is_early = match self.target {
            Target::End => false,
            Target::Time(time) => time < Time(backup.time),
            Target::Position(position) => position < backup.end.position,
        };
        if is_early {
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, "cannot restore to a point before the backup")
                .detail(format!("The backup is as of {}, at {}.", Time(backup.time), backup.end.position))
                .hint("Use an earlier backup."));
        }
        let route = self
            .archive
            .map_or_else(|| Ok(Route::none(backup)), |archive| Route::find(archive, backup, self.branch))?;
        if self.target == Target::End {
            self.check_end(&route)?;
        }
        Ok(route)
    }

    /// Whether the end of the route is as good as the target.
    fn check_end(&self, route: &Route) -> Result<()> {
        route.obstacle.clone().map_or(Ok(()), Err)?;
        match self.target {
            Target::End => Ok(()),
            Target::Time(time) if time <= route.complete_until => Ok(()),
            _ => Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, "the archive ends before the target")
                .detail(format!("It ends at {}, and has all that was committed by {}.", route.end, route.complete_until))
                .hint("If the server is running, have it archive the rest with SELECT pg_switch_wal(). Otherwise restore without a target.")),
        }
    }

    /// Appends those that come before the target, and returns whether any did not.
    fn append(&self, follower: &mut Follower, records: Records, last_commit: &mut Time) -> Result<bool> {
        let mut stop = None;
        for record in records.iter() {
            let time = spatedb_engine::commit_time(record)?.map(Time);
            let is_past = match self.target {
                Target::End => false,
                Target::Time(target) => time > Some(target),
                Target::Position(target) => record.end > target,
            };
            if is_past {
                stop = Some(record.start);
                break;
            }
            *last_commit = time.unwrap_or(*last_commit);
        }
        follower.append(stop.map(|stop| records.between(records.start().position, stop)).unwrap_or(records))?;
        Ok(stop.is_some())
    }
}
