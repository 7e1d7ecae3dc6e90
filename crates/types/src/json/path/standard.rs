//! `JSON_EXISTS`, `JSON_VALUE` and `JSON_QUERY`, whose clauses the parser has turned into arguments.

use spatedb_error::{Error, Result};

use super::evaluate::Scope;
use super::parse::parse;
use super::tree::Expr;
use crate::errors::bail;
use crate::json::node::Node;
use crate::json::{build, edit, populate};
use crate::{Args, Builder, Category, Json, Kind, Type, Value, read_text};

const PARAMETERS: &str = "jsonb, jsonpath, wrapper text, omit_quotes bool, \
    fail_on_empty bool, on_empty anyelement, fail_on_error bool, on_error anyelement";
const WRAPPER: usize = 2;
const OMIT_QUOTES: usize = 3;
/// Each of these two is a flag for `ERROR`, and then the value to give otherwise.
const ON_EMPTY: usize = 4;
const ON_ERROR: usize = 6;
const VARIABLES: usize = 8;

pub fn declare(b: &mut Builder) {
    for variables in ["", ", variadic any"] {
        let named = |name: &str| format!("spatedb_json_{name}({PARAMETERS}{variables}) -> anyelement");
        b.function(&named("exists"), |a| run(a, |scope, expr| Ok(Some(scope.exists(expr)?.into())))).takes_nulls();
        b.function(&named("value"), value).takes_nulls();
        b.function(&named("query"), query).takes_nulls();
        b.function(&named("column"), |a| if takes_json_containers(wanted(a)) { query(a) } else { value(a) })
            .takes_nulls();
    }
}

/// Whether a column of `JSON_TABLE` of this type takes arrays and objects.
pub fn takes_json_containers(ty: Type) -> bool {
    matches!(ty.kind(), Kind::Json | Kind::Jsonb | Kind::Array | Kind::Composite | Kind::Record)
}

/// The result's type, with its modifier.
fn wanted(a: &Args) -> Type {
    a.types[ON_ERROR + 1]
}

fn variables(a: &Args) -> Result<Json> {
    let mut members = Vec::new();
    for name in (VARIABLES..a.len() - 1).step_by(2).rev() {
        if a.types[name + 1].category() == Category::DateTime {
            return Err(Error::unsupported("passing a date or a time to a jsonpath"));
        }
        members.push((a.text(name).into(), build::to_jsonb(&a[name + 1], a.types[name + 1], a.cx)?));
    }
    Ok(Json::object(members))
}

/// `find` gives `None` if the path finds nothing.
fn run(a: &Args, find: impl FnOnce(Scope, &Expr) -> Result<Option<Value>>) -> Result<Value> {
    if a[0].is_null() || a[1].is_null() {
        return Ok(Value::Null);
    }
    let (path, variables) = (parse(a.text(1))?, variables(a)?);
    let fails = |clause: usize| a[clause].as_bool() == Some(true);
    let is_data_at_fault = |error: &Error| matches!(&error.state().code()[..2], "22" | "23");
    match find(Scope::new(a.cx, a.json(0), Some(&variables), path.strict), &path.expr) {
        Ok(Some(value)) => Ok(value),
        Ok(None) if fails(ON_EMPTY) => bail!(NO_SQL_JSON_ITEM, "no SQL/JSON item found for specified path"),
        Ok(None) => Ok(a[ON_EMPTY + 1].clone()),
        Err(error) if !fails(ON_ERROR) && is_data_at_fault(&error) => Ok(a[ON_ERROR + 1].clone()),
        Err(error) => Err(error),
    }
}

fn value(a: &Args) -> Result<Value> {
    const NOT_ONE_SCALAR: &str = "JSON path expression in JSON_VALUE must return single scalar item";
    let ty = wanted(a);
    run(a, |scope, expr| {
        let text = match &scope.items(expr)?[..] {
            [] => return Ok(None),
            [Json::Null] => return Ok(Some(Value::Null)),
            [Json::Array(_) | Json::Object(_)] => bail!(SQL_JSON_SCALAR_REQUIRED, "{NOT_ONE_SCALAR}"),
            [scalar] if matches!(ty.kind(), Kind::Json | Kind::Jsonb) => scalar.to_string(),
            [Json::String(text)] => text.as_str().to_owned(),
            [Json::Bool(truth)] => if *truth { "t" } else { "f" }.to_owned(),
            [number] => number.to_string(),
            _ => bail!(MORE_THAN_ONE_SQL_JSON_ITEM, "{NOT_ONE_SCALAR}"),
        };
        read_text(&text, ty, a.cx).map(Some)
    })
}

fn query(a: &Args) -> Result<Value> {
    let ty = wanted(a);
    run(a, |scope, expr| {
        let mut items = scope.items(expr)?;
        let item = match (items.len(), a.text(WRAPPER)) {
            (0, _) => return Ok(None),
            (1, "WITHOUT" | "CONDITIONAL") => items.remove(0),
            (_, "WITHOUT") => bail!(
                MORE_THAN_ONE_SQL_JSON_ITEM,
                "JSON path expression in JSON_QUERY must return single item when no wrapper is requested"
            ),
            _ => Json::Array(items.into()),
        };
        match (&item, ty.kind()) {
            (Json::String(text), _) if a.bool(OMIT_QUOTES) => read_text(text, ty, a.cx),
            (_, Kind::Jsonb) if !ty.is_domain() => edit::checked(item.clone()),
            (Json::Array(_), Kind::Array) | (Json::Object(_), Kind::Composite) => {
                populate::convert(Node::Tree(&item), ty, &Value::Null, "", a.cx)
            }
            _ => read_text(&item.to_string(), ty, a.cx),
        }
        .map(Some)
    })
}
