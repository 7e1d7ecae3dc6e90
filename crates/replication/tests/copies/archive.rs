//! The archive, and restores that go through it.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use spatedb_engine::{Disk, Fault, Persistence, SimDisk};
use spatedb_error::{Result, SqlState};
use spatedb_replication::*;

use crate::history::{History, Model};
use crate::rig::{Table, commit, tiny};
use crate::site::*;

pub fn archive_on(disk: &SimDisk) -> DirectoryArchive {
    DirectoryArchive::new(Arc::new(disk.clone()), "/")
}

pub fn start_archiving(disk: &SimDisk, shelf: &SimDisk) -> Result<Server> {
    let server = Server::start(disk, &replica())?;
    server.primary.start_archiving(Some(Box::new(archive_on(shelf))), None).map(|()| server)
}

/// A database that has been archived through two restarts, with a backup from early on.
struct Archived {
    disk: SimDisk,
    backup: SimDisk,
    shelf: SimDisk,
    history: History,
    /// Each state since the backup, with when and where the database was in it.
    states: Vec<(Time, Lsn, Model)>,
}

impl Archived {
    fn new(seed: u64) -> Self {
        let [mut disk, backup, shelf] = [seed; 3].map(SimDisk::new);
        let (mut history, mut states) = (History::new(seed), Vec::new());
        for life in 0..3 {
            let server = start_archiving(&disk, &shelf).unwrap();
            history.resume(&server.engine).unwrap();
            if life == 0 {
                server.work(&mut history, 3).and_then(|()| server.back_up(&backup)).unwrap();
            }
            for _ in 0..4 {
                server.work(&mut history, 2).and_then(|()| server.engine.checkpoint()).unwrap();
                states.push((Time::now(), server.engine.log_position(), logged(history.committed())));
            }
            if life == 2 {
                server.primary.shutdown().unwrap();
            }
            disk = disk.restart();
        }
        Self { disk, backup, shelf, history, states }
    }

    fn restore(&self, shelf: &SimDisk, target: Target, branch: Option<RunId>) -> Result<Model> {
        let disk = self.backup.fork();
        let outcome = restore(&disk, Some(&archive_on(shelf)), target, branch);
        if outcome.is_err() && disk.list(Path::new("/db")).is_ok() {
            assert!(contents(&disk.fork()).unwrap_err().to_string().contains("unfinished"));
        }
        outcome.map(|_| contents(&disk).unwrap())
    }

    fn refusal(&self, shelf: &SimDisk, target: Target) -> String {
        self.restore(shelf, target, None).err().unwrap().to_string()
    }
}

#[test]
fn a_restore_stops_at_any_time_or_position_and_no_further() {
    let archived = Archived::new(0);
    let Archived { shelf, states, .. } = &archived;
    for (index, (time, position, model)) in states.iter().enumerate() {
        let target = [Target::Time(*time), Target::Position(*position)][index % 2];
        assert!(archived.restore(shelf, target, None).unwrap() == *model, "{target:?}");
    }
    assert!(archived.restore(shelf, Target::End, None).unwrap() == states.last().unwrap().2);
    assert_eq!(archived.refusal(shelf, Target::Time(Time::now())), "the archive ends before the target");
    assert_eq!(archived.refusal(shelf, Target::Position(Lsn(1 << 40))), "the archive ends before the target");
    assert_eq!(archived.refusal(shelf, Target::Time(Time(1))), "cannot restore to a point before the backup");
    assert!(archived.refusal(&SimDisk::new(0), Target::End).contains("no log that goes on from this backup"));
}

#[test]
fn any_object_that_is_missing_or_damaged_is_an_error_or_was_not_needed() {
    let (archived, mut rng) = (Archived::new(1), Rng::with_seed(1));
    let (newest, mut reported) = (&archived.states.last().unwrap().2, 0);
    let names = archive_on(&archived.shelf).list("").unwrap();
    let last_piece = names.iter().filter(|name| name.ends_with(".log")).max().unwrap();
    for name in &names {
        for is_removed in [true, false] {
            let shelf = archived.shelf.fork();
            let mut bytes = archive_on(&shelf).get(name).unwrap().unwrap();
            let at = rng.usize(..bytes.len());
            if rng.bool() {
                bytes[at] ^= 1
            } else {
                bytes.truncate(at)
            }
            archive_on(&shelf).put(name, &bytes).unwrap();
            if is_removed {
                shelf.remove(&Path::new("/").join(name)).unwrap();
            }
            match archived.restore(&shelf, Target::End, None) {
                Ok(found) => assert!(found == *newest && name != last_piece, "{name}"),
                Err(error) => {
                    assert_eq!(error.state(), SqlState::DATA_CORRUPTED, "{error}");
                    reported += 1;
                }
            }
        }
    }
    assert!(reported >= 10);

    let shelf = archived.shelf.fork();
    shelf.remove(&Path::new("/").join(last_piece)).unwrap();
    let (time, _, early) = &archived.states[1];
    assert!(archived.restore(&shelf, Target::Time(*time), None).unwrap() == *early);
}

