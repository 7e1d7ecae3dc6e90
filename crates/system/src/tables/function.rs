//! Functions, operators and languages.

use spatedb_catalog::{FunctionBody, Parallel, ParameterMode};
use spatedb_types::{Volatility, registry};

use super::*;
use crate::node_tree::NodeTree;
use crate::routine::{Parameter, Routine};

pub(super) const ALL: &[SystemRelation] = &[PG_PROC, PG_OPERATOR, PG_LANGUAGE];

const INTERNAL: Oid = 12;
const SQL: Oid = 14;

fn routines<'a>(scan: &Scan<'a>) -> impl Iterator<Item = (Routine<'a>, Vec<Parameter<'a>>)> {
    let routines: Vec<_> = match scan.wanted_oid("oid") {
        Some(oid) => Routine::find(scan.catalog, oid).into_iter().collect(),
        None => Routine::all(scan.catalog).collect(),
    };
    routines.into_iter().map(|routine| (routine, routine.parameters()))
}

fn volatility(routine: Routine) -> &'static str {
    let volatility = match routine {
        Routine::Support(_) => Volatility::Stable,
        Routine::BuiltIn(function) => function.volatility,
        Routine::User(function) => function.volatility,
    };
    match volatility {
        Volatility::Immutable => "i",
        Volatility::Stable => "s",
        Volatility::Volatile => "v",
    }
}

fn mode(parameter: &Parameter) -> Value {
    Value::char(match parameter.mode {
        ParameterMode::In => b'i',
        ParameterMode::Out => b'o',
        ParameterMode::InOut => b'b',
        ParameterMode::Variadic => b'v',
        ParameterMode::Table => b't',
    })
}

/// An array with an item for each parameter, or NULL if they are all plain inputs.
fn unless_all_inputs(parameters: &[Parameter], item: fn(&Parameter) -> Value) -> Option<Value> {
    parameters
        .iter()
        .any(|parameter| parameter.mode != ParameterMode::In)
        .then(|| Value::array(parameters.iter().map(item)))
}

relation! {
    PG_PROC = 1255 "pg_proc", |s| for (r, parameters) in routines(s);
    oid oid = r.oid();
    proname name = r.name();
    pronamespace oid = r.schema();
    proowner oid = r.user().map_or(oid::SUPERUSER, |function| function.owner);
    prolang oid = if r.user().is_some() { SQL } else { INTERNAL };
    procost float4 = r.user().map_or(1.0, |function| function.cost);
    prorows float4 = if r.result().1 { r.user().map_or(1000.0, |function| function.rows) } else { 0.0 };
    provariadic oid = parameters.iter().find(|p| p.mode == ParameterMode::Variadic)
        .map_or(0, |p| p.ty.element().unwrap_or(p.ty).oid());
    prosupport regproc = 0;
    prokind char = r.kind();
    prosecdef bool = r.user().is_some_and(|function| function.security_definer);
    proleakproof bool = r.user().is_some_and(|function| function.leakproof);
    proisstrict bool = match r {
        Routine::Support(_) => true,
        Routine::BuiltIn(function) => function.strict,
        Routine::User(function) => function.strict,
    };
    proretset bool = r.result().1;
    provolatile char = volatility(r);
    proparallel char = match r.user().map_or(Parallel::Safe, |function| function.parallel) {
        Parallel::Safe => "s",
        Parallel::Restricted => "r",
        Parallel::Unsafe => "u",
    };
    pronargs int2 = count(r.input_types().len());
    pronargdefaults int2 = count(parameters.iter().filter(|p| p.has_default).count());
    prorettype oid = r.result().0.oid();
    proargtypes oidvector = vector(r.input_types().into_iter().map(Type::oid));
    proallargtypes _oid = unless_all_inputs(&parameters, |p| p.ty.oid().into());
    proargmodes _char = unless_all_inputs(&parameters, mode);
    proargnames _text = parameters.iter().any(|p| p.name.is_some())
        .then(|| Value::array(parameters.iter().map(|p| p.name.unwrap_or(""))));
    proargdefaults pg_node_tree = parameters.iter().any(|p| p.has_default).then_some(NodeTree::ParameterDefaults(r.oid()));
    protrftypes _oid;
    prosrc text = match r.user().map(|function| &function.body) {
        Some(FunctionBody::Text(text)) => text,
        Some(FunctionBody::Bound { .. }) => "",
        None => r.name(),
    };
    probin text;
    prosqlbody pg_node_tree = r.user().filter(|function| matches!(function.body, FunctionBody::Bound { .. }))
        .map(|function| NodeTree::Statements(function.oid));
    proconfig _text = r.user().filter(|function| !function.settings.is_empty())
        .map(|function| Value::array(function.settings.iter().map(|(name, value)| format!("{name}={value}"))));
    proacl _aclitem = r.user().and_then(|function| s.stored_acl(function.oid));
}

relation! {
    PG_OPERATOR = 2617 "pg_operator", |_s| for (function, symbol, operands) in
        registry().all().iter().filter_map(|f| Some((f, f.operator?, &f.signature.parameters)));
    oid oid = function.oid;
    oprname name = symbol;
    oprnamespace oid = oid::PG_CATALOG;
    oprowner oid = oid::SUPERUSER;
    oprkind char = if operands.len() == 1 { "l" } else { "b" };
    oprcanmerge bool = symbol == "=" && function.comparison.is_some();
    oprcanhash bool = symbol == "=" && function.comparison.is_some();
    oprleft oid = operands.iter().rev().nth(1).map_or(0, |operand| operand.ty.oid());
    oprright oid = operands.last().map_or(0, |operand| operand.ty.oid());
    oprresult oid = function.signature.result.oid();
    oprcom oid = 0;
    oprnegate oid = 0;
    oprcode regproc = function.oid;
    oprrest regproc = 0;
    oprjoin regproc = 0;
}

relation! {
    PG_LANGUAGE = 2612 "pg_language", |_s| for (oid, name) in [(INTERNAL, "internal"), (SQL, "sql")];
    oid oid = oid;
    lanname name = name;
    lanowner oid = oid::SUPERUSER;
    lanispl bool = false;
    lanpltrusted bool = oid == SQL;
    lanplcallfoid oid = 0;
    laninline oid = 0;
    lanvalidator oid = 0;
    lanacl _aclitem;
}
