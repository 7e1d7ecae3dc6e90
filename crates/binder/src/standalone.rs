//! Expressions that are no part of a query: defaults, checks, index keys and the like.

use std::sync::Arc;

use spatedb_catalog::{Privileges, Relation};
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Body, Expr, ExprKind, OnConflict, Query, Select, SourceId};
use spatedb_types::{CastContext, Type, Volatility};

use crate::binder::{Binder, Near};
use crate::clause::Clause;
use crate::expr::Operator;
use crate::privileges::require_reading;
use crate::scope::{Entry, Visible, relation_source};
use crate::{Parameters, Resolver};

/// The kinds of expression that stand alone over one table's row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TableExpr {
    Check,
    IndexKey,
    IndexPredicate,
    /// The generation expression of this column, converted to its type.
    Generated(u16),
    /// `ALTER COLUMN ... TYPE ... USING`, still to be converted with [`cast`].
    Using,
    /// `COPY ... WHERE`
    CopyFilter,
}

fn binder(resolver: &mut dyn Resolver, clause: Clause) -> Binder<'_> {
    let mut binder = Binder::new(resolver, Parameters::None);
    binder.push_level();
    binder.level_mut().clause = clause;
    binder
}

/// Binds the default of the column, domain or parameter called `name`.
pub fn bind_default(resolver: &mut dyn Resolver, expr: &ast::Expr, name: &str, ty: Type) -> Result<Expr> {
    let mut binder = binder(resolver, Clause::Default);
    let value = binder.expr(expr)?;
    convert_default(&mut binder, value, name, ty)
}

fn convert_default(binder: &mut Binder, value: Expr, name: &str, ty: Type) -> Result<Expr> {
    let from = value.ty;
    binder.cast(value, ty, CastContext::Assignment)?.ok_or_else(|| {
        let (ty, from) = (binder.type_name(ty), binder.type_name(from));
        error!(DATATYPE_MISMATCH, "column \"{name}\" is of type {ty} but default expression is of type {from}")
            .hint("You will need to rewrite or cast the expression.")
    })
}

/// Binds an expression over `SourceId::TABLE`. The table need not be in the catalog yet. Immutability is checked
/// where the kind requires it.
pub fn bind_table_expr(
    resolver: &mut dyn Resolver,
    table: &Relation,
    expr: &ast::Expr,
    kind: TableExpr,
) -> Result<Expr> {
    let clause = match kind {
        TableExpr::Check => Clause::Check,
        TableExpr::IndexKey => Clause::IndexKey,
        TableExpr::IndexPredicate => Clause::IndexPredicate,
        TableExpr::Generated(_) => Clause::Generated,
        TableExpr::Using => Clause::Transform,
        TableExpr::CopyFilter => Clause::CopyFilter,
    };
    let mut binder = binder(resolver, clause);
    let entry = Entry::of_relation(&binder.catalog, &relation_source(SourceId::TABLE, table), &Arc::new(table.clone()));
    let entry = binder.add_entry(entry);
    binder.level_mut().scope.push(Visible::new(entry));
    let (bound, mutable) = match kind {
        TableExpr::Check => return binder.condition(expr, "CHECK"),
        TableExpr::CopyFilter => return binder.condition(expr, "WHERE"),
        TableExpr::Using => return binder.expr(expr),
        TableExpr::IndexKey => (binder.expr(expr)?, "functions in index expression must be marked IMMUTABLE"),
        TableExpr::IndexPredicate => {
            (binder.condition(expr, "WHERE")?, "functions in index predicate must be marked IMMUTABLE")
        }
        TableExpr::Generated(column) => {
            (generated(&mut binder, table, column, expr)?, "generation expression is not immutable")
        }
    };
    if binder.catalog.volatility(&bound) != Volatility::Immutable {
        return Err(error!(INVALID_OBJECT_DEFINITION, "{mutable}"));
    }
    Ok(bound)
}

