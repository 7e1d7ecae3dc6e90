//! Plans a `SELECT`: what comes after its joins, up to its sort and its locks.

use spatedb_error::Result;
use spatedb_query::logic::constant;
use spatedb_query::{
    Aggregate, Distinct, Expr, ExprKind, Grouping, RowLocking, Select, SortExpr, SortKey, SourceKind, Test, Window,
    Windowing,
};
use spatedb_types::{Type, Value};

use crate::facts::{ascending, column, columns_of, is, returns_set};
use crate::from::{Goal, Input, JoinList, Place, conjuncts};
use crate::limit::Ordered;
use crate::plan::HASH_BUILD_COST;
use crate::{Estimate, GroupMethod, Join, JoinKind, JoinMethod, Node, NodeKind, Planner, Rows};

/// How many rows are expected to be read for each group that a limit wants.
const ROWS_PER_GROUP: f64 = 10.0;

impl Planner<'_> {
    /// The outputs include the hidden ones. `wanted_rows` is a guess, and `needed` a promise that no more are read.
    pub(crate) fn select(
        &mut self,
        mut select: Select,
        order_by: &[Ordered],
        wanted_rows: f64,
        needed: Option<&Expr>,
    ) -> Result<Rows> {
        let early = select.grouping.as_mut().map_or_else(Vec::new, |grouping| self.early_having(grouping));
        let mut list = self.flatten(std::mem::take(&mut select.from), select.filter.take(), Place::default());
        list.conditions.extend(early);
        self.prepare_list(&mut list)?;
        self.prepare_all(|preparer| select.walk_mut(preparer))?;
        self.drop_unused_joins(&mut list, &select);
        let Select { grouping, windowing, mut outputs, distinct, locks, .. } = select;
        let locking = self.locking(&list, locks)?;

        let mut order_by = order_by.to_vec();
        if let Distinct::On(keys) = &distinct {
            let unsorted: Vec<_> =
                keys.iter().filter(|&&key| order_by.iter().all(|sorted| sorted.key.output != key)).collect();
            order_by.extend(unsorted.into_iter().map(|&output| Ordered {
                key: SortKey { output, descending: false, nulls_first: false },
                collation: outputs[output].collation,
            }));
        }
        let (order, expands) = (sort_exprs(&order_by, &outputs), outputs.iter().any(returns_set));
        let streams = windowing.is_none() && distinct != Distinct::All && !expands;
        let is_sorted_by = |output: usize| order_by.iter().any(|by| by.key.output == output);
        let mut window_order = Vec::new();
        let (mut node, mut ordered_keys) = match (grouping, &windowing) {
            (Some(grouping), _) => {
                let order = if streams && wanted_rows.is_finite() { order.clone() } else { Vec::new() };
                self.group(list, grouping, order, wanted_rows)?
            }
            (None, Some(windowing)) => {
                let keys = in_running_order(&windowing.windows).first().map_or_else(Vec::new, |(_, keys)| keys.clone());
                let stops_early = windowing.windows.len() == 1 && distinct == Distinct::No && keys.starts_with(&order);
                let rows = if stops_early { wanted_rows } else { f64::INFINITY };
                let joined = self.join(list, Goal { order: &keys, fewest_keys: keys.len(), rows })?;
                window_order = keys[..joined.ordered_keys].to_vec();
                (joined.node, 0)
            }
            (None, None) if streams => {
                // Only a sort that is told its limit can stop early.
                let stops_early = wanted_rows.is_finite() && locking.is_none() && distinct == Distinct::No;
                if let Some(needed) = needed.filter(|_| stops_early) {
                    self.limit_union_source(&mut list, &order_by, &outputs, needed);
                }
                let fewest_keys = if stops_early { 1 } else { order.len() };
                let joined = self.join(list, Goal { order: &order, fewest_keys, rows: wanted_rows })?;
                (joined.node, joined.ordered_keys)
            }
            // In this order, the duplicates that `DISTINCT` removes are next to each other.
            (None, None) if !expands && wanted_rows.is_finite() && (0..outputs.len()).all(is_sorted_by) => {
                let goal = Goal { order: &order, fewest_keys: order.len(), rows: wanted_rows * ROWS_PER_GROUP };
                let joined = self.join(list, goal)?;
                (joined.node, joined.ordered_keys)
            }
            (None, None) => (self.join(list, Goal::ALL_ROWS)?.node, 0),
        };
        if let Some(mut windowing) = windowing {
            node = self.settle_window_keys(node, &mut windowing.windows, &mut outputs);
            node = windows(node, windowing, &mut window_order);
            let is_steady = !order.iter().any(|key| self.is_volatile(&key.expr));
            if distinct != Distinct::All && is_steady && window_order.starts_with(&order) {
                ordered_keys = order.len();
            }
        }
        let mut rows = self.expand_sets(Rows { node, outputs });
        if distinct == Distinct::All {
            rows = self.distinct_rows(rows, if ordered_keys > 0 { GroupMethod::Adjacent } else { GroupMethod::Hash });
        }
        if ordered_keys < order_by.len() {
            rows = self.sort(rows, &order_by, ordered_keys);
        }
        if let Distinct::On(keys) = distinct {
            let keys = keys.into_iter().map(|key| rows.outputs[key].clone()).collect();
            rows.node = self.distinct(rows.node, keys, GroupMethod::Adjacent);
        }
        if let Some(lock) = locking {
            rows.node = rows.node.streaming(5.0, 1.0, lock);
        }
        Ok(rows)
    }

    fn locking(
        &self,
        list: &JoinList,
        locks: Vec<RowLocking>,
    ) -> Result<Option<impl FnOnce(Node) -> NodeKind + use<>>> {
        let mut tables = Vec::new();
        for lock in locks {
            if let Some(oid) = relation_of(list, lock.source) {
                tables.push((lock, self.relation(oid)?));
            }
        }
        tables.retain(|(_, relation)| relation.table().is_some());
        Ok((!tables.is_empty()).then(|| {
            let (outer_joins, recheck) = (list.outer_joins(), list.row_conditions());
            |input| NodeKind::Lock { input, locks: tables, outer_joins, recheck }
        }))
    }

    pub(crate) fn sort(&mut self, rows: Rows, order_by: &[Ordered], presorted: usize) -> Rows {
        let volatile: Vec<usize> =
            order_by.iter().map(|by| by.key.output).filter(|&output| self.is_volatile(&rows.outputs[output])).collect();
        let Rows { node, outputs } = self.compute(rows, &volatile);
        let mut keys = sort_exprs(order_by, &outputs);
        keys.retain(|key| constant(&key.expr).is_none());
        Rows { node: if presorted == 0 { node.sorted(keys) } else { node.further_sorted(keys, presorted) }, outputs }
    }

    pub(crate) fn distinct_rows(&mut self, rows: Rows, method: GroupMethod) -> Rows {
        let all: Vec<usize> = (0..rows.outputs.len()).collect();
        let Rows { node, outputs } = self.compute(rows, &all);
        Rows { node: self.distinct(node, outputs.clone(), method), outputs }
    }

    pub(crate) fn distinct(&self, node: Node, keys: Vec<Expr>, method: GroupMethod) -> Node {
        let fraction = self.group_fraction(&keys, node.estimate.rows);
        node.streaming(HASH_BUILD_COST, fraction, |input| NodeKind::Distinct { input, keys, method })
    }

    /// Evaluates the given outputs here, once a row, and leaves references to them in their places.
    pub(crate) fn compute(&mut self, Rows { node, mut outputs }: Rows, positions: &[usize]) -> Rows {
        let source = self.new_source();
        let mut computed = Vec::new();
        for &position in positions {
            let output = &mut outputs[position];
            if column(output).is_none() || self.has_subplan(output) {
                let reference = Expr::column(source, computed.len(), output.ty);
                computed.push(std::mem::replace(output, reference));
            }
        }
        self.note_rows(source, node.estimate.rows);
        Rows {
            node: if computed.is_empty() { node } else { Rows { node, outputs: computed }.project(source) },
            outputs,
        }
    }

    /// Evaluates volatile keys once a row, so that the sort, the window and the first output like a key agree.
    fn settle_window_keys(&mut self, node: Node, windows: &mut [Window], outputs: &mut [Expr]) -> Node {
        let (source, mut computed) = (self.new_source(), Vec::new());
        let reference =
            |position, key: &Expr| Expr { collation: key.collation, ..Expr::column(source, position, key.ty) };
        for Window { partition_by, order_by, .. } in windows {
            for key in partition_by.iter_mut().chain(order_by.iter_mut().map(|key| &mut key.expr)) {
                if self.is_volatile(key) && !computed.contains(key) {
                    if let Some(output) = outputs.iter_mut().find(|output| *output == key) {
                        *output = reference(computed.len(), key);
                    }
                    computed.push(key.clone());
                }
                if let Some(position) = computed.iter().position(|known| known == key) {
                    *key = reference(position, key);
                }
            }
        }
        if computed.is_empty() { node } else { Rows { node, outputs: computed }.project(source) }
    }

    /// Runs the set-returning calls, the innermost first, and leaves references to their values in their places.
    fn expand_sets(&mut self, Rows { mut node, mut outputs }: Rows) -> Rows {
        while outputs.iter().any(returns_set) {
            let source = self.new_source();
            let mut calls = Vec::new();
            outputs.iter_mut().for_each(|output| extract_innermost_sets(output, source, &mut calls));
            let size = calls.iter().map(|call| self.set_size(call)).fold(1.0, f64::max);
            node = node.streaming(size, size, |input| NodeKind::Expand { source, input, calls });
        }
        Rows { node, outputs }
    }

    /// Also returns how many keys of `order` the groups come in the order of: all, or none.
    fn group(
        &mut self,
        list: JoinList,
        mut grouping: Grouping,
        order: Vec<SortExpr>,
        wanted_groups: f64,
    ) -> Result<(Node, usize)> {
        let having = conjuncts(grouping.having.take());
        let extremes = self.extremes(&list, &grouping)?;
        let order = order_of_keys(&grouping, order).unwrap_or_default();
        let rows = if order.is_empty() { f64::INFINITY } else { wanted_groups * ROWS_PER_GROUP };
        // With neither keys nor aggregates there is one group, whatever the rows.
        let list = if grouping.keys.is_empty() && grouping.aggregates.is_empty() { JoinList::default() } else { list };
        let input = self.join(list, Goal { order: &order, fewest_keys: order.len(), rows })?;
        let node = match extremes {
            Some(node) if node.estimate.total < input.node.estimate.total => node,
            _ => {
                let Rows { node, outputs } = self.expand_sets(Rows { node: input.node, outputs: grouping.keys });
                let grouping = Grouping { keys: outputs, ..grouping };
                let fraction = self.group_fraction(&grouping.keys[..grouping.written_keys], node.estimate.rows);
                let cost = (grouping.keys.len() + grouping.aggregates.len()) as f64 * 0.4;
                self.note_rows(grouping.key_source, (node.estimate.rows * fraction).max(1.0));
                let aggregate = |method| move |input| NodeKind::Aggregate { input, grouping, method };
                match input.ordered_keys {
                    0 => node.blocking(cost, fraction, aggregate(GroupMethod::Hash)),
                    _ => node.streaming(cost, fraction, aggregate(GroupMethod::Adjacent)),
                }
            }
        };
        Ok((self.filtered(node, having, None), input.ordered_keys))
    }

    /// Finds each `min` and `max` of one table at an end of an index.
    fn extremes(&mut self, list: &JoinList, grouping: &Grouping) -> Result<Option<Node>> {
        let [item] = list.items.as_slice() else { return Ok(None) };
        if !grouping.keys.is_empty() || grouping.sets.is_some() || grouping.aggregates.is_empty() {
            return Ok(None);
        }
        let Some(table) = self.table_read(&item.input)? else { return Ok(None) };
        let mut rows = Rows { node: Node::unit(), outputs: Vec::new() };
        for aggregate in &grouping.aggregates {
            let Some(key) = extreme_order(aggregate).filter(|key| !self.is_volatile(&key.expr)) else {
                return Ok(None);
            };
            let not_null = is(key.expr.clone(), Test::NotNull);
            let conditions: Vec<&Expr> = list.conditions.iter().chain([&not_null]).collect();
            let Some(input) = self.ordered_scan(&table, &conditions, std::slice::from_ref(&key)) else {
                return Ok(None);
            };

            let first = Estimate::source(1.0, input.estimate.first(1.0));
            let limit = Some(Expr::constant(Value::Int(1), Type::INT8));
            let node = Node::new(NodeKind::Limit { input, offset: None, limit, ties: Vec::new() }, first);
            let source = self.new_source();
            rows.outputs.extend(columns_of(source, [key.expr.ty]));
            let inner = Rows { node, outputs: vec![key.expr] }.project(source);
            rows.node = rows.node.streaming(first.total, 1.0, |outer| {
                NodeKind::Join(Join {
                    kind: JoinKind::Left,
                    method: JoinMethod::Loop,
                    outer,
                    inner,
                    conditions: Vec::new(),
                })
            });
        }
        Ok(Some(rows.project(grouping.aggregate_source)))
    }
}

