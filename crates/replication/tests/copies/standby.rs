//! Standbys, and their promotion.

use std::thread;

use fastrand::Rng;
use spatedb_engine::{Durability, Fault, Persistence, SimDisk, WaitClass, waits};
use spatedb_error::{Result, SqlState};
use spatedb_replication::*;

use crate::archive::{archive_on, start_archiving};
use crate::history::History;
use crate::rig::{self, Table, commit};
use crate::site::*;

fn require(server: &Server, names: &str) {
    server.primary.set_quorum(Quorum::parse(names).unwrap()).unwrap();
}

fn await_level(server: &Server, standby: &Standby) {
    server.engine.purge().unwrap();
    let (end, status) = (server.engine.durable_position(), standby.watch());
    eventually("catching up", || standby.is_asked_to_promote().map(|_| status().durable >= end).unwrap());
}

fn await_trouble(standby: &Standby, text: &str) {
    let status = standby.watch();
    eventually(text, || status().trouble.is_some_and(|trouble| trouble.to_string().contains(text)));
}

/// Works until a fault stops the primary, or stops the standby that it is waiting for.
fn work_beside(server: &Server, standby: &Standby, history: &mut History, transactions: usize) -> Result<()> {
    let mut session = server.engine.session();
    let handle = session.handle();
    thread::scope(|scope| {
        let worker = scope.spawn(|| (0..transactions).try_for_each(|_| history.transaction(&mut session)));
        // A power cut that only a read has met stops neither side, and the standby would try again for ever.
        let is_cut_off = || standby.watch()().trouble.is_some_and(|trouble| is_simulated(&trouble));
        eventually("an end", || worker.is_finished() || standby.is_asked_to_promote().is_err() || is_cut_off());
        handle.terminate();
        worker.join().unwrap()
    })
}

#[test]
fn promoting_a_synchronous_standby_loses_nothing_whatever_fails() {
    for seed in seeds(10) {
        let (mut history, mut rng) = (History::new(seed), Rng::with_seed(seed));
        let (mut disk, config) = (SimDisk::new(seed), replica());
        for _ in 0..10 {
            let (server, other) = (Server::start(&disk, &config).unwrap(), SimDisk::new(rng.u64(..)));
            history.resume(&server.engine).unwrap();
            require(&server, "s");
            let standby = server.address().standby(&other, &config, "s").unwrap();
            [&disk, &other][rng.usize(..2)].plant(Fault::PowerCut, rng.u64(..300));
            if let Err(error) = work_beside(&server, &standby, &mut history, rng.usize(..10)) {
                assert!(is_simulated(&error) || error.state() == SqlState::ADMIN_SHUTDOWN, "seed {seed}: {error}");
            }
            disk.restart();
            if rng.bool()
                && let Err(error) = standby.promote()
            {
                assert!(is_simulated(&error), "seed {seed}: {error}");
            }
            disk = other.restart();
            if let Err(error) = promote(&disk, &config.data_dir) {
                assert!(error.to_string().contains("already a primary"), "seed {seed}: {error}");
            }
        }
        history.resume(&rig::open(&disk.restart(), &config).unwrap()).unwrap();
    }
}

#[test]
fn a_standby_follows_through_crashes_of_either_side() {
    for seed in seeds(10) {
        let ([mut disk, mut other], config) = ([seed; 2].map(SimDisk::new), replica());
        let (mut history, mut rng, address) = (History::new(seed), Rng::with_seed(seed), Address::default());
        for _ in 0..10 {
            let server = Server::start(&disk, &config).unwrap();
            history.resume(&server.engine).unwrap();
            address.set(Some(&server));
            for disk in [&disk, &other] {
                disk.plant(if rng.u8(..4) == 0 { Fault::Error } else { Fault::PowerCut }, rng.u64(..800));
            }
            let standby = address.standby(&other, &config, "s");
            let worked = server.work(&mut history, rng.usize(..8));
            [disk, other] = [disk, other].map(|disk| if rng.u8(..3) == 0 { disk.kill() } else { disk.restart() });
            address.set(None);
            let errors = [standby.err(), worked.err()];
            assert!(errors.iter().flatten().all(is_simulated), "seed {seed}: {errors:?}");
        }
        let server = Server::start(&disk, &config).unwrap();
        history.resume(&server.engine).unwrap();
        let standby = server.address().standby(&other, &config, "s").unwrap();
        await_level(&server, &standby);
        standby.promote().unwrap();
        assert!(contents(&other).unwrap() == *history.committed(), "seed {seed}");
    }
}

