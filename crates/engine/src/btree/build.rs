//! Inserting entries in order: building a tree from the bottom up if it is empty, and merging into it if not.
//!
//! The new tree is written apart, as a load's pages are, and installed by one change to the root, if that is still empty.
//! If somebody has been quicker, the new leaves are read back and merged.

use std::ops::Range;

use spatedb_error::Result;
use spatedb_storage::{Courtesy, Need, Page, PageReader};

use super::node;
use super::pack::{Duplicate, Packed, Packer, note_duplicate};
use super::{BTree, ROOT};
use crate::heap::Table;
use crate::ids::{TxnId, UndoPtr};
use crate::serial::Part;
use crate::txn::Txn;
use crate::undo::{Change, Undo};

struct Scaffold {
    /// The end of the undo chain before the first page was written.
    undo_before: UndoPtr,
    /// The pages that have not been written, from level one up.
    inner: Vec<Packed>,
    leaves: Vec<Range<u32>>,
    courtesy: Courtesy,
}

pub struct Sorted<'a> {
    tree: BTree<'a>,
    txn: &'a mut Txn,
    table: &'a Table,
    stamp: TxnId,
    /// `None` if the entries are being merged.
    scaffold: Option<Scaffold>,
    duplicate: Option<Duplicate>,
}

impl<'a> Sorted<'a> {
    /// With an ancient stamp, the tree must be new in this transaction, and so out of everyone else's reach.
    pub fn new(tree: BTree<'a>, txn: &'a mut Txn, table: &'a Table, stamp: TxnId) -> Result<Self> {
        let undo_before = txn.chain_end(tree.tree.space.persistence());
        let is_empty = tree.read(ROOT)?.page().slots() == 0;
        let courtesy = tree.kernel.storage.courtesy();
        let scaffold = is_empty.then(|| Scaffold { undo_before, inner: Vec::new(), leaves: Vec::new(), courtesy });
        let stamp = if is_empty { stamp } else { txn.assign_id(tree.kernel) };
        Ok(Self { tree, txn, table, stamp, scaffold, duplicate: None })
    }

    pub fn packer(&self) -> Packer {
        Packer::new(self.stamp)
    }

    /// Takes the next leaves, and leaves the batch empty.
    pub fn add(&mut self, leaves: &mut Packed) -> Result<()> {
        let Some(mut scaffold) = self.scaffold.take() else {
            self.merge(leaves.run.pages())?;
            leaves.run.clear();
            leaves.separators.clear();
            return Ok(());
        };
        let written = self.write(&mut scaffold, 0, leaves);
        self.scaffold = Some(scaffold);
        written
    }

    fn merge<'p>(&mut self, leaves: impl IntoIterator<Item = Page<'p>>) -> Result<()> {
        let mut items = Vec::new();
        for leaf in leaves {
            items.extend((0..leaf.slots()).map(|slot| leaf.item(slot)));
        }
        self.tree.merge(self.txn, self.table, &items, |entry| {
            let (key, row) = node::key_and_row(entry);
            note_duplicate(&mut self.duplicate, key, row);
        })
    }

    /// Writes pages of one level, and enters them in the level above.
    fn write(&mut self, scaffold: &mut Scaffold, level: u8, packed: &mut Packed) -> Result<()> {
        self.txn.slot.check_interrupts()?;
        let (kernel, space, count) = (self.tree.kernel, &self.tree.tree.space, packed.run.count());
        kernel.make_room(Need::Pages(count))?;
        let first = space.reserve(count, ROOT + 1)?;
        let pages = first..first + count;
        let undo = Undo::new(space.id(), Change::Scaffold(pages.clone())).with_garbage(true);
        self.txn.remember(kernel, space.persistence(), &undo).inspect_err(|_| space.unreserve(pages.clone()))?;
        kernel.storage.write_run(kernel, space, first, &mut packed.run, &scaffold.courtesy)?;
        scaffold.leaves.extend((level == 0).then(|| pages.clone()));

        if scaffold.inner.len() == usize::from(level) {
            scaffold.inner.push(Packed::default());
        }
        let mut parents = std::mem::take(&mut scaffold.inner[usize::from(level)]);
        for (page, separator) in pages.zip(packed.separators.drain(..)) {
            let item = node::inner_item(&separator, page);
            if let Some(room) = parents.append(item.len()) {
                room.copy_from_slice(&item);
                continue;
            }
            if parents.is_full() {
                self.write(scaffold, level + 1, &mut parents)?;
            }
            parents.append_on_new_page(level + 1, &separator, item.len()).copy_from_slice(&item);
        }
        scaffold.inner[usize::from(level)] = parents;
        Ok(())
    }

    /// Takes the packer's last leaves. Returns the lowest row whose unique key was taken.
    pub fn finish(mut self, packer: Packer) -> Result<Option<Duplicate>> {
        let Packer { leaves: mut last, duplicate, .. } = packer;
        if last.run.count() == 0 {
            return Ok(None);
        }
        self.duplicate = self.duplicate.into_iter().chain(duplicate).min_by_key(|duplicate| duplicate.row);
        match self.scaffold.take() {
            Some(scaffold) => self.top_out(scaffold, last)?,
            None => self.add(&mut last)?,
        }
        self.txn.record_write(self.tree.kernel, self.tree.tree.space.id(), Part::Whole)?;
        Ok(self.duplicate)
    }

    /// Writes what is left of each level, until that is one page with none beside or above it.
    fn top_out(&mut self, mut scaffold: Scaffold, mut top: Packed) -> Result<()> {
        let mut level = 0;
        while top.run.count() > 1 || usize::from(level) < scaffold.inner.len() {
            self.write(&mut scaffold, level, &mut top)?;
            top = std::mem::take(&mut scaffold.inner[usize::from(level)]);
            level += 1;
        }
        let root = top.run.pages().next().expect("every level has a page");
        match self.install(&scaffold, root)? {
            true => Ok(()),
            false if level == 0 => self.merge([root]),
            false => self.merge_written(&scaffold),
        }
    }

    /// False if the tree is no longer empty.
    fn install(&mut self, scaffold: &Scaffold, top: Page<'_>) -> Result<bool> {
        let (kernel, space) = (self.tree.kernel, &self.tree.tree.space);
        if !scaffold.leaves.is_empty() {
            kernel.storage.sync_runs(space)?;
        }
        kernel.make_room(Need::Ordinary)?;
        let mut root = self.tree.write(ROOT)?;
        if root.page().slots() > 0 {
            return Ok(false);
        }
        let change = if self.stamp == TxnId::ANCIENT {
            Change::Installed
        } else {
            Change::EntriesAdded { first: &[], last: &[] }
        };
        let undo = Undo::new(space.id(), change);
        self.txn
            .prepare_after(kernel, space.persistence(), &undo, scaffold.undo_before)?
            .apply(&mut root, &[top.image()]);
        Ok(true)
    }

    fn merge_written(&mut self, scaffold: &Scaffold) -> Result<()> {
        let mut reader = PageReader::default();
        for (page, end) in scaffold.leaves.iter().flat_map(|pages| pages.clone().map(|page| (page, pages.end))) {
            if !reader.fetch(&self.tree.kernel.storage, &self.tree.tree.space, page, end)? {
                return Err(self.tree.damaged(format_args!("missing page {page}")));
            }
            self.merge([reader.page()])?;
        }
        Ok(())
    }
}
