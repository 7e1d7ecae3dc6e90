//! The text and binary forms of values, by type.

use spatedb_error::{Error, Result};

use crate::errors::{bail, error};
use crate::scan::{self, Append, Wire};
use crate::{
    CastContext, Context, Inet, Json, Kind, Numeric, Type, Value, apply_modifier, array, boolean, bytea, datetime,
    enumeration, float, identifier, integer, json, record, text, uuid,
};

/// The only version of the binary forms of `jsonb` and `jsonpath`, which are this byte and then the text.
const JSONB_VERSION: u8 = 1;

/// Reads a value's text form and fits it to the type's modifier.
pub fn read_text(input: &str, ty: Type, cx: &dyn Context) -> Result<Value> {
    let base = ty.base();
    let value = match ty.kind() {
        Kind::Bool => boolean::parse(input)?.into(),
        Kind::Int2 | Kind::Int4 | Kind::Int8 => integer::parse(input, base)?.into(),
        Kind::Float4 | Kind::Float8 => float::parse(input, base)?.into(),
        Kind::Numeric => Numeric::parse(input)?.into(),
        Kind::Text | Kind::Varchar | Kind::Unknown | Kind::Cstring | Kind::AclItem => input.into(),
        Kind::BpChar => Value::BpChar(input.into()),
        Kind::Name => text::to_name(input).into(),
        Kind::Char => Value::char(text::parse_char(input)),
        Kind::Void => Value::void(),
        Kind::Bytea => bytea::parse(input)?.into(),
        Kind::Oid | Kind::Xid | Kind::Cid => identifier::parse_u32(input, base)?.into(),
        Kind::Xid8 => identifier::parse_xid8(input)?,
        Kind::Tid => identifier::parse_tid(input)?.into(),
        Kind::Lsn => identifier::parse_lsn(input)?,
        Kind::Date | Kind::Time | Kind::TimeTz | Kind::Timestamp | Kind::TimestampTz | Kind::Interval => {
            datetime::parse(input, base, cx)?
        }
        Kind::Uuid => Value::Uuid(uuid::parse(input)?),
        Kind::Inet | Kind::Cidr => Inet::parse(input, base)?.into(),
        Kind::Json => json::validate(input).map(|()| input.into())?,
        Kind::Jsonb => Json::parse(input)?.into(),
        Kind::JsonPath => json::path::canonical(input)?.into(),
        Kind::Enum => enumeration::parse(input, base, cx)?,
        Kind::Record | Kind::Composite => record::parse(input, base, cx)?,
        Kind::Array => array::parse(input, base, cx)?.into(),
        kind if kind.is_reg() => identifier::parse_reg(input, kind, cx)?.into(),
        _ => bail!(FEATURE_NOT_SUPPORTED, "cannot accept a value of type {base}"),
    };
    conform(value, ty, cx)
}

/// Reads an element or a field, which may be NULL.
pub(crate) fn read_text_or_null(input: Option<&str>, ty: Type, cx: &dyn Context) -> Result<Value> {
    input.map_or_else(|| conform(Value::Null, ty, cx), |input| read_text(input, ty, cx))
}

/// Applies the modifier and the domain's constraints. An array's elements were fitted as they were read.
#[inline]
pub(crate) fn conform(mut value: Value, ty: Type, cx: &dyn Context) -> Result<Value> {
    if ty.base().modifier() >= 0 && !ty.is_array() {
        value = apply_modifier(value, ty, CastContext::Assignment)?;
    }
    if ty.is_domain() {
        cx.check_domain(ty, &value)?;
    }
    Ok(value)
}

/// Reads a value's binary form, which must fill `bytes`, and fits it to the type's modifier.
pub fn read_binary(bytes: &[u8], ty: Type, cx: &dyn Context) -> Result<Value> {
    let (wire, base) = (&mut Wire(bytes), ty.base());
    let value = match ty.kind() {
        Kind::Bool => (wire.u8()? != 0).into(),
        Kind::Char => Value::char(wire.u8()?),
        Kind::Int2 => (wire.u16()? as i16).into(),
        Kind::Int4 => wire.i32()?.into(),
        Kind::Int8 => wire.i64()?.into(),
        Kind::Xid8 => identifier::xid8(wire.i64()?.cast_unsigned())?,
        Kind::Lsn => Value::lsn(wire.i64()?.cast_unsigned()),
        Kind::Oid | Kind::Xid | Kind::Cid => wire.u32()?.into(),
        Kind::Tid => (i64::from(wire.u32()?) << 16 | i64::from(wire.u16()?)).into(),
        Kind::Float4 => f32::from_be_bytes(wire.array()?).into(),
        Kind::Float8 => f64::from_be_bytes(wire.array()?).into(),
        Kind::Numeric => Numeric::receive(wire)?.into(),
        Kind::Bytea => wire.rest().into(),
        Kind::Date | Kind::Time | Kind::TimeTz | Kind::Timestamp | Kind::TimestampTz | Kind::Interval => {
            datetime::receive(wire, ty.kind())?
        }
        Kind::Uuid => Value::Uuid(wire.array()?),
        Kind::Inet | Kind::Cidr => Inet::receive(wire, base)?.into(),
        Kind::Jsonb | Kind::JsonPath => match wire.u8()? {
            JSONB_VERSION => return read_text(utf8(wire.rest())?, ty, cx),
            version => return Err(Error::internal(format!("unsupported {base} version number {version}"))),
        },
        Kind::Record | Kind::Composite => record::receive(wire, base, cx)?,
        Kind::Array => array::receive(wire, base, cx)?.into(),
        kind if kind.is_reg() => wire.u32()?.into(),
        _ => return read_text(utf8(bytes)?, ty, cx),
    };
    if !wire.0.is_empty() {
        bail!(INVALID_BINARY_REPRESENTATION, "incorrect binary data format");
    }
    conform(value, ty, cx)
}

