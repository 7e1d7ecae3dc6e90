//! A disk in memory that does the worst that its contract allows.
//!
//! A power cut drops, tears and reorders unsynced writes sector by sector, and forgets unsynced directory entries.
//! Each call is a numbered *step*, at which a test can plant a [`Fault`].

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};

use super::sim_files::{BLOCK, Content, Node, Tree, blocks_of};
use super::{Access, DirectoryLock, Disk, File, IO_ALIGNMENT};

/// The place in the source that asked for a sync.
pub type SyncSite = &'static Location<'static>;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fault {
    /// This step and all later ones fail. A write in progress may land in part.
    PowerCut,
    /// This step alone fails. A failed sync may lose the writes that it covered.
    Error,
}

#[derive(Clone)]
pub struct SimDisk(Arc<Mutex<State>>);

struct State {
    tree: Tree,
    rng: Rng,
    steps: u64,
    faults: BTreeMap<u64, Fault>,
    /// How many directory syncs succeed before the power is cut.
    directory_syncs_left: Option<u64>,
    powered: bool,
    capacity_bytes: Option<u64>,
    locked: BTreeSet<PathBuf>,
    sync_sites: BTreeSet<SyncSite>,
    ignored_sync: Option<SyncSite>,
    synced_write_delay: Duration,
}

impl State {
    fn step(&mut self) -> io::Result<()> {
        let fault = self.faults.remove(&self.steps);
        self.steps += 1;
        self.powered &= fault != Some(Fault::PowerCut);
        match fault {
            _ if !self.powered => Err(io::Error::other("simulated power cut")),
            Some(_) => Err(io::Error::other("simulated I/O error")),
            None => Ok(()),
        }
    }

    /// Notes a sync, and says whether to carry it out.
    fn honours(&mut self, site: SyncSite) -> bool {
        self.sync_sites.insert(site);
        self.ignored_sync != Some(site)
    }

    fn make_room(&self, file: usize, offset: u64, length: u64) -> io::Result<()> {
        let Some(capacity) = self.capacity_bytes else { return Ok(()) };
        let missing = self.tree.contents[file].blocks_missing(blocks_of(offset, length));
        if missing > 0 && ((self.tree.blocks_used() + missing) * BLOCK) as u64 > capacity {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }

    fn write(&mut self, file: usize, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let had_power = self.powered;
        let outcome = self.step();
        self.make_room(file, offset, bytes.len() as u64)?;
        if had_power {
            self.tree.contents[file].write(offset, bytes);
        }
        outcome
    }

    fn add(&mut self, path: &Path, node: Node) -> io::Result<()> {
        self.tree.find(path.parent().unwrap_or(path))?;
        self.tree.change(vec![(path.to_owned(), Some(node))]);
        Ok(())
    }
}

impl SimDisk {
    pub fn new(seed: u64) -> Self {
        Self::boot(Tree::default(), Rng::with_seed(seed), None, None)
    }

    fn boot(tree: Tree, rng: Rng, capacity_bytes: Option<u64>, ignored_sync: Option<SyncSite>) -> Self {
        Self(Arc::new(Mutex::new(State {
            tree,
            rng,
            steps: 0,
            faults: BTreeMap::new(),
            directory_syncs_left: None,
            powered: true,
            capacity_bytes,
            locked: BTreeSet::new(),
            sync_sites: BTreeSet::new(),
            ignored_sync,
            synced_write_delay: Duration::ZERO,
        })))
    }

    /// Cuts the power, and returns the disk as the next boot finds it.
    pub fn restart(&self) -> Self {
        let next = self.kill();
        let mut guard = next.0.lock();
        let state = &mut *guard;
        state.tree.cut_power(&mut state.rng);
        drop(guard);
        next
    }

    /// Kills the process but not the machine: the next one reads unsynced writes, which a power cut can still lose.
    pub fn kill(&self) -> Self {
        self.0.lock().powered = false;
        self.fork()
    }

