//! The names of a row's fields. A `record` does not carry them, so it is followed back to where it was made.

use spatedb_query::{Body, Callee, ColumnRef, Cte, ExprKind, FromItem, Query, Source, SourceKind};

use super::write::other_items;
use super::*;

/// What the queries passed on the way define. Ids are unique in a statement, so nothing need leave.
struct Trail<'a> {
    sources: Vec<&'a Source>,
    ctes: Vec<&'a Cte>,
    groupings: Vec<&'a Grouping>,
}

impl<'a> Trail<'a> {
    fn source(&self, id: SourceId) -> Option<&'a Source> {
        self.sources.iter().copied().find(|source| source.id == id)
    }

    /// The expression that made a record.
    fn origin(&mut self, row: &'a Expr) -> Option<&'a Expr> {
        match &row.kind {
            ExprKind::Column(column) => self.column(*column),
            ExprKind::Cast(cast) => self.origin(&cast.arg),
            ExprKind::Field(outer, index) => match &self.origin(outer)?.kind {
                ExprKind::Row { fields, .. } => self.origin(fields.get(usize::from(*index))?),
                _ => None,
            },
            ExprKind::Subquery(subquery) => self.output(&subquery.query, 0),
            _ => Some(row),
        }
    }

    fn column(&mut self, ColumnRef { source, index }: ColumnRef) -> Option<&'a Expr> {
        let index = usize::from(index);
        if let Some(grouping) = self.groupings.iter().copied().find(|grouping| grouping.key_source == source) {
            return self.origin(grouping.keys.get(index)?);
        }
        let query = match &self.source(source)?.kind {
            SourceKind::Subquery(query) => query,
            SourceKind::Cte { cte, .. } => &self.ctes.iter().copied().find(|known| known.id == *cte)?.query,
            _ => return None,
        };
        self.output(query, index)
    }

    fn output(&mut self, query: &'a Query, index: usize) -> Option<&'a Expr> {
        self.ctes.extend(&query.ctes);
        let (from, outputs) = match &query.body {
            Body::Select(select) => {
                self.groupings.extend(&select.grouping);
                (select.from.as_slice(), &select.outputs)
            }
            Body::Modify(modify) => (other_items(&modify.action), &modify.returning.as_ref()?.outputs),
            Body::SetOperation(operation) => return self.output(&operation.left, index),
            Body::Values(_) => return None,
        };
        self.sources.extend(from.iter().flat_map(FromItem::sources));
        self.origin(outputs.get(index)?)
    }
}

impl<'a> Printer<'a> {
    pub(super) fn field_selector(&mut self, row: &'a Expr, index: u16) {
        match self.field_name(row, usize::from(index)) {
            Some(name) => _ = self.push(".").name(&name),
            None => self.fail(Error::unsupported("printing a field of an anonymous row")),
        }
    }

    fn field_name(&self, row: &'a Expr, index: usize) -> Option<String> {
        if let Some(relation) = self.scope.catalog.row_relation(row.ty) {
            return relation.columns.get(index).map(|column| column.name.clone());
        }
        let sources = self.sources.iter().filter_map(|named| named.source).collect();
        let mut trail = Trail { sources, ctes: self.ctes.clone(), groupings: self.groupings.clone() };
        match &trail.origin(row)?.kind {
            // The row of a join has names of its own, but is printed as `ROW(...)` too.
            ExprKind::Row { .. } => Some(format!("f{}", index + 1)),
            ExprKind::WholeRow(source) => match self.named(*source) {
                Some(named) => named.columns.get(index).cloned(),
                None => self.column_names(trail.source(*source)?).into_iter().nth(index),
            },
            ExprKind::Call(call) => match call.callee {
                Callee::Builtin(function) => function.signature.columns.get(index).map(|field| field.name.clone()),
                Callee::User(function) => {
                    let name = &self.scope.catalog.function(function)?.outputs().nth(index)?.name;
                    Some(name.clone().unwrap_or_else(|| format!("column{}", index + 1)))
                }
            },
            _ => None,
        }
    }
}
