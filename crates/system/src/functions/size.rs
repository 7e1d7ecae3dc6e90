//! How much room things take on disk.

use spatedb_catalog::{Catalog, Database, Relation};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Args, Builder, Value};

use super::scope;
use crate::tables::relation_bytes;

pub(super) fn declare(b: &mut Builder) {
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
