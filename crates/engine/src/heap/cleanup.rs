//! What rollback and purge do to rows.

use spatedb_error::{Error, Result};
use spatedb_storage::{Edit, Op, PageMut};

use super::item::{self, Header, flag};
use super::write::rewrite;
use crate::ids::{RowId, TxnId};
use crate::kernel::Kernel;
use crate::objects::Rows;
use crate::txn::UndoStep;
use crate::undo::Delta;

/// The row's page and header, if the transaction wrote its newest version.
fn latch_own<'k>(kernel: &'k Kernel, rows: &Rows, row: RowId, txn: TxnId) -> Result<Option<(PageMut<'k>, Header)>> {
    let Some(page) = kernel.storage.write(&rows.space, row.page)? else { return Ok(None) };
    Ok(Header::read(page.page().item(row.slot)).filter(|header| header.writer == txn).map(|header| (page, header)))
}

fn latch_for_undo<'k>(step: &UndoStep<'k>, rows: &Rows, row: RowId) -> Result<PageMut<'k>> {
    let (RowId { page, slot }, storage) = (row, rows.space.id().0);
    let disagreement = || Error::corrupt(format!("row ({page},{slot}) of storage {storage} does not match its undo"));
    Ok(latch_own(step.kernel, rows, row, step.id)?.ok_or_else(disagreement)?.0)
}

pub fn undo_insert(step: UndoStep<'_>, rows: &Rows, row: RowId) -> Result<()> {
    let (kernel, mut page) = (step.kernel, latch_for_undo(&step, rows, row)?);
    step.finish(&mut [Edit { page: &mut page, ops: &[Op::Clear { slot: row.slot }] }]);
    offer_room(kernel, rows, page);
    Ok(())
}

pub fn undo_change(step: UndoStep<'_>, rows: &Rows, row: RowId, header: &[u8], delta: Delta<'_>) -> Result<()> {
    let mut page = latch_for_undo(&step, rows, row)?;
    step.finish(&mut [Edit { page: &mut page, ops: &rewrite(row.slot, header, delta) }]);
    Ok(())
}

/// Removes a row that the transaction deleted, or trims one that it shortened. Repeating it does nothing.
pub fn purge_row(kernel: &Kernel, rows: &Rows, row: RowId, txn: TxnId) -> Result<()> {
    let Some((mut page, header)) = latch_own(kernel, rows, row, txn)? else { return Ok(()) };
    if header.has(flag::DELETED) {
        kernel.storage.edit(&mut page, &[Op::Clear { slot: row.slot }]);
    } else {
        let old = page.page().item(row.slot);
        let mut new = vec![0; item::length_for(header.payload(old).len())];
        let header = item::write(&mut new, header, header.payload(old));
        if new.len() == old.len() {
            return Ok(());
        }
        let trim = item::deltas(old, &new).0;
        kernel.storage.edit(&mut page, &rewrite(row.slot, &header.to_bytes(), trim));
    }
    offer_room(kernel, rows, page);
    Ok(())
}

fn offer_room(kernel: &Kernel, rows: &Rows, mut page: PageMut<'_>) {
    let (number, free) = (page.number(), (page.page().slots() > 0).then(|| page.page().free_bytes()));
    if rows.free.note_room(number, free) {
        kernel.storage.edit(&mut page, &[Op::Discard]);
        drop(page);
        rows.space.unreserve(number..number + 1);
    }
}
