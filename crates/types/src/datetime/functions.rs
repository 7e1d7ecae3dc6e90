//! The clock, and the functions that build, shift and compare dates and times.

use std::cmp::Ordering;

use spatedb_error::Result;

use super::arithmetic::{add_interval, infinite_difference};
use super::{
    Civil, Clock, DAY, HOUR, Interval, MINUTE, SECOND, TimeZone, UNIX_EPOCH_MICROS, checked_date, checked_timestamp,
    infinity, is_infinite, is_infinite_date, join, lexer, now, out_of_range,
};
use crate::errors::{bail, error};
use crate::{Args, Builder, Rows, Type, Value, float, scan, to_text};

pub fn declare(b: &mut Builder) {
    for name in ["now", "transaction_timestamp"] {
        b.function(&format!("{name}() -> timestamptz"), |a| Ok(Value::TimestampTz(a.cx.transaction_time()))).stable();
    }
    b.function("statement_timestamp() -> timestamptz", |a| Ok(Value::TimestampTz(a.cx.statement_time()))).stable();
    b.function("clock_timestamp() -> timestamptz", |_| Ok(Value::TimestampTz(now()))).volatile();
    b.function("timeofday() -> text", |a| {
        let values = [Value::TimestampTz(now()), "Dy Mon DD HH24:MI:SS.US YYYY TZ".into()];
        let print = crate::registry().by_key("to_char(timestamptz,text)").expect("to_char is declared");
        print.call(&Args { values: &values, types: &[Type::TIMESTAMPTZ, Type::TEXT], ..*a })
    })
    .volatile();
    b.function("isfinite(date) -> bool", |a| Ok((!is_infinite_date(a.date(0))).into()));
    b.function("isfinite(interval) -> bool", |a| Ok(a.interval(0).is_finite().into()));
    b.function("to_timestamp(float8) -> timestamptz", from_unix_time);
    for t in ["timestamp", "timestamptz"] {
        b.function(&format!("isfinite({t}) -> bool"), |a| Ok((!is_infinite(a.micros(0))).into()));
        b.function(&format!("age({t}, {t}) -> interval"), |a| age(wall_clock(a, 0), wall_clock(a, 1)));
        b.function(&format!("age({t}) -> interval"), |a| {
            age(a.zone().wall_clock(a.cx.transaction_time()).div_euclid(DAY) * DAY, wall_clock(a, 0))
        })
        .stable();
        b.function(&format!("date_bin(interval, {t}, {t}) -> {t}"), bin);
        b.set_function(&format!("generate_series({t}, {t}, interval) -> setof {t}"), series)
            .stable_if(t == "timestamptz");
    }
    b.set_function("generate_series(timestamptz, timestamptz, interval, text) -> setof timestamptz", series);
    for (t, result) in [("timestamp", "timestamptz"), ("timestamptz", "timestamp"), ("timetz", "timetz")] {
        b.function(&format!("timezone(text, {t}) -> {result}"), |a| shift(a, &a.zone_at(0)?, 1))
            .stable_if(t == "timetz");
        b.function(&format!("timezone(interval, {t}) -> {result}"), |a| shift(a, &interval_zone(a)?, 1));
        b.function(&format!("timezone({t}) -> {result}"), |a| shift(a, a.zone(), 0)).stable();
    }
    for t in ["time", "timetz", "timestamp", "timestamptz"] {
        b.function(&format!("overlaps({t}, {t}, {t}, {t}) -> bool"), overlaps).takes_nulls();
        for [first, second] in [[t, "interval"], ["interval", t], ["interval"; 2]].into_iter().filter(|_| t != "timetz")
        {
            let declaration = format!("overlaps({t}, {first}, {t}, {second}) -> bool");
            b.function(&declaration, overlaps).takes_nulls().stable_if(t == "timestamptz");
        }
    }
    declare_constructors(b);
}

fn declare_constructors(b: &mut Builder) {
    const DATE: &str = "year int4, month int4, mday int4";
    const TIME: &str = "hour int4, min int4, sec float8";
    b.function("make_date(year int4, month int4, day int4) -> date", |a| {
        let days = make_date(a)?;
        let unfit = |_| error!(DATETIME_VALUE_OUT_OF_RANGE, "date out of range: {}", written_date(a));
        checked_date(days).map(Value::Date).map_err(unfit)
    });
    b.function(&format!("make_time({TIME}) -> time"), |a| make_time(a, 0).map(Value::Time));
    b.function(&format!("make_timestamp({DATE}, {TIME}) -> timestamp"), |a| make_timestamp(a).map(Value::Timestamp));
    for zone in ["", ", timezone text"] {
        b.function(&format!("make_timestamptz({DATE}, {TIME}{zone}) -> timestamptz"), make_zoned).stable();
    }
    let parts = "years int4 = 0, months int4 = 0, weeks int4 = 0, days int4 = 0, hours int4 = 0, mins int4 = 0";
    b.function(&format!("make_interval({parts}, secs float8 = 0) -> interval"), |a| {
        if a.float(6).is_finite() && (a.float(6) * SECOND as f64).is_infinite() {
            return Err(float::overflow());
        }
        let seconds = float::to_int((a.float(6) * SECOND as f64).round_ties_even());
        let micros = seconds.and_then(|micros| micros.checked_add(a.int(4) * HOUR + a.int(5) * MINUTE));
        Ok(Interval::checked(a.int(0) * 12 + a.int(1), a.int(2) * 7 + a.int(3), micros)?.into())
    });
}