#[test]
fn nothing_is_lost_to_faults_of_the_server_or_the_archive() {
    for seed in seeds(10) {
        let [mut disk, backup, mut shelf] = [seed; 3].map(SimDisk::new);
        let (mut history, mut rng) = (History::new(seed), Rng::with_seed(seed));
        start_archiving(&disk, &shelf).unwrap().back_up(&backup).unwrap();
        for _ in 0..10 {
            disk.plant(if rng.u8(..4) == 0 { Fault::Error } else { Fault::PowerCut }, rng.u64(..1500));
            shelf.plant(Fault::PowerCut, rng.u64(..120));
            let mut next = None;
            let end = if rng.u8(..3) == 0 { SimDisk::kill } else { SimDisk::restart };
            let outcome = start_archiving(&disk, &shelf).and_then(|server| {
                history.resume(&server.engine)?;
                let outcome = (0..rng.usize(..8))
                    .try_for_each(|_| server.work(&mut history, 1).map(|()| server.primary.archive_now()));
                next = Some(end(&disk));
                outcome
            });
            assert!(outcome.as_ref().err().is_none_or(is_simulated), "seed {seed}: {outcome:?}");
            (disk, shelf) = (next.unwrap_or_else(|| end(&disk)), shelf.restart());
        }
        let server = start_archiving(&disk, &shelf).unwrap();
        history.resume(&server.engine).and_then(|()| server.primary.shutdown()).unwrap();
        restore(&backup, Some(&archive_on(&shelf.restart())), Target::End, None).unwrap();
        assert!(contents(&backup).unwrap() == *history.committed(), "seed {seed}");
    }
}

#[test]
fn an_archive_that_is_down_shows_and_catches_up_and_then_the_log_shrinks() {
    let ([disk, backup, shelf], mut history) = ([5; 3].map(SimDisk::new), History::new(5));
    shelf.set_capacity(Some(0));
    let server = start_archiving(&disk, &shelf).unwrap();
    let (status, log_files) =
        (|| server.primary.archive_status().unwrap(), || disk.list(Path::new("/db/log")).unwrap().len());
    server.back_up(&backup).unwrap();
    while server.engine.log_position() < Lsn(2 << 20) {
        server.work(&mut history, 1).unwrap();
    }
    eventually("a failure", || status().is_failing);
    assert!(status().pieces == 0 && log_files() >= 32);

    shelf.set_capacity(None);
    let now = Time::now();
    server.primary.archive_now();
    eventually("catching up", || status().complete_until >= Some(now));
    server.engine.checkpoint().unwrap();
    assert!(!status().is_failing && log_files() < 16);
    restore(&backup, Some(&archive_on(&shelf)), Target::Time(now), None).unwrap();
    assert!(contents(&backup).unwrap() == logged(history.committed()));
}

#[test]
fn a_restore_does_not_cross_a_load_that_bypassed_the_log() {
    let mut archived = Archived::new(2);
    // Such a start is what a check of the directory makes: it keeps the log for the archive.
    let server = Server::start(&archived.disk, &tiny()).unwrap();
    let mut session = server.engine.session();
    let table = Table::create(&mut session, 9, Persistence::Logged).unwrap();
    assert!(table.load(&mut session, &(0..50).map(|key| (key, vec![0; 500])).collect()).unwrap());
    commit(&mut session).and_then(|()| server.primary.shutdown()).unwrap();
    archived.disk = archived.disk.restart();
    start_archiving(&archived.disk, &archived.shelf).unwrap().primary.shutdown().unwrap();

    assert!(archived.refusal(&archived.shelf, Target::End).contains("lacks the pages of a load"));
    let (time, _, model) = &archived.states[9];
    assert!(archived.restore(&archived.shelf, Target::Time(*time), None).unwrap() == *model);
}

