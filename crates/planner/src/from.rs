//! Flattens a `FROM` clause, with the subqueries that can be merged into it, into a list of things to join.
//!
//! `(A JOIN B) LEFT JOIN C` has the same rows whether `C` is joined last or as soon as the tables in its condition
//! are there, and so do semi-joins and anti-joins. Each of those is therefore one more item in the list, with its own
//! condition. Only the right side of such a join, and both sides of a full one, are lists of their own.

use std::collections::{BTreeMap, BTreeSet};

use spatedb_error::Result;
use spatedb_query::logic::rejects_null;
use spatedb_query::{
    Body, Distinct, Expr, ExprKind, FromItem, JoinKind, Quantifier, Query, Select, SortExpr, Source, SourceColumn,
    SourceId, SourceKind, SubqueryKind,
};

use crate::facts::{column, has_subquery, returns_set};
use crate::{OuterJoin, Planner};

#[derive(Clone, Default)]
pub(crate) struct JoinList {
    pub items: Vec<Item>,
    /// They apply to the result of all the joins.
    pub conditions: Vec<Expr>,
}

#[derive(Clone)]
pub(crate) struct Item {
    pub role: Role,
    pub input: Input,
    /// Empty for an inner join.
    pub on: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Inner,
    Left,
    Semi,
    Anti,
}

#[derive(Clone)]
pub(crate) enum Input {
    Source(Box<Source>),
    List(JoinList),
    Full { sides: Box<[JoinList; 2]>, on: Vec<Expr> },
}

/// Where in the `FROM` clause something is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    /// Whether an outer join may replace its columns with NULLs.
    pub nullable: bool,
    /// How many merged subqueries with computed columns it is inside. Each may multiply the size of an expression.
    computed_depth: u32,
}

const MAX_COMPUTED_DEPTH: u32 = 4;

impl Place {
    pub const NULLABLE: Place = Place { nullable: true, computed_depth: 0 };
}

impl JoinList {
    pub fn sources(&self) -> BTreeSet<SourceId> {
        self.items.iter().flat_map(|item| item.input.sources()).collect()
    }

    pub fn append(&mut self, other: JoinList) {
        self.items.extend(other.items);
        self.conditions.extend(other.conditions);
    }

    /// Adds the right side of a left join, a semi-join or an anti-join.
    pub fn attach(&mut self, role: Role, mut side: JoinList, mut on: Vec<Expr>) {
        on.append(&mut side.conditions);
        let input = match side.items.as_slice() {
            [only] if only.role == Role::Inner => side.items.remove(0).input,
            _ => Input::List(side),
        };
        self.items.push(Item { role, input, on });
    }

    pub fn push(&mut self, input: Input) {
        self.items.push(Item { role: Role::Inner, input, on: Vec::new() });
    }

    /// What a joined row satisfies, but for outer joins and anti-joins.
    pub fn row_conditions(&self) -> Vec<Expr> {
        let semi = self.items.iter().filter(|item| item.role == Role::Semi).flat_map(|item| &item.on);
        self.conditions.iter().chain(semi).cloned().collect()
    }

    pub fn outer_joins(&self) -> Vec<OuterJoin> {
        let left = self.items.iter().filter(|item| item.role == Role::Left);
        left.map(|item| OuterJoin { nullable: item.input.sources().into_iter().collect(), on: item.on.clone() })
            .collect()
    }

    /// Weakens each outer join whose unmatched rows the conditions would discard: a full one to a left one, and a left
    /// one to an inner one.
    pub fn reduce_outer_joins(&mut self) {
        let mut position = self.items.len();
        while let Some(previous) = position.checked_sub(1) {
            position = previous;
            let Some(mut reduced) = self.reduced(position) else { continue };
            self.conditions.append(&mut reduced.conditions);
            let count = reduced.items.len();
            self.items.splice(position..position, reduced.items);
            position += count;
        }
    }

    /// Takes out an outer join that can be weakened, and returns what stands for it.
    fn reduced(&mut self, position: usize) -> Option<JoinList> {
        let is_required = |sources: BTreeSet<SourceId>| {
            let is_nulled = |expr: &Expr| matches!(expr.kind, ExprKind::Column(of) if sources.contains(&of.source));
            self.conditions.iter().any(|condition| rejects_null(condition, &is_nulled))
        };
        let required_side = match &self.items[position] {
            Item { role: Role::Left, input, .. } => is_required(input.sources()).then_some(0),
            Item { role: Role::Inner, input: Input::Full { sides, .. }, .. } => {
                sides.iter().position(|side| is_required(side.sources()))
            }
            _ => None,
        }?;
        let Item { role, input, on } = self.items.remove(position);
        let mut list = JoinList { items: Vec::new(), conditions: on };
        match input {
            Input::Full { mut sides, on } if role == Role::Inner => {
                sides.swap(0, required_side);
                let [kept, other] = *sides;
                list.append(kept);
                list.attach(Role::Left, other, on);
            }
            Input::List(inner) => list.append(inner),
            input => list.push(input),
        }
        Some(list)
    }
}

