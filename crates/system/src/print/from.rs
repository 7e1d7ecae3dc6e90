//! FROM clauses, and the names that their sources get.

use spatedb_query::{
    ColumnRef, ExprKind, FromItem, Join, JoinKind, Oid, Query, Source, SourceColumn, SourceKind, TableFunction,
    collation,
};
use spatedb_types::Type;

use super::Labels;
use super::*;

/// `name`, or `name_1`, `name_2`... whichever is first not taken.
pub(super) fn unused(name: &str, taken: impl Fn(&str) -> bool) -> String {
    let stem = &name[..name.floor_char_boundary(spatedb_parser::MAX_NAME_BYTES - 6)];
    let mut candidates = std::iter::once(name.to_owned()).chain((1u32..).map(|number| format!("{stem}_{number}")));
    candidates.find(|candidate| !taken(candidate)).unwrap_or_default()
}

/// A column of a FROM item as printed, and those of the sources that it stands for: several if `USING` merged them.
struct ItemColumn<'n> {
    name: &'n str,
    inputs: Vec<ColumnRef>,
}

/// Whether the names of a join's `USING` still mean the columns that its condition compares. Columns may have been
/// added or renamed since, and the names may have come from a join's alias.
fn keeps_using(join: &Join, sides: &[Vec<ItemColumn>; 2]) -> bool {
    let equalities = match &join.condition {
        Some(Expr { kind: ExprKind::And(terms), .. }) => terms,
        condition => condition.as_slice(),
    };
    let means = |name: &str, side: &[ItemColumn], operand: &Expr| {
        let mut matches = side.iter().filter(|column| column.name == name);
        let (Some(only), None) = (matches.next(), matches.next()) else { return false };
        !operand.any_expr(|expr| matches!(expr.kind, ExprKind::Column(column) if !only.inputs.contains(&column)))
    };
    join.using.iter().zip(equalities).all(|(name, equality)| match &equality.kind {
        ExprKind::Call(call) => sides.iter().zip(&call.args).all(|(side, operand)| means(name, side, operand)),
        _ => false,
    })
}

