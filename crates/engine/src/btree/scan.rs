//! Reading a range of entries.

use std::ops::Bound;

use spatedb_error::Result;
use spatedb_storage::Page;

use super::node::{self, Mark};
use super::{BTree, Fences};
use crate::ids::RowId;
use crate::serial::Part;
use crate::snapshot::Snapshot;

/// A scan copies this many entries at first, in case it is for a LIMIT, and twice as many each time after.
const FIRST_BATCH: u16 = 16;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Direction {
    #[default]
    Forward,
    Backward,
}

pub struct IndexEntry<'a> {
    pub key: &'a [u8],
    pub row: RowId,
    /// If true, the snapshot sees this row with this key. If false, fetch the row, and keep it only if there is a visible
    /// version, its key equals this one, and it satisfies the index's predicate.
    pub certain: bool,
}

#[derive(Default)]
pub struct Cursor {
    /// What is left to copy: the entries from `low` up to, and not including, `high`, if that is `bounded`.
    low: Vec<u8>,
    high: Vec<u8>,
    bounded: bool,
    has_more: bool,
    direction: Direction,
    batch: u16,
    /// The entries copied, end to end, and for each where it ends and whether it is certain.
    bytes: Vec<u8>,
    copied: Vec<(usize, bool)>,
    returned: usize,
}

/// Turns a prefix into the least string past all that start with it. False if there is none.
fn pass_prefix(bytes: &mut Vec<u8>) -> bool {
    while bytes.pop_if(|byte| *byte == u8::MAX).is_some() {}
    bytes.last_mut().map(|byte| *byte += 1).is_some()
}

impl Cursor {
    pub fn seek(&mut self, lower: Bound<&[u8]>, upper: Bound<&[u8]>, direction: Direction) {
        for (bound, bytes) in [(lower, &mut self.low), (upper, &mut self.high)] {
            match bound {
                Bound::Included(prefix) | Bound::Excluded(prefix) => prefix.clone_into(bytes),
                Bound::Unbounded => bytes.clear(),
            }
        }
        self.has_more = !matches!(lower, Bound::Excluded(_)) || pass_prefix(&mut self.low);
        self.bounded = matches!(upper, Bound::Excluded(_)) || pass_prefix(&mut self.high);
        (self.direction, self.batch, self.returned) = (direction, FIRST_BATCH, 0);
        self.copied.clear();
    }

    #[inline]
    pub fn next(&mut self, tree: BTree<'_>, snapshot: &Snapshot) -> Result<Option<IndexEntry<'_>>> {
        while self.returned == self.copied.len() {
            if !self.has_more {
                return Ok(None);
            }
            self.refill(tree, snapshot)?;
        }
        let start = self.returned.checked_sub(1).map_or(0, |before| self.copied[before].0);
        let (end, certain) = self.copied[self.returned];
        self.returned += 1;
        let (key, row) = node::key_and_row(&self.bytes[start..end]);
        Ok(Some(IndexEntry { key, row, certain }))
    }

    #[inline]
    fn is_below_high(&self, bytes: &[u8]) -> bool {
        self.high().is_none_or(|high| node::compare(bytes, high).is_lt())
    }

    #[inline]
    fn high(&self) -> Option<&[u8]> {
        self.bounded.then_some(&self.high)
    }

    fn refill(&mut self, tree: BTree<'_>, snapshot: &Snapshot) -> Result<()> {
        snapshot.check_interrupts()?;
        self.bytes.clear();
        self.copied.clear();
        self.returned = 0;
        let mut fences = Fences::default();
        match self.direction {
            Direction::Forward => {
                let leaf = tree.read_leaf(|separator| node::compare(separator, &self.low).is_le(), &mut fences)?;
                self.copy_forward(tree, snapshot, leaf.page(), fences.upper())?;
            }
            Direction::Backward => {
                let leaf = tree.read_leaf(|separator| self.is_below_high(separator), &mut fences)?;
                self.copy_backward(tree, snapshot, leaf.page(), fences.lower.as_deref())?;
            }
        }
        self.batch = self.batch.saturating_mul(2);
        Ok(())
    }

    fn copy_forward(
        &mut self,
        tree: BTree<'_>,
        snapshot: &Snapshot,
        leaf: Page<'_>,
        fence: Option<&[u8]>,
    ) -> Result<()> {
        let (first, mut resume) = (node::position(leaf, &self.low), fence);
        for slot in first..leaf.slots() {
            let entry = node::entry(leaf.item(slot));
            if slot - first == self.batch || !self.is_below_high(entry) {
                resume = Some(entry);
                break;
            }
            self.copy(tree, snapshot, leaf.item(slot));
        }
        let resume = resume.filter(|next| self.is_below_high(next));
        snapshot.record_read(tree.tree.space.id(), Part::Range(&self.low, resume.or(self.high())))?;
        self.has_more = resume.map(|next| next.clone_into(&mut self.low)).is_some();
        Ok(())
    }

    fn copy_backward(
        &mut self,
        tree: BTree<'_>,
        snapshot: &Snapshot,
        leaf: Page<'_>,
        fence: Option<&[u8]>,
    ) -> Result<()> {
        let end = if self.bounded { node::position(leaf, &self.high) } else { leaf.slots() };
        let first = node::position(leaf, &self.low).max(end.saturating_sub(self.batch));
        (first..end).rev().for_each(|slot| self.copy(tree, snapshot, leaf.item(slot)));
        let resume = match first {
            0 => fence,
            _ => {
                (first < end && *node::entry(leaf.item(first - 1)) >= *self.low).then(|| node::entry(leaf.item(first)))
            }
        };
        let resume = resume.filter(|next| **next > *self.low);
        snapshot.record_read(tree.tree.space.id(), Part::Range(resume.unwrap_or(&self.low), self.high()))?;
        self.has_more = resume.map(|next| next.clone_into(&mut self.high)).is_some();
        self.bounded = true;
        Ok(())
    }

    #[inline]
    fn copy(&mut self, tree: BTree<'_>, snapshot: &Snapshot, item: &[u8]) {
        let mark = Mark::of(item);
        // Never true of our own stamp, which does not say which command it was.
        let certain = snapshot.sees(tree.kernel, mark.stamp());
        if !(certain && mark.is_deleted()) {
            self.bytes.extend_from_slice(node::entry(item));
            self.copied.push((self.bytes.len(), certain));
        }
    }
}
