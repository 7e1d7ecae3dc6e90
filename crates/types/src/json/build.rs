//! Turns SQL values into JSON. Everything is first written as `json`, whose spacing is PostgreSQL's.

use foldhash::HashSet;
use spatedb_error::Result;

use super::{Json, write_string};
use crate::errors::{bail, check_length, error};
use crate::scan::{self, Append};
use crate::{Accumulator, Args, Builder, Context, Dimension, Kind, Type, Value, datetime, to_text, write_text};

pub fn declare(b: &mut Builder) {
    for t in ["json", "jsonb"] {
        b.function(&format!("to_{t}(anyelement) -> {t}"), convert).stable();
        for parameters in ["", "variadic any"] {
            b.function(&format!("{t}_build_array({parameters}) -> {t}"), build_array).stable().takes_nulls();
            b.function(&format!("{t}_build_object({parameters}) -> {t}"), build_object).stable().takes_nulls();
        }
        b.function(&format!("{t}_object(text[]) -> {t}"), object_from_pairs);
        b.function(&format!("{t}_object(text[], text[]) -> {t}"), object_from_columns);
        let mut aggregate = |name: &str, parameters: &str, start| {
            b.aggregate(&format!("{t}_{name}({parameters}) -> {t}"), start).takes_nulls();
        };
        aggregate("agg", "anyelement", || gather(Nulls::Keep));
        aggregate("agg_strict", "anyelement", || gather(Nulls::Skip));
        aggregate("object_agg", "any, any", || gather(Nulls::Keep));
        aggregate("object_agg_strict", "any, any", || gather(Nulls::Skip));
        aggregate("object_agg_unique", "any, any", || gather_unique(Nulls::Keep));
        aggregate("object_agg_unique_strict", "any, any", || gather_unique(Nulls::Skip));
        for rest in ["", ", variadic any"] {
            b.function(&format!("spatedb_{t}_array(skip_nulls bool{rest}) -> {t}"), standard_array)
                .stable()
                .takes_nulls();
            let declaration = format!("spatedb_{t}_object(skip_nulls bool, unique_keys bool{rest}) -> {t}");
            b.function(&declaration, standard_object).stable().takes_nulls();
        }
    }
    for t in ["text", "json", "jsonb"] {
        b.function(&format!("spatedb_is_json({t}, kind text, unique_keys bool) -> bool"), is_json);
        b.function(&format!("spatedb_json({t}, unique_keys bool) -> json"), parse);
    }
    b.function("spatedb_json_scalar(any) -> json", convert).stable();
    b.function("spatedb_json_serialize(json) -> text", |a| Ok(a[0].clone()));
    for pretty in ["", ", bool"] {
        b.function(&format!("row_to_json(record{pretty}) -> json"), convert).stable();
        b.function(&format!("array_to_json(anyarray{pretty}) -> json"), convert).stable();
    }
}

/// Makes a `json` or a `jsonb` value of JSON text.
pub(super) fn finish(out: Vec<u8>, ty: Type) -> Result<Value> {
    check_length(out.len())?;
    let text = scan::into_string(out);
    Ok(if ty.kind() == Kind::Jsonb { Json::parse(&text)?.into() } else { text.into() })
}

struct Writer<'a> {
    cx: &'a dyn Context,
    out: &'a mut Vec<u8>,
}

