//! Tells when a statement is better planned for each run, with its arguments in place of its parameters.
//!
//! Most are not, and keep one plan. But `LIKE $1`, `$1 IS NULL OR id = $1` and a partial index's predicate are opaque
//! until the value is known, and what suits a common value may be ruinous for a rare one.

use spatedb_catalog::Index;
use spatedb_query::{Expr, ExprKind};

use crate::access::TableRead;
use crate::pattern::matched_text;
use crate::{Planner, Rows};

/// A scan this cheap is a lookup by key, which no constant could improve on.
const LOOKUP_COST: f64 = 50.0;
/// Planning is a small part of a run that costs this much for each thing that it reads.
const LONG_RUN_COST: f64 = 5000.0;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ParameterUse {
    #[default]
    None,
    /// A table is filtered by one, so the estimates depend on it.
    Filters,
    /// One may be keeping an index from being used.
    HidesIndex,
}

impl Planner<'_> {
    /// `cost` is that of the best way found to scan the table under these conditions.
    pub(crate) fn note_parameters(&self, table: &TableRead, conditions: &[&Expr], cost: f64) {
        if cost <= LOOKUP_COST || self.parameters.is_empty() {
            return;
        }
        for condition in conditions.iter().filter(|condition| has_parameter(condition)) {
            let hides = |index: &Index| self.may_hide(table, index, condition);
            let hides_index = self.catalog.indexes(table.relation.oid).any(|(_, index)| hides(index));
            let found = if hides_index { ParameterUse::HidesIndex } else { ParameterUse::Filters };
            self.parameter_use.set(self.parameter_use.get().max(found));
        }
    }

    fn may_hide(&self, table: &TableRead, index: &Index, condition: &Expr) -> bool {
        let tests = |column: u16| {
            condition.any_expr(
                |part| matches!(part.kind, ExprKind::Column(of) if of.source == table.source && of.index == column),
            )
        };
        let overlaps =
            |stored: &Expr| stored.any_expr(|part| matches!(part.kind, ExprKind::Column(of) if tests(of.index)));
        let is_opaque = matched_text(condition).is_some_and(|(_, pattern)| has_parameter(pattern))
            || condition.any_expr(is_decided_by_parameter);
        // `doc ->> $1` may be the key `doc ->> 'id'`.
        let has_parameter_beside_column =
            |part: &Expr| part != condition && has_parameter(part) && part.free_sources().contains(&table.source);
        index.predicate.as_ref().is_some_and(overlaps)
            || index
                .keys
                .iter()
                .filter(|key| overlaps(&key.expr))
                .any(|key| is_opaque || (key.column().is_none() && condition.any_expr(has_parameter_beside_column)))
    }

    pub(crate) fn prefers_literals(&self, rows: &Rows) -> bool {
        match self.parameter_use.get() {
            ParameterUse::None => false,
            ParameterUse::Filters => {
                let parts = self.subplans.values().map(|subplan| &subplan.rows).chain([rows]);
                let cost: f64 = parts.map(|rows| rows.node.estimate.total).sum();
                self.has_choices.get() && cost > LONG_RUN_COST * self.sources.len() as f64
            }
            ParameterUse::HidesIndex => true,
        }
    }
}

fn has_parameter(expr: &Expr) -> bool {
    expr.any_expr(|part| matches!(part.kind, ExprKind::Param(_)))
}

/// Whether it chooses between its parts by the value of a parameter.
fn is_decided_by_parameter(expr: &Expr) -> bool {
    let decides = |part: &Expr| has_parameter(part) && part.free_sources().is_empty();
    let chooses = match &expr.kind {
        ExprKind::Or(parts) | ExprKind::Coalesce(parts) => parts.iter().any(decides),
        ExprKind::Case(case) => case.arms.iter().any(|(when, _)| decides(when)),
        _ => false,
    };
    chooses && !expr.free_sources().is_empty()
}
