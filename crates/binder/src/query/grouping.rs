//! `GROUP BY`, and making what is above it refer to its keys.

use std::collections::BTreeSet;

use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{
    Aggregate, ColumnRef, Expr, ExprKind, FromItem, Grouping, Query, Select, SourceId, TableFunction, VisitorMut,
};

use super::{Targets, check_column_count};
use crate::binder::{Binder, Near};
use crate::clause::Clause;
use crate::expr::{find_column, same};
use crate::scope::PendingAggregate;

const MAX_SETS: usize = 4096;
const MAX_CUBE_ELEMENTS: usize = 12;

/// Positions in the keys.
type Set = Vec<usize>;

#[derive(Default)]
pub(super) struct GroupBy {
    keys: Vec<Expr>,
    sets: Option<Vec<Set>>,
    /// The outputs that it refers to by name or by number.
    named: Vec<usize>,
}

impl Binder<'_> {
    pub(super) fn group_by(&mut self, select: &ast::Select, targets: &mut Targets) -> Result<Option<GroupBy>> {
        if select.group_by.is_empty() {
            return Ok(None);
        }
        let (mut group_by, mut sets) = (GroupBy::default(), vec![Set::new()]);
        for item in &select.group_by {
            let choices = self.in_clause(Clause::GroupBy, |this| this.group_item(item, &mut group_by, targets))?;
            check_set_count(sets.len() * choices.len())?;
            sets = sets.iter().flat_map(|set| choices.iter().map(move |choice| union([set, choice]))).collect();
        }
        if select.group_distinct {
            let mut seen = BTreeSet::new();
            sets.retain(|set| seen.insert(BTreeSet::from_iter(set.clone())));
        }
        Ok(Some(GroupBy { sets: Some(sets).filter(|sets| sets.len() > 1), ..group_by }))
    }

    /// The grouping sets that an item stands for.
    fn group_item(&mut self, item: &ast::GroupItem, group_by: &mut GroupBy, targets: &mut Targets) -> Result<Vec<Set>> {
        let mut elements = |items: &[ast::Expr]| {
            items.iter().map(|item| self.group_keys(item, group_by, targets)).collect::<Result<Vec<_>>>()
        };
        Ok(match item {
            ast::GroupItem::Empty => vec![Set::new()],
            ast::GroupItem::Expr(expr) => elements(std::slice::from_ref(expr))?,
            ast::GroupItem::Rollup(items) => {
                check_set_count(items.len() + 1)?;
                let elements = elements(items)?;
                (0..=elements.len()).rev().map(|length| union(&elements[..length])).collect()
            }
            ast::GroupItem::Cube(items) if items.len() > MAX_CUBE_ELEMENTS => {
                return Err(error!(TOO_MANY_COLUMNS, "CUBE is limited to {MAX_CUBE_ELEMENTS} elements"));
            }
            ast::GroupItem::Cube(items) => {
                let elements = elements(items)?;
                let subset = |mask: usize| {
                    union(elements.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, set)| set))
                };
                (0..1 << elements.len()).rev().map(subset).collect()
            }
            ast::GroupItem::Sets(items) => {
                let mut sets = Vec::new();
                for item in items {
                    sets.extend(self.group_item(item, group_by, targets)?);
                    check_set_count(sets.len())?;
                }
                sets
            }
        })
    }

    /// The keys of `a` or `(a, b)`.
    fn group_keys(&mut self, item: &ast::Expr, group_by: &mut GroupBy, targets: &mut Targets) -> Result<Set> {
        if let ast::ExprKind::Row { fields, explicit: false } = &item.kind {
            let sets =
                fields.iter().map(|field| self.group_keys(field, group_by, targets)).collect::<Result<Vec<_>>>()?;
            return Ok(union(&sets));
        }
        let key = self.group_key(item, &mut group_by.named, targets)?;
        let keys = &mut group_by.keys;
        let position = keys.iter().position(|known| same(known, &key)).unwrap_or_else(|| {
            keys.push(key);
            keys.len() - 1
        });
        check_column_count(keys.len())?;
        Ok(vec![position])
    }

    /// Unlike in `ORDER BY`, a name is first looked for among the input's columns.
    fn group_key(&mut self, item: &ast::Expr, named: &mut Vec<usize>, targets: &mut Targets) -> Result<Expr> {
        let is_input = match &item.kind {
            ast::ExprKind::Column(names) if names.len() == 1 => {
                self.column_in(self.level(), &names[0], item.at)?.is_some()
            }
            _ => false,
        };
        let Some(output) = (if is_input { None } else { self.named_output(item, targets, "GROUP BY")? }) else {
            let mut key = self.expr(item)?;
            self.require_equality(&mut key)?;
            return Ok(key);
        };
        named.push(output);
        let output = &mut targets.exprs[output];
        if let Some(at) = find_column(&[output], self.level().aggregate_source) {
            Clause::GroupBy.check_aggregate("aggregate functions", at.offset().unwrap_or(item.at))?;
        }
        if let Some(at) = find_column(&[output], self.level().window_source) {
            Clause::GroupBy.check_window_call(at.offset().unwrap_or(item.at))?;
        }
        self.require_equality(output)?;
        self.copy(output)
    }

    /// Set-returning calls among the keys run before the grouping, so they become a last item of `FROM`.
    pub(super) fn lift_set_keys(&mut self, group_by: &mut GroupBy, outputs: &mut [Expr]) -> Result<Option<FromItem>> {
        let mut calls = Vec::new();
        group_by.keys.iter().for_each(|key| collect_set_calls(key, &mut calls));
        if calls.is_empty() {
            return Ok(None);
        }
        let id = self.new_source();
        let mut columns = Vec::new();
        for call in &calls {
            let mut nested = Vec::new();
            call.for_each_child(|arg| collect_set_calls(arg, &mut nested));
            if !nested.is_empty() {
                return Err(Error::unsupported("nesting set-returning functions in GROUP BY"));
            }
            columns.push(super::function::column(format!("key{}", columns.len() + 1), call.ty, call.collation));
        }
        for expr in group_by.keys.iter_mut().chain(outputs) {
            expr.rewrite(|expr| {
                if let Some(index) = calls.iter().position(|call| same(call, expr)) {
                    expr.kind = ExprKind::Column(ColumnRef { source: id, index: index as u16 });
                }
            });
        }
        let functions =
            calls.into_iter().map(|expr| TableFunction { expr, fields: None, column_definitions: false }).collect();
        let source = super::function::source(id, functions, false, columns);
        self.add_entry(crate::scope::Entry::of_source(&source, None));
        Ok(Some(FromItem::Source(Box::new(source))))
    }

    /// Makes the outputs and windows of a `SELECT`, and its `HAVING`, refer to the keys rather than to the input.
    pub(super) fn group(
        &mut self,
        select: &mut Select,
        group_by: GroupBy,
        mut having: Option<Expr>,
    ) -> Result<Grouping> {
        let (key_source, aggregate_source) = (self.new_source(), self.level().aggregate_source);
        let pending = std::mem::take(&mut self.level_mut().aggregates);
        let written_keys = group_by.keys.len();
        let inputs = select.from.iter().flat_map(FromItem::sources).map(|source| source.id).collect();
        group_by.claim_constants(&mut select.outputs, key_source);
        let mut keys =
            KeyFinder { binder: self, group_by, written_keys, key_source, inputs, subqueries: 0, error: None };
        select.outputs.iter_mut().chain(&mut having).for_each(|expr| keys.expr(expr));
        if let Some(windowing) = &mut select.windowing {
            windowing.walk_mut(&mut keys);
        }
        let aggregates = pending.into_iter().map(|aggregate| keys.aggregate(aggregate)).collect::<Result<_>>()?;
        match keys.error {
            Some(error) => Err(error),
            None => {
                let GroupBy { keys, sets, .. } = keys.group_by;
                Ok(Grouping { key_source, keys, written_keys, sets, aggregate_source, aggregates, having })
            }
        }
    }
}

