//! `to_char` of numbers.

use spatedb_error::Result;

use super::number_pattern::{Node, Pattern};
use super::{ordinal_suffix, to_roman};
use crate::numeric::{Decimal, Rounding};
use crate::{Args, Numeric, Value, float};

/// The length of the longest Roman numeral.
const ROMAN_WIDTH: usize = 15;
const MAX_DECIMALS: usize = 10_000;

pub fn to_char(a: &Args) -> Result<Value> {
    let mut pattern = Pattern::parse(a.text(1))?;
    pattern.decimals = pattern.decimals.min(MAX_DECIMALS);
    let number = match &a[0] {
        Value::Int(number) => Numeric::from(*number),
        Value::Float(number) => from_float(*number, float::sure_digits(a.types[0].kind()) as usize, &mut pattern)?,
        _ => a.numeric(0).clone(),
    };
    if pattern.has(Node::Exponent) {
        return scientific(&number, &pattern).map(Value::from);
    }
    let factor = Numeric::from_decimal(Decimal::new(1, -(pattern.shift as i32)))?;
    let rounded = number.multiply(&factor)?.round(pattern.decimals as i32, Rounding::Nearest)?;
    pattern.whole += pattern.shift;
    let negative = rounded.signum() < 0 || a[0].as_float().is_some_and(|number| number < 0.0);
    Ok(Printer::new(&pattern, &rounded, negative).print().into())
}

/// Rounds the exact binary value, and shows no more digits than the type is sure of.
fn from_float(number: f64, sure_digits: usize, pattern: &mut Pattern) -> Result<Numeric> {
    if !number.is_finite() {
        if !pattern.has(Node::Exponent) {
            let spelling = if number.is_nan() { "NaN" } else { "Infinity" };
            pattern.decimals = pattern.decimals.min(sure_digits.saturating_sub(spelling.len()));
        }
        return Numeric::from_f64(number, 1);
    }
    if pattern.has(Node::Exponent) {
        return Numeric::parse(&format!("{number:.*e}", pattern.decimals));
    }
    pattern.decimals = pattern.decimals.min(sure_digits.saturating_sub(format!("{:.0}", number.abs()).len()));
    Numeric::parse(&format!("{number:.*}", (pattern.decimals + pattern.shift).min(MAX_DECIMALS)))
}

fn scientific(number: &Numeric, pattern: &Pattern) -> Result<String> {
    if !number.is_finite() {
        return Ok(format!(" {}.{}", "#".repeat(pattern.whole), "#".repeat(pattern.decimals + 4)));
    }
    let (significand, exponent) = number.scientific(pattern.decimals as i32)?;
    Ok(format!("{}{significand}e{exponent:+03}", if significand.signum() < 0 { "" } else { " " }))
}

struct Printer<'a> {
    pattern: &'a Pattern,
    number: &'a Numeric,
    negative: bool,
    fill_mode: bool,
    /// The magnitude, or `#`s if it does not fit, and how many of the template's places lie before it.
    digits: String,
    padding: usize,
    /// The last of `digits` that fill mode keeps.
    last_kept: Option<usize>,
    /// Whether the sign is still to go before the first digit.
    sign_due: bool,
    /// Whether the last place got a digit, so that a group separator may follow.
    in_number: bool,
    out: String,
}

impl<'a> Printer<'a> {
    fn new(pattern: &'a Pattern, number: &'a Numeric, negative: bool) -> Self {
        let (mut digits, fill_mode) = (number.abs().to_string(), pattern.has(Node::FillMode));
        let padding = pattern.whole.checked_sub(digits.find('.').unwrap_or(digits.len()));
        if padding.is_none() {
            digits = format!("{}.{}", "#".repeat(pattern.whole), "#".repeat(pattern.decimals));
        }
        let padding = padding.unwrap_or(0);
        let last_kept = (fill_mode && pattern.has(Node::Point) && digits.contains('.')).then(|| {
            let last_zero = pattern.through_last_zero.saturating_sub(padding).min(digits.len() - 1);
            last_zero.max(digits.trim_end_matches('0').len() - 1)
        });
        let sign_due = !pattern.has_any(&[Node::Minus, Node::Sign])
            && (negative || !fill_mode || pattern.has_any(&[Node::Anchored, Node::Plus]));
        Self {
            pattern,
            number,
            negative,
            fill_mode,
            digits,
            padding,
            last_kept,
            sign_due,
            in_number: false,
            out: String::new(),
        }
    }

