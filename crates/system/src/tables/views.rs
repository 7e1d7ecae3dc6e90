//! The views of `pg_catalog` that present objects by name.

use spatedb_catalog::{ColumnStatistics, Privileges, Statistics};
use spatedb_types::{Interval, Value, read_text, to_text};

use super::class::{has_triggers, relation_kind};
use super::*;
use crate::print::{Style, index_definition, view_definition};

pub(super) const ALL: &[SystemRelation] =
    &[PG_TABLES, PG_VIEWS, PG_INDEXES, PG_SEQUENCES, PG_STATS, PG_STATISTIC, PG_TIMEZONE_NAMES];

relation! {
    PG_TABLES = 12033 "pg_tables", |s| for r in s.relations_by_name("tablename").into_iter().filter(|r| relation_kind(r) == "r");
    schemaname name = s.catalog.schema_name(r.schema);
    tablename name = &*r.name;
    tableowner name = s.role_name(r.owner);
    tablespace name;
    hasindexes bool = s.catalog.indexes(r.oid).next().is_some();
    hasrules bool = false;
    hastriggers bool = has_triggers(s, r.oid);
    rowsecurity bool = false;
}

/// NULL for a built-in view, which is not defined in SQL.
pub(super) fn view_text(scope: &Scope, relation: &Relation) -> Result<Option<String>> {
    relation.view().map(|view| view_definition(*scope, Style::Plain, relation, view)).transpose()
}

relation! {
    PG_VIEWS = 12028 "pg_views", |s| for r in s.relations_by_name("viewname").into_iter().filter(|r| relation_kind(r) == "v");
    schemaname name = s.catalog.schema_name(r.schema);
    viewname name = &*r.name;
    viewowner name = s.role_name(r.owner);
    definition text = view_text(s, r)?;
}

relation! {
    PG_INDEXES = 12043 "pg_indexes", |s| for (table, (r, index)) in s.relations_by_name("tablename").into_iter()
        .flat_map(|table| s.catalog.indexes(table.oid).map(move |index| (table, index)));
    schemaname name = s.catalog.schema_name(r.schema);
    tablename name = &*table.name;
    indexname name = &*r.name;
    tablespace name;
    indexdef text = index_definition(s.scope, Style::Plain, r, index)?;
}

relation! {
    PG_SEQUENCES = 12048 "pg_sequences", |s| for (r, sequence) in s.relations_by_name("sequencename").into_iter()
        .filter_map(|r| Some((r, r.sequence()?)));
    schemaname name = s.catalog.schema_name(r.schema);
    sequencename name = &*r.name;
    sequenceowner name = s.role_name(r.owner);
    data_type regtype = sequence.options.ty.oid();
    start_value int8 = sequence.options.start;
    min_value int8 = sequence.options.min;
    max_value int8 = sequence.options.max;
    increment_by int8 = sequence.options.increment;
    cycle bool = sequence.options.cycle;
    cache_size int8 = sequence.options.cache;
    last_value int8 = Some(sequence.counter.position())
        .filter(|p| p.is_called && s.catalog.permits(s.current_role, r.oid, Privileges::SELECT | Privileges::USAGE))
        .map(|p| p.last_value);
}

fn analyzed_columns<'a>(
    scan: &Scan<'a>,
) -> impl Iterator<Item = (&'a Relation, u16, &'a Column, &'a ColumnStatistics)> {
    let catalog = scan.catalog;
    let tables =
        catalog.all::<Statistics>().filter_map(|statistics| Some((catalog.relation(statistics.table)?, statistics)));
    tables.flat_map(|(table, statistics)| {
        table
            .live_columns()
            .filter_map(|(position, column)| Some((&**table, position, column, statistics.column(position)?)))
    })
}