impl GroupBy {
    /// A constant is NULL in the sets that leave it out, but only as the output that was named, or else the first like it.
    fn claim_constants(&self, outputs: &mut [Expr], source: SourceId) {
        for (index, key) in (0..).zip(&self.keys).filter(|(_, key)| self.sets.is_some() && is_constant(key)) {
            let alike: Vec<usize> = (0..outputs.len()).filter(|&output| same(key, &outputs[output])).collect();
            let is_named = alike.iter().any(|output| self.named.contains(output));
            for &output in &alike {
                if self.named.contains(&output) || (!is_named && output == alike[0]) {
                    outputs[output].kind = ExprKind::Column(ColumnRef { source, index });
                }
            }
        }
    }
}

fn is_constant(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Const(_) | ExprKind::Param(_))
}

/// Replaces keys by references to them, and finds columns that are neither grouped nor aggregated.
struct KeyFinder<'b, 'a> {
    binder: &'b Binder<'a>,
    group_by: GroupBy,
    written_keys: usize,
    key_source: SourceId,
    inputs: BTreeSet<SourceId>,
    /// How many subqueries enclose the expression being visited.
    subqueries: usize,
    error: Option<Error>,
}

impl KeyFinder<'_, '_> {
    fn aggregate(&mut self, aggregate: PendingAggregate) -> Result<Aggregate> {
        match aggregate {
            PendingAggregate::Call(mut call) => {
                if call.within_group && self.error.is_none() {
                    call.args.iter_mut().for_each(|arg| self.expr(arg));
                    let detail = "Direct arguments of an ordered-set aggregate must use only grouped columns.";
                    self.error = self.error.take().map(|error| error.detail(detail));
                }
                Ok(Aggregate::Call(call))
            }
            PendingAggregate::Grouping(args) => {
                let written = &self.group_by.keys[..self.written_keys];
                let position = |arg: &Expr| {
                    written.iter().position(|key| same(key, arg)).ok_or_else(|| {
                        error!(
                            GROUPING_ERROR,
                            "arguments to GROUPING must be grouping expressions of the associated query level"
                        )
                        .near(arg.at)
                    })
                };
                args.iter().map(position).collect::<Result<_>>().map(Aggregate::Grouping)
            }
        }
    }

