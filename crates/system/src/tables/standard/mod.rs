//! The commonly used views of `information_schema`. Columns have the base types of the standard's domains.

mod composite;
mod constraint;
mod privileges;
mod relation;
mod routine;
mod types;
mod usage;

use spatedb_catalog::ConstraintKind;

use super::*;

pub(super) const ALL: &[SystemRelation] = &[
    relation::CATALOG_NAME,
    relation::SCHEMATA,
    relation::TABLES,
    relation::COLUMNS,
    relation::VIEWS,
    relation::VIEW_TABLE_USAGE,
    relation::SEQUENCES,
    constraint::TABLE_CONSTRAINTS,
    constraint::KEY_COLUMN_USAGE,
    constraint::CONSTRAINT_COLUMN_USAGE,
    constraint::REFERENTIAL_CONSTRAINTS,
    constraint::CHECK_CONSTRAINTS,
    usage::COLUMN_COLUMN_USAGE,
    usage::COLUMN_DOMAIN_USAGE,
    usage::COLUMN_UDT_USAGE,
    usage::CONSTRAINT_TABLE_USAGE,
    usage::DOMAIN_CONSTRAINTS,
    usage::VIEW_COLUMN_USAGE,
    usage::VIEW_ROUTINE_USAGE,
    composite::USER_DEFINED_TYPES,
    composite::ATTRIBUTES,
    relation::CHARACTER_SETS,
    routine::ROUTINES,
    routine::PARAMETERS,
    types::DOMAINS,
    types::ELEMENT_TYPES,
    types::COLLATIONS,
    privileges::TABLE_PRIVILEGES,
    privileges::ROLE_TABLE_GRANTS,
    privileges::COLUMN_PRIVILEGES,
    privileges::ROUTINE_PRIVILEGES,
    privileges::APPLICABLE_ROLES,
    privileges::ENABLED_ROLES,
];

fn yes_or_no(yes: bool) -> &'static str {
    if yes { "YES" } else { "NO" }
}

impl<'a> Scan<'a> {
    fn database(&self) -> &'a str {
        &self.catalog.database().name
    }

    fn schema(&self, oid: Oid) -> &'a str {
        self.catalog.schema_name(oid)
    }

    /// Whether the type is a domain with `NOT NULL`.
    fn refuses_null(&self, ty: Type) -> bool {
        self.catalog.constraints(ty.oid()).any(|constraint| matches!(constraint.kind, ConstraintKind::NotNull))
    }

    /// The tables and views that concern the current role, without the temporary ones of other sessions.
    fn tables(&self) -> impl Iterator<Item = &'a Relation> {
        let (own, scope) = (self.path.temp_schema(self.catalog), self.scope);
        self.relations_by_name("table_name").into_iter().filter(move |relation| {
            matches!(class::relation_kind(relation), "r" | "v")
                && (relation.persistence != spatedb_catalog::Persistence::Temporary || Some(relation.schema) == own)
                && scope.concerns(relation.oid)
        })
    }
}
