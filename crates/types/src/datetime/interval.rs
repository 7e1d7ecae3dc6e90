//! `interval`: its arithmetic, its modifier and its four styles of output.

use std::fmt;

use spatedb_error::Result;

use super::digits::{write_clock, write_infinity, write_seconds};
use super::words::Unit;
use super::{Clock, DAY, HOUR, MINUTE, SECOND, out_of_range, round_to_precision};
use crate::errors::{bail, division_by_zero};
use crate::scan::Append;
use crate::{IntervalStyle, float};

/// Months, days and time are kept apart, since their lengths depend on the date they are added to.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

const DAYS_PER_MONTH: i64 = 30;

impl Interval {
    pub const INFINITY: Interval = Interval { months: i32::MAX, days: i32::MAX, micros: i64::MAX };
    pub const NEGATIVE_INFINITY: Interval = Interval { months: i32::MIN, days: i32::MIN, micros: i64::MIN };

    pub(crate) fn infinite(negative: bool) -> Self {
        if negative { Self::NEGATIVE_INFINITY } else { Self::INFINITY }
    }

    pub(crate) fn from_micros(micros: i64) -> Self {
        Self { micros, ..Self::default() }
    }

    /// A finite interval, from parts that may be out of range.
    pub(crate) fn checked(months: i64, days: i64, micros: Option<i64>) -> Result<Self> {
        let parts = || Some(Self { months: months.try_into().ok()?, days: days.try_into().ok()?, micros: micros? });
        parts().filter(|interval| interval.is_finite()).ok_or_else(|| out_of_range("interval"))
    }

    pub fn is_finite(self) -> bool {
        self != Self::INFINITY && self != Self::NEGATIVE_INFINITY
    }

    /// The length in microseconds by which intervals are compared: a month is 30 days, and a day 24 hours.
    pub fn span(self) -> i128 {
        i128::from(i64::from(self.months) * DAYS_PER_MONTH + i64::from(self.days)) * i128::from(DAY)
            + i128::from(self.micros)
    }

    pub(crate) fn negate(self) -> Result<Self> {
        if self.is_finite() { Self::default().subtract(self) } else { Ok(Self::infinite(self.months > 0)) }
    }

    pub(crate) fn add(self, other: Self) -> Result<Self> {
        match (self.is_finite(), other.is_finite()) {
            (true, true) => self.combine(other, i64::checked_add),
            (false, false) if self != other => Err(out_of_range("interval")),
            (false, _) => Ok(self),
            (true, false) => Ok(other),
        }
    }

    pub(crate) fn subtract(self, other: Self) -> Result<Self> {
        match (self.is_finite(), other.is_finite()) {
            (true, true) => self.combine(other, i64::checked_sub),
            (false, true) => Ok(self),
            (_, false) => self.add(other.negate()?),
        }
    }

    fn combine(self, other: Self, operation: fn(i64, i64) -> Option<i64>) -> Result<Self> {
        let wide = |a: i32, b: i32| operation(a.into(), b.into()).unwrap_or(i64::MAX);
        Self::checked(
            wide(self.months, other.months),
            wide(self.days, other.days),
            operation(self.micros, other.micros),
        )
    }

    pub(crate) fn multiply(self, factor: f64) -> Result<Self> {
        if self.is_finite() && factor.is_finite() {
            return self.scale(|part| part * factor);
        }
        self.infinite_like(self.span().signum() as f64 * factor)
    }

    pub(crate) fn divide(self, divisor: f64) -> Result<Self> {
        match divisor {
            0.0 => Err(division_by_zero()),
            _ if self.is_finite() => self.scale(|part| part / divisor),
            _ => self.infinite_like(f64::from(self.months) / divisor),
        }
    }

    fn infinite_like(self, sign: f64) -> Result<Self> {
        if sign == 0.0 || sign.is_nan() { Err(out_of_range("interval")) } else { Ok(Self::infinite(sign < 0.0)) }
    }

    /// Fractions of a month spill into days, and those of a day into time. Nothing moves the other way.
    fn scale(self, scale: impl Fn(f64) -> f64) -> Result<Self> {
        let round = |x: f64| (x * 1e6).round_ties_even() / 1e6;
        let (months, days) = (scale(self.months.into()), scale(self.days.into()));
        if !(months.abs() < 1e10 && days.abs() < 1e10) {
            return Err(out_of_range("interval"));
        }
        let month_days = round(months.fract() * DAYS_PER_MONTH as f64);
        let seconds = round((days.fract() + month_days - month_days.trunc()) * 86400.0);
        let whole_days = (seconds / 86400.0).trunc();
        let micros = scale(self.micros as f64) + (seconds - whole_days * 86400.0) * SECOND as f64;
        Self::checked(
            months as i64,
            days as i64 + whole_days as i64 + month_days as i64,
            float::to_int(micros.round_ties_even()),
        )
    }

