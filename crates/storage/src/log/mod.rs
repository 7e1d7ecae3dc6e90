//! The write-ahead log: one ordered stream, appended to without a lock and flushed by group.
//!
//! A thread that needs the log durable leads a flush if none is running, and otherwise parks. The leader writes all
//! that is complete, wakes those whom that satisfies, and first of all wakes one of the rest to lead the next. It takes
//! no page latch, so anyone may wait for it while holding one.
//!
//! Each flush rewrites the partly filled last block, with the same bytes where it was filled. That is safe on a disk
//! that leaves each sector old or new: both versions hold the acknowledged bytes.

mod cursor;
mod frame;
mod reader;
mod ring;
mod segments;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use smallvec::SmallVec;
use spatedb_error::Result;
use spatedb_os::sync::atomic::AtomicU64;
use spatedb_os::sync::thread::{self, Thread};
use spatedb_os::waits::Event;
use spatedb_os::{Backoff, Broadcast, File, IO_ALIGNMENT, IoBuffer, Latch, Padded, Signal, WaitClass};

pub use cursor::{LogCursor, Record, Records};
use frame::MAX_RECORD;
pub use reader::LogReader;
use ring::{Drain, Ring};
pub use segments::Segments;

use crate::codec::Encoder;
use crate::directory::failed;
use crate::health::Health;
use crate::history::Point;
use crate::lsn::Lsn;
pub use crate::salt::Salt;

/// The most that one write carries.
const STAGING_BYTES: usize = 1 << 20;
/// The background writer is woken whenever the log crosses a multiple of this, so that no commit finds much backlog.
const BACKLOG_BYTES: u64 = 512 << 10;

/// Counted since the storage was opened.
#[derive(Clone, Copy, Default, Debug)]
pub struct LogStats {
    pub bytes: u64,
    pub flushes: u64,
}

pub struct Log {
    ring: Arc<Ring>,
    salt: Salt,
    start: Lsn,
    durable: Padded<AtomicU64>,
    group: Padded<Latch<Group>>,
    pub segments: Segments,
    health: Arc<Health>,
    pub backlog: Signal,
    /// For those who copy the log as it becomes durable.
    pub flushed: Broadcast,
}

struct Group {
    /// Taken by the leader for the length of its flush.
    flusher: Option<Box<Flusher>>,
    waiters: Vec<(Lsn, Thread)>,
    flushes: u64,
}

struct Flusher {
    drain: Drain,
    /// Starts with the filled part of the log's last block.
    staging: IoBuffer,
    segment: Option<(u64, Arc<dyn File>)>,
}

impl Log {
    /// Goes on from a point, before which the log is durable.
    pub fn resume(segments: Segments, health: Arc<Health>, point: Point, buffer_bytes: usize) -> Result<Self> {
        let (salt, start, mut staging) = (point.salt(), point.position, IoBuffer::new(STAGING_BYTES));
        if !start.0.is_multiple_of(IO_ALIGNMENT as u64) {
            let (number, offset) = segments.locate(start.0 - start.0 % IO_ALIGNMENT as u64);
            let read = segments.open_file(number)?.read_at(offset, &mut staging[..IO_ALIGNMENT]);
            read.map_err(failed("read from file", &segments.path(number)))?;
        }
        let (ring, drain) = Ring::new(buffer_bytes.clamp(2 * MAX_RECORD, 1 << 30), start);
        let flusher = Some(Box::new(Flusher { drain, staging, segment: None }));
        let group = Padded(Latch::new(WaitClass::LogGroup, Group { flusher, waiters: Vec::new(), flushes: 0 }));
        let (backlog, flushed) = Default::default();
        Ok(Self { ring, salt, start, durable: Padded(start.0.into()), group, segments, health, backlog, flushed })
    }

    /// An empty record, for [`Self::append`].
    #[inline]
    pub fn start_record(record: &mut Encoder) {
        record.raw(&[0; frame::HEADER]);
    }

    /// The end of the last record to have been given its place.
    #[inline]
    pub fn position(&self) -> Lsn {
        self.ring.reserved()
    }

    #[inline]
    pub fn durable(&self) -> Lsn {
        Lsn(self.durable.load(Acquire))
    }

    pub fn has_backlog(&self) -> bool {
        self.position().0 > self.durable().0 + BACKLOG_BYTES / 2
    }

