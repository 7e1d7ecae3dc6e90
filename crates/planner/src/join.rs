//! Chooses the order and the methods of joins.
//!
//! A plan grows by one member at a time, and a hash join may take either side as its inner one. The search is
//! Selinger's dynamic programme over sets of members, except that only the cheapest [`BEAM`] sets of each size go on,
//! which keeps large joins quick to plan.

use std::collections::{BTreeMap, BTreeSet};

use spatedb_error::{Error, Result};
use spatedb_query::{Expr, SourceId};

use crate::access::TableRead;
use crate::from::{Goal, Item, JoinList, Role};
use crate::plan::{HASH_BUILD_COST, HASH_PROBE_COST};
use crate::prepare::too_complex;
use crate::{Estimate, GroupMethod, Join, JoinKind, JoinMethod, Node, NodeKind, Planner};

/// A bit for each member.
type Set = u128;

const BEAM: usize = 100;
/// The cost of trying one kept row in a nested loop.
const PAIR_COST: f64 = 0.6;
/// Tables larger than this are expected to fall out of the processor's cache, and then out of memory.
const SMALL_HASH_ROWS: f64 = 100_000.0;

impl Goal<'_> {
    pub const ALL_ROWS: Goal<'static> = Goal { order: &[], fewest_keys: 0, rows: f64::INFINITY };
}

pub(crate) struct Joined {
    pub node: Node,
    /// How many of the goal's keys the rows are in the order of.
    pub ordered_keys: usize,
}

struct Member {
    role: Role,
    sources: BTreeSet<SourceId>,
    table: Option<TableRead>,
    /// A table's own conditions.
    local: Vec<Expr>,
    /// The member by itself.
    node: Node,
    /// A list or a subquery with the conditions at these positions inside it, to be run for each outer row.
    driven: Option<(Vec<usize>, Node)>,
    /// The members that `node` refers to.
    lateral: Set,
    /// The members that must come before it.
    requires: Set,
}

struct Condition {
    expr: Expr,
    members: Set,
    /// The member whose `ON` clause it is in, unless that is an inner join.
    owner: Option<usize>,
    /// The members for which it is an equality between that one and others.
    hashes: Set,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    First,
    /// A semi-join's inner side comes first, without its duplicates.
    FirstDistinct,
    Loop,
    /// A loop whose inner side has the join's conditions.
    Driven,
    HashMember,
    HashPrefix,
}

#[derive(Clone)]
struct Prefix {
    members: Set,
    estimate: Estimate,
    steps: Vec<(usize, Method, Estimate)>,
}

struct Search<'p, 'a> {
    planner: &'p Planner<'a>,
    members: Vec<Member>,
    conditions: Vec<Condition>,
    /// By member and the positions of the conditions: their selectivity, and the member as driven by them.
    known: BTreeMap<(usize, Vec<usize>), (f64, Option<Estimate>)>,
}

fn bit(member: usize) -> Set {
    1 << member
}

