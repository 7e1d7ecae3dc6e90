//! Expressions as `EXPLAIN` and error details show them: for reading, not for parsing again.

use spatedb_catalog::Relation;
use spatedb_parser::{quote_ident, quote_literal};
use spatedb_query::{Call, Callee, CastMethod, Expr, ExprKind, Indexes, Quantifier, Syntax, Test};
use spatedb_types::{Kind, Value, to_text};

use crate::Host;

pub(super) struct Printer<'a> {
    pub host: &'a dyn Host,
    /// Prints a column or a system column.
    pub column: &'a dyn Fn(&Expr) -> String,
}

/// An index key, over its table.
pub(crate) fn standalone_text(expr: &Expr, table: &Relation, host: &dyn Host) -> String {
    let column = |expr: &Expr| match expr.kind {
        ExprKind::Column(column) => quote_ident(&table.columns[usize::from(column.index)].name).to_string(),
        _ => table.name.clone(),
    };
    Printer { host, column: &column }.expr(expr)
}

impl Printer<'_> {
    pub fn list<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, separator: &str) -> String {
        exprs.into_iter().map(|expr| self.expr(expr)).collect::<Vec<_>>().join(separator)
    }

    pub fn expr(&self, expr: &Expr) -> String {
        let type_name = || self.host.catalog().type_name(expr.ty);
        match &expr.kind {
            ExprKind::Const(Value::Null) => format!("NULL::{}", type_name()),
            ExprKind::Const(Value::Bool(truth)) => truth.to_string(),
            ExprKind::Const(Value::Int(number @ 0..)) if expr.ty.kind() == Kind::Int4 => number.to_string(),
            ExprKind::Const(value) => {
                format!("{}::{}", quote_literal(&to_text(value, expr.ty, self.host).unwrap_or_default()), type_name())
            }
            ExprKind::Param(index) => format!("${}", index + 1),
            ExprKind::Column(_) | ExprKind::System(..) | ExprKind::WholeRow(_) => (self.column)(expr),
            ExprKind::Call(call) => self.call(call),
            ExprKind::Cast(cast) if cast.method == CastMethod::Modifier && !cast.explicit => self.expr(&cast.arg),
            ExprKind::Cast(cast) => format!("{}::{}", self.expr(&cast.arg), type_name()),
            ExprKind::Collate(arg) => self.expr(arg),
            ExprKind::And(terms) => format!("({})", self.list(terms, " AND ")),
            ExprKind::Or(terms) => format!("({})", self.list(terms, " OR ")),
            ExprKind::Not(arg) => format!("(NOT {})", self.expr(arg)),
            ExprKind::Is(arg, test) => format!("({} IS {})", self.expr(arg), test_text(*test)),
            ExprKind::Distinct(call) => format!("({})", self.list(&call.args, " IS DISTINCT FROM ")),
            ExprKind::NullIf(call) => format!("NULLIF({})", self.list(&call.args, ", ")),
            ExprKind::Quantified(quantifier, call) => {
                let word = if *quantifier == Quantifier::Any { "ANY" } else { "ALL" };
                format!("({}))", self.list(&call.args, &format!(" {} {word} (", self.operator(call))))
            }
            ExprKind::RowCompare(calls) => {
                let side = |side| self.list(calls.iter().filter_map(|call| call.args.get(side)), ", ");
                format!("(ROW({}) {} ROW({}))", side(0), calls.first().map_or("", |call| self.operator(call)), side(1))
            }
            ExprKind::Case(case) => {
                let operand = case.operand.iter().map(|operand| format!(" {}", self.expr(operand)));
                let arms =
                    case.arms.iter().map(|(when, then)| format!(" WHEN {} THEN {}", self.expr(when), self.expr(then)));
                format!("CASE{} ELSE {} END", operand.chain(arms).collect::<String>(), self.expr(&case.otherwise))
            }
            ExprKind::Coalesce(items) => format!("COALESCE({})", self.list(items, ", ")),
            ExprKind::Greatest(items) => format!("GREATEST({})", self.list(items, ", ")),
            ExprKind::Least(items) => format!("LEAST({})", self.list(items, ", ")),
            ExprKind::Array { items, .. } => format!("ARRAY[{}]", self.list(items, ", ")),
            ExprKind::Row { fields, .. } => format!("ROW({})", self.list(fields, ", ")),
            ExprKind::Field(row, position) => format!("({}).f{}", self.expr(row), position + 1),
            ExprKind::SetField { row, .. } => self.expr(row),
            ExprKind::Subscript(subscript) => {
                format!("{}[{}]", self.expr(&subscript.container), self.indexes(&subscript.indexes))
            }
            ExprKind::Operand => "VALUE".to_owned(),
            ExprKind::Subquery(_) => "(SubPlan)".to_owned(),
            ExprKind::Default => "DEFAULT".to_owned(),
            ExprKind::MergeAction => "MERGE_ACTION()".to_owned(),
        }
    }

    fn indexes(&self, indexes: &Indexes) -> String {
        match indexes {
            Indexes::Element(indexes) => self.list(indexes, "]["),
            Indexes::Slice(bounds) => {
                let slices =
                    bounds.iter().map(|(lower, upper)| format!("{}:{}", self.list(lower, ""), self.list(upper, "")));
                slices.collect::<Vec<_>>().join("][")
            }
        }
    }

    fn name<'c>(&'c self, call: &Call) -> &'c str {
        match call.callee {
            Callee::Builtin(function) => &function.get().name,
            Callee::User(oid) => self.host.catalog().function(oid).map_or("?", |function| &function.name),
        }
    }

    fn operator<'c>(&'c self, call: &'c Call) -> &'c str {
        match &call.syntax {
            Syntax::Operator(symbol) => symbol,
            _ => self.name(call),
        }
    }

    fn call(&self, call: &Call) -> String {
        match (&call.syntax, call.args.as_slice()) {
            (Syntax::Keyword(word), _) => word.clone(),
            (Syntax::Operator(symbol), [operand]) => format!("({symbol} {})", self.expr(operand)),
            (Syntax::Operator(symbol), operands) => format!("({})", self.list(operands, &format!(" {symbol} "))),
            (_, args) => format!("{}({})", self.name(call), self.list(args, ", ")),
        }
    }
}

fn test_text(test: Test) -> &'static str {
    match test {
        Test::Null | Test::RowNull => "NULL",
        Test::NotNull | Test::RowNotNull => "NOT NULL",
        Test::True => "TRUE",
        Test::NotTrue => "NOT TRUE",
        Test::False => "FALSE",
        Test::NotFalse => "NOT FALSE",
        Test::Unknown => "UNKNOWN",
        Test::NotUnknown => "NOT UNKNOWN",
    }
}
