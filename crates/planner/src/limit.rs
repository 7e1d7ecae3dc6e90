//! Tells parts of a query how few of their rows are needed, so that an index can give just those.

use spatedb_query::logic::{both_ways, comparison, constant};
use spatedb_query::{
    Body, ColumnRef, Distinct, Expr, ExprKind, Oid, Query, SetOperator, SortKey, SourceId, SourceKind,
};
use spatedb_types::{Collation, Comparison, Type, Value};

use crate::Planner;
use crate::facts::{column, returns_set};
use crate::from::{Input, Item, JoinList, Role};

/// How many rows a prepared `OFFSET` and `LIMIT` read, if that is simple to say.
pub(crate) fn rows_needed(offset: Option<&Expr>, limit: &Expr) -> Option<Expr> {
    let count = |expr| constant(expr)?.as_int().filter(|count| *count >= 0);
    match offset {
        None if matches!(limit.kind, ExprKind::Param(_)) => Some(limit.clone()),
        _ => Some(row_count(count(limit)?.checked_add(offset.map_or(Some(0), count)?)?)),
    }
}

fn row_count(rows: i64) -> Expr {
    Expr::constant(Value::Int(rows), Type::INT8)
}

fn is_unordered(query: &Query) -> bool {
    query.order_by.is_empty() && query.limit.is_none() && query.offset.is_none()
}

/// Cuts each branch of a `UNION ALL` down to its first rows in the order that the whole is to be sorted in.
pub(crate) fn limit_branches(body: &mut Body, order_by: &[Ordered], needed: &Expr) {
    let Body::SetOperation(union) = body else { return };
    let is_linguistic = |collation| Collation(collation).is_linguistic();
    if union.operator != SetOperator::Union || !union.all || order_by.iter().any(|by| is_linguistic(by.collation)) {
        return;
    }
    let sorts_alike = |output: &Expr| !is_linguistic(output.collation) && !matches!(output.kind, ExprKind::Row { .. });
    for branch in [&mut union.left, &mut union.right].into_iter().filter(|branch| is_unordered(branch)) {
        match &mut branch.body {
            Body::Select(select) if !matches!(select.distinct, Distinct::On(_)) => {
                if order_by.iter().all(|by| sorts_alike(&select.outputs[by.key.output])) {
                    branch.order_by = order_by.iter().map(|by| by.key).collect();
                    branch.limit = Some(needed.clone());
                }
            }
            body => limit_branches(body, order_by, needed),
        }
    }
}

/// Ends a subquery at the last row that a condition such as `row_number <= 10` on its `source` can keep.
pub(crate) fn limit_numbered(query: &mut Query, source: SourceId, conditions: &[Expr]) {
    let Body::Select(select) = &query.body else { return };
    let Some(windowing) = &select.windowing else { return };
    let is_one_run = matches!(&windowing.windows[..], [window] if window.partition_by.is_empty());
    if !is_one_run || !is_unordered(query) || select.distinct != Distinct::No || select.outputs.iter().any(returns_set)
    {
        return;
    }
    let at = |of: Option<ColumnRef>, source| of.filter(|of| of.source == source).map(|of| usize::from(of.index));
    let tests = conditions.iter().flat_map(|condition| both_ways(comparison(condition)));
    let last_rows = tests.filter_map(|(test, number, bound)| {
        let output = select.outputs.get(at(column(number), source)?)?;
        let call = windowing.calls.get(at(column(output), windowing.source)?)?;
        let is_bound = matches!(test, Comparison::Lt | Comparison::Le | Comparison::Eq);
        constant(bound)?.as_int().filter(|_| is_bound && call.function.name == "row_number")
    });
    query.limit = last_rows.min().map(|last| row_count(last.max(0)));
}

impl Planner<'_> {
    /// Limits the branches of a `UNION ALL` that a select reads alone, if they can take all its conditions.
    pub(crate) fn limit_union_source(
        &self,
        list: &mut JoinList,
        order_by: &[Ordered],
        outputs: &[Expr],
        needed: &Expr,
    ) {
        let [Item { role: Role::Inner, input: Input::Source(source), .. }] = &mut list.items[..] else { return };
        let id = source.id;
        let SourceKind::Subquery(query) = &mut source.kind else { return };
        if !matches!(query.body, Body::SetOperation(_)) || !is_unordered(query) {
            return;
        }
        let of_union = |by: &Ordered| {
            let key = column(&outputs[by.key.output]).filter(|key| key.source == id)?;
            let output = Some(usize::from(key.index)).filter(|&output| output < query.columns.len())?;
            Some(Ordered { key: SortKey { output, ..by.key }, ..*by })
        };
        let Some(order_by) = order_by.iter().map(of_union).collect::<Option<Vec<_>>>() else { return };
        let mut limited = query.clone();
        if list.conditions.iter().all(|condition| self.push_down(condition, id, &mut limited)) {
            limit_branches(&mut limited.body, &order_by, needed);
            *query = limited;
            list.conditions.clear();
        }
    }
}

/// A key of `ORDER BY`, with the collation that its output had before planning rewrote it.
#[derive(Clone, Copy)]
pub(crate) struct Ordered {
    pub key: SortKey,
    pub collation: Oid,
}
