//! Rewrites expressions into simpler ones with the same value.
//!
//! A constant expression that fails is left as it is, and so fails only if the statement comes to evaluate it.

use spatedb_query::logic::{constant, equality, same};
use spatedb_query::{Call, Callee, CastMethod, Expr, ExprKind, Quantifier};
use spatedb_types::{Args, Body, CastContext, FunctionId, Type, Value, Volatility, apply_modifier};

use crate::Planner;
use crate::facts::column;

impl Planner<'_> {
    pub(crate) fn simplify(&self, expr: &mut Expr) {
        expr.for_each_child_mut(|child| self.simplify(child));
        match &mut expr.kind {
            ExprKind::And(terms) => *expr = connective(std::mem::take(terms), false),
            ExprKind::Or(terms) => *expr = self.disjunction(std::mem::take(terms)),
            _ => {
                if let Some(value) = self.apply(expr, Volatility::Immutable, &|arg| constant(arg).cloned()) {
                    expr.kind = ExprKind::Const(value);
                }
            }
        }
    }

    /// What the expression is likely to be when the plan runs.
    pub(crate) fn likely_value(&self, expr: &Expr) -> Option<Value> {
        match &expr.kind {
            ExprKind::Const(value) => Some(value.clone()),
            ExprKind::Param(index) => self.parameters.get(*index as usize).cloned(),
            _ => self.apply(expr, Volatility::Stable, &|arg| self.likely_value(arg)),
        }
    }

    /// Takes the expression's last step, if it is steady enough and `operand` knows the operands.
    fn apply(&self, expr: &Expr, allowed: Volatility, operand: &dyn Fn(&Expr) -> Option<Value>) -> Option<Value> {
        let call = |function: FunctionId, args: &[Expr]| {
            if function.volatility > allowed || !matches!(function.body, Body::Scalar(_)) {
                return None;
            }
            let values = args.iter().map(operand).collect::<Option<Vec<_>>>()?;
            let types: Vec<Type> = args.iter().map(|arg| arg.ty).collect();
            function.call(&Args { values: &values, types: &types, result: expr.ty, cx: self.context }).ok()
        };
        match &expr.kind {
            ExprKind::Call(inner) => match inner.callee {
                Callee::Builtin(function) => call(function, &inner.args),
                Callee::User(_) => None,
            },
            ExprKind::Cast(cast) => match cast.method {
                CastMethod::Relabel => operand(&cast.arg),
                CastMethod::Function(function) => call(function, std::slice::from_ref(&cast.arg)),
                CastMethod::Modifier => {
                    let context = if cast.explicit { CastContext::Explicit } else { CastContext::Assignment };
                    apply_modifier(operand(&cast.arg)?, expr.ty, context).ok()
                }
                CastMethod::Text | CastMethod::Elements(_) | CastMethod::Domain => None,
            },
            ExprKind::Not(arg) => Some(operand(arg)?.as_bool().map(|value| !value).into()),
            ExprKind::Array { items, nested: false } => {
                Some(Value::array(items.iter().map(operand).collect::<Option<Vec<_>>>()?))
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