    fn print(mut self) -> String {
        let mut place = 0;
        for &node in &self.pattern.nodes {
            match node {
                Node::Nine | Node::Zero | Node::Point if !self.pattern.is_roman() => {
                    self.place(place, node);
                    place += 1;
                }
                Node::Group if self.in_number => self.out.push(','),
                Node::Minus | Node::Sign if self.negative => self.out.push('-'),
                Node::Plus | Node::Sign if !self.negative => self.out.push('+'),
                Node::Group | Node::Minus | Node::Plus => self.blank(),
                Node::Currency => self.out.push(' '),
                Node::Roman(case) => {
                    let roman = self.number.to_int().and_then(to_roman).unwrap_or_else(|| "#".repeat(ROMAN_WIDTH));
                    self.out += &format!("{:>1$}", case.apply(&roman), if self.fill_mode { 0 } else { ROMAN_WIDTH });
                }
                Node::Ordinal(case)
                    if !(self.negative || self.digits.starts_with('#') || self.pattern.has(Node::Point)) =>
                {
                    self.out += &case.apply(ordinal_suffix(&self.digits));
                }
                Node::Literal(c) => self.out.push(c),
                _ => {}
            }
        }
        // A NUL marks where the digits ran out before the places did, and PostgreSQL's output stops there.
        self.out.truncate(self.out.find('\0').unwrap_or(self.out.len()));
        self.out
    }

    fn blank(&mut self) {
        self.out.extend((!self.fill_mode).then_some(' '));
    }

    fn place(&mut self, place: usize, node: Node) {
        let (pattern, index) = (self.pattern, place.checked_sub(self.padding));
        let zero_padded = pattern.first_zero.is_some_and(|first| first <= place);
        // The zero of 0.5 is left out, unless nothing else would be left.
        let lone_zero =
            pattern.first_zero.is_none() && index == Some(0) && self.digits.starts_with('0') && pattern.decimals > 0;
        let all_zeros = self.last_kept.is_some_and(|last| self.digits.as_bytes()[last] == b'.');
        if self.sign_due && (index.is_some() || zero_padded) && (!lone_zero || all_zeros) {
            self.leading_sign();
        }
        self.in_number = false;
        match index.map(|index| (index, self.digits.as_bytes().get(index).map_or('\0', |&byte| char::from(byte)))) {
            None if !zero_padded => self.blank(),
            Some((_, '.')) => self.out.push('.'),
            Some((index, _)) if self.last_kept.is_some_and(|last| index > last) && node != Node::Zero => {}
            Some(_) if lone_zero && !all_zeros => self.blank(),
            digit => {
                self.out.push(digit.map_or('0', |(_, digit)| digit));
                self.in_number = true;
            }
        }
        if place + 1 == pattern.whole + usize::from(pattern.has(Node::Point)) + pattern.decimals {
            self.trailing_sign();
        }
    }

    fn sign(&self) -> char {
        if self.negative { '-' } else { '+' }
    }

    fn leading_sign(&mut self) {
        self.sign_due = false;
        match self.negative {
            _ if self.pattern.has(Node::Anchored) => self.out.extend(self.pattern.sign_leads.then_some(self.sign())),
            true => self.out.push(if self.pattern.has(Node::Brackets) { '<' } else { '-' }),
            false => self.blank(),
        }
    }

    fn trailing_sign(&mut self) {
        match self.negative {
            _ if self.pattern.has(Node::Anchored) => self.out.extend((!self.pattern.sign_leads).then_some(self.sign())),
            true if self.pattern.has(Node::Brackets) => self.out.push('>'),
            false if self.pattern.has(Node::Brackets) => self.blank(),
            _ => {}
        }
    }
}