impl Writer<'_> {
    /// `separator` goes between the parts of this value, but not between theirs.
    fn value(&mut self, value: &Value, ty: Type, separator: &str) -> Result<()> {
        match (value, ty.kind()) {
            (Value::Null, _) => self.out.text("null"),
            (Value::Bool(value), _) => self.out.text(crate::boolean::name(*value)),
            (_, Kind::Json | Kind::Jsonb | Kind::Int2 | Kind::Int4 | Kind::Int8) | (Value::Int(_), Kind::AnyArray) => {
                write_text(value, ty, self.cx, self.out)?
            }
            (Value::Float(number), _) if number.is_finite() => write_text(value, ty, self.cx, self.out)?,
            (Value::Numeric(number), _) if number.is_finite() => number.write(self.out),
            (Value::Text(text) | Value::BpChar(text), _) => write_string(text, self.out),
            (Value::Date(_) | Value::Timestamp(_) | Value::TimestampTz(_), _) => {
                write_string(&datetime::to_iso_8601(value, &self.cx.settings().time_zone), self.out);
            }
            (Value::Array(array), _) => {
                self.array(array.elements(), array.dimensions(), ty.element().unwrap_or(ty), separator)?
            }
            (Value::Record(record), _) => {
                self.out.push(b'{');
                for (index, (field, value)) in record.fields.iter().zip(&record.values).enumerate() {
                    self.out.text(if index == 0 { "" } else { separator });
                    write_string(&field.name, self.out);
                    self.out.push(b':');
                    self.value(value, field.ty, ",")?;
                }
                self.out.push(b'}');
            }
            _ => write_string(&to_text(value, ty, self.cx)?, self.out),
        }
        Ok(())
    }

    fn array(&mut self, values: &[Value], shape: &[Dimension], element: Type, separator: &str) -> Result<()> {
        self.out.push(b'[');
        for (index, part) in values.chunks(shape.first().map_or(1, |d| values.len() / d.length as usize)).enumerate() {
            self.out.text(if index == 0 { "" } else { separator });
            match shape {
                [_] => self.value(&part[0], element, ",")?,
                _ => self.array(part, &shape[1..], element, ",")?,
            }
        }
        self.out.push(b']');
        Ok(())
    }

    /// Writes `key : value`, with the key as a string whatever its type.
    fn member(&mut self, pair: [&Value; 2], types: &[Type]) -> Result<()> {
        if pair[0].is_null() {
            bail!(NULL_VALUE_NOT_ALLOWED, "null value not allowed for object key");
        }
        if matches!(types[0].kind(), Kind::Array | Kind::Record | Kind::Composite | Kind::Json | Kind::Jsonb) {
            bail!(INVALID_PARAMETER_VALUE, "key value must be scalar, not array, composite, or json");
        }
        let start = self.out.len();
        self.value(pair[0], types[0], "")?;
        if self.out[start] != b'"' {
            self.out.insert(start, b'"');
            self.out.push(b'"');
        }
        self.out.text(" : ");
        self.value(pair[1], types[1], ",")
    }
}

fn convert(a: &Args) -> Result<Value> {
    let mut out = Vec::new();
    let separator = if a.get(1).and_then(Value::as_bool) == Some(true) { ",\n " } else { "," };
    Writer { cx: a.cx, out: &mut out }.value(&a[0], a.types[0], separator)?;
    finish(out, a.result)
}

pub(super) fn to_jsonb(value: &Value, ty: Type, cx: &dyn Context) -> Result<Json> {
    let mut out = Vec::new();
    Writer { cx, out: &mut out }.value(value, ty, ",")?;
    Json::parse(&scan::into_string(out))
}

/// `JSON(...)`
fn parse(a: &Args) -> Result<Value> {
    let text = to_text(&a[0], a.types[0], a.cx)?;
    if a.bool(1) { super::parse::validate_with_unique_keys(&text) } else { super::parse::validate(&text) }?;
    Ok(text.into())
}

fn list(a: &Args, brackets: &[u8; 2], count: usize, write: impl Fn(&mut Writer, usize) -> Result<()>) -> Result<Value> {
    let mut out = vec![brackets[0]];
    for index in 0..count {
        out.text(if index == 0 { "" } else { ", " });
        write(&mut Writer { cx: a.cx, out: &mut out }, index)?;
    }
    out.push(brackets[1]);
    finish(out, a.result)
}

fn build_array(a: &Args) -> Result<Value> {
    list(a, b"[]", a.len(), |writer, index| writer.value(&a[index], a.types[index], ","))
}

fn build_object(a: &Args) -> Result<Value> {
    if a.len() % 2 == 1 {
        return Err(error!(INVALID_PARAMETER_VALUE, "argument list must have even number of elements").hint(format!(
            "The arguments of {}_build_object() must consist of alternating keys and values.",
            a.result
        )));
    }
    list(a, b"{}", a.len() / 2, |writer, index| {
        let key = 2 * index;
        if a[key].is_null() && a.result.kind() == Kind::Jsonb {
            bail!(INVALID_PARAMETER_VALUE, "argument {}: key must not be null", key + 1);
        }
        writer.member([&a[key], &a[key + 1]], &a.types[key..])
    })
}

/// `JSON_ARRAY(...)`
fn standard_array(a: &Args) -> Result<Value> {
    let items: Vec<usize> = (1..a.len()).filter(|&index| !a[index].is_null() || a[0].as_bool() != Some(true)).collect();
    list(a, b"[]", items.len(), |writer, n| writer.value(&a[items[n]], a.types[items[n]], ","))
}

/// `JSON_OBJECT(...)`
fn standard_object(a: &Args) -> Result<Value> {
    let mut keys: Vec<usize> = (2..a.len() - 1).step_by(2).collect();
    if a[1].as_bool() == Some(true) {
        let mut seen = HashSet::default();
        keys.iter().try_for_each(|&key| require_new_key(&mut seen, a, key))?;
    }
    keys.retain(|&key| a[key].is_null() || !a[key + 1].is_null() || a[0].as_bool() != Some(true));
    list(a, b"{}", keys.len(), |writer, n| writer.member([&a[keys[n]], &a[keys[n] + 1]], &a.types[keys[n]..]))
}

