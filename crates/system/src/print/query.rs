//! Queries, apart from their FROM clauses.

use spatedb_query::{
    Body, Cell, ColumnRef, Cte, Distinct, ExprKind, FromItem, LockStrength, LockWait, Query, Select, SetOperation,
    SetOperator, SourceKind, Values,
};

use super::Labels;
use super::assignment::parts;
use super::expr::without_implicit_casts;
use super::*;

/// Whether it has clauses that would apply to the whole of a set operation, were it not in parentheses.
pub(super) fn has_own_clauses(query: &Query) -> bool {
    !query.ctes.is_empty()
        || !query.order_by.is_empty()
        || query.limit.is_some()
        || query.offset.is_some()
        || matches!(&query.body, Body::Select(select) if !select.locks.is_empty())
}

/// An input of a set operation as it was written. The binder converts the columns of one that has no select list of
/// its own by putting a SELECT around it.
fn unconverted(input: &Query) -> &Query {
    let Body::Select(select) = &input.body else { return input };
    let [FromItem::Source(source)] = select.from.as_slice() else { return input };
    let SourceKind::Subquery(inner) = &source.kind else { return input };
    let copies = select.outputs.iter().zip(0..).all(|(output, index)| {
        without_implicit_casts(output).kind == ExprKind::Column(ColumnRef { source: source.id, index })
    });
    let plain = select.filter.is_none() && select.distinct == Distinct::No && !has_own_clauses(input);
    if copies && plain && source.alias.is_none() && select.outputs.len() == inner.columns.len() { inner } else { input }
}

fn plain_set_operation(input: &Query) -> Option<&SetOperation> {
    let query = unconverted(input);
    match &query.body {
        Body::SetOperation(operation) if !has_own_clauses(query) => Some(operation),
        _ => None,
    }
}

impl<'a> Printer<'a> {
    /// `names` take the place of those of the query's own columns.
    pub(super) fn query(&mut self, query: &'a Query, labels: Labels, names: &[&str]) {
        let outer = (self.indent, self.qualify);
        let lengths = (self.sources.len(), self.groupings.len(), self.windowings.len(), self.ctes.len());
        self.ctes.extend(&query.ctes);
        if let Body::Select(select) = &query.body {
            self.enter(query, select);
        }
        self.query_depth += 1;
        self.with(&query.ctes);
        match &query.body {
            Body::Select(select) => self.select(query, select, labels, names),
            Body::SetOperation(operation) => self.set_operation(operation, labels, names),
            Body::Values(values) => self.values(query, values),
            Body::Modify(modify) => self.modify(query, modify, labels),
        }
        self.result_clauses(query);
        self.query_depth -= 1;
        (self.indent, self.qualify) = outer;
        self.sources.truncate(lengths.0);
        self.groupings.truncate(lengths.1);
        self.windowings.truncate(lengths.2);
        self.ctes.truncate(lengths.3);
    }

    fn enter(&mut self, query: &Query, select: &'a Select) {
        let sources: Vec<_> = select.from.iter().flat_map(|item| item.sources()).collect();
        self.qualify = self.query_depth > 0 || sources.len() != 1;
        sources.into_iter().for_each(|source| self.name_source(query, source));
        self.groupings.extend(&select.grouping);
        self.windowings.extend(&select.windowing);
    }

    fn with(&mut self, ctes: &'a [Cte]) {
        if ctes.is_empty() {
            return;
        }
        self.indent += CLAUSE_INDENT;
        self.push(" WITH ").push_if(ctes.iter().any(|cte| cte.recursive), "RECURSIVE ").list(ctes, |p, cte| {
            p.name(&cte.name);
            if !cte.column_aliases.is_empty() {
                p.names(&cte.column_aliases);
            }
            p.push(match cte.materialized {
                None => " AS (",
                Some(true) => " AS MATERIALIZED (",
                Some(false) => " AS NOT MATERIALIZED (",
            });
            p.new_line(p.indent).query(&cte.query, Labels::Visible, &[]);
            p.new_line(p.indent).push(")");
        });
        self.indent -= CLAUSE_INDENT;
        self.new_line(self.indent);
    }

