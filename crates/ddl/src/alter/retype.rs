//! `ALTER COLUMN ... TYPE`.
//!
//! All of a statement's columns change in one step. The table is rewritten unless the stored bytes already mean the
//! right values, and then every check, index and foreign key over those columns is bound again for the new types.

use spatedb_binder::{TableExpr, bind_collation, bind_table_expr, cast};
use spatedb_catalog::{
    Address, Constraint, ConstraintKind, DefaultKind, IndexKey, Object, Oid, Part, Relation, RelationKind,
};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::{self, AlterColumn, AlterTableAction};
use spatedb_query::{CastMethod, ColumnRef, Expr, ExprKind, SourceId};
use spatedb_table::Codec;
use spatedb_types::{CastContext, Kind, Type};

use crate::constraint::{self, foreign_key};
use crate::context::Context;
use crate::table::storage;
use crate::{column, index, rows, sequence, user_type};

const MICROSECOND_DIGITS: i32 = 6;

pub(super) fn run<'a>(cx: &mut Context, table: Oid, actions: impl Iterator<Item = &'a AlterTableAction>) -> Result<()> {
    let mut actions = actions.peekable();
    if actions.peek().is_none() {
        return Ok(());
    }
    let mut new: Relation = cx.draft(table)?;
    let old = cx.relation(table)?;
    let mut values: Vec<(u16, Expr)> = Vec::new();
    for action in actions {
        let AlterTableAction::AlterColumn { name, action: AlterColumn::SetType { type_name, collation, using } } =
            action
        else {
            continue;
        };
        let position = super::column::find(&old, &name.name, "alter").map_err(|error| error.at(name.at))?;
        if values.iter().any(|(earlier, _)| *earlier == position) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of column \"{}\" twice", name.name));
        }
        let ty = cx.usable_type(type_name)?;
        column::check_type(&name.name, ty)?;
        user_type::require_not_recursive(cx, &old, ty)?;
        let column = &mut new.columns[usize::from(position)];
        (column.ty, column.collation) = (ty, bind_collation(cx.host, ty, collation.as_ref())?);
        if let Some(identity) = column.identity {
            sequence::retype(cx, identity.sequence, ty)?;
        }
        let mut value = conversion(cx, &old, position, ty, using.as_ref())?;
        require_no_dependents(cx, &old, position)?;
        convert_default(cx, column)?;
        // We store a virtual column too, but its value is its expression's, and not the old value converted.
        if let Some(generated) = column.default.as_ref().filter(|default| default.kind == DefaultKind::Virtual) {
            column::check_virtual_type(&name.name, ty)?;
            value = generated.expr.clone();
        }
        values.push((position, value));
    }
    user_type::fields::require_unopened(cx, &old)?;
    let codec = |table: &Relation, position: u16| Codec::of(table.columns[usize::from(position)].ty);
    let keeps_bytes = |(position, value): &(u16, Expr)| {
        codec(&old, *position) == codec(&new, *position) && keeps_value(value, *position)
    };
    let rewritten = old.table().is_some() && !values.iter().all(keeps_bytes);
    if rewritten {
        storage::rewrite(cx, new, &values)?;
    } else {
        cx.update(table, |table: &mut Relation| *table = new)?;
    }
    storage::forget_statistics(cx, table)?;
    let change = Change {
        old: &old,
        new: &*cx.relation(table)?,
        columns: values.iter().map(|(position, _)| *position).collect(),
        rewritten,
    };
    change.follow_in_indexes(cx)?;
    change.follow_in_constraints(cx)
}

/// The names of the columns that the actions' `USING` clauses read.
pub(super) fn columns_read<'a, 't>(
    cx: &mut Context,
    table: &'t Relation,
    actions: impl Iterator<Item = &'a AlterTableAction>,
) -> Result<Vec<&'t String>> {
    let mut columns = Vec::new();
    for action in actions {
        if let AlterTableAction::AlterColumn { action: AlterColumn::SetType { using: Some(using), .. }, .. } = action {
            let value = bind_table_expr(cx.host, table, using, TableExpr::Using)?;
            match value.any_expr(|part| matches!(part.kind, ExprKind::WholeRow(_))) {
                true => columns.extend(table.live_columns().map(|(position, _)| position)),
                false => columns.extend(Address::columns_in(&value)),
            }
        }
    }
    Ok(columns.into_iter().map(|position| &table.columns[usize::from(position)].name).collect())
}

