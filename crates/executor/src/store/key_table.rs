//! A hash table that numbers distinct keys in the order they are met.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::RandomState;
use hashbrown::HashTable;
use spatedb_types::Value;

use super::{footprint, release};

/// Keys compare as in `GROUP BY`: NULL equals NULL.
pub(crate) struct KeyTable {
    width: usize,
    /// Each key's number, and the low half of its hash, which spares a growing table from reading the keys.
    entries: HashTable<(u32, u32)>,
    keys: Vec<Value>,
    hasher: RandomState,
    bytes: usize,
}

/// The hash that the table goes by, which takes its tag from the top bits.
fn spread(low: u32) -> u64 {
    u64::from(low) << 32 | u64::from(low)
}

impl KeyTable {
    pub fn new(width: usize) -> Self {
        Self { width, entries: HashTable::new(), keys: Vec::new(), hasher: RandomState::default(), bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The table uses the low half. The high half is free for choosing partitions.
    #[inline]
    pub fn hash(&self, key: &[Value]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        key.iter().for_each(|value| value.hash(&mut hasher));
        hasher.finish()
    }

    #[inline]
    pub fn key(&self, number: usize) -> &[Value] {
        &self.keys[number * self.width..][..self.width]
    }

    pub fn keys(&self) -> impl Iterator<Item = &[Value]> {
        (0..self.len()).map(|number| self.key(number))
    }

    #[inline]
    pub fn find(&self, hash: u64, key: &[Value]) -> Option<usize> {
        let is_match = |&(number, low): &(u32, u32)| low == hash as u32 && self.key(number as usize) == key;
        self.entries.find(spread(hash as u32), is_match).map(|&(number, _)| number as usize)
    }

    /// Adds a key that is not there yet, and returns its number.
    #[inline]
    pub fn insert(&mut self, hash: u64, key: &[Value]) -> usize {
        let number = self.len();
        self.entries.insert_unique(spread(hash as u32), (number as u32, hash as u32), |&(_, low)| spread(low));
        self.keys.extend_from_slice(key);
        self.bytes += footprint(key) + 16;
        number
    }

    /// Returns whether the key is new.
    pub fn add(&mut self, key: &[Value]) -> bool {
        let hash = self.hash(key);
        let is_new = self.find(hash, key).is_none();
        if is_new {
            self.insert(hash, key);
        }
        is_new
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.entries.shrink_to(512, |&(_, low)| spread(low));
        release(&mut self.keys);
        self.bytes = 0;
    }
}
