//! Chooses how to read one relation.

use std::sync::Arc;

use spatedb_catalog::{Index, Relation};
use spatedb_query::logic::{both_ways, call_comparison, comparison, implies, membership, same};
use spatedb_query::{Callee, Expr, ExprKind, SortExpr, SourceId, SystemColumn, Test};
use spatedb_types::datetime::LOCAL_BOUND_FUNCTION;
use spatedb_types::{Comparison, Kind, Type, Value, Volatility, registry};

use crate::estimate::{MIN_PAGES, rows_per_page};
use crate::facts::{builtin_call, column, unwidened};
use crate::pattern::text_range;
use crate::{Access, Estimate, IndexAccess, KeyBound, KeyMatch, KeyRange, Node, NodeKind, Planner, Scan};

const DESCENT_COST: f64 = 12.0;
/// For a row reached through an index, if the table is in that index's order and if it is in no order.
const FETCH_COSTS: (f64, f64) = (2.0, 6.0);
const CONDITION_COST: f64 = 0.2;
/// Each row is tested against the terms before its own, so a long `OR` is better served by one scan.
const MAX_INDEXED_TERMS: usize = 1000;

#[derive(Clone)]
pub(crate) struct TableRead {
    pub source: SourceId,
    pub relation: Arc<Relation>,
    pub alias: Option<String>,
}

/// The conditions on a table, sorted into those that an access path answers and the rest.
struct Matcher<'p, 'c> {
    planner: &'p Planner<'p>,
    source: SourceId,
    conditions: &'c [&'c Expr],
    answered: Vec<bool>,
}

impl Matcher<'_, '_> {
    /// Whether the value is known before the scan starts.
    fn is_known(&self, value: &Expr) -> bool {
        !self.planner.uses(value).contains(&self.source) && !self.planner.is_volatile(value)
    }

    fn take<T>(&mut self, matches: impl Fn(&Self, &Expr) -> Option<T>) -> Option<T> {
        let (position, found) =
            self.conditions.iter().enumerate().find_map(|(position, term)| Some((position, matches(self, term)?)))?;
        self.answered[position] = true;
        Some(found)
    }

    /// What `key` is compared with, by one of the wanted tests.
    fn compared<'e>(
        &self,
        key: &Expr,
        comparison: Option<(Comparison, &'e Expr, &'e Expr)>,
        wanted: &[Comparison],
    ) -> Option<(Comparison, &'e Expr)> {
        both_ways(comparison)
            .find(|(test, operand, value)| wanted.contains(test) && is_key(operand, key) && self.is_known(value))
            .map(|(test, _, value)| (test, value))
    }

    fn take_equality(&mut self, key: &Expr) -> Option<KeyMatch> {
        let single = |this: &Self, term: &Expr| match &term.kind {
            ExprKind::Is(operand, Test::Null) => is_key(operand, key).then_some(KeyMatch::Null),
            ExprKind::Not(operand) if same(operand, key) => Some(KeyMatch::Value(Expr::boolean(false))),
            _ if same(term, key) => Some(KeyMatch::Value(Expr::boolean(true))),
            _ => Some(KeyMatch::Value(this.compared(key, comparison(term), &[Comparison::Eq])?.1.clone())),
        };
        let list = |this: &Self, term: &Expr| {
            let (operand, array) = membership(term)?;
            (is_key(operand, key) && this.is_known(array)).then(|| KeyMatch::AnyOf(array.clone()))
        };
        self.take(single).or_else(|| self.take(list))
    }

    /// A bound on `key`. The `later` keys follow it in the index, and run the same way.
    fn take_bound(&mut self, key: &Expr, later: &[Expr], tests: [Comparison; 2]) -> Option<KeyBound> {
        let exact = self.take(|this, term| {
            let (test, value) = this.compared(key, comparison(term), &tests)?;
            Some(KeyBound::new(value.clone(), test == tests[1]))
        });
        let zoned = |term: &&Expr| {
            both_ways(comparison(term)).find_map(|(test, operand, value)| {
                let applies = (tests.contains(&test) || test == Comparison::Eq)
                    && is_zoned_key(operand, key)
                    && self.is_known(value);
                applies.then(|| local_bound(value, if tests[0] == Comparison::Gt { -1 } else { 1 }))?
            })
        };
        // `(a, b) > (x, y)` says where to start, and must still be tested.
        let of_rows = |term: &&Expr| {
            let ExprKind::RowCompare(calls) = &term.kind else { return None };
            let pairs = [key].into_iter().chain(later).zip(calls);
            let mut values =
                pairs.map_while(|(key, call)| Some(self.compared(key, call_comparison(call), &tests)?.1.clone()));
            Some(KeyBound { value: values.next()?, inclusive: true, further: values.collect() })
        };
        exact.or_else(|| self.conditions.iter().find_map(zoned)).or_else(|| self.conditions.iter().find_map(of_rows))
    }

    fn take_range(&mut self, key: &Expr, later: &[Expr]) -> Option<KeyRange> {
        let lower = self.take_bound(key, later, [Comparison::Gt, Comparison::Ge]);
        let upper = self.take_bound(key, later, [Comparison::Lt, Comparison::Le]);
        if lower.is_some() || upper.is_some() {
            return Some(KeyRange { lower, upper });
        }
        self.conditions.iter().find_map(|term| prefix_range(term, key)).or_else(|| {
            self.take(|_, term| match &term.kind {
                ExprKind::Is(operand, Test::NotNull) if is_key(operand, key) => Some(KeyRange::default()),
                _ => None,
            })
        })
    }

    /// Whether every row that satisfies the conditions satisfies this term of an index's predicate.
    fn implies(&self, term: &Expr) -> bool {
        self.conditions.iter().any(|condition| implies(condition, term))
    }

    fn select(&self, answered: bool) -> Vec<&Expr> {
        let flagged = self.conditions.iter().zip(&self.answered);
        flagged.filter(|(_, flag)| **flag == answered).map(|(condition, _)| *condition).collect()
    }
}

