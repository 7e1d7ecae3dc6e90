//! The bodies of functions written in SQL.

use spatedb_catalog::{Function, FunctionBody};
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Body, Cte, Expr, ExprKind, FromItem, Position, Query, SourceKind};
use spatedb_types::{CastContext, Field, Kind, Type};

use crate::binder::Binder;
use crate::expr::{actual_outputs, signature};
use crate::parameters::ParameterTypes;
use crate::query::select_from;
use crate::{Bound, Parameters, Resolver};

/// Binds a function's statements for storing, and checks that the last gives its result.
pub fn bind_function_body(
    resolver: &mut dyn Resolver,
    function: &Function,
    statements: &[ast::Statement],
) -> Result<Vec<Query>> {
    let types: Vec<_> = function.inputs().map(|input| input.ty).collect();
    let mut binder = binder(resolver, function, &types);
    binder.is_stored = !matches!(&function.body, FunctionBody::Text(text) if !text.is_empty());
    let queries = statements.iter().map(|statement| binder.statement(statement)).collect::<Result<Vec<_>>>()?;
    binder.function_result(function, &types, queries.last().cloned(), function.returns)?;
    Ok(queries)
}

/// Readies one statement of a function for a call with these actual types, and says whether it is the last. Unless
/// `result` is `void`, the last has exactly one column, of that type. `None` if the body is empty.
///
/// `parsed` holds the statements of a body that is kept as text.
pub fn bind_function_call(
    resolver: &mut dyn Resolver,
    function: &Function,
    parsed: &[ast::Parsed],
    arguments: &[Type],
    result: Type,
    index: usize,
) -> Result<Option<(Bound, bool)>> {
    let stored = if let FunctionBody::Bound { statements, .. } = &function.body { &statements[..] } else { &[] };
    let mut binder = binder(resolver, function, arguments);
    let mut query = match (parsed.get(index), stored.get(index)) {
        (Some(parsed), _) => binder.statement(&parsed.statement)?,
        (_, Some(stored)) => binder.import(stored)?,
        (None, None) => return binder.function_result(function, arguments, None, result).map(|_| None),
    };
    let is_last = index + 1 == parsed.len() + stored.len();
    if is_last && result != Type::VOID {
        query = binder
            .function_result(function, arguments, Some(query), result)?
            .ok_or_else(|| Error::internal("no result"))?;
    }
    Ok(Some((binder.finish(query)?, is_last)))
}

fn binder<'r>(resolver: &'r mut dyn Resolver, function: &Function, types: &[Type]) -> Binder<'r> {
    let mut binder = Binder::new(resolver, Parameters::None);
    let names = function.inputs().map(|input| input.name.clone()).collect();
    binder.parameters = ParameterTypes::of_function(&function.name, names, types);
    binder
}

impl Binder<'_> {
    /// Makes a function's last statement yield one column of type `result`.
    fn function_result(
        &mut self,
        function: &Function,
        arguments: &[Type],
        last: Option<Query>,
        result: Type,
    ) -> Result<Option<Query>> {
        if result == Type::VOID {
            return Ok(last);
        }
        let mismatch = error!(
            INVALID_FUNCTION_DEFINITION,
            "return type mismatch in function declared to return {}",
            self.type_name(result)
        )
        .context(format!("SQL function \"{}\"", function.name));
        let Some(mut query) =
            last.filter(|last| !matches!(&last.body, Body::Modify(modify) if modify.returning.is_none()))
        else {
            return Err(
                mismatch.detail("Function's final statement must be SELECT or INSERT/UPDATE/DELETE/MERGE RETURNING.")
            );
        };
        if matches!(query.body, Body::Modify(_)) {
            query = self.read_returning(query);
        }
        let fields = match result.kind() {
            Kind::Composite => self.composite_fields(result),
            Kind::Record => Some(actual_outputs(signature(function), arguments)).filter(|fields| !fields.is_empty()),
            _ => None,
        };
        let names: Vec<_> = query.columns.iter().map(|column| column.name.clone()).collect();
        let projected = self.project(query, |this, outputs| {
            let is_whole = match &outputs[..] {
                _ if !matches!(result.kind(), Kind::Composite | Kind::Record) => true,
                [only] => {
                    matches!(only.ty.kind(), Kind::Composite | Kind::Record)
                        && fields.as_ref().is_none_or(|fields| fields.len() != 1 || fields[0].ty != only.ty)
                }
                _ => false,
            };
            let value = match is_whole {
                true => this.whole_result(outputs, result, &mismatch)?,
                false => this.row_result(outputs, names, fields.as_deref(), result, &mismatch)?,
            };
            Ok(vec![(function.name.clone(), value)])
        });
        projected.map(Some)
    }

    /// `WITH result AS (statement) SELECT * FROM result`
    fn read_returning(&mut self, mut statement: Query) -> Query {
        let (cte, id) = (self.new_source(), self.new_source());
        let names = statement.columns.iter().map(|column| column.name.clone());
        let outputs = names.zip(crate::query::output_columns(id, &statement)).collect();
        let mut ctes = std::mem::take(&mut statement.ctes);
        let mut query = select_from(id, statement, outputs);
        if let Body::Select(select) = &mut query.body
            && let [FromItem::Source(source)] = &mut select.from[..]
            && let SourceKind::Subquery(statement) =
                std::mem::replace(&mut source.kind, SourceKind::Cte { cte, recursive: false })
        {
            let (name, column_aliases) = ("result".to_owned(), Vec::new());
            ctes.push(Cte {
                id: cte,
                name,
                column_aliases,
                query: *statement,
                recursive: false,
                materialized: None,
                references: 1,
            });
        }
        Query { ctes, ..query }
    }

    fn whole_result(&mut self, outputs: Vec<Expr>, result: Type, mismatch: &Error) -> Result<Expr> {
        let Ok([mut only]) = <[Expr; 1]>::try_from(outputs) else {
            return Err(mismatch.clone().detail("Final statement must return exactly one column."));
        };
        only.at = Position::NONE;
        self.cast_or(only, result, CastContext::Assignment, |from, _| {
            mismatch.clone().detail(format!("Actual return type is {from}."))
        })
    }

    fn row_result(
        &mut self,
        mut outputs: Vec<Expr>,
        mut names: Vec<String>,
        fields: Option<&[Field]>,
        result: Type,
        mismatch: &Error,
    ) -> Result<Expr> {
        if let Some(fields) = fields {
            if outputs.len() != fields.len() {
                let amount = if outputs.len() > fields.len() { "many" } else { "few" };
                return Err(mismatch.clone().detail(format!("Final statement returns too {amount} columns.")));
            }
            for ((output, field), number) in outputs.iter_mut().zip(fields).zip(1..) {
                output.at = Position::NONE;
                *output = self.cast_or(output.take(), field.ty, CastContext::Assignment, |from, to| {
                    mismatch
                        .clone()
                        .detail(format!("Final statement returns {from} instead of {to} at column {number}."))
                })?;
            }
            names = fields.iter().map(|field| field.name.clone()).collect();
        }
        let row = self.node(ExprKind::Row { fields: outputs, names }, result.base(), Position::NONE)?;
        self.coerce(row, result)
    }
}