    /// Whether the primary key of the source's table is in every grouping set.
    fn is_determined(&self, source: SourceId) -> bool {
        let entry = self.binder.entry_of(source);
        let key = entry.and_then(|entry| self.binder.catalog.primary_key(entry.relation.as_ref()?.0.oid));
        let is_grouped = |&index: &u16| {
            let column = ExprKind::Column(ColumnRef { source, index });
            let position = self.group_by.keys[..self.written_keys].iter().position(|key| key.kind == column);
            position.is_some_and(|position| self.group_by.sets.iter().flatten().all(|set| set.contains(&position)))
        };
        key.is_some_and(|key| !key.deferrable && key.columns.iter().all(is_grouped))
    }

    fn ungrouped(&self, source: SourceId, expr: &Expr) -> Error {
        let table = self.binder.entry_of(source).map_or("", |entry| entry.display_name());
        let column = match &expr.kind {
            ExprKind::System(_, column) => column.name(),
            _ => self.binder.entry_column(expr).map_or("*", |column| &column.name),
        };
        match self.subqueries {
            0 => error!(
                GROUPING_ERROR,
                "column \"{table}.{column}\" must appear in the GROUP BY clause or be used in an aggregate function"
            ),
            _ => error!(GROUPING_ERROR, "subquery uses ungrouped column \"{table}.{column}\" from outer query"),
        }
        .near(expr.at)
    }
}

impl VisitorMut for KeyFinder<'_, '_> {
    fn expr(&mut self, expr: &mut Expr) {
        let source = match expr.kind {
            ExprKind::Column(ColumnRef { source, .. }) | ExprKind::System(source, _) | ExprKind::WholeRow(source) => {
                Some(source)
            }
            _ => None,
        };
        let may_be_key = !is_constant(expr) && (self.subqueries == 0 || source.is_some());
        let key = may_be_key.then(|| self.group_by.keys.iter().position(|key| same(key, expr))).flatten();
        let index = match (key, source.filter(|source| self.inputs.contains(source))) {
            (Some(index), _) => index,
            (None, None) => return expr.walk_mut(self),
            (None, Some(source)) if self.is_determined(source) => {
                let index = self.group_by.keys.len();
                self.group_by.keys.push(expr.clone());
                self.group_by.sets.iter_mut().flatten().for_each(|set| set.push(index));
                index
            }
            (None, Some(source)) => {
                self.error = self.error.take().or_else(|| Some(self.ungrouped(source, expr)));
                return;
            }
        };
        expr.kind = ExprKind::Column(ColumnRef { source: self.key_source, index: index as u16 });
    }

    fn query(&mut self, query: &mut Query) {
        self.subqueries += 1;
        query.walk_mut(self);
        self.subqueries -= 1;
    }
}

/// The outermost set-returning calls in an expression, each once.
pub(super) fn collect_set_calls(expr: &Expr, calls: &mut Vec<Expr>) {
    match &expr.kind {
        ExprKind::Call(call) if call.returns_set => {
            if !calls.iter().any(|known| same(known, expr)) {
                calls.push(expr.clone());
            }
        }
        _ => expr.for_each_child(|child| collect_set_calls(child, calls)),
    }
}

fn union<'s>(sets: impl IntoIterator<Item = &'s Set>) -> Set {
    let mut seen = BTreeSet::new();
    sets.into_iter().flatten().copied().filter(|&key| seen.insert(key)).collect()
}

fn check_set_count(count: usize) -> Result<()> {
    if count > MAX_SETS {
        return Err(error!(STATEMENT_TOO_COMPLEX, "too many grouping sets present (maximum {MAX_SETS})"));
    }
    Ok(())
}
