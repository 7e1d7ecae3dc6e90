//! Giving values to columns, and to parts of them.

use spatedb_catalog::Column;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Assignment, CastMethod, Expr, ExprKind, Indexes, Position, SubqueryKind, Subscript};
use spatedb_types::{CastContext, Kind, Type, Volatility};

use super::target::{Command, Target};
use crate::binder::{Binder, Near};
use crate::clause::Clause;
use crate::expr::{leading_subscripts, subquery_expr};

/// A column of the table, or a part of one, as a statement names it.
pub(super) struct Destination<'t> {
    pub index: u16,
    pub column: &'t Column,
    pub name: &'t str,
    pub path: &'t [ast::Indirection],
    pub at: Position,
}

impl<'t> Destination<'t> {
    pub fn new(target: &'t Target, written: &'t ast::ColumnTarget, command: Command) -> Result<Self> {
        let (index, column) = target.table_column(&written.name, command)?;
        Ok(Self { index, column, name: &written.name.name, path: &written.path, at: Position::new(written.name.at) })
    }
}

/// What is being assigned to, for errors.
#[derive(Clone, Copy)]
enum Part<'n> {
    Column(&'n str),
    Field(&'n str),
    Element(&'n str),
}

impl Binder<'_> {
    /// Binds an expression that may be `DEFAULT`.
    pub(super) fn assigned_value(&mut self, value: &ast::Expr) -> Result<Expr> {
        match value.kind {
            ast::ExprKind::Default => Ok(self.leaf(ExprKind::Default, Type::UNKNOWN, Position::new(value.at))),
            _ => self.expr(value),
        }
    }

    /// The `SET` list of an `UPDATE`.
    pub(super) fn assignments(&mut self, target: &Target, list: &[ast::Assignment]) -> Result<Vec<Assignment>> {
        let mut pairs = Vec::new();
        self.in_clause(Clause::Update, |this| {
            list.iter().try_for_each(|assignment| {
                match assignment {
                    ast::Assignment::Single { column, value } => pairs.push((column, this.assigned_value(value)?)),
                    ast::Assignment::Multiple { columns, source } => {
                        pairs.extend(columns.iter().zip(this.row_values(source, columns.len())?))
                    }
                }
                Ok(())
            })
        })?;
        let mut assignments = Vec::new();
        for (written, value) in pairs {
            let destination = Destination::new(target, written, Command::Update)
                .map_err(|error| explain_qualified(target, written, error))?;
            let Column { ty, collation, .. } = *destination.column;
            let current =
                Expr { collation, at: destination.at, ..Expr::column(target.source.id, destination.index.into(), ty) };
            self.add_assignment(target, &mut assignments, &destination, current, value)?;
        }
        for Assignment { column, value } in &assignments {
            check_updatable(&target.table.columns[usize::from(*column)], value)?;
        }
        assignments.sort_by_key(|assignment| assignment.column);
        Ok(assignments)
    }

    /// The right side of `(a, b) = ...`.
    fn row_values(&mut self, source: &ast::Expr, count: usize) -> Result<Vec<Expr>> {
        let values = match &source.kind {
            ast::ExprKind::Row { fields, .. } => self.expanded_list(fields, Self::assigned_value)?,
            ast::ExprKind::Subquery(query) => {
                let query = self.subquery(query, source.at)?;
                let types: Vec<_> = query.columns.iter().map(|column| column.ty).collect();
                let kind = SubqueryKind::Row { origin: self.new_source().0 };
                let row = subquery_expr(kind, query, Type::RECORD, Position::new(source.at));
                types
                    .into_iter()
                    .enumerate()
                    .map(|(index, ty)| self.select_field(&row, index, ty))
                    .collect::<Result<_>>()?
            }
            _ => {
                let message = "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression";
                return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(source.start()));
            }
        };
        if values.len() != count {
            return Err(error!(SYNTAX_ERROR, "number of columns does not match number of values").at(source.at));
        }
        Ok(values)
    }

    /// Adds to a list that has at most one assignment for a column. `current` is the column's value before any.
    pub(super) fn add_assignment(
        &mut self,
        target: &Target,
        assignments: &mut Vec<Assignment>,
        destination: &Destination,
        current: Expr,
        value: Expr,
    ) -> Result<()> {
        let Some(earlier) = assignments.iter_mut().find(|earlier| earlier.column == destination.index) else {
            let value = self.assign(target, destination, current, value)?;
            assignments.push(Assignment { column: destination.index, value });
            return Ok(());
        };
        self.charge_link()?;
        let current = partial_assignment(earlier.value.take()).filter(|_| !destination.path.is_empty());
        let current = current
            .ok_or_else(|| error!(SYNTAX_ERROR, "multiple assignments to same column \"{}\"", destination.name))?;
        earlier.value = self.assign(target, destination, current, value)?;
        Ok(())
    }

    /// The new value of a column.
    pub(super) fn assign(
        &mut self,
        target: &Target,
        destination: &Destination,
        current: Expr,
        value: Expr,
    ) -> Result<Expr> {
        let ty = destination.column.ty;
        if value.kind != ExprKind::Default {
            let is_literal = value.ty == Type::UNKNOWN;
            let value =
                if destination.path.is_empty() || is_literal { value } else { Expr { at: destination.at, ..value } };
            let assigned = self.assign_part(current, ty, Part::Column(destination.name), destination.path, value);
            return assigned
                .map_err(|error| if destination.path.is_empty() { error } else { error.near(destination.at) });
        }
        match destination.path.first() {
            None => Ok(target.view_default(destination.index).cloned().unwrap_or(Expr { ty, ..value })),
            Some(ast::Indirection::Field(_)) => {
                Err(error!(FEATURE_NOT_SUPPORTED, "cannot set a subfield to DEFAULT").near(destination.at))
            }
            Some(_) => {
                Err(error!(FEATURE_NOT_SUPPORTED, "cannot set an array element to DEFAULT").near(destination.at))
            }
        }
    }

    /// `current`, of type `ty`, with the part at `path` replaced by `value`.
    fn assign_part(
        &mut self,
        current: Expr,
        ty: Type,
        part: Part,
        path: &[ast::Indirection],
        value: Expr,
    ) -> Result<Expr> {
        let (Part::Column(name) | Part::Field(name) | Part::Element(name)) = part;
        let kind = match path.first() {
            None => return self.convert_assigned(value, ty, part),
            Some(ast::Indirection::Star) => {
                return Err(error!(FEATURE_NOT_SUPPORTED, "row expansion via \"*\" is not supported here"));
            }
            Some(ast::Indirection::Field(field)) => {
                let (index, field_type) = self.assigned_field(ty, name, field)?;
                let inner = if path.len() > 1 {
                    self.select_field(&current, index, field_type)?
                } else {
                    Expr::null(field_type)
                };
                let value = self.assign_part(inner, field_type, Part::Field(field), &path[1..], value)?;
                ExprKind::SetField {
                    row: Box::new(current),
                    index: self.field_index(ty, index),
                    value: Box::new(value),
                }
            }
            Some(_) if ty.kind() == Kind::Name => return Err(Error::unsupported("assigning to a part of a name")),
            Some(_) => {
                let (steps, rest) = path.split_at(leading_subscripts(path));
                let (indexes, part_type) = self.indexes(&current, steps)?;
                let inner = match rest {
                    [] => Expr::null(part_type),
                    // The element is fetched and stored with a copy of the subscripts each.
                    _ if self.are_volatile(&indexes) => {
                        return Err(Error::unsupported("assigning to a field under a volatile subscript"));
                    }
                    _ => self
                        .fetch_part(current.clone(), indexes.clone(), part_type)
                        .and_then(|inner| self.copy(&inner))?,
                };
                let assign = Some(self.assign_part(inner, part_type, Part::Element(name), rest, value)?);
                ExprKind::Subscript(Box::new(Subscript { container: current, indexes, assign }))
            }
        };
        let whole = self.leaf(kind, ty.base(), Position::NONE);
        self.convert_assigned(whole, ty, part)
    }

    fn are_volatile(&self, indexes: &Indexes) -> bool {
        let is_volatile = |index: &Expr| self.catalog.volatility(index) == Volatility::Volatile;
        match indexes {
            Indexes::Element(indexes) => indexes.iter().any(is_volatile),
            Indexes::Slice(bounds) => {
                bounds.iter().flat_map(|(lower, upper)| [lower, upper]).flatten().any(is_volatile)
            }
        }
    }

    fn assigned_field(&self, ty: Type, column: &str, field: &str) -> Result<(usize, Type)> {
        let (prefix, type_name) =
            (format!("cannot assign to field \"{field}\" of column \"{column}\" because"), self.type_name(ty));
        let fields = self
            .composite_fields(ty)
            .ok_or_else(|| error!(DATATYPE_MISMATCH, "{prefix} its type {type_name} is not a composite type"))?;
        let index = fields.iter().position(|known| known.name == field);
        let index = index
            .ok_or_else(|| error!(UNDEFINED_COLUMN, "{prefix} there is no such column in data type {type_name}"))?;
        Ok((index, fields[index].ty))
    }

    fn convert_assigned(&mut self, value: Expr, ty: Type, part: Part) -> Result<Expr> {
        self.cast_or(value, ty, CastContext::Assignment, |from, to| {
            let subject = match part {
                Part::Column(name) => format!("column \"{name}\" is of"),
                Part::Field(name) => format!("subfield \"{name}\" is of"),
                Part::Element(name) => format!("subscripted assignment to \"{name}\" requires"),
            };
            error!(DATATYPE_MISMATCH, "{subject} type {to} but expression is of type {from}")
                .hint("You will need to rewrite or cast the expression.")
        })
    }
}

