//! An archive in a directory.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use spatedb_error::{Error, Result};
use spatedb_os::{Access, Disk};
use spatedb_storage::failed;

use super::{Archive, MAX_OBJECT_BYTES};

/// The directory must exist. We never make it: it may be missing because its file system is not mounted.
pub struct DirectoryArchive {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
}

impl DirectoryArchive {
    pub fn new(disk: Arc<dyn Disk>, dir: impl Into<PathBuf>) -> Self {
        Self { disk, dir: dir.into() }
    }

    fn write_through(&self, draft: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
        let file = self.disk.create(draft, Access::Cached).map_err(failed("create a file in archive", &self.dir))?;
        file.write_at(0, bytes).and_then(|()| file.sync()).map_err(failed("write to a file in archive", &self.dir))?;
        self.disk.rename(draft, path).map_err(failed("rename a file in archive", &self.dir))?;
        self.disk.sync_dir(&self.dir).map_err(failed("sync directory", &self.dir))
    }
}

impl Archive for DirectoryArchive {
    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        // Another server may be writing the same object.
        let draft = self.dir.join(format!("draft-{:016x}", fastrand::u64(..)));
        self.write_through(&draft, &self.dir.join(name), bytes).inspect_err(|_| _ = self.disk.remove(&draft))
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.dir.join(name);
        let file = match self.disk.open(&path, Access::ReadOnly) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(failed("open file", &path))?,
        };
        let size = file.size().map_err(failed("measure file", &path))?;
        if size > MAX_OBJECT_BYTES {
            return Err(Error::corrupt(format!("file \"{}\" is too large to be part of an archive", path.display())));
        }
        let mut bytes = vec![0; size as usize];
        file.read_at(0, &mut bytes).map_err(failed("read from file", &path))?;
        Ok(Some(bytes))
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let mut names = self.disk.list(&self.dir).map_err(failed("read archive directory", &self.dir))?;
        names.retain(|name| name.starts_with(prefix));
        Ok(names)
    }
}
