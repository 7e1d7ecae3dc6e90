//! Whole records, as they travel to backups, archives and standbys, and reading them from a log that may be in use.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use spatedb_error::{Error, Result};
use spatedb_os::{Access, Disk, File, IO_ALIGNMENT, IoBuffer};

use super::frame::{self, HEADER, MAX_RECORD};
use crate::codec::Decoder;
use crate::directory::{FileKind, HEADER_BYTES, failed};
use crate::history::Point;
use crate::lsn::Lsn;
use crate::record::Entry;
use crate::store::Stored;

/// The most that a cursor returns at once.
const BATCH_BYTES: u64 = 4 << 20;
const _: () = assert!(BATCH_BYTES >= MAX_RECORD as u64);

/// Consecutive records, each of which has passed its checksum for its database, run and position.
pub struct Records {
    start: Point,
    bytes: Vec<u8>,
}

impl Records {
    /// Fails unless the bytes are exactly some records from that point on.
    pub fn new(start: Point, bytes: Vec<u8>) -> Result<Self> {
        let expected = bytes.len();
        let records = Self::longest(start, bytes);
        if records.bytes.len() < expected {
            return Err(Error::corrupt(format!("invalid log record at {}", records.end().position)));
        }
        Ok(records)
    }

    fn longest(start: Point, mut bytes: Vec<u8>) -> Self {
        let (salt, mut valid) = (start.salt(), 0);
        while let Some(frame) = frame::open(&bytes[valid..], salt, Lsn(start.position.0 + valid as u64)) {
            valid += frame.length;
        }
        bytes.truncate(valid);
        Self { start, bytes }
    }

    pub fn start(&self) -> Point {
        self.start
    }

    pub fn end(&self) -> Point {
        self.start.at(Lsn(self.start.position.0 + self.bytes.len() as u64))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = Record<'_>> {
        let (mut rest, mut position) = (&self.bytes[..], self.start.position);
        std::iter::from_fn(move || {
            let framed = rest.split_off(..frame::length(rest)?)?;
            let start = position;
            position = Lsn(start.0 + framed.len() as u64);
            Some(Record { start, end: position, framed })
        })
    }

    /// The records that lie wholly between two positions.
    #[must_use]
    pub fn between(&self, from: Lsn, to: Lsn) -> Self {
        let mut wanted = self.iter().filter(|record| from <= record.start && record.end <= to).peekable();
        let start = self.start.at(wanted.peek().map_or(from, |record| record.start));
        Self { start, bytes: wanted.map(|record| record.framed).collect::<Vec<_>>().concat() }
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub start: Lsn,
    pub end: Lsn,
    framed: &'a [u8],
}

impl<'a> Record<'a> {
    pub(crate) fn framed(self) -> &'a [u8] {
        self.framed
    }

    pub(crate) fn body(self) -> &'a [u8] {
        &self.framed[HEADER..]
    }

    /// The slots of pages that a load wrote past the log.
    pub(crate) fn named_slots(self) -> Result<Vec<Stored>> {
        // Such an entry has a record to itself.
        match Entry::decode(&mut Decoder(self.body()))? {
            Entry::Adopt { places, .. } => Ok(places),
            _ => Ok(Vec::new()),
        }
    }

    /// The client's part of the record.
    pub fn note(self) -> Result<Option<&'a [u8]>> {
        let mut input = Decoder(self.body());
        while !input.is_empty() {
            if let Entry::Note(note) = Entry::decode(&mut input)? {
                return Ok(Some(note));
            }
        }
        Ok(None)
    }
}

/// Reads durable log. It takes no latch: if a file is recycled under it, the records fail their checksums.
pub struct LogCursor {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
    segment_bytes: u64,
    access: Access,
    file: Option<(u64, Arc<dyn File>)>,
    buffer: IoBuffer,
}

impl LogCursor {
    pub(crate) fn new(disk: Arc<dyn Disk>, dir: PathBuf, segment_bytes: u64, access: Access) -> Self {
        Self { disk, dir, segment_bytes, access, file: None, buffer: IoBuffer::default() }
    }

    /// At least one record, and at most a few megabytes of them. `until` is the end of a later record of the same run.
    pub fn read(&mut self, from: Point, until: Lsn) -> Result<Records> {
        let (start, end) = (from.position.0, until.0.min(from.position.0 + BATCH_BYTES));
        let (first, last) = (start - start % IO_ALIGNMENT as u64, end.next_multiple_of(IO_ALIGNMENT as u64));
        self.buffer.grow_to((last - first) as usize);
        let mut block = first;
        while block < last {
            let (number, offset) = (block / self.segment_bytes, block % self.segment_bytes);
            let length = (self.segment_bytes - offset).min(last - block);
            let file = self.open(number, from.database)?;
            let read =
                file.read_at(HEADER_BYTES + offset, &mut self.buffer[(block - first) as usize..][..length as usize]);
            read.map_err(|cause| failed("read from file", &self.path(number))(cause))?;
            block += length;
        }
        let records = Records::longest(from, self.buffer[(start - first) as usize..(end - first) as usize].to_vec());
        if records.bytes.is_empty() {
            let (offset, path) = (HEADER_BYTES + start % self.segment_bytes, self.path(start / self.segment_bytes));
            return Err(Error::corrupt(format!(
                "invalid record at offset {offset} of log file \"{}\"",
                path.display()
            )));
        }
        Ok(records)
    }

    fn path(&self, number: u64) -> PathBuf {
        path_in(&self.dir, number)
    }

    fn open(&mut self, number: u64, database: u64) -> Result<Arc<dyn File>> {
        if let Some((_, file)) = self.file.as_ref().filter(|(open, _)| *open == number) {
            return Ok(file.clone());
        }
        let path = self.path(number);
        let file = self.disk.open(&path, self.access).map_err(failed("open log file", &path))?;
        FileKind::Log.check_header(&*file, &path, database)?;
        self.file = Some((number, file.clone()));
        Ok(file)
    }
}

pub fn path_in(dir: &Path, number: u64) -> PathBuf {
    dir.join(format!("{number:016x}"))
}
