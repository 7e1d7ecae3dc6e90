//! Plans a whole query: its CTEs, its set operations and its limit.

use std::sync::Arc;

use spatedb_error::{Error, Result};
use spatedb_query::{Body, Cell, Expr, Query, SetOperation, SetOperator, SourceId, Values, VisitorMut};
use spatedb_types::Type;

use crate::estimate::SourceFacts;
use crate::facts::{ascending, columns_of, locks_rows, reads_ctes};
use crate::limit::{Ordered, limit_branches, rows_needed};
use crate::{Cte, Estimate, GroupMethod, Node, NodeKind, Planner, Recursive, Rows};

impl Planner<'_> {
    /// `wanted_rows` is how many rows the caller expects to read.
    pub(crate) fn query(&mut self, query: Query, wanted_rows: f64) -> Result<Rows> {
        self.depth += 1;
        let rows = self.query_of(query, wanted_rows, None);
        self.depth -= 1;
        rows
    }

    /// `recursive` names the recursive CTE that this is the query of.
    fn query_of(&mut self, query: Query, wanted_rows: f64, recursive: Option<SourceId>) -> Result<Rows> {
        let Query { ctes, mut body, columns, order_by, mut offset, mut limit, with_ties } = query;
        let ctes = self.ctes(ctes)?;
        offset.iter_mut().chain(&mut limit).try_for_each(|count| self.prepare(count))?;
        let count = |expr: &Expr| Some(self.likely_value(expr)?.as_int()?.max(0) as f64);
        let skipped = offset.as_ref().and_then(count).unwrap_or(0.0);
        let kept = limit.as_ref().map_or(f64::INFINITY, |limit| count(limit).unwrap_or(100.0));
        let types: Vec<Type> = columns.iter().map(|column| column.ty).collect();
        let collation = |output: usize| match &body {
            Body::Select(select) => select.outputs[output].collation,
            _ => columns[output].collation,
        };
        let order_by: Vec<_> =
            order_by.into_iter().map(|key| Ordered { key, collation: collation(key.output) }).collect();

        let is_top = !order_by.is_empty() && !with_ties && recursive.is_none();
        let needed = limit.as_ref().filter(|_| is_top).and_then(|limit| rows_needed(offset.as_ref(), limit));
        needed.iter().for_each(|needed| limit_branches(&mut body, &order_by, needed));

        let mut rows = match body {
            Body::Select(select) => {
                self.select(*select, &order_by, skipped + kept.min(wanted_rows), needed.as_ref())?
            }
            Body::Modify(modify) => self.write(*modify)?,
            Body::Values(values) => {
                let rows = self.values(values, &types)?;
                self.sort(rows, &order_by, 0)
            }
            Body::SetOperation(operation) => {
                let rows = match recursive {
                    Some(cte) => self.recursive_union(cte, *operation, &types)?,
                    None => self.set_operation(*operation, &types)?,
                };
                self.sort(rows, &order_by, 0)
            }
        };
        if offset.is_some() || limit.is_some() {
            // The rows that are skipped still have their side effects.
            let volatile: Vec<_> =
                (0..rows.outputs.len()).filter(|&output| self.is_volatile(&rows.outputs[output])).collect();
            rows = self.compute(rows, &volatile);
            let ties = order_by.iter().filter(|_| with_ties).map(|by| rows.outputs[by.key.output].clone()).collect();
            let all = rows.node.estimate;
            let estimate = Estimate {
                rows: all.rows.min(kept).max(1.0),
                startup: all.first(skipped),
                total: all.first(skipped + kept),
            };
            rows.node = Node::new(NodeKind::Limit { input: rows.node, offset, limit, ties }, estimate);
        }
        rows.outputs.truncate(types.len());
        if !ctes.is_empty() {
            // The outputs may have subplans that read the CTEs, and so belong under the node that defines them.
            let all: Vec<_> = (0..rows.outputs.len()).collect();
            rows = self.compute(rows, &all);
            let cost: f64 = ctes.iter().map(|cte| cte.rows.node.estimate.total).sum();
            let cost_per_row = cost / rows.node.estimate.rows;
            rows.node = rows.node.streaming(cost_per_row, 1.0, |input| NodeKind::With { ctes, input });
        }
        Ok(rows)
    }

    /// Plans those that are kept in a buffer, and notes the others for planning where they are read.
    fn ctes(&mut self, ctes: Vec<spatedb_query::Cte>) -> Result<Vec<Cte>> {
        let mut planned = Vec::new();
        for spatedb_query::Cte { id, name, query, recursive, materialized, references, .. } in ctes {
            let writes = query.writes();
            if references == 0 && !writes {
                continue;
            }
            let is_shared = references > 1 && (materialized != Some(false) || reads_ctes(&query));
            let must_buffer = recursive || writes || locks_rows(&query) || materialized == Some(true) || is_shared;
            if !must_buffer && !self.is_volatile_query(&query) {
                self.inline_ctes.insert(id, query);
                continue;
            }
            self.depth += 1;
            let rows = self.query_of(query, f64::INFINITY, recursive.then_some(id))?;
            self.depth -= 1;
            self.note_cte(id, rows.node.estimate.rows);
            planned.push(Cte { id, name, rows, writes });
        }
        Ok(planned)
    }

    fn note_cte(&mut self, id: SourceId, rows: f64) {
        self.sources.insert(id, SourceFacts { rows, is_cte: true, ..SourceFacts::default() });
    }

    pub(crate) fn values(&mut self, mut values: Values, types: &[Type]) -> Result<Rows> {
        self.prepare_all(|preparer| {
            for cell in &mut values.cells {
                if let Cell::Expr(expr) = cell {
                    preparer.expr(expr);
                }
            }
        })?;
        if values.cells.len() == values.width {
            let output = |(cell, &ty)| match cell {
                Cell::Const(value) => Expr::constant(value, ty),
                Cell::Expr(expr) => *expr,
            };
            return Ok(Rows { node: Node::unit(), outputs: values.cells.into_iter().zip(types).map(output).collect() });
        }
        let (source, rows) = (self.new_source(), values.rows().len() as f64);
        Ok(self.rows_of(
            source,
            types,
            NodeKind::Values { source, values: Arc::new(values) },
            Estimate::source(rows, rows),
        ))
    }

    /// The columns of a node that defines `source`.
    fn rows_of(&mut self, source: SourceId, types: &[Type], kind: NodeKind, estimate: Estimate) -> Rows {
        self.note_rows(source, estimate.rows);
        Rows { node: Node::new(kind, estimate), outputs: columns_of(source, types.iter().copied()) }
    }

    fn set_operation(&mut self, operation: SetOperation, types: &[Type]) -> Result<Rows> {
        let SetOperation { operator, all, left, right } = operation;
        if operator == SetOperator::Union {
            let mut inputs = Vec::new();
            let mut pending = vec![right, left];
            while let Some(query) = pending.pop() {
                match union_sides(query, all) {
                    Ok([left, right]) => pending.extend([right, left]),
                    Err(query) => inputs.push(self.query(*query, f64::INFINITY)?),
                }
            }
            let mut rows = self.append(inputs, types);
            if !all {
                rows.node = self.distinct(rows.node, rows.outputs.clone(), GroupMethod::Hash);
            }
            return Ok(rows);
        }
        let mut inputs = Vec::new();
        for (query, is_left) in [(left, true), (right, false)] {
            let mut rows = self.query(query, f64::INFINITY)?;
            // Hashing is cheaper than sorting the duplicates that it removes.
            if !all && !types.is_empty() && self.group_fraction(&rows.outputs, rows.node.estimate.rows) < 0.5 {
                rows = self.distinct_rows(rows, GroupMethod::Hash);
            }
            rows.outputs.push(Expr::boolean(is_left));
            inputs.push(rows);
        }
        let Rows { node, mut outputs } = self.append(inputs, &[types, &[Type::BOOL]].concat());
        let node = node.sorted(outputs.iter().cloned().map(ascending).collect());
        let is_left = outputs.remove(types.len());
        let keys = outputs.clone();
        let node = node.streaming(0.5, 0.5, |input| NodeKind::Compare { input, keys, is_left, operator, all });
        Ok(Rows { node, outputs })
    }

    fn append(&mut self, inputs: Vec<Rows>, types: &[Type]) -> Rows {
        let source = self.new_source();
        let estimates = || inputs.iter().map(|input| input.node.estimate);
        let estimate =
            Estimate::source(estimates().map(|each| each.rows).sum(), estimates().map(|each| each.total).sum());
        self.rows_of(source, types, NodeKind::Append { source, inputs }, estimate)
    }

    fn recursive_union(&mut self, cte: SourceId, operation: SetOperation, types: &[Type]) -> Result<Rows> {
        const ROUNDS: f64 = 10.0;
        if operation.operator != SetOperator::Union {
            return Err(Error::internal("a recursive query is not a union"));
        }
        let base = self.query(operation.left, f64::INFINITY)?;
        self.note_cte(cte, base.node.estimate.rows * ROUNDS);
        let step = self.query(operation.right, f64::INFINITY)?;
        let (first, each) = (base.node.estimate, step.node.estimate);
        let estimate = Estimate::source(first.rows + each.rows * ROUNDS, first.total + each.total * ROUNDS);
        let source = self.new_source();
        let recursive = Recursive { source, cte, all: operation.all, base, step };
        Ok(self.rows_of(source, types, NodeKind::Recursive(recursive), estimate))
    }
}

/// The sides of a union that can be merged into an enclosing one, which keeps duplicates if `all`.
fn union_sides(query: Query, all: bool) -> Result<[Query; 2], Box<Query>> {
    let is_bare = query.ctes.is_empty() && query.order_by.is_empty() && query.limit.is_none() && query.offset.is_none();
    match query.body {
        Body::SetOperation(inner) if is_bare && inner.operator == SetOperator::Union && (inner.all || !all) => {
            Ok([inner.left, inner.right])
        }
        _ => Err(Box::new(query)),
    }
}
