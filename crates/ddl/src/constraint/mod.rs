//! Adding, validating and dropping the constraints of tables.

pub(crate) mod foreign_key;
pub(crate) mod key;
pub(crate) mod not_null;

use std::borrow::Cow;
use std::sync::Arc;

use spatedb_binder::{TableExpr, bind_table_expr};
use spatedb_catalog::{Address, Catalog, Constraint, ConstraintKind, Oid, Relation};
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{ExprKind, Test};

use crate::context::Context;
use crate::naming::{self, Among};
use crate::{drop, lookup, rows};

/// Whether the table may have rows that a new constraint must be checked against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rows {
    None,
    Existing,
}

/// Adds them by kind, foreign keys last, so that one may refer to a new key.
pub(crate) fn add_all(cx: &mut Context, table: Oid, constraints: &[Cow<ast::Constraint>], rows: Rows) -> Result<()> {
    let constraints = || constraints.iter().map(Cow::as_ref);
    for written in constraints() {
        if let ast::ConstraintKind::Check(check) = &written.kind {
            add_check(cx, table, written, check, rows)?;
        }
    }
    let keys = key::resolve_all(cx, table, constraints(), rows)?;
    let required: Vec<u16> = keys.iter().flat_map(key::Key::required_columns).collect();
    keys.into_iter().try_for_each(|key| key.add(cx, table))?;
    not_null::add_all(cx, table, constraints(), &required, rows)?;
    for written in constraints() {
        if let ast::ConstraintKind::ForeignKey(key) = &written.kind {
            foreign_key::add(cx, table, written, key, rows)?;
        }
    }
    Ok(())
}

fn add_check(cx: &mut Context, table: Oid, written: &ast::Constraint, check: &ast::Expr, rows: Rows) -> Result<()> {
    let table = cx.relation(table)?;
    let check = bind_table_expr(cx.host, &table, check, TableExpr::Check)?;
    if check.any_expr(|part| matches!(part.kind, ExprKind::WholeRow(_))) {
        return Err(Error::unsupported("a whole-row reference in a check constraint"));
    }
    let columns = Address::columns_in(&check);
    let named_after = if columns.len() == 1 { &columns[..] } else { &[] };
    let name = name(cx, &table, written.name.as_deref(), named_after, "check")?;
    let constraint = Constraint::new(cx.new_oid()?, name, table.oid, columns, ConstraintKind::Check(check));
    enter(cx, constraint, written, rows)
}

/// Completes a constraint with its written attributes, checks the rows unless told not to, and adds it to the catalog.
fn enter(cx: &mut Context, mut constraint: Constraint, written: &ast::Constraint, rows: Rows) -> Result<()> {
    constraint.deferrable = written.deferrable;
    constraint.initially_deferred = written.initially_deferred;
    constraint.no_inherit = written.no_inherit;
    constraint.validated = rows == Rows::None || !written.not_valid;
    if rows == Rows::Existing && constraint.validated {
        check_rows(cx, &constraint)?;
    }
    cx.create(constraint)
}

/// The given name if it is free, or a new one made from these columns.
fn name(cx: &Context, table: &Relation, given: Option<&str>, columns: &[u16], label: &str) -> Result<String> {
    if let Some(name) = given {
        return require_free(cx, table, name).map(|()| name.to_owned());
    }
    Ok(naming::choose(
        &cx.catalog(),
        table.schema,
        Among::Constraints,
        &table.name,
        &column_names(table, columns),
        label,
    ))
}

fn column_names<'a>(table: &'a Relation, columns: &[u16]) -> Vec<&'a str> {
    columns.iter().map(|&position| table.columns[usize::from(position)].name.as_str()).collect()
}

pub(crate) fn require_free(cx: &Context, table: &Relation, name: &str) -> Result<()> {
    match lookup::constraint(&cx.catalog(), table.oid, name) {
        Some(_) => {
            Err(error!(DUPLICATE_OBJECT, "constraint \"{name}\" for relation \"{}\" already exists", table.name))
        }
        None => Ok(()),
    }
}

