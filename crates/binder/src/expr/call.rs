//! Choosing the function that a call means, and fitting the arguments to it.

use std::sync::Arc;

use spatedb_catalog::{Function, ParameterMode, oid};
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Call, Callee, Expr, ExprKind, Position, Syntax};
use spatedb_types::resolve::{self, CastPath, Resolved, Unresolved};
use spatedb_types::{Body, CastContext, Field, FunctionId, Kind, Parameter, Signature, Type, registry};

use crate::binder::{Binder, Near};
use crate::coerce::cannot_cast;
use crate::lookup::{check_qualifiers, is_system, type_named};

const MAX_ARGUMENTS: usize = 100;

/// The names of the functions that PostgreSQL offers to users, to tell one that we lack from a mistake.
const POSTGRES_FUNCTIONS: &str = include_str!("postgres_functions.txt");

pub(super) enum Candidate {
    Builtin(FunctionId),
    User(Arc<Function>, Box<Signature>),
}

impl Candidate {
    fn signature(&self) -> &Signature {
        match self {
            Self::Builtin(function) => &function.get().signature,
            Self::User(_, signature) => signature,
        }
    }
}

/// The arguments of a call, as written.
#[derive(Default)]
pub(super) struct Arguments<'n> {
    pub values: Vec<Expr>,
    /// Of the last values.
    names: Vec<&'n str>,
    variadic: bool,
}

