//! Typed rows and indexes over the engine's bytes.
//!
//! A [`Table`] joins a heap, the [`Layout`] of its rows and its indexes. It is immutable and shared. What changes
//! while a statement runs is in a [`Reader`], a [`Writer`] or a [`BulkWriter`], which own their buffers and borrow
//! nothing. This crate knows neither the catalog nor expressions: it asks a [`Context`] for what only they can say.
//!
//! `docs/formats/rows.md` describes the stored bytes.

mod blob;
mod build;
mod bulk;
mod codec;
mod column_set;
mod index;
mod large;
mod layout;
mod projection;
mod read;
mod shares;
mod short_row;
mod sort;
mod table;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod workers;
mod write;

use spatedb_error::{Error, SqlState};
use spatedb_os::Core;

pub use build::build_index;
pub use bulk::{BulkConflict, BulkWriter, RowBatch};
pub use codec::Codec;
pub use column_set::ColumnSet;
pub use index::{Context, KeyPart, KeySource, TableIndex, Unique};
pub use layout::{Column, Layout, Located, RowBuilder, SourceRow};
pub use projection::Projection;
pub use read::Reader;
pub use shares::{Gatherer, Product, is_worth_sharing, scan_in_shares};
pub use short_row::{FieldSink, ShortRow, ShortRowBuffer};
pub use sort::{Record, Sorted, Sorter};
pub use table::Table;
pub use workers::Workers;
pub use write::{Change, Conflict, Inserted, Updated, Writer};

/// What one load or index build may use.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    /// For sorting keys, over all threads and indexes.
    pub memory_bytes: usize,
    pub threads: usize,
}

impl Resources {
    /// The given memory, and every core.
    pub fn new(memory_bytes: usize) -> Self {
        Self { memory_bytes, threads: Core::count() }
    }
}

/// A worker's panic goes on in the thread that has waited for it.
fn rethrow<T>(joined: std::thread::Result<T>) -> T {
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn no_thread(cause: std::io::Error) -> Error {
    Error::new(SqlState::INSUFFICIENT_RESOURCES, format!("could not start a worker thread: {cause}"))
}