fn generated(binder: &mut Binder, table: &Relation, own: u16, expr: &ast::Expr) -> Result<Expr> {
    let value = binder.expr(expr)?;
    let mut error = None;
    value.for_each_expr(|part| {
        let found = match part.kind {
            ExprKind::WholeRow(_) => {
                error!(INVALID_OBJECT_DEFINITION, "cannot use whole-row variable in column generation expression")
                    .detail("This would cause the generated column to depend on its own value.")
            }
            ExprKind::Column(read)
                if read.index == own || table.columns[usize::from(read.index)].generated_expr().is_some() =>
            {
                let name = &table.columns[usize::from(read.index)].name;
                error!(
                    INVALID_OBJECT_DEFINITION,
                    "cannot use generated column \"{name}\" in column generation expression"
                )
                .detail("A generated column cannot reference another generated column.")
            }
            _ => return,
        };
        error.get_or_insert(found.near(part.at));
    });
    error.map_or(Ok(()), Err)?;
    let column = table.columns.get(usize::from(own)).ok_or_else(|| Error::internal("no such generated column"))?;
    convert_default(binder, value, &column.name, column.ty)
}

pub fn bind_domain_check(resolver: &mut dyn Resolver, expr: &ast::Expr, base: Type) -> Result<Expr> {
    let mut binder = binder(resolver, Clause::Check);
    binder.domain_value = Some(base);
    binder.condition(expr, "CHECK")
}

/// Binds the arguments of `EXECUTE`, of which there are as many as `types`.
pub fn bind_arguments(resolver: &mut dyn Resolver, arguments: &[ast::Expr], types: &[Type]) -> Result<Vec<Expr>> {
    let mut binder = binder(resolver, Clause::Execute);
    let bind = |((argument, &ty), number): ((&ast::Expr, &Type), usize)| {
        let value = binder.expr(argument)?;
        binder.cast_or(value, ty, CastContext::Assignment, |from, to| {
            error!(DATATYPE_MISMATCH, "parameter ${number} of type {from} cannot be coerced to the expected type {to}")
                .hint("You will need to rewrite or cast the expression.")
        })
    };
    arguments.iter().zip(types).zip(1..).map(bind).collect()
}

/// Binds the `ON CONFLICT` of a `COPY`. The existing row is `SourceId::TABLE`.
pub fn bind_copy_conflict(
    resolver: &mut dyn Resolver,
    table: &Arc<Relation>,
    clause: &ast::OnConflict,
) -> Result<OnConflict> {
    let mut binder = binder(resolver, Clause::Select);
    let target = binder.table_target(table, SourceId::TABLE, None);
    let mut conflict = binder.on_conflict(&target, clause)?;
    let (role, mentions) = (binder.resolver.current_role(), target.mentions.take());
    if !mentions.is_empty() {
        require_reading(&binder.catalog, role, table, &mentions)?;
    }
    if let Some(update) = &mut conflict.update {
        let assigned: Vec<_> = update.assignments.iter().map(|assignment| assignment.column).collect();
        binder.catalog.require_columns(role, table, Privileges::UPDATE, &assigned)?;
        let mut exprs: Vec<_> =
            update.assignments.iter_mut().map(|assignment| &mut assignment.value).chain(&mut update.filter).collect();
        let select = Select { outputs: exprs.iter_mut().map(|expr| expr.take()).collect(), ..Select::default() };
        let expanded = binder.finish(Query::new(Body::Select(Box::new(select)), Vec::new()))?.permitted()?;
        if let Body::Select(select) = expanded.body {
            exprs.into_iter().zip(select.outputs).for_each(|(expr, expanded)| *expr = expanded);
        }
    }
    Ok(conflict)
}

/// Converts an expression to a type, with its modifier and domain. None if there is no such cast.
pub fn cast(resolver: &mut dyn Resolver, expr: Expr, to: Type, context: CastContext) -> Result<Option<Expr>> {
    binder(resolver, Clause::Transform).cast(expr, to, context)
}

/// Binds `left symbol right`.
pub fn bind_operator(resolver: &mut dyn Resolver, symbol: &str, left: Expr, right: Expr) -> Result<Expr> {
    binder(resolver, Clause::Transform).binary(Operator::implied(symbol), left, right)
}
