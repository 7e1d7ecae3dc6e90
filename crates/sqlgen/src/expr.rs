//! Expressions. Values come from small ranges, so that comparisons often hold, and every `numeric` has one decimal,
//! so that equal ones print alike.

use crate::{Column, Generator, Type};

const COMPARISONS: [&str; 8] = ["=", "=", "=", "<>", "<", "<=", ">", ">="];

impl Generator {
    pub fn constant(&mut self, ty: Type) -> String {
        if self.one_in(7) {
            return format!("null::{}", self.type_name(ty));
        }
        match ty {
            Type::Int => self.rng.i32(-1..7).to_string(),
            Type::Numeric => format!("{}.{}", self.rng.i32(0..4), self.pick(&[0, 5])),
            Type::Text => format!("'{}'::text", self.pick(&["", "a", "ab", "b", "B", "ba", "c"])),
            Type::Date => format!("'2024-02-2{}'::date", self.rng.i32(5..10)),
            Type::Bool => self.rng.bool().to_string(),
        }
    }

    fn type_name(&mut self, ty: Type) -> &'static str {
        match ty {
            Type::Int => self.pick(&["int4", "int8"]),
            Type::Numeric => "numeric",
            Type::Text => self.pick(&["text", "varchar"]),
            Type::Date => "date",
            Type::Bool => "bool",
        }
    }

    /// A column if there is one of the type.
    pub fn column(&mut self, ty: Type, scope: &[Column]) -> String {
        let columns: Vec<_> = scope.iter().filter(|column| column.ty == ty).collect();
        if columns.is_empty() { format!("coalesce({})", self.constant(ty)) } else { self.pick(&columns).sql.clone() }
    }

    pub fn expr(&mut self, ty: Type, scope: &[Column], depth: usize) -> String {
        if depth == 0 || (ty != Type::Bool && self.rng.bool()) {
            return if self.one_in(4) { self.constant(ty) } else { self.column(ty, scope) };
        }
        let template = match ty {
            _ if self.one_in(6) => self.pick(&[
                "coalesce({x}, {x})",
                "nullif({x}, {x})",
                "greatest({x}, {x})",
                "case when {b} then {x} else {x} end",
                "case {i} when {i} then {x} when 2 then {x} end",
                "(array[{x}, {x}])[{i}]",
            ]),
            Type::Bool => return self.condition(scope, depth),
            _ if self.tables_left > 0 && self.one_in(6) => return self.scalar_subquery(ty, scope),
            Type::Int => self.pick(&[
                "{i} + {i}",
                "{i} - {i}",
                "{i} % 3",
                "{i} / 2",
                "abs({i})",
                "length({t})",
                "{d} - {d}",
                "{n}::int8",
            ]),
            Type::Numeric => self.pick(&["{n} + {n}", "{n} - {i}", "{n} * 2", "round({i}, 1)"]),
            Type::Text => self.pick(&["{t} || {t}", "lower({t})", "substr({t}, 2)", "({i})::text", "{t}::varchar(1)"]),
            Type::Date => self.pick(&["{d} + 1", "{d} - {i}::int4"]),
        };
        self.fill(template, ty, scope, depth - 1)
    }

    pub fn condition(&mut self, scope: &[Column], depth: usize) -> String {
        let (ty, op) = (self.any_type(), self.pick(&COMPARISONS));
        let template = match self.rng.usize(..10) {
            0..=1 if depth > 1 => self.pick(&["{b} and {b}", "{b} and {b}", "{b} or {b}", "not {b}"]).to_owned(),
            2..=3 if self.tables_left > 0 => return self.subquery_test(ty, op, scope),
            4..=5 => self
                .pick(&[
                    "{x} is null",
                    "{x} is not null",
                    "{x} is not distinct from {x}",
                    "{x} between {c} and {c}",
                    "{x} in ({c}, {c}, {x})",
                    "{x} not in ({c}, {c})",
                    "{t} like 'a%'",
                    "{b} is not true",
                    "({i}, {x}) < ({i}, {c})",
                    "{i} = {n}",
                ])
                .to_owned(),
            6..=7 => format!("{{x}} {op} {{c}}"),
            _ => format!("{{x}} {op} {{x}}"),
        };
        self.fill(&template, ty, scope, depth.saturating_sub(1))
    }

    /// Fills each hole with an expression of the type that its letter stands for: `x` is `ty`, and `c` a constant of it.
    fn fill(&mut self, template: &str, ty: Type, scope: &[Column], depth: usize) -> String {
        let mut sql = String::from("(");
        for (index, piece) in template.split(['{', '}']).enumerate() {
            let hole = match piece {
                _ if index % 2 == 0 => piece.to_owned(),
                "c" => self.constant(ty),
                "i" => self.expr(Type::Int, scope, depth),
                "n" => self.expr(Type::Numeric, scope, depth),
                "t" => self.expr(Type::Text, scope, depth),
                "d" => self.expr(Type::Date, scope, depth),
                "b" => self.expr(Type::Bool, scope, depth),
                _ => self.expr(ty, scope, depth),
            };
            sql += &hole;
        }
        sql + ")"
    }

    /// An aggregate that reads a column of `scope`, and so belongs to the query that has them.
    pub fn aggregate(&mut self, ty: Type, scope: &[Column]) -> String {
        let own = self.pick(scope).sql;
        let value = self.expr(ty, scope, 0);
        let value =
            if value.starts_with('r') { value } else { format!("case when {own} is not null then {value} end") };
        let distinct = if self.one_in(4) { "distinct " } else { "" };
        let call = match ty {
            Type::Int if self.rng.bool() => format!("count({distinct}{own})"),
            Type::Int if self.one_in(3) => "count(*)".to_owned(),
            Type::Numeric if self.rng.bool() => format!("sum({distinct}{value})"),
            Type::Text if self.one_in(3) => format!("string_agg({distinct}{value}, ',' order by {value})"),
            Type::Bool => format!("{}({value})", self.pick(&["bool_and", "bool_or"])),
            _ => format!("{}({value})", self.pick(&["min", "max"])),
        };
        if self.one_in(5) { format!("{call} filter (where {own} is not null)") } else { call }
    }

    /// A window call whose result is the same for all rows that the window cannot tell apart.
    pub fn window_call(&mut self, scope: &[Column]) -> String {
        let (value, key) = (self.column(Type::Int, scope), self.column(Type::Int, scope));
        let call =
            self.pick(&["rank()", "dense_rank()", "count(*)", "count({})", "min({})", "max({})"]).replace("{}", &value);
        let partition = if self.rng.bool() { format!("partition by {} ", self.pick(scope).sql) } else { String::new() };
        let frame = self.pick(&[
            "",
            "",
            " range between 1 preceding and 1 following",
            " groups between 1 preceding and current row exclude group",
            " range between current row and unbounded following",
        ]);
        format!("{call} over ({partition}order by {key}{}{frame})", self.direction())
    }

    pub fn direction(&mut self) -> &'static str {
        self.pick(&["", "", " desc", " nulls first", " desc nulls last"])
    }
}
