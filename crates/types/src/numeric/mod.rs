//! `numeric`: exact decimals, in 128 bits where they fit.

mod decimal;
mod functions;
mod io;
mod math;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_bigint::Sign;
use spatedb_error::{Error, Result};

pub(crate) use decimal::{Decimal, Rounding};
pub(crate) use functions::{check_bucket_count, declare};
pub(crate) use math::{check_logarithm, complex_power, negative_root, zero_to_negative_power};

use crate::errors::{division_by_zero, error};

/// The most digits before the point, and after it.
const MAX_WHOLE_DIGITS: i32 = 131_072;
pub(crate) const MAX_SCALE: i32 = 16_383;
/// An inexact result is given at least this many significant digits, but no more decimals than the maximum.
const MIN_SIGNIFICANT_DIGITS: i32 = 16;
const MAX_INEXACT_SCALE: i32 = 1000;

/// A decimal that remembers how many digits it shows after the point. `Eq`, `Ord` and `Hash` ignore that number.
#[derive(Clone, Debug)]
pub struct Numeric(Repr);

#[derive(Clone, Debug)]
enum Repr {
    /// The mantissa is never `i128::MIN`, so it can be negated.
    Small(Mantissa, u16),
    /// Only for what cannot be `Small`. The scale is not negative.
    Big(Arc<Decimal>),
    NegativeInfinity,
    Infinity,
    NaN,
}

/// Aligned to 8 bytes, so that a `Value` stays at 32.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(8))]
struct Mantissa(i128);

const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// `mantissa * 10^digits`.
#[inline]
fn shift(mantissa: i128, digits: u32) -> Option<i128> {
    if digits == 0 { Some(mantissa) } else { product(mantissa, *POWERS_OF_TEN.get(digits as usize)?) }
}

/// A checked product, which is quick for the usual factors of 64 bits.
#[inline]
fn product(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

fn divide_to_nearest(dividend: i128, divisor: i128) -> i128 {
    let away = (dividend % divisor).unsigned_abs() * 2 >= divisor.unsigned_abs();
    dividend / divisor + if away { dividend.signum() * divisor.signum() } else { 0 }
}

#[cold]
fn overflow() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value overflows numeric format")
}

impl Numeric {
    pub const ZERO: Numeric = Numeric(Repr::Small(Mantissa(0), 0));
    pub const ONE: Numeric = Numeric(Repr::Small(Mantissa(1), 0));
    pub const NAN: Numeric = Numeric(Repr::NaN);
    pub const INFINITY: Numeric = Numeric(Repr::Infinity);
    pub const NEGATIVE_INFINITY: Numeric = Numeric(Repr::NegativeInfinity);

    /// `mantissa / 10^scale`, printed with `scale` decimals, of which there may be 16,383.
    #[inline]
    pub fn from_scaled(mantissa: i128, scale: u32) -> Self {
        debug_assert!(scale <= MAX_SCALE as u32);
        match mantissa {
            i128::MIN => Self(Repr::Big(Arc::new(Decimal::new(mantissa, scale as i32)))),
            _ => Self(Repr::Small(Mantissa(mantissa), scale as u16)),
        }
    }

    /// The value times `10^scale`, if that is a whole number that fits. NaN and the infinities give `None`.
    #[inline]
    pub fn to_scaled(&self, scale: u32) -> Option<i128> {
        match self.small() {
            Some((mantissa, own)) if own <= scale => shift(mantissa, scale - own),
            _ => self.trimmed().small().and_then(|(mantissa, own)| shift(mantissa, scale.checked_sub(own)?)),
        }
    }

    /// The nearest double, which may be infinite.
    pub fn to_f64(&self) -> f64 {
        match self.small() {
            // Both operands are exact, so the one division rounds correctly.
            Some((mantissa, scale)) if mantissa.abs() < 1 << 53 && scale <= 22 => {
                mantissa as i64 as f64 / POWERS_OF_TEN[scale as usize] as f64
            }
            _ => fast_float2::parse(self.to_string()).unwrap_or(f64::NAN),
        }
    }

    /// The nearest whole number, if it fits.
    pub(crate) fn to_int(&self) -> Option<i64> {
        self.round(0, Rounding::Nearest).ok()?.to_scaled(0)?.try_into().ok()
    }

    /// The mantissa and the scale, if it is finite and fits.
    #[inline]
    pub fn small(&self) -> Option<(i128, u32)> {
        match self.0 {
            Repr::Small(Mantissa(mantissa), scale) => Some((mantissa, scale.into())),
            _ => None,
        }
    }