fn require_new_key(seen: &mut HashSet<String>, a: &Args, index: usize) -> Result<()> {
    if a[index].is_null() {
        return Ok(());
    }
    match seen.replace(to_text(&a[index], a.types[index], a.cx)?) {
        Some(_) if a.result.kind() == Kind::Jsonb => {
            bail!(DUPLICATE_JSON_OBJECT_KEY_VALUE, "duplicate JSON object key value")
        }
        Some(key) => bail!(DUPLICATE_JSON_OBJECT_KEY_VALUE, "duplicate JSON object key value: \"{key}\""),
        None => Ok(()),
    }
}

/// `IS JSON`
fn is_json(a: &Args) -> Result<Value> {
    let text = to_text(&a[0], a.types[0], a.cx)?;
    let kind = match text.trim_start().bytes().next() {
        Some(b'[') => "ARRAY",
        Some(b'{') => "OBJECT",
        _ => "SCALAR",
    };
    let checked =
        if a.bool(2) { super::parse::validate_with_unique_keys(&text) } else { super::parse::validate(&text) };
    match checked {
        Err(error) if !error.state().code().starts_with("22") => Err(error),
        _ => Ok((checked.is_ok() && [kind, "VALUE"].contains(&a.text(1))).into()),
    }
}

fn object_from_pairs(a: &Args) -> Result<Value> {
    let texts = a.array(0).elements();
    match a.array(0).dimensions() {
        [_] if texts.len() % 2 == 1 => bail!(ARRAY_SUBSCRIPT_ERROR, "array must have even number of elements"),
        [_, pair] if pair.length != 2 => bail!(ARRAY_SUBSCRIPT_ERROR, "array must have two columns"),
        [_, _, _, ..] => bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts"),
        _ => list(a, b"{}", texts.len() / 2, |writer, n| {
            writer.member([&texts[2 * n], &texts[2 * n + 1]], &[Type::TEXT; 2])
        }),
    }
}

fn object_from_columns(a: &Args) -> Result<Value> {
    let (keys, values) = (a.array(0).elements(), a.array(1).elements());
    if !matches!((a.array(0).dimensions(), a.array(1).dimensions()), ([], []) | ([_], [_])) {
        bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    }
    if keys.len() != values.len() {
        bail!(ARRAY_SUBSCRIPT_ERROR, "mismatched array dimensions");
    }
    list(a, b"{}", keys.len(), |writer, index| writer.member([&keys[index], &values[index]], &[Type::TEXT; 2]))
}

#[derive(PartialEq)]
enum Nulls {
    Keep,
    Skip,
}

/// Gathers the items of an array, or given two arguments the members of an object.
struct Gathered {
    nulls: Nulls,
    /// `None` until there is a row.
    parts: Option<Vec<u8>>,
    /// Present if they must be unique.
    keys: Option<HashSet<String>>,
}

fn gather(nulls: Nulls) -> Box<dyn Accumulator> {
    Box::new(Gathered { nulls, parts: None, keys: None })
}

fn gather_unique(nulls: Nulls) -> Box<dyn Accumulator> {
    Box::new(Gathered { nulls, parts: None, keys: Some(HashSet::default()) })
}

impl Accumulator for Gathered {
    fn add(&mut self, a: &Args) -> Result<()> {
        let out = self.parts.get_or_insert_default();
        if a.len() == 2 && a[0].is_null() && a.result.kind() == Kind::Jsonb {
            bail!(INVALID_PARAMETER_VALUE, "field name must not be null");
        }
        self.keys.iter_mut().try_for_each(|seen| require_new_key(seen, a, 0))?;
        if self.nulls == Nulls::Skip && a[a.len() - 1].is_null() {
            return Ok(());
        }
        if !out.is_empty() {
            out.text(if matches!(a.values, [Value::Array(_) | Value::Record(_)]) { ", \n " } else { ", " });
        }
        check_length(out.len())?;
        let mut writer = Writer { cx: a.cx, out };
        if a.len() == 2 { writer.member([&a[0], &a[1]], a.types) } else { writer.value(&a[0], a.types[0], ",") }
    }

    fn finish(&self, a: &Args) -> Result<Value> {
        let [open, close]: [&[u8]; 2] = if a.types.len() == 2 { [b"{ ", b" }"] } else { [b"[", b"]"] };
        self.parts.as_ref().map_or(Ok(Value::Null), |parts| finish([open, parts, close].concat(), a.result))
    }

    fn heap_bytes(&self) -> usize {
        self.parts.as_ref().map_or(0, Vec::capacity)
    }
}
