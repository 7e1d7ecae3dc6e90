//! Making a directory from an image.
//!
//! The control file comes first, and says [`Role::Unfinished`]. So whatever a crash leaves is refused by every command,
//! except one that begins the copy again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::{Access, DirectoryLock, Disk, File, IoBuffer};

use super::{Image, ImageInfo, PART_SLOTS, tag};
use crate::FORMAT_VERSION;
use crate::checkpoint::{ControlFile, Root};
use crate::codec::{Decoder, malformed};
use crate::directory::{self, CONTROL, CONTROL_DRAFT, FileKind, LOG, PAGES, failed};
use crate::health::Health;
use crate::log::{Log, Records, Segments};
use crate::page::PAGE_SIZE;
use crate::role::Role;
use crate::store::CHUNK_SLOTS;

const LOG_BUFFER_BYTES: usize = 1 << 20;
const CHUNK_BYTES: u64 = CHUNK_SLOTS as u64 * PAGE_SIZE as u64;

pub struct ImageWriter {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
    log_dir: PathBuf,
    /// Made when the first part arrives.
    files: Option<Files>,
    received_bytes: u64,
    expected_bytes: u64,
    _lock: DirectoryLock,
}

struct Files {
    root: Root,
    control: ControlFile,
    log: Log,
    pages: Arc<dyn File>,
    /// The server takes a chunk that has any page in it to have disk space throughout.
    allocated_chunks: BTreeSet<u64>,
    buffer: IoBuffer,
}

impl ImageWriter {
    /// Locks the directory, which must be new, empty, or an unfinished copy.
    pub fn new(disk: Arc<dyn Disk>, dir: &Path, wal_dir: Option<&Path>) -> Result<Self> {
        directory::create_dirs(&*disk, dir)?;
        let lock = directory::lock(&*disk, dir)?;
        if !directory::is_vacant(&*disk, dir, wal_dir)? && Role::of(&*disk, dir)? != Some(Role::Unfinished) {
            let message = format!("directory \"{}\" already holds a database or a backup", dir.display());
            return Err(Error::new(SqlState::DUPLICATE_FILE, message).hint("Choose a new or empty directory."));
        }
        let log_dir = wal_dir.map_or_else(|| dir.join(LOG), Into::into);
        let names = if wal_dir.is_some() { disk.list(&log_dir).unwrap_or_default() } else { Vec::new() };
        // It could be the very log that the original needs, and nothing in its files would tell.
        if names.iter().any(|name| name != "lost+found") {
            let message = format!("log directory \"{}\" is not empty", log_dir.display());
            return Err(Error::new(SqlState::DUPLICATE_FILE, message).hint("Choose a new or empty directory."));
        }
        Ok(Self { disk, dir: dir.into(), log_dir, files: None, received_bytes: 0, expected_bytes: 0, _lock: lock })
    }

    /// The bytes that have arrived, and how many there will be.
    pub fn progress(&self) -> (u64, u64) {
        (self.received_bytes, self.expected_bytes)
    }

    /// Takes the next part from [`Image::send`].
    pub fn write(&mut self, part: &[u8]) -> Result<()> {
        let mut input = Decoder(part);
        match (input.byte()?, &mut self.files) {
            (tag::ROOT, None) => {
                if input.number::<u32>()? != FORMAT_VERSION {
                    let message = "cannot copy a database that has another format version";
                    return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message));
                }
                self.expected_bytes = input.number()?;
                let root = Root::decode(input.number()?, &mut input)?;
                self.files = Some(self.create_files(Root { role: Role::Unfinished, ..root })?);
            }
            (tag::LOG, Some(Files { root, log, .. })) => {
                log.append_copies(&Records::new(root.point(log.position()), input.0.to_vec())?)?;
            }
            (tag::SLOTS, Some(files)) => files.write_slots(input.number()?, input.0, &self.dir.join(PAGES))?,
            _ => return Err(malformed()),
        }
        self.received_bytes += input.0.len() as u64;
        Ok(())
    }

    fn create_files(&self, root: Root) -> Result<Files> {
        let (disk, dir) = (&*self.disk, &self.dir);
        let (draft, path) = (dir.join(CONTROL_DRAFT), dir.join(PAGES));
        let control = ControlFile::create(disk, &draft)?;
        control.write(&root)?;
        disk.rename(&draft, &dir.join(CONTROL)).map_err(failed("rename file", &draft))?;
        disk.sync_dir(dir).map_err(failed("sync directory", dir))?;

        let pages = disk.create(&path, Access::Direct).map_err(failed("create file", &path))?;
        pages.write_at(0, &FileKind::Pages.header(root.database)).map_err(failed("write to file", &path))?;
        directory::create_dirs(disk, &self.log_dir)?;
        for name in disk.list(&self.log_dir).map_err(failed("read directory", &self.log_dir))? {
            if name != "lost+found" {
                disk.remove(&self.log_dir.join(&name)).map_err(failed("remove file", &self.log_dir.join(&name)))?;
            }
        }
        let health = Arc::<Health>::default();
        let segments = Segments::open(
            self.disk.clone(),
            health.clone(),
            self.log_dir.clone(),
            root.segment_bytes,
            root.point(root.redo),
            root.redo,
        )?;
        segments.prepare(root.redo, root.redo)?;
        let log = Log::resume(segments, health, root.point(root.redo), LOG_BUFFER_BYTES)?;
        let buffer = IoBuffer::new(PART_SLOTS * PAGE_SIZE);
        Ok(Files { root, control, log, pages, allocated_chunks: BTreeSet::new(), buffer })
    }

    /// Makes the copy durable, reads all of it back to verify it, and then gives it a role.
    pub fn finish(self, role: Role) -> Result<ImageInfo> {
        let (Files { root, control, pages, .. }, dir) = (self.files.as_ref().ok_or_else(malformed)?, &self.dir);
        pages.sync().map_err(failed("sync file", &dir.join(PAGES)))?;
        self.disk.sync_dir(dir).map_err(failed("sync directory", dir))?;
        let copy = Image::of_directory(self.disk.clone(), dir, self.log_dir.clone(), Role::Unfinished)?;
        let info = copy.send(&mut |_| Ok(()))?;
        control.write(&Root { role, sequence: root.sequence + 1, ..*root })?;
        Ok(info)
    }
}

impl Files {
    fn write_slots(&mut self, first: u32, pages: &[u8], path: &Path) -> Result<()> {
        let is_sound = first > 0 && !pages.is_empty() && pages.len().is_multiple_of(PAGE_SIZE);
        let buffer = self.buffer.get_mut(..pages.len()).filter(|_| is_sound).ok_or_else(malformed)?;
        buffer.copy_from_slice(pages);
        let offset = u64::from(first) * PAGE_SIZE as u64;
        // The header is in the first chunk.
        for chunk in [0, offset / CHUNK_BYTES, (offset + pages.len() as u64 - 1) / CHUNK_BYTES] {
            if self.allocated_chunks.insert(chunk) {
                self.pages.allocate(chunk * CHUNK_BYTES, CHUNK_BYTES).map_err(failed("extend file", path))?;
            }
        }
        self.pages.write_at(offset, buffer).map_err(failed("write to file", path))
    }
}