impl Planner<'_> {
    /// The cheapest way to read all the rows that satisfy the conditions.
    pub(crate) fn cheapest_scan(&self, table: &TableRead, conditions: &[&Expr]) -> Node {
        let others = self.index_scans(table, conditions, &[]).chain(self.address_scan(table, conditions));
        let others =
            others.chain((0..conditions.len()).filter_map(|position| self.any_index_scan(table, conditions, position)));
        let cheaper = |best: Node, other: Node| if other.estimate.total < best.estimate.total { other } else { best };
        let best = others.fold(self.full_scan(table, conditions), cheaper);
        self.note_parameters(table, conditions, best.estimate.total);
        best
    }

    /// The cheapest way to read them in the given order, if an index has it.
    pub(crate) fn ordered_scan(&self, table: &TableRead, conditions: &[&Expr], order: &[SortExpr]) -> Option<Node> {
        self.index_scans(table, conditions, order).min_by(|a, b| a.estimate.total.total_cmp(&b.estimate.total))
    }

    fn matcher<'c>(&self, table: &TableRead, conditions: &'c [&'c Expr]) -> Matcher<'_, 'c> {
        Matcher { planner: self, source: table.source, conditions, answered: vec![false; conditions.len()] }
    }

    fn full_scan(&self, table: &TableRead, conditions: &[&Expr]) -> Node {
        let matcher = self.matcher(table, conditions);
        let rows = self.source_rows(table.source);
        let equality = |term: &&Expr| {
            both_ways(comparison(term)).find_map(|(test, operand, value)| {
                let of = column(operand).filter(|of| of.source == table.source && test == Comparison::Eq)?;
                matcher.is_known(value).then(|| (of.index, value.clone()))
            })
        };
        let mut equalities: Vec<_> = conditions.iter().filter_map(equality).collect();
        if table.relation.table().is_some() {
            equalities.retain(|(_, value)| !self.uses(value).is_empty());
            let read = rows.max(MIN_PAGES * rows_per_page(&table.relation));
            return self.scan_node(table, Access::Sequential { equalities }, &matcher, read, read);
        }
        // A hint may save most of the work, or none.
        let cost = if equalities.is_empty() { rows * 5.0 } else { rows };
        self.scan_node(table, Access::Computed { equalities }, &matcher, rows, cost)
    }

    fn address_scan(&self, table: &TableRead, conditions: &[&Expr]) -> Option<Node> {
        table.relation.table()?;
        let mut matcher = self.matcher(table, conditions);
        let ctid = Expr::new(ExprKind::System(table.source, SystemColumn::Ctid), Type::TID);
        let addresses = matcher.take_equality(&ctid)?;
        let rows = addresses.count();
        let mut node = self.scan_node(table, Access::Address(addresses), &matcher, rows, rows * FETCH_COSTS.1);
        node.estimate.rows = node.estimate.rows.min(rows.max(1.0));
        Some(node)
    }

    /// Answers the condition at `position`, if it is an `OR` with an index for each term.
    fn any_index_scan(&self, table: &TableRead, conditions: &[&Expr], position: usize) -> Option<Node> {
        let ExprKind::Or(terms) = &conditions[position].kind else { return None };
        if terms.len() > MAX_INDEXED_TERMS || self.is_volatile(conditions[position]) {
            return None;
        }
        let (mut ranges, mut rows, mut cost) = (Vec::new(), 0.0, 0.0);
        for term in terms {
            let parts = term.clone().into_conjuncts();
            let others = [&conditions[..position], &conditions[position + 1..]].concat();
            let Node { kind, estimate } =
                self.ordered_scan(table, &parts.iter().chain(others).collect::<Vec<_>>(), &[])?;
            let NodeKind::Scan(Scan { access: Access::Index(access), .. }) = *kind else { return None };
            ranges.push((term.clone(), access));
            (rows, cost) = (rows + estimate.rows, cost + estimate.total);
        }
        let mut matcher = self.matcher(table, conditions);
        matcher.answered[position] = true;
        Some(self.scan_node(table, Access::AnyIndex(ranges), &matcher, rows, cost))
    }

    fn index_scans(&self, table: &TableRead, conditions: &[&Expr], order: &[SortExpr]) -> impl Iterator<Item = Node> {
        let indexes = self.catalog.indexes(table.relation.oid).filter(|(_, index)| index.valid);
        indexes.filter_map(move |(relation, index)| self.index_scan(table, relation, index, conditions, order))
    }

    fn index_scan(
        &self,
        table: &TableRead,
        relation: &Arc<Relation>,
        index: &Index,
        conditions: &[&Expr],
        order: &[SortExpr],
    ) -> Option<Node> {
        let mut matcher = self.matcher(table, conditions);
        let predicate = index.predicate.as_ref().map_or_else(Vec::new, |all| self.over(table, all).into_conjuncts());
        if !predicate.iter().all(|term| matcher.implies(term)) {
            return None;
        }
        let keys: Vec<Expr> = index.keys.iter().map(|key| self.over(table, &key.expr)).collect();
        let equal: Vec<KeyMatch> = keys.iter().map_while(|key| matcher.take_equality(key)).collect();
        let alike = index.keys[equal.len()..].chunk_by(|a, b| a.descending == b.descending).next().unwrap_or_default();
        let range = keys[equal.len()..][..alike.len()]
            .split_first()
            .and_then(|(key, later)| matcher.take_range(key, later).map(Box::new));
        if equal.is_empty() && range.is_none() && order.is_empty() && predicate.is_empty() {
            return None;
        }
        let answered = matcher.select(true);
        let mut access = IndexAccess { index: relation.clone(), equal, range, backward: false, conditions: Vec::new() };
        access.backward = scan_direction(index, &keys, &access, order)?;

        let narrowing: Vec<&Expr> = answered.iter().copied().chain(&predicate).collect();
        let mut rows = self.source_rows(table.source) * self.selectivity(&narrowing, Some(table.source));
        if access.range.as_ref().is_some_and(|range| range.lower.is_some()) && answered.len() == access.equal.len() {
            // The bound is only implied by a condition, which has not been counted.
            rows *= 0.05;
        }
        let descents: f64 = access.equal.iter().map(KeyMatch::count).product();
        let is_point = index.unique && access.equal.len() == keys.len();
        self.weighs_ranges.set(self.weighs_ranges.get() || !is_point || descents > 1.0);
        if is_point {
            rows = rows.min(descents);
        } else if !(index.unique && keys.len() == 1) {
            self.has_choices.set(true);
        }
        let correlation = self.column_statistics(&keys[0]).map_or(0.5, |known| f64::from(known.correlation).powi(2));
        let fetch = FETCH_COSTS.0 * correlation + FETCH_COSTS.1 * (1.0 - correlation);
        // Between indexes that look alike, the one that answers more is safer.
        let cost = descents * DESCENT_COST + rows.max(1.0) * fetch - answered.len() as f64 * 0.1 - f64::from(is_point);
        access.conditions = answered.into_iter().cloned().collect();
        Some(self.scan_node(table, Access::Index(access), &matcher, rows, cost))
    }

    /// An index's expression, as one over the scanned table.
    fn over(&self, table: &TableRead, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.renumber(|_| table.source);
        self.simplify(&mut expr);
        expr
    }

    fn scan_node(&self, table: &TableRead, access: Access, matcher: &Matcher, rows_read: f64, cost: f64) -> Node {
        let mut filter: Vec<Expr> = matcher.select(false).into_iter().cloned().collect();
        let rows = self.source_rows(table.source) * self.selectivity(matcher.conditions, Some(table.source));
        let total = cost + rows_read * self.order_conditions(&mut filter);
        let TableRead { source, relation, alias } = table.clone();
        Node::new(NodeKind::Scan(Scan { source, relation, alias, access, filter }), Estimate::source(rows, total))
    }

    /// Puts plain tests first, since PostgreSQL's users rely on `kind = 'n'` to guard `value::int > 0` wherever it is
    /// written, and repeated subplans last. The rest stay as written. Returns the cost of testing a row.
    pub(crate) fn order_conditions(&self, conditions: &mut [Expr]) -> f64 {
        conditions.sort_by_cached_key(|condition| (self.subplan_cost(condition) > 0.0, !is_plain_test(condition)));
        conditions.iter().map(|condition| CONDITION_COST + self.subplan_cost(condition)).sum()
    }

    /// Of the subplans that run again for each row.
    fn subplan_cost(&self, expr: &Expr) -> f64 {
        let cost = |source: SourceId| {
            let subplan = self.subplans.get(&source)?;
            let repeats = !matches!(subplan.kind, crate::SubplanKind::Hashed(_))
                && !self.stands_for[&source].iter().all(|used| self.is_cte(*used));
            repeats.then_some(subplan.rows.node.estimate.total)
        };
        expr.free_sources().into_iter().filter_map(cost).sum()
    }
}

