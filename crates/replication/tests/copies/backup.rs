//! Backups, and restoring them as they are.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use spatedb_engine::{Disk, Fault, Persistence, SimDisk};
use spatedb_error::SqlState;
use spatedb_os::Access;
use spatedb_replication::*;

use crate::history::History;
use crate::rig::{self, Contents, Table, commit, tiny};
use crate::site::*;

fn busy_server(seed: u64, config: &Config, transactions: usize) -> (SimDisk, Server, History) {
    let (disk, mut history) = (SimDisk::new(seed), History::new(seed));
    let server = Server::start(&disk, config).unwrap();
    server.work(&mut history, transactions).unwrap();
    (disk, server, history)
}

#[test]
fn a_backup_beside_any_work_is_a_state_from_while_it_ran() {
    for (seed, config) in seeds(15).zip([tiny(), replica()].into_iter().cycle()) {
        let (_, server, mut history) = busy_server(seed, &config, 5);
        let (states, done) = (Mutex::new(vec![logged(history.committed())]), AtomicBool::new(false));
        let backups: Vec<_> = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    server.work(&mut history, 1).unwrap();
                    states.lock().unwrap().push(logged(history.committed()));
                }
            });
            let count = || states.lock().unwrap().len();
            let backups = (0..5).map(|_| {
                let (disk, before) = (SimDisk::new(seed), count());
                let taken = server.back_up(&disk);
                let after = count();
                eventually("more work", || count() > after + 1);
                (disk.restart(), taken, before - 1..=after)
            });
            (backups.collect(), done.store(true, SeqCst)).0
        });
        for (disk, taken, during) in backups {
            taken.unwrap();
            restore(&disk, None, Target::End, None).unwrap();
            assert!(states.lock().unwrap()[during].contains(&contents(&disk).unwrap()), "seed {seed}");
        }
    }
}

#[test]
fn a_slow_backup_outlasts_checkpoints_and_then_lets_its_slots_go() {
    let (source, server, mut history) = busy_server(1, &tiny(), 30);
    let (disk, expected) = (SimDisk::new(0), logged(history.committed()));
    let mut parts = 0..;
    let mut dawdle = |_, _, _| {
        if parts.next() < Some(4) {
            server.work(&mut history, 5).and_then(|()| server.engine.checkpoint()).unwrap();
        }
    };
    take_backup(server.address().connect().unwrap(), Arc::new(disk.clone()), Path::new(BACKUP), &mut dawdle).unwrap();
    restore(&disk, None, Target::End, None).unwrap();
    assert!(contents(&disk).unwrap() == expected);

    let mut session = server.engine.session();
    let rows: Contents = (0..1500).map(|key| (key, vec![1; 7000])).collect();
    assert!(Table::create(&mut session, 9, Persistence::Logged).unwrap().load(&mut session, &rows).unwrap());
    commit(&mut session).unwrap();
    let image = server.engine.image().unwrap();
    Table::drop_named(&mut session, 9).and_then(|()| commit(&mut session)).unwrap();
    let used = || server.engine.checkpoint().map(|()| source.used_bytes()).unwrap();
    let pinned = used();
    drop(image);
    assert!(used() < pinned - (4 << 20));
}

/// The load's record falls between the checkpoint's redo position and the image's end, and so only the log names its pages.
#[test]
fn a_backup_has_the_loads_that_bypass_the_log_during_its_checkpoint() {
    let (engine, table) = rig::fresh(&SimDisk::new(0), &rig::roomy());
    let server = Server { primary: Primary::new(engine.clone()), engine };
    let rows = |batch: u32| (0..3).map(|key| (3 * batch + key, vec![batch as u8; 3000])).collect::<Contents>();
    let done = AtomicBool::new(false);
    let backups: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut session = server.engine.session();
            for batch in (0..400).take_while(|_| !done.load(SeqCst)) {
                assert!(table.load(&mut session, &rows(batch)).unwrap());
                commit(&mut session).unwrap();
            }
        });
        let backups = (0..6).map(SimDisk::new).map(|disk| server.back_up(&disk).map(|_| disk));
        (backups.collect(), done.store(true, SeqCst)).0
    });
    for disk in backups.into_iter().map(Result::unwrap) {
        restore(&disk, None, Target::End, None).unwrap();
        let found = contents(&disk).unwrap().remove(&0).unwrap();
        assert!(found == (0..found.len().div_ceil(3) as u32).flat_map(rows).collect::<Contents>());
    }
}