    /// `None` unless it is finite.
    pub(crate) fn decimal(&self) -> Option<Cow<'_, Decimal>> {
        match &self.0 {
            &Repr::Small(Mantissa(mantissa), scale) => Some(Cow::Owned(Decimal::new(mantissa, scale.into()))),
            Repr::Big(decimal) => Some(Cow::Borrowed(decimal)),
            _ => None,
        }
    }

    pub(crate) fn from_decimal(mut decimal: Decimal) -> Result<Self> {
        let near_limit = decimal.mantissa.bits() > 400_000 || decimal.scale < 0;
        if decimal.scale > MAX_SCALE || (near_limit && decimal.log10() > f64::from(MAX_WHOLE_DIGITS + 1)) {
            return Err(overflow());
        }
        if decimal.scale < 0 {
            decimal = if decimal.is_zero() { Decimal::new(0, 0) } else { decimal.rescale(0, Rounding::Nearest) };
        }
        let number = match i128::try_from(&decimal.mantissa) {
            Ok(mantissa) => Self::from_scaled(mantissa, decimal.scale as u32),
            Err(_) => Self(Repr::Big(Arc::new(decimal))),
        };
        if near_limit && number.magnitude() > MAX_WHOLE_DIGITS { Err(overflow()) } else { Ok(number) }
    }

    pub fn is_nan(&self) -> bool {
        matches!(self.0, Repr::NaN)
    }

    pub fn is_finite(&self) -> bool {
        matches!(self.0, Repr::Small(..) | Repr::Big(_))
    }

    pub(crate) fn is_zero(&self) -> bool {
        matches!(self.small(), Some((0, _)))
    }

    /// -1, 0 or 1. NaN gives 0.
    pub(crate) fn signum(&self) -> i32 {
        match &self.0 {
            &Repr::Small(Mantissa(mantissa), _) => mantissa.signum() as i32,
            Repr::Big(decimal) if decimal.mantissa.sign() == Sign::Minus => -1,
            Repr::NegativeInfinity => -1,
            Repr::Big(_) | Repr::Infinity => 1,
            Repr::NaN => 0,
        }
    }

    /// The digits shown after the point.
    pub fn scale(&self) -> i32 {
        match &self.0 {
            Repr::Small(_, scale) => (*scale).into(),
            Repr::Big(decimal) => decimal.scale,
            _ => 0,
        }
    }

    /// Lends the decimal digits of the mantissa's magnitude: `0` for zero, and for what is not finite.
    pub(crate) fn with_digits<T>(&self, read: impl FnOnce(&str) -> T) -> T {
        match &self.0 {
            &Repr::Small(Mantissa(mantissa), _) => match u64::try_from(mantissa.unsigned_abs()) {
                Ok(magnitude) => read(itoa::Buffer::new().format(magnitude)),
                Err(_) => read(itoa::Buffer::new().format(mantissa.unsigned_abs())),
            },
            Repr::Big(decimal) => read(&decimal.mantissa.magnitude().to_string()),
            _ => read("0"),
        }
    }

    /// The least `n` for which the magnitude is below `10^n`. It means nothing for zero.
    pub(crate) fn magnitude(&self) -> i32 {
        self.with_digits(str::len) as i32 - self.scale()
    }

    /// The place and the value of the first digit in base 10,000, by which PostgreSQL chooses a result's scale.
    fn leading_group(&self) -> (i32, u32) {
        if self.is_zero() {
            return (0, 0);
        }
        let exponent = self.magnitude() - 1;
        let group = |digits: &str| {
            let padded = digits.bytes().chain([b'0'; 3]).take(exponent.rem_euclid(4) as usize + 1);
            padded.fold(0, |group, digit| group * 10 + u32::from(digit - b'0'))
        };
        (exponent.div_euclid(4), self.with_digits(group))
    }

    /// The same value without trailing zeros after the point.
    pub(crate) fn trimmed(&self) -> Numeric {
        if self.is_zero() {
            return Self::ZERO;
        }
        let zeros = self.with_digits(|digits| digits.len() - digits.trim_end_matches('0').len()) as i32;
        self.round((self.scale() - zeros).max(0), Rounding::Nearest).unwrap_or_else(|_| self.clone())
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        if let Repr::Big(decimal) = &self.0 { 64 + decimal.mantissa.bits() as usize / 8 } else { 0 }
    }

    #[must_use]
    pub fn negate(&self) -> Numeric {
        Self(match &self.0 {
            &Repr::Small(Mantissa(mantissa), scale) => Repr::Small(Mantissa(-mantissa), scale),
            Repr::Big(decimal) => Repr::Big(Arc::new(Decimal::new(-&decimal.mantissa, decimal.scale))),
            Repr::NegativeInfinity => Repr::Infinity,
            Repr::Infinity => Repr::NegativeInfinity,
            Repr::NaN => Repr::NaN,
        })
    }

    pub(crate) fn abs(&self) -> Numeric {
        if self.signum() < 0 { self.negate() } else { self.clone() }
    }

    /// Both mantissas at the greater scale, and that scale.
    #[inline]
    fn align(&self, other: &Self) -> Option<(i128, i128, u32)> {
        let ((a, a_scale), (b, b_scale)) = (self.small()?, other.small()?);
        let scale = a_scale.max(b_scale);
        Some((shift(a, scale - a_scale)?, shift(b, scale - b_scale)?, scale))
    }

    /// A double that behaves as this number does when an operation involves NaN or an infinity.
    fn stand_in(&self) -> f64 {
        if self.is_finite() { self.signum().into() } else { self.to_f64() }
    }

    /// The inverse of [`Self::stand_in`], for a result that is zero or not finite.
    fn from_stand_in(value: f64) -> Self {
        match value {
            f64::INFINITY => Self::INFINITY,
            f64::NEG_INFINITY => Self::NEGATIVE_INFINITY,
            _ if value.is_nan() => Self::NAN,
            _ => Self::ZERO,
        }
    }

    #[inline]
    pub fn add(&self, other: &Self) -> Result<Numeric> {
        match self.align(other).and_then(|(a, b, scale)| Some((a.checked_add(b)?, scale))) {
            Some((sum, scale)) => Ok(Self::from_scaled(sum, scale)),
            None => self.add_slowly(other),
        }
    }

    #[inline]
    pub(crate) fn add_in_place(&mut self, other: &Self) -> Result<()> {
        if let (Repr::Small(total, scale), &Repr::Small(Mantissa(addend), other_scale)) = (&mut self.0, &other.0)
            && *scale == other_scale
            && let Some(sum) = { total.0 }.checked_add(addend).filter(|&sum| sum != i128::MIN)
        {
            *total = Mantissa(sum);
            return Ok(());
        }
        self.add(other).map(|sum| *self = sum)
    }

    fn add_slowly(&self, other: &Self) -> Result<Numeric> {
        match (self.decimal(), other.decimal()) {
            (Some(a), Some(b)) => Self::from_decimal(a.add(&b)),
            _ => Ok(Self::from_stand_in(self.stand_in() + other.stand_in())),
        }
    }

    pub fn subtract(&self, other: &Self) -> Result<Numeric> {
        self.add(&other.negate())
    }

    pub fn multiply(&self, other: &Self) -> Result<Numeric> {
        if let (Some((a, a_scale)), Some((b, b_scale))) = (self.small(), other.small())
            && let Some(mantissa) = product(a, b)
            && a_scale + b_scale <= MAX_SCALE as u32
        {
            return Ok(Self::from_scaled(mantissa, a_scale + b_scale));
        }
        match (self.decimal(), other.decimal()) {
            (Some(a), Some(b)) => {
                let exact = a.multiply(&b);
                Self::from_decimal(exact.rescale(exact.scale.min(MAX_SCALE), Rounding::Nearest))
            }
            _ => Ok(Self::from_stand_in(self.stand_in() * other.stand_in())),
        }
    }

    pub fn divide(&self, divisor: &Self) -> Result<Numeric> {
        self.divide_at(divisor, self.quotient_scale(divisor), Rounding::Nearest)
    }

    pub(crate) fn quotient_scale(&self, divisor: &Self) -> i32 {
        let ((weight, first), (divisor_weight, divisor_first)) = (self.leading_group(), divisor.leading_group());
        let weight = weight - divisor_weight - i32::from(first <= divisor_first);
        inexact_scale(weight * 4, self.scale().max(divisor.scale()))
    }

    pub(crate) fn divide_at(&self, divisor: &Self, scale: i32, rounding: Rounding) -> Result<Numeric> {
        if divisor.is_zero() && !self.is_nan() {
            return Err(division_by_zero());
        }
        if let (Some((a, a_scale)), Some((b, b_scale))) = (self.small(), divisor.small())
            && rounding == Rounding::Nearest
            && let Some(a) = (scale as u32 + b_scale).checked_sub(a_scale).and_then(|digits| shift(a, digits))
        {
            return Ok(Self::from_scaled(divide_to_nearest(a, b), scale as u32));
        }
        match (self.decimal(), divisor.decimal()) {
            (Some(a), Some(b)) => Self::from_decimal(a.divide(&b, scale, rounding)),
            _ => Ok(Self::from_stand_in(self.stand_in() / divisor.stand_in())),
        }
    }

    pub(crate) fn remainder(&self, divisor: &Self) -> Result<Numeric> {
        if divisor.is_zero() && !self.is_nan() {
            return Err(division_by_zero());
        }
        if let Some((a, b, scale)) = self.align(divisor) {
            return Ok(Self::from_scaled(a % b, scale));
        }
        match (self.decimal(), divisor.decimal()) {
            (Some(a), Some(b)) => {
                let (a, b, scale) = a.align(&b);
                Self::from_decimal(Decimal::new(a % b, scale))
            }
            (Some(_), None) if !divisor.is_nan() => Ok(self.clone()),
            _ => Ok(Self::NAN),
        }
    }

    /// Rounds to `scale` decimals, or if that is negative to a multiple of a power of ten.
    pub(crate) fn round(&self, scale: i32, rounding: Rounding) -> Result<Numeric> {
        let scale = scale.clamp(-MAX_WHOLE_DIGITS - 1, MAX_SCALE);
        if let (Some((mantissa, own)), Ok(scale)) = (self.small(), u32::try_from(scale)) {
            let rounded = match scale.checked_sub(own) {
                Some(more) => shift(mantissa, more),
                None if rounding == Rounding::Nearest => {
                    POWERS_OF_TEN.get((own - scale) as usize).map(|&unit| divide_to_nearest(mantissa, unit))
                }
                None => None,
            };
            if let Some(rounded) = rounded {
                return Ok(Self::from_scaled(rounded, scale));
            }
        }
        self.decimal().map_or_else(|| Ok(self.clone()), |decimal| Self::from_decimal(decimal.rescale(scale, rounding)))
    }

    /// Rounds to the scale of `numeric(precision, scale)`, and checks the precision.
    pub(crate) fn fit(&self, precision: u32, scale: i32) -> Result<Numeric> {
        let rounded = self.round(scale, Rounding::Nearest)?;
        let whole_digits = precision as i32 - scale;
        let fits = match (rounded.small(), POWERS_OF_TEN.get(precision as usize)) {
            (Some((mantissa, _)), Some(&limit)) if scale >= 0 => mantissa.abs() < limit,
            _ => self.is_nan() || rounded.is_zero() || (self.is_finite() && rounded.magnitude() <= whole_digits),
        };
        if fits {
            return Ok(rounded);
        }
        let rule = match whole_digits {
            _ if !self.is_finite() => "cannot hold an infinite value".to_owned(),
            0 => "must round to an absolute value less than 1".to_owned(),
            _ => format!("must round to an absolute value less than 10^{whole_digits}"),
        };
        Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow")
            .detail(format!("A field with precision {precision}, scale {scale} {rule}.")))
    }

    /// Orders the finite numbers as one, between the infinities, and NaN last.
    fn rank(&self) -> u8 {
        match self.0 {
            Repr::NegativeInfinity => 0,
            Repr::Small(..) | Repr::Big(_) => 1,
            Repr::Infinity => 2,
            Repr::NaN => 3,
        }
    }
}

/// The scale for an inexact result of about `10^weight`, from operands of scale `least`.
fn inexact_scale(weight: i32, least: i32) -> i32 {
    (MIN_SIGNIFICANT_DIGITS - weight).max(least).clamp(0, MAX_INEXACT_SCALE)
}

impl Default for Numeric {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<i64> for Numeric {
    #[inline]
    fn from(value: i64) -> Self {
        Self::from_scaled(value.into(), 0)
    }
}

impl Ord for Numeric {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if let Some((a, b, _)) = self.align(other) {
            return a.cmp(&b);
        }
        match (self.decimal(), other.decimal()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Numeric {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Numeric {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Numeric {}

impl Hash for Numeric {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_i32(self.signum());
        if self.is_finite() && !self.is_zero() {
            self.with_digits(|digits| {
                state.write_i32(digits.len() as i32 - self.scale());
                state.write(digits.trim_end_matches('0').as_bytes());
            });
        }
    }
}
