//! Out-of-line values: immutable chains of rows in a heap's overflow space, each starting with the id of the next.
//!
//! A chain is reached only through a version of a row, and is deleted by the transaction that replaces that version. So
//! it has no visibility of its own: whoever sees the version reads the chain, marked as deleted or not, and purge
//! removes both at once.

use spatedb_error::{Error, Result};
use spatedb_storage::Need;

use super::Table;
use super::insert::insert;
use super::item::{Header, MAX_INLINE_ROW, flag};
use crate::ids::{Command, RowId};
use crate::txn::Txn;

const CHUNK: usize = MAX_INLINE_ROW - RowId::BYTES;

/// An immutable out-of-line value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct BlobId(pub RowId);

impl BlobId {
    /// The chain that a spilled row's payload names.
    pub(super) fn named_by(payload: &[u8]) -> Self {
        Self(payload.first_chunk().map_or(RowId::NONE, |bytes| RowId::from_bytes(*bytes)))
    }
}

impl Table {
    pub fn insert_blob(&self, txn: &mut Txn, bytes: &[u8]) -> Result<BlobId> {
        let (mut next, mut payload) = (RowId::NONE, Vec::with_capacity(MAX_INLINE_ROW));
        for chunk in bytes.chunks(CHUNK).rev() {
            payload.clear();
            payload.extend_from_slice(&next.to_bytes());
            payload.extend_from_slice(chunk);
            next = insert(&self.kernel, txn, &self.overflow, Command::default(), 0, &payload)?;
        }
        Ok(BlobId(next))
    }

    /// Appends the value.
    pub fn read_blob(&self, BlobId(mut at): BlobId, into: &mut Vec<u8>) -> Result<()> {
        while at != RowId::NONE {
            let page =
                self.kernel.storage.read(&self.overflow.space, at.page)?.ok_or_else(|| self.missing_chunk(at))?;
            let (next, bytes) = split(page.page().item(at.slot)).ok_or_else(|| self.missing_chunk(at))?;
            into.extend_from_slice(bytes);
            at = next;
        }
        Ok(())
    }

    pub fn delete_blob(&self, txn: &mut Txn, BlobId(mut at): BlobId) -> Result<()> {
        while at != RowId::NONE {
            self.kernel.make_room_in(&self.overflow, Need::Essential)?;
            let page =
                self.kernel.storage.write(&self.overflow.space, at.page)?.ok_or_else(|| self.missing_chunk(at))?;
            let (next, _) = split(page.page().item(at.slot)).ok_or_else(|| self.missing_chunk(at))?;
            self.mark_deleted(txn, &self.overflow, page, at, Command::default())?;
            at = next;
        }
        Ok(())
    }

    /// Replaces `into`, which holds an item with this header, by the row's bytes.
    pub(super) fn unpack(&self, header: Header, into: &mut Vec<u8>) -> Result<()> {
        let payload = header.payload(into);
        if header.has(flag::SPILLED) {
            let blob = BlobId::named_by(payload);
            into.clear();
            return self.read_blob(blob, into);
        }
        let length = payload.len();
        into.drain(..super::item::HEADER);
        into.truncate(length);
        Ok(())
    }

    fn missing_chunk(&self, at: RowId) -> Error {
        let heap = self.rows.space.id().0;
        Error::corrupt(format!("missing chunk ({},{}) of an out-of-line value in storage {heap}", at.page, at.slot))
    }
}

fn split(item: &[u8]) -> Option<(RowId, &[u8])> {
    let (next, bytes) = Header::read(item)?.payload(item).split_first_chunk()?;
    Some((RowId::from_bytes(*next), bytes))
}
