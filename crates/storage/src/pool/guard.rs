//! Latched pages.

use std::sync::atomic::Ordering::SeqCst;

use spatedb_os::{ReadGuard, WriteGuard};

use super::Pool;
use super::frame::{Content, DIRTY, DUE, Frame, STALE, WRITING};
use crate::lsn::Lsn;
use crate::page::{Op, Page, PageWriter};
use crate::space::Space;
use crate::store::Stored;

/// A page that nobody can change or evict while this lives.
pub struct PageRef<'a>(pub(super) ReadGuard<'a, Content>);

impl PageRef<'_> {
    #[inline]
    pub fn page(&self) -> Page<'_> {
        Page(&self.0.block)
    }

    /// For a page that is read far more often than it is written: its later readers will not write its latch.
    #[inline]
    pub fn favour_readers(&self) {
        self.0.bias();
    }
}

/// A page that only the holder can read, or pass to [`crate::Storage::change`].
pub struct PageMut<'a> {
    pub(super) pool: &'a Pool,
    pub(super) frame: &'a Frame,
    pub(super) content: WriteGuard<'a, Content>,
    /// The frame holds no page, though it has one's name. It is freed unless that changes.
    pub(super) blank: bool,
}

impl PageMut<'_> {
    #[inline]
    pub fn page(&self) -> Page<'_> {
        debug_assert!(!self.blank);
        Page(&self.content.block)
    }

    #[inline]
    pub fn number(&self) -> u32 {
        self.content.page
    }

    #[inline]
    pub(crate) fn space(&self) -> &Space {
        self.content.space.as_deref().expect("a latched page has a space")
    }

    /// Changes the page in memory. A discard takes effect in [`Self::finish`].
    #[inline]
    pub(crate) fn apply(&mut self, op: Op<'_>) {
        if !self.frame.has(DIRTY) && self.frame.set(DIRTY) & DIRTY == 0 {
            self.pool.store.count_dirty(1);
        }
        assert!(!self.blank || matches!(op, Op::Init { .. } | Op::Image { .. } | Op::Discard), "no page to change");
        PageWriter(&mut self.content.block).apply(op);
        self.blank = matches!(op, Op::Discard);
    }

    /// Ends a change whose record has its position. Only now may a checkpoint find a discarded page gone.
    #[inline]
    pub(crate) fn finish(&mut self, end: Lsn) {
        if self.blank { self.discard() } else { PageWriter(&mut self.content.block).set_lsn(end) }
    }

    /// Makes the page absent, in the pool and in the map.
    pub(crate) fn discard(&mut self) {
        self.blank = true;
        let (frame, space, page) = (self.frame, self.space(), self.number());
        // A write that ends between these two loads has stored its place first.
        if frame.has(WRITING) || space.stored(page).exists() {
            self.pool.store.with_slots(|slots| {
                if frame.has(WRITING) {
                    frame.set(STALE);
                }
                if let Some(left) = space.relocate(page, Stored::NOWHERE) {
                    slots.release(left);
                }
            });
        }
        // Last: until the map has forgotten the page, a checkpoint must wait for this frame.
        if frame.clear(DIRTY | DUE) & DIRTY != 0 {
            self.pool.store.count_dirty(-1);
        }
    }
}

impl Drop for PageMut<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.blank {
            if let Some(space) = self.content.space.take() {
                space.whereabouts(self.content.page).frame.store(0, SeqCst);
            }
            self.pool.free_frame(self.frame);
        }
    }
}