    fn values(&mut self, query: &'a Query, values: &'a Values) {
        self.indent += CLAUSE_INDENT;
        self.qualify = true;
        self.push(" VALUES ").list(values.rows(), |p, row| p.row(query, row, ","));
    }

    pub(super) fn row(&mut self, query: &'a Query, cells: &'a [Cell], separator: &str) {
        self.push("(");
        for (position, (cell, column)) in cells.iter().zip(&query.columns).enumerate() {
            self.push_if(position > 0, separator);
            match cell {
                Cell::Const(value) => self.constant(value, column.ty),
                Cell::Expr(expr) => self.assigned_values(expr),
            }
        }
        self.push(")");
    }

    fn select(&mut self, query: &'a Query, select: &'a Select, labels: Labels, names: &[&str]) {
        self.indent += CLAUSE_INDENT;
        self.push(" SELECT");
        match &select.distinct {
            Distinct::No => {}
            Distinct::All => _ = self.push(" DISTINCT"),
            Distinct::On(outputs) => {
                self.push(" DISTINCT ON (").list(outputs, |p, &output| p.output_key(query, select, output)).push(")");
            }
        }
        self.targets(query, &select.outputs, labels, names);
        self.table_refs(" FROM ", &select.from).where_clause(select.filter.as_ref());
        self.list(&select.grouping, |p, grouping| p.group_by(query, grouping));
        let windows = select.windowing.iter().flat_map(|windowing| &windowing.windows);
        for (position, (name, window)) in windows.filter_map(|window| Some((window.name.as_ref()?, window))).enumerate()
        {
            if position == 0 { self.clause(1, " WINDOW ") } else { self.push(", ") }
                .name(name)
                .push(" AS ")
                .window(window);
        }
    }

    pub(super) fn where_clause(&mut self, filter: Option<&'a Expr>) {
        self.list(filter, |p, filter| p.clause(1, " WHERE ").bare(filter));
    }

    pub(super) fn targets(&mut self, query: &'a Query, outputs: &'a [Expr], labels: Labels, names: &[&str]) {
        // Under an INSERT, an output may be made of several values for parts of its column.
        let outputs = outputs.iter().zip(&query.columns);
        let values =
            outputs.flat_map(|(output, column)| parts(output).into_iter().map(move |part| (part.value, column)));
        for (position, (output, column)) in values.enumerate() {
            let output = self.resolved(without_implicit_casts(output));
            self.push(if position == 0 { " " } else { ", " });
            if position > 0 && !matches!(output.kind, ExprKind::Case(_)) {
                self.clause(ITEM_INDENT, "");
            }
            self.target(output, names.get(position).copied().unwrap_or(&column.name), labels);
        }
    }

    fn target(&mut self, output: &'a Expr, name: &str, labels: Labels) {
        self.item(output);
        let implied = self.column_name(output).or((labels == Labels::Hidden).then_some("?column?"));
        if implied != Some(name) {
            self.push(" AS ").name(name);
        }
    }

    fn group_by(&mut self, query: &'a Query, grouping: &'a Grouping) {
        let is_aggregate =
            |expr: &Expr| matches!(expr.kind, ExprKind::Column(column) if column.source == grouping.aggregate_source);
        match &grouping.sets {
            None if grouping.written_keys == 0 => {
                if grouping.having.is_none() && !query.any_expr(is_aggregate) {
                    self.clause(1, " GROUP BY ()");
                }
            }
            None => _ = self.clause(1, " GROUP BY ").list(grouping.keys.iter().take(grouping.written_keys), Self::key),
            Some(sets) => {
                self.clause(1, " GROUP BY GROUPING SETS (");
                self.list(sets, |p, set| _ = p.push("(").list(set, |p, &key| p.key(&grouping.keys[key])).push(")"))
                    .push(")");
            }
        }
        self.list(&grouping.having, |p, having| p.clause(0, " HAVING ").bare(having));
    }

