//! Rows through the writer and back through the reader.

use std::collections::BTreeMap;
use std::ops::Bound;

use fastrand::Rng;
use spatedb_engine::{Claim, Direction, Session, Wait};
use spatedb_types::key::{self, Order};
use spatedb_types::{FixedContext, Type, Value, read_text};

use crate::testing::*;
use crate::*;

fn insert(table: &Table, session: &mut Session, values: &[Value]) -> Inserted {
    let snapshot = session.snapshot();
    Writer::default().insert(table, session, &snapshot, values).unwrap()
}

fn add(table: &Table, session: &mut Session, values: &[Value]) {
    assert!(matches!(insert(table, session, values), Inserted::Row(_)));
}

/// Sets one column of the row at this position in the heap.
fn update(table: &Table, session: &mut Session, row: usize, column: usize, value: Value) -> Updated {
    let snapshot = session.snapshot();
    let Found { seen, bytes, mut values } = scan(table, session, &snapshot).swap_remove(row);
    values[column] = value;
    let change = Change {
        seen,
        old: &bytes,
        assigned: &[column].into_iter().collect(),
        values: &values,
        upsert: false,
        wait: Wait::Block,
    };
    Writer::default().update(table, session, &snapshot, change).unwrap()
}

fn noise(random: &mut Rng, len: usize) -> Value {
    (0..len).map(|_| random.alphanumeric()).collect::<String>().into()
}

const DONE: Updated = Updated::Claim(Claim::Done);

