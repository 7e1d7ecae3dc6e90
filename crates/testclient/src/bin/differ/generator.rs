//! Random statements that are well typed, and whose answers do not depend on a plan or on the order of rows.
//!
//! A form is SQL with holes. `{i}`, `{n}`, `{t}`, `{b}` and `{d}` take an integer, numeric, text, boolean or date
//! expression, and `{I}` and so on a constant. `{a|b}` is a choice of words. `{table}` brings a table into scope; so
//! does `{table column}` if the form has none yet, and then `{last table}` declares it.

const TABLES: [(&str, usize); 3] = [("small", 6), ("medium", 25), ("large", 60)];
const MAX_DEPTH: usize = 3;

#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "({i} {+|-|*} {i})", "({i} {/|%} nullif({i}, 0))", "abs({i})", "length({t})", "({d} - {d})", "{b}::int", "{n}::int",
    "position({t} IN {t})", "extract({year|month|dow} FROM {d})::int", "{greatest|least|coalesce|nullif}({i}, {i})",
    "CASE WHEN {b} THEN {i} ELSE {i} END", "CASE {i} WHEN {I} THEN {i} WHEN {I} THEN {i} END", "(ARRAY[{i}, {i}])[{1|2|3}]",
    "(SELECT count(*)::int FROM {table} WHERE {b})", "(SELECT {min|max}({table column}) FROM {last table} WHERE {b})",
];
#[rustfmt::skip]
const NUMERIC: &[&str] = &[
    "({n} {+|-|*} {n})", "({n} + {i})", "round({n} / nullif({n}, 0), 2)", "{abs|ceil|floor|sign}({n})", "{i}::numeric",
    "{coalesce|nullif}({n}, {n})", "CASE WHEN {b} THEN {n} ELSE {i} END",
];
#[rustfmt::skip]
const TEXT: &[&str] = &[
    "({t} || {t})", "{upper|lower|reverse|btrim|initcap}({t})", "{left|right}({t}, {I})", "substr({t}, {i}, {0|1|2})",
    "replace({t}, {T}, {T})", "concat({t}, {i}, {b})", "{i}::text", "{d}::text", "{greatest|coalesce}({t}, {t})",
];
#[rustfmt::skip]
const BOOLEAN: &[&str] = &[
    "({i} = {i})", "({i} {=|<>|<|<=|>|>=} {I})", "({i} {<|<=|>|>=|<>} {i})", "({i} {=|<|>=} {N})", "({n} {=|<|>=} {n})",
    "({t} {=|<|>=} {t})", "({d} {=|<|>=} {d})", "({b} {AND|AND|OR} {b})", "({b} AND {b})", "(NOT {b})",
    "({b} IS {|NOT} {TRUE|FALSE|NULL})", "({i} IS {|NOT} NULL)", "({i} IS {|NOT} DISTINCT FROM {i})",
    "({i} {|NOT} BETWEEN {I} AND {i})", "({i} {|NOT} IN ({I}, {I}, {i}))", "({i} {=|<>|<} {ANY|ALL} (ARRAY[{I}, {I}]))",
    "({t} {|NOT} {LIKE|ILIKE} '{a%|%b|_|%a_%}')", "(({i}, {t}) {=|<|>=} ({i}, {t}))",
    "(({i}, {i}) {<|<=|>|>=} ({I}, {I}))", "({t} {~ '^ab?'|~ '^a'|^@ 'ab'})", "(CASE WHEN {B} THEN {b} ELSE {b} END)",
    "({|NOT} EXISTS (SELECT FROM {table} WHERE {b}))", "({|NOT} EXISTS (SELECT FROM {table} WHERE {table column} = {i}))",
    "({i} {IN|NOT IN|< ANY|>= ALL} (SELECT {table column} FROM {last table} WHERE {b}))",
];
const DATE: &[&str] =
    &["({d} {+|-} {I})", "{least|coalesce}({d}, {d})", "({d} + interval '{1 month|-36 hours}')::date"];

