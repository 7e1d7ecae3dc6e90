//! Schemas, tables, views, columns and sequences.

use spatedb_catalog::{AclKind, Persistence, Schema, SequenceOptions};
use spatedb_query::{Body, Distinct, ExprKind, FromItem, Select, SourceKind};

use super::types::{Facets, collation_name};
use super::*;
use crate::print::{Style, expressions};

relation! {
    CATALOG_NAME = 13348 "information_schema_catalog_name", |s| for name in [s.database()];
    catalog_name name = name;
}

relation! {
    CHARACTER_SETS = 13371 "character_sets", |s| for encoding in ["UTF8"];
    character_set_catalog name;
    character_set_schema name;
    character_set_name name = encoding;
    character_repertoire name = "UCS";
    form_of_use name = encoding;
    default_collate_catalog name = s.database();
    default_collate_schema name = "pg_catalog";
    default_collate_name name = "C";
}

relation! {
    SCHEMATA = 13502 "schemata", |s| for schema in s.catalog.all::<Schema>().filter(|schema| s.concerns(schema.oid));
    catalog_name name = s.database();
    schema_name name = &*schema.name;
    schema_owner name = s.role_name(schema.owner);
    default_character_set_catalog name;
    default_character_set_schema name;
    default_character_set_name name;
    sql_path varchar;
}

/// A view's query and the relation that it reads, if each of its rows stands for one row of that relation.
fn simple_view<'a>(scope: &Scope<'a>, relation: &'a Relation) -> Option<(&'a Select, &'a Relation)> {
    let query = &relation.view()?.query;
    let Body::Select(select) = &query.body else { return None };
    let [FromItem::Source(source)] = select.from.as_slice() else { return None };
    let SourceKind::Relation(base) = source.kind else { return None };
    let returns_set = |expr: &spatedb_query::Expr| matches!(&expr.kind, ExprKind::Call(call) if call.returns_set);
    let simple = query.ctes.is_empty()
        && query.limit.is_none()
        && query.offset.is_none()
        && select.grouping.is_none()
        && select.windowing.is_none()
        && select.distinct == Distinct::No
        && !select.outputs.iter().any(|output| output.any_expr(returns_set));
    Some((&**select, &**scope.catalog.relation(base)?)).filter(|_| simple)
}

fn is_writable<'a>(scope: &Scope<'a>, mut relation: &'a Relation, mut position: u16) -> bool {
    while let Some((select, base)) = simple_view(scope, relation) {
        let Some(ExprKind::Column(column)) = select.outputs.get(usize::from(position)).map(|output| &output.kind)
        else {
            return false;
        };
        (relation, position) = (base, column.index);
    }
    relation.table().is_some()
}

fn is_insertable<'a>(scope: &Scope<'a>, relation: &'a Relation) -> bool {
    relation.table().is_some() || relation.live_columns().any(|(position, _)| is_writable(scope, relation, position))
}

relation! {
    TABLES = 13545 "tables", |s| for r in s.tables();
    table_catalog name = s.database();
    table_schema name = s.schema(r.schema);
    table_name name = &*r.name;
    table_type varchar = match class::relation_kind(r) {
        _ if r.persistence == Persistence::Temporary => "LOCAL TEMPORARY",
        "r" => "BASE TABLE",
        _ => "VIEW",
    };
    self_referencing_column_name name;
    reference_generation varchar;
    user_defined_type_catalog name;
    user_defined_type_schema name;
    user_defined_type_name name;
    is_insertable_into varchar = yes_or_no(is_insertable(s, r));
    is_typed varchar = "NO";
    commit_action varchar;
}

fn expression(scope: &Scope, table: &Relation, expr: Option<&spatedb_query::Expr>) -> Result<Option<String>> {
    expr.map(|expr| expressions(*scope, Style::Plain, Some(table), [expr])).transpose()
}

fn identity(scope: &Scope, column: &Column) -> Option<SequenceOptions> {
    Some(scope.catalog.relation(column.identity?.sequence)?.sequence()?.options)
}

