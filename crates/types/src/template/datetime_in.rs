//! `to_date` and `to_timestamp`.

use spatedb_error::{Error, Result};

use super::datetime_pattern::{self, Directive, Key, Node, is_separator};
use super::split_roman;
use crate::datetime::{self, Civil, Clock, Fault, JULIAN_EPOCH, MONTHS, TimeZone, WEEKDAYS};
use crate::errors::{bail, error};
use crate::{Args, Value, scan};

pub fn to_date(a: &Args) -> Result<Value> {
    let days = read(a)?.moment().map_err(|fault| fault.into_error("date", a.text(0)))?.0;
    let out_of_range = |_| error!(DATETIME_VALUE_OUT_OF_RANGE, "date out of range: \"{}\"", a.text(0));
    datetime::checked_date(days).map(Value::Date).map_err(out_of_range)
}

pub fn to_timestamp(a: &Args) -> Result<Value> {
    let parts = read(a)?;
    let explain = |fault: Fault| fault.into_error("timestamp", a.text(0));
    let ((days, time), zone) = (parts.moment().map_err(explain)?, parts.zone().map_err(explain)?);
    let local = datetime::checked_timestamp(datetime::join(days, time))?;
    let utc = zone.as_ref().unwrap_or(a.zone()).to_utc(local)?;
    Ok(Value::TimestampTz(datetime::round_to_precision(utc, parts.precision.unwrap_or(datetime::MAX_PRECISION))))
}

/// What the text said. As in PostgreSQL, zero is the same as not saying.
#[derive(Default)]
struct Parts {
    year: i32,
    year_digits: usize,
    century: i32,
    bc: i32,
    month: i32,
    week_of_year: i32,
    week_of_month: i32,
    day_of_year: i32,
    day: i32,
    /// Monday is 1, and Sunday 7.
    weekday: i32,
    julian: i32,
    hour: i32,
    pm: i32,
    minute: i32,
    second: i32,
    second_of_day: i32,
    millis: i32,
    micros: i32,
    zone_hour: i32,
    zone_minute: i32,
    zone_sign: i32,
    zone: Option<TimeZone>,
    twelve_hour: bool,
    /// Whether the keywords are those of ISO weeks, once one has shown it.
    iso: Option<bool>,
    precision: Option<i32>,
}

struct Reader<'a> {
    a: &'a Args<'a>,
    rest: &'a str,
    parts: Parts,
    /// How many more characters have been skipped than the template has accounted for.
    skipped: i32,
}

fn read(a: &Args) -> Result<Parts> {
    let nodes = datetime_pattern::parse(a.text(1));
    let mut reader = Reader { a, rest: a.text(0), parts: Parts::default(), skipped: 0 };
    let mut exact = false;
    for (index, &node) in nodes.iter().enumerate() {
        if reader.rest.is_empty() {
            break;
        }
        exact |= matches!(node, Node::Directive(Directive { key: Key::Exact, .. }));
        if !exact && (index == 0 || matches!(node, Node::Directive(_))) {
            reader.skip_spaces();
        }
        match node {
            Node::Directive(directive) => {
                reader.directive(directive, nodes.get(index + 1))?;
                reader.skipped = 0;
                if !exact {
                    reader.skip_spaces();
                }
            }
            Node::Separator(_) if !exact && !reader.rest.starts_with(is_separator) => reader.skipped -= 1,
            Node::Literal(_) if !exact && reader.skipped > 0 => reader.skipped -= 1,
            _ => reader.skip(1),
        }
    }
    reader.parts.check()
}

fn invalid_value(text: &str, word: &str, detail: impl Into<String>) -> Error {
    error!(INVALID_DATETIME_FORMAT, "invalid value \"{text}\" for \"{word}\"").detail(detail)
}

