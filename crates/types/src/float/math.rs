//! Mathematical functions of `double precision`.

use std::f64::consts::PI;

use spatedb_error::Result;

use super::{checked, overflow, to_int};
use crate::errors::bail;
use crate::numeric::{check_bucket_count, check_logarithm, complex_power, negative_root, zero_to_negative_power};
use crate::{Args, Builder, Type, Value, integer};

const RADIANS_PER_DEGREE: f64 = PI / 180.0;

pub fn declare(b: &mut Builder) {
    let mut unary = |names: &[&str], body: fn(&Args) -> Result<Value>| {
        for name in names {
            b.function(&format!("{name}(float8) -> float8"), body);
        }
    };
    unary(&["round", "dround"], |a| Ok(a.float(0).round_ties_even().into()));
    unary(&["trunc", "dtrunc"], |a| Ok(a.float(0).trunc().into()));
    unary(&["ceil", "ceiling"], |a| Ok(a.float(0).ceil().into()));
    unary(&["floor"], |a| Ok(a.float(0).floor().into()));
    unary(&["sign"], |a| Ok(f64::from(i8::from(a.float(0) > 0.0) - i8::from(a.float(0) < 0.0)).into()));
    unary(&["sqrt"], square_root);
    unary(&["cbrt"], |a| Ok(a.float(0).cbrt().into()));
    unary(&["exp", "dexp"], |a| checked(a.float(0).exp(), &[a.float(0)]));
    unary(&["ln", "dlog1"], |a| logarithm(a.float(0), f64::ln));
    unary(&["log", "log10", "dlog10"], |a| logarithm(a.float(0), f64::log10));
    unary(&["degrees"], |a| checked(a.float(0) / RADIANS_PER_DEGREE, &[a.float(0)]));
    unary(&["radians"], |a| checked(a.float(0) * RADIANS_PER_DEGREE, &[a.float(0)]));
    unary(&["sin"], |a| Ok(finite(a)?.sin().into()));
    unary(&["cos"], |a| Ok(finite(a)?.cos().into()));
    unary(&["tan"], |a| Ok(finite(a)?.tan().into()));
    unary(&["cot"], |a| Ok(finite(a)?.tan().recip().into()));
    unary(&["asin"], |a| Ok(within(a, -1.0, 1.0)?.asin().into()));
    unary(&["acos"], |a| Ok(within(a, -1.0, 1.0)?.acos().into()));
    unary(&["atan"], |a| Ok(a.float(0).atan().into()));
    unary(&["sind"], |a| Ok(sine_and_cosine(finite(a)?).0.into()));
    unary(&["cosd"], |a| Ok(sine_and_cosine(finite(a)?).1.into()));
    unary(&["tand"], |a| finite(a).map(sine_and_cosine).map(|(sine, cosine)| (sine / cosine + 0.0).into()));
    unary(&["cotd"], |a| finite(a).map(sine_and_cosine).map(|(sine, cosine)| (cosine / sine + 0.0).into()));
    unary(&["asind"], |a| within(a, -1.0, 1.0).map(|x| arcsine_degrees(x.abs()).copysign(x).into()));
    unary(&["acosd"], |a| Ok(arccosine_degrees(within(a, -1.0, 1.0)?).into()));
    unary(&["atand"], |a| Ok((a.float(0).atan() / 1f64.atan() * 45.0).into()));
    unary(&["sinh"], |a| Ok(a.float(0).sinh().into()));
    unary(&["cosh"], |a| Ok(a.float(0).cosh().into()));
    unary(&["tanh"], |a| Ok(a.float(0).tanh().into()));
    unary(&["asinh"], |a| Ok(libm::asinh(a.float(0)).into()));
    unary(&["acosh"], |a| Ok(libm::acosh(within(a, 1.0, f64::INFINITY)?).into()));
    unary(&["atanh"], |a| Ok(libm::atanh(within(a, -1.0, 1.0)?).into()));
    unary(&["erf"], |a| Ok(libm::erf(a.float(0)).into()));
    unary(&["erfc"], |a| Ok(libm::erfc(a.float(0)).into()));
    unary(&["gamma"], gamma);
    unary(&["lgamma"], |a| match libm::lgamma(a.float(0)) {
        result if result.is_infinite() && a.float(0).is_finite() => Err(overflow()),
        result => Ok(result.into()),
    });
    b.function("dsqrt(float8) -> float8", square_root).operator("|/");
    b.function("dcbrt(float8) -> float8", |a| Ok(a.float(0).cbrt().into())).operator("||/");
    b.function("dpow(float8, float8) -> float8", power).operator("^");
    b.function("pow(float8, float8) -> float8", power);
    b.function("power(float8, float8) -> float8", power);
    b.function("pi() -> float8", |_| Ok(PI.into()));
    b.function("atan2(float8, float8) -> float8", |a| Ok(a.float(0).atan2(a.float(1)).into()));
    b.function("atan2d(float8, float8) -> float8", |a| Ok((a.float(0).atan2(a.float(1)) / 1f64.atan() * 45.0).into()));
    b.function("width_bucket(float8, float8, float8, int4) -> int4", width_bucket);
}

