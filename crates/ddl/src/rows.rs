//! Reading and writing a table's rows, by building queries for the executor.
//!
//! DDL holds locks that keep writers out, and must account for every committed row. So whatever the isolation level,
//! these queries see the newest commits.

use spatedb_catalog::{Column, Oid, Relation};
use spatedb_engine::Snapshot;
use spatedb_error::Result;
use spatedb_executor::{Environment, Evaluator, Execution};
use spatedb_query::{
    Action, Body, Expr, ExprKind, FromItem, Insert, Modify, OutputColumn, Query, Select, Source, SourceColumn,
    SourceId, SourceKind, Test,
};
use spatedb_types::{Type, Value};

use crate::context::Context;

pub(crate) fn source(id: SourceId, relation: &Relation) -> Source {
    let describe = |column: &Column| SourceColumn {
        name: column.name.clone(),
        ty: column.ty,
        collation: column.collation,
        dropped: column.dropped,
    };
    let columns = relation.columns.iter().map(describe).collect();
    Source { id, kind: SourceKind::Relation(relation.oid), alias: None, columns, lateral: false }
}

pub(crate) fn from(id: SourceId, relation: &Relation) -> FromItem {
    FromItem::Source(Box::new(source(id, relation)))
}

/// A reference to a column of [`SourceId::TABLE`].
pub(crate) fn column(relation: &Relation, position: u16) -> Expr {
    column_of(SourceId::TABLE, relation, position)
}

pub(crate) fn column_of(source: SourceId, relation: &Relation, position: u16) -> Expr {
    let column = &relation.columns[usize::from(position)];
    Expr { collation: column.collation, ..Expr::column(source, position.into(), column.ty) }
}

pub(crate) fn is(expr: Expr, test: Test) -> Expr {
    Expr::new(ExprKind::Is(Box::new(expr), test), Type::BOOL)
}

pub(crate) fn select(from: FromItem, filter: Option<Expr>, outputs: Vec<Expr>) -> Query {
    let describe =
        |expr: &Expr| OutputColumn { name: String::new(), ty: expr.ty, collation: expr.collation, origin: None };
    let columns = outputs.iter().map(describe).collect();
    Query::new(Body::Select(Box::new(Select { from: vec![from], filter, outputs, ..Select::default() })), columns)
}

/// An `INSERT` of the query's columns into those of the table that are not dropped.
pub(crate) fn insert(table: &Relation, rows: Query) -> Query {
    let unused = SourceId(rows.defined_sources().last().map_or(0, |id| id.0 + 1));
    let columns = table.live_columns().map(|(position, _)| position).collect();
    let modify = Modify {
        table: table.oid,
        target: source(unused, table),
        action: Action::Insert(Insert { columns, rows, on_conflict: None }),
        returning: None,
        view_checks: Vec::new(),
    };
    Query::new(Body::Modify(Box::new(modify)), Vec::new())
}

impl Context<'_> {
    /// The first row of a query, or for a write, the number of rows changed.
    pub fn run(&mut self, query: Query, parameters: &[Value], snapshot: Snapshot) -> Result<(Option<Vec<Value>>, u64)> {
        let catalog = self.catalog();
        let plan = spatedb_planner::plan(query, &catalog, self.host, parameters)?;
        let mut execution = Execution::new(&plan, &catalog)?;
        execution.start(parameters, snapshot);
        let first = execution.next(self.host).map(|row| row.map(<[Value]>::to_vec));
        let changed = execution.rows_affected();
        execution.finish();
        Ok((first?, changed))
    }

    pub fn first_row(&mut self, query: Query) -> Result<Option<Vec<Value>>> {
        let snapshot = self.session().latest_snapshot();
        Ok(self.run(query, &[], snapshot)?.0)
    }

    /// Whether any row of the table meets a condition over [`SourceId::TABLE`].
    pub fn any_row(&mut self, table: Oid, condition: Expr) -> Result<bool> {
        let table = self.relation(table)?;
        Ok(self.first_row(select(from(SourceId::TABLE, &table), Some(condition), Vec::new()))?.is_some())
    }

    /// The value of an expression that reads no row.
    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        Evaluator::new(std::slice::from_ref(expr), &self.catalog())?.evaluate(0, &[], Environment::Session(self.host))
    }
}
