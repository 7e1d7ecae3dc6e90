//! Functions written in SQL.

use spatedb_binder::{bind_default, bind_function_body};
use spatedb_catalog::{Function, FunctionBody, Parallel, Parameter, ParameterMode, denied};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{self, FunctionOption, Returns};
use spatedb_types::{Type, Volatility};

use crate::column;
use crate::context::Context;
use crate::rights::Right;

const MAX_ARGUMENTS: usize = 100;
/// The settings that cannot be taken back when a function returns.
const LASTING_SETTINGS: [&str; 4] =
    ["seed", "transaction_deferrable", "transaction_isolation", "transaction_read_only"];

pub(crate) fn create(cx: &mut Context, statement: &ast::CreateFunction) -> Result<()> {
    let schema = cx.creation_schema(&statement.name)?;
    let text = body_text(statement)?;
    let parameters = parameters(cx, statement)?;
    let returns_set = matches!(statement.returns, Some(Returns::SetOf(_) | Returns::Table(_)));
    let mut function = Function {
        oid: cx.new_oid()?,
        schema,
        name: statement.name.name.clone(),
        owner: cx.host.current_role(),
        returns: result_type(cx, statement.returns.as_ref(), &parameters)?,
        parameters,
        returns_set,
        body: FunctionBody::Text(text.unwrap_or_default().to_owned()),
        volatility: Volatility::Volatile,
        strict: false,
        leakproof: false,
        security_definer: false,
        acl: None,
        parallel: Parallel::Unsafe,
        cost: 100.0,
        rows: if returns_set { 1000.0 } else { 0.0 },
        settings: Vec::new(),
        comment: None,
    };
    statement.options.iter().try_for_each(|option| apply(cx, &mut function, option))?;
    let polymorphic = check_pseudo_types(&function)?;
    if let Some(body) = &statement.body {
        if polymorphic {
            return Err(invalid("SQL function with unquoted function body cannot have polymorphic arguments"));
        }
        let atomic = body.is_atomic;
        function.body =
            FunctionBody::Bound { statements: bind_function_body(cx.host, &function, &body.statements)?, atomic };
    }
    let function = enter(cx, function, statement.or_replace)?;
    // The body is checked last, since it may call the function.
    match text.filter(|_| cx.host.check_function_bodies()) {
        Some(text) => check_body(cx, &function, text, polymorphic),
        None => Ok(()),
    }
}

fn invalid(message: &str) -> Error {
    error!(INVALID_FUNCTION_DEFINITION, "{message}")
}

/// The string after `AS`, if the body is one.
fn body_text(statement: &ast::CreateFunction) -> Result<Option<&str>> {
    let (mut language, mut text) = (statement.body.as_ref().map(|_| "sql"), None);
    for option in &statement.options {
        match option {
            FunctionOption::Language(name) => language = Some(name),
            FunctionOption::As(body) => text = Some(body.as_str()),
            _ => {}
        }
    }
    match language.ok_or_else(|| invalid("no language specified"))? {
        "sql" => {}
        known @ ("plpgsql" | "c" | "internal") => return Err(Error::unsupported(format_args!("language \"{known}\""))),
        other => return Err(error!(UNDEFINED_OBJECT, "language \"{other}\" does not exist")),
    }
    match (text, &statement.body) {
        (None, None) => Err(invalid("no function body specified")),
        (Some(_), Some(_)) => Err(invalid("duplicate function body specified")),
        _ => Ok(text),
    }
}

fn parameters(cx: &mut Context, statement: &ast::CreateFunction) -> Result<Vec<Parameter>> {
    let mut parameters: Vec<Parameter> = Vec::new();
    for written in &statement.parameters {
        let mode = match written.mode {
            ast::ParameterMode::In => ParameterMode::In,
            ast::ParameterMode::Out => ParameterMode::Out,
            ast::ParameterMode::InOut => ParameterMode::InOut,
            ast::ParameterMode::Variadic => ParameterMode::Variadic,
        };
        let ty = cx.usable_type(&written.type_name)?.unmodified();
        let name = written.name.as_ref().map(|name| name.name.clone());
        let default = written
            .default
            .as_ref()
            .map(|default| bind_default(cx.host, default, name.as_deref().unwrap_or_default(), ty));
        push(&mut parameters, Parameter { name, mode, ty, default: default.transpose()? })?;
    }
    if let Some(Returns::Table(columns)) = &statement.returns {
        if parameters.iter().any(|parameter| parameter.mode.is_output()) {
            return Err(error!(SYNTAX_ERROR, "OUT and INOUT arguments aren't allowed in TABLE functions"));
        }
        for column in columns {
            let ty = cx.usable_type(&column.type_name)?.unmodified();
            push(
                &mut parameters,
                Parameter { name: Some(column.name.name.clone()), mode: ParameterMode::Table, ty, default: None },
            )?;
        }
    }
    Ok(parameters)
}

