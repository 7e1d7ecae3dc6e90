//! What a field's values have shown so far. A plan depends on nothing else of them, and a fact is never withdrawn.

use std::net::Ipv4Addr;
use std::ops::{BitOr, BitOrAssign};

use crate::console::quoted;
use crate::input::{Cell, Origin};
use crate::options::Spelling;
use crate::value::date::{self, DEFAULT_EARLIEST_YEAR, Moment, ORDERS, Order, Zone};
use crate::value::number::{self, Mark, Number};
use crate::value::{Truth, is_uuid, truth};

pub const ESCAPED_NULL: &str = "\\N";
/// What databases write for NULL.
pub const NULL_WORDS: [(&str, Fact); 3] =
    [("NULL", Fact::UpperNull), ("null", Fact::LowerNull), (ESCAPED_NULL, Fact::EscapedNull)];
/// More digits than this are no quantity.
const MAX_DIGITS: usize = 1000;

/// Each reads "some value ...".
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Fact {
    /// Only text can hold it without loss.
    Text,
    Padded,
    QuotedEmpty,
    UpperNull,
    LowerNull,
    EscapedNull,

    Number,
    /// Is a number beyond doubt, as `(1)` and `555 123 456` are not.
    PlainNumber,
    /// Needs more than a `bigint`.
    Numeric,
    NonFinite,
    /// Is a number only if the decimal mark is this one.
    OnlyPoint,
    OnlyComma,
    /// Is like 1.234, or like 1,234: a number under either mark.
    EitherWithPoint,
    EitherWithComma,
    /// Is one of those, and does not end in 000.
    EitherNotWhole,
    Grouped,
    Accounting,
    Currency,

    Date,
    /// Is a date, but not in this order.
    NotDmy,
    NotMdy,
    NotYmd,
    /// Is a different date in different orders.
    OrderMatters,
    /// Is a date only once an order is chosen.
    NeedsOrder,
    NotIso,
    ShortYear,
    Timed,
    NotMidnight,
    Zoned,
    Unzoned,
    FinerThanMicroseconds,
    Clock,

    True,
    False,
    CertainBoolean,
    Uuid,
    Json,
}

impl Fact {
    pub fn excluding(order: Order) -> Self {
        match order {
            Order::Dmy => Self::NotDmy,
            Order::Mdy => Self::NotMdy,
            Order::Ymd => Self::NotYmd,
        }
    }

