//! Undo records: how to take a change back, which is also how to find a row's older version.
//!
//! They are items in the pages of an undo space, which live in the buffer pool like any other: a short transaction's
//! are discarded before they are ever written, and a huge one's spill. A session appends to a page of its own. A
//! record is never changed, not even by a rollback, and stays until every snapshot is newer than its transaction's end.
//! So a reader may copy a row, let go of its page, and follow its undo at leisure.
//!
//! Each record links to the one before it in its transaction. Changes to unlogged spaces have a chain of their own,
//! in an unlogged undo space, so recovery never follows a link into what a crash has emptied.

use std::ops::Range;

use spatedb_error::{Error, Result};
use spatedb_storage::codec::{Decoder, Encoder, malformed};
use spatedb_storage::{Persistence, StorageId};

use crate::ids::{Command, RowId, UndoPtr};
use crate::kernel::Kernel;

/// Replaces `removed` bytes, starting `at` bytes into an item, by `bytes`.
#[derive(Clone, Copy, Default)]
pub struct Delta<'a> {
    pub at: u16,
    pub removed: u16,
    pub bytes: &'a [u8],
}

#[derive(Clone)]
pub enum Change<'a> {
    RowInserted(RowId),
    /// An update or a delete. The header and the delta give the item that it replaced.
    RowChanged {
        row: RowId,
        command: Command,
        header: &'a [u8],
        delta: Delta<'a>,
    },
    /// Pages that hold only the transaction's rows.
    PagesLoaded(Range<u32>),
    /// The index entries from `first` to `last` that carry the transaction's stamp. An empty `last` stands for `first`,
    /// and an empty `first` for the whole tree.
    EntriesAdded {
        first: &'a [u8],
        last: &'a [u8],
    },
    /// An index entry was deleted or revived, and had this mark before.
    EntryChanged {
        entry: &'a [u8],
        mark: &'a [u8],
    },
    /// Pages of a tree that is being built apart. If the tree is installed, later records link past this one. If not,
    /// the pages are discarded, whichever way the transaction ends.
    Scaffold(Range<u32>),
    /// An index is complete. There is nothing to undo, but its link may pass over scaffolding.
    Installed,
    Created,
    Dropped,
}

#[derive(Clone)]
pub struct Undo<'a> {
    pub space: StorageId,
    pub change: Change<'a>,
    /// Whether purge has anything to do about it after a commit.
    pub leaves_garbage: bool,
}

/// A record's first byte is its kind, with these.
mod flag {
    pub const KIND: u8 = 0x0f;
    pub const GARBAGE: u8 = 0x10;
    /// The previous record is in the previous slot.
    pub const ADJACENT: u8 = 0x20;
    /// The previous record's place follows. With neither flag there is none.
    pub const LINKED: u8 = 0x40;
}

/// The most that a link adds to a record.
pub const LINK_BYTES: usize = 8;

impl<'a> Undo<'a> {
    pub fn new(space: StorageId, change: Change<'a>) -> Self {
        Self { space, change, leaves_garbage: false }
    }

    pub fn with_garbage(self, leaves_garbage: bool) -> Self {
        Self { leaves_garbage, ..self }
    }

    /// Encodes all but the link, which depends on where the record goes.
    #[inline]
    pub fn encode(&self, out: &mut Encoder) {
        out.byte(0).number(self.space.0);
        let (kind, _) = match self.change {
            Change::RowInserted(row) => (1, row.encode(out)),
            Change::RowChanged { row, command, header, delta } => {
                row.encode(out).number(command.0).counted(header);
                (2, out.number(delta.at).number(delta.removed).counted(delta.bytes))
            }
            Change::PagesLoaded(ref pages) => (3, out.number(pages.start).number(pages.end)),
            Change::EntriesAdded { first, last } => (4, out.counted(first).counted(last)),
            Change::EntryChanged { entry, mark } => (5, out.counted(entry).counted(mark)),
            Change::Scaffold(ref pages) => (6, out.number(pages.start).number(pages.end)),
            Change::Installed => (7, &mut *out),
            Change::Created => (8, &mut *out),
            Change::Dropped => (9, &mut *out),
        };
        out[0] = kind | if self.leaves_garbage { flag::GARBAGE } else { 0 };
    }

    #[inline]
    pub fn add_link(out: &mut Encoder, place: UndoPtr, previous: UndoPtr) {
        if previous.0.page == place.0.page && previous.0.slot + 1 == place.0.slot {
            out[0] |= flag::ADJACENT;
        } else if previous != UndoPtr::NONE {
            previous.0.encode(out)[0] |= flag::LINKED;
        }
    }

    /// Returns the record and the place of the one before it.
    pub fn decode(bytes: &'a [u8], place: UndoPtr) -> Result<(Self, UndoPtr)> {
        let input = &mut Decoder(bytes);
        let (flags, space) = (input.byte()?, StorageId(input.number()?));
        let change = match flags & flag::KIND {
            1 => Change::RowInserted(RowId::decode(input)?),
            2 => Change::RowChanged {
                row: RowId::decode(input)?,
                command: Command(input.number()?),
                header: input.counted()?,
                delta: Delta { at: input.number()?, removed: input.number()?, bytes: input.counted()? },
            },
            3 => Change::PagesLoaded(input.number()?..input.number()?),
            4 => Change::EntriesAdded { first: input.counted()?, last: input.counted()? },
            5 => Change::EntryChanged { entry: input.counted()?, mark: input.counted()? },
            6 => Change::Scaffold(input.number()?..input.number()?),
            7 => Change::Installed,
            8 => Change::Created,
            9 => Change::Dropped,
            _ => return Err(malformed()),
        };
        let previous = match flags & (flag::ADJACENT | flag::LINKED) {
            0 => RowId::NONE,
            flag::ADJACENT => RowId { slot: place.0.slot.checked_sub(1).ok_or_else(malformed)?, ..place.0 },
            _ => RowId::decode(input)?,
        };
        Ok((Self { space, change, leaves_garbage: flags & flag::GARBAGE != 0 }, UndoPtr(previous)))
    }
}

impl Kernel {
    /// Calls `action` on a record's bytes, with its page latched.
    #[inline]
    pub fn read_undo<R>(
        &self,
        chain: Persistence,
        place: UndoPtr,
        action: impl FnOnce(&[u8]) -> Result<R>,
    ) -> Result<R> {
        let RowId { page, slot } = place.0;
        let latched = self.storage.read(&self.undo[chain as usize], page)?;
        match latched.as_ref().map(|latched| latched.page().item(slot)) {
            Some(bytes @ [_, ..]) => action(bytes),
            _ => Err(Error::corrupt(format!("record {slot} of undo page {page} is missing"))),
        }
    }

    /// Copies a record out, so that other pages can be latched while it is used.
    pub fn copy_undo<'b>(
        &self,
        chain: Persistence,
        place: UndoPtr,
        into: &'b mut Vec<u8>,
    ) -> Result<(Undo<'b>, UndoPtr)> {
        self.read_undo(chain, place, |bytes| {
            bytes.clone_into(into);
            Ok(())
        })?;
        Undo::decode(into, place)
    }
}