impl Reader<'_> {
    fn skip(&mut self, count: usize) {
        self.rest = &self.rest[crate::text::byte_offset(self.rest, count)..];
    }

    fn skip_spaces(&mut self) {
        let rest = self.rest.trim_start_matches(scan::is_space);
        self.skipped += (self.rest.len() - rest.len()) as i32;
        self.rest = rest;
    }

    /// Takes exactly `width` characters if given one, and otherwise all the digits. Gives how many it took too.
    fn number(&mut self, word: &str, width: usize, fixed: bool) -> Result<(i32, usize)> {
        const HINT: &str = "If your source string is not fixed-width, try using the \"FM\" modifier.";
        self.rest = self.rest.trim_start_matches(scan::is_space);
        let field = &self.rest[..self.rest.floor_char_boundary(width)];
        let source = if fixed { field } else { self.rest };
        let (digits, after) = scan::split_digits(scan::split_sign(source).1);
        let used = if digits.is_empty() { 0 } else { source.len() - after.len() };
        if fixed && self.rest.len() < width {
            return Err(error!(INVALID_DATETIME_FORMAT, "source string too short for \"{word}\" formatting field")
                .detail(format!("Field requires {width} characters, but only {} remain.", self.rest.len()))
                .hint(HINT));
        }
        if used == 0 {
            return Err(invalid_value(field, word, "Value must be an integer."));
        }
        if fixed && used < width {
            let detail = format!("Field requires {width} characters, but only {used} could be parsed.");
            return Err(invalid_value(field, word, detail).hint(HINT));
        }
        self.rest = &self.rest[used..];
        source[..used].parse().map(|number| (number, used)).map_err(|_| {
            error!(DATETIME_VALUE_OUT_OF_RANGE, "value for \"{word}\" in source string is out of range")
                .detail("Value must be in the range -2147483648 to 2147483647.")
        })
    }

    /// Which of the names, each cut to `length`, comes next.
    fn choice(&mut self, word: &str, names: &[&str], length: usize) -> Result<i32> {
        for (name, index) in names.iter().map(|name| &name[..length.min(name.len())]).zip(0..) {
            if let Some((_, rest)) =
                self.rest.split_at_checked(name.len()).filter(|(text, _)| text.eq_ignore_ascii_case(name))
            {
                self.rest = rest;
                return Ok(index);
            }
        }
        Err(self.no_match(word))
    }

    fn no_match(&self, word: &str) -> Error {
        let text = self.rest.split(scan::is_space).next().unwrap_or_default();
        invalid_value(text, word, "The given value did not match any of the allowed values for this field.")
    }

    fn note_convention(&mut self, key: Key) -> Result<()> {
        use Key::*;
        let iso = match key {
            IsoYear(_) | IsoWeek | IsoDayOfYear | IsoWeekday => true,
            Year(_) | YearWithComma | Month | MonthName | MonthAbbreviation | RomanMonth | WeekOfYear | WeekOfMonth
            | DayOfYear | Day | Weekday => false,
            _ => return Ok(()),
        };
        if *self.parts.iso.get_or_insert(iso) != iso {
            return Err(error!(INVALID_DATETIME_FORMAT, "invalid combination of date conventions")
                .hint("Do not mix Gregorian and ISO week date conventions in a formatting template."));
        }
        Ok(())
    }

    fn directive(&mut self, directive: Directive, next: Option<&Node>) -> Result<()> {
        let Directive { key, word, fill_mode, ordinal, .. } = directive;
        self.note_convention(key)?;
        // A number that runs into the next one can only be told from it by its width.
        let fixed = !fill_mode && ordinal.is_none() && next.is_some_and(starts_with_digit);
        let dotted = |plain: &'static [&str], dotted| if word.contains('.') { dotted } else { plain };
        let value = match key {
            Key::Exact => return Ok(()),
            Key::Zone | Key::Offset | Key::ZoneHour => return self.zone(key, word, fixed),
            Key::Era => self.choice(word, dotted(&["ad", "bc"], &["a.d.", "b.c."]), usize::MAX)?,
            Key::Meridiem => self.choice(word, dotted(&["am", "pm"], &["a.m.", "p.m."]), usize::MAX)?,
            Key::MonthName => self.choice(word, &MONTHS, usize::MAX)? + 1,
            Key::MonthAbbreviation => self.choice(word, &MONTHS, 3)? + 1,
            Key::WeekdayName => (self.choice(word, &WEEKDAYS, usize::MAX)? + 6) % 7 + 1,
            Key::WeekdayAbbreviation => (self.choice(word, &WEEKDAYS, 3)? + 6) % 7 + 1,
            Key::RomanMonth => {
                let (month, rest) =
                    split_roman(self.rest).filter(|&(month, _)| month <= 12).ok_or_else(|| self.no_match(word))?;
                self.rest = rest;
                month as i32
            }
            Key::YearWithComma => {
                let thousands = self.number(word, 1, false)?.0;
                self.skip(1);
                thousands.saturating_mul(1000).saturating_add(self.number(word, 3, true)?.0)
            }
            _ => self.numeric_field(key, word, fixed)?,
        };
        self.skip(if ordinal.is_some() { 2 } else { 0 });
        self.parts.set(key, word, value)
    }

    fn numeric_field(&mut self, key: Key, word: &str, fixed: bool) -> Result<i32> {
        let width = match key {
            Key::Fraction(digits) => digits,
            Key::IsoDayOfYear => 3,
            Key::IsoWeekday => 1,
            Key::Hour12 | Key::Hour24 | Key::ZoneMinute => 2,
            _ => word.len(),
        };
        let (number, used) = self.number(word, width, fixed)?;
        let scale = |digits: usize| number.saturating_mul(10i32.pow(digits.saturating_sub(used) as u32));
        Ok(match key {
            Key::Fraction(_) if word.eq_ignore_ascii_case("ms") => scale(3),
            Key::Fraction(_) => scale(6),
            // A short year is the one nearest to 2020.
            Key::Year(..4) | Key::IsoYear(..4) if used < 4 => match number {
                ..70 | 100..520 => number + 2000,
                70..100 => number + 1900,
                _ => number + 1000,
            },
            _ => number,
        })
    }

    fn zone(&mut self, key: Key, word: &str, fixed: bool) -> Result<()> {
        const LONGEST_ABBREVIATION: usize = 10;
        let letters = self.rest.bytes().take(LONGEST_ABBREVIATION).take_while(u8::is_ascii_alphabetic).count();
        if key == Key::Zone && letters > 0 {
            let known = |length| Some((length, TimeZone::abbreviated(&self.rest[..length], self.a.zone())?));
            let (length, zone) = (1..=letters)
                .rev()
                .find_map(known)
                .ok_or_else(|| invalid_value(self.rest, word, "Time zone abbreviation is not recognized."))?;
            (self.rest, self.parts.zone) = (&self.rest[length..], Some(zone));
            return Ok(());
        }
        // The minus may have been taken for a separator.
        let before = &self.a.text(0)[..self.a.text(0).len() - self.rest.len()];
        let signed = self.rest.starts_with(['+', '-', ' ']);
        let negative = if signed { self.rest.starts_with('-') } else { self.skipped > 0 && before.ends_with('-') };
        self.skip(signed.into());
        self.parts.zone_sign = if negative { -1 } else { 1 };
        self.parts.zone_hour = self.number(word, 2, fixed)?.0;
        if key != Key::ZoneHour && self.rest.starts_with(':') {
            self.skip(1);
            self.parts.zone_minute = self.number(word, 2, fixed)?.0;
        }
        Ok(())
    }
}

