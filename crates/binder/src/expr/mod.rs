//! Expressions.

mod aggregate;
mod array;
mod call;
mod column;
mod conditional;
mod name;
mod operator;
mod row;
mod subquery;
mod window;

use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Expr, ExprKind, Position, Test};
use spatedb_types::{CastContext, Kind, Type, Value, read_text};

use crate::binder::Binder;
use crate::clause::Clause;
use crate::coerce::cannot_cast;
use crate::{bind_collation, bind_type};
pub(crate) use aggregate::find_column;
pub(crate) use array::leading_subscripts;
pub(crate) use call::{actual_outputs, signature};
pub use name::column_name;
pub(crate) use operator::Operator;
pub(crate) use row::optional_row;
pub(crate) use subquery::subquery_expr;

impl Binder<'_> {
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        use ast::ExprKind as Ast;
        spatedb_memory::check()?;
        let at = expr.at;
        match &expr.kind {
            Ast::Literal(literal) => self.literal(literal, at),
            Ast::Param(number) => self.parameter(*number, at),
            Ast::Column(names) => self.column(names, at),
            Ast::Star(qualifiers) => self.star_as_row(qualifiers, at),
            Ast::Default => Err(error!(SYNTAX_ERROR, "DEFAULT is not allowed in this context").at(at)),
            Ast::Indirection { base, path } => self.indirection(base, path),
            Ast::Operator { op, left, right } => self.operator_expr(op, left.as_deref(), right, at),
            Ast::And(terms) => self.connective(terms, "AND", ExprKind::And),
            Ast::Or(terms) => self.connective(terms, "OR", ExprKind::Or),
            Ast::Not(operand) => self.condition(operand, "NOT").and_then(|operand| self.not(operand, at)),
            Ast::Is { operand, test, negated } => self.test(operand, *test, *negated),
            Ast::IsDistinct { left, right, negated } => self.is_distinct(left, right, *negated, at),
            Ast::Between { operand, low, high, negated, symmetric } => {
                self.between([operand, low, high], *negated, *symmetric, at)
            }
            Ast::InList { operand, list, negated } => self.in_list(operand, list, *negated, at),
            Ast::QuantifiedArray { left, op, quantifier, array } => {
                self.quantified_array(left, op, *quantifier, array, at)
            }
            Ast::QuantifiedQuery { left, op, quantifier, query } => {
                self.quantified_query(left, op, *quantifier, query, at)
            }
            Ast::Exists(query) => self.exists(query, at),
            Ast::Subquery(query) => self.scalar_subquery(query, at),
            Ast::ArrayQuery(query) => self.array_subquery(query, at),
            Ast::Array(items) => self.array(items, None, at),
            Ast::Row { fields, .. } => self.row(fields, at),
            Ast::Cast { operand, type_name } => self.explicit_cast(operand, type_name, expr),
            Ast::Collate { operand, collation } => self.collate(operand, collation, at),
            Ast::Case { operand, branches, otherwise } => {
                self.case(operand.as_deref(), branches, otherwise.as_deref(), at)
            }
            Ast::Call(call) => self.call(call, at),
            Ast::Coalesce(items) => self.coalesce(items, at),
            Ast::NullIf(left, right) => self.null_if(left, right, at),
            Ast::Greatest(items) => self.extreme(items, "GREATEST", ExprKind::Greatest, at),
            Ast::Least(items) => self.extreme(items, "LEAST", ExprKind::Least, at),
            Ast::Grouping(args) => self.grouping_call(args, at),
            Ast::MergeAction => self.merge_action(at),
            Ast::SqlValue(value) => self.sql_value(*value, at),
            Ast::CurrentOf(_) => Err(Error::internal("CURRENT OF is not the whole filter of a write")),
        }
    }

    pub fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// Binds the boolean argument of a construct.
    pub fn condition(&mut self, expr: &ast::Expr, construct: &str) -> Result<Expr> {
        let set_calls = self.level().set_calls.len();
        let bound = self.expr(expr)?;
        let bound = self.coerce_argument(bound, Type::BOOL, construct)?;
        if self.level().set_calls.len() > set_calls {
            return Err(error!(DATATYPE_MISMATCH, "argument of {construct} must not return a set").at(expr.start()));
        }
        Ok(bound)
    }

    /// Binds a clause that is a condition, if it is there.
    pub fn filter(&mut self, expr: Option<&ast::Expr>, clause: Clause, construct: &str) -> Result<Option<Expr>> {
        expr.map(|expr| self.in_clause(clause, |this| this.condition(expr, construct))).transpose()
    }

    fn literal(&self, literal: &ast::Literal, at: usize) -> Result<Expr> {
        let (value, ty) = match literal {
            ast::Literal::Null => (Value::Null, Type::UNKNOWN),
            ast::Literal::Bool(value) => (Value::Bool(*value), Type::BOOL),
            ast::Literal::Integer(value) => {
                (Value::Int(*value), if i32::try_from(*value).is_ok() { Type::INT4 } else { Type::INT8 })
            }
            ast::Literal::Number(text) => {
                (read_text(text, Type::NUMERIC, &*self.resolver).map_err(|error| error.at(at))?, Type::NUMERIC)
            }
            ast::Literal::String(text) => (Value::text(text), Type::UNKNOWN),
            ast::Literal::Bits(_) => return Err(Error::unsupported("type bit").at(at)),
        };
        Ok(Expr { at: Position::new(at), ..Expr::constant(value, ty) })
    }

    fn connective(&mut self, terms: &[ast::Expr], name: &str, join: fn(Vec<Expr>) -> ExprKind) -> Result<Expr> {
        let terms = terms.iter().map(|term| self.condition(term, name)).collect::<Result<_>>()?;
        self.predicate(join(terms))
    }

    fn predicate(&self, kind: ExprKind) -> Result<Expr> {
        self.node(kind, Type::BOOL, Position::NONE)
    }

    fn not(&self, operand: Expr, at: usize) -> Result<Expr> {
        self.node(ExprKind::Not(Box::new(operand)), Type::BOOL, Position::new(at))
    }

    fn test(&mut self, operand: &ast::Expr, test: ast::IsTest, negated: bool) -> Result<Expr> {
        let (name, tests) = match test {
            ast::IsTest::Null => {
                let operand = self.expr(operand)?;
                let is_row = matches!(operand.ty.kind(), Kind::Composite | Kind::Record);
                let tests = if is_row { [Test::RowNull, Test::RowNotNull] } else { [Test::Null, Test::NotNull] };
                return self.predicate(ExprKind::Is(Box::new(operand), tests[usize::from(negated)]));
            }
            ast::IsTest::True => ("TRUE", [Test::True, Test::NotTrue]),
            ast::IsTest::False => ("FALSE", [Test::False, Test::NotFalse]),
            ast::IsTest::Unknown => ("UNKNOWN", [Test::Unknown, Test::NotUnknown]),
        };
        let operand = self.condition(operand, &format!("IS {}{name}", if negated { "NOT " } else { "" }))?;
        self.predicate(ExprKind::Is(Box::new(operand), tests[usize::from(negated)]))
    }

    fn explicit_cast(&mut self, operand: &ast::Expr, type_name: &ast::TypeName, whole: &ast::Expr) -> Result<Expr> {
        let to = bind_type(self.resolver, type_name)?;
        let mut operand = match &operand.kind {
            ast::ExprKind::Array(items) if to.is_array() => self.array(items, Some(to.base()), operand.at)?,
            _ => self.expr(operand)?,
        };
        // A string that cannot be read is pointed at. Any other failure is the cast's.
        if operand.ty != Type::UNKNOWN {
            operand.at = Position::new(whole.at);
        }
        let cast = self.cast_or(operand, to, CastContext::Explicit, cannot_cast)?;
        Ok(Expr { at: Position::new(whole.start()), ..cast })
    }

    fn collate(&mut self, operand: &ast::Expr, name: &ast::QualifiedName, at: usize) -> Result<Expr> {
        let mut operand = self.expr(operand)?;
        self.resolve_unknown(&mut operand)?;
        let collation = bind_collation(self.resolver, operand.ty, Some(&ast::QualifiedName { at, ..name.clone() }))?;
        Ok(Expr { ty: operand.ty, collation, at: Position::new(at), kind: ExprKind::Collate(Box::new(operand)) })
    }

    fn merge_action(&self, at: usize) -> Result<Expr> {
        if !self.levels.iter().any(|level| level.clause == Clause::MergeReturning) {
            let message = "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command";
            return Err(error!(SYNTAX_ERROR, "{message}").at(at));
        }
        Ok(self.leaf(ExprKind::MergeAction, Type::TEXT, Position::new(at)))
    }
}

/// Whether two expressions are the same but for the ids within their subqueries.
pub(crate) fn same(left: &Expr, right: &Expr) -> bool {
    if left == right {
        return true;
    }
    if left.ty != right.ty || std::mem::discriminant(&left.kind) != std::mem::discriminant(&right.kind) {
        return false;
    }
    let from = left.defined_sources();
    if from.is_empty() {
        return false;
    }
    let ids: std::collections::BTreeMap<_, _> = from.into_iter().zip(right.defined_sources()).collect();
    let mut left = left.clone();
    left.renumber(|id| ids.get(&id).copied().unwrap_or(id));
    left == *right
}