/// Runs something that must wait for a standby, and `release`s it once it does.
fn held_up<R: Send>(action: impl FnOnce() -> R + Send, release: impl FnOnce()) -> R {
    thread::scope(|scope| {
        let (sender, receiver) = std::sync::mpsc::channel();
        let waiter = scope.spawn(move || sender.send(waits::this_thread()).map(|()| action()).unwrap());
        let waits = receiver.recv().unwrap();
        eventually("the wait", || waiter.is_finished() || matches!(waits.blocked_on(), Some((WaitClass::SyncRep, _))));
        assert!(!waiter.is_finished(), "it did not wait");
        release();
        waiter.join().unwrap()
    })
}

#[test]
fn nobody_hears_of_a_commit_that_the_synchronous_standby_lacks() {
    let ([disk, other], config) = ([0; 2].map(SimDisk::new), replica());
    let (engine, table) = rig::fresh(&disk, &config);
    let server = Server { primary: Primary::new(engine.clone()), engine };
    let (address, mut writer) = (server.address(), server.engine.session());
    let standby = address.standby(&other, &config, "s").unwrap();
    require(&server, "s");
    assert!(table.insert(&mut writer, 1, b"one").unwrap() && commit(&mut writer).is_ok());

    address.set(None);
    await_trouble(&standby, "simulated");
    assert!(table.delete(&mut writer, 1).unwrap());
    let handle = writer.handle();
    assert_eq!(held_up(|| commit(&mut writer), || handle.cancel()).unwrap_err().state(), SqlState::ADMIN_SHUTDOWN);

    // Not by a row's absence, though purge would like to remove it; and not through a commit that promises nothing.
    server.engine.purge().unwrap();
    let mut second = server.engine.session();
    assert!(table.insert(&mut second, 1, b"again").unwrap() && second.commit(Durability::Asynchronous).is_ok());
    let read = |server: &Server| {
        let mut session = server.engine.session();
        let found = Table::find(&mut session, 0)?.unwrap().get(&session.snapshot(), 1)?;
        session.await_durable().map(|()| found.map(|(_, value)| value))
    };
    assert_eq!(held_up(|| read(&server), || require(&server, "")), Ok(Some(b"again".to_vec())));

    // Nor after a restart, which has forgotten who was waiting for what.
    server.engine.checkpoint().unwrap();
    let server = Server::start(&disk.restart(), &config).unwrap();
    require(&server, "s");
    assert_eq!(held_up(|| read(&server), || address.set(Some(&server))), Ok(Some(b"again".to_vec())));
    standby.promote().unwrap();
    assert_eq!(contents(&other).unwrap()[&0][&1], b"again");
}

#[test]
fn histories_that_have_parted_are_never_joined() {
    let ([first, second, third], config, mut history) = ([0; 3].map(SimDisk::new), replica(), History::new(6));
    let old = Server::start(&first, &config).unwrap();
    let (address, early) = (old.address(), old.address().standby(&second, &config, "early").unwrap());
    let late = address.standby(&third, &config, "late").unwrap();
    early.promote().unwrap();
    old.work(&mut history, 5).unwrap();
    await_level(&old, &late);
    old.primary.shutdown().unwrap();

    // The new primary's log grows past the others', so that positions alone would not tell.
    let new = Server::start(&second, &config).unwrap();
    let mut elsewhere = History::new(7);
    while new.engine.log_position() <= old.engine.log_position() {
        new.work(&mut elsewhere, 1).unwrap();
    }
    address.set(Some(&new));
    await_trouble(&late, "diverged");
    assert!(address.standby(&first, &config, "old").err().unwrap().to_string().contains("diverged"));
    let stranger = Server::start(&SimDisk::new(1), &config).unwrap();
    address.set(Some(&stranger));
    await_trouble(&late, "another database");

    late.promote().unwrap();
    assert!(contents(&third).unwrap() == logged(history.committed()));
    assert!(contents(&first).unwrap() == *history.committed());
}