/// A function, with its arguments in declared order and of the declared types.
pub(super) struct Chosen {
    pub candidate: Candidate,
    pub args: Vec<Expr>,
    pub result: Type,
}

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &ast::Call, at: usize) -> Result<Expr> {
        let set_calls = self.level().set_calls.len();
        let mut arguments = self.arguments(call, at)?;
        if call.within_group {
            for item in &call.order_by {
                arguments.values.push(self.expr(&item.expr)?);
            }
        }
        let mut candidates = self.candidates(&call.name)?;
        let choice = choose(&candidates, &arguments);
        let plain = check_plain_call(call, at);
        if plain.is_ok()
            && let [argument] = &arguments.values[..]
            && arguments.names.is_empty()
            && !call.variadic
            && let Some(expr) = self.call_in_other_notation(&call.name, argument, choice.as_ref().ok())?
        {
            return Ok(expr);
        }
        if choice.is_err() {
            refuse_missing_builtin(call).map_err(|error| error.at(at))?;
        }
        let resolved = choice.map_err(|failure| self.call_error(call, &arguments, failure).at(at))?;
        let chosen = self.fit(candidates.swap_remove(resolved.index), resolved, arguments)?;
        if let Candidate::Builtin(function) = chosen.candidate
            && matches!(function.body, Body::Aggregate(_) | Body::Window)
        {
            return self.aggregate_or_window_call(call, function, chosen, set_calls, at);
        }
        plain?;
        let syntax = match (call.sql_syntax, call.variadic) {
            (true, _) => Syntax::Special,
            (false, true) if chosen.candidate.signature().variadic => Syntax::Variadic,
            (false, _) => Syntax::Function,
        };
        self.scalar_call(chosen, syntax, at)
    }

    /// `row.name`, where the row has no such field but a function of that name takes it.
    pub(super) fn call_as_field(&mut self, name: &str, row: Expr, at: usize) -> Result<Option<Expr>> {
        let mut candidates = self.candidates(&ast::QualifiedName::bare(name, at))?;
        candidates.retain(|candidate| !matches!(candidate, Candidate::Builtin(f) if !matches!(f.body, Body::Scalar(_) | Body::Set(_))));
        let arguments = Arguments { values: vec![row], ..Arguments::default() };
        let Ok(resolved) = choose(&candidates, &arguments) else { return Ok(None) };
        let chosen = self.fit(candidates.swap_remove(resolved.index), resolved, arguments)?;
        self.scalar_call(chosen, Syntax::Function, at).map(Some)
    }

    /// `type(value)` as a cast, unless a function matches exactly, and `field(row)`, unless any does.
    fn call_in_other_notation(
        &mut self,
        name: &ast::QualifiedName,
        argument: &Expr,
        choice: Option<&Resolved>,
    ) -> Result<Option<Expr>> {
        if choice.is_some_and(|resolved| resolved.types[0].is(argument.ty)) {
            return Ok(None);
        }
        let is_row = matches!(argument.ty.kind(), Kind::Composite | Kind::Record);
        let to = type_named(self.resolver, &self.catalog, name).filter(|ty| ty.kind() != Kind::Composite && !is_row);
        if let Some(to) = to
            && let Some(path) = resolve::cast(argument.ty, to, CastContext::Explicit)
            && (choice.is_none() || matches!(path, CastPath::Relabel | CastPath::Text))
        {
            let argument = self.copy(argument)?;
            return self.cast_or(argument, to, CastContext::Explicit, cannot_cast).map(Some);
        }
        if choice.is_none() && name.schema.is_none() { self.field(argument, &name.name) } else { Ok(None) }
    }

    fn arguments<'n>(&mut self, call: &'n ast::Call, at: usize) -> Result<Arguments<'n>> {
        if call.args.len() > MAX_ARGUMENTS {
            return Err(
                error!(TOO_MANY_ARGUMENTS, "cannot pass more than {MAX_ARGUMENTS} arguments to a function").at(at)
            );
        }
        let mut arguments = Arguments { variadic: call.variadic, ..Arguments::default() };
        for argument in &call.args {
            arguments.values.push(self.expr(&argument.value)?);
            match &argument.name {
                Some(name) if arguments.names.contains(&name.name.as_str()) => {
                    return Err(error!(SYNTAX_ERROR, "argument name \"{}\" used more than once", name.name).at(name.at));
                }
                Some(name) => arguments.names.push(&name.name),
                None if arguments.names.is_empty() => {}
                None => {
                    return Err(error!(SYNTAX_ERROR, "positional argument cannot follow named argument")
                        .at(argument.value.start()));
                }
            }
        }
        Ok(arguments)
    }

    /// The functions of this name, in the order of the search path.
    fn candidates(&self, name: &ast::QualifiedName) -> Result<Vec<Candidate>> {
        let schemas = match check_qualifiers(self.resolver, &self.catalog, name)? {
            Some(schema) => vec![schema],
            None => self.resolver.search_path().function_schemas(&self.catalog),
        };
        let home = if name.name.starts_with("_pg_") { oid::INFORMATION_SCHEMA } else { oid::PG_CATALOG };
        let mut candidates = Vec::new();
        for schema in schemas {
            if schema == home {
                let public = registry().functions(&name.name).iter().filter(|function| !function.is_internal);
                candidates.extend(public.copied().map(Candidate::Builtin));
            }
            let functions = self.catalog.functions_named(schema, &name.name);
            candidates
                .extend(functions.map(|function| Candidate::User(function.clone(), Box::new(signature(function)))));
        }
        Ok(candidates)
    }

    fn fit(&mut self, candidate: Candidate, resolved: Resolved, arguments: Arguments) -> Result<Chosen> {
        let signature = candidate.signature();
        let mut slots: Vec<Vec<Expr>> = vec![Vec::new(); signature.parameters.len()];
        for ((value, ty), position) in arguments.values.into_iter().zip(resolved.types).zip(resolved.positions) {
            slots[position].push(self.coerce(value, ty)?);
        }
        if arguments.variadic
            && signature.variadic
            && signature.parameters.last().is_some_and(|last| last.ty == Type::ANY)
            && let Some(array) = slots.iter().flatten().last().filter(|last| !last.ty.is_array())
        {
            return Err(error!(DATATYPE_MISMATCH, "VARIADIC argument must be an array").near(array.at));
        }
        if let Some((ty, last)) = resolved.pack.zip(slots.last_mut()).filter(|(_, last)| !last.is_empty()) {
            let items = std::mem::take(last);
            last.push(self.node(ExprKind::Array { items, nested: false }, ty, Position::NONE)?);
        }
        let mut args = Vec::new();
        for (position, slot) in slots.into_iter().enumerate() {
            if slot.is_empty() {
                args.extend(self.default_argument(&candidate, position)?);
            }
            args.extend(slot);
        }
        Ok(Chosen { candidate, args, result: resolved.result.unmodified() })
    }

    fn default_argument(&self, candidate: &Candidate, position: usize) -> Result<Option<Expr>> {
        match candidate {
            Candidate::User(function, _) => Ok(function.inputs().nth(position).and_then(|input| input.default.clone())),
            Candidate::Builtin(function) => {
                let Parameter { ty, default: Some(text), .. } = &function.signature.parameters[position] else {
                    return Ok(None);
                };
                Ok(Some(self.leaf(ExprKind::Const(self.read_literal(Some(text), *ty)?), *ty, Position::NONE)))
            }
        }
    }

    fn scalar_call(&mut self, chosen: Chosen, syntax: Syntax, at: usize) -> Result<Expr> {
        let returns_set = chosen.candidate.signature().returns_set;
        if returns_set {
            self.level().clause.check_set_call(at)?;
            self.level_mut().set_calls.push(at);
        }
        let callee = match chosen.candidate {
            Candidate::Builtin(function) => Callee::Builtin(function),
            Candidate::User(function, _) => Callee::User(function.oid),
        };
        let call = Call { callee, args: chosen.args, collation: 0, returns_set, syntax };
        self.node(ExprKind::Call(Box::new(call)), chosen.result, Position::new(at))
    }

    fn call_error(&self, call: &ast::Call, arguments: &Arguments, failure: Unresolved) -> Error {
        let unnamed = arguments.values.len().saturating_sub(arguments.names.len());
        let labels =
            std::iter::repeat_n(String::new(), unnamed).chain(arguments.names.iter().map(|name| format!("{name} => ")));
        let types: Vec<_> =
            labels.zip(&arguments.values).map(|(label, value)| label + &self.type_name(value.ty)).collect();
        let written = format!("{}({})", call.name, types.join(", "));
        match failure {
            Unresolved::NotFound => error!(UNDEFINED_FUNCTION, "function {written} does not exist").hint(
                if call.order_by.len() > 1 && !call.within_group {
                    "No aggregate function matches the given name and argument types. Perhaps you misplaced ORDER BY; \
                     ORDER BY must appear after all regular arguments of the aggregate."
                } else {
                    "No function matches the given name and argument types. You might need to add explicit type casts."
                },
            ),
            Unresolved::Ambiguous => error!(AMBIGUOUS_FUNCTION, "function {written} is not unique")
                .hint("Could not choose a best candidate function. You might need to add explicit type casts."),
            Unresolved::Invalid(error) => error,
        }
    }

    /// The `OUT` parameters of the function that is called, with their actual types.
    pub fn output_parameters(&self, call: &Call) -> Vec<Field> {
        let signature = match call.callee {
            Callee::Builtin(function) => function.signature.clone(),
            Callee::User(oid) => match self.catalog.function(oid) {
                Some(function) => signature(function),
                None => return Vec::new(),
            },
        };
        actual_outputs(signature, &call.args.iter().map(|arg| arg.ty).collect::<Vec<_>>())
    }

    /// `CURRENT_DATE` and its kin, each a call that is printed as the keyword.
    pub(super) fn sql_value(&mut self, value: ast::SqlValue, at: usize) -> Result<Expr> {
        use ast::SqlValue::*;
        let (name, ty, precision) = match value {
            CurrentDate => ("now", Type::DATE, None),
            CurrentTime(precision) => ("now", Type::TIMETZ, precision),
            CurrentTimestamp(precision) => ("now", Type::TIMESTAMPTZ, precision),
            LocalTime(precision) => ("now", Type::TIME, precision),
            LocalTimestamp(precision) => ("now", Type::TIMESTAMP, precision),
            CurrentRole | CurrentUser | User => ("current_user", Type::NAME, None),
            SessionUser => ("session_user", Type::NAME, None),
            CurrentCatalog => ("current_database", Type::NAME, None),
            CurrentSchema => ("current_schema", Type::NAME, None),
        };
        let keyword =
            super::name::keyword(value).to_uppercase() + &precision.map(|p| format!("({p})")).unwrap_or_default();
        let function = *registry().functions(name).first().ok_or_else(|| Error::unsupported(&keyword))?;
        let mut call = |function: FunctionId, args| {
            let chosen = Chosen { candidate: Candidate::Builtin(function), args, result: function.signature.result };
            self.scalar_call(chosen, Syntax::Keyword(keyword.clone()), at)
        };
        let mut expr = call(function, Vec::new())?;
        if let Some(CastPath::Function(convert)) = resolve::cast(expr.ty, ty, CastContext::Explicit) {
            expr = call(convert, vec![expr])?;
        }
        let ty = precision.map_or(Ok(ty), |precision| ty.with_arguments(&[precision]))?;
        self.cast_or(expr, ty, CastContext::Assignment, cannot_cast)
    }
}

