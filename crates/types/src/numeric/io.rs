//! The text and binary forms of `numeric`.

use std::fmt;

use num_bigint::BigInt;
use spatedb_error::Result;

use super::{Decimal, MAX_SCALE, Numeric, Repr, Rounding, overflow};
use crate::errors::{bail, invalid_syntax};
use crate::scan::{self, Append, Wire};

const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xc000;
const INFINITY: u16 = 0xd000;
const NEGATIVE_INFINITY: u16 = 0xf000;

/// More digits than this overflow in any radix, and would take long to convert first.
const MAX_INPUT_DIGITS: usize = 500_000;

impl Numeric {
    pub fn parse(text: &str) -> Result<Numeric> {
        let trimmed = scan::trim(text);
        let (negative, rest) = scan::split_sign(trimmed);
        let number = match scan::split_radix(rest) {
            _ if trimmed.eq_ignore_ascii_case("nan") => Some(Self::NAN),
            _ if rest.eq_ignore_ascii_case("infinity") || rest.eq_ignore_ascii_case("inf") => Some(Self::INFINITY),
            (10, _) => Self::parse_decimal(rest)?,
            (radix, digits) if scan::is_grouped_digits(digits, radix) => {
                Some(Self::from_digits(digits.chars().filter_map(|c| c.to_digit(radix)), radix, 0)?)
            }
            _ => None,
        };
        let number = number.ok_or_else(|| invalid_syntax("numeric", text))?;
        Ok(if negative { number.negate() } else { number })
    }

