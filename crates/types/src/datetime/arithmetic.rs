//! The operators and casts of dates, times and intervals.

use spatedb_error::Result;

use super::{
    Civil, DAY, Interval, TimeZone, checked_date, checked_timestamp, date_to_timestamp, infinity, is_infinite,
    is_infinite_date, join, out_of_range, timestamp_to_date,
};
use crate::errors::bail;
use crate::{Args, Builder, CastContext, Value};

/// Adds months, then days, each by the calendar of `zone`, and then the time.
pub fn add_interval(mut timestamp: i64, interval: Interval, zone: Option<&TimeZone>) -> Result<i64> {
    if !interval.is_finite() {
        let negative = interval.months < 0;
        return if timestamp == infinity(!negative) { Err(out_of_range("timestamp")) } else { Ok(infinity(negative)) };
    }
    if is_infinite(timestamp) {
        return Ok(timestamp);
    }
    let mut move_day = |to: &dyn Fn(i64) -> i64| -> Result<()> {
        let local = zone.map_or(timestamp, |zone| zone.wall_clock(timestamp));
        let moved = join(to(local.div_euclid(DAY)), local.rem_euclid(DAY));
        timestamp = match (zone, moved) {
            (Some(zone), Some(moved)) if !is_infinite(moved) => zone.to_utc(moved)?,
            _ => checked_timestamp(moved)?,
        };
        Ok(())
    };
    if interval.months != 0 {
        move_day(&|days| add_months(Civil::from_days(days), interval.months).days())?;
    }
    if interval.days != 0 {
        move_day(&|days| days + i64::from(interval.days))?;
    }
    checked_timestamp(timestamp.checked_add(interval.micros))
}

fn add_months(date: Civil, months: i32) -> Civil {
    let months = i64::from(date.month - 1) + i64::from(months);
    let moved =
        Civil { year: date.year + months.div_euclid(12) as i32, month: months.rem_euclid(12) as i32 + 1, day: 1 };
    Civil { day: date.day.min(moved.days_in_month()), ..moved }
}

/// The difference, if either timestamp is infinite.
pub fn infinite_difference(a: i64, b: i64) -> Option<Result<Interval>> {
    (is_infinite(a) || is_infinite(b))
        .then(|| if a == b { Err(out_of_range("interval")) } else { Ok(Interval::infinite(a < b)) })
}

fn difference(a: &Args) -> Result<Value> {
    let (x, y) = (a.micros(0), a.micros(1));
    Ok(infinite_difference(x, y).unwrap_or_else(|| Interval::checked(0, 0, x.checked_sub(y))?.justify_hours())?.into())
}

fn add_days(date: i32, days: i64) -> Result<Value> {
    Ok(Value::Date(if is_infinite_date(date) { date } else { checked_date(i64::from(date) + days)? }))
}

/// Adds an interval to the argument at `index`, which is a date, a time or a timestamp.
fn plus(a: &Args, index: usize, interval: Interval) -> Result<Value> {
    let around_the_clock = |micros: i64| {
        if !interval.is_finite() {
            bail!(DATETIME_VALUE_OUT_OF_RANGE, "cannot add infinite interval to time");
        }
        Ok((micros + interval.micros % DAY).rem_euclid(DAY))
    };
    Ok(match a[index] {
        Value::Date(date) => Value::Timestamp(add_interval(date_to_timestamp(date)?, interval, None)?),
        Value::Time(micros) => Value::Time(around_the_clock(micros)?),
        Value::TimeTz(micros, offset) => Value::TimeTz(around_the_clock(micros)?, offset),
        Value::Timestamp(micros) => Value::Timestamp(add_interval(micros, interval, None)?),
        _ => Value::TimestampTz(add_interval(a.micros(index), interval, Some(&a.zone_at(2)?))?),
    })
}

fn minus(a: &Args) -> Result<Value> {
    match (&a[0], a.interval(1)) {
        (Value::Time(_) | Value::TimeTz(..), interval) if interval.is_finite() => {
            plus(a, 0, Interval::from_micros(-(interval.micros % DAY)))
        }
        (Value::Time(_) | Value::TimeTz(..), _) => {
            bail!(DATETIME_VALUE_OUT_OF_RANGE, "cannot subtract infinite interval from time")
        }
        (_, interval) => plus(a, 0, interval.negate()?),
    }
}

fn date_and_time(date: i32, time: &Value) -> Result<Value> {
    let midnight = date_to_timestamp(date)?;
    let at = |micros| add_interval(midnight, Interval::from_micros(micros), None);
    match *time {
        Value::TimeTz(micros, offset) => at(micros - i64::from(offset) * super::SECOND).map(Value::TimestampTz),
        Value::Time(micros) => at(micros).map(Value::Timestamp),
        _ => unreachable!("not a time: {time:?}"),
    }
}

