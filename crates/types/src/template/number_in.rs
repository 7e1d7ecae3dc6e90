//! `to_number`. Each place of the template takes one character, and keeps it if it is part of a number.

use spatedb_error::Result;

use super::number_pattern::{Node, Pattern};
use super::split_roman;
use crate::errors::{bail, error};
use crate::numeric::Decimal;
use crate::{Args, Numeric, Value, scan};

pub fn to_number(a: &Args) -> Result<Value> {
    if a.text(1).is_empty() {
        return Ok(Value::Null);
    }
    let pattern = Pattern::parse(a.text(1))?;
    if pattern.has(Node::Exponent) {
        bail!(FEATURE_NOT_SUPPORTED, "\"EEEE\" not supported for input");
    }
    let mut reader = Reader { pattern: &pattern, rest: a.text(0), sign: None, digits: String::new(), decimals: None };
    for &node in &pattern.nodes {
        if !reader.rest.is_empty() {
            reader.node(node)?;
        }
    }
    let text = format!("{}{}", reader.sign.unwrap_or(' '), reader.digits.trim_end_matches('.'));
    let (mut number, scale) = (Numeric::parse(&text)?, reader.decimals.unwrap_or(0));
    if !pattern.is_roman() {
        number = number.fit((pattern.whole + pattern.shift + scale) as u32, scale as i32)?;
    }
    if pattern.has(Node::Shift) {
        // PostgreSQL multiplies by a computed power of ten, and so shows that many digits.
        let power = Numeric::from_decimal(Decimal::new(10i64.pow(16), 16 + pattern.shift as i32))?;
        number = number.multiply(&power)?;
    }
    Ok(number.into())
}

struct Reader<'a> {
    pattern: &'a Pattern,
    rest: &'a str,
    sign: Option<char>,
    digits: String,
    /// How many digits have followed the point, once there is one.
    decimals: Option<usize>,
}

impl Reader<'_> {
    fn take_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let c = self.rest.chars().next().filter(|&c| wanted(c))?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn skip_decoration(&mut self) {
        self.take_if(|c| !c.is_ascii_digit() && !".,+-".contains(c));
    }

    fn node(&mut self, node: Node) -> Result<()> {
        match node {
            Node::Nine | Node::Zero | Node::Point if !self.pattern.is_roman() => self.place(node),
            Node::Group if !self.pattern.has(Node::FillMode) => _ = self.take_if(|c| c == ','),
            Node::Currency => self.skip_decoration(),
            Node::Ordinal(_) if !self.pattern.has(Node::Point) && self.sign != Some('-') => {
                (0..2).for_each(|_| self.skip_decoration())
            }
            Node::Minus | Node::Plus | Node::Sign => {
                match self.take_if(|c| c == '-' && node != Node::Plus || c == '+' && node != Node::Minus) {
                    None => self.skip_decoration(),
                    sign => self.sign = sign,
                }
            }
            Node::Roman(_) => {
                let invalid = || error!(INVALID_TEXT_REPRESENTATION, "invalid Roman numeral");
                let (number, rest) = split_roman(self.rest.trim_start_matches(scan::is_space)).ok_or_else(invalid)?;
                (self.digits, self.rest) = (number.to_string(), rest);
            }
            Node::Literal(_) => _ = self.take_if(|_| true),
            _ => {}
        }
        Ok(())
    }

    fn place(&mut self, node: Node) {
        let (pattern, is_sign) = (self.pattern, |c| matches!(c, '+' | '-'));
        self.take_if(|c| c == ' ');
        if self.sign.is_none() && node != Node::Point && matches!(self.digits.as_str(), "" | ".") {
            let sign = self.take_if(|c| is_sign(c) || (c == '<' && pattern.has(Node::Brackets)));
            self.sign = sign.map(|sign| if sign == '+' { sign } else { '-' });
        }
        match self.take_if(|_| true) {
            Some('0'..='9') if self.decimals == Some(pattern.decimals) => return,
            Some(digit @ '0'..='9') => {
                self.digits.push(digit);
                self.decimals = self.decimals.map(|decimals| decimals + 1);
            }
            Some('.') if pattern.has(Node::Point) && self.decimals.is_none() => {
                self.digits.push('.');
                self.decimals = Some(0);
            }
            other => {
                let trails = !self.digits.is_empty() && pattern.has_any(&[Node::Minus, Node::Plus, Node::Sign]);
                self.sign = self.sign.or(other.filter(|&c| trails && is_sign(c)));
                return;
            }
        }
        if self.sign.is_none() && pattern.has(Node::Anchored) {
            self.sign = self.take_if(is_sign);
        }
    }
}
