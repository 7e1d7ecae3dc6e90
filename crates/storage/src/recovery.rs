//! Opening a data directory: creating it if it is new, and repeating its history from the last checkpoint.
//!
//! The log is read twice. The first pass finds its end and the slots that loads wrote, which redo must not take for the
//! pages that it evicts. The second applies each record to the pages that are older than it.
//!
//! The checkpoint's map may be newer than the redo position, so redo meets pages and spaces from its future. A newer
//! page is left alone. A missing page or space is skipped, since a later record removes it. A record that gives a page
//! all its content is always applied, and those after it rebuild the rest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use spatedb_error::{Error, Result};
use spatedb_os::sync::atomic::{AtomicBool, AtomicUsize};
use spatedb_os::{Access, DirectoryLock, Disk, Latch, Signal, WaitClass};

use crate::checkpoint::{Checkpoints, ControlFile, Manifest, Published, Root, SEGMENT_BYTES};
use crate::codec::Decoder;
use crate::config::Config;
use crate::directory::{self, CONTROL, CONTROL_DRAFT, FileKind, LOG, PAGES, TempDir, failed};
use crate::health::Health;
use crate::history::RunId;
use crate::log::{Log, LogReader, Segments};
use crate::lsn::Lsn;
use crate::page::Op;
use crate::pool::{PageMut, Pool};
use crate::record::Entry;
use crate::retention::Retention;
use crate::role::Role;
use crate::space::{Space, Spaces};
use crate::storage::{Storage, directory_latch};
use crate::store::{Slots, Store, Stored};

/// Whose log comes after the end of the one that is recovered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    /// Our own, in a new run.
    Lead,
    /// More of the same run, from another server.
    Follow,
    /// The run that another server began there.
    Join(RunId),
}

/// The client's part in recovery.
pub trait Replay {
    /// Called first, with what [`crate::Client::save`] returned, unless the database is new.
    fn restore(&mut self, state: &[u8]) -> Result<()>;
    /// Called for each note since, with the end of its record.
    fn note(&mut self, end: Lsn, note: &[u8]) -> Result<()>;
}

impl Storage {
    /// Locks the directory and recovers. Call [`Self::first_checkpoint`] next.
    pub fn open(disk: Arc<dyn Disk>, config: Config, replay: &mut dyn Replay) -> Result<Self> {
        directory::create_dirs(&*disk, &config.data_dir)?;
        Self::open_as(disk, config, replay, Opening::Lead)
    }

    pub(crate) fn open_as(
        disk: Arc<dyn Disk>,
        config: Config,
        replay: &mut dyn Replay,
        opening: Opening,
    ) -> Result<Self> {
        let dir = config.data_dir.clone();
        let mut locks = vec![directory::lock(&*disk, &dir)?];
        if opening == Opening::Lead && directory::is_vacant(&*disk, &dir, config.wal_dir.as_deref())? {
            create_database(&*disk, &config)?;
        }
        let (control, root) = open_control(&*disk, &dir, opening)?;
        let health = Arc::new(Health::default());
        let pool = Pool::new(open_store(&*disk, &dir, &root, &health)?, config.shared_buffers_bytes);
        let mut manifest = Manifest::read(&pool.store, root.manifest)?;
        let mut spaces = manifest.load_spaces(&pool.store)?;
        if root.role == Role::Unfinished {
            // These are the affairs of the server that it was copied from.
            (manifest.log_dir, manifest.holds) = Default::default();
        }

        let log_dir = open_log_dir(&*disk, &config, &root, &mut manifest, &mut locks)?;
        let keep_from =
            manifest.holds.values().copied().fold(Lsn(root.redo.0.saturating_sub(config.wal_keep_bytes)), Ord::min);
        let segments = Segments::open(
            disk.clone(),
            health.clone(),
            log_dir,
            root.segment_bytes,
            root.point(root.redo),
            keep_from,
        )?;
        let mut end = root.redo;
        if root.manifest.exists() {
            replay.restore(&manifest.client_state)?;
            end = recover(&pool, &segments, &root, &manifest, &mut spaces, replay)?;
        } else {
            pool.store.with_slots(|slots| *slots = Slots::with_taken([Stored::NOWHERE.slot].into_iter()));
            pool.store.restore_length()?;
            segments.add_spare(|| true)?;
        }

        if opening != Opening::Lead || keep_from < root.redo || !manifest.holds.is_empty() {
            // The next checkpoint makes the log's effects durable, but somebody will want the log itself.
            segments.sync(root.durable, end)?;
        }

        // A new run, on a new block: whatever lies past the end of the log can never be taken for ours.
        let run = match opening {
            Opening::Lead => RunId::random(),
            Opening::Follow => root.run,
            Opening::Join(run) => run,
        };
        let start = if opening == Opening::Follow { end } else { manifest.history.begin(run, end) };
        let root = Root { run, ..root };
        Ok(Self {
            retention: Latch::new(WaitClass::Retention, Retention::new(manifest.holds.clone(), segments.start())),
            log: Log::resume(segments, health.clone(), root.point(start), config.wal_buffers_bytes)?,
            history: manifest.history.clone(),
            opened_at: root.point(start),
            confirmation: Default::default(),
            traffic: Default::default(),
            temp: TempDir::open(disk, &dir)?,
            config,
            health,
            pool,
            space_count: AtomicUsize::new(spaces.len()),
            spaces: directory_latch(spaces),
            gate: directory_latch(()),
            checkpoints: Checkpoints::new(Published { control, root, manifest, tracks_changes: true }),
            stopping: AtomicBool::new(false),
            log_preparer: Signal::default(),
            locks: Latch::new(WaitClass::Directory, locks),
        })
    }
}

