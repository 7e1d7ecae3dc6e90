//! Finite decimals of any size: the slow path behind [`super::Numeric`].

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};

/// `mantissa / 10^scale`.
#[derive(Clone, Debug)]
pub struct Decimal {
    pub mantissa: BigInt,
    pub scale: i32,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Rounding {
    /// To the nearest, and a half away from zero.
    Nearest,
    TowardZero,
    Up,
    Down,
}

pub fn power_of_ten(exponent: i32) -> BigInt {
    BigInt::from(10).pow(exponent.unsigned_abs())
}

/// The divisor is not zero.
fn divide_rounding(dividend: &BigInt, divisor: &BigInt, rounding: Rounding) -> BigInt {
    let quotient = dividend / divisor;
    let remainder = dividend - &quotient * divisor;
    let negative = dividend.sign() != divisor.sign();
    let away = remainder.sign() != Sign::NoSign
        && match rounding {
            Rounding::Nearest => remainder.magnitude() * 2u8 >= *divisor.magnitude(),
            Rounding::TowardZero => false,
            Rounding::Up => !negative,
            Rounding::Down => negative,
        };
    quotient + if away { 1 - 2 * i32::from(negative) } else { 0 }
}

impl Decimal {
    pub fn new(mantissa: impl Into<BigInt>, scale: i32) -> Self {
        Self { mantissa: mantissa.into(), scale }
    }

    pub fn is_zero(&self) -> bool {
        self.mantissa.sign() == Sign::NoSign
    }

    pub fn rescale(&self, scale: i32, rounding: Rounding) -> Self {
        if scale == self.scale {
            return self.clone();
        }
        let factor = power_of_ten(scale - self.scale);
        let mantissa = if scale >= self.scale {
            &self.mantissa * factor
        } else {
            divide_rounding(&self.mantissa, &factor, rounding)
        };
        Self { mantissa, scale }
    }

    /// Both mantissas at the greater scale, and that scale.
    pub fn align(&self, other: &Self) -> (BigInt, BigInt, i32) {
        let scale = self.scale.max(other.scale);
        (self.rescale(scale, Rounding::Nearest).mantissa, other.rescale(scale, Rounding::Nearest).mantissa, scale)
    }

    pub fn add(&self, other: &Self) -> Self {
        let (a, b, scale) = self.align(other);
        Self::new(a + b, scale)
    }

    pub fn multiply(&self, other: &Self) -> Self {
        Self::new(&self.mantissa * &other.mantissa, self.scale + other.scale)
    }

    /// The divisor is not zero.
    pub fn divide(&self, divisor: &Self, scale: i32, rounding: Rounding) -> Self {
        let shift = scale + divisor.scale - self.scale;
        let quotient = if shift >= 0 {
            divide_rounding(&(&self.mantissa * power_of_ten(shift)), &divisor.mantissa, rounding)
        } else {
            divide_rounding(&self.mantissa, &(&divisor.mantissa * power_of_ten(shift)), rounding)
        };
        Self::new(quotient, scale)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let (a, b, _) = self.align(other);
        a.cmp(&b)
    }

    /// The base-10 logarithm of the magnitude, to about 15 digits.
    pub fn log10(&self) -> f64 {
        let dropped = self.mantissa.bits().saturating_sub(63);
        let top = (self.mantissa.magnitude() >> dropped).iter_u64_digits().next().unwrap_or(0);
        (top as f64).log10() + dropped as f64 * std::f64::consts::LOG10_2 - f64::from(self.scale)
    }
}
