//! The page file: an array of 8 kB slots, of which the first is its header.
//!
//! A page is never written where it was. It goes to a free slot, beside whatever is written with it, and the map in
//! memory is changed to say so. The last checkpoint's copy therefore stays intact, which is why the log needs no
//! full-page images, and why a page may be written before its log records are.

mod slots;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::sync::atomic::AtomicI64;
use spatedb_os::sync::thread;
use spatedb_os::waits::Event;
use spatedb_os::{File, Latch, Padded, WaitClass};

pub use slots::{CHUNK_SLOTS, Slots, Use};

use crate::directory::failed;
use crate::health::Health;
use crate::page::PAGE_SIZE;

/// The most that the file grows by in one call.
const MAX_STEP_CHUNKS: u32 = 32;
/// And shrinks by. The system may hold up every read and write of the file, or of its disk, while it frees space.
const MAX_SHRINK_CHUNKS: u32 = 4;

/// Where a page is on disk, and what its bytes must sum to.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Stored {
    pub slot: u32,
    pub checksum: u32,
}

impl Stored {
    /// Slot zero is the file's header, so no page is there.
    pub const NOWHERE: Self = Self { slot: 0, checksum: 0 };

    pub fn exists(self) -> bool {
        self.slot != 0
    }

    pub fn to_bits(self) -> u64 {
        u64::from(self.checksum) << 32 | u64::from(self.slot)
    }

    pub fn from_bits(bits: u64) -> Self {
        Self { slot: bits as u32, checksum: (bits >> 32) as u32 }
    }

    pub fn matches(self, page: &[u8]) -> bool {
        crc32fast::hash(page) == self.checksum
    }

    /// Splits a list where its slots stop being consecutive.
    pub fn runs(places: &[Stored]) -> impl Iterator<Item = &[Stored]> {
        places.chunk_by(|left, right| left.exists() && left.slot + 1 == right.slot)
    }
}

pub struct Store {
    file: Arc<dyn File>,
    path: PathBuf,
    health: Arc<Health>,
    slots: Latch<Slots>,
    /// Held while the file grows or shrinks, and taken before `slots`.
    resizing: Latch<()>,
    /// Held across a sync. The system reports a lost write to only one caller, who must stop the others being told that
    /// all is well.
    syncing: Latch<()>,
    /// Free slots, less the dirty pages that each need one.
    spare: Padded<AtomicI64>,
}

fn offset_of(slot: u32) -> u64 {
    u64::from(slot) * PAGE_SIZE as u64
}

fn bytes_of(chunks: &Range<u32>) -> (u64, u64) {
    (offset_of(chunks.start * CHUNK_SLOTS), offset_of(chunks.len() as u32 * CHUNK_SLOTS))
}

impl Store {
    pub fn new(file: Arc<dyn File>, path: PathBuf, health: Arc<Health>) -> Self {
        Self {
            file,
            path,
            health,
            slots: Latch::new(WaitClass::SlotMap, Slots::default()),
            resizing: Latch::new(WaitClass::SlotMap, ()),
            syncing: Latch::new(WaitClass::DataSync, ()),
            spare: Padded::default(),
        }
    }

    /// The one way to the slots, which keeps `spare` in step with them.
    pub fn with_slots<R>(&self, action: impl FnOnce(&mut Slots) -> R) -> R {
        let mut slots = self.slots.lock();
        let before = slots.free_count();
        let outcome = action(&mut slots);
        self.spare.fetch_add(i64::from(slots.free_count()) - i64::from(before), Relaxed);
        outcome
    }

    #[inline]
    pub fn spare(&self) -> i64 {
        self.spare.load(Relaxed)
    }

    /// Notes that so many more pages are dirty, or fewer.
    #[inline]
    pub fn count_dirty(&self, pages: i64) {
        self.spare.fetch_sub(pages, Relaxed);
    }

    /// Reads consecutive slots, unchecked.
    pub fn read_slots(&self, first: u32, into: &mut [u8]) -> Result<()> {
        Event::PageRead.count((into.len() / PAGE_SIZE) as u64);
        let outcome = WaitClass::PageRead.wait(|| self.file.read_at(offset_of(first), into));
        outcome.map_err(|cause| failed(&format!("read at offset {} of file", offset_of(first)), &self.path)(cause))
    }

    /// Reads one page, which `what` names if it is damaged.
    pub fn read(&self, place: Stored, into: &mut [u8], what: impl FnOnce() -> String) -> Result<()> {
        self.read_slots(place.slot, into)?;
        self.check(place, into, what)
    }

    pub fn check(&self, place: Stored, page: &[u8], what: impl FnOnce() -> String) -> Result<()> {
        if place.matches(page) {
            return Ok(());
        }
        // A sync that fails may lose the writes that it covered. That is then the cause, and a restart is the cure.
        drop(self.syncing.lock());
        self.health.check()?;
        Event::BadChecksum.count(1);
        let (offset, path, computed) = (offset_of(place.slot), self.path.display(), crc32fast::hash(page));
        Err(Error::corrupt(format!("invalid checksum in {}, at offset {offset} of file \"{path}\"", what()))
            .detail(format!("The map stores {:08x}, but the bytes give {computed:08x}.", place.checksum))
            .hint("Restore the data directory from a backup."))
    }

