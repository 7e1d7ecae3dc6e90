//! Functions in `FROM`.

use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Callee, Expr, ExprKind, Oid, Source, SourceColumn, SourceId, SourceKind, TableFunction};
use spatedb_types::{Field, Kind, Type};

use super::check_column_count;
use super::from::apply_alias;
use crate::binder::{Binder, Near};
use crate::clause::Clause;
use crate::collate::type_collation;
use crate::lookup::is_system;
use crate::scope::Entry;
use crate::{bind_collation, bind_type, column_name};

impl Binder<'_> {
    pub(super) fn table_functions(&mut self, from: &ast::FromFunctions) -> Result<(Source, Entry)> {
        let calls: Vec<_> = from.functions.iter().flat_map(split_unnest).collect();
        check_outer_definitions(from, calls.len())?;
        let alias = from.alias.as_ref().map(|alias| alias.name.name.as_str());
        let (mut functions, mut columns) = (Vec::new(), Vec::new());
        for call in &calls {
            let mut expr = self.table_function(&call.call)?;
            let definitions = if from.columns.is_empty() { &call.columns } else { &from.columns };
            let name = alias.filter(|_| calls.len() == 1).or_else(|| column_name(&call.call)).unwrap_or("?column?");
            let fields = self.function_fields(&expr, definitions)?;
            if let Some(columns) = fields.as_ref().filter(|_| !definitions.is_empty()) {
                pass_columns(&mut expr, columns);
            }
            functions.push(TableFunction {
                fields: fields.as_ref().map(|columns| columns.iter().map(|column| column.ty).collect()),
                column_definitions: !definitions.is_empty(),
                expr,
            });
            columns
                .extend(fields.unwrap_or_else(|| vec![self.scalar_column(&functions[functions.len() - 1].expr, name)]));
        }
        if from.with_ordinality {
            columns.push(column("ordinality".to_owned(), Type::INT8, 0));
        }
        check_column_count(columns.len())?;
        let row_type = match &functions[..] {
            [only] if !from.with_ordinality => only.fields.as_ref().map(|_| only.expr.ty.base()),
            _ => Some(Type::RECORD),
        };
        let mut source = source(self.new_source(), functions, from.with_ordinality, columns);
        apply_alias(&mut source, from.alias.as_ref())?;
        let name = alias.or_else(|| column_name(&calls.first()?.call)).unwrap_or("?column?");
        let entry = Entry { row_type, ..Entry::of_source(&source, Some(name.to_owned())) };
        Ok((source, entry))
    }

    fn table_function(&mut self, call: &ast::Expr) -> Result<Expr> {
        let before = self.level().set_calls.len();
        self.level_mut().in_lateral = true;
        let expr = self.in_clause(Clause::FromFunction, |this| this.expr(call))?;
        self.level_mut().in_lateral = false;
        let mut set_calls = self.level_mut().set_calls.split_off(before);
        if matches!(&expr.kind, ExprKind::Call(call) if call.returns_set) {
            set_calls.pop();
        }
        match set_calls.last() {
            Some(&at) => {
                Err(error!(FEATURE_NOT_SUPPORTED, "set-returning functions must appear at top level of FROM").at(at))
            }
            None => Ok(expr),
        }
    }

    /// The columns that a function's result is spread over, unless it is a scalar.
    fn function_fields(&self, expr: &Expr, definitions: &[ast::TypedColumn]) -> Result<Option<Vec<SourceColumn>>> {
        let known = self.row_fields(expr);
        let Some(first) = definitions.first() else {
            if known.is_none() && expr.ty == Type::RECORD {
                return Err(error!(
                    SYNTAX_ERROR,
                    "a column definition list is required for functions returning \"record\""
                )
                .near(expr.at));
            }
            let column = |field: Field| column(field.name, field.ty, type_collation(&self.catalog, field.ty));
            return Ok(known.map(|fields| fields.into_iter().map(column).collect()));
        };
        let complaint = match expr.ty.kind() {
            Kind::Record if known.is_none() => return self.defined_columns(definitions).map(Some),
            Kind::Record => "is redundant for a function with OUT parameters",
            Kind::Composite => "is redundant for a function returning a named composite type",
            _ => "is only allowed for functions returning \"record\"",
        };
        Err(error!(SYNTAX_ERROR, "a column definition list {complaint}").at(first.name.at))
    }

    fn defined_columns(&self, definitions: &[ast::TypedColumn]) -> Result<Vec<SourceColumn>> {
        check_column_count(definitions.len())?;
        let mut columns: Vec<SourceColumn> = Vec::new();
        for ast::TypedColumn { name: ast::Ident { name, .. }, type_name, collation } in definitions {
            if columns.iter().any(|column| column.name == *name) {
                return Err(error!(DUPLICATE_COLUMN, "column name \"{name}\" specified more than once"));
            }
            let ty = bind_type(self.resolver, type_name)?;
            if ty.category() == spatedb_types::Category::Pseudo && ty != Type::RECORD {
                return Err(error!(
                    INVALID_TABLE_DEFINITION,
                    "column \"{name}\" has pseudo-type {}",
                    self.type_name(ty)
                ));
            }
            columns.push(column(name.clone(), ty, bind_collation(self.resolver, ty, collation.as_ref())?));
        }
        Ok(columns)
    }

    /// An `OUT` parameter's name comes before the alias and the function's own.
    fn scalar_column(&self, expr: &Expr, name: &str) -> SourceColumn {
        let parameter = if let ExprKind::Call(call) = &expr.kind { self.output_parameters(call).pop() } else { None };
        column(parameter.map_or_else(|| name.to_owned(), |parameter| parameter.name), expr.ty, expr.collation)
    }
}