/// The argument, which must be NaN or between the bounds.
fn within(a: &Args, low: f64, high: f64) -> Result<f64> {
    let x = a.float(0);
    if x < low || x > high {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "input is out of range");
    }
    Ok(x)
}

fn finite(a: &Args) -> Result<f64> {
    within(a, f64::MIN, f64::MAX)
}

fn square_root(a: &Args) -> Result<Value> {
    if a.float(0) < 0.0 { Err(negative_root()) } else { Ok(a.float(0).sqrt().into()) }
}

fn logarithm(x: f64, function: fn(f64) -> f64) -> Result<Value> {
    check_logarithm(x.partial_cmp(&0.0))?;
    Ok(function(x).into())
}

fn power(a: &Args) -> Result<Value> {
    let (x, y) = (a.float(0), a.float(1));
    if x == 0.0 && y < 0.0 {
        return Err(zero_to_negative_power());
    }
    if x < 0.0 && !y.is_nan() && y.floor() != y {
        return Err(complex_power());
    }
    checked(x.powf(y), &[x, y])
}

fn gamma(a: &Args) -> Result<Value> {
    let (x, result) = (a.float(0), libm::tgamma(a.float(0)));
    if !result.is_finite() && !x.is_nan() && x != f64::INFINITY {
        return Err(overflow());
    }
    checked(result, &[x])
}

/// Of an angle in degrees, scaled so as to be exact at the multiples of 30 that have exact answers.
fn sine_and_cosine(degrees: f64) -> (f64, f64) {
    let sine_to_30 = |x: f64| (x * RADIANS_PER_DEGREE).sin() / (30.0 * RADIANS_PER_DEGREE).sin() / 2.0;
    let cosine_to_60 =
        |x: f64| 1.0 - (1.0 - (x * RADIANS_PER_DEGREE).cos()) / (1.0 - (60.0 * RADIANS_PER_DEGREE).cos()) / 2.0;
    let (mut x, mut sine_sign, mut cosine_sign) = (degrees % 360.0, 1.0, 1.0);
    if x < 0.0 {
        (x, sine_sign) = (-x, -sine_sign);
    }
    if x > 180.0 {
        (x, sine_sign) = (360.0 - x, -sine_sign);
    }
    if x > 90.0 {
        (x, cosine_sign) = (180.0 - x, -1.0);
    }
    let sine = if x <= 30.0 { sine_to_30(x) } else { cosine_to_60(90.0 - x) };
    let cosine = if x <= 60.0 { cosine_to_60(x) } else { sine_to_30(90.0 - x) };
    (sine_sign * sine, cosine_sign * cosine)
}

/// For `x` from 0 to 1.
fn arcsine_degrees(x: f64) -> f64 {
    if x <= 0.5 { x.asin() / 0.5f64.asin() * 30.0 } else { 90.0 - x.acos() / 0.5f64.acos() * 60.0 }
}

fn arccosine_degrees(x: f64) -> f64 {
    if x > 0.5 { x.acos() / 0.5f64.acos() * 60.0 } else { 90.0 - arcsine_degrees(x.abs()).copysign(x) }
}

fn width_bucket(a: &Args) -> Result<Value> {
    let (x, low, high, count) = (a.float(0), a.float(1), a.float(2), a.int(3));
    check_bucket_count(
        count,
        [x, low, high].iter().any(|x| x.is_nan()),
        low.is_finite() && high.is_finite(),
        low == high,
    )?;
    let (x, low, high) = if low < high { (x, low, high) } else { (-x, -low, -high) };
    let bucket = if x < low {
        Some(0)
    } else if x >= high {
        Some(count + 1)
    } else {
        let share = if (high - low).is_finite() {
            (x - low) / (high - low)
        } else {
            (x / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)
        };
        to_int(count as f64 * share).map(|bucket| bucket.min(count - 1) + 1)
    };
    integer::fit(bucket, Type::INT4)
}
