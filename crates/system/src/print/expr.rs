//! Expressions other than calls.

use spatedb_query::{
    Call, Case, Cast, CastMethod, ColumnRef, ExprKind, Indexes, Quantifier, Subquery, SubqueryKind, Subscript, Syntax,
    Test, collation,
};
use spatedb_types::{Kind, Type, Value, to_text};

use super::Labels;
use super::named_row::join_row;
use super::*;

/// What an operand is an operand of, which decides whether it needs parentheses.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parent {
    /// `+` and `-` have level 1, and `*`, `/` and `%` level 2.
    Arithmetic {
        level: u8,
        on_left: bool,
    },
    And,
    Or,
    Not,
    Other,
}

pub(super) fn symbol(call: &Call) -> Option<&str> {
    match &call.syntax {
        Syntax::Operator(symbol) => Some(symbol),
        _ => None,
    }
}

pub(super) fn arithmetic_level(call: &Call) -> Option<u8> {
    match symbol(call).filter(|_| call.args.len() == 2)? {
        "+" | "-" => Some(1),
        "*" | "/" | "%" => Some(2),
        _ => None,
    }
}

pub(super) fn without_implicit_casts(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Cast(cast) if !cast.explicit => without_implicit_casts(&cast.arg),
        _ => expr,
    }
}

/// What a cast was applied to. One cast as written may be three nodes: the conversion, the modifier and the domain.
fn cast_operand(cast: &Cast, to: Type) -> &Expr {
    match (&cast.method, &cast.arg.kind) {
        (CastMethod::Modifier | CastMethod::Domain, ExprKind::Cast(inner))
            if cast.arg.ty.is(to.base())
                && (cast.method == CastMethod::Domain || inner.method != CastMethod::Modifier) =>
        {
            cast_operand(inner, cast.arg.ty)
        }
        _ => without_implicit_casts(&cast.arg),
    }
}

fn quantifier_word(quantifier: Quantifier) -> &'static str {
    if quantifier == Quantifier::Any { "ANY" } else { "ALL" }
}

impl<'a> Printer<'a> {
    /// An expression whose place implies the implicit casts at its top.
    pub(super) fn bare(&mut self, expr: &'a Expr) {
        self.expr(without_implicit_casts(expr));
    }

    pub(super) fn exprs(&mut self, exprs: &'a [Expr]) -> &mut Self {
        self.list(exprs, Self::expr)
    }

    /// An item of a list in which `t.*` would stand for its columns, were it not for a cast.
    pub(super) fn item(&mut self, expr: &'a Expr) {
        self.expr(expr);
        if matches!(self.resolved(expr).kind, ExprKind::WholeRow(_)) {
            self.label(expr.ty);
        }
    }

