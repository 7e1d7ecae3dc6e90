//! The encoding of log records, undo records and checkpoints: bytes and LEB128 numbers.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use spatedb_error::{Error, Result};

/// Builds a byte string, in a buffer that the thread has used before if it can.
pub struct Encoder(Vec<u8>);

/// Longer buffers are not kept, and nor are more.
const SPARE_BYTES: usize = 4096;
const SPARE_BUFFERS: usize = 8;

thread_local!(static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) });

impl Default for Encoder {
    #[inline]
    fn default() -> Self {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
        Self(spare.ok().flatten().unwrap_or_else(|| Vec::with_capacity(SPARE_BYTES / 8)))
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        self.0.clear();
        _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < SPARE_BUFFERS && self.0.capacity() <= SPARE_BYTES {
                spare.push(std::mem::take(&mut self.0));
            }
        });
    }
}

impl Encoder {
    #[inline]
    pub fn byte(&mut self, byte: u8) -> &mut Self {
        self.0.push(byte);
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.byte(rest as u8)
    }

    #[inline]
    pub fn count(&mut self, count: usize) -> &mut Self {
        self.number(count as u64)
    }

    /// Bytes whose length the reader knows.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn counted(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).raw(bytes)
    }
}

impl Deref for Encoder {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Encoder {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// Reads what an [`Encoder`] wrote.
#[derive(Clone, Copy)]
pub struct Decoder<'a>(pub &'a [u8]);

/// For bytes that passed their checksum and still make no sense.
#[cold]
pub fn malformed() -> Error {
    Error::corrupt("malformed record in the log, the undo space or a checkpoint")
}

impl<'a> Decoder<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or_else(malformed)
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return T::try_from(number).map_err(|_| malformed());
            }
        }
        Err(malformed())
    }

    #[inline]
    pub fn raw(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(malformed)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.raw(N)?.try_into().map_err(|_| malformed())
    }

    #[inline]
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let length = self.number()?;
        self.raw(length)
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    /// Reads a count, and then that many items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number::<usize>()?).map(|_| item(self)).collect()
    }
}
