//! The kinds of value that settings take, and their spelling, units included.

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};

#[derive(Clone, Debug, PartialEq)]
pub enum Stored {
    Bool(bool),
    /// In the setting's unit.
    Integer(i64),
    Real(f64),
    Choice(&'static str),
    Text(Arc<str>),
}

#[derive(Clone, Copy)]
pub enum Kind {
    Bool,
    Integer {
        unit: Unit,
        min: i64,
        max: i64,
    },
    Real {
        min: f64,
        max: f64,
    },
    Choice(&'static [&'static str]),
    /// Checks a new value, given the old one, and returns its canonical spelling.
    Text(fn(name: &str, new: &str, old: &str) -> Result<String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    None,
    Kilobytes,
    Pages,
    Megabytes,
    Milliseconds,
    Seconds,
}

/// Suffixes with their sizes, largest first: in bytes, and in microseconds.
type Scale = &'static [(&'static str, i64)];
const MEMORY: Scale = &[("TB", 1 << 40), ("GB", 1 << 30), ("MB", 1 << 20), ("kB", 1 << 10), ("B", 1)];
const TIME: Scale =
    &[("d", 86_400_000_000), ("h", 3_600_000_000), ("min", 60_000_000), ("s", 1_000_000), ("ms", 1000), ("us", 1)];

impl Unit {
    /// The name, the size in the scale's smallest unit, and the scale.
    fn facts(self) -> (&'static str, i64, Scale) {
        match self {
            Self::None => ("", 1, &[]),
            Self::Kilobytes => ("kB", 1 << 10, MEMORY),
            Self::Pages => ("8kB", 8 << 10, MEMORY),
            Self::Megabytes => ("MB", 1 << 20, MEMORY),
            Self::Milliseconds => ("ms", 1000, TIME),
            Self::Seconds => ("s", 1_000_000, TIME),
        }
    }

    pub fn name(self) -> Option<&'static str> {
        (self != Self::None).then(|| self.facts().0)
    }

    /// In bytes or microseconds.
    pub fn size(self) -> i64 {
        self.facts().1
    }

    fn parse(self, name: &str, text: &str) -> Result<i64> {
        let (_, size, scale) = self.facts();
        let (number, suffix) = split_number(text.trim()).ok_or_else(|| invalid(name, text))?;
        let amount = match scale.iter().find(|(known, _)| *known == suffix) {
            Some(&(_, suffix_size)) => number * suffix_size as f64 / size as f64,
            None if suffix.is_empty() => number,
            None if scale.is_empty() => return Err(invalid(name, text)),
            None => {
                let smaller: Vec<_> = scale[1..].iter().rev().map(|(suffix, _)| format!("\"{suffix}\"")).collect();
                let hint =
                    format!("Valid units for this parameter are {}, and \"{}\".", smaller.join(", "), scale[0].0);
                return Err(invalid(name, text).hint(hint));
            }
        };
        match i32::try_from(amount.round_ties_even() as i64) {
            Ok(amount) => Ok(amount.into()),
            Err(_) => Err(invalid(name, text).hint("Value exceeds integer range.")),
        }
    }

    /// In the largest unit that leaves a whole number.
    fn show(self, amount: i64) -> String {
        let (_, size, scale) = self.facts();
        match scale.iter().find(|(_, suffix_size)| amount > 0 && amount * size % suffix_size == 0) {
            Some((suffix, suffix_size)) => format!("{}{suffix}", amount * size / suffix_size),
            None => amount.to_string(),
        }
    }
}

/// Splits off the longest number, which may be octal or hexadecimal as in C.
fn split_number(text: &str) -> Option<(f64, &str)> {
    if let Some(digits) = text.strip_prefix("0x") {
        return Some((i64::from_str_radix(digits, 16).ok()? as f64, ""));
    }
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c.is_ascii_whitespace());
    let amount = match i64::from_str_radix(number, 8) {
        Ok(octal) if number.starts_with('0') => octal as f64,
        _ => number.parse().ok()?,
    };
    Some((amount, text[number.len()..].trim_start()))
}