/// The value, if it replaces only a part of its column. A domain is checked once, after the last such assignment.
fn partial_assignment(value: Expr) -> Option<Expr> {
    match value.kind {
        ExprKind::Cast(cast) if cast.method == CastMethod::Domain => partial_assignment(cast.arg),
        ExprKind::SetField { .. } => Some(value),
        ExprKind::Subscript(ref subscript) if subscript.assign.is_some() => Some(value),
        _ => None,
    }
}

fn explain_qualified(target: &Target, written: &ast::ColumnTarget, error: Error) -> Error {
    if written.path.is_empty() || target.entry.name.as_ref() != Some(&written.name.name) {
        return error;
    }
    error.hint("SET target columns cannot be qualified with the relation name.")
}

fn check_updatable(column: &Column, value: &Expr) -> Result<()> {
    match generated_detail(column) {
        Some(detail) if value.kind != ExprKind::Default => {
            Err(error!(GENERATED_ALWAYS, "column \"{}\" can only be updated to DEFAULT", column.name).detail(detail))
        }
        _ => Ok(()),
    }
}

/// Why a column takes no value from a statement, if it does not.
pub(super) fn generated_detail(column: &Column) -> Option<String> {
    let kind = match column.identity {
        Some(identity) if identity.always => "an identity column defined as GENERATED ALWAYS",
        _ => column.generated_expr().map(|_| "a generated column")?,
    };
    Some(format!("Column \"{}\" is {kind}.", column.name))
}
