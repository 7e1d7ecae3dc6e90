//! Whether an expression gives the same result each time.

use spatedb_catalog::Catalog;
use spatedb_query::{Call, Callee, CastMethod, Expr, ExprKind};
use spatedb_types::{Category, Kind, Type, Volatility};

/// That of the most volatile thing within.
pub fn volatility(catalog: &Catalog, expr: &Expr) -> Volatility {
    let mut highest = Volatility::Immutable;
    expr.for_each_expr(|expr| highest = highest.max(own_volatility(catalog, expr)));
    highest
}

fn own_volatility(catalog: &Catalog, expr: &Expr) -> Volatility {
    match &expr.kind {
        ExprKind::Call(call) | ExprKind::Distinct(call) | ExprKind::NullIf(call) | ExprKind::Quantified(_, call) => {
            of_call(catalog, call)
        }
        ExprKind::RowCompare(calls) => {
            calls.iter().map(|call| of_call(catalog, call)).max().unwrap_or(Volatility::Immutable)
        }
        ExprKind::Cast(cast) => match cast.method {
            CastMethod::Function(function) => function.volatility,
            CastMethod::Text if has_stable_text(cast.arg.ty) || has_stable_text(expr.ty) => Volatility::Stable,
            _ => Volatility::Immutable,
        },
        _ => Volatility::Immutable,
    }
}

fn of_call(catalog: &Catalog, call: &Call) -> Volatility {
    match call.callee {
        Callee::Builtin(function) => function.volatility,
        Callee::User(oid) => match catalog.function(oid).map(|function| function.volatility) {
            Some(spatedb_catalog::Volatility::Immutable) => Volatility::Immutable,
            Some(spatedb_catalog::Volatility::Stable) => Volatility::Stable,
            Some(spatedb_catalog::Volatility::Volatile) | None => Volatility::Volatile,
        },
    }
}

/// Whether the type's text form depends on settings or on the catalog.
fn has_stable_text(ty: Type) -> bool {
    use Category::{Array, Composite, DateTime, Enum, Timespan};
    matches!(ty.category(), Array | Composite | DateTime | Enum | Timespan)
        || ty.kind().is_reg()
        || ty.kind() == Kind::Record
}