#[test]
fn a_restore_does_not_cross_a_stretch_with_no_archive() {
    let mut archived = Archived::new(3);
    let server = Server::start(&archived.disk, &replica()).unwrap();
    server.primary.start_archiving(None, None).unwrap();
    server.work(&mut archived.history, 5).and_then(|()| server.primary.shutdown()).unwrap();
    start_archiving(&archived.disk.restart(), &archived.shelf).unwrap().primary.shutdown().unwrap();
    assert!(archived.refusal(&archived.shelf, Target::End).contains("is missing from the archive"));
}

#[test]
fn a_fork_in_the_archive_must_be_chosen_at() {
    let archived = Archived::new(4);
    let Archived { shelf, states, .. } = &archived;
    let (disk, mut history) = (archived.backup.fork(), History::new(44));
    restore(&disk, Some(&archive_on(shelf)), Target::Time(states[5].0), None).unwrap();
    let trial = start_archiving(&disk, shelf).unwrap();
    history.possible = vec![states[5].2.clone()];
    trial.work(&mut history, 5).and_then(|()| trial.primary.shutdown()).unwrap();

    assert!(archived.refusal(shelf, Target::End).contains("forks"));
    assert!(archived.refusal(shelf, Target::Time(states[10].0)).contains("forks"));
    assert!(archived.restore(shelf, Target::Time(states[0].0), None).unwrap() == states[0].2);
    let detail = archived.restore(shelf, Target::End, None).unwrap_err().report().detail.clone().unwrap();
    let branches = detail.lines().map(|line| RunId(u64::from_str_radix(line.split(' ').nth(1).unwrap(), 16).unwrap()));
    let found: Vec<Model> =
        branches.map(|branch| archived.restore(shelf, Target::End, Some(branch)).unwrap()).collect();
    assert!(found == [logged(history.committed()), states.last().unwrap().2.clone()]);
}

#[test]
fn a_backup_from_an_abandoned_branch_is_not_taken_for_the_newest_state() {
    let mut archived = Archived::new(5);
    let (old, late) = (start_archiving(&archived.disk, &archived.shelf).unwrap(), SimDisk::new(0));
    old.back_up(&late).and_then(|_| old.primary.shutdown()).unwrap();
    let disk = std::mem::replace(&mut archived.backup, late);
    let Archived { shelf, states, .. } = &archived;
    let abandoned = archived.restore(shelf, Target::End, None).unwrap();
    restore(&disk, Some(&archive_on(shelf)), Target::Time(states[5].0), None).unwrap();
    start_archiving(&disk, shelf).unwrap().primary.shutdown().unwrap();

    let refusal = archived.restore(shelf, Target::End, None).unwrap_err();
    assert!(refusal.to_string().contains("has a newer history"), "{refusal}");
    let branch = refusal.report().hint.as_ref().unwrap().rsplit([' ', '.']).nth(1).unwrap();
    let branch = RunId(u64::from_str_radix(branch, 16).unwrap());
    assert!(archived.restore(shelf, Target::End, Some(branch)).unwrap() == abandoned);
}

/// Its first listing is of an earlier state than all that follows.
struct Growing {
    earlier: Cell<Option<DirectoryArchive>>,
    later: DirectoryArchive,
}

impl Archive for Growing {
    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.later.put(name, bytes)
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.later.get(name)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        self.earlier.take().as_ref().unwrap_or(&self.later).list(prefix)
    }
}

#[test]
fn an_archive_may_grow_during_a_restore() {
    let ([disk, backup, shelf], mut history) = ([1; 3].map(SimDisk::new), History::new(1));
    let server = start_archiving(&disk, &shelf).unwrap();
    history.resume(&server.engine).unwrap();
    server.work(&mut history, 3).and_then(|()| server.back_up(&backup)).unwrap();
    eventually("a summary", || !archive_on(&shelf).list("").unwrap().is_empty());
    let earlier = Cell::new(Some(archive_on(&shelf.fork())));
    server.work(&mut history, 5).and_then(|()| server.primary.shutdown()).unwrap();
    restore(&backup, Some(&Growing { earlier, later: archive_on(&shelf) }), Target::End, None).unwrap();
    assert_eq!(contents(&backup).unwrap(), logged(history.committed()));
}