    /// An independent copy.
    pub fn fork(&self) -> Self {
        let mut state = self.0.lock();
        Self::boot(state.tree.clone(), state.rng.fork(), state.capacity_bytes, state.ignored_sync)
    }

    /// Plants a fault so many steps from now.
    pub fn plant(&self, fault: Fault, after_steps: u64) {
        let mut state = self.0.lock();
        let step = state.steps + after_steps;
        state.faults.insert(step, fault);
    }

    /// Cuts the power at a directory sync, after so many. These are too rare for a fault at a random step to find.
    pub fn plant_at_directory_sync(&self, after: u64) {
        self.0.lock().directory_syncs_left = Some(after);
    }

    /// Makes each synced write, which is how the log is flushed, take this long.
    pub fn delay_synced_writes(&self, delay: Duration) {
        self.0.lock().synced_write_delay = delay;
    }

    pub fn steps(&self) -> u64 {
        self.0.lock().steps
    }

    /// Whether a planted fault has yet to strike.
    pub fn has_faults_ahead(&self) -> bool {
        !self.0.lock().faults.is_empty()
    }

    pub fn set_capacity(&self, bytes: Option<u64>) {
        self.0.lock().capacity_bytes = bytes;
    }

    pub fn used_bytes(&self) -> u64 {
        (self.0.lock().tree.blocks_used() * BLOCK) as u64
    }

    /// Every place that has asked for a sync since this boot.
    pub fn sync_sites(&self) -> Vec<SyncSite> {
        self.0.lock().sync_sites.iter().copied().collect()
    }

    /// Makes one place's syncs do nothing, on later boots too: a test that still passes does not cover them.
    pub fn ignore_syncs_from(&self, site: SyncSite) {
        self.0.lock().ignored_sync = Some(site);
    }

    fn step(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        state.step()?;
        Ok(state)
    }

    fn handle(&self, file: usize, access: Access) -> Arc<dyn File> {
        Arc::new(SimFile { disk: self.clone(), file, access })
    }
}

impl Disk for SimDisk {
    fn open(&self, path: &Path, access: Access) -> io::Result<Arc<dyn File>> {
        match self.step()?.tree.find(path)? {
            Node::File(file) => Ok(self.handle(file, access)),
            Node::Directory => Err(io::ErrorKind::IsADirectory.into()),
        }
    }

    fn create(&self, path: &Path, access: Access) -> io::Result<Arc<dyn File>> {
        let mut state = self.step()?;
        let file = state.tree.contents.len();
        state.add(path, Node::File(file))?;
        state.tree.contents.push(Content::default());
        Ok(self.handle(file, access))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        let mut state = self.step()?;
        match state.tree.find(path) {
            Ok(Node::Directory) => Ok(()),
            Ok(Node::File(_)) => Err(io::ErrorKind::AlreadyExists.into()),
            Err(_) => state.add(path, Node::Directory),
        }
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let state = self.step()?;
        state.tree.find(dir)?;
        Ok(state.tree.children(dir).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.step()?;
        let node = state.tree.find(from)?;
        state.tree.change(vec![(from.to_owned(), None), (to.to_owned(), Some(node))]);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut state = self.step()?;
        let node = state.tree.find(path)?;
        state.tree.change(vec![(path.to_owned(), None)]);
        if let Node::File(file) = node {
            state.tree.discard_if_unreachable(file);
        }
        Ok(())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.0.lock();
        state.powered &= state.directory_syncs_left != Some(0);
        state.directory_syncs_left = state.directory_syncs_left.map(|left| left.saturating_sub(1));
        state.step()?;
        if state.honours(Location::caller()) {
            state.tree.sync_dir(dir);
        }
        Ok(())
    }

    fn lock(&self, dir: &Path) -> io::Result<Option<DirectoryLock>> {
        let won = self.step()?.locked.insert(dir.to_owned());
        Ok(won.then(|| Box::new(SimLock { disk: self.clone(), dir: dir.to_owned() }) as DirectoryLock))
    }
}

struct SimLock {
    disk: SimDisk,
    dir: PathBuf,
}

impl Drop for SimLock {
    fn drop(&mut self) {
        self.disk.0.lock().locked.remove(&self.dir);
    }
}

struct SimFile {
    disk: SimDisk,
    file: usize,
    access: Access,
}

impl SimFile {
    fn check_alignment(&self, offset: u64, bytes: &[u8]) {
        let misaligned = (offset as usize | bytes.len() | bytes.as_ptr().addr()) % IO_ALIGNMENT;
        assert!(self.access != Access::Direct || misaligned == 0, "direct I/O must be aligned");
    }
}

impl File for SimFile {
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.check_alignment(offset, into);
        self.disk.step()?.tree.contents[self.file].read(offset, into)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.check_alignment(offset, bytes);
        self.disk.0.lock().write(self.file, offset, bytes)
    }

