//! Operators, and the constructs that are defined by them: row comparisons, `BETWEEN`, `IN`, `ANY` and `IS DISTINCT`.

use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Call, Callee, Expr, ExprKind, Position, Quantifier, Syntax, Test};
use spatedb_types::resolve::{self, Resolved, Unresolved};
use spatedb_types::{CastContext, FunctionId, Kind, Type};

use crate::binder::{Binder, Near};
use crate::lookup::{check_qualifiers, is_system};

/// An operator, and where errors about it point.
#[derive(Clone, Copy)]
pub(crate) struct Operator<'n> {
    pub symbol: &'n str,
    /// A schema other than `pg_catalog`, and therefore one with no operators.
    pub schema: Option<&'n str>,
    pub at: Position,
}

impl<'n> Operator<'n> {
    pub fn new(symbol: &'n str, at: usize) -> Self {
        Self { at: Position::new(at), ..Self::implied(symbol) }
    }

    /// One that does not appear in the text.
    pub fn implied(symbol: &'n str) -> Self {
        Self { symbol, schema: None, at: Position::NONE }
    }
}

pub(super) fn quantifier(quantifier: ast::Quantifier) -> Quantifier {
    match quantifier {
        ast::Quantifier::Any => Quantifier::Any,
        ast::Quantifier::All => Quantifier::All,
    }
}

