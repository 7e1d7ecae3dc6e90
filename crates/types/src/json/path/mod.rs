//! `jsonpath`, whose values are kept as their canonical text.

mod evaluate;
mod method;
mod parse;
mod standard;
mod tree;

use spatedb_error::Result;

use crate::errors::{bail, error};
use crate::{Args, Builder, Json, Value, rows};
use evaluate::{Scope, suppress};
pub use standard::takes_json_containers;
use tree::Expr;

pub fn canonical(text: &str) -> Result<String> {
    parse::parse(text).map(|path| path.to_string())
}

pub fn declare(b: &mut Builder) {
    standard::declare(b);
    b.function("jsonb_path_exists_opr(jsonb, jsonpath) -> bool", exists).operator("@?");
    b.function("jsonb_path_match_opr(jsonb, jsonpath) -> bool", matches).operator("@@");
    // The `_tz` forms differ only in comparing dates and times, which a path cannot do here.
    for (suffix, is_zoned) in [("", false), ("_tz", true)] {
        let named = |name: &str, result: &str| {
            format!(
                "jsonb_path_{name}{suffix}(target jsonb, path jsonpath, vars jsonb = '{{}}', silent bool = false) -> {result}"
            )
        };
        b.function(&named("exists", "bool"), exists).stable_if(is_zoned);
        b.function(&named("match", "bool"), matches).stable_if(is_zoned);
        b.set_function(&named("query", "setof jsonb"), |a| query(a).map(rows)).stable_if(is_zoned);
        b.function(&named("query_array", "jsonb"), |a| super::edit::checked(Json::Array(query(a)?.into())))
            .stable_if(is_zoned);
        b.function(&named("query_first", "jsonb"), |a| Ok(query(a)?.into_iter().next().into())).stable_if(is_zoned);
    }
}

/// The operators are always silent.
fn is_silent(a: &Args) -> bool {
    a.get(3).and_then(Value::as_bool).unwrap_or(true)
}

/// `None` after an error in silent mode.
fn run<T>(a: &Args, body: impl FnOnce(Scope, &Expr) -> Result<T>) -> Result<Option<T>> {
    let (path, root, variables) = (parse::parse(a.text(1))?, a.json(0), a.get(2).and_then(Value::as_json));
    if !matches!(variables, None | Some(Json::Object(_))) {
        return Err(error!(INVALID_PARAMETER_VALUE, "\"vars\" argument is not an object")
            .detail("Jsonpath parameters should be encoded as key-value pairs of \"vars\" object."));
    }
    let result = body(Scope::new(a.cx, root, variables, path.strict), &path.expr);
    if is_silent(a) { suppress(result) } else { result.map(Some) }
}

fn query(a: &Args) -> Result<Vec<Json>> {
    let mut items = Vec::new();
    run(a, |scope, expr| scope.evaluate(expr, &mut items)).map(|_| items)
}

fn exists(a: &Args) -> Result<Value> {
    run(a, |scope, expr| scope.exists(expr)).map(Value::from)
}

fn matches(a: &Args) -> Result<Value> {
    match query(a)?[..] {
        [Json::Bool(truth)] => Ok(truth.into()),
        [Json::Null] => Ok(Value::Null),
        _ if is_silent(a) => Ok(Value::Null),
        _ => bail!(SINGLETON_SQL_JSON_ITEM_REQUIRED, "single boolean result is expected"),
    }
}
