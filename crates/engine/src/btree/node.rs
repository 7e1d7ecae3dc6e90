//! The items of a B-tree's pages.
//!
//! A leaf's item is an *entry* (the key, then the row id) and a *mark*. The mark's last byte holds flags, and the length
//! of the *stamp* before it: the id of the last transaction to add, delete or revive the entry. Entries that are built
//! with their index have no stamp.
//!
//! An inner item is a separator and a child's page number. The child holds the entries from its separator up to the
//! next. The first item's separator is ignored.

use std::cmp::Ordering;
use std::hint::black_box;

use spatedb_storage::Page;

use crate::ids::{RowId, TxnId};

/// Longer keys are refused with 54000. Any three items fit in a page.
pub const MAX_KEY: usize = 2690;
pub const CHILD_BYTES: usize = 4;

const STAMP_LENGTH: u8 = 0x07;
const DELETED: u8 = 0x08;
/// Set by a load on entries whose uniqueness is checked again if it has to merge them.
const UNIQUE: u8 = 0x10;

#[derive(Clone, Copy)]
pub struct Mark {
    /// The stamp, and then the flags.
    bytes: [u8; 8],
    length: usize,
}

impl Mark {
    /// The stamp takes at least as many bytes as that of the mark it replaces, so that a rollback always fits.
    pub fn new(stamp: TxnId, replaces: Option<Mark>) -> Self {
        let needed = (u64::BITS - stamp.0.leading_zeros()).div_ceil(8) as usize;
        let stamp_length = needed.max(replaces.map_or(0, |old| old.length - 1));
        let mut bytes = stamp.0.to_le_bytes();
        bytes[stamp_length] = stamp_length as u8;
        Self { bytes, length: stamp_length + 1 }
    }

    /// The mark that an item, or a saved mark, ends with.
    #[inline]
    pub fn of(item: &[u8]) -> Self {
        let length = item.len() - entry(item).len();
        let word = match item.last_chunk() {
            Some(last) => u64::from_le_bytes(*last) >> (64 - 8 * length),
            None => item[item.len() - length..].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        Self { bytes: word.to_le_bytes(), length }
    }

    fn with(mut self, flag: u8, wanted: bool) -> Self {
        self.bytes[self.length - 1] |= if wanted { flag } else { 0 };
        self
    }

    pub fn deleted(self, wanted: bool) -> Self {
        self.with(DELETED, wanted)
    }

    pub fn unique(self, wanted: bool) -> Self {
        self.with(UNIQUE, wanted)
    }

    #[inline]
    pub fn is_deleted(self) -> bool {
        self.bytes[self.length - 1] & DELETED != 0
    }

    #[inline]
    pub fn stamp(self) -> TxnId {
        TxnId(u64::from_le_bytes(self.bytes) & ((1 << (8 * (self.length - 1))) - 1))
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

/// A leaf's item without its mark.
#[inline]
pub fn entry(item: &[u8]) -> &[u8] {
    let mark = item.last().map_or(0, |flags| 1 + usize::from(flags & STAMP_LENGTH));
    &item[..item.len() - mark]
}

/// Whether a leaf's item has the mark of [`Mark::unique`].
#[inline]
pub fn is_unique(item: &[u8]) -> bool {
    item.last().is_some_and(|flags| flags & UNIQUE != 0)
}

#[inline]
pub fn key_and_row(entry: &[u8]) -> (&[u8], RowId) {
    entry.split_last_chunk().map_or((entry, RowId::NONE), |(key, row)| (key, RowId::from_bytes(*row)))
}

#[inline]
pub fn separator(item: &[u8]) -> &[u8] {
    &item[..item.len() - CHILD_BYTES]
}

#[inline]
pub fn child(item: &[u8]) -> u32 {
    item.last_chunk().map_or(RowId::NONE.page, |bytes| u32::from_le_bytes(*bytes))
}

pub fn inner_item(separator: &[u8], child: u32) -> Vec<u8> {
    [separator, &child.to_le_bytes()].concat()
}

/// The shortest prefix of `right` that is greater than `left`. It reaches into the row id only between equal keys.
pub fn separator_between<'a>(left: &[u8], right: &'a [u8]) -> &'a [u8] {
    let common = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    &right[..right.len().min(common + 1)]
}

#[inline]
fn partition(mut low: u16, mut high: u16, is_before: impl Fn(u16) -> bool) -> u16 {
    while low < high {
        let middle = low.midpoint(high);
        if is_before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// The order of byte strings, without a call where their first eight bytes decide it.
#[inline]
pub fn compare(left: &[u8], right: &[u8]) -> Ordering {
    let mut pairs = left.iter().zip(right).take(8);
    pairs.find(|(left, right)| left != right).map_or_else(|| left.cmp(right), |(left, right)| left.cmp(right))
}

/// The first slot from `low` on whose item is not before what is sought.
///
/// A page is seldom in the processor's cache, and each step of a binary search would wait for two loads from memory. So the
/// items that the next three steps may want are asked for together.
#[inline]
fn search(page: Page<'_>, mut low: u16, is_before: impl Fn(&[u8]) -> bool) -> u16 {
    let is_before = |slot| is_before(page.item(slot));
    let mut high = page.slots();
    while high > low + 16 {
        let eighth = |part: u16| low + (high - low) * part / 8;
        black_box((1..8).fold(0, |bits, part| bits | page.item(eighth(part)).first().unwrap_or(&0)));
        (low, high) = match partition(1, 8, |part| is_before(eighth(part))) {
            1 => (low, eighth(1)),
            part => (eighth(part - 1) + 1, eighth(part)),
        };
    }
    partition(low, high, is_before)
}

/// The first slot of a leaf whose entry is at least `bound`.
#[inline]
pub fn position(leaf: Page<'_>, bound: &[u8]) -> u16 {
    search(leaf, 0, |item| compare(entry(item), bound).is_lt())
}

/// The slot of an inner page whose child has the last separator that `is_passed`.
#[inline]
pub fn branch(inner: Page<'_>, is_passed: impl Fn(&[u8]) -> bool) -> u16 {
    search(inner, 1, |item| is_passed(separator(item))) - 1
}
