//! As much of the session as a worker thread can have.

use std::collections::HashMap;
use std::sync::Arc;

use spatedb_catalog::{ConstraintKind, Relation};
use spatedb_query::{Call, Callee, CastMethod, Expr, ExprKind};
use spatedb_types::{Context, Kind, Oid, Settings, Type, UserType, UserTypeShape, Volatility};

use crate::Host;

/// A copy of the session's settings and clock, and of the user-defined types that a table holds.
pub struct DetachedContext {
    settings: Settings,
    transaction_time: i64,
    statement_time: i64,
    user_types: HashMap<Oid, Arc<UserType>>,
}

impl DetachedContext {
    pub fn new(cx: &dyn Context) -> Self {
        let (transaction_time, statement_time) = (cx.transaction_time(), cx.statement_time());
        Self { settings: cx.settings().clone(), transaction_time, statement_time, user_types: HashMap::new() }
    }

    /// Learns a type. False if its values can be read or printed only by the session, which alone can check a
    /// domain or look up a name.
    pub fn admit(&mut self, ty: Type, cx: &dyn Context) -> bool {
        if ty.is_domain() {
            return false;
        }
        if let Some(element) = ty.element() {
            return self.admit(element, cx);
        }
        if !matches!(ty.kind(), Kind::Enum | Kind::Composite) {
            return !ty.kind().is_reg() && ty.kind() != Kind::Record;
        }
        let Some(user_type) = cx.user_type(ty.oid()) else { return false };
        self.user_types.insert(ty.oid(), user_type.clone());
        match &user_type.shape {
            UserTypeShape::Composite(fields) => fields.iter().all(|field| self.admit(field.ty, cx)),
            _ => true,
        }
    }

    /// Learns an expression's types. False if only the session can evaluate it.
    pub fn admit_expr(&mut self, expr: &Expr, cx: &dyn Context) -> bool {
        let is_pure = |call: &Call| matches!(call.callee, Callee::Builtin(function) if function.volatility == Volatility::Immutable);
        !expr.any_expr(|part| {
            let is_self_contained = match &part.kind {
                ExprKind::Call(call)
                | ExprKind::Distinct(call)
                | ExprKind::NullIf(call)
                | ExprKind::Quantified(_, call) => is_pure(call),
                ExprKind::RowCompare(calls) => calls.iter().all(is_pure),
                // Casts between built-in types depend on nothing but the settings, which are copied.
                ExprKind::Cast(cast) => !matches!(cast.method, CastMethod::Domain),
                ExprKind::Subquery(_) | ExprKind::System(..) | ExprKind::WholeRow(_) => false,
                _ => true,
            };
            !is_self_contained || !self.admit(part.ty, cx)
        })
    }

    /// The same for all that [`WriteRules::complete`](crate::WriteRules::complete) evaluates or prints.
    pub fn admit_rules(&mut self, table: &Relation, host: &dyn Host) -> bool {
        let checks = host.catalog().constraints(table.oid).filter_map(|constraint| match &constraint.kind {
            ConstraintKind::Check(check) => Some(check),
            _ => None,
        });
        let generated = table.live_columns().filter_map(|(_, column)| column.generated_expr());
        table.live_columns().all(|(_, column)| self.admit(column.ty.base(), host))
            && checks.chain(generated).all(|expr| self.admit_expr(expr, host))
    }
}

impl Context for DetachedContext {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn transaction_time(&self) -> i64 {
        self.transaction_time
    }

    fn statement_time(&self) -> i64 {
        self.statement_time
    }

    fn user_type(&self, oid: Oid) -> Option<Arc<UserType>> {
        self.user_types.get(&oid).cloned()
    }
}