    /// Turns each 24 hours into a day.
    pub(crate) fn justify_hours(self) -> Result<Self> {
        if !self.is_finite() {
            return Ok(self);
        }
        let (days, micros) = carry(self.days.into(), self.micros, DAY);
        Self::checked(self.months.into(), days, Some(micros))
    }

    /// Turns each 30 days into a month.
    pub(crate) fn justify_days(self) -> Result<Self> {
        if !self.is_finite() {
            return Ok(self);
        }
        let (months, days) = carry(self.months.into(), self.days.into(), DAYS_PER_MONTH);
        Self::checked(months, days, Some(self.micros))
    }

    pub(crate) fn justify(self) -> Result<Self> {
        if !self.is_finite() {
            return Ok(self);
        }
        let (days, micros) = ((self.span() / i128::from(DAY)) as i64, (self.span() % i128::from(DAY)) as i64);
        Self::checked(days / DAYS_PER_MONTH, days % DAYS_PER_MONTH, Some(micros))
    }

    pub(crate) fn write(self, style: IntervalStyle, out: &mut Vec<u8>) {
        let date = [self.months / 12, self.months % 12, self.days].map(i64::from);
        match style {
            _ if !self.is_finite() => write_infinity(self.months < 0, out),
            IntervalStyle::Postgres => write_postgres(date, self.micros, out),
            IntervalStyle::PostgresVerbose => write_verbose(date, self.micros, out),
            IntervalStyle::SqlStandard => write_standard(date, self.micros, out),
            IntervalStyle::Iso8601 => write_iso(date, self.micros, out),
        }
    }
}

/// Moves whole units from `low` to `high`, and leaves both with one sign.
fn carry(high: i64, low: i64, unit: i64) -> (i64, i64) {
    let total = i128::from(high) * i128::from(unit) + i128::from(low);
    ((total / i128::from(unit)) as i64, (total % i128::from(unit)) as i64)
}

fn write_count(count: i64, unit: &str, out: &mut Vec<u8>) {
    out.int(count);
    out.push(b' ');
    out.text(unit);
    out.text(if count == 1 { "" } else { "s" });
}

fn write_postgres(date: [i64; 3], micros: i64, out: &mut Vec<u8>) {
    let mut previous = 0;
    for (count, unit) in date.into_iter().zip(["year", "mon", "day"]).filter(|&(count, _)| count != 0) {
        out.text(if previous == 0 { "" } else { " " });
        out.text(if previous < 0 && count > 0 { "+" } else { "" });
        write_count(count, unit, out);
        previous = count;
    }
    if previous == 0 || micros != 0 {
        out.text(if previous == 0 { "" } else { " " });
        out.text(match micros {
            ..0 => "-",
            _ if previous < 0 => "+",
            _ => "",
        });
        write_clock(Clock::new(micros), 2, out);
    }
}

fn write_verbose([years, months, days]: [i64; 3], micros: i64, out: &mut Vec<u8>) {
    let clock = Clock::new(micros);
    let parts = [(years, "year"), (months, "mon"), (days, "day"), (clock.hour, "hour"), (clock.minute, "min")];
    let sign = [years, months, days, micros].into_iter().find(|&part| part != 0).map_or(0, i64::signum);
    out.text(if sign == 0 { "@ 0" } else { "@" });
    for (count, unit) in parts.into_iter().filter(|&(count, _)| count != 0) {
        out.push(b' ');
        write_count(count * sign, unit, out);
    }
    if micros % MINUTE != 0 {
        out.text(if micros.signum() == sign { " " } else { " -" });
        write_seconds(clock, 1, out);
        out.text(if (micros % MINUTE).abs() == SECOND { " sec" } else { " secs" });
    }
    out.text(if sign < 0 { " ago" } else { "" });
}

fn write_standard([years, months, days]: [i64; 3], micros: i64, out: &mut Vec<u8>) {
    let signs = [years + months, days, micros].map(i64::signum);
    let (year_month, day_time) = (signs[0] != 0, days != 0 || micros != 0);
    let (years, months, whole_days) = (years.abs(), months.abs(), days.abs());
    if (signs.contains(&1) && signs.contains(&-1)) || (year_month && day_time) {
        let [first, second, third] = signs.map(|sign| if sign < 0 { '-' } else { '+' });
        out.text(&format!("{first}{years}-{months} {second}{whole_days} {third}"));
        return write_clock(Clock::new(micros), 1, out);
    }
    out.text(if signs.contains(&-1) { "-" } else { "" });
    if !day_time {
        return out.text(&if year_month { format!("{years}-{months}") } else { "0".to_owned() });
    }
    if days != 0 {
        out.text(&format!("{whole_days} "));
    }
    write_clock(Clock::new(micros), 1, out);
}

