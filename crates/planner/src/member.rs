//! Plans each item of a join list by itself, with the conditions that concern it alone.

use std::collections::BTreeSet;

use spatedb_error::{Error, Result};
use spatedb_query::logic::equality;
use spatedb_query::{Callee, Expr, ExprKind, Source, SourceColumn, SourceId, SourceKind, TableFunction};
use spatedb_types::{Field, Type, Value};

use crate::access::TableRead;
use crate::estimate::array_length;
use crate::facts::locks_rows;
use crate::from::{Goal, Input, JoinList};
use crate::limit::limit_numbered;
use crate::plan::{HASH_BUILD_COST, HASH_PROBE_COST};
use crate::{Estimate, Join, JoinKind, JoinMethod, Node, NodeKind, Planner};

impl Planner<'_> {
    pub(crate) fn table_read(&mut self, input: &Input) -> Result<Option<TableRead>> {
        let Input::Source(source) = input else { return Ok(None) };
        let SourceKind::Relation(oid) = source.kind else { return Ok(None) };
        let relation = self.relation(oid)?;
        self.note_relation(source.id, &relation);
        Ok(Some(TableRead {
            source: source.id,
            relation,
            alias: source.alias.as_ref().map(|alias| alias.name.clone()),
        }))
    }

    pub(crate) fn relation(&self, oid: spatedb_query::Oid) -> Result<std::sync::Arc<spatedb_catalog::Relation>> {
        self.catalog
            .relation(oid)
            .cloned()
            .ok_or_else(|| Error::internal(format!("relation {oid} is not in the catalog")))
    }

    /// Whether it is worth planning a list or a subquery a second time, with these join conditions inside it.
    pub(crate) fn can_be_driven(&self, input: &Input, conditions: &[Expr]) -> bool {
        let gains = |condition: &Expr| match input {
            Input::Source(source) => match &source.kind {
                SourceKind::Subquery(query) => {
                    equality(condition).is_some() && self.push_down(condition, source.id, &mut query.clone())
                }
                _ => false,
            },
            Input::List(_) => true,
            Input::Full { .. } => false,
        };
        conditions.iter().any(gains) && self.is_repeatable(input)
    }

    /// Whether reading it again gives the same rows, and has no effect.
    fn is_repeatable(&self, input: &Input) -> bool {
        let all = |list: &JoinList| list.items.iter().all(|item| self.is_repeatable(&item.input));
        match input {
            Input::Source(source) => match &source.kind {
                SourceKind::Subquery(query) => !self.is_volatile_query(query) && !locks_rows(query),
                SourceKind::Functions { functions, .. } => {
                    !functions.iter().any(|function| self.is_volatile(&function.expr))
                }
                SourceKind::Relation(_) | SourceKind::Cte { .. } => true,
            },
            Input::List(list) => all(list),
            Input::Full { sides, .. } => sides.iter().all(all),
        }
    }

    /// Plans anything but a relation.
    pub(crate) fn input_node(&mut self, input: Input, conditions: Vec<Expr>) -> Result<Node> {
        match input {
            Input::Source(source) => self.source_node(*source, conditions),
            Input::List(mut list) => {
                list.conditions.extend(conditions);
                Ok(self.join(list, Goal::ALL_ROWS)?.node)
            }
            Input::Full { sides, on } => {
                let node = self.full_join(*sides, on)?;
                Ok(self.filtered(node, conditions, None))
            }
        }
    }

    fn source_node(&mut self, source: Source, mut conditions: Vec<Expr>) -> Result<Node> {
        let id = source.id;
        let node = match source.kind {
            SourceKind::Subquery(mut query) => {
                conditions.retain(|condition| !self.push_down(condition, id, &mut query));
                limit_numbered(&mut query, id, &conditions);
                self.query(*query, f64::INFINITY)?.project(id)
            }
            SourceKind::Cte { cte, recursive } => {
                let rows = self.source_rows(cte);
                Node::new(NodeKind::CteScan { source: id, cte, recursive }, Estimate::source(rows, rows * 0.5))
            }
            SourceKind::Functions { mut functions, .. } => {
                pass_column_definitions(&mut functions, &source.columns);
                let rows = functions.iter().map(|function| self.set_size(&function.expr)).fold(1.0, f64::max);
                Node::new(NodeKind::Functions { source: id, functions }, Estimate::source(rows, rows))
            }
            SourceKind::Relation(_) => return Err(Error::internal("a relation is planned as a scan")),
        };
        self.note_rows(id, node.estimate.rows);
        Ok(self.filtered(node, conditions, Some(id)))
    }

    /// How many rows an expression that may return a set is expected to give.
    pub(crate) fn set_size(&self, expr: &Expr) -> f64 {
        let ExprKind::Call(call) = &expr.kind else { return 1.0 };
        let number = |arg: &Expr| Some(self.likely_value(arg)?.as_int()? as f64);
        match call.args.as_slice() {
            _ if !call.returns_set => 1.0,
            [array] if array.ty.is_array() => array_length(array),
            [first, last] => number(first).zip(number(last)).map_or(1000.0, |(first, last)| last - first + 1.0),
            _ => 1000.0,
        }
        .max(1.0)
    }

    fn full_join(&mut self, [left, right]: [JoinList; 2], on: Vec<Expr>) -> Result<Node> {
        let inner_sources = right.sources();
        let outer = self.join(left, Goal::ALL_ROWS)?.node;
        let inner = self.join(right, Goal::ALL_ROWS)?.node;
        let (a, b) = (outer.estimate, inner.estimate);
        let matches = a.rows * b.rows * self.selectivity(&on.iter().collect::<Vec<_>>(), None);
        let startup = b.total + b.rows * HASH_BUILD_COST;
        let total = startup + a.total + a.rows * HASH_PROBE_COST + matches;
        let (keys, conditions) = self.hash_keys(&on, &inner_sources);
        let join = Join { kind: JoinKind::Full, method: JoinMethod::Hash(keys), outer, inner, conditions };
        Ok(Node::new(NodeKind::Join(join), Estimate { rows: matches.max(a.rows).max(b.rows), startup, total }))
    }

    /// Splits a join's conditions into pairs of an outer and an inner expression to hash, and the rest.
    pub(crate) fn hash_keys<'e>(
        &self,
        conditions: impl IntoIterator<Item = &'e Expr>,
        inner: &BTreeSet<SourceId>,
    ) -> (Vec<(Expr, Expr)>, Vec<Expr>) {
        let (mut keys, mut rest) = (Vec::new(), Vec::new());
        for condition in conditions {
            match self.hash_key(condition, inner) {
                Some((outer, inner)) => keys.push((outer.clone(), inner.clone())),
                None => rest.push(condition.clone()),
            }
        }
        self.order_conditions(&mut rest);
        (keys, rest)
    }

    pub(crate) fn hash_key<'e>(&self, condition: &'e Expr, inner: &BTreeSet<SourceId>) -> Option<(&'e Expr, &'e Expr)> {
        let (left, right) = equality(condition).filter(|_| !self.is_volatile(condition))?;
        [(left, right), (right, left)].into_iter().find(|(outer_side, inner_side)| {
            let inner_uses = self.uses(inner_side);
            !inner_uses.is_empty() && inner_uses.is_subset(inner) && self.uses(outer_side).is_disjoint(inner)
        })
    }

    pub(crate) fn filtered(&self, node: Node, mut conditions: Vec<Expr>, focus: Option<SourceId>) -> Node {
        if conditions.is_empty() {
            return node;
        }
        let fraction = self.selectivity(&conditions.iter().collect::<Vec<_>>(), focus);
        let cost = self.order_conditions(&mut conditions);
        node.streaming(cost, fraction, |input| NodeKind::Filter { input, conditions })
    }
}

/// A built-in function that returns `record` learns its columns from a further argument: a row of NULLs.
fn pass_column_definitions(functions: &mut [TableFunction], mut columns: &[SourceColumn]) {
    for function in functions {
        let own;
        (own, columns) = columns.split_at(function.fields.as_ref().map_or(1, Vec::len));
        if let ExprKind::Call(call) = &mut function.expr.kind
            && function.column_definitions
            && matches!(call.callee, Callee::Builtin(_))
        {
            let fields = own.iter().map(|column| Field { name: column.name.clone(), ty: column.ty }).collect();
            call.args.push(Expr::constant(Value::record(fields, vec![Value::Null; own.len()]), Type::RECORD));
        }
    }
}
