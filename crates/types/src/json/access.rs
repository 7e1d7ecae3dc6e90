//! The operators and functions that read parts of `json` and `jsonb` values.

use std::sync::Arc;

use spatedb_error::{Error, Result};

use super::node::{Node, Shape};
use super::{Json, write_string};
use crate::errors::{bail, error};
use crate::scan::{self, Append};
use crate::{Args, Builder, CastContext, Field, Kind, Rows, Type, Value, rows};

/// Turns a part into a result: of the value's own type, or text.
type Present = fn(Node) -> Result<Value>;
const AS_JSON: Present = |node| Ok(node.value());
const AS_TEXT: Present = |node| Ok(node.text()?.into());

pub fn declare(b: &mut Builder) {
    for t in ["json", "jsonb"] {
        b.function(&format!("{t}_object_field({t}, text) -> {t}"), |a| field(a, AS_JSON)).operator("->");
        b.function(&format!("{t}_object_field_text({t}, text) -> text"), |a| field(a, AS_TEXT)).operator("->>");
        b.function(&format!("{t}_array_element({t}, int4) -> {t}"), |a| element(a, AS_JSON)).operator("->");
        b.function(&format!("{t}_array_element_text({t}, int4) -> text"), |a| element(a, AS_TEXT)).operator("->>");
        b.function(&format!("{t}_extract_path({t}, variadic text[]) -> {t}"), |a| path(a, AS_JSON)).operator("#>");
        b.function(&format!("{t}_extract_path_text({t}, variadic text[]) -> text"), |a| path(a, AS_TEXT))
            .operator("#>>");
        b.function(&format!("{t}_typeof({t}) -> text"), |a| Ok(Node::argument(a, 0).shape().name().into()));
        b.function(&format!("{t}_array_length({t}) -> int4"), length);
        b.function(&format!("{t}_strip_nulls(target {t}, strip_in_arrays bool = false) -> {t}"), |a| {
            let mut out = Vec::new();
            strip_nulls(Node::argument(a, 0), a.bool(1), 0, &mut out)?;
            super::build::finish(out, a.result)
        });
        b.set_function(&format!("{t}_object_keys({t}) -> setof text"), keys);
        b.set_function(&format!("{t}_array_elements({t}) -> setof (value {t})"), |a| elements(a, "", AS_JSON));
        b.set_function(&format!("{t}_array_elements_text({t}) -> setof (value text)"), |a| {
            elements(a, "_text", AS_TEXT)
        });
        b.set_function(&format!("{t}_each({t}) -> setof (key text, value {t})"), |a| {
            each(a, a.types[0].base(), AS_JSON)
        });
        b.set_function(&format!("{t}_each_text({t}) -> setof (key text, value text)"), |a| {
            each(a, Type::TEXT, AS_TEXT)
        });
    }
    b.function("jsonb_contains(jsonb, jsonb) -> bool", |a| Ok(contains(a.json(0), a.json(1)).into())).operator("@>");
    b.function("jsonb_contained(jsonb, jsonb) -> bool", |a| Ok(contains(a.json(1), a.json(0)).into())).operator("<@");
    b.function("jsonb_exists(jsonb, text) -> bool", |a| Ok(has(a.json(0), a.text(1)).into())).operator("?");
    b.function("jsonb_exists_any(jsonb, text[]) -> bool", |a| Ok(has_each(a).any(|has| has).into())).operator("?|");
    b.function("jsonb_exists_all(jsonb, text[]) -> bool", |a| Ok(has_each(a).all(|has| has).into())).operator("?&");
    b.function("jsonb_pretty(jsonb) -> text", |a| {
        Ok(scan::written(|out| a.json(0).write_indented(Some(0), out)).into())
    });
    b.function("jsonb(json) -> jsonb", |a| Ok(Json::parse(a.text(0))?.into())).cast(CastContext::Assignment);
    b.function("json(jsonb) -> json", |a| Ok(a.json(0).to_string().into())).cast(CastContext::Assignment);
    for t in ["bool", "int2", "int4", "int8", "float4", "float8", "numeric"] {
        b.function(&format!("{t}(jsonb) -> {t}"), scalar).cast(CastContext::Explicit);
    }
}

fn field(a: &Args, present: Present) -> Result<Value> {
    Node::argument(a, 0).member(a.text(1))?.map_or(Ok(Value::Null), present)
}

fn element(a: &Args, present: Present) -> Result<Value> {
    match Node::argument(a, 0) {
        // PostgreSQL stores a lone scalar as an array of one, and it shows here.
        node @ Node::Tree(_) if node.shape().is_scalar() && matches!(a.int(1), 0 | -1) => present(node),
        node => node.item(a.int(1)).map_or(Ok(Value::Null), present),
    }
}

/// A step of a path as an index.
pub(super) fn parse_index(step: &str) -> Option<i64> {
    step.trim_start_matches(scan::is_space).parse::<i32>().ok().map(i64::from)
}

fn path(a: &Args, present: Present) -> Result<Value> {
    let mut node = Node::argument(a, 0);
    for step in a.array(1).elements() {
        let next = match step.as_str() {
            Some(key) if node.shape() == Shape::Object => node.member(key)?,
            step => step.and_then(parse_index).and_then(|index| node.item(index)),
        };
        let Some(next) = next else { return Ok(Value::Null) };
        node = next;
    }
    present(node)
}

