//! Queries: `SELECT`, `VALUES` and set operations.

mod cte;
mod from;
mod function;
mod grouping;
mod join;
mod locking;
mod order;
mod select;
mod set_operation;
mod traversal;

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{
    Body, Cell, Expr, ExprKind, FromItem, OutputColumn, Query, Select, Source, SourceColumn, SourceId, SourceKind,
    Values,
};
use spatedb_types::Type;

use crate::binder::{Binder, Near};
use crate::clause::Clause;
use crate::collate::Collations;
use crate::scope::{Entry, Visible};
pub(crate) use cte::{CteEntry, count_cte_references};
pub(crate) use join::note_null_extended;
pub(crate) use locking::returns_sets;

/// The most columns that a query or a row may have.
pub(crate) const MAX_COLUMNS: usize = 1664;

/// What becomes of result columns that are bare strings, NULLs or parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unknowns {
    AsText,
    /// The caller gives them their types, through [`Binder::convert_outputs`].
    Kept,
}

impl Binder<'_> {
    pub fn query(&mut self, query: &ast::Query, unknowns: Unknowns) -> Result<Query> {
        self.with_level(query.with.as_ref(), |this| this.query_body(query, unknowns, None))
    }

    /// Binds all but a query's `WITH`. If it is the query of a `WITH RECURSIVE` item, `cte` is that item.
    fn query_body(&mut self, query: &ast::Query, unknowns: Unknowns, cte: Option<SourceId>) -> Result<Query> {
        let (bound, name, construct) = match &query.body {
            ast::QueryBody::Select(select) => return self.select(select, query, unknowns),
            ast::QueryBody::Values(rows) => (self.values(rows)?, Some("*VALUES*"), "VALUES"),
            ast::QueryBody::SetOperation { op, all, inputs } => {
                (self.set_operation(*op, *all, inputs, cte)?, None, "UNION/INTERSECT/EXCEPT")
            }
        };
        if let Some(clause) = query.locking.first() {
            return Err(locking::not_allowed(clause.strength, construct));
        }
        let mut bound = if query.order_by.is_empty() { bound } else { self.sort_result(bound, name, &query.order_by)? };
        self.limit(query, &mut bound)?;
        Ok(bound)
    }

    /// Applies an `ORDER BY` to `VALUES`, or to a set operation, which has no `name` and allows no expressions.
    fn sort_result(&mut self, mut query: Query, name: Option<&str>, order_by: &[ast::OrderItem]) -> Result<Query> {
        let id = self.new_source();
        let names = query.columns.iter().map(|column| column.name.clone()).collect();
        let mut targets = Targets { exprs: output_columns(id, &query), names };
        let mut source =
            Source { id, kind: SourceKind::Relation(0), alias: None, columns: source_columns(&query), lateral: false };
        let entry = self.add_entry(Entry::of_source(&source, name.map(str::to_owned)));
        self.level_mut().scope = vec![Visible::new(entry)];
        let order_by = self.order_by(order_by, &mut targets)?;
        self.level_mut().scope.clear();
        match targets.exprs.get(targets.names.len()) {
            None => query.order_by = order_by,
            Some(extra) if name.is_none() => {
                return Err(error!(FEATURE_NOT_SUPPORTED, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause")
                    .detail("Only result column names can be used, not expressions or functions.")
                    .hint("Add the expression/function to every SELECT, or move the UNION into a FROM clause.")
                    .near(extra.at));
            }
            Some(_) => {
                let columns = query.columns.clone();
                source.kind = SourceKind::Subquery(Box::new(query));
                let from = vec![FromItem::Source(Box::new(source))];
                let select =
                    self.finish_select(Select { from, outputs: targets.exprs, ..Select::default() }, None, None)?;
                query = Query { order_by, ..Query::new(Body::Select(Box::new(select)), columns) };
            }
        }
        Ok(query)
    }

    fn values(&mut self, rows: &[Vec<ast::Expr>]) -> Result<Query> {
        let (mut width, mut cells) = (None, Vec::new());
        for row in rows {
            let row = self.in_clause(Clause::Values, |this| this.expanded_list(row, Self::expr))?;
            check_row_width(*width.get_or_insert(row.len()), &row)?;
            cells.extend(row);
        }
        let width = check_column_count(width.unwrap_or(0))?;
        let mut columns = Vec::new();
        for index in 0..width {
            let ty = self.unify(cells.iter_mut().skip(index).step_by(width), "VALUES")?;
            let collation = self.result_collation(ty, &Collations::of(cells.iter().skip(index).step_by(width))?);
            columns.push(OutputColumn { name: format!("column{}", index + 1), ty, collation, origin: None });
        }
        if width == 0 {
            return Err(spatedb_error::Error::unsupported("a VALUES list of no columns"));
        }
        Ok(Query::new(Body::Values(Values { width, cells: cells.into_iter().map(cell).collect() }), columns))
    }

    /// Replaces a query's result by what `convert` makes of each row.
    pub fn project(
        &mut self,
        mut query: Query,
        convert: impl FnOnce(&mut Self, Vec<Expr>) -> Result<Vec<(String, Expr)>>,
    ) -> Result<Query> {
        let unsorted = query.order_by.is_empty() && query.offset.is_none();
        let id = self.new_source();
        let mut inputs = output_columns(id, &query);
        inputs.iter_mut().enumerate().for_each(|(index, input)| input.at = set_operation::position(&query, index));
        if let Body::Select(select) = &mut query.body {
            if unsorted && select.distinct == spatedb_query::Distinct::No {
                let outputs = convert(self, std::mem::take(&mut select.outputs))?;
                (query.columns, select.outputs) = named_outputs(outputs);
                return Ok(query);
            }
            // What has no type yet moves up, to be read as the type that `convert` gives it.
            for ((input, output), column) in inputs.iter_mut().zip(&mut select.outputs).zip(&mut query.columns) {
                if output.ty == Type::UNKNOWN {
                    *input = std::mem::replace(output, Expr::null(Type::TEXT));
                    column.ty = Type::TEXT;
                }
            }
        }
        Ok(select_from(id, query, convert(self, inputs)?))
    }

    /// Converts a query's columns to `types`, unless they have them already.
    pub fn convert_outputs(
        &mut self,
        query: Query,
        types: &[Type],
        mut convert: impl FnMut(&mut Self, usize, Expr) -> Result<Expr>,
    ) -> Result<Query> {
        if query.columns.iter().zip(types).all(|(column, &ty)| column.ty == ty || column.ty.unmodified() == ty) {
            return Ok(query);
        }
        let names: Vec<_> = query.columns.iter().map(|column| column.name.clone()).collect();
        self.project(query, |this, outputs| {
            let outputs = names.into_iter().zip(outputs).enumerate();
            outputs.map(|(index, (name, output))| Ok((name, convert(this, index, output)?))).collect()
        })
    }
}

