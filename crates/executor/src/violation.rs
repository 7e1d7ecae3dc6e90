//! The errors for rows that break a constraint.

use spatedb_catalog::{Address, Catalog, Privileges, Relation};
use spatedb_error::{Error, Result, SqlState};
use spatedb_query::ExprKind;
use spatedb_types::{Context, Type, Value, to_text};

use crate::explain::standalone_text;
use crate::host::viewer;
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

/// An error must not show what a query could not. A worker's rows hold nothing but the client's own input.
fn may_show(table: &Relation, columns: &[u16], context: &dyn Context) -> bool {
    viewer(context).is_none_or(|(catalog, role)| catalog.permits_columns(role, table, Privileges::SELECT, columns))
}

/// Adds the row to an error, as far as the current role may read it.
pub(crate) fn with_failing_row(error: Error, table: &Relation, row: &[Value], context: &dyn Context) -> Error {
    let visible = table.live_columns().filter(|&(position, _)| may_show(table, &[position], context));
    let (names, values): (Vec<_>, Vec<_>) = visible
        .map(|(position, column)| {
            let mut text = shown(&row[usize::from(position)], column.ty, context);
            if text.len() > MAX_SHOWN_BYTES {
                text.replace_range(text.floor_char_boundary(MAX_SHOWN_BYTES).., "...");
            }
            (column.name.as_str(), text)
        })
        .unzip();
    match names.len() {
        count if count == table.live_columns().count() => {
            error.detail(format!("Failing row contains ({}).", values.join(", ")))
        }
        0 => error,
        _ => error.detail(format!("Failing row contains ({}) = ({}).", names.join(", "), values.join(", "))),
    }
}

/// `(a, b)=(1, 2)`
fn key_text(parts: impl Iterator<Item = (String, String)>) -> String {
    let (names, values): (Vec<_>, Vec<_>) = parts.unzip();
    format!("({})=({})", names.join(", "), values.join(", "))
}

/// `Key (a, b)=(1, 2)` for a foreign key, given its columns and their values, or just `Key`.
pub(crate) fn foreign_key_text(table: &Relation, columns: &[u16], key: &[Value], context: &dyn Context) -> String {
    if !may_show(table, columns, context) {
        return "Key".to_owned();
    }
    let columns = columns.iter().map(|&position| &table.columns[usize::from(position)]);
    let parts = columns.zip(key).map(|(column, value)| (column.name.clone(), shown(value, column.ty, context)));
    format!("Key {}", key_text(parts))
}

/// An error about a row's key in an index.
fn about_key(index: &Relation, row: &[Value], host: &mut dyn Host, message: String, problem: &str) -> Result<Error> {
    let keys = &index_of(index)?.keys;
    let table = relation(host.catalog(), index_of(index)?.table)?.clone();
    let error = about(Error::new(SqlState::UNIQUE_VIOLATION, message), &table, host.catalog()).constraint(&index.name);
    if !may_show(&table, &keys.iter().flat_map(|key| Address::columns_in(&key.expr)).collect::<Vec<_>>(), host) {
        return Ok(error);
    }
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
    Ok(error.detail(format!("Key {} {problem}.", key_text(parts.into_iter()))))
}

pub(crate) fn duplicate(index: &Relation, row: &[Value], host: &mut dyn Host) -> Error {
    let message = format!("duplicate key value violates unique constraint \"{}\"", index.name);
    about_key(index, row, host, message, "already exists").unwrap_or_else(|error| error)
}

pub(crate) fn duplicate_in_build(index: &Relation, row: &[Value], host: &mut dyn Host) -> Error {
    let message = format!("could not create unique index \"{}\"", index.name);
    about_key(index, row, host, message, "is duplicated").unwrap_or_else(|error| error)
}