#[test]
fn two_servers_trade_places_and_keep_one_archive_whole() {
    let ([mut disk, mut other, backup, shelf], mut history) = ([0; 4].map(SimDisk::new), History::new(8));
    for round in 0..3 {
        // The archive is down in the second round, so the standby has to archive that log after its promotion.
        let server = start_archiving(&disk, &shelf).unwrap();
        eventually("archiving", || server.primary.archive_status().unwrap().complete_until.is_some());
        history.resume(&server.engine).unwrap();
        if round == 0 {
            server.back_up(&backup).unwrap();
        }
        let standby = server.address().standby(&other, &replica(), "s").unwrap();
        await_level(&server, &standby);
        let now = Time::now();
        server.primary.archive_now();
        eventually("archiving", || server.primary.archive_status().unwrap().complete_until >= Some(now));
        eventually("streaming", || {
            server.primary.standbys().iter().any(|s| s.stream.as_ref().is_some_and(|s| s.durable.is_some()))
        });
        shelf.set_capacity((round == 1).then_some(0));
        server.work(&mut history, 10).and_then(|()| server.primary.shutdown()).unwrap();
        history.possible.drain(..history.possible.len() - 1);
        standby.promote().unwrap();
        shelf.set_capacity(None);
        (disk, other) = (other.restart(), disk.restart());
    }
    start_archiving(&disk, &shelf).unwrap().primary.shutdown().unwrap();
    restore(&backup, Some(&archive_on(&shelf)), Target::End, None).unwrap();
    assert!(contents(&backup).unwrap() == logged(history.committed()));
}

#[test]
fn the_log_is_kept_for_a_standby_up_to_a_limit_or_until_it_is_forgotten() {
    let ([disk, other, third], config) = ([0; 3].map(SimDisk::new), replica());
    let server = Server::start(&disk, &config).unwrap();
    let write_log = || {
        let mut session = server.engine.session();
        let table = Table::create(&mut session, 9, Persistence::Logged).unwrap();
        assert!(table.load(&mut session, &(0..150).map(|key| (key * 32, vec![1; 7000])).collect()).unwrap());
        commit(&mut session).and_then(|()| server.engine.checkpoint()).unwrap();
    };
    let start = |disk, name| server.address().standby(disk, &config, name);
    let await_gone = || eventually("a disconnection", || server.primary.standbys().iter().all(|s| s.stream.is_none()));
    let standbys = (start(&other, "a").unwrap(), start(&third, "b").unwrap());
    // A first request that was still on its way would make the primary remember its standby again.
    eventually("two connections", || server.primary.standbys().iter().filter(|s| s.stream.is_some()).count() == 2);
    drop(standbys);
    await_gone();
    server.primary.forget_standby("b").unwrap();
    assert_eq!(server.primary.forget_standby("b").unwrap_err().state(), SqlState::UNDEFINED_OBJECT);
    write_log();

    let (standby, end) = (start(&other, "a").unwrap(), server.engine.durable_position());
    eventually("an acknowledgement", || server.primary.standbys()[0].held_from >= Some(end));
    assert_eq!(server.primary.forget_standby("a").unwrap_err().state(), SqlState::OBJECT_IN_USE);
    let empty = SimDisk::new(0);
    assert_eq!(start(&empty, "a").err().unwrap().state(), SqlState::OBJECT_IN_USE);
    standby.shutdown().unwrap();
    await_gone();
    write_log();
    await_trouble(&start(&third, "b").unwrap(), "no longer has the log");

    server.primary.limit_held_log(Some(512 << 10));
    server.engine.checkpoint().unwrap();
    assert!(server.primary.standbys().is_empty());
    await_trouble(&start(&other, "a").unwrap(), "no longer has the log");
}

#[test]
fn archives_and_standbys_are_refused_where_loads_bypass_the_log() {
    let (disk, config) = (SimDisk::new(0), rig::tiny());
    let server = Server::start(&disk, &config).unwrap();
    let refusals = [
        server.address().standby(&SimDisk::new(0), &config, "s").err(),
        server.primary.start_archiving(Some(Box::new(archive_on(&disk))), None).err(),
        server.primary.set_quorum(Quorum::parse("*").unwrap()).err(),
    ];
    assert!(refusals.iter().all(|refusal| refusal.as_ref().is_some_and(|why| why.to_string().contains("wal_level"))));
}
