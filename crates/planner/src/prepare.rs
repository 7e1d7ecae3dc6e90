//! Readies the expressions of one query level for planning: merged subqueries are substituted, constants are folded,
//! and subqueries become subplans.

use spatedb_error::{Error, Result, SqlState};
use spatedb_query::logic::equality;
use spatedb_query::{Expr, ExprKind, Quantifier, Query, SourceId, Subquery, SubqueryKind, VisitorMut};

use crate::{PRESENT, Planner, Rows, Subplan, SubplanKind};

/// Prepares each expression that it meets, and stays out of nested queries.
pub(crate) struct Preparer<'p, 'a> {
    planner: &'p mut Planner<'a>,
    outcome: Result<()>,
}

impl VisitorMut for Preparer<'_, '_> {
    fn expr(&mut self, expr: &mut Expr) {
        if self.outcome.is_ok() {
            self.outcome = self.planner.prepare(expr);
        }
    }

    fn query(&mut self, _: &mut Query) {}
}

/// The most rows that a subquery may be expected to have and still be hashed for `IN`.
const MAX_HASHED_ROWS: f64 = 5e6;

impl<'a> Planner<'a> {
    /// Prepares the expressions that `walk` visits.
    pub(crate) fn prepare_all(&mut self, walk: impl FnOnce(&mut Preparer<'_, 'a>)) -> Result<()> {
        let mut preparer = Preparer { planner: self, outcome: Ok(()) };
        walk(&mut preparer);
        preparer.outcome
    }

    pub(crate) fn prepare(&mut self, expr: &mut Expr) -> Result<()> {
        if !self.merged.is_empty() {
            self.substitute(expr);
        }
        self.simplify(expr);
        if self.has_failing_constant.take() && self.depth == 1 {
            self.check_constants(expr)?;
        }
        self.make_subplans(expr)
    }

    /// Prepares conditions, and splits them into conjuncts.
    pub(crate) fn prepare_conditions(&mut self, conditions: &mut Vec<Expr>) -> Result<()> {
        for mut condition in std::mem::take(conditions) {
            self.prepare(&mut condition)?;
            conditions.extend(condition.into_conjuncts());
        }
        conditions
            .retain(|condition| !matches!(&condition.kind, ExprKind::Const(value) if value.as_bool() == Some(true)));
        Ok(())
    }

    fn substitute(&self, expr: &mut Expr) {
        while let ExprKind::Column(column) = expr.kind
            && let Some(outputs) = self.merged.get(&column.source)
        {
            *expr = match column.index {
                PRESENT => Expr::boolean(true),
                index => outputs[usize::from(index)].clone(),
            };
        }
        expr.for_each_child_mut(|child| self.substitute(child));
    }

    fn make_subplans(&mut self, expr: &mut Expr) -> Result<()> {
        let mut outcome = Ok(());
        expr.for_each_child_mut(|child| {
            if outcome.is_ok() {
                outcome = self.make_subplans(child);
            }
        });
        outcome?;
        let ExprKind::Subquery(subquery) = &expr.kind else { return Ok(()) };
        let id = self.new_source();
        if let SubqueryKind::Row { origin } = subquery.kind
            && let first = *self.assigned_rows.entry(origin).or_insert(id)
            && first != id
        {
            *expr = Expr::column(first, 0, expr.ty);
            return Ok(());
        }
        let uses = self.uses(expr);
        self.stands_for.insert(id, uses);
        if let ExprKind::Subquery(subquery) = std::mem::replace(expr, Expr::column(id, 0, expr.ty)).kind {
            let subplan = self.subplan(*subquery)?;
            self.subplans.insert(id, subplan);
        }
        Ok(())
    }

    fn subplan(&mut self, Subquery { kind, query }: Subquery) -> Result<Subplan> {
        let correlated = self.is_correlated(&query);
        let volatile = (correlated && self.is_volatile_query(&query))
            || matches!(&kind, SubqueryKind::Quantified { test, .. } if self.is_volatile(test));
        let names = query.columns.iter().map(|column| column.name.clone()).collect();
        let wanted_rows = if kind == SubqueryKind::Exists { 1.0 } else { f64::INFINITY };
        let rows = self.query(query, wanted_rows)?;
        let (kind, rows) = match kind {
            SubqueryKind::Exists => (SubplanKind::Exists, Rows { outputs: Vec::new(), ..rows }),
            SubqueryKind::Scalar => (SubplanKind::Scalar, rows),
            SubqueryKind::Row { .. } => (SubplanKind::Row(names), rows),
            SubqueryKind::Array => (SubplanKind::Array, rows),
            SubqueryKind::Quantified { quantifier, row, test } => {
                let mut node = rows.project(row);
                let may_hash = quantifier == Quantifier::Any && !correlated && node.estimate.rows < MAX_HASHED_ROWS;
                if let Some((values, outputs)) = self.hashed_pairs(&test, row).filter(|_| may_hash) {
                    return Ok(Subplan { kind: SubplanKind::Hashed(values), rows: Rows { node, outputs }, volatile });
                }
                if !correlated {
                    node = node.streaming(0.5, 1.0, |input| crate::NodeKind::Materialize { input });
                }
                (SubplanKind::Quantified { quantifier, row, test }, Rows { node, outputs: Vec::new() })
            }
        };
        Ok(Subplan { kind, rows, volatile })
    }

    /// Whether it reads columns of an enclosing query, as opposed to its CTEs.
    pub(crate) fn is_correlated(&self, query: &Query) -> bool {
        !query.free_sources().into_iter().all(|source| self.is_cte(source))
    }

    pub(crate) fn is_cte(&self, source: SourceId) -> bool {
        self.inline_ctes.contains_key(&source) || self.sources.get(&source).is_some_and(|facts| facts.is_cte)
    }

    /// The two sides of a test that is made of equalities between other values and those of `row`.
    fn hashed_pairs(&self, test: &Expr, row: SourceId) -> Option<(Vec<Expr>, Vec<Expr>)> {
        let pair = |term: &Expr| {
            let (value, output) = equality(term)?;
            let separate = !self.uses(value).contains(&row) && self.uses(output).iter().all(|&source| source == row);
            separate.then(|| (value.clone(), output.clone()))
        };
        test.clone().into_conjuncts().iter().map(pair).collect()
    }
}

pub(crate) fn too_complex(message: &str) -> Error {
    Error::new(SqlState::STATEMENT_TOO_COMPLEX, message)
}
