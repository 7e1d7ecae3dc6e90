//! `JSON_TABLE`, which becomes the lateral subquery that the standard defines it by.
//!
//! `input` evaluates the document and the variables once. Each `COLUMNS` clause has a row for each item that its path
//! finds, left-joined to its nested paths. Those are joined to each other `FULL ... ON false`, so that their rows come
//! one path after another.

use super::expr::{literal, syntax_call};
use super::json::{cast, flag, system_type};
use super::json_query::{Fallback, Function, Handling, Lookup};
use super::*;

/// A path and its `COLUMNS`.
struct Level {
    path: String,
    columns: Vec<(Ident, Column)>,
    nested: Vec<Level>,
}

enum Column {
    Ordinality,
    Found { function: Function, ty: TypeName, path: String, handling: Box<Handling> },
}

struct Builder {
    variables: Vec<String>,
    fails_on_error: bool,
    at: usize,
}

impl Parser<'_> {
    /// After `JSON_TABLE (`.
    pub(super) fn json_table(&mut self, at: usize) -> Result<Query> {
        let document = cast(self.json_value()?, system_type("jsonb", at));
        self.expect(COMMA)?;
        let mut names = Vec::new();
        let path = self.json_table_path(&mut names)?;
        let (variables, values): (Vec<_>, Vec<_>) = self.json_variables()?.into_iter().unzip();
        let level = self.json_table_level(path, &mut names)?;
        let on_error = self.choose(&[(&[ERROR], true), (&[EMPTY, ARRAY], false), (&[EMPTY], false)]);
        if on_error.is_some() {
            self.expect_all(&[ON, ERROR])?;
        }
        self.expect(RPAREN)?;
        Ok(Builder { variables, fails_on_error: on_error == Some(true), at }.table(document, values, level))
    }

    /// Paths and columns share one set of `names`.
    fn json_table_name(&mut self, names: &mut Vec<String>) -> Result<Ident> {
        let ident = self.ident()?;
        if names.contains(&ident.name) {
            let message = format!("duplicate JSON_TABLE column or path name: {}", ident.name);
            return Err(Error::new(SqlState::DUPLICATE_ALIAS, message).at(ident.at));
        }
        names.push(ident.name.clone());
        Ok(ident)
    }

    fn json_table_path(&mut self, names: &mut Vec<String>) -> Result<String> {
        let path = self.string()?;
        if self.eat(AS) {
            self.json_table_name(names)?;
        }
        Ok(path)
    }

    fn json_table_level(&mut self, path: String, names: &mut Vec<String>) -> Result<Level> {
        /// How many levels of the tree a nested path becomes.
        const DEPTH: usize = 4;
        let mut level = Level { path, columns: Vec::new(), nested: Vec::new() };
        self.expect_all(&[COLUMNS, LPAREN])?;
        loop {
            if self.is(NESTED) && (self.peek_at(1) == PATH || self.peek_at(1).is_string()) {
                self.after(1).eat(PATH);
                let path = self.json_table_path(names)?;
                level.nested.push(self.nested(|p| p.json_table_level(path, names))?);
                (0..DEPTH).try_for_each(|_| self.deepen())?;
            } else {
                let name = self.json_table_name(names)?;
                let column = self.json_table_column(&name.name)?;
                level.columns.push((name, column));
            }
            if !self.eat(COMMA) {
                return self.expect(RPAREN).map(|()| level);
            }
        }
    }

    fn json_table_column(&mut self, name: &str) -> Result<Column> {
        if self.eat_phrase(&[FOR, ORDINALITY])? {
            return Ok(Column::Ordinality);
        }
        let ty = self.type_name()?;
        let written = self.choose(&[(&[EXISTS], Function::Exists), (&[FORMAT, JSON], Function::Query)]);
        let member = || format!("$.\"{}\"", name.replace('\\', r"\\").replace('"', "\\\""));
        let path = self.clause(&[PATH], Self::string)?.unwrap_or_else(member);
        let handling = self.json_handling(written.unwrap_or(Function::Column))?;
        let is_json = handling.wrapper.is_some() || handling.omits_quotes.is_some();
        let function = written.unwrap_or(if is_json { Function::Query } else { Function::Column });
        Ok(Column::Found { function, ty, path, handling: Box::new(handling) })
    }
}

