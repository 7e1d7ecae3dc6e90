//! Plans `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use spatedb_catalog::{Catalog, Relation};
use spatedb_error::{Error, Result};
use spatedb_query::{
    Action, Assignment, Body, Cast, CastMethod, Cell, Expr, ExprKind, FromItem, Insert, Merge, MergeAction, MergeMatch,
    Modify, Source, VisitorMut,
};
use spatedb_types::{Type, Value, registry};

use crate::facts::builtin_call;
use crate::from::{Goal, Input, JoinList, Place, Role};
use crate::whole_row::present;
use crate::{Node, NodeKind, Planner, Returned, Rows, Write, WriteAction};

/// `nextval`, but it asks for no privilege on the sequence.
const NEXT_IDENTITY: &str = "spatedb_next_identity(regclass)";

/// What a column takes when it is given no value. It is NULL for a generated column, which is computed afterwards.
pub fn column_default(relation: &Relation, position: u16, catalog: &Catalog) -> Result<Expr> {
    let column = &relation.columns[usize::from(position)];
    let converted = |arg, method| Expr::new(ExprKind::Cast(Box::new(Cast { arg, method, explicit: false })), column.ty);
    if column.dropped || column.generated_expr().is_some() {
        return Ok(Expr::null(column.ty));
    }
    if let Some(default) = column.default_expr() {
        return Ok(default.clone());
    }
    if let Some(identity) = column.identity {
        let nextval = registry().by_key(NEXT_IDENTITY).ok_or_else(|| Error::internal("an identity has no function"))?;
        let args = vec![Expr::constant(Value::from(identity.sequence), Type::REGCLASS)];
        let narrowing = registry().cast(Type::INT8, column.ty.base()).and_then(|cast| cast.function);
        let method = narrowing.map_or(CastMethod::Relabel, CastMethod::Function);
        return Ok(converted(builtin_call(nextval, args), method));
    }
    if !column.ty.is_domain() {
        return Ok(Expr::null(column.ty));
    }
    let mut domains =
        std::iter::successors(catalog.domain(column.ty.oid()), |domain| catalog.domain(domain.base.oid()));
    let default = domains.find_map(|domain| domain.default.clone());
    Ok(converted(default.unwrap_or_else(|| Expr::null(column.ty.base())), CastMethod::Domain))
}

/// The rows that a write acts on.
struct Acting {
    input: Node,
    action: WriteAction,
    recheck: Vec<Expr>,
}

