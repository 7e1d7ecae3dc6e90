//! A list of rows that can be read in any order while it grows.

use spatedb_engine::TempFile;
use spatedb_error::Result;
use spatedb_types::Value;

use super::{footprint, release};
use crate::run::Run;

const BLOCK_BYTES: usize = 128 << 10;
/// Enough for a window's current row and both ends of its frame.
const CACHED_BLOCKS: usize = 4;

/// The oldest rows are in the file, if there is one, and the newest in memory.
pub(crate) struct RowBuffer {
    width: usize,
    len: usize,
    recent: Vec<Value>,
    recent_bytes: usize,
    /// How many rows are in the file.
    spilled: usize,
    file: Option<TempFile>,
    blocks: Vec<Block>,
    /// Positions in `blocks`, and their values. The last was read most recently.
    cache: Vec<(usize, Vec<Value>)>,
}

struct Block {
    first_row: usize,
    offset: u64,
    bytes: usize,
}

impl RowBuffer {
    pub fn new(width: usize) -> Self {
        let (recent, blocks, cache) = Default::default();
        Self { width, len: 0, recent, recent_bytes: 0, spilled: 0, file: None, blocks, cache }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Takes the row's values.
    pub fn push(&mut self, run: &mut Run, row: &mut Vec<Value>) -> Result<()> {
        self.recent_bytes += footprint(row);
        self.recent.append(row);
        self.len += 1;
        if self.recent_bytes > run.host()?.work_mem_bytes() { self.spill(run) } else { Ok(()) }
    }

    #[cold]
    fn spill(&mut self, run: &mut Run) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(run.host()?.session().engine().temp_file()?),
        };
        let (mut bytes, mut first_row, mut held) = (Vec::new(), self.spilled, 0);
        for row in self.recent.chunks(self.width) {
            row.iter().for_each(|value| value.store(&mut bytes));
            held += footprint(row);
            self.spilled += 1;
            if held >= BLOCK_BYTES || self.spilled == self.len {
                self.blocks.push(Block { first_row, offset: file.size(), bytes: bytes.len() });
                file.append(&bytes)?;
                bytes.clear();
                (first_row, held) = (self.spilled, 0);
            }
        }
        self.recent.clear();
        self.recent_bytes = 0;
        Ok(())
    }

    #[inline]
    pub fn get(&mut self, row: usize) -> Result<&[Value]> {
        match row.checked_sub(self.spilled) {
            Some(position) => Ok(&self.recent[position * self.width..][..self.width]),
            None => self.get_spilled(row),
        }
    }

    fn get_spilled(&mut self, row: usize) -> Result<&[Value]> {
        let number = self.blocks.partition_point(|block| block.first_row <= row) - 1;
        let block = &self.blocks[number];
        let values = match self.cache.iter().position(|(cached, _)| *cached == number) {
            Some(position) => self.cache.remove(position).1,
            None => {
                let mut bytes = vec![0; block.bytes];
                self.file.iter().try_for_each(|file| file.read_at(block.offset, &mut bytes))?;
                let mut rest = bytes.as_slice();
                std::iter::from_fn(|| (!rest.is_empty()).then(|| Value::load(&mut rest))).collect::<Result<_>>()?
            }
        };
        if self.cache.len() == CACHED_BLOCKS {
            self.cache.remove(0);
        }
        let (_, values) = self.cache.push_mut((number, values));
        Ok(&values[(row - block.first_row) * self.width..][..self.width])
    }

    pub fn clear(&mut self) {
        release(&mut self.recent);
        release(&mut self.blocks);
        self.cache.clear();
        (self.len, self.recent_bytes, self.spilled, self.file) = (0, 0, 0, None);
    }
}
