//! Column definitions, as `CREATE TABLE` and `ADD COLUMN` give them.

use std::borrow::Cow;

use spatedb_binder::{TableExpr, bind_collation, bind_default, bind_table_expr};
use spatedb_catalog::{Column, ColumnDefault, DefaultKind, Identity, Oid, Relation};
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{self, ConstraintKind, SequenceOption};
use spatedb_query::{Expr, ExprKind, OutputColumn, SystemColumn};
use spatedb_types::{Category, Type};

use crate::context::Context;
use crate::sequence;

/// Dropped columns count too.
pub(crate) const MAX_COLUMNS: usize = 1600;

/// A column whose default is still to be bound, which needs its table.
pub(crate) struct Declared<'a> {
    pub column: Column,
    pub supply: Option<Supply<'a>>,
    /// Those that become constraints of the table.
    pub constraints: Vec<Cow<'a, ast::Constraint>>,
}

/// Where a column's values come from when a statement gives none.
#[derive(Clone, Copy)]
pub(crate) enum Supply<'a> {
    Default(&'a ast::Expr),
    Generated(&'a ast::Expr, DefaultKind),
    Serial,
    Identity { always: bool, options: &'a [SequenceOption] },
}

pub(crate) fn declare<'a>(cx: &Context, table: &str, definition: &'a ast::ColumnDef) -> Result<Declared<'a>> {
    let serial = serial_type(&definition.type_name)?;
    let ty = serial.map_or_else(|| cx.usable_type(&definition.type_name), Ok)?;
    let column = Column::new(&definition.name.name, ty, bind_collation(cx.host, ty, definition.collation.as_ref())?);
    let place = format!("for column \"{}\" of table \"{table}\"", column.name);
    let mut declared = Declared { column, supply: serial.map(|_| Supply::Serial), constraints: Vec::new() };
    let mut null_at = None;
    for constraint in &definition.constraints {
        let supply = match &constraint.kind {
            ConstraintKind::Default(expr) => Supply::Default(expr),
            ConstraintKind::Identity { always, options } => Supply::Identity { always: *always, options },
            ConstraintKind::Generated { expr, stored: true } => Supply::Generated(expr, DefaultKind::Stored),
            ConstraintKind::Generated { expr, stored: false } => Supply::Generated(expr, DefaultKind::Virtual),
            ConstraintKind::Null => {
                null_at = Some(constraint.at);
                continue;
            }
            _ => {
                declared.constraints.push(Cow::Borrowed(constraint));
                continue;
            }
        };
        if let Some(earlier) = declared.supply.replace(supply) {
            return Err(error!(SYNTAX_ERROR, "{} {place}", earlier.conflict(supply)).at(constraint.at));
        }
    }
    if matches!(declared.supply, Some(Supply::Serial | Supply::Identity { .. })) {
        declared.constraints.push(Cow::Owned(not_null(definition.name.clone())));
    }
    let is_not_null = |constraint: &Cow<ast::Constraint>| matches!(constraint.kind, ConstraintKind::NotNull(_));
    if let Some(at) = null_at.filter(|_| declared.constraints.iter().any(is_not_null)) {
        return Err(error!(SYNTAX_ERROR, "conflicting NULL/NOT NULL declarations {place}").at(at));
    }
    Ok(declared)
}

pub(crate) fn not_null(column: ast::Ident) -> ast::Constraint {
    ast::Constraint {
        name: None,
        at: column.at,
        kind: ConstraintKind::NotNull(Some(column)),
        deferrable: false,
        initially_deferred: false,
        not_valid: false,
        no_inherit: false,
    }
}

fn serial_type(name: &ast::TypeName) -> Result<Option<Type>> {
    let ty = match name.name.name.as_str() {
        _ if name.name.schema.is_some() => return Ok(None),
        "smallserial" | "serial2" => Type::INT2,
        "serial" | "serial4" => Type::INT4,
        "bigserial" | "serial8" => Type::INT8,
        _ => return Ok(None),
    };
    if name.array_dimensions > 0 {
        return Err(error!(FEATURE_NOT_SUPPORTED, "array of serial is not implemented").at(name.name.at));
    }
    Ok(Some(ty))
}

