//! The text and binary forms of values, by type.

use spatedb_error::Result;

use crate::{CastContext, Context, Type, Value};

/// Reads a value's text form and fits it to the type's modifier.
pub fn read_text(_text: &str, _ty: Type, _cx: &dyn Context) -> Result<Value> {
    todo!()
}

/// Reads a value's binary form, which must fill `bytes`, and fits it to the type's modifier.
pub fn read_binary(_bytes: &[u8], _ty: Type, _cx: &dyn Context) -> Result<Value> {
    todo!()
}

/// Appends a value's text form. NULL has none, and appends nothing.
pub fn write_text(_value: &Value, _ty: Type, _cx: &dyn Context, _out: &mut Vec<u8>) -> Result<()> {
    todo!()
}

/// Appends a value's binary form, without its length. NULL has none, and appends nothing.
pub fn write_binary(_value: &Value, _ty: Type, _cx: &dyn Context, _out: &mut Vec<u8>) -> Result<()> {
    todo!()
}

/// A value's text form.
pub fn to_text(_value: &Value, _ty: Type, _cx: &dyn Context) -> Result<String> {
    todo!()
}

/// Fits a value, or each element of an array, to its type's modifier. Only an explicit cast may cut a string.
pub fn apply_modifier(_value: Value, _ty: Type, _context: CastContext) -> Result<Value> {
    todo!()
}

/// Checks that bytes from a client are UTF-8 with no zero byte.
pub fn utf8(_bytes: &[u8]) -> Result<&str> {
    todo!()
}