pub(crate) fn cell(expr: Expr) -> Cell {
    match expr.kind {
        ExprKind::Const(value) => Cell::Const(value),
        _ => Cell::Expr(Box::new(expr)),
    }
}

pub(crate) fn check_row_width(width: usize, row: &[Expr]) -> Result<()> {
    if row.len() != width {
        let at = row.first().map(|first| first.at).unwrap_or_default();
        return Err(error!(SYNTAX_ERROR, "VALUES lists must all be the same length").near(at));
    }
    Ok(())
}

fn check_column_count(count: usize) -> Result<usize> {
    if count > MAX_COLUMNS {
        return Err(error!(TOO_MANY_COLUMNS, "target lists can have at most {MAX_COLUMNS} entries"));
    }
    Ok(count)
}

/// References to a query's columns, when it is read as `source`.
pub(crate) fn output_columns(source: SourceId, query: &Query) -> Vec<Expr> {
    let columns = query.columns.iter().enumerate();
    columns
        .map(|(index, column)| Expr { collation: column.collation, ..Expr::column(source, index, column.ty) })
        .collect()
}

fn source_columns(query: &Query) -> Vec<SourceColumn> {
    let column = |column: &OutputColumn| SourceColumn {
        name: column.name.clone(),
        ty: column.ty,
        collation: column.collation,
        dropped: false,
    };
    query.columns.iter().map(column).collect()
}

pub(crate) fn named_outputs(outputs: Vec<(String, Expr)>) -> (Vec<OutputColumn>, Vec<Expr>) {
    let describe = |(name, expr): (String, Expr)| {
        (OutputColumn { name, ty: expr.ty, collation: expr.collation, origin: None }, expr)
    };
    outputs.into_iter().map(describe).unzip()
}

/// `SELECT outputs FROM (query)`. The query's `WITH` moves out, since one that writes must be at the top.
pub(crate) fn select_from(id: SourceId, mut query: Query, outputs: Vec<(String, Expr)>) -> Query {
    let (ctes, columns) = (std::mem::take(&mut query.ctes), source_columns(&query));
    let source = Source { id, kind: SourceKind::Subquery(Box::new(query)), alias: None, columns, lateral: false };
    let (columns, outputs) = named_outputs(outputs);
    let select = Select { from: vec![FromItem::Source(Box::new(source))], outputs, ..Select::default() };
    Query { ctes, ..Query::new(Body::Select(Box::new(select)), columns) }
}

/// The visible results of a query, and after them any that it only sorts by.
#[derive(Default)]
pub(crate) struct Targets {
    pub exprs: Vec<Expr>,
    /// Of the visible ones.
    pub names: Vec<String>,
}
