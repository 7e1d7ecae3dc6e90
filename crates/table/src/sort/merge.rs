//! Sorted runs, in memory or on disk, and their merge.

use std::ops::Range;
use std::sync::Arc;

use spatedb_engine::TempFile;
use spatedb_error::{Error, Result};

use super::block::Block;
use super::{Record, Sorter};

const BLOCK_BYTES: usize = 64 << 10;
/// A stored block opens with its length and its checksum.
const BLOCK_HEADER_BYTES: usize = 8;

/// Runs stored end to end, each a series of blocks.
pub(super) struct RunFile {
    file: TempFile,
    runs: Vec<Range<u64>>,
}

impl RunFile {
    pub fn new(file: TempFile) -> Self {
        Self { file, runs: Vec::new() }
    }

    pub fn run_count(&self) -> usize {
        self.runs.len()
    }

    pub fn append(&mut self, mut records: Sorted) -> Result<()> {
        let start = self.file.size();
        let (mut block, mut bytes) = (Block::default(), Vec::new());
        while let Some(record) = records.next_record()? {
            block.push(record);
            if block.size_bytes() >= BLOCK_BYTES {
                self.write(&mut block, &mut bytes)?;
            }
        }
        if !block.entries.is_empty() {
            self.write(&mut block, &mut bytes)?;
        }
        self.runs.push(start..self.file.size());
        Ok(())
    }

    fn write(&mut self, block: &mut Block, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        bytes.resize(BLOCK_HEADER_BYTES, 0);
        block.drain_into(bytes);
        let (header, body) = bytes.split_at_mut(BLOCK_HEADER_BYTES);
        header.copy_from_slice(&((body.len() as u64) << 32 | u64::from(crc32fast::hash(body))).to_le_bytes());
        self.file.append(bytes)
    }

    pub fn into_runs(self) -> impl Iterator<Item = Run> {
        let file = Arc::new(self.file);
        self.runs.into_iter().map(move |range| Run {
            block: Block::default(),
            at: 0,
            unread: Some((file.clone(), range)),
        })
    }
}

pub(super) struct Run {
    block: Block,
    at: usize,
    unread: Option<(Arc<TempFile>, Range<u64>)>,
}

impl Run {
    pub(super) fn in_memory(block: Block) -> Self {
        Self { block, at: 0, unread: None }
    }

    /// Makes `at` name an entry. False at the end of the run.
    #[inline]
    fn settle(&mut self, buffer: &mut Vec<u8>) -> Result<bool> {
        if self.at < self.block.entries.len() { Ok(true) } else { self.read_block(buffer) }
    }

    #[cold]
    fn read_block(&mut self, buffer: &mut Vec<u8>) -> Result<bool> {
        let Some((file, range)) = self.unread.as_mut().filter(|(_, range)| !range.is_empty()) else {
            return Ok(false);
        };
        let damaged = || Error::corrupt("invalid block in temporary file of a sort");
        let mut header = [0; BLOCK_HEADER_BYTES];
        file.read_at(range.start, &mut header)?;
        let header = u64::from_le_bytes(header);
        let body = range.start + BLOCK_HEADER_BYTES as u64;
        range.start = body + (header >> 32);
        if range.start > range.end {
            return Err(damaged());
        }
        buffer.resize((header >> 32) as usize, 0);
        file.read_at(body, buffer)?;
        if crc32fast::hash(buffer) != header as u32 {
            return Err(damaged());
        }
        self.block.refill(buffer).ok_or_else(damaged)?;
        self.at = 0;
        Ok(true)
    }

    #[inline]
    fn precedes(&self, other: &Run) -> bool {
        self.block.entries[self.at]
            .compare(&self.block.tails, &other.block.entries[other.at], &other.block.tails)
            .is_lt()
    }
}

/// The records of one or more sorters, in order.
pub struct Sorted {
    runs: Vec<Run>,
    /// A binary heap of the runs that have entries left, the least first.
    heap: Vec<usize>,
    /// Whether the least run's current entry has been handed out.
    started: bool,
    key: Vec<u8>,
    buffer: Vec<u8>,
}

impl Sorted {
    /// Merges what several threads have gathered. Each should have called [`Sorter::sort`] last.
    pub fn merge(sorters: impl IntoIterator<Item = Sorter>) -> Result<Self> {
        Self::from_runs(sorters.into_iter().flat_map(Sorter::into_runs).collect())
    }

    pub(super) fn from_runs(runs: Vec<Run>) -> Result<Self> {
        let mut merge = Self { runs, heap: Vec::new(), started: false, key: Vec::new(), buffer: Vec::new() };
        for (number, run) in merge.runs.iter_mut().enumerate() {
            if run.settle(&mut merge.buffer)? {
                merge.heap.push(number);
            }
        }
        for parent in (0..merge.heap.len() / 2).rev() {
            merge.sift_down(parent);
        }
        Ok(merge)
    }

    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        if let (true, Some(&least)) = (self.started, self.heap.first()) {
            let run = &mut self.runs[least];
            run.at += 1;
            if !run.settle(&mut self.buffer)? {
                self.heap.swap_remove(0);
            }
            if self.heap.len() > 1 {
                self.sift_down(0);
            }
        }
        self.started = true;
        let Some(&least) = self.heap.first() else { return Ok(None) };
        let run = &self.runs[least];
        Ok(Some(run.block.entries[run.at].unpack(&run.block.tails, &mut self.key)))
    }

    #[inline]
    fn sift_down(&mut self, mut parent: usize) {
        let Self { runs, heap, .. } = self;
        loop {
            let mut child = 2 * parent + 1;
            if child + 1 < heap.len() && runs[heap[child + 1]].precedes(&runs[heap[child]]) {
                child += 1;
            }
            if child >= heap.len() || !runs[heap[child]].precedes(&runs[heap[parent]]) {
                return;
            }
            heap.swap(parent, child);
            parent = child;
        }
    }
}
