//! Finding a place for a new row.

use std::sync::atomic::Ordering::Relaxed;

use spatedb_error::Result;
use spatedb_storage::{Need, Op, PageMut, SLOT_BYTES};

use super::item::{self, Header};
use crate::ids::{Command, RowId};
use crate::kernel::Kernel;
use crate::objects::{INSERT_LANES, Rows};
use crate::txn::Txn;
use crate::undo::{Change, Undo};

/// Adds a row whose payload fits a page.
pub fn insert(
    kernel: &Kernel,
    txn: &mut Txn,
    rows: &Rows,
    command: Command,
    flags: u8,
    payload: &[u8],
) -> Result<RowId> {
    kernel.make_room_in(rows, Need::Favoured)?;
    let mut item = std::mem::take(&mut txn.scratch);
    item.resize(item::length_for(payload.len()), 0);
    item::write(&mut item, Header::first(txn.assign_id(kernel), command, flags), payload);

    let (mut page, slot) = find_place(kernel, txn, rows, item.len())?;
    let row = RowId { page: page.number(), slot };
    let undo = Undo::new(rows.space.id(), Change::RowInserted(row));
    txn.prepare(kernel, rows.space.persistence(), &undo)?.apply(&mut page, &[Op::Put { slot, item: &item }]);
    txn.scratch = item;
    Ok(row)
}

/// Sessions all start in one lane, which keeps a table compact and in order, and move on when they get in each other's way.
fn find_place<'k>(kernel: &'k Kernel, txn: &mut Txn, rows: &Rows, length: usize) -> Result<(PageMut<'k>, u16)> {
    let (lane, space) = (txn.insert_lane, &rows.space);
    let target = &rows.free.targets[lane];
    loop {
        let mut full = None;
        if let Some(number) = target.page() {
            let contended = kernel.storage.is_being_written(space, number);
            let page = kernel.storage.write(space, number)?;
            if target.page() != Some(number) {
                continue;
            }
            match page {
                Some(page) if page.page().has_room_for(length) => {
                    if contended {
                        txn.insert_lane = (lane + 1) % INSERT_LANES;
                    }
                    let slots = page.page().slots();
                    let gaps = if target.has_gaps.load(Relaxed) { 0..slots } else { 0..0 };
                    let gap = gaps.clone().find(|slot| page.page().item(*slot).is_empty());
                    if gap.is_none() && !gaps.is_empty() {
                        target.has_gaps.store(false, Relaxed);
                    }
                    return Ok((page, gap.unwrap_or(slots)));
                }
                page => full = Some((number, page)),
            }
        }
        let old =
            full.as_ref().map(|(number, page)| (*number, page.as_ref().map_or(0, |page| page.page().free_bytes())));
        if !rows.free.advance(lane, old, length + SLOT_BYTES) {
            drop(full);
            return Ok((new_page(kernel, rows, lane, length)?, 0));
        }
    }
}

fn new_page<'k>(kernel: &'k Kernel, rows: &Rows, lane: usize, length: usize) -> Result<PageMut<'k>> {
    let number = rows.space.reserve(1, 0)?;
    let mut page =
        kernel.storage.create(&rows.space, number).inspect_err(|_| rows.space.unreserve(number..number + 1))?;
    kernel.storage.edit(&mut page, &[Op::Init { level: 0 }]);
    rows.free.adopt(lane, number, page.page().free_bytes() - length - SLOT_BYTES);
    Ok(page)
}