/// Any unambiguous prefix of the usual words.
pub fn parse_bool(text: &str) -> Option<bool> {
    const WORDS: [(&str, bool); 8] = [
        ("true", true),
        ("yes", true),
        ("on", true),
        ("1", true),
        ("false", false),
        ("no", false),
        ("off", false),
        ("0", false),
    ];
    let text = text.to_ascii_lowercase();
    let mut matches = WORDS.iter().filter(|(word, _)| word.starts_with(&text));
    matches.next().filter(|_| matches.next().is_none()).map(|&(_, value)| value)
}

pub fn invalid(name: &str, text: &str) -> Error {
    bad_value(format!("invalid value for parameter \"{name}\": \"{text}\""))
}

pub fn bad_value(message: String) -> Error {
    Error::new(SqlState::INVALID_PARAMETER_VALUE, message)
}

impl Kind {
    pub fn parse(self, name: &str, text: &str, old: &str) -> Result<Stored> {
        let outside = |value: String, min: String, max: String| {
            bad_value(format!("{value} is outside the valid range for parameter \"{name}\" ({min} .. {max})"))
        };
        match self {
            Self::Bool => parse_bool(text)
                .map(Stored::Bool)
                .ok_or_else(|| bad_value(format!("parameter \"{name}\" requires a Boolean value"))),
            Self::Integer { unit, min, max } => {
                let spell = |amount: i64| unit.name().map_or(amount.to_string(), |unit| format!("{amount} {unit}"));
                match unit.parse(name, text)? {
                    amount if (min..=max).contains(&amount) => Ok(Stored::Integer(amount)),
                    amount => Err(outside(spell(amount), spell(min), spell(max))),
                }
            }
            Self::Real { min, max } => match text.trim().parse::<f64>() {
                Ok(amount) if (min..=max).contains(&amount) => Ok(Stored::Real(amount)),
                Ok(amount) if !amount.is_nan() => Err(outside(show_real(amount), show_real(min), show_real(max))),
                _ => Err(invalid(name, text)),
            },
            Self::Choice(choices) => {
                let find = |word: &str| choices.iter().find(|choice| choice.eq_ignore_ascii_case(word));
                let choice = find(text).or_else(|| find(if parse_bool(text)? { "on" } else { "off" }));
                let unknown = || invalid(name, text).hint(format!("Available values: {}.", choices.join(", ")));
                choice.map(|choice| Stored::Choice(choice)).ok_or_else(unknown)
            }
            Self::Text(check) => Ok(Stored::Text(check(name, text, old)?.into())),
        }
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Integer { unit, .. } => unit,
            _ => Unit::None,
        }
    }

    /// As `pg_settings.vartype` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Integer { .. } => "integer",
            Self::Real { .. } => "real",
            Self::Choice(_) => "enum",
            Self::Text(_) => "string",
        }
    }

    pub fn range(self) -> Option<(String, String)> {
        match self {
            Self::Integer { min, max, .. } => Some((min.to_string(), max.to_string())),
            Self::Real { min, max } => Some((show_real(min), show_real(max))),
            _ => None,
        }
    }
}

impl Stored {
    pub fn show(&self, unit: Unit) -> String {
        match self {
            Self::Bool(on) => if *on { "on" } else { "off" }.to_owned(),
            Self::Integer(amount) => unit.show(*amount),
            Self::Real(amount) => show_real(*amount),
            Self::Choice(_) | Self::Text(_) => self.text().to_owned(),
        }
    }

    pub fn is_on(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// Zero for anything but an integer.
    pub fn integer(&self) -> i64 {
        if let Self::Integer(amount) = self { *amount } else { 0 }
    }

    /// Empty for anything but a choice or a string.
    pub fn text(&self) -> &str {
        match self {
            Self::Choice(choice) => choice,
            Self::Text(text) => text,
            _ => "",
        }
    }
}

/// C's `%g`: six significant digits.
fn show_real(amount: f64) -> String {
    let scientific = format!("{amount:.5e}");
    let Some((digits, exponent)) = scientific.split_once('e') else { return scientific };
    match exponent.parse::<i32>().unwrap_or(0) {
        -4..6 => scientific.parse().unwrap_or(amount).to_string(),
        exponent => format!("{}e{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.')),
    }
}