impl Input {
    pub fn sources(&self) -> BTreeSet<SourceId> {
        match self {
            Input::Source(source) => [source.id].into(),
            Input::List(list) => list.sources(),
            Input::Full { sides, .. } => sides.iter().flat_map(JoinList::sources).collect(),
        }
    }

    /// The sources that it refers to, its own among them.
    pub fn references(&self) -> BTreeSet<SourceId> {
        let of_exprs = |exprs: &[Expr]| exprs.iter().flat_map(Expr::free_sources).collect::<Vec<_>>();
        let of_list = |list: &JoinList| {
            let items =
                list.items.iter().flat_map(|item| item.input.references().into_iter().chain(of_exprs(&item.on)));
            items.chain(of_exprs(&list.conditions)).collect::<BTreeSet<_>>()
        };
        match self {
            Input::Source(source) => match &source.kind {
                SourceKind::Subquery(query) => query.free_sources(),
                SourceKind::Functions { functions, .. } => {
                    functions.iter().flat_map(|function| function.expr.free_sources()).collect()
                }
                SourceKind::Relation(_) | SourceKind::Cte { .. } => BTreeSet::new(),
            },
            Input::List(list) => of_list(list),
            Input::Full { sides, on } => sides.iter().flat_map(of_list).chain(of_exprs(on)).collect(),
        }
    }
}

