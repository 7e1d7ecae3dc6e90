//! The names of a row's fields. A `record` does not carry them, so it is followed back to where it was made.

use std::collections::BTreeSet;

use spatedb_query::{Body, Callee, ColumnRef, Cte, ExprKind, FromItem, Query, Source, SourceColumn, SourceKind};
use spatedb_types::Type;

use super::from::unused;
use super::named_row::join_row;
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

/// The fields of a row from which they cannot be selected by name: a source's, if two share one, and a join's, since
/// PostgreSQL does not look for names in the subquery that it is printed as.
fn unselectable_fields(origin: &Expr, trail: &Trail) -> Option<Vec<SourceColumn>> {
    if let ExprKind::WholeRow(source) = origin.kind {
        let columns = &trail.source(source)?.columns;
        let names: BTreeSet<_> = columns.iter().map(|column| &column.name).collect();
        return (names.len() < columns.len()).then(|| columns.clone());
    }
    let column =
        |field: &Expr| SourceColumn { name: String::new(), ty: field.ty, collation: field.collation, dropped: false };
    Some(join_row(origin)?.fields.iter().map(column).collect())
}

impl<'a> Printer<'a> {
    fn trail(&self) -> Trail<'a> {
        let sources = self.sources.iter().filter_map(|named| named.source).collect();
        Trail { sources, ctes: self.ctes.clone(), groupings: self.groupings.clone() }
    }

    pub(super) fn field(&mut self, row: &'a Expr, index: u16) {
        let mut trail = self.trail();
        let origin = trail.origin(row).filter(|_| row.ty == Type::RECORD && self.fits_subquery(row));
        if let Some(fields) = origin.and_then(|origin| unselectable_fields(origin, &trail)) {
            return self.field_by_position(row, fields, index);
        }
        let row = self.resolved(row);
        self.parenthesized(!matches!(row.kind, ExprKind::Subscript(_) | ExprKind::Field(..)), |p| p.expr(row));
        self.field_selector(row, index);
    }

    /// Spreads the row over numbered columns, and selects one.
    fn field_by_position(&mut self, row: &'a Expr, mut fields: Vec<SourceColumn>, index: u16) {
        (1..).zip(&mut fields).for_each(|(number, field)| field.name = format!("f{number}"));
        let alias = unused("r", |name| self.names_source(name));
        let qualify = std::mem::replace(&mut self.qualify, true);
        self.push(&format!("(SELECT {alias}.f{} FROM pg_catalog.unnest(ARRAY[", index + 1)).outer_expr(row);
        self.push("]) ").push(&alias).column_definitions(&fields);
        self.push(")").qualify = qualify;
    }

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
        let mut trail = self.trail();
        let origin = trail.origin(row)?;
        match &origin.kind {
            ExprKind::Row { names, .. } => names.get(index).cloned(),
            ExprKind::Case(_) => join_row(origin)?.names.get(index).cloned(),
            ExprKind::WholeRow(source) => match trail.source(*source) {
                Some(source) => source.columns.get(index).map(|column| column.name.clone()),
                None => self.named(*source)?.columns.get(index).cloned(),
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
