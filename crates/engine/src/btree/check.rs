//! Verifying a tree's structure.

use spatedb_error::Result;

use super::{BTree, ROOT, node};

impl BTree<'_> {
    /// Checks levels and order throughout, and returns how many pages the tree has. Writers wait meanwhile.
    pub fn verify(self) -> Result<u32> {
        self.verify_page(ROOT, None, &[], None)
    }

    fn verify_page(self, number: u32, level: Option<u8>, lower: &[u8], upper: Option<&[u8]>) -> Result<u32> {
        let latched = self.read(number)?;
        let page = latched.page();
        let is_leaf = page.level() == 0;
        if level.is_some_and(|level| level != page.level()) || !(is_leaf || page.slots() > 0) {
            return Err(self.damaged(format_args!("page {number} at the wrong level")));
        }
        let bound = |slot| match slot {
            _ if slot == page.slots() => upper,
            _ if is_leaf => Some(node::entry(page.item(slot))),
            0 => Some(lower),
            _ => Some(node::separator(page.item(slot))),
        };
        let mut pages = 1;
        for slot in 0..page.slots() {
            let (from, to) = (bound(slot).unwrap_or_default(), bound(slot + 1));
            if from < lower || to.is_some_and(|to| to <= from) {
                return Err(self.damaged(format_args!("item {slot} of page {number} out of order")));
            }
            if !is_leaf {
                pages += self.verify_page(node::child(page.item(slot)), Some(page.level() - 1), from, to)?;
            }
        }
        Ok(pages)
    }
}
