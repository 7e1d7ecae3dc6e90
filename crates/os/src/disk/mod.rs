//! The one interface through which the engine reaches files.

mod buffer;
mod real;
mod sim;
mod sim_files;

use std::io;
use std::path::Path;
use std::sync::Arc;

pub use buffer::IoBuffer;
pub use real::RealDisk;
pub use sim::{Fault, SimDisk, SyncSite};

/// Offsets, lengths and buffer addresses on an [`Access::Direct`] file are multiples of this.
pub const IO_ALIGNMENT: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Access {
    /// Past the kernel's cache, where the file system allows, so that no backlog builds up there.
    Direct,
    Cached,
    /// For a file that we may have no right to write. What is read comes from the disk, not from older cached bytes.
    ReadOnly,
}

/// Keeps other servers out of a directory until it is dropped, or the process dies.
pub type DirectoryLock = Box<dyn Send + Sync>;

/// A file system. A change to a directory can be lost in a power cut until that directory is synced.
pub trait Disk: Send + Sync {
    fn open(&self, path: &Path, access: Access) -> io::Result<Arc<dyn File>>;
    /// The whole of a small file, which need not be writable.
    fn read(&self, path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
        let file = self.open(path, Access::Cached)?;
        let mut bytes = vec![0; within(file.size()?, max_bytes)?];
        file.read_at(0, &mut bytes).map(|()| bytes)
    }
    /// Makes an empty file, in place of any that has the name.
    fn create(&self, path: &Path, access: Access) -> io::Result<Arc<dyn File>>;
    /// Makes one directory, whose parent must exist. It is no error if it is there already.
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    #[track_caller]
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    /// `None` if somebody else has the lock.
    fn lock(&self, dir: &Path) -> io::Result<Option<DirectoryLock>>;
}

fn within(size: u64, max_bytes: u64) -> io::Result<usize> {
    if size > max_bytes { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(size as usize) }
}

/// An open file. Until it is synced, each 512-byte sector of a write may or may not survive a power cut.
pub trait File: Send + Sync {
    /// Fills the whole buffer, or fails with `UnexpectedEof`.
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// Writes, and makes these bytes (not necessarily earlier ones) durable.
    #[track_caller]
    fn write_synced(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    #[track_caller]
    fn sync(&self) -> io::Result<()>;
    fn size(&self) -> io::Result<u64>;
    /// Sets disk space aside for a range, extending the file if need be, so that writing there cannot fill the disk.
    fn allocate(&self, offset: u64, length: u64) -> io::Result<()>;
    /// Gives a range's disk space back, where the file system can. Its content is then undefined.
    fn deallocate(&self, offset: u64, length: u64) -> io::Result<()>;
}
