//! The functions that print definitions, and the others that `pg_dump` and `psql` describe objects with.

use spatedb_catalog::{Constraint, Privileges, Relation};
use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Args, Builder, Rows, Type, Value};

use super::{records, scope};
use crate::node_tree::NodeTree;
use crate::print::{self, Arguments, Style};
use crate::routine::Routine;
use crate::scope::Scope;

pub(super) fn declare(b: &mut Builder) {
    for pretty in ["", ", bool"] {
        b.function(&format!("pg_get_expr(pg_node_tree, oid{pretty}) -> text"), |a| match NodeTree::parse(a.text(0)) {
            Some(tree) => tree.print(scope(a)?, style(a)).map(Value::from),
            None => Ok(Value::Null),
        })
        .stable();
        b.function(&format!("pg_get_constraintdef(oid{pretty}) -> text"), |a| {
            let scope = scope(a)?;
            let constraint = scope.catalog.get::<Constraint>(a.oid(0));
            text(constraint.map(|constraint| print::constraint_definition(scope, style(a), constraint)))
        })
        .stable();
        b.function(&format!("pg_get_viewdef(oid{pretty}) -> text"), view_definition).stable();
        b.function(&format!("pg_get_viewdef(text{pretty}) -> text"), view_definition).stable();
        b.function(&format!("pg_get_ruledef(oid{pretty}) -> text"), |a| {
            let scope = scope(a)?;
            let mut views = scope.catalog.all::<Relation>().filter_map(|relation| Some((relation, relation.view()?)));
            let found = views.find(|(_, view)| view.rule == a.oid(0));
            text(found.map(|(relation, view)| print::rule_definition(scope, style(a), relation, view)))
        })
        .stable();
    }
    b.function("pg_get_viewdef(oid, int4) -> text", view_definition).stable();
    b.function("pg_get_indexdef(oid) -> text", index_definition).stable();
    b.function("pg_get_indexdef(oid, int4, bool) -> text", index_definition).stable();
    declare_for_functions(b);
    declare_for_absent_features(b);

    b.function("pg_get_sequence_data(sequence_oid regclass) -> (last_value int8, is_called bool)", |a| {
        let Scope { catalog, current_role, .. } = scope(a)?;
        let relation =
            catalog.relation(a.oid(0)).filter(|it| catalog.permits(current_role, it.oid, Privileges::SELECT));
        let sequence = relation.and_then(|relation| relation.sequence());
        let position = sequence.map(|sequence| sequence.counter.position());
        let values = vec![position.map(|p| p.last_value).into(), position.map(|p| p.is_called).into()];
        records(&["last_value", "is_called"], &[Type::INT8, Type::BOOL], vec![values]).next().unwrap_or(Ok(Value::Null))
    })
    .volatile();
    b.function("pg_sequence_last_value(regclass) -> int8", |a| {
        let Scope { catalog, current_role, .. } = scope(a)?;
        let Some(relation) = catalog.relation(a.oid(0)) else { return Ok(Value::Null) };
        let not_one = || Error::new(SqlState::WRONG_OBJECT_TYPE, format!("\"{}\" is not a sequence", relation.name));
        let position = relation.sequence().ok_or_else(not_one)?.counter.position();
        let may_read = catalog.permits(current_role, relation.oid, Privileges::SELECT | Privileges::USAGE);
        Ok((may_read && position.is_called).then_some(position.last_value).into())
    })
    .volatile();
    b.set_function("pg_options_to_table(options_array text[]) -> setof (option_name text, option_value text)", |a| {
        let options =
            a.array(0).elements().iter().filter_map(Value::as_str).map(|option| match option.split_once('=') {
                Some((name, value)) => vec![name.into(), value.into()],
                None => vec![option.into(), Value::Null],
            });
        Ok(records(&["option_name", "option_value"], &[Type::TEXT; 2], options.collect()))
    })
    .stable();
    b.set_function("_pg_expandarray(anyarray) -> setof (x anyelement, n int4)", |a| {
        let rows =
            a.array(0).elements().iter().zip(1i32..).map(|(element, number)| vec![element.clone(), number.into()]);
        Ok(records(&["x", "n"], &[a.types[0].element().unwrap_or(Type::TEXT), Type::INT4], rows.collect()))
    });
    b.function("pg_tablespace_location(oid) -> text", |_| Ok(Value::text(""))).stable();
    b.function("pg_relation_filenode(regclass) -> oid", |a| {
        Ok(scope(a)?.catalog.relation(a.oid(0)).and_then(|relation| relation.storage_id()).map(|id| id.0 as u32).into())
    })
    .stable();
}

