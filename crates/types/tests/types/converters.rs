//! Whatever a fast converter reads, the general one reads the same.

use fastrand::Rng;
use spatedb_types::fast::{self, TimestampTzReader};
use spatedb_types::{FixedContext, Numeric, TimeZone, Type, Value, read_plain_integer, read_text};

use crate::samples::mutate;

/// `usual` makes text that the fast converter must accept.
fn check(ty: Type, cx: &FixedContext, usual: fn(&mut Rng) -> String, mut convert: impl FnMut(&[u8]) -> Option<Value>) {
    let mut rng = Rng::with_seed(3);
    for _ in 0..3000 {
        let text = usual(&mut rng);
        assert!(convert(text.as_bytes()).is_some(), "{ty} {text} was not converted");
        let text = mutate(&text, &mut rng);
        if let Some(quick) = convert(text.as_bytes()) {
            // The blank keeps the general converter from taking the same short cut.
            let general = read_text(&if ty == Type::UUID { text.clone() } else { format!(" {text}") }, ty, cx);
            assert!(
                general.as_ref().is_ok_and(|value| value.is_identical(&quick)),
                "{text}: {quick:?}, not {general:?}"
            );
        }
    }
}

fn date(rng: &mut Rng) -> String {
    let year = if rng.bool() { rng.u32(1..=9999) } else { rng.u32(2005..2012) };
    format!("{year:04}-{:02}-{:02}", rng.u32(1..=12), rng.u32(1..=28))
}

fn timestamp(rng: &mut Rng) -> String {
    let fraction = ["", ".5", ".000123"][rng.usize(..3)];
    format!("{} {:02}:{:02}:{:02}{fraction}", date(rng), rng.u32(..24), rng.u32(..60), rng.u32(..60))
}

#[test]
fn numbers() {
    let cx = &FixedContext::default();
    let decimal = |rng: &mut Rng| format!("{}{}", rng.i32(..), ["", ".5", ".07"][rng.usize(..3)]);
    check(Type::INT8, cx, |rng| (rng.i64(..) >> rng.u32(..64)).to_string(), |bytes| fast::int(bytes).map(Value::from));
    for ty in [Type::INT2, Type::INT4, Type::INT8] {
        check(ty, cx, |rng| rng.i16(..).to_string(), |bytes| read_plain_integer(bytes, ty));
    }
    assert!(read_plain_integer(b"2147483648", Type::INT4).or(read_plain_integer(b"1", Type::TEXT)).is_none());
    check(Type::FLOAT4, cx, decimal, |bytes| fast::float4(bytes).map(Value::from));
    check(Type::FLOAT8, cx, decimal, |bytes| fast::float8(bytes).map(Value::from));
    for (precision, scale) in [(12, 2), (18, 8)] {
        let ty = Type::NUMERIC.with_arguments(&[precision as i32, scale as i32]).unwrap();
        check(ty, cx, decimal, |bytes| {
            Some(Numeric::from_scaled(fast::scaled(bytes, precision, scale)?.into(), scale).into())
        });
    }
}

#[test]
fn booleans_and_uuids() {
    let cx = &FixedContext::default();
    check(Type::BOOL, cx, |rng| rng.bool().to_string(), |bytes| fast::boolean(bytes).map(Value::from));
    let uuid = |rng: &mut Rng| format!("{:08x}-9c0b-4ef8-{:04X}-6bb9bd380a11", rng.u32(..), rng.u16(..));
    check(Type::UUID, cx, uuid, |bytes| fast::uuid(bytes).map(Value::Uuid));
}

#[test]
fn dates_and_timestamps() {
    let mut cx = FixedContext::default();
    check(Type::DATE, &cx, date, |bytes| fast::date(bytes).map(Value::Date));
    check(Type::TIMESTAMP, &cx, timestamp, |bytes| fast::timestamp(bytes).map(Value::Timestamp));
    for zone in ["UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "-3.5"] {
        cx.settings.time_zone = TimeZone::parse(zone).unwrap();
        let mut reader = TimestampTzReader::new(&cx.settings.time_zone);
        let zoned = |rng: &mut Rng| timestamp(rng) + ["", "", "", "Z", "-07", "+05:30"][rng.usize(..6)];
        check(Type::TIMESTAMPTZ, &cx, zoned, |bytes| reader.read(bytes).map(Value::TimestampTz));
    }
}

#[test]
fn the_cached_offset_changes_with_the_clocks() {
    let mut cx = FixedContext::default();
    cx.settings.time_zone = TimeZone::parse("America/New_York").unwrap();
    let mut reader = TimestampTzReader::new(&cx.settings.time_zone);
    for day in ["2021-11-07", "2021-03-14"] {
        for time in ["00:59:59", "01:00:00", "01:59:59", "02:00:00", "02:59:59", "03:00:00"] {
            let text = format!("{day} {time}");
            assert_eq!(
                reader.read(text.as_bytes()).map(Value::TimestampTz),
                read_text(&text, Type::TIMESTAMPTZ, &cx).ok()
            );
        }
    }
}
