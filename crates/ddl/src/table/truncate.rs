//! `TRUNCATE`.

use spatedb_catalog::Oid;
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::{QualifiedName, RelationKind, SequenceOption};

use super::storage;
use crate::context::Context;
use crate::{Census, lookup, sequence};

pub(crate) fn run(cx: &mut Context, names: &[QualifiedName], restart_identity: bool, cascade: bool) -> Result<()> {
    let mut tables: Vec<Oid> = Vec::new();
    for name in names {
        let table = cx.open(name, LockMode::AccessExclusive)?;
        lookup::require_kind(&table, RelationKind::Table)?;
        if !tables.contains(&table.oid) {
            tables.push(table.oid);
        }
    }
    add_referencing_tables(cx, &mut tables, cascade)?;
    for &table in &tables {
        cx.require_unused(&*cx.relation(table)?, "TRUNCATE")?;
        storage::empty(cx, table)?;
        cx.host.note_census(table, 0, Census::Truncation);
        if restart_identity {
            for (owned, _) in cx.catalog().owned_sequences(table) {
                sequence::reconfigure(cx, owned.oid, &[SequenceOption::Restart(None)])?;
            }
        }
    }
    Ok(())
}

fn add_referencing_tables(cx: &mut Context, tables: &mut Vec<Oid>, cascade: bool) -> Result<()> {
    let mut next = 0;
    while let Some(&table) = tables.get(next) {
        next += 1;
        for (constraint, _) in cx.catalog().references_to(table) {
            if tables.contains(&constraint.parent) {
                continue;
            }
            let referencing = &cx.relation(constraint.parent)?.name;
            if !cascade {
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "cannot truncate a table referenced in a foreign key constraint"
                )
                .detail(format!("Table \"{referencing}\" references \"{}\".", cx.relation(table)?.name))
                .hint(format!("Truncate table \"{referencing}\" at the same time, or use TRUNCATE ... CASCADE.")));
            }
            cx.lock(constraint.parent, LockMode::AccessExclusive)?;
            cx.notice(format!("truncate cascades to table \"{referencing}\""));
            tables.push(constraint.parent);
        }
    }
    Ok(())
}
