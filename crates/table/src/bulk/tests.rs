use spatedb_engine::{Fault, SimDisk, WalLevel};
use spatedb_types::Type;

use super::*;
use crate::testing::*;
use crate::{Unique, build_index};

const TYPES: [Type; 3] = [Type::INT4, Type::INT4, Type::TEXT];
const INDEXES: [(usize, Unique); 2] = [(0, Unique::NullsDistinct), (1, Unique::No)];
/// Little enough that the keys of a large load spill.
const RESOURCES: Resources = Resources { memory_bytes: 256 << 10, threads: 3 };

/// About 200 bytes each, and now and then one with a blob.
fn generate(ids: Range<i32>) -> Vec<Vec<Value>> {
    let row = |id: i32| {
        vec![id.into(), (id * 7919 % 101).into(), "x".repeat(if id % 997 == 500 { 9000 } else { 180 }).into()]
    };
    ids.map(row).collect()
}

fn load(table: &Table, session: &mut Session, rows: &[Vec<Value>]) -> Result<Option<BulkConflict>> {
    let (snapshot, mut writer) = (session.snapshot(), BulkWriter::new(RESOURCES));
    rows.iter().try_for_each(|row| writer.push(table, session, &snapshot, row))?;
    writer.finish(table, session, &snapshot)
}

fn assert_holds(table: &Table, session: &mut Session, expected: &[Vec<Value>]) {
    let mut found = rows(table, session);
    found.sort();
    assert!(found == expected, "{} rows instead of {}", found.len(), expected.len());
    let snapshot = session.snapshot();
    assert_indexes_agree(table, session, &snapshot);
}

#[test]
fn loads_of_any_size_fill_the_table_and_its_indexes() {
    let engine = engine();
    let mut session = engine.session();
    let table = create(&mut session, &TYPES, &INDEXES);
    for ids in [0..12_000, 12_000..12_000, 12_000..12_600, 12_600..20_000] {
        assert!(load(&table, &mut session, &generate(ids.clone())).unwrap().is_none());
        if ids.start == 0 {
            assert!(rows(&table, &mut session) == generate(ids), "rows are stored in input order");
        }
        commit(&mut session).unwrap();
    }
    assert_holds(&table, &mut session, &generate(0..20_000));
}

#[test]
fn the_first_duplicate_in_input_order_is_reported_and_leaves_nothing() {
    let engine = engine();
    let mut session = engine.session();
    let table = create(&mut session, &TYPES, &INDEXES);
    assert!(load(&table, &mut session, &generate(0..10)).unwrap().is_none());
    commit(&mut session).unwrap();
    for (count, first, key) in [(100, 40, 30), (100, 0, 9), (9000, 7000, 6000), (9000, 7001, 5)] {
        let mut input = generate(10..10 + count);
        input[first][0] = key.into();
        // A later duplicate, of a key that sorts earlier.
        input[first + 20][0] = 1.into();
        let conflict = load(&table, &mut session, &input).unwrap().unwrap();
        assert_eq!((conflict.index, conflict.ordinal, &conflict.values), (0, first as u64, &input[first]));
        session.rollback().unwrap();
        assert_holds(&table, &mut session, &generate(0..10));
    }
}

#[test]
fn rows_too_wide_for_a_page_count_towards_a_duplicate_s_place() {
    let engine = engine();
    let mut session = engine.session();
    let table = create(&mut session, &[Type::INT8; 1100], &INDEXES[..1]);
    let row = |id: i64| (0..1100).map(|column| Value::from((column < 300 || id % 3 == 0).then_some(id))).collect();
    for repeated in [90, 91] {
        let mut input: Vec<Vec<_>> = (0..120).map(row).collect();
        input[repeated][0] = 0.into();
        assert_eq!(load(&table, &mut session, &input).unwrap().unwrap().ordinal, repeated as u64);
        session.rollback().unwrap();
    }
}

#[test]
fn an_index_is_built_by_several_threads_and_finds_duplicates() {
    let engine = engine();
    let mut session = engine.session();
    let mut table = create(&mut session, &TYPES, &[]);
    let input: Vec<_> = (0..7000).map(|id| vec![id.into(), (id % 6999).into(), "x".repeat(3000).into()]).collect();
    assert!(load(&table, &mut session, &input).unwrap().is_none());
    table.indexes.push(index(&mut session, 0, Unique::NullsDistinct));
    assert_eq!(build_index(&table, &mut session, 0, RESOURCES), Ok(None));
    commit(&mut session).unwrap();
    assert_holds(&table, &mut session, &input);

    table.indexes.push(index(&mut session, 1, Unique::NullsDistinct));
    assert_eq!(build_index(&table, &mut session, 1, RESOURCES), Ok(Some(input[6999].clone())));
}

/// Returns false once the power outlasts the work.
fn cut_power_during_loads(wal_level: WalLevel, step: u64) -> bool {
    let (disk, rows) = (SimDisk::new(step), generate(0..3000));
    let engine = open(&disk, wal_level).unwrap();
    let mut session = engine.session();
    let mut table = create(&mut session, &TYPES, &INDEXES);
    disk.plant(Fault::PowerCut, step);
    let mut acknowledged = 0;
    let mut work = || {
        // Into empty indexes; abandoned; and into indexes that are not empty.
        for (range, commits) in [(0..1500, true), (1500..3000, false), (1500..3000, true)] {
            assert!(load(&table, &mut session, &rows[range.clone()])?.is_none());
            if commits {
                commit(&mut session)?;
                acknowledged = range.end;
            } else {
                session.rollback()?;
            }
        }
        Result::<()>::Ok(())
    };
    let was_cut = work().is_err();
    let restarted = disk.restart();
    drop(session);

    let engine = open(&restarted, wal_level).unwrap();
    table.heap = engine.heap(table.heap.id()).unwrap();
    table.indexes.iter_mut().for_each(|index| index.tree = engine.index(index.tree.id()).unwrap());
    let mut session = engine.session();
    let kept = crate::testing::rows(&table, &mut session).len();
    assert!(kept == acknowledged || kept == acknowledged + 1500, "{kept} rows after a cut at step {step}");
    assert_holds(&table, &mut session, &rows[..kept]);
    was_cut
}

#[test]
fn a_load_is_whole_or_absent_after_a_power_cut_at_any_step() {
    for wal_level in [WalLevel::Minimal, WalLevel::Replica] {
        assert!((0..).take_while(|&step| cut_power_during_loads(wal_level, step)).count() > 1);
    }
}
