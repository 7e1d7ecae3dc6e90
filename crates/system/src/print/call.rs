//! Calls of functions, operators, aggregates and window functions.

use spatedb_catalog::ParameterMode;
use spatedb_query::{
    Aggregate, AggregateCall, Call, Callee, ColumnRef, ExprKind, Frame, FrameBound, FrameExclusion, FrameUnit,
    SortExpr, Syntax, Window, WindowCall,
};
use spatedb_types::{Signature, Type, Value, read_text};

use super::expr::{Parent, arithmetic_level};
use super::json::is_set;
use super::*;

impl<'a> Printer<'a> {
    pub(super) fn call(&mut self, call: &'a Call) {
        match (&call.syntax, call.callee) {
            (Syntax::Keyword(keyword), _) => _ = self.push(keyword),
            (Syntax::Operator(symbol), _) => self.infix(&call.args, symbol, arithmetic_level(call)),
            (Syntax::Special, Callee::Builtin(function)) if self.special(&function.name, &call.args) => {}
            (syntax, Callee::Builtin(function)) => {
                let last = function.signature.parameters.last();
                let packed = function.signature.variadic && last.is_some_and(|parameter| !parameter.ty.is(Type::ANY));
                // A column definition list is passed as a further argument.
                let declared = call.args.get(..function.signature.parameters.len());
                let args = declared.filter(|_| !function.signature.variadic).unwrap_or(&call.args);
                let args = self.without_defaults(&function.signature, args);
                self.name(&function.name).arguments(args, packed || matches!(syntax, Syntax::Variadic));
            }
            (_, Callee::User(oid)) => {
                let Some(function) = self.scope.catalog.function(oid) else {
                    return self.fail(Error::internal(format!("function {oid} is missing from the catalog")));
                };
                let name = self.scope.function_name(function);
                self.push(&name)
                    .arguments(&call.args, function.inputs().any(|input| input.mode == ParameterMode::Variadic));
            }
        }
    }

