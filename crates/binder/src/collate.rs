//! Building nodes, each with the collation and the position that its operands give it.

use spatedb_catalog::Catalog;
use spatedb_error::{Error, Result};
use spatedb_query::{Call, Callee, Expr, ExprKind, Oid, Position, collation};
use spatedb_types::{Kind, Type};

use crate::binder::{Binder, Near};

/// The collation that values of a type have when nothing says otherwise.
pub(crate) fn type_collation(catalog: &Catalog, ty: Type) -> Oid {
    if !ty.is_collatable() {
        return 0;
    }
    let scalar = if ty.is_domain() { ty } else { ty.element().unwrap_or(ty) };
    match scalar.is_domain().then(|| catalog.domain(scalar.oid())).flatten() {
        Some(domain) => domain.collation,
        None if scalar.kind() == Kind::Name => collation::C,
        None => collation::DEFAULT,
    }
}

/// The collation that a number of operands agree on.
#[derive(Default)]
pub(crate) struct Collations<'e> {
    winner: Option<&'e Expr>,
    conflict: bool,
}

impl<'e> Collations<'e> {
    /// A `COLLATE` clause beats a column's collation, which beats the default.
    pub fn add(&mut self, operand: &'e Expr) -> Result<()> {
        if !operand.ty.is_collatable() {
            return Ok(());
        }
        let winner = *self.winner.get_or_insert(operand);
        if winner.collation == operand.collation && !matches!(operand.kind, ExprKind::Collate(_)) {
            return Ok(());
        }
        match (is_explicit(winner), is_explicit(operand)) {
            (true, true) if winner.collation != operand.collation => {
                let [left, right] = [winner, operand].map(|expr| collation::name(expr.collation).unwrap_or_default());
                let message = format!("collation mismatch between explicit collations \"{left}\" and \"{right}\"");
                return Err(error!(COLLATION_MISMATCH, "{message}").near(operand.at));
            }
            (true, _) => {}
            (false, true) => *self = Self { winner: Some(operand), conflict: false },
            (false, false) if winner.collation == collation::DEFAULT => self.winner = Some(operand),
            (false, false) => self.conflict |= operand.collation != collation::DEFAULT,
        }
        Ok(())
    }

    pub fn of(operands: impl IntoIterator<Item = &'e Expr>) -> Result<Self> {
        let mut collations = Self::default();
        operands.into_iter().try_for_each(|operand| collations.add(operand))?;
        Ok(collations)
    }

    /// None if no operand has a collation, and zero if they conflict.
    pub fn agreed(&self) -> Option<Oid> {
        self.winner.map(|winner| if self.conflict { 0 } else { winner.collation })
    }
}

fn needs_collation(call: &Call) -> bool {
    let is_pattern = |symbol: &str| symbol.contains('~');
    matches!(call.callee, Callee::Builtin(function) if function.comparison.is_some() != function.operator.is_some_and(is_pattern))
}

fn indeterminate() -> Error {
    error!(INDETERMINATE_COLLATION, "could not determine which collation to use for string comparison")
        .hint("Use the COLLATE clause to set the collation explicitly.")
}

/// Whether the expression's collation comes from a `COLLATE` clause.
fn is_explicit(expr: &Expr) -> bool {
    let mut explicit = matches!(expr.kind, ExprKind::Collate(_));
    expr.for_each_child(|child| explicit = explicit || (child.ty.is_collatable() && is_explicit(child)));
    explicit
}

impl Binder<'_> {
    /// An expression with no operands.
    pub fn leaf(&self, kind: ExprKind, ty: Type, at: Position) -> Expr {
        Expr { kind, ty, collation: type_collation(&self.catalog, ty), at }
    }

    /// An expression with operands. Its position is the leftmost of theirs and `at`.
    pub fn node(&self, kind: ExprKind, ty: Type, at: Position) -> Result<Expr> {
        let mut expr = self.leaf(kind, ty, at);
        let (mut start, mut collations, mut outcome) = (at.offset(), Collations::default(), Ok(()));
        let ignored = match &expr.kind {
            ExprKind::Case(case) => case.operand.as_ref(),
            _ => None,
        };
        let independent = matches!(expr.kind, ExprKind::Row { .. } | ExprKind::RowCompare(_));
        expr.for_each_child(|child| {
            let leftmost = if let ExprKind::Collate(operand) = &child.kind { operand.at } else { child.at };
            start = start.into_iter().chain(leftmost.offset()).min();
            if outcome.is_ok() && !independent && !ignored.is_some_and(|ignored| std::ptr::eq(ignored, child)) {
                outcome = collations.add(child);
            }
        });
        outcome?;
        let (agreed, mut is_conflict) = (collations.agreed(), collations.conflict);
        expr.for_each_child(|child| is_conflict &= child.collation != 0 || !child.ty.is_collatable());
        if let ExprKind::Call(call)
        | ExprKind::Distinct(call)
        | ExprKind::NullIf(call)
        | ExprKind::Quantified(_, call) = &mut expr.kind
        {
            call.collation = agreed.unwrap_or(0);
            if is_conflict && needs_collation(call) {
                return Err(indeterminate());
            }
        }
        let own_collation = ty.is_domain() && expr.collation != collation::DEFAULT;
        if let Some(agreed) = agreed.filter(|_| ty.is_collatable() && !own_collation) {
            expr.collation = agreed;
        }
        expr.at = start.map_or(Position::NONE, Position::new);
        Ok(expr)
    }

    /// The collation of a result of type `ty` that is computed from these operands.
    pub fn result_collation(&self, ty: Type, operands: &Collations) -> Oid {
        operands.agreed().filter(|_| ty.is_collatable()).unwrap_or_else(|| type_collation(&self.catalog, ty))
    }
}
