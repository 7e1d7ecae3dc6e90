//! Reads dates, times and timestamps in any of the spellings that PostgreSQL accepts.
//!
//! Fields are taken from left to right. What a bare number means depends on which parts are known so far, and no part
//! may be given twice.

use spatedb_error::Result;

use super::lexer::{self, Fault, Field, Read, Shape, TwoParts};
use super::words::{self, Word};
use super::{Civil, Clock, DAY, JULIAN_EPOCH, SECOND, TimeZone, UNIX_EPOCH_MICROS, checked_date, infinity, join};
use crate::errors::error;
use crate::{Context, DateOrder, Kind, Value, scan};

/// A set of the parts below.
type Parts = u16;
const YEAR: Parts = 1;
const MONTH: Parts = 1 << 1;
const DAY_OF_MONTH: Parts = 1 << 2;
const DATE: Parts = YEAR | MONTH | DAY_OF_MONTH;
const TIME: Parts = 1 << 3;
const ZONE: Parts = 1 << 4;
const DAY_OF_YEAR: Parts = 1 << 5;
const WEEKDAY: Parts = 1 << 6;
const MERIDIEM: Parts = 1 << 7;
const ERA: Parts = 1 << 8;
const DST: Parts = 1 << 9;

const MAX_INPUT_BYTES: usize = 256;

pub fn parse(text: &str, kind: Kind, cx: &dyn Context) -> Result<Value> {
    let name = match kind {
        Kind::Date => "date",
        Kind::Time => "time",
        Kind::TimeTz => "time with time zone",
        Kind::Timestamp => "timestamp",
        _ => "timestamp with time zone",
    };
    let decoder = Decoder::run(text, matches!(kind, Kind::Time | Kind::TimeTz), cx);
    let value = decoder.and_then(|decoder| decoder.value(kind)).map_err(|fault| fault.into_error(name, text))?;
    let what = if kind == Kind::Date { "date" } else { "timestamp" };
    value.ok_or_else(|| error!(DATETIME_VALUE_OUT_OF_RANGE, "{what} out of range: \"{text}\""))
}

struct Decoder<'a> {
    cx: &'a dyn Context,
    time_only: bool,
    known: Parts,
    date: Civil,
    clock: Clock,
    zone: Option<TimeZone>,
    /// The timestamp that `epoch` or an infinity stands for.
    special: Option<i64>,
    /// A `T` or a `J` that awaits its number.
    prefix: Option<Word>,
    meridiem: Option<Word>,
    day_of_year: i32,
    text_month: bool,
    two_digit_year: bool,
    /// The year needs no adjusting: it came from the clock or a Julian day.
    exact_year: bool,
    bc: bool,
}

impl<'a> Decoder<'a> {
    fn run(text: &str, time_only: bool, cx: &'a dyn Context) -> Read<Self> {
        let text = scan::trim(text);
        if text.len() > MAX_INPUT_BYTES {
            return Err(Fault::Syntax);
        }
        let mut decoder = Self {
            cx,
            time_only,
            known: 0,
            date: Civil::default(),
            clock: Clock::default(),
            zone: None,
            special: None,
            prefix: None,
            meridiem: None,
            day_of_year: 0,
            text_month: false,
            two_digit_year: false,
            exact_year: false,
            bc: false,
        };
        let lower = text.to_ascii_lowercase();
        let fields = lexer::split(&lower)?;
        for (index, &field) in fields.iter().enumerate() {
            // Where only a time is wanted, a date must come first, and be followed by a time or end in a zone.
            let may_be_date = !time_only
                || (index == 0
                    && matches!(
                        fields[1..],
                        [Field { shape: Shape::Time, .. }, ..] | [.., Field { shape: Shape::Joined, .. }]
                    ));
            let parts = decoder.field(field, may_be_date)?;
            decoder.learn(parts)?;
        }
        if decoder.special.is_none() {
            decoder.finish()?;
        }
        Ok(decoder)
    }

    fn learn(&mut self, parts: Parts) -> Read<()> {
        if self.known & parts != 0 {
            return Err(Fault::Syntax);
        }
        self.known |= parts;
        Ok(())
    }

