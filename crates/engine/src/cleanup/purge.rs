//! Purge: removing deleted rows and index entries, and freeing undo, once no snapshot can want them.
//!
//! It follows the oldest snapshot, and never passes the durable point: the absence of a row is then never news that a
//! crash could take back. Most transactions leave nothing but their undo pages, and their records are not even read.
//!
//! A pass does its work, takes the transactions off their queues, logs that it has, and only then lets pages be reused.
//! Recovery may repeat the work, which is harmless, but never follows undo into a page that has another use.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use spatedb_error::{Result, SqlState};
use spatedb_storage::{Lsn, Need, Op, Persistence, Space};

use crate::btree::BTree;
use crate::heap;
use crate::ids::{TxnId, UndoPtr};
use crate::kernel::Kernel;
use crate::note::Note;
use crate::objects::Object;
use crate::slot::{Retired, Slot};
use crate::undo::{Change, Undo};

const CHAINS: [Persistence; 2] = [Persistence::Logged, Persistence::Unlogged];
/// How many undo page numbers a session keeps for itself.
const SPARE_PAGES: usize = 64;

/// Pages that have been discarded, and whose numbers are not yet free.
type Discarded = Vec<(Arc<Space>, Range<u32>)>;

/// Makes one pass, giving it up if `proceed` returns false. Returns whether anything is left for a later one.
pub fn purge(kernel: &Kernel, proceed: &dyn Fn() -> bool) -> Result<bool> {
    let _alone = kernel.purging.lock();
    let durable = kernel.storage.confirmed_position();
    let bound = kernel.slots.iter().filter_map(|slot| slot.oldest_pin()).fold(durable, Ord::min);
    // A pin can be older than the snapshot that it is for, and so than an earlier bound.
    let bound = Lsn(kernel.purge_bound.fetch_max(bound.0, SeqCst).max(bound.0));
    kernel.status.advance_horizon(bound);

    let mut due: Vec<(&Arc<Slot>, Vec<Arc<Retired>>)> = Vec::new();
    // The journal is latched from before a commit has its position until it is queued, so none within the bound is missed.
    for slot in kernel.slots.iter().filter(|slot| slot.is_retiring.load(SeqCst)) {
        due.push((
            slot,
            slot.journal.lock().retired.iter().take_while(|retired| retired.at <= bound).cloned().collect(),
        ));
    }
    let mut discarded = Discarded::new();
    for retired in due.iter().flat_map(|(_, list)| list) {
        if !collect_garbage(kernel, retired, &mut discarded, proceed)? {
            return Ok(true);
        }
    }

    let mut more = kernel.status.horizon() < kernel.status.next_id();
    for (slot, list) in &due {
        let mut journal = slot.journal.lock();
        journal.retired.drain(..list.len());
        slot.is_retiring.store(!journal.retired.is_empty(), SeqCst);
        more |= !journal.retired.is_empty();
    }
    let had_garbage = |retired: &Arc<Retired>| retired.garbage[Persistence::Logged as usize] != UndoPtr::NONE;
    if due.iter().flat_map(|(_, list)| list).any(had_garbage) {
        kernel.log_note(Note::Purged { through: bound });
    }
    discarded.into_iter().for_each(|(space, pages)| space.unreserve(pages));
    for (slot, list) in &due {
        list.iter().try_for_each(|retired| free_undo(kernel, slot, retired))?;
    }
    Ok(more)
}

/// False if it was told to stop.
fn collect_garbage(
    kernel: &Kernel,
    retired: &Retired,
    discarded: &mut Discarded,
    proceed: &dyn Fn() -> bool,
) -> Result<bool> {
    let mut record = Vec::new();
    for (chain, mut place) in CHAINS.into_iter().zip(retired.garbage) {
        while place != UndoPtr::NONE {
            if !proceed() {
                return Ok(false);
            }
            let undo;
            (undo, place) = kernel.copy_undo(chain, place, &mut record)?;
            if undo.leaves_garbage {
                kernel.make_room(Need::Essential)?;
                match remove(kernel, retired.txn, &undo, discarded) {
                    // It was dropped under us.
                    Err(_) if kernel.object(undo.space).is_none() => {}
                    // One bad page must not keep everything else from being purged.
                    Err(damage) if [SqlState::DATA_CORRUPTED, SqlState::INDEX_CORRUPTED].contains(&damage.state()) => {
                        tracing::warn!("purge: {damage}");
                    }
                    outcome => outcome?,
                }
            }
        }
    }
    Ok(true)
}

fn remove(kernel: &Kernel, txn: TxnId, undo: &Undo<'_>, discarded: &mut Discarded) -> Result<()> {
    match (&undo.change, kernel.object(undo.space)) {
        (Change::RowChanged { row, .. }, Some(Object::Rows(rows))) => heap::purge_row(kernel, &rows, *row, txn),
        (Change::EntryChanged { entry, .. }, Some(Object::Tree(tree))) => {
            BTree { kernel, tree: &tree }.purge(entry, txn)
        }
        (Change::Scaffold(pages), Some(Object::Tree(tree))) => {
            discarded.push((tree.space.clone(), pages.clone()));
            kernel.storage.discard_pages(&tree.space, pages.clone())
        }
        (Change::Dropped, _) => kernel.drop_object(undo.space),
        _ => Ok(()),
    }
}

fn free_undo(kernel: &Kernel, slot: &Slot, retired: &Retired) -> Result<()> {
    for (chain, (space, pages)) in kernel.undo.iter().zip(&retired.pages).enumerate() {
        for &number in pages {
            kernel.make_room(Need::Essential)?;
            kernel.storage.edit(&mut kernel.storage.create(space, number)?, &[Op::Discard]);
            let mut journal = slot.journal.lock();
            if journal.spare_pages[chain].len() < SPARE_PAGES {
                journal.spare_pages[chain].push(number);
            } else {
                drop(journal);
                space.unreserve(number..number + 1);
            }
        }
    }
    Ok(())
}
