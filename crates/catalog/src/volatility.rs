//! Whether an expression gives the same result each time.

use spatedb_query::{Call, Callee, CastMethod, Expr, ExprKind};
use spatedb_types::{Category, Kind, Type, Volatility};

use crate::Catalog;

impl Catalog {
    /// That of the most volatile thing within.
    pub fn volatility(&self, expr: &Expr) -> Volatility {
        let mut highest = Volatility::Immutable;
        expr.for_each_expr(|expr| highest = highest.max(self.own_volatility(expr)));
        highest
    }

    /// That of the expression's outermost step, whatever its arguments are.
    pub fn own_volatility(&self, expr: &Expr) -> Volatility {
        match &expr.kind {
            ExprKind::Call(call)
            | ExprKind::Distinct(call)
            | ExprKind::NullIf(call)
            | ExprKind::Quantified(_, call) => self.call_volatility(call),
            ExprKind::RowCompare(calls) => {
                calls.iter().map(|call| self.call_volatility(call)).max().unwrap_or(Volatility::Immutable)
            }
            ExprKind::Cast(cast) => match cast.method {
                CastMethod::Function(function) => function.volatility,
                CastMethod::Text if has_stable_text(cast.arg.ty) || has_stable_text(expr.ty) => Volatility::Stable,
                _ => Volatility::Immutable,
            },
            _ => Volatility::Immutable,
        }
    }

    fn call_volatility(&self, call: &Call) -> Volatility {
        match call.callee {
            Callee::Builtin(function) => function.volatility,
            Callee::User(oid) => self.function(oid).map_or(Volatility::Volatile, |function| function.volatility),
        }
    }
}

/// Whether the type's text form depends on settings or on the catalog.
fn has_stable_text(ty: Type) -> bool {
    use Category::{Array, Composite, DateTime, Enum, Timespan};
    matches!(ty.category(), Array | Composite | DateTime | Enum | Timespan)
        || ty.kind().is_reg()
        || ty.kind() == Kind::Record
}
