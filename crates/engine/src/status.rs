//! What became of each recent transaction.
//!
//! Aborts are undone physically, so an id that is still on a page, and is below the *horizon*, is of a transaction that
//! committed durably before every snapshot. Only ids from the horizon on have a status: one word each, in memory, in
//! chunks that are recycled as the horizon passes them. Nothing here is stored, since recovery leaves no id undecided.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use spatedb_os::sync::MODELLED;
use spatedb_os::sync::atomic::AtomicU64;
use spatedb_os::{Backoff, Latch, Padded, SegmentedArray, WaitClass};
use spatedb_storage::Lsn;

use crate::ids::{SlotId, TxnId};

/// Tiny under the model checker, so that chunks are recycled within its short runs.
const CHUNK_IDS: u64 = if MODELLED { 4 } else { 1 << 14 };
/// Chunk numbers wrap around the directory. Memory would run out long before the live ones could meet.
const DIRECTORY_BITS: u32 = 22;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Status {
    Running(SlotId),
    /// `at` is the end of its commit record, which is its place in the order of commits. Whoever relies on it must not
    /// tell a client until that is durable, if `awaited`.
    Committed {
        at: Lsn,
        awaited: bool,
    },
    Aborted {
        at: Lsn,
    },
}

mod word {
    pub const TAG_BITS: u32 = 3;
    /// The id has been taken, and nothing carries it yet.
    pub const UNSET: u64 = 0;
    pub const RUNNING: u64 = 1;
    /// It is about to get its commit position, or has just got it. A snapshot could lie on either side.
    pub const COMMITTING: u64 = 2;
    pub const COMMITTED: u64 = 3;
    pub const COMMITTED_AWAITED: u64 = 4;
    pub const ABORTED: u64 = 5;
}

impl Status {
    const SETTLED: Self = Self::Committed { at: Lsn(0), awaited: false };

    fn to_word(self) -> u64 {
        let (tag, payload) = match self {
            Self::Running(slot) => (word::RUNNING, slot.0.into()),
            Self::Committed { at, awaited: false } => (word::COMMITTED, at.0),
            Self::Committed { at, awaited: true } => (word::COMMITTED_AWAITED, at.0),
            Self::Aborted { at } => (word::ABORTED, at.0),
        };
        payload << word::TAG_BITS | tag
    }

    #[inline]
    fn from_word(word: u64) -> Option<Self> {
        let payload = word >> word::TAG_BITS;
        Some(match word & ((1 << word::TAG_BITS) - 1) {
            word::RUNNING => Self::Running(SlotId(payload as u32)),
            word::COMMITTED => Self::Committed { at: Lsn(payload), awaited: false },
            word::COMMITTED_AWAITED => Self::Committed { at: Lsn(payload), awaited: true },
            word::ABORTED => Self::Aborted { at: Lsn(payload) },
            _ => return None,
        })
    }
}

pub struct StatusTable {
    next: Padded<AtomicU64>,
    horizon: Padded<AtomicU64>,
    /// For a chunk of ids: its number plus one, and in the low bits the index in `memory` that holds it. Or zero.
    directory: SegmentedArray<AtomicU64>,
    memory: SegmentedArray<OnceLock<Box<[AtomicU64]>>>,
    recycling: Latch<Recycling>,
}

#[derive(Default)]
struct Recycling {
    allocated: u32,
    free: Vec<u32>,
}

fn low_bits(number: u64) -> u32 {
    (number & ((1 << DIRECTORY_BITS) - 1)) as u32
}

impl StatusTable {
    pub fn new(first: TxnId) -> Self {
        Self {
            next: Padded(first.0.into()),
            horizon: Padded(first.0.into()),
            directory: SegmentedArray::default(),
            memory: SegmentedArray::default(),
            recycling: Latch::new(WaitClass::Sessions, Recycling::default()),
        }
    }

    pub fn next_id(&self) -> TxnId {
        TxnId(self.next.load(SeqCst))
    }

    #[inline]
    pub fn horizon(&self) -> TxnId {
        TxnId(self.horizon.load(SeqCst))
    }

    #[inline]
    fn cell(&self, id: TxnId) -> Option<&AtomicU64> {
        let chunk = id.0 / CHUNK_IDS;
        let entry = self.directory.get(low_bits(chunk))?.load(SeqCst);
        let words = self.memory.get(low_bits(entry)).filter(|_| entry >> DIRECTORY_BITS == chunk + 1)?.get()?;
        // Neighbouring ids belong to different cores, so they are spread over different cache lines.
        words.get((id.0.wrapping_mul(17) % CHUNK_IDS) as usize)
    }

