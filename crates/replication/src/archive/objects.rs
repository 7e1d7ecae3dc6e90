//! The names and the bytes of an archive's objects.

use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::codec::{Decoder, Encoder};
use spatedb_storage::{FORMAT_VERSION, History, Lsn, Point, Records, RunId};

use super::Archive;
use crate::time::Time;

const MAGIC: &[u8; 12] = b"SpateDB arc\n";

/// The start of the names of all a database's objects.
pub fn prefix(database: u64) -> String {
    format!("{database:016x}-")
}

/// The pieces whose names sort before this end before the point, so a backup from there does not need them.
pub fn first_needed_name(backup: Point) -> String {
    format!("{}{:016x}", prefix(backup.database), backup.position.0)
}

pub fn missing(name: &str) -> Error {
    Error::corrupt(format!("\"{name}\" is missing from the archive"))
}

fn damaged(name: &str) -> Error {
    Error::corrupt(format!("\"{name}\" in the archive is damaged"))
}

fn put(archive: &dyn Archive, name: &str, content: &[u8]) -> Result<()> {
    let mut bytes = [MAGIC, &FORMAT_VERSION.to_le_bytes()[..], content, &[0; 4]].concat();
    let (covered, checksum) = bytes.split_at_mut(MAGIC.len() + 4 + content.len());
    checksum.copy_from_slice(&crc32fast::hash(covered).to_le_bytes());
    archive.put(name, &bytes)
}

fn get(archive: &dyn Archive, name: &str) -> Result<Option<Vec<u8>>> {
    let Some(bytes) = archive.get(name)? else { return Ok(None) };
    let intact =
        bytes.split_last_chunk().filter(|(covered, checksum)| crc32fast::hash(covered).to_le_bytes() == **checksum);
    let parts = intact.and_then(|(covered, _)| covered.strip_prefix(MAGIC)?.split_first_chunk());
    let (version, content) = parts.ok_or_else(|| damaged(name))?;
    if u32::from_le_bytes(*version) > FORMAT_VERSION {
        let message = format!("\"{name}\" in the archive was written by a newer version of SpateDB");
        return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message));
    }
    Ok(Some(content.to_vec()))
}

/// The numbers in a name, if it has just so many and this ending.
fn numbers_in<const N: usize>(name: &str, ending: &str) -> Option<[u64; N]> {
    let number = |word: &str| u64::from_str_radix(word, 16).ok().filter(|number| format!("{number:016x}") == word);
    name.strip_suffix(ending)?.split('-').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub start: Point,
    pub end: Lsn,
}

impl Piece {
    /// Names sort by the piece's end, which is what tells whether a backup needs it.
    pub fn name(self) -> String {
        let Point { database, run, position } = self.start;
        format!("{}{:016x}-{:016x}-{run}.log", prefix(database), self.end.0, position.0)
    }

    pub fn named(name: &str) -> Option<Self> {
        let [database, end, start, run] = numbers_in(name, ".log")?;
        Some(Self { start: Point { database, run: RunId(run), position: Lsn(start) }, end: Lsn(end) })
    }

    pub fn store(self, archive: &dyn Archive, records: &[u8]) -> Result<()> {
        put(archive, &self.name(), records)
    }

    /// The records' own checksums show that they are the ones that the name promises.
    pub fn fetch(self, archive: &dyn Archive) -> Result<Records> {
        let name = self.name();
        let records = Records::new(self.start, get(archive, &name)?.ok_or_else(|| missing(&name))?);
        records.ok().filter(|records| records.end().position == self.end).ok_or_else(|| damaged(&name))
    }
}

#[derive(Clone, Debug)]
pub struct Summary {
    /// How far the run has been archived.
    pub end: Point,
    /// The run's pieces have every commit that it had acknowledged by then.
    pub complete_until: Time,
    /// This run is its newest.
    pub history: History,
}

impl Summary {
    pub fn name(database: u64, run: RunId) -> String {
        format!("{}{run}.run", prefix(database))
    }

    pub fn run_named(name: &str) -> Option<RunId> {
        numbers_in(name, ".run").map(|[_, run]| RunId(run))
    }

    pub fn store(&self, archive: &dyn Archive) -> Result<()> {
        let mut content = Encoder::default();
        self.history.encode(self.end.encode(&mut content).number(self.complete_until.0));
        put(archive, &Self::name(self.end.database, self.end.run), &content)
    }

    pub fn fetch(archive: &dyn Archive, database: u64, run: RunId) -> Result<Option<Self>> {
        let name = Self::name(database, run);
        let Some(content) = get(archive, &name)? else { return Ok(None) };
        let is_that = |found: &Self| {
            (found.end.database, found.end.run) == (database, run)
                && found.history.runs().last().is_some_and(|last| last.id == run)
        };
        Self::decode(&mut Decoder(&content)).ok().filter(is_that).map(Some).ok_or_else(|| damaged(&name))
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        Ok(Self { end: Point::decode(input)?, complete_until: Time(input.number()?), history: History::decode(input)? })
    }
}
