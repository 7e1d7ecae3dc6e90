//! The commonly used views of `information_schema`. Columns have the base types of the standard's domains.

mod constraint;
mod relation;
mod routine;
mod types;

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
    routine::ROUTINES,
    routine::PARAMETERS,
    types::DOMAINS,
    types::ELEMENT_TYPES,
    types::COLLATIONS,
    relation::TABLE_PRIVILEGES,
    relation::ROLE_TABLE_GRANTS,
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

    /// Tables and views, without the temporary ones of other sessions.
    fn tables(&self) -> impl Iterator<Item = &'a Relation> {
        let own = self.path.temp_schema(self.catalog);
        self.relations_by_name("table_name").into_iter().filter(move |relation| {
            matches!(class::relation_kind(relation), "r" | "v")
                && (relation.persistence != spatedb_catalog::Persistence::Temporary || Some(relation.schema) == own)
        })
    }
}
