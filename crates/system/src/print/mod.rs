//! Prints bound trees and definitions back as SQL, laid out as PostgreSQL lays them out, since tools parse the text.
//!
//! What is printed must bind to the same tree again under the same search path. So operands keep their implicit casts,
//! constants carry their types, and every source gets a name that no enclosing query uses.

mod assignment;
mod call;
mod definition;
mod expr;
mod from;
mod function;
mod json;
mod named_row;
mod query;
mod record;
mod write;

use spatedb_catalog::{Function, Relation};
use spatedb_error::{Error, Result};
use spatedb_parser::quote_ident;
use spatedb_query::{Cte, Expr, Grouping, Source, SourceId, Windowing};
use spatedb_types::Context;

pub(crate) use definition::{
    action_words, constraint_definition, index_column, index_definition, rule_definition, view_definition,
};
pub(crate) use function::{Arguments, function_arguments, function_body, function_definition, function_result};

use crate::scope::Scope;

const CLAUSE_INDENT: usize = 8;
const ITEM_INDENT: usize = 4;
/// Deeper nesting is indented no further, or the text would grow with the square of the depth.
const MAX_INDENT: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Parentheses around every operation.
    Plain,
    /// Only those that the reader needs.
    Pretty,
}

/// A source as the text names it.
struct Named<'a> {
    id: SourceId,
    name: String,
    columns: Vec<String>,
    /// None for a row that no `FROM` lists, such as `excluded`.
    source: Option<&'a Source>,
}

pub(crate) struct Printer<'a> {
    scope: Scope<'a>,
    style: Style,
    out: String,
    indent: usize,
    /// The sources, groupings and windows of the enclosing queries, and their CTEs, innermost last.
    sources: Vec<Named<'a>>,
    groupings: Vec<&'a Grouping>,
    windowings: Vec<&'a Windowing>,
    ctes: Vec<&'a Cte>,
    query_depth: usize,
    /// Whether columns need the names of their sources.
    qualify: bool,
    /// The function whose parameters are in scope.
    function: Option<&'a Function>,
    /// The first thing that could not be printed.
    failure: Option<Error>,
}

/// Prints an expression that stands alone, over the row of `table` if there is one.
pub fn expression_text(cx: &dyn Context, table: Option<&Relation>, expr: &Expr) -> Result<String> {
    expressions(Scope::new(cx)?, Style::Plain, table, [expr])
}

/// Prints stand-alone expressions, separated by commas.
pub(crate) fn expressions<'a>(
    scope: Scope<'a>,
    style: Style,
    table: Option<&Relation>,
    exprs: impl IntoIterator<Item = &'a Expr>,
) -> Result<String> {
    let mut printer = Printer::new(scope, style).over(table);
    printer.list(exprs, Printer::bare);
    printer.finish()
}

/// A string constant, for a session in which backslashes are ordinary characters.
fn quote_string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl<'a> Printer<'a> {
    fn new(scope: Scope<'a>, style: Style) -> Self {
        Self {
            scope,
            style,
            out: String::new(),
            indent: 0,
            sources: Vec::new(),
            groupings: Vec::new(),
            windowings: Vec::new(),
            ctes: Vec::new(),
            query_depth: 0,
            qualify: false,
            function: None,
            failure: None,
        }
    }

    fn over(mut self, table: Option<&Relation>) -> Self {
        if let Some(table) = table {
            self.name_row(SourceId::TABLE, &table.name, table);
        }
        self
    }

    /// Makes a source of a table's row known by `name`.
    fn name_row(&mut self, id: SourceId, name: &str, table: &Relation) -> &mut Self {
        let columns = table.columns.iter().map(|column| column.name.clone()).collect();
        self.sources.push(Named { id, name: name.to_owned(), columns, source: None });
        self
    }

    fn finish(self) -> Result<String> {
        self.failure.map_or(Ok(self.out), Err)
    }

    fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    fn push(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn push_if(&mut self, condition: bool, text: &str) -> &mut Self {
        self.push(if condition { text } else { "" })
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.push(&quote_ident(name))
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            self.push_if(position > 0, ", ");
            print(self, item);
        }
        self
    }

    /// `(a, b)`
    fn names(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        let quoted: Vec<_> = names.into_iter().map(|name| quote_ident(name.as_ref()).into_owned()).collect();
        self.push("(").push(&quoted.join(", ")).push(")")
    }

    fn parenthesized(&mut self, needed: bool, print: impl FnOnce(&mut Self)) {
        self.push_if(needed, "(");
        print(self);
        self.push_if(needed, ")");
    }

    fn trim_end(&mut self) {
        self.out.truncate(self.out.trim_end_matches(' ').len());
    }

    fn new_line(&mut self, indent: usize) -> &mut Self {
        self.trim_end();
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', indent.min(MAX_INDENT)));
        self
    }

    /// Starts a line `offset` spaces to the right of where the current query starts.
    fn clause(&mut self, offset: usize, keyword: &str) -> &mut Self {
        self.new_line(self.indent.saturating_sub(CLAUSE_INDENT) + offset).push(keyword)
    }
}

/// Whether anything can see the names of a query's columns.
#[derive(Clone, Copy, PartialEq)]
enum Labels {
    Visible,
    Hidden,
}