impl Binder<'_> {
    pub(super) fn named_operator<'n>(&self, name: &'n ast::QualifiedName, at: usize) -> Result<Operator<'n>> {
        check_qualifiers(self.resolver, &self.catalog, name)?;
        Ok(Operator { schema: name.schema.as_deref().filter(|_| !is_system(name)), ..Operator::new(&name.name, at) })
    }

    pub(super) fn operator_expr(
        &mut self,
        name: &ast::QualifiedName,
        left: Option<&ast::Expr>,
        right: &ast::Expr,
        at: usize,
    ) -> Result<Expr> {
        let operator = self.named_operator(name, at)?;
        let Some(left) = left else {
            let operand = self.expr(right)?;
            return self.apply(operator, vec![operand]);
        };
        let bound = self.expr(left)?;
        match &right.kind {
            ast::ExprKind::Subquery(query) if is_row(left) => self.compare_with_subquery(operator, bound, query),
            _ if is_row(left) && is_row(right) => {
                self.expr(right).and_then(|right| self.compare(operator, bound, right))
            }
            _ => self.expr(right).and_then(|right| self.binary(operator, bound, right)),
        }
    }

    /// Applies an infix operator, field by field if both operands are row constructors.
    fn compare(&mut self, operator: Operator, left: Expr, right: Expr) -> Result<Expr> {
        match row_constructors(left, right) {
            Operands::Rows(left, right) => self.compare_rows(operator, left, right),
            Operands::Values([left, right]) => self.binary(operator, left, right),
        }
    }

    pub fn binary(&mut self, operator: Operator, left: Expr, right: Expr) -> Result<Expr> {
        self.apply(operator, vec![left, right])
    }

    fn apply(&mut self, operator: Operator, operands: Vec<Expr>) -> Result<Expr> {
        let (call, ty) = self.operator_call(operator, operands)?;
        self.node(ExprKind::Call(Box::new(call)), ty, operator.at)
    }

    fn operator_call(&mut self, operator: Operator, operands: Vec<Expr>) -> Result<(Call, Type)> {
        let types: Vec<_> = operands.iter().map(|operand| operand.ty).collect();
        let (function, resolved) = self.resolve_operator(operator, &types)?;
        let args = operands.into_iter().zip(resolved.types).map(|(operand, ty)| self.coerce(operand, ty));
        Ok((call(operator, function, args.collect::<Result<_>>()?), resolved.result.unmodified()))
    }

    /// A call to an operator that must yield a boolean.
    pub(super) fn comparison(&mut self, operator: Operator, left: Expr, right: Expr, complaint: &str) -> Result<Call> {
        match self.operator_call(operator, vec![left, right])? {
            (call, Type::BOOL) => Ok(call),
            _ => Err(error!(DATATYPE_MISMATCH, "{complaint}").near(operator.at)),
        }
    }

    fn resolve_operator(&self, operator: Operator, types: &[Type]) -> Result<(FunctionId, Resolved)> {
        let found = if operator.schema.is_some() {
            Err(Unresolved::NotFound)
        } else {
            resolve::operator(operator.symbol, types)
        };
        found.map_err(|failure| self.operator_error(operator, types, failure).near(operator.at))
    }

    fn operator_error(&self, operator: Operator, types: &[Type], failure: Unresolved) -> Error {
        let mut words: Vec<_> = types.iter().map(|&ty| self.type_name(ty)).collect();
        let schema = operator.schema.map(|schema| format!("{schema}.")).unwrap_or_default();
        words.insert(types.len() - 1, format!("{schema}{}", operator.symbol));
        let written = words.join(" ");
        match failure {
            Unresolved::NotFound => error!(UNDEFINED_FUNCTION, "operator does not exist: {written}").hint(match types {
                [_] => "No operator matches the given name and argument type. You might need to add an explicit type cast.",
                _ => "No operator matches the given name and argument types. You might need to add explicit type casts.",
            }),
            Unresolved::Ambiguous => error!(AMBIGUOUS_FUNCTION, "operator is not unique: {written}")
                .hint("Could not choose a best candidate operator. You might need to add explicit type casts."),
            Unresolved::Invalid(error) => error,
        }
    }

    pub(super) fn compare_rows(&mut self, operator: Operator, left: Vec<Expr>, right: Vec<Expr>) -> Result<Expr> {
        check_same_width(&left, &right, operator.at)?;
        if left.is_empty() {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot compare rows of zero length").near(operator.at));
        }
        let mut pairs = Vec::new();
        for (left, right) in left.into_iter().zip(right) {
            let pair = self.binary(operator, left, right)?;
            if pair.ty != Type::BOOL {
                let ty = self.type_name(pair.ty);
                let message = format!("row comparison operator must yield type boolean, not type {ty}");
                return Err(error!(DATATYPE_MISMATCH, "{message}").near(operator.at));
            }
            pairs.push(pair);
        }
        let kind = match operator.symbol {
            _ if pairs.len() == 1 => return Ok(pairs.remove(0)),
            "=" => ExprKind::And(pairs),
            "<>" => ExprKind::Or(pairs),
            "<" | "<=" | ">" | ">=" => {
                let call = |pair: Expr| if let ExprKind::Call(call) = pair.kind { Some(*call) } else { None };
                ExprKind::RowCompare(pairs.into_iter().filter_map(call).collect())
            }
            symbol => {
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "could not determine interpretation of row comparison operator {symbol}"
                )
                .hint("Row comparison operators must be associated with btree operator families.")
                .near(operator.at));
            }
        };
        self.predicate(kind)
    }

    pub(super) fn is_distinct(
        &mut self,
        left: &ast::Expr,
        right: &ast::Expr,
        negated: bool,
        at: usize,
    ) -> Result<Expr> {
        let is_null = |expr: &ast::Expr| matches!(expr.kind, ast::ExprKind::Literal(ast::Literal::Null));
        if is_null(left) || is_null(right) {
            let operand = self.expr(if is_null(right) { left } else { right })?;
            return self.predicate(ExprKind::Is(Box::new(operand), if negated { Test::Null } else { Test::NotNull }));
        }
        let distinct = match row_constructors(self.expr(left)?, self.expr(right)?) {
            Operands::Values([left, right]) => self.distinct_pair(left, right, at)?,
            Operands::Rows(left, right) => {
                check_same_width(&left, &right, Position::new(at))?;
                let pairs = left.into_iter().zip(right).map(|(left, right)| self.distinct_pair(left, right, at));
                let pairs = pairs.collect::<Result<_>>()?;
                self.any_of(pairs)?
            }
        };
        if negated { self.not(distinct, at) } else { Ok(distinct) }
    }

    fn distinct_pair(&mut self, left: Expr, right: Expr, at: usize) -> Result<Expr> {
        let complaint = "IS DISTINCT FROM requires = operator to yield boolean";
        let call = self.comparison(Operator::new("=", at), left, right, complaint)?;
        self.predicate(ExprKind::Distinct(Box::new(call)))
    }

    fn any_of(&self, mut terms: Vec<Expr>) -> Result<Expr> {
        match terms.len() {
            0 => Ok(Expr::boolean(false)),
            1 => Ok(terms.remove(0)),
            _ => self.predicate(ExprKind::Or(terms)),
        }
    }

    pub(super) fn between(
        &mut self,
        operands: [&ast::Expr; 3],
        negated: bool,
        symmetric: bool,
        at: usize,
    ) -> Result<Expr> {
        let operand = self.expr(operands[0])?;
        let mut bind = |bound| self.expr(bound).map(|value| (value, is_row(operands[0]) && is_row(bound)));
        let (low, high) = (bind(operands[1])?, bind(operands[2])?);
        let mut within = |low: &(Expr, bool), high: &(Expr, bool)| {
            let mut tests = Vec::new();
            for (symbol, (bound, by_fields)) in
                if negated { [("<", low), (">", high)] } else { [(">=", low), ("<=", high)] }
            {
                let (operand, bound) = (self.copy(&operand)?, self.copy(bound)?);
                let compare = if *by_fields { Self::compare } else { Self::binary };
                tests.push(compare(self, Operator::new(symbol, at), operand, bound)?);
            }
            self.predicate(if negated { ExprKind::Or(tests) } else { ExprKind::And(tests) })
        };
        if !symmetric {
            return within(&low, &high);
        }
        let both = vec![within(&low, &high)?, within(&high, &low)?];
        self.predicate(if negated { ExprKind::And(both) } else { ExprKind::Or(both) })
    }

    /// The items that do not depend on the row are gathered in an array, if they have a common type. The rest are
    /// compared one by one.
    pub(super) fn in_list(
        &mut self,
        operand: &ast::Expr,
        list: &[ast::Expr],
        negated: bool,
        at: usize,
    ) -> Result<Expr> {
        let operator = Operator::new(if negated { "<>" } else { "=" }, at);
        let operand = self.expr(operand)?;
        let mut items = self.exprs(list)?;
        let mut tests = Vec::new();
        let fixed = items.iter().filter(|item| !self.reads_row(item));
        if let Some((element, array)) = list_type(std::iter::once(&operand).chain(fixed).map(|item| item.ty).collect())
        {
            let fixed;
            (items, fixed) = items.into_iter().partition(|item| self.reads_row(item));
            let fixed = fixed.into_iter().map(|item| self.coerce(item, element)).collect::<Result<_>>()?;
            let array = self.node(ExprKind::Array { items: fixed, nested: false }, array, Position::NONE)?;
            let left = self.copy(&operand)?;
            tests.push(self.quantified(
                operator,
                if negated { Quantifier::All } else { Quantifier::Any },
                left,
                array,
            )?);
        }
        for item in items {
            let left = self.copy(&operand)?;
            let test = self.compare(operator, left, item)?;
            tests.push(self.coerce_argument(test, Type::BOOL, "IN")?);
        }
        if negated && tests.len() > 1 { self.predicate(ExprKind::And(tests)) } else { self.any_of(tests) }
    }

    /// Whether it refers to a column of the current query.
    fn reads_row(&self, expr: &Expr) -> bool {
        let is_local = |source| self.level_of(source) + 1 == self.levels.len() && self.entry_of(source).is_some();
        !matches!(expr.kind, ExprKind::Const(_) | ExprKind::Param(_)) && expr.free_sources().into_iter().any(is_local)
    }

    pub(super) fn quantified_array(
        &mut self,
        left: &ast::Expr,
        name: &ast::QualifiedName,
        how_many: ast::Quantifier,
        array: &ast::Expr,
        at: usize,
    ) -> Result<Expr> {
        let (left, array) = (self.expr(left)?, self.expr(array)?);
        self.quantified(self.named_operator(name, at)?, quantifier(how_many), left, array)
    }

    pub fn quantified(&mut self, operator: Operator, quantifier: Quantifier, left: Expr, array: Expr) -> Result<Expr> {
        let requires = |what: &str| error!(WRONG_OBJECT_TYPE, "op ANY/ALL (array) requires {what}").near(operator.at);
        let element = match array.ty {
            Type::UNKNOWN => Type::UNKNOWN,
            ty => ty.element().ok_or_else(|| requires("array on right side"))?,
        };
        let (function, resolved) = self.resolve_operator(operator, &[left.ty, element])?;
        if resolved.result != Type::BOOL {
            return Err(requires("operator to yield boolean"));
        }
        let left = self.coerce(left, resolved.types[0])?;
        let array_type = self.array_of(resolved.types[1]).map_err(|error| error.near(operator.at))?;
        let array = if element.is(resolved.types[1]) { array } else { self.coerce(array, array_type)? };
        let call = call(operator, function, vec![left, array]);
        self.node(ExprKind::Quantified(quantifier, Box::new(call)), Type::BOOL, operator.at)
    }
}

