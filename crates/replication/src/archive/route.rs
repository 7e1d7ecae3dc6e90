//! Finding the way from a backup to the end of the archive.
//!
//! The runs form a tree, since a restore or a promotion goes on from the middle of another server's log. Where the tree
//! forks after the backup we do not guess: the newest branch may be somebody's trial of a restore. A fork or a missing
//! piece is an *obstacle*, which matters only to a restore that has to get past it. So is the end of a branch that was
//! left for another before the backup.

use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::{ImageInfo, Lsn, Point, RunId};

use super::Archive;
use super::objects::{self, Piece, Summary};
use crate::time::Time;

pub enum Step {
    /// The piece may start before the last step's end, and go on past `until`.
    Read {
        piece: Piece,
        until: Lsn,
    },
    Join(RunId),
}

pub struct Route {
    pub steps: Vec<Step>,
    pub end: Lsn,
    /// Why the steps end before the archive does.
    pub obstacle: Option<Error>,
    /// With no obstacle, the steps bring every commit that was acknowledged by then.
    pub complete_until: Time,
}

impl Route {
    pub fn none(backup: &ImageInfo) -> Self {
        Self { steps: Vec::new(), end: backup.end.position, obstacle: None, complete_until: Time(backup.time) }
    }

    pub fn find(archive: &dyn Archive, backup: &ImageInfo, branch: Option<RunId>) -> Result<Self> {
        let (summaries, pieces) = survey(archive, backup.end)?;
        let tips = choose(tips(summaries.clone(), backup.end), branch)?;

        let forks = tips[1..].iter().map(|other| parting(&tips[0], other));
        let (last_run, end) = forks.min().unwrap_or((tips[0].history.runs().len() - 1, tips[0].end.position));
        let mut route = Self::none(backup);
        route.complete_until = route.complete_until.max(tips[0].complete_until);
        let runs = tips[0].history.runs()[..=last_run].iter().enumerate();
        for (index, run) in runs.skip_while(|(_, run)| run.id != backup.end.run) {
            if run.id != backup.end.run {
                route.steps.push(Step::Join(run.id));
                route.end = run.start;
            }
            let until = run.end.filter(|_| index < last_run).unwrap_or(end);
            route.obstacle = route.read(&pieces, run.id, until).err();
            if route.obstacle.is_some() {
                return Ok(route);
            }
        }
        route.obstacle = match &tips[..] {
            [tip] => abandoned(tip, &summaries, backup).filter(|_| branch.is_none()),
            _ => Some(forked(&tips, end)),
        };
        Ok(route)
    }

    /// Adds the steps through one run.
    fn read(&mut self, pieces: &[Piece], run: RunId, until: Lsn) -> Result<()> {
        let mut ahead = pieces.iter().filter(|piece| piece.start.run == run).peekable();
        while self.end < until {
            let reachable = std::iter::from_fn(|| ahead.next_if(|piece| piece.start.position <= self.end));
            let Some(&piece) = reachable.max_by_key(|piece| piece.end).filter(|piece| piece.end > self.end) else {
                let resumes = ahead.peek().map_or(until, |piece| piece.start.position.min(until));
                return Err(Error::corrupt(format!(
                    "the log from {} to {resumes} is missing from the archive",
                    self.end
                ))
                .detail(format!("It belongs to run {run}."))
                .hint(format!("To give up all that came later, restore with --to-lsn {}.", self.end)));
            };
            self.end = piece.end.min(until);
            self.steps.push(Step::Read { piece, until: self.end });
        }
        Ok(())
    }
}

