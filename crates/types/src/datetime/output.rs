//! Prints dates, times and timestamps in each `DateStyle`.

use super::digits::{write_clock, write_infinity, write_offset};
use super::words::{MONTHS, WEEKDAYS};
use super::{Civil, Clock, DAY, SECOND, TimeZone, is_infinite, is_infinite_date};
use crate::scan::Append;
use crate::{DateOrder, DateStyle, Settings, Value};

pub fn write(value: &Value, settings: &Settings, out: &mut Vec<u8>) {
    match *value {
        Value::Date(date) if is_infinite_date(date) => write_infinity(date < 0, out),
        Value::Timestamp(micros) | Value::TimestampTz(micros) if is_infinite(micros) => write_infinity(micros < 0, out),
        Value::Date(date) => {
            let date = Civil::from_days(date.into());
            write_date(date, settings, out);
            write_era(date, out);
        }
        Value::Time(micros) => write_time(micros, out),
        Value::TimeTz(micros, offset) => {
            write_time(micros, out);
            write_offset(offset, out);
        }
        Value::Timestamp(micros) => write_timestamp(micros, None, settings, out),
        Value::TimestampTz(micros) => write_timestamp(micros, Some(&settings.time_zone), settings, out),
        _ => unreachable!("not a date or a time: {value:?}"),
    }
}

/// As JSON has it: with a `T` before the time, and minutes in the offset.
pub fn to_iso_8601(value: &Value, zone: &TimeZone) -> String {
    let settings = Settings { time_zone: zone.clone(), ..Settings::default() };
    let mut text = crate::scan::written(|out| write(value, &settings, out));
    if !matches!(value, Value::Date(_)) {
        text = text.replacen(' ', "T", 1);
    }
    if matches!(*value, Value::TimestampTz(micros) if !is_infinite(micros) && zone.offset_at(micros) % 3600 == 0) {
        text.insert_str(text.find(' ').unwrap_or(text.len()), ":00");
    }
    text
}

fn write_date(date: Civil, settings: &Settings, out: &mut Vec<u8>) {
    let (year, month, day) = ((date.year_of_era(), 4), (date.month, 2), (date.day, 2));
    let (separator, parts) = match (settings.date_style, settings.date_order) {
        (DateStyle::Iso, _) => (b'-', [year, month, day]),
        (DateStyle::German, _) => (b'.', [day, month, year]),
        (DateStyle::Sql, DateOrder::Dmy) => (b'/', [day, month, year]),
        (DateStyle::Sql, _) => (b'/', [month, day, year]),
        (DateStyle::Postgres, DateOrder::Dmy) => (b'-', [day, month, year]),
        (DateStyle::Postgres, _) => (b'-', [month, day, year]),
    };
    for (value, width) in parts {
        out.padded(value as u64, width);
        out.push(separator);
    }
    out.pop();
}

fn write_era(date: Civil, out: &mut Vec<u8>) {
    if date.year <= 0 {
        out.text(" BC");
    }
}

fn write_time(micros: i64, out: &mut Vec<u8>) {
    write_clock(Clock::new(micros), 2, out);
}

fn write_timestamp(micros: i64, zone: Option<&TimeZone>, settings: &Settings, out: &mut Vec<u8>) {
    let offset = zone.map_or(0, |zone| zone.offset_at(micros));
    let local = micros + i64::from(offset) * SECOND;
    let date = Civil::from_days(local.div_euclid(DAY));
    if settings.date_style == DateStyle::Postgres {
        let (weekday, month) = (&WEEKDAYS[date.weekday() as usize][..3], &MONTHS[date.month as usize - 1][..3]);
        out.text(&match settings.date_order {
            DateOrder::Dmy => format!("{weekday} {:02} {month} ", date.day),
            _ => format!("{weekday} {month} {:02} ", date.day),
        });
        write_time(local.rem_euclid(DAY), out);
        out.push(b' ');
        out.padded(date.year_of_era() as u64, 4);
    } else {
        write_date(date, settings, out);
        out.push(b' ');
        write_time(local.rem_euclid(DAY), out);
    }
    match zone {
        Some(_) if settings.date_style == DateStyle::Iso => write_offset(offset, out),
        Some(zone) => {
            out.push(b' ');
            out.text(&zone.abbreviation_at(micros));
        }
        None => {}
    }
    write_era(date, out);
}
