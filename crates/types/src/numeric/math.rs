//! Roots, logarithms and powers of `numeric`.
//!
//! Each chooses its result's scale as PostgreSQL does, from an estimate of the result's size, and then computes in
//! fixed point with enough guard digits to round correctly.

use std::cmp::Ordering;
use std::f64::consts::{LN_10, LOG10_E};

use num_bigint::{BigInt, Sign};
use spatedb_error::{Error, Result};

use super::decimal::power_of_ten;
use super::{Decimal, MAX_INEXACT_SCALE, MAX_WHOLE_DIGITS, Numeric, Rounding, inexact_scale, overflow};
use crate::errors::{bail, division_by_zero, error};

const GUARD_DIGITS: i32 = 20;
/// The exponential of anything greater overflows.
const MAX_EXPONENT: f64 = 6000.0;

pub fn negative_root() -> Error {
    error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "cannot take square root of a negative number")
}

pub fn zero_to_negative_power() -> Error {
    error!(INVALID_ARGUMENT_FOR_POWER_FUNCTION, "zero raised to a negative power is undefined")
}

pub fn complex_power() -> Error {
    error!(
        INVALID_ARGUMENT_FOR_POWER_FUNCTION,
        "a negative number raised to a non-integer power yields a complex result"
    )
}

/// Checks the argument of a logarithm, given how it compares with zero.
pub fn check_logarithm(sign: Option<Ordering>) -> Result<()> {
    match sign {
        Some(Ordering::Equal) => bail!(INVALID_ARGUMENT_FOR_LOG, "cannot take logarithm of zero"),
        Some(Ordering::Less) => bail!(INVALID_ARGUMENT_FOR_LOG, "cannot take logarithm of a negative number"),
        _ => Ok(()),
    }
}

fn rounded(exact: &Decimal, scale: i32) -> Result<Numeric> {
    Numeric::from_decimal(exact.rescale(scale, Rounding::Nearest))
}

impl Numeric {
    pub(super) fn sqrt(&self) -> Result<Numeric> {
        self.sqrt_at(inexact_scale(self.leading_group().0 * 2 + 1, self.scale()))
    }

    pub(crate) fn sqrt_at(&self, scale: i32) -> Result<Numeric> {
        if self.signum() < 0 {
            return Err(negative_root());
        }
        let Some(x) = self.decimal() else { return Ok(self.clone()) };
        let root = x.rescale(2 * (scale + 1), Rounding::TowardZero).mantissa.sqrt();
        rounded(&Decimal::new(root, scale + 1), scale)
    }

    pub(super) fn exp(&self) -> Result<Numeric> {
        let Some(x) = self.decimal() else { return Ok(Self::from_stand_in(self.stand_in().exp())) };
        let estimate = self.to_f64();
        let scale = inexact_scale((estimate * LOG10_E).clamp(-2000.0, 2000.0) as i32, self.scale());
        if estimate >= MAX_EXPONENT {
            return Err(overflow());
        }
        rounded(&exp(&x, estimate, scale), scale)
    }

    pub(super) fn ln(&self) -> Result<Numeric> {
        check_logarithm(Some(self.cmp(&Self::ZERO)))?;
        let Some(x) = self.decimal() else { return Ok(self.clone()) };
        let scale = inexact_scale(self.ln_weight(&x)?, self.scale());
        rounded(&ln(&x, scale), scale)
    }

    /// About the power of ten of the natural logarithm of this positive number, whose value is `x`.
    fn ln_weight(&self, x: &Decimal) -> Result<i32> {
        if (Self::from_scaled(9, 1)..=Self::from_scaled(11, 1)).contains(self) {
            let distance = self.subtract(&Self::ONE)?;
            return Ok(if distance.is_zero() { 0 } else { distance.magnitude() - 1 });
        }
        Ok((x.log10() * LN_10).abs().log10() as i32)
    }

    pub(super) fn log(&self, base: &Numeric) -> Result<Numeric> {
        if self.is_nan() || base.is_nan() {
            return Ok(Self::NAN);
        }
        check_logarithm(Some(self.min(base).cmp(&Self::ZERO)))?;
        let (Some(x), Some(b)) = (self.decimal(), base.decimal()) else {
            return Ok(Self::from_stand_in(self.stand_in() / base.stand_in()));
        };
        if *base == Self::ONE {
            return Err(division_by_zero());
        }
        let (x_weight, base_weight) = (self.ln_weight(&x)?, base.ln_weight(&b)?);
        let scale = inexact_scale(x_weight - base_weight, self.scale().max(base.scale()));
        let working = scale + (x_weight - base_weight).max(0) + (-base_weight).max(0);
        Self::from_decimal(ln(&x, working).divide(&ln(&b, working), scale, Rounding::Nearest))
    }

    pub(super) fn power(&self, exponent: &Numeric) -> Result<Numeric> {
        let whole = exponent.trimmed().scale() == 0;
        if self.is_zero() && exponent.signum() < 0 {
            return Err(zero_to_negative_power());
        }
        if self.signum() < 0 && !whole {
            return Err(complex_power());
        }
        if self.signum() < 0 && exponent.is_nan() {
            return Ok(Self::NAN);
        }
        let odd = self.signum() < 0 && exponent.remainder(&2.into())?.signum() != 0;
        let magnitude = self.abs().power_of_magnitude(exponent)?;
        Ok(if odd { magnitude.negate() } else { magnitude })
    }

