//! Every form of a value agrees with the others: text, binary, stored, key, order and hash.

use std::hash::{BuildHasher, RandomState};

use fastrand::Rng;
use spatedb_types::key::{self, Order, Probe};
use spatedb_types::{FixedContext, Type, Value, read_binary, read_text, to_text, write_binary};

use crate::samples::{self, Sample};

fn key_of(value: &Value, order: Order) -> Vec<u8> {
    let mut key = Vec::new();
    key::encode(value, order, &mut key);
    key
}

fn binary(value: &Value, ty: Type) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_binary(value, ty, &FixedContext::default(), &mut bytes).unwrap();
    bytes
}

fn stored(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.store(&mut bytes);
    bytes
}

fn assert_round_trips(value: &Value, ty: Type) {
    let cx = FixedContext::default();
    let text = to_text(value, ty, &cx).unwrap();
    let copies =
        [read_text(&text, ty, &cx), read_binary(&binary(value, ty), ty, &cx), Value::load(&mut &stored(value)[..])];
    for copy in copies {
        assert!(copy.as_ref().is_ok_and(|copy| copy.is_identical(value)), "{ty} {text} came back as {copy:?}");
    }
}

fn assert_keys_agree(a: &Value, b: &Value) {
    for (descending, nulls_first) in [(false, false), (false, true), (true, false), (true, true)] {
        let order = Order { descending, nulls_first };
        let (x, y) = (key_of(a, order), key_of(b, order));
        assert_eq!(x.cmp(&y), order.compare(a, b), "{a:?} and {b:?}");
        assert!(x == y || !x.starts_with(&y), "the key of {b:?} starts that of {a:?}");
    }
}

#[test]
fn order_hash_and_keys_follow_the_samples() {
    let hasher = RandomState::new();
    for samples in samples::all() {
        for a in &samples {
            assert_round_trips(&a.value, a.ty);
            assert_keys_agree(&a.value, &Value::Null);
            for b in &samples {
                assert_eq!(a.value.cmp(&b.value), a.rank.cmp(&b.rank), "{} and {}", a.text, b.text);
                assert!(a.rank != b.rank || hasher.hash_one(&a.value) == hasher.hash_one(&b.value), "{}", a.text);
                assert_keys_agree(&a.value, &b.value);
            }
        }
    }
}

#[test]
fn damaged_text_is_refused_or_read_consistently() {
    let (mut rng, cx) = (Rng::with_seed(1), FixedContext::default());
    for Sample { ty, text, value, .. } in samples::all().flatten() {
        for _ in 0..100 {
            let text = samples::mutate(text, &mut rng);
            // Huge numerics are valid, but slow.
            if ty == Type::NUMERIC && text.split_once('e').is_some_and(|(_, exponent)| exponent.len() > 3) {
                continue;
            }
            if let Ok(other) = read_text(&text, ty, &cx) {
                assert_round_trips(&other, ty);
                assert_keys_agree(&value, &other);
            }
        }
    }
}

#[test]
fn damaged_bytes_are_refused_or_give_a_printable_value() {
    let (mut rng, cx) = (Rng::with_seed(2), FixedContext::default());
    for Sample { ty, value, .. } in samples::all().flatten() {
        for _ in 0..10 {
            let [binary, stored] = [binary(&value, ty), stored(&value)].map(|mut bytes| {
                let at = rng.usize(..=bytes.len());
                bytes.splice(at..(at + 1).min(bytes.len()), Some(rng.u8(..)).filter(|_| rng.u8(..4) > 0));
                bytes
            });
            if let Ok(value) = read_binary(&binary, ty, &cx) {
                assert!(to_text(&value, ty, &cx).is_ok());
            }
            let mut rest = &stored[..];
            assert!(Value::load(&mut rest).is_err() || rest.len() < stored.len());
        }
    }
}

#[test]
fn probes_place_values_among_another_type() {
    let value = |text, ty| read_text(text, ty, &FixedContext::default()).unwrap();
    let probe = |text, ty, column| key::probe(&value(text, ty), column);
    assert_eq!(probe("3.00", Type::NUMERIC, Type::INT4), Probe::Exact(Value::Int(3)));
    assert_eq!(probe("-2.5", Type::NUMERIC, Type::INT4), Probe::JustAbove(Value::Int(-3)));
    assert_eq!(probe("NaN", Type::NUMERIC, Type::INT8), Probe::AboveAll);
    assert_eq!(probe("-1e30", Type::FLOAT8, Type::INT8), Probe::BelowAll);
    assert_eq!(probe("1999-12-31 01:00", Type::TIMESTAMP, Type::DATE), Probe::JustAbove(Value::Date(-1)));
    assert_eq!(probe("infinity", Type::TIMESTAMP, Type::DATE), Probe::Exact(Value::Date(i32::MAX)));
    assert_eq!(probe("2000-01-01", Type::DATE, Type::TIMESTAMP), Probe::Exact(Value::Timestamp(0)));
}
