//! INSERT, UPDATE, DELETE and MERGE, which the body of a function may hold.

use spatedb_query::{
    Action, Body, Cell, FromItem, Insert, Merge, MergeAction, MergeMatch, Modify, OnConflict, Query, Returning, Select,
};

use super::Labels;
use super::assignment::parts;
use super::from::unused;
use super::query::has_own_clauses;
use super::*;

/// The FROM items beside the target.
pub(super) fn other_items(action: &Action) -> &[FromItem] {
    match action {
        Action::Insert(_) => &[],
        Action::Update(update) => &update.from,
        Action::Delete(delete) => &delete.using,
        Action::Merge(merge) => std::slice::from_ref(&merge.source),
    }
}

/// The values of the first row that an INSERT has, but for those kept as bare constants.
fn first_row(rows: &Query) -> Vec<Option<&Expr>> {
    match &rows.body {
        Body::Select(select) => select.outputs.iter().map(Some).collect(),
        Body::Values(values) => {
            let cells = values.cells.iter().take(values.width);
            cells.map(|cell| if let Cell::Expr(expr) = cell { Some(&**expr) } else { None }).collect()
        }
        _ => vec![None; rows.columns.len()],
    }
}

impl<'a> Printer<'a> {
    pub(super) fn modify(&mut self, query: &'a Query, modify: &'a Modify, labels: Labels) {
        let Some(table) = self.scope.catalog.relation(modify.table) else {
            return self.fail(Error::internal("a table is missing from the catalog"));
        };
        self.indent += CLAUSE_INDENT;
        self.qualify = true;
        self.name_source(query, &modify.target);
        other_items(&modify.action)
            .iter()
            .flat_map(FromItem::sources)
            .for_each(|source| self.name_source(query, source));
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
            self.clause(1, " RETURNING").name_versions(table, returning);
            self.targets(query, &returning.outputs, labels, &[]);
        }
    }

    /// Names the old and the new row, with an alias where a source has taken the usual name.
    fn name_versions(&mut self, table: &Relation, returning: &Returning) {
        let mut aliases = Vec::new();
        for (id, usual) in [(returning.old, "old"), (returning.new, "new")] {
            let name = unused(usual, |name| self.names_source(name));
            if name != usual && returning.outputs.iter().any(|output| output.free_sources().contains(&id)) {
                aliases.push(format!("{} AS {name}", usual.to_uppercase()));
            }
            self.name_row(id, &name, table);
        }
        self.push_if(!aliases.is_empty(), &format!(" WITH ({})", aliases.join(", ")));
    }

    /// The columns that an INSERT fills, or the parts of them that their values show it to.
    fn inserted_columns(&mut self, table: &Relation, values: impl Iterator<Item = (u16, Option<&'a Expr>)>) {
        let mut overrides = false;
        self.push(" (").list(values, |p, (position, value)| {
            let column = &table.columns[usize::from(position)];
            overrides |= column.identity.is_some_and(|identity| identity.always);
            match value {
                Some(value) => p.list(parts(value), |p, part| p.destination(&column.name, &part)),
                None => p.name(&column.name),
            };
        });
        self.push(")").push_if(overrides, " OVERRIDING SYSTEM VALUE");
    }

    fn insert(&mut self, table: &'a Relation, insert: &'a Insert) {
        let rows = &insert.rows;
        if !insert.columns.is_empty() {
            self.inserted_columns(table, insert.columns.iter().copied().zip(first_row(rows)));
        }
        match &rows.body {
            Body::Select(select) if **select == Select::default() && !has_own_clauses(rows) => {
                self.push(" DEFAULT VALUES");
            }
            Body::Values(values) if values.rows().len() == 1 && !has_own_clauses(rows) => {
                self.clause(2, "VALUES ").row(rows, &values.cells, ", ");
            }
            body => self.push_if(!matches!(body, Body::Values(_)), " ").query(rows, Labels::Hidden, &[]),
        }
        self.list(&insert.on_conflict, |p, on_conflict| p.on_conflict(table, on_conflict));
    }

    fn on_conflict(&mut self, table: &'a Relation, on_conflict: &'a OnConflict) {
        let catalog = self.scope.catalog;
        let arbiter = on_conflict.arbiters.first().and_then(|&oid| catalog.relation(oid)?.index());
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
                    self.push("INSERT")
                        .inserted_columns(table, values.iter().map(|each| (each.column, Some(&each.value))));
                    self.clause(4, " VALUES (").list(values, |p, each| p.assigned_values(&each.value)).push(")");
                }
                MergeAction::Update(assignments) => self.push("UPDATE").assignments(table, assignments),
                MergeAction::Delete => _ = self.push("DELETE"),
                MergeAction::Nothing => _ = self.push("DO NOTHING"),
            }
        }
    }
}
