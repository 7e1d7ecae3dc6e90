//! The slotted page, and the operations that are the only way to change one.
//!
//! ```text
//!  0      8       10      12     14      16
//!  | LSN  | slots | upper | used | level | offset, length | ... ->    free    <- ... | item | item |
//! ```
//!
//! Fields are little-endian. Items lie between `upper` and the end, `used` bytes of them live. A slot of length zero is
//! empty. The checksum is in the page map, so it also catches a write that went astray or never happened.

use std::ops::Range;

use crate::lsn::Lsn;

pub const PAGE_SIZE: usize = spatedb_os::BLOCK_BYTES;
/// What an item costs beyond its bytes.
pub const SLOT_BYTES: usize = 4;
pub const MAX_ITEM: usize = PAGE_SIZE - HEADER - SLOT_BYTES;

const SLOTS: usize = 8;
const UPPER: usize = 10;
const USED: usize = 12;
const LEVEL: usize = 14;
const HEADER: usize = 16;

pub type PageBytes = [u8; PAGE_SIZE];

/// A change to one page. The caller makes sure that it fits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Op<'a> {
    /// Makes the page empty, whatever it was.
    Init { level: u8 },
    /// Replaces the page by one that has these bytes on each side of its free space.
    Image { front: &'a [u8], back: &'a [u8] },
    /// Adds an item, moving later slots up.
    Insert { slot: u16, item: &'a [u8] },
    /// Removes an item, moving later slots down.
    Remove { slot: u16 },
    /// Sets a slot, adding empty ones before it if need be.
    Put { slot: u16, item: &'a [u8] },
    /// Empties a slot, and drops the empty slots at the end.
    Clear { slot: u16 },
    /// Replaces `removed` bytes of an item, starting `at` bytes in.
    Splice { slot: u16, at: u16, removed: u16, bytes: &'a [u8] },
    /// Drops all but the first slots.
    Truncate { slots: u16 },
    /// Makes the page absent.
    Discard,
}

#[derive(Clone, Copy)]
pub struct Page<'a>(pub &'a PageBytes);

impl<'a> Page<'a> {
    #[inline]
    fn field(self, at: usize) -> usize {
        usize::from(u16::from_le_bytes([self.0[at], self.0[at + 1]]))
    }

    /// The end of the last record that changed the page.
    #[inline]
    pub fn lsn(self) -> Lsn {
        Lsn(u64::from_le_bytes(std::array::from_fn(|at| self.0[at])))
    }

    /// The client's byte: a B-tree node's height.
    #[inline]
    pub fn level(self) -> u8 {
        self.0[LEVEL]
    }

    #[inline]
    pub fn slots(self) -> u16 {
        self.field(SLOTS) as u16
    }

    #[inline]
    fn place(self, slot: u16) -> Range<usize> {
        let at = directory_end(slot);
        let offset = self.field(at);
        offset..offset + self.field(at + 2)
    }

    /// Empty if the slot is, or is past the last.
    #[inline]
    pub fn item(self, slot: u16) -> &'a [u8] {
        if slot < self.slots() { &self.0[self.place(slot)] } else { &[] }
    }

    #[inline]
    pub fn free_bytes(self) -> usize {
        PAGE_SIZE - directory_end(self.slots()) - self.field(USED)
    }

    /// Whether a new slot with so long an item fits.
    #[inline]
    pub fn has_room_for(self, length: usize) -> bool {
        length + SLOT_BYTES <= self.free_bytes()
    }

    /// The operation that makes another page equal to this one.
    pub fn image(self) -> Op<'a> {
        Op::Image { front: &self.0[SLOTS..directory_end(self.slots())], back: &self.0[self.field(UPPER)..] }
    }

    /// Copies what matters of the page.
    #[inline]
    pub fn copy_to(self, into: &mut PageBytes) {
        for part in [0..directory_end(self.slots()), self.field(UPPER)..PAGE_SIZE] {
            into[part.clone()].copy_from_slice(&self.0[part]);
        }
    }
}