fn push(parameters: &mut Vec<Parameter>, new: Parameter) -> Result<()> {
    let inputs = || parameters.iter().filter(|earlier| earlier.mode.is_input());
    let clashes = |earlier: &Parameter| {
        earlier.name == new.name
            && ((earlier.mode.is_input() && new.mode.is_input()) || (earlier.mode.is_output() && new.mode.is_output()))
    };
    if parameters.len() == column::MAX_COLUMNS || (new.mode.is_input() && inputs().count() == MAX_ARGUMENTS) {
        return Err(error!(TOO_MANY_ARGUMENTS, "functions cannot have more than {MAX_ARGUMENTS} arguments"));
    } else if new.mode.is_input() && inputs().any(|earlier| earlier.mode == ParameterMode::Variadic) {
        return Err(invalid("VARIADIC parameter must be the last input parameter"));
    } else if new.mode == ParameterMode::Variadic && !new.ty.is_array() && !column::is_pseudo(new.ty) {
        return Err(invalid("VARIADIC parameter must be an array"));
    } else if let Some(name) = new.name.as_ref().filter(|_| parameters.iter().any(clashes)) {
        return Err(invalid(&format!("parameter name \"{name}\" used more than once")));
    } else if new.default.is_some() && !new.mode.is_input() {
        return Err(invalid("only input parameters can have default values"));
    } else if new.default.is_none() && new.mode.is_input() && inputs().any(|earlier| earlier.default.is_some()) {
        return Err(invalid("input parameters after one with a default value must also have defaults"));
    }
    parameters.push(new);
    Ok(())
}

fn result_type(cx: &Context, returns: Option<&Returns>, parameters: &[Parameter]) -> Result<Type> {
    let outputs: Vec<Type> =
        parameters.iter().filter(|parameter| parameter.mode.is_output()).map(|output| output.ty).collect();
    let implied = if outputs.len() > 1 { Some(Type::RECORD) } else { outputs.first().copied() };
    let Some(Returns::Value(name) | Returns::SetOf(name)) = returns else {
        return implied.ok_or_else(|| invalid("function result type must be specified"));
    };
    let declared = cx.usable_type(name)?.unmodified();
    match implied.filter(|&implied| implied != declared) {
        Some(implied) => {
            Err(invalid(&format!("function result type must be {} because of OUT parameters", cx.type_name(implied))))
        }
        None => Ok(declared),
    }
}

/// Returns whether the function is polymorphic.
fn check_pseudo_types(function: &Function) -> Result<bool> {
    let is_polymorphic = |ty: Type| ty.builtin_name().is_some_and(|name| name.starts_with("any") && name != "any");
    let polymorphic = function.inputs().any(|input| is_polymorphic(input.ty));
    if !polymorphic && function.outputs().map(|output| output.ty).chain([function.returns]).any(is_polymorphic) {
        return Err(invalid("cannot determine result data type"));
    }
    let is_refused = |ty: Type| column::is_pseudo(ty) && !is_polymorphic(ty);
    if is_refused(function.returns) && ![Type::RECORD, Type::VOID].contains(&function.returns) {
        return Err(invalid(&format!("SQL functions cannot return type {}", function.returns)));
    }
    match function.inputs().find(|input| is_refused(input.ty)) {
        Some(input) => Err(invalid(&format!("SQL functions cannot have arguments of type {}", input.ty))),
        None => Ok(polymorphic),
    }
}

fn apply(cx: &mut Context, function: &mut Function, option: &FunctionOption) -> Result<()> {
    match *option {
        FunctionOption::As(_) | FunctionOption::Language(_) => {}
        FunctionOption::Volatility(ast::Volatility::Immutable) => function.volatility = Volatility::Immutable,
        FunctionOption::Volatility(ast::Volatility::Stable) => function.volatility = Volatility::Stable,
        FunctionOption::Volatility(ast::Volatility::Volatile) => function.volatility = Volatility::Volatile,
        FunctionOption::Strict(strict) => function.strict = strict,
        FunctionOption::SecurityDefiner(definer) => function.security_definer = definer,
        FunctionOption::Leakproof(true) if !cx.is_superuser() => {
            return Err(denied("only superuser can define a leakproof function"));
        }
        FunctionOption::Leakproof(leakproof) => function.leakproof = leakproof,
        FunctionOption::Cost(cost) => function.cost = estimate("COST", cost)?,
        FunctionOption::Rows(_) if !function.returns_set => {
            return Err(error!(INVALID_PARAMETER_VALUE, "ROWS is not applicable when function does not return a set"));
        }
        FunctionOption::Rows(rows) => function.rows = estimate("ROWS", rows)?,
        FunctionOption::Parallel(ref safety) => {
            function.parallel = match safety.as_str() {
                "safe" => Parallel::Safe,
                "restricted" => Parallel::Restricted,
                "unsafe" => Parallel::Unsafe,
                _ => return Err(error!(SYNTAX_ERROR, "parameter \"parallel\" must be SAFE, RESTRICTED, or UNSAFE")),
            }
        }
        FunctionOption::Set(ref action) => {
            function.settings = crate::database::edited_settings(cx, &function.settings, action)?
        }
    }
    Ok(())
}

