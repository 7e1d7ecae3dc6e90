//! Turns JSON objects into rows.
//!
//! A call in `FROM` with a column definition list passes a further argument: a row of NULLs with those columns.

use spatedb_error::Result;

use super::access::cannot_call;
use super::node::{Node, Shape};
use crate::errors::{bail, error};
use crate::io::{conform, read_text_or_null};
use crate::record::fields_of;
use crate::{Args, Array, Builder, Context, Kind, Record, Rows, Type, Value, read_text, rows};

pub fn declare(b: &mut Builder) {
    for t in ["json", "jsonb"] {
        b.function(&format!("{t}_to_record({t}) -> record"), |a| one(a, 0, "to_record")).stable();
        b.set_function(&format!("{t}_to_recordset({t}) -> setof record"), |a| many(a, 0, "to_recordset"))
            .stable()
            .takes_nulls();
        let parameters = format!("(base anyelement, from_json {t})");
        b.function(&format!("{t}_populate_record{parameters} -> anyelement"), |a| one(a, 1, "populate_record"))
            .stable()
            .takes_nulls();
        b.set_function(&format!("{t}_populate_recordset{parameters} -> setof anyelement"), |a| {
            many(a, 1, "populate_recordset")
        })
        .stable()
        .takes_nulls();
    }
    b.function("jsonb_populate_record_valid(anyelement, jsonb) -> bool", |a| {
        base(a, 1, "populate_record_valid").map(|_| one(a, 1, "populate_record_valid").is_ok().into())
    })
    .stable()
    .takes_nulls();
}

fn nulls_of(ty: Type, cx: &dyn Context) -> Result<Record> {
    fields_of(ty, cx).map(|fields| Record { values: vec![Value::Null; fields.len()], fields })
}

/// The row that gives the columns, and the values of those that the object lacks. `source` is the JSON's position.
fn base(a: &Args, source: usize, name: &str) -> Result<Record> {
    let name = format!("{}_{name}", a.types[source]);
    match (a.iter().find_map(Value::as_record), a.types[0].kind()) {
        (Some(record), _) => {
let types = |record: &Record| record.fields.iter().map(|field| field.ty.oid()).collect::<Vec<_>>();
if a.last().and_then(Value::as_record).is_some_and(|defined| types(defined) != types(record)) {
bail!(DATATYPE_MISMATCH, "function return row and query-specified return row do not match");
}
Ok(record.clone())
}
        (None, Kind::Composite) => nulls_of(a.types[0], a.cx),
        (None, kind) if source == 0 || kind == Kind::Record => {
            Err(error!(FEATURE_NOT_SUPPORTED, "could not determine row type for result of {name}").hint(
                "Provide a non-null record argument, or call the function in the FROM clause using a column definition list.",
            ))
        }
        _ => bail!(DATATYPE_MISMATCH, "first argument of {name} must be a row type"),
    }
}

fn one(a: &Args, source: usize, name: &str) -> Result<Value> {
    let base = base(a, source, name)?;
    if a[source].is_null() {
        return Ok(a[0].clone());
    }
    conform(row(Node::argument(a, source), base, a.cx)?, a.types[0], a.cx)
}

fn many(a: &Args, source: usize, name: &str) -> Result<Rows> {
    let base = base(a, source, name)?;
    let objects = match (!a[source].is_null()).then(|| Node::argument(a, source)) {
        Some(node) if node.shape() != Shape::Array => return Err(cannot_call(name, node, "a non-array")),
        node => node.map(Node::items).unwrap_or_default(),
    };
    let convert = |node: Node| match node.shape() {
        Shape::Object => conform(row(node, base.clone(), a.cx)?, a.types[0], a.cx),
        _ => bail!(INVALID_PARAMETER_VALUE, "argument of {}_{name} must be an array of objects", node.type_name()),
    };
    Ok(rows(objects.into_iter().map(convert).collect::<Result<Vec<_>>>()?))
}

fn row(node: Node, mut base: Record, cx: &dyn Context) -> Result<Value> {
    match node.shape() {
        Shape::Object => {}
        Shape::Array => bail!(INVALID_PARAMETER_VALUE, "cannot call populate_composite on an array"),
        _ => bail!(INVALID_PARAMETER_VALUE, "cannot call populate_composite on a scalar"),
    }
    let members = node.members()?;
    for (field, value) in base.fields.iter().zip(&mut base.values) {
        *value = match members.iter().rfind(|(key, _)| key.as_str() == field.name) {
            Some(&(_, node)) => convert(node, field.ty, value, &field.name, cx)?,
            None => conform(std::mem::take(value), field.ty, cx)?,
        };
    }
    Ok(base.into())
}

/// `old` is the value being replaced, and `key` the member that the node is in.
pub(super) fn convert(node: Node, ty: Type, old: &Value, key: &str, cx: &dyn Context) -> Result<Value> {
    match (node.shape(), ty.kind(), ty.element()) {
        (Shape::Null, ..) => read_text_or_null(None, ty, cx),
        (_, Kind::Json | Kind::Jsonb, _) => read_text(&node.source(), ty, cx),
        (shape, _, Some(element)) if shape != Shape::String => {
            conform(array(node, element, key, 0, cx)?.into(), ty, cx)
        }
        (shape, Kind::Composite | Kind::Record, _) if shape != Shape::String => {
            let base = old.as_record().map_or_else(|| nulls_of(ty, cx), |record| Ok(record.clone()))?;
            conform(row(node, base, cx)?, ty, cx)
        }
        _ => read_text_or_null(node.text()?.as_deref(), ty, cx),
    }
}

/// Each level is a further dimension if its first item is an array.
fn array(node: Node, element: Type, key: &str, level: usize, cx: &dyn Context) -> Result<Array> {
    crate::array::check_dimension_count(level + 1)?;
    if node.shape() != Shape::Array {
        return Err(
            error!(INVALID_TEXT_REPRESENTATION, "expected JSON array").hint(format!("See the value of key \"{key}\"."))
        );
    }
    let items = node.items();
    if items.first().is_none_or(|first| first.shape() != Shape::Array) {
        let elements = items.into_iter().map(|item| convert(item, element, &Value::Null, key, cx));
        return Ok(Array::starting_at(1, elements.collect::<Result<_>>()?));
    }
    let slices = items.into_iter().map(|item| array(item, element, key, level + 1, cx).map(Value::from));
    Array::stack(&slices.collect::<Result<Vec<_>>>()?).map_err(|_| {
        error!(INVALID_TEXT_REPRESENTATION, "malformed JSON array")
            .detail("Multidimensional arrays must have sub-arrays with matching dimensions.")
    })
}