    /// The expression that a reference to a grouping key, or a field of a join's row, stands for.
    pub(super) fn resolved(&self, expr: &'a Expr) -> &'a Expr {
        if let ExprKind::Field(row, index) = &expr.kind
            && let Some(field) = join_row(row).and_then(|row| row.fields.get(usize::from(*index)))
        {
            return self.resolved(field);
        }
        let ExprKind::Column(column) = expr.kind else { return expr };
        let grouping = self.groupings.iter().find(|grouping| grouping.key_source == column.source);
        grouping
            .and_then(|grouping| grouping.keys.get(usize::from(column.index)))
            .map_or(expr, |key| self.resolved(key))
    }

    fn stands_alone(&self, expr: &'a Expr, parent: Parent) -> bool {
        let in_condition = matches!(parent, Parent::And | Parent::Or | Parent::Not);
        match &self.resolved(expr).kind {
            ExprKind::Call(call) if symbol(call).is_some() => match (arithmetic_level(call), parent) {
                (Some(own), Parent::Arithmetic { level, on_left }) => own > level || (own == level && on_left),
                _ => in_condition,
            },
            ExprKind::Subquery(_) | ExprKind::Is(..) | ExprKind::Distinct(_) => in_condition,
            ExprKind::And(_) | ExprKind::Not(_) => matches!(parent, Parent::And | Parent::Or),
            ExprKind::Or(_) => parent == Parent::Or,
            ExprKind::Cast(cast) if matches!(cast.method, CastMethod::Function(_) | CastMethod::Modifier) => true,
            ExprKind::Cast(cast) => self.stands_alone(&cast.arg, Parent::Other),
            ExprKind::Quantified(..) | ExprKind::Collate(_) | ExprKind::RowCompare(_) => false,
            _ => true,
        }
    }

    pub(super) fn operand(&mut self, expr: &'a Expr, parent: Parent) {
        self.parenthesized(self.style == Style::Pretty && !self.stands_alone(expr, parent), |p| p.expr(expr));
    }

    /// An operation, which the plain style always puts in parentheses.
    pub(super) fn operation(&mut self, print: impl FnOnce(&mut Self)) {
        self.parenthesized(self.style == Style::Plain, print);
    }

    pub(super) fn expr(&mut self, expr: &'a Expr) {
        let expr = self.resolved(expr);
        if let Some(row) = self.as_named_row(expr) {
            return self.named_row(row);
        }
        match &expr.kind {
            ExprKind::Const(value) => self.constant(value, expr.ty),
            ExprKind::Param(index) => self.parameter(*index),
            ExprKind::Column(column) => self.column(*column),
            ExprKind::System(source, column) => _ = self.qualifier(*source, self.qualify).push(column.name()),
            ExprKind::WholeRow(source) => _ = self.whole_row(*source),
            ExprKind::Call(call) => self.call(call),
            ExprKind::Cast(cast) => self.cast(cast, expr.ty),
            ExprKind::Collate(arg) => self.operation(|p| {
                p.operand(without_implicit_casts(arg), Parent::Other);
                p.push(" COLLATE ").name(collation::name(expr.collation).unwrap_or("default"));
            }),
            ExprKind::And(terms) => self.connective(terms, " AND ", Parent::And),
            ExprKind::Or(terms) => self.connective(terms, " OR ", Parent::Or),
            ExprKind::Not(term) => {
                self.operation(|p| p.push("NOT ").operand(without_implicit_casts(term), Parent::Not))
            }
            ExprKind::Is(arg, test) => self.test(arg, *test),
            ExprKind::Distinct(call) => self.infix(&call.args, "IS DISTINCT FROM", None),
            ExprKind::NullIf(call) => self.applied("NULLIF", &call.args),
            ExprKind::Quantified(quantifier, call) => self.quantified(*quantifier, call),
            ExprKind::RowCompare(calls) => self.row_comparison(calls),
            ExprKind::Case(case) => self.case(case),
            ExprKind::Operand => _ = self.push("VALUE"),
            ExprKind::Coalesce(args) => self.applied("COALESCE", args),
            ExprKind::Greatest(args) => self.applied("GREATEST", args),
            ExprKind::Least(args) => self.applied("LEAST", args),
            ExprKind::Array { items, .. } => {
                self.push("ARRAY[").exprs(items).push("]");
                if items.is_empty() {
                    self.label(expr.ty);
                }
            }
            ExprKind::Row { fields, .. } => {
                self.push("ROW(").list(fields, Self::item).push(")");
                if !expr.ty.is(Type::RECORD) {
                    self.label(expr.ty);
                }
            }
            ExprKind::Field(row, index) => self.field(row, *index),
            ExprKind::Subscript(subscript) => self.subscript(subscript),
            ExprKind::Subquery(subquery) => self.subquery(subquery),
            ExprKind::Default => _ = self.push("DEFAULT"),
            ExprKind::MergeAction => _ = self.push("MERGE_ACTION()"),
            ExprKind::SetField { .. } => self.fail(Error::internal("an assignment is outside a write")),
        }
    }

    pub(super) fn applied(&mut self, name: &str, args: &'a [Expr]) {
        self.push(name).push("(").exprs(args).push(")");
    }

    pub(super) fn label(&mut self, ty: Type) {
        let name = self.scope.full_type_name(ty);
        self.push("::").push(&name);
    }

    pub(super) fn constant(&mut self, value: &Value, ty: Type) {
        let self_evident = self.constant_value(value, ty);
        if !self_evident || ty.modifier() >= 0 {
            self.label(ty);
        }
    }

    /// Tells whether the text would be read back as the right type without a cast.
    pub(super) fn constant_value(&mut self, value: &Value, ty: Type) -> bool {
        let (text, self_evident) = match value {
            Value::Null => ("NULL".to_owned(), false),
            Value::Bool(value) => (value.to_string(), ty.is(Type::BOOL)),
            Value::Int(number @ 0..) if ty.is(Type::INT4) => (number.to_string(), true),
            _ => match to_text(value, ty, self.scope.cx) {
                Ok(text) if ty.is(Type::NUMERIC) && text.contains('.') && !text.starts_with('-') => (text, true),
                Ok(text) => (quote_string(&text), ty.is(Type::UNKNOWN)),
                Err(error) => {
                    self.fail(error);
                    return true;
                }
            },
        };
        self.push(&text);
        self_evident
    }

    fn parameter(&mut self, index: u32) {
        let named = self.function.and_then(|f| Some((&f.name, f.inputs().nth(index as usize)?.name.as_ref()?)));
        match named {
            Some((_, name)) if self.sources.is_empty() => self.name(name),
            Some((function, name)) if !self.names_source(function) => self.name(function).push(".").name(name),
            _ => self.push(&format!("${}", index + 1)),
        };
    }

    pub(super) fn named(&self, source: SourceId) -> Option<&Named<'a>> {
        self.sources.iter().rev().find(|named| named.id == source)
    }

