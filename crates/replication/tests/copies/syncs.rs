//! Each sync that an archive or a copy makes is needed, and a power cut shows it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use spatedb_engine::{Fault, SimDisk};
use spatedb_error::Result;
use spatedb_replication::*;
use spatedb_storage::ImageWriter;

use crate::archive::archive_on;
use crate::history::{History, read_all};
use crate::rig;
use crate::site::*;

/// `scenario` must survive a power cut at any step, and must not once any sync of the source file's does nothing.
fn needs_every_sync(source: &str, scenario: impl Fn(&SimDisk)) {
    let quiet = SimDisk::new(0);
    scenario(&quiet);
    let doomed = |seed| {
        let disk = SimDisk::new(seed);
        disk.plant(Fault::PowerCut, Rng::with_seed(seed).u64(..2 * quiet.steps()));
        disk
    };
    (0..40).for_each(|seed| scenario(&doomed(seed)));
    let sites: Vec<_> = quiet.sync_sites().into_iter().filter(|site| site.file().ends_with(source)).collect();
    assert!(!sites.is_empty());
    for site in sites {
        let fails = |disk: SimDisk| {
            disk.ignore_syncs_from(site);
            catch_unwind(AssertUnwindSafe(|| scenario(&disk))).is_err()
        };
        assert!((0..400).map(doomed).any(fails), "nothing needs the sync at {site}");
    }
}

#[test]
fn an_archived_object_is_the_old_one_or_the_new_and_the_new_once_stored() {
    needs_every_sync("archive/directory.rs", |disk| {
        let stored = (1..=3).take_while(|version| archive_on(disk).put("a", &[*version; 9000]).is_ok()).count() as u8;
        let found = archive_on(&disk.restart()).get("a").unwrap().unwrap_or(vec![0; 9000]);
        assert!(found == [stored; 9000] || found == [stored + 1; 9000]);
    });
}

#[test]
fn a_copy_with_its_log_elsewhere_is_whole_or_can_be_made_again() {
    let (server, mut history) = (Server::start(&SimDisk::new(0), &replica()).unwrap(), History::new(0));
    server.work(&mut history, 3).unwrap();
    let copy = |disk: &SimDisk, log_dir: &str| -> Result<_> {
        let mut writer = ImageWriter::new(Arc::new(disk.clone()), &replica().data_dir, Some(Path::new(log_dir)))?;
        server.engine.image()?.send(&mut |part| writer.write(part))?;
        writer.finish(Role::Primary)
    };
    needs_every_sync("image/writer.rs", |disk| {
        let (is_made, disk) = (copy(disk, "/first").is_ok(), disk.restart());
        let is_whole = is_made || Role::of(&disk, &replica().data_dir).unwrap() == Some(Role::Primary);
        let log_dir = if is_whole { "/first" } else { copy(&disk, "/second").map(|_| "/second").unwrap() };
        let engine = rig::open(&disk, &Config { wal_dir: Some(log_dir.into()), ..replica() }).unwrap();
        engine.verify(&mut |fault| panic!("{fault}")).unwrap();
        assert!(read_all(&mut engine.session()).unwrap() == logged(history.committed()));
    });
}
