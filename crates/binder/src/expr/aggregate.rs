//! Calls of aggregates, which are set aside in the query that they belong to.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{AggregateCall, Expr, ExprKind, Position, SortExpr, SourceId};
use spatedb_types::{Body, FunctionId, Type, Volatility};

use super::call::Chosen;
use super::same;
use crate::binder::{Binder, Near, too_complex};
use crate::clause::Clause;
use crate::collate::Collations;
use crate::scope::PendingAggregate;

/// The aggregates that take `WITHIN GROUP`.
const ORDERED_SET: [&str; 3] = ["mode", "percentile_cont", "percentile_disc"];

fn check_form(call: &ast::Call, function: FunctionId) -> Result<()> {
    let name = &call.name;
    let is_aggregate = matches!(function.body, Body::Aggregate(_));
    let ordered_set = ORDERED_SET.contains(&function.name.as_str());
    Err(if !is_aggregate && call.over.is_none() {
        error!(WRONG_OBJECT_TYPE, "window function {name} requires an OVER clause")
    } else if ordered_set && !call.within_group {
        error!(WRONG_OBJECT_TYPE, "WITHIN GROUP is required for ordered-set aggregate {name}")
    } else if ordered_set && call.over.is_some() {
        error!(FEATURE_NOT_SUPPORTED, "OVER is not supported for ordered-set aggregate {name}")
    } else if !ordered_set && call.within_group {
        error!(WRONG_OBJECT_TYPE, "{name} is not an ordered-set aggregate, so it cannot have WITHIN GROUP")
    } else if is_aggregate && call.args.is_empty() && !call.star && !call.within_group {
        error!(WRONG_OBJECT_TYPE, "{name}(*) must be used to call a parameterless aggregate function")
    } else if is_aggregate && call.over.is_none() && call.args.iter().any(|argument| argument.name.is_some()) {
        error!(FEATURE_NOT_SUPPORTED, "aggregates cannot use named arguments")
    } else {
        return Ok(());
    })
}

