//! A most-significant-digit radix sort on the heads of entries.
//!
//! Each pass starts at the highest bit that varies, so type tags and leading zeroes cost nothing. Passes are stable
//! and entries mostly arrive in row order, so a bucket of equal keys is usually found sorted already.

use super::block::{Block, Entry};

const MAX_DIGIT_BITS: u32 = 11;
const COMPARISON_SORT_BELOW: usize = 96;

pub(super) fn sort(block: &mut Block, scratch: &mut Vec<Entry>) {
    sort_bucket(&mut block.entries, &block.tails, scratch);
}

fn sort_bucket(entries: &mut [Entry], tails: &[u8], scratch: &mut Vec<Entry>) {
    let compare = |a: &Entry, b: &Entry| a.compare(tails, b, tails);
    if entries.is_sorted_by(|a, b| compare(a, b).is_le()) {
        return;
    }
    let first = entries[0].head();
    let varying = entries.iter().fold(0, |bits, entry| bits | (entry.head() ^ first));
    if varying == 0 || entries.len() < COMPARISON_SORT_BELOW {
        return entries.sort_unstable_by(compare);
    }
    let digit_bits = entries.len().ilog2().min(MAX_DIGIT_BITS);
    let shift = (varying.ilog2() + 1).saturating_sub(digit_bits);
    let digit = |entry: &Entry| (entry.head() >> shift) as usize & ((1 << digit_bits) - 1);

    let mut cursors = vec![0; 1 << digit_bits];
    for entry in entries.iter() {
        cursors[digit(entry)] += 1;
    }
    let mut start = 0;
    for cursor in &mut cursors {
        start += std::mem::replace(cursor, start);
    }
    scratch.clear();
    scratch.extend_from_slice(entries);
    for entry in scratch.iter() {
        let cursor = &mut cursors[digit(entry)];
        entries[*cursor] = *entry;
        *cursor += 1;
    }
    let mut start = 0;
    for end in cursors {
        sort_bucket(&mut entries[start..end], tails, scratch);
        start = end;
    }
}