    pub fn stats(&self) -> LogStats {
        LogStats { bytes: self.position().0 - self.start.0, flushes: self.group.lock().flushes }
    }

    /// May wait for room, but never fails: if the log has, the position returned never becomes durable.
    pub fn append(&self, record: &mut [u8]) -> Lsn {
        assert!(record.len() <= MAX_RECORD, "log record too long");
        let (crc, durable) = (frame::body_crc(record), Lsn(self.durable.load(Relaxed)));
        let seal = |record: &mut [u8], start| frame::seal(record, crc, self.salt, start, durable);
        let await_room = |needed| WaitClass::LogBuffer.wait(|| self.join_flush(needed));
        let end = self.ring.append(record, seal, |needed| await_room(needed).and(self.health.check()).is_ok());
        Event::LogRecord.count(1);
        if end.0 % BACKLOG_BYTES < record.len() as u64 {
            self.backlog.wake();
        }
        end
    }

    /// Appends and flushes another server's records, which start where this log ends. Nobody else may append.
    ///
    /// They are sealed again, since each says how far *this* disk was durable when it was written.
    pub fn append_copies(&self, records: &Records) -> Result<()> {
        let mut copy = Vec::new();
        for record in records.iter() {
            record.framed().clone_into(&mut copy);
            self.append(&mut copy);
        }
        self.flush(records.end().position)
    }

    /// Returns once the log is durable up to `target`, which has been reserved.
    #[inline]
    pub fn flush(&self, target: Lsn) -> Result<()> {
        if self.durable() >= target { Ok(()) } else { WaitClass::LogFlush.wait(|| self.join_flush(target)) }
    }

    fn join_flush(&self, target: Lsn) -> Result<()> {
        let mut backoff = Backoff::default();
        while self.durable() < target {
            let mut group = self.group.lock();
            if self.durable() >= target {
                break;
            }
            if let Err(cause) = self.health.check() {
                // We may have been woken to lead, in which case the others hear of this only from us.
                group.waiters.drain(..).for_each(|(_, waiter)| waiter.unpark());
                return Err(cause);
            }
            if let Some(flusher) = group.flusher.take() {
                drop(group);
                self.lead(flusher);
                if self.durable() < target {
                    // An earlier record is still being copied.
                    backoff.pause();
                }
            } else {
                group.waiters.push((target, thread::current()));
                drop(group);
                thread::park();
            }
        }
        Ok(())
    }

    fn lead(&self, mut flusher: Box<Flusher>) {
        let complete = flusher.drain.survey();
        let progress = complete > flusher.drain.position();
        // Checked after the survey: a record from after a failure may claim something that was never done.
        match self.health.check().and_then(|()| flusher.write_up_to(complete, &self.segments)) {
            Ok(()) => self.durable.store(complete.0, Release),
            Err(cause) => drop(self.health.fail(cause)),
        }
        let mut group = self.group.lock();
        group.flusher = Some(flusher);
        group.flushes += u64::from(progress);
        let satisfied: SmallVec<[_; 32]> = group.waiters.extract_if(.., |(target, _)| *target <= complete).collect();
        let next_leader = group.waiters.pop();
        drop(group);
        next_leader.into_iter().chain(satisfied).for_each(|(_, waiter)| waiter.unpark());
        self.flushed.wake_all();
    }
}

impl Flusher {
    fn write_up_to(&mut self, end: Lsn, segments: &Segments) -> Result<()> {
        while self.drain.position() < end {
            let kept = self.drain.position().0 as usize % IO_ALIGNMENT;
            let block = self.drain.position().0 - kept as u64;
            let (number, offset) = segments.locate(block);
            let room = ((number + 1) * segments.segment_bytes - block).min(STAGING_BYTES as u64) as usize;
            let filled = kept + self.drain.take(&mut self.staging[kept..room]);
            let padded = filled.next_multiple_of(IO_ALIGNMENT);
            self.staging[filled..padded].fill(0);

            let file = match &self.segment {
                Some((open, file)) if *open == number => file,
                _ => &self.segment.insert((number, segments.take(number)?)).1,
            };
            let written = file.write_synced(offset, &self.staging[..padded]);
            written.map_err(|cause| failed("write to log file", &segments.path(number))(cause))?;
            self.staging.copy_within(filled - filled % IO_ALIGNMENT..filled, 0);
        }
        Ok(())
    }
}