    fn power_of_magnitude(&self, exponent: &Numeric) -> Result<Numeric> {
        let (Some(x), Some(y)) = (self.decimal(), exponent.decimal()) else {
            let base = if self.is_finite() { 2f64.powi(self.cmp(&Self::ONE) as i32) } else { self.stand_in() };
            let result = base.powf(exponent.stand_in());
            return Ok(if result == 1.0 { Self::ONE } else { Self::from_stand_in(result) });
        };
        let least = self.scale().max(exponent.scale());
        let small_exponent = exponent.to_scaled(0).and_then(|n| i32::try_from(n).ok());
        if self.is_zero() {
            let scale = inexact_scale(0, if small_exponent.is_some() { least } else { 0 });
            return rounded(&Decimal::new(i32::from(exponent.is_zero()), 0), scale);
        }
        let rough = ln(&x, (-self.ln_weight(&x)?).max(0)).multiply(&y);
        let estimate = 10f64.powf(rough.log10()) * if rough.mantissa.sign() == Sign::Minus { -1.0 } else { 1.0 };
        let limit = if small_exponent.is_some() { f64::from(MAX_WHOLE_DIGITS) * LN_10 + 1.0 } else { MAX_EXPONENT };
        if estimate >= limit {
            return Err(overflow());
        }
        if estimate <= -MAX_EXPONENT {
            return Ok(Self::from_scaled(0, MAX_INEXACT_SCALE as u32));
        }
        let weight = small_exponent.map_or(estimate * LOG10_E, |n| f64::from(n) * x.log10()) as i32;
        let scale = inexact_scale(weight, least);
        let digits = (weight + scale).max(0);
        match small_exponent {
            Some(n) => Self::from_decimal(integer_power(&x, n, digits, scale)),
            None => rounded(&exp(&ln(&x, digits + exponent.magnitude().max(0)).multiply(&y), estimate, scale), scale),
        }
    }
}

/// `x^n` at `scale`, by repeated squaring that keeps `digits` significant digits and the guard.
fn integer_power(x: &Decimal, n: i32, digits: i32, scale: i32) -> Decimal {
    let shorten = |x: Decimal| {
        let excess = (x.log10() as i32 + x.scale - digits - 2 * GUARD_DIGITS).max(0);
        x.rescale(x.scale - excess, Rounding::Nearest)
    };
    let mut result = Decimal::new(1, 0);
    for bit in (0..u32::BITS - n.unsigned_abs().leading_zeros()).rev() {
        result = shorten(result.multiply(&result));
        if n.unsigned_abs() >> bit & 1 == 1 {
            result = shorten(result.multiply(x));
        }
    }
    if n < 0 {
        Decimal::new(1, 0).divide(&result, scale, Rounding::Nearest)
    } else {
        result.rescale(scale, Rounding::Nearest)
    }
}

/// `e^x`, good to more than `scale` decimals. `estimate` is about `x`, and below [`MAX_EXPONENT`].
fn exp(x: &Decimal, estimate: f64, scale: i32) -> Decimal {
    if estimate <= -MAX_EXPONENT {
        return Decimal::new(0, 0);
    }
    // The series converges quickly on x / 2^halvings, and squaring undoes the division.
    let halvings = estimate.abs().log2().max(0.0) as usize + 10;
    let working = scale + (estimate * LOG10_E).max(0.0) as i32 + GUARD_DIGITS + halvings as i32;
    let one = power_of_ten(working);
    let reduced = x.rescale(working, Rounding::Nearest).mantissa >> halvings;
    let (mut sum, mut term) = (one.clone(), one.clone());
    for n in 1u32.. {
        term = term * &reduced / &one / n;
        if term.sign() == Sign::NoSign {
            break;
        }
        sum += &term;
    }
    Decimal::new((0..halvings).fold(sum, |sum, _| &sum * &sum / &one), working)
}

/// The natural logarithm of a positive number, good to more than `scale` decimals.
fn ln(x: &Decimal, scale: i32) -> Decimal {
    let working = scale + 2 * GUARD_DIGITS;
    let tens = x.log10().round() as i32;
    let near_one = Decimal::new(x.mantissa.clone(), x.scale + tens).rescale(working, Rounding::Nearest).mantissa;
    let one = power_of_ten(working);
    let mut logarithm = ln_fixed(near_one, &one);
    if tens != 0 {
        logarithm += ln_fixed(&one * 10, &one) * tens;
    }
    Decimal::new(logarithm, working)
}

/// Takes square roots until `x` is very near one, and then sums the series of `2 atanh((x - 1) / (x + 1))`.
fn ln_fixed(x: BigInt, one: &BigInt) -> BigInt {
    const ROOTS: usize = 16;
    let x = (0..ROOTS).fold(x, |x, _| (x * one).sqrt());
    let mut power = (&x - one) * one / (&x + one);
    let square = &power * &power / one;
    let mut sum = BigInt::ZERO;
    for n in (1u32..).step_by(2) {
        if power.sign() == Sign::NoSign {
            break;
        }
        sum += &power / n;
        power = power * &square / one;
    }
    sum << (ROOTS + 1)
}