pub fn declare(b: &mut Builder) {
    b.function("date_pli(date, int4) -> date", |a| add_days(a.date(0), a.int(1))).operator("+");
    b.function("integer_pl_date(int4, date) -> date", |a| add_days(a.date(1), a.int(0))).operator("+");
    b.function("date_mii(date, int4) -> date", |a| add_days(a.date(0), -a.int(1))).operator("-");
    b.function("date_mi(date, date) -> int4", |a| {
        if is_infinite_date(a.date(0)) || is_infinite_date(a.date(1)) {
            bail!(DATETIME_VALUE_OUT_OF_RANGE, "cannot subtract infinite dates");
        }
        Ok((a.date(0) - a.date(1)).into())
    })
    .operator("-");
    for (t, result) in [("time", "timestamp"), ("timetz", "timestamptz")] {
        b.function(&format!("date{t}_pl(date, {t}) -> {result}"), |a| date_and_time(a.date(0), &a[1])).operator("+");
        b.function(&format!("{t}date_pl({t}, date) -> {result}"), |a| date_and_time(a.date(1), &a[0])).operator("+");
        b.function(&format!("{result}(date, {t}) -> {result}"), |a| date_and_time(a.date(0), &a[1]));
    }
    for t in ["date", "time", "timetz", "timestamp", "timestamptz"] {
        let (result, zoned) = (if t == "date" { "timestamp" } else { t }, t == "timestamptz");
        b.function(&format!("{t}_pl_interval({t}, interval) -> {result}"), |a| plus(a, 0, a.interval(1)))
            .operator("+")
            .stable_if(zoned);
        b.function(&format!("interval_pl_{t}(interval, {t}) -> {result}"), |a| plus(a, 1, a.interval(0)))
            .operator("+")
            .stable_if(zoned);
        b.function(&format!("{t}_mi_interval({t}, interval) -> {result}"), minus).operator("-").stable_if(zoned);
    }
    for zone in ["", ", text"] {
        let named = |name: &str| format!("{name}(timestamptz, interval{zone}) -> timestamptz");
        b.function(&named("date_add"), |a| plus(a, 0, a.interval(1))).stable_if(zone.is_empty());
        b.function(&named("date_subtract"), minus).stable_if(zone.is_empty());
    }
    b.function("timestamp_mi(timestamp, timestamp) -> interval", difference).operator("-");
    b.function("timestamptz_mi(timestamptz, timestamptz) -> interval", difference).operator("-");
    b.function("time_mi_time(time, time) -> interval", |a| Ok(Interval::from_micros(a.micros(0) - a.micros(1)).into()))
        .operator("-");
    declare_interval(b);
    declare_casts(b);
}

fn declare_interval(b: &mut Builder) {
    let named = |name: &str, parameters: &str| format!("{name}({parameters}) -> interval");
    b.function(&named("interval_um", "interval"), |a| Ok(a.interval(0).negate()?.into())).operator("-");
    b.function(&named("interval_pl", "interval, interval"), |a| Ok(a.interval(0).add(a.interval(1))?.into()))
        .operator("+");
    b.function(&named("interval_mi", "interval, interval"), |a| Ok(a.interval(0).subtract(a.interval(1))?.into()))
        .operator("-");
    b.function(&named("interval_mul", "interval, float8"), |a| Ok(a.interval(0).multiply(a.float(1))?.into()))
        .operator("*");
    b.function(&named("mul_d_interval", "float8, interval"), |a| Ok(a.interval(1).multiply(a.float(0))?.into()))
        .operator("*");
    b.function(&named("interval_div", "interval, float8"), |a| Ok(a.interval(0).divide(a.float(1))?.into()))
        .operator("/");
    b.function(&named("justify_hours", "interval"), |a| Ok(a.interval(0).justify_hours()?.into()));
    b.function(&named("justify_days", "interval"), |a| Ok(a.interval(0).justify_days()?.into()));
    b.function(&named("justify_interval", "interval"), |a| Ok(a.interval(0).justify()?.into()));
}

/// NULL for an infinite timestamp.
fn time_of_day(local: i64, make: impl Fn(i64) -> Value) -> Result<Value> {
    Ok(if is_infinite(local) { Value::Null } else { make(local.rem_euclid(DAY)) })
}

fn declare_casts(b: &mut Builder) {
    use CastContext::{Assignment, Implicit};
    let mut cast = |from: &str, to: &str, context, body: fn(&Args) -> Result<Value>| {
        let zoned = from == "timestamptz" || to.ends_with("tz");
        b.function(&format!("{to}({from}) -> {to}"), body).cast(context).stable_if(zoned);
    };
    cast("date", "timestamp", Implicit, |a| date_to_timestamp(a.date(0)).map(Value::Timestamp));
    cast("date", "timestamptz", Implicit, |a| a.zone().to_utc(date_to_timestamp(a.date(0))?).map(Value::TimestampTz));
    cast("timestamp", "timestamptz", Implicit, |a| a.zone().to_utc(a.micros(0)).map(Value::TimestampTz));
    cast("timestamp", "date", Assignment, |a| Ok(Value::Date(timestamp_to_date(a.micros(0)))));
    cast("timestamp", "time", Assignment, |a| time_of_day(a.micros(0), Value::Time));
    cast("timestamptz", "timestamp", Assignment, |a| a.zone().to_local(a.micros(0)).map(Value::Timestamp));
    cast("timestamptz", "date", Assignment, |a| Ok(Value::Date(timestamp_to_date(a.zone().to_local(a.micros(0))?))));
    cast("timestamptz", "time", Assignment, |a| time_of_day(a.zone().wall_clock(a.micros(0)), Value::Time));
    cast("timestamptz", "timetz", Assignment, |a| {
        time_of_day(a.zone().wall_clock(a.micros(0)), |time| Value::TimeTz(time, a.zone().offset_at(a.micros(0))))
    });
    cast("time", "interval", Implicit, |a| Ok(Interval::from_micros(a.micros(0)).into()));
    cast("time", "timetz", Implicit, |a| {
        let today = a.zone().wall_clock(a.cx.transaction_time()).div_euclid(DAY);
        Ok(Value::TimeTz(a.micros(0), a.zone().offset_for_local(today * DAY + a.micros(0))))
    });
    cast("timetz", "time", Assignment, |a| Ok(Value::Time(a.micros(0))));
    cast("interval", "time", Assignment, |a| match a.interval(0) {
        interval if interval.is_finite() => Ok(Value::Time(interval.micros.rem_euclid(DAY))),
        _ => bail!(DATETIME_VALUE_OUT_OF_RANGE, "cannot convert infinite interval to time"),
    });
}
