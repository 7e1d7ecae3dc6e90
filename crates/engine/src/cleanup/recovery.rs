//! The end of recovery. Redo has repeated history, unfinished transactions included; this takes those back.

use spatedb_error::Result;

use super::{purge, rollback};
use crate::ids::UndoPtr;
use crate::kernel::Kernel;
use crate::note::State;
use crate::objects::Object;
use crate::txn::Txn;

pub fn finish_recovery(kernel: &Kernel, state: State) -> Result<()> {
    // They go where running ones would be, so that the checkpoints taken from here on save them.
    let open: Vec<Txn> = state.open.iter().map(|(id, last)| Txn::recovered(kernel, *id, *last)).collect();
    let mut caretaker = Txn::new(kernel);
    for (at, (id, last)) in state.garbage {
        caretaker.slot.retire(id, [last, UndoPtr::NONE], Default::default(), || at);
    }
    caretaker.close(kernel);
    kernel.storage.first_checkpoint(kernel)?;

    if !open.is_empty() {
        tracing::info!("rolling back {} unfinished transactions", open.len());
    }
    // Rollback comes first: it discards the loaded pages that may never have been written, which purge could read.
    for mut txn in open {
        rollback(kernel, &mut txn)?;
        txn.close(kernel);
    }
    purge(kernel, &|| true)?;
    for space in kernel.undo.iter().filter(|space| space.end() > 0) {
        kernel.storage.discard_pages(space, 0..space.end())?;
        space.unreserve(0..space.end());
    }

    kernel.objects().iter().try_for_each(|object| kernel.create_first_page(object))?;
    for (heap, pages) in state.roomy {
        let Some(Object::Rows(rows)) = kernel.object(heap) else { continue };
        for (page, free) in pages.into_iter().filter(|(page, _)| rows.space.contains(*page)) {
            rows.free.note_room(page, Some(free.into()));
        }
    }
    Ok(())
}
