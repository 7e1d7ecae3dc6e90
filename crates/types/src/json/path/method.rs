//! The item methods of `jsonpath`, such as `.size()`.

use spatedb_error::{Error, Result};

use crate::errors::error;
use crate::json::node::Node;
use crate::numeric::Rounding;
use crate::{Context, Json, Kind, Numeric, Type, Value, float, read_text};

pub const NAMES: [&str; 12] = [
    "type", "size", "abs", "floor", "ceiling", "double", "number", "decimal", "integer", "bigint", "boolean", "string",
];

fn unfit(message: String) -> Error {
    error!(NON_NUMERIC_SQL_JSON_ITEM, "{message}")
}

pub fn apply(name: &str, item: &Json, cx: &dyn Context) -> Result<Json> {
    let invalid = |text: &str, ty: Type| {
        unfit(format!("argument \"{text}\" of jsonpath item method .{name}() is invalid for type {ty}"))
    };
    let read = |text: &str, ty: Type| read_text(text, ty, cx).map_err(|_| invalid(text, ty));
    let number = |text: &str, ty: Type| match read(text, ty)? {
        Value::Int(number) => Ok(number.into()),
        Value::Numeric(number) if number.is_finite() => Ok(number),
        Value::Float(number) if number.is_finite() => Numeric::from_f64(number, float::sure_digits(Kind::Float8)),
        _ => Err(unfit(format!("NaN or Infinity is not allowed for jsonpath item method .{name}()"))),
    };
    let ty = match name {
        "double" => Type::FLOAT8,
        "integer" => Type::INT4,
        "bigint" => Type::INT8,
        _ => Type::NUMERIC,
    };
    Ok(Json::Number(match (name, item) {
        ("type", _) => return Ok(Json::String(Node::Tree(item).shape().name().into())),
        ("size", _) => (as_items(item).len() as i64).into(),
        ("abs", Json::Number(given)) => given.abs(),
        ("floor", Json::Number(given)) => given.round(0, Rounding::Down)?,
        ("ceiling", Json::Number(given)) => given.round(0, Rounding::Up)?,
        ("double" | "number" | "decimal", Json::Number(given)) => {
            number(&given.to_string(), ty).map(|_| given.clone())?
        }
        ("integer" | "bigint", Json::Number(given)) => {
            number(&given.round(0, Rounding::Nearest)?.to_string(), ty).map_err(|_| invalid(&given.to_string(), ty))?
        }
        ("double" | "number" | "decimal" | "integer" | "bigint", Json::String(text)) => number(text, ty)?,
        ("boolean", Json::Bool(_)) | ("string", Json::String(_)) => return Ok(item.clone()),
        ("boolean", Json::String(text)) => return Ok(Json::Bool(read(text, Type::BOOL)?.as_bool() == Some(true))),
        ("boolean", Json::Number(given)) => {
            let text = given.to_string();
            let whole = read(&text, Type::INT4).map_err(|_| invalid(&text, Type::BOOL))?;
            return Ok(Json::Bool(whole.as_int() != Some(0)));
        }
        ("string", Json::Bool(_) | Json::Number(_)) => return Ok(Json::String(item.to_string().into())),
        _ => {
            let what = match name {
                "abs" | "floor" | "ceiling" => "numeric",
                "boolean" => "boolean, string, or numeric",
                "string" => "boolean, string, numeric, or datetime",
                _ => "string or numeric",
            };
            return Err(unfit(format!("jsonpath item method .{name}() can only be applied to a {what} value")));
        }
    }))
}

pub fn as_items(json: &Json) -> &[Json] {
    if let Json::Array(items) = json { items } else { std::slice::from_ref(json) }
}
