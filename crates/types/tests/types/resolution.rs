//! Overloads are chosen as PostgreSQL chooses them.

use spatedb_types::resolve::{self, Call, Unresolved};
use spatedb_types::{Type, registry};

/// Resolves `name type type ...`, and describes the outcome.
fn outcome(call: &str) -> String {
    let (name, types) = call.split_once(' ').unwrap();
    let types: Vec<Type> = types.split(' ').map(|name| Type::from_name(name).unwrap()).collect();
    let functions = registry().functions(name);
    let signatures: Vec<_> = functions.iter().map(|function| &function.signature).collect();
    let resolved = match functions {
        [] => resolve::operator(name, &types),
        _ => resolve::function(&signatures, Call { types: &types, names: &[], variadic: false })
            .map(|resolved| (functions[resolved.index], resolved)),
    };
    match resolved {
        Ok((function, resolved)) => format!("{} {}", function.key, resolved.result),
        Err(Unresolved::Invalid(error)) => error.state().to_string(),
        Err(other) => format!("{other:?}"),
    }
}

#[test]
fn overloads() {
    for (call, expected) in [
        ("+ int4 unknown", "int4pl(int4,int4) integer"),
        ("+ int4 numeric", "numeric_add(numeric,numeric) numeric"),
        ("* int4 float4", "float84mul(float8,float4) double precision"),
        ("+ unknown unknown", "Ambiguous"),
        ("+ date unknown", "Ambiguous"),
        ("- timestamptz date", "timestamptz_mi(timestamptz,timestamptz) interval"),
        ("= unknown unknown", "texteq(text,text) boolean"),
        ("= varchar varchar", "texteq(text,text) boolean"),
        ("= bpchar varchar", "bpchareq(bpchar,bpchar) boolean"),
        ("= int4 int8", "int48eq(int4,int8) boolean"),
        ("= oid regclass", "oideq(oid,oid) boolean"),
        ("= oid int4", "oideq(oid,oid) boolean"),
        ("= text int4", "NotFound"),
        ("= _int4 _int8", "NotFound"),
        ("|| unknown unknown", "textcat(text,text) text"),
        ("|| unknown int4", "textanycat(text,anynonarray) text"),
        ("|| _int4 numeric", "array_append(anycompatiblearray,anycompatible) numeric[]"),
        ("|| _int4 unknown", "array_cat(anycompatiblearray,anycompatiblearray) integer[]"),
        ("round int4", "round(float8) double precision"),
        ("round int4 int4", "round(numeric,int4) numeric"),
        ("max varchar", "max(text) text"),
        ("length bpchar", "length(bpchar) integer"),
        ("generate_series int4 int8", "generate_series(int8,int8) bigint"),
        ("array_position _name name", "array_position(anycompatiblearray,anycompatible) integer"),
        ("array_agg _int4", "array_agg(anyarray) integer[]"),
        ("cardinality unknown", "42804"),
        ("make_interval int4", "make_interval(int4,int4,int4,int4,int4,int4,float8) interval"),
    ] {
        assert_eq!(outcome(call), expected, "{call}");
    }
}

#[test]
fn common_types() {
    assert_eq!(resolve::common_type(&[Type::UNKNOWN, Type::INT4, Type::NUMERIC, Type::INT8]), Ok(Type::NUMERIC));
    assert_eq!(resolve::common_type(&[Type::UNKNOWN, Type::UNKNOWN]), Ok(Type::TEXT));
    assert_eq!(resolve::common_type(&[Type::INT4, Type::UNKNOWN, Type::TEXT]), Err((Type::INT4, 2)));
}

#[test]
fn every_function_is_found_by_its_key_and_oid() {
    for &function in registry().all() {
        assert_eq!(registry().by_key(&function.key), Some(function));
        assert_eq!(registry().by_oid(function.oid), Some(function));
    }
}