fn starts_with_digit(node: &Node) -> bool {
    use Key::*;
    match node {
        Node::Directive(Directive { key, .. }) => !matches!(
            key,
            Era | Meridiem
                | MonthName
                | MonthAbbreviation
                | RomanMonth
                | WeekdayName
                | WeekdayAbbreviation
                | Zone
                | ZoneHour
                | Offset
                | Exact
        ),
        Node::Separator(c) | Node::Literal(c) => c.is_ascii_digit(),
    }
}

impl Parts {
    fn set(&mut self, key: Key, word: &str, value: i32) -> Result<()> {
        use Key::*;
        match key {
            Year(digits) | IsoYear(digits) => self.year_digits = digits,
            YearWithComma => self.year_digits = 4,
            Hour12 | Meridiem => self.twelve_hour = true,
            Fraction(digits) if word.len() == 3 => self.precision = Some(digits as i32),
            ZoneMinute if self.zone_sign == 0 => self.zone_sign = 1,
            _ => {}
        }
        let slot = match key {
            Year(_) | IsoYear(_) | YearWithComma => &mut self.year,
            Century => &mut self.century,
            Era => &mut self.bc,
            Month | MonthName | MonthAbbreviation | RomanMonth => &mut self.month,
            WeekOfYear | IsoWeek => &mut self.week_of_year,
            WeekOfMonth => &mut self.week_of_month,
            DayOfYear | IsoDayOfYear => &mut self.day_of_year,
            Day => &mut self.day,
            IsoWeekday | WeekdayName | WeekdayAbbreviation => &mut self.weekday,
            Julian => &mut self.julian,
            Hour24 | Hour12 => &mut self.hour,
            Meridiem => &mut self.pm,
            Minute => &mut self.minute,
            Second => &mut self.second,
            SecondOfDay => &mut self.second_of_day,
            Fraction(_) if word.eq_ignore_ascii_case("ms") => &mut self.millis,
            Fraction(_) => &mut self.micros,
            ZoneMinute => &mut self.zone_minute,
            Quarter | Weekday | Zone | ZoneHour | Offset | Exact => return Ok(()),
        };
        if *slot != 0 && *slot != value {
            return Err(error!(
                INVALID_DATETIME_FORMAT,
                "conflicting values for \"{word}\" field in formatting string"
            )
            .detail("This value contradicts a previous setting for the same field type."));
        }
        *slot = value;
        Ok(())
    }