#[inline]
fn directory_end(slots: u16) -> usize {
    HEADER + SLOT_BYTES * usize::from(slots)
}

/// Changes a page without logging. Pages in the pool are changed through [`crate::Storage::change`] instead.
pub struct PageWriter<'a>(pub &'a mut PageBytes);

impl<'a> PageWriter<'a> {
    #[inline]
    pub fn page(&self) -> Page<'_> {
        Page(self.0)
    }

    #[inline]
    fn set(&mut self, at: usize, value: usize) {
        self.0[at..at + 2].copy_from_slice(&(value as u16).to_le_bytes());
    }

    #[inline]
    fn set_place(&mut self, slot: u16, offset: usize, length: usize) {
        self.set(directory_end(slot), offset);
        self.set(directory_end(slot) + 2, length);
    }

    #[inline]
    pub(crate) fn set_lsn(&mut self, lsn: Lsn) {
        self.0[..SLOTS].copy_from_slice(&lsn.0.to_le_bytes());
    }

    /// Zeroes the free space, so that no other page's bytes go to disk with this one.
    pub(crate) fn scrub(&mut self) {
        let free = directory_end(self.page().slots())..self.page().field(UPPER);
        self.0[free].fill(0);
    }

    pub fn init(&mut self, level: u8) {
        self.0[..HEADER].fill(0);
        self.set(UPPER, PAGE_SIZE);
        self.0[LEVEL] = level;
    }

    /// Adds a last slot to a page that has only been appended to, and returns its bytes to fill. `None` if it is full.
    #[inline]
    pub fn append(&mut self, length: usize) -> Option<&mut [u8]> {
        PageWriter(self.0).into_appended(length)
    }

    /// The same, for as long as the page is borrowed.
    #[inline]
    pub fn into_appended(mut self, length: usize) -> Option<&'a mut [u8]> {
        let slot = self.page().slots();
        let offset =
            self.page().field(UPPER).checked_sub(length).filter(|offset| *offset >= directory_end(slot + 1))?;
        self.set(SLOTS, usize::from(slot) + 1);
        self.set(UPPER, offset);
        self.set(USED, PAGE_SIZE - offset);
        self.set_place(slot, offset, length);
        Some(&mut self.0[offset..offset + length])
    }

    pub(crate) fn apply(&mut self, op: Op<'_>) {
        let slots = self.page().slots();
        match op {
            Op::Init { level } => self.init(level),
            Op::Image { front, back } => {
                self.0[SLOTS..SLOTS + front.len()].copy_from_slice(front);
                self.0[PAGE_SIZE - back.len()..].copy_from_slice(back);
            }
            Op::Insert { slot, item } => {
                self.add_slots(slots + 1);
                self.0.copy_within(directory_end(slot)..directory_end(slots), directory_end(slot + 1));
                self.fill(slot, item);
            }
            Op::Remove { slot } => {
                self.vacate(slot);
                self.0.copy_within(directory_end(slot + 1)..directory_end(slots), directory_end(slot));
                self.set(SLOTS, usize::from(slots) - 1);
            }
            Op::Put { slot, item } => self.put(slot, item),
            Op::Clear { slot } => {
                self.vacate(slot);
                let last = (0..slots).rfind(|slot| !self.page().place(*slot).is_empty());
                self.set(SLOTS, last.map_or(0, |slot| usize::from(slot) + 1));
            }
            Op::Splice { slot, at, removed, bytes } => self.splice(slot, at.into()..usize::from(at + removed), bytes),
            Op::Truncate { slots: kept } => {
                (kept..slots).for_each(|slot| self.vacate(slot));
                self.set(SLOTS, kept.into());
            }
            Op::Discard => self.init(0),
        }
    }

    fn put(&mut self, slot: u16, item: &[u8]) {
        if slot >= self.page().slots() {
            self.add_slots(slot + 1);
        }
        let place = self.page().place(slot);
        if place.len() == item.len() {
            self.0[place].copy_from_slice(item);
        } else {
            self.vacate(slot);
            self.fill(slot, item);
        }
    }

    fn splice(&mut self, slot: u16, removed: Range<usize>, bytes: &[u8]) {
        assert!(slot < self.page().slots(), "no such slot");
        let place = self.page().place(slot);
        let item = &mut self.0[place];
        if removed.len() == bytes.len() {
            item[removed].copy_from_slice(bytes);
        } else {
            let spliced = [&item[..removed.start], bytes, &item[removed.end..]].concat();
            self.put(slot, &spliced);
        }
    }

    fn add_slots(&mut self, total: u16) {
        let added = directory_end(self.page().slots())..directory_end(total);
        self.gather_free(added.len());
        self.0[added].fill(0);
        self.set(SLOTS, total.into());
    }

    fn vacate(&mut self, slot: u16) {
        assert!(slot < self.page().slots(), "no such slot");
        self.set(USED, self.page().field(USED) - self.page().place(slot).len());
        self.set_place(slot, 0, 0);
    }

    /// Stores an item for a slot that owns no bytes.
    fn fill(&mut self, slot: u16, item: &[u8]) {
        self.set_place(slot, 0, 0);
        self.gather_free(item.len());
        let offset = self.page().field(UPPER) - item.len();
        self.0[offset..offset + item.len()].copy_from_slice(item);
        self.set(UPPER, offset);
        self.set(USED, self.page().field(USED) + item.len());
        self.set_place(slot, offset, item.len());
    }

    /// Makes at least `length` free bytes contiguous.
    #[inline]
    fn gather_free(&mut self, length: usize) {
        if self.page().field(UPPER) - directory_end(self.page().slots()) < length {
            assert!(self.page().free_bytes() >= length, "the change does not fit its page");
            self.compact();
        }
    }

    #[inline(never)]
    fn compact(&mut self) {
        let before = *self.0;
        let mut upper = PAGE_SIZE;
        for slot in 0..Page(&before).slots() {
            let item = Page(&before).item(slot);
            upper -= item.len();
            self.0[upper..upper + item.len()].copy_from_slice(item);
            self.set_place(slot, upper, item.len());
        }
        self.set(UPPER, upper);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_list_of_items() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut bytes = [0xff; PAGE_SIZE];
        let mut writer = PageWriter(&mut bytes);
        writer.init(3);
        let mut model: Vec<Vec<u8>> = Vec::new();
        for _ in 0..5000 {
            let item = &vec![rng.u8(..); rng.usize(1..400)][..];
            let index = rng.usize(..=model.len());
            let (slot, exists, fits) = (index as u16, index < model.len(), writer.page().has_room_for(item.len()));
            match rng.u8(..9) {
                0..3 if fits => {
                    writer.apply(Op::Insert { slot, item });
                    model.insert(index, item.to_vec());
                }
                3..5 if fits => {
                    writer.apply(Op::Put { slot, item });
                    model.splice(index..model.len().min(index + 1), [item.to_vec()]);
                }
                5 if fits && exists => {
                    let at = rng.usize(..=model[index].len());
                    let removed = rng.usize(..=model[index].len() - at);
                    writer.apply(Op::Splice { slot, at: at as u16, removed: removed as u16, bytes: item });
                    model[index].splice(at..at + removed, item.iter().copied());
                }
                6 if exists => {
                    writer.apply(Op::Remove { slot });
                    model.remove(index);
                }
                7 if exists => {
                    writer.apply(Op::Clear { slot });
                    model[index].clear();
                    while model.pop_if(|item| item.is_empty()).is_some() {}
                }
                8 if rng.u8(..20) == 0 => {
                    writer.apply(Op::Truncate { slots: slot });
                    model.truncate(index);
                }
                _ => continue,
            }
            let mut copy = [0; PAGE_SIZE];
            PageWriter(&mut copy).apply(writer.page().image());
            let page = Page(&copy);
            assert!((0..page.slots()).map(|slot| page.item(slot)).eq(model.iter()));
            let taken: usize = model.iter().map(|item| item.len() + SLOT_BYTES).sum();
            assert_eq!((page.free_bytes(), page.level()), (PAGE_SIZE - HEADER - taken, 3));
        }
    }
}