    /// Leaves out the last arguments of a built-in function while they are what it would take by default.
    fn without_defaults(&self, signature: &Signature, mut args: &'a [Expr]) -> &'a [Expr] {
        while let [rest @ .., Expr { kind: ExprKind::Const(value), ty, .. }] = args
            && let Some(default) = signature.parameters.get(rest.len()).and_then(|parameter| parameter.default.as_ref())
            && read_text(default, *ty, self.scope.cx).is_ok_and(|default| default.is_identical(value))
        {
            args = rest;
        }
        args
    }

    fn arguments(&mut self, args: &'a [Expr], variadic: bool) {
        let numbered = args.iter().zip(1..);
        self.push("(")
            .list(numbered, |p, (arg, number)| p.push_if(variadic && number == args.len(), "VARIADIC ").expr(arg));
        self.push(")");
    }

    /// An operator between two operands, or before one.
    pub(super) fn infix(&mut self, args: &'a [Expr], symbol: &str, level: Option<u8>) {
        let parent = |on_left| level.map_or(Parent::Other, |level| Parent::Arithmetic { level, on_left });
        self.operation(|p| {
            if let [left, right] = args {
                p.operand(left, parent(true));
                if p.would_compare_fields(left, right) {
                    p.label(Type::RECORD);
                }
                p.push(" ");
            }
            p.push(symbol).push(" ").list(args.last(), |p, right| p.operand(right, parent(false)));
        });
    }

    /// Whether, without a cast, two rows that are compared as values would be read back as lists of operands, among
    /// which NULL is not equal to NULL.
    fn would_compare_fields(&self, left: &'a Expr, right: &'a Expr) -> bool {
        let (left, right) = (self.resolved(left), self.resolved(right));
        let is_constructor = |row: &Expr| row.ty == Type::RECORD && matches!(row.kind, ExprKind::Row { .. });
        let is_subquery = matches!(right.kind, ExprKind::Subquery(_)) || self.as_named_row(right).is_some();
        is_constructor(left) && (is_constructor(right) || is_subquery)
    }

    /// Prints a function in the standard's syntax, if it has any.
    fn special(&mut self, name: &str, args: &'a [Expr]) -> bool {
        // A digit stands for that argument, after `~` for it as an operand, and after `#` for its text as a keyword.
        let pattern = match (name, args.len()) {
            ("extract", 2) => "EXTRACT(#0 FROM 1)",
            ("timezone", 1) => "(~0 AT LOCAL)",
            ("timezone", 2) => "(~1 AT TIME ZONE ~0)",
            ("overlaps", 4) => "((0, 1) OVERLAPS (2, 3))",
            ("position", 2) => "POSITION((1) IN (0))",
            ("overlay", 3) => "OVERLAY(0 PLACING 1 FROM 2)",
            ("overlay", 4) => "OVERLAY(0 PLACING 1 FROM 2 FOR 3)",
            ("substring", 2) if !args[1].ty.is(Type::TEXT) => "SUBSTRING(0 FROM 1)",
            ("substring", 3) if args[1].ty.is(Type::TEXT) => "SUBSTRING(0 SIMILAR 1 ESCAPE 2)",
            ("substring", 3) => "SUBSTRING(0 FROM 1 FOR 2)",
            ("btrim", 1) => "TRIM(BOTH FROM 0)",
            ("btrim", 2) => "TRIM(BOTH 1 FROM 0)",
            ("ltrim", 1) => "TRIM(LEADING FROM 0)",
            ("ltrim", 2) => "TRIM(LEADING 1 FROM 0)",
            ("rtrim", 1) => "TRIM(TRAILING FROM 0)",
            ("rtrim", 2) => "TRIM(TRAILING 1 FROM 0)",
            ("normalize", 2) => "NORMALIZE(0, #1)",
            ("is_normalized", 2) => "(~0 IS #1 NORMALIZED)",
            ("pg_collation_for", 1) => "COLLATION FOR (0)",
            ("system_user", 0) => "SYSTEM_USER",
            ("spatedb_is_json", 3) if is_set(&args[2]) => "(~0 IS JSON #1 WITH UNIQUE KEYS)",
            ("spatedb_is_json", 3) => "(~0 IS JSON #1)",
            ("spatedb_json", 2) if is_set(&args[1]) => "JSON(0 WITH UNIQUE KEYS)",
            ("spatedb_json", 2) => "JSON(0)",
            ("spatedb_json_scalar", 1) => "JSON_SCALAR(0)",
            ("spatedb_json_serialize", 1) => "JSON_SERIALIZE(0 RETURNING text)",
            _ => return self.json_syntax(name, args),
        };
        let mut previous = ' ';
        for c in pattern.chars() {
            match (previous, c.to_digit(10).map(|index| &args[index as usize])) {
                ('#', Some(Expr { kind: ExprKind::Const(Value::Text(word)), .. })) => match word.as_str() {
                    word if !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_') => {
                        self.push(word);
                    }
                    text => _ = self.push(&quote_string(text)),
                },
                ('~', Some(arg)) => self.operand(arg, Parent::Other),
                (_, Some(arg)) => self.bare(arg),
                (_, None) => self.out.extend(Some(c).filter(|c| !matches!(c, '#' | '~'))),
            }
            previous = c;
        }
        true
    }

    /// A reference to the result of an aggregate or a window function.
    pub(super) fn computed_column(&mut self, ColumnRef { source, index }: ColumnRef) {
        let index = usize::from(index);
        if let Some(grouping) = self.groupings.iter().copied().find(|grouping| grouping.aggregate_source == source) {
            match &grouping.aggregates[index] {
                Aggregate::Call(call) => self.aggregate(call),
                Aggregate::Grouping(keys) => {
                    self.push("GROUPING(").list(keys, |p, &key| p.expr(&grouping.keys[key])).push(")");
                }
            }
        } else if let Some(windowing) = self.windowings.iter().copied().find(|windowing| windowing.source == source) {
            let call = &windowing.calls[index];
            self.window_call(call, &windowing.windows[call.window]);
        } else {
            self.fail(Error::internal("an expression refers to a source that is not in scope"));
        }
    }

