//! The log's files.
//!
//! Segment `n` is named by `n` in sixteen hex digits, and holds a header block and then the log's bytes from `n` times
//! the segment size. The numbers in use are consecutive. A file gets its name only when it is whole and synced, and the
//! name is synced before the file is used, so flushing the log changes no metadata that recovery needs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use spatedb_error::{Error, Result};
use spatedb_os::sync::atomic::AtomicU64;
use spatedb_os::{Access, Disk, File, IoBuffer, Latch, WaitClass};

use super::LogCursor;
use super::cursor::path_in;
use crate::directory::{FileKind, HEADER_BYTES, failed};
use crate::health::Health;
use crate::history::Point;
use crate::lsn::Lsn;

/// A segment being made in a hurry, and one being filled with zeros at leisure.
const URGENT_DRAFT: &str = "urgent.new";
const SPARE_DRAFT: &str = "spare.new";
/// Zeros are written in synced steps of this size, so that no commit waits behind many of them.
const ZERO_STEP: u64 = 256 << 10;

pub struct Segments {
    disk: Arc<dyn Disk>,
    health: Arc<Health>,
    dir: PathBuf,
    database: u64,
    pub segment_bytes: u64,
    /// The numbers on disk. Held across changes to the directory, and taken before `opened`.
    numbers: Latch<Range<u64>>,
    /// The segments that the flusher will come to next.
    opened: Latch<BTreeMap<u64, Arc<dyn File>>>,
    /// The log can be written up to here without opening or allocating anything.
    ready: AtomicU64,
}

impl Segments {
    /// Finds the segments from the redo position on, and those that lead up to them from `keep_from`. Removes
    /// older ones.
    pub fn open(
        disk: Arc<dyn Disk>,
        health: Arc<Health>,
        dir: PathBuf,
        segment_bytes: u64,
        redo: Point,
        keep_from: Lsn,
    ) -> Result<Self> {
        let Point { database, position: redo, .. } = redo;
        let names = disk.list(&dir).map_err(failed("read log directory", &dir))?;
        let numbered = names.iter().filter(|name| name.len() == 16);
        let found: BTreeSet<u64> = numbered.filter_map(|name| u64::from_str_radix(name, 16).ok()).collect();
        let older = (keep_from.0 / segment_bytes..redo.0 / segment_bytes).rev();
        let first = older.take_while(|number| found.contains(number)).last().unwrap_or(redo.0 / segment_bytes);
        let segments = Self {
            disk,
            health,
            dir,
            database,
            segment_bytes,
            numbers: Latch::new(WaitClass::LogSegments, first..first),
            opened: Latch::new(WaitClass::LogSegments, BTreeMap::new()),
            ready: AtomicU64::new(0),
        };
        for number in found {
            // Checked first, so that another database's log is never removed.
            segments.open_file(number)?;
            let mut numbers = segments.numbers.lock();
            if number < first {
                segments.remove(number)?;
            } else if number == numbers.end {
                numbers.end += 1;
            } else {
                return Err(segments.missing(numbers.end));
            }
        }
        // A process that was killed may have left names that are not yet durable.
        segments.disk.sync_dir(&segments.dir).map_err(failed("sync directory", &segments.dir))?;
        Ok(segments)
    }

    pub fn path(&self, number: u64) -> PathBuf {
        path_in(&self.dir, number)
    }

    pub fn cursor(&self) -> LogCursor {
        LogCursor::new(self.disk.clone(), self.dir.clone(), self.segment_bytes, Access::Direct)
    }

    /// Where the oldest segment starts.
    pub fn start(&self) -> Lsn {
        Lsn(self.numbers.lock().start * self.segment_bytes)
    }

    /// Makes durable what a process that was killed may only have written.
    pub fn sync(&self, from: Lsn, to: Lsn) -> Result<()> {
        let mut numbers = from.0 / self.segment_bytes..to.0.div_ceil(self.segment_bytes);
        numbers.try_for_each(|number| self.open_file(number)?.sync().map_err(failed("sync file", &self.path(number))))
    }

    pub fn missing(&self, number: u64) -> Error {
        Error::corrupt(format!("log file \"{}\" is missing", self.path(number).display()))
            .hint("If the log has moved, name its directory with --wal-dir.")
    }

    pub fn exists(&self, number: u64) -> bool {
        self.numbers.lock().contains(&number)
    }

    pub fn open_file(&self, number: u64) -> Result<Arc<dyn File>> {
        let path = self.path(number);
        let file = self.disk.open(&path, Access::Direct).map_err(failed("open log file", &path))?;
        FileKind::Log.check_header(&*file, &path, self.database)?;
        Ok(file)
    }

