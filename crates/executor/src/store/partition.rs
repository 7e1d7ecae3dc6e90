//! Splits the rows that overflow a hash table into batches on disk, so that equal keys are in the same batch.
//!
//! A batch that overflows in its turn is split again by further bits of the hash.

use std::sync::Arc;

use spatedb_engine::TempFile;
use spatedb_error::Result;
use spatedb_types::Value;

use crate::run::Run;

const FAN_OUT_BITS: u32 = 5;
const BLOCK_BYTES: usize = 32 << 10;
/// By now the high half of the hash is nearly used up.
const MAX_DEPTH: u32 = 6;

pub(crate) struct Partitions {
    file: TempFile,
    depth: u32,
    parts: Vec<Part>,
}

#[derive(Clone, Default)]
struct Part {
    pending: Vec<u8>,
    /// Offsets and lengths in the file.
    blocks: Vec<(u64, usize)>,
}

pub(crate) struct Batch {
    file: Arc<TempFile>,
    depth: u32,
    blocks: std::vec::IntoIter<(u64, usize)>,
    block: Vec<u8>,
    position: usize,
}

impl Partitions {
    /// For the overflow from `batch`, or from an operator's own input.
    pub fn new(run: &mut Run, batch: Option<&Batch>) -> Result<Self> {
        let file = run.host()?.session().engine().temp_file()?;
        Ok(Self {
            file,
            depth: batch.map_or(1, |batch| batch.depth + 1),
            parts: vec![Part::default(); 1 << FAN_OUT_BITS],
        })
    }

    /// A row has at least one value.
    pub fn push<'v>(&mut self, hash: u64, row: impl Iterator<Item = &'v Value>) -> Result<()> {
        let number = hash.rotate_left(self.depth * FAN_OUT_BITS) as usize % self.parts.len();
        let part = &mut self.parts[number];
        row.for_each(|value| value.store(&mut part.pending));
        if part.pending.len() >= BLOCK_BYTES { part.flush(&mut self.file) } else { Ok(()) }
    }

    /// One batch for each partition, even if it is empty.
    pub fn finish(mut self) -> Result<Vec<Batch>> {
        self.parts.iter_mut().try_for_each(|part| part.flush(&mut self.file))?;
        let (file, depth) = (Arc::new(self.file), self.depth);
        let batch = |part: Part| Batch {
            file: file.clone(),
            depth,
            blocks: part.blocks.into_iter(),
            block: Vec::new(),
            position: 0,
        };
        Ok(self.parts.into_iter().map(batch).collect())
    }
}

impl Part {
    fn flush(&mut self, file: &mut TempFile) -> Result<()> {
        if !self.pending.is_empty() {
            self.blocks.push((file.size(), self.pending.len()));
            file.append(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }
}

impl Batch {
    pub fn can_split(&self) -> bool {
        self.depth < MAX_DEPTH
    }

    /// Whether there is another row, whose values the next calls of [`Self::value`] then give.
    pub fn has_row(&mut self) -> Result<bool> {
        if self.position == self.block.len() {
            let Some((offset, len)) = self.blocks.next() else { return Ok(false) };
            self.block.resize(len, 0);
            self.file.read_at(offset, &mut self.block)?;
            self.position = 0;
        }
        Ok(true)
    }

    pub fn value(&mut self) -> Result<Value> {
        let mut rest = &self.block[self.position..];
        let value = Value::load(&mut rest)?;
        self.position = self.block.len() - rest.len();
        Ok(value)
    }
}
