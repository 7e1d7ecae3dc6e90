//! `smallint`, `integer` and `bigint`. All are computed in 64 bits, and then checked against the result's type.

use spatedb_error::Result;

use crate::errors::{bail, division_by_zero, invalid_syntax, out_of_range};
use crate::{Args, Builder, CastContext, Kind, Rows, Type, Value, scan};

/// The widths in bytes, which end the types' names.
pub const WIDTHS: [u8; 3] = [2, 4, 8];

#[inline]
fn fits(value: i64, ty: Type) -> bool {
    match ty.kind() {
        Kind::Int2 => i16::try_from(value).is_ok(),
        Kind::Int4 => i32::try_from(value).is_ok(),
        _ => true,
    }
}

/// Makes a value of `ty` from the result of a checked operation.
#[inline]
pub fn fit(value: Option<i64>, ty: Type) -> Result<Value> {
    match value {
        Some(value) if fits(value, ty) => Ok(Value::Int(value)),
        _ => Err(out_of_range(ty.base())),
    }
}

pub fn parse(text: &str, ty: Type) -> Result<i64> {
    let value = match crate::fast::int(text.as_bytes()) {
        Some(value) => Some(value),
        None => parse_any_spelling(text, ty)?,
    };
    match value {
        Some(value) if fits(value, ty) => Ok(value),
        _ => bail!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{text}\" is out of range for type {ty}"),
    }
}

/// The value of an integer type's usual text, which is the same in every encoding. `None` for anything else.
#[inline]
pub fn read_plain_integer(bytes: &[u8], ty: Type) -> Option<Value> {
    if !matches!(ty.kind(), Kind::Int2 | Kind::Int4 | Kind::Int8) || ty.is_domain() {
        return None;
    }
    crate::fast::int(bytes).filter(|&value| fits(value, ty)).map(Value::Int)
}

/// `None` if it is beyond 64 bits.
pub fn parse_any_spelling(text: &str, ty: Type) -> Result<Option<i64>> {
    let (negative, rest) = scan::split_sign(scan::trim(text));
    let (radix, digits) = scan::split_radix(rest);
    if !scan::is_grouped_digits(digits, radix) {
        return Err(invalid_syntax(ty, text));
    }
    let mut digits = digits.chars().filter_map(|c| c.to_digit(radix));
    let magnitude = digits.try_fold(0u64, |sum, digit| sum.checked_mul(radix.into())?.checked_add(digit.into()));
    Ok(magnitude.map(i128::from).and_then(|magnitude| if negative { -magnitude } else { magnitude }.try_into().ok()))
}

/// The start of the names of PostgreSQL's functions on two integers: `int4`, `int48`.
pub fn pair_prefix(left: u8, right: u8) -> String {
    if left == right { format!("int{left}") } else { format!("int{left}{right}") }
}

pub fn declare(b: &mut Builder) {
    for left in WIDTHS {
        for right in WIDTHS {
            declare_pair(b, left, right);
        }
        declare_width(b, &format!("int{left}"));
    }
    for t in ["int4", "int8"] {
        b.function(&format!("gcd({t}, {t}) -> {t}"), |a| fit(gcd(a.int(0), a.int(1)).try_into().ok(), a.result));
        b.function(&format!("lcm({t}, {t}) -> {t}"), lcm);
        b.function(&format!("to_hex({t}) -> text"), |a| Ok(format!("{:x}", bits(a)).into()));
        b.function(&format!("to_oct({t}) -> text"), |a| Ok(format!("{:o}", bits(a)).into()));
        b.function(&format!("to_bin({t}) -> text"), |a| Ok(format!("{:b}", bits(a)).into()));
        b.function(&format!("{t}inc({t}) -> {t}"), |a| fit(a.int(0).checked_add(1), a.result));
        b.set_function(&format!("generate_series({t}, {t}) -> setof {t}"), series);
        b.set_function(&format!("generate_series({t}, {t}, {t}) -> setof {t}"), series);
    }
}

