//! The types that name things: `oid` and its `reg*` aliases, `xid`, `xid8`, `cid`, `tid` and `pg_lsn`.

use spatedb_error::{Error, Result};

use crate::errors::{bail, error, invalid_syntax, out_of_range};
use crate::numeric::Rounding;
use crate::scan::{self, Append};
use crate::{Args, Builder, CastContext, Context, Kind, Numeric, Oid, Type, Value};

/// Whether a number is negative, and its magnitude. As in C, a leading zero means octal.
fn parse_unsigned(text: &str, ty: Type) -> Result<(bool, u64)> {
    let (negative, rest) = scan::split_sign(scan::trim(text));
    let (radix, digits) = match rest.as_bytes() {
        _ if ty == Type::TID => (10, rest),
        [b'0', b'x' | b'X', ..] => (16, &rest[2..]),
        [b'0', ..] => (8, rest),
        _ => (10, rest),
    };
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(invalid_syntax(ty, text));
    }
    Ok((negative, u64::from_str_radix(digits, radix).map_err(|_| too_large(text, ty))?))
}

fn too_large(text: &str, ty: Type) -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{text}\" is out of range for type {ty}")
}

/// An `oid`, `xid` or `cid`. A negative number wraps around.
pub fn parse_u32(text: &str, ty: Type) -> Result<u32> {
    let (negative, magnitude) = parse_unsigned(text, ty)?;
    match u32::try_from(magnitude) {
        Ok(value) if !negative => Ok(value),
        Ok(value) if value <= i32::MIN.unsigned_abs() => Ok(value.wrapping_neg()),
        _ => Err(too_large(text, ty)),
    }
}

pub fn parse_xid8(text: &str) -> Result<Value> {
    let (negative, magnitude) = parse_unsigned(text, Type::XID8)?;
    xid8(if negative { magnitude.wrapping_neg() } else { magnitude })
}

/// It is kept as a signed integer, so the upper half of its range would sort first.
pub fn xid8(id: u64) -> Result<Value> {
    i64::try_from(id).map(Value::Int).map_err(|_| Error::unsupported("an xid8 of 2^63 or more"))
}

pub fn parse_reg(text: &str, kind: Kind, cx: &dyn Context) -> Result<Oid> {
    match scan::split_digits(text) {
        ("", "-") if !matches!(kind, Kind::RegOper | Kind::RegOperator) => Ok(0),
        (digits, "") if !digits.is_empty() => parse_u32(text, Type::OID),
        _ => cx.object_oid(kind, text),
    }
}

pub fn write_reg(oid: Oid, kind: Kind, cx: &dyn Context, out: &mut Vec<u8>) {
    if oid == 0 {
        return out.push(if matches!(kind, Kind::RegOper | Kind::RegOperator) { b'0' } else { b'-' });
    }
    match cx.object_name(kind, oid) {
        Some(name) => out.text(&name),
        None => out.int(oid),
    }
}

pub fn parse_tid(text: &str) -> Result<i64> {
    let parts = || {
        let (block, offset) = scan::trim(text).strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
        Some(i64::from(parse_u32(block, Type::TID).ok()?) << 16 | i64::from(scan::trim(offset).parse::<u16>().ok()?))
    };
    parts().ok_or_else(|| invalid_syntax("tid", text))
}

pub fn write_tid(tid: i64, out: &mut Vec<u8>) {
    out.text(&format!("({},{})", tid >> 16, tid & 0xffff));
}

pub fn parse_lsn(text: &str) -> Result<Value> {
    let half = |digits: &str| u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 8).map(u64::from);
    let parts = || text.split_once('/').and_then(|(high, low)| Some(half(high)? << 32 | half(low)?));
    parts().map(Value::lsn).ok_or_else(|| invalid_syntax("pg_lsn", text))
}

/// Undoes [`Value::lsn`].
pub fn position(lsn: i64) -> u64 {
    (lsn ^ i64::MIN).cast_unsigned()
}

pub fn write_lsn(lsn: i64, out: &mut Vec<u8>) {
    out.text(&format!("{:X}/{:X}", position(lsn) >> 32, position(lsn) as u32));
}

pub fn declare(b: &mut Builder) {
    let aliases: Vec<_> = Type::builtins().filter(|ty| ty.kind().is_reg()).filter_map(Type::builtin_name).collect();
    for alias in &aliases {
        b.relabel("oid", alias, CastContext::Implicit);
        b.relabel(alias, "oid", CastContext::Implicit);
    }
    for t in aliases.iter().map(AsRef::as_ref).chain(["oid"]) {
        for from in ["int2", "int4"] {
            b.function(&format!("{t}({from}) -> {t}"), |a| Ok(a.oid(0).into())).cast(CastContext::Implicit);
        }
        b.function(&format!("{t}(int8) -> {t}"), from_int8).cast(CastContext::Implicit);
        b.function(&format!("int4({t}) -> int4"), |a| Ok((a.int(0) as i32).into())).cast(CastContext::Assignment);
        b.relabel(t, "int8", CastContext::Assignment);
    }
    for (short, long) in [("regproc", "regprocedure"), ("regoper", "regoperator")] {
        b.relabel(short, long, CastContext::Implicit);
        b.relabel(long, short, CastContext::Implicit);
    }
    for from in ["text", "varchar"] {
        b.function(&format!("regclass({from}) -> regclass"), |a| {
            Ok(a.cx.object_oid(Kind::RegClass, a.text(0))?.into())
        })
        .stable()
        .cast(CastContext::Implicit);
    }
    b.function("xid(xid8) -> xid", |a| Ok(a.oid(0).into())).cast(CastContext::Explicit);
    b.function("xideqint4(xid, int4) -> bool", |a| Ok((a.oid(0) == a.oid(1)).into())).operator("=");
    b.function("xidneqint4(xid, int4) -> bool", |a| Ok((a.oid(0) != a.oid(1)).into())).operator("<>");
    b.function("pg_lsn_mi(pg_lsn, pg_lsn) -> numeric", lsn_difference).operator("-");
    b.function("pg_lsn_pli(pg_lsn, numeric) -> pg_lsn", |a| move_lsn(a.int(0), a.numeric(1))).operator("+");
    b.function("numeric_pl_pg_lsn(numeric, pg_lsn) -> pg_lsn", |a| move_lsn(a.int(1), a.numeric(0))).operator("+");
    b.function("pg_lsn_mii(pg_lsn, numeric) -> pg_lsn", |a| move_lsn(a.int(0), &a.numeric(1).negate())).operator("-");
    b.function("pg_wal_lsn_diff(pg_lsn, pg_lsn) -> numeric", lsn_difference);
}

fn from_int8(a: &Args) -> Result<Value> {
    Oid::try_from(a.int(0)).map(Value::from).map_err(|_| out_of_range("OID"))
}

fn move_lsn(lsn: i64, bytes: &Numeric) -> Result<Value> {
    if !bytes.is_finite() {
        bail!(FEATURE_NOT_SUPPORTED, "cannot add {bytes} to pg_lsn");
    }
    let moved = Numeric::from_scaled(position(lsn).into(), 0).add(bytes)?.round(0, Rounding::Nearest)?;
    match moved.to_scaled(0).and_then(|moved| u64::try_from(moved).ok()) {
        Some(moved) => Ok(Value::lsn(moved)),
        None => bail!(INVALID_PARAMETER_VALUE, "pg_lsn out of range"),
    }
}

fn lsn_difference(a: &Args) -> Result<Value> {
    Ok(Numeric::from_scaled(i128::from(a.int(0)) - i128::from(a.int(1)), 0).into())
}
