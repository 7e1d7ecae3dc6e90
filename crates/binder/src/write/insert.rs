//! `INSERT`.

use spatedb_catalog::Column;
use spatedb_error::Result;
use spatedb_parser::ast::{self, Overriding};
use spatedb_query::{
    Action, Assignment, Body, CastMethod, Cell, Expr, ExprKind, Insert, OutputColumn, Position, Query, Select, Values,
};
use spatedb_types::{Args, CastContext, Kind, Value, Volatility, apply_modifier};

use super::assign::{Destination, generated_detail};
use super::target::{Command, Target};
use crate::binder::{Binder, Near};
use crate::clause::Clause;
use crate::query::{Unknowns, cell, check_row_width, named_outputs};
use crate::scope::Visible;

/// Where the values of an `INSERT` go.
pub(super) struct Destinations<'t> {
    target: &'t Target,
    list: Vec<Destination<'t>>,
    overriding: Option<Overriding>,
}

impl<'t> Destinations<'t> {
    /// `first_row` is as wide as every row. Without a list of columns, it fills the first ones.
    pub fn new(
        target: &'t Target,
        written: &'t [ast::ColumnTarget],
        overriding: Option<Overriding>,
        first_row: &[Position],
    ) -> Result<Self> {
        let mut list = Self::written(target, written)?;
        if written.is_empty() {
            for column in target.entry.live_columns().take(first_row.len()) {
                let (index, definition) =
                    target.table_column(&ast::Ident { name: column.name.clone(), at: 0 }, Command::Insert)?;
                list.push(Destination { index, column: definition, name: &column.name, path: &[], at: Position::NONE });
            }
        }
        if let Some(&extra) = first_row.get(list.len()) {
            return Err(error!(SYNTAX_ERROR, "INSERT has more expressions than target columns").near(extra));
        }
        if let Some(extra) = list.get(first_row.len()) {
            return Err(error!(SYNTAX_ERROR, "INSERT has more target columns than expressions").near(extra.at));
        }
        Ok(Self { target, list, overriding })
    }

    fn written(target: &'t Target, written: &'t [ast::ColumnTarget]) -> Result<Vec<Destination<'t>>> {
        let mut list: Vec<Destination> = Vec::new();
        for column in written {
            let new = Destination::new(target, column, Command::Insert)?;
            if list.iter().any(|old| old.name == new.name && (old.path.is_empty() || new.path.is_empty())) {
                return Err(error!(DUPLICATE_COLUMN, "column \"{}\" specified more than once", new.name).near(new.at));
            }
            list.push(new);
        }
        Ok(list)
    }

    /// Whether each value of a row becomes the whole of a column of its own, and no other column gets one.
    fn are_plain(&self) -> bool {
        let takes_value = |to: &Destination| to.path.is_empty() && !self.ignores(to.column);
        self.target.named.view().is_none() && self.list.iter().all(takes_value)
    }

    fn ignores(&self, column: &Column) -> bool {
        column.identity.is_some() && self.overriding == Some(Overriding::UserValue)
    }

    fn refuses(&self, column: &Column) -> Option<String> {
        generated_detail(column).filter(|_| column.identity.is_none() || self.overriding.is_none())
    }

    fn check_value_allowed(&self, column: &Column) -> Result<()> {
        let Some(detail) = self.refuses(column) else { return Ok(()) };
        let error = error!(GENERATED_ALWAYS, "cannot insert a non-DEFAULT value into column \"{}\"", column.name)
            .detail(detail);
        Err(if column.identity.is_some() { error.hint("Use OVERRIDING SYSTEM VALUE to override.") } else { error })
    }
}

