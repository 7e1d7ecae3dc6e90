//! Inserting sorted entries into a tree that has others: one descent, one log record and one short undo record a leaf.

use std::cmp::Ordering;

use spatedb_error::Result;
use spatedb_storage::{Need, Op, PAGE_SIZE, Page, PageBytes, PageWriter, SLOT_BYTES};

use super::node::{self, Mark};
use super::write::{Uniqueness, runs_through};
use super::{BTree, Fences};
use crate::heap::Table;
use crate::ids::TxnId;
use crate::txn::Txn;
use crate::undo::{Change, Undo};

/// From this many on, if they are a third of the result, a leaf's new entries are logged as an image of it.
const WORTH_AN_IMAGE: usize = 8;

impl BTree<'_> {
    /// Inserts leaf items, and passes each entry whose unique key was taken to `rejected`.
    pub(super) fn merge(
        self,
        txn: &mut Txn,
        table: &Table,
        items: &[&[u8]],
        mut rejected: impl FnMut(&[u8]),
    ) -> Result<()> {
        let (mut rest, mut places) = (items, Vec::new());
        while let [first, ..] = rest {
            txn.slot.check_interrupts()?;
            let mut done = self.merge_into_leaf(txn, rest, &mut places)?;
            if done == 0 {
                let (key, row) = node::key_and_row(node::entry(first));
                let uniqueness = if node::is_unique(first) { Uniqueness::Unique } else { Uniqueness::Duplicates };
                if self.insert(txn, table, key, row, uniqueness)?.is_some() {
                    rejected(node::entry(first));
                }
                done = 1;
            }
            rest = &rest[done..];
        }
        Ok(())
    }

    /// Inserts as many of the first items as are plain cases for one leaf, and returns how many.
    fn merge_into_leaf(self, txn: &mut Txn, items: &[&[u8]], places: &mut Vec<u16>) -> Result<usize> {
        self.kernel.make_room(Need::Ordinary)?;
        let (space, first, mut fences) = (&self.tree.space, node::entry(items[0]), Fences::default());
        let mut leaf = self.write_at(0, first, &mut fences)?;
        find_places(leaf.page(), &fences, items, txn.assign_id(self.kernel), places);
        let added @ [.., last] = &items[..places.len()] else { return Ok(0) };
        let undo = Undo::new(space.id(), Change::EntriesAdded { first, last: node::entry(last) });
        let pending = txn.prepare(self.kernel, space.persistence(), &undo)?;
        if added.len() >= WORTH_AN_IMAGE.max(usize::from(leaf.page().slots()) / 2) {
            let merged = interleave(leaf.page(), added, places);
            pending.apply(&mut leaf, &[Page(&merged).image()]);
        } else {
            let inserts = added.iter().zip(places.iter()).zip(0..);
            let ops: Vec<_> =
                inserts.map(|((item, place), before)| Op::Insert { slot: place + before, item }).collect();
            pending.apply(&mut leaf, &ops);
        }
        Ok(added.len())
    }
}

/// For each of the first items that can simply go into the leaf, the slot of the entry that it goes before.
fn find_places(leaf: Page<'_>, fences: &Fences, items: &[&[u8]], own: TxnId, places: &mut Vec<u16>) {
    places.clear();
    let mut room = leaf.free_bytes();
    let fitting = items.iter().map_while(|item| room.checked_sub(item.len() + SLOT_BYTES).map(|left| room = left));
    let items = &items[..fitting.count()];
    let items = &items[..items.partition_point(|item| fences.upper().is_none_or(|upper| node::entry(item) < upper))];
    let Some(first) = items.first() else { return };
    let mut at = node::position(leaf, node::entry(first));
    for &item in items {
        let entry = node::entry(item);
        while at < leaf.slots() {
            match node::entry(leaf.item(at)).cmp(entry) {
                Ordering::Greater => break,
                // The undo record names a range, and would take an earlier entry of ours with it.
                Ordering::Less if Mark::of(leaf.item(at)).stamp() != own => at += 1,
                _ => return,
            }
        }
        if node::is_unique(item) {
            let key = node::key_and_row(entry).0;
            // Only the first to go between two entries can have the key of the one before.
            let is_first_here = places.last() != Some(&at);
            let before = || at.checked_sub(1).map_or(fences.lower.as_deref(), |slot| Some(leaf.item(slot)));
            if (is_first_here && before().is_some_and(|before| before.starts_with(key)))
                || node::entry(leaf.item(at)).starts_with(key)
                || runs_through(fences, key)
            {
                return;
            }
        }
        places.push(at);
    }
}

fn interleave(leaf: Page<'_>, items: &[&[u8]], places: &[u16]) -> PageBytes {
    let mut bytes = [0; PAGE_SIZE];
    let mut merged = PageWriter(&mut bytes);
    merged.init(0);
    let mut put = |item: &[u8]| merged.append(item.len()).expect("the leaf has room").copy_from_slice(item);
    let mut next = 0;
    for (item, &place) in items.iter().zip(places) {
        (std::mem::replace(&mut next, place)..place).for_each(|slot| put(leaf.item(slot)));
        put(item);
    }
    (next..leaf.slots()).for_each(|slot| put(leaf.item(slot)));
    bytes
}