    pub fn begin(&self, slot: SlotId) -> TxnId {
        let id = TxnId(self.next.fetch_add(1, SeqCst));
        if self.cell(id).is_none() {
            self.add_chunk(id.0 / CHUNK_IDS);
        }
        self.set(id, Status::Running(slot));
        id
    }

    /// Makes the next chunk ahead of need, so that beginning a transaction takes no latch.
    pub fn prepare_chunk(&self) {
        self.add_chunk(self.next_id().0 / CHUNK_IDS + 1);
    }

    #[cold]
    fn add_chunk(&self, chunk: u64) {
        let mut recycling = self.recycling.lock();
        let entry = self.directory.get_or_create(low_bits(chunk));
        if entry.load(SeqCst) >> DIRECTORY_BITS == chunk + 1 {
            return;
        }
        assert_eq!(entry.load(SeqCst), 0, "too many transactions since the oldest snapshot");
        let index = recycling.free.pop().unwrap_or(recycling.allocated);
        recycling.allocated = recycling.allocated.max(index + 1);
        let words = self.memory.get_or_create(index).get_or_init(|| (0..CHUNK_IDS).map(|_| 0.into()).collect());
        // A reader that finds one of these stores then finds the horizon past the id that it asked about.
        words.iter().for_each(|word| word.store(word::UNSET, Release));
        entry.store((chunk + 1) << DIRECTORY_BITS | u64::from(index), SeqCst);
    }

    /// Does nothing for a transaction that recovery is rolling back, which is below the horizon.
    pub fn set(&self, id: TxnId, status: Status) {
        self.store(id, status.to_word());
    }

    pub fn mark_committing(&self, id: TxnId) {
        self.store(id, word::COMMITTING);
    }

    fn store(&self, id: TxnId, word: u64) {
        if let Some(cell) = self.cell(id) {
            cell.store(word, SeqCst);
        }
    }

    /// Waits out the moment of a commit.
    #[inline]
    pub fn get(&self, id: TxnId) -> Status {
        if id < self.horizon() { Status::SETTLED } else { self.get_recent(id) }
    }

    fn get_recent(&self, id: TxnId) -> Status {
        let mut backoff = Backoff::default();
        loop {
            let status = self.peek(id);
            // Checked after the load: the chunk is recycled only once the horizon has passed it.
            if id < self.horizon() {
                return Status::SETTLED;
            }
            match status {
                Some(status) => return status,
                None => backoff.pause(),
            }
        }
    }

    fn peek(&self, id: TxnId) -> Option<Status> {
        Status::from_word(self.cell(id)?.load(SeqCst))
    }

    /// Moves the horizon past the transactions that ended by `bound`. One thread at a time.
    pub fn advance_horizon(&self, bound: Lsn) {
        let old = self.horizon.load(Relaxed);
        let is_past = |id: &u64| matches!(self.peek(TxnId(*id)), Some(Status::Committed { at, .. } | Status::Aborted { at }) if at <= bound);
        let new = old + (old..self.next_id().0).take_while(is_past).count() as u64;
        if new > old {
            self.horizon.store(new, SeqCst);
        }
        for chunk in old / CHUNK_IDS..new / CHUNK_IDS {
            let mut recycling = self.recycling.lock();
            recycling.free.push(low_bits(self.directory.get_or_create(low_bits(chunk)).swap(0, SeqCst)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_horizon_stops_at_an_undecided_transaction_and_chunks_are_reused() {
        let table = StatusTable::new(TxnId(5));
        for round in 1..=4 {
            let slow = table.begin(SlotId(7));
            let committed = Status::Committed { at: Lsn(round), awaited: true };
            (0..CHUNK_IDS).for_each(|_| table.set(table.begin(SlotId(1)), committed));
            table.advance_horizon(Lsn(round));
            assert_eq!((table.get(slow), table.get(TxnId(slow.0 + 1))), (Status::Running(SlotId(7)), committed));
            table.set(slow, Status::Aborted { at: Lsn(round + 1) });
            table.advance_horizon(Lsn(round));
            assert_eq!(table.horizon(), slow);
            table.advance_horizon(Lsn(round + 1));
            assert_eq!(table.horizon(), table.next_id());
        }
        assert_eq!(table.recycling.lock().allocated, 2);
    }
}