impl Binder<'_> {
    pub fn insert(&mut self, insert: &ast::Insert) -> Result<Query> {
        let target = self.target(&insert.table, Command::Insert)?;
        Destinations::written(&target, &insert.columns)?;
        let (columns, rows) = match &insert.source {
            None => self.single_row(&target, insert, &[])?,
            Some(query) => match &query.body {
                ast::QueryBody::Values(rows) if query.is_bare() => match &rows[..] {
                    [only] => self.single_row(&target, insert, only)?,
                    _ => self.in_clause(Clause::Values, |this| this.many_rows(&target, insert, rows))?,
                },
                _ => self.selected_rows(&target, insert, query)?,
            },
        };
        let on_conflict = insert.on_conflict.as_ref().map(|clause| self.on_conflict(&target, clause)).transpose()?;
        self.level_mut().scope = vec![Visible::new(target.entry.clone())];
        let returning = self.returning(&target, insert.returning.as_ref(), Clause::Returning)?;
        Ok(target.statement(Action::Insert(Insert { columns, rows, on_conflict }), returning))
    }

    /// Binds one row of `VALUES`, here or in a `MERGE`.
    pub(super) fn inserted_values(
        &mut self,
        target: &Target,
        columns: &[ast::ColumnTarget],
        overriding: Option<Overriding>,
        row: &[ast::Expr],
    ) -> Result<Vec<Assignment>> {
        let row = self.expanded_list(row, Self::assigned_value)?;
        let destinations = Destinations::new(target, columns, overriding, &positions(&row))?;
        self.inserted_row(&destinations, row)
    }

    /// Converts a row's values. The result names the same columns in the same order, whatever the row.
    fn inserted_row(&mut self, destinations: &Destinations, row: Vec<Expr>) -> Result<Vec<Assignment>> {
        let (target, mut assignments) = (destinations.target, Vec::new());
        for (to, value) in destinations.list.iter().zip(row) {
            let is_default = value.kind == ExprKind::Default;
            self.add_assignment(
                target,
                &mut assignments,
                to,
                Expr { at: to.at, ..Expr::null(to.column.ty.base()) },
                value,
            )?;
            if !is_default {
                destinations.check_value_allowed(to.column)?;
            }
        }
        for (column, default) in &target.view_defaults {
            destinations.check_value_allowed(&target.table.columns[usize::from(*column)])?;
            if assignments.iter().all(|assignment| assignment.column != *column) {
                assignments.push(Assignment { column: *column, value: default.clone() });
            }
        }
        for Assignment { column, value } in &mut assignments {
            if destinations.ignores(&target.table.columns[usize::from(*column)]) {
                value.kind = ExprKind::Default;
            }
        }
        Ok(assignments)
    }

    fn single_row(&mut self, target: &Target, insert: &ast::Insert, row: &[ast::Expr]) -> Result<(Vec<u16>, Query)> {
        let bind = |this: &mut Self| this.inserted_values(target, &insert.columns, insert.overriding, row);
        let mut assignments = self.in_clause(Clause::SingleValues, bind)?;
        if assignments.is_empty() || !self.level().set_calls.is_empty() {
            remove_defaults(&mut assignments);
            let columns = assigned_columns(&assignments);
            let (described, outputs) = named_outputs(named_values(target, assignments));
            return Ok((
                columns,
                Query::new(Body::Select(Box::new(Select { outputs, ..Select::default() })), described),
            ));
        }
        let columns = assigned_columns(&assignments);
        let cells = assignments.into_iter().map(|assignment| self.folded_cell(assignment.value)).collect();
        Ok(values_query(target, columns, cells))
    }

    fn many_rows(
        &mut self,
        target: &Target,
        insert: &ast::Insert,
        rows: &[Vec<ast::Expr>],
    ) -> Result<(Vec<u16>, Query)> {
        let first = self.expanded_list(&rows[0], Self::assigned_value)?;
        let destinations = Destinations::new(target, &insert.columns, insert.overriding, &positions(&first))?;
        let first = self.inserted_row(&destinations, first)?;
        let columns = assigned_columns(&first);
        if columns.is_empty() {
            return Err(spatedb_error::Error::unsupported("inserting several rows of no values"));
        }
        let mut cells = Vec::with_capacity(rows.len() * columns.len());
        cells.extend(first.into_iter().map(|assignment| self.folded_cell(assignment.value)));
        let plain = destinations.are_plain();
        let is_star =
            |value: &ast::Expr| matches!(value.kind, ast::ExprKind::Star(_) | ast::ExprKind::Indirection { .. });
        for row in &rows[1..] {
            if plain && row.len() == columns.len() && !row.iter().any(is_star) {
                for (to, value) in destinations.list.iter().zip(row) {
                    cells.push(self.plain_cell(&destinations, to, value)?);
                }
            } else {
                let row = self.expanded_list(row, Self::assigned_value)?;
                check_row_width(destinations.list.len(), &row)?;
                let assignments = self.inserted_row(&destinations, row)?;
                cells.extend(assignments.into_iter().map(|assignment| self.folded_cell(assignment.value)));
            }
        }
        Ok(values_query(target, columns, cells))
    }

    /// A value for the whole of a column. Long lists are mostly constants, which are read without building a tree.
    fn plain_cell(&mut self, destinations: &Destinations, to: &Destination, value: &ast::Expr) -> Result<Cell> {
        if !matches!(value.kind, ast::ExprKind::Default) {
            destinations.check_value_allowed(to.column)?;
        }
        let ty = to.column.ty;
        let constant = match (&value.kind, ty.kind()) {
            _ if ty.is_domain() => None,
            (ast::ExprKind::Literal(ast::Literal::Null), _) => Some(Value::Null),
            (ast::ExprKind::Literal(ast::Literal::Integer(number)), Kind::Int8) => Some(Value::Int(*number)),
            (ast::ExprKind::Literal(ast::Literal::Integer(number)), Kind::Int4) => {
                i32::try_from(*number).ok().map(Value::from)
            }
            (ast::ExprKind::Literal(ast::Literal::String(text)), _)
            | (ast::ExprKind::Literal(ast::Literal::Number(text)), Kind::Numeric) => {
                let read = self.read_literal(Some(text), ty).map_err(|error| error.at(value.at))?;
                if ty.modifier() < 0 { Some(read) } else { apply_modifier(read, ty, CastContext::Assignment).ok() }
            }
            _ => None,
        };
        if let Some(constant) = constant {
            return Ok(Cell::Const(constant));
        }
        let value = self.assigned_value(value)?;
        let value = self.assign(destinations.target, to, Expr::null(ty), value)?;
        Ok(self.folded_cell(value))
    }

    fn folded_cell(&self, value: Expr) -> Cell {
        self.converted_constant(&value).map_or_else(|| cell(value), Cell::Const)
    }

    /// The value of a constant under casts. A cast that fails is left to fail when the statement runs.
    fn converted_constant(&self, expr: &Expr) -> Option<Value> {
        let cast = match &expr.kind {
            ExprKind::Const(value) => return Some(value.clone()),
            ExprKind::Cast(cast) => cast,
            _ => return None,
        };
        let value = self.converted_constant(&cast.arg)?;
        match cast.method {
            CastMethod::Relabel => Some(value),
            CastMethod::Modifier if !cast.explicit => apply_modifier(value, expr.ty, CastContext::Assignment).ok(),
            CastMethod::Function(function) if function.volatility == Volatility::Immutable => function
                .call(&Args {
                    values: &[value],
                    types: &[cast.arg.ty],
                    result: expr.ty,
                    collation: Default::default(),
                    cx: &*self.resolver,
                })
                .ok(),
            _ => None,
        }
    }

    fn selected_rows(
        &mut self,
        target: &Target,
        insert: &ast::Insert,
        query: &ast::Query,
    ) -> Result<(Vec<u16>, Query)> {
        let query = self.query(query, Unknowns::Kept)?;
        let mut columns = Vec::new();
        let rows = self.project(query, |this, row| {
            let destinations = Destinations::new(target, &insert.columns, insert.overriding, &positions(&row))?;
            let mut assignments = this.inserted_row(&destinations, row)?;
            remove_defaults(&mut assignments);
            columns = assigned_columns(&assignments);
            Ok(named_values(target, assignments))
        })?;
        Ok((columns, rows))
    }
}

pub(super) fn remove_defaults(assignments: &mut Vec<Assignment>) {
    assignments.retain(|assignment| assignment.value.kind != ExprKind::Default);
}

fn positions(row: &[Expr]) -> Vec<Position> {
    row.iter().map(|value| value.at).collect()
}

fn assigned_columns(assignments: &[Assignment]) -> Vec<u16> {
    assignments.iter().map(|assignment| assignment.column).collect()
}

fn named_values(target: &Target, assignments: Vec<Assignment>) -> Vec<(String, Expr)> {
    let named = |Assignment { column, value }| (target.table.columns[usize::from(column)].name.clone(), value);
    assignments.into_iter().map(named).collect()
}

fn values_query(target: &Target, columns: Vec<u16>, cells: Vec<Cell>) -> (Vec<u16>, Query) {
    let describe = |&index: &u16| {
        let Column { name, ty, collation, .. } = &target.table.columns[usize::from(index)];
        OutputColumn { name: name.clone(), ty: *ty, collation: *collation, origin: None }
    };
    let query =
        Query::new(Body::Values(Values { width: columns.len(), cells }), columns.iter().map(describe).collect());
    (columns, query)
}
