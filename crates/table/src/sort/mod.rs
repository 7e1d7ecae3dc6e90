//! An external sort of byte records, bounded by a memory budget.
//!
//! Each thread fills a [`Sorter`] of its own, so nothing is shared until one [`Sorted`] merges all their runs.

mod block;
mod merge;
mod radix;
#[cfg(test)]
mod tests;

use spatedb_engine::Engine;
use spatedb_error::{Error, Result, SqlState};

use block::{Block, Entry};
pub use merge::Sorted;
use merge::{Run, RunFile};

/// How many runs of one size are merged into a longer one. It bounds the read buffers of the final merge.
const FAN_IN: usize = 64;
/// Keeps every length in a stored block within 32 bits.
const MAX_RECORD_BYTES: usize = 1 << 31;

/// Records sort by key, as bytes, and then by tag. Number them in the tag for a stable sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub key: &'a [u8],
    pub tag: u64,
    pub payload: &'a [u8],
}

pub struct Sorter {
    engine: Engine,
    budget_bytes: usize,
    block: Block,
    scratch: Vec<Entry>,
    is_sorted: bool,
    /// The runs of each level are `FAN_IN` times as long as those of the one before.
    levels: Vec<RunFile>,
}

impl Sorter {
    pub fn new(engine: &Engine, budget_bytes: usize) -> Self {
        let (block, scratch, levels) = Default::default();
        Self { engine: engine.clone(), budget_bytes, block, scratch, is_sorted: true, levels }
    }

    #[inline(always)]
    pub fn push(&mut self, record: Record<'_>) -> Result<()> {
        if record.key.len() + record.payload.len() > MAX_RECORD_BYTES {
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "row is too big to sort"));
        }
        if self.block.entries.len() == self.block.entries.capacity() {
            self.grow();
        }
        self.block.push(record);
        self.is_sorted = false;
        // Sorting needs a second copy of the entries.
        if self.block.size_bytes() + size_of_val(self.block.entries.as_slice()) > self.budget_bytes {
            self.spill()?;
        }
        Ok(())
    }

    /// Memory that is never touched costs nothing, and moving entries costs much, so it takes long strides.
    #[cold]
    fn grow(&mut self) {
        let (held, most) = (self.block.entries.len(), self.budget_bytes / (2 * size_of::<Entry>()) + 1);
        self.block.entries.reserve_exact((held * 15).max(16).min(most.saturating_sub(held)));
    }

    /// Sorts what is still in memory, on the calling thread.
    pub fn sort(&mut self) {
        if !std::mem::replace(&mut self.is_sorted, true) {
            radix::sort(&mut self.block, &mut self.scratch);
            self.scratch = Vec::new();
        }
    }

    pub fn finish(self) -> Result<Sorted> {
        Sorted::merge([self])
    }

    fn into_runs(mut self) -> impl Iterator<Item = Run> {
        self.sort();
        self.levels.into_iter().flat_map(RunFile::into_runs).chain([Run::in_memory(self.block)])
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        self.sort();
        let mut runs = vec![Run::in_memory(std::mem::take(&mut self.block))];
        for level in 0.. {
            if level == self.levels.len() {
                self.levels.push(RunFile::new(self.engine.temp_file()?));
            }
            self.levels[level].append(Sorted::from_runs(runs)?)?;
            if self.levels[level].run_count() < FAN_IN {
                break;
            }
            let full = std::mem::replace(&mut self.levels[level], RunFile::new(self.engine.temp_file()?));
            runs = full.into_runs().collect();
        }
        Ok(())
    }
}
