//! Adding and deleting entries, and keeping keys unique.
//!
//! Separators are cut short, so all the entries of one key are nearly always in one leaf, and uniqueness is decided
//! under its latch. If a separator does run through the key, everyone who inserts that key takes the tree's `shape`
//! latch instead, which also keeps that separator in place.

use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::{Need, Op, Page, PageMut};

use super::node::{self, MAX_KEY, Mark};
use super::{BTree, Bytes, Fences};
use crate::heap::Table;
use crate::ids::RowId;
use crate::lock::Patience;
use crate::serial::Part;
use crate::status::Status;
use crate::txn::Txn;
use crate::undo::{Change, Undo};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Uniqueness {
    Unique,
    Duplicates,
}

/// What stands in a key's way.
enum Rival {
    Live(RowId),
    /// The session has been marked as waiting for whoever decides.
    Undecided,
}

pub(super) fn check_length(key: &[u8]) -> Result<()> {
    if key.len() <= MAX_KEY {
        return Ok(());
    }
    Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, format!("index row size {} exceeds maximum {MAX_KEY}", key.len()))
        .hint("Consider a function index of an MD5 hash of the value."))
}

fn entry_for(key: &[u8], row: RowId) -> Bytes {
    let mut entry = Bytes::from_slice(key);
    entry.extend_from_slice(&row.to_bytes());
    entry
}

/// Whether entries with the key can lie beyond a leaf that was found by that key.
pub(super) fn runs_through(fences: &Fences, key: &[u8]) -> bool {
    fences.upper().is_some_and(|upper| upper.starts_with(key))
}

impl<'k> BTree<'k> {
    /// Returns the live row that has the key, if it must be unique, and then inserts nothing.
    pub fn insert(
        self,
        txn: &mut Txn,
        table: &Table,
        key: &[u8],
        row: RowId,
        uniqueness: Uniqueness,
    ) -> Result<Option<RowId>> {
        check_length(key)?;
        self.kernel.make_room(Need::Ordinary)?;
        let entry = entry_for(key, row);
        let rival = match uniqueness {
            Uniqueness::Duplicates => self.set(txn, &entry, Presence::Live).map(|()| None)?,
            Uniqueness::Unique => self.decide(txn, |txn| self.insert_unique(txn, table, &entry))?,
        };
        // Even for a duplicate: one who first checked that the key was free is told to retry, not that it is taken.
        txn.record_write(self.kernel, self.tree.space.id(), Part::Entry(&entry))?;
        Ok(rival)
    }

    pub fn delete(self, txn: &mut Txn, key: &[u8], row: RowId) -> Result<()> {
        self.kernel.make_room(Need::Ordinary)?;
        let entry = entry_for(key, row);
        self.set(txn, &entry, Presence::Deleted)?;
        txn.record_write(self.kernel, self.tree.space.id(), Part::Entry(&entry))
    }

    pub fn find_live(self, txn: &mut Txn, table: &Table, key: &[u8]) -> Result<Option<RowId>> {
        self.decide(txn, |txn| self.find_rival(txn, table, key, RowId::NONE))
    }

    fn decide(self, txn: &mut Txn, attempt: impl Fn(&mut Txn) -> Result<Option<Rival>>) -> Result<Option<RowId>> {
        let mut patience = Patience::new(txn.locks.timeouts);
        loop {
            match attempt(txn)? {
                None => return Ok(None),
                Some(Rival::Live(row)) => return Ok(Some(row)),
                Some(Rival::Undecided) => self.kernel.waits().park(&txn.slot, &mut patience)?,
            }
        }
    }

    fn insert_unique(self, txn: &mut Txn, table: &Table, entry: &[u8]) -> Result<Option<Rival>> {
        let (key, row) = node::key_and_row(entry);
        let mut shape = None;
        loop {
            let mut fences = Fences::default();
            let leaf = self.write_at(0, key, &mut fences)?;
            if runs_through(&fences, key) {
                drop(leaf);
                if shape.is_none() {
                    // Look again: the separator may go before we have the latch.
                    shape = Some(self.tree.shape.lock());
                    continue;
                }
                return match self.find_rival(txn, table, key, row)? {
                    None => self.set(txn, entry, Presence::Live).map(|()| None),
                    rival => Ok(rival),
                };
            }
            if let Some(rival) = self.rival_in(txn, table, leaf.page(), key, row)? {
                return Ok(Some(rival));
            }
            if self.set_in(txn, leaf, entry, Presence::Live)? {
                return Ok(None);
            }
        }
    }

