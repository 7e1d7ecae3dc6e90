//! Statements that the executor makes for itself, to enforce foreign keys and to load rows with `ON CONFLICT`.

use spatedb_catalog::Relation;
use spatedb_engine::Snapshot;
use spatedb_error::Result;
use spatedb_query::{Action, Body, Expr, ExprKind, Modify, Query, Source, SourceColumn, SourceId, SourceKind};
use spatedb_types::{Type, Value};

use crate::{Execution, Host};

pub(crate) fn parameter(index: usize, ty: Type) -> Expr {
    Expr::new(ExprKind::Param(index as u32), ty)
}

/// The table, as [`SourceId::TABLE`].
pub(crate) fn source(table: &Relation) -> Source {
    let columns = table.columns.iter().map(|column| SourceColumn {
        name: column.name.clone(),
        ty: column.ty,
        collation: column.collation,
        dropped: column.dropped,
    });
    Source {
        id: SourceId::TABLE,
        kind: SourceKind::Relation(table.oid),
        alias: None,
        columns: columns.collect(),
        lateral: false,
    }
}

pub(crate) fn modify(table: &Relation, action: Action) -> Query {
    let modify = Modify { table: table.oid, target: source(table), action, returning: None, view_checks: Vec::new() };
    Query::new(Body::Modify(Box::new(modify)), Vec::new())
}

pub(crate) fn prepare(query: Query, host: &dyn Host) -> Result<Execution> {
    Execution::new(&spatedb_planner::plan(query, host.catalog(), host, &[])?, host.catalog())
}

impl Execution {
    /// Returns whether it found or changed any row. The checks that a write calls for are left in the queue.
    pub(crate) fn run_once(&mut self, parameters: &[Value], snapshot: Snapshot, host: &mut dyn Host) -> Result<bool> {
        self.start(parameters, snapshot);
        let outcome = if self.writes {
            self.write(host).map(|()| self.rows_affected() > 0)
        } else {
            self.next(host).map(|row| row.is_some())
        };
        self.finish();
        outcome
    }
}
