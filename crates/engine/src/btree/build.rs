//! Inserting entries in order: building a tree from the bottom up if it is empty, and merging into it if not.
//!
//! The new tree is written apart, as a load's pages are, and installed by one change to the root, if that is still empty.
//! If somebody has been quicker, the new leaves are read back and merged.

use std::cmp::Ordering;
use std::ops::Range;

use spatedb_error::{Error, Result};
use spatedb_storage::{Need, PAGE_SIZE, PageReader, PageRun};

use super::merge::Pending;
use super::node::{self, Mark};
use super::write::{Uniqueness, check_length};
use super::{BTree, ROOT};
use crate::heap::Table;
use crate::ids::{RowId, TxnId, UndoPtr};
use crate::serial::Part;
use crate::txn::Txn;
use crate::undo::{Change, Undo};

const RUN_PAGES: u32 = 128;
/// Left free in each page, so that the first few inserts do not split them all.
const SLACK_BYTES: usize = PAGE_SIZE / 10;

pub struct Duplicate {
    pub key: Vec<u8>,
    pub row: RowId,
}

/// The pages of one level that have not been written, each with its separator.
#[derive(Default)]
struct Level {
    run: PageRun,
    separators: Vec<Vec<u8>>,
}

struct Scaffold {
    /// The end of the undo chain before the first page was written.
    undo_before: UndoPtr,
    levels: Vec<Level>,
    leaves: Vec<Range<u32>>,
}

pub struct Sorted<'a> {
    tree: BTree<'a>,
    txn: &'a mut Txn,
    table: &'a Table,
    stamp: TxnId,
    /// `None` if the entries are being merged.
    scaffold: Option<Scaffold>,
    pending: Pending,
    previous: Vec<u8>,
    duplicate: Option<Duplicate>,
}

fn note_duplicate(lowest: &mut Option<Duplicate>, key: &[u8], row: RowId) {
    if lowest.as_ref().is_none_or(|lowest| row < lowest.row) {
        *lowest = Some(Duplicate { key: key.to_vec(), row });
    }
}

