//! Adding to a transaction's undo chains, and moving back along them.
//!
//! A change, its undo record and the chain's new end go into one log record. So does a step of rollback with the chain's
//! new end. Recovery therefore finds every chain describing exactly the changes that are there.

use spatedb_error::Result;
use spatedb_storage::codec::Encoder;
use spatedb_storage::{Edit, Op, PageMut, Persistence};

use super::Txn;
use crate::ids::{RowId, TxnId, UndoPtr};
use crate::kernel::Kernel;
use crate::note::Note;
use crate::undo::{LINK_BYTES, Undo};

pub struct Chain {
    /// The page that the session appends to, from one transaction to the next.
    page: Option<u32>,
    /// The pages that this transaction has moved on from.
    filled: Vec<u32>,
    pub last: UndoPtr,
    pub used: bool,
    pub has_garbage: bool,
}

impl Default for Chain {
    fn default() -> Self {
        Self { page: None, filled: Vec::new(), last: UndoPtr::NONE, used: false, has_garbage: false }
    }
}

impl Chain {
    pub fn ending_at(last: UndoPtr) -> Self {
        Self { last, used: true, ..Self::default() }
    }

    pub fn leave_page(&mut self) {
        self.filled.extend(self.page.take());
    }

    /// Returns the pages filled.
    pub fn end_transaction(&mut self) -> Vec<u32> {
        std::mem::replace(self, Self { page: self.page, ..Self::default() }).filled
    }
}

/// A step of rollback. The last change that it makes must be made through this, which moves the chain's end.
pub struct UndoStep<'a> {
    pub kernel: &'a Kernel,
    pub txn: &'a mut Txn,
    pub id: TxnId,
    pub chain: Persistence,
    pub previous: UndoPtr,
}

impl UndoStep<'_> {
    pub fn finish(self, edits: &mut [Edit<'_, '_>]) {
        self.txn.change(self.kernel, self.chain, self.previous, edits);
    }
}

impl Txn {
    pub fn chain_end(&self, chain: Persistence) -> UndoPtr {
        self.chains[chain as usize].last
    }

    /// Like [`Self::prepare`], for a record that drops those after `previous` from the chain.
    #[inline]
    pub fn prepare_after<'k>(
        &mut self,
        kernel: &'k Kernel,
        chain: Persistence,
        undo: &Undo<'_>,
        previous: UndoPtr,
    ) -> Result<PendingUndo<'_, 'k>> {
        self.assign_id(kernel);
        let mut record = Encoder::default();
        undo.encode(&mut record);
        let page = self.undo_page(kernel, chain, record.len() + LINK_BYTES)?;
        let place = UndoPtr(RowId { page: page.number(), slot: page.page().slots() });
        Undo::add_link(&mut record, place, previous);
        self.chains[chain as usize].has_garbage |= undo.leaves_garbage;
        Ok(PendingUndo { txn: self, kernel, chain, page, place, record })
    }

    /// Does all that can fail of adding an undo record.
    #[inline]
    pub fn prepare<'k>(
        &mut self,
        kernel: &'k Kernel,
        chain: Persistence,
        undo: &Undo<'_>,
    ) -> Result<PendingUndo<'_, 'k>> {
        self.prepare_after(kernel, chain, undo, self.chain_end(chain))
    }

    /// Adds an undo record ahead of the change that it is for, which must be safe to undo when it has not been made.
    pub fn remember(&mut self, kernel: &Kernel, chain: Persistence, undo: &Undo<'_>) -> Result<()> {
        let PendingUndo { txn, mut page, place, record, .. } = self.prepare(kernel, chain, undo)?;
        let ops = &[Op::Put { slot: place.0.slot, item: &record }];
        txn.change(kernel, chain, place, &mut [Edit { page: &mut page, ops }]);
        Ok(())
    }

    fn undo_page<'k>(&mut self, kernel: &'k Kernel, chain: Persistence, length: usize) -> Result<PageMut<'k>> {
        let (space, state) = (&kernel.undo[chain as usize], &mut self.chains[chain as usize]);
        if let Some(number) = state.page
            && let Some(page) = kernel.storage.write(space, number)?
            && page.page().has_room_for(length)
        {
            return Ok(page);
        }
        state.leave_page();
        let spare = self.slot.journal.lock().spare_pages[chain as usize].pop();
        let number = spare.map_or_else(|| space.reserve(1, 0), Ok)?;
        state.page = Some(number);
        let mut page = kernel.storage.create(space, number)?;
        kernel.storage.edit(&mut page, &[Op::Init { level: 0 }]);
        Ok(page)
    }

    /// Applies edits, and makes `last` the end of a chain.
    #[inline]
    fn change(&mut self, kernel: &Kernel, chain: Persistence, last: UndoPtr, edits: &mut [Edit<'_, '_>]) {
        let txn = self.assign_id(kernel);
        if chain == Persistence::Logged {
            let mut journal = self.slot.journal.lock();
            kernel.storage.change(edits, Note::Position { txn, last }.encode(&mut Encoder::default()));
            journal.open = Some((txn, last));
        } else {
            kernel.storage.change(edits, &[]);
        }
        let state = &mut self.chains[chain as usize];
        (state.last, state.used) = (last, true);
    }
}

/// An undo record that has its place, and its page latched.
pub struct PendingUndo<'t, 'k> {
    txn: &'t mut Txn,
    kernel: &'k Kernel,
    chain: Persistence,
    page: PageMut<'k>,
    pub place: UndoPtr,
    record: Encoder,
}

impl<'k> PendingUndo<'_, 'k> {
    /// Writes the record together with the change that it undoes.
    #[inline]
    pub fn apply(mut self, page: &mut PageMut<'k>, ops: &[Op<'_>]) {
        let undo = Edit { page: &mut self.page, ops: &[Op::Put { slot: self.place.0.slot, item: &self.record }] };
        self.txn.change(self.kernel, self.chain, self.place, &mut [Edit { page, ops }, undo]);
    }
}
