//! Space comes back without anybody asking, and a full disk is survived.

use spatedb_engine::*;
use spatedb_error::SqlState;

use crate::history::read_all;
use crate::rig::*;

#[test]
fn a_queue_stops_growing() {
    let (engine, table) = fresh(&SimDisk::new(0), &tiny());
    let (mut session, mut sizes) = (engine.session(), Vec::new());
    for key in 0..3200 {
        assert!(table.insert(&mut session, key, &vec![1; [100, 10_000][key as usize % 2]]).unwrap());
        assert!(table.update(&mut session, key, &[2; 300]).unwrap());
        assert!(key < 32 || table.delete(&mut session, key - 32).unwrap());
        session.commit(Durability::Asynchronous).unwrap();
        if key % 32 == 31 {
            engine.purge().unwrap();
            sizes.push(table.heap.size_bytes() + table.index.size_bytes() + engine.undo_stats().bytes);
        }
    }
    assert!(sizes.iter().all(|size| *size < 1 << 20), "{sizes:?}");
}

fn bulk(keys: std::ops::Range<u32>) -> Contents {
    keys.map(|key| (key * 32, vec![key as u8; 2000])).collect()
}

#[test]
fn a_drop_gives_disk_space_back() {
    let disk = SimDisk::new(0);
    let (engine, table) = fresh(&disk, &tiny());
    let mut session = engine.session();
    assert!(table.load(&mut session, &bulk(0..20_000)).unwrap());
    commit(&mut session).unwrap();
    assert!(disk.used_bytes() > 40 << 20);
    Table::drop_named(&mut session, 0).unwrap();
    commit(&mut session).unwrap();
    engine.checkpoint().unwrap();
    assert!(disk.used_bytes() < 10 << 20, "{}", disk.used_bytes());
}

#[test]
fn a_full_disk_refuses_writes_until_something_is_dropped() {
    let mut disk = SimDisk::new(0);
    disk.set_capacity(Some(16 << 20));
    let (engine, kept) = fresh(&disk, &tiny());
    let mut session = engine.session();
    let doomed = Table::create(&mut session, 1, Persistence::Logged).unwrap();
    assert!(kept.load(&mut session, &bulk(0..500)).unwrap() && doomed.load(&mut session, &bulk(0..2500)).unwrap());
    commit(&mut session).unwrap();

    // One transaction changes more than the reserve holds, so its rollback needs checkpoints on the way.
    let updates = (0..2500).map(|key| doomed.update(&mut session, key * 32, &[9; 3000]));
    assert_eq!(updates.into_iter().find_map(Result::err).unwrap().state(), SqlState::DISK_FULL);
    session.rollback().unwrap();
    let mut fill = |key: u32| kept.insert(&mut session, 2 * key + 1, &[1; 7000]).and_then(|_| commit(&mut session));
    assert_eq!((0..).find_map(|key| fill(key).err()).unwrap().state(), SqlState::DISK_FULL);
    session.rollback().unwrap();
    let before = read_all(&mut session).unwrap();
    assert!(before[&1] == bulk(0..2500));

    disk = disk.restart();
    let engine = open(&disk, &tiny()).unwrap();
    let mut session = engine.session();
    assert!(read_all(&mut session).unwrap() == before);
    Table::drop_named(&mut session, 1).unwrap();
    commit(&mut session).unwrap();
    assert!(Table::find(&mut session, 0).unwrap().unwrap().load(&mut session, &bulk(1000..2000)).unwrap());
    commit(&mut session).unwrap();
}

#[test]
fn neither_parallel_loads_nor_new_tables_can_spend_the_reserve() {
    let disk = SimDisk::new(0);
    disk.set_capacity(Some(16 << 20));
    let (engine, table) = fresh(&disk, &tiny());
    std::thread::scope(|scope| {
        for stream in 0..8 {
            let (mut session, table) = (engine.session(), &table);
            let mut load = move |part: u32| {
                table.load(&mut session, &bulk(part * 400..(part + 1) * 400)).and_then(|_| commit(&mut session))
            };
            scope.spawn(move || {
                assert_eq!((stream * 99..).find_map(|part| load(part).err()).unwrap().state(), SqlState::DISK_FULL)
            });
        }
    });
    let mut session = engine.session();
    let mut create = || session.create_index(Persistence::Logged).and_then(|_| commit(&mut session));
    assert_eq!(std::iter::repeat_with(&mut create).find_map(Result::err).unwrap().state(), SqlState::DISK_FULL);

    let engine = open(&disk.restart(), &tiny()).unwrap();
    let mut session = engine.session();
    Table::drop_named(&mut session, 0).and_then(|()| commit(&mut session)).unwrap();
    assert!(Table::create(&mut session, 1, Persistence::Logged).unwrap().load(&mut session, &bulk(0..400)).unwrap());
}
