//! Names, visibility and comments.

use spatedb_catalog::{Object, Oid};
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::{Category, keywords, quote_ident};
use spatedb_query::collation;
use spatedb_types::{Args, Builder, Rows, Type, Value, registry};

use super::{records, scope};
use crate::object_oid;
use crate::routine::Routine;
use crate::tables::{class_of, comment_on, operator_classes};

pub(super) fn declare(b: &mut Builder) {
    let kinds = ["class", "type", "proc", "procedure", "oper", "operator", "namespace", "role", "collation"];
    for kind in kinds {
        b.function(&format!("to_reg{kind}(text) -> reg{kind}"), |a| {
            or_null(object_oid(a.cx, a.result.kind(), a.text(0)).map(Value::from))
        })
        .stable();
    }
    b.function("to_regtypemod(text) -> int4", |a| or_null(a.cx.parse_type(a.text(0)).map(|ty| ty.modifier().into())))
        .stable();
    b.function("format_type(oid, int4) -> text", format_type).stable().takes_nulls();
    b.function("oidvectortypes(oidvector) -> text", |a| {
        let scope = scope(a)?;
        let types = a.array(0).elements().iter().filter_map(|oid| scope.catalog.type_of(oid.as_oid()?));
        Ok(types.map(|ty| scope.type_name(ty)).collect::<Vec<_>>().join(", ").into())
    })
    .stable();
    b.function("pg_basetype(regtype) -> regtype", |a| {
        Ok(scope(a)?.catalog.type_of(a.oid(0)).map(|ty| ty.base().oid()).into())
    })
    .stable();
    b.function("quote_ident(text) -> text", |a| Ok(Value::text(&quote_ident(a.text(0)))));
    b.function("pg_get_userbyid(oid) -> name", |a| {
        Ok(scope(a)?.role_name(a.oid(0)).map_or_else(|| format!("unknown (OID={})", a.oid(0)).into(), Value::text))
    })
    .stable();
    b.function("pg_get_serial_sequence(text, text) -> text", serial_sequence).stable();
    b.set_function(
        "pg_get_keywords() -> setof (word text, catcode char, barelabel bool, catdesc text, baredesc text)",
        |_| Ok(keyword_rows()),
    )
    .stable();
    declare_visibility(b);
    declare_comments(b);
}

fn declare_visibility(b: &mut Builder) {
    b.function("pg_table_is_visible(oid) -> bool", |a| {
        let scope = scope(a)?;
        Ok(scope.catalog.relation(a.oid(0)).map(|relation| scope.path.sees_relation(scope.catalog, relation)).into())
    })
    .stable();
    b.function("pg_type_is_visible(oid) -> bool", |a| {
        let scope = scope(a)?;
        let user = scope.catalog.user_type(a.oid(0)).map(|ty| scope.sees_type(ty));
        Ok(user.or_else(|| Type::from_oid(a.oid(0)).map(|_| true)).into())
    })
    .stable();
    b.function("pg_function_is_visible(oid) -> bool", |a| {
        let scope = scope(a)?;
        let routine = Routine::find(scope.catalog, a.oid(0));
        Ok(routine.map(|routine| routine.user().is_none_or(|function| scope.sees_function(function))).into())
    })
    .stable();
    // Objects of the other kinds are all in `pg_catalog`, where nothing can hide them.
    b.function("pg_collation_is_visible(oid) -> bool", |a| Ok(collation::name(a.oid(0)).map(|_| true).into())).stable();
    b.function("pg_operator_is_visible(oid) -> bool", |a| {
        Ok(registry().by_oid(a.oid(0)).and_then(|function| function.operator).map(|_| true).into())
    })
    .stable();
    for kind in ["opclass", "opfamily"] {
        b.function(&format!("pg_{kind}_is_visible(oid) -> bool"), |a| {
            Ok(operator_classes().find(|class| class.oid == a.oid(0)).map(|_| true).into())
        })
        .stable();
    }
    for absent in ["conversion", "statistics_obj", "ts_config", "ts_dict", "ts_parser", "ts_template"] {
        b.function(&format!("pg_{absent}_is_visible(oid) -> bool"), |_| Ok(Value::Null)).stable();
    }
}

