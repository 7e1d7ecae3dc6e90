//! The templates of dates and times.

use super::{Case, split_keyword, split_literal};
use crate::scan;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Key {
    /// That many of the last digits, or with 4 all of them.
    Year(usize),
    IsoYear(usize),
    YearWithComma,
    Century,
    Era,
    Quarter,
    Month,
    MonthName,
    MonthAbbreviation,
    RomanMonth,
    WeekOfYear,
    WeekOfMonth,
    IsoWeek,
    DayOfYear,
    IsoDayOfYear,
    Day,
    Weekday,
    IsoWeekday,
    WeekdayName,
    WeekdayAbbreviation,
    Julian,
    Hour24,
    Hour12,
    Meridiem,
    Minute,
    Second,
    SecondOfDay,
    /// That many digits of the fraction of a second.
    Fraction(usize),
    Zone,
    ZoneHour,
    ZoneMinute,
    Offset,
    /// `FX`, after which input must match the template's spacing.
    Exact,
}

/// Where one keyword starts another, the longer comes first.
const KEYWORDS: &[(&str, Key)] = &[
    ("A.D.", Key::Era),
    ("A.M.", Key::Meridiem),
    ("AD", Key::Era),
    ("AM", Key::Meridiem),
    ("B.C.", Key::Era),
    ("BC", Key::Era),
    ("CC", Key::Century),
    ("DAY", Key::WeekdayName),
    ("Day", Key::WeekdayName),
    ("DDD", Key::DayOfYear),
    ("DD", Key::Day),
    ("DY", Key::WeekdayAbbreviation),
    ("Dy", Key::WeekdayAbbreviation),
    ("D", Key::Weekday),
    ("FF1", Key::Fraction(1)),
    ("FF2", Key::Fraction(2)),
    ("FF3", Key::Fraction(3)),
    ("FF4", Key::Fraction(4)),
    ("FF5", Key::Fraction(5)),
    ("FF6", Key::Fraction(6)),
    ("FX", Key::Exact),
    ("HH24", Key::Hour24),
    ("HH12", Key::Hour12),
    ("HH", Key::Hour12),
    ("IDDD", Key::IsoDayOfYear),
    ("ID", Key::IsoWeekday),
    ("IW", Key::IsoWeek),
    ("IYYY", Key::IsoYear(4)),
    ("IYY", Key::IsoYear(3)),
    ("IY", Key::IsoYear(2)),
    ("I", Key::IsoYear(1)),
    ("J", Key::Julian),
    ("MI", Key::Minute),
    ("MM", Key::Month),
    ("MONTH", Key::MonthName),
    ("Month", Key::MonthName),
    ("MON", Key::MonthAbbreviation),
    ("Mon", Key::MonthAbbreviation),
    ("MS", Key::Fraction(3)),
    ("OF", Key::Offset),
    ("P.M.", Key::Meridiem),
    ("PM", Key::Meridiem),
    ("Q", Key::Quarter),
    ("RM", Key::RomanMonth),
    ("SSSSS", Key::SecondOfDay),
    ("SSSS", Key::SecondOfDay),
    ("SS", Key::Second),
    ("TZH", Key::ZoneHour),
    ("TZM", Key::ZoneMinute),
    ("TZ", Key::Zone),
    ("US", Key::Fraction(6)),
    ("WW", Key::WeekOfYear),
    ("W", Key::WeekOfMonth),
    ("Y,YYY", Key::YearWithComma),
    ("YYYY", Key::Year(4)),
    ("YYY", Key::Year(3)),
    ("YY", Key::Year(2)),
    ("Y", Key::Year(1)),
];

#[derive(Clone, Copy, Debug)]
pub struct Directive<'a> {
    pub key: Key,
    /// The keyword as it was written.
    pub word: &'a str,
    /// `FM`: no padding at all.
    pub fill_mode: bool,
    /// `TM`: no padding of names.
    pub translated: bool,
    pub ordinal: Option<Case>,
}

#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    Directive(Directive<'a>),
    /// A space or a punctuation mark that was not quoted.
    Separator(char),
    Literal(char),
}

pub fn is_separator(c: char) -> bool {
    c.is_ascii_punctuation() || scan::is_space(c)
}

pub fn parse(mut template: &str) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    while !template.is_empty() {
        let (fill_mode, translated) = (split_keyword(template, "FM"), split_keyword(template, "TM"));
        template = fill_mode.or(translated).map_or(template, |(_, rest)| rest);
        let keyword = KEYWORDS.iter().find_map(|&(keyword, key)| Some((key, split_keyword(template, keyword)?)));
        if let Some((key, (word, rest))) = keyword {
            let ordinal = split_keyword(rest, "TH");
            template = ordinal.or(split_keyword(rest, "SP")).map_or(rest, |(_, rest)| rest);
            let (fill_mode, translated) = (fill_mode.is_some(), translated.is_some());
            nodes.push(Node::Directive(Directive {
                key,
                word,
                fill_mode,
                translated,
                ordinal: ordinal.map(|(th, _)| Case::of(th)),
            }));
        } else {
            let (literal, rest) = split_literal(template);
            let quoted = template.starts_with('"');
            nodes.extend(
                literal.chars().map(|c| if is_separator(c) && !quoted { Node::Separator(c) } else { Node::Literal(c) }),
            );
            template = rest;
        }
    }
    nodes
}
