//! The names of transactions, rows, undo records and locks.

use spatedb_error::Result;
use spatedb_storage::codec::{Decoder, Encoder};

/// Taken at a transaction's first write. Rows have room for 56 bits: two thousand years at a million a second.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct TxnId(pub u64);

impl TxnId {
    /// Older than every transaction, and so visible to all.
    pub(crate) const ANCIENT: Self = Self(0);
}

/// A row's stable address: its `ctid`. Slots count from zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct RowId {
    pub page: u32,
    pub slot: u16,
}

impl RowId {
    pub(crate) const BYTES: usize = 6;
    /// No page has this number.
    pub(crate) const NONE: Self = Self { page: u32::MAX, slot: 0 };

    /// Big-endian, so the bytes sort as the ids do.
    #[inline]
    pub fn to_bytes(self) -> [u8; 6] {
        let ([a, b, c, d], [e, f]) = (self.page.to_be_bytes(), self.slot.to_be_bytes());
        [a, b, c, d, e, f]
    }

    #[inline]
    pub fn from_bytes([a, b, c, d, e, f]: [u8; 6]) -> Self {
        Self { page: u32::from_be_bytes([a, b, c, d]), slot: u16::from_be_bytes([e, f]) }
    }

    #[inline]
    pub(crate) fn encode(self, out: &mut Encoder) -> &mut Encoder {
        out.number(self.page.wrapping_add(1)).number(self.slot)
    }

    pub(crate) fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        Ok(Self { page: input.number::<u32>()?.wrapping_sub(1), slot: input.number()? })
    }
}

/// The place of a record in an undo space.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct UndoPtr(pub RowId);

impl UndoPtr {
    pub const NONE: Self = Self(RowId::NONE);
}

/// Counts the snapshots that a transaction has taken. A snapshot sees its transaction's writes with lower numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub struct Command(pub u64);

/// A session's place in the engine's list. The next session reuses it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SlotId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum LockTag {
    Relation(u32),
    Object(u64),
    Advisory { database: u32, key: u64, two_keys: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum LockMode {
    AccessShare,
    RowShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    ShareRowExclusive,
    Exclusive,
    AccessExclusive,
}

impl LockMode {
    /// PostgreSQL's name for it.
    pub fn name(self) -> String {
        format!("{self:?}Lock")
    }

    pub(crate) fn conflicts_with(self, other: Self) -> bool {
        // A row for each mode, with the weakest mode in the lowest bit.
        const CONFLICTS: [u8; 8] =
            [0b1000_0000, 0b1100_0000, 0b1111_0000, 0b1111_1000, 0b1110_1100, 0b1111_1100, 0b1111_1110, 0b1111_1111];
        CONFLICTS[self as usize] >> other as u8 & 1 == 1
    }

    /// Weak modes never conflict with each other, nor with any but the strong ones.
    pub(crate) fn is_weak(self) -> bool {
        self <= Self::RowExclusive
    }

    pub(crate) fn is_strong(self) -> bool {
        self >= Self::Share
    }
}

/// Each mode conflicts with all that a weaker one does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum RowLock {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

impl RowLock {
    pub(crate) fn conflicts_with(self, other: Self) -> bool {
        self as u8 + other as u8 >= Self::Update as u8
    }
}