/// Fails if a row of the table breaks the constraint. Keys are checked by building their indexes.
pub(crate) fn check_rows(cx: &mut Context, constraint: &Constraint) -> Result<()> {
    let table = cx.relation(constraint.parent)?;
    match &constraint.kind {
        ConstraintKind::NotNull => {
            constraint.columns.iter().try_for_each(|&column| not_null::check_rows(cx, &table, column))
        }
        ConstraintKind::Check(check) if cx.any_row(table.oid, rows::is(check.clone(), Test::False))? => {
            let (name, table_name) = (&constraint.name, &table.name);
            let error = error!(
                CHECK_VIOLATION,
                "check constraint \"{name}\" of relation \"{table_name}\" is violated by some row"
            );
            Err(about(cx, &table, error).constraint(name))
        }
        ConstraintKind::ForeignKey(key) => foreign_key::check_rows(cx, &table, constraint, key),
        _ => Ok(()),
    }
}

/// The constraints that involve any of these columns: the table's own, and the foreign keys that refer to them.
pub(crate) fn involving(catalog: &Catalog, table: Oid, columns: &[u16]) -> Vec<Arc<Constraint>> {
    let overlaps = |others: &[u16]| others.iter().any(|other| columns.contains(other));
    let own = catalog.constraints(table).filter(|constraint| overlaps(&constraint.columns));
    let referring = catalog.references_to(table).filter(|(_, key)| overlaps(&key.referenced_columns));
    own.chain(referring.map(|(constraint, _)| constraint)).cloned().collect()
}

/// Fills in the fields that name the table.
fn about(cx: &Context, table: &Relation, error: Error) -> Error {
    error.schema(cx.catalog().schema_name(table.schema)).table(&table.name)
}

fn find(cx: &Context, table: &Relation, name: &str) -> Result<Arc<Constraint>> {
    lookup::constraint(&cx.catalog(), table.oid, name)
        .ok_or_else(|| error!(UNDEFINED_OBJECT, "constraint \"{name}\" of relation \"{}\" does not exist", table.name))
}

pub(crate) fn validate(cx: &mut Context, table: &Relation, name: &str) -> Result<()> {
    let constraint = find(cx, table, name)?;
    if constraint.own_index().is_some() {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot validate constraint \"{name}\" of relation \"{}\"", table.name)
            .detail("This operation is not supported for this type of constraint."));
    }
    if constraint.validated {
        return Ok(());
    }
    check_rows(cx, &constraint)?;
    cx.update(constraint.oid, |constraint: &mut Constraint| constraint.validated = true)
}

/// `ALTER CONSTRAINT`.
pub(crate) fn set_timing(
    cx: &mut Context,
    table: &Relation,
    name: &str,
    deferrable: bool,
    initially_deferred: bool,
) -> Result<()> {
    let constraint = find(cx, table, name)?;
    if constraint.foreign_key().is_none() {
        return Err(error!(
            WRONG_OBJECT_TYPE,
            "constraint \"{name}\" of relation \"{}\" is not a foreign key constraint", table.name
        ));
    }
    cx.update(constraint.oid, |constraint: &mut Constraint| {
        (constraint.deferrable, constraint.initially_deferred) = (deferrable, initially_deferred);
    })
}

/// `ENABLE` or `DISABLE TRIGGER ALL`. PostgreSQL enforces a foreign key by triggers on both its tables.
pub(crate) fn set_enforced(cx: &mut Context, table: Oid, is_enforced: bool) -> Result<()> {
    let catalog = cx.catalog();
    let own = catalog.constraints(table).filter(|constraint| constraint.foreign_key().is_some());
    for found in own.chain(catalog.references_to(table).map(|(constraint, _)| constraint)) {
        if !cx.is_superuser() {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{}\" is a system trigger", found.name));
        }
        cx.update(found.oid, |constraint: &mut Constraint| {
            let ConstraintKind::ForeignKey(key) = &mut constraint.kind else { return };
            if constraint.parent == table {
                key.checks_disabled = !is_enforced;
            }
            if key.referenced_table == table {
                key.actions_disabled = !is_enforced;
            }
        })?;
    }
    Ok(())
}

pub(crate) fn drop(
    cx: &mut Context,
    table: &Relation,
    name: &str,
    if_exists: bool,
    behavior: drop::Behavior,
) -> Result<()> {
    let constraint = match find(cx, table, name) {
        Ok(constraint) => constraint,
        Err(missing) => return cx.skip_or_fail(if_exists, missing),
    };
    match (&constraint.kind, &constraint.columns[..]) {
        (ConstraintKind::NotNull, &[column]) => not_null::drop(cx, table, column),
        _ => drop::addresses(cx, &[Address::whole(constraint.oid)], behavior),
    }
}
