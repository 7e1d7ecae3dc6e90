//! Finding the version of a row that a snapshot sees.

use std::ops::Range;

use spatedb_error::Result;
use spatedb_storage::PageReader;
use spatedb_storage::codec::malformed;

use super::Table;
use super::item::{HEADER, Header, Version, flag};
use crate::ids::{Command, RowId};
use crate::serial::Part;
use crate::snapshot::Snapshot;
use crate::status::Status;
use crate::undo::{Change, Undo};

pub struct Row<'a> {
    pub id: RowId,
    pub version: Version,
    pub bytes: &'a [u8],
}

impl Table {
    /// Whether the version is visible on the evidence of its header, which is so of nearly all.
    #[inline]
    fn plainly_sees(&self, snapshot: &Snapshot, header: Header) -> bool {
        if snapshot.own == Some(header.writer) {
            header.origin().is_err_and(|command| command < snapshot.command)
        } else {
            snapshot.sees(&self.kernel, header.writer)
        }
    }

    /// Gives `decide` the command that wrote a version, and if it says so turns `item` into the version before. Returns
    /// the header that `item` then has, or `None` if there is no version before.
    pub(super) fn step_back(
        &self,
        header: Header,
        item: &mut Vec<u8>,
        decide: impl FnOnce(Command) -> bool,
    ) -> Result<Option<Header>> {
        let place = match header.origin() {
            Ok(place) => place,
            Err(command) => return Ok((!decide(command)).then_some(header)),
        };
        self.kernel.read_undo(self.rows.space.persistence(), place, |bytes| {
            let Change::RowChanged { command, header: older, delta, .. } = Undo::decode(bytes, place)?.0.change else {
                return Err(malformed());
            };
            let replaced = usize::from(delta.at)..usize::from(delta.at) + usize::from(delta.removed);
            if older.len() != HEADER || replaced.end > item.len() {
                return Err(malformed());
            }
            if decide(command) {
                item.splice(replaced, delta.bytes.iter().copied());
                item[..HEADER].copy_from_slice(older);
            }
            Ok(Header::read(item))
        })
    }

    /// Turns a copy of an item into the bytes of the version that the snapshot sees, if it sees one.
    #[inline(never)]
    fn rewind(&self, snapshot: &Snapshot, mut header: Header, item: &mut Vec<u8>) -> Result<Option<Version>> {
        let mut seen = self.plainly_sees(snapshot, header);
        while !seen {
            let own = snapshot.own == Some(header.writer);
            if !own {
                snapshot.record_miss(&self.kernel, header.writer)?;
            }
            let older = self.step_back(header, item, |command| {
                seen = own && command < snapshot.command;
                !seen
            })?;
            let Some(older) = older else { return Ok(None) };
            header = older;
            seen = seen || self.plainly_sees(snapshot, header);
        }
        self.finish_read(header, item)
    }

    fn finish_read(&self, header: Header, item: &mut Vec<u8>) -> Result<Option<Version>> {
        if header.has(flag::DELETED) {
            return Ok(None);
        }
        self.unpack(header, item)?;
        Ok(Some(header.version()))
    }

    #[inline]
    pub fn fetch(&self, snapshot: &Snapshot, row: RowId, into: &mut Vec<u8>) -> Result<Option<Version>> {
        snapshot.record_read(self.rows.space.id(), Part::Row(row))?;
        let Some(page) = self.kernel.storage.read(&self.rows.space, row.page)? else { return Ok(None) };
        let item = page.page().item(row.slot);
        let Some(header) = Header::read(item) else { return Ok(None) };
        if !header.has(flag::DELETED | flag::SPILLED) && self.plainly_sees(snapshot, header) {
            header.payload(item).clone_into(into);
            return Ok(Some(header.version()));
        }
        item.clone_into(into);
        drop(page);
        self.rewind(snapshot, header, into)
    }

    /// Steps a copy of an item back past the versions of other open transactions. Its page is still latched, so the
    /// version found is not one that a rollback to a savepoint has since taken back.
    pub(super) fn newest_decided(&self, snapshot: &Snapshot, item: &mut Vec<u8>) -> Result<Option<Header>> {
        let mut current = Header::read(item);
        while let Some(header) = current {
            match self.kernel.rely_on(header.writer, &snapshot.slot) {
                Status::Running(slot) if slot != snapshot.slot.id => {
                    current = self.step_back(header, item, |_| true)?
                }
                _ => break,
            }
        }
        Ok(current)
    }

    /// Returns the version, and whether the snapshot's own command wrote it.
    pub fn fetch_latest(&self, snapshot: &Snapshot, row: RowId, into: &mut Vec<u8>) -> Result<Option<(Version, bool)>> {
        let Some(page) = self.kernel.storage.read(&self.rows.space, row.page)? else { return Ok(None) };
        snapshot.record_read(self.rows.space.id(), Part::Row(row))?;
        page.page().item(row.slot).clone_into(into);
        let Some(header) = self.newest_decided(snapshot, into)? else { return Ok(None) };
        drop(page);
        let mut same_command = false;
        if self.kernel.status.get(header.writer) == Status::Running(snapshot.slot.id) {
            self.step_back(header, into, |command| {
                same_command = command == snapshot.command;
                false
            })?;
        }
        Ok(self.finish_read(header, into)?.map(|version| (version, same_command)))
    }
}

/// A position in a scan.
#[derive(Default)]
pub struct Cursor {
    /// The pages yet to be read.
    pages: Range<u32>,
    reader: PageReader,
    page: u32,
    /// The slots of that page yet to be looked at.
    slots: Range<u16>,
    rebuilt: Vec<u8>,
}

impl Cursor {
    pub fn new(pages: Range<u32>) -> Self {
        Self { pages, ..Self::default() }
    }

    #[inline]
    pub fn next(&mut self, table: &Table, snapshot: &Snapshot) -> Result<Option<Row<'_>>> {
        loop {
            let Some(slot) = self.slots.next() else {
                if self.next_page(table, snapshot)? { continue } else { return Ok(None) }
            };
            let id = RowId { page: self.page, slot };
            let Some(header) = Header::read(self.reader.page().item(slot)) else { continue };
            if !header.has(flag::DELETED | flag::SPILLED) && table.plainly_sees(snapshot, header) {
                return Ok(Some(Row {
                    id,
                    version: header.version(),
                    bytes: header.payload(self.reader.page().item(slot)),
                }));
            }
            self.reader.page().item(slot).clone_into(&mut self.rebuilt);
            if let Some(version) = table.rewind(snapshot, header, &mut self.rebuilt)? {
                return Ok(Some(Row { id, version, bytes: &self.rebuilt }));
            }
        }
    }

    fn next_page(&mut self, table: &Table, snapshot: &Snapshot) -> Result<bool> {
        snapshot.check_interrupts()?;
        snapshot.record_read(table.rows.space.id(), Part::Whole)?;
        // A page added from here on has nothing that the snapshot sees.
        self.pages.end = self.pages.end.min(table.rows.space.end());
        while let Some(page) = self.pages.next() {
            if self.reader.fetch(&table.kernel.storage, &table.rows.space, page, self.pages.end)? {
                (self.page, self.slots) = (page, 0..self.reader.page().slots());
                return Ok(true);
            }
        }
        Ok(false)
    }
}
