//! Which slots of the page file are free, and when the others may be.
//!
//! A slot that its page has left can be reused once no recovery could read it:
//!
//! * at once if it is *fresh*: written since the last checkpoint copied the map, and not named in the log;
//! * otherwise once a checkpoint that copied the map later has been published;
//! * and, if the log names it, only if that checkpoint's redo position is past that record too.

use std::collections::BTreeSet;
use std::ops::Range;

/// Disk space is taken and given back in chunks of this many slots.
pub const CHUNK_SLOTS: u32 = 256;
const WORD: u32 = u64::BITS;
const CHUNK_WORDS: usize = (CHUNK_SLOTS / WORD) as usize;

/// What a slot is taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// A page from the pool.
    WriteBack,
    /// A loaded page, whose slot the log will name. It is refused unless so many slots stay spare.
    Load { leaving: i64 },
    /// Part of a checkpoint.
    Checkpoint,
}

#[derive(Default)]
struct Bits(Vec<u64>);

impl Bits {
    fn get(&self, slot: u32) -> bool {
        self.0.get((slot / WORD) as usize).is_some_and(|word| word >> (slot % WORD) & 1 == 1)
    }

    fn set(&mut self, slot: u32, value: bool) {
        let index = (slot / WORD) as usize;
        if index >= self.0.len() {
            self.0.resize(index + 1, 0);
        }
        self.0[index] = self.0[index] & !(1 << (slot % WORD)) | u64::from(value) << (slot % WORD);
    }
}

#[derive(Default)]
pub struct Slots {
    /// Set for each slot that is free and has disk space behind it.
    free: Bits,
    free_count: u32,
    /// How many words of `free` are all ones: the runs that we like to write to.
    free_words: u32,
    /// The word from which the search for free slots goes on.
    cursor: usize,
    chunks: u32,
    /// Chunks that hold nothing, and may have no disk space.
    holes: BTreeSet<u32>,
    fresh: Bits,
    /// Named by a record past the newest redo position.
    named: Bits,
    /// Left by their pages, and waiting for a checkpoint.
    retired: Vec<u32>,
    /// The rest of the run that is being filled.
    run: Range<u32>,
    /// How many have been taken for pages from the pool since [`Self::end_cycle`].
    written_back: u32,
}

impl Slots {
    /// The state of a file in which exactly these slots are taken.
    pub fn with_taken(taken: impl Iterator<Item = u32>) -> Self {
        let mut used = Bits::default();
        taken.for_each(|slot| used.set(slot, true));
        let mut slots = Self { chunks: used.0.len().div_ceil(CHUNK_WORDS) as u32, ..Self::default() };
        for (chunk, words) in (0..).zip(used.0.chunks(CHUNK_WORDS)) {
            if words.iter().all(|word| *word == 0) {
                slots.holes.insert(chunk);
            } else {
                slots_of(chunk).filter(|slot| !used.get(*slot)).for_each(|slot| slots.set_free(slot, true));
            }
        }
        slots
    }

    pub fn chunks(&self) -> u32 {
        self.chunks
    }

    pub fn free_count(&self) -> u32 {
        self.free_count
    }

    /// The slots that have disk space behind them.
    pub fn backed_count(&self) -> u32 {
        (self.chunks - self.holes.len() as u32) * CHUNK_SLOTS
    }

    pub fn retired_count(&self) -> usize {
        self.retired.len()
    }

    pub fn is_taken(&self, slot: u32) -> bool {
        slot / CHUNK_SLOTS < self.chunks && !self.holes.contains(&(slot / CHUNK_SLOTS)) && !self.free.get(slot)
    }

    fn set_free(&mut self, slot: u32, free: bool) {
        assert_ne!(self.free.get(slot), free, "slot {slot} was taken or freed twice");
        let whole = |bits: &Bits| u32::from(bits.0.get((slot / WORD) as usize) == Some(&u64::MAX));
        self.free_words -= whole(&self.free);
        self.free.set(slot, free);
        self.free_words += whole(&self.free);
        self.free_count = if free { self.free_count + 1 } else { self.free_count - 1 };
    }

    /// Whether the file should grow before `count` slots are taken, to keep writes sequential. It stops growing for that
    /// reason once a third of it is free.
    pub fn is_cramped(&self, count: u32) -> bool {
        let in_runs = self.run.len() as u32 + self.free_words * WORD;
        self.free_count < count || (in_runs < count && self.free_count < self.backed_count() / 3)
    }

    /// Takes a slot, next to the last one taken if it can.
    pub fn take(&mut self, purpose: Use) -> Option<u32> {
        if self.run.is_empty() {
            self.run = self.find_run()?;
        }
        let slot = self.run.next()?;
        self.set_free(slot, false);
        self.fresh.set(slot, purpose == Use::WriteBack);
        self.written_back = self.written_back.saturating_add((purpose == Use::WriteBack).into());
        Some(slot)
    }