impl Planner<'_> {
    /// Plans a list whose expressions have been prepared.
    pub(crate) fn join(&mut self, mut list: JoinList, goal: Goal) -> Result<Joined> {
        list.reduce_outer_joins();
        if list.items.len() > Set::BITS as usize {
            return Err(too_complex("cannot join more than 128 tables"));
        }
        self.has_choices.set(self.has_choices.get() || list.items.len() > 1);
        let sources: Vec<_> = list.items.iter().map(|item| item.input.sources()).collect();
        let mut locals = vec![Vec::new(); sources.len()];
        let (mut gate, mut last, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
        for expr in list.conditions {
            let members = members_among(&sources, &self.uses(&expr));
            let only = members.trailing_zeros() as usize;
            match members.count_ones() {
                0 if self.is_volatile(&expr) => last.push(expr),
                0 => gate.push(expr),
                1 if list.items[only].role == Role::Inner => locals[only].push(expr),
                _ => {
                    for member in (0..sources.len())
                        .filter(|&member| members & bit(member) != 0 && list.items[member].role == Role::Inner)
                    {
                        locals[member].extend(
                            self.implied_by_or(&expr, &sources[member]).into_iter().flat_map(Expr::into_conjuncts),
                        );
                    }
                    conditions.push(self.condition(expr, None, &sources));
                }
            }
        }
        let mut members = Vec::with_capacity(sources.len());
        for (position, (item, local)) in list.items.into_iter().zip(locals).enumerate() {
            members.push(self.member(item, position, local, &sources, &mut conditions)?);
        }
        let mut joined = Search { planner: self, members, conditions, known: BTreeMap::new() }.run(goal)?;
        joined.node = self.filtered(joined.node, last, None);
        if !gate.is_empty() {
            joined.node = joined.node.streaming(0.0, 1.0, |input| NodeKind::Gate { input, conditions: gate });
        }
        Ok(joined)
    }

    fn condition(&self, expr: Expr, owner: Option<usize>, sources: &[BTreeSet<SourceId>]) -> Condition {
        let members = members_among(sources, &self.uses(&expr));
        let is_hashed =
            |&member: &usize| members & bit(member) != 0 && self.hash_key(&expr, &sources[member]).is_some();
        let hashes = (0..sources.len()).filter(is_hashed).map(bit).sum();
        Condition { expr, members, owner, hashes }
    }

    fn member(
        &mut self,
        Item { role, input, on }: Item,
        position: usize,
        mut local: Vec<Expr>,
        sources: &[BTreeSet<SourceId>],
        conditions: &mut Vec<Condition>,
    ) -> Result<Member> {
        let lateral = members_among(sources, &self.resolve_sources(input.references())) & !bit(position);
        let mut requires = lateral;
        for expr in on {
            let condition = self.condition(expr, Some(position), sources);
            match condition.members & !bit(position) {
                0 => local.push(condition.expr),
                others => {
                    requires |= others;
                    conditions.push(condition);
                }
            }
        }
        let is_joining = |condition: &Condition| match role {
            Role::Inner => condition.owner.is_none() && condition.members & bit(position) != 0,
            _ => condition.owner == Some(position),
        };
        let joining: Vec<usize> = (0..conditions.len()).filter(|&at| is_joining(&conditions[at])).collect();
        let inside: Vec<Expr> = joining.iter().map(|&at| conditions[at].expr.clone()).collect();
        let mut driven = None;
        if self.can_be_driven(&input, &inside) {
            driven = self
                .alternative(|this| Ok((joining, this.input_node(input.clone(), [inside, local.clone()].concat())?)))?;
        }
        let table = self.table_read(&input)?;
        let node = match &table {
            Some(table) => self.cheapest_scan(table, &local.iter().collect::<Vec<_>>()),
            None => self.input_node(input, std::mem::take(&mut local))?,
        };
        Ok(Member { role, sources: sources[position].clone(), table, local, node, driven, lateral, requires })
    }
}

fn members_among(sources: &[BTreeSet<SourceId>], used: &BTreeSet<SourceId>) -> Set {
    (0..sources.len()).filter(|&member| !sources[member].is_disjoint(used)).map(bit).sum()
}

impl Search<'_, '_> {
    fn run(mut self, goal: Goal) -> Result<Joined> {
        if self.members.is_empty() {
            return Ok(Joined { node: Node::unit(), ordered_keys: goal.order.len() });
        }
        let starts = (0..self.members.len()).filter_map(|member| self.start(member)).collect();
        let wanted = if goal.order.is_empty() { goal.rows } else { f64::INFINITY };
        let best = self.complete(starts, wanted, false).ok_or_else(|| Error::internal("found no order for a join"))?;
        if let Some((first, scan, ordered_keys)) = self.ordered_start(goal)
            && let Some(ordered) = self.complete(vec![first_step(first, Method::First, scan.estimate)], goal.rows, true)
        {
            let sorting = best.estimate.total + best.estimate.rows * Estimate::sort_cost_per_row(best.estimate.rows);
            if ordered.estimate.first(goal.rows) <= sorting {
                self.members[first].node = scan;
                return Ok(Joined { node: self.build(ordered), ordered_keys });
            }
        }
        Ok(Joined { node: self.build(best), ordered_keys: 0 })
    }

    fn start(&self, position: usize) -> Option<Prefix> {
        let member = &self.members[position];
        match member.role {
            Role::Inner if member.requires == 0 => Some(first_step(position, Method::First, member.node.estimate)),
            Role::Semi if member.lateral == 0 => {
                let Estimate { rows, startup, total } = member.node.estimate;
                let distinct = rows * self.planner.group_fraction(&self.semi_keys(position)?, rows);
                let estimate = Estimate { rows: distinct, startup, total: total + rows * HASH_BUILD_COST };
                Some(first_step(position, Method::FirstDistinct, estimate))
            }
            _ => None,
        }
    }