    fn when(self, condition: bool) -> Facts {
        Facts(u64::from(condition) << self as u64)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Facts(u64);

impl Facts {
    /// Whether any of them holds.
    pub fn has(self, facts: impl Into<Self>) -> bool {
        self.0 & facts.into().0 != 0
    }

    pub fn without(self, facts: impl Into<Self>) -> Self {
        Self(self.0 & !facts.into().0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl From<Fact> for Facts {
    fn from(fact: Fact) -> Self {
        fact.when(true)
    }
}

impl<T: Into<Facts>> BitOr<T> for Facts {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Facts>> BitOr<T> for Fact {
    type Output = Facts;

    fn bitor(self, other: T) -> Facts {
        Facts::from(self) | other
    }
}

impl<T: Into<Facts>> BitOrAssign<T> for Facts {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

#[derive(Clone, Default)]
pub struct Example {
    pub line: u64,
    pub text: String,
}

impl std::fmt::Display for Example {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} on line {}", quoted(&self.text), self.line)
    }
}

#[derive(Clone, Default)]
pub struct Profile {
    pub facts: Facts,
    /// Each value that showed something new, and what.
    firsts: Vec<(Facts, Example)>,
    /// Values that look like numbers, dates or booleans, less those that do not.
    typed_lead: i64,
}

impl Profile {
    /// Returns whether the value showed something new.
    pub fn observe(&mut self, cell: Cell<'_>, line: u64, spelling: &Spelling) -> bool {
        let facts = facts_of(cell, spelling);
        self.typed_lead += i64::from(facts.has(Fact::Number | Fact::Date | Fact::CertainBoolean)) * 2;
        self.typed_lead -= i64::from(facts.has(Fact::Number | Fact::Date | Fact::CertainBoolean | Fact::Text));
        let new = facts.without(self.facts);
        if !new.is_empty() {
            self.facts |= new;
            let text = String::from_utf8_lossy(&cell.bytes[..cell.bytes.len().min(256)]).into_owned();
            self.firsts.push((new, Example { line, text }));
        }
        !new.is_empty()
    }

    /// The first value that showed any of the facts.
    pub fn example(&self, facts: impl Into<Facts> + Copy) -> Option<&Example> {
        self.firsts.iter().find(|first| first.0.has(facts)).map(|first| &first.1)
    }

    pub fn is_blank(&self) -> bool {
        self.facts.without(Fact::Padded | Fact::QuotedEmpty).is_empty()
    }

    pub fn is_mostly_typed(&self) -> bool {
        self.facts.has(Fact::Number | Fact::Date | Fact::CertainBoolean) && self.typed_lead >= 0
    }
}

fn facts_of(cell: Cell<'_>, spelling: &Spelling) -> Facts {
    let Ok(whole) = str::from_utf8(cell.bytes) else {
        // Its row fails, and must not sway the others.
        return Facts::default();
    };
    let text = whole.trim();
    let is_null = cell.origin != Origin::Quoted && spelling.nulls.iter().any(|null| null == text);
    let null_word = || NULL_WORDS.iter().find(|word| word.0 == text).filter(|_| spelling.nulls.is_empty());
    match cell.origin {
        Origin::Json => Fact::Json.into(),
        Origin::Null | Origin::Absent => Facts::default(),
        _ if is_null => Facts::default(),
        Origin::Quoted | Origin::String if text.is_empty() => Fact::QuotedEmpty.into(),
        Origin::Bare if text.is_empty() => Fact::Padded.when(!whole.is_empty()),
        Origin::Bare => match null_word() {
            Some(word) => word.1.into(),
            None => of_text(text, spelling) | Fact::Padded.when(text.len() < whole.len()),
        },
        Origin::Quoted => of_text(text, spelling),
        Origin::Exact if text.parse::<i64>().is_ok() => Fact::Number | Fact::PlainNumber,
        Origin::Exact if number::parse(text).is_some() => Fact::Number | Fact::PlainNumber | Fact::Numeric,
        Origin::Exact => of_text(text, spelling),
        // JSON has numbers and booleans of its own, so a string that looks like one was meant as a string.
        Origin::String => {
            let facts = of_text(text, spelling);
            facts | Fact::Text.when(!facts.has(Fact::Date | Fact::Clock | Fact::Uuid))
        }
    }
}

fn of_text(text: &str, spelling: &Spelling) -> Facts {
    if let Some(number) = number::parse(text) {
        of_number(number, spelling.decimal)
    } else if let Some(moment) = date::parse(text) {
        of_moment(&moment, spelling.date_order)
    } else if let Some(clock) = date::parse_clock(text) {
        Fact::Clock | Fact::FinerThanMicroseconds.when(clock.is_finer_than_microseconds())
    } else if is_uuid(text.as_bytes()) {
        Fact::Uuid.into()
    } else if number::is_non_finite(text) {
        Fact::NonFinite.into()
    } else {
        let answer = |is_true| if is_true { Fact::True } else { Fact::False };
        match truth(text) {
            Some(Truth::Certain(is_true)) => answer(is_true) | Fact::CertainBoolean,
            Some(Truth::Likely(is_true)) => answer(is_true).into(),
            _ => Fact::Text.into(),
        }
    }
}

fn of_number(number: Number<'_>, given: Option<Mark>) -> Facts {
    let read = |mark| number.read(mark).filter(|_| given.is_none_or(|given| given == mark));
    let (reading, mark) = match (read(Mark::Point), read(Mark::Comma)) {
        (None, None) => return Fact::Text.into(),
        (Some(reading), None) => (reading, Fact::OnlyPoint.into()),
        (None, Some(reading)) => (reading, Fact::OnlyComma.into()),
        (Some(by_point), Some(by_comma)) => match (by_point.fraction, by_comma.fraction) {
            (Some(end), _) => (by_comma, Fact::EitherWithPoint | Fact::EitherNotWhole.when(end != "000")),
            (_, Some(end)) => (by_point, Fact::EitherWithComma | Fact::EitherNotWhole.when(end != "000")),
            _ => (by_point, Facts::default()),
        },
    };
    let is_either = mark.has(Fact::EitherWithPoint | Fact::EitherWithComma);
    let digits = reading.whole.bytes().filter(u8::is_ascii_digit).count();
    let is_integer = reading.fraction.is_none() && number.exponent.is_none();
    let fits_bigint = || {
        let mut written = Vec::new();
        number.write(reading, &mut written);
        String::from_utf8_lossy(&written).parse::<i64>().is_ok()
    };
    // 007, a telephone number, 12E3, "1." and 10.128.100.101 are codes.
    let is_code = (digits > 1 && reading.whole.starts_with('0'))
        || (number.has_plus && is_integer && digits >= 7)
        || (reading.fraction.is_none() && number.exponent.is_some_and(|exponent| !exponent.starts_with(['+', '-'])))
        || reading.fraction == Some("")
        || (given.is_none() && reading.group_mark == Some('.') && number.body.parse::<Ipv4Addr>().is_ok())
        || number.body.len() > MAX_DIGITS;
    let may_be_code = is_integer && matches!(reading.group_mark, Some(' ' | '.')) && digits >= 9 && digits % 3 == 0;
    Fact::Number
        | mark
        | Fact::PlainNumber.when(!(may_be_code || (number.is_accounting && is_integer)))
        | Fact::Numeric.when(!is_integer || (digits > 18 && !fits_bigint()))
        | Fact::Grouped.when(reading.group_mark.is_some() && !is_either)
        | Fact::Accounting.when(number.is_accounting)
        | Fact::Currency.when(number.has_currency)
        | Fact::Text.when(is_code || number.has_currency)
}

fn of_moment(moment: &Moment<'_>, given: Option<Order>) -> Facts {
    let day = |order| moment.day(order, DEFAULT_EARLIEST_YEAR);
    let mut facts = Fact::Date
        | Fact::NotIso.when(!moment.is_iso && moment.order.is_some())
        | Fact::ShortYear.when(moment.has_short_year())
        | Fact::Zoned.when(moment.zone != Zone::None)
        | Fact::Unzoned.when(moment.zone == Zone::None)
        | Fact::Text.when(moment.is_doubtful || matches!(moment.zone, Zone::Name(_)))
        | Fact::Text.when(given.or(moment.order).is_some_and(|order| day(order).is_none()));
    if let Some(clock) = moment.clock {
        facts |= Fact::Timed | Fact::NotMidnight.when(!clock.is_midnight());
        facts |= Fact::FinerThanMicroseconds.when(clock.is_finer_than_microseconds());
    }
    if moment.order.is_none() {
        let days = ORDERS.map(day);
        let first = days.iter().flatten().next();
        facts |= Fact::NeedsOrder | Fact::OrderMatters.when(days.iter().flatten().any(|day| Some(day) != first));
        for (order, day) in ORDERS.into_iter().zip(days) {
            facts |= Fact::excluding(order).when(day.is_none());
        }
    }
    facts
}
