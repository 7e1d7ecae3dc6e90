//! Defining foreign keys, and checking a whole table against one. The executor enforces them row by row.

use spatedb_binder::{bind_operator, cast};
use spatedb_catalog::{
    Constraint, ConstraintKind, DefaultKind, ForeignKey, IndexKey, Oid, Persistence, Privileges, ReferentialAction,
    Relation,
};
use spatedb_engine::LockMode;
use spatedb_error::{Result, SqlState};
use spatedb_parser::ast;
use spatedb_query::{Expr, ExprKind, FromItem, Join, JoinKind, SourceId, Test};
use spatedb_types::{CastContext, Category, Type, Value};

use super::Rows;
use crate::context::Context;
use crate::rights::Right;
use crate::{column, index, rows};

pub(super) fn add(
    cx: &mut Context,
    table: Oid,
    written: &ast::Constraint,
    key: &ast::ForeignKey,
    rows: Rows,
) -> Result<()> {
    let referenced = cx.open_for(
        Right::Use(Privileges::REFERENCES),
        &key.referenced_table,
        LockMode::ShareRowExclusive,
        LockMode::AccessShare,
    )?;
    let table = cx.relation(table)?;
    if referenced.table().is_none() {
        return Err(error!(WRONG_OBJECT_TYPE, "referenced relation \"{}\" is not a table", referenced.name));
    }
    check_persistence(table.persistence, referenced.persistence)?;
    let columns = positions(&table, &key.columns)?;
    let name = super::name(cx, &table, written.name.as_deref(), &columns, "fkey")?;
    let mut on_delete_columns = positions(&table, &key.on_delete_columns)?;
    if let Some(stray) =
        key.on_delete_columns.iter().find(|set| key.columns.iter().all(|column| column.name != set.name))
    {
        return Err(error!(
            INVALID_COLUMN_REFERENCE,
            "column \"{}\" referenced in ON DELETE SET action must be part of foreign key", stray.name
        ));
    }
    on_delete_columns.dedup();
    let (referenced_columns, index) = referenced_key(cx, &referenced, &key.referenced_columns)?;
    cx.catalog().require_columns(cx.host.current_role(), &referenced, Privileges::REFERENCES, &referenced_columns)?;
    check_generated(&table, &columns, key)?;
    if columns.len() != referenced_columns.len() {
        return Err(error!(
            INVALID_FOREIGN_KEY,
            "number of referencing and referenced columns for foreign key disagree"
        ));
    }
    let equalities = equalities(cx, &name, (&table, &columns), (&referenced, &referenced_columns))?;
    let kind = ConstraintKind::ForeignKey(ForeignKey {
        referenced_table: referenced.oid,
        referenced_columns,
        index,
        equalities,
        match_full: key.match_full,
        on_update: action(key.on_update),
        on_delete: action(key.on_delete),
        on_delete_columns,
        checks_disabled: false,
        actions_disabled: false,
    });
    let constraint = Constraint::new(cx.new_oid()?, name, table.oid, columns, kind);
    super::enter(cx, constraint, written, rows)
}

fn action(action: ast::ReferentialAction) -> ReferentialAction {
    match action {
        ast::ReferentialAction::NoAction => ReferentialAction::NoAction,
        ast::ReferentialAction::Restrict => ReferentialAction::Restrict,
        ast::ReferentialAction::Cascade => ReferentialAction::Cascade,
        ast::ReferentialAction::SetNull => ReferentialAction::SetNull,
        ast::ReferentialAction::SetDefault => ReferentialAction::SetDefault,
    }
}

/// The referenced rows must last as long as those that refer to them.
fn check_persistence(table: Persistence, referenced: Persistence) -> Result<()> {
    use Persistence::*;
    let (kind, allowed) = match (table, referenced) {
        (Permanent, Unlogged | Temporary) => ("permanent", "permanent"),
        (Unlogged, Temporary) => ("unlogged", "permanent or unlogged"),
        (Temporary, Permanent | Unlogged) => ("temporary", "temporary"),
        _ => return Ok(()),
    };
    Err(error!(INVALID_TABLE_DEFINITION, "constraints on {kind} tables may reference only {allowed} tables"))
}