    /// The inner sides of a semi-join's conditions, if they are all equalities.
    fn semi_keys(&self, member: usize) -> Option<Vec<Expr>> {
        let own = self.conditions.iter().filter(|condition| condition.owner == Some(member));
        let keys = own.map(|own| Some(self.planner.hash_key(&own.expr, &self.members[member].sources)?.1.clone()));
        keys.collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty())
    }

    /// A member that can be read in the goal's order, or in that of enough of its keys.
    fn ordered_start(&self, Goal { order, fewest_keys, .. }: Goal) -> Option<(usize, Node, usize)> {
        let uses = self.planner.uses(&order.first()?.expr);
        let position = self.members.iter().position(|member| !member.sources.is_disjoint(&uses))?;
        let member = Some(&self.members[position]).filter(|member| member.role == Role::Inner)?;
        let local: Vec<&Expr> = member.local.iter().collect();
        let table = member.table.as_ref()?;
        (fewest_keys..=order.len()).rev().find_map(|keys| {
            let prefix = &order[..keys];
            // Keys that have one value throughout give a limit nothing to stop at.
            let is_useful = keys == order.len() || self.planner.varies(&prefix[keys - 1].expr, &local);
            Some((position, self.planner.ordered_scan(table, &local, prefix).filter(|_| is_useful)?, keys))
        })
    }

    /// The cheapest way to add the remaining members to one of the prefixes.
    fn complete(&mut self, mut prefixes: Vec<Prefix>, wanted_rows: f64, keep_order: bool) -> Option<Prefix> {
        let count = self.members.len();
        let beam = if count > 16 { BEAM / 20 } else { BEAM };
        for size in 2..=count {
            let wanted_rows = if size == count || keep_order { wanted_rows } else { f64::INFINITY };
            let mut best: BTreeMap<Set, Prefix> = BTreeMap::new();
            for prefix in &prefixes {
                for member in (0..count).filter(|&member| prefix.members & bit(member) == 0) {
                    let Some((method, estimate)) = self.best_step(prefix, member, wanted_rows, keep_order) else {
                        continue;
                    };
                    let members = prefix.members | bit(member);
                    if best
                        .get(&members)
                        .is_none_or(|rival| estimate.first(wanted_rows) < rival.estimate.first(wanted_rows))
                    {
                        let steps = prefix.steps.iter().copied().chain([(member, method, estimate)]).collect();
                        best.insert(members, Prefix { members, estimate, steps });
                    }
                }
            }
            prefixes = best.into_values().collect();
            let burden = |prefix: &Prefix| prefix.estimate.total + prefix.estimate.rows * HASH_BUILD_COST;
            prefixes.sort_by(|a, b| burden(a).total_cmp(&burden(b)));
            prefixes.truncate(beam);
        }
        prefixes.into_iter().next()
    }

    /// The positions of the conditions of the join that adds a member, and of those to test after it.
    fn step_conditions(&self, before: Set, member: usize) -> (Vec<usize>, Vec<usize>) {
        let is_inner = self.members[member].role == Role::Inner;
        let (mut joining, mut after) = (Vec::new(), Vec::new());
        for (position, condition) in self.conditions.iter().enumerate() {
            let needs = condition.members | condition.owner.map_or(0, bit);
            if needs & !before == bit(member) {
                if is_inner || condition.owner == Some(member) { &mut joining } else { &mut after }.push(position);
            }
        }
        (joining, after)
    }

    fn exprs(&self, positions: &[usize]) -> Vec<&Expr> {
        positions.iter().map(|&position| &self.conditions[position].expr).collect()
    }

    fn driven_scan(&self, member: usize, joining: &[usize]) -> Option<Node> {
        let Member { table, local, .. } = &self.members[member];
        let conditions: Vec<&Expr> = self.exprs(joining).into_iter().chain(local).collect();
        Some(self.planner.cheapest_scan(table.as_ref()?, &conditions))
    }

    fn join_facts(&mut self, member: usize, joining: Vec<usize>) -> (f64, Option<Estimate>) {
        let key = (member, joining);
        if let Some(known) = self.known.get(&key) {
            return *known;
        }
        let driven = match &self.members[member].driven {
            _ if key.1.is_empty() => None,
            Some((inside, node)) => (*inside == key.1).then_some(node.estimate),
            None => self.driven_scan(member, &key.1).map(|node| node.estimate),
        };
        let facts = (self.planner.selectivity(&self.exprs(&key.1), None), driven);
        *self.known.entry(key).or_insert(facts)
    }

    fn best_step(
        &mut self,
        prefix: &Prefix,
        position: usize,
        wanted_rows: f64,
        keep_order: bool,
    ) -> Option<(Method, Estimate)> {
        if self.members[position].requires & !prefix.members != 0 {
            return None;
        }
        let (joining, after) = self.step_conditions(prefix.members, position);
        let is_hashable = joining.iter().any(|&condition| self.conditions[condition].hashes & bit(position) != 0);
        let (selectivity, driven) = self.join_facts(position, joining);
        let member = &self.members[position];
        let (outer, inner) = (prefix.estimate, member.node.estimate);
        let matches = inner.rows * selectivity;
        let per_outer_row = match member.role {
            Role::Inner => matches,
            Role::Left => matches.max(1.0),
            Role::Semi => matches.min(1.0),
            Role::Anti => (1.0 - matches).max(0.1),
        };
        let joined = outer.rows * per_outer_row;
        let rows = (joined * self.planner.selectivity(&self.exprs(&after), None).max(0.05)).clamp(1.0, 1e30);
        let estimate = |startup: f64, running: f64| Estimate { rows, startup, total: startup + running + joined * 0.1 };
        let running = |side: Estimate| side.total - side.startup;
        let looping = |each: Estimate| {
            let needed = if matches!(member.role, Role::Semi | Role::Anti) { 1.0 } else { f64::INFINITY };
            estimate(outer.startup, running(outer) + outer.rows * each.first(needed))
        };
        let hashing = |probe: Estimate, build: Estimate| {
            let weight = if build.rows > SMALL_HASH_ROWS { 2.0 } else { 1.0 };
            let startup = probe.startup + build.total + build.rows * HASH_BUILD_COST * weight;
            estimate(startup, running(probe) + probe.rows * HASH_PROBE_COST * weight)
        };
        // Guesses of one row are often wrong, and a loop with no index punishes that the most.
        let pairs = outer.rows.max(4.0) * inner.rows.max(4.0) * PAIR_COST;
        let plain = match member.lateral {
            0 => estimate(outer.startup, running(outer) + inner.total + inner.rows * HASH_BUILD_COST + pairs),
            _ => estimate(outer.startup, running(outer) + outer.rows * inner.total),
        };
        // A hash join that spills loses the order of its outer side.
        let may_hash = is_hashable && member.lateral == 0 && !keep_order;
        let options = [
            driven.map(|each| (Method::Driven, looping(each))),
            may_hash.then(|| (Method::HashMember, hashing(outer, inner))),
            may_hash.then(|| (Method::HashPrefix, hashing(inner, outer))),
            // What runs for each row anyway loses nothing by having the conditions, and may make itself an index.
            (member.lateral == 0 || driven.is_none()).then_some((Method::Loop, plain)),
        ];
        options.into_iter().flatten().min_by(|a, b| a.1.first(wanted_rows).total_cmp(&b.1.first(wanted_rows)))
    }

    fn build(mut self, plan: Prefix) -> Node {
        let (mut node, mut before) = (Node::unit(), 0);
        for (position, method, estimate) in plan.steps {
            let member = std::mem::replace(&mut self.members[position].node, Node::unit());
            node = match method {
                Method::First => member,
                Method::FirstDistinct => {
                    let keys = self.semi_keys(position).unwrap_or_default();
                    Node::new(NodeKind::Distinct { input: member, keys, method: GroupMethod::Hash }, estimate)
                }
                _ => {
                    let (joining, after) = self.step_conditions(before, position);
                    let join = self.build_join(node, member, position, method, &joining);
                    let after = self.exprs(&after).into_iter().cloned().collect();
                    let joined = self.planner.filtered(Node::new(NodeKind::Join(join), estimate), after, None);
                    Node { estimate, ..joined }
                }
            };
            before |= bit(position);
        }
        node
    }

    fn build_join(&mut self, outer: Node, mut inner: Node, position: usize, method: Method, joining: &[usize]) -> Join {
        let driven = self.members[position].driven.take().map(|(_, node)| node);
        let member = &self.members[position];
        let (kind, mirrored) = match member.role {
            Role::Inner => (JoinKind::Inner, JoinKind::Inner),
            Role::Left => (JoinKind::Left, JoinKind::Right),
            Role::Semi => (JoinKind::Semi, JoinKind::RightSemi),
            Role::Anti => (JoinKind::Anti, JoinKind::RightAnti),
        };
        if let Method::HashMember | Method::HashPrefix = method {
            let (keys, conditions) = self.planner.hash_keys(self.exprs(joining), &member.sources);
            if method == Method::HashMember {
                return Join { kind, method: JoinMethod::Hash(keys), outer, inner, conditions };
            }
            let keys = keys.into_iter().map(|(outer, inner)| (inner, outer)).collect();
            return Join { kind: mirrored, method: JoinMethod::Hash(keys), outer: inner, inner: outer, conditions };
        }
        if method == Method::Driven
            && let Some(inner) = driven.or_else(|| self.driven_scan(position, joining))
        {
            return Join { kind, method: JoinMethod::Loop, outer, inner, conditions: Vec::new() };
        }
        if member.lateral == 0 {
            inner = inner.streaming(HASH_BUILD_COST, 1.0, |input| NodeKind::Materialize { input });
        }
        let mut conditions: Vec<Expr> = self.exprs(joining).into_iter().cloned().collect();
        self.planner.order_conditions(&mut conditions);
        Join { kind, method: JoinMethod::Loop, outer, inner, conditions }
    }
}

fn first_step(member: usize, method: Method, estimate: Estimate) -> Prefix {
    Prefix { members: bit(member), estimate, steps: vec![(member, method, estimate)] }
}