impl<'a> Sorted<'a> {
    /// With an ancient stamp, the tree must be new in this transaction, and so out of everyone else's reach.
    pub fn new(tree: BTree<'a>, txn: &'a mut Txn, table: &'a Table, stamp: TxnId) -> Result<Self> {
        let undo_before = txn.chain_end(tree.tree.space.persistence());
        let is_empty = tree.read(ROOT)?.page().slots() == 0;
        let scaffold = is_empty.then(|| Scaffold { undo_before, levels: Vec::new(), leaves: Vec::new() });
        let stamp = if is_empty { stamp } else { txn.assign_id(tree.kernel) };
        Ok(Self {
            tree,
            txn,
            table,
            stamp,
            scaffold,
            pending: Pending::default(),
            previous: Vec::new(),
            duplicate: None,
        })
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], row: RowId, uniqueness: Uniqueness) -> Result<()> {
        check_length(key)?;
        let is_unique = uniqueness == Uniqueness::Unique;
        let (previous_key, previous_row) = node::key_and_row(&self.previous);
        let order = if self.previous.is_empty() { Ordering::Greater } else { key.cmp(previous_key) };
        if order.then(row.cmp(&previous_row)).is_le() {
            return Err(Error::internal("index entries are out of order"));
        }
        if is_unique && order.is_eq() {
            note_duplicate(&mut self.duplicate, key, row);
            return Ok(());
        }
        let (row, mark) = (row.to_bytes(), Mark::new(self.stamp, None).unique(is_unique));
        let parts = [key, &row, mark.as_bytes()];
        if self.scaffold.is_some() {
            self.append(0, &parts, |previous| node::separator_between(previous, &[key, &row].concat()).to_vec())?;
        } else {
            self.enqueue(&parts)?;
        }
        key.clone_into(&mut self.previous);
        self.previous.extend_from_slice(&row);
        Ok(())
    }

    fn enqueue(&mut self, parts: &[&[u8]]) -> Result<()> {
        self.pending.push(parts);
        if self.pending.is_full() { self.merge_pending() } else { Ok(()) }
    }

    fn merge_pending(&mut self) -> Result<()> {
        self.tree.merge(self.txn, self.table, &mut self.pending, |entry| {
            let (key, row) = node::key_and_row(entry);
            note_duplicate(&mut self.duplicate, key, row);
        })
    }

    fn level(&mut self, level: u8) -> &mut Level {
        let levels = &mut self.scaffold.as_mut().expect("a tree is being built").levels;
        if usize::from(level) == levels.len() {
            levels.push(Level::default());
        }
        &mut levels[usize::from(level)]
    }

    /// Adds an item to a level. If it starts a page, `separator` is asked for that page's, given the last leaf entry.
    #[inline]
    fn append(&mut self, level: u8, parts: &[&[u8]], separator: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<()> {
        let length = parts.iter().map(|part| part.len()).sum();
        if !self.level(level).run.last_mut().is_some_and(|page| page.page().has_room_for(length + SLACK_BYTES)) {
            self.start_page(level, separator(&self.previous))?;
        }
        let mut page = self.level(level).run.last_mut().expect("a page has been started");
        let mut item = page.append(length).expect("the page has room");
        for part in parts {
            let (filled, rest) = item.split_at_mut(part.len());
            filled.copy_from_slice(part);
            item = rest;
        }
        Ok(())
    }

    fn start_page(&mut self, level: u8, separator: Vec<u8>) -> Result<()> {
        if self.level(level).run.count() == RUN_PAGES {
            self.write_level(level)?;
        }
        let state = self.level(level);
        state.run.add(level);
        state.separators.push(separator);
        Ok(())
    }

    /// Writes a level's pages, and enters them in the level above.
    fn write_level(&mut self, level: u8) -> Result<()> {
        self.txn.slot.check_interrupts()?;
        let (kernel, space, count) = (self.tree.kernel, &self.tree.tree.space, self.level(level).run.count());
        kernel.make_room(Need::Pages(count))?;
        let first = space.reserve(count, ROOT + 1)?;
        let pages = first..first + count;
        let undo = Undo::new(space.id(), Change::Scaffold(pages.clone())).with_garbage(true);
        self.txn.remember(kernel, space.persistence(), &undo).inspect_err(|_| space.unreserve(pages.clone()))?;
        kernel.storage.write_run(kernel, space, first, &mut self.level(level).run)?;
        if let (Some(scaffold), 0) = (&mut self.scaffold, level) {
            scaffold.leaves.push(pages.clone());
        }
        for (page, separator) in pages.zip(std::mem::take(&mut self.level(level).separators)) {
            self.append(level + 1, &[&separator, &page.to_le_bytes()], |_| separator.clone())?;
        }
        Ok(())
    }

    /// Returns the lowest row whose unique key was taken.
    pub fn finish(mut self) -> Result<Option<Duplicate>> {
        let mut level = 0;
        while let Some(levels) = self.scaffold.as_ref().map(|scaffold| &scaffold.levels)
            && let Some(state) = levels.get(usize::from(level))
            && (usize::from(level) + 1 < levels.len() || state.run.count() > 1)
        {
            self.write_level(level)?;
            level += 1;
        }
        if let Some(scaffold) = self.scaffold.take()
            && !self.install(&scaffold)?
        {
            self.merge_leaves(&scaffold)?;
        }
        self.merge_pending()?;
        if !self.previous.is_empty() {
            self.txn.record_write(self.tree.kernel, self.tree.tree.space.id(), Part::Whole)?;
        }
        Ok(self.duplicate)
    }

    /// False if the tree is no longer empty.
    fn install(&mut self, scaffold: &Scaffold) -> Result<bool> {
        let Some(top) = scaffold.levels.last().and_then(|level| level.run.pages().next()) else { return Ok(true) };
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

    fn merge_leaves(&mut self, scaffold: &Scaffold) -> Result<()> {
        let mut reader = PageReader::default();
        for (page, end) in scaffold.leaves.iter().flat_map(|pages| pages.clone().map(|page| (page, pages.end))) {
            if !reader.fetch(&self.tree.kernel.storage, &self.tree.tree.space, page, end)? {
                return Err(self.tree.damaged(format_args!("missing page {page}")));
            }
            (0..reader.page().slots()).try_for_each(|slot| self.enqueue(&[reader.page().item(slot)]))?;
        }
        for leaf in scaffold.levels.iter().take(1).flat_map(|level| level.run.pages()) {
            (0..leaf.slots()).try_for_each(|slot| self.enqueue(&[leaf.item(slot)]))?;
        }
        Ok(())
    }
}
