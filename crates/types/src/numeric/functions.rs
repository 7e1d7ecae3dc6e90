//! The operators, casts and functions of `numeric`.

use num_bigint::BigInt;
use spatedb_error::Result;

use super::{Decimal, Numeric, Rounding, overflow};
use crate::errors::{bail, error};
use crate::{Args, Builder, CastContext, Kind, Rows, Type, Value, float, integer};

pub fn declare(b: &mut Builder) {
    let binary = |name: &str| format!("{name}(numeric, numeric) -> numeric");
    let unary = |name: &str| format!("{name}(numeric) -> numeric");
    let remainder = |a: &Args| Ok(a.numeric(0).remainder(a.numeric(1))?.into());
    let power = |a: &Args| Ok(a.numeric(0).power(a.numeric(1))?.into());
    b.function(&binary("numeric_add"), |a| Ok(a.numeric(0).add(a.numeric(1))?.into())).operator("+");
    b.function(&binary("numeric_sub"), |a| Ok(a.numeric(0).subtract(a.numeric(1))?.into())).operator("-");
    b.function(&binary("numeric_mul"), |a| Ok(a.numeric(0).multiply(a.numeric(1))?.into())).operator("*");
    b.function(&binary("numeric_div"), |a| Ok(a.numeric(0).divide(a.numeric(1))?.into())).operator("/");
    b.function(&binary("numeric_mod"), remainder).operator("%");
    b.function(&binary("numeric_power"), power).operator("^");
    b.function(&unary("numeric_uminus"), |a| Ok(a.numeric(0).negate().into())).operator("-");
    b.function(&unary("numeric_uplus"), |a| Ok(a[0].clone())).operator("+");
    b.function(&unary("numeric_abs"), |a| Ok(a.numeric(0).abs().into())).operator("@");
    b.function(&binary("mod"), remainder);
    b.function(&binary("pow"), power);
    b.function(&binary("power"), power);
    b.function(&binary("div"), |a| Ok(a.numeric(0).divide_at(a.numeric(1), 0, Rounding::TowardZero)?.into()));
    b.function(&binary("log"), |a| Ok(a.numeric(1).log(a.numeric(0))?.into()));
    b.function(&binary("gcd"), |a| Ok(gcd(a.numeric(0), a.numeric(1))?.into()));
    b.function(&binary("lcm"), lcm);
    b.function(&unary("abs"), |a| Ok(a.numeric(0).abs().into()));
    b.function(&unary("sign"), |a| {
        Ok(if a.numeric(0).is_nan() { Numeric::NAN } else { i64::from(a.numeric(0).signum()).into() }.into())
    });
    b.function(&unary("numeric_inc"), |a| Ok(a.numeric(0).add(&Numeric::ONE)?.into()));
    b.function(&unary("sqrt"), |a| Ok(a.numeric(0).sqrt()?.into()));
    b.function(&unary("exp"), |a| Ok(a.numeric(0).exp()?.into()));
    b.function(&unary("ln"), |a| Ok(a.numeric(0).ln()?.into()));
    for name in ["log", "log10"] {
        b.function(&unary(name), |a| Ok(a.numeric(0).log(&10.into())?.into()));
    }
    for parameters in ["numeric", "numeric, int4"] {
        b.function(&format!("round({parameters}) -> numeric"), |a| round(a, Rounding::Nearest));
        b.function(&format!("trunc({parameters}) -> numeric"), |a| round(a, Rounding::TowardZero));
    }
    b.function(&unary("ceil"), |a| round(a, Rounding::Up));
    b.function(&unary("ceiling"), |a| round(a, Rounding::Up));
    b.function(&unary("floor"), |a| round(a, Rounding::Down));
    b.function(&unary("trim_scale"), |a| Ok(a.numeric(0).trimmed().into()));
    b.function("scale(numeric) -> int4", |a| Ok(scale(a.numeric(0))));
    b.function("min_scale(numeric) -> int4", |a| Ok(scale(&a.numeric(0).trimmed())));
    b.function("factorial(int8) -> numeric", factorial);
    b.function("width_bucket(numeric, numeric, numeric, int4) -> int4", width_bucket);
    b.set_function("generate_series(numeric, numeric) -> setof numeric", series);
    b.set_function("generate_series(numeric, numeric, numeric) -> setof numeric", series);
    declare_casts(b);
}

fn declare_casts(b: &mut Builder) {
    for t in ["int2", "int4", "int8"] {
        b.function(&format!("numeric({t}) -> numeric"), |a| Ok(Numeric::from(a.int(0)).into()))
            .cast(CastContext::Implicit);
        b.function(&format!("{t}(numeric) -> {t}"), |a| a.numeric(0).cast_to_int(a.result))
            .cast(CastContext::Assignment);
    }
    for t in ["float4", "float8"] {
        b.function(&format!("{t}(numeric) -> {t}"), |a| a.numeric(0).cast_to_float(a.result))
            .cast(CastContext::Implicit);
        b.function(&format!("numeric({t}) -> numeric"), |a| {
            Ok(Numeric::from_f64(a.float(0), float::sure_digits(a.types[0].kind()))?.into())
        })
        .cast(CastContext::Assignment);
    }
}

