//! Copying a running server into a directory.

use std::path::Path;
use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::Disk;
use spatedb_storage::{Image, ImageInfo, ImageWriter, Role};

use crate::protocol::{Link, Request, StandbyName};

/// Told what is being done, how many of its bytes are, and how many there will be.
pub type Progress<'a> = &'a mut dyn FnMut(&'static str, u64, u64);

/// The backup has every commit that was acknowledged before the call. It is durable, and has been read back and checked.
pub fn take_backup(
    mut link: Box<dyn Link>,
    disk: Arc<dyn Disk>,
    dir: &Path,
    progress: Progress<'_>,
) -> Result<ImageInfo> {
    let mut writer = ImageWriter::new(disk, dir, None)?;
    receive_image(&mut *link, None, &mut writer, progress)?;
    drop(link);
    progress("verifying", 0, 0);
    writer.finish(Role::Backup)
}

pub(crate) fn receive_image(
    link: &mut dyn Link,
    standby: Option<StandbyName>,
    writer: &mut ImageWriter,
    progress: Progress<'_>,
) -> Result<()> {
    // The server is silent for as long as its checkpoint takes.
    link.request(&Request::Image { standby }.to_string(), None, &mut |part| write_part(writer, part, progress))
}

pub(crate) fn write_part(writer: &mut ImageWriter, part: &[u8], progress: Progress<'_>) -> Result<()> {
    writer.write(part)?;
    let (done, total) = writer.progress();
    progress("copying", done, total);
    Ok(())
}

/// Reads all of a backup, and checks every page and record.
pub fn verify_backup(disk: Arc<dyn Disk>, dir: &Path) -> Result<ImageInfo> {
    open_backup(disk, dir)?.send(&mut |_| Ok(()))
}

pub(crate) fn open_backup(disk: Arc<dyn Disk>, dir: &Path) -> Result<Image<'static>> {
    if Role::of(&*disk, dir)?.is_none() {
        return Err(Error::new(SqlState::UNDEFINED_FILE, format!("there is no backup in \"{}\"", dir.display())));
    }
    Image::of_backup(disk, dir)
}