fn call(operator: Operator, function: FunctionId, args: Vec<Expr>) -> Call {
    let syntax = Syntax::Operator(operator.symbol.to_owned());
    Call { callee: Callee::Builtin(function), args, collation: 0, returns_set: false, syntax }
}

/// The element and array types for an `IN` list, given the types of the operand and the items.
fn list_type(types: Vec<Type>) -> Option<(Type, Type)> {
    let common = resolve::common_type(&types).ok()?.unmodified();
    let converts = |&ty: &Type| ty.is(common) || resolve::cast(ty, common, CastContext::Implicit).is_some();
    (types.len() > 2 && common.kind() != Kind::Record && types.iter().all(converts))
        .then_some((common, common.array()?))
}

/// Whether it is written as a row constructor. As in PostgreSQL, a cast to `record` hides one from an operator and from
/// `BETWEEN`, but not from `IN` or `IS DISTINCT FROM`.
fn is_row(expr: &ast::Expr) -> bool {
    matches!(expr.kind, ast::ExprKind::Row { .. })
}

enum Operands {
    Rows(Vec<Expr>, Vec<Expr>),
    Values([Expr; 2]),
}

fn row_constructors(mut left: Expr, mut right: Expr) -> Operands {
    let anonymous = left.ty == Type::RECORD && right.ty == Type::RECORD;
    match (&mut left.kind, &mut right.kind) {
        (ExprKind::Row { fields: left, .. }, ExprKind::Row { fields: right, .. }) if anonymous => {
            Operands::Rows(std::mem::take(left), std::mem::take(right))
        }
        _ => Operands::Values([left, right]),
    }
}

fn check_same_width(left: &[Expr], right: &[Expr], at: Position) -> Result<()> {
    if left.len() != right.len() {
        return Err(error!(SYNTAX_ERROR, "unequal number of entries in row expressions").near(at));
    }
    Ok(())
}
