//! `to_char` of timestamps and intervals.

use spatedb_error::Result;

use super::datetime_pattern::{self, Directive, Key, Node};
use super::{Case, ordinal_suffix, to_roman};
use crate::datetime::{self, Civil, Clock, DAY, JULIAN_EPOCH, MONTHS, SECOND, WEEKDAYS};
use crate::errors::error;
use crate::{Args, Text, Value};

struct Moment {
    /// For an interval, its years, months and days.
    date: Civil,
    clock: Clock,
    is_interval: bool,
    offset: i32,
    abbreviation: Text,
}

pub fn to_char(a: &Args) -> Result<Value> {
    let Some(moment) = Moment::new(a).filter(|_| !a.text(1).is_empty()) else { return Ok(Value::Null) };
    let mut out = String::new();
    for node in datetime_pattern::parse(a.text(1)) {
        match node {
            Node::Separator(c) | Node::Literal(c) => out.push(c),
            Node::Directive(directive) => out += &moment.print(directive)?,
        }
    }
    Ok(out.into())
}

impl Moment {
    /// `None` for an infinity.
    fn new(a: &Args) -> Option<Self> {
        if let Value::Interval(interval) = a[0] {
            let date = Civil { year: interval.months / 12, month: interval.months % 12, day: interval.days };
            let moment = Self {
                date,
                clock: Clock::new(interval.micros),
                is_interval: true,
                offset: 0,
                abbreviation: "".into(),
            };
            return interval.is_finite().then_some(moment);
        }
        let micros = Some(a.micros(0)).filter(|&micros| !datetime::is_infinite(micros))?;
        let (offset, abbreviation) = match a[0] {
            Value::TimestampTz(_) => (a.zone().offset_at(micros), a.zone().abbreviation_at(micros)),
            _ => (0, "".into()),
        };
        let local = micros + i64::from(offset) * SECOND;
        let (date, clock) = (Civil::from_days(local.div_euclid(DAY)), Clock::new(local.rem_euclid(DAY)));
        Some(Self { date, clock, is_interval: false, offset, abbreviation })
    }

    fn print(&self, directive: Directive) -> Result<String> {
        let Some((number, width)) = self.number(directive.key)? else { return self.text(directive) };
        // PostgreSQL's padding leaves room for a minus sign, except in the day.
        let width = match directive.key {
            Key::Fraction(_) => width,
            _ if directive.fill_mode => 0,
            Key::Day | Key::DayOfYear => width,
            _ => width + usize::from(number < 0),
        };
        let digits = match directive.key {
            Key::YearWithComma => format!("{},{:03}", number / 1000, number % 1000),
            _ => format!("{number:0width$}"),
        };
        let suffix = directive.ordinal.map(|case| case.apply(ordinal_suffix(&digits)));
        Ok(digits + &suffix.unwrap_or_default())
    }

    /// The date, for the keywords that make no sense of an interval.
    fn calendar(&self) -> Result<Civil> {
        if self.is_interval {
            return Err(error!(INVALID_DATETIME_FORMAT, "invalid format specification for an interval value")
                .hint("Intervals are not tied to specific calendar dates."));
        }
        Ok(self.date)
    }