fn create_database(disk: &dyn Disk, config: &Config) -> Result<()> {
    let dir = &config.data_dir;
    let (draft, pages) = (dir.join(CONTROL_DRAFT), dir.join(PAGES));
    let control = ControlFile::create(disk, &draft)?;
    disk.sync_dir(dir).map_err(failed("sync directory", dir))?;

    let database = fastrand::u64(..);
    let file = disk.create(&pages, Access::Direct).map_err(failed("create file", &pages))?;
    file.write_synced(0, &FileKind::Pages.header(database)).map_err(failed("write to file", &pages))?;
    let segment_bytes =
        config.wal_segment_bytes.clamp(*SEGMENT_BYTES.start(), *SEGMENT_BYTES.end()).next_power_of_two();
    let (redo, durable, manifest) = (Lsn(0), Lsn(0), Stored::NOWHERE);
    let (role, run) = (Role::Primary, RunId(0));
    control.write(&Root { database, segment_bytes, sequence: 0, role, run, redo, durable, time: 0, manifest })?;
    disk.sync_dir(dir).map_err(failed("sync directory", dir))?;
    disk.rename(&draft, &dir.join(CONTROL)).map_err(failed("rename file", &draft))
}

fn open_control(disk: &dyn Disk, dir: &Path, opening: Opening) -> Result<(ControlFile, Root)> {
    let control = ControlFile::open(disk, &dir.join(CONTROL), Access::Direct)?;
    let root = control.read()?;
    let roles = [Role::Primary, Role::Standby, Role::Unfinished];
    root.role.require(if opening == Opening::Lead { &roles[..1] } else { &roles }, dir)?;
    // We are about to reuse slots that only an older root needs, so this one must be the only one that a crash can leave.
    control.write(&root)?;
    disk.sync_dir(dir).map_err(failed("sync directory", dir))?;
    Ok((control, root))
}

fn open_store(disk: &dyn Disk, dir: &Path, root: &Root, health: &Arc<Health>) -> Result<Store> {
    let path = dir.join(PAGES);
    let file = disk.open(&path, Access::Direct).map_err(failed("open file", &path))?;
    FileKind::Pages.check_header(&*file, &path, root.database)?;
    Ok(Store::new(file, path, health.clone()))
}

fn open_log_dir(
    disk: &dyn Disk,
    config: &Config,
    root: &Root,
    manifest: &mut Manifest,
    locks: &mut Vec<DirectoryLock>,
) -> Result<PathBuf> {
    if let Some(dir) = &config.wal_dir {
        manifest.log_dir = Some(std::path::absolute(dir).map_err(failed("resolve path", dir))?);
    }
    let dir = manifest.log_dir.clone().unwrap_or_else(|| config.data_dir.join(LOG));
    if !root.manifest.exists() {
        directory::create_dirs(disk, &dir)?;
    }
    let hint = |cause: Error| cause.hint("Each data directory needs its own log directory, named with --wal-dir.");
    locks.push(directory::lock(disk, &dir).map_err(hint)?);
    Ok(dir)
}

