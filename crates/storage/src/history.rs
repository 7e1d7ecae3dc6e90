//! Which log a position belongs to.
//!
//! Each start of a primary begins a *run*, with a random id that is part of every record's checksum. A promotion or a
//! restore is just another start. So when two servers go on from the same past, their runs form a tree, and no record
//! of one branch is valid in another. A directory's history is its path through that tree.

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use spatedb_error::Result;
use spatedb_os::IO_ALIGNMENT;

use crate::codec::{Decoder, Encoder, malformed};
use crate::lsn::Lsn;
use crate::salt::Salt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct RunId(pub u64);

impl RunId {
    pub(crate) fn random() -> Self {
        // The standard library keys its hasher from the system's random source.
        Self(RandomState::new().hash_one(()))
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// A boundary between records, in one run of one database.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Point {
    pub database: u64,
    pub run: RunId,
    pub position: Lsn,
}

impl Point {
    #[must_use]
    pub fn at(self, position: Lsn) -> Self {
        Self { position, ..self }
    }

    pub(crate) fn salt(self) -> Salt {
        Salt::new(self.database, self.run.0)
    }

    pub fn encode(self, out: &mut Encoder) -> &mut Encoder {
        out.number(self.database).number(self.run.0).number(self.position.0)
    }

    pub fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        Ok(Self { database: input.number()?, run: RunId(input.number()?), position: Lsn(input.number()?) })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Run {
    pub id: RunId,
    pub start: Lsn,
    /// Where the next run took over. `None` for the newest.
    pub end: Option<Lsn>,
}

/// Runs, oldest first. Empty only in a database that has never started.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct History(Vec<Run>);

impl History {
    pub fn runs(&self) -> &[Run] {
        &self.0
    }

    pub fn find(&self, id: RunId) -> Option<Run> {
        self.0.iter().rfind(|run| run.id == id).copied()
    }

    /// The run that took over from this one.
    pub fn after(&self, id: RunId) -> Option<Run> {
        self.0.get(self.0.iter().rposition(|run| run.id == id)? + 1).copied()
    }

    /// Where the run before the newest ended.
    pub fn inherited(&self) -> Lsn {
        self.0.iter().rev().find_map(|run| run.end).unwrap_or_default()
    }

    /// Whether the log up to a point is part of this history, if the newest run gets that far.
    pub fn contains(&self, point: Point) -> bool {
        self.find(point.run)
            .is_some_and(|run| run.start <= point.position && run.end.is_none_or(|end| point.position <= end))
    }

    /// The history as it was during one of its runs.
    #[must_use]
    pub fn during(&self, id: RunId) -> Self {
        let mut runs = self.0[..self.0.iter().rposition(|run| run.id == id).map_or(0, |index| index + 1)].to_vec();
        runs.last_mut().into_iter().for_each(|run| run.end = None);
        Self(runs)
    }

    /// Ends the newest run and adds another, which starts on a new block. Returns that start.
    pub(crate) fn begin(&mut self, id: RunId, previous_end: Lsn) -> Lsn {
        self.0.last_mut().into_iter().for_each(|run| run.end = Some(previous_end));
        let start = Lsn(previous_end.0.next_multiple_of(IO_ALIGNMENT as u64));
        self.0.push(Run { id, start, end: None });
        start
    }

    pub fn encode<'e>(&self, out: &'e mut Encoder) -> &'e mut Encoder {
        out.count(self.0.len());
        let mut previous_end = Lsn(0);
        for run in &self.0 {
            out.number(run.id.0).number(previous_end.0);
            previous_end = run.end.unwrap_or_default();
        }
        out
    }

    pub fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        let mut history = Self::default();
        for (id, previous_end) in input.list(|input| Ok((input.number()?, input.number::<i64>()?)))? {
            let previous_end = Lsn(previous_end.cast_unsigned());
            if history.0.last().is_some_and(|run| previous_end < run.start) {
                return Err(malformed());
            }
            history.begin(RunId(id), previous_end);
        }
        Ok(history)
    }
}
