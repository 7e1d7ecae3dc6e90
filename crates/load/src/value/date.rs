//! Dates and times as people write them. The server gets only ISO 8601, so its `DateStyle` decides nothing.

use std::io::Write;

use clap::ValueEnum;

pub const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;
const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// As in PostgreSQL.
pub const DEFAULT_EARLIEST_YEAR: u32 = 1970;
const MAX_BYTES: usize = 80;

/// In English, German, French, Spanish, Italian, Portuguese and Dutch. Three letters or more stand for a name.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
pub enum Order {
    Dmy,
    Mdy,
    Ymd,
}

pub const ORDERS: [Order; 3] = [Order::Dmy, Order::Mdy, Order::Ymd];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Epoch {
    /// Days, as spreadsheets count them
    Excel,
    /// Days since 1904, as in old Mac workbooks
    #[value(name = "excel-1904")]
    Excel1904,
    /// Seconds since 1970
    Unix,
    /// Milliseconds since 1970
    UnixMs,
}

/// A date that is valid in at least one order, with any time of day.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    parts: [Part; 3],
    /// Known if the month has a name, or the year comes first and in full.
    pub order: Option<Order>,
    pub is_iso: bool,
    /// Like 1.2.10, which is more often a version.
    pub is_doubtful: bool,
    pub clock: Option<Clock<'a>>,
    pub zone: Zone<'a>,
}

#[derive(Clone, Copy)]
struct Part {
    value: u32,
    /// None in a month's name.
    digits: usize,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Day {
    year: u32,
    month: u32,
    day: u32,
}

#[derive(Clone, Copy)]
pub struct Clock<'a> {
    hour: u32,
    minute: u32,
    second: u32,
    fraction: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Zone<'a> {
    None,
    Offset(&'a str),
    /// Only the server can tell whether it is one.
    Name(&'a str),
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn run(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let run;
        (run, self.0) = self.0.split_at(self.0.find(|c| !belongs(c)).unwrap_or(self.0.len()));
        run
    }

    fn take(&mut self, word: &str) -> bool {
        let found = self.0.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn number(&mut self, min_digits: usize, max_digits: usize) -> Option<Part> {
        let digits = self.run(|c| c.is_ascii_digit());
        let value = digits.parse().ok().filter(|_| (min_digits..=max_digits).contains(&digits.len()))?;
        Some(Part { value, digits: digits.len() })
    }

    fn part(&mut self) -> Option<Part> {
        if self.0.starts_with(char::is_alphabetic) {
            return month_named(self.run(char::is_alphabetic)).map(|value| Part { value, digits: 0 });
        }
        let part = self.number(1, 4)?;
        _ = ["st", "nd", "rd", "th"].iter().any(|ending| self.take(ending));
        Some(part)
    }

    fn gap(&mut self) -> &'a str {
        self.run(|c| matches!(c, '-' | '/' | '.' | ',' | ' ' | '年' | '月'))
    }

    fn clock(&mut self) -> Option<Clock<'a>> {
        let mut hour = self.number(1, 2)?.value;
        let minute = self.take(":").then(|| self.number(2, 2))??.value;
        let (mut second, mut fraction) = (0, "");
        if self.take(":") {
            second = self.number(2, 2)?.value;
            if self.take(".") || self.take(",") {
                fraction = self.run(|c| c.is_ascii_digit());
            }
        }
        self.run(char::is_whitespace);
        let is_afternoon = self.take("pm") || self.take("p.m.");
        let is_zone = self.0.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("amer"));
        if is_afternoon || (!is_zone && (self.take("am") || self.take("a.m."))) {
            hour = Some(hour).filter(|&hour| hour <= 12)? % 12 + if is_afternoon { 12 } else { 0 };
        }
        (hour < 24 && minute < 60 && second < 60).then_some(Clock { hour, minute, second, fraction })
    }
}

fn month_named(word: &str) -> Option<u32> {
    let word = Some(word).filter(|word| word.len() >= 3)?.to_lowercase();
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| names.split(' ').any(|name| name.starts_with(&word)));
    months.next().filter(|_| months.next().is_none()).map(|(number, _)| number)
}