/// Whether it only compares columns with each other and with what is the same for all rows.
fn is_plain_test(expr: &Expr) -> bool {
    let expr = unwidened(expr);
    let is_plain = match &expr.kind {
        ExprKind::Call(call) | ExprKind::Distinct(call) | ExprKind::Quantified(_, call) => match call.callee {
            Callee::Builtin(function) if function.volatility != Volatility::Volatile => expr.ty == Type::BOOL,
            _ => return false,
        },
        ExprKind::Column(_) | ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Not(_) | ExprKind::Is(..) => true,
        _ => false,
    };
    let mut has_plain_parts = true;
    expr.for_each_child(|child| has_plain_parts = has_plain_parts && is_plain_test(child));
    has_plain_parts && (is_plain || expr.free_sources().is_empty())
}

fn is_key(operand: &Expr, key: &Expr) -> bool {
    same(operand, key) || same(unwidened(operand), key)
}

/// Whether the operand is a `date` or `timestamp` key, taken as a time in the session's zone.
fn is_zoned_key(operand: &Expr, key: &Expr) -> bool {
    matches!((key.ty.kind(), operand.ty.kind()), (Kind::Date | Kind::Timestamp, Kind::TimestampTz))
        && matches!(&operand.kind, ExprKind::Cast(cast) if same(&cast.arg, key))
}