impl Planner<'_> {
    pub(crate) fn write(&mut self, modify: Modify) -> Result<Rows> {
        let Modify { table, target, action, returning, mut view_checks } = modify;
        let relation = self.relation(table)?;
        let (id, alias) = (target.id, target.alias.as_ref().map(|alias| alias.name.clone()));
        let Acting { input, action, recheck } = match action {
            Action::Insert(insert) => self.insert(&relation, insert)?,
            Action::Update(mut update) => {
                let (input, recheck) = self.target_rows(target, update.from, update.filter)?;
                self.assignments(&relation, &mut update.assignments)?;
                Acting { input, action: WriteAction::Update(update.assignments), recheck }
            }
            Action::Delete(delete) => {
                let (input, recheck) = self.target_rows(target, delete.using, delete.filter)?;
                Acting { input, action: WriteAction::Delete, recheck }
            }
            Action::Merge(merge) => self.merge(&relation, target, merge)?,
        };
        view_checks.iter_mut().try_for_each(|check| self.prepare(&mut check.condition))?;
        let (mut returned, mut outputs) = (None, Vec::new());
        if let Some(returning) = returning {
            let action = self.new_source();
            returned = Some(Returned { old: returning.old, new: returning.new, action });
            outputs = returning.outputs;
            for output in &mut outputs {
                output.rewrite(|part| {
                    if matches!(part.kind, ExprKind::MergeAction) {
                        *part = Expr::column(action, 0, part.ty);
                    }
                });
                self.prepare(output)?;
            }
        }
        let write = |input| Write { relation, alias, target: id, input, action, recheck, view_checks, returned };
        Ok(Rows { node: input.streaming(10.0, 1.0, |input| NodeKind::Write(write(input))), outputs })
    }

    fn insert(&mut self, relation: &Relation, Insert { columns, mut rows, mut on_conflict }: Insert) -> Result<Acting> {
        if let Body::Values(values) = &mut rows.body {
            for (cell, &column) in values.cells.iter_mut().zip(columns.iter().cycle()) {
                if let Cell::Expr(expr) = cell
                    && matches!(expr.kind, ExprKind::Default)
                {
                    **expr = column_default(relation, column, self.catalog)?;
                }
            }
        }
        let Rows { node, outputs } = self.query(rows, f64::INFINITY)?;
        let given = columns.into_iter().zip(outputs).map(|(column, value)| Assignment { column, value }).collect();
        let values = self.whole_row(relation, given)?;
        if let Some(update) = on_conflict.as_mut().and_then(|on_conflict| on_conflict.update.as_mut()) {
            self.assignments(relation, &mut update.assignments)?;
            update.filter.iter_mut().try_for_each(|filter| self.prepare(filter))?;
        }
        Ok(Acting { input: node, action: WriteAction::Insert { values, on_conflict }, recheck: Vec::new() })
    }

    /// Adds the defaults of the columns that are not given.
    fn whole_row(&mut self, relation: &Relation, given: Vec<Assignment>) -> Result<Vec<Assignment>> {
        let mut values: Vec<Option<Expr>> = vec![None; relation.columns.len()];
        for Assignment { column, value } in given {
            values[usize::from(column)] = Some(value);
        }
        let mut row = Vec::with_capacity(values.len());
        for (column, value) in (0..).zip(values) {
            let value = match value {
                Some(value) => value,
                None => self.prepared_default(relation, column)?,
            };
            row.push(Assignment { column, value });
        }
        // A value that fails its conversion should not cost a sequence its next number.
        row.sort_by_cached_key(|assignment| self.is_volatile(&assignment.value));
        Ok(row)
    }

    fn prepared_default(&mut self, relation: &Relation, column: u16) -> Result<Expr> {
        let mut default = column_default(relation, column, self.catalog)?;
        self.simplify(&mut default);
        Ok(default)
    }

    fn assignments(&mut self, relation: &Relation, assignments: &mut [Assignment]) -> Result<()> {
        for Assignment { column, value } in assignments {
            match value.kind {
                ExprKind::Default => *value = self.prepared_default(relation, *column)?,
                _ => self.prepare(value)?,
            }
        }
        Ok(())
    }

    fn target_rows(
        &mut self,
        target: Source,
        mut from: Vec<FromItem>,
        filter: Option<Expr>,
    ) -> Result<(Node, Vec<Expr>)> {
        from.insert(0, FromItem::Source(Box::new(target)));
        let mut list = self.flatten(from, filter, Place::default());
        self.prepare_list(&mut list)?;
        let recheck = list.row_conditions();
        Ok((self.join(list, Goal::ALL_ROWS)?.node, recheck))
    }

    fn merge(&mut self, relation: &Relation, target: Source, merge: Merge) -> Result<Acting> {
        let Merge { source, condition, mut clauses } = merge;
        let handles = |when| clauses.iter().any(|clause| clause.when == when && clause.action != MergeAction::Nothing);
        let (keeps_source, keeps_target) =
            (handles(MergeMatch::NotMatchedByTarget), handles(MergeMatch::NotMatchedBySource));

        let mut has_source = Expr::boolean(true);
        let mut sources = self.flatten_item(source, if keeps_target { Place::NULLABLE } else { Place::default() });
        if keeps_target {
            // A row of no columns, joined to each source row, is NULL only where there is none.
            let marker = self.new_source();
            let unit = spatedb_query::Query::new(Body::Select(Box::default()), Vec::new());
            sources.push(Input::Source(Box::new(crate::from::subquery_source(marker, unit))));
            has_source = present(marker);
        }
        let mut targets = JoinList::default();
        targets.push(Input::Source(Box::new(target)));
        let mut on = vec![condition];
        self.prepare_conditions(&mut on)?;
        let recheck = on.clone();
        let mut list = JoinList::default();
        match (keeps_source, keeps_target) {
            (true, true) => list.push(Input::Full { sides: Box::new([sources, targets]), on }),
            (true, false) => {
                list = sources;
                list.attach(Role::Left, targets, on);
            }
            (false, true) => {
                list = targets;
                list.attach(Role::Left, sources, on);
            }
            (false, false) => {
                list = sources;
                list.append(JoinList { conditions: on, ..targets });
            }
        }
        self.prepare_list(&mut list)?;
        for clause in &mut clauses {
            self.prepare_all(|preparer| clause.condition.iter_mut().for_each(|condition| preparer.expr(condition)))?;
            if let MergeAction::Insert(values) | MergeAction::Update(values) = &mut clause.action {
                self.assignments(relation, values)?;
            }
            if let MergeAction::Insert(values) = &mut clause.action {
                *values = self.whole_row(relation, std::mem::take(values))?;
            }
        }
        let input = self.join(list, Goal::ALL_ROWS)?.node;
        Ok(Acting { input, action: WriteAction::Merge { has_source, clauses }, recheck })
    }
}