pub(crate) fn sort_exprs(order_by: &[Ordered], outputs: &[Expr]) -> Vec<SortExpr> {
    let sort_expr = |&Ordered { key, collation }: &Ordered| SortExpr {
        expr: outputs[key.output].clone().into_sort_key(collation),
        descending: key.descending,
        nulls_first: key.nulls_first,
    };
    order_by.iter().map(sort_expr).collect()
}

/// An order of groups as one of their rows, if it is by all the keys and by nothing else.
fn order_of_keys(grouping: &Grouping, mut order: Vec<SortExpr>) -> Option<Vec<SortExpr>> {
    let mut unsorted: Vec<usize> = (0..grouping.written_keys).collect();
    for key in &mut order {
        let position = usize::from(column(&key.expr).filter(|of| of.source == grouping.key_source)?.index);
        key.expr = grouping.keys[position].clone();
        unsorted.retain(|&other| other != position);
    }
    (unsorted.is_empty() && grouping.sets.is_none() && !grouping.keys.iter().any(returns_set)).then_some(order)
}

fn relation_of(list: &JoinList, id: spatedb_query::SourceId) -> Option<spatedb_query::Oid> {
    list.items.iter().find_map(|item| match &item.input {
        Input::Source(source) => match source.kind {
            SourceKind::Relation(oid) if source.id == id => Some(oid),
            _ => None,
        },
        Input::List(list) => relation_of(list, id),
        Input::Full { .. } => None,
    })
}

