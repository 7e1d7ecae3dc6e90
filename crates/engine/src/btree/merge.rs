//! Inserting sorted entries into a tree that has others: one descent, one log record and one short undo record a leaf.

use spatedb_error::Result;
use spatedb_storage::{Need, Op, Page, SLOT_BYTES};

use super::node::{self, Mark};
use super::write::{Uniqueness, runs_through};
use super::{BTree, Fences};
use crate::heap::Table;
use crate::ids::TxnId;
use crate::txn::Txn;
use crate::undo::{Change, Undo};

/// Several leaves' worth.
const PENDING_BYTES: usize = 64 << 10;

/// Leaf items that wait to go in, in order.
#[derive(Default)]
pub struct Pending {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Pending {
    pub fn push(&mut self, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.ends.push(self.bytes.len());
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= PENDING_BYTES
    }

    fn items(&self) -> Vec<&[u8]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, end)| &self.bytes[start..*end]).collect()
    }
}

impl BTree<'_> {
    /// Inserts what is pending, and passes each entry whose unique key was taken to `rejected`.
    pub(super) fn merge(
        self,
        txn: &mut Txn,
        table: &Table,
        pending: &mut Pending,
        mut rejected: impl FnMut(&[u8]),
    ) -> Result<()> {
        let items = pending.items();
        let mut rest = &items[..];
        while let [first, ..] = rest {
            txn.slot.check_interrupts()?;
            let mut done = self.merge_into_leaf(txn, rest)?;
            if done == 0 {
                let (key, row) = node::key_and_row(node::entry(first));
                let uniqueness = if Mark::of(first).is_unique() { Uniqueness::Unique } else { Uniqueness::Duplicates };
                if self.insert(txn, table, key, row, uniqueness)?.is_some() {
                    rejected(node::entry(first));
                }
                done = 1;
            }
            rest = &rest[done..];
        }
        pending.bytes.clear();
        pending.ends.clear();
        Ok(())
    }

    /// Inserts as many of the first items as are plain cases for one leaf, and returns how many.
    fn merge_into_leaf(self, txn: &mut Txn, items: &[&[u8]]) -> Result<usize> {
        self.kernel.make_room(Need::Ordinary)?;
        let (space, first, mut fences) = (&self.tree.space, node::entry(items[0]), Fences::default());
        let mut leaf = self.write_at(0, first, &mut fences)?;
        let ops = plan(leaf.page(), &fences, items, txn.assign_id(self.kernel));
        if let Some(last) = ops.len().checked_sub(1) {
            let undo = Undo::new(space.id(), Change::EntriesAdded { first, last: node::entry(items[last]) });
            txn.prepare(self.kernel, space.persistence(), &undo)?.apply(&mut leaf, &ops);
        }
        Ok(ops.len())
    }
}

fn plan<'a>(leaf: Page<'_>, fences: &Fences, items: &[&'a [u8]], own: TxnId) -> Vec<Op<'a>> {
    let (mut ops, mut room) = (Vec::new(), leaf.free_bytes());
    let mut at = node::position(leaf, node::entry(items[0]));
    for &item in items {
        let entry = node::entry(item);
        while at < leaf.slots() && node::entry(leaf.item(at)) < entry {
            // The undo record names a range, and would take an earlier entry of ours with it.
            if Mark::of(leaf.item(at)).stamp() == own {
                return ops;
            }
            at += 1;
        }
        let (key, next) = (node::key_and_row(entry).0, node::entry(leaf.item(at)));
        let before = at.checked_sub(1).map_or(fences.lower.as_deref(), |slot| Some(leaf.item(slot)));
        let is_shared = || {
            next.starts_with(key) || before.is_some_and(|before| before.starts_with(key)) || runs_through(fences, key)
        };
        if fences.upper().is_some_and(|upper| entry >= upper)
            || item.len() + SLOT_BYTES > room
            || next == entry
            || (Mark::of(item).is_unique() && is_shared())
        {
            break;
        }
        room -= item.len() + SLOT_BYTES;
        ops.push(Op::Insert { slot: at + ops.len() as u16, item });
    }
    ops
}
