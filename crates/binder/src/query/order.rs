//! `ORDER BY`, `DISTINCT`, `LIMIT` and `OFFSET`.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Distinct, Expr, ExprKind, Query, SortExpr, SortKey};
use spatedb_types::Type;

use super::Targets;
use crate::binder::{Binder, Near};
use crate::clause::Clause;
use crate::expr::{Operator, find_column, same};

impl Binder<'_> {
    pub(super) fn order_by(&mut self, items: &[ast::OrderItem], targets: &mut Targets) -> Result<Vec<SortKey>> {
        let mut keys: Vec<SortKey> = Vec::new();
        for item in items {
            let output = self.output_for(&item.expr, targets, "ORDER BY")?;
            let SortExpr { expr, descending, nulls_first } = self.sort_expr(targets.exprs[output].take(), item)?;
            targets.exprs[output] = expr;
            if keys.iter().all(|key| key.output != output) {
                keys.push(SortKey { output, descending, nulls_first });
            }
        }
        Ok(keys)
    }

    pub fn sort_expr(&mut self, mut expr: Expr, item: &ast::OrderItem) -> Result<SortExpr> {
        self.resolve_unknown(&mut expr)?;
        let descending = match &item.using {
            Some(operator) => self.is_descending(operator, expr.ty)?,
            None => item.direction == Some(ast::Direction::Descending),
        };
        if !expr.ty.is_ordered() {
            return Err(error!(
                UNDEFINED_FUNCTION,
                "could not identify an ordering operator for type {}",
                self.type_name(expr.ty)
            )
            .hint("Use an explicit ordering operator or modify the query.")
            .at(item.expr.start()));
        }
        let nulls_first = item.nulls.map_or(descending, |nulls| nulls == ast::NullsOrder::First);
        Ok(SortExpr { expr, descending, nulls_first })
    }

    /// `USING operator`
    fn is_descending(&mut self, operator: &ast::QualifiedName, ty: Type) -> Result<bool> {
        self.binary(Operator::new(&operator.name, operator.at), Expr::null(ty), Expr::null(ty))?;
        match operator.name.as_str() {
            "<" => Ok(false),
            ">" => Ok(true),
            name => Err(error!(WRONG_OBJECT_TYPE, "operator {name} is not a valid ordering operator")
                .hint("Ordering operators must be \"<\" or \">\" members of btree operator families.")
                .at(operator.at)),
        }
    }

    /// Checks that values of the expression can be grouped.
    pub fn require_equality(&mut self, expr: &mut Expr) -> Result<()> {
        self.resolve_unknown(expr)?;
        self.require_type_equality(expr.ty).map_err(|error| error.near(expr.at))
    }

    pub(super) fn require_type_equality(&self, ty: Type) -> Result<()> {
        if !ty.has_equality() {
            return Err(error!(
                UNDEFINED_FUNCTION,
                "could not identify an equality operator for type {}",
                self.type_name(ty)
            ));
        }
        Ok(())
    }

    /// The output that an item of `ORDER BY` or `DISTINCT ON` means, added if there is none.
    fn output_for(&mut self, item: &ast::Expr, targets: &mut Targets, construct: &str) -> Result<usize> {
        if let Some(output) = self.named_output(item, targets, construct)? {
            return Ok(output);
        }
        let expr = self.expr(item)?;
        Ok(targets.exprs.iter().position(|output| same(output, &expr)).unwrap_or_else(|| {
            targets.exprs.push(expr);
            targets.exprs.len() - 1
        }))
    }

    /// The output that an item gives the name or the number of.
    pub(super) fn named_output(&self, item: &ast::Expr, targets: &Targets, construct: &str) -> Result<Option<usize>> {
        match &item.kind {
            ast::ExprKind::Column(names) if names.len() == 1 => {
                let name = &names[0];
                let mut matches = (0..targets.names.len()).filter(|&output| targets.names[output] == *name);
                let Some(first) = matches.next() else { return Ok(None) };
                if matches.any(|other| !same(&targets.exprs[other], &targets.exprs[first])) {
                    return Err(error!(AMBIGUOUS_COLUMN, "{construct} \"{name}\" is ambiguous").at(item.at));
                }
                Ok(Some(first))
            }
            ast::ExprKind::Literal(ast::Literal::Integer(number)) if i32::try_from(*number).is_ok() => {
                match usize::try_from(*number - 1) {
                    Ok(output) if output < targets.names.len() => Ok(Some(output)),
                    _ => Err(error!(INVALID_COLUMN_REFERENCE, "{construct} position {number} is not in select list")
                        .at(item.at)),
                }
            }
            ast::ExprKind::Literal(_) => Err(error!(SYNTAX_ERROR, "non-integer constant in {construct}").at(item.at)),
            ast::ExprKind::Param(_) => self.parameters.refuse_lifted().map(|()| None),
            _ => Ok(None),
        }
    }

    pub(super) fn distinct(
        &mut self,
        distinct: Option<&ast::Distinct>,
        order_by: &[SortKey],
        targets: &mut Targets,
    ) -> Result<Distinct> {
        match distinct {
            None => Ok(Distinct::No),
            Some(ast::Distinct::On(items)) => self.distinct_on(items, order_by, targets),
            Some(ast::Distinct::Rows) => {
                if let Some(extra) = targets.exprs.get(targets.names.len()) {
                    let message = "for SELECT DISTINCT, ORDER BY expressions must appear in select list";
                    return Err(error!(INVALID_COLUMN_REFERENCE, "{message}").near(extra.at));
                }
                if targets.exprs.is_empty() {
                    return Err(error!(SYNTAX_ERROR, "SELECT DISTINCT must have at least one column"));
                }
                targets.exprs.iter_mut().try_for_each(|output| self.require_equality(output))?;
                Ok(Distinct::All)
            }
        }
    }

    fn distinct_on(&mut self, items: &[ast::Expr], order_by: &[SortKey], targets: &mut Targets) -> Result<Distinct> {
        let written =
            items.iter().map(|item| self.output_for(item, targets, "DISTINCT ON")).collect::<Result<Vec<_>>>()?;
        let mut outputs: Vec<_> =
            order_by.iter().map(|key| key.output).take_while(|output| written.contains(output)).collect();
        let sorts_by_others = outputs.len() < order_by.len();
        for (output, item) in written.into_iter().zip(items) {
            if outputs.contains(&output) {
                continue;
            }
            if sorts_by_others {
                let message = "SELECT DISTINCT ON expressions must match initial ORDER BY expressions";
                return Err(error!(INVALID_COLUMN_REFERENCE, "{message}").at(item.start()));
            }
            self.require_equality(&mut targets.exprs[output])?;
            outputs.push(output);
        }
        Ok(Distinct::On(outputs))
    }

    pub(super) fn limit(&mut self, query: &ast::Query, bound: &mut Query) -> Result<()> {
        bound.offset =
            query.offset.as_ref().map(|count| self.row_count(count, Clause::Offset, "OFFSET")).transpose()?;
        bound.limit = query.limit.as_ref().map(|count| self.row_count(count, Clause::Limit, "LIMIT")).transpose()?;
        bound.with_ties = query.with_ties;
        if query.with_ties
            && matches!(&query.limit, Some(ast::Expr { kind: ast::ExprKind::Literal(ast::Literal::Null), .. }))
        {
            return Err(error!(
                INVALID_ROW_COUNT_IN_LIMIT_CLAUSE,
                "row count cannot be null in FETCH FIRST ... WITH TIES clause"
            ));
        }
        Ok(())
    }

    pub fn row_count(&mut self, count: &ast::Expr, clause: Clause, construct: &str) -> Result<Expr> {
        let count = self.in_clause(clause, |this| this.expr(count))?;
        let count = self.coerce_argument(count, Type::INT8, construct)?;
        self.refuse_variables(&count, construct)?;
        Ok(count)
    }

    pub fn refuse_variables(&self, expr: &Expr, construct: &str) -> Result<()> {
        if matches!(expr.kind, ExprKind::Const(_)) {
            return Ok(());
        }
        let mut sources = self.level().entries.iter().filter_map(|entry| entry.source);
        match sources.find_map(|source| find_column(&[expr], source)) {
            Some(at) => {
                Err(error!(INVALID_COLUMN_REFERENCE, "argument of {construct} must not contain variables").near(at))
            }
            None => Ok(()),
        }
    }
}