impl Planner<'_> {
    pub(crate) fn flatten(&mut self, from: Vec<FromItem>, filter: Option<Expr>, place: Place) -> JoinList {
        let mut list = JoinList::default();
        for item in from {
            list.append(self.flatten_item(item, place));
        }
        self.add_conditions(&mut list, filter, place);
        list
    }

    pub(crate) fn flatten_item(&mut self, item: FromItem, place: Place) -> JoinList {
        let join = match item {
            FromItem::Source(source) => return self.flatten_source(source, place),
            FromItem::Join(join) => *join,
        };
        let nullable = Place { nullable: true, ..place };
        let (kept, other) =
            if join.kind == JoinKind::Right { (join.right, join.left) } else { (join.left, join.right) };
        let mut list = self.flatten_item(kept, if join.kind == JoinKind::Full { nullable } else { place });
        let other = self.flatten_item(other, if join.kind == JoinKind::Inner { place } else { nullable });
        match join.kind {
            JoinKind::Inner => {
                list.append(other);
                self.add_conditions(&mut list, join.condition, place);
            }
            JoinKind::Left | JoinKind::Right => list.attach(Role::Left, other, conjuncts(join.condition)),
            JoinKind::Full => {
                let sides = Box::new([std::mem::take(&mut list), other]);
                list.push(Input::Full { sides, on: conjuncts(join.condition) });
            }
        }
        list
    }

    fn flatten_source(&mut self, mut source: Box<Source>, mut place: Place) -> JoinList {
        if let SourceKind::Cte { cte, .. } = source.kind
            && let Some(query) = self.inline_ctes.get(&cte)
        {
            let copy = self.with_new_ids(query.clone());
            source.kind = SourceKind::Subquery(Box::new(copy));
        }
        if let SourceKind::Subquery(query) = &mut source.kind
            && self.can_merge(source.id, query, place)
            && let Body::Select(select) = &mut query.body
        {
            let Select { from, filter, outputs, .. } = std::mem::take(&mut **select);
            place.computed_depth += u32::from(outputs.iter().any(|output| column(output).is_none()));
            let list = self.flatten(from, filter, place);
            self.stands_for.insert(source.id, outputs.iter().flat_map(Expr::free_sources).collect());
            self.merged.insert(source.id, outputs);
            return list;
        }
        let mut list = JoinList::default();
        list.push(Input::Source(source));
        list
    }

    fn with_new_ids(&mut self, mut query: Query) -> Query {
        let ids: BTreeMap<_, _> = query.defined_sources().into_iter().map(|id| (id, self.new_source())).collect();
        let whole_rows: Vec<_> = self.whole_rows.iter().filter_map(|id| ids.get(id).copied()).collect();
        self.whole_rows.extend(whole_rows);
        query.renumber(|id| ids.get(&id).copied().unwrap_or(id));
        query
    }

    fn can_merge(&self, id: SourceId, query: &Query, place: Place) -> bool {
        // A volatile output or condition must be evaluated for each of the subquery's rows, and not for each joined row.
        let Some(select) = plain_select(query).filter(|_| !self.is_volatile_query(query)) else { return false };
        if place.nullable || place.computed_depth >= MAX_COMPUTED_DEPTH {
            // Anything but a column of its own would not become NULL with the rest.
            let outside = query.free_sources();
            let is_own_column = |output: &Expr| column(output).is_some_and(|of| !outside.contains(&of.source));
            return !self.whole_rows.contains(&id) && select.outputs.iter().all(is_own_column);
        }
        !select.outputs.iter().any(has_subquery)
    }

    fn add_conditions(&mut self, list: &mut JoinList, filter: Option<Expr>, place: Place) {
        for condition in conjuncts(filter) {
            match self.subquery_role(&condition, list) {
                Some(role) => self.add_subquery_join(list, role, condition, place),
                None => list.conditions.push(condition),
            }
        }
    }

    /// The join that can stand in for a condition that is an `EXISTS`, a `NOT EXISTS` or an `ANY`.
    fn subquery_role(&self, condition: &Expr, list: &JoinList) -> Option<Role> {
        let (role, tested) = match &condition.kind {
            ExprKind::Not(tested) => (Role::Anti, &**tested),
            _ => (Role::Semi, condition),
        };
        let ExprKind::Subquery(subquery) = &tested.kind else { return None };
        let fits = match &subquery.kind {
            SubqueryKind::Exists => plain_select(&subquery.query).is_some(),
            SubqueryKind::Quantified { quantifier: Quantifier::Any, test, .. } => {
                role == Role::Semi && !self.is_volatile(test)
            }
            _ => false,
        };
        (fits && !self.uses(condition).is_disjoint(&list.sources())).then_some(role)
    }

    fn add_subquery_join(&mut self, list: &mut JoinList, role: Role, condition: Expr, place: Place) {
        let tested = match condition.kind {
            ExprKind::Not(tested) => tested.kind,
            tested => tested,
        };
        let ExprKind::Subquery(subquery) = tested else { return };
        let place = Place { nullable: false, ..place };
        match (subquery.kind, subquery.query) {
            (SubqueryKind::Quantified { row, test, .. }, query) => {
                let side = self.flatten_source(Box::new(subquery_source(row, query)), place);
                list.attach(role, side, test.into_conjuncts());
            }
            (_, Query { body: Body::Select(select), .. }) => {
                let side = self.flatten(select.from, select.filter, place);
                list.attach(role, side, Vec::new());
            }
            _ => unreachable!("only a plain SELECT becomes a join for EXISTS"),
        }
    }

    /// Prepares all its expressions, but not those inside its sources' queries.
    pub(crate) fn prepare_list(&mut self, list: &mut JoinList) -> Result<()> {
        self.prepare_conditions(&mut list.conditions)?;
        for item in &mut list.items {
            self.prepare_conditions(&mut item.on)?;
            match &mut item.input {
                Input::Source(source) => self.prepare_all(|preparer| source.walk_mut(preparer))?,
                Input::List(list) => self.prepare_list(list)?,
                Input::Full { sides, on } => {
                    self.prepare_conditions(on)?;
                    sides.iter_mut().try_for_each(|side| self.prepare_list(side))?;
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn conjuncts(condition: Option<Expr>) -> Vec<Expr> {
    condition.map_or_else(Vec::new, Expr::into_conjuncts)
}

pub(crate) fn subquery_source(id: SourceId, query: Query) -> Source {
    let columns = query.columns.iter().map(|column| SourceColumn {
        name: column.name.clone(),
        ty: column.ty,
        collation: column.collation,
        dropped: false,
    });
    Source { id, columns: columns.collect(), kind: SourceKind::Subquery(Box::new(query)), alias: None, lateral: true }
}

/// The query's body, if it only joins, filters and projects.
fn plain_select(query: &Query) -> Option<&Select> {
    let Body::Select(select) = &query.body else { return None };
    let is_plain = query.ctes.is_empty()
        && query.order_by.is_empty()
        && query.limit.is_none()
        && query.offset.is_none()
        && !select.from.is_empty()
        && select.grouping.is_none()
        && select.windowing.is_none()
        && select.distinct == Distinct::No
        && select.locks.is_empty()
        && !select.outputs.iter().any(returns_set);
    is_plain.then_some(select)
}

#[derive(Clone, Copy)]
pub(crate) struct Goal<'a> {
    /// An order that would save a sort.
    pub order: &'a [SortExpr],
    /// How many of its keys are the fewest that are of use.
    pub fewest_keys: usize,
    /// How many rows will be read.
    pub rows: f64,
}