/// An `anyarray` does not know its elements' type, so those that cannot be shown without it become text.
fn any_array<'a>(scope: &Scope, ty: Type, values: impl Iterator<Item = &'a Value>) -> Result<Value> {
    use Kind::{Bool, Date, Float4, Float8, Int2, Int4, Int8, Numeric, Timestamp, TimestampTz};
    let element = |value: &Value| match ty.kind() {
        Bool | Int2 | Int4 | Int8 | Float8 | Numeric | Date | Timestamp | TimestampTz => Ok(value.clone()),
        Float4 => read_text(&to_text(value, ty, scope.cx)?, Type::FLOAT8, scope.cx),
        _ => to_text(value, ty, scope.cx).map(Value::from),
    };
    Ok(array_or_null(values.map(element).collect::<Result<Vec<_>>>()?))
}

relation! {
    PG_STATS = 12053 "pg_stats", |s| for (table, _, column, statistics) in analyzed_columns(s)
        .filter(|&(table, position, ..)| s.catalog.permits_columns(s.current_role, table, Privileges::SELECT, &[position]));
    schemaname name = s.catalog.schema_name(table.schema);
    tablename name = &*table.name;
    attname name = &*column.name;
    inherited bool = false;
    null_frac float4 = statistics.null_fraction;
    avg_width int4 = Some(column.ty.length()).filter(|&length| length > 0);
    n_distinct float4 = statistics.distinct;
    most_common_vals anyarray = any_array(s, column.ty, statistics.common.iter().map(|(value, _)| value))?;
    most_common_freqs _float4 = array_or_null(statistics.common.iter().map(|&(_, fraction)| fraction));
    histogram_bounds anyarray = any_array(s, column.ty, statistics.histogram.iter())?;
    correlation float4 = statistics.correlation;
    most_common_elems anyarray;
    most_common_elem_freqs _float4;
    elem_count_histogram _float4;
    range_length_histogram anyarray;
    range_empty_frac float4;
    range_bounds_histogram anyarray;
}

// The slots, whose contents `pg_stats` shows, are left NULL.
relation! {
    PG_STATISTIC = 2619 "pg_statistic", |s| for (table, position, column, statistics) in analyzed_columns(s);
    starelid oid = table.oid;
    staattnum int2 = column_number(position);
    stainherit bool = false;
    stanullfrac float4 = statistics.null_fraction;
    stawidth int4 = column.ty.length().max(0);
    stadistinct float4 = statistics.distinct;
    stakind1 int2;
    stakind2 int2;
    stakind3 int2;
    stakind4 int2;
    stakind5 int2;
    staop1 oid;
    staop2 oid;
    staop3 oid;
    staop4 oid;
    staop5 oid;
    stacoll1 oid;
    stacoll2 oid;
    stacoll3 oid;
    stacoll4 oid;
    stacoll5 oid;
    stanumbers1 _float4;
    stanumbers2 _float4;
    stanumbers3 _float4;
    stanumbers4 _float4;
    stanumbers5 _float4;
    stavalues1 _text;
    stavalues2 _text;
    stavalues3 _text;
    stavalues4 _text;
    stavalues5 _text;
}

relation! {
    PG_TIMEZONE_NAMES = 12126 "pg_timezone_names", |_s| for [name, abbreviation, offset, is_dst] in time_zones();
    name text = name;
    abbrev text = abbreviation;
    utc_offset interval = offset;
    is_dst bool = is_dst;
}

/// Each zone's name, and its abbreviation, its offset and whether it is saving daylight now.
pub(crate) fn time_zones() -> impl Iterator<Item = [Value; 4]> {
    let (zones, now) = (jiff::tz::db(), jiff::Timestamp::now());
    zones.available().filter_map(move |name| {
        let zone = zones.get(name.as_str()).ok()?;
        let info = zone.to_offset_info(now);
        let offset = Interval { micros: i64::from(info.offset().seconds()) * 1_000_000, ..Interval::default() };
        Some([name.as_str().into(), info.abbreviation().into(), offset.into(), info.dst().is_dst().into()])
    })
}