fn written_date(a: &Args) -> String {
    format!("{}-{:02}-{:02}", a.int(0), a.int(1), a.int(2))
}

/// A negative year is BC.
fn make_date(a: &Args) -> Result<i64> {
    let [year, month, day] = [0, 1, 2].map(|index| a.int(index) as i32);
    let date = Civil { year: year + i32::from(year < 0), month, day };
    if year == 0 || year == i32::MIN || !date.is_valid() {
        bail!(DATETIME_FIELD_OVERFLOW, "date field value out of range: {}", written_date(a));
    }
    Ok(date.days())
}

fn make_time(a: &Args, first: usize) -> Result<i64> {
    let (hour, minute, second) = (a.int(first), a.int(first + 1), a.float(first + 2));
    let micros =
        float::to_int((second * SECOND as f64).round_ties_even()).filter(|micros| (0..=MINUTE).contains(micros));
    let time = micros.and_then(|micros| Clock { hour, minute, second: 0, micros }.time_of_day());
    time.ok_or_else(|| error!(DATETIME_FIELD_OVERFLOW, "time field value out of range: {hour}:{minute:02}:{second:02}"))
}

fn make_timestamp(a: &Args) -> Result<i64> {
    checked_timestamp(join(make_date(a)?, make_time(a, 3)?))
}

/// Here a signed number counts east, though everywhere else a zone given as text follows POSIX.
fn make_zoned(a: &Args) -> Result<Value> {
    let name = a.get(6).and_then(Value::as_str).unwrap_or_default();
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(error!(INVALID_PARAMETER_VALUE, "invalid input syntax for type numeric time zone: \"{name}\"")
            .hint("Numeric time zones must have \"-\" or \"+\" as first character."));
    }
    let (negative, digits) = scan::split_sign(name);
    let zone = match lexer::offset(negative, digits) {
        Ok(offset) if digits.len() < name.len() => TimeZone::fixed("", offset),
        Err(lexer::Fault::Offset) => bail!(INVALID_PARAMETER_VALUE, "numeric time zone \"{name}\" out of range"),
        _ => a.zone_at(6)?,
    };
    zone.to_utc(make_timestamp(a)?).map(Value::TimestampTz)
}

fn from_unix_time(a: &Args) -> Result<Value> {
    let seconds = a.float(0);
    if seconds.is_nan() {
        bail!(DATETIME_VALUE_OUT_OF_RANGE, "timestamp cannot be NaN");
    }
    let micros = float::to_int(((seconds - (UNIX_EPOCH_MICROS / SECOND) as f64) * SECOND as f64).round_ties_even());
    match checked_timestamp(micros) {
        Ok(micros) => Ok(Value::TimestampTz(micros)),
        Err(_) if seconds.is_infinite() => Ok(Value::TimestampTz(infinity(seconds < 0.0))),
        Err(_) => bail!(DATETIME_VALUE_OUT_OF_RANGE, "timestamp out of range: \"{seconds}\""),
    }
}

fn wall_clock(a: &Args, index: usize) -> i64 {
    if let Value::TimestampTz(utc) = a[index] { a.zone().wall_clock(utc) } else { a.micros(index) }
}

/// Subtracts field by field, borrowing days from the earlier timestamp's month.
fn age(a: i64, b: i64) -> Result<Value> {
    if let Some(infinite) = infinite_difference(a, b) {
        return Ok(infinite?.into());
    }
    let (late, early) = (a.max(b), a.min(b));
    let [to, from] = [late, early].map(|micros| Civil::from_days(micros.div_euclid(DAY)));
    let time = late.rem_euclid(DAY) - early.rem_euclid(DAY);
    let (mut months, mut days) =
        ((to.year - from.year) * 12 + to.month - from.month, to.day - from.day - i32::from(time < 0));
    if days < 0 {
        (months, days) = (months - 1, days + from.days_in_month());
    }
    let age = Interval { months, days, micros: time.rem_euclid(DAY) };
    Ok(if a < b { age.negate()? } else { age }.into())
}

