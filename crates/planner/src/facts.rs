//! What can be told about an expression without evaluating it.

use std::collections::BTreeSet;

use spatedb_catalog::Catalog;
use spatedb_query::{
    Body, Call, Callee, CastMethod, ColumnRef, Expr, ExprKind, Query, SortExpr, Source, SourceId, SourceKind, Syntax,
    Test, Visitor,
};
use spatedb_types::{FunctionId, Kind, Type, Volatility};

use crate::Planner;

pub(crate) fn column(expr: &Expr) -> Option<ColumnRef> {
    match expr.unlabelled().kind {
        ExprKind::Column(column) => Some(column),
        _ => None,
    }
}

/// The expression under any conversions that keep every value, and so their order.
pub(crate) fn unwidened(expr: &Expr) -> &Expr {
    let expr = expr.unlabelled();
    let ExprKind::Cast(cast) = &expr.kind else { return expr };
    let widens = matches!(
        (cast.arg.ty.kind(), expr.ty.kind()),
        (Kind::Int2, Kind::Int4)
            | (Kind::Int2 | Kind::Int4, Kind::Int8)
            | (Kind::Int2 | Kind::Int4 | Kind::Int8, Kind::Numeric)
    );
    if widens && matches!(cast.method, CastMethod::Function(_)) { unwidened(&cast.arg) } else { expr }
}

pub(crate) fn returns_set(expr: &Expr) -> bool {
    let mut found = matches!(&expr.kind, ExprKind::Call(call) if call.returns_set);
    expr.for_each_child(|child| found = found || returns_set(child));
    found
}

pub(crate) fn has_subquery(expr: &Expr) -> bool {
    expr.any_expr(|part| matches!(part.kind, ExprKind::Subquery(_)))
}

pub(crate) fn locks_rows(query: &Query) -> bool {
    struct Finder(bool);
    impl Visitor for Finder {
        fn query(&mut self, query: &Query) {
            self.0 |= matches!(&query.body, Body::Select(select) if !select.locks.is_empty());
            query.walk(self);
        }
    }
    let mut finder = Finder(false);
    finder.query(query);
    finder.0
}

/// Copies of a query that does could multiply at each CTE of a chain.
pub(crate) fn reads_ctes(query: &Query) -> bool {
    struct Finder(bool);
    impl Visitor for Finder {
        fn source(&mut self, source: &Source) {
            self.0 |= matches!(source.kind, SourceKind::Cte { .. });
            source.walk(self);
        }
    }
    let mut finder = Finder(false);
    finder.query(query);
    finder.0
}

pub(crate) fn size(expr: &Expr) -> usize {
    let mut parts = 0;
    expr.for_each_expr(|_| parts += 1);
    parts
}

pub(crate) fn is(expr: Expr, test: Test) -> Expr {
    Expr::new(ExprKind::Is(Box::new(expr), test), Type::BOOL)
}

/// A call of a function whose result has the declared type.
pub fn builtin_call(function: FunctionId, args: Vec<Expr>) -> Expr {
    let call =
        Call { callee: Callee::Builtin(function), args, collation: 0, returns_set: false, syntax: Syntax::Function };
    Expr::new(ExprKind::Call(Box::new(call)), function.signature.result)
}

pub(crate) fn ascending(expr: Expr) -> SortExpr {
    SortExpr { expr, descending: false, nulls_first: false }
}

/// References to the columns of a source that has the given types.
pub(crate) fn columns_of(source: SourceId, types: impl IntoIterator<Item = Type>) -> Vec<Expr> {
    types.into_iter().enumerate().map(|(index, ty)| Expr::column(source, index, ty)).collect()
}

impl Planner<'_> {
    /// The sources that an expression reads, directly or through subplans and merged subqueries.
    pub(crate) fn uses(&self, expr: &Expr) -> BTreeSet<SourceId> {
        self.resolve_sources(expr.free_sources())
    }

    pub(crate) fn resolve_sources(&self, mut pending: BTreeSet<SourceId>) -> BTreeSet<SourceId> {
        let (mut resolved, mut seen) = (BTreeSet::new(), BTreeSet::new());
        while let Some(source) = pending.pop_first() {
            match self.stands_for.get(&source) {
                Some(others) if seen.insert(source) => pending.extend(others),
                Some(_) => {}
                None => drop(resolved.insert(source)),
            }
        }
        resolved
    }

    pub(crate) fn has_subplan(&self, expr: &Expr) -> bool {
        !self.subplans.is_empty()
            && expr.any_expr(|part| matches!(part.kind, ExprKind::Column(of) if self.subplans.contains_key(&of.source)))
    }

    pub(crate) fn is_volatile(&self, expr: &Expr) -> bool {
        expr.any_expr(|part| self.is_volatile_step(part))
    }

    pub(crate) fn is_volatile_query(&self, query: &Query) -> bool {
        query.any_expr(|part| self.is_volatile_step(part))
    }

    fn is_volatile_step(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Column(column) => self.subplans.get(&column.source).is_some_and(|subplan| subplan.volatile),
            _ => self.catalog.own_volatility(expr) == Volatility::Volatile,
        }
    }
}

/// Whether evaluating it again might give another value, or have an effect.
pub fn is_volatile(expr: &Expr, catalog: &Catalog) -> bool {
    catalog.volatility(expr) == Volatility::Volatile
}
