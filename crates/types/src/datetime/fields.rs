//! `extract`, `date_part` and `date_trunc`.

use spatedb_error::{Error, Result};

use super::words::{self, Unit};
use super::{
    Civil, Clock, DAY, HOUR, Interval, JULIAN_EPOCH, MINUTE, SECOND, UNIX_EPOCH_MICROS, checked_timestamp,
    date_to_timestamp, is_infinite, is_infinite_date, join,
};
use crate::errors::error;
use crate::{Args, Builder, Numeric, Value};

pub fn declare(b: &mut Builder) {
    for t in ["date", "time", "timetz", "timestamp", "timestamptz", "interval"] {
        b.function(&format!("extract(text, {t}) -> numeric"), |a| Ok(extract(a)?.into())).stable_if(t == "timestamptz");
        b.function(&format!("date_part(text, {t}) -> float8"), date_part).stable_if(t == "timestamptz");
    }
    b.function("date_trunc(text, timestamp) -> timestamp", |a| {
        truncate(a, a.micros(1)).map(|(_, local)| Value::Timestamp(local))
    });
    b.function("date_trunc(text, timestamptz) -> timestamptz", truncate_zoned).stable();
    b.function("date_trunc(text, timestamptz, text) -> timestamptz", truncate_zoned);
    b.function("date_trunc(text, interval) -> interval", truncate_interval);
}

fn unit(a: &Args) -> Result<Unit> {
    words::unit(&a.text(0).to_ascii_lowercase()).ok_or_else(|| unrecognized(a))
}

fn unrecognized(a: &Args) -> Error {
    error!(
        INVALID_PARAMETER_VALUE,
        "unit \"{}\" not recognized for type {}",
        a.text(0).to_ascii_lowercase(),
        a.types[1]
    )
}

fn unsupported(a: &Args) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "unit \"{}\" not supported for type {}", a.text(0).to_ascii_lowercase(), a.types[1])
}

fn date_part(a: &Args) -> Result<Value> {
    let field = match a[1] {
        Value::Date(date) => {
            extract(&Args { values: &[a[0].clone(), Value::Timestamp(date_to_timestamp(date)?)], ..*a })
        }
        _ => extract(a),
    };
    Ok(field?.map(|number| number.to_f64()).into())
}

fn seconds(micros: impl Into<i128>) -> Numeric {
    Numeric::from_scaled(micros.into(), 6)
}

/// `None` for a field that has no limit as the value goes to infinity.
fn extract(a: &Args) -> Result<Option<Numeric>> {
    let unit = unit(a)?;
    let (field, infinite) = match a[1] {
        Value::Date(date) => (date_field(unit, date.into()), is_infinite_date(date).then_some(date < 0)),
        Value::Time(micros) => (time_field(unit, micros, None), None),
        Value::TimeTz(micros, offset) => (time_field(unit, micros, Some(offset)), None),
        Value::Interval(interval) => {
            (interval_field(unit, interval), (!interval.is_finite()).then_some(interval.months < 0))
        }
        _ => {
            let infinite = is_infinite(a.micros(1)).then_some(a.micros(1) < 0);
            let micros = if infinite.is_some() { 0 } else { a.micros(1) };
            let offset = matches!(a[1], Value::TimestampTz(_)).then(|| a.zone().offset_at(micros));
            (timestamp_field(unit, micros, offset)?, infinite)
        }
    };
    let field = field.ok_or_else(|| unsupported(a))?;
    let grows = matches!(unit, Unit::Year | Unit::Decade | Unit::Century | Unit::Millennium)
        || matches!(unit, Unit::Julian | Unit::IsoYear | Unit::Epoch)
        || matches!((unit, &a[1]), (Unit::Hour | Unit::Day, Value::Interval(_)));
    Ok(match infinite {
        Some(negative) => grows.then_some(if negative { Numeric::NEGATIVE_INFINITY } else { Numeric::INFINITY }),
        None => Some(field),
    })
}

fn date_field(unit: Unit, days: i64) -> Option<Numeric> {
    let date = Civil::from_days(days);
    // There is no year, century or millennium zero.
    let counted = |year: i32, span: i32| if year > 0 { (year + span - 1) / span } else { -((span - year) / span) };
    let field = match unit {
        Unit::Day => date.day,
        Unit::Week => date.iso_week().1,
        Unit::Month => date.month,
        Unit::Quarter => (date.month + 2) / 3,
        Unit::Year => counted(date.year, 1),
        Unit::Decade => date.year.div_euclid(10),
        Unit::Century => counted(date.year, 100),
        Unit::Millennium => counted(date.year, 1000),
        Unit::DayOfWeek => date.weekday(),
        Unit::IsoDayOfWeek => date.iso_weekday(),
        Unit::DayOfYear => date.day_of_year(),
        Unit::IsoYear => counted(date.iso_week().0, 1),
        Unit::Julian => return Some((days + JULIAN_EPOCH).into()),
        Unit::Epoch => return Some((days * (DAY / SECOND) + UNIX_EPOCH_MICROS / SECOND).into()),
        _ => return None,
    };
    Some(i64::from(field).into())
}