/// A timestamp of the same type as `model`.
fn like(model: &Value, micros: i64) -> Value {
    if let Value::TimestampTz(_) = model { Value::TimestampTz(micros) } else { Value::Timestamp(micros) }
}

fn bin(a: &Args) -> Result<Value> {
    let (stride, source, origin) = (a.interval(0), a.micros(1), a.micros(2));
    match stride {
        _ if is_infinite(source) => return Ok(a[1].clone()),
        _ if is_infinite(origin) => return Err(out_of_range("origin")),
        _ if !stride.is_finite() => {
            bail!(DATETIME_VALUE_OUT_OF_RANGE, "timestamps cannot be binned into infinite intervals")
        }
        Interval { months: 0, .. } => {}
        _ => bail!(FEATURE_NOT_SUPPORTED, "timestamps cannot be binned into intervals containing months or years"),
    }
    let stride = i64::try_from(stride.span()).map_err(|_| out_of_range("interval"))?;
    if stride <= 0 {
        bail!(DATETIME_VALUE_OUT_OF_RANGE, "stride must be greater than zero");
    }
    let distance = source.checked_sub(origin).ok_or_else(|| out_of_range("interval"))?;
    Ok(like(&a[1], checked_timestamp(source.checked_sub(distance.rem_euclid(stride)))?))
}

fn series(a: &Args) -> Result<Rows> {
    let (model, stop, step) = (a[0].clone(), a.micros(1), a.interval(2));
    let zone = if let Value::TimestampTz(_) = model { Some(a.zone_at(3)?) } else { None };
    let beyond = step.span().cmp(&0);
    if beyond == Ordering::Equal {
        bail!(INVALID_PARAMETER_VALUE, "step size cannot equal zero");
    }
    if !step.is_finite() {
        bail!(INVALID_PARAMETER_VALUE, "step size cannot be infinite");
    }
    let next = move |current: &Result<i64>| Some(add_interval(*current.as_ref().ok()?, step, zone.as_ref()));
    let all = std::iter::successors(Some(Ok(a.micros(0))), next);
    let wanted = all.take_while(move |current| !current.as_ref().is_ok_and(|micros| micros.cmp(&stop) == beyond));
    Ok(Box::new(wanted.map(move |current| Ok(like(&model, current?)))))
}

fn interval_zone(a: &Args) -> Result<TimeZone> {
    let fault = match a.interval(0) {
        Interval { months: 0, days: 0, micros } => return Ok(TimeZone::fixed("", (micros / SECOND % 604_800) as i32)),
        interval if interval.is_finite() => "must not include months or days",
        _ => "must be finite",
    };
    bail!(INVALID_PARAMETER_VALUE, "interval time zone \"{}\" {fault}", to_text(&a[0], a.types[0], a.cx)?)
}

/// `AT TIME ZONE`.
fn shift(a: &Args, zone: &TimeZone, index: usize) -> Result<Value> {
    match a[index] {
        Value::Timestamp(local) => zone.to_utc(local).map(Value::TimestampTz),
        Value::TimeTz(micros, old) => {
            let new = zone.offset_at(a.cx.transaction_time());
            Ok(Value::TimeTz((micros + i64::from(new - old) * SECOND).rem_euclid(DAY), new))
        }
        _ => zone.to_local(a.micros(index)).map(Value::Timestamp),
    }
}

/// Each period includes its start but not its end. A NULL end leaves the answer open unless the rest decides it.
fn overlaps(a: &Args) -> Result<Value> {
    let period = |first: usize| -> Result<[Value; 2]> {
        let end = match (&a[first], &a[first + 1]) {
            (Value::Null, Value::Interval(_)) => Value::Null,
            (Value::Time(start), Value::Interval(length)) => Value::Time((start + length.micros % DAY).rem_euclid(DAY)),
            (start, &Value::Interval(length)) => {
                let zone = matches!(start, Value::TimestampTz(_)).then(|| a.zone());
                like(start, add_interval(a.micros(first), length, zone)?)
            }
            (_, end) => end.clone(),
        };
        let mut ends = [a[first].clone(), end];
        ends.sort();
        Ok(ends)
    };
    let mut periods = [period(0)?, period(2)?];
    periods.sort();
    let [[first_start, first_end], [second_start, second_end]] = periods;
    Ok(match () {
        () if second_start.is_null() || first_end.is_null() => Value::Null,
        () if first_start != second_start && second_start < first_end => true.into(),
        () if second_end.is_null() => Value::Null,
        () => (first_start == second_start).into(),
    })
}
