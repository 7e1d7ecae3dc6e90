//! Packing sorted entries into leaves. It needs no transaction and no tree, so any thread can do it.

use spatedb_error::{Error, Result};
use spatedb_storage::{PAGE_SIZE, PageRun};

use super::node::{self, Mark};
use super::write::{Uniqueness, check_length};
use crate::ids::{RowId, TxnId};

const RUN_PAGES: u32 = 128;
/// Left free in each page, so that the first few inserts do not split them all.
const SLACK_BYTES: usize = PAGE_SIZE / 10;

pub struct Duplicate {
    pub key: Vec<u8>,
    pub row: RowId,
}

pub(super) fn note_duplicate(lowest: &mut Option<Duplicate>, key: &[u8], row: RowId) {
    if lowest.as_ref().is_none_or(|lowest| row < lowest.row) {
        *lowest = Some(Duplicate { key: key.to_vec(), row });
    }
}

/// Consecutive pages of one level that have no numbers yet, each with its separator.
#[derive(Default)]
pub struct Packed {
    pub(super) run: PageRun,
    pub(super) separators: Vec<Vec<u8>>,
}

impl Packed {
    /// Room for an item, unless it should begin another page.
    #[inline]
    pub(super) fn append(&mut self, length: usize) -> Option<&mut [u8]> {
        self.run.last_mut().filter(|page| page.page().has_room_for(length + SLACK_BYTES))?.into_appended(length)
    }

    /// Begins a page with room for an item.
    pub(super) fn append_on_new_page(&mut self, level: u8, separator: &[u8], length: usize) -> &mut [u8] {
        self.separators.push(separator.to_vec());
        self.run.add(level).into_appended(length).expect("any item fits an empty page")
    }

    pub(super) fn is_full(&self) -> bool {
        self.run.count() == RUN_PAGES
    }

    #[inline(always)]
    fn last_item(&self) -> &[u8] {
        let last = self.run.pages().next_back().and_then(|page| Some(page.item(page.slots().checked_sub(1)?)));
        last.unwrap_or_default()
    }
}

pub struct Packer {
    /// For entries that may have duplicates, and for those that may not.
    marks: [Mark; 2],
    pub(super) leaves: Packed,
    /// The key's length and the row of the last item in `leaves`.
    last: Option<(usize, RowId)>,
    /// An emptied batch, to go on with.
    pub(super) spare: Option<Packed>,
    pub(super) duplicate: Option<Duplicate>,
}

impl Packer {
    pub(super) fn new(stamp: TxnId) -> Self {
        let marks = [false, true].map(|is_unique| Mark::new(stamp, None).unique(is_unique));
        Self { marks, leaves: Packed::default(), last: None, spare: None, duplicate: None }
    }

    /// Entries come in order of key and then row. Returns a batch of leaves whenever one is complete.
    #[inline]
    pub fn push(&mut self, key: &[u8], row: RowId, uniqueness: Uniqueness) -> Result<Option<Packed>> {
        check_length(key)?;
        let is_unique = uniqueness == Uniqueness::Unique;
        if let Some((last_length, last_row)) = self.last {
            let order = key.cmp(&self.leaves.last_item()[..last_length]);
            if order.then(row.cmp(&last_row)).is_le() {
                return Err(Error::internal("index entries are out of order"));
            }
            if is_unique && order.is_eq() {
                note_duplicate(&mut self.duplicate, key, row);
                return Ok(None);
            }
        }
        self.last = Some((key.len(), row));
        let (row, mark) = (row.to_bytes(), self.marks[usize::from(is_unique)].as_bytes());
        let length = key.len() + row.len() + mark.len();
        let fill = |item: &mut [u8]| {
            let (item_key, rest) = item.split_at_mut(key.len());
            let (item_row, item_mark) = rest.split_at_mut(row.len());
            item_key.copy_from_slice(key);
            item_row.copy_from_slice(&row);
            match (item_mark, mark) {
                // A build's marks are one byte, and not worth a call.
                ([only], [byte]) => *only = *byte,
                (item_mark, _) => item_mark.copy_from_slice(mark),
            }
        };
        if let Some(item) = self.leaves.append(length) {
            fill(item);
            return Ok(None);
        }
        let entry = [key, &row].concat();
        let separator = node::separator_between(node::entry(self.leaves.last_item()), &entry);
        let is_full = self.leaves.is_full();
        let complete = is_full.then(|| std::mem::replace(&mut self.leaves, self.spare.take().unwrap_or_default()));
        fill(self.leaves.append_on_new_page(0, separator, length));
        Ok(complete)
    }

    /// Takes back a batch that has been inserted, for its memory.
    pub fn recycle(&mut self, emptied: Packed) {
        self.spare = Some(emptied);
    }
}