/// Whether a source's columns keep names that they share. The query shows those names in the source's whole row, and
/// has no need to tell the columns apart.
fn keeps_shared_names(query: &Query, source: &Source) -> bool {
    let is_shared = |column: &SourceColumn| source.columns.iter().filter(|other| other.name == column.name).count() > 1;
    let reads_shared = |expr: &Expr| match expr.kind {
        ExprKind::Column(ColumnRef { source: id, index }) if id == source.id => {
            source.columns.get(usize::from(index)).is_some_and(is_shared)
        }
        _ => false,
    };
    !matches!(source.kind, SourceKind::Relation(_))
        && source.columns.iter().any(is_shared)
        && query.any_expr(|expr| expr.kind == ExprKind::WholeRow(source.id))
        && !query.any_expr(reads_shared)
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
            SourceKind::Cte { cte, .. } => self.ctes.iter().find(|known| known.id == *cte).map(|cte| cte.name.as_str()),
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

    pub(super) fn name_source(&mut self, query: &Query, source: &'a Source) {
        let wanted = source.alias.as_ref().map(|alias| alias.name.as_str()).or_else(|| self.natural_name(source));
        let name = unused(wanted.unwrap_or_default(), |name| self.names_source(name));
        let mut columns = self.column_names(source);
        if columns.len() == source.columns.len() && keeps_shared_names(query, source) {
            columns = source.columns.iter().map(|column| column.name.clone()).collect();
        }
        self.sources.push(Named { id: source.id, name, columns, source: Some(source) });
    }

    /// The names of the fields that a function's row type has gained since the query was stored.
    fn new_fields(&self, function: &TableFunction) -> impl Iterator<Item = &'a String> + use<'a> {
        let known = function.fields.as_ref().map_or(usize::MAX, Vec::len);
        let relation = self.scope.catalog.row_relation(function.expr.ty);
        relation.into_iter().flat_map(|relation| relation.live_columns()).skip(known).map(|(_, column)| &column.name)
    }

    /// Moves the names of new fields from the end to where the functions now yield them.
    fn place_new_fields(&self, functions: &[TableFunction], columns: &mut [String], known: usize) {
        let (mut place, mut first_new) = (0, known);
        for function in functions {
            let count = self.new_fields(function).count();
            place += function.fields.as_ref().map_or(1, Vec::len);
            columns[place..first_new + count].rotate_right(count);
            (place, first_new) = (place + count, first_new + count);
        }
    }

    /// A different name for each of a source's columns, and an empty one for each that is dropped. The new fields of
    /// its functions come last.
    fn column_names(&self, source: &Source) -> Vec<String> {
        // A table's columns may have been added or renamed since. Those that the query renames itself keep their names.
        let mut wanted: Vec<_> = match self.relation_of(source) {
            Some(table) => table.columns.iter().map(|column| (!column.dropped).then_some(&column.name)).collect(),
            None => source.columns.iter().map(|column| Some(&column.name)).collect(),
        };
        if let SourceKind::Functions { functions, .. } = &source.kind {
            wanted.extend(functions.iter().flat_map(|function| self.new_fields(function)).map(Some));
        }
        let aliased = source.alias.as_ref().map_or(0, |alias| alias.columns.len());
        for (name, column) in wanted.iter_mut().zip(&source.columns).filter(|(_, column)| !column.dropped).take(aliased)
        {
            *name = name.and(Some(&column.name));
        }
        let mut names: Vec<String> = Vec::new();
        for name in wanted {
            names.push(
                name.map(|name| unused(name, |name| names.iter().any(|other| other == name))).unwrap_or_default(),
            );
        }
        names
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
        match &join.condition {
            Some(_) if !join.using.is_empty() && keeps_using(join, &self.sides(join)) => {
                _ = self.push(" USING ").names(&join.using)
            }
            Some(condition) => self.push(" ON ").operation(|p| p.bare(condition)),
            None => _ = self.push_if(join.kind != JoinKind::Inner, " ON TRUE"),
        }
    }

    fn sides(&self, join: &Join) -> [Vec<ItemColumn<'_>>; 2] {
        [&join.left, &join.right].map(|item| self.item_columns(item))
    }

    fn item_columns(&self, item: &FromItem) -> Vec<ItemColumn<'_>> {
        let join = match item {
            FromItem::Join(join) => join,
            FromItem::Source(source) => {
                let names = self.named(source.id).into_iter().flat_map(|named| &named.columns);
                let inputs = (0..).map(|index| vec![ColumnRef { source: source.id, index }]);
                return names.zip(inputs).map(|(name, inputs)| ItemColumn { name, inputs }).collect();
            }
        };
        let sides = self.sides(join);
        let merges = keeps_using(join, &sides);
        let [mut columns, right] = sides;
        for column in right {
            let merged = merges && join.using.iter().any(|name| name == column.name);
            match merged.then(|| columns.iter_mut().find(|left| left.name == column.name)).flatten() {
                Some(left) => left.inputs.extend(column.inputs),
                None => columns.push(column),
            }
        }
        columns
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
                let own_name = if self.ctes.iter().any(|cte| cte.name == relation.name) {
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
                if !aliased_columns && source.columns.iter().map(|column| &column.name).eq(&columns) {
                    columns.clear();
                }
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
                self.place_new_fields(functions, &mut columns, source.columns.len());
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

    /// The collation that a column of a collatable type has without `COLLATE`.
    fn type_collation(&self, ty: Type) -> Oid {
        match (self.scope.catalog.domain(ty.oid()), ty.element()) {
            (Some(domain), _) => domain.collation,
            (None, Some(element)) => self.type_collation(element),
            _ if ty.is(Type::NAME) => collation::C,
            _ => collation::DEFAULT,
        }
    }

    pub(super) fn column_definitions(&mut self, columns: &[SourceColumn]) {
        self.push("(").list(columns, |p, column| {
            let ty = p.scope.full_type_name(column.ty);
            p.name(&column.name).push(" ").push(&ty);
            let usual = p.type_collation(column.ty);
            if let Some(name) = collation::name(column.collation).filter(|_| column.collation != usual) {
                p.push(" COLLATE ").name(name);
            }
        });
        self.push(")");
    }
}