/// The new value of a column, from the old row.
fn conversion(cx: &mut Context, table: &Relation, position: u16, ty: Type, using: Option<&ast::Expr>) -> Result<Expr> {
    let column = &table.columns[usize::from(position)];
    let (name, type_name) = (&column.name, cx.type_name(ty));
    let value = match using {
        _ if table.table().is_none() => return Ok(Expr::null(ty)),
        Some(_) if column.generated_expr().is_some() => {
            return Err(error!(
                INVALID_COLUMN_DEFINITION,
                "cannot specify USING when altering type of generated column"
            )
            .detail(format!("Column \"{name}\" is a generated column.")));
        }
        Some(using) => bind_table_expr(cx.host, table, using, TableExpr::Using)?,
        None => rows::column(table, position),
    };
    cast(cx.host, value, ty, CastContext::Assignment)?.ok_or_else(|| {
        let problem = format!("column \"{name}\" cannot be cast automatically to type {type_name}");
        match using {
            Some(_) => error!(DATATYPE_MISMATCH, "result of USING clause for {problem}")
                .hint("You might need to add an explicit cast."),
            None => error!(DATATYPE_MISMATCH, "{problem}").hint(format!(
                "You might need to specify \"USING {}::{type_name}\".",
                spatedb_parser::quote_ident(name)
            )),
        }
    })
}

fn convert_default(cx: &mut Context, column: &mut spatedb_catalog::Column) -> Result<()> {
    let what = if column.generated_expr().is_some() { "generation expression" } else { "default" };
    let Some(default) = &mut column.default else { return Ok(()) };
    let mut written = default.expr.take();
    while let ExprKind::Cast(implicit) = &mut written.kind
        && !implicit.explicit
    {
        written = implicit.arg.take();
    }
    default.expr = cast(cx.host, written, column.ty, CastContext::Assignment)?.ok_or_else(|| {
        let type_name = cx.type_name(column.ty);
        error!(
            DATATYPE_MISMATCH,
            "{what} for column \"{}\" cannot be cast automatically to type {type_name}", column.name
        )
    })?;
    Ok(())
}

/// Views, functions and generated columns are bound to the old type for good.
fn require_no_dependents(cx: &Context, table: &Relation, position: u16) -> Result<()> {
    let name = &table.columns[usize::from(position)].name;
    for dependent in cx.catalog().dependents(table.oid) {
        let dependencies = dependent.dependencies();
        let Some(dependency) =
            dependencies.iter().find(|found| found.referenced == Address::column(table.oid, position))
        else {
            continue;
        };
        let described = cx.describe(Address::whole(dependent.oid()));
        let (user, detail) = match (dependent, dependency.dependent) {
            (Object::Relation(view), _) if matches!(view.kind, RelationKind::View(_)) => {
                ("a view or rule", format!("rule _RETURN on {described} depends on column \"{name}\""))
            }
            (Object::Function(_), _) => {
                ("a function or procedure", format!("{described} depends on column \"{name}\""))
            }
            (Object::Relation(table), Part::Default(generated)) => {
                let generated = &table.columns[usize::from(generated)].name;
                ("a generated column", format!("Column \"{name}\" is used by generated column \"{generated}\"."))
            }
            _ => continue,
        };
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used by {user}").detail(detail));
    }
    Ok(())
}

/// Whether a conversion leaves every value of the column as it is, and cannot fail.
fn keeps_value(value: &Expr, position: u16) -> bool {
    let ExprKind::Cast(cast) = &value.kind else {
        return value.kind == ExprKind::Column(ColumnRef { source: SourceId::TABLE, index: position });
    };
    let (from, to) = (cast.arg.unlabelled().ty, value.ty);
    let harmless = match cast.method {
        CastMethod::Relabel => true,
        CastMethod::Modifier if to.kind() == Kind::Varchar => {
            from.max_length().is_some_and(|old| Some(old) <= to.max_length())
        }
        CastMethod::Modifier
            if matches!(to.kind(), Kind::Time | Kind::TimeTz | Kind::Timestamp | Kind::TimestampTz) =>
        {
            let digits = |ty: Type| if ty.modifier() < 0 { MICROSECOND_DIGITS } else { ty.modifier() };
            digits(from) <= digits(to)
        }
        CastMethod::Modifier => from
            .precision_and_scale()
            .zip(to.precision_and_scale())
            .is_some_and(|(old, new)| old.1 == new.1 && old.0 <= new.0),
        _ => false,
    };
    harmless && keeps_value(cast.arg.unlabelled(), position)
}