fn write_iso(date: [i64; 3], micros: i64, out: &mut Vec<u8>) {
    let designated = |counts: &[i64], letters: &[u8], out: &mut Vec<u8>| {
        for (&count, &letter) in counts.iter().zip(letters).filter(|&(&count, _)| count != 0) {
            out.int(count);
            out.push(letter);
        }
    };
    let clock = Clock::new(micros);
    out.text(if date == [0; 3] && micros == 0 { "PT0S" } else { "P" });
    designated(&date, b"YMD", out);
    out.text(if micros == 0 { "" } else { "T" });
    designated(&[clock.hour, clock.minute], b"HM", out);
    if micros % MINUTE != 0 {
        out.text(if micros < 0 { "-" } else { "" });
        write_seconds(clock, 1, out);
        out.push(b'S');
    }
}

/// The fields and the precision of a type such as `interval day to second(3)`.
#[derive(Clone, Copy, Debug)]
pub struct IntervalModifier {
    mask: i32,
    precision: i32,
}

const ALL_FIELDS: i32 = 0x7fff;
const FULL_PRECISION: i32 = 0xffff;
/// From greatest to least, with their bits in PostgreSQL's mask.
const FIELDS: [(i32, Unit, &str); 6] = [
    (1 << 2, Unit::Year, "year"),
    (1 << 1, Unit::Month, "month"),
    (1 << 3, Unit::Day, "day"),
    (1 << 10, Unit::Hour, "hour"),
    (1 << 11, Unit::Minute, "minute"),
    (1 << 12, Unit::Second, "second"),
];

impl IntervalModifier {
    pub fn pack(mask: i32, precision: Option<i32>) -> Result<i32> {
        match (mask, precision) {
            (ALL_FIELDS, None) => Ok(-1),
            (1..=ALL_FIELDS, _) => Ok(mask << 16 | precision.unwrap_or(FULL_PRECISION)),
            _ => bail!(INVALID_PARAMETER_VALUE, "invalid INTERVAL type modifier"),
        }
    }

    pub fn unpack(modifier: i32) -> Self {
        Self { mask: modifier >> 16 & ALL_FIELDS, precision: modifier & FULL_PRECISION }
    }

    fn fields(self) -> impl DoubleEndedIterator<Item = (i32, Unit, &'static str)> {
        FIELDS.into_iter().filter(move |(bit, ..)| self.mask & bit != 0)
    }

    /// The greatest field and the least.
    pub(super) fn range(self) -> (Unit, Unit) {
        let unit = |field: Option<(i32, Unit, &str)>| field.map_or(Unit::Second, |(_, unit, _)| unit);
        (unit(self.fields().next()), unit(self.fields().next_back()))
    }

    /// Drops what is below the least field. Greater fields than the greatest are kept, as in PostgreSQL.
    pub fn apply(self, interval: Interval) -> Result<Interval> {
        let Interval { months, days, micros } = interval;
        Ok(match self.range().1 {
            _ if !interval.is_finite() => interval,
            Unit::Year => Interval { months: months / 12 * 12, days: 0, micros: 0 },
            Unit::Month => Interval { months, days: 0, micros: 0 },
            Unit::Day => Interval { months, days, micros: 0 },
            Unit::Hour => Interval { micros: micros / HOUR * HOUR, ..interval },
            Unit::Minute => Interval { micros: micros / MINUTE * MINUTE, ..interval },
            _ if self.precision >= super::MAX_PRECISION => interval,
            _ if micros.saturating_abs() > i64::MAX - SECOND / 2 / 10i64.pow(self.precision as u32) => {
                return Err(out_of_range("interval"));
            }
            _ => Interval { micros: round_to_precision(micros, self.precision), ..interval },
        })
    }
}

/// What follows the word `interval` in the type's name.
impl fmt::Display for IntervalModifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = self.fields().filter(|_| self.mask != ALL_FIELDS).map(|(.., name)| name);
        if let Some(greatest) = names.next() {
            write!(f, " {greatest}")?;
        }
        if let Some(least) = names.next_back() {
            write!(f, " to {least}")?;
        }
        if self.precision == FULL_PRECISION { Ok(()) } else { write!(f, "({})", self.precision) }
    }
}
