//! The signatures and definitions of functions.

use spatedb_catalog::{FunctionBody, Parallel, ParameterMode};
use spatedb_parser::quote_literal;
use spatedb_query::Body;
use spatedb_types::Volatility;

use super::Labels;
use super::*;
use crate::routine::{Parameter, Routine};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arguments {
    /// As `CREATE FUNCTION` takes them.
    WithDefaults,
    /// As `ALTER FUNCTION` does.
    Identity,
}

pub(crate) fn function_arguments(scope: Scope, routine: Routine, form: Arguments) -> Result<String> {
    let mut p = Printer::new(scope, Style::Plain);
    let parameters = routine.parameters();
    let declared = parameters.iter().enumerate().filter(|(_, parameter)| parameter.mode != ParameterMode::Table);
    p.list(declared, |p, (position, parameter)| {
        p.function_parameter(parameter);
        if !parameter.has_default || form == Arguments::Identity {
            return;
        }
        p.push(" DEFAULT ");
        match routine {
            Routine::User(function) => _ = p.list(&function.parameters[position].default, Printer::bare),
            Routine::BuiltIn(function) => {
                let text = function.signature.parameters[position].default.as_deref().unwrap_or_default();
                match spatedb_types::read_text(text, parameter.ty, scope.cx) {
                    Ok(value) => p.constant(&value, parameter.ty),
                    Err(_) => _ = p.push(&quote_string(text)),
                }
            }
            Routine::Support(_) => {}
        }
    });
    p.finish()
}

pub(crate) fn function_result(scope: Scope, routine: Routine) -> Result<String> {
    let mut p = Printer::new(scope, Style::Plain);
    let mut columns = routine.parameters();
    columns.retain(|parameter| parameter.mode == ParameterMode::Table);
    let (ty, set) = routine.result();
    if columns.is_empty() {
        p.push_if(set, "SETOF ").push(&scope.type_name(ty));
    } else {
        p.push("TABLE(").list(&columns, Printer::function_parameter).push(")");
    }
    p.finish()
}

/// `RETURN ...` or `BEGIN ATOMIC ... END`, unless the body is a string.
pub(crate) fn function_body(scope: Scope, function: &Function) -> Result<Option<String>> {
    let FunctionBody::Bound { statements, atomic } = &function.body else { return Ok(None) };
    let mut p = Printer { function: Some(function), ..Printer::new(scope, Style::Plain) };
    match statements.first().map(|statement| &statement.body) {
        Some(Body::Select(select)) if !atomic => _ = p.push("RETURN ").list(select.outputs.first(), Printer::bare),
        _ => {
            p.push("BEGIN ATOMIC\n");
            (p.indent, p.query_depth) = (1, 1);
            for statement in statements {
                p.query(statement, Labels::Hidden, &[]);
                p.push(";\n");
            }
            p.push("END");
        }
    }
    p.finish().map(Some)
}

pub(crate) fn function_definition(scope: Scope, function: &Function) -> Result<String> {
    let routine = Routine::User(function);
    let name = scope.qualified_name(function.schema, &function.name);
    let (arguments, result) =
        (function_arguments(scope, routine, Arguments::WithDefaults)?, function_result(scope, routine)?);
    let mut p = Printer::new(scope, Style::Plain);
    p.push_if(function.volatility == Volatility::Immutable, " IMMUTABLE")
        .push_if(function.volatility == Volatility::Stable, " STABLE")
        .push_if(function.parallel == Parallel::Safe, " PARALLEL SAFE")
        .push_if(function.parallel == Parallel::Restricted, " PARALLEL RESTRICTED")
        .push_if(function.strict, " STRICT")
        .push_if(function.security_definer, " SECURITY DEFINER")
        .push_if(function.leakproof, " LEAKPROOF")
        .push_if(function.cost != 100.0, &format!(" COST {}", function.cost))
        .push_if(function.returns_set && function.rows != 1000.0, &format!(" ROWS {}", function.rows));
    p.push_if(!p.out.is_empty(), "\n");
    for (name, value) in &function.settings {
        let list = (name == "search_path").then(|| spatedb_parser::split_names(value, ',')).flatten();
        let values: Vec<_> =
            list.unwrap_or_else(|| vec![value.clone()]).iter().map(|value| quote_literal(value)).collect();
        p.push(" SET ").name(name).push(&format!(" TO {}\n", values.join(", ")));
    }
    let body = match &function.body {
        FunctionBody::Text(text) => {
            let mut tag = "$function".to_owned();
            while text.contains(&tag) {
                tag.push('x');
            }
            format!("AS {tag}${text}{tag}$")
        }
        FunctionBody::Bound { .. } => function_body(scope, function)?.unwrap_or_default(),
    };
    Ok(format!(
        "CREATE OR REPLACE FUNCTION {name}({arguments})\n RETURNS {result}\n LANGUAGE sql\n{}{body}\n",
        p.finish()?
    ))
}

impl Printer<'_> {
    fn function_parameter(&mut self, parameter: &Parameter) {
        let ty = self.scope.type_name(parameter.ty);
        self.push(match parameter.mode {
            ParameterMode::In | ParameterMode::Table => "",
            ParameterMode::Out => "OUT ",
            ParameterMode::InOut => "INOUT ",
            ParameterMode::Variadic => "VARIADIC ",
        });
        self.list(parameter.name, |p, name| _ = p.name(name).push(" ")).push(&ty);
    }
}