/// A bound on such a key, a day beyond the local time of `instant`. Where clocks change, that conversion does not keep
/// the order of values, but it is never further out than that.
fn local_bound(instant: &Expr, days: i64) -> Option<KeyBound> {
    let args = vec![instant.clone(), Expr::constant(Value::Int(days), Type::INT4)];
    Some(KeyBound::new(builtin_call(registry().by_key(LOCAL_BOUND_FUNCTION)?, args), true))
}

/// Whether a scan must run backward to give the order, or `None` if neither way does.
fn scan_direction(index: &Index, keys: &[Expr], access: &IndexAccess, order: &[SortExpr]) -> Option<bool> {
    let is_fixed = |position: usize| matches!(access.equal.get(position), Some(KeyMatch::Value(_) | KeyMatch::Null));
    let mut varying = (0..keys.len()).filter(|&position| !is_fixed(position));
    let mut backward = None;
    for wanted in order {
        if (0..keys.len()).any(|position| is_fixed(position) && is_key(&wanted.expr, &keys[position])) {
            continue;
        }
        let position = varying.next().filter(|&position| is_key(&wanted.expr, &keys[position]))?;
        let reversed = wanted.descending != index.keys[position].descending;
        let has_nulls = position >= access.equal.len() + usize::from(access.range.is_some());
        let nulls_agree = !has_nulls || (wanted.nulls_first != index.keys[position].nulls_first) == reversed;
        if !nulls_agree || *backward.get_or_insert(reversed) != reversed {
            return None;
        }
    }
    Some(backward.unwrap_or(false))
}

/// The strings that `key LIKE 'abc%'` can match.
fn prefix_range(term: &Expr, key: &Expr) -> Option<KeyRange> {
    let (operand, prefix, successor) = text_range(term)?;
    let bound = |text: &str, inclusive| Some(KeyBound::new(Expr::constant(Value::text(text), key.ty), inclusive));
    (is_key(operand, key) && matches!(key.ty.kind(), Kind::Text | Kind::Varchar))
        .then(|| KeyRange { lower: bound(prefix, true), upper: bound(&successor, false) })
}