fn declare_for_functions(b: &mut Builder) {
    b.function("pg_get_function_arguments(oid) -> text", |a| {
        describe(a, |scope, routine| print::function_arguments(scope, routine, Arguments::WithDefaults))
    })
    .stable();
    b.function("pg_get_function_identity_arguments(oid) -> text", |a| {
        describe(a, |scope, routine| print::function_arguments(scope, routine, Arguments::Identity))
    })
    .stable();
    b.function("pg_get_function_result(oid) -> text", |a| describe(a, print::function_result)).stable();
    b.function("pg_get_functiondef(oid) -> text", |a| {
        describe(a, |scope, routine| {
            let function = routine.user().ok_or_else(|| Error::unsupported("printing a built-in function"))?;
            print::function_definition(scope, function)
        })
    })
    .stable();
    b.function("pg_get_function_sqlbody(oid) -> text", |a| {
        let scope = scope(a)?;
        text(scope.catalog.function(a.oid(0)).and_then(|function| print::function_body(scope, function).transpose()))
    })
    .stable();
}

/// No OID names a trigger, a statistics object or a partition, and these answer as they would for any such OID.
fn declare_for_absent_features(b: &mut Builder) {
    for declaration in [
        "pg_get_triggerdef(oid) -> text",
        "pg_get_triggerdef(oid, bool) -> text",
        "pg_get_statisticsobjdef(oid) -> text",
        "pg_get_statisticsobjdef_columns(oid) -> text",
        "pg_get_partkeydef(oid) -> text",
        "pg_get_partition_constraintdef(oid) -> text",
        "pg_partition_root(regclass) -> regclass",
    ] {
        b.function(declaration, |_| Ok(Value::Null)).stable();
    }
    let nothing = |_: &Args| -> Result<Rows> { Ok(Box::new(std::iter::empty())) };
    b.set_function("pg_partition_ancestors(partitionid regclass) -> setof (relid regclass)", nothing).volatile();
    b.set_function(
        "pg_partition_tree(rootrelid regclass) -> setof (relid regclass, parentrelid regclass, isleaf bool, level int4)",
        nothing,
    )
    .volatile();
    b.set_function("pg_available_extensions() -> setof (name name, default_version text, comment text)", nothing)
        .stable();
    b.function("pg_relation_is_publishable(regclass) -> bool", |a| {
        Ok(scope(a)?.catalog.relation(a.oid(0)).map(|_| false).into())
    })
    .stable();
}

/// The style that a last argument called `pretty` asks for.
fn style(args: &Args) -> Style {
    if matches!(args.last(), Some(Value::Bool(true))) { Style::Pretty } else { Style::Plain }
}

fn text(printed: Option<Result<String>>) -> Result<Value> {
    printed.transpose().map(Value::from)
}

fn describe(args: &Args, print: fn(Scope, Routine) -> Result<String>) -> Result<Value> {
    let scope = scope(args)?;
    text(Routine::find(scope.catalog, args.oid(0)).map(|routine| print(scope, routine)))
}

fn view_definition(args: &Args) -> Result<Value> {
    let scope = scope(args)?;
    let relation = match args[0].as_str() {
        Some(name) => Some(scope.find_relation(name)?),
        None => scope.catalog.relation(args.oid(0)).map(|relation| &**relation),
    };
    // A column to wrap at implies the pretty style.
    let style = if matches!(args.get(1), Some(Value::Int(_))) { Style::Pretty } else { style(args) };
    text(relation.and_then(|relation| Some(print::view_definition(scope, style, relation, relation.view()?))))
}

fn index_definition(args: &Args) -> Result<Value> {
    let scope = scope(args)?;
    let found = scope.catalog.relation(args.oid(0)).and_then(|relation| Some((relation, relation.index()?)));
    text(found.map(|(relation, index)| match args.get(1).and_then(Value::as_int).unwrap_or(0) {
        0 => print::index_definition(scope, style(args), relation, index),
        number => print::index_column(scope, style(args), index, usize::try_from(number - 1).unwrap_or(usize::MAX)),
    }))
}
