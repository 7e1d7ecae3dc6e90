//! What a serializable transaction has read: its predicate locks, which block nobody.

use foldhash::{HashMap, HashSet};
use spatedb_storage::StorageId;

use crate::ids::RowId;

/// Past these, a transaction counts as having read all of that heap or index. That bounds memory, and can only cause
/// needless aborts.
const MAX_ROWS: usize = 4096;
const MAX_RANGES: usize = 512;

/// A part of a heap or an index that is read or written.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// A scan of a heap, or a change to any of it.
    Whole,
    Row(RowId),
    /// A row, or a version, that the reader could not look up, and that only a scan of the heap could have missed.
    NewRow,
    /// The index entries from one bound up to, and not including, another.
    Range(&'a [u8], Option<&'a [u8]>),
    Entry(&'a [u8]),
}

#[derive(Default)]
struct SpaceReads {
    whole: bool,
    rows: HashSet<RowId>,
    ranges: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

#[derive(Default)]
pub struct Reads {
    spaces: HashMap<StorageId, SpaceReads>,
    /// Set when something that it read has been replaced by storage that we cannot name.
    everything: bool,
}

impl SpaceReads {
    fn add_range(&mut self, low: &[u8], high: Option<&[u8]>) {
        match self.ranges.last_mut() {
            Some((from, to)) if **from == *low && to.as_deref() == high => {}
            Some((_, to)) if to.as_deref() == Some(low) => *to = high.map(Vec::from),
            Some((from, _)) if Some(&from[..]) == high => *from = low.into(),
            _ => self.ranges.push((low.into(), high.map(Vec::from))),
        }
    }
}

impl Reads {
    pub fn add(&mut self, space: StorageId, part: Part<'_>) {
        let reads = self.spaces.entry(space).or_default();
        match part {
            _ if reads.whole => return,
            Part::Row(row) => drop(reads.rows.insert(row)),
            Part::Range(low, high) => reads.add_range(low, high),
            Part::Whole | Part::NewRow | Part::Entry(_) => reads.whole = true,
        }
        if reads.whole || reads.rows.len() > MAX_ROWS || reads.ranges.len() > MAX_RANGES {
            *reads = SpaceReads { whole: true, ..SpaceReads::default() };
        }
    }

    pub fn is_affected_by(&self, space: StorageId, written: Part<'_>) -> bool {
        let affects = |reads: &SpaceReads| match written {
            _ if reads.whole => true,
            Part::Whole | Part::Range(..) => true,
            Part::NewRow => false,
            Part::Row(row) => reads.rows.contains(&row),
            Part::Entry(entry) => reads
                .ranges
                .iter()
                .any(|(low, high)| **low <= *entry && high.as_deref().is_none_or(|high| entry < high)),
        };
        self.everything || self.spaces.get(&space).is_some_and(affects)
    }

    pub fn widen_if_read(&mut self, space: StorageId) {
        self.everything |= self.spaces.contains_key(&space);
    }

    /// Takes in another's reads, coarsely.
    pub fn absorb(&mut self, other: &Reads) {
        self.everything |= other.everything;
        other.spaces.keys().for_each(|space| self.add(*space, Part::Whole));
    }
}
