//! `NOT NULL`, which is both a named constraint and a flag on its column.

use std::sync::Arc;

use spatedb_catalog::{Catalog, Constraint, ConstraintKind, Oid, Relation, ReplicaIdentity};
use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::Test;

use super::Rows;
use crate::context::Context;
use crate::{column, lookup, rows};

pub(crate) fn of(catalog: &Catalog, table: Oid, column: u16) -> Option<&Arc<Constraint>> {
    catalog.constraints(table).find(|found| matches!(found.kind, ConstraintKind::NotNull) && found.columns == [column])
}

/// Adds the written ones, and one for each `implied` column that has none.
pub(super) fn add_all<'a>(
    cx: &mut Context,
    table: Oid,
    constraints: impl Iterator<Item = &'a ast::Constraint>,
    implied: &[u16],
    rows: Rows,
) -> Result<()> {
    let table = cx.relation(table)?;
    let mut wanted: Vec<(u16, ast::Constraint)> = Vec::new();
    for written in constraints {
        let ast::ConstraintKind::NotNull(Some(name)) = &written.kind else { continue };
        let position = lookup::column(&table, &name.name)?;
        match wanted.iter_mut().find(|(earlier, _)| *earlier == position) {
            None => wanted.push((position, written.clone())),
            Some((_, earlier)) => match (&earlier.name, &written.name) {
                (Some(first), Some(second)) if first != second => {
                    return Err(error!(
                        SYNTAX_ERROR,
                        "conflicting not-null constraint names \"{first}\" and \"{second}\""
                    ));
                }
                (None, name) => earlier.name.clone_from(name),
                _ => {}
            },
        }
    }
    for &position in implied {
        if wanted.iter().all(|(written, _)| *written != position) {
            wanted.push((position, unnamed(&table, position)));
        }
    }
    if rows == Rows::None {
        wanted.sort_by_key(|(position, _)| *position);
    }
    add(cx, &table, &wanted, rows)
}

fn unnamed(table: &Relation, position: u16) -> ast::Constraint {
    column::not_null(ast::Ident { name: table.columns[usize::from(position)].name.clone(), at: 0 })
}

/// `SET NOT NULL`, which also validates a constraint that was not.
pub(crate) fn set(cx: &mut Context, table: &Relation, position: u16) -> Result<()> {
    match of(&cx.catalog(), table.oid, position) {
        Some(existing) => super::validate(cx, table, &existing.name),
        None => add(cx, table, &[(position, unnamed(table, position))], Rows::Existing),
    }
}

fn add(cx: &mut Context, table: &Relation, wanted: &[(u16, ast::Constraint)], rows: Rows) -> Result<()> {
    let mut added = Vec::new();
    for (position, written) in wanted {
        if table.columns[usize::from(*position)].not_null {
            check_same(cx, table, *position, written)?;
            continue;
        }
        let name = super::name(cx, table, written.name.as_deref(), &[*position], "not_null")?;
        let constraint = Constraint::new(cx.new_oid()?, name, table.oid, vec![*position], ConstraintKind::NotNull);
        super::enter(cx, constraint, written, rows)?;
        added.push(usize::from(*position));
    }
    if added.is_empty() {
        return Ok(());
    }
    cx.update(table.oid, |table: &mut Relation| {
        added.iter().for_each(|&position| table.columns[position].not_null = true)
    })
}

/// A column has at most one, so asking for a second is an error unless the first will do.
fn check_same(cx: &Context, table: &Relation, position: u16, written: &ast::Constraint) -> Result<()> {
    let catalog = cx.catalog();
    let Some(Constraint { name: existing, validated, .. }) = of(&catalog, table.oid, position).map(Arc::as_ref) else {
        return Ok(());
    };
    let (table_name, column) = (&table.name, &table.columns[usize::from(position)].name);
    if !validated && !written.not_valid {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "incompatible NOT VALID constraint \"{existing}\" on relation \"{table_name}\""
        )
        .hint("You might need to validate it using ALTER TABLE ... VALIDATE CONSTRAINT."));
    }
    match &written.name {
        Some(name) if name != existing => Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "cannot create not-null constraint \"{name}\" on column \"{column}\" of table \"{table_name}\""
        )
        .detail(format!("A not-null constraint named \"{existing}\" already exists for this column."))),
        _ => Ok(()),
    }
}

pub(super) fn check_rows(cx: &mut Context, table: &Relation, position: u16) -> Result<()> {
    if !cx.any_row(table.oid, rows::is(rows::column(table, position), Test::Null))? {
        return Ok(());
    }
    let name = &table.columns[usize::from(position)].name;
    let error = error!(NOT_NULL_VIOLATION, "column \"{name}\" of relation \"{}\" contains null values", table.name);
    Err(super::about(cx, table, error).column(name))
}

pub(crate) fn drop(cx: &mut Context, table: &Relation, position: u16) -> Result<()> {
    let catalog = cx.catalog();
    let Some(constraint) = of(&catalog, table.oid, position) else { return Ok(()) };
    let column = &table.columns[usize::from(position)];
    if column.identity.is_some() {
        return Err(error!(
            SYNTAX_ERROR,
            "column \"{}\" of relation \"{}\" is an identity column", column.name, table.name
        ));
    }
    if catalog.primary_key(table.oid).is_some_and(|key| key.columns.contains(&position)) {
        return Err(error!(INVALID_TABLE_DEFINITION, "column \"{}\" is in a primary key", column.name));
    }
    let identifies = |oid| table.table().is_some_and(|table| table.replica_identity == ReplicaIdentity::Index(oid));
    let mut identity_keys =
        catalog.indexes(table.oid).filter(|(index, _)| identifies(index.oid)).flat_map(|(_, index)| &index.keys);
    if identity_keys.any(|key| key.column() == Some(position)) {
        return Err(error!(
            INVALID_TABLE_DEFINITION,
            "column \"{}\" is in index used as replica identity", column.name
        ));
    }
    cx.remove(constraint.oid)?;
    cx.update_column(table.oid, position, |column| column.not_null = false)
}
