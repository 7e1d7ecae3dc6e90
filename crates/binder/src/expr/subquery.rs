//! Subqueries within expressions.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Expr, ExprKind, Position, Query, SourceId, Subquery, SubqueryKind};
use spatedb_types::Type;

use super::operator::{Operator, quantifier};
use crate::binder::{Binder, Near};
use crate::query::{Unknowns, output_columns};

impl Binder<'_> {
    pub fn subquery(&mut self, query: &ast::Query, at: usize) -> Result<Query> {
        self.level().clause.check_subquery(at)?;
        self.query(query, Unknowns::AsText)
    }

    pub(super) fn exists(&mut self, query: &ast::Query, at: usize) -> Result<Expr> {
        let query = self.subquery(query, at)?;
        Ok(subquery_expr(SubqueryKind::Exists, query, Type::BOOL, Position::new(at)))
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query, at: usize) -> Result<Expr> {
        let query = self.single_column(query, at)?;
        let ty = query.columns[0].ty;
        Ok(subquery_expr(SubqueryKind::Scalar, query, ty, Position::new(at)))
    }

    pub(super) fn array_subquery(&mut self, query: &ast::Query, at: usize) -> Result<Expr> {
        let query = self.single_column(query, at)?;
        let column = query.columns[0].ty;
        let ty = if column.is_slice() { column } else { self.array_of(column)? };
        Ok(subquery_expr(SubqueryKind::Array, query, ty, Position::new(at)))
    }

    fn single_column(&mut self, query: &ast::Query, at: usize) -> Result<Query> {
        let query = self.subquery(query, at)?;
        if query.columns.len() != 1 {
            return Err(error!(SYNTAX_ERROR, "subquery must return only one column").at(at));
        }
        Ok(query)
    }

    pub(super) fn quantified_query(
        &mut self,
        left: &ast::Expr,
        name: &ast::QualifiedName,
        how_many: ast::Quantifier,
        query: &ast::Query,
        at: usize,
    ) -> Result<Expr> {
        let query = self.subquery(query, at)?;
        let (left, row) = (self.expr(left)?, self.new_source());
        let start = left.at;
        let test = self.compare_with_columns(self.named_operator(name, at)?, left, row, &query)?;
        Ok(subquery_expr(
            SubqueryKind::Quantified { quantifier: quantifier(how_many), row, test },
            query,
            Type::BOOL,
            start,
        ))
    }

    /// `(a, b) op (query)`, as `(SELECT (a, b) op (x, y) FROM (query) AS _(x, y))`.
    pub(super) fn compare_with_subquery(&mut self, operator: Operator, left: Expr, query: &ast::Query) -> Result<Expr> {
        let (query, row, start) =
            (self.subquery(query, operator.at.offset().unwrap_or(0))?, self.new_source(), left.at);
        let test = self.compare_with_columns(operator, left, row, &query)?;
        let query = crate::query::select_from(row, query, vec![("?column?".to_owned(), test)]);
        Ok(subquery_expr(SubqueryKind::Scalar, query, Type::BOOL, start))
    }

    fn compare_with_columns(&mut self, operator: Operator, left: Expr, row: SourceId, query: &Query) -> Result<Expr> {
        let left = match left.kind {
            ExprKind::Row { fields, .. } => fields,
            _ => vec![left],
        };
        if left.len() != query.columns.len() {
            let amount = if left.len() < query.columns.len() { "many" } else { "few" };
            return Err(error!(SYNTAX_ERROR, "subquery has too {amount} columns").near(operator.at));
        }
        self.compare_rows(operator, left, output_columns(row, query))
    }
}

pub(crate) fn subquery_expr(kind: SubqueryKind, query: Query, ty: Type, at: Position) -> Expr {
    let collation = query.columns.first().filter(|_| ty.is_collatable()).map_or(0, |column| column.collation);
    Expr { kind: ExprKind::Subquery(Box::new(Subquery { kind, query })), ty, collation, at }
}