    fn knows(&self, parts: Parts) -> bool {
        self.known & parts == parts
    }

    fn field(&mut self, Field { shape, negative, text }: Field, may_be_date: bool) -> Read<Parts> {
        let prefix = self.prefix.take();
        match (shape, prefix) {
            (Shape::Number | Shape::Joined, Some(Word::Julian)) => self.julian(text),
            (Shape::Joined, None) if may_be_date && !self.knows(MONTH | DAY_OF_MONTH) => self.joined_date(text),
            (Shape::Joined, _) if text.starts_with(|c: char| c.is_ascii_digit()) => {
                let (time, offset) = text.split_once('-').ok_or(Fault::Syntax)?;
                Ok(self.offset(lexer::offset(true, offset)?) | self.run_together_time(time)?)
            }
            (Shape::Joined, None) => Ok(self.zone(TimeZone::named(text).ok_or_else(|| Fault::Zone(text.into()))?)),
            (Shape::Time, None | Some(Word::T)) => {
                self.clock = lexer::clock(text, TwoParts::HoursAndMinutes)?;
                self.clock.time_of_day().map(|_| TIME).ok_or(Fault::Field)
            }
            (Shape::Signed, None) => Ok(self.offset(lexer::offset(negative, text)?)),
            (Shape::Number, Some(_)) => self.run_together_time(text),
            (Shape::Number, None) => match text.find('.') {
                Some(_) if may_be_date && self.known & DATE == 0 => self.joined_date(text),
                _ if self.time_only => self.run_together_time(text),
                Some(3..) => self.run_together_time(text),
                None if text.len() >= 6 && (self.known & DATE == 0 || !self.knows(TIME)) => self.run_together(text),
                _ => self.number(text, self.text_month),
            },
            (Shape::Word, None) => self.word(text, negative),
            _ => Err(Fault::Syntax),
        }
    }

    fn zone(&mut self, zone: TimeZone) -> Parts {
        self.zone = Some(zone);
        ZONE
    }

    fn offset(&mut self, offset: i32) -> Parts {
        self.zone(TimeZone::fixed("", offset))
    }

    fn exact_day(&mut self, days: i64) -> Parts {
        (self.date, self.exact_year) = (Civil::from_days(days), true);
        DATE
    }

    fn julian(&mut self, text: &str) -> Read<Parts> {
        let (day, rest) = lexer::number::<i32>(text)?;
        let date = self.exact_day(i64::from(day) - JULIAN_EPOCH);
        if let Some(offset) = rest.strip_prefix('-') {
            return Ok(date | TIME | self.offset(lexer::offset(true, offset)?));
        }
        if rest.is_empty() {
            return Ok(date);
        }
        self.clock = Clock::new((lexer::fraction(rest)? * DAY as f64) as i64);
        Ok(date | TIME)
    }

    /// Reads `2001-02-03` or `3/feb/01`. It records its own parts, since each decides what the next number means.
    fn joined_date(&mut self, text: &str) -> Read<Parts> {
        let (mut numbers, mut text_month, mut rest) = (Vec::new(), false, text);
        while !rest.is_empty() {
            rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
            let is_number = rest.bytes().next().ok_or(Fault::Syntax)?.is_ascii_digit();
            let length =
                rest.bytes().take_while(|b| b.is_ascii_alphanumeric() && b.is_ascii_digit() == is_number).count();
            let piece = &rest[..length];
            rest = rest.get(length + 1..).unwrap_or("");
            match words::word(piece) {
                _ if is_number => numbers.push(piece),
                Some(Word::Month(month)) => {
                    (self.date.month, text_month) = (month, true);
                    self.learn(MONTH)?;
                }
                _ => return Err(Fault::Syntax),
            }
        }
        for number in numbers {
            let parts = self.number(number, text_month)?;
            self.learn(parts)?;
        }
        if self.known & !(DAY_OF_YEAR | ZONE) == DATE { Ok(0) } else { Err(Fault::Syntax) }
    }