pub fn parse(text: &str) -> Option<Moment<'_>> {
    if text.len() > MAX_BYTES || text.bytes().filter(u8::is_ascii_digit).count() < 3 {
        return None;
    }
    let mut cursor = Cursor(text);
    let word = cursor.run(|c| c.is_ascii_alphabetic());
    if word.len() >= 3 && WEEKDAYS.iter().any(|weekday| Cursor(weekday).take(word)) {
        cursor.gap();
    } else {
        cursor = Cursor(text);
    }
    let (first, gap, second, other_gap, third) =
        (cursor.part()?, cursor.gap(), cursor.part()?, cursor.gap(), cursor.part()?);
    let parts = [first, second, third];
    let is_numeric = gap == other_gap && matches!(gap, "-" | "/" | "." | ". ");
    let order = match parts.map(|part| part.digits) {
        [0, 1 | 2, 2 | 4] if !other_gap.is_empty() => Some(Order::Mdy),
        [1 | 2, 0, 2 | 4] => Some(Order::Dmy),
        [4, 0, 1 | 2] => Some(Order::Ymd),
        [4, 1 | 2, 1 | 2] if is_numeric || ((gap, other_gap) == ("年", "月") && cursor.take("日")) => {
            Some(Order::Ymd)
        }
        [1 | 2, 1 | 2, 2 | 4] if is_numeric => None,
        _ => return None,
    };
    if gap.starts_with('.') {
        cursor.take(".");
    }
    let (mut clock, mut zone) = (None, Zone::None);
    if !cursor.0.is_empty() {
        cursor.run(|c| matches!(c, ' ' | ',' | ':' | 'T' | 't'));
        clock = Some(cursor.clock()?);
        zone = zone_of(cursor.0.trim_start())?;
    }
    let is_iso = gap == "-" && first.digits == 4 && second.digits > 0;
    let is_doubtful = order.is_none() && gap == "." && third.digits == 2 && first.digits + second.digits < 4;
    let moment = Moment { parts, order, is_iso, is_doubtful, clock, zone };
    ORDERS.iter().any(|&order| moment.day(order, DEFAULT_EARLIEST_YEAR).is_some()).then_some(moment)
}

/// A time of day alone. One like 1:30 is more often a duration.
pub fn parse_clock(text: &str) -> Option<Clock<'_>> {
    let mut cursor = Cursor(text);
    let is_plain =
        |clock: &Clock<'_>| text.len() > 4 && !text.contains(',') && text.contains('.') != clock.fraction.is_empty();
    cursor.clock().filter(|clock| cursor.0.is_empty() && is_plain(clock))
}

fn zone_of(text: &str) -> Option<Zone<'_>> {
    if text.is_empty() {
        return Some(Zone::None);
    }
    // People mean UTC+2 to be east of Greenwich, and POSIX and PostgreSQL west, so only the offset is passed on.
    let mut cursor = Cursor(text);
    if ["Z", "UTC", "GMT"].iter().any(|name| cursor.take(name)) && cursor.0.is_empty() {
        return Some(Zone::Offset("+00"));
    }
    let offset = cursor.0;
    if !cursor.take("+") && !cursor.take("-") {
        return text.starts_with(char::is_alphabetic).then_some(Zone::Name(text));
    }
    let (hours, minutes) = match cursor.number(1, 4)? {
        Part { value, digits: 3.. } => (value / 100, value % 100),
        Part { value, .. } => (value, if cursor.take(":") { cursor.number(2, 2)?.value } else { 0 }),
    };
    (cursor.0.is_empty() && hours < 16 && minutes < 60).then_some(Zone::Offset(offset))
}

/// Whether text that we cannot parse can go to the server, because the order of day and month cannot matter in it.
pub fn is_safe_for_server(text: &str) -> bool {
    let runs_of_digits = || text.split(|c: char| !c.is_ascii_digit()).map(str::len);
    let has_month_name = || text.split(|c: char| !c.is_alphabetic()).any(|word| month_named(word).is_some());
    match runs_of_digits().next() {
        Some(8) => true,
        Some(digits @ 4..) => text[digits..].starts_with(['-', '/']),
        _ => {
            ["infinity", "+infinity", "-infinity", "epoch"].iter().any(|word| word.eq_ignore_ascii_case(text))
                || (has_month_name() && runs_of_digits().any(|digits| digits == 4))
        }
    }
}

