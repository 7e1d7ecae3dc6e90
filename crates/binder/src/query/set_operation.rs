//! `UNION`, `INTERSECT` and `EXCEPT`.

use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Body, Expr, OutputColumn, Position, Query, SetOperation, SetOperator, SourceId};
use spatedb_types::Type;

use super::{Unknowns, locking};
use crate::binder::{Binder, Near};
use crate::collate::Collations;

impl Binder<'_> {
    /// If this is the query of a `WITH RECURSIVE` item, `cte` is that item, and the last input may read it.
    pub(super) fn set_operation(
        &mut self,
        op: ast::SetOperator,
        all: bool,
        inputs: &[ast::Query],
        cte: Option<SourceId>,
    ) -> Result<Query> {
        let mut result: Option<Query> = None;
        for (input, number) in inputs.iter().zip(1..) {
            self.charge_link()?;
            if let Some(clause) = input.locking.first() {
                return Err(locking::not_allowed(clause.strength, "UNION/INTERSECT/EXCEPT"));
            }
            if let Some((cte, left)) = cte.zip(result.as_ref()).filter(|_| number == inputs.len()) {
                self.begin_recursive_term(cte, left)?;
            }
            let right = self.query(input, Unknowns::Kept)?;
            result = Some(match result {
                Some(left) => self.combine(op, all, left, right)?,
                None => right,
            });
        }
        result.ok_or_else(|| Error::internal("a set operation has no inputs"))
    }

    fn combine(&mut self, op: ast::SetOperator, all: bool, left: Query, right: Query) -> Result<Query> {
        let (operator, name) = match op {
            ast::SetOperator::Union => (SetOperator::Union, "UNION"),
            ast::SetOperator::Intersect => (SetOperator::Intersect, "INTERSECT"),
            ast::SetOperator::Except => (SetOperator::Except, "EXCEPT"),
        };
        if left.columns.len() != right.columns.len() {
            return Err(error!(SYNTAX_ERROR, "each {name} query must have the same number of columns")
                .near(position(&right, 0)));
        }
        let mut types = Vec::new();
        for index in 0..left.columns.len() {
            let ty =
                self.common_type(&[&left, &right].map(|side| (side.columns[index].ty, position(side, index))), name)?;
            if operator != SetOperator::Union || !all {
                self.require_type_equality(ty).map_err(|error| error.near(position(&left, index)))?;
            }
            types.push(ty);
        }
        let convert = |this: &mut Self, index: usize, output| this.coerce_to_common(output, types[index], name);
        let (left, right) =
            (self.convert_outputs(left, &types, convert)?, self.convert_outputs(right, &types, convert)?);
        let sides = left.columns.iter().zip(&right.columns).zip(&types);
        let columns = sides.map(|((left, right), &ty)| self.combined_column(left, right, ty)).collect::<Result<_>>()?;
        Ok(Query::new(Body::SetOperation(Box::new(SetOperation { operator, all, left, right })), columns))
    }

    fn combined_column(&self, left: &OutputColumn, right: &OutputColumn, ty: Type) -> Result<OutputColumn> {
        let sides = [left, right].map(|side| Expr { collation: side.collation, ..Expr::null(ty) });
        let collation = self.result_collation(ty, &Collations::of(&sides)?);
        Ok(OutputColumn { name: left.name.clone(), ty, collation, origin: None })
    }
}

/// Where a column of the query is written.
pub(super) fn position(mut query: &Query, index: usize) -> Position {
    loop {
        match &query.body {
            Body::Select(select) => return select.outputs.get(index).map(|output| output.at).unwrap_or_default(),
            Body::SetOperation(operation) => query = &operation.left,
            Body::Values(_) | Body::Modify(_) => return Position::NONE,
        }
    }
}
