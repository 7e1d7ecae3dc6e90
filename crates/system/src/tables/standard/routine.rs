//! Users' functions and their parameters.

use spatedb_catalog::{Function, FunctionBody, ParameterMode};
use spatedb_types::Volatility;

use super::types::Facets;
use super::*;
use crate::print::{Style, expressions};

pub(super) fn specific_name(function: &Function) -> String {
    let suffix = format!("_{}", function.oid);
    let stem = function.name.floor_char_boundary(spatedb_parser::MAX_NAME_BYTES - suffix.len());
    format!("{}{suffix}", &function.name[..stem])
}

relation! {
    ROUTINES = 13497 "routines", |s| for f in s.catalog.all::<Function>().filter(|f| s.concerns(f.oid));
    specific_catalog name = s.database();
    specific_schema name = s.schema(f.schema);
    specific_name name = specific_name(f);
    routine_catalog name = s.database();
    routine_schema name = s.schema(f.schema);
    routine_name name = &*f.name;
    routine_type varchar = "FUNCTION";
    module_catalog name;
    module_schema name;
    module_name name;
    udt_catalog name;
    udt_schema name;
    udt_name name;
    data_type varchar = Facets(f.returns).data_type(s);
    character_maximum_length int4;
    character_octet_length int4;
    character_set_catalog name;
    character_set_schema name;
    character_set_name name;
    collation_catalog name;
    collation_schema name;
    collation_name name;
    numeric_precision int4;
    numeric_precision_radix int4;
    numeric_scale int4;
    datetime_precision int4;
    interval_type varchar;
    interval_precision int4;
    type_udt_catalog name = s.database();
    type_udt_schema name = Facets(f.returns).schema(s);
    type_udt_name name = Facets(f.returns).name(s);
    scope_catalog name;
    scope_schema name;
    scope_name name;
    maximum_cardinality int4;
    dtd_identifier name = "0";
    routine_body varchar = "SQL";
    routine_definition varchar = if let FunctionBody::Text(text) = &f.body { text.as_str() } else { "" };
    external_name varchar;
    external_language varchar = "SQL";
    parameter_style varchar = "GENERAL";
    is_deterministic varchar = yes_or_no(f.volatility == Volatility::Immutable);
    sql_data_access varchar = "MODIFIES";
    is_null_call varchar = yes_or_no(f.strict);
    sql_path varchar;
    schema_level_routine varchar = "YES";
    max_dynamic_result_sets int4 = 0;
    is_user_defined_cast varchar;
    is_implicitly_invocable varchar;
    security_type varchar = if f.security_definer { "DEFINER" } else { "INVOKER" };
    to_sql_specific_catalog name;
    to_sql_specific_schema name;
    to_sql_specific_name name;
    as_locator varchar = "NO";
    created timestamptz;
    last_altered timestamptz;
    new_savepoint_level varchar;
    is_udt_dependent varchar = "NO";
    result_cast_from_data_type varchar;
    result_cast_as_locator varchar;
    result_cast_char_max_length int4;
    result_cast_char_octet_length int4;
    result_cast_char_set_catalog name;
    result_cast_char_set_schema name;
    result_cast_char_set_name name;
    result_cast_collation_catalog name;
    result_cast_collation_schema name;
    result_cast_collation_name name;
    result_cast_numeric_precision int4;
    result_cast_numeric_precision_radix int4;
    result_cast_numeric_scale int4;
    result_cast_datetime_precision int4;
    result_cast_interval_type varchar;
    result_cast_interval_precision int4;
    result_cast_type_udt_catalog name;
    result_cast_type_udt_schema name;
    result_cast_type_udt_name name;
    result_cast_scope_catalog name;
    result_cast_scope_schema name;
    result_cast_scope_name name;
    result_cast_maximum_cardinality int4;
    result_cast_dtd_identifier name;
}

relation! {
    PARAMETERS = 13454 "parameters", |s| for (f, (p, number)) in s.catalog.all::<Function>()
        .filter(|f| s.concerns(f.oid))
        .flat_map(|f| f.parameters.iter().zip(1i32..).map(move |parameter| (f, parameter)));
    specific_catalog name = s.database();
    specific_schema name = s.schema(f.schema);
    specific_name name = specific_name(f);
    ordinal_position int4 = number;
    parameter_mode varchar = match p.mode {
        ParameterMode::In | ParameterMode::Variadic => "IN",
        ParameterMode::Out | ParameterMode::Table => "OUT",
        ParameterMode::InOut => "INOUT",
    };
    is_result varchar = "NO";
    as_locator varchar = "NO";
    parameter_name name = p.name.as_deref();
    data_type varchar = Facets(p.ty).data_type(s);
    character_maximum_length int4;
    character_octet_length int4;
    character_set_catalog name;
    character_set_schema name;
    character_set_name name;
    collation_catalog name;
    collation_schema name;
    collation_name name;
    numeric_precision int4;
    numeric_precision_radix int4;
    numeric_scale int4;
    datetime_precision int4;
    interval_type varchar;
    interval_precision int4;
    udt_catalog name = s.database();
    udt_schema name = Facets(p.ty).schema(s);
    udt_name name = Facets(p.ty).name(s);
    scope_catalog name;
    scope_schema name;
    scope_name name;
    maximum_cardinality int4;
    dtd_identifier name = number.to_string();
    parameter_default varchar = p.default.as_ref().map(|expr| expressions(s.scope, Style::Plain, None, [expr])).transpose()?;
}