impl Supply<'_> {
    fn conflict(self, other: Self) -> &'static str {
        use Supply::*;
        match (self, other) {
            (Default(_) | Serial, Default(_) | Serial) => "multiple default values specified",
            (Identity { .. }, Identity { .. }) => "multiple identity specifications",
            (Generated(..), Generated(..)) => "multiple generation clauses specified",
            (Identity { .. }, Generated(..)) | (Generated(..), Identity { .. }) => {
                "both identity and generation expression specified"
            }
            (Identity { .. }, _) | (_, Identity { .. }) => "both default and identity specified",
            _ => "both default and generation expression specified",
        }
    }

    /// Gives the table's column this supply. The catalog is told only of a new sequence.
    pub fn attach(self, cx: &mut Context, table: &mut Relation, position: u16) -> Result<()> {
        let Column { name, ty, .. } = &table.columns[usize::from(position)];
        let (kind, expr) = match self {
            Self::Default(expr) => (DefaultKind::Default, bind_default(cx.host, expr, name, *ty)?),
            Self::Generated(expr, kind) => {
                (kind, bind_table_expr(cx.host, table, expr, TableExpr::Generated(position))?)
            }
            Self::Serial => {
                let sequence = sequence::create_for_column(cx, table, position, None)?;
                (DefaultKind::Default, next_value(cx, sequence, name, *ty)?)
            }
            Self::Identity { always, options } => {
                let sequence = sequence::create_for_column(cx, table, position, Some(options))?;
                table.columns[usize::from(position)].identity = Some(Identity { always, sequence });
                return Ok(());
            }
        };
        if kind == DefaultKind::Virtual {
            check_virtual_type(name, *ty)?;
        }
        // `DEFAULT NULL` is the same as none, unless it overrides a domain's.
        let is_null = matches!(&expr.kind, ExprKind::Const(value) if value.is_null());
        let default = ColumnDefault { oid: cx.new_oid()?, kind, expr };
        table.columns[usize::from(position)].default = (!is_null || kind != DefaultKind::Default).then_some(default);
        Ok(())
    }
}

pub(crate) fn check_virtual_type(name: &str, ty: Type) -> Result<()> {
    if ty.is_domain() {
        return Err(error!(FEATURE_NOT_SUPPORTED, "virtual generated column \"{name}\" cannot have a domain type"));
    }
    Ok(())
}

/// Attaches the supplies of some of a table's columns, and stores the result.
pub(crate) fn attach_all(cx: &mut Context, table: Oid, supplies: &[(u16, Supply)]) -> Result<()> {
    if supplies.is_empty() {
        return Ok(());
    }
    let mut draft: Relation = cx.draft(table)?;
    for &(position, supply) in supplies {
        // No generation expression may read a generated column, even one that is still to be bound.
        if let Supply::Generated(_, kind) = supply {
            let column = &mut draft.columns[usize::from(position)];
            column.default = Some(ColumnDefault { oid: 0, kind, expr: Expr::null(column.ty) });
        }
    }
    supplies.iter().try_for_each(|&(position, supply)| supply.attach(cx, &mut draft, position))?;
    cx.update(table, |table: &mut Relation| table.columns = draft.columns)
}

/// `nextval` of a sequence, as the default of a column.
pub(crate) fn next_value(cx: &mut Context, sequence: Oid, column: &str, ty: Type) -> Result<Expr> {
    let call = spatedb_parser::parse_expr(&format!("pg_catalog.nextval('{sequence}'::pg_catalog.regclass)"))?;
    bind_default(cx.host, &call, column, ty)
}

/// The columns of a relation made from a query, the first of them renamed.
pub(crate) fn from_outputs(outputs: &[OutputColumn], names: &[ast::Ident]) -> Result<Vec<Column>> {
    let column = |(position, output): (usize, &OutputColumn)| {
        let name = names.get(position).map_or(&output.name, |name| &name.name);
        if output.ty.is_collatable() && output.collation == 0 {
            return Err(error!(
                INDETERMINATE_COLLATION,
                "no collation was derived for column \"{name}\" with collatable type {}", output.ty
            )
            .hint("Use the COLLATE clause to set the collation explicitly."));
        }
        Ok(Column::new(name, output.ty, output.collation))
    };
    outputs.iter().enumerate().map(column).collect()
}

/// Checks what holds for the columns of any new relation.
pub(crate) fn check_all(relation: &Relation) -> Result<()> {
    if relation.columns.len() > MAX_COLUMNS {
        return Err(too_many());
    }
    let mut names = std::collections::HashSet::new();
    if let Some(Column { name, .. }) = relation.columns.iter().find(|column| !names.insert(&column.name)) {
        return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once"));
    }
    relation.columns.iter().try_for_each(|column| {
        check_name(relation, &column.name)?;
        check_type(&column.name, column.ty)
    })
}

pub(crate) fn too_many() -> Error {
    error!(TOO_MANY_COLUMNS, "tables can have at most {MAX_COLUMNS} columns")
}

pub(crate) fn is_system(name: &str) -> bool {
    SystemColumn::ALL.iter().any(|system| system.name() == name)
}

pub(crate) fn check_name(relation: &Relation, name: &str) -> Result<()> {
    if relation.table().is_some() && is_system(name) {
        return Err(error!(DUPLICATE_COLUMN, "column name \"{name}\" conflicts with a system column name"));
    }
    Ok(())
}

pub(crate) fn check_type(name: &str, ty: Type) -> Result<()> {
    if is_pseudo(ty) {
        return Err(error!(INVALID_TABLE_DEFINITION, "column \"{name}\" has pseudo-type {ty}"));
    }
    Ok(())
}

pub(crate) fn is_pseudo(ty: Type) -> bool {
    matches!(ty.element().unwrap_or(ty).category(), Category::Pseudo | Category::Unknown)
}