/// Returns the end of the log.
fn recover(
    pool: &Pool,
    segments: &Segments,
    root: &Root,
    manifest: &Manifest,
    spaces: &mut Spaces,
    replay: &mut dyn Replay,
) -> Result<Lsn> {
    let first_segment = segments.locate(root.redo.0).0;
    if !segments.exists(first_segment) {
        return Err(segments.missing(first_segment));
    }
    let reader = || LogReader::new(segments, root.point(root.redo).salt(), root.redo);
    let (end, loaded) = survey(reader(), root.durable)?;
    let taken = slots_in_use(manifest, spaces).chain(loaded);
    pool.store.with_slots(|slots| *slots = Slots::with_taken(taken));
    pool.store.restore_length()?;

    if end > root.redo {
        tracing::info!("recovering: replaying the log from {} to {end}", root.redo);
        let mut reader = reader();
        while let Some((end, record)) = reader.next()? {
            redo(pool, spaces, replay, end, record)?;
        }
    }
    spaces.values().for_each(|space| space.find_unused());
    pool.store.with_slots(|slots| slots.retire_all_but(slots_in_use(manifest, spaces)));
    Ok(end)
}

fn slots_in_use(manifest: &Manifest, spaces: &Spaces) -> impl Iterator<Item = u32> {
    manifest.slots().chain(spaces.values().flat_map(|space| space.slots())).chain([Stored::NOWHERE.slot])
}

/// Finds the end of the log, and the slots that it names.
fn survey(mut reader: LogReader<'_>, known_durable: Lsn) -> Result<(Lsn, Vec<u32>)> {
    let mut loaded = Vec::new();
    while let Some((_, record)) = reader.next()? {
        // Such an entry has a record to itself.
        if let Entry::Adopt { places, .. } = Entry::decode(&mut Decoder(record))? {
            loaded.extend(places.iter().map(|place| place.slot));
        }
    }
    Ok((reader.into_end(known_durable)?, loaded))
}

pub(crate) fn redo(pool: &Pool, spaces: &mut Spaces, replay: &mut dyn Replay, end: Lsn, record: &[u8]) -> Result<()> {
    let mut input = Decoder(record);
    while !input.is_empty() {
        match Entry::decode(&mut input)? {
            Entry::Page { space, page } => redo_page(pool, spaces.get(&space), page, end, &mut input)?,
            Entry::Op(_) => return Err(crate::codec::malformed()),
            Entry::Adopt { space, first, places } => {
                if let Some(space) = spaces.get(&space) {
                    let pages = first..first + places.len() as u32;
                    space.extend_to(pages.end);
                    pool.discard(space, pages.clone())?;
                    pages.zip(places).for_each(|(page, place)| _ = space.relocate(page, place));
                }
            }
            Entry::DiscardPages { space, pages } => {
                spaces.get(&space).map_or(Ok(()), |space| pool.discard(space, pages))?
            }
            Entry::CreateSpace { space, kind, persistence } => {
                spaces.entry(space).or_insert_with(|| Arc::new(Space::new(space, kind, persistence)));
            }
            Entry::DropSpace { space } => {
                spaces.remove(&space).map_or(Ok(()), |space| pool.discard(&space, 0..space.end()))?
            }
            Entry::Note(note) => replay.note(end, note)?,
        }
    }
    Ok(())
}

/// Applies, or skips, the operations that `input` starts with.
fn redo_page(pool: &Pool, space: Option<&Arc<Space>>, page: u32, end: Lsn, input: &mut Decoder<'_>) -> Result<()> {
    let Some(first) = Entry::decode_op(input)? else { return Ok(()) };
    let mut target: Option<PageMut<'_>> = match (space, first) {
        (None, _) => None,
        (Some(space), Op::Init { .. } | Op::Image { .. }) => {
            space.extend_to(page + 1);
            Some(pool.claim(space, page)?)
        }
        (Some(space), Op::Discard) => Some(pool.claim(space, page)?),
        (Some(space), _) => pool.write(space, page)?.filter(|found| found.page().lsn() < end),
    };
    let mut next = Some(first);
    while let Some(op) = next {
        target.iter_mut().for_each(|target| target.apply(op));
        next = Entry::decode_op(input)?;
    }
    target.iter_mut().for_each(|target| target.finish(end));
    Ok(())
}