/// Each run's summary, with its end moved to that of its last piece, and the pieces that go past the backup.
///
/// A server may be adding to the archive, so the pieces are listed after the summaries that promise them have been read.
/// A run that begins meanwhile is left out.
fn survey(archive: &dyn Archive, backup: Point) -> Result<(Vec<Summary>, Vec<Piece>)> {
    let prefix = objects::prefix(backup.database);
    let missing = |run| objects::missing(&Summary::name(backup.database, run));
    let mut summaries = Vec::new();
    for run in archive.list(&prefix)?.iter().filter_map(|name| Summary::run_named(name)) {
        summaries.push(Summary::fetch(archive, backup.database, run)?.ok_or_else(|| missing(run))?);
    }
    let mut pieces: Vec<Piece> = archive.list(&prefix)?.iter().filter_map(|name| Piece::named(name)).collect();
    pieces.retain(|piece| piece.end > backup.position);
    pieces.sort_by_key(|piece| (piece.start.run, piece.start.position));
    for pieces in pieces.chunk_by(|left, right| left.start.run == right.start.run) {
        let run = pieces[0].start.run;
        match summaries.iter_mut().find(|summary| summary.end.run == run) {
            Some(Summary { end, .. }) => {
                end.position = pieces.iter().map(|piece| piece.end).fold(end.position, Ord::max)
            }
            None => drop(Summary::fetch(archive, backup.database, run)?.ok_or_else(|| missing(run))?),
        }
    }
    Ok((summaries, pieces))
}

/// The runs whose history has the backup in it, and from whose end no other has gone on.
fn tips(mut summaries: Vec<Summary>, backup: Point) -> Vec<Summary> {
    summaries.retain(|summary| summary.history.contains(backup));
    summaries.iter_mut().for_each(|summary| summary.end.position = summary.end.position.max(backup.position));
    let continues = |later: &Summary, end: Point| later.end.run != end.run && later.history.contains(end);
    let is_tip = |summary: &&Summary| !summaries.iter().any(|later| continues(later, summary.end));
    summaries.iter().filter(is_tip).cloned().collect()
}

/// At least one tip.
fn choose(mut tips: Vec<Summary>, branch: Option<RunId>) -> Result<Vec<Summary>> {
    let refuse = |message| Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message);
    if tips.is_empty() {
        return Err(refuse("the archive has no log that goes on from this backup".into())
            .hint("Name the archive of the server that the backup was taken from, or restore the backup alone."));
    }
    let Some(branch) = branch else { return Ok(tips) };
    // The branch may have grown by a restart since the user was told its name.
    let is_tip = tips.iter().any(|tip| tip.end.run == branch);
    tips.retain(|tip| if is_tip { tip.end.run == branch } else { tip.history.find(branch).is_some() });
    if tips.is_empty() {
        return Err(refuse(format!("the archive has no branch {branch} that goes on from this backup")));
    }
    Ok(tips)
}

/// The last run that two branches share, counted from the first, and how far they share it.
fn parting(left: &Summary, right: &Summary) -> (usize, Lsn) {
    let shared = left.history.runs().iter().zip(right.history.runs()).take_while(|(left, right)| left.id == right.id);
    let ends = shared
        .map(|(ours, theirs)| ours.end.unwrap_or(left.end.position).min(theirs.end.unwrap_or(right.end.position)));
    ends.enumerate().last().unwrap_or_default()
}

/// The refusal for a backup that is itself on a dead branch, whose end would be an older database than the archive has.
fn abandoned(tip: &Summary, summaries: &[Summary], backup: &ImageInfo) -> Option<Error> {
    let (ours, others): (Vec<_>, Vec<_>) = summaries.iter().partition(|summary| tip.history.contains(summary.end));
    let last_alive = ours.iter().map(|summary| summary.complete_until).fold(Time(backup.time), Ord::max);
    let newer = others.into_iter().max_by_key(|other| other.complete_until);
    let newer = newer.filter(|other| other.complete_until > last_alive)?;
    let message = "the archive has a newer history, which parted from this backup's before it was taken";
    let hint = format!("Restore another backup, or stay on this one's side with --branch {}.", tip.end.run);
    let detail = format!("Ours was last complete at {last_alive}, and the other at {}.", newer.complete_until);
    Some(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message).detail(detail).hint(hint))
}

fn forked(tips: &[Summary], at: Lsn) -> Error {
    let mut tips = tips.to_vec();
    tips.sort_by_key(|tip| std::cmp::Reverse(tip.complete_until));
    let describe = |tip: &Summary| {
        format!("Branch {} ends at {}, and was last complete at {}.", tip.end.run, tip.end.position, tip.complete_until)
    };
    Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, format!("the archive's history forks at {at}"))
        .detail(tips.iter().map(describe).collect::<Vec<_>>().join("\n"))
        .hint("More than one server has gone on from there, after a promotion or a restore. Choose with --branch.")
}
