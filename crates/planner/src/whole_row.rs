//! Spells out whole-row references as rows of columns, so that nothing else need know of them.

use std::collections::{BTreeMap, BTreeSet};

use spatedb_catalog::Catalog;
use spatedb_query::{Action, Body, Expr, ExprKind, OnConflict, Query, Source, SourceColumn, SourceId, Visitor};
use spatedb_types::Type;

use crate::PRESENT;

/// Returns the sources that had such references.
pub(crate) fn expand_in_query(query: &mut Query, catalog: &Catalog) -> BTreeSet<SourceId> {
    let mut shapes = Shapes::default();
    query.for_each_expr(|expr| {
        if let ExprKind::WholeRow(source) = expr.kind {
            shapes.0.insert(source, Vec::new());
        }
    });
    if !shapes.0.is_empty() {
        shapes.query(query);
        query.rewrite(|expr| {
            if let ExprKind::WholeRow(source) = expr.kind {
                *expr = spelled_out(source, &shapes.0[&source], expr.ty, catalog);
            }
        });
    }
    shapes.0.into_keys().collect()
}

pub(crate) fn present(source: SourceId) -> Expr {
    Expr::column(source, PRESENT.into(), Type::BOOL)
}

fn spelled_out(source: SourceId, columns: &[SourceColumn], ty: Type, catalog: &Catalog) -> Expr {
    let live = columns.iter().enumerate().filter(|(_, column)| !column.dropped);
    let (fields, mut names): (_, Vec<_>) =
        live.map(|(index, column)| (Expr::column(source, index, column.ty), column.name.clone())).unzip();
    // Aliases do not rename the fields of a named type.
    let declared = catalog.row_relation(ty).into_iter().flat_map(|relation| relation.live_columns());
    names.iter_mut().zip(declared).for_each(|(name, (_, column))| name.clone_from(&column.name));
    Expr::new(ExprKind::Row { fields, names }, ty).only_if(present(source))
}

/// Fills in the columns of the sources that it is given.
#[derive(Default)]
struct Shapes(BTreeMap<SourceId, Vec<SourceColumn>>);

impl Shapes {
    fn note(&mut self, source: SourceId, columns: &[SourceColumn]) {
        if let Some(shape) = self.0.get_mut(&source) {
            *shape = columns.to_vec();
        }
    }
}

impl Visitor for Shapes {
    fn source(&mut self, source: &Source) {
        self.note(source.id, &source.columns);
        source.walk(self);
    }

    fn query(&mut self, query: &Query) {
        if let Body::Modify(modify) = &query.body {
            if let Some(returning) = &modify.returning {
                self.note(returning.old, &modify.target.columns);
                self.note(returning.new, &modify.target.columns);
            }
            if let Action::Insert(insert) = &modify.action
                && let Some(OnConflict { update: Some(update), .. }) = &insert.on_conflict
            {
                self.note(update.excluded, &modify.target.columns);
            }
        }
        query.walk(self);
    }
}
