//! Enums.

use spatedb_error::{Error, Result};

use crate::errors::error;
use crate::scan::Append;
use crate::{Args, Builder, Context, EnumLabel, EnumValue, Type, UserTypeShape, Value};

fn with_labels<T>(ty: Type, cx: &dyn Context, read: impl FnOnce(&[EnumLabel]) -> T) -> Result<T> {
    match cx.user_type(ty.base().oid()).as_deref().map(|user| &user.shape) {
        Some(UserTypeShape::Enum(labels)) => Ok(read(labels)),
        _ => Err(Error::internal(format!("cache lookup failed for enum {ty}"))),
    }
}

pub fn parse(text: &str, ty: Type, cx: &dyn Context) -> Result<Value> {
    let found = with_labels(ty, cx, |labels| {
        labels.iter().find(|label| label.label == text).map(|label| value_of(label, ty, cx))
    })?
    .transpose()?;
    found.ok_or_else(|| {
        error!(INVALID_TEXT_REPRESENTATION, "invalid input value for enum {}: \"{text}\"", cx.type_name(ty))
    })
}

pub fn write(value: EnumValue, ty: Type, cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
    let write = |labels: &[EnumLabel]| {
        labels.iter().find(|label| label.value.oid == value.oid).map(|label| out.text(&label.label))
    };
    with_labels(ty, cx, write)?
        .ok_or_else(|| error!(INVALID_BINARY_REPRESENTATION, "invalid internal value for enum: {}", value.oid))
}

fn value_of(label: &EnumLabel, ty: Type, cx: &dyn Context) -> Result<Value> {
    if label.is_pending {
        let (label, ty) = (&label.label, cx.type_name(ty));
        return Err(error!(UNSAFE_NEW_ENUM_VALUE_USAGE, "unsafe use of new value \"{label}\" of enum type {ty}")
            .hint("New enum values must be committed before they can be used."));
    }
    Ok(Value::Enum(label.value))
}

pub fn declare(b: &mut Builder) {
    let mut declare = |declaration, body: fn(&Args) -> Result<Value>| {
        b.function(declaration, body).stable().takes_nulls();
    };
    declare("enum_first(anyenum) -> anyenum", |a| end(a, <[EnumLabel]>::first));
    declare("enum_last(anyenum) -> anyenum", |a| end(a, <[EnumLabel]>::last));
    declare("enum_range(anyenum) -> anyarray", |a| range(a, &Value::Null, &Value::Null));
    declare("enum_range(anyenum, anyenum) -> anyarray", |a| range(a, &a[0], &a[1]));
}

fn end(a: &Args, pick: fn(&[EnumLabel]) -> Option<&EnumLabel>) -> Result<Value> {
    with_labels(a.types[0], a.cx, |labels| pick(labels).map(|label| value_of(label, a.types[0], a.cx)))?
        .transpose()?
        .ok_or_else(|| {
            error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "enum {} contains no values", a.cx.type_name(a.types[0]))
        })
}

/// A NULL bound leaves that end open.
fn range(a: &Args, low: &Value, high: &Value) -> Result<Value> {
    let within =
        |label: &&EnumLabel| (low.is_null() || *low <= Value::Enum(label.value)) && Value::Enum(label.value) <= *high;
    let values = |labels: &[EnumLabel]| -> Result<Vec<_>> {
        labels.iter().filter(within).map(|label| value_of(label, a.types[0], a.cx)).collect()
    };
    with_labels(a.types[0], a.cx, values)?.map(Value::array)
}
