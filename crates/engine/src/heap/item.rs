//! A row as it lies on its page.
//!
//! ```text
//!  0       1        8      14
//!  | flags | writer | link | payload ... | padding
//! ```
//!
//! `writer` is the transaction that wrote this version. `link` is the undo record that leads to the version before, or,
//! if there is none, the command that inserted the row.
//!
//! An item never shrinks while its writer is open, so that a rollback always fits: a shorter payload is padded, and
//! purge trims it later. Every item has room for a pointer, so that a row that outgrows its page can always move its
//! payload out of line, and keep its id.

use crate::ids::{Command, RowId, RowLock, TxnId, UndoPtr};
use crate::undo::Delta;

pub const HEADER: usize = 14;
const MIN_BODY: usize = RowId::BYTES;

/// The longest row that stays on its page. Longer ones are accepted, and stored out of line whole.
pub const MAX_INLINE_ROW: usize = 8000;

pub mod flag {
    pub const DELETED: u8 = 1;
    /// The row's first version.
    pub const FIRST: u8 = 2;
    /// The payload is the id of a chain in the overflow space.
    pub const SPILLED: u8 = 4;
    /// The item ends with padding, which ends with its length.
    pub const PADDED: u8 = 8;
    /// The writer has changed a key, in this version or an earlier one of its own.
    pub const KEY_CHANGED: u8 = 16;
    pub const UPSERTED: u8 = 32;
}

/// Identifies one version of a row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Version {
    writer: TxnId,
    link: [u8; 6],
    flags: u8,
}

impl Version {
    /// `xmin`.
    pub fn writer(self) -> TxnId {
        self.writer
    }

    /// Whether it was written with [`super::Overwrite::upsert`], which makes `xmax` non-zero.
    pub fn upserted(self) -> bool {
        self.flags & flag::UPSERTED != 0
    }
}

#[derive(Clone, Copy)]
pub struct Header {
    pub flags: u8,
    pub writer: TxnId,
    link: [u8; 6],
}

impl Header {
    pub fn first(writer: TxnId, command: Command, flags: u8) -> Self {
        let [link @ .., _, _] = command.0.to_le_bytes();
        Self { flags: flags | flag::FIRST, writer, link }
    }

    pub fn successor(writer: TxnId, undo: UndoPtr, flags: u8) -> Self {
        Self { flags, writer, link: undo.0.to_bytes() }
    }

    /// `None` for an empty slot.
    #[inline]
    pub fn read(item: &[u8]) -> Option<Self> {
        let (word, rest) = item.split_first_chunk()?;
        Some(Self { flags: word[0], writer: TxnId(u64::from_le_bytes(*word) >> 8), link: *rest.first_chunk()? })
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; HEADER] {
        let mut bytes = [0; HEADER];
        bytes[..8].copy_from_slice(&(self.writer.0 << 8 | u64::from(self.flags)).to_le_bytes());
        bytes[8..].copy_from_slice(&self.link);
        bytes
    }

    #[inline]
    pub fn has(self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub fn version(self) -> Version {
        Version { writer: self.writer, link: self.link, flags: self.flags & (flag::FIRST | flag::UPSERTED) }
    }

    /// Where the version before this one is, or else the command that inserted this one.
    #[inline]
    pub fn origin(self) -> Result<UndoPtr, Command> {
        let [a, b, c, d, e, f] = self.link;
        if self.has(flag::FIRST) {
            Err(Command(u64::from_le_bytes([a, b, c, d, e, f, 0, 0])))
        } else {
            Ok(UndoPtr(RowId::from_bytes(self.link)))
        }
    }

    /// The lock that the writer holds while it is open.
    pub fn lock_mode(self) -> RowLock {
        if self.has(flag::DELETED | flag::KEY_CHANGED) { RowLock::Update } else { RowLock::NoKeyUpdate }
    }

    /// The payload of the item that has this header.
    #[inline]
    pub fn payload(self, item: &[u8]) -> &[u8] {
        let padding = match *item {
            _ if !self.has(flag::PADDED) => 0,
            [.., short @ ..0x80] => usize::from(short),
            [.., low, high] => usize::from(u16::from_le_bytes([low, high & 0x7f])),
            _ => 0,
        };
        item.get(HEADER..item.len().saturating_sub(padding)).unwrap_or_default()
    }
}

/// The length of the shortest item that holds a payload.
#[inline]
pub fn length_for(payload: usize) -> usize {
    HEADER + payload.max(MIN_BODY)
}

/// Fills an item, padding what the payload leaves. Returns the header as written.
#[inline]
pub fn write(item: &mut [u8], mut header: Header, payload: &[u8]) -> Header {
    let (used, padding) = item.split_at_mut(HEADER + payload.len());
    header.flags = header.flags & !flag::PADDED | if padding.is_empty() { 0 } else { flag::PADDED };
    used[..HEADER].copy_from_slice(&header.to_bytes());
    used[HEADER..].copy_from_slice(payload);
    match padding.len() {
        0 => {}
        short @ ..0x80 => padding.fill(short as u8),
        long => {
            padding.fill(0);
            padding[long - 2..].copy_from_slice(&(long as u16 | 0x8000).to_le_bytes());
        }
    }
    header
}

/// The change from one item's body to another's, and the change back.
#[inline]
pub fn deltas<'old, 'new>(old: &'old [u8], new: &'new [u8]) -> (Delta<'new>, Delta<'old>) {
    let same = |(left, right): &(&u8, &u8)| left == right;
    let at = HEADER + old[HEADER..].iter().zip(&new[HEADER..]).take_while(same).count();
    let (old, new) = (&old[at..], &new[at..]);
    let kept = old.iter().rev().zip(new.iter().rev()).take_while(same).count();
    let (old, new) = (&old[..old.len() - kept], &new[..new.len() - kept]);
    let at = at as u16;
    (Delta { at, removed: old.len() as u16, bytes: new }, Delta { at, removed: new.len() as u16, bytes: old })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_padding_gives_the_payload_back() {
        for padding in (0..300).chain([7990]) {
            let mut item = vec![0xee; HEADER + 3 + padding];
            write(&mut item, Header::first(TxnId(1 << 55), Command(9), flag::PADDED), &[0x81; 3]);
            let header = Header::read(&item).unwrap();
            assert_eq!(
                (header.payload(&item), header.writer, header.origin()),
                (&[0x81; 3][..], TxnId(1 << 55), Err(Command(9)))
            );
        }
    }
}