    fn number(&mut self, text: &str, text_month: bool) -> Read<Parts> {
        const YEAR_AND_MONTH: Parts = YEAR | MONTH;
        const MONTH_AND_DAY: Parts = MONTH | DAY_OF_MONTH;
        let (value, rest) = lexer::number::<i32>(text)?;
        if rest.len() == text.len() {
            return Err(Fault::Syntax);
        }
        if !rest.is_empty() {
            self.clock.micros = lexer::fraction_as_micros(rest)?;
        }
        let order = self.cx.settings().date_order;
        let like_a_year = text.len() >= 3 || order == DateOrder::Ymd;
        let part = match self.known & DATE {
            YEAR if text.len() == 3 && (1..=366).contains(&value) => {
                self.day_of_year = value;
                return Ok(DAY_OF_YEAR | MONTH_AND_DAY);
            }
            YEAR_AND_MONTH if text_month && text.len() >= 3 && self.two_digit_year => {
                // The first number was taken for the year, but must have been the day.
                (self.date.day, self.date.year, self.two_digit_year) = (self.date.year, value, false);
                return Ok(DAY_OF_MONTH);
            }
            0 if like_a_year => YEAR,
            0 if order == DateOrder::Dmy => DAY_OF_MONTH,
            0 | YEAR | DAY_OF_MONTH => MONTH,
            MONTH if text_month && like_a_year => YEAR,
            MONTH | YEAR_AND_MONTH => DAY_OF_MONTH,
            MONTH_AND_DAY => YEAR,
            DATE => return self.run_together_time(text),
            _ => return Err(Fault::Syntax),
        };
        match part {
            YEAR => (self.date.year, self.two_digit_year) = (value, text.len() <= 2),
            MONTH => self.date.month = value,
            _ => self.date.day = value,
        }
        Ok(part)
    }

    /// Reads `20010203`, or once the date is known `040506`.
    fn run_together(&mut self, digits: &str) -> Read<Parts> {
        if self.knows(DATE) {
            return self.run_together_time(digits);
        }
        let (year, rest) = digits.split_at(digits.len() - 4);
        let month_and_day = lexer::number::<i32>(rest)?.0;
        self.date = Civil { year: lexer::number(year)?.0, month: month_and_day / 100, day: month_and_day % 100 };
        self.two_digit_year = year.len() == 2;
        Ok(DATE)
    }

    fn run_together_time(&mut self, text: &str) -> Read<Parts> {
        let (digits, rest) = scan::split_digits(text);
        let value = match digits.len() {
            4 => lexer::number::<i64>(digits)?.0 * 100,
            6 => lexer::number::<i64>(digits)?.0,
            _ => return Err(Fault::Syntax),
        };
        let micros = lexer::fraction_as_micros(rest)?;
        self.clock = Clock { hour: value / 10_000, minute: value / 100 % 100, second: value % 100, micros };
        Ok(TIME)
    }

    fn word(&mut self, text: &str, negative: bool) -> Read<Parts> {
        let session = &self.cx.settings().time_zone;
        let Some(word) = words::word(text) else {
            let zone = TimeZone::abbreviated(text, session).or_else(|| TimeZone::named(text));
            return Ok(self.zone(zone.ok_or(Fault::Syntax)?));
        };
        let now = || session.wall_clock(self.cx.transaction_time());
        Ok(match word {
            Word::Noise => 0,
            Word::Am | Word::Pm => {
                self.meridiem = Some(word);
                MERIDIEM
            }
            Word::Ad | Word::Bc => {
                self.bc = word == Word::Bc;
                ERA
            }
            Word::Now => {
                let (now, offset) = (now(), session.offset_at(self.cx.transaction_time()));
                self.clock = Clock::new(now.rem_euclid(DAY));
                TIME | self.exact_day(now.div_euclid(DAY)) | self.offset(offset)
            }
            Word::Midnight => TIME | self.offset(0),
            Word::Dst => {
                let standard = self.zone.as_ref().and_then(TimeZone::constant_offset).ok_or(Fault::Syntax)?;
                self.offset(standard + 3600);
                DST
            }
            Word::T if !self.time_only && !self.knows(DATE) => return Err(Fault::Syntax),
            Word::T | Word::Julian => {
                self.prefix = Some(word);
                0
            }
            _ if self.time_only => return Err(Fault::Syntax),
            Word::Weekday => WEEKDAY,
            Word::DaysFromToday(days) => self.exact_day(now().div_euclid(DAY) + days),
            Word::Epoch | Word::Infinity => {
                self.special = Some(if word == Word::Epoch { -UNIX_EPOCH_MICROS } else { infinity(negative) });
                DATE | TIME | ZONE
            }
            Word::Month(month) => self.month_name(month),
        })
    }