    fn write_synced(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.check_alignment(offset, bytes);
        let delay = self.disk.0.lock().synced_write_delay;
        std::thread::sleep(delay);
        let mut state = self.disk.0.lock();
        state.write(self.file, offset, bytes)?;
        if state.honours(Location::caller()) {
            state.tree.contents[self.file].sync_range(offset, bytes.len() as u64);
        }
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let state = &mut *self.disk.0.lock();
        let outcome = state.step();
        if outcome.is_ok() && state.honours(Location::caller()) {
            state.tree.contents[self.file].sync();
        } else if outcome.is_err() && state.powered {
            state.tree.contents[self.file].lose_unsynced(&mut state.rng);
        }
        outcome
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.disk.step()?.tree.contents[self.file].size)
    }

    fn allocate(&self, offset: u64, length: u64) -> io::Result<()> {
        let mut state = self.disk.step()?;
        state.make_room(self.file, offset, length)?;
        state.tree.contents[self.file].allocate(offset, length);
        Ok(())
    }

    fn deallocate(&self, offset: u64, length: u64) -> io::Result<()> {
        self.disk.step()?.tree.contents[self.file].deallocate(offset, length);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The two sectors of a file after a power cut, or `None` if the file is gone.
    fn survivors(seed: u64, sync_file: bool, sync_dir: bool) -> Option<(u8, u8)> {
        let (disk, path) = (SimDisk::new(seed), Path::new("/file"));
        let file = disk.create(path, Access::Cached).unwrap();
        file.write_synced(0, &[1; 1024]).unwrap();
        file.write_at(0, &[2; 1024]).unwrap();
        if sync_file {
            file.sync().unwrap();
        }
        if sync_dir {
            disk.sync_dir(Path::new("/")).unwrap();
        }
        let mut bytes = [0; 1024];
        disk.restart().open(path, Access::Cached).ok()?.read_at(0, &mut bytes).unwrap();
        Some((bytes[0], bytes[512]))
    }

    #[test]
    fn a_power_cut_loses_exactly_what_is_not_synced() {
        let outcomes = |file, dir| (0..200).map(|seed| survivors(seed, file, dir)).collect::<BTreeSet<_>>();
        assert_eq!(outcomes(true, true), [Some((2, 2))].into());
        assert_eq!(outcomes(true, false), [None, Some((2, 2))].into());
        assert_eq!(outcomes(false, true), [(1, 1), (1, 2), (2, 1), (2, 2)].map(Some).into());
    }

    #[test]
    fn a_full_disk_still_takes_writes_to_allocated_space() {
        let disk = SimDisk::new(0);
        disk.set_capacity(Some(8192));
        let file = disk.create(Path::new("/file"), Access::Cached).unwrap();
        file.allocate(0, 8192).unwrap();
        file.write_at(4096, &[1; 4096]).unwrap();
        assert_eq!(file.write_at(8192, &[1]).unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
}