    fn parse_decimal(text: &str) -> Result<Option<Numeric>> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let (negative_exponent, exponent) = scan::split_sign(exponent);
        let valid = |digits: &str| digits.is_empty() || scan::is_grouped_digits(digits, 10);
        if !valid(whole)
            || !valid(fraction)
            || whole.len() + fraction.len() == 0
            || !scan::is_grouped_digits(exponent, 10)
        {
            return Ok(None);
        }
        let digits = |text| str::chars(text).filter_map(|c| c.to_digit(10));
        let exponent =
            digits(exponent).try_fold(0, |sum, digit| Some(sum * 10 + i64::from(digit)).filter(|&n| n < 1 << 30));
        let exponent = exponent.ok_or_else(overflow)? * if negative_exponent { -1 } else { 1 };
        let scale = (digits(fraction).count() as i64 - exponent).try_into().map_err(|_| overflow())?;
        Self::from_digits(digits(whole).chain(digits(fraction)), 10, scale).map(Some)
    }

    fn from_digits(digits: impl Iterator<Item = u32> + Clone, radix: u32, scale: i32) -> Result<Numeric> {
        let small =
            digits.clone().try_fold(0, |sum, digit| super::product(sum, radix.into())?.checked_add(digit.into()));
        if let (Some(mantissa), 0..=MAX_SCALE) = (small, scale) {
            return Ok(Self::from_scaled(mantissa, scale as u32));
        }
        let digits: Vec<u8> = digits.skip_while(|&digit| digit == 0).map(|digit| digit as u8).collect();
        if digits.len() > MAX_INPUT_DIGITS {
            return Err(overflow());
        }
        let mantissa = BigInt::from_radix_be(num_bigint::Sign::Plus, &digits, radix).unwrap_or_default();
        Self::from_decimal(Decimal::new(mantissa, scale))
    }

    /// Keeps `digits` significant digits.
    pub(crate) fn from_f64(value: f64, digits: i32) -> Result<Numeric> {
        if !value.is_finite() {
            return Ok(Self::from_stand_in(value));
        }
        Ok(Self::parse(&format!("{value:.*e}", digits as usize - 1))?.trimmed())
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        if self.signum() < 0 {
            out.push(b'-');
        }
        if !self.is_finite() {
            return out.text(if self.is_nan() { "NaN" } else { "Infinity" });
        }
        let scale = self.scale() as usize;
        self.with_digits(|digits| {
            let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
            out.text(if whole.is_empty() { "0" } else { whole });
            if scale > 0 {
                out.push(b'.');
                out.resize(out.len() + scale - fraction.len(), b'0');
                out.text(fraction);
            }
        });
    }

    /// The binary form is a count of base-10,000 digits, the place of the first, the sign, the scale and the digits.
    pub(crate) fn send(&self, out: &mut Vec<u8>) {
        let sign = match self.0 {
            Repr::NaN => NAN,
            Repr::Infinity => INFINITY,
            Repr::NegativeInfinity => NEGATIVE_INFINITY,
            _ if self.signum() < 0 => NEGATIVE,
            _ => POSITIVE,
        };
        self.with_digits(|digits| {
            let exponent = digits.len() as i32 - self.scale() - 1;
            let digits = digits.trim_end_matches('0').as_bytes();
            let (weight, lead) =
                if digits.is_empty() { (0, 0) } else { (exponent.div_euclid(4), 3 - exponent.rem_euclid(4) as usize) };
            let count = (lead + digits.len()).div_ceil(4);
            // PostgreSQL sends the infinities with this scale, a side effect of its storage format.
            let scale = if matches!(sign, INFINITY | NEGATIVE_INFINITY) { 32 } else { self.scale() as u16 };
            out.extend([count as u16, weight as u16, sign, scale].into_iter().flat_map(u16::to_be_bytes));
            let digit = |at: usize| digits.get(at.wrapping_sub(lead)).map_or(0, |digit| u16::from(digit - b'0'));
            for group in 0..count {
                out.extend((0..4).fold(0, |sum, place| sum * 10 + digit(group * 4 + place)).to_be_bytes());
            }
        });
    }

    pub(crate) fn receive(wire: &mut Wire) -> Result<Numeric> {
        let (count, weight, sign, scale) = (wire.u16()?, wire.u16()? as i16, wire.u16()?, i32::from(wire.u16()?));
        if ![POSITIVE, NEGATIVE, NAN, INFINITY, NEGATIVE_INFINITY].contains(&sign) {
            bail!(INVALID_BINARY_REPRESENTATION, "invalid sign in external \"numeric\" value");
        }
        if scale > MAX_SCALE {
            bail!(INVALID_BINARY_REPRESENTATION, "invalid scale in external \"numeric\" value");
        }
        let groups = wire.bytes(usize::from(count) * 2)?.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair));
        if groups.clone().any(|group| group >= 10_000) {
            bail!(INVALID_BINARY_REPRESENTATION, "invalid digit in external \"numeric\" value");
        }
        match sign {
            NAN => return Ok(Self::NAN),
            INFINITY => return Ok(Self::INFINITY),
            NEGATIVE_INFINITY => return Ok(Self::NEGATIVE_INFINITY),
            _ => {}
        }
        // Digits that the scale hides are dropped, and missing ones are zeros.
        let digits =
            groups.map(u32::from).flat_map(|group| [group / 1000, group / 100 % 10, group / 10 % 10, group % 10]);
        let wanted = usize::try_from((i32::from(weight) + 1) * 4 + scale).unwrap_or(0);
        let number = Self::from_digits(digits.chain(std::iter::repeat(0)).take(wanted), 10, scale)?;
        Ok(if sign == NEGATIVE { number.negate() } else { number })
    }

    /// The digits of a finite number as `d.ddd`, rounded to `decimals`, and the power of ten.
    pub(crate) fn scientific(&self, decimals: i32) -> Result<(Numeric, i32)> {
        let Some(decimal) = self.decimal() else { return Ok((self.clone(), 0)) };
        let exponent = if self.is_zero() { 0 } else { self.magnitude() - 1 };
        let shifted = Decimal::new(decimal.mantissa.clone(), decimal.scale + exponent);
        Ok((Self::from_decimal(shifted.rescale(decimals, Rounding::Nearest))?, exponent))
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&scan::written(|out| self.write(out)))
    }
}
