//! What rollback and purge do to index entries. Splits may have moved an entry, so they find it by its bytes.

use spatedb_error::Result;
use spatedb_storage::{Edit, Need, Op, PageMut};

use super::node::{self, Mark};
use super::{BTree, Bytes, Fences};
use crate::ids::TxnId;
use crate::txn::UndoStep;

impl<'k> BTree<'k> {
    /// The entry's leaf, slot and mark, if the transaction was the last to touch it.
    fn latch_own(self, entry: &[u8], txn: TxnId) -> Result<Option<(PageMut<'k>, u16, Mark)>> {
        let leaf = self.write_at(0, entry, &mut Fences::default())?;
        let slot = node::position(leaf.page(), entry);
        let mark = Some(leaf.page().item(slot)).filter(|item| node::entry(item) == entry).map(Mark::of);
        Ok(mark.filter(|mark| mark.stamp() == txn).map(|mark| (leaf, slot, mark)))
    }

    fn prune_if_empty(self, leaf: PageMut<'_>, target: &[u8]) -> Result<()> {
        let is_empty = leaf.page().slots() == 0;
        drop(leaf);
        if is_empty { self.prune(target) } else { Ok(()) }
    }

    /// Removes the transaction's entries in a range. A crash part of the way through only makes recovery repeat it.
    pub fn undo_additions(self, step: UndoStep<'_>, first: &[u8], last: &[u8]) -> Result<()> {
        let last = if last.is_empty() { first } else { last };
        let is_within = |bytes: &[u8]| last.is_empty() || bytes <= last;
        let mut from = Bytes::from_slice(first);
        loop {
            let mut fences = Fences::default();
            let mut leaf = self.write_at(0, &from, &mut fences)?;
            let page = leaf.page();
            let slots =
                (node::position(page, &from)..page.slots()).take_while(|slot| is_within(node::entry(page.item(*slot))));
            let own = slots.filter(|slot| Mark::of(page.item(*slot)).stamp() == step.id);
            let mut ops: Vec<Op<'_>> = own.map(|slot| Op::Remove { slot }).collect();
            ops.reverse();
            if ops.len() == usize::from(page.slots()) {
                ops = vec![Op::Truncate { slots: 0 }];
            }
            let Some(next) = fences.upper.filter(|upper| is_within(upper)) else {
                step.finish(&mut [Edit { page: &mut leaf, ops: &ops }][..usize::from(!ops.is_empty())]);
                return self.prune_if_empty(leaf, &from);
            };
            if !ops.is_empty() {
                self.kernel.storage.edit(&mut leaf, &ops);
            }
            self.prune_if_empty(leaf, &from)?;
            self.kernel.make_room(Need::Essential)?;
            from = next;
        }
    }

    pub fn undo_change(self, step: UndoStep<'_>, entry: &[u8], old_mark: &[u8]) -> Result<()> {
        let found = self.latch_own(entry, step.id)?;
        let (mut leaf, slot, mark) = found.ok_or_else(|| self.damaged("an entry that does not match its undo"))?;
        let old = Mark::of(old_mark);
        // Purge passed the entry over while we had it revived, and will not come again.
        let op = if old.is_deleted() && old.stamp() != step.id && self.kernel.is_purged(old.stamp()) {
            Op::Remove { slot }
        } else {
            Op::Splice { slot, at: entry.len() as u16, removed: mark.as_bytes().len() as u16, bytes: old_mark }
        };
        step.finish(&mut [Edit { page: &mut leaf, ops: &[op] }]);
        self.prune_if_empty(leaf, entry)
    }

    /// Removes an entry that the transaction deleted, unless it has been revived. Repeating it does nothing.
    pub fn purge(self, entry: &[u8], txn: TxnId) -> Result<()> {
        let Some((mut leaf, slot, _)) = self.latch_own(entry, txn)?.filter(|(_, _, mark)| mark.is_deleted()) else {
            return Ok(());
        };
        self.kernel.storage.edit(&mut leaf, &[Op::Remove { slot }]);
        self.prune_if_empty(leaf, entry)
    }
}