/// Reads an element or a field, which has its length before it.
pub(crate) fn read_binary_item(wire: &mut Wire, ty: Type, cx: &dyn Context) -> Result<Value> {
    wire.item()?.map_or_else(|| conform(Value::Null, ty, cx), |bytes| read_binary(bytes, ty, cx))
}

/// Appends a value's text form. NULL has none, and appends nothing.
pub fn write_text(value: &Value, ty: Type, cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Null => {}
        Value::Bool(value) => out.push(if *value { b't' } else { b'f' }),
        &Value::Int(value) => match ty.kind() {
            Kind::Char => text::write_char(value as u8, out),
            Kind::Tid => identifier::write_tid(value, out),
            Kind::Lsn => identifier::write_lsn(value, out),
            kind if kind.is_reg() => identifier::write_reg(value as u32, kind, cx, out),
            _ => out.int(value),
        },
        Value::Float(value) => float::write(*value, ty.kind(), cx.settings().extra_float_digits, out),
        Value::Numeric(number) => number.write(out),
        Value::Text(text) | Value::BpChar(text) => out.text(text),
        Value::Bytea(bytes) => bytea::write(bytes, cx.settings().bytea_output, out),
        Value::Date(_) | Value::Time(_) | Value::TimeTz(..) | Value::Timestamp(_) | Value::TimestampTz(_) => {
            datetime::write(value, cx.settings(), out);
        }
        Value::Interval(interval) => interval.write(cx.settings().interval_style, out),
        Value::Uuid(bytes) => uuid::write(bytes, out),
        Value::Inet(inet) => inet.write(ty.kind(), out),
        Value::Jsonb(json) => json.write(out),
        Value::Enum(value) => enumeration::write(*value, ty, cx, out)?,
        Value::Array(array) => array::write(array, ty, cx, out)?,
        Value::Record(record) => record::write(record, cx, out)?,
    }
    Ok(())
}

/// Appends a value's binary form, without its length. NULL has none, and appends nothing.
pub fn write_binary(value: &Value, ty: Type, cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
    if !value.is_null() && matches!(ty.kind(), Kind::Jsonb | Kind::JsonPath) {
        out.push(JSONB_VERSION);
    }
    match value {
        Value::Null | Value::Jsonb(_) | Value::Text(_) | Value::BpChar(_) | Value::Enum(_) => {
            write_text(value, ty, cx, out)?
        }
        Value::Bool(value) => out.push((*value).into()),
        Value::Int(value) if ty.kind() == Kind::Lsn => out.extend(identifier::position(*value).to_be_bytes()),
        Value::Int(value) => out.extend_from_slice(&value.to_be_bytes()[8 - ty.length().clamp(1, 8) as usize..]),
        Value::Float(value) if ty.kind() == Kind::Float4 => out.extend((*value as f32).to_be_bytes()),
        Value::Float(value) => out.extend(value.to_be_bytes()),
        Value::Numeric(number) => number.send(out),
        Value::Bytea(bytes) => out.extend_from_slice(bytes),
        Value::Date(date) => out.extend(date.to_be_bytes()),
        Value::Time(micros) | Value::Timestamp(micros) | Value::TimestampTz(micros) => out.extend(micros.to_be_bytes()),
        Value::TimeTz(micros, offset) => out.extend(micros.to_be_bytes().into_iter().chain((-offset).to_be_bytes())),
        Value::Interval(interval) => {
            out.extend(interval.micros.to_be_bytes());
            out.extend([interval.days, interval.months].into_iter().flat_map(i32::to_be_bytes));
        }
        Value::Uuid(bytes) => out.extend(bytes),
        Value::Inet(inet) => inet.send(ty.kind(), out),

        Value::Array(array) => array::send(array, ty, cx, out)?,
        Value::Record(record) => record::send(record, cx, out)?,
    }
    Ok(())
}

/// Appends an element or a field, with its length before it.
pub(crate) fn write_binary_item(value: &Value, ty: Type, cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
    out.extend((-1i32).to_be_bytes());
    if !value.is_null() {
        let start = out.len();
        write_binary(value, ty, cx, out)?;
        let length = (out.len() - start) as i32;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
    Ok(())
}

/// A value's text form.
pub fn to_text(value: &Value, ty: Type, cx: &dyn Context) -> Result<String> {
    let mut out = Vec::new();
    write_text(value, ty, cx, &mut out)?;
    Ok(scan::into_string(out))
}

/// Checks that bytes from a client are UTF-8 with no zero byte.
#[inline]
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) if memchr::memchr(0, bytes).is_none() => Ok(text),
        _ => Err(invalid_utf8(bytes)),
    }
}

/// Shows as many bytes as the first bad one claims for its character.
#[cold]
fn invalid_utf8(bytes: &[u8]) -> Error {
    let valid = std::str::from_utf8(bytes).map_or_else(|error| error.valid_up_to(), str::len);
    let bad = &bytes[memchr::memchr(0, &bytes[..valid]).unwrap_or(valid)..];
    let claimed = bad.first().map(|byte| byte.leading_ones()).filter(|ones| (2..=4).contains(ones)).unwrap_or(1);
    let shown: Vec<String> = bad.iter().take(claimed as usize).map(|byte| format!("0x{byte:02x}")).collect();
    error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\": {}", shown.join(" "))
}
