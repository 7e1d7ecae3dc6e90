//! Queries. `outer` is always the columns of the enclosing queries.

use crate::{Column, Generator, TABLES, Type, table_columns};

impl Generator {
    pub fn any_query(&mut self) -> String {
        let types = self.some_types();
        if !self.one_in(10) {
            return self.query(&types, &[]);
        }
        let materialized = self.pick(&["", "materialized ", "not materialized "]);
        let (query, ty) = (self.query(&types, &[]), types[0]);
        let scope = [Column { sql: "x.c0".to_owned(), ty }, Column { sql: "y.c0".to_owned(), ty }];
        format!(
            "with w as {materialized}({query}) select * from w x left join w y on x.c0 = y.c0 where {}",
            self.condition(&scope, 1)
        )
    }

    fn some_types(&mut self) -> Vec<Type> {
        (0..self.rng.usize(1..4)).map(|_| self.any_type()).collect()
    }

    /// A query with columns of these types, called `c0`, `c1` and so on.
    pub fn query(&mut self, types: &[Type], outer: &[Column]) -> String {
        let mut sql = self.select(types, outer);
        if self.tables_left > 0 && self.one_in(7) {
            let operator =
                self.pick(&["union", "union all", "union all", "intersect", "intersect all", "except", "except all"]);
            sql = format!("{sql} {operator} {}", self.select(types, outer));
        } else if sql.starts_with("select all ") && self.one_in(12) {
            return format!("{} order by {}", sql.replacen("all", "distinct on (1)", 1), self.total_order(types));
        }
        if self.one_in(5) {
            sql += &format!(
                " order by {} limit {} offset {}",
                self.total_order(types),
                self.rng.usize(1..6),
                self.pick(&[0, 0, 1])
            );
        }
        sql
    }

    fn total_order(&mut self, types: &[Type]) -> String {
        self.list(types.len(), |this, index| format!("{}{}", index + 1, this.direction()))
    }

    fn select(&mut self, types: &[Type], outer: &[Column]) -> String {
        let (from, own) = self.sources(outer);
        let scope = [&own, outer].concat();
        let mut rest = format!("from {from}");
        if !self.one_in(3) {
            rest += &format!(" where {}", self.filter(&own, outer));
        }
        let outputs = if self.one_in(4) {
            let keys: Vec<_> = (0..self.rng.usize(..3)).map(|_| self.pick(&own)).collect();
            rest += &self.group_by(&keys, &own);
            self.list(types.len(), |this, index| {
                let keyed = this.rng.bool() && keys.iter().any(|key| key.ty == types[index]);
                format!(
                    "{} as c{index}",
                    if keyed { this.column(types[index], &keys) } else { this.aggregate(types[index], &own) }
                )
            })
        } else {
            self.list(types.len(), |this, index| {
                let windowed = types[index] == Type::Int && this.one_in(8);
                format!(
                    "{} as c{index}",
                    if windowed { this.window_call(&own) } else { this.expr(types[index], &scope, 2) }
                )
            })
        };
        format!("select {} {outputs} {rest}", if self.one_in(6) { "distinct" } else { "all" })
    }

    /// Often ties the query to the enclosing one by an equality, which a planner may turn into a join.
    pub fn filter(&mut self, own: &[Column], outer: &[Column]) -> String {
        let scope = [own, outer].concat();
        if outer.is_empty() || self.one_in(3) {
            return self.condition(&scope, 2);
        }
        let Column { sql, ty } = self.pick(outer);
        let equality = format!("{} = {sql}", self.column(ty, own));
        if self.rng.bool() { equality } else { format!("{equality} and {}", self.condition(&scope, 1)) }
    }

    fn group_by(&mut self, keys: &[Column], own: &[Column]) -> String {
        let list = self.list(keys.len(), |_, index| keys[index].sql.clone());
        let form = if keys.is_empty() {
            ""
        } else {
            self.pick(&[" group by {}", " group by {}", " group by {}", " group by rollup ({})"])
        };
        let mut sql = form.replace("{}", &list);
        if self.one_in(4) {
            sql += &format!(" having {} > {}", self.aggregate(Type::Int, own), self.rng.usize(..3));
        }
        sql
    }

    /// A `FROM` clause, and its columns.
    fn sources(&mut self, outer: &[Column]) -> (String, Vec<Column>) {
        let (mut sql, mut columns) = self.source(outer);
        while self.tables_left > 0 && self.one_in(3) {
            let kind = self.pick(&["join", "join", "left join", "left join", "right join", "full join"]);
            let lateral = matches!(kind, "join" | "left join") && self.one_in(4);
            let (right, added) = match lateral {
                true => self.derived_table("lateral ", &[&columns, outer].concat()),
                false if self.tables_left > 1 && self.one_in(5) => self.sources(outer),
                false => self.source(outer),
            };
            // PostgreSQL can run a full join only on an equality between its sides.
            let condition = match kind {
                "full join" => format!("{}::text = {}::text", self.pick(&columns).sql, self.pick(&added).sql),
                _ => self.filter(&added, &columns),
            };
            sql = format!("({sql} {kind} {right} on {condition})");
            columns.extend(added);
        }
        (sql, columns)
    }

    pub fn source(&mut self, outer: &[Column]) -> (String, Vec<Column>) {
        if self.tables_left > 0 && self.one_in(4) {
            return self.derived_table("", outer);
        }
        let alias = self.alias();
        let numbers = vec![Column { sql: format!("{alias}.g"), ty: Type::Int }];
        if self.tables_left == 0 || self.one_in(15) {
            let rows = self.pick(&["generate_series(0, 2)", "(values (1), (null), (1))", "unnest(array[2, 3])"]);
            return (format!("{rows} {alias}(g)"), numbers);
        }
        self.tables_left -= 1;
        (format!("{} {alias}", self.pick(&TABLES).0), table_columns(&alias))
    }

    fn derived_table(&mut self, prefix: &str, outer: &[Column]) -> (String, Vec<Column>) {
        let (types, alias) = (self.some_types(), self.alias());
        let columns =
            types.iter().enumerate().map(|(index, &ty)| Column { sql: format!("{alias}.c{index}"), ty }).collect();
        (format!("{prefix}({}) {alias}", self.query(&types, outer)), columns)
    }

    pub fn scalar_subquery(&mut self, ty: Type, outer: &[Column]) -> String {
        if self.rng.bool() {
            return format!("({} order by 1{} limit 1)", self.select(&[ty], outer), self.direction());
        }
        let (from, own) = self.sources(outer);
        format!("(select {} from {from} where {})", self.aggregate(ty, &own), self.filter(&own, outer))
    }

    pub fn subquery_test(&mut self, ty: Type, comparison: &str, outer: &[Column]) -> String {
        let visible = if self.one_in(3) { &[] } else { outer };
        let (query, value) = (self.query(&[ty], visible), self.column(ty, outer));
        match self.rng.usize(..6) {
            0 => format!("(exists ({query}))"),
            1 => format!("(not exists ({query}))"),
            2 => format!("({value} in ({query}))"),
            3 => format!("({value} not in ({query}))"),
            4 => format!("({value} {comparison} any ({query}))"),
            _ => format!("({value} {comparison} all ({query}))"),
        }
    }
}