relation! {
    COLUMNS = 13416 "columns", |s| for (r, position, c, base) in s.tables()
        .flat_map(|r| r.live_columns().map(move |(position, c)| (r, position, c, Facets::under(s, c.ty))))
        .filter(|&(r, _, c, _)| s.owns(r.oid) || s.catalog.permits(s.current_role, r.oid, AclKind::Column.all())
            || !s.catalog.column_grants(s.current_role, c).0.is_empty());
    table_catalog name = s.database();
    table_schema name = s.schema(r.schema);
    table_name name = &*r.name;
    column_name name = &*c.name;
    ordinal_position int4 = column_number(position);
    column_default varchar = expression(s, r, c.default_expr())?;
    is_nullable varchar = yes_or_no(!c.not_null && !s.refuses_null(c.ty));
    data_type varchar = base.data_type(s);
    character_maximum_length int4 = base.character_length();
    character_octet_length int4 = base.octet_length();
    numeric_precision int4 = base.precision();
    numeric_precision_radix int4 = base.radix();
    numeric_scale int4 = base.scale();
    datetime_precision int4 = base.datetime_precision();
    interval_type varchar = base.interval_fields(s);
    interval_precision int4;
    character_set_catalog name;
    character_set_schema name;
    character_set_name name;
    collation_catalog name = collation_name(c.collation).map(|_| s.database());
    collation_schema name = collation_name(c.collation).map(|_| "pg_catalog");
    collation_name name = collation_name(c.collation);
    domain_catalog name = c.ty.is_domain().then(|| s.database());
    domain_schema name = c.ty.is_domain().then(|| Facets(c.ty).schema(s));
    domain_name name = c.ty.is_domain().then(|| Facets(c.ty).name(s));
    udt_catalog name = s.database();
    udt_schema name = base.schema(s);
    udt_name name = base.name(s);
    scope_catalog name;
    scope_schema name;
    scope_name name;
    maximum_cardinality int4;
    dtd_identifier name = column_number(position).to_string();
    is_self_referencing varchar = "NO";
    is_identity varchar = yes_or_no(c.identity.is_some());
    identity_generation varchar = c.identity.map(|identity| if identity.always { "ALWAYS" } else { "BY DEFAULT" });
    identity_start varchar = identity(s, c).map(|options| options.start.to_string());
    identity_increment varchar = identity(s, c).map(|options| options.increment.to_string());
    identity_maximum varchar = identity(s, c).map(|options| options.max.to_string());
    identity_minimum varchar = identity(s, c).map(|options| options.min.to_string());
    identity_cycle varchar = yes_or_no(identity(s, c).is_some_and(|options| options.cycle));
    is_generated varchar = if c.generated_expr().is_some() { "ALWAYS" } else { "NEVER" };
    generation_expression varchar = expression(s, r, c.generated_expr())?;
    is_updatable varchar = yes_or_no(is_writable(s, r, position));
}

relation! {
    VIEWS = 13603 "views", |s| for r in s.tables().filter(|r| class::relation_kind(r) == "v");
    table_catalog name = s.database();
    table_schema name = s.schema(r.schema);
    table_name name = &*r.name;
    view_definition varchar = views::view_text(s, r)?.filter(|_| s.owns(r.oid));
    check_option varchar = r.option("check_option").unwrap_or("none").to_ascii_uppercase();
    is_updatable varchar = yes_or_no(is_insertable(s, r));
    is_insertable_into varchar = yes_or_no(is_insertable(s, r));
    is_trigger_updatable varchar = "NO";
    is_trigger_deletable varchar = "NO";
    is_trigger_insertable_into varchar = "NO";
}

fn views_of<'a>(scope: &Scope<'a>, table: &Relation) -> impl Iterator<Item = &'a Arc<Relation>> + use<'a> {
    scope.catalog.dependents(table.oid).filter_map(Relation::from_object).filter(|relation| relation.view().is_some())
}

relation! {
    VIEW_TABLE_USAGE = 13598 "view_table_usage", |s| for (table, view) in s.tables()
        .flat_map(|table| views_of(s, table).map(move |view| (table, view)));
    view_catalog name = s.database();
    view_schema name = s.schema(view.schema);
    view_name name = &*view.name;
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
}

relation! {
    SEQUENCES = 13506 "sequences", |s| for (r, options) in s.relations_by_name("sequence_name").into_iter()
        .filter(|r| s.concerns(r.oid))
        .filter_map(|r| Some((r, r.sequence().filter(|sequence| !sequence.identity)?.options)));
    sequence_catalog name = s.database();
    sequence_schema name = s.schema(r.schema);
    sequence_name name = &*r.name;
    data_type varchar = s.type_name(options.ty);
    numeric_precision int4 = Facets(options.ty).precision();
    numeric_precision_radix int4 = 2;
    numeric_scale int4 = 0;
    start_value varchar = options.start.to_string();
    minimum_value varchar = options.min.to_string();
    maximum_value varchar = options.max.to_string();
    increment varchar = options.increment.to_string();
    cycle_option varchar = yes_or_no(options.cycle);
}