    /// Writes whole pages to new slots, without syncing.
    pub fn write(&self, pages: &[u8], purpose: Use) -> Result<Vec<Stored>> {
        self.health.check()?;
        let slots = self.take_slots((pages.len() / PAGE_SIZE) as u32, purpose)?;
        let checksums = pages.chunks(PAGE_SIZE).map(crc32fast::hash);
        let places: Vec<Stored> =
            slots.iter().zip(checksums).map(|(&slot, checksum)| Stored { slot, checksum }).collect();
        let mut rest = pages;
        for run in Stored::runs(&places) {
            let bytes;
            (bytes, rest) = rest.split_at(run.len() * PAGE_SIZE);
            if let Err(cause) = WaitClass::PageWrite.wait(|| self.file.write_at(offset_of(run[0].slot), bytes)) {
                self.with_slots(|all| slots.iter().for_each(|slot| all.free(*slot)));
                return Err(failed("write to file", &self.path)(cause));
            }
        }
        Event::PageWritten.count(places.len() as u64);
        Ok(places)
    }

    fn take_slots(&self, count: u32, purpose: Use) -> Result<Vec<u32>> {
        let is_load = matches!(purpose, Use::Load { .. });
        let eats_reserve = || matches!(purpose, Use::Load { leaving } if self.spare() - i64::from(count) < leaving);
        loop {
            // Scattered slots will do if the file cannot grow.
            let grown = self.grow_while(is_load, || eats_reserve() || self.with_slots(|slots| slots.is_cramped(count)));
            let taken = self.with_slots(|slots| {
                let enough = slots.free_count() >= count && !eats_reserve();
                enough.then(|| std::iter::from_fn(|| slots.take(purpose)).take(count as usize).collect())
            });
            match taken {
                Some(slots) => return Ok(slots),
                None => grown?,
            }
        }
    }

    pub fn sync(&self) -> Result<()> {
        let _alone = self.syncing.lock();
        self.health.check()?;
        let outcome = WaitClass::DataSync.wait(|| self.file.sync());
        outcome.map_err(|cause| self.health.fail(failed("sync file", &self.path)(cause)))
    }

    /// Adds disk space, a sixteenth of the file at a time, until `wanted` is false. A load doubles it, since each step waits
    /// for all the writes in flight, and so lets the disk run dry.
    pub fn grow_while(&self, is_load: bool, wanted: impl Fn() -> bool) -> Result<()> {
        while wanted() {
            let _alone = self.resizing.lock();
            if wanted() {
                let step = self.with_slots(|slots| slots.backed_count()) / CHUNK_SLOTS / if is_load { 1 } else { 16 };
                self.grow(step.clamp(1, MAX_STEP_CHUNKS)).or_else(|_| self.grow(1))?;
            }
        }
        Ok(())
    }

    fn grow(&self, count: u32) -> Result<()> {
        self.health.check()?;
        let chunks = self.with_slots(|slots| slots.next_holes(count));
        if chunks.end > u32::MAX / CHUNK_SLOTS {
            return Err(Error::new(SqlState::DISK_FULL, "the page file has reached its limit of 32 TB"));
        }
        let (offset, length) = bytes_of(&chunks);
        self.file.allocate(offset, length).map_err(failed("extend file", &self.path))?;
        self.with_slots(|slots| chunks.for_each(|chunk| slots.add_chunk(chunk)));
        Ok(())
    }

    /// Gives disk space back, from the end of the file, until about `keep` slots are spare. At leisure, it leaves the
    /// disk to others for half of the time.
    pub fn shrink(&self, keep: i64, is_leisurely: impl Fn() -> bool) -> Result<()> {
        let mut below = u32::MAX;
        loop {
            let (alone, began) = (self.resizing.lock(), Instant::now());
            let excess = ((self.spare() - keep) / i64::from(CHUNK_SLOTS)).clamp(0, MAX_SHRINK_CHUNKS.into());
            let Some(chunks) = self.with_slots(|slots| slots.remove_chunks(below, excess as u32)) else {
                return Ok(());
            };
            let (offset, length) = bytes_of(&chunks);
            self.file.deallocate(offset, length).map_err(failed("free space in file", &self.path))?;
            drop(alone);
            below = chunks.start;
            if is_leisurely() {
                thread::sleep(began.elapsed());
            }
        }
    }

    /// Restores the file's length, which a power cut can have taken back.
    pub fn restore_length(&self) -> Result<()> {
        let size = self.file.size().map_err(failed("measure file", &self.path))?;
        let end = offset_of(self.with_slots(|slots| slots.chunks()) * CHUNK_SLOTS);
        if size < end {
            self.file.allocate(size, end - size).map_err(failed("extend file", &self.path))?;
        }
        Ok(())
    }
}
