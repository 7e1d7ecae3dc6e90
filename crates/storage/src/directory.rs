//! The data directory: its creation, its lock, the header that each file starts with, and scratch files.
//!
//! A directory is ours if it has a `control` file. That file is the first to be made, as `control.new`, and the last to
//! get its name, so an interrupted creation is recognised and begun again.

use std::io;
use std::io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::sync::atomic::{AtomicU64, Ordering::Relaxed};
use spatedb_os::waits::Event;
use spatedb_os::{Access, DirectoryLock, Disk, File, IO_ALIGNMENT, IoBuffer};

use crate::FORMAT_VERSION;
use crate::codec::{Decoder, Encoder};

pub const CONTROL: &str = "control";
pub const CONTROL_DRAFT: &str = "control.new";
pub const PAGES: &str = "pages";
pub const LOG: &str = "log";
const TEMP: &str = "temp";

pub const HEADER_BYTES: u64 = IO_ALIGNMENT as u64;
/// A header, checksum last, fills one sector, so that a power cut cannot tear it.
const SECTOR: usize = 512;

/// Describes a failed file operation.
pub fn failed<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| Error::io(format_args!("{action} \"{}\"", path.display()), &cause)
}

#[derive(Clone, Copy)]
pub enum FileKind {
    Control,
    Pages,
    Log,
}

impl FileKind {
    fn magic(self) -> &'static [u8; 12] {
        match self {
            Self::Control => b"SpateDB ctl\n",
            Self::Pages => b"SpateDB pag\n",
            Self::Log => b"SpateDB log\n",
        }
    }

    /// A block that holds the file's kind, the format version, the database's identity, and `fields`.
    pub fn header_with(self, database: u64, fields: &[u8]) -> IoBuffer {
        let mut content = Encoder::default();
        content.raw(self.magic()).raw(&FORMAT_VERSION.to_le_bytes()).raw(&database.to_le_bytes()).raw(fields);
        let mut block = IoBuffer::new(IO_ALIGNMENT);
        let (covered, checksum) = block[..SECTOR].split_at_mut(SECTOR - 4);
        covered[..content.len()].copy_from_slice(&content);
        checksum.copy_from_slice(&crc32fast::hash(covered).to_le_bytes());
        block
    }

    pub fn header(self, database: u64) -> IoBuffer {
        self.header_with(database, &[])
    }

    /// Returns the database's identity and the fields.
    pub fn read_header(self, file: &dyn File, path: &Path, offset: u64) -> Result<(u64, Vec<u8>)> {
        let mut block = IoBuffer::new(IO_ALIGNMENT);
        file.read_at(offset, &mut block).map_err(failed("read the header of file", path))?;
        let (covered, checksum) = block[..SECTOR].split_at(SECTOR - 4);
        let mut input = Decoder(covered);
        if input.array()? != *self.magic() || crc32fast::hash(covered).to_le_bytes() != checksum {
            return Err(Error::corrupt(format!("invalid header at offset {offset} of file \"{}\"", path.display())));
        }
        let version = u32::from_le_bytes(input.array()?);
        if version > FORMAT_VERSION {
            let message = format!("file \"{}\" was written by a newer version of SpateDB", path.display());
            return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message)
                .detail(format!("It has format version {version}, and this server reads up to {FORMAT_VERSION}.")));
        }
        Ok((u64::from_le_bytes(input.array()?), input.rest().to_vec()))
    }

    pub fn check_header(self, file: &dyn File, path: &Path, database: u64) -> Result<()> {
        if self.read_header(file, path, 0)?.0 == database {
            return Ok(());
        }
        let message = format!("file \"{}\" belongs to another data directory", path.display());
        Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message))
    }
}

/// Makes a directory and any missing ancestors, durably.
pub fn create_dirs(disk: &dyn Disk, dir: &Path) -> Result<()> {
    let Some(parent) = dir.parent() else { return Ok(()) };
    let parent = if parent.as_os_str().is_empty() { Path::new(".") } else { parent };
    // One that exists may have been made by a process that was killed before it could sync it.
    if parent != dir {
        create_dirs(disk, parent)?;
    }
    disk.create_dir(dir).map_err(failed("create directory", dir))?;
    match disk.sync_dir(parent) {
        // A parent that we may not read, or that cannot be synced at all, is not one in which we have made anything.
        Err(cause) if matches!(cause.kind(), PermissionDenied | InvalidInput | ReadOnlyFilesystem) => Ok(()),
        outcome => outcome.map_err(failed("sync directory", parent)),
    }
}

pub fn lock(disk: &dyn Disk, dir: &Path) -> Result<DirectoryLock> {
    disk.lock(dir).map_err(failed("lock directory", dir))?.ok_or_else(|| {
        Error::new(SqlState::OBJECT_IN_USE, format!("directory \"{}\" is in use by another server", dir.display()))
            .hint("Stop that server, or choose another directory.")
    })
}

/// Whether a database has yet to be made here. Fails if the directory holds anything else.
pub fn is_vacant(disk: &dyn Disk, dir: &Path, log_dir: Option<&Path>) -> Result<bool> {
    let names = disk.list(dir).map_err(failed("read directory", dir))?;
    let has = |name: &str| names.iter().any(|found| found == name);
    if has(CONTROL) {
        return Ok(false);
    }
    let is_foreign = |name: &&String| *name != "lost+found" && log_dir != Some(&dir.join(name));
    match names.iter().find(is_foreign) {
        Some(name) if !has(CONTROL_DRAFT) => {
            let message = format!("directory \"{}\" is not empty and is not a SpateDB data directory", dir.display());
            Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message)
                .detail(format!("It holds \"{name}\", and no \"{CONTROL}\" file."))
                .hint("Choose a new or empty directory."))
        }
        _ => Ok(true),
    }
}

/// The directory of scratch files.
pub struct TempDir {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    next: AtomicU64,
}

impl TempDir {
    /// Removes what an earlier run left.
    pub fn open(disk: Arc<dyn Disk>, data_dir: &Path) -> Result<Self> {
        let path = data_dir.join(TEMP);
        disk.create_dir(&path).map_err(failed("create directory", &path))?;
        for name in disk.list(&path).map_err(failed("read directory", &path))? {
            disk.remove(&path.join(&name)).map_err(failed("remove file", &path.join(&name)))?;
        }
        Ok(Self { disk, path, next: AtomicU64::new(0) })
    }

    pub fn create_file(&self) -> Result<TempFile> {
        let path = self.path.join(self.next.fetch_add(1, Relaxed).to_string());
        let file = self.disk.create(&path, Access::Cached).map_err(failed("create temporary file", &path))?;
        Event::TempFile.count(1);
        Ok(TempFile { disk: self.disk.clone(), path, file, size: 0 })
    }
}

/// A scratch file, removed on drop.
pub struct TempFile {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    file: Arc<dyn File>,
    size: u64,
}

impl TempFile {
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_at(self.size, bytes).map_err(failed("write to temporary file", &self.path))?;
        Event::TempByte.count(bytes.len() as u64);
        self.size += bytes.len() as u64;
        Ok(())
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        self.file.read_at(offset, into).map_err(failed("read from temporary file", &self.path))
    }
}

impl Drop for TempFile {
    fn drop(&mut self) {
        // The next start removes it if this cannot.
        let _ = self.disk.remove(&self.path);
    }
}
