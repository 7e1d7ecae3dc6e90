//! A frame of the pool: room for one page, its latch and its state.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use spatedb_os::sync::atomic::AtomicU8;
use spatedb_os::{Block, PageLatch};

use crate::space::Space;

/// Newer than its stored copy. Set under the exclusive latch *before* the change's record is given a position, so a
/// checkpoint that starts later cannot miss it.
pub const DIRTY: u8 = 1;
/// A copy is on its way to disk. The frame is not evicted meanwhile, or a reader could fetch the older copy.
pub const WRITING: u8 = 2;
/// The page was discarded during that write, which must therefore not be entered in the map.
pub const STALE: u8 = 4;
/// The running checkpoint needs it written.
pub const DUE: u8 = 8;
/// Used since the clock hand last passed.
pub const REFERENCED: u8 = 16;

/// One cache line, so that neighbours' latches do not share one.
#[repr(align(64))]
pub struct Frame {
    pub number: u32,
    flags: AtomicU8,
    pub latch: PageLatch<Content>,
}

pub struct Content {
    /// `None` while the frame is free.
    pub space: Option<Arc<Space>>,
    pub page: u32,
    pub block: Block,
}

impl Content {
    #[inline]
    pub fn is(&self, space: &Space, page: u32) -> bool {
        self.page == page && self.space.as_deref().is_some_and(|own| std::ptr::eq(own, space))
    }
}

impl Frame {
    pub fn new(number: u32, block: Block) -> Self {
        Self { number, flags: AtomicU8::new(0), latch: PageLatch::new(Content { space: None, page: 0, block }) }
    }

    /// Whether any of these flags is set.
    #[inline]
    pub fn has(&self, flags: u8) -> bool {
        self.flags.load(SeqCst) & flags != 0
    }

    /// Returns the flags as they were.
    #[inline]
    pub fn set(&self, flags: u8) -> u8 {
        self.flags.fetch_or(flags, SeqCst)
    }

    /// Returns the flags as they were.
    #[inline]
    pub fn clear(&self, flags: u8) -> u8 {
        self.flags.fetch_and(!flags, SeqCst)
    }

    #[inline]
    pub fn touch(&self) {
        if self.flags.load(Relaxed) & REFERENCED == 0 {
            self.set(REFERENCED);
        }
    }
}