/// Each gives the columns `id, i, j, n, t, b, d`.
#[rustfmt::skip]
const SOURCE: &[&str] = &[
    "{small|medium|large}", "{small|medium|large}", "{small|medium}",
    "(SELECT id, {i} AS i, j, n, coalesce(t, 'none') AS t, {b} AS b, d FROM {only})",
    "(SELECT * FROM {only} WHERE {b} ORDER BY {i|j|t} {|DESC} {|NULLS FIRST|NULLS LAST}, id {|DESC} LIMIT {0|1|5} OFFSET {0|2})",
    "(SELECT * FROM small {UNION|UNION ALL|EXCEPT|INTERSECT ALL} SELECT * FROM {only} WHERE {b})",
    "(SELECT min(id) AS id, i, count(j)::int AS j, sum(n) AS n, max(t) AS t, bool_or(b) AS b, min(d) AS d FROM {only} GROUP BY i)",
    "(SELECT id, i, count(j) OVER (PARTITION BY {i|b|i, b} ORDER BY id)::int AS j, n, t, b, d FROM {only})",
    "(SELECT DISTINCT ON (j) * FROM {only} ORDER BY j, id DESC)",
];

/// `{from}` stands for sources that come into scope for the whole form.
#[rustfmt::skip]
const STATEMENT: &[&str] = &[
    "SELECT {i}, round({n}, 3), {t}, {b}, {d} FROM {from}",
    "SELECT {|DISTINCT} {i}, {t} FROM {from} WHERE {b}",
    "SELECT {i}, {t} FROM {from} WHERE {b} AND {b} ORDER BY 1 {|DESC}, 2 {|NULLS FIRST} LIMIT {1|3|10}",
    "SELECT {i}, count(*), sum({i}), count(DISTINCT {t}), max({d}) FILTER (WHERE {b}) FROM {from} WHERE {b} GROUP BY 1",
    "SELECT {min|max}({i}), round(avg({n}), 3) FROM {from} WHERE {b} HAVING count(*) >= {0|2}",
    "SELECT {i}, {rank|dense_rank}() OVER w, sum({i}) OVER w FROM {from} WINDOW w AS (PARTITION BY {b} ORDER BY {i})",
    "SELECT {i}, {min|max|count}({i}) OVER (ORDER BY {i} {|DESC} {RANGE|GROUPS} BETWEEN {0|1|3} PRECEDING AND {0|2} FOLLOWING \
     {|EXCLUDE GROUP}) FROM {from}",
    "SELECT {i}, {sum|count}({i}) OVER (ORDER BY {i} RANGE BETWEEN {1|3} PRECEDING AND {CURRENT ROW|1 FOLLOWING}) FROM {from}",
    "SELECT {|DISTINCT} x FROM (SELECT {i} AS x FROM {from} UNION ALL SELECT j FROM large) s WHERE x {<|>|<>} {I} \
     ORDER BY 1 {|DESC} LIMIT {1|4} OFFSET {0|2}",
    "SELECT x, y, grouping(x, y), count(*) FROM (SELECT {i} AS x, {t} AS y FROM {from}) s GROUP BY {ROLLUP|CUBE} (x, y)",
    "WITH w AS {|MATERIALIZED|NOT MATERIALIZED} (SELECT {i} AS x FROM {from} WHERE {b}) \
     SELECT p.x, count(q.x) FROM w p LEFT JOIN (SELECT DISTINCT x FROM w) q ON p.x {=|<} q.x GROUP BY 1",
];

const WRITE: &[&str] = &[
    "UPDATE {target} SET i = {i}, t = {t} WHERE {b} RETURNING *",
    "UPDATE {target} SET id = id + 1000, j = {i} WHERE {b}",
    "DELETE FROM {target} WHERE {b} RETURNING id",
    "INSERT INTO medium (id, i) SELECT id + {0|20}, {i} FROM {target} WHERE {b} ON CONFLICT (id) DO UPDATE SET j = excluded.i",
];

