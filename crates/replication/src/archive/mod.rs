//! The log archive: a flat set of named objects, which several servers of one database may share.
//!
//! A *piece* is consecutive records of one run, and is never changed. A run's *summary* says where the run came from,
//! and how far its pieces go. Each vouches for the other, so the loss of either, even at the very end, is noticed.

mod archiver;
mod directory;
mod objects;
mod route;

use spatedb_error::Result;

pub use archiver::ArchiveStatus;
pub(crate) use archiver::Archiver;
pub use directory::DirectoryArchive;
pub use objects::first_needed_name;
pub(crate) use route::{Route, Step};

/// No object is larger.
pub const MAX_OBJECT_BYTES: u64 = 64 << 20;

/// Where an archive is kept. Names are ASCII letters, digits, `-` and `.`.
pub trait Archive: Send {
    /// Stores an object, whole or not at all, in place of any with that name. It is durable on return.
    fn put(&self, name: &str, bytes: &[u8]) -> Result<()>;
    /// `None` only if the archive says that there is no such object.
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>>;
    /// All the names that start so.
    fn list(&self, prefix: &str) -> Result<Vec<String>>;
}