fn declare_pair(b: &mut Builder, left: u8, right: u8) {
    let prefix = pair_prefix(left, right);
    let named = |name: &str| format!("{prefix}{name}(int{left}, int{right}) -> int{}", left.max(right));
    b.function(&named("pl"), |a| fit(a.int(0).checked_add(a.int(1)), a.result)).operator("+");
    b.function(&named("mi"), |a| fit(a.int(0).checked_sub(a.int(1)), a.result)).operator("-");
    b.function(&named("mul"), |a| fit(a.int(0).checked_mul(a.int(1)), a.result)).operator("*");
    b.function(&named("div"), |a| fit(a.int(0).checked_div(divisor(a)?), a.result)).operator("/");
    if left != right {
        let context = if left < right { CastContext::Implicit } else { CastContext::Assignment };
        b.function(&format!("int{right}(int{left}) -> int{right}"), |a| fit(Some(a.int(0)), a.result)).cast(context);
    }
}

fn declare_width(b: &mut Builder, t: &str) {
    let unary = |name: &str| format!("{t}{name}({t}) -> {t}");
    let binary = |name: &str| format!("{t}{name}({t}, {t}) -> {t}");
    let remainder = |a: &Args| Ok(a.int(0).wrapping_rem(divisor(a)?).into());
    let absolute = |a: &Args| fit(a.int(0).checked_abs(), a.result);
    b.function(&binary("mod"), remainder).operator("%");
    b.function(&format!("mod({t}, {t}) -> {t}"), remainder);
    b.function(&unary("abs"), absolute).operator("@");
    b.function(&format!("abs({t}) -> {t}"), absolute);
    b.function(&unary("um"), |a| fit(a.int(0).checked_neg(), a.result)).operator("-");
    b.function(&unary("up"), |a| Ok(a[0].clone())).operator("+");
    b.function(&unary("not"), |a| Ok((!a.int(0)).into())).operator("~");
    b.function(&binary("and"), |a| Ok((a.int(0) & a.int(1)).into())).operator("&");
    b.function(&binary("or"), |a| Ok((a.int(0) | a.int(1)).into())).operator("|");
    b.function(&binary("xor"), |a| Ok((a.int(0) ^ a.int(1)).into())).operator("#");
    b.function(&format!("{t}shl({t}, int4) -> {t}"), |a| Ok(wrap(a.int(0) << shift(a), a.result))).operator("<<");
    b.function(&format!("{t}shr({t}, int4) -> {t}"), |a| Ok((a.int(0) >> shift(a)).into())).operator(">>");
}

#[inline]
fn divisor(a: &Args) -> Result<i64> {
    match a.int(1) {
        0 => Err(division_by_zero()),
        divisor => Ok(divisor),
    }
}

/// PostgreSQL leaves the count to the processor, which keeps only its low bits.
fn shift(a: &Args) -> i64 {
    a.int(1) & if a.result.kind() == Kind::Int8 { 63 } else { 31 }
}

/// Keeps the low bits that `ty` has room for.
pub fn wrap(value: i64, ty: Type) -> Value {
    match ty.kind() {
        Kind::Int2 => (value as i16).into(),
        Kind::Int4 => (value as i32).into(),
        _ => value.into(),
    }
}

/// The first argument in two's complement.
fn bits(a: &Args) -> u64 {
    if a.types[0].kind() == Kind::Int4 { (a.int(0) as u32).into() } else { a.int(0) as u64 }
}

fn gcd(a: i64, b: i64) -> u64 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn lcm(a: &Args) -> Result<Value> {
    let (x, y) = (a.int(0), a.int(1));
    let multiple = x.unsigned_abs().checked_div(gcd(x, y)).unwrap_or(0).checked_mul(y.unsigned_abs());
    fit(multiple.and_then(|multiple| multiple.try_into().ok()), a.result)
}

fn series(a: &Args) -> Result<Rows> {
    let (stop, step) = (a.int(1), a.get(2).and_then(Value::as_int).unwrap_or(1));
    if step == 0 {
        bail!(INVALID_PARAMETER_VALUE, "step size cannot equal zero");
    }
    let all = std::iter::successors(Some(a.int(0)), move |current| current.checked_add(step));
    Ok(Box::new(all.take_while(move |&n| if step > 0 { n <= stop } else { n >= stop }).map(|n| Ok(Value::Int(n)))))
}
