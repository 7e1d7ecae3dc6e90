//! Reads the log back, and decides where it ends.

use std::sync::Arc;

use spatedb_error::{Error, Result};
use spatedb_os::{File, IO_ALIGNMENT, IoBuffer};

use super::Segments;
use super::frame::{self, Frame, HEADER, MAX_RECORD};
use crate::directory::failed;
use crate::lsn::Lsn;
use crate::salt::Salt;

const WINDOW: usize = 1 << 20;
/// How many invalid bytes in a row end the search for records past a hole.
const SEARCH_BYTES: u64 = 2 * MAX_RECORD as u64;

pub struct LogReader<'a> {
    segments: &'a Segments,
    salt: Salt,
    position: u64,
    /// The first `filled` bytes are the log's from `start`.
    window: IoBuffer,
    start: u64,
    filled: usize,
    /// Whether the window reaches the end of the last segment.
    exhausted: bool,
    file: Option<(u64, Arc<dyn File>)>,
}

impl<'a> LogReader<'a> {
    pub fn new(segments: &'a Segments, salt: Salt, from: Lsn) -> Self {
        let (start, window) = (from.0 - from.0 % IO_ALIGNMENT as u64, IoBuffer::new(WINDOW));
        Self { segments, salt, position: from.0, window, start, filled: 0, exhausted: false, file: None }
    }

    /// The next record's end and body, or `None` at the first bytes that are no valid record.
    pub fn next(&mut self) -> Result<Option<(Lsn, &[u8])>> {
        let Some(frame) = self.frame()? else { return Ok(None) };
        let at = (self.position - self.start) as usize;
        self.position += frame.length as u64;
        Ok(Some((Lsn(self.position), &self.window[at + HEADER..at + frame.length])))
    }

    /// Once `next` has returned `None`: the end of the log, unless anything shows that it was once durable past there.
    pub fn into_end(mut self, mut known_durable: Lsn) -> Result<Lsn> {
        let end = self.position;
        let mut last_valid = end;
        while known_durable.0 <= end && self.position < last_valid + SEARCH_BYTES {
            if let Some(frame) = self.frame()? {
                known_durable = known_durable.max(frame.durable);
                self.position += frame.length as u64;
                last_valid = self.position;
            } else {
                self.skip_invalid();
            }
        }
        if known_durable.0 <= end {
            return Ok(Lsn(end));
        }
        let (number, offset) = self.segments.locate(end);
        if !self.segments.exists(number) {
            return Err(self.segments.missing(number));
        }
        let path = self.segments.path(number);
        Err(Error::corrupt(format!("invalid record at offset {offset} of log file \"{}\"", path.display()))
            .detail(format!("The record is at {}, and the log was durable at least to {known_durable}.", Lsn(end)))
            .hint("Restore the data directory from a backup."))
    }

    /// Moves on one byte, or past a run of zeros, which is what follows most logs.
    fn skip_invalid(&mut self) {
        const ZEROS: [u8; 512] = [0; 512];
        let ahead = self.ahead();
        self.position += if ahead.is_empty() || ahead.starts_with(&ZEROS) { (ZEROS.len() - HEADER) as u64 } else { 1 };
    }

    fn ahead(&self) -> &[u8] {
        self.window[..self.filled].get((self.position - self.start) as usize..).unwrap_or_default()
    }

    fn frame(&mut self) -> Result<Option<Frame>> {
        if !self.exhausted && self.ahead().len() < MAX_RECORD {
            self.refill()?;
        }
        Ok(frame::open(self.ahead(), self.salt, Lsn(self.position)))
    }

    fn refill(&mut self) -> Result<()> {
        let passed = (self.position - self.start) as usize / IO_ALIGNMENT * IO_ALIGNMENT;
        self.window.copy_within(passed..self.filled, 0);
        self.start += passed as u64;
        self.filled -= passed;
        while self.filled < WINDOW {
            let position = self.start + self.filled as u64;
            let (number, offset) = self.segments.locate(position);
            let file = match &self.file {
                Some((open, file)) if *open == number => file,
                _ if self.segments.exists(number) => &self.file.insert((number, self.segments.open_file(number)?)).1,
                _ => {
                    self.exhausted = true;
                    break;
                }
            };
            let left_in_segment = (number + 1) * self.segments.segment_bytes - position;
            let length = left_in_segment.min((WINDOW - self.filled) as u64) as usize;
            let into = &mut self.window[self.filled..self.filled + length];
            file.read_at(offset, into).map_err(failed("read from file", &self.segments.path(number)))?;
            self.filled += length;
        }
        Ok(())
    }
}