    fn aggregate(&mut self, call: &'a AggregateCall) {
        self.name(&call.function.name).push("(").push_if(call.distinct, "DISTINCT ").exprs(&call.args);
        self.push_if(call.args.is_empty() && !call.within_group, "*");
        if !call.order_by.is_empty() {
            self.push(if call.within_group { ") WITHIN GROUP (ORDER BY " } else { " ORDER BY " });
            self.list(&call.order_by, Self::sort_expr);
        }
        self.push(")").filter(call.filter.as_ref());
    }

    fn filter(&mut self, filter: Option<&'a Expr>) {
        if let Some(filter) = filter {
            self.push(" FILTER (WHERE ").bare(filter);
            self.push(")");
        }
    }

    fn window_call(&mut self, call: &'a WindowCall, window: &'a Window) {
        let star = call.args.is_empty() && call.function.name == "count";
        self.name(&call.function.name).push("(").exprs(&call.args).push_if(star, "*").push(")");
        self.filter(call.filter.as_ref());
        match &window.name {
            Some(name) => _ = self.push(" OVER ").name(name),
            None => self.push(" OVER ").window(window),
        }
    }

    pub(super) fn window(&mut self, window: &'a Window) {
        self.push("(");
        if !window.partition_by.is_empty() {
            self.push("PARTITION BY ").list(&window.partition_by, Self::key).push(" ");
        }
        if !window.order_by.is_empty() {
            self.push("ORDER BY ").list(&window.order_by, Self::sort_expr).push(" ");
        }
        if window.frame != Frame::default() {
            self.frame(&window.frame);
        }
        self.trim_end();
        self.push(")");
    }

    fn frame(&mut self, frame: &'a Frame) {
        self.push(match frame.unit {
            FrameUnit::Rows => "ROWS BETWEEN ",
            FrameUnit::Range => "RANGE BETWEEN ",
            FrameUnit::Groups => "GROUPS BETWEEN ",
        });
        self.frame_bound(&frame.start, "UNBOUNDED PRECEDING")
            .push(" AND ")
            .frame_bound(&frame.end, "UNBOUNDED FOLLOWING");
        self.push(match frame.exclusion {
            FrameExclusion::NoOthers => "",
            FrameExclusion::CurrentRow => " EXCLUDE CURRENT ROW",
            FrameExclusion::Group => " EXCLUDE GROUP",
            FrameExclusion::Ties => " EXCLUDE TIES",
        });
    }

    fn frame_bound(&mut self, bound: &'a FrameBound, unbounded: &str) -> &mut Self {
        let (offset, words) = match bound {
            FrameBound::Unbounded => (None, unbounded),
            FrameBound::CurrentRow => (None, "CURRENT ROW"),
            FrameBound::Preceding(offset) => (Some(&offset.distance), " PRECEDING"),
            FrameBound::Following(offset) => (Some(&offset.distance), " FOLLOWING"),
        };
        self.list(offset, Self::bare).push(words)
    }

    /// A key to sort or group by. A constant gets a cast so as not to be read as a position, and a call parentheses
    /// so as not to be read as `CUBE` or `ROLLUP`.
    pub(super) fn key(&mut self, key: &'a Expr) {
        let key = self.resolved(key);
        match &key.kind {
            ExprKind::Const(value) => {
                self.constant_value(value, key.ty);
                self.label(key.ty);
            }
            _ if self.column_name(key).is_some() => self.expr(key),
            kind => {
                let looks_like_call = match kind {
                    ExprKind::Call(call) => !matches!(call.syntax, Syntax::Operator(_) | Syntax::Keyword(_)),
                    ExprKind::Cast(cast) => matches!(cast.method, spatedb_query::CastMethod::Function(_)),
                    _ => matches!(kind, ExprKind::Column(_)),
                };
                self.parenthesized(self.style == Style::Pretty || looks_like_call, |p| p.expr(key));
            }
        }
    }

    fn sort_expr(&mut self, sort: &'a SortExpr) {
        self.key(&sort.expr);
        self.direction(sort.descending, sort.nulls_first);
    }

    pub(super) fn direction(&mut self, descending: bool, nulls_first: bool) {
        self.push(match (descending, nulls_first) {
            (false, false) => "",
            (false, true) => " NULLS FIRST",
            (true, true) => " DESC",
            (true, false) => " DESC NULLS LAST",
        });
    }
}