fn check_generated(table: &Relation, columns: &[u16], key: &ast::ForeignKey) -> Result<()> {
    use ast::ReferentialAction::{Cascade, SetDefault, SetNull};
    let kinds =
        columns.iter().filter_map(|&position| Some(table.columns[usize::from(position)].default.as_ref()?.kind));
    for kind in kinds.filter(|&kind| kind != DefaultKind::Default) {
        let event = match (key.on_update, key.on_delete) {
            (SetNull | SetDefault | Cascade, _) => "ON UPDATE",
            (_, SetNull | SetDefault) => "ON DELETE",
            _ if kind == DefaultKind::Stored => continue,
            _ => {
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "foreign key constraints on virtual generated columns are not supported"
                ));
            }
        };
        return Err(error!(
            SYNTAX_ERROR,
            "invalid {event} action for foreign key constraint containing generated column"
        ));
    }
    Ok(())
}

fn positions(table: &Relation, names: &[ast::Ident]) -> Result<Vec<u16>> {
    if names.len() > index::MAX_COLUMNS {
        return Err(error!(TOO_MANY_COLUMNS, "cannot have more than {} keys in a foreign key", index::MAX_COLUMNS));
    }
    let position = |ast::Ident { name, .. }: &ast::Ident| match table.column(name) {
        Some((position, _)) => Ok(position),
        None if column::is_system(name) => {
            Err(error!(FEATURE_NOT_SUPPORTED, "system columns cannot be used in foreign keys"))
        }
        None => Err(error!(UNDEFINED_COLUMN, "column \"{name}\" referenced in foreign key constraint does not exist")),
    };
    names.iter().map(position).collect()
}

/// The referenced columns, and a unique index of exactly those.
fn referenced_key(cx: &Context, table: &Relation, names: &[ast::Ident]) -> Result<(Vec<u16>, Oid)> {
    let (catalog, name) = (cx.catalog(), &table.name);
    let deferrable = |noun| {
        error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot use a deferrable {noun} for referenced table \"{name}\"")
    };
    if names.is_empty() {
        let missing = || error!(UNDEFINED_OBJECT, "there is no primary key for referenced table \"{name}\"");
        let key = catalog.primary_key(table.oid).ok_or_else(missing)?;
        let index = key.own_index().filter(|_| !key.deferrable).ok_or_else(|| deferrable("primary key"))?;
        return Ok((key.columns.clone(), index));
    }
    let columns = positions(table, names)?;
    if (1..columns.len()).any(|end| columns[..end].contains(&columns[end])) {
        return Err(error!(INVALID_FOREIGN_KEY, "foreign key referenced-columns list must not contain duplicates"));
    }
    let covers = |keys: &[IndexKey]| {
        keys.len() == columns.len() && columns.iter().all(|&column| keys.iter().any(|key| key.column() == Some(column)))
    };
    let mut failure = error!(
        INVALID_FOREIGN_KEY,
        "there is no unique constraint matching given keys for referenced table \"{name}\""
    );
    for (relation, index) in catalog.indexes(table.oid) {
        if index.unique && index.valid && index.predicate.is_none() && covers(&index.keys) {
            if !index.constraint.and_then(|oid| catalog.get::<Constraint>(oid)).is_some_and(|key| key.deferrable) {
                return Ok((columns, relation.oid));
            }
            failure = deferrable("unique constraint");
        }
    }
    Err(failure)
}

/// See [`ForeignKey::equalities`].
pub(crate) fn equalities(
    cx: &mut Context,
    name: &str,
    referencing: (&Relation, &[u16]),
    referenced: (&Relation, &[u16]),
) -> Result<Vec<Expr>> {
    let mut equalities = Vec::new();
    for (&from, &to) in referencing.1.iter().zip(referenced.1) {
        let (from, to) = (&referencing.0.columns[usize::from(from)], &referenced.0.columns[usize::from(to)]);
        let operand = |index, ty| Expr { collation: to.collation, ..Expr::column(SourceId::TABLE, index, ty) };
        let Some(equality) = equality(cx, operand(0, to.ty), operand(1, from.ty))? else {
            return Err(error!(DATATYPE_MISMATCH, "foreign key constraint \"{name}\" cannot be implemented").detail(format!(
                "Key columns \"{}\" of the referencing table and \"{}\" of the referenced table are of incompatible types: {} and {}.",
                from.name,
                to.name,
                cx.type_name(from.ty),
                cx.type_name(to.ty)
            )));
        };
        equalities.push(equality);
    }
    Ok(equalities)
}

