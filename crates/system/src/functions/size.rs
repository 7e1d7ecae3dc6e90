//! How much room things take on disk.

use spatedb_catalog::{Catalog, Database, Relation};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Args, Builder, CastContext, Numeric, Type, Value, apply_modifier, read_text};

use super::scope;
use crate::tables::relation_bytes;

/// Each is 1024 of the one before.
const UNITS: [&str; 6] = ["bytes", "kB", "MB", "GB", "TB", "PB"];

pub(super) fn declare(b: &mut Builder) {
    b.function("pg_size_pretty(int8) -> text", |a| Ok(pretty(&a.int(0).to_string()).into()));
    b.function("pg_size_pretty(numeric) -> text", |a| Ok(pretty(&a.numeric(0).to_string()).into()));
    b.function("pg_size_bytes(text) -> int8", parse_size);
    // A session cannot see the relations of other databases, which share the tablespace.
    for key in ["oid", "name"] {
        b.function(&format!("pg_tablespace_size({key}) -> int8"), |_| Ok(Value::Null)).volatile();
    }
    b.function("pg_relation_size(regclass) -> int8", |a| measure(a, |_, relation| relation_bytes(relation))).volatile();
    b.function("pg_relation_size(regclass, text) -> int8", |a| match a.text(1) {
        "main" => measure(a, |_, relation| relation_bytes(relation)),
        "fsm" | "vm" | "init" => measure(a, |_, _| 0),
        _ => Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, "invalid fork name")
            .hint("Valid fork names are \"main\", \"fsm\", \"vm\", and \"init\".")),
    })
    .volatile();
    b.function("pg_table_size(regclass) -> int8", |a| measure(a, |_, relation| relation_bytes(relation))).volatile();
    b.function("pg_indexes_size(regclass) -> int8", |a| measure(a, index_bytes)).volatile();
    b.function("pg_total_relation_size(regclass) -> int8", |a| {
        measure(a, |catalog, relation| relation_bytes(relation) + index_bytes(catalog, relation))
    })
    .volatile();
    b.function("pg_database_size(oid) -> int8", |a| {
        let catalog = scope(a)?.catalog;
        let missing =
            || Error::new(SqlState::UNDEFINED_OBJECT, format!("database with OID {} does not exist", a.oid(0)));
        Ok(database_bytes(catalog, catalog.get::<Database>(a.oid(0)).ok_or_else(missing)?))
    })
    .volatile();
    b.function("pg_database_size(name) -> int8", |a| {
        let catalog = scope(a)?.catalog;
        let missing =
            || Error::new(SqlState::INVALID_CATALOG_NAME, format!("database \"{}\" does not exist", a.text(0)));
        Ok(database_bytes(catalog, catalog.database_named(a.text(0)).ok_or_else(missing)?))
    })
    .volatile();
}

fn measure(args: &Args, bytes: fn(&Catalog, &Relation) -> i64) -> Result<Value> {
    let catalog = scope(args)?.catalog;
    Ok(catalog.relation(args.oid(0)).map(|relation| bytes(catalog, relation)).into())
}

fn index_bytes(catalog: &Catalog, table: &Relation) -> i64 {
    catalog.indexes(table.oid).map(|(index, _)| relation_bytes(index)).sum()
}

/// NULL for another database, whose relations a session cannot see.
fn database_bytes(catalog: &Catalog, database: &Database) -> Value {
    let own = database.oid == catalog.database_oid();
    own.then(|| catalog.all::<Relation>().map(|relation| relation_bytes(relation)).sum::<i64>()).into()
}

/// A number of bytes in the first unit that makes it less than 10240, rounded half away from zero.
fn pretty(number: &str) -> String {
    let whole = number.split('.').next().and_then(|whole| whole.parse::<i128>().ok());
    let Some(bytes) = whole.filter(|bytes| bytes.unsigned_abs() >= 10 * 1024) else { return format!("{number} bytes") };
    let (mut halves, mut unit) = (bytes / 512, 1);
    while halves.abs() >= 20 * 1024 - 1 && unit + 1 < UNITS.len() {
        (halves, unit) = (halves / 1024, unit + 1);
    }
    format!("{} {}", (halves + halves.signum()) / 2, UNITS[unit])
}

fn parse_size(args: &Args) -> Result<Value> {
    let text = args.text(0);
    let invalid = || Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("invalid size: \"{text}\""));
    let number = text.trim_end_matches(|c: char| !c.is_ascii_digit() && c != '.');
    let Ok(Value::Numeric(amount)) = read_text(number, Type::NUMERIC, args.cx) else { return Err(invalid()) };
    let unit = text[number.len()..].trim();
    let power = match unit {
        "" | "B" | "b" => Some(0),
        _ => UNITS.iter().position(|known| known.eq_ignore_ascii_case(unit)),
    };
    let power = power.ok_or_else(|| {
        invalid()
            .detail(format!("Invalid size unit: \"{unit}\"."))
            .hint("Valid units are \"bytes\", \"B\", \"kB\", \"MB\", \"GB\", \"TB\", and \"PB\".")
    })?;
    let bytes = amount.multiply(&Numeric::from(1i64 << (10 * power)))?;
    let rounded = apply_modifier(bytes.into(), Type::NUMERIC.with_arguments(&[20, 0])?, CastContext::Explicit).ok();
    let fitted = rounded.and_then(|rounded| i64::try_from(rounded.as_numeric()?.to_scaled(0)?).ok());
    fitted.map(Value::Int).ok_or_else(|| Error::new(SqlState::NUMERIC_VALUE_OUT_OF_RANGE, "bigint out of range"))
}

#[cfg(test)]
mod tests {
    use spatedb_types::{FixedContext, registry};

    use super::*;

    #[test]
    fn sizes_change_unit_at_ten_thousand() {
        let printed = ["10239", "10240", "-10752", "10485247", "10485248", "1000.5", "NaN"].map(pretty).join(", ");
        assert_eq!(printed, "10239 bytes, 10 kB, -11 kB, 10239 kB, 10 MB, 1000.5 bytes, NaN bytes");
    }

    #[test]
    fn sizes_are_read_in_any_unit() {
        crate::declare_functions();
        let read = |text| {
            let (values, cx) = ([Value::text(text)], FixedContext::default());
            let args = Args {
                values: &values,
                types: &[Type::TEXT],
                result: Type::INT8,
                collation: Default::default(),
                cx: &cx,
            };
            registry().functions("pg_size_bytes")[0]
                .call(&args)
                .map(|size| size.as_int())
                .map_err(|error| error.state())
        };
        assert_eq!(read(" 1.5 kb"), Ok(Some(1536)));
        assert_eq!(read("1e3"), Ok(Some(1000)));
        assert_eq!(read("1 AB"), Err(SqlState::INVALID_PARAMETER_VALUE));
        assert_eq!(read("9000 PB"), Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE));
    }
}
