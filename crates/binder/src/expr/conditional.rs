//! `CASE`, `COALESCE`, `NULLIF`, `GREATEST` and `LEAST`.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Case, Expr, ExprKind, Position};
use spatedb_types::Type;

use super::operator::Operator;
use crate::binder::Binder;

impl Binder<'_> {
    pub(super) fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseBranch],
        otherwise: Option<&ast::Expr>,
        at: usize,
    ) -> Result<Expr> {
        let set_calls = self.level().set_calls.len();
        let mut operand = operand.map(|operand| self.expr(operand)).transpose()?;
        operand.iter_mut().try_for_each(|operand| self.resolve_unknown(operand))?;
        let mut arms = Vec::new();
        for branch in branches {
            let condition = match &operand {
                Some(operand) => {
                    let left = Expr { collation: operand.collation, ..Expr::new(ExprKind::Operand, operand.ty) };
                    let right = self.expr(&branch.when)?;
                    let test = self.binary(Operator::new("=", branch.at), left, right)?;
                    self.coerce_argument(test, Type::BOOL, "CASE/WHEN")?
                }
                None => self.condition(&branch.when, "CASE/WHEN")?,
            };
            arms.push((condition, self.expr(&branch.then)?));
        }
        let mut otherwise = otherwise.map_or(Ok(Expr::null(Type::UNKNOWN)), |otherwise| self.expr(otherwise))?;
        // The ELSE result has the first say in the type.
        let results = std::iter::once(&mut otherwise).chain(arms.iter_mut().map(|(_, result)| result));
        let ty = self.unify(results, "CASE")?;
        self.refuse_set_calls(set_calls, "set-returning functions are not allowed in CASE")?;
        self.node(ExprKind::Case(Box::new(Case { operand, arms, otherwise })), ty, Position::new(at))
    }

    pub(super) fn coalesce(&mut self, items: &[ast::Expr], at: usize) -> Result<Expr> {
        let set_calls = self.level().set_calls.len();
        let mut items = self.exprs(items)?;
        let ty = self.unify(&mut items, "COALESCE")?;
        self.refuse_set_calls(set_calls, "set-returning functions are not allowed in COALESCE")?;
        self.node(ExprKind::Coalesce(items), ty, Position::new(at))
    }

    pub(super) fn null_if(&mut self, left: &ast::Expr, right: &ast::Expr, at: usize) -> Result<Expr> {
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        let call =
            self.comparison(Operator::new("=", at), left, right, "NULLIF requires = operator to yield boolean")?;
        let ty = call.args[0].ty;
        self.node(ExprKind::NullIf(Box::new(call)), ty, Position::new(at))
    }

    pub(super) fn extreme(
        &mut self,
        items: &[ast::Expr],
        name: &str,
        kind: fn(Vec<Expr>) -> ExprKind,
        at: usize,
    ) -> Result<Expr> {
        let mut items = self.exprs(items)?;
        let ty = self.unify(&mut items, name)?;
        if !ty.is_ordered() {
            return Err(error!(
                UNDEFINED_FUNCTION,
                "could not identify a comparison function for type {}",
                self.type_name(ty)
            ));
        }
        self.node(kind(items), ty, Position::new(at))
    }

    /// Fails if a set-returning call has been bound since there were `before` of them.
    pub(super) fn refuse_set_calls(&self, before: usize, message: &str) -> Result<()> {
        match self.level().set_calls[before..].last() {
            Some(&at) => Err(error!(FEATURE_NOT_SUPPORTED, "{message}")
                .hint("You might be able to move the set-returning function into a LATERAL FROM item.")
                .at(at)),
            None => Ok(()),
        }
    }
}
