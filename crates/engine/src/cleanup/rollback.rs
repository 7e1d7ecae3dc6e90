//! Rollback. It cannot be cancelled or refused, so if it fails the engine stops, and the next start finishes it.

use std::ops::Range;
use std::sync::Arc;

use spatedb_error::{Error, Result};
use spatedb_storage::{Need, Persistence, Space};

use crate::btree::BTree;
use crate::heap;
use crate::ids::UndoPtr;
use crate::kernel::Kernel;
use crate::objects::Object;
use crate::txn::{Savepoint, Txn, UndoStep};
use crate::undo::{Change, Undo};

/// Ends the transaction. Its locks go even if this fails, since nothing more can be committed then.
pub fn rollback(kernel: &Kernel, txn: &mut Txn) -> Result<()> {
    let outcome = undo_since(kernel, txn, &Savepoint::START);
    txn.abort(kernel);
    txn.reset(kernel);
    outcome
}

pub fn rollback_to(kernel: &Kernel, txn: &mut Txn, savepoint: &Savepoint) -> Result<()> {
    undo_since(kernel, txn, savepoint)?;
    txn.release_since(kernel, savepoint);
    Ok(())
}

fn undo_since(kernel: &Kernel, txn: &mut Txn, savepoint: &Savepoint) -> Result<()> {
    let Some(id) = txn.id() else { return Ok(()) };
    txn.abandon_loads(savepoint);
    let mut record = Vec::new();
    // Unlogged changes go first: the creation of their spaces is in the other chain.
    for chain in [Persistence::Unlogged, Persistence::Logged] {
        while ![savepoint.undo[chain as usize], UndoPtr::NONE].contains(&txn.chain_end(chain)) {
            let outcome = kernel.make_room(Need::Essential).and_then(|()| {
                let (undo, previous) = kernel.copy_undo(chain, txn.chain_end(chain), &mut record)?;
                take_back(UndoStep { kernel, txn, id, chain, previous }, undo)
            });
            outcome.map_err(|cause| kernel.storage.fail(cause.context("while rolling back a transaction")))?;
        }
    }
    Ok(())
}

fn take_back(step: UndoStep<'_>, undo: Undo<'_>) -> Result<()> {
    let kernel = step.kernel;
    match (undo.change, kernel.object(undo.space)) {
        (Change::RowInserted(row), Some(Object::Rows(rows))) => heap::undo_insert(step, &rows, row),
        (Change::RowChanged { row, header, delta, .. }, Some(Object::Rows(rows))) => {
            heap::undo_change(step, &rows, row, header, delta)
        }
        (Change::EntriesAdded { first, last }, Some(Object::Tree(tree))) => {
            BTree { kernel, tree: &tree }.undo_additions(step, first, last)
        }
        (Change::EntryChanged { entry, mark }, Some(Object::Tree(tree))) => {
            BTree { kernel, tree: &tree }.undo_change(step, entry, mark)
        }
        (Change::PagesLoaded(pages), Some(Object::Rows(rows))) => discard(step, &rows.space, pages),
        (Change::Scaffold(pages), Some(Object::Tree(tree))) => discard(step, &tree.space, pages),
        (Change::Created, _) => kernel.drop_object(undo.space).map(|()| step.finish(&mut [])),
        (Change::Installed | Change::Dropped, _) => {
            step.finish(&mut []);
            Ok(())
        }
        _ => Err(Error::corrupt(format!("storage {} does not match its undo", undo.space.0))),
    }
}

/// The numbers are reused only once the step is logged, or recovery could repeat it on somebody else's pages.
fn discard(step: UndoStep<'_>, space: &Arc<Space>, pages: Range<u32>) -> Result<()> {
    step.kernel.storage.discard_pages(space, pages.clone())?;
    step.finish(&mut []);
    space.unreserve(pages);
    Ok(())
}