    /// The segment that holds a position, and the offset in its file.
    pub fn locate(&self, position: u64) -> (u64, u64) {
        (position / self.segment_bytes, HEADER_BYTES + position % self.segment_bytes)
    }

    #[inline]
    pub fn is_ready(&self, position: Lsn) -> bool {
        position.0 < self.ready.load(Acquire)
    }

    /// Opens, and makes if need be, the segments from the one that holds `from` to the one that holds `position`.
    pub fn prepare(&self, from: Lsn, position: Lsn) -> Result<()> {
        let mut numbers = self.numbers.lock();
        while !self.is_ready(position) {
            let number = self.ready.load(Acquire).max(from.0) / self.segment_bytes;
            while number >= numbers.end {
                let (path, file) = self.draft(URGENT_DRAFT)?;
                file.sync().map_err(failed("sync file", &path))?;
                self.enlist(&path, &mut numbers)?;
            }
            let file = self.open_file(number)?;
            self.opened.lock().insert(number, file);
            self.ready.store((number + 1) * self.segment_bytes, Release);
        }
        Ok(())
    }

    /// Hands the flusher a segment. It asks for each once, in order.
    pub fn take(&self, number: u64) -> Result<Arc<dyn File>> {
        let start = Lsn(number * self.segment_bytes);
        if !self.is_ready(start) {
            self.prepare(start, start)?;
        }
        self.opened.lock().remove(&number).ok_or_else(|| self.missing(number))
    }

    /// How many segments lie wholly past a position.
    pub fn spares(&self, position: Lsn) -> u64 {
        self.numbers.lock().end.saturating_sub(position.0 / self.segment_bytes + 1)
    }

    /// Adds a segment whose blocks have all been written, which makes flushes to it cheaper. It is given up as soon as
    /// `proceed` returns false.
    pub fn add_spare(&self, mut proceed: impl FnMut() -> bool) -> Result<()> {
        let (path, file) = self.draft(SPARE_DRAFT)?;
        let zeros = IoBuffer::new(ZERO_STEP.min(self.segment_bytes) as usize);
        for offset in (0..self.segment_bytes).step_by(zeros.len()) {
            if !proceed() {
                return self.disk.remove(&path).map_err(failed("remove file", &path));
            }
            file.write_at(HEADER_BYTES + offset, &zeros).map_err(failed("write to file", &path))?;
            file.sync().map_err(failed("sync file", &path))?;
        }
        self.enlist(&path, &mut self.numbers.lock())
    }

    fn draft(&self, name: &str) -> Result<(PathBuf, Arc<dyn File>)> {
        self.health.check()?;
        let path = self.dir.join(name);
        let file = self.disk.create(&path, Access::Direct).map_err(failed("create file", &path))?;
        if let Err(cause) = file.allocate(0, HEADER_BYTES + self.segment_bytes) {
            // What was allocated would only make a full disk fuller.
            let _ = self.disk.remove(&path);
            return Err(failed("extend file", &path)(cause));
        }
        file.write_at(0, &FileKind::Log.header(self.database)).map_err(failed("write to file", &path))?;
        Ok((path, file))
    }

    /// Makes a file the last segment.
    fn enlist(&self, path: &Path, numbers: &mut Range<u64>) -> Result<()> {
        self.health.check()?;
        let renamed = self.disk.rename(path, &self.path(numbers.end)).map_err(failed("rename file", path));
        let synced = renamed.and_then(|()| self.disk.sync_dir(&self.dir).map_err(failed("sync directory", &self.dir)));
        synced.map_err(|cause| self.health.fail(cause))?;
        numbers.end += 1;
        Ok(())
    }

    fn remove(&self, number: u64) -> Result<()> {
        self.disk.remove(&self.path(number)).map_err(failed("remove file", &self.path(number)))
    }

    /// Reuses or removes the segments wholly before `floor`, keeping `budget_bytes` of log at most.
    pub fn recycle(&self, floor: Lsn, budget_bytes: u64) -> Result<()> {
        let needed = floor.0 / self.segment_bytes;
        loop {
            let mut numbers = self.numbers.lock();
            let oldest = numbers.start;
            if oldest >= needed {
                return Ok(());
            }
            numbers.start += 1;
            if (numbers.end - needed) * self.segment_bytes < budget_bytes {
                self.enlist(&self.path(oldest), &mut numbers)?;
            } else {
                drop(numbers);
                self.remove(oldest)?;
            }
        }
    }
}
