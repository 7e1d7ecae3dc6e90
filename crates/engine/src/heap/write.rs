//! Inserting, updating and deleting rows.

use spatedb_error::Result;
use spatedb_storage::codec::malformed;
use spatedb_storage::{Need, Op, PageMut};

use super::claim::{Claim, Request, Seen};
use super::insert::insert;
use super::item::{self, HEADER, Header, MAX_INLINE_ROW, flag};
use super::{BlobId, Table};
use crate::ids::{Command, RowId, RowLock, UndoPtr};
use crate::lock::Wait;
use crate::objects::Rows;
use crate::serial::Part;
use crate::snapshot::Snapshot;
use crate::txn::Txn;
use crate::undo::{Change, Delta, Undo};

/// Less padding than this is left for the row's next update to grow into.
const WORTH_TRIMMING: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub struct Overwrite {
    pub changes_key: bool,
    pub upsert: bool,
    pub wait: Wait,
}

/// The operations that give a row another header and body.
pub fn rewrite<'a>(slot: u16, header: &'a [u8], delta: Delta<'a>) -> [Op<'a>; 2] {
    let Delta { at, removed, bytes } = delta;
    [Op::Splice { slot, at: 0, removed: HEADER as u16, bytes: header }, Op::Splice { slot, at, removed, bytes }]
}

/// The chain that holds an item's payload, if one does.
fn spill_of(item: &[u8]) -> Option<BlobId> {
    Header::read(item).filter(|header| header.has(flag::SPILLED)).map(|header| BlobId::named_by(header.payload(item)))
}

impl Table {
    pub fn insert(&self, txn: &mut Txn, command: Command, bytes: &[u8]) -> Result<RowId> {
        let row = if bytes.len() <= MAX_INLINE_ROW {
            insert(&self.kernel, txn, &self.rows, command, 0, bytes)?
        } else {
            let chain = self.insert_blob(txn, bytes)?;
            insert(&self.kernel, txn, &self.rows, command, flag::SPILLED, &chain.0.to_bytes())?
        };
        txn.record_write(&self.kernel, self.rows.space.id(), Part::NewRow)?;
        Ok(row)
    }

    pub fn update(
        &self,
        txn: &mut Txn,
        snapshot: &Snapshot,
        seen: Seen,
        bytes: &[u8],
        how: Overwrite,
        latest: &mut Vec<u8>,
    ) -> Result<Claim> {
        let mode = if how.changes_key { RowLock::Update } else { RowLock::NoKeyUpdate };
        let request = Request { snapshot, seen, mode, wait: how.wait, to_write: true };
        let flags = if how.changes_key { flag::KEY_CHANGED } else { 0 } | if how.upsert { flag::UPSERTED } else { 0 };
        self.refuse_if_loading(txn, seen.version)?;
        self.kernel.make_room_in(&self.rows, Need::Favoured)?;
        let page = match self.claim(txn, request, latest)? {
            Ok(page) => page,
            Err(claim) => return Ok(claim),
        };
        let room = page.page().item(seen.row.slot).len() + page.page().free_bytes();
        if bytes.len() <= MAX_INLINE_ROW && item::length_for(bytes.len()) <= room {
            return self.overwrite(txn, page, request, flags, bytes);
        }

        // The chain is written with no page latched, and the row locked so that the work is not wasted.
        drop(page);
        let request = Request { wait: Wait::Block, ..request };
        match self.lock(txn, Request { to_write: false, ..request }, latest)? {
            Claim::Done => {}
            claim => return Ok(claim),
        }
        let chain = self.insert_blob(txn, bytes)?;
        match self.claim(txn, request, latest)? {
            Ok(page) => self.overwrite(txn, page, request, flags | flag::SPILLED, &chain.0.to_bytes()),
            Err(claim) => self.delete_blob(txn, chain).map(|()| claim),
        }
    }

    fn overwrite<'k>(
        &'k self,
        txn: &mut Txn,
        mut page: PageMut<'k>,
        request: Request<'_>,
        mut flags: u8,
        payload: &[u8],
    ) -> Result<Claim> {
        let (kernel, space, row) = (&*self.kernel, &self.rows.space, request.seen.row);
        let (writer, old) = (txn.assign_id(kernel), page.page().item(row.slot));
        let before = Header::read(old).ok_or_else(malformed)?;
        if before.writer == writer {
            flags |= before.flags & flag::KEY_CHANGED;
        }
        let mut new = std::mem::take(&mut txn.scratch);
        new.resize(item::length_for(payload.len()).max(old.len()), 0);
        let flags = item::write(&mut new, Header::successor(writer, UndoPtr::NONE, flags), payload).flags;
        let (old_chain, (forward, delta)) = (spill_of(old), item::deltas(old, &new));

        let change = Change::RowChanged { row, command: request.snapshot.command, header: &old[..HEADER], delta };
        let undo =
            Undo::new(space.id(), change).with_garbage(new.len() >= item::length_for(payload.len()) + WORTH_TRIMMING);
        let pending = txn.prepare(kernel, space.persistence(), &undo)?;
        let header = Header::successor(writer, pending.place, flags).to_bytes();
        pending.apply(&mut page, &rewrite(row.slot, &header, forward));
        drop(page);
        txn.scratch = new;
        txn.record_overwrite(kernel, space.id(), row, request.seen.version.writer())?;
        old_chain.map_or(Ok(()), |chain| self.delete_blob(txn, chain))?;
        Ok(Claim::Done)
    }

    pub fn delete(
        &self,
        txn: &mut Txn,
        snapshot: &Snapshot,
        seen: Seen,
        wait: Wait,
        latest: &mut Vec<u8>,
    ) -> Result<Claim> {
        self.refuse_if_loading(txn, seen.version)?;
        self.kernel.make_room_in(&self.rows, Need::Essential)?;
        let request = Request { snapshot, seen, mode: RowLock::Update, wait, to_write: true };
        let page = match self.claim(txn, request, latest)? {
            Ok(page) => page,
            Err(claim) => return Ok(claim),
        };
        let chain = spill_of(page.page().item(seen.row.slot));
        self.mark_deleted(txn, &self.rows, page, seen.row, snapshot.command)?;
        txn.record_overwrite(&self.kernel, self.rows.space.id(), seen.row, seen.version.writer())?;
        chain.map_or(Ok(()), |chain| self.delete_blob(txn, chain))?;
        Ok(Claim::Done)
    }

    pub(super) fn mark_deleted<'k>(
        &'k self,
        txn: &mut Txn,
        rows: &Rows,
        mut page: PageMut<'k>,
        row: RowId,
        command: Command,
    ) -> Result<()> {
        let writer = txn.assign_id(&self.kernel);
        let before = Header::read(page.page().item(row.slot)).ok_or_else(malformed)?;
        let change = Change::RowChanged { row, command, header: &before.to_bytes(), delta: Delta::default() };
        let undo = Undo::new(rows.space.id(), change).with_garbage(true);
        let pending = txn.prepare(&self.kernel, rows.space.persistence(), &undo)?;
        let flags = before.flags & (flag::SPILLED | flag::PADDED) | flag::DELETED;
        let header = Header::successor(writer, pending.place, flags).to_bytes();
        pending.apply(&mut page, &rewrite(row.slot, &header, Delta::default())[..1]);
        Ok(())
    }
}
