//! The log, the buffer pool, the page store and checkpoints.
//!
//! [`Storage`] keeps numbered *spaces* of slotted pages, and changes any few of those pages atomically. It does not
//! know what a page means: every change is one of a handful of [`Op`]s, which the same code applies going forward and
//! in recovery. Its client adds a *note* to any record, saves its own state in each checkpoint, and gets both back at
//! the next start.
//!
//! Latches are taken in this order, any of which may be skipped:
//!
//! 1. the published checkpoint, for the whole of the next one;
//! 2. the `gate` that keeps a checkpoint from choosing its redo position;
//! 3. pages, in an order that is the client's business;
//! 4. the pool's `staging`, whose holder tries page latches but never waits for one; or the loads' `turn`;
//! 5. the list of spaces; or the page file's `syncing`; or its `resizing`, and then its slots;
//! 6. the log's group; or its segments' `numbers`, and then those `opened`.

mod background;
mod bulk;
mod change;
mod checkpoint;
mod checkpointer;
pub mod codec;
mod config;
mod confirmation;
mod courtesy;
mod directory;
mod follower;
mod health;
mod history;
mod image;
mod log;
mod lsn;
mod page;
mod pool;
mod range_set;
mod record;
mod recovery;
mod retention;
mod role;
mod room;
mod salt;
mod scan;
mod shipping;
mod space;
mod storage;
mod store;
mod verify;

pub use background::Job;
pub use bulk::PageRun;
pub use change::Edit;
pub use checkpoint::CheckpointStats;
pub use checkpointer::Client;
pub use config::{Config, WalLevel};
pub use courtesy::Courtesy;
pub use directory::{TempFile, failed};
pub use follower::{Follower, Ledger};
pub use history::{History, Point, Run, RunId};
pub use image::{Image, ImageInfo, ImageWriter};
pub use log::{LogCursor, LogStats, Record, Records};
pub use lsn::Lsn;
pub use page::{MAX_ITEM, Op, PAGE_SIZE, Page, PageBytes, PageWriter, SLOT_BYTES};
pub use pool::{PageMut, PageRef};
pub use recovery::Replay;
pub use retention::{Holder, Holds};
pub use role::Role;
pub use room::Need;
pub use scan::PageReader;
pub use space::{Persistence, Space, StorageId};
pub use storage::Storage;

/// The version that every file carries. It covers the formats of the layers above as well.
pub const FORMAT_VERSION: u32 = 1;
