//! Who and where the session is.

use spatedb_catalog::{Actor, Oid, Schema};
use spatedb_error::Result;
use spatedb_types::{Args, Builder, Type, Value};

use super::{records, scope};
use crate::tables::UTF8;
use crate::tables::views::time_zones;

/// The encodings that clients ask about, by PostgreSQL's numbers.
const ENCODINGS: [(i32, &str); 5] = [(0, "SQL_ASCII"), (UTF8, "UTF8"), (8, "LATIN1"), (16, "LATIN9"), (24, "WIN1252")];

pub(super) fn declare(b: &mut Builder) {
    b.function("version() -> text", |_| {
        let (version, arch, os) = (env!("CARGO_PKG_VERSION"), std::env::consts::ARCH, std::env::consts::OS);
        Ok(format!("PostgreSQL 18.0 (SpateDB {version}) on {arch}-{os}, compiled by rustc, {}-bit", usize::BITS).into())
    })
    .stable();
    b.function("current_database() -> name", |a| Ok(Value::text(&scope(a)?.catalog.database().name))).stable();
    b.function("current_user() -> name", |a| role(a, a.state::<Actor>()?.current_role)).stable();
    b.function("getpgusername() -> name", |a| role(a, a.state::<Actor>()?.current_role)).stable();
    b.function("session_user() -> name", |a| role(a, a.state::<Actor>()?.session_role)).stable();
    b.function("current_schema() -> name", |a| Ok(schemas(a, false)?.first().copied().into())).stable();
    b.function("current_schemas(bool) -> name[]", |a| Ok(Value::array(schemas(a, a.bool(0))?))).stable();
    b.function("pg_trigger_depth() -> int4", |_| Ok(Value::Int(0))).stable();
    b.function("pg_my_temp_schema() -> oid", |a| Ok(temp_schema(a)?.unwrap_or(0).into())).stable();
    b.function("pg_is_other_temp_schema(oid) -> bool", |a| {
        let temporary = scope(a)?.catalog.get::<Schema>(a.oid(0)).is_some_and(|schema| schema.temporary);
        Ok((temporary && temp_schema(a)? != Some(a.oid(0))).into())
    })
    .stable();

    b.set_function("pg_timezone_names() -> setof (name text, abbrev text, utc_offset interval, is_dst bool)", |_| {
        let types = [Type::TEXT, Type::TEXT, Type::INTERVAL, Type::BOOL];
        Ok(records(&["name", "abbrev", "utc_offset", "is_dst"], &types, time_zones().map(Vec::from).collect()))
    })
    .stable();
    b.function("getdatabaseencoding() -> name", |_| Ok(encoding_name(UTF8.into()))).stable();
    b.function("pg_encoding_to_char(int4) -> name", |a| Ok(encoding_name(a.int(0)))).stable();
    b.function("pg_char_to_encoding(name) -> int4", |a| {
        let name = a.text(0).replace('-', "");
        Ok(ENCODINGS.iter().find(|known| known.1.eq_ignore_ascii_case(&name)).map_or(-1, |known| known.0).into())
    })
    .stable();
}

fn encoding_name(number: i64) -> Value {
    ENCODINGS.iter().find(|known| i64::from(known.0) == number).map_or("", |known| known.1).into()
}

fn role(args: &Args, role: Oid) -> Result<Value> {
    Ok(scope(args)?.role_name(role).into())
}

fn temp_schema(args: &Args) -> Result<Option<Oid>> {
    scope(args).map(|scope| scope.path.temp_schema(scope.catalog))
}

fn schemas<'a>(args: &Args<'a>, implicit_too: bool) -> Result<Vec<&'a str>> {
    let scope = scope(args)?;
    let schemas =
        if implicit_too { scope.path.schemas(scope.catalog) } else { scope.path.explicit_schemas(scope.catalog) };
    Ok(schemas.into_iter().map(|schema| scope.catalog.schema_name(schema)).collect())
}
