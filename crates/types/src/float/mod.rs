//! `real` and `double precision`: their text forms, arithmetic and casts.

mod digits;
mod math;

use spatedb_error::{Error, Result};

use self::digits::Digits;
use crate::errors::{bail, division_by_zero, error, invalid_syntax};
use crate::scan::{self, Append};
use crate::{Args, Builder, CastContext, Kind, Type, Value, integer};

pub fn parse(text: &str, ty: Type) -> Result<f64> {
    let number = scan::trim(text);
    let parsed = match ty.kind() {
        Kind::Float4 => fast_float2::parse::<f32, _>(number).map(f64::from),
        _ => fast_float2::parse::<f64, _>(number),
    };
    let value = parsed.map_err(|_| invalid_syntax(ty, text))?;
    let mantissa = || number.bytes().take_while(|byte| !byte.is_ascii_alphabetic());
    if (value.is_infinite() || value == 0.0) && mantissa().any(|byte| matches!(byte, b'1'..=b'9')) {
        bail!(NUMERIC_VALUE_OUT_OF_RANGE, "\"{number}\" is out of range for type {ty}");
    }
    Ok(value)
}

/// The decimal digits that a type is sure to keep.
pub fn sure_digits(kind: Kind) -> i32 {
    if kind == Kind::Float4 { 6 } else { 15 }
}

/// With `extra_digits` above zero, the shortest text that reads back exactly; otherwise like C's `%g`.
pub fn write(value: f64, kind: Kind, extra_digits: i32, out: &mut Vec<u8>) {
    if !value.is_finite() {
        return out.text(match value {
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            _ => "NaN",
        });
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let (value, digits) = (value.abs(), sure_digits(kind));
    match kind {
        _ if value == 0.0 => out.push(b'0'),
        _ if extra_digits <= 0 => {
            let digits = (digits + extra_digits).max(1);
            Digits::rounded(value, digits as usize).write(digits, out);
        }
        _ => Digits::shortest(value, kind).write(digits, out),
    }
}

#[cold]
pub fn overflow() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow")
}

#[cold]
fn underflow() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: underflow")
}

/// Rounds to the precision of `ty`. Doing so after a double operation gives the single operation's exact result.
#[inline]
fn narrow(value: f64, ty: Type) -> f64 {
    if ty.kind() == Kind::Float4 { (value as f32).into() } else { value }
}

#[inline]
pub fn add(x: f64, y: f64, ty: Type) -> Result<f64> {
    let sum = narrow(x + y, ty);
    if sum.is_infinite() && x.is_finite() && y.is_finite() { Err(overflow()) } else { Ok(sum) }
}

/// Refuses an infinity or a zero that came of operands which were neither.
#[inline]
fn checked(result: f64, operands: &[f64]) -> Result<Value> {
    if (result.is_infinite() || result == 0.0) && operands.iter().all(|x| x.is_finite() && *x != 0.0) {
        return Err(if result == 0.0 { underflow() } else { overflow() });
    }
    Ok(Value::Float(result))
}

fn multiply(a: &Args) -> Result<Value> {
    let (x, y) = (a.float(0), a.float(1));
    checked(narrow(x * y, a.result), &[x, y])
}

fn divide(a: &Args) -> Result<Value> {
    let (x, y) = (a.float(0), a.float(1));
    if y == 0.0 && !x.is_nan() {
        return Err(division_by_zero());
    }
    checked(narrow(x / y, a.result), &[x, y])
}

/// `None` if it is beyond 64 bits, or NaN.
pub fn to_int(whole: f64) -> Option<i64> {
    (whole >= i64::MIN as f64 && whole < -(i64::MIN as f64)).then_some(whole as i64)
}

fn from_int(a: &Args) -> Result<Value> {
    Ok(if a.result.kind() == Kind::Float4 { (a.int(0) as f32).into() } else { (a.int(0) as f64).into() })
}

/// The start of the names of PostgreSQL's functions on two floats, and their widths.
pub const PAIRS: [(&str, u8, u8); 4] = [("float4", 4, 4), ("float8", 8, 8), ("float48", 4, 8), ("float84", 8, 4)];

pub fn declare(b: &mut Builder) {
    for (prefix, left, right) in PAIRS {
        let named = |name: &str| format!("{prefix}{name}(float{left}, float{right}) -> float{}", left.max(right));
        b.function(&named("pl"), |a| Ok(add(a.float(0), a.float(1), a.result)?.into())).operator("+");
        b.function(&named("mi"), |a| Ok(add(a.float(0), -a.float(1), a.result)?.into())).operator("-");
        b.function(&named("mul"), multiply).operator("*");
        b.function(&named("div"), divide).operator("/");
    }
    for t in ["float4", "float8"] {
        b.function(&format!("{t}um({t}) -> {t}"), |a| Ok((-a.float(0)).into())).operator("-");
        b.function(&format!("{t}up({t}) -> {t}"), |a| Ok(a[0].clone())).operator("+");
        b.function(&format!("{t}abs({t}) -> {t}"), |a| Ok(a.float(0).abs().into())).operator("@");
        b.function(&format!("abs({t}) -> {t}"), |a| Ok(a.float(0).abs().into()));
        for width in integer::WIDTHS {
            b.function(&format!("{t}(int{width}) -> {t}"), from_int).cast(CastContext::Implicit);
            b.function(&format!("int{width}({t}) -> int{width}"), |a| {
                integer::fit(to_int(a.float(0).round_ties_even()), a.result)
            })
            .cast(CastContext::Assignment);
        }
    }
    b.function("float8(float4) -> float8", |a| Ok(a[0].clone())).cast(CastContext::Implicit);
    b.function("float4(float8) -> float4", |a| checked(narrow(a.float(0), a.result), &[a.float(0)]))
        .cast(CastContext::Assignment);
    math::declare(b);
}
