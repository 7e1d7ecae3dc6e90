//! The errors for rows that break a constraint.

use spatedb_catalog::{Catalog, Relation};
use spatedb_error::{Error, Result, SqlState};
use spatedb_query::ExprKind;
use spatedb_types::{Context, Type, Value, to_text};

use crate::explain::standalone_text;
use crate::stored::{index_of, relation};
use crate::{Environment, Evaluator, Host};

/// How much of each value a failing row shows.
const MAX_SHOWN_BYTES: usize = 64;

/// Names the table in an error's fields.
pub(crate) fn about(error: Error, table: &Relation, catalog: &Catalog) -> Error {
    error.schema(catalog.schema_name(table.schema)).table(&table.name)
}

fn shown(value: &Value, ty: Type, context: &dyn Context) -> String {
    if value.is_null() { "null".to_owned() } else { to_text(value, ty, context).unwrap_or_default() }
}

pub(crate) fn failing_row(table: &Relation, row: &[Value], context: &dyn Context) -> String {
    let values = table.live_columns().map(|(position, column)| {
        let text = shown(&row[usize::from(position)], column.ty, context);
        if text.len() > MAX_SHOWN_BYTES {
            format!("{}...", &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)])
        } else {
            text
        }
    });
    format!("Failing row contains ({}).", values.collect::<Vec<_>>().join(", "))
}

/// `(a, b)=(1, 2)`
fn key_text(parts: impl Iterator<Item = (String, String)>) -> String {
    let (names, values): (Vec<_>, Vec<_>) = parts.unzip();
    format!("({})=({})", names.join(", "), values.join(", "))
}

/// The same for a foreign key, given its columns and their values.
pub(crate) fn foreign_key_text(table: &Relation, columns: &[u16], key: &[Value], context: &dyn Context) -> String {
    let columns = columns.iter().map(|&position| &table.columns[usize::from(position)]);
    key_text(columns.zip(key).map(|(column, value)| (column.name.clone(), shown(value, column.ty, context))))
}

/// An error about a row's key in an index.
fn about_key(
    index: &Relation,
    row: &[Value],
    host: &mut dyn Host,
    describe: impl FnOnce(String) -> Error,
) -> Result<Error> {
    let keys = &index_of(index)?.keys;
    let table = relation(host.catalog(), index_of(index)?.table)?.clone();
    let mut evaluator = Evaluator::new(keys.iter().map(|key| &key.expr), host.catalog())?;
    let mut parts = Vec::new();
    for (position, key) in keys.iter().enumerate() {
        let value = evaluator.evaluate(position, row, Environment::Session(host))?;
        let mut name = standalone_text(&key.expr, &table, host);
        if matches!(&key.expr.kind, ExprKind::Cast(_)) {
            name = format!("({name})");
        }
        parts.push((name, shown(&value, key.expr.ty, host)));
    }
    Ok(about(describe(key_text(parts.into_iter())), &table, host.catalog()).constraint(&index.name))
}

pub(crate) fn duplicate(index: &Relation, row: &[Value], host: &mut dyn Host) -> Error {
    let message = format!("duplicate key value violates unique constraint \"{}\"", index.name);
    let describe = |key| Error::new(SqlState::UNIQUE_VIOLATION, message).detail(format!("Key {key} already exists."));
    about_key(index, row, host, describe).unwrap_or_else(|error| error)
}

pub(crate) fn duplicate_in_build(index: &Relation, row: &[Value], host: &mut dyn Host) -> Error {
    let message = format!("could not create unique index \"{}\"", index.name);
    let describe = |key| Error::new(SqlState::UNIQUE_VIOLATION, message).detail(format!("Key {key} is duplicated."));
    about_key(index, row, host, describe).unwrap_or_else(|error| error)
}