#[test]
fn every_codec_gives_back_what_it_was_given() {
    let sized = |ty: Type, arguments: &[i32]| ty.with_arguments(arguments).unwrap();
    let lengths = [252, 253, 3000, 65_535, 65_536].map(|len| "x".repeat(len)).join("|");
    let scaled =
        (0..18).map(|digits| format!("{0}|-{0}|", "9".repeat(digits + 1))).collect::<String>() + "0|63|64|-63|-64|NaN";
    let cases = [
        (Type::BOOL, "t|f"),
        (Type::INT2, "-32768|32767"),
        (Type::INT4, "-2147483648|2147483647"),
        (Type::INT8, "-9223372036854775808|9223372036854775807"),
        (Type::FLOAT4, "0.1|-0|NaN|Infinity"),
        (Type::FLOAT8, "0.1|-0|NaN|5e-324"),
        (Type::DATE, "1999-12-31|-infinity"),
        (Type::TIME, "24:00"),
        (Type::TIMESTAMP, "2024-02-29 01:02:03.456789|infinity"),
        (Type::TIMESTAMPTZ, "1970-01-01 00:00+05"),
        (Type::UUID, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        (sized(Type::NUMERIC, &[18, 0]), &scaled),
        (sized(Type::NUMERIC, &[15, 2]), "0|-0.01|1234567890123.45"),
        (sized(Type::NUMERIC, &[3, -2]), "12300"),
        (Type::NUMERIC, "1.500|1e400"),
        (Type::TEXT, "|é |  "),
        (Type::TEXT, &lengths),
        (sized(Type::BPCHAR, &[3]), "|é| a|abc"),
        (sized(Type::BPCHAR, &[300]), "€"),
        (Type::BPCHAR, "a  "),
        (Type::BYTEA, "\\x|\\x00ff"),
        (Type::TEXT_ARRAY, &format!("{{}}|{{a,NULL}}|{{{}}}", "y".repeat(9000))),
    ];
    let engine = engine();
    let mut session = engine.session();
    for (ty, texts) in cases {
        let table = create(&mut session, &[ty, Type::INT2], &[]);
        let read = |text| read_text(text, ty, &FixedContext::default()).unwrap();
        let written: Vec<_> = texts.split('|').map(read).chain([Value::Null]).map(|value| [value, 7.into()]).collect();
        written.iter().for_each(|row| add(&table, &mut session, row));
        let found = rows(&table, &mut session);
        assert_eq!(found.len(), written.len());
        for row in &written {
            assert!(found.iter().any(|found| found[0].is_identical(&row[0]) && found[1] == row[1]), "{ty}: {row:?}");
        }
    }
}

#[test]
fn stored_bytes_are_those_of_the_format() {
    let sized = |ty: Type, arguments: &[i32]| ty.with_arguments(arguments).unwrap();
    let types = [Type::INT4, Type::TEXT, sized(Type::NUMERIC, &[9, 2]), sized(Type::BPCHAR, &[4])];
    let read = |text, column: usize| read_text(text, types[column], &FixedContext::default()).unwrap();
    let mut bytes = Vec::new();
    Layout::new(types.map(Column::new))
        .encode(&[258.into(), Value::Null, read("1", 2), read("ab", 3)], &mut bytes)
        .unwrap();
    assert_eq!(bytes, [0x84, 0b0010, 2, 1, 0, 0, 0x26, 0x03, 2, b'a', b'b']);
}

#[test]
fn rows_of_any_width_keep_their_nulls() {
    let (engine, mut random) = (engine(), Rng::with_seed(1));
    let mut session = engine.session();
    for width in [0, 1, 8, 9, 126, 127, 128, 1600] {
        let table = create(&mut session, &vec![Type::INT8; width], &[]);
        let row: Vec<_> = (0..width).map(|_| Value::from((random.u8(..4) > 0).then(|| random.i64(..)))).collect();
        add(&table, &mut session, &row);
        assert_eq!(rows(&table, &mut session), [row]);
    }
}

#[test]
fn columns_come_and_go_without_a_rewrite() {
    let engine = engine();
    let mut session = engine.session();
    let mut table = create(&mut session, &[Type::TEXT, Type::INT4], &[]);
    add(&table, &mut session, &[noise(&mut Rng::with_seed(1), 9000), 1.into()]);
    table.layout = Layout::new([
        Column { dropped: true, ..Column::new(Type::TEXT) },
        Column::new(Type::INT4),
        Column { missing: "then".into(), ..Column::new(Type::TEXT) },
    ]);
    add(&table, &mut session, &["ignored".into(), 2.into(), Value::Null]);
    let second = vec![Value::Null, 2.into(), Value::Null];
    assert_eq!(rows(&table, &mut session), [vec![Value::Null, 1.into(), "then".into()], second.clone()]);
    assert_eq!(update(&table, &mut session, 0, 1, 3.into()), DONE);
    assert_eq!(rows(&table, &mut session), [vec![Value::Null, 3.into(), "then".into()], second]);
}

#[test]
fn an_update_does_not_copy_the_large_values_that_it_leaves_alone() {
    let engine = engine();
    let mut session = engine.session();
    let table = create(&mut session, &[Type::INT4, Type::TEXT], &[]);
    let large = noise(&mut Rng::with_seed(1), 500_000);
    add(&table, &mut session, &[1.into(), large.clone()]);
    let before = engine.log_position();
    assert_eq!(update(&table, &mut session, 0, 0, 2.into()), DONE);
    assert!(engine.log_position().0 - before.0 < 10_000);
    assert_eq!(rows(&table, &mut session), [[2.into(), large]]);
}

#[test]
fn every_snapshot_finds_its_own_rows_in_the_heap_and_the_indexes() {
    let (engine, mut random) = (engine(), Rng::with_seed(2));
    let (mut session, mut watcher) = (engine.session(), engine.session());
    let table =
        create(&mut session, &[Type::INT4, Type::INT4, Type::TEXT], &[(0, Unique::NullsDistinct), (1, Unique::No)]);
    let (mut model, mut history) = (BTreeMap::<Value, Vec<Value>>::new(), Vec::new());
    for step in 0..600 {
        let len = random.choice([0, 10, 3000, 6000]).unwrap();
        let new = vec![random.i32(..).rem_euclid(24).into(), random.i32(0..3).into(), noise(&mut random, len)];
        let snapshot = session.snapshot();
        let found = scan(&table, &mut session, &snapshot);
        let (row, column, is_taken) =
            (random.usize(..found.len().max(1)), random.usize(..3), model.contains_key(&new[0]));
        let conflicted = match (random.u8(..4), found.get(row)) {
            (0, Some(Found { seen, bytes, values })) => {
                assert_eq!(
                    Writer::default().delete(&table, &mut session, &snapshot, *seen, bytes, Wait::Block),
                    Ok(Claim::Done)
                );
                model.remove(&values[0]);
                false
            }
            (1 | 2, Some(Found { values, .. })) => {
                let conflicted = update(&table, &mut session, row, column, new[column].clone()) != DONE;
                assert_eq!(conflicted, column == 0 && is_taken && new[0] != values[0]);
                if !conflicted {
                    let mut changed = model.remove(&values[0]).unwrap();
                    changed[column] = new[column].clone();
                    model.insert(changed[0].clone(), changed);
                }
                conflicted
            }
            _ => {
                assert_eq!(matches!(insert(&table, &mut session, &new), Inserted::Conflict(_)), is_taken);
                model.entry(new[0].clone()).or_insert(new);
                is_taken
            }
        };
        if conflicted { session.rollback() } else { commit(&mut session) }.unwrap();
        if step % 50 == 49 {
            history.push((watcher.snapshot(), model.clone()));
        }
    }
    engine.purge().unwrap();
    for (snapshot, model) in history {
        let mut found = values(scan(&table, &mut watcher, &snapshot));
        found.sort();
        assert!(found.iter().eq(model.values()));
        assert_indexes_agree(&table, &mut watcher, &snapshot);
    }
}

#[test]
fn an_index_serves_the_snapshot_of_its_builder_unless_the_rows_have_changed_since() {
    let engine = engine();
    let (mut builder, mut other) = (engine.session(), engine.session());
    for is_changed in [false, true] {
        let mut table = create(&mut other, &[Type::INT4], &[]);
        add(&table, &mut other, &[1.into()]);
        commit(&mut other).unwrap();
        builder.set_isolation(spatedb_engine::Isolation::RepeatableRead);
        add(&table, &mut builder, &[2.into()]);
        if is_changed {
            assert_eq!(update(&table, &mut other, 0, 0, 9.into()), DONE);
            commit(&mut other).unwrap();
        }
        table.indexes.push(index(&mut builder, 0, Unique::No));
        assert_eq!(build_index(&table, &mut builder, 0, Resources::new(1 << 20)), Ok(None));

        let (snapshot, mut reader) = (builder.snapshot(), Reader::default());
        assert_eq!(table.indexes[0].tree.serves(&snapshot), !is_changed);
        reader.seek(&table, &snapshot, 0, (Bound::Unbounded, Bound::Unbounded), Direction::Forward);
        assert_eq!(values(drain(&mut reader, &table, &mut builder, &snapshot)), [[1.into()], [2.into()]]);
        commit(&mut builder).unwrap();
    }
}

#[test]
fn a_snapshot_older_than_an_index_still_gets_its_range_in_order() {
    let engine = engine();
    let (mut session, mut watcher) = (engine.session(), engine.session());
    let mut table = create(&mut session, &[Type::INT4], &[]);
    [3, 1, 4, 2, 5].iter().for_each(|&number| add(&table, &mut session, &[number.into()]));
    commit(&mut session).unwrap();
    let old = watcher.snapshot();
    assert_eq!(update(&table, &mut session, 0, 0, 9.into()), DONE);
    commit(&mut session).unwrap();
    table.indexes.push(index(&mut session, 0, Unique::No));
    assert_eq!(build_index(&table, &mut session, 0, Resources::new(1 << 20)), Ok(None));
    commit(&mut session).unwrap();
    assert!(!table.indexes[0].tree.serves(&old));

    let [two, five] = [2, 5].map(|number| {
        let mut key = Vec::new();
        key::encode(&number.into(), Order::ASCENDING, &mut key);
        key
    });
    let mut reader = Reader::default();
    for (bounds, direction, expected) in [
        ((Bound::Included(&two[..]), Bound::Excluded(&five[..])), Direction::Forward, [2, 3, 4]),
        ((Bound::Excluded(&two[..]), Bound::Included(&five[..])), Direction::Backward, [5, 4, 3]),
    ] {
        reader.seek(&table, &old, 0, bounds, direction);
        assert_eq!(values(drain(&mut reader, &table, &mut watcher, &old)), expected.map(|number| [number.into()]));
    }
}
