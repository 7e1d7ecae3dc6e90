//! Reasoning about conditions: what they compare, and what follows from them.

use spatedb_types::{Collation, Comparison, Value};

use crate::{Call, Callee, Expr, ExprKind, Quantifier, Test};

pub fn constant(expr: &Expr) -> Option<&Value> {
    match &expr.unlabelled().kind {
        ExprKind::Const(value) => Some(value),
        _ => None,
    }
}

pub fn same(a: &Expr, b: &Expr) -> bool {
    let (a, b) = (a.unlabelled(), b.unlabelled());
    match (&a.kind, &b.kind) {
        (ExprKind::Column(a), ExprKind::Column(b)) => a == b,
        // Only its type says what length or scale a cast is to.
        (ExprKind::Cast(_), _) => a.ty == b.ty && a.kind == b.kind,
        _ => a.ty.is(b.ty) && a.kind == b.kind,
    }
}

pub fn call_comparison(call: &Call) -> Option<(Comparison, &Expr, &Expr)> {
    match (call.callee, call.args.as_slice()) {
        (Callee::Builtin(function), [left, right]) => {
            Some((function.comparison_under(Collation(call.collation))?, left, right))
        }
        _ => None,
    }
}

pub fn comparison(expr: &Expr) -> Option<(Comparison, &Expr, &Expr)> {
    match &expr.kind {
        ExprKind::Call(call) => call_comparison(call),
        _ => None,
    }
}

pub fn equality(expr: &Expr) -> Option<(&Expr, &Expr)> {
    comparison(expr).and_then(|(test, left, right)| (test == Comparison::Eq).then_some((left, right)))
}

/// The operand and the array of `x = ANY (array)`.
pub fn membership(expr: &Expr) -> Option<(&Expr, &Expr)> {
    let ExprKind::Quantified(Quantifier::Any, call) = &expr.kind else { return None };
    call_comparison(call).and_then(|(test, operand, array)| (test == Comparison::Eq).then_some((operand, array)))
}

/// A comparison both as written and with its operands swapped.
pub fn both_ways<'a>(
    comparison: Option<(Comparison, &'a Expr, &'a Expr)>,
) -> impl Iterator<Item = (Comparison, &'a Expr, &'a Expr)> {
    comparison.into_iter().flat_map(|(test, left, right)| [(test, left, right), (test.commuted(), right, left)])
}

/// Whether the value is NULL whenever the parts that `null` picks out are.
fn propagates_null(expr: &Expr, null: &impl Fn(&Expr) -> bool) -> bool {
    null(expr)
        || match &expr.kind {
            ExprKind::Call(call) => {
                matches!(call.callee, Callee::Builtin(function) if function.strict)
                    && call.args.iter().any(|arg| propagates_null(arg, null))
            }
            ExprKind::Cast(cast) => propagates_null(&cast.arg, null),
            ExprKind::Collate(arg) | ExprKind::Not(arg) => propagates_null(arg, null),
            _ => false,
        }
}

/// Whether the condition cannot be true while the parts that `null` picks out are NULL.
pub fn rejects_null(condition: &Expr, null: &impl Fn(&Expr) -> bool) -> bool {
    match &condition.kind {
        ExprKind::And(terms) => terms.iter().any(|term| rejects_null(term, null)),
        ExprKind::Or(terms) => terms.iter().all(|term| rejects_null(term, null)),
        ExprKind::Is(arg, Test::NotNull | Test::True | Test::False) => propagates_null(arg, null),
        _ => propagates_null(membership(condition).map_or(condition, |(operand, _)| operand), null),
    }
}

/// Whether `needed` is sure to be true of a row of which `given` is.
pub fn implies(given: &Expr, needed: &Expr) -> bool {
    match (&given.kind, &needed.kind) {
        _ if same(given, needed) => true,
        (_, ExprKind::And(terms)) => terms.iter().all(|term| implies(given, term)),
        (ExprKind::Or(terms), _) => terms.iter().all(|term| implies(term, needed)),
        (ExprKind::And(terms), _) => terms.iter().any(|term| implies(term, needed)),
        (_, ExprKind::Or(terms)) => terms.iter().any(|term| implies(given, term)),
        (_, ExprKind::Is(operand, Test::NotNull)) => rejects_null(given, &|part| same(part, operand)),
        _ => implies_comparison(given, needed).unwrap_or(false),
    }
}

/// For two comparisons of one operand with constants.
fn implies_comparison(condition: &Expr, term: &Expr) -> Option<bool> {
    use Comparison::{Eq, Ge, Gt, Le, Lt};
    let with_constant = |expr| {
        both_ways(comparison(expr))
            .find_map(|(test, operand, value)| Some((test, operand, constant(value).filter(|value| !value.is_null())?)))
    };
    let (known, operand, value) = with_constant(condition)?;
    if let Some((listed, list)) = membership(term) {
        return Some(known == Eq && same(listed, operand) && constant(list)?.as_array()?.elements().contains(value));
    }
    let (wanted, other, limit) = with_constant(term)?;
    let holds = match (known, wanted) {
        (Eq, _) | (Le, Lt | Le) | (Ge, Gt | Ge) => wanted.holds(value.cmp(limit)),
        (Lt, Lt | Le) => value <= limit,
        (Gt, Gt | Ge) => value >= limit,
        _ => false,
    };
    Some(holds && same(operand, other))
}
