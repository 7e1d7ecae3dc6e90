//! INSERT, UPDATE, DELETE and MERGE, which the body of a function may hold.

use spatedb_query::{
    Action, Assignment, Body, ExprKind, FromItem, Insert, Merge, MergeAction, MergeMatch, Modify, OnConflict, Query,
    SubqueryKind,
};

use super::Labels;
use super::*;

/// The FROM items beside the target.
fn other_items(action: &Action) -> &[FromItem] {
    match action {
        Action::Insert(_) => &[],
        Action::Update(update) => &update.from,
        Action::Delete(delete) => &delete.using,
        Action::Merge(merge) => std::slice::from_ref(&merge.source),
    }
}

/// The subquery of a `SET (a, b) =` that a value comes from, its origin, and which of its fields the value is.
fn assigned_field(value: &Expr) -> Option<(&Expr, u32, u16)> {
    match &super::expr::without_implicit_casts(value).kind {
        ExprKind::Field(row, field) => match &row.kind {
            ExprKind::Subquery(subquery) if let SubqueryKind::Row { origin } = subquery.kind => {
                Some((row, origin, *field))
            }
            _ => None,
        },
        ExprKind::SetField { value, .. } => assigned_field(value),
        ExprKind::Subscript(subscript) => assigned_field(subscript.assign.as_ref()?),
        _ => None,
    }
}

impl<'a> Printer<'a> {
    pub(super) fn modify(&mut self, query: &'a Query, modify: &'a Modify, labels: Labels) {
        let Some(table) = self.scope.catalog.relation(modify.table) else {
            return self.fail(Error::internal("a table is missing from the catalog"));
        };
        self.indent += CLAUSE_INDENT;
        self.qualify = true;
        self.name_source(&modify.target);
        other_items(&modify.action).iter().flat_map(FromItem::sources).for_each(|source| self.name_source(source));
        let (name, alias) = (self.scope.relation_name(table), self.source_name(modify.target.id));
        let target = if alias == table.name { name } else { format!("{name} AS {}", quote_ident(&alias)) };
        match &modify.action {
            Action::Insert(insert) => self.push(" INSERT INTO ").push(&target).insert(table, insert),
            Action::Update(update) => {
                self.push(" UPDATE ").push(&target).assignments(table, &update.assignments);
                self.table_refs(" FROM ", &update.from).where_clause(update.filter.as_ref());
            }
            Action::Delete(delete) => {
                self.push(" DELETE FROM ").push(&target).table_refs(" USING ", &delete.using);
                self.where_clause(delete.filter.as_ref());
            }
            Action::Merge(merge) => self.push(" MERGE INTO ").push(&target).merge(table, merge),
        }
        if let Some(returning) = &modify.returning {
            self.name_row(returning.old, "old", table).name_row(returning.new, "new", table);
            self.clause(1, " RETURNING").targets(query, &returning.outputs, labels, &[]);
        }
    }

    /// The columns that an INSERT fills.
    fn inserted_columns(&mut self, table: &Relation, positions: impl Iterator<Item = u16>) -> &mut Self {
        let columns: Vec<_> = positions.filter_map(|position| table.columns.get(usize::from(position))).collect();
        let overrides = columns.iter().any(|column| column.identity.is_some_and(|identity| identity.always));
        self.push(" ").names(columns.iter().map(|column| &column.name)).push_if(overrides, " OVERRIDING SYSTEM VALUE")
    }

    fn insert(&mut self, table: &'a Relation, insert: &'a Insert) {
        match &insert.rows.body {
            _ if insert.columns.is_empty() => _ = self.push(" DEFAULT VALUES"),
            Body::Values(values) if values.rows().len() == 1 && !super::query::has_own_clauses(&insert.rows) => {
                self.inserted_columns(table, insert.columns.iter().copied()).clause(2, "VALUES ");
                self.row(&insert.rows, &values.cells, ", ");
            }
            body => {
                self.inserted_columns(table, insert.columns.iter().copied());
                self.push_if(!matches!(body, Body::Values(_)), " ").query(&insert.rows, Labels::Hidden, &[]);
            }
        }
        self.list(&insert.on_conflict, |p, on_conflict| p.on_conflict(table, on_conflict));
    }

