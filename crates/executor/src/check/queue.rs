//! A compact list of events, whose older part moves to a temporary file.

use spatedb_engine::{Engine, TempFile};
use spatedb_error::{Error, Result};
use spatedb_query::Oid;
use spatedb_types::Value;

use crate::store::release;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// A row of the constraint's own table took the key. A foreign key that is partly NULL comes with no values.
    Written,
    /// A referenced row with the key was deleted.
    Deleted,
    /// A referenced row's key changed. The values are the old key and then the new.
    Rekeyed,
}

pub(super) struct Event {
    pub constraint: Oid,
    pub cause: Cause,
    pub values: Vec<Value>,
}

const BLOCK_BYTES: usize = 1 << 20;

/// Each event is its constraint's OID, a byte each for its cause and its number of values, and then those. A position
/// counts the bytes before it.
#[derive(Default)]
pub(super) struct Queue {
    file: Option<TempFile>,
    blocks: Vec<Block>,
    /// The position of the block that was read last, and its bytes.
    cached: Option<(usize, Vec<u8>)>,
    /// What follows the blocks.
    tail: Vec<u8>,
    /// Where the last event starts in `tail`, unless it has been read.
    last: Option<usize>,
}

/// Whole events, in the file.
struct Block {
    positions: std::ops::Range<usize>,
    offset: u64,
}

impl Queue {
    fn tail_start(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.positions.end)
    }

    pub fn end(&self) -> usize {
        self.tail_start() + self.tail.len()
    }

    /// The end, as a place that will be read from: the next event is kept even if it repeats the last.
    pub fn mark(&mut self) -> usize {
        self.last = None;
        self.end()
    }

    /// A check that repeats the last one is left out: loads often bring a parent's children together.
    pub fn push<'v>(&mut self, constraint: Oid, cause: Cause, values: impl IntoIterator<Item = &'v Value>) {
        let start = self.tail.len();
        self.tail.extend(constraint.to_le_bytes());
        self.tail.extend([cause as u8, 0]);
        for value in values {
            self.tail[start + 5] += 1;
            value.store(&mut self.tail);
        }
        match self.last {
            Some(last) if cause == Cause::Written && self.tail[last..start] == self.tail[start..] => {
                self.tail.truncate(start)
            }
            _ => self.last = Some(start),
        }
    }

    pub fn is_full(&self) -> bool {
        self.tail.len() >= BLOCK_BYTES
    }

    pub fn spill(&mut self, engine: &Engine) -> Result<()> {
        let positions = self.tail_start()..self.end();
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(engine.temp_file()?),
        };
        let offset = file.size();
        file.append(&self.tail)?;
        self.blocks.push(Block { positions, offset });
        self.tail.clear();
        self.last = None;
        Ok(())
    }

    /// The bytes from a position to the end of its block.
    fn bytes_at(&mut self, position: usize) -> Result<&[u8]> {
        let number = self.blocks.partition_point(|block| block.positions.end <= position);
        let (Some(Block { positions, offset }), Some(file)) = (self.blocks.get(number), &self.file) else {
            return Ok(&self.tail[position - self.tail_start()..]);
        };
        let cached = match self.cached.take().filter(|(start, _)| *start == positions.start) {
            Some(cached) => cached,
            None => {
                let mut bytes = vec![0; positions.len()];
                file.read_at(*offset, &mut bytes)?;
                (positions.start, bytes)
            }
        };
        Ok(&self.cached.insert(cached).1[position - positions.start..])
    }

    /// The event at `position`, which it moves past.
    #[inline]
    pub fn read(&mut self, position: &mut usize) -> Result<Option<Event>> {
        if *position == self.end() {
            return Ok(None);
        }
        self.last = None;
        let damaged = || Error::internal("a queued check is damaged");
        let bytes = self.bytes_at(*position)?;
        let (&[a, b, c, d, cause, count], mut rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
        let cause = *[Cause::Written, Cause::Deleted, Cause::Rekeyed].get(usize::from(cause)).ok_or_else(damaged)?;
        let values = (0..count).map(|_| Value::load(&mut rest)).collect::<Result<_>>()?;
        *position += bytes.len() - rest.len();
        Ok(Some(Event { constraint: Oid::from_le_bytes([a, b, c, d]), cause, values }))
    }

    #[inline]
    pub fn truncate(&mut self, end: usize) {
        self.last = None;
        if end < self.tail_start() {
            self.blocks.retain(|block| block.positions.start < end);
            if let Some(block) = self.blocks.last_mut() {
                block.positions.end = end;
            }
            self.cached = None;
        }
        self.tail.truncate(end - self.tail_start());
        if end == 0 {
            release(&mut self.tail);
            self.file = None;
        }
    }
}