    pub(super) fn names_source(&self, name: &str) -> bool {
        self.sources.iter().any(|named| named.name == name)
    }

    pub(super) fn source_name(&self, source: SourceId) -> String {
        self.named(source).map(|named| named.name.clone()).unwrap_or_default()
    }

    fn qualifier(&mut self, source: SourceId, needed: bool) -> &mut Self {
        if needed {
            let name = self.source_name(source);
            self.name(&name).push(".");
        }
        self
    }

    pub(super) fn whole_row(&mut self, source: SourceId) -> &mut Self {
        self.qualifier(source, true).push("*")
    }

    /// The name of the column, if the expression is a plain one.
    pub(super) fn column_name(&self, expr: &'a Expr) -> Option<&str> {
        let ExprKind::Column(column) = self.resolved(expr).kind else { return None };
        self.named(column.source)?.columns.get(usize::from(column.index)).map(String::as_str)
    }

    pub(super) fn column(&mut self, column: ColumnRef) {
        match self.named(column.source).and_then(|named| named.columns.get(usize::from(column.index))).cloned() {
            Some(name) => _ = self.qualifier(column.source, self.qualify).name(&name),
            None => self.computed_column(column),
        }
    }

    fn cast(&mut self, cast: &'a Cast, to: Type) {
        let operand = self.resolved(cast_operand(cast, to));
        match &operand.kind {
            ExprKind::Const(value) if operand.ty.is(to) && operand.ty.modifier() < 0 => {
                self.constant_value(value, operand.ty);
            }
            // The precision is part of the keyword.
            ExprKind::Call(call)
                if matches!(call.syntax, Syntax::Keyword(_)) && !cast.explicit && operand.ty.is(to) =>
            {
                return self.expr(operand);
            }
            _ => self.operation(|p| p.operand(operand, Parent::Other)),
        }
        self.label(to);
    }

    fn connective(&mut self, terms: &'a [Expr], word: &str, parent: Parent) {
        self.operation(|p| {
            for (position, term) in terms.iter().enumerate() {
                p.push_if(position > 0, word).operand(without_implicit_casts(term), parent);
            }
        });
    }

    fn test(&mut self, arg: &'a Expr, test: Test) {
        let is_row = matches!(arg.ty.kind(), Kind::Composite | Kind::Record);
        self.operation(|p| {
            match arg.kind {
                // The names of its fields do not matter here.
                ExprKind::WholeRow(source) => _ = p.whole_row(source),
                _ => p.operand(arg, Parent::Other),
            }
            p.push(match test {
                Test::Null if is_row => " IS NOT DISTINCT FROM NULL",
                Test::NotNull if is_row => " IS DISTINCT FROM NULL",
                Test::Null | Test::RowNull => " IS NULL",
                Test::NotNull | Test::RowNotNull => " IS NOT NULL",
                Test::True => " IS TRUE",
                Test::NotTrue => " IS NOT TRUE",
                Test::False => " IS FALSE",
                Test::NotFalse => " IS NOT FALSE",
                Test::Unknown => " IS UNKNOWN",
                Test::NotUnknown => " IS NOT UNKNOWN",
            });
        });
    }

