//! Building a short row in a buffer of fixed size, which needs no test of capacity but the final one.

use crate::codec::{self, LENGTH_16};
use crate::layout::{HAS_NULLS, LONG_COUNT};
use crate::{Layout, RowBuilder};

/// Room for the count and the bitmap, which are written last, just before the fields.
const PREAMBLE: usize = 1 + size_of::<u128>();
/// A power of two, so that a place is kept within the buffer by a mask.
const CAPACITY: usize = 4096;
/// A string that is no longer is copied as a block of this size.
const BLOCK: usize = 64;

/// Takes the columns of a row in order, each by the method that suits its [`Codec`](crate::Codec).
pub trait FieldSink {
    /// For the codecs of fixed width: the number's little-endian bytes.
    fn fixed<const N: usize>(&mut self, bytes: [u8; N]);

    /// For `Scaled`: the number times ten to the scale.
    fn scaled(&mut self, scaled: i64);

    /// For `Text`, in UTF-8, and for `Bytea`: the first `len` of these bytes, at most 1 GB. More after them help.
    fn string(&mut self, bytes: &[u8], len: usize);

    /// For `Padded`, in UTF-8, with or without the padding.
    #[inline(always)]
    fn padded(&mut self, bytes: &[u8], len: usize) {
        self.string(bytes, codec::trim_blanks(&bytes[..len]).len());
    }
}

pub struct ShortRowBuffer(Box<[u8; CAPACITY + 256]>);

/// It makes the same bytes as a [`RowBuilder`], or else none.
pub struct ShortRow<'a> {
    bytes: &'a mut [u8; CAPACITY + 256],
    /// Past [`CAPACITY`] if the row is no short one.
    end: usize,
    nulls: u128,
}

impl ShortRowBuffer {
    /// `None` if the table has too many columns.
    pub fn new(layout: &Layout) -> Option<Self> {
        (layout.width() < usize::from(LONG_COUNT)).then(|| Self(Box::new([0; _])))
    }

    #[inline]
    pub fn start(&mut self) -> ShortRow<'_> {
        ShortRow { bytes: &mut self.0, end: PREAMBLE, nulls: 0 }
    }
}

impl<'a> ShortRow<'a> {
    #[inline(always)]
    pub fn null(&mut self, column: usize) {
        self.nulls |= 1 << column;
    }

    /// For an integer column of this many bytes, which the number fits.
    #[inline(always)]
    pub fn integer(&mut self, number: u64, width: usize) {
        self.put(&number.to_le_bytes(), width);
    }

    /// `None` if it is too long, or holds a long string. Then it takes a [`RowBuilder`].
    #[inline(always)]
    pub fn finish(self, layout: &Layout) -> Option<&'a [u8]> {
        let (count, mut start) = (layout.width(), PREAMBLE - 1);
        self.bytes[start] = count as u8;
        if self.nulls != 0 {
            let bitmap = &self.nulls.to_le_bytes()[..count.div_ceil(8)];
            start -= bitmap.len();
            self.bytes[start] = count as u8 | HAS_NULLS;
            self.bytes[start + 1..PREAMBLE].copy_from_slice(bitmap);
        }
        self.bytes[..CAPACITY].get(start..self.end)
    }

    /// Writes `bytes`, and keeps the first `len`.
    #[inline(always)]
    fn put(&mut self, bytes: &[u8], len: usize) {
        self.bytes[self.end % CAPACITY..][..bytes.len()].copy_from_slice(bytes);
        self.end += len;
    }
}

impl FieldSink for ShortRow<'_> {
    #[inline(always)]
    fn fixed<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put(&bytes, N);
    }

    #[inline(always)]
    fn scaled(&mut self, scaled: i64) {
        codec::write_scaled(scaled, |bytes, len| self.put(&bytes, len));
    }

    #[inline(always)]
    fn string(&mut self, bytes: &[u8], len: usize) {
        self.put(&[len as u8], 1);
        match bytes.first_chunk::<BLOCK>() {
            Some(block) if len <= BLOCK => self.put(block, len),
            _ if len < usize::from(LENGTH_16) => self.put(&bytes[..len], len),
            _ => self.end += CAPACITY,
        }
    }
}

impl FieldSink for RowBuilder<'_> {
    #[inline]
    fn fixed<const N: usize>(&mut self, bytes: [u8; N]) {
        self.next_field().extend_from_slice(&bytes);
    }

    #[inline]
    fn scaled(&mut self, scaled: i64) {
        codec::put_scaled(scaled, self.next_field());
    }

    #[inline]
    fn string(&mut self, bytes: &[u8], len: usize) {
        codec::put_string(&bytes[..len], self.next_field());
    }
}