#[test]
fn a_power_cut_at_any_step_leaves_the_whole_copy_or_one_that_is_refused() {
    let (_, server, history) = busy_server(2, &tiny(), 3);
    let expected = logged(history.committed());
    let strikes = |step: &u64| {
        let disk = SimDisk::new(*step);
        disk.plant(Fault::PowerCut, *step);
        let backed_up = server.back_up(&disk).is_ok();
        let restored = backed_up && restore(&disk, None, Target::End, None).is_ok();
        let (struck, disk) = (!disk.has_faults_ahead(), disk.restart());
        if verify_backup(Arc::new(disk.clone()), Path::new(BACKUP)).is_err() {
            assert!(!backed_up, "step {step}");
            server.back_up(&disk).unwrap();
        }
        let has_control = disk.list(Path::new("/db")).is_ok_and(|names| names.contains(&"control".into()));
        match has_control.then(|| contents(&disk.fork())) {
            Some(Ok(found)) => assert!(found == expected, "step {step}"),
            refusal => {
                assert!(
                    !restored
                        && refusal
                            .is_none_or(|refusal| refusal.is_err_and(|why| why.to_string().contains("unfinished")))
                );
                restore(&disk, None, Target::End, None).unwrap();
                assert!(contents(&disk).unwrap() == expected, "step {step}");
            }
        }
        struck
    };
    assert!((0..).take_while(strikes).count() > 60);
}

#[test]
fn a_flipped_bit_in_a_backup_is_reported_or_harmless() {
    let (_, server, history) = busy_server(3, &tiny(), 15);
    let (pristine, mut rng, mut reported) = (SimDisk::new(0), Rng::with_seed(0), 0);
    server.back_up(&pristine).unwrap();
    let log = Path::new(BACKUP).join("log");
    let files = [
        Path::new(BACKUP).join("pages"),
        Path::new(BACKUP).join("control"),
        log.join(&pristine.list(&log).unwrap()[0]),
    ];
    for path in files.iter().cycle().take(18) {
        let disk = pristine.fork();
        let file = disk.open(path, Access::Cached).unwrap();
        let mut bytes = vec![0; file.size().unwrap() as usize];
        file.read_at(0, &mut bytes).unwrap();
        let from = rng.usize(..bytes.len());
        let at = (from..bytes.len()).chain(0..from).find(|at| bytes[*at] != 0).unwrap();
        file.write_synced(at as u64, &[bytes[at] ^ 1 << rng.u8(..8)]).unwrap();
        let verified = verify_backup(Arc::new(disk.clone()), Path::new(BACKUP));
        match restore(&disk, None, Target::End, None) {
            Ok(_) => assert!(verified.is_ok() && contents(&disk).unwrap() == logged(history.committed())),
            Err(error) => {
                assert_eq!((error.state(), verified.err()), (SqlState::DATA_CORRUPTED, Some(error.clone())));
                assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
                reported += 1;
            }
        }
    }
    assert!(reported >= 6);
}

#[test]
fn a_copy_never_touches_the_originals_log_directory_or_replaces_a_database() {
    let config = Config { data_dir: "/original".into(), wal_dir: Some("/logs".into()), ..tiny() };
    let (disk, server, history) = busy_server(4, &config, 10);
    server.back_up(&disk).unwrap();
    let refusal = |error: Option<spatedb_error::Error>| error.unwrap().to_string();
    assert!(refusal(server.back_up(&disk).err()).contains("already holds"));
    assert!(refusal(rig::open(&disk, &Config::new(BACKUP)).err()).contains("holds a backup"));
    server.primary.shutdown().unwrap();

    let restore_to = |config| {
        let restore = Restore { backup: Path::new(BACKUP), archive: None, target: Target::End, branch: None };
        restore.run(Arc::new(disk.clone()), config, &mut |_, _, _| {}).err()
    };
    assert!(refusal(restore_to(config.clone())).contains("already holds"));
    assert!(refusal(restore_to(Config { data_dir: "/new".into(), ..config })).contains("is not empty"));
    assert_eq!(restore_to(Config { wal_dir: Some("/other".into()), ..tiny() }), None);
    disk.list(Path::new("/logs")).unwrap().iter().for_each(|name| disk.remove(&Path::new("/logs").join(name)).unwrap());
    assert!(contents(&disk).unwrap() == logged(history.committed()));
}
