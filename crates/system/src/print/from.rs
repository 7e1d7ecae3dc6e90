//! FROM clauses, and the names that their sources get.

use spatedb_query::{ExprKind, FromItem, Join, JoinKind, Source, SourceColumn, SourceKind, TableFunction};

use super::Labels;
use super::*;

/// `name`, or `name_1`, `name_2`... whichever is first not taken.
fn unused(name: &str, taken: impl Fn(&str) -> bool) -> String {
    let stem = &name[..name.floor_char_boundary(spatedb_parser::MAX_NAME_BYTES - 6)];
    let mut candidates = std::iter::once(name.to_owned()).chain((1u32..).map(|number| format!("{stem}_{number}")));
    candidates.find(|candidate| !taken(candidate)).unwrap_or_default()
}

impl<'a> Printer<'a> {
    fn relation_of(&self, source: &Source) -> Option<&'a Relation> {
        let SourceKind::Relation(oid) = source.kind else { return None };
        self.scope.catalog.relation(oid).map(|relation| &**relation)
    }

    /// What a source would be called without an alias.
    fn natural_name(&self, source: &'a Source) -> Option<&'a str> {
        match &source.kind {
            SourceKind::Relation(_) => self.relation_of(source).map(|relation| relation.name.as_str()),
            SourceKind::Cte { cte, .. } => self.ctes.iter().find(|(id, _)| id == cte).map(|&(_, name)| name),
            SourceKind::Subquery(_) => Some("unnamed_subquery"),
            SourceKind::Functions { functions, .. } => match &functions.first()?.expr.kind {
                ExprKind::Call(call) => match call.callee {
                    spatedb_query::Callee::Builtin(function) => Some(&function.get().name),
                    spatedb_query::Callee::User(oid) => Some(&self.scope.catalog.function(oid)?.name),
                },
                _ => source.columns.first().map(|column| column.name.as_str()),
            },
        }
    }

    pub(super) fn name_source(&mut self, source: &'a Source) {
        let wanted = source.alias.as_ref().map(|alias| alias.name.as_str()).or_else(|| self.natural_name(source));
        let name = unused(wanted.unwrap_or_default(), |name| self.sources.iter().any(|other| other.name == name));
        // A table's columns may have been renamed since. Those that the query renames itself keep their names.
        let current = self.relation_of(source).map_or(&[][..], |relation| &relation.columns);
        let mut aliased = source.alias.as_ref().map_or(0, |alias| alias.columns.len());
        let mut columns: Vec<String> = Vec::new();
        for (position, column) in source.columns.iter().enumerate() {
            let name = current.get(position).filter(|_| aliased == 0).map_or(&column.name, |current| &current.name);
            aliased = aliased.saturating_sub(usize::from(!column.dropped));
            columns.push(unused(name, |name| current.is_empty() && columns.iter().any(|other| other == name)));
        }
        self.sources.push(Named { id: source.id, name, columns });
    }

    pub(super) fn table_refs(&mut self, keyword: &str, items: &'a [FromItem]) -> &mut Self {
        for (position, item) in items.iter().enumerate() {
            if position == 0 {
                self.clause(2, keyword);
            } else {
                self.push(",").clause(ITEM_INDENT, "");
            }
            self.table_ref(item);
        }
        self
    }

    pub(super) fn table_ref(&mut self, item: &'a FromItem) {
        match item {
            FromItem::Source(source) => self.source(source),
            FromItem::Join(join) => self.operation(|p| p.join(join)),
        }
    }

    /// A join's alias is left out, since references go past it to the sources, whose names are unique.
    fn join(&mut self, join: &'a Join) {
        self.table_ref(&join.left);
        self.clause(
            ITEM_INDENT,
            match join.kind {
                JoinKind::Inner if join.condition.is_none() => " CROSS JOIN ",
                JoinKind::Inner => " JOIN ",
                JoinKind::Left => " LEFT JOIN ",
                JoinKind::Right => " RIGHT JOIN ",
                JoinKind::Full => " FULL JOIN ",
            },
        );
        let nested = self.style == Style::Pretty && matches!(join.right, FromItem::Join(_));
        self.parenthesized(nested, |p| p.table_ref(&join.right));
        let on_both_sides = |name: &String| self.has_column(&join.left, name) && self.has_column(&join.right, name);
        match &join.condition {
            Some(_) if !join.using.is_empty() && join.using.iter().all(on_both_sides) => {
                _ = self.push(" USING ").names(&join.using)
            }
            Some(condition) => self.push(" ON ").operation(|p| p.bare(condition)),
            None => _ = self.push_if(join.kind != JoinKind::Inner, " ON TRUE"),
        }
    }

    fn has_column(&self, item: &FromItem, name: &String) -> bool {
        let mut named = item.sources().into_iter().filter_map(|source| self.named(source.id));
        named.any(|source| source.columns.contains(name))
    }

    fn source(&mut self, source: &'a Source) {
        let Some(Named { name, columns, .. }) = self.named(source.id) else { return };
        let (name, mut columns) = (name.clone(), columns.clone());
        let renamed = source.alias.is_some() || self.natural_name(source) != Some(&name);
        let aliased_columns = source.alias.as_ref().is_some_and(|alias| !alias.columns.is_empty());
        match &source.kind {
            SourceKind::Relation(_) => {
                let Some(relation) = self.relation_of(source) else {
                    return self.fail(Error::internal("a relation is missing from the catalog"));
                };
                let own_name = if self.ctes.iter().any(|&(_, cte)| cte == relation.name) {
                    self.scope.qualified_name(relation.schema, &relation.name)
                } else {
                    self.scope.relation_name(relation)
                };
                let live = || {
                    relation.live_columns().filter_map(|(position, c)| Some((columns.get(usize::from(position))?, c)))
                };
                let differs = live().any(|(name, column)| *name != column.name);
                columns = live().filter(|_| differs).map(|(name, _)| name.clone()).collect();
                self.push(&own_name);
            }
            SourceKind::Cte { .. } => {
                columns.retain(|_| aliased_columns);
                self.name(self.natural_name(source).unwrap_or_default());
            }
            SourceKind::Subquery(query) => {
                if query.columns.iter().map(|column| &column.name).eq(&columns) {
                    columns.clear();
                }
                self.push_if(source.lateral, "LATERAL ").parenthesized(true, |p| p.query(query, Labels::Visible, &[]));
            }
            SourceKind::Functions { functions, ordinality } => {
                let refers_left = functions.iter().any(|function| !function.expr.free_sources().is_empty());
                self.push_if(refers_left, "LATERAL ");
                if let ([only], false) = (functions.as_slice(), ordinality)
                    && only.column_definitions
                {
                    self.expr(&only.expr);
                    return self.push(" ").name(&name).column_definitions(&source.columns);
                }
                self.table_functions(functions, &source.columns).push_if(*ordinality, " WITH ORDINALITY");
            }
        }
        if renamed || !columns.is_empty() || matches!(source.kind, SourceKind::Subquery(_)) {
            self.push(" ").name(&name);
        }
        if !columns.is_empty() {
            self.names(&columns);
        }
    }

    fn table_functions(&mut self, functions: &'a [TableFunction], mut columns: &'a [SourceColumn]) -> &mut Self {
        let rows_from = functions.len() > 1 || functions.iter().any(|function| function.column_definitions);
        self.push_if(rows_from, "ROWS FROM(").list(functions, |p, function| {
            p.windowless(&function.expr);
            let own = columns.split_off(..function.fields.as_ref().map_or(1, Vec::len)).unwrap_or_default();
            if function.column_definitions {
                p.push(" AS ").column_definitions(own);
            }
        });
        self.push_if(rows_from, ")")
    }

    /// An expression where the grammar takes only what looks like a call.
    fn windowless(&mut self, expr: &'a Expr) {
        if super::definition::looks_like_call(expr) {
            return self.expr(expr);
        }
        let ty = self.scope.full_type_name(expr.ty);
        self.push("CAST(").list([expr], Self::bare).push(" AS ").push(&ty).push(")");
    }

    fn column_definitions(&mut self, columns: &[SourceColumn]) {
        self.push("(").list(columns, |p, column| {
            let ty = p.scope.full_type_name(column.ty);
            p.name(&column.name).push(" ").push(&ty);
        });
        self.push(")");
    }
}