    /// An output as a sort key. There a bare name means an output column first, so one that could be taken for
    /// another is qualified.
    fn output_key(&mut self, query: &'a Query, select: &'a Select, output: usize) {
        let key = &select.outputs[output];
        let name = self.column_name(key);
        let mut outputs = query.columns.iter().zip(&select.outputs);
        let ambiguous = outputs.any(|(column, other)| Some(column.name.as_str()) == name && other != key);
        let qualify = self.qualify;
        self.qualify |= ambiguous;
        self.key(key);
        self.qualify = qualify;
    }

    fn set_operation(&mut self, operation: &'a SetOperation, labels: Labels, names: &[&str]) {
        let same = |left: &SetOperation| (left.operator, left.all) == (operation.operator, operation.all);
        match plain_set_operation(&operation.left) {
            Some(left) if same(left) => self.set_operation(left, labels, names),
            _ => self.set_input(&operation.left, labels, names),
        }
        if plain_set_operation(&operation.left).is_some_and(|left| !same(left)) {
            self.push(" ");
        } else {
            self.new_line(self.indent);
        }
        self.push(match operation.operator {
            SetOperator::Union => "UNION ",
            SetOperator::Intersect => "INTERSECT ",
            SetOperator::Except => "EXCEPT ",
        });
        self.push_if(operation.all, "ALL ");
        if plain_set_operation(&operation.right).is_none() {
            self.new_line(self.indent);
        }
        self.set_input(&operation.right, Labels::Hidden, names);
    }

    fn set_input(&mut self, input: &'a Query, labels: Labels, names: &[&str]) {
        let Some(operation) = plain_set_operation(input) else {
            let input = unconverted(input);
            return self.parenthesized(has_own_clauses(input), |p| p.query(input, labels, names));
        };
        self.indent += CLAUSE_INDENT;
        self.push("(");
        self.new_line(self.indent).set_operation(operation, labels, names);
        self.indent -= CLAUSE_INDENT;
        self.new_line(self.indent).push(")");
    }

    fn result_clauses(&mut self, query: &'a Query) {
        let select = if let Body::Select(select) = &query.body { Some(&**select) } else { None };
        if !query.order_by.is_empty() {
            self.clause(1, " ORDER BY ").list(&query.order_by, |p, sort| {
                match select {
                    Some(select) => p.output_key(query, select, sort.output),
                    None => _ = p.push(&(sort.output + 1).to_string()),
                }
                p.direction(sort.descending, sort.nulls_first);
            });
        }
        self.list(&query.offset, |p, offset| p.clause(0, " OFFSET ").bare(offset));
        match &query.limit {
            Some(limit) if query.with_ties => {
                _ = self.clause(0, " FETCH FIRST (").list([limit], Self::bare).push(") ROWS WITH TIES")
            }
            Some(Expr { kind: ExprKind::Const(value), .. }) if value.is_null() => _ = self.clause(0, " LIMIT ALL"),
            Some(limit) => self.clause(0, " LIMIT ").bare(limit),
            None => {}
        }
        for lock in select.iter().flat_map(|select| &select.locks) {
            let strength = match lock.strength {
                LockStrength::KeyShare => " FOR KEY SHARE OF ",
                LockStrength::Share => " FOR SHARE OF ",
                LockStrength::NoKeyUpdate => " FOR NO KEY UPDATE OF ",
                LockStrength::Update => " FOR UPDATE OF ",
            };
            let name = self.source_name(lock.source);
            self.clause(0, strength).name(&name).push(match lock.wait {
                LockWait::Block => "",
                LockWait::SkipLocked => " SKIP LOCKED",
                LockWait::NoWait => " NOWAIT",
            });
        }
    }
}
