//! Heaps: rows under stable ids, updated in place, with their older versions in undo.

mod claim;
mod cleanup;
mod insert;
mod item;
mod load;
mod overflow;
mod read;
mod write;

use std::sync::Arc;

pub use claim::{Claim, Request, Seen};
pub use cleanup::{purge_row, undo_change, undo_insert};
pub use item::{MAX_INLINE_ROW, Version};
pub use load::{Loader, PageBatch};
pub use overflow::BlobId;
pub use read::{Cursor, Row};
pub use write::Overwrite;

use crate::kernel::Kernel;
use crate::objects::Rows;

/// A heap's two spaces. Values too long for a page, and rows that have outgrown theirs, are in `overflow`.
pub struct Table {
    pub kernel: Arc<Kernel>,
    pub rows: Arc<Rows>,
    pub overflow: Arc<Rows>,
}
