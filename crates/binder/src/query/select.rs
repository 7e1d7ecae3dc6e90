//! `SELECT`, and lists of result columns.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Body, Expr, ExprKind, OutputColumn, Query, Select, Windowing};

use super::grouping::GroupBy;
use super::{Targets, Unknowns, check_column_count};
use crate::binder::Binder;
use crate::clause::Clause;
use crate::column_name;

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, query: &ast::Query, unknowns: Unknowns) -> Result<Query> {
        let mut from = self.items(&select.from)?;
        self.window_clause(&select.windows)?;
        let mut targets = self.targets(&select.targets)?;
        let filter = self.filter(select.filter.as_ref(), Clause::Where, "WHERE")?;
        let having = self.filter(select.having.as_ref(), Clause::Having, "HAVING")?;
        let order_by = self.order_by(&query.order_by, &mut targets)?;
        let mut group_by = self.group_by(select, &mut targets)?;
        let distinct = self.distinct(select.distinct.as_ref(), &order_by, &mut targets)?;
        if let Some(group_by) = &mut group_by {
            from.extend(self.lift_set_keys(group_by, &mut targets.exprs)?);
        }
        let columns = self.describe_targets(&mut targets, unknowns)?;
        let select = Select { from, filter, outputs: targets.exprs, distinct, ..Select::default() };
        let mut bound = Query { order_by, ..Query::new(Body::Select(Box::default()), columns) };
        self.limit(query, &mut bound)?;
        let mut select = self.finish_select(select, group_by, having)?;
        query.locking.iter().try_for_each(|clause| self.locking_clause(&mut select, clause))?;
        bound.body = Body::Select(Box::new(select));
        Ok(bound)
    }

    /// Gives a `SELECT` the aggregates and window calls that were set aside while its clauses were bound.
    pub(super) fn finish_select(
        &mut self,
        mut select: Select,
        group_by: Option<GroupBy>,
        having: Option<Expr>,
    ) -> Result<Select> {
        let level = self.level_mut();
        if !level.window_calls.is_empty() {
            let (windows, calls) = (std::mem::take(&mut level.windows), std::mem::take(&mut level.window_calls));
            select.windowing = Some(Windowing { source: level.window_source, windows, calls });
        }
        if group_by.is_some() || having.is_some() || !level.aggregates.is_empty() {
            select.grouping = Some(self.group(&mut select, group_by.unwrap_or_default(), having)?);
        }
        Ok(select)
    }

    pub fn targets(&mut self, list: &[ast::Target]) -> Result<Targets> {
        let mut targets = Targets::default();
        for target in list {
            if let Some(columns) = self.expand_star(&target.expr)? {
                let (names, exprs): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
                targets.names.extend(names);
                targets.exprs.extend(exprs);
            } else {
                let expr = self.expr(&target.expr)?;
                let name = target
                    .alias
                    .as_deref()
                    .or_else(|| subquery_name(&target.expr, &expr))
                    .or_else(|| column_name(&target.expr));
                targets.names.push(name.unwrap_or("?column?").to_owned());
                targets.exprs.push(expr);
            }
            check_column_count(targets.exprs.len())?;
        }
        Ok(targets)
    }

    pub fn describe_targets(&mut self, targets: &mut Targets, unknowns: Unknowns) -> Result<Vec<OutputColumn>> {
        check_column_count(targets.exprs.len())?;
        let mut columns = Vec::new();
        for (name, expr) in targets.names.drain(..).zip(&mut targets.exprs) {
            if unknowns == Unknowns::AsText {
                self.resolve_unknown(expr)?;
            }
            let origin = self.entry_column(expr).and_then(|column| column.origin);
            columns.push(OutputColumn { name, ty: expr.ty, collation: expr.collation, origin });
        }
        Ok(columns)
    }
}

/// The name of a scalar subquery's column, which its text does not show if it is `*`.
fn subquery_name<'e>(written: &ast::Expr, bound: &'e Expr) -> Option<&'e str> {
    match (&written.kind, &bound.kind) {
        (ast::ExprKind::Subquery(_), ExprKind::Subquery(subquery)) => Some(&subquery.query.columns.first()?.name),
        _ => None,
    }
}