pub(super) fn column(name: String, ty: Type, collation: Oid) -> SourceColumn {
    SourceColumn { name, ty, collation, dropped: false }
}

pub(super) fn source(
    id: SourceId,
    functions: Vec<TableFunction>,
    ordinality: bool,
    columns: Vec<SourceColumn>,
) -> Source {
    let lateral = functions.iter().any(|function| !function.expr.free_sources().is_empty());
    Source { id, kind: SourceKind::Functions { functions, ordinality }, alias: None, columns, lateral }
}

/// Tells a built-in function that returns `record` which columns are wanted.
fn pass_columns(expr: &mut Expr, columns: &[SourceColumn]) {
    if let ExprKind::Call(call) = &mut expr.kind
        && matches!(call.callee, Callee::Builtin(_))
    {
        let (names, fields) = columns.iter().map(|column| (column.name.clone(), Expr::null(column.ty))).unzip();
        call.args.push(Expr::new(ExprKind::Row { fields, names }, Type::RECORD));
    }
}

/// `unnest(a, b)` means `ROWS FROM (unnest(a), unnest(b))`.
fn split_unnest(function: &ast::FromFunction) -> Vec<ast::FromFunction> {
    match &function.call.kind {
        ast::ExprKind::Call(call)
            if call.name.name == "unnest"
                && is_system(&call.name)
                && call.args.len() > 1
                && function.columns.is_empty() =>
        {
            let bare = ast::Call {
                name: ast::QualifiedName::system("unnest", call.name.at),
                args: Vec::new(),
                ..(**call).clone()
            };
            let single = |arg: &ast::Argument| {
                ast::ExprKind::Call(Box::new(ast::Call { args: vec![arg.clone()], ..bare.clone() }))
            };
            let calls = call.args.iter().map(|arg| ast::Expr::new(single(arg), function.call.at));
            calls.map(|call| ast::FromFunction { call, columns: Vec::new() }).collect()
        }
        _ => vec![function.clone()],
    }
}

/// Checks that a column definition list after the alias can only mean one function's columns.
fn check_outer_definitions(from: &ast::FromFunctions, functions: usize) -> Result<()> {
    let Some(first) = from.columns.first() else { return Ok(()) };
    let (subject, hint) = match functions {
        2.. if from.rows_from => (
            "ROWS FROM() with multiple functions cannot have",
            "Put a separate column definition list for each function inside ROWS FROM().",
        ),
        2.. => (
            "UNNEST() with multiple arguments cannot have",
            "Use separate UNNEST() calls inside ROWS FROM(), and attach a column definition list to each one.",
        ),
        _ if from.with_ordinality => {
            ("WITH ORDINALITY cannot be used with", "Put the column definition list inside ROWS FROM().")
        }
        _ if from.functions.iter().any(|function| !function.columns.is_empty()) => {
            return Err(error!(SYNTAX_ERROR, "multiple column definition lists are not allowed for the same function")
                .at(first.name.at));
        }
        _ => return Ok(()),
    };
    Err(error!(SYNTAX_ERROR, "{subject} a column definition list").hint(hint).at(first.name.at))
}