    fn on_conflict(&mut self, table: &'a Relation, on_conflict: &'a OnConflict) {
        let catalog = self.scope.catalog;
        let unique = catalog.indexes(table.oid).filter(|(_, index)| index.unique).count();
        let any_index = on_conflict.update.is_none() && on_conflict.arbiters.len() == unique;
        let arbiter =
            on_conflict.arbiters.first().filter(|_| !any_index).and_then(|&oid| catalog.relation(oid)?.index());
        self.push(" ON CONFLICT");
        if let Some(index) = arbiter {
            let mut over_table = Printer::new(self.scope, self.style).over(Some(table));
            over_table.push("(").list(&index.keys, Printer::index_key).push(")");
            over_table.list(&index.predicate, |p, predicate| p.push(" WHERE ").bare(predicate));
            self.push(&over_table.out);
        }
        match &on_conflict.update {
            Some(update) => {
                self.name_row(update.excluded, "excluded", table)
                    .push(" DO UPDATE")
                    .assignments(table, &update.assignments);
                self.where_clause(update.filter.as_ref());
            }
            None => _ = self.push(" DO NOTHING"),
        }
    }

    fn assignments(&mut self, table: &Relation, assignments: &'a [Assignment]) {
        // Those that take the fields of one subquery go together, in the order of the fields.
        let mut items: Vec<Vec<&Assignment>> = Vec::new();
        let origin = |assignment: &Assignment| assigned_field(&assignment.value).map(|(_, origin, _)| origin);
        for assignment in assignments {
            match items.iter_mut().find(|item| origin(item[0]).is_some() && origin(item[0]) == origin(assignment)) {
                Some(item) => item.push(assignment),
                None => items.push(vec![assignment]),
            }
        }
        self.push(" SET ").list(items, |p, mut item| {
            item.sort_by_key(|assignment| assigned_field(&assignment.value).map(|(.., field)| field));
            let (row, mut value) = (assigned_field(&item[0].value), &item[0].value);
            p.push_if(row.is_some(), "(").list(item, |p, assignment| {
                p.name(&table.columns[usize::from(assignment.column)].name);
                value = p.assigned_part(&assignment.value);
            });
            p.push_if(row.is_some(), ")").push(" = ").bare(row.map_or(value, |(row, ..)| row));
        });
    }

    /// Prints the path of an assignment to a part of a column, and gives the value assigned.
    fn assigned_part(&mut self, value: &'a Expr) -> &'a Expr {
        // Each further step reads the part that the last one replaces. Anything else there is another assignment.
        let only_reads = |expr: &Expr| {
            !expr.any_expr(|part| match &part.kind {
                ExprKind::Subscript(subscript) => subscript.assign.is_some(),
                kind => matches!(kind, ExprKind::SetField { .. }),
            })
        };
        match &super::expr::without_implicit_casts(value).kind {
            ExprKind::SetField { row, index, value } if only_reads(row) => {
                self.field_selector(row, *index);
                self.assigned_part(value)
            }
            ExprKind::Subscript(subscript)
                if let Some(value) = &subscript.assign
                    && only_reads(&subscript.container) =>
            {
                self.indexes(&subscript.indexes);
                self.assigned_part(value)
            }
            _ => value,
        }
    }

    fn merge(&mut self, table: &'a Relation, merge: &'a Merge) {
        self.clause(2, " USING ").table_ref(&merge.source);
        self.clause(2, " ON ").bare(&merge.condition);
        for clause in &merge.clauses {
            self.clause(2, " WHEN ").push(match clause.when {
                MergeMatch::Matched => "MATCHED",
                MergeMatch::NotMatchedBySource => "NOT MATCHED BY SOURCE",
                MergeMatch::NotMatchedByTarget => "NOT MATCHED",
            });
            self.list(&clause.condition, |p, condition| p.clause(3, " AND ").bare(condition)).clause(3, " THEN ");
            match &clause.action {
                MergeAction::Insert(values) if values.is_empty() => _ = self.push("INSERT DEFAULT VALUES"),
                MergeAction::Insert(values) => {
                    self.push("INSERT").inserted_columns(table, values.iter().map(|value| value.column));
                    self.clause(4, " VALUES (").list(values, |p, assignment| p.bare(&assignment.value)).push(")");
                }
                MergeAction::Update(assignments) => self.push("UPDATE").assignments(table, assignments),
                MergeAction::Delete => _ = self.push("DELETE"),
                MergeAction::Nothing => _ = self.push("DO NOTHING"),
            }
        }
    }
}
