//! Constraints.

use spatedb_catalog::{Constraint, ConstraintKind, ForeignKey};

use super::*;
use crate::print::{Style, action_words, expressions};

fn table_constraints<'a>(scan: &Scan<'a>) -> impl Iterator<Item = (&'a Relation, &'a Constraint)> {
    let catalog = scan.catalog;
    scan.tables().flat_map(|table| catalog.constraints(table.oid).map(move |constraint| (table, &**constraint)))
}

pub(super) fn column_name(table: &Relation, position: u16) -> Option<&str> {
    table.columns.get(usize::from(position)).map(|column| column.name.as_str())
}

relation! {
    TABLE_CONSTRAINTS = 13531 "table_constraints", |s| for (table, c) in table_constraints(s);
    constraint_catalog name = s.database();
    constraint_schema name = s.schema(table.schema);
    constraint_name name = &*c.name;
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    constraint_type varchar = match c.kind {
        ConstraintKind::NotNull | ConstraintKind::Check(_) => "CHECK",
        ConstraintKind::PrimaryKey { .. } => "PRIMARY KEY",
        ConstraintKind::Unique { .. } => "UNIQUE",
        ConstraintKind::ForeignKey(_) => "FOREIGN KEY",
    };
    is_deferrable varchar = yes_or_no(c.deferrable);
    initially_deferred varchar = yes_or_no(c.initially_deferred);
    enforced varchar = "YES";
    nulls_distinct varchar = c.own_index().filter(|_| matches!(c.kind, ConstraintKind::Unique { .. }))
        .and_then(|index| s.catalog.relation(index)?.index()).map(|index| yes_or_no(!index.nulls_not_distinct));
}

/// Where the column that a foreign key's column number `nth` refers to is in the referenced key.
fn position_in_key(scope: &Scope, key: &ForeignKey, nth: usize) -> Option<i64> {
    let keys = &scope.catalog.relation(key.index)?.index()?.keys;
    keys.iter().position(|indexed| indexed.column() == key.referenced_columns.get(nth).copied()).map(|at| count(at + 1))
}

relation! {
    KEY_COLUMN_USAGE = 13449 "key_column_usage", |s| for (table, c, (nth, &position)) in table_constraints(s)
        .filter(|(_, c)| c.own_index().is_some() || c.foreign_key().is_some())
        .flat_map(|(table, c)| c.columns.iter().enumerate().map(move |column| (table, c, column)));
    constraint_catalog name = s.database();
    constraint_schema name = s.schema(table.schema);
    constraint_name name = &*c.name;
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    column_name name = column_name(table, position);
    ordinal_position int4 = count(nth + 1);
    position_in_unique_constraint int4 = c.foreign_key().and_then(|key| position_in_key(s, key, nth));
}

/// The columns that each constraint is about, which for a foreign key are those that it refers to.
fn used_columns<'a>(scan: &Scan<'a>) -> impl Iterator<Item = (&'a Arc<Constraint>, &'a Arc<Relation>, u16)> {
    let catalog = scan.catalog;
    catalog.all::<Constraint>().flat_map(move |constraint| {
        let own = (constraint.parent, &constraint.columns);
        let (table, columns) =
            constraint.foreign_key().map_or(own, |key| (key.referenced_table, &key.referenced_columns));
        columns.iter().filter_map(move |&position| Some((constraint, catalog.relation(table)?, position)))
    })
}

pub(super) fn schema_of<'a>(scan: &Scan<'a>, constraint: &Constraint) -> Option<&'a str> {
    scan.catalog.schema_of(constraint.oid).map(|schema| scan.schema(schema))
}

relation! {
    CONSTRAINT_COLUMN_USAGE = 13421 "constraint_column_usage", |s| for (c, table, position) in used_columns(s);
    table_catalog name = s.database();
    table_schema name = s.schema(table.schema);
    table_name name = &*table.name;
    column_name name = column_name(table, position);
    constraint_catalog name = s.database();
    constraint_schema name = schema_of(s, c);
    constraint_name name = &*c.name;
}

fn referenced_constraint<'a>(scope: &Scope<'a>, key: &ForeignKey) -> Option<&'a Arc<Constraint>> {
    scope.catalog.get(scope.catalog.relation(key.index)?.index()?.constraint?)
}

relation! {
    REFERENTIAL_CONSTRAINTS = 13459 "referential_constraints", |s| for (c, key) in s.catalog.all::<Constraint>()
        .filter_map(|c| Some((c, c.foreign_key()?)));
    constraint_catalog name = s.database();
    constraint_schema name = schema_of(s, c);
    constraint_name name = &*c.name;
    unique_constraint_catalog name = referenced_constraint(s, key).map(|_| s.database());
    unique_constraint_schema name = referenced_constraint(s, key).and_then(|unique| schema_of(s, unique));
    unique_constraint_name name = referenced_constraint(s, key).map(|unique| unique.name.as_str());
    match_option varchar = if key.match_full { "FULL" } else { "NONE" };
    update_rule varchar = action_words(key.on_update);
    delete_rule varchar = action_words(key.on_delete);
}

fn check_clause(scope: &Scope, constraint: &Constraint) -> Result<String> {
    let table = scope.catalog.relation(constraint.parent).map(Arc::as_ref);
    if let ConstraintKind::Check(check) = &constraint.kind {
        return expressions(*scope, Style::Plain, table, [check]);
    }
    let column = table.and_then(|table| column_name(table, *constraint.columns.first()?));
    Ok(format!("{} IS NOT NULL", column.unwrap_or("VALUE")))
}

relation! {
    CHECK_CONSTRAINTS = 13381 "check_constraints", |s| for c in s.catalog.all::<Constraint>()
        .filter(|c| matches!(c.kind, ConstraintKind::Check(_) | ConstraintKind::NotNull));
    constraint_catalog name = s.database();
    constraint_schema name = schema_of(s, c);
    constraint_name name = &*c.name;
    check_clause varchar = check_clause(s, c)?;
}
