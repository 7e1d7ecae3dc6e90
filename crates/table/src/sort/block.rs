//! Records in a form that is quick to compare and to move.

use std::cmp::Ordering;

use super::Record;

const HEAD_BYTES: usize = 16;
/// In place of a key's length: the record has a tail.
const HAS_TAIL: u8 = u8::MAX;
/// A tail opens with the tag, the key's length and the payload's length.
const TAIL_HEADER_BYTES: usize = 16;

/// A key's first 16 bytes, padded with zeroes, and a word that holds the rest of the record or says where it is.
///
/// If the head is the whole key and there is no payload, the word is `tag << 8 | key length`. If not, it is
/// `offset << 8 | HAS_TAIL`, and the block's tails hold a header, the rest of the key and the payload at that offset.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry([u64; 3]);

/// All of a record but its head. The order of the fields is the order of records with equal heads.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rest<'a> {
    head_len: usize,
    key: &'a [u8],
    tag: u64,
    payload: &'a [u8],
}

impl Entry {
    #[inline]
    pub fn head(&self) -> u128 {
        u128::from(self.0[0]) << 64 | u128::from(self.0[1])
    }

    #[inline]
    fn rest<'a>(&self, tails: &'a [u8]) -> Rest<'a> {
        let (value, len) = (self.0[2] >> 8, self.0[2] as u8);
        if len != HAS_TAIL {
            return Rest { head_len: len.into(), key: &[], tag: value, payload: &[] };
        }
        let (header, body) = tails[value as usize..].split_first_chunk().expect("a tail opens with its header");
        let header = u128::from_le_bytes(*header);
        let (key_len, payload_len) = ((header >> 64) as u32 as usize, (header >> 96) as usize);
        let (key, body) = body.split_at(key_len.saturating_sub(HEAD_BYTES));
        Rest { head_len: key_len.min(HEAD_BYTES), key, tag: header as u64, payload: &body[..payload_len] }
    }

    #[inline]
    pub fn compare(&self, tails: &[u8], other: &Entry, other_tails: &[u8]) -> Ordering {
        self.head().cmp(&other.head()).then_with(|| {
            if self.0[2] as u8 == other.0[2] as u8 && self.0[2] as u8 != HAS_TAIL {
                self.0[2].cmp(&other.0[2])
            } else {
                self.rest(tails).cmp(&other.rest(other_tails))
            }
        })
    }

    /// The record, whose key is put together in `key`.
    #[inline]
    pub fn unpack<'a>(&self, tails: &'a [u8], key: &'a mut Vec<u8>) -> Record<'a> {
        let rest = self.rest(tails);
        key.clear();
        key.extend_from_slice(&self.head().to_be_bytes());
        key.truncate(rest.head_len);
        if !rest.key.is_empty() {
            key.extend_from_slice(rest.key);
        }
        Record { key, tag: rest.tag, payload: rest.payload }
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub entries: Vec<Entry>,
    pub tails: Vec<u8>,
}

impl Block {
    #[inline(always)]
    pub fn push(&mut self, Record { key, tag, payload }: Record<'_>) {
        let (head, rest) = match key.split_first_chunk() {
            Some((head, rest)) => (u128::from_be_bytes(*head), rest),
            None => (short_head(key), &[][..]),
        };
        let word = if rest.is_empty() && payload.is_empty() && tag >> 56 == 0 {
            tag << 8 | key.len() as u64
        } else {
            let offset = self.tails.len() as u64;
            let header: [u8; TAIL_HEADER_BYTES] =
                (u128::from(tag) | (key.len() as u128) << 64 | (payload.len() as u128) << 96).to_le_bytes();
            self.tails.extend_from_slice(&header);
            self.tails.extend_from_slice(rest);
            self.tails.extend_from_slice(payload);
            offset << 8 | u64::from(HAS_TAIL)
        };
        self.entries.push(Entry([(head >> 64) as u64, head as u64, word]));
    }

    pub fn size_bytes(&self) -> usize {
        size_of_val(self.entries.as_slice()) + self.tails.len()
    }

    /// Moves the content to the end of `out`, as the tails and then the entries.
    pub fn drain_into(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(&(self.tails.len() as u32).to_le_bytes());
        out.append(&mut self.tails);
        for word in self.entries.drain(..).flat_map(|entry| entry.0) {
            out.extend_from_slice(&word.to_le_bytes());
        }
    }

    /// The reverse of `drain_into`.
    pub fn refill(&mut self, bytes: &[u8]) -> Option<()> {
        let (tails_len, rest) = bytes.split_first_chunk()?;
        let (tails, entries) = rest.split_at_checked(u32::from_le_bytes(*tails_len) as usize)?;
        self.tails.clear();
        self.tails.extend_from_slice(tails);
        self.entries.clear();
        let (entries, _) = entries.as_chunks::<8>().0.as_chunks::<3>();
        self.entries.extend(entries.iter().map(|words| Entry(words.map(u64::from_le_bytes))));
        Some(())
    }
}

/// Pads a key of under 16 bytes with two overlapping loads, which is much quicker than a copy of unknown length.
#[inline]
fn short_head(key: &[u8]) -> u128 {
    let padding = 8 * (HEAD_BYTES - key.len());
    if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) {
        u128::from(u64::from_be_bytes(*first)) << 64 | u128::from(u64::from_be_bytes(*last)) << padding
    } else if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) {
        u128::from(u32::from_be_bytes(*first)) << 96 | u128::from(u32::from_be_bytes(*last)) << padding
    } else {
        key.iter().enumerate().fold(0, |head, (at, &byte)| head | u128::from(byte) << (120 - 8 * at))
    }
}