    fn quantified(&mut self, quantifier: Quantifier, call: &'a Call) {
        let [left, array] = call.args.as_slice() else { return self.call(call) };
        self.operation(|p| {
            p.operand(left, Parent::Other);
            p.push(&format!(" {} {} (", symbol(call).unwrap_or("="), quantifier_word(quantifier)));
            p.operand(array, Parent::Other);
            // Without a cast, it would be read as a comparison with the subquery's rows.
            if matches!(&array.kind, ExprKind::Subquery(subquery) if subquery.kind == SubqueryKind::Scalar) {
                p.label(array.ty);
            }
            p.push(")");
        });
    }

    fn row_comparison(&mut self, calls: &'a [Call]) {
        let side = |index| calls.iter().filter_map(move |call| call.args.get(index));
        let symbol = calls.last().and_then(symbol).unwrap_or("=");
        self.push("(ROW(")
            .list(side(0), Self::item)
            .push(&format!(") {symbol} ROW("))
            .list(side(1), Self::item)
            .push("))");
    }

    fn case(&mut self, case: &'a Case) {
        self.new_line(self.indent).push("CASE");
        self.indent += ITEM_INDENT;
        if let Some(operand) = &case.operand {
            self.push(" ").expr(operand);
        }
        for (condition, result) in &case.arms {
            self.new_line(self.indent).push("WHEN ").bare(match &condition.kind {
                ExprKind::Call(call) if case.operand.is_some() => call.args.last().unwrap_or(condition),
                _ => condition,
            });
            self.push(" THEN ").expr(result);
        }
        self.new_line(self.indent).push("ELSE ").expr(&case.otherwise);
        self.indent -= ITEM_INDENT;
        self.new_line(self.indent).push("END");
    }

    fn subscript(&mut self, subscript: &'a Subscript) {
        let container = self.resolved(&subscript.container);
        let plain = self.column_name(container).is_some() || matches!(container.kind, ExprKind::Field(..));
        self.parenthesized(!plain, |p| p.expr(container));
        self.indexes(&subscript.indexes);
    }

    pub(super) fn indexes(&mut self, indexes: &'a Indexes) {
        match indexes {
            Indexes::Element(indexes) => {
                for index in indexes {
                    self.push("[").bare(index);
                    self.push("]");
                }
            }
            Indexes::Slice(bounds) => {
                for (lower, upper) in bounds {
                    self.push("[").list(lower, Self::bare).push(":").list(upper, Self::bare).push("]");
                }
            }
        }
    }

    fn subquery(&mut self, subquery: &'a Subquery) {
        match &subquery.kind {
            SubqueryKind::Scalar | SubqueryKind::Row { .. } => self.push("("),
            SubqueryKind::Array => self.push("ARRAY("),
            SubqueryKind::Exists => self.push("(EXISTS ("),
            SubqueryKind::Quantified { quantifier, test, .. } => self.push("(").subquery_test(*quantifier, test),
        };
        self.query(&subquery.query, Labels::Hidden, &[]);
        self.push(")").push_if(matches!(subquery.kind, SubqueryKind::Exists | SubqueryKind::Quantified { .. }), ")");
    }

    /// All of `(a, b) IN (` or `a < ALL (`.
    fn subquery_test(&mut self, quantifier: Quantifier, test: &'a Expr) -> &mut Self {
        let as_call = |test: &'a Expr| if let ExprKind::Call(call) = &test.kind { Some(&**call) } else { None };
        let calls: Vec<&Call> = match &test.kind {
            ExprKind::And(terms) | ExprKind::Or(terms) => terms.iter().filter_map(as_call).collect(),
            ExprKind::RowCompare(calls) => calls.iter().collect(),
            _ => as_call(test).into_iter().collect(),
        };
        let operands = calls.iter().filter_map(|call| call.args.first());
        let is_row = |operand| matches!(self.resolved(operand).kind, ExprKind::Row { .. });
        match calls.len() {
            // A row that stood alone would be taken for the list of operands.
            1 if operands.clone().any(is_row) => self.push("ROW(").list(operands, Self::item).push(")"),
            1 => self.list(operands, Self::expr),
            _ => self.push("(").list(operands, Self::item).push(")"),
        };
        match (quantifier, calls.last().and_then(|call| symbol(call)).unwrap_or("=")) {
            (Quantifier::Any, "=") => self.push(" IN ("),
            (_, symbol) => self.push(&format!(" {symbol} {} (", quantifier_word(quantifier))),
        }
    }
}
