//! Remembers which line each loaded row came from, for a duplicate key that is found only at the end of the load.

use spatedb_engine::Engine;
use spatedb_error::Result;
use spatedb_table::{Record, Sorter};

const MEMORY_BYTES: usize = 1 << 20;

/// Records only the rows that are not on the line after their predecessor's. Those can be all of them, so it spills.
pub(super) struct LineMap {
    jumps: Sorter,
    /// A line less its row's ordinal, as of the last jump.
    offset: u64,
}

impl LineMap {
    pub fn new(engine: &Engine) -> Self {
        Self { jumps: Sorter::new(engine, MEMORY_BYTES), offset: 1 }
    }

    /// Ordinals count from zero, and must rise.
    #[inline]
    pub fn note(&mut self, ordinal: u64, line: u64) -> Result<()> {
        if std::mem::replace(&mut self.offset, line - ordinal) == self.offset {
            return Ok(());
        }
        self.jumps.push(Record { key: &ordinal.to_be_bytes(), tag: self.offset, payload: &[] })
    }

    pub fn line(self, ordinal: u64) -> Result<u64> {
        let (mut jumps, mut offset) = (self.jumps.finish()?, 1);
        while let Some(jump) = jumps.next_record()?.filter(|jump| jump.key <= &ordinal.to_be_bytes()[..]) {
            offset = jump.tag;
        }
        Ok(ordinal + offset)
    }
}