    fn month_name(&mut self, month: i32) -> Parts {
        // In `3 feb 2001` the first number was taken for the month.
        let was_day =
            self.known & (MONTH | DAY_OF_MONTH) == MONTH && !self.text_month && (1..=31).contains(&self.date.month);
        if was_day {
            self.date.day = self.date.month;
        }
        (self.date.month, self.text_month) = (month, true);
        if was_day { DAY_OF_MONTH } else { MONTH }
    }

    fn finish(&mut self) -> Read<()> {
        if self.prefix.is_some() {
            return Err(Fault::Syntax);
        }
        if self.knows(YEAR) && !self.exact_year {
            self.date.year = match self.date.year {
                year @ 1.. if self.bc => 1 - year,
                year @ ..70 if self.two_digit_year && !self.bc => year + 2000,
                year @ 70.. if self.two_digit_year => year + 1900,
                year @ 1.. => year,
                _ => return Err(Fault::Field),
            };
        }
        if self.knows(DAY_OF_YEAR) {
            let year = self.date.year.min(i32::MAX - 1);
            self.date = Civil::from_days(Civil { year, month: 1, day: self.day_of_year }.days());
        }
        if (self.knows(MONTH) && !(1..=12).contains(&self.date.month))
            || (self.knows(DAY_OF_MONTH) && !(1..=31).contains(&self.date.day))
        {
            return Err(Fault::MonthOrDay);
        }
        if (self.knows(DATE) && !self.date.is_valid()) || (self.meridiem.is_some() && self.clock.hour > 12) {
            return Err(Fault::Field);
        }
        if let Some(meridiem) = self.meridiem {
            self.clock.hour = self.clock.hour % 12 + if meridiem == Word::Pm { 12 } else { 0 };
        }
        if self.knows(if self.time_only { TIME } else { DATE }) { Ok(()) } else { Err(Fault::Syntax) }
    }

    /// `None` if it is out of the type's range.
    fn value(&self, kind: Kind) -> Read<Option<Value>> {
        let session = &self.cx.settings().time_zone;
        let local = || join(self.date.days(), self.clock.total()?).filter(|&micros| !super::is_infinite(micros));
        Ok(match kind {
            Kind::Date => {
                let special = self.special.map(super::timestamp_to_date);
                special.or_else(|| checked_date(self.date.days()).ok()).map(Value::Date)
            }
            Kind::Timestamp => self.special.or_else(|| super::checked_timestamp(local()).ok()).map(Value::Timestamp),
            Kind::TimestampTz => {
                let zone = self.zone.as_ref().unwrap_or(session);
                self.special.or_else(|| zone.to_utc(local()?).ok()).map(Value::TimestampTz)
            }
            _ => {
                let time = self.clock.time_of_day().ok_or(Fault::Field)?;
                let now = self.cx.transaction_time();
                let offset = match (&self.zone, self.known & DATE) {
                    (zone, DATE) => zone.as_ref().unwrap_or(session).offset_for_local(local().ok_or(Fault::Field)?),
                    (Some(zone), _) => zone.constant_offset().ok_or(Fault::Syntax)?,
                    (None, _) => {
                        let today = (now + i64::from(session.offset_at(now)) * SECOND).div_euclid(DAY);
                        session.offset_for_local(today * DAY + time)
                    }
                };
                Some(if kind == Kind::Time { Value::Time(time) } else { Value::TimeTz(time, offset) })
            }
        })
    }
}
