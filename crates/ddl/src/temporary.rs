//! The ends of temporary objects' lives.

use spatedb_catalog::{Address, Oid, OnCommit, Relation};
use spatedb_engine::LockMode;
use spatedb_error::Result;

use crate::Host;
use crate::context::Context;
use crate::table::storage;

/// Applies `ON COMMIT` to the connection's temporary tables. Call it before each commit, once
/// [`spatedb_catalog::CatalogSession::has_temporary_schema`] holds.
pub fn before_commit(host: &mut dyn Host) -> Result<()> {
    let cx = &mut Context { host };
    let catalog = cx.catalog();
    let Some(schema) = cx.path().temp_schema(&catalog) else { return Ok(()) };
    let mut doomed = Vec::new();
    for relation in relations(&catalog, schema) {
        match relation.table() {
            Some(table) if table.on_commit == OnCommit::Drop => doomed.push(Address::whole(relation.oid)),
            Some(table) if table.on_commit == OnCommit::DeleteRows && table.heap.page_count() > 0 => {
                check_references(cx, relation)?;
                cx.lock(relation.oid, LockMode::AccessExclusive)?;
                storage::empty(cx, relation.oid)?;
            }
            _ => {}
        }
    }
    let (catalog, session) = cx.host.sessions();
    let removal = catalog.plan_removal(session, &doomed)?;
    catalog.carry_out(session, &removal)
}

fn relations(catalog: &spatedb_catalog::Catalog, schema: Oid) -> impl Iterator<Item = &Relation> {
    catalog.dependents(schema).filter_map(|object| catalog.relation(object.oid())).map(AsRef::as_ref)
}

fn check_references(cx: &Context, table: &Relation) -> Result<()> {
    for (constraint, _) in cx.catalog().references_to(table.oid) {
        let referencing = cx.relation(constraint.parent)?;
        if referencing.table().is_some_and(|other| other.on_commit != OnCommit::DeleteRows) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "unsupported ON COMMIT and foreign key combination").detail(
                format!(
                    "Table \"{}\" references \"{}\", but they do not have the same ON COMMIT setting.",
                    referencing.name, table.name
                ),
            ));
        }
    }
    Ok(())
}

/// Drops the connection's temporary objects, for `DISCARD TEMP` and before it closes. The caller commits.
pub fn drop_temporary_objects(host: &mut dyn Host) -> Result<()> {
    let mut cx = Context { host };
    let Some(schema) = cx.path().temp_schema(&cx.catalog()) else { return Ok(()) };
    relations(&cx.catalog(), schema).try_for_each(|relation| cx.require_unused(relation, "DROP TABLE"))?;
    let (catalog, session) = cx.host.sessions();
    catalog.drop_temporary_schema(session, schema)
}
