//! The machine's file system.

use std::fs::{self, DirBuilder, OpenOptions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use super::{Access, DirectoryLock, Disk, File, IoBuffer};

/// The machine's file system. What it creates is private to the user.
pub struct RealDisk;

struct RealFile {
    file: fs::File,
    /// Direct I/O was wanted and refused, so we start the write-out of each write ourselves.
    write_out: bool,
}

impl RealFile {
    fn open(path: &Path, options: &mut OpenOptions, access: Access) -> io::Result<Arc<dyn File>> {
        let file = options.read(true).write(access != Access::ReadOnly).mode(0o600).open(path)?;
        let write_out = access == Access::Direct && !platform::bypass_cache(&file);
        if write_out || access == Access::ReadOnly {
            // After a failed sync the cache can hold bytes that never reached the disk.
            platform::evict(&file, 0, 0);
        }
        Ok(Arc::new(Self { file, write_out }))
    }

    /// Sets space aside on a file system that has no call for it.
    fn extend_with_zeros(&self, end: u64) -> io::Result<()> {
        let zeros = IoBuffer::new(1 << 20);
        let mut offset = self.size()?;
        while offset < end {
            let length = (end - offset).min(zeros.len() as u64);
            self.write_at(offset, &zeros[..length as usize])?;
            offset += length;
        }
        Ok(())
    }
}

impl Disk for RealDisk {
    fn open(&self, path: &Path, access: Access) -> io::Result<Arc<dyn File>> {
        RealFile::open(path, &mut OpenOptions::new(), access)
    }

    fn read(&self, path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        fs::File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
        super::within(bytes.len() as u64, max_bytes).map(|_| bytes)
    }

    fn create(&self, path: &Path, access: Access) -> io::Result<Arc<dyn File>> {
        RealFile::open(path, OpenOptions::new().create(true).truncate(true), access)
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        match DirBuilder::new().mode(0o700).create(path) {
            Err(_) if path.is_dir() => Ok(()),
            outcome => outcome,
        }
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        fs::File::open(dir)?.sync_all()
    }

    fn lock(&self, dir: &Path) -> io::Result<Option<DirectoryLock>> {
        let handle = fs::File::open(dir)?;
        match handle.try_lock() {
            Ok(()) => Ok(Some(Box::new(handle))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }
}

impl File for RealFile {
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(into, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)?;
        if self.write_out {
            platform::evict(&self.file, offset, bytes.len() as u64);
        }
        Ok(())
    }

    fn write_synced(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let written = platform::write_through(&self.file, offset, bytes)?;
        if written < bytes.len() {
            self.file.write_all_at(&bytes[written..], offset + written as u64)?;
            self.file.sync_data()?;
        }
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn allocate(&self, offset: u64, length: u64) -> io::Result<()> {
        match platform::allocate(&self.file, offset, length) {
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => self.extend_with_zeros(offset + length),
            outcome => outcome,
        }
    }

    fn deallocate(&self, offset: u64, length: u64) -> io::Result<()> {
        match platform::deallocate(&self.file, offset, length) {
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => Ok(()),
            outcome => outcome,
        }
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::fs::File;
    use std::io::{self, IoSlice};
    use std::num::NonZeroU64;

    use rustix::fs::{Advice, FallocateFlags, OFlags, fadvise, fallocate, fcntl_setfl};
    use rustix::io::{Errno, ReadWriteFlags, pwritev2};

    pub fn bypass_cache(file: &File) -> bool {
        fcntl_setfl(file, OFlags::DIRECT).is_ok()
    }

    /// Starts writing the range's dirty pages and drops its clean ones. A length of zero means all.
    pub fn evict(file: &File, offset: u64, length: u64) {
        // Only advice: the next sync reports any failure of the writes that it starts.
        let _ = fadvise(file, offset, NonZeroU64::new(length), Advice::DontNeed);
    }

    /// Writes and syncs in one call, which spares a cache flush on devices that can write through. Returns how much.
    pub fn write_through(file: &File, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        match pwritev2(file, &[IoSlice::new(bytes)], offset, ReadWriteFlags::DSYNC) {
            Err(Errno::INTR | Errno::NOSYS | Errno::OPNOTSUPP) => Ok(0),
            outcome => Ok(outcome?),
        }
    }

    pub fn allocate(file: &File, offset: u64, length: u64) -> io::Result<()> {
        Ok(rustix::io::retry_on_intr(|| fallocate(file, FallocateFlags::empty(), offset, length))?)
    }

    pub fn deallocate(file: &File, offset: u64, length: u64) -> io::Result<()> {
        Ok(fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, offset, length)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::fs::File;
    use std::io;

    pub fn bypass_cache(_: &File) -> bool {
        false
    }

    pub fn evict(_: &File, _offset: u64, _length: u64) {}

    pub fn write_through(_: &File, _offset: u64, _bytes: &[u8]) -> io::Result<usize> {
        Ok(0)
    }

    pub fn allocate(_: &File, _offset: u64, _length: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn deallocate(_: &File, _offset: u64, _length: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