fn length(a: &Args) -> Result<Value> {
    let node = Node::argument(a, 0);
    match node.shape() {
        Shape::Array => Ok((node.items().len() as i64).into()),
        Shape::Object => bail!(INVALID_PARAMETER_VALUE, "cannot get array length of a non-array"),
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot get array length of a scalar"),
    }
}

/// `function` is the name after `json_` or `jsonb_`.
pub(super) fn cannot_call(function: &str, node: Node, what: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "cannot call {}_{function} on {what}", node.type_name())
}

fn keys(a: &Args) -> Result<Rows> {
    let node = Node::argument(a, 0);
    match node.shape() {
        Shape::Object => Ok(rows(node.members()?.into_iter().map(|(key, _)| key).collect::<Vec<_>>())),
        Shape::Array => Err(cannot_call("object_keys", node, "an array")),
        _ => Err(cannot_call("object_keys", node, "a scalar")),
    }
}

fn elements(a: &Args, suffix: &str, present: Present) -> Result<Rows> {
    let node = Node::argument(a, 0);
    match (node, node.shape()) {
        (_, Shape::Array) => Ok(rows(node.items().into_iter().map(present).collect::<Result<Vec<_>>>()?)),
        (Node::Tree(_), Shape::Object) => bail!(INVALID_PARAMETER_VALUE, "cannot extract elements from an object"),
        (Node::Tree(_), _) => bail!(INVALID_PARAMETER_VALUE, "cannot extract elements from a scalar"),
        (_, shape) => Err(cannot_call(
            &format!("array_elements{suffix}"),
            node,
            if shape.is_scalar() { "a scalar" } else { "a non-array" },
        )),
    }
}

fn each(a: &Args, ty: Type, present: Present) -> Result<Rows> {
    let node = Node::argument(a, 0);
    match (node, node.shape()) {
        (_, Shape::Object) => {}
        (Node::Tree(_), _) => {
            return Err(cannot_call(if ty == Type::TEXT { "each_text" } else { "each" }, node, "a non-object"));
        }
        (_, Shape::Array) => bail!(INVALID_PARAMETER_VALUE, "cannot deconstruct an array as an object"),
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot deconstruct a scalar"),
    }
    let fields: Arc<[Field]> = Field::list([("key", Type::TEXT), ("value", ty)]);
    let row = |(key, value)| Ok(Value::record(fields.clone(), vec![Value::Text(key), present(value)?]));
    Ok(rows(node.members()?.into_iter().map(row).collect::<Result<Vec<_>>>()?))
}

fn strip_nulls(node: Node, in_arrays: bool, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    let (brackets, parts): (_, Vec<_>) = match node.shape() {
        _ if depth > super::MAX_DEPTH => return Err(crate::errors::too_deep()),
        Shape::Array => (b"[]", node.items().into_iter().map(|item| (None, item)).collect()),
        Shape::Object => (b"{}", node.members()?.into_iter().map(|(key, value)| (Some(key), value)).collect()),
        _ => {
            out.text(&node.source());
            return Ok(());
        }
    };
    out.push(brackets[0]);
    let kept = parts.into_iter().filter(|(key, part)| part.shape() != Shape::Null || (key.is_none() && !in_arrays));
    for (index, (key, part)) in kept.enumerate() {
        out.extend((index > 0).then_some(b','));
        if let Some(key) = key {
            write_string(&key, out);
            out.push(b':');
        }
        strip_nulls(part, in_arrays, depth + 1, out)?;
    }
    out.push(brackets[1]);
    Ok(())
}

/// Only at the top may an array contain a bare scalar.
fn contains(whole: &Json, part: &Json) -> bool {
    match whole {
        Json::Array(items) if Node::Tree(part).shape().is_scalar() => items.contains(part),
        _ => includes(whole, part),
    }
}

fn includes(whole: &Json, part: &Json) -> bool {
    match (whole, part) {
        (Json::Object(_), Json::Object(wanted)) => {
            wanted.iter().all(|(key, part)| whole.member(key).is_some_and(|value| includes(value, part)))
        }
        (Json::Array(items), Json::Array(wanted)) => {
            wanted.iter().all(|part| items.iter().any(|item| includes(item, part)))
        }
        _ => whole == part,
    }
}

fn has(json: &Json, key: &str) -> bool {
    let is_key = |json: &Json| matches!(json, Json::String(text) if text.as_str() == key);
    match json {
        Json::Array(items) => items.iter().any(is_key),
        _ => is_key(json) || json.member(key).is_some(),
    }
}

fn has_each<'a>(a: &Args<'a>) -> impl Iterator<Item = bool> + 'a {
    let json = a.json(0);
    a.array(1).elements().iter().filter_map(Value::as_str).map(move |key| has(json, key))
}

fn scalar(a: &Args) -> Result<Value> {
    match (a.json(0), a.result.kind()) {
        (Json::Null, _) => Ok(Value::Null),
        (Json::Bool(value), Kind::Bool) => Ok((*value).into()),
        (Json::Number(number), Kind::Numeric) => Ok(number.clone().into()),
        (Json::Number(number), Kind::Float4 | Kind::Float8) => number.cast_to_float(a.result),
        (Json::Number(number), Kind::Int2 | Kind::Int4 | Kind::Int8) => number.cast_to_int(a.result),
        (json, _) => {
            let name = Node::Tree(json).shape().name().replace("number", "numeric");
            bail!(INVALID_PARAMETER_VALUE, "cannot cast jsonb {name} to type {}", a.result)
        }
    }
}