fn refuse_missing_builtin(call: &ast::Call) -> Result<()> {
    let name = &call.name.name;
    let known = registry().functions(name);
    if !is_system(&call.name) || !POSTGRES_FUNCTIONS.split_ascii_whitespace().any(|theirs| theirs == name) {
        Ok(())
    } else if known.is_empty() {
        Err(Error::unsupported(format_args!("function {name}")))
    } else if call.within_group && known.iter().all(|function| matches!(function.body, Body::Window)) {
        Err(Error::unsupported(format_args!("hypothetical-set aggregate {name}")))
    } else {
        Ok(())
    }
}

fn choose(candidates: &[Candidate], arguments: &Arguments) -> Result<Resolved, Unresolved> {
    let signatures: Vec<_> = candidates.iter().map(Candidate::signature).collect();
    let types: Vec<_> = arguments.values.iter().map(|value| value.ty).collect();
    resolve::function(
        &signatures,
        resolve::Call { types: &types, names: &arguments.names, variadic: arguments.variadic },
    )
}

pub(crate) fn signature(function: &Function) -> Signature {
    let parameters = function.inputs().map(|input| Parameter {
        name: input.name.clone(),
        ty: input.ty,
        default: input.default.as_ref().map(|_| String::new()),
    });
    let several = function.outputs().count() > 1;
    let columns = function.outputs().zip(1..).filter_map(|(output, number)| {
        let name = output.name.clone().or_else(|| several.then(|| format!("column{number}")))?;
        Some(Field { name, ty: output.ty })
    });
    Signature {
        parameters: parameters.collect(),
        variadic: function.inputs().any(|input| input.mode == ParameterMode::Variadic),
        result: function.returns,
        returns_set: function.returns_set,
        columns: columns.collect(),
    }
}