/// Kept finite, which the stored form requires.
fn estimate(name: &str, value: f64) -> Result<f32> {
    (value > 0.0)
        .then_some((value as f32).min(f32::MAX))
        .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "{name} must be positive"))
}

/// Adds the function or replaces its namesake, and returns what was stored.
fn enter(cx: &mut Context, function: Function, or_replace: bool) -> Result<Function> {
    let catalog = cx.catalog();
    let same_inputs = |old: &&std::sync::Arc<Function>| old.takes(function.inputs().map(|input| input.ty));
    let namesake = catalog.functions_named(function.schema, &function.name).find(same_inputs).map(|old| old.oid);
    let Some(oid) = namesake else {
        cx.create(function.clone())?;
        return Ok(function);
    };
    if !or_replace {
        return Err(error!(
            DUPLICATE_FUNCTION,
            "function \"{}\" already exists with same argument types", function.name
        ));
    }
    cx.require(Right::Alter, oid)?;
    let old = cx.lock_object::<Function>(oid, LockMode::Exclusive)?;
    if let Some(problem) = incompatibility(&old, &function) {
        let signature = cx.describe(spatedb_catalog::Address::whole(old.oid));
        return Err(problem.hint(format!("Use DROP FUNCTION {} first.", signature.trim_start_matches("function "))));
    }
    let function =
        Function { oid: old.oid, owner: old.owner, acl: old.acl.clone(), comment: old.comment.clone(), ..function };
    cx.update(old.oid, |old: &mut Function| old.clone_from(&function))?;
    Ok(function)
}

/// What stored calls of the old function rely on, and the new one lacks.
fn incompatibility(old: &Function, new: &Function) -> Option<Error> {
    let new_result = || invalid("cannot change return type of existing function");
    let columns =
        |function: &Function| function.outputs().map(|output| (output.name.clone(), output.ty)).collect::<Vec<_>>();
    let defaults = |function: &Function| function.inputs().filter(|input| input.default.is_some()).count();
    let renamed =
        old.inputs().zip(new.inputs()).find_map(|(old, new)| old.name.as_ref().filter(|_| old.name != new.name));
    if (old.returns, old.returns_set) != (new.returns, new.returns_set) {
        Some(new_result())
    } else if old.returns == Type::RECORD && columns(old) != columns(new) {
        Some(new_result().detail("Row type defined by OUT parameters is different."))
    } else if let Some(name) = renamed {
        Some(invalid(&format!("cannot change name of input parameter \"{name}\"")))
    } else {
        (defaults(new) < defaults(old)).then(|| invalid("cannot remove parameter defaults from existing function"))
    }
}

/// A polymorphic function's types are not known until it is called, so only its syntax can be checked.
fn check_body(cx: &mut Context, function: &Function, text: &str, polymorphic: bool) -> Result<()> {
    if let Some((name, _)) = function.settings.iter().find(|(name, _)| LASTING_SETTINGS.contains(&name.as_str())) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "parameter \"{name}\" cannot be set locally in functions"));
    }
    let entered = cx.host.enter_settings(&function.settings)?;
    let checked = spatedb_parser::parse(text).and_then(|parsed| {
        let statements: Vec<_> = parsed.into_iter().map(|parsed| parsed.statement).collect();
        if polymorphic { Ok(()) } else { bind_function_body(cx.host, function, &statements).map(drop) }
    });
    cx.host.leave_settings(entered);
    checked.map_err(|mut error| {
        // It counts from the start of the body, not of the statement.
        error.report_mut().offset = None;
        error
    })
}

pub(crate) fn alter(cx: &mut Context, reference: &ast::FunctionRef, options: &[FunctionOption]) -> Result<()> {
    let oid = cx.function(reference)?.oid;
    let mut function: Function = cx.draft(oid)?;
    options.iter().try_for_each(|option| apply(cx, &mut function, option))?;
    cx.update(oid, |old| *old = function)
}
