//! Splitting pages and removing empty ones. Neither belongs to any transaction, or is undone.

use spatedb_error::Result;
use spatedb_storage::{Edit, Op, PAGE_SIZE, Page, PageBytes, PageMut, PageWriter};

use super::node::{self, CHILD_BYTES};
use super::{BTree, Fences, ROOT};

/// Where a full page divides: how many items stay, and the separator for those that go.
fn divide(page: Page<'_>, target: &[u8]) -> (u16, Vec<u8>) {
    let (count, is_leaf) = (page.slots(), page.level() == 0);
    let place = if is_leaf { node::position(page, target) } else { node::branch(page, |found| found <= target) + 1 };
    // Rising keys never come back to the left page, so it is left nearly full.
    let kept = if place + count / 16 >= count {
        place
    } else {
        let lengths = (0..count).map(|slot| page.item(slot).len());
        let half = lengths.clone().sum::<usize>() / 2;
        let fitting = lengths.scan(half, |room, length| room.checked_sub(length).inspect(|left| *room = *left));
        fitting.count() as u16
    };
    let kept = kept.clamp(1, count - 1);
    let (last, first) = (page.item(kept - 1), page.item(kept));
    let separator =
        if is_leaf { node::separator_between(node::entry(last), node::entry(first)) } else { node::separator(first) };
    (kept, separator.to_vec())
}

/// A page of some of another's items.
fn extract(page: Page<'_>, slots: std::ops::Range<u16>) -> PageBytes {
    let mut bytes = [0; PAGE_SIZE];
    let mut writer = PageWriter(&mut bytes);
    writer.init(page.level());
    for item in slots.map(|slot| page.item(slot)) {
        writer.append(item.len()).expect("part of a page fits in a page").copy_from_slice(item);
    }
    bytes
}

impl<'k> BTree<'k> {
    /// Takes one step towards there being room for an item of `length` bytes in the page at `level` that holds `target`.
    pub(super) fn split(self, level: u8, target: &[u8], length: usize) -> Result<()> {
        let mut parent = self.write_at(level + 1, target, &mut Fences::default())?;
        if parent.page().level() <= level {
            let is_full = parent.page().level() == level && !parent.page().has_room_for(length);
            return if is_full { self.split_root(parent, target) } else { Ok(()) };
        }
        let slot = node::branch(parent.page(), |separator| separator <= target);
        let mut left = self.write(node::child(parent.page().item(slot)))?;
        if left.page().has_room_for(length) {
            return Ok(());
        }
        let (kept, separator) = divide(left.page(), target);
        if !parent.page().has_room_for(separator.len() + CHILD_BYTES) {
            drop((left, parent));
            return self.split(level + 1, target, separator.len() + CHILD_BYTES);
        }
        let moved = extract(left.page(), kept..left.page().slots());
        let mut right = self.new_page()?;
        let item = &node::inner_item(&separator, right.number());
        let edits = &mut [
            Edit { page: &mut right, ops: &[Page(&moved).image()] },
            Edit { page: &mut left, ops: &[Op::Truncate { slots: kept }] },
            Edit { page: &mut parent, ops: &[Op::Insert { slot: slot + 1, item }] },
        ];
        self.kernel.storage.change(edits, &[]);
        Ok(())
    }

    fn split_root(self, mut root: PageMut<'k>, target: &[u8]) -> Result<()> {
        let (kept, separator) = divide(root.page(), target);
        let halves = [0..kept, kept..root.page().slots()].map(|slots| extract(root.page(), slots));
        let (mut left, mut right) = (self.new_page()?, self.new_page()?);
        let items = [node::inner_item(&[], left.number()), node::inner_item(&separator, right.number())];
        let level = root.page().level() + 1;
        let ops = &[Op::Init { level }, Op::Put { slot: 0, item: &items[0] }, Op::Put { slot: 1, item: &items[1] }];
        let edits = &mut [
            Edit { page: &mut left, ops: &[Page(&halves[0]).image()] },
            Edit { page: &mut right, ops: &[Page(&halves[1]).image()] },
            Edit { page: &mut root, ops },
        ];
        self.kernel.storage.change(edits, &[]);
        Ok(())
    }

    fn new_page(self) -> Result<PageMut<'k>> {
        let space = &self.tree.space;
        let number = space.reserve(1, ROOT + 1)?;
        self.kernel.storage.create(space, number).inspect_err(|_| space.unreserve(number..number + 1))
    }

    /// Removes the leaf that holds `target` if it is empty, with any ancestors that have no other child. Its range goes
    /// to a neighbour.
    pub(super) fn prune(self, target: &[u8]) -> Result<()> {
        let _shape = self.tree.shape.lock();
        // The first is the lowest page that stays.
        let mut path = vec![self.write(ROOT)?];
        while let Some(inner) = path.last().map(PageMut::page).filter(|page| page.level() > 0) {
            let child = self.write(node::child(inner.item(node::branch(inner, |separator| separator <= target))))?;
            if child.page().slots() > 1 {
                path.clear();
            }
            path.push(child);
        }
        let [survivor, doomed @ ..] = &mut path[..] else { return Ok(()) };
        if doomed.last().is_none_or(|leaf| leaf.page().slots() > 0) {
            return Ok(());
        }
        let unlink = match survivor.page().slots() {
            1 => Op::Init { level: 0 },
            _ => Op::Remove { slot: node::branch(survivor.page(), |separator| separator <= target) },
        };
        let numbers: Vec<u32> = doomed.iter().map(PageMut::number).collect();
        let (unlink, discards) = (&[unlink], doomed.iter_mut().map(|page| Edit { page, ops: &[Op::Discard] }));
        let mut edits: Vec<_> = discards.chain([Edit { page: survivor, ops: unlink }]).collect();
        self.kernel.storage.change(&mut edits, &[]);
        drop(path);
        numbers.into_iter().for_each(|number| self.tree.space.unreserve(number..number + 1));
        Ok(())
    }
}