    /// Refuses what is not a matter of some field's range.
    fn check(self) -> Result<Self> {
        if self.twelve_hour && !(1..=12).contains(&self.clock().hour) {
            return Err(error!(
                INVALID_DATETIME_FORMAT,
                "hour \"{}\" is invalid for the 12-hour clock",
                self.clock().hour
            )
            .hint("Use the 24-hour clock, or give an hour between 1 and 12."));
        }
        let counts_from_new_year = self.day_of_year != 0 || (self.week_of_year != 0 && self.iso == Some(false));
        if counts_from_new_year && [self.year, self.century, self.bc, self.julian] == [0; 4] {
            bail!(INVALID_DATETIME_FORMAT, "cannot calculate day of year without year information");
        }
        Ok(self)
    }

    fn clock(&self) -> Clock {
        let given = |field: i32, otherwise: i32| i64::from(if field == 0 { otherwise } else { field });
        Clock {
            hour: given(self.hour, self.second_of_day / 3600),
            minute: given(self.minute, self.second_of_day / 60 % 60),
            second: given(self.second, self.second_of_day % 60),
            micros: i64::from(self.millis) * 1000 + i64::from(self.micros),
        }
    }

    /// Where 0 is 1 BC.
    fn astronomical_year(&self) -> i64 {
        let signed = |number: i32| i64::from(number) * if self.bc == 0 { 1 } else { -1 };
        let (year, century, short) = (signed(self.year), signed(self.century), i64::from(self.year % 100));
        match (century.signum(), short) {
            (0, _) => year + i64::from(year < 0),
            _ if self.year == 0 => {
                if century > 0 {
                    century * 100 - 99
                } else {
                    century * 100 + 1
                }
            }
            _ if self.year_digits > 2 => year + i64::from(year < 0),
            (_, 0) => century * 100 + i64::from(century < 0),
            (1, _) => (century - 1) * 100 + short,
            _ => (century + 1) * 100 - short + 1,
        }
    }

    fn days(&self) -> Option<i64> {
        let year = i32::try_from(self.astronomical_year()).ok()?;
        let first_of_week = |week: i32| (i64::from(week) - 1) * 7 + 1;
        let day_of_year = match (self.week_of_year, self.iso) {
            (0, _) => self.day_of_year.into(),
            (week, Some(true)) => first_of_week(week) + i64::from(self.weekday.max(1) - 1),
            (week, _) => first_of_week(week),
        };
        let day = if self.week_of_month == 0 { self.day } else { first_of_week(self.week_of_month).try_into().ok()? };
        let or_one = |number: i32| if number == 0 { 1 } else { number };
        let date = Civil { year, month: or_one(self.month), day: or_one(day) };
        let fourth = Civil { year, month: 1, day: 4 };
        match day_of_year {
            _ if self.julian != 0 => Some(i64::from(self.julian) - JULIAN_EPOCH),
            _ if day_of_year == 0 || (date.month > 1 && date.day > 1) => date.is_valid().then(|| date.days()),
            _ if self.iso == Some(true) => Some(fourth.days() - i64::from(fourth.iso_weekday()) + day_of_year),
            _ => Some(fourth.days() - 4 + day_of_year)
                .filter(|&days| day_of_year <= 366 && Civil::from_days(days).year == year),
        }
    }

    /// The day, and the time within it.
    fn moment(&self) -> Result<(i64, i64), Fault> {
        let mut clock = self.clock();
        if self.twelve_hour {
            clock.hour = clock.hour % 12 + i64::from(self.pm) * 12;
        }
        let valid = clock.hour < 24 && clock.second < 60 && (0..datetime::SECOND).contains(&clock.micros);
        self.days().zip(clock.time_of_day().filter(|_| valid)).ok_or(Fault::Field)
    }

    fn zone(&self) -> Result<Option<TimeZone>, Fault> {
        match (self.zone_sign, self.zone_hour, self.zone_minute) {
            (0, ..) => Ok(self.zone.clone()),
            (sign, hours @ 0..16, minutes @ 0..60) => {
                Ok(Some(TimeZone::fixed("", sign * (hours * 3600 + minutes * 60))))
            }
            _ => Err(Fault::Offset),
        }
    }
}