impl Binder<'_> {
    /// `set_calls` is how many set-returning calls there were before the arguments were bound.
    pub(super) fn aggregate_or_window_call(
        &mut self,
        call: &ast::Call,
        function: FunctionId,
        chosen: Chosen,
        set_calls: usize,
        at: usize,
    ) -> Result<Expr> {
        check_form(call, function).map_err(|error| error.at(at))?;
        let filter = self.filter(call.filter.as_ref(), Clause::Filter, "FILTER")?;
        let Chosen { mut args, result: ty, .. } = chosen;
        let order_by = self.aggregate_order(call, &mut args)?;
        let collations =
            Collations::of(args.iter().chain(order_by.iter().filter(|_| call.within_group).map(|key| &key.expr)))?;
        let (collation, result_collation) = (collations.agreed().unwrap_or(0), self.result_collation(ty, &collations));
        let (distinct, within_group) = (call.distinct, call.within_group);
        let aggregate = AggregateCall { function, ty, args, collation, distinct, order_by, filter, within_group };
        let (source, index) = match &call.over {
            Some(over) => {
                self.refuse_set_calls(set_calls, "window function calls cannot contain set-returning function calls")?;
                self.window_call(aggregate, over, at)?
            }
            None => {
                self.refuse_set_calls(
                    set_calls,
                    "aggregate function calls cannot contain set-returning function calls",
                )?;
                self.add_aggregate(PendingAggregate::Call(aggregate), at)?
            }
        };
        Ok(Expr { collation: result_collation, at: Position::new(at), ..Expr::column(source, index, ty) })
    }

    /// Binds a call's `ORDER BY`. That of `WITHIN GROUP` has been bound already, as the last of `args`.
    fn aggregate_order(&mut self, call: &ast::Call, args: &mut Vec<Expr>) -> Result<Vec<SortExpr>> {
        if call.within_group {
            let keys = args.split_off(args.len().saturating_sub(call.order_by.len()));
            return keys.into_iter().zip(&call.order_by).map(|(key, item)| self.sort_expr(key, item)).collect();
        }
        let mut keys = Vec::new();
        for item in &call.order_by {
            let key = self.expr(&item.expr)?;
            let argument = args.iter().find(|arg| is_same_key(arg, &key));
            let key = match argument {
                Some(argument) if call.distinct => self.copy(argument)?,
                None if call.distinct => {
                    let message = "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list";
                    return Err(error!(INVALID_COLUMN_REFERENCE, "{message}").near(key.at));
                }
                _ => key,
            };
            keys.push(self.sort_expr(key, item)?);
        }
        if call.distinct {
            args.iter_mut().try_for_each(|arg| self.require_equality(arg))?;
        }
        Ok(keys)
    }

    pub(super) fn grouping_call(&mut self, args: &[ast::Expr], at: usize) -> Result<Expr> {
        if args.len() > 31 {
            return Err(error!(TOO_MANY_ARGUMENTS, "GROUPING must have fewer than 32 arguments").at(at));
        }
        let args = self.exprs(args)?;
        let (source, index) = self.add_aggregate(PendingAggregate::Grouping(args), at)?;
        Ok(Expr { at: Position::new(at), ..Expr::column(source, index, Type::INT4) })
    }

    /// Adds an aggregate to the innermost query whose columns it reads, and says which column it is there.
    fn add_aggregate(&mut self, aggregate: PendingAggregate, at: usize) -> Result<(SourceId, usize)> {
        let (what, inputs): (_, Vec<&Expr>) = match &aggregate {
            PendingAggregate::Call(call) => {
                let args = call.args.iter().filter(|_| !call.within_group);
                (
                    "aggregate functions",
                    args.chain(call.order_by.iter().map(|key| &key.expr)).chain(&call.filter).collect(),
                )
            }
            PendingAggregate::Grouping(args) => ("grouping operations", args.iter().collect()),
        };
        let depth = self.aggregate_level(&inputs, at)?;
        if let PendingAggregate::Call(call @ AggregateCall { within_group: true, .. }) = &aggregate {
            self.check_direct_arguments(&call.args.iter().collect::<Vec<_>>(), depth, at)?;
        }
        let volatile = inputs.iter().any(|input| self.catalog.volatility(input) == Volatility::Volatile);
        let level = &mut self.levels[depth];
        level.clause.check_aggregate(what, at)?;
        let known = level.aggregates.iter().position(|known| !volatile && *known == aggregate);
        let index = known.unwrap_or_else(|| {
            level.aggregates.push(aggregate);
            level.aggregates.len() - 1
        });
        if index > usize::from(u16::MAX) {
            return Err(too_complex());
        }
        Ok((level.aggregate_source, index))
    }

    /// They are evaluated once a group by the query at `depth`, which has no value for what is computed below it or
    /// after its aggregates.
    fn check_direct_arguments(&self, args: &[&Expr], depth: usize, at: usize) -> Result<()> {
        if let Some(lower) =
            args.iter().flat_map(|arg| arg.free_sources()).find(|&source| self.level_of(source) > depth)
        {
            let message = "outer-level aggregate cannot contain a lower-level variable in its direct arguments";
            return Err(error!(GROUPING_ERROR, "{message}").near(find_column(args, lower).unwrap_or(Position::new(at))));
        }
        self.refuse_nested_calls(args, depth)
    }

    fn refuse_nested_calls(&self, inputs: &[&Expr], depth: usize) -> Result<()> {
        if let Some(inner) = find_column(inputs, self.levels[depth].aggregate_source) {
            return Err(error!(GROUPING_ERROR, "aggregate function calls cannot be nested").near(inner));
        }
        if let Some(inner) = find_column(inputs, self.level().window_source) {
            return Err(
                error!(GROUPING_ERROR, "aggregate function calls cannot contain window function calls").near(inner)
            );
        }
        Ok(())
    }

    fn aggregate_level(&self, inputs: &[&Expr], at: usize) -> Result<usize> {
        let is_cte = |id: &SourceId| self.levels[self.level_of(*id)].ctes.iter().any(|cte| cte.id == *id);
        let (ctes, sources): (Vec<_>, Vec<_>) = inputs.iter().flat_map(|input| input.free_sources()).partition(is_cte);
        let depth = sources.into_iter().map(|source| self.level_of(source)).max().unwrap_or(self.levels.len() - 1);
        self.refuse_nested_calls(inputs, depth)?;
        if ctes.into_iter().any(|cte| self.level_of(cte) > depth) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "outer-level aggregate cannot use a nested CTE").at(at));
        }
        Ok(depth)
    }
}

/// Whether an argument is the sort key, but for the conversion that the aggregate needed.
fn is_same_key(argument: &Expr, key: &Expr) -> bool {
    match &argument.kind {
        ExprKind::Cast(cast) if !cast.explicit => same(&cast.arg, key),
        _ => same(argument, key),
    }
}

/// Where the first reference to one of a source's columns is.
pub(crate) fn find_column(exprs: &[&Expr], source: SourceId) -> Option<Position> {
    let mut found = None;
    for expr in exprs {
        expr.for_each_expr(|expr| match expr.kind {
            ExprKind::Column(column) if column.source == source => _ = found.get_or_insert(expr.at),
            ExprKind::System(id, _) | ExprKind::WholeRow(id) if id == source => _ = found.get_or_insert(expr.at),
            _ => {}
        });
    }
    found
}