/// The order whose first value is the aggregate's result.
fn extreme_order(aggregate: &Aggregate) -> Option<SortExpr> {
    let Aggregate::Call(call) = aggregate else { return None };
    let descending = match call.function.name.as_str() {
        "min" => false,
        "max" => true,
        _ => return None,
    };
    let expr = call.args.first().filter(|_| call.filter.is_none())?.clone().into_sort_key(call.collation);
    Some(SortExpr { expr, descending, nulls_first: descending })
}

fn extract_innermost_sets(expr: &mut Expr, source: spatedb_query::SourceId, calls: &mut Vec<Expr>) {
    let mut has_inner = false;
    expr.for_each_child(|child| has_inner = has_inner || returns_set(child));
    if has_inner {
        expr.for_each_child_mut(|child| extract_innermost_sets(child, source, calls));
    } else if matches!(&expr.kind, ExprKind::Call(call) if call.returns_set) {
        let reference = Expr::column(source, calls.len(), expr.ty);
        calls.push(std::mem::replace(expr, reference));
    }
}

/// The position of each window, with the order that it needs. A longer sort comes first, and often serves the shorter.
fn in_running_order(windows: &[Window]) -> Vec<(usize, Vec<SortExpr>)> {
    let sort_keys = |window: &Window| {
        let keys = window.partition_by.iter().cloned().map(ascending).chain(window.order_by.clone());
        keys.map(|key| SortExpr { expr: key.expr.into_own_sort_key(), ..key }).collect::<Vec<_>>()
    };
    let mut orders: Vec<_> = windows.iter().map(sort_keys).enumerate().collect();
    orders.sort_by_key(|(_, keys)| std::cmp::Reverse(keys.len()));
    orders
}

/// `sorted_by` is the order of the node's rows, before and after.
fn windows(mut node: Node, Windowing { source, windows, calls }: Windowing, sorted_by: &mut Vec<SortExpr>) -> Node {
    for (position, keys) in in_running_order(&windows) {
        let own = (0..).zip(&calls).filter(|(_, call)| call.window == position);
        let calls: Vec<_> = own.map(|(column, call)| (column, call.clone())).collect();
        if calls.is_empty() {
            continue;
        }
        if !sorted_by.starts_with(&keys) {
            node = node.sorted(keys.clone());
            *sorted_by = keys;
        }
        let window = windows[position].clone();
        node = node.streaming(1.0 + calls.len() as f64, 1.0, |input| NodeKind::Window { source, input, window, calls });
    }
    node
}
