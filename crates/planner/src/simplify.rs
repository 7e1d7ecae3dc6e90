//! Rewrites expressions into simpler ones with the same value.
//!
//! A constant expression that fails is left as it is. PostgreSQL fails while it plans, even if no row would come to it,
//! and for the outermost query so do we: see [`Planner::check_constants`].

use spatedb_error::Result;
use spatedb_query::logic::{constant, equality, same};
use spatedb_query::{Call, Callee, CastMethod, Expr, ExprKind, Quantifier, Test};
use spatedb_types::{Args, Body, CastContext, Collation, FunctionId, Type, Value, Volatility, apply_modifier};

use crate::Planner;
use crate::facts::column;

impl Planner<'_> {
    pub(crate) fn simplify(&self, expr: &mut Expr) {
        expr.for_each_child_mut(|child| self.simplify(child));
        match &mut expr.kind {
            ExprKind::And(terms) => *expr = connective(std::mem::take(terms), false),
            ExprKind::Or(terms) => *expr = self.disjunction(std::mem::take(terms)),
            ExprKind::Case(_) | ExprKind::Coalesce(_) => {
                if let Some(chosen) = settled_choice(&mut expr.kind) {
                    *expr = Expr { collation: expr.collation, ..chosen };
                }
            }
            _ => match self.fold(expr) {
                Some(Ok(value)) => expr.kind = ExprKind::Const(value),
                Some(Err(_)) => self.has_failing_constant.set(true),
                None => {}
            },
        }
    }

    fn fold(&self, expr: &Expr) -> Option<Result<Value>> {
        self.apply(expr, Volatility::Immutable, &|arg| constant(arg).cloned())
    }

    /// Raises the error of a constant that fails within a simplified expression, unless another constant may guard it.
    pub(crate) fn check_constants(&self, expr: &Expr) -> Result<()> {
        let mut parts = Vec::new();
        expr.for_each_child(|child| parts.push(child));
        let is_variable = |guard: &Expr| !guard.free_sources().is_empty();
        let is_guarded = match &expr.kind {
            ExprKind::Case(case) => {
                !case.operand.iter().any(is_variable) && !case.arms.iter().all(|(when, _)| is_variable(when))
            }
            ExprKind::Coalesce(items) | ExprKind::And(items) | ExprKind::Or(items) => {
                !items.iter().all(|item| is_variable(item) || matches!(self.fold(item), Some(Err(_))))
            }
            _ => false,
        };
        if !is_guarded {
            parts.into_iter().try_for_each(|part| self.check_constants(part))?;
        }
        self.fold(expr).transpose().map(drop)
    }

    /// What the expression is likely to be when the plan runs.
    pub(crate) fn likely_value(&self, expr: &Expr) -> Option<Value> {
        match &expr.kind {
            ExprKind::Const(value) => Some(value.clone()),
            ExprKind::Param(index) => self.parameters.get(*index as usize).cloned(),
            _ => self.apply(expr, Volatility::Stable, &|arg| self.likely_value(arg))?.ok(),
        }
    }

    /// Takes the expression's last step, if it is steady enough and `operand` knows the operands.
    fn apply(
        &self,
        expr: &Expr,
        allowed: Volatility,
        operand: &dyn Fn(&Expr) -> Option<Value>,
    ) -> Option<Result<Value>> {
        let call = |function: FunctionId, args: &[Expr], collation: Collation| {
            if function.volatility > allowed || !matches!(function.body, Body::Scalar(_)) {
                return None;
            }
            let values = args.iter().map(operand).collect::<Option<Vec<_>>>()?;
            let types: Vec<Type> = args.iter().map(|arg| arg.ty).collect();
            Some(function.call(&Args { values: &values, types: &types, result: expr.ty, collation, cx: self.context }))
        };
        match &expr.kind {
            ExprKind::Call(inner) => match inner.callee {
                Callee::Builtin(function) if !inner.spreads_array() => {
                    call(function, &inner.args, Collation(inner.collation))
                }
                _ => None,
            },
            ExprKind::Cast(cast) => match cast.method {
                CastMethod::Relabel => operand(&cast.arg).map(Ok),
                CastMethod::Function(function) => call(function, std::slice::from_ref(&cast.arg), Collation::default()),
                CastMethod::Modifier => {
                    let context = if cast.explicit { CastContext::Explicit } else { CastContext::Assignment };
                    Some(apply_modifier(operand(&cast.arg)?, expr.ty, context))
                }
                CastMethod::Text | CastMethod::Elements(_) | CastMethod::Domain => None,
            },
            ExprKind::Not(arg) => Some(Ok(operand(arg)?.as_bool().map(|value| !value).into())),
            ExprKind::Is(arg, test @ (Test::Null | Test::NotNull)) => {
                Some(Ok((operand(arg)?.is_null() == (*test == Test::Null)).into()))
            }
            ExprKind::Array { items, nested: false } => {
                Some(Ok(Value::array(items.iter().map(operand).collect::<Option<Vec<_>>>()?)))
            }
            _ => None,
        }
    }

    /// Brings out what all the terms have in common, where joins and indexes can use it.
    fn disjunction(&self, terms: Vec<Expr>) -> Expr {
        let mut expr = connective(terms, true);
        let ExprKind::Or(terms) = &mut expr.kind else { return expr };
        if let Some(mut list) = as_list(terms) {
            self.simplify(&mut list);
            return list;
        }
        let mut common = terms[0].clone().into_conjuncts();
        common.retain(|part| terms[1..].iter().all(|term| has_conjunct(term, part)) && !self.is_volatile(part));
        if common.is_empty() {
            return expr;
        }
        let remainders = std::mem::take(terms).into_iter().map(|term| {
            let mut parts = term.into_conjuncts();
            parts.retain(|part| !common.contains(part));
            Expr::and(parts)
        });
        let remainder = connective(remainders.collect(), true);
        common.push(remainder);
        connective(common, false)
    }
}

