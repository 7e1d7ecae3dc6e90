//! The text and binary forms of rows.

use std::sync::Arc;

use spatedb_error::{Error, Result};

use crate::errors::{bail, error};
use crate::io::{read_binary_item, read_text_or_null, write_binary_item};
use crate::scan::{self, Wire};
use crate::{Context, Field, Record, Type, UserTypeShape, Value, write_text};

/// The fields of a composite type.
pub fn fields_of(ty: Type, cx: &dyn Context) -> Result<Arc<[Field]>> {
    match cx.user_type(ty.base().oid()).as_deref().map(|user| &user.shape) {
        Some(UserTypeShape::Composite(fields)) => Ok(fields.clone()),
        _ => bail!(FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented"),
    }
}

pub fn parse(text: &str, ty: Type, cx: &dyn Context) -> Result<Value> {
    let malformed = |detail: &str| -> Error {
        error!(INVALID_TEXT_REPRESENTATION, "malformed record literal: \"{text}\"").detail(detail)
    };
    let fields = fields_of(ty, cx)?;
    let mut rest = text.trim_start_matches(scan::is_space);
    let mut values = Vec::with_capacity(fields.len());
    rest = rest.strip_prefix('(').ok_or_else(|| malformed("Missing left parenthesis."))?;
    for field in fields.iter() {
        if !values.is_empty() {
            rest = rest.strip_prefix(',').ok_or_else(|| malformed("Too few columns."))?;
        }
        let (item, after) = split_field(rest).ok_or_else(|| malformed("Unexpected end of input."))?;
        values.push(read_text_or_null((after.len() < rest.len()).then_some(&item), field.ty, cx)?);
        rest = after;
    }
    match rest.strip_prefix(')').map(scan::trim) {
        Some("") => Ok(Value::record(fields, values)),
        Some(_) => Err(malformed("Junk after right parenthesis.")),
        None => Err(malformed("Too many columns.")),
    }
}

/// Unquotes the text up to the comma or the parenthesis that ends a field.
fn split_field(text: &str) -> Option<(String, &str)> {
    let (mut field, mut quoted, mut chars) = (String::new(), false, text.chars());
    loop {
        let rest = chars.as_str();
        match chars.next()? {
            ',' | ')' if !quoted => return Some((field, rest)),
            '\\' => field.push(chars.next()?),
            '"' if quoted && chars.as_str().starts_with('"') => field.push(chars.next()?),
            '"' => quoted = !quoted,
            c => field.push(c),
        }
    }
}

pub fn write(record: &Record, cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
    out.push(b'(');
    for (index, (value, field)) in record.values.iter().zip(record.fields.iter()).enumerate() {
        out.extend((index > 0).then_some(b','));
        let start = out.len();
        write_text(value, field.ty, cx, out)?;
        if !value.is_null() && scan::needs_quotes(&out[start..], b"()") {
            scan::quote_from(start, |byte| byte, out)?;
        }
    }
    out.push(b')');
    Ok(())
}

pub fn receive(wire: &mut Wire, ty: Type, cx: &dyn Context) -> Result<Value> {
    let (fields, count) = (fields_of(ty, cx)?, wire.i32()?);
    if count as usize != fields.len() {
        bail!(DATATYPE_MISMATCH, "wrong number of columns: {count}, expected {}", fields.len());
    }
    let read = |field: &Field| match (Type::from_oid(wire.u32()?), field.ty.builtin_name()) {
        (Some(sent), Some(_)) if !sent.is(field.ty) => {
            bail!(
                DATATYPE_MISMATCH,
                "binary data has type {} ({sent}) instead of expected {} ({})",
                sent.oid(),
                field.ty.oid(),
                field.ty
            )
        }
        _ => read_binary_item(wire, field.ty, cx),
    };
    let values = fields.iter().map(read).collect::<Result<_>>()?;
    Ok(Value::record(fields, values))
}

pub fn send(record: &Record, cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
    out.extend((record.values.len() as i32).to_be_bytes());
    record.values.iter().zip(record.fields.iter()).try_for_each(|(value, field)| {
        out.extend(field.ty.oid().to_be_bytes());
        write_binary_item(value, field.ty, cx, out)
    })
}