pub struct Generator {
    dice: fastrand::Rng,
    /// The aliases that expressions may refer to.
    scope: Vec<String>,
    aliases: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { dice: fastrand::Rng::with_seed(seed), scope: Vec::new(), aliases: 0 }
    }

    pub fn schema(&mut self) -> Vec<String> {
        let mut script = Vec::new();
        for (table, rows) in TABLES {
            script.push(format!(
                "CREATE TABLE {table} (id int PRIMARY KEY, i int, j int, n numeric(6,2), t text, b bool, d date)"
            ));
            for id in 0..rows {
                script.push(
                    self.fill(
                        &format!("INSERT INTO {table} VALUES ({id}, {{I}}, {{I}}, {{N}}, {{T}}, {{B}}, {{D}})"),
                        0,
                    ),
                );
            }
            for _ in 0..3 {
                script.push(self.fill(
                    &format!("CREATE INDEX ON {table} ({{i|j|n|t|d}} {{|DESC}} {{|NULLS FIRST}}{{|, j|, t DESC}})"),
                    0,
                ));
            }
        }
        script
    }

    pub fn statement(&mut self) -> String {
        (self.scope, self.aliases) = (Vec::new(), 0);
        if self.dice.u32(..6) == 0 {
            let (form, target) = (self.pick(WRITE), self.enter_table());
            let check = self.fill("SELECT * FROM medium WHERE {i|j|id} >= 0; SELECT * FROM large WHERE t >= {T}", 0);
            return format!("{}; {check}", self.fill(&form.replace("{target}", &target), 0));
        }
        let (form, from) = (self.pick(STATEMENT), self.joined_sources());
        self.fill(form, 0).replace("{from}", &from)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.dice.usize(..choices.len())]
    }

    fn enter(&mut self, source: &str) -> String {
        self.aliases += 1;
        self.scope.push(format!("x{}", self.aliases));
        format!("{source} x{}", self.aliases)
    }

    fn enter_table(&mut self) -> String {
        let (table, _) = self.pick(&TABLES);
        self.enter(table)
    }

    fn source(&mut self) -> String {
        let outer = std::mem::take(&mut self.scope);
        let (form, only) = (self.pick(SOURCE), self.enter_table());
        let source = self.fill(&form.replace("{only}", &only), 1);
        self.scope = outer;
        self.enter(&source)
    }

    fn joined_sources(&mut self) -> String {
        let mut from = self.source();
        for _ in 0..self.dice.usize(..3) {
            let (left, right) = (self.column("{id|i|j}"), self.source());
            let form = format!(" {{|LEFT|LEFT|RIGHT|FULL}} JOIN {{right}} ON {left} = x{}.{{id|i|j}}", self.aliases);
            from += &self.fill(&form, 1).replace("{right}", &right);
            if self.dice.bool() {
                from += &self.fill(" AND {b}", 1);
            }
        }
        from
    }

    fn column(&mut self, names: &str) -> String {
        let alias = self.scope[self.dice.usize(..self.scope.len())].clone();
        format!("{alias}.{}", self.fill(names, 0))
    }

    /// Tables that the form brings into scope leave it again at its end.
    fn fill(&mut self, mut form: &str, depth: usize) -> String {
        let (mut sql, outer, mut last_table) = (String::new(), self.scope.len(), String::new());
        while let Some((before, (hole, after))) =
            form.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            sql += before;
            sql += &match hole {
                "table" => {
                    last_table = self.enter_table();
                    last_table.clone()
                }
                "table column" => {
                    if last_table.is_empty() {
                        last_table = self.enter_table();
                    }
                    format!("{}.{}", last_table.rsplit(' ').next().unwrap_or_default(), self.pick(&["id", "i", "j"]))
                }
                "last table" => last_table.clone(),
                _ => self.hole(hole, depth),
            };
            form = after;
        }
        self.scope.truncate(outer);
        sql + form
    }

    fn hole(&mut self, hole: &str, depth: usize) -> String {
        let (forms, columns) = match hole {
            "i" => (INTEGER, "{id|i|j}"),
            "n" => (NUMERIC, "n"),
            "t" => (TEXT, "t"),
            "b" => (BOOLEAN, "b"),
            "d" => (DATE, "d"),
            "I" | "N" | "T" | "B" | "D" => return self.constant(hole),
            _ if hole.contains('|') => return self.pick(&hole.split('|').collect::<Vec<_>>()).to_owned(),
            _ => return format!("{{{hole}}}"),
        };
        let branching = if hole == "b" { 9 } else { 4 };
        match self.dice.u32(..10) {
            roll if roll < branching && depth < MAX_DEPTH => {
                let form = self.pick(forms);
                self.fill(form, depth + 1)
            }
            9 if hole != "b" => {
                format!("({} {})", self.constant(&hole.to_ascii_uppercase()), if hole == "t" { "|| ''" } else { "+ 0" })
            }
            _ => self.column(columns),
        }
    }

    fn constant(&mut self, kind: &str) -> String {
        let (ty, constant) = match kind {
            "I" => ("int", self.dice.i32(-3..9).to_string()),
            "N" => ("numeric", format!("{}.{}", self.dice.i32(-3..9), self.pick(&["00", "25", "50"]))),
            "T" => ("text", format!("'{}'", self.pick(&["", "a", "A", "ab", "b", " ba ", "abc"]))),
            "B" => ("bool", self.dice.bool().to_string()),
            _ => ("date", format!("date '2024-0{}-{}'", self.dice.u32(1..4), self.dice.u32(27..30))),
        };
        if self.dice.u32(..8) == 0 { format!("NULL::{ty}") } else { constant }
    }
}