    fn find_rival(self, txn: &Txn, table: &Table, key: &[u8], own_row: RowId) -> Result<Option<Rival>> {
        let mut from = Bytes::from_slice(key);
        loop {
            let mut fences = Fences::default();
            let leaf = self.read_leaf(|separator| *separator <= *from, &mut fences)?;
            let rival = self.rival_in(txn, table, leaf.page(), key, own_row)?;
            match fences.upper.filter(|upper| rival.is_none() && upper.starts_with(key)) {
                Some(upper) => from = upper,
                None => return Ok(rival),
            }
        }
    }

    fn rival_in(self, txn: &Txn, table: &Table, leaf: Page<'_>, key: &[u8], own_row: RowId) -> Result<Option<Rival>> {
        for item in (node::position(leaf, key)..leaf.slots()).map(|slot| leaf.item(slot)) {
            let ((found, row), mark) = (node::key_and_row(node::entry(item)), Mark::of(item));
            if found != key {
                break;
            }
            if matches!(self.kernel.rely_on(mark.stamp(), &txn.slot), Status::Running(slot) if slot != txn.slot.id) {
                self.kernel.waits().await_txn(&txn.slot, mark.stamp());
                return Ok(Some(Rival::Undecided));
            }
            if !mark.is_deleted() && row != own_row {
                // A writer changes the row before its entries, and cannot get to this one while we have the leaf.
                return Ok(Some(if table.await_writer(txn, row)? { Rival::Undecided } else { Rival::Live(row) }));
            }
        }
        Ok(None)
    }

    fn set(self, txn: &mut Txn, entry: &[u8], presence: Presence) -> Result<()> {
        while !self.set_in(txn, self.write_at(0, entry, &mut Fences::default())?, entry, presence)? {}
        Ok(())
    }

    /// False if the leaf had to be split first. An entry that is already as wanted is left alone, since an index that is
    /// being filled beside writers gets some entries twice, and lacks others.
    fn set_in(self, txn: &mut Txn, mut leaf: PageMut<'k>, entry: &[u8], presence: Presence) -> Result<bool> {
        let (space, deleted) = (&self.tree.space, presence == Presence::Deleted);
        let slot = node::position(leaf.page(), entry);
        let old = Some(leaf.page().item(slot)).filter(|item| node::entry(item) == entry).map(Mark::of);
        if old.is_none_or(Mark::is_deleted) == deleted {
            return Ok(true);
        }
        let mark = Mark::new(txn.assign_id(self.kernel), old).deleted(deleted);
        let mut item = Bytes::from_slice(entry);
        item.extend_from_slice(mark.as_bytes());
        let old_mark = old.as_ref().map(Mark::as_bytes);
        let (op, change, fits) = match old_mark {
            None => {
                let fits = leaf.page().has_room_for(item.len());
                (Op::Insert { slot, item: &item }, Change::EntriesAdded { first: entry, last: &[] }, fits)
            }
            Some(old) => {
                let op = Op::Splice { slot, at: entry.len() as u16, removed: old.len() as u16, bytes: mark.as_bytes() };
                (
                    op,
                    Change::EntryChanged { entry, mark: old },
                    mark.as_bytes().len() <= old.len() + leaf.page().free_bytes(),
                )
            }
        };
        if !fits {
            drop(leaf);
            return self.split(0, entry, item.len()).map(|()| false);
        }
        let undo = Undo::new(space.id(), change).with_garbage(deleted);
        txn.prepare(self.kernel, space.persistence(), &undo)?.apply(&mut leaf, &[op]);
        Ok(true)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Live,
    Deleted,
}