    fn find_run(&mut self) -> Option<Range<u32>> {
        let (words, whole) = (&self.free.0, self.free_words > 0);
        let wanted = |index: &usize| if whole { words[*index] == u64::MAX } else { words[*index] != 0 };
        self.cursor = (self.cursor..words.len()).chain(0..self.cursor).find(wanted)?;
        let skipped = words[self.cursor].trailing_zeros();
        let start = self.cursor as u32 * WORD + skipped;
        Some(start..start + (words[self.cursor] >> skipped).trailing_ones())
    }

    /// Notes that the log now names a slot.
    pub fn mark_named(&mut self, slot: u32) {
        self.named.set(slot, true);
    }

    /// Frees a slot that no checkpoint and no record knows.
    pub fn free(&mut self, slot: u32) {
        self.set_free(slot, true);
    }

    /// Gives up a slot that a page has left.
    pub fn release(&mut self, slot: u32) {
        if self.fresh.get(slot) { self.free(slot) } else { self.retired.push(slot) }
    }

    /// A checkpoint has chosen its redo position.
    pub fn pass_named(&mut self) {
        self.named = Bits::default();
    }

    /// A checkpoint is about to copy the map. Returns the slots to free once it is published.
    pub fn begin_capture(&mut self) -> Vec<u32> {
        self.fresh = Bits::default();
        self.retired.extract_if(.., |slot| !self.named.get(*slot)).collect()
    }

    /// Returns how many pages the pool has written since the last call.
    pub fn end_cycle(&mut self) -> u32 {
        std::mem::take(&mut self.written_back)
    }

    /// After recovery: retires every taken slot but those in use, whatever redo made of them.
    pub fn retire_all_but(&mut self, in_use: impl Iterator<Item = u32>) {
        let mut used = Bits::default();
        in_use.for_each(|slot| used.set(slot, true));
        self.retired = (0..self.chunks * CHUNK_SLOTS).filter(|slot| self.is_taken(*slot) && !used.get(*slot)).collect();
    }

    /// Up to `count` consecutive chunks without disk space, lowest first.
    pub fn next_holes(&self, count: u32) -> Range<u32> {
        let Some(&first) = self.holes.first() else { return self.chunks..self.chunks + count };
        first..first + (first..first + count).take_while(|chunk| self.holes.contains(chunk)).count() as u32
    }

    /// A chunk has been given disk space.
    pub fn add_chunk(&mut self, chunk: u32) {
        self.holes.remove(&chunk);
        self.chunks = self.chunks.max(chunk + 1);
        slots_of(chunk).for_each(|slot| self.set_free(slot, true));
    }

    /// Turns the highest run of wholly free chunks below `below`, `count` at most, into holes.
    pub fn remove_chunks(&mut self, below: u32, count: u32) -> Option<Range<u32>> {
        let is_free = |chunk: &u32| {
            let words = self.free.0.get(*chunk as usize * CHUNK_WORDS..(*chunk as usize + 1) * CHUNK_WORDS);
            words == Some(&[u64::MAX; CHUNK_WORDS])
        };
        let last = (0..below.min(self.chunks)).rfind(is_free)?;
        let first = (0..=last).rev().take(count as usize).take_while(is_free).last()?;
        self.run = 0..0;
        for chunk in first..=last {
            slots_of(chunk).for_each(|slot| self.set_free(slot, false));
            self.holes.insert(chunk);
        }
        Some(first..last + 1)
    }
}

fn slots_of(chunk: u32) -> Range<u32> {
    chunk * CHUNK_SLOTS..(chunk + 1) * CHUNK_SLOTS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_is_reused_only_when_no_recovery_can_read_it() {
        let mut slots = Slots::with_taken([0].into_iter());
        let [fresh, mapped, loaded] =
            [Use::WriteBack, Use::WriteBack, Use::Load { leaving: 0 }].map(|to| slots.take(to).unwrap());
        slots.release(fresh);
        assert!(!slots.is_taken(fresh));

        slots.mark_named(loaded);
        slots.release(loaded);
        assert_eq!(slots.begin_capture(), []);
        slots.release(mapped);
        assert!(slots.is_taken(mapped));

        slots.pass_named();
        assert_eq!(slots.begin_capture(), [loaded, mapped]);
    }

    #[test]
    fn whole_runs_go_before_scattered_slots() {
        let mut slots = Slots::with_taken((0..192).step_by(2));
        let taken: Vec<u32> = std::iter::from_fn(|| slots.take(Use::Checkpoint)).collect();
        assert!(taken.into_iter().eq((192..256).chain((1..192).step_by(2))));
    }
}
