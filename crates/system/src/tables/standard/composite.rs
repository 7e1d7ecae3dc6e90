//! Composite types, which the standard calls user-defined, and their attributes.

use super::types::{Facets, collation_name};
use super::*;

fn composites<'a>(scan: &Scan<'a>) -> impl Iterator<Item = &'a Arc<Relation>> {
    scan.catalog.all::<Relation>().filter(|relation| matches!(relation.kind, RelationKind::Composite))
}

relation! {
    USER_DEFINED_TYPES = 13583 "user_defined_types", |s| for r in composites(s);
    user_defined_type_catalog name = s.database();
    user_defined_type_schema name = s.schema(r.schema);
    user_defined_type_name name = &*r.name;
    user_defined_type_category varchar = "STRUCTURED";
    is_instantiable varchar = "YES";
    is_final varchar;
    ordering_form varchar;
    ordering_category varchar;
    ordering_routine_catalog name;
    ordering_routine_schema name;
    ordering_routine_name name;
    reference_type varchar;
    data_type varchar;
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
    source_dtd_identifier name;
    ref_dtd_identifier name;
}

relation! {
    ATTRIBUTES = 13366 "attributes", |s| for (r, position, c, base) in composites(s)
        .flat_map(|r| r.live_columns().map(move |(position, c)| (r, position, c, Facets::under(s, c.ty))));
    udt_catalog name = s.database();
    udt_schema name = s.schema(r.schema);
    udt_name name = &*r.name;
    attribute_name name = &*c.name;
    ordinal_position int4 = column_number(position);
    attribute_default varchar;
    is_nullable varchar = yes_or_no(!s.refuses_null(c.ty));
    data_type varchar = Facets(c.ty).data_type(s);
    character_maximum_length int4 = base.character_length();
    character_octet_length int4 = base.octet_length();
    character_set_catalog name;
    character_set_schema name;
    character_set_name name;
    collation_catalog name = collation_name(c.collation).map(|_| s.database());
    collation_schema name = collation_name(c.collation).map(|_| "pg_catalog");
    collation_name name = collation_name(c.collation);
    numeric_precision int4 = base.precision();
    numeric_precision_radix int4 = base.radix();
    numeric_scale int4 = base.scale();
    datetime_precision int4 = base.datetime_precision();
    interval_type varchar = base.interval_fields(s);
    interval_precision int4;
    attribute_udt_catalog name = s.database();
    attribute_udt_schema name = Facets(c.ty).schema(s);
    attribute_udt_name name = Facets(c.ty).name(s);
    scope_catalog name;
    scope_schema name;
    scope_name name;
    maximum_cardinality int4;
    dtd_identifier name = column_number(position).to_string();
    is_derived_reference_attribute varchar = "NO";
}
