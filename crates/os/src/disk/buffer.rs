//! Memory aligned for direct I/O.

use std::ops::{Deref, DerefMut};

use super::IO_ALIGNMENT;

/// Bytes, zero at first, that start on an [`IO_ALIGNMENT`] boundary.
#[derive(Default)]
pub struct IoBuffer {
    storage: Vec<u8>,
    start: usize,
    length: usize,
}

impl IoBuffer {
    pub fn new(length: usize) -> Self {
        let storage = vec![0; length + IO_ALIGNMENT];
        let address = storage.as_ptr().addr();
        Self { start: address.next_multiple_of(IO_ALIGNMENT) - address, storage, length }
    }

    /// Makes it at least `length` long, keeping its content.
    pub fn grow_to(&mut self, length: usize) {
        if length > self.length {
            let mut larger = Self::new(length.max(2 * self.length));
            larger[..self.length].copy_from_slice(self);
            *self = larger;
        }
    }
}

impl Deref for IoBuffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.storage[self.start..self.start + self.length]
    }
}

impl DerefMut for IoBuffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..self.start + self.length]
    }
}