fn declare_comments(b: &mut Builder) {
    b.function("obj_description(oid) -> text", |a| description(a, None)).stable();
    for name in ["obj_description", "shobj_description"] {
        b.function(&format!("{name}(oid, name) -> text"), |a| description(a, Some(a.text(1)))).stable();
    }
    b.function("col_description(oid, int4) -> text", |a| {
        let relation = scope(a)?.catalog.relation(a.oid(0));
        let comment = relation.and_then(|relation| match usize::try_from(a.int(1)).ok()? {
            0 => relation.comment.as_deref(),
            number => relation.columns.get(number - 1)?.comment.as_deref(),
        });
        Ok(comment.into())
    })
    .stable();
}

/// Turns the errors that mean "no such object" into NULL.
fn or_null(result: Result<Value>) -> Result<Value> {
    let not_found = [
        SqlState::UNDEFINED_TABLE,
        SqlState::UNDEFINED_OBJECT,
        SqlState::UNDEFINED_FUNCTION,
        SqlState::AMBIGUOUS_FUNCTION,
        SqlState::INVALID_SCHEMA_NAME,
        SqlState::INVALID_NAME,
        SqlState::INVALID_TEXT_REPRESENTATION,
    ];
    result.or_else(|error| if not_found.contains(&error.state()) { Ok(Value::Null) } else { Err(error) })
}

fn format_type(args: &Args) -> Result<Value> {
    let Some(oid) = args[0].as_oid() else { return Ok(Value::Null) };
    let scope = scope(args)?;
    Ok(match (scope.catalog.type_of(oid), args[1].as_int()) {
        (Some(ty), Some(modifier)) => scope.full_type_name(ty.with_modifier(modifier.max(-1) as i32)).into(),
        (Some(ty), None) => scope.type_name(ty).into(),
        (None, _) => if oid == 0 { "-" } else { "???" }.into(),
    })
}

fn description(args: &Args, class: Option<&str>) -> Result<Value> {
    let catalog = scope(args)?.catalog;
    let in_class = |object: &&Object| {
        let name = |class: Oid| catalog.relation(class).map(|relation| relation.name.as_str());
        class.is_none() || class_of(object).and_then(name) == class
    };
    Ok(catalog.object(args.oid(0)).filter(in_class).and_then(comment_on).into())
}

fn serial_sequence(args: &Args) -> Result<Value> {
    let scope = scope(args)?;
    let (table, name) = (scope.find_relation(args.text(0))?, args.text(1));
    let (column, _) = table.column(name).ok_or_else(|| {
        let message = format!("column \"{name}\" of relation \"{}\" does not exist", table.name);
        Error::new(SqlState::UNDEFINED_COLUMN, message)
    })?;
    let owned =
        scope.catalog.owned_sequences(table.oid).find(|(_, sequence)| sequence.owned_by == Some((table.oid, column)));
    Ok(owned.map(|(sequence, _)| scope.qualified_name(sequence.schema, &sequence.name)).into())
}

fn keyword_rows() -> Rows {
    let rows = keywords().into_iter().map(|keyword| {
        let (code, category) = match keyword.category {
            Category::Unreserved => (b'U', "unreserved"),
            Category::ColumnName => (b'C', "unreserved (cannot be function or type name)"),
            Category::TypeOrFunction => (b'T', "reserved (can be function or type name)"),
            Category::Reserved => (b'R', "reserved"),
        };
        let label = if keyword.bare_label { "can be bare label" } else { "requires AS" };
        vec![keyword.word.into(), Value::char(code), keyword.bare_label.into(), category.into(), label.into()]
    });
    let types = [Type::TEXT, Type::CHAR, Type::BOOL, Type::TEXT, Type::TEXT];
    records(&["word", "catcode", "barelabel", "catdesc", "baredesc"], &types, rows.collect())
}
