//! Functions that take a value of any type.

use spatedb_error::{Error, Result};

use crate::{Args, Builder, Field, Type, Value, read_text, write_binary};

pub fn declare(b: &mut Builder) {
    b.function("pg_typeof(any) -> regtype", |a| Ok(a.types[0].oid().into())).stable().takes_nulls();
    b.function("num_nulls(variadic any) -> int4", |a| Ok(nulls(a).into())).takes_nulls();
    b.function("num_nonnulls(variadic any) -> int4", |a| Ok((a.len() as i64 - nulls(a)).into())).takes_nulls();
    b.function("pg_column_size(any) -> int4", |a| match a.types[0].length() {
        length @ 1.. => Ok(length.into()),
        _ => Ok((a[0].stored().len() as i64).into()),
    })
    .stable();
    b.function("pg_input_is_valid(text, text) -> bool", |a| Ok(input_error(a)?.is_none().into())).stable();
    let columns = "(message text, detail text, hint text, sql_error_code text)";
    b.function(&format!("pg_input_error_info(value text, type_name text) -> {columns}"), describe_input_error).stable();
    for t in ["bool", "int2", "int4", "int8", "float4", "float8", "text", "bytea", "oid"] {
        b.function(&format!("{t}send({t}) -> bytea"), send);
    }
    for t in ["numeric", "date", "time", "timestamp", "timestamptz", "interval", "uuid", "jsonb"] {
        b.function(&format!("{t}_send({t}) -> bytea"), send);
    }
}

fn nulls(a: &Args) -> i64 {
    a.iter().filter(|value| value.is_null()).count() as i64
}

fn send(a: &Args) -> Result<Value> {
    let mut out = Vec::new();
    write_binary(&a[0], a.types[0], a.cx, &mut out).map(|()| out.into())
}

/// Why the text is not a value of the named type. A fault that is not the text's is raised instead.
fn input_error(a: &Args) -> Result<Option<Error>> {
    match read_text(a.text(0), a.cx.parse_type(a.text(1))?, a.cx) {
        Err(error) if ["0A", "57", "XX"].contains(&&error.state().code()[..2]) => Err(error),
        result => Ok(result.err()),
    }
}

fn describe_input_error(a: &Args) -> Result<Value> {
    let texts = input_error(a)?.map(|error| {
        let report = error.report().clone();
        [Some(report.message), report.detail, report.hint, Some(report.state.code().to_owned())]
    });
    let fields = Field::list(["message", "detail", "hint", "sql_error_code"].map(|name| (name, Type::TEXT)));
    Ok(Value::record(fields, texts.unwrap_or_default().map(Value::from).into()))
}