#[inline]
pub fn days_in_month(year: u32, month: u32) -> u32 {
    const DAYS: [u8; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let is_leap = year.is_multiple_of(4) & (!year.is_multiple_of(100) | year.is_multiple_of(400));
    DAYS.get(month as usize).map_or(0, |&days| u32::from(days) + u32::from((month == 2) & is_leap))
}

impl Moment<'_> {
    pub fn has_short_year(&self) -> bool {
        self.parts.iter().all(|part| part.digits < 4)
    }

    /// `order` counts only if the value has none of its own, and a full year is the year wherever it is.
    pub fn day(&self, order: Order, earliest_year: u32) -> Option<Day> {
        let [first, second, third] = self.parts;
        let is_open = self.order.is_none() || (self.has_short_year() && second.digits == 0 && order == Order::Ymd);
        let (year, month, day) = match self.order.filter(|_| !is_open).unwrap_or(order) {
            Order::Dmy => (third, second, first),
            Order::Mdy => (third, first, second),
            Order::Ymd => (first, second, third),
        };
        let year = match year.digits {
            2 => earliest_year + (year.value + 100 - earliest_year % 100) % 100,
            4 => year.value,
            _ => return None,
        };
        let is_valid = year > 0 && day.digits <= 2 && (1..=days_in_month(year, month.value)).contains(&day.value);
        is_valid.then_some(Day { year, month: month.value, day: day.value })
    }

    pub fn write(&self, Day { year, month, day }: Day, out: &mut Vec<u8>) {
        write_pairs([year / 100, year % 100], b"", out);
        out.push(b'-');
        write_pairs([month, day], b"-", out);
        if let Some(Clock { hour, minute, second, fraction }) = self.clock {
            out.push(b' ');
            write_pairs([hour, minute, second], b":", out);
            out.extend((!fraction.is_empty()).then_some(b'.').into_iter().chain(fraction.bytes()));
        }
        if let Zone::Offset(zone) | Zone::Name(zone) = self.zone {
            out.push(b' ');
            out.extend_from_slice(zone.as_bytes());
        }
    }
}

impl Clock<'_> {
    pub fn is_finer_than_microseconds(&self) -> bool {
        self.fraction.trim_end_matches('0').len() > 6
    }

    pub fn is_midnight(&self) -> bool {
        self.hour + self.minute + self.second == 0
    }
}

fn write_pairs<const N: usize>(values: [u32; N], between: &[u8], out: &mut Vec<u8>) {
    for (index, value) in values.into_iter().enumerate() {
        out.extend_from_slice(if index > 0 { between } else { b"" });
        out.extend([value / 10, value % 10].map(|digit| b'0' + digit as u8));
    }
}

impl Epoch {
    /// `None` if the count is out of range.
    pub fn write(self, count: f64, out: &mut Vec<u8>) -> Option<()> {
        // A spreadsheet's fraction of a day is good to about a second.
        let of_days = |days_to_1970: f64| ((count - days_to_1970) * 86_400.0).round() * 1e6;
        let (micros, is_utc) = match self {
            // Spreadsheets take 1900 for a leap year, and disagree about the days before.
            Self::Excel if count < 61.0 => return None,
            Self::Excel => (of_days(25_569.0), false),
            Self::Excel1904 => (of_days(24_107.0), false),
            Self::Unix => (count * 1e6, true),
            Self::UnixMs => (count * 1e3, true),
        };
        // Beyond the year 9999, the unit is surely another.
        (micros.abs() < 2.534e17).then(|| write_instant(micros.round() as i128 * 1000, is_utc, out))
    }
}

