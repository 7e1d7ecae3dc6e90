//! What uses what.

use spatedb_catalog::{Address, Constraint, Function, Part, UserType};

use super::constraint::{column_name, schema_of};
use super::routine::specific_name;
use super::types::Facets;
use super::*;

/// Each view, with each object or column that its query names.
fn used_by_views<'a>(scan: &Scan<'a>) -> impl Iterator<Item = (&'a Relation, Address)> {
    scan.catalog.objects().flat_map(|object| {
        let view = Relation::from_object(object).filter(|relation| relation.view().is_some());
        let of_query = view.iter().flat_map(|_| object.dependencies()).filter(|edge| edge.dependent == Part::Whole);
        of_query.filter_map(|edge| Some((&**view?, edge.referenced))).collect::<Vec<_>>()
    })
}

fn column_at<'a>(scan: &Scan<'a>, address: Address) -> Option<(&'a Arc<Relation>, u16)> {
    let Part::Column(position) = address.part else { return None };
    Some((scan.catalog.relation(address.oid)?, position))
}

relation! {
    VIEW_COLUMN_USAGE = 13588 "view_column_usage", |s| for (view, (table, position)) in used_by_views(s)
        .filter_map(|(view, used)| Some((view, column_at(s, used)?)));
    view_catalog name = s.database();
    view_schema name = s.schema(view.schema);
    view_name name = &*view.name;
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    column_name name = column_name(table, position);
}

relation! {
    VIEW_ROUTINE_USAGE = 13593 "view_routine_usage", |s| for (view, function) in used_by_views(s)
        .filter_map(|(view, used)| Some((view, s.catalog.get::<Function>(used.oid)?)));
    table_catalog name = s.database();
    table_schema name = s.schema(view.schema);
    table_name name = &*view.name;
    specific_catalog name = s.database();
    specific_schema name = s.schema(function.schema);
    specific_name name = specific_name(function);
}

fn columns<'a>(scan: &Scan<'a>) -> impl Iterator<Item = (&'a Relation, &'a Column)> {
    scan.tables().flat_map(|table| table.live_columns().map(move |(_, column)| (table, column)))
}

relation! {
    COLUMN_COLUMN_USAGE = 13396 "column_column_usage", |s| for (table, generated, position) in columns(s)
        .flat_map(|(table, column)| {
            let read = column.generated_expr().map(Address::columns_in).unwrap_or_default();
            read.into_iter().map(move |position| (table, column, position))
        });
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    column_name name = column_name(table, position);
    dependent_column name = &*generated.name;
}

relation! {
    COLUMN_DOMAIN_USAGE = 13401 "column_domain_usage", |s| for (table, c) in columns(s).filter(|(_, c)| c.ty.is_domain());
    domain_catalog name = s.database();
    domain_schema name = Facets(c.ty).schema(s);
    domain_name name = Facets(c.ty).name(s);
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    column_name name = &*c.name;
}

relation! {
    COLUMN_UDT_USAGE = 13411 "column_udt_usage", |s| for (table, c) in columns(s);
    udt_catalog name = s.database();
    udt_schema name = Facets::under(s, c.ty).schema(s);
    udt_name name = Facets::under(s, c.ty).name(s);
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    column_name name = &*c.name;
}

/// The table whose key a constraint is, or refers to.
fn keyed_table(constraint: &Constraint) -> Option<Oid> {
    constraint.foreign_key().map(|key| key.referenced_table).or(constraint.own_index().map(|_| constraint.parent))
}

relation! {
    CONSTRAINT_TABLE_USAGE = 13426 "constraint_table_usage", |s| for (c, table) in s.catalog.all::<Constraint>()
        .filter_map(|c| Some((c, s.catalog.relation(keyed_table(c)?)?)));
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    constraint_catalog name = s.database();
    constraint_schema name = schema_of(s, c);
    constraint_name name = &*c.name;
}

relation! {
    DOMAIN_CONSTRAINTS = 13431 "domain_constraints", |s| for (domain, c) in s.catalog.all::<UserType>()
        .flat_map(|domain| s.catalog.constraints(domain.oid).map(move |c| (domain, c)));
    constraint_catalog name = s.database();
    constraint_schema name = s.schema(domain.schema);
    constraint_name name = &*c.name;
    domain_catalog name = s.database();
    domain_schema name = s.schema(domain.schema);
    domain_name name = &*domain.name;
    is_deferrable varchar = "NO";
    initially_deferred varchar = "NO";
}