/// The referenced index must be able to answer it: the two types are of one family, or the referencing value converts.
fn equality(cx: &mut Context, referenced: Expr, referencing: Expr) -> Result<Option<Expr>> {
    let (to, from) = (referenced.ty.base().unmodified(), referencing.ty.base().unmodified());
    let families: [&[Type]; 3] = [
        &[Type::INT2, Type::INT4, Type::INT8],
        &[Type::FLOAT4, Type::FLOAT8],
        &[Type::DATE, Type::TIMESTAMP, Type::TIMESTAMPTZ],
    ];
    let referencing = if to == from || families.iter().any(|family| family.contains(&to) && family.contains(&from)) {
        Some(referencing)
    } else if to.category() == Category::Array {
        None
    } else {
        cast(cx.host, referencing, to, CastContext::Implicit)?
    };
    let Some(referencing) = referencing else { return Ok(None) };
    let Some(referenced) = cast(cx.host, referenced, to, CastContext::Implicit)? else { return Ok(None) };
    match bind_operator(cx.host, "=", referenced, referencing) {
        Err(error) if error.state() == SqlState::UNDEFINED_FUNCTION => Ok(None),
        other => other.map(Some),
    }
}

/// Looks for a row with no match, by an outer join.
pub(super) fn check_rows(cx: &mut Context, table: &Relation, constraint: &Constraint, key: &ForeignKey) -> Result<()> {
    const REFERENCED: SourceId = SourceId(1);
    let referenced = cx.lock(key.referenced_table, LockMode::RowShare)?;
    let values: Vec<Expr> = constraint.columns.iter().map(|&position| rows::column(table, position)).collect();
    let targets: Vec<Expr> =
        key.referenced_columns.iter().map(|&position| rows::column_of(REFERENCED, &referenced, position)).collect();
    let mut matches = key.equalities.clone();
    for ((equality, target), value) in matches.iter_mut().zip(&targets).zip(&values) {
        equality.rewrite(|expr| {
            if let ExprKind::Column(operand) = expr.kind {
                expr.kind = if operand.index == 0 { target } else { value }.kind.clone();
            }
        });
    }
    let join = FromItem::Join(Box::new(Join {
        kind: JoinKind::Left,
        left: rows::from(SourceId::TABLE, table),
        right: rows::from(REFERENCED, &referenced),
        condition: Some(Expr::and(matches)),
        using: Vec::new(),
        alias: None,
    }));
    let present = values.iter().map(|value| rows::is(value.clone(), Test::NotNull)).collect();
    let mut filter = if key.match_full { vec![Expr::new(ExprKind::Or(present), Type::BOOL)] } else { present };
    filter.extend(targets.into_iter().take(1).map(|target| rows::is(target, Test::Null)));
    match cx.first_row(rows::select(join, Some(Expr::and(filter)), values))? {
        Some(orphan) => Err(violation(cx, table, constraint, &referenced.name, &orphan)?),
        None => Ok(()),
    }
}

fn violation(
    cx: &Context,
    table: &Relation,
    constraint: &Constraint,
    referenced: &str,
    key: &[Value],
) -> Result<spatedb_error::Error> {
    let detail = if key.iter().any(Value::is_null) {
        "MATCH FULL does not allow mixing of null and nonnull key values.".to_owned()
    } else {
        let print = |(value, &position): (&Value, &u16)| {
            spatedb_types::to_text(value, table.columns[usize::from(position)].ty, cx.host)
        };
        let values = key.iter().zip(&constraint.columns).map(print).collect::<Result<Vec<_>>>()?.join(", ");
        let names = super::column_names(table, &constraint.columns).join(", ");
        format!("Key ({names})=({values}) is not present in table \"{referenced}\".")
    };
    let name = &constraint.name;
    let error = error!(
        FOREIGN_KEY_VIOLATION,
        "insert or update on table \"{}\" violates foreign key constraint \"{name}\"", table.name
    );
    Ok(super::about(cx, table, error).detail(detail).constraint(name))
}