/// Writes the date that is so many days from 1970, and returns its era's suffix. The arithmetic is Howard Hinnant's.
fn write_civil(days: i64, out: &mut Vec<u8>) -> &'static [u8] {
    let days = i128::from(days) + 719_468;
    let (cycle, day_of_cycle) = (days.div_euclid(146_097), days.rem_euclid(146_097) as i64);
    let year_of_cycle = (day_of_cycle - day_of_cycle / 1460 + day_of_cycle / 36_524 - day_of_cycle / 146_096) / 365;
    let day_of_year = day_of_cycle - (365 * year_of_cycle + year_of_cycle / 4 - year_of_cycle / 100);
    let months_from_march = (5 * day_of_year + 2) / 153;
    let (month, day) = ((months_from_march + 2) % 12 + 1, day_of_year - (153 * months_from_march + 2) / 5 + 1);
    let year = cycle * 400 + i128::from(year_of_cycle + i64::from(month <= 2));
    _ = write!(out, "{:04}-{month:02}-{day:02}", if year > 0 { year } else { 1 - year });
    if year > 0 { b"" } else { b" BC" }
}

pub fn write_day(days: i64, out: &mut Vec<u8>) {
    let era = write_civil(days, out);
    out.extend_from_slice(era);
}

pub fn write_clock(nanos: i128, out: &mut Vec<u8>) {
    let (seconds, fraction) = ((nanos / NANOS_PER_SECOND) as i64, (nanos % NANOS_PER_SECOND) as i64);
    _ = write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if fraction != 0 {
        _ = write!(out, ".{fraction:09}");
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

pub fn write_instant(nanos: i128, is_utc: bool, out: &mut Vec<u8>) {
    let era = write_civil(nanos.div_euclid(NANOS_PER_DAY) as i64, out);
    out.push(b' ');
    write_clock(nanos.rem_euclid(NANOS_PER_DAY), out);
    out.extend_from_slice(if is_utc { b"+00" } else { b"" });
    out.extend_from_slice(era);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&mut out);
        String::from_utf8(out).unwrap()
    }

    fn iso(text: &str, order: Order) -> String {
        let found = parse(text).and_then(|moment| Some((moment, moment.day(order, DEFAULT_EARLIEST_YEAR)?)));
        text_of(|out| found.into_iter().for_each(|(moment, day)| moment.write(day, out)))
    }

    #[test]
    fn spellings_that_need_no_order() {
        for text in [
            "2024/3/4",
            "4 Mar 2024",
            "04-MAR-24",
            "Monday, March 4th, 2024",
            "4. März 2024",
            "2024年3月4日",
            "04MAR2024",
        ] {
            assert_eq!([Order::Dmy, Order::Mdy].map(|order| iso(text, order)), ["2024-03-04"; 2], "{text}");
        }
    }

    #[test]
    fn orders() {
        assert_eq!(ORDERS.map(|order| iso("03/04/05", order)), ["2005-04-03", "2005-03-04", "2003-04-05"]);
        assert_eq!(ORDERS.map(|order| iso("31.01.1969", order)), ["1969-01-31", "", ""]);
        assert_eq!(ORDERS.map(|order| iso("2/29/72", order)), ["", "1972-02-29", ""]);
        for text in ["2023-02-29", "13/13/2024", "1/2-2024", "2024-01-01 25:00", "12 Main 2024", "1.2.3", "2024-01-01x"]
        {
            assert!(parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn times() {
        for (text, expected) in [
            ("1/2/2024 12:05 AM", "2024-01-02 00:05:00"),
            ("2024-01-02T13:04:05,25Z", "2024-01-02 13:04:05.25 +00"),
            ("02/Jan/2024:13:04:05 -0700", "2024-01-02 13:04:05 -0700"),
            ("2024-01-02 1:04\u{202f}pm GMT+2", "2024-01-02 13:04:00 +2"),
            ("2024-01-02 01:04 America/Lima", "2024-01-02 01:04:00 America/Lima"),
        ] {
            assert_eq!(iso(text, Order::Mdy), expected);
        }
    }

    #[test]
    fn counts() {
        assert_eq!(text_of(|out| Epoch::Excel.write(45_351.75, out).unwrap()), "2024-02-29 18:00:00");
        assert_eq!(text_of(|out| Epoch::UnixMs.write(-1.0, out).unwrap()), "1969-12-31 23:59:59.999+00");
        assert_eq!(text_of(|out| write_day(-719_163, out)), "0001-12-31 BC");
    }
}
