//! Moves conditions closer to the tables that they test.

use std::collections::BTreeSet;

use spatedb_query::{Body, Distinct, Expr, ExprKind, Grouping, Query, Select, SetOperator, SourceId};

use crate::facts::{has_subquery, returns_set, size};
use crate::from::conjuncts;
use crate::{PRESENT, Planner};

/// Substitution can double a condition at each level of nesting.
const MAX_PUSHED_SIZE: usize = 2000;

impl Planner<'_> {
    /// Copies a condition on the columns of `source` into its query, where that changes no answer. Returns whether
    /// every row of the query now satisfies it.
    pub(crate) fn push_down(&self, condition: &Expr, source: SourceId, query: &mut Query) -> bool {
        if query.limit.is_some() || query.offset.is_some() || self.is_volatile(condition) || self.has_subplan(condition)
        {
            return false;
        }
        match &mut query.body {
            Body::Select(select) => self.push_into_select(condition, source, select),
            // The condition may raise an error for the very rows that an `EXCEPT` is there to remove.
            Body::SetOperation(operation) if operation.operator == SetOperator::Except => false,
            Body::SetOperation(operation) => {
                self.push_down(condition, source, &mut operation.left)
                    && self.push_down(condition, source, &mut operation.right)
            }
            Body::Values(_) | Body::Modify(_) => false,
        }
    }

    fn push_into_select(&self, condition: &Expr, source: SourceId, select: &mut Select) -> bool {
        let splits_groups = |part: &Expr| {
            matches!(part.kind, ExprKind::Column(of) if of.source == source && of.index != PRESENT
                && !is_group_key(select, &select.outputs[usize::from(of.index)]))
        };
        if condition.any_expr(splits_groups)
            || select.outputs.iter().any(|output| returns_set(output) || self.is_volatile(output))
        {
            return false;
        }
        let pushed = substituted(condition, source, &select.outputs);
        if has_subquery(&pushed) || size(&pushed) > MAX_PUSHED_SIZE {
            return false;
        }
        let clause = select.grouping.as_mut().map_or(&mut select.filter, |grouping| &mut grouping.having);
        let mut terms = conjuncts(clause.take());
        terms.push(pushed);
        *clause = Some(Expr::and(terms));
        true
    }

    /// What an `OR` over several tables says of these alone: `a = 1 OR a = 2`, from `a = 1 AND b = 1 OR a = 2 AND b = 2`.
    pub(crate) fn implied_by_or(&self, condition: &Expr, sources: &BTreeSet<SourceId>) -> Option<Expr> {
        let ExprKind::Or(terms) = &condition.kind else { return None };
        let own_part = |term: &Expr| {
            let mut parts = term.clone().into_conjuncts();
            parts.retain(|part| {
                self.uses(part).is_subset(sources) && !self.is_volatile(part) && !self.has_subplan(part)
            });
            (!parts.is_empty()).then(|| Expr::and(parts))
        };
        let mut implied = Expr::new(ExprKind::Or(terms.iter().map(own_part).collect::<Option<_>>()?), condition.ty);
        self.simplify(&mut implied);
        Some(implied)
    }

    /// Takes from `HAVING` the terms that can be tested before grouping.
    pub(crate) fn early_having(&self, grouping: &mut Grouping) -> Vec<Expr> {
        if grouping.keys.is_empty() || grouping.sets.is_some() {
            return Vec::new();
        }
        let (mut early, mut late) = (Vec::new(), Vec::new());
        for term in conjuncts(grouping.having.take()) {
            let moved = substituted(&term, grouping.key_source, &grouping.keys);
            let must_wait = term.free_sources().contains(&grouping.aggregate_source)
                || has_subquery(&moved)
                || returns_set(&moved)
                || self.is_volatile(&moved);
            if must_wait { late.push(term) } else { early.push(moved) }
        }
        grouping.having = (!late.is_empty()).then(|| Expr::and(late));
        early
    }
}

/// Whether an output has one value throughout each partition of a window and each group of `DISTINCT ON`, so that a
/// condition on it keeps or drops them whole.
fn is_group_key(select: &Select, output: &Expr) -> bool {
    let mut windows = select.windowing.iter().flat_map(|windowing| &windowing.windows);
    windows.all(|window| window.partition_by.contains(output))
        && match &select.distinct {
            Distinct::On(keys) => keys.iter().any(|&key| select.outputs[key] == *output),
            Distinct::No | Distinct::All => true,
        }
}

fn substituted(expr: &Expr, source: SourceId, columns: &[Expr]) -> Expr {
    let mut expr = expr.clone();
    expr.rewrite(|part| match part.kind {
        ExprKind::Column(column) if column.source == source => {
            *part = match column.index {
                PRESENT => Expr::boolean(true),
                index => columns[usize::from(index)].clone(),
            }
        }
        _ => {}
    });
    expr
}