    /// The value and the width of a keyword that stands for a number.
    fn number(&self, key: Key) -> Result<Option<(i64, usize)>> {
        let Self { date, clock, .. } = *self;
        let year = |year: i32, digits: usize| {
            let year = i64::from(if self.is_interval { year } else { Civil::new_year(year).year_of_era() });
            (if digits < 4 { year % 10i64.pow(digits as u32) } else { year }, digits)
        };
        let day_of_year = || match self.is_interval {
            true => (i64::from(date.year) * 12 + i64::from(date.month)) * 30 + i64::from(date.day),
            false => date.day_of_year().into(),
        };
        Ok(Some(match key {
            Key::Year(digits) => year(date.year, digits),
            Key::YearWithComma => year(date.year, 4),
            Key::IsoYear(digits) => year(self.calendar()?.iso_week().0, digits),
            Key::Century if self.is_interval => ((date.year / 100).into(), 2),
            Key::Century => ((if date.year > 0 { (date.year + 99) / 100 } else { date.year / 100 - 1 }).into(), 2),
            Key::Quarter if date.month != 0 => (((date.month - 1) / 3 + 1).into(), 1),
            Key::Month => (date.month.into(), 2),
            Key::WeekOfYear => ((day_of_year() - 1) / 7 + 1, 2),
            Key::WeekOfMonth => ((i64::from(date.day) - 1) / 7 + 1, 1),
            Key::IsoWeek => (self.calendar()?.iso_week().1.into(), 2),
            Key::DayOfYear => (day_of_year(), 3),
            Key::IsoDayOfYear => (((self.calendar()?.iso_week().1 - 1) * 7 + date.iso_weekday()).into(), 3),
            Key::Day => (date.day.into(), 2),
            Key::Weekday => ((self.calendar()?.weekday() + 1).into(), 1),
            Key::IsoWeekday => (self.calendar()?.iso_weekday().into(), 1),
            Key::Julian => (self.calendar()?.days() + JULIAN_EPOCH, 1),
            Key::Hour24 => (clock.hour, 2),
            Key::Hour12 => (if clock.hour % 12 == 0 { 12 } else { clock.hour % 12 }, 2),
            Key::Minute => (clock.minute, 2),
            Key::Second => (clock.second, 2),
            Key::SecondOfDay => (clock.hour * 3600 + clock.minute * 60 + clock.second, 1),
            Key::Fraction(digits) => (clock.micros / 10i64.pow(6 - digits as u32), digits),
            _ => return Ok(None),
        }))
    }

    fn text(&self, Directive { key, word, fill_mode, translated, .. }: Directive) -> Result<String> {
        let case = Case::of(word);
        let padded = |name: &str, width: usize| {
            format!("{:1$}", case.apply(name), if fill_mode || translated { 0 } else { width })
        };
        let dotted =
            |[a, b]: [char; 2]| case.apply(&if word.contains('.') { format!("{a}.{b}.") } else { format!("{a}{b}") });
        let month = || self.calendar().map(|date| MONTHS[date.month as usize - 1]);
        let weekday = || self.calendar().map(|date| WEEKDAYS[date.weekday() as usize]);
        let zone = || {
            self.calendar().map(|_| {
                (if self.offset < 0 { '-' } else { '+' }, self.offset.abs() / 3600, self.offset.abs() / 60 % 60)
            })
        };
        Ok(match key {
            Key::Era => dotted(if self.calendar()?.year > 0 { ['A', 'D'] } else { ['B', 'C'] }),
            Key::Meridiem => dotted([if self.clock.hour % 24 >= 12 { 'P' } else { 'A' }, 'M']),
            Key::MonthName => padded(month()?, 9),
            Key::MonthAbbreviation => case.apply(&month()?[..3]),
            Key::WeekdayName => padded(weekday()?, 9),
            Key::WeekdayAbbreviation => case.apply(&weekday()?[..3]),
            Key::RomanMonth => {
                let month = match (self.date.month, self.date.year) {
                    (0, year) => [1, 0, 12][(year.signum() + 1) as usize],
                    (month, _) => month.rem_euclid(13),
                };
                to_roman(month.into()).map(|roman| padded(&roman, 4)).unwrap_or_default()
            }
            Key::Zone => zone().map(|_| case.apply(&self.abbreviation))?,
            Key::ZoneHour => zone().map(|(sign, hours, _)| format!("{sign}{hours:02}"))?,
            Key::ZoneMinute => zone().map(|(.., minutes)| format!("{minutes:02}"))?,
            Key::Offset => {
                let (sign, hours, minutes) = zone()?;
                let hours = format!("{sign}{hours:00$}", if fill_mode { 0 } else { 2 });
                if self.offset % 3600 == 0 { hours } else { format!("{hours}:{minutes:02}") }
            }
            _ => String::new(),
        })
    }
}