/// A function's `OUT` parameters, when its inputs have these types.
pub(crate) fn actual_outputs(signature: Signature, types: &[Type]) -> Vec<Field> {
    let call = resolve::Call { types, names: &[], variadic: signature.variadic };
    let actual = resolve::function(&[&signature], call).map(|resolved| resolved.columns).unwrap_or_default();
    let mut columns = signature.columns;
    columns.iter_mut().zip(actual).for_each(|(column, ty)| column.ty = ty);
    columns
}

/// Refuses what only an aggregate's or a window function's call may have.
fn check_plain_call(call: &ast::Call, at: usize) -> Result<()> {
    let name = &call.name;
    let (what, kinds) = match call {
        ast::Call { star: true, .. } => (&*format!("{name}(*)"), "an aggregate function"),
        ast::Call { distinct: true, .. } => ("DISTINCT", "an aggregate function"),
        ast::Call { within_group: true, .. } => ("WITHIN GROUP", "an aggregate function"),
        ast::Call { order_by, .. } if !order_by.is_empty() => ("ORDER BY", "an aggregate function"),
        ast::Call { filter: Some(_), .. } => ("FILTER", "an aggregate function"),
        ast::Call { over: Some(_), .. } => ("OVER", "a window function nor an aggregate function"),
        _ => return Ok(()),
    };
    Err(error!(WRONG_OBJECT_TYPE, "{what} specified, but {name} is not {kinds}").at(at))
}
