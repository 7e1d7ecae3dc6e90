//! B-trees of (key, row id), in byte order.
//!
//! Entries have no versions. An update that changes a key adds an entry and marks the old one deleted, and purge removes
//! that later. Each entry is stamped by the last transaction to touch it. A reader that sees that transaction knows the
//! entry's worth from the mark alone; any other fetches the row, and checks the key of the version that it sees.
//!
//! Descents couple latches from the root, which is always the first page. There are no sibling links: a scan remembers
//! the separator that bounds its leaf, and descends to it again. So a split changes three pages, in one record, and no
//! tree is ever half-split.

mod build;
mod check;
mod cleanup;
mod merge;
mod node;
mod pack;
mod scan;
mod shape;
mod write;

use smallvec::SmallVec;
use spatedb_error::{Error, Result, SqlState};
use spatedb_storage::{Page, PageMut, PageRef};

pub use build::Sorted;
pub use node::MAX_KEY;
pub use pack::{Duplicate, Packed, Packer};
pub use scan::{Cursor, Direction, IndexEntry};
pub use write::Uniqueness;

use crate::kernel::{FIRST_PAGE as ROOT, Kernel};
use crate::objects::Tree;

/// An entry, a separator or a bound.
type Bytes = SmallVec<[u8; 64]>;

#[derive(Clone, Copy)]
pub struct BTree<'k> {
    pub kernel: &'k Kernel,
    pub tree: &'k Tree,
}

/// The separators on each side of the page that a descent reached. While that page is latched its range can only widen.
#[derive(Default)]
struct Fences {
    lower: Option<Bytes>,
    upper: Option<Bytes>,
}

impl Fences {
    #[inline]
    fn narrow(&mut self, inner: Page<'_>, slot: u16) {
        if slot > 0 {
            self.lower = Some(Bytes::from_slice(node::separator(inner.item(slot))));
        }
        if slot + 1 < inner.slots() {
            self.upper = Some(Bytes::from_slice(node::separator(inner.item(slot + 1))));
        }
    }

    fn upper(&self) -> Option<&[u8]> {
        self.upper.as_deref()
    }
}

/// Where a descent stopped.
enum Reached<'k> {
    /// The root is no higher than the level wanted.
    Root(PageRef<'k>),
    /// The page wanted, and its parent, which keeps it from being split or removed until it is latched.
    Below(PageRef<'k>, u32),
}

impl<'k> BTree<'k> {
    fn damaged(self, what: impl std::fmt::Display) -> Error {
        Error::new(SqlState::INDEX_CORRUPTED, format!("{what} in the index in storage {}", self.tree.space.id().0))
    }

    #[inline]
    fn read(self, page: u32) -> Result<PageRef<'k>> {
        self.kernel
            .storage
            .read(&self.tree.space, page)?
            .ok_or_else(|| self.damaged(format_args!("missing page {page}")))
    }

    #[inline]
    fn write(self, page: u32) -> Result<PageMut<'k>> {
        self.kernel
            .storage
            .write(&self.tree.space, page)?
            .ok_or_else(|| self.damaged(format_args!("missing page {page}")))
    }

    /// Follows, at each level, the last separator that `is_passed`.
    #[inline]
    fn descend(self, level: u8, is_passed: impl Fn(&[u8]) -> bool, fences: &mut Fences) -> Result<Reached<'k>> {
        let mut inner = self.read(ROOT)?;
        if inner.page().level() <= level {
            return Ok(Reached::Root(inner));
        }
        loop {
            inner.favour_readers();
            let slot = node::branch(inner.page(), &is_passed);
            fences.narrow(inner.page(), slot);
            let child = node::child(inner.page().item(slot));
            if inner.page().level() == level + 1 {
                return Ok(Reached::Below(inner, child));
            }
            inner = self.read(child)?;
        }
    }

    #[inline]
    fn read_leaf(self, is_passed: impl Fn(&[u8]) -> bool, fences: &mut Fences) -> Result<PageRef<'k>> {
        match self.descend(0, is_passed, fences)? {
            Reached::Root(root) => Ok(root),
            Reached::Below(_parent, leaf) => self.read(leaf),
        }
    }

    /// The page at a level whose range holds `target`, or the root if the tree is not so tall.
    #[inline]
    fn write_at(self, level: u8, target: &[u8], fences: &mut Fences) -> Result<PageMut<'k>> {
        loop {
            match self.descend(level, |separator| node::compare(separator, target).is_le(), fences)? {
                Reached::Below(_parent, page) => return self.write(page),
                Reached::Root(root) => drop(root),
            }
            let root = self.write(ROOT)?;
            if root.page().level() <= level {
                return Ok(root);
            }
        }
    }
}
