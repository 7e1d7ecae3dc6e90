//! Rows, their fields, and lists in which `*` is expanded.

use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Body, Case, CastMethod, Expr, ExprKind, Position, Query, SubqueryKind};
use spatedb_types::{Field, Kind, Type, UserTypeShape, Value};

use super::column::{ambiguous_column, named_columns};
use crate::binder::{Binder, Near};
use crate::query::MAX_COLUMNS;
use crate::scope::EntryColumn;

/// The row, if this is the whole of a join that may have none: a `CASE` whose condition is nowhere in the text.
pub(crate) fn optional_row(case: &Case) -> Option<&Expr> {
    let [(presence, row @ Expr { kind: ExprKind::Row { .. }, .. })] = &case.arms[..] else { return None };
    (presence.at.offset().is_none() && case.otherwise.kind == ExprKind::Const(Value::Null)).then_some(row)
}

impl Binder<'_> {
    pub(super) fn row(&mut self, fields: &[ast::Expr], at: usize) -> Result<Expr> {
        let fields = self.expanded_list(fields, Self::expr)?;
        if fields.len() > MAX_COLUMNS {
            return Err(error!(TOO_MANY_COLUMNS, "ROW expressions can have at most {MAX_COLUMNS} entries").at(at));
        }
        let names = (1..=fields.len()).map(|number| format!("f{number}")).collect();
        self.node(ExprKind::Row { fields, names }, Type::RECORD, Position::new(at))
    }

    /// Binds a list in which `t.*` and `(row).*` stand for several items. `bind` binds the others.
    pub fn expanded_list(
        &mut self,
        list: &[ast::Expr],
        bind: fn(&mut Self, &ast::Expr) -> Result<Expr>,
    ) -> Result<Vec<Expr>> {
        let mut items = Vec::with_capacity(list.len());
        for item in list {
            match self.expand_star(item)? {
                Some(columns) => items.extend(columns.into_iter().map(|(_, value)| value)),
                None => items.push(bind(self, item)?),
            }
        }
        Ok(items)
    }

    /// The named columns that an expression stands for, if it ends in `*`.
    pub fn expand_star(&mut self, expr: &ast::Expr) -> Result<Option<Vec<(String, Expr)>>> {
        let columns = match &expr.kind {
            ast::ExprKind::Star(qualifiers) => self.star(qualifiers, expr.at)?,
            ast::ExprKind::Indirection { base, path } => {
                let Some((ast::Indirection::Star, path)) = path.split_last() else { return Ok(None) };
                let row = self.indirection(base, path)?;
                self.expand_row(row)?
            }
            _ => return Ok(None),
        };
        self.charge_copy(columns.len())?;
        Ok(Some(columns))
    }

    pub fn expand_row(&mut self, row: Expr) -> Result<Vec<(String, Expr)>> {
        if let ExprKind::WholeRow(source) = row.kind
            && let Some(entry) = self.entry_of(source)
        {
            return Ok(named_columns(entry, row.at).collect());
        }
        let fields = self.row_fields(&row).ok_or_else(|| match row.ty.kind() {
            Kind::Record => error!(WRONG_OBJECT_TYPE, "record type has not been registered"),
            _ => error!(WRONG_OBJECT_TYPE, "type {} is not composite", self.type_name(row.ty)),
        })?;
        let select = |(index, field): (usize, Field)| Ok((field.name, self.select_field(&row, index, field.ty)?));
        fields.into_iter().enumerate().map(select).collect()
    }

    pub(super) fn indirection(&mut self, base: &ast::Expr, mut path: &[ast::Indirection]) -> Result<Expr> {
        if path.len() > spatedb_parser::MAX_DEPTH {
            return Err(crate::binder::too_complex());
        }
        let mut value = self.expr(base)?;
        while let Some(step) = path.first() {
            let steps = match step {
                ast::Indirection::Star => {
                    return Err(
                        error!(FEATURE_NOT_SUPPORTED, "row expansion via \"*\" is not supported here").near(value.at)
                    );
                }
                ast::Indirection::Field(name) => {
                    value = self.field_or_call(value, name, base.start())?;
                    1
                }
                _ => {
                    let steps = super::array::leading_subscripts(path);
                    value = self.subscript(value, &path[..steps])?;
                    steps
                }
            };
            path = &path[steps..];
        }
        Ok(value)
    }

    fn field_or_call(&mut self, row: Expr, name: &str, at: usize) -> Result<Expr> {
        if let Some(field) = self.field(&row, name)? {
            return Ok(field);
        }
        let missing = self.missing_field(&row, name, at);
        self.call_as_field(name, row, at)?.ok_or(missing)
    }

    fn missing_field(&self, row: &Expr, name: &str, at: usize) -> Error {
        let ty = self.type_name(row.ty);
        match (&row.kind, row.ty.kind()) {
            (ExprKind::WholeRow(source), _) => {
                let table = self.entry_of(*source).map_or("", |entry| entry.display_name());
                error!(UNDEFINED_COLUMN, "column {table}.{name} does not exist")
            }
            (_, Kind::Composite) => error!(UNDEFINED_COLUMN, "column \"{name}\" not found in data type {ty}"),
            (_, Kind::Record) => error!(UNDEFINED_COLUMN, "could not identify column \"{name}\" in record data type"),
            _ => {
                error!(WRONG_OBJECT_TYPE, "column notation .{name} applied to type {ty}, which is not a composite type")
            }
        }
        .at(at)
    }

    /// The field of this name, if the value is a row that has one.
    pub(super) fn field(&mut self, row: &Expr, name: &str) -> Result<Option<Expr>> {
        let at = row.at.offset().unwrap_or(0);
        if let ExprKind::WholeRow(source) = row.kind
            && let Some(entry) = self.entry_of(source)
        {
            return self.column_of(entry, name, at);
        }
        let fields = self.row_fields(row).unwrap_or_default();
        let mut matches = fields.iter().enumerate().filter(|(_, field)| field.name == name);
        match (matches.next(), matches.next()) {
            (Some((index, field)), None) => self.select_field(row, index, field.ty).map(Some),
            (Some(_), Some(_)) => Err(ambiguous_column(name, at)),
            (None, _) => Ok(None),
        }
    }

    pub fn select_field(&mut self, row: &Expr, position: usize, ty: Type) -> Result<Expr> {
        let copy = self.copy(row)?;
        Ok(self.leaf(ExprKind::Field(Box::new(copy), self.field_index(row.ty, position)), ty, row.at))
    }

    /// What a tree calls the field at this position in a value, which stays the same when other fields are dropped.
    pub fn field_index(&self, row: Type, position: usize) -> u16 {
        let column = self.catalog.row_relation(row).and_then(|relation| relation.live_columns().nth(position));
        column.map_or(position as u16, |(index, _)| index)
    }

    pub fn composite_fields(&self, ty: Type) -> Option<Vec<Field>> {
        match self.catalog.type_shape(ty.base().oid())? {
            UserTypeShape::Composite(fields) => Some(fields.to_vec()),
            _ => None,
        }
    }

    /// The fields of a row value. Those of a `record` are known only if we can see where it was made.
    pub fn row_fields(&self, row: &Expr) -> Option<Vec<Field>> {
        let field = |name: &String, value: &Expr| Field { name: name.clone(), ty: value.ty };
        match &row.kind {
            _ if row.ty.kind() == Kind::Composite => self.composite_fields(row.ty),
            _ if row.ty != Type::RECORD => None,
            ExprKind::Row { fields, names } => {
                Some(names.iter().zip(fields).map(|(name, value)| field(name, value)).collect())
            }
            ExprKind::WholeRow(source) => {
                Some(self.entry_of(*source)?.live_columns().map(|column| field(&column.name, &column.value)).collect())
            }
            ExprKind::Case(case) => self.row_fields(optional_row(case)?),
            ExprKind::Column(_) => self.entry_column(row)?.fields.clone(),
            ExprKind::Call(call) => Some(self.output_parameters(call)).filter(|columns| columns.len() > 1),
            ExprKind::Cast(cast) if cast.method == CastMethod::Relabel => self.row_fields(&cast.arg),
            ExprKind::Field(outer, index) => match &outer.kind {
                ExprKind::Row { fields, .. } => self.row_fields(fields.get(usize::from(*index))?),
                _ => None,
            },
            ExprKind::Subquery(subquery) if subquery.kind == SubqueryKind::Scalar => {
                self.output_fields(&subquery.query, 0)
            }
            _ => None,
        }
    }

    /// The fields of one of a query's columns, if it is of type `record` and they are known.
    pub fn output_fields(&self, query: &Query, index: usize) -> Option<Vec<Field>> {
        match &query.body {
            _ if query.columns.get(index)?.ty != Type::RECORD => None,
            Body::Select(select) => self.row_fields(select.outputs.get(index)?),
            Body::SetOperation(operation) => self.output_fields(&operation.left, index),
            Body::Modify(modify) => self.row_fields(modify.returning.as_ref()?.outputs.get(index)?),
            Body::Values(_) => None,
        }
    }

    /// What is known of the column that an expression merely names.
    pub fn entry_column(&self, expr: &Expr) -> Option<&EntryColumn> {
        let ExprKind::Column(column) = expr.kind else { return None };
        self.entry_of(column.source)?.columns.get(usize::from(column.index))
    }
}