fn time_field(unit: Unit, micros: i64, offset: Option<i32>) -> Option<Numeric> {
    let offset = offset.map(i64::from);
    Some(match unit {
        Unit::Microsecond => (micros % MINUTE).into(),
        Unit::Millisecond => Numeric::from_scaled((micros % MINUTE).into(), 3),
        Unit::Second => seconds(micros % MINUTE),
        Unit::Minute => Clock::new(micros).minute.into(),
        Unit::Hour => Clock::new(micros).hour.into(),
        Unit::Zone => offset?.into(),
        Unit::ZoneHour => (offset? / 3600).into(),
        Unit::ZoneMinute => (offset? / 60 % 60).into(),
        Unit::Epoch => seconds(micros - offset.unwrap_or(0) * SECOND),
        _ => return None,
    })
}

fn timestamp_field(unit: Unit, micros: i64, offset: Option<i32>) -> Result<Option<Numeric>> {
    let local = micros + i64::from(offset.unwrap_or(0)) * SECOND;
    let (days, time) = (local.div_euclid(DAY), local.rem_euclid(DAY));
    Ok(match unit {
        Unit::Epoch => Some(seconds(i128::from(micros) + i128::from(UNIX_EPOCH_MICROS))),
        Unit::Julian => Some(Numeric::from(time).divide(&DAY.into())?.add(&(days + JULIAN_EPOCH).into())?),
        _ => time_field(unit, time, offset).or_else(|| date_field(unit, days)),
    })
}

fn interval_field(unit: Unit, Interval { months, days, micros }: Interval) -> Option<Numeric> {
    let field = match unit {
        Unit::Day => days,
        Unit::Week => days / 7,
        Unit::Month => months % 12,
        Unit::Quarter => months % 12 / 3 + if months < 0 { -1 } else { 1 },
        Unit::Year => months / 12,
        Unit::Decade => months / 120,
        Unit::Century => months / 1200,
        Unit::Millennium => months / 12_000,
        Unit::Epoch => {
            // A year counts as 365.25 days.
            let quarter_days = i128::from(months / 12) * 1461 + i128::from(months % 12) * 120 + i128::from(days) * 4;
            return Some(seconds(quarter_days * i128::from(DAY / 4) + i128::from(micros)));
        }
        _ => return time_field(unit, micros, None),
    };
    Some(i64::from(field).into())
}

/// The unit to truncate to, and its length if it is a day or less.
fn truncation(a: &Args) -> Result<(Unit, Option<i64>)> {
    match unit(a)? {
        Unit::Zone | Unit::ZoneHour | Unit::ZoneMinute => Err(unsupported(a)),
        unit if unit > Unit::Millennium => Err(unrecognized(a)),
        unit => Ok((unit, [1, 1000, SECOND, MINUTE, HOUR, DAY].get(unit as usize).copied())),
    }
}

fn truncate(a: &Args, local: i64) -> Result<(Unit, i64)> {
    let (unit, length) = truncation(a)?;
    if is_infinite(local) {
        return Ok((unit, local));
    }
    if let Some(length) = length {
        return Ok((unit, local - local.rem_euclid(length)));
    }
    let date = Civil::from_days(local.div_euclid(DAY));
    let start = match unit {
        Unit::Week => Civil { day: date.day - date.iso_weekday() + 1, ..date },
        Unit::Month => Civil { day: 1, ..date },
        Unit::Quarter => Civil { month: (date.month - 1) / 3 * 3 + 1, day: 1, ..date },
        Unit::Year => Civil::new_year(date.year),
        Unit::Decade => Civil::new_year(date.year.div_euclid(10) * 10),
        Unit::Century => Civil::new_year((date.year - 1).div_euclid(100) * 100 + 1),
        _ => Civil::new_year((date.year - 1).div_euclid(1000) * 1000 + 1),
    };
    Ok((unit, checked_timestamp(join(start.days(), 0))?))
}

fn truncate_zoned(a: &Args) -> Result<Value> {
    let (zone, utc) = (a.zone_at(2)?, a.micros(1));
    let local = zone.wall_clock(utc);
    let (unit, start) = truncate(a, local)?;
    // Within a day the offset is kept, so that the hour which comes twice stays two hours.
    Ok(Value::TimestampTz(if unit < Unit::Day { utc - (local - start) } else { zone.to_utc(start)? }))
}

fn truncate_interval(a: &Args) -> Result<Value> {
    let interval = a.interval(1);
    let months = match truncation(a)? {
        (Unit::Week, _) => return Err(unsupported(a).detail("Months usually have fractional weeks.")),
        _ if !interval.is_finite() => return Ok(interval.into()),
        (Unit::Day, _) => return Ok(Interval { micros: 0, ..interval }.into()),
        (_, Some(length)) => return Ok(Interval { micros: interval.micros / length * length, ..interval }.into()),
        (Unit::Month, _) => 1,
        (Unit::Quarter, _) => 3,
        (Unit::Year, _) => 12,
        (Unit::Decade, _) => 120,
        (Unit::Century, _) => 1200,
        _ => 12_000,
    };
    Ok(Interval { months: interval.months / months * months, days: 0, micros: 0 }.into())
}