impl Builder {
    fn table(&self, document: Expr, values: Vec<Expr>, level: Level) -> Query {
        let names = ["document".to_owned()].into_iter().chain((0..values.len()).map(variable_column));
        let values = [document].into_iter().chain(values);
        let input = select(names.zip(values).map(|(name, value)| self.target(value, Some(name))).collect(), Vec::new());
        let rows = self.rows(self.column("input", "document"), level);
        select(vec![self.all_of("found")], vec![self.derived(input, "input"), self.derived(rows, "found")])
    }

    fn rows(&self, document: Expr, Level { path, columns, nested }: Level) -> Query {
        let at = self.at;
        let on_error = self.fails_on_error.then_some(Fallback::Error);
        let wrapped = Handling { wrapper: Some("UNCONDITIONAL"), on_error, ..Handling::default() };
        let items = self.lookup(document, path).call(Function::Query, &system_type("jsonb", at), wrapped, at);
        let call = Expr::new(syntax_call("jsonb_array_elements", vec![items], at), at);
        let mut from = FromItem::Functions(Box::new(FromFunctions {
            functions: vec![FromFunction { call, columns: Vec::new() }],
            rows_from: false,
            lateral: true,
            with_ordinality: true,
            alias: Some(self.alias("item")),
            columns: Vec::new(),
        }));
        let item = || self.column("item", "value");
        let value = |column| match column {
            Column::Ordinality => cast(self.column("item", "ordinality"), system_type("int4", at)),
            Column::Found { function, ty, path, handling } => {
                self.lookup(item(), path).call(function, &ty, *handling, at)
            }
        };
        let mut targets: Vec<_> =
            columns.into_iter().map(|(name, column)| self.target(value(column), Some(name.name))).collect();
        let children = nested.into_iter().map(|level| self.rows(item(), level));
        if let Some(children) = children.reduce(|earlier, later| self.one_after_another(earlier, later)) {
            targets.push(self.all_of("nested"));
            from = self.join(JoinKind::Left, from, self.derived(children, "nested"), true);
        }
        select(targets, vec![from])
    }

    fn one_after_another(&self, earlier: Query, later: Query) -> Query {
        let both = self.join(JoinKind::Full, self.derived(earlier, "earlier"), self.derived(later, "later"), false);
        select(vec![self.all_of("earlier"), self.all_of("later")], vec![both])
    }

    fn lookup(&self, document: Expr, path: String) -> Lookup {
        let variable =
            |(number, name): (usize, &String)| (name.clone(), self.column("input", &variable_column(number)));
        let variables = self.variables.iter().enumerate().map(variable).collect();
        Lookup { document, path: literal(Literal::String(path), self.at), variables }
    }

    fn column(&self, source: &str, name: &str) -> Expr {
        Expr::new(ExprKind::Column(vec![self.alias(source).name.name, name.to_owned()]), self.at)
    }

    fn all_of(&self, source: &str) -> Target {
        self.target(Expr::new(ExprKind::Star(vec![self.alias(source).name.name]), self.at), None)
    }

    fn target(&self, expr: Expr, alias: Option<String>) -> Target {
        Target { expr, alias, at: self.at }
    }

    fn alias(&self, name: &str) -> Alias {
        Alias { name: Ident { name: format!("json_{name}"), at: self.at }, columns: Vec::new() }
    }

    fn derived(&self, query: Query, name: &str) -> FromItem {
        FromItem::Subquery { query: Box::new(query), lateral: true, alias: Some(self.alias(name)), at: self.at }
    }

    fn join(&self, kind: JoinKind, left: FromItem, right: FromItem, on: bool) -> FromItem {
        FromItem::Join(Box::new(Join {
            kind,
            left,
            right,
            condition: JoinCondition::On(flag(on, self.at)),
            alias: None,
        }))
    }
}

fn variable_column(number: usize) -> String {
    format!("variable_{number}")
}

fn select(targets: Vec<Target>, from: Vec<FromItem>) -> Query {
    QueryBody::Select(Box::new(Select { targets, from, ..Select::default() })).into()
}