struct Change<'a> {
    old: &'a Relation,
    new: &'a Relation,
    columns: Vec<u16>,
    rewritten: bool,
}

impl Change<'_> {
    /// Binds the expression again from its text, if it reads a changed column. Returns whether it does.
    fn rebind(&self, cx: &mut Context, expr: &mut Expr, kind: TableExpr) -> Result<bool> {
        if !Address::columns_in(expr).iter().any(|column| self.columns.contains(column)) {
            return Ok(false);
        }
        let text = spatedb_system::expression_text(cx.host, Some(self.old), expr)?;
        *expr =
            bind_table_expr(cx.host, self.new, &spatedb_parser::parse_expr(&text)?, kind).map_err(|mut error| {
                error.report_mut().offset = None;
                error
            })?;
        Ok(true)
    }

    /// Returns whether the keys may differ even for the same stored rows.
    fn rebind_key(&self, cx: &mut Context, key: &mut IndexKey) -> Result<bool> {
        let had_default_collation = key.collation == key.expr.collation;
        let computed = match key.column() {
            Some(position) => {
                key.expr = rows::column(self.new, position);
                false
            }
            None => self.rebind(cx, &mut key.expr, TableExpr::IndexKey)?,
        };
        let default = index::default_key(cx, key.expr.clone())?;
        if had_default_collation || default.collation == 0 {
            key.collation = default.collation;
        }
        if let Some(class) = &key.operator_class {
            key.operator_class = index::operator_class(cx, class, key.expr.ty)?;
        }
        Ok(computed)
    }

    fn follow_in_indexes(&self, cx: &mut Context) -> Result<()> {
        let mut to_rebuild = Vec::new();
        for (relation, index) in cx.catalog().indexes(self.new.oid) {
            let mut index = index.clone();
            let mut stale = self.rewritten;
            for key in &mut index.keys {
                stale |= self.rebind_key(cx, key)?;
            }
            if let Some(predicate) = &mut index.predicate {
                stale |= self.rebind(cx, predicate, TableExpr::IndexPredicate)?;
            }
            let columns =
                index::columns(self.new, &index, relation.columns.iter().map(|column| column.name.clone()).collect());
            cx.update(relation.oid, |relation: &mut Relation| {
                (relation.columns, relation.kind) = (columns, RelationKind::Index(index))
            })?;
            to_rebuild.extend(stale.then_some(relation.oid));
        }
        // Only now does every index have a definition that suits the new rows.
        to_rebuild.into_iter().try_for_each(|index| index::rebuild(cx, index))
    }

    fn follow_in_constraints(&self, cx: &mut Context) -> Result<()> {
        for constraint in constraint::involving(&cx.catalog(), self.new.oid, &self.columns) {
            let mut constraint = Constraint::clone(&constraint);
            let mut doubtful = self.rewritten;
            match &mut constraint.kind {
                ConstraintKind::Check(check) => doubtful |= self.rebind(cx, check, TableExpr::Check)?,
                ConstraintKind::ForeignKey(key) => {
                    let from = cx.lock(constraint.parent, LockMode::AccessExclusive)?;
                    let to = cx.lock(key.referenced_table, LockMode::AccessExclusive)?;
                    key.equalities = foreign_key::equalities(
                        cx,
                        &constraint.name,
                        (&from, &constraint.columns),
                        (&to, &key.referenced_columns),
                    )?;
                }
                _ => {}
            }
            if doubtful && constraint.validated {
                constraint::check_rows(cx, &constraint)?;
            }
            cx.update(constraint.oid, |stored: &mut Constraint| stored.kind = constraint.kind)?;
        }
        Ok(())
    }
}
