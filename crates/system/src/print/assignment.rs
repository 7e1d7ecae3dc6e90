//! Assignments to columns and to parts of them. The binder folds all those to one column into a single value.

use spatedb_query::{Assignment, ExprKind, Indexes, SubqueryKind};

use super::expr::without_implicit_casts;
use super::*;

enum Step<'a> {
    Field(&'a Expr, u16),
    Indexes(&'a Indexes),
}

/// One assignment as it was written. The path is empty if it is to the whole column.
pub(super) struct Part<'a> {
    path: Vec<Step<'a>>,
    pub value: &'a Expr,
}

/// If a value is another with a piece replaced: that other, where the piece is, and the new piece.
fn replacement(value: &Expr) -> Option<(&Expr, Step<'_>, &Expr)> {
    match &without_implicit_casts(value).kind {
        ExprKind::SetField { row, index, value } => Some((row, Step::Field(row, *index), value)),
        ExprKind::Subscript(subscript) => {
            Some((&subscript.container, Step::Indexes(&subscript.indexes), subscript.assign.as_ref()?))
        }
        _ => None,
    }
}

/// The assignments that give a column this value, in their order.
pub(super) fn parts(value: &Expr) -> Vec<Part<'_>> {
    let earlier = |value| replacement(value).map(|(before, ..)| before).filter(|before| replacement(before).is_some());
    let mut parts = Vec::new();
    for mut value in std::iter::successors(Some(value), |&value| earlier(value)) {
        let mut path = Vec::new();
        while let Some((_, step, piece)) = replacement(value) {
            path.push(step);
            value = piece;
        }
        parts.push(Part { path, value });
    }
    parts.reverse();
    parts
}

impl<'a> Part<'a> {
    /// The subquery of a `SET (a, b) =` that the value comes from, its origin, and which of its fields the value is.
    fn subquery_field(&self) -> Option<(&'a Expr, u32, u16)> {
        let ExprKind::Field(row, field) = &without_implicit_casts(self.value).kind else { return None };
        let ExprKind::Subquery(subquery) = &row.kind else { return None };
        let SubqueryKind::Row { origin } = subquery.kind else { return None };
        Some((row, origin, *field))
    }

    fn origin(&self) -> Option<u32> {
        self.subquery_field().map(|(_, origin, _)| origin)
    }
}

/// The items of a `SET` list, each with the columns that it assigns to. Those that take the fields of one subquery go
/// together, in the order of the fields.
fn set_items(assignments: &[Assignment]) -> Vec<Vec<(u16, Part<'_>)>> {
    let mut written = Vec::new();
    for assignment in assignments {
        let mut last_subquery = None;
        for part in parts(&assignment.value) {
            last_subquery = part.origin().or(last_subquery);
            written.push((last_subquery, assignment.column, part));
        }
    }
    // Parts of a column may overlap, so none may move past a subquery that assigns to that column too.
    if written.len() > assignments.len() {
        written.sort_by_key(|&(last_subquery, ..)| last_subquery);
    }
    let mut items: Vec<Vec<(u16, Part)>> = Vec::new();
    for (_, column, part) in written {
        match part.origin().and_then(|origin| items.iter_mut().find(|item| item[0].1.origin() == Some(origin))) {
            Some(item) => item.push((column, part)),
            None => items.push(vec![(column, part)]),
        }
    }
    for item in &mut items {
        item.sort_by_key(|(_, part)| part.subquery_field().map(|(.., field)| field));
    }
    items
}

impl<'a> Printer<'a> {
    pub(super) fn assignments(&mut self, table: &Relation, assignments: &'a [Assignment]) {
        self.push(" SET ").list(set_items(assignments), |p, item| {
            let (row, value) = (item[0].1.subquery_field(), item[0].1.value);
            p.parenthesized(row.is_some(), |p| {
                p.list(&item, |p, (column, part)| p.destination(&table.columns[usize::from(*column)].name, part));
            });
            p.push(" = ").bare(row.map_or(value, |(row, ..)| row));
        });
    }

    pub(super) fn destination(&mut self, column: &str, part: &Part<'a>) {
        self.name(column);
        for step in &part.path {
            match *step {
                Step::Field(row, index) => self.field_selector(row, index),
                Step::Indexes(indexes) => self.indexes(indexes),
            }
        }
    }

    /// A column's share of a row of `VALUES`.
    pub(super) fn assigned_values(&mut self, value: &'a Expr) {
        self.list(parts(value), |p, part| p.item(without_implicit_casts(part.value)));
    }
}
