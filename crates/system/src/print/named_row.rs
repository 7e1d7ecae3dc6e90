//! Anonymous rows whose fields have names that the printed `FROM` clause does not give them: the row of a join, whose
//! alias is left out, and that of a source whose columns had to be renamed. JSON shows those names, so such a row is
//! printed as that of a subquery: `(SELECT r.*::record FROM (SELECT t.id, u.id) r)`.

use spatedb_query::{ColumnRef, ExprKind, SourceKind, Test};
use spatedb_types::{Type, Value};

use super::from::unused;
use super::*;

pub(super) enum NamedRow<'a> {
    Join(JoinRow<'a>),
    Source(&'a Source),
}

pub(super) struct JoinRow<'a> {
    pub fields: &'a [Expr],
    pub names: &'a [String],
    /// The condition that it has a row, if an outer join may leave it with none.
    presence: Option<&'a Expr>,
}

fn is_presence(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Is(row, Test::NotNull) => row.ty == Type::RECORD && matches!(row.kind, ExprKind::WholeRow(_)),
        ExprKind::Or(terms) => terms.iter().all(is_presence),
        _ => false,
    }
}

/// One that is always present and whose columns are `f1`, `f2`... is not told from a `ROW(...)`, which means the same.
pub(super) fn join_row(expr: &Expr) -> Option<JoinRow<'_>> {
    let (row, presence) = match &expr.kind {
        ExprKind::Case(case) => match &case.arms[..] {
            [(presence, row)] if is_presence(presence) && case.otherwise.kind == ExprKind::Const(Value::Null) => {
                (row, Some(presence))
            }
            _ => return None,
        },
        _ => (expr, None),
    };
    let ExprKind::Row { fields, names } = &row.kind else { return None };
    let is_numbered = || (1..).zip(names).all(|(number, name)| *name == format!("f{number}"));
    let is_join = presence.is_some() || !is_numbered();
    (row.ty == Type::RECORD && is_join).then_some(JoinRow { fields, names, presence })
}

impl<'a> Printer<'a> {
    pub(super) fn as_named_row(&self, expr: &'a Expr) -> Option<NamedRow<'a>> {
        let ExprKind::WholeRow(id) = expr.kind else {
            return join_row(expr).filter(|_| self.fits_subquery(expr)).map(NamedRow::Join);
        };
        let Named { source: Some(source), columns, .. } = self.named(id)? else { return None };
        let is_anonymous = expr.ty == Type::RECORD && !matches!(source.kind, SourceKind::Relation(_));
        (is_anonymous && source.columns.iter().map(|column| &column.name).ne(columns))
            .then_some(NamedRow::Source(source))
    }

    /// A window function, in a `CASE` that was written to look like a join's row, cannot move into a subquery. Nor can
    /// a computed key that some grouping sets leave NULL.
    pub(super) fn fits_subquery(&self, row: &Expr) -> bool {
        let sources = row.free_sources();
        !self.windowings.iter().any(|windowing| sources.contains(&windowing.source))
            && self.computed_grouping(row).is_none_or(|grouping| grouping.sets.is_none())
    }

    /// The grouping of which it reads a key that is no plain column, such as one that a `FULL JOIN` has merged.
    fn computed_grouping(&self, expr: &Expr) -> Option<&'a Grouping> {
        self.groupings.iter().copied().find(|grouping| {
            expr.any_expr(|part| match part.kind {
                ExprKind::Column(ColumnRef { source, index }) if source == grouping.key_source => {
                    !matches!(grouping.keys[usize::from(index)].kind, ExprKind::Column(_))
                }
                _ => false,
            })
        })
    }

    /// Prints an expression within a subquery, which may not repeat a computed key but may aggregate it.
    pub(super) fn outer_expr(&mut self, expr: &'a Expr) {
        let is_computed = self.computed_grouping(expr).is_some();
        self.push_if(is_computed, "pg_catalog.any_value").parenthesized(is_computed, |p| p.expr(expr));
    }

    pub(super) fn named_row(&mut self, row: NamedRow<'a>) {
        let alias = unused("r", |name| self.names_source(name));
        let qualify = std::mem::replace(&mut self.qualify, true);
        self.push(&format!("(SELECT {alias}.*::record FROM (SELECT "));
        match row {
            NamedRow::Join(JoinRow { fields, names, presence }) => {
                self.list(fields.iter().zip(names), |p, (field, name)| {
                    p.outer_expr(field);
                    if p.column_name(field) != Some(name) {
                        p.push(" AS ").name(name);
                    }
                });
                self.push(") ").push(&alias).list(presence, |p, presence| p.push(" WHERE ").expr(presence));
            }
            NamedRow::Source(source) => {
                self.list((0..).zip(&source.columns), |p, (index, column)| {
                    p.column(ColumnRef { source: source.id, index });
                    p.push(" AS ").name(&column.name);
                });
                self.push(") ").push(&alias).push(" WHERE ").whole_row(source.id).push(" IS DISTINCT FROM NULL");
            }
        }
        self.push(")").qualify = qualify;
    }
}