/// Takes the part that a `CASE` or a `COALESCE` is sure to give, if constants decide that.
fn settled_choice(kind: &mut ExprKind) -> Option<Expr> {
    match kind {
        ExprKind::Case(case) if case.operand.is_none() => {
            for (when, then) in &mut case.arms {
                if constant(when)?.as_bool() == Some(true) {
                    return Some(then.take());
                }
            }
            Some(case.otherwise.take())
        }
        ExprKind::Coalesce(items) => {
            let (last, others) = items.split_last_mut()?;
            for item in others {
                if !constant(item)?.is_null() {
                    return Some(item.take());
                }
            }
            Some(last.take())
        }
        _ => None,
    }
}

fn has_conjunct(term: &Expr, part: &Expr) -> bool {
    match &term.kind {
        ExprKind::And(parts) => parts.contains(part),
        _ => term == part,
    }
}

/// `AND` or `OR`, whichever one term that is `decisive` decides.
fn connective(terms: Vec<Expr>, decisive: bool) -> Expr {
    let mut kept = Vec::with_capacity(terms.len());
    for term in terms {
        match term.kind {
            ExprKind::Const(Value::Bool(value)) if value == decisive => return term,
            ExprKind::Const(Value::Bool(_)) => {}
            ExprKind::And(inner) if !decisive => kept.extend(inner),
            ExprKind::Or(inner) if decisive => kept.extend(inner),
            _ => kept.push(term),
        }
    }
    match kept.len() {
        0 => Expr::boolean(!decisive),
        1 => kept.remove(0),
        _ => Expr::new(if decisive { ExprKind::Or(kept) } else { ExprKind::And(kept) }, Type::BOOL),
    }
}

/// `x = a OR x = b` as `x = ANY (ARRAY[a, b])`.
fn as_list(terms: &[Expr]) -> Option<Expr> {
    let ExprKind::Call(first) = &terms.first()?.kind else { return None };
    let (operand, item) = equality(&terms[0])?;
    column(operand)?;
    let items = terms.iter().map(|term| {
        let (left, right) = equality(term)?;
        let is_plain = matches!(right.unlabelled().kind, ExprKind::Const(_) | ExprKind::Param(_));
        (same(left, operand) && right.ty.is(item.ty) && is_plain).then(|| right.clone())
    });
    let array = Expr::new(ExprKind::Array { items: items.collect::<Option<_>>()?, nested: false }, item.ty.array()?);
    let call = Call { args: vec![operand.clone(), array], ..(**first).clone() };
    Some(Expr::new(ExprKind::Quantified(Quantifier::Any, Box::new(call)), Type::BOOL))
}