impl Numeric {
    pub(crate) fn cast_to_int(&self, ty: Type) -> Result<Value> {
        if !self.is_finite() {
            bail!(FEATURE_NOT_SUPPORTED, "cannot convert {} to {ty}", if self.is_nan() { "NaN" } else { "infinity" });
        }
        integer::fit(self.to_int(), ty)
    }

    pub(crate) fn cast_to_float(&self, ty: Type) -> Result<Value> {
        match self.small() {
            Some((_, 0..=22)) if ty.kind() == Kind::Float8 => Ok(self.to_f64().into()),
            _ => float::parse(&self.to_string(), ty).map(Value::Float),
        }
    }
}

fn round(a: &Args, rounding: Rounding) -> Result<Value> {
    Ok(a.numeric(0).round(a.get(1).and_then(Value::as_int).unwrap_or(0) as i32, rounding)?.into())
}

fn scale(number: &Numeric) -> Value {
    number.is_finite().then(|| number.scale()).into()
}

fn gcd(x: &Numeric, y: &Numeric) -> Result<Numeric> {
    let (Some(x), Some(y)) = (x.decimal(), y.decimal()) else { return Ok(Numeric::NAN) };
    let (mut x, mut y, scale) = x.align(&y);
    while y != BigInt::ZERO {
        x %= &y;
        std::mem::swap(&mut x, &mut y);
    }
    Ok(Numeric::from_decimal(Decimal::new(x, scale))?.abs())
}

fn lcm(a: &Args) -> Result<Value> {
    let (x, y) = (a.numeric(0), a.numeric(1));
    let divisor = gcd(x, y)?;
    if divisor.is_zero() {
        return Ok(divisor.into());
    }
    let multiple = x.divide_at(&divisor, 0, Rounding::TowardZero)?.multiply(y)?;
    Ok(multiple.abs().round(divisor.scale(), Rounding::Nearest)?.into())
}

fn factorial(a: &Args) -> Result<Value> {
    match a.int(0) {
        ..0 => bail!(NUMERIC_VALUE_OUT_OF_RANGE, "factorial of a negative number is undefined"),
        32178.. => Err(overflow()),
        n => Ok(Numeric::from_decimal(Decimal::new((1..=n).product::<BigInt>(), 0))?.into()),
    }
}

/// Checks the arguments of `width_bucket`, given what is true of them.
pub fn check_bucket_count(count: i64, any_nan: bool, finite_bounds: bool, equal_bounds: bool) -> Result<()> {
    let faults = [
        (count <= 0, "count must be greater than zero"),
        (any_nan, "operand, lower bound, and upper bound cannot be NaN"),
        (!finite_bounds, "lower and upper bounds must be finite"),
        (equal_bounds, "lower bound cannot equal upper bound"),
    ];
    let fault = faults.iter().find(|(found, _)| *found);
    fault.map_or(Ok(()), |(_, message)| Err(error!(INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION, "{message}")))
}

fn width_bucket(a: &Args) -> Result<Value> {
    let (x, low, high, count) = (a.numeric(0), a.numeric(1), a.numeric(2), a.int(3));
    let any_nan = [x, low, high].iter().any(|x| x.is_nan());
    check_bucket_count(count, any_nan, low.is_finite() && high.is_finite(), low == high)?;
    let direction = low.cmp(high);
    let bucket = if x.cmp(low) == direction {
        Some(0)
    } else if x.cmp(high) != direction {
        Some(count + 1)
    } else {
        let scaled = x.subtract(low)?.multiply(&count.into())?;
        scaled.divide_at(&high.subtract(low)?, 0, Rounding::TowardZero)?.to_int().map(|bucket| bucket + 1)
    };
    integer::fit(bucket, Type::INT4)
}

fn series(a: &Args) -> Result<Rows> {
    let (stop, step) = (a.numeric(1).clone(), a.get(2).and_then(Value::as_numeric).cloned().unwrap_or(Numeric::ONE));
    for (number, name) in [(a.numeric(0), "start value"), (&stop, "stop value"), (&step, "step size")] {
        if !number.is_finite() {
            bail!(INVALID_PARAMETER_VALUE, "{name} cannot be {}", if number.is_nan() { "NaN" } else { "infinity" });
        }
    }
    if step.is_zero() {
        bail!(INVALID_PARAMETER_VALUE, "step size cannot equal zero");
    }
    let beyond = step.cmp(&Numeric::ZERO);
    let all = std::iter::successors(Some(a.numeric(0).clone()), move |current| current.add(&step).ok());
    Ok(Box::new(all.take_while(move |number| number.cmp(&stop) != beyond).map(|number| Ok(number.into()))))
}
