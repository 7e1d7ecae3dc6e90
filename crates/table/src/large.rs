//! Rows that are too long, and so point to blobs that hold their longest values.
//!
//! A blob belongs to one column of one row. An update that does not assign the column copies only the pointer.

use std::cmp::Reverse;

use spatedb_engine::{BlobId, Heap, MAX_INLINE_ROW, Session};
use spatedb_error::Result;

use crate::blob::compress;
use crate::codec::{self, Content, POINTER_BYTES};
use crate::layout::Layout;

/// A longer row gives up its longest values until it is this short, so that a page holds at least two.
pub(crate) const MAX_PLAIN_ROW: usize = MAX_INLINE_ROW / 2;
/// A shorter value is not worth a second page read.
const MIN_BLOB_BYTES: usize = 128;

/// A row whose long values are compressed and waiting to be stored. Making one needs no session, so workers do it.
pub(crate) struct SplitRow {
    row: Vec<u8>,
    /// Each blob, and the offset of the room left for its pointer.
    blobs: Vec<(usize, Vec<u8>)>,
}

impl SplitRow {
    pub fn new(layout: &Layout, whole: &[u8]) -> Result<Self> {
        let mut movable = Vec::new();
        layout.strings(whole, |_, offset, field| match Content::of(field) {
            Content::Inline(content) if content.len() >= MIN_BLOB_BYTES => movable.push((offset, field.len(), content)),
            _ => {}
        })?;
        movable.sort_by_key(|&(_, len, _)| Reverse(len));
        let mut remaining = whole.len();
        movable.retain(|&(_, len, _)| {
            let moves = remaining > MAX_PLAIN_ROW;
            remaining -= if moves { len - POINTER_BYTES } else { 0 };
            moves
        });
        movable.sort_by_key(|&(offset, ..)| offset);

        let (mut split, mut copied) = (Self { row: Vec::with_capacity(remaining), blobs: Vec::new() }, 0);
        for (offset, len, content) in movable {
            split.row.extend_from_slice(&whole[copied..offset]);
            split.blobs.push((split.row.len(), compress(content)));
            split.row.extend_from_slice(&[0; POINTER_BYTES]);
            copied = offset + len;
        }
        split.row.extend_from_slice(&whole[copied..]);
        Ok(split)
    }

    /// Stores the blobs, adding their ids to `stored`, and returns the row that points to them.
    pub fn store(mut self, heap: &Heap, session: &mut Session, stored: &mut Vec<BlobId>) -> Result<Vec<u8>> {
        for (offset, bytes) in self.blobs {
            let blob = heap.insert_blob(session, &bytes)?;
            self.row[offset..][..POINTER_BYTES].copy_from_slice(&codec::pointer(blob));
            stored.push(blob);
        }
        Ok(self.row)
    }
}

/// Adds to `blobs` those that the `chosen` columns of a row point to.
pub(crate) fn find(layout: &Layout, row: &[u8], chosen: impl Fn(usize) -> bool, blobs: &mut Vec<BlobId>) -> Result<()> {
    layout.strings(row, |column, _, field| match Content::of(field) {
        Content::OutOfLine(blob) if chosen(column) => blobs.push(blob),
        _ => {}
    })
}
