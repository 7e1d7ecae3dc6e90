//! An *image* is all that recovery would read: a checkpoint, the log from its redo position to its durable one, and the
//! slots which that log names. It is copied slot for slot, so the copy is a data directory that has just crashed.
//!
//! The image of a running server is of a new checkpoint. Its slots are pinned before the next checkpoint can begin, and
//! only a checkpoint frees such slots, so nothing in it changes while it is read. Its end is fixed from the outset:
//! loads that come later, logged or not, are no part of it.
//!
//! Every byte is checked as it is read, against checksums that lead back to the root. So sending an image nowhere
//! verifies it.

mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use spatedb_error::Result;
use spatedb_os::{Access, Disk, IoBuffer};

pub use writer::ImageWriter;

use crate::FORMAT_VERSION;
use crate::checkpoint::{ControlFile, Manifest, Root};
use crate::checkpointer::Client;
use crate::codec::Encoder;
use crate::directory::{CONTROL, FileKind, LOG, PAGES, failed};
use crate::history::Point;
use crate::log::LogCursor;
use crate::page::PAGE_SIZE;
use crate::retention::Pin;
use crate::role::Role;
use crate::storage::Storage;
use crate::store::{Store, Stored};

/// The most slots that one part carries.
const PART_SLOTS: usize = 128;

/// The first byte of each part.
mod tag {
    pub const ROOT: u8 = 1;
    pub const LOG: u8 = 2;
    pub const SLOTS: u8 = 3;
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ImageInfo {
    /// The image has every commit up to here, and no other.
    pub end: Point,
    /// No commit in it is later than this, in microseconds since 1970.
    pub time: u64,
    /// Of pages and log.
    pub bytes: u64,
}

enum Origin<'a> {
    Running(&'a Storage),
    Directory(Box<Store>),
}

pub struct Image<'a> {
    origin: Origin<'a>,
    root: Root,
    log: LogCursor,
    pin: Arc<Pin>,
}

impl Storage {
    /// Takes a checkpoint at full speed, and keeps it readable while the image lives.
    pub fn image(&self, client: &dyn Client) -> Result<Image<'_>> {
        self.with_new_checkpoint(client, |published| {
            let mut log = self.log_cursor();
            let pin = Arc::new(contents(&self.pool.store, &published.root, &published.manifest, &mut log)?);
            self.retention.lock().pin(pin.clone());
            Ok(Image { origin: Origin::Running(self), root: published.root, log, pin })
        })
    }
}

fn contents(store: &Store, root: &Root, manifest: &Manifest, log: &mut LogCursor) -> Result<Pin> {
    let mut places = manifest.places(store)?;
    let mut next = root.point(root.redo);
    while next.position < root.durable {
        let records = log.read(next, root.durable)?;
        for record in records.iter() {
            places.extend(record.named_slots()?);
        }
        next = records.end();
    }
    places.sort_unstable_by_key(|place| place.slot);
    places.dedup();
    Ok(Pin { log_from: root.redo, places })
}

impl Image<'_> {
    /// Opens a backup, and will write nothing to it.
    pub fn of_backup(disk: Arc<dyn Disk>, dir: &Path) -> Result<Self> {
        Self::of_directory(disk, dir, dir.join(LOG), Role::Backup)
    }

    fn of_directory(disk: Arc<dyn Disk>, dir: &Path, log_dir: PathBuf, role: Role) -> Result<Self> {
        let root = ControlFile::open(&*disk, &dir.join(CONTROL), Access::ReadOnly)?.read()?;
        root.role.require(&[role], dir)?;
        let path = dir.join(PAGES);
        let file = disk.open(&path, Access::ReadOnly).map_err(failed("open file", &path))?;
        FileKind::Pages.check_header(&*file, &path, root.database)?;
        let store = Store::new(file, path, Arc::default());
        let mut log = LogCursor::new(disk, log_dir, root.segment_bytes, Access::ReadOnly);
        let pin = Arc::new(contents(&store, &root, &Manifest::read(&store, root.manifest)?, &mut log)?);
        Ok(Self { origin: Origin::Directory(Box::new(store)), root, log, pin })
    }

    pub fn info(&self) -> ImageInfo {
        let Root { redo, durable, time, .. } = self.root;
        let bytes = (self.pin.places.len() * PAGE_SIZE) as u64 + durable.0 - redo.0;
        ImageInfo { end: self.root.point(durable), time, bytes }
    }

    /// Reads and checks all of it, and hands it over in the parts that an [`ImageWriter`] takes.
    pub fn send(mut self, sink: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<ImageInfo> {
        let mut first = Encoder::default();
        first.byte(tag::ROOT).number(FORMAT_VERSION).number(self.info().bytes).number(self.root.database);
        sink(self.root.encode(&mut first))?;

        let mut next = self.root.point(self.root.redo);
        while next.position < self.root.durable {
            let records = self.log.read(next, self.root.durable)?;
            sink(Encoder::default().byte(tag::LOG).raw(records.bytes()))?;
            next = records.end();
        }
        let store = match &self.origin {
            Origin::Running(storage) => {
                storage.retention.lock().unpin_log(&self.pin);
                &storage.pool.store
            }
            Origin::Directory(store) => store,
        };

        let mut buffer = IoBuffer::new(PART_SLOTS * PAGE_SIZE);
        for run in Stored::runs(&self.pin.places).flat_map(|run| run.chunks(PART_SLOTS)) {
            let pages = &mut buffer[..run.len() * PAGE_SIZE];
            store.read_slots(run[0].slot, pages)?;
            for (place, page) in run.iter().zip(pages.chunks(PAGE_SIZE)) {
                store.check(*place, page, || "a page".into())?;
            }
            sink(Encoder::default().byte(tag::SLOTS).number(run[0].slot).raw(pages))?;
        }
        Ok(self.info())
    }
}

impl Drop for Image<'_> {
    fn drop(&mut self) {
        if let Origin::Running(storage) = self.origin {
            let unneeded = storage.retention.lock().unpin(&self.pin);
            storage.pool.store.with_slots(|slots| unneeded.into_iter().for_each(|slot| slots.free(slot)));
        }
    }
}
