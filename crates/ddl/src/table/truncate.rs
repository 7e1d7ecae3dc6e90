//! `TRUNCATE`.

use spatedb_catalog::{Oid, Privileges};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast::{QualifiedName, RelationKind, SequenceOption};

use super::storage;
use crate::context::Context;
use crate::rights::Right;
use crate::{Census, lookup, sequence};

const RIGHT: Right = Right::Use(Privileges::TRUNCATE);

pub(crate) fn run(cx: &mut Context, names: &[QualifiedName], restart_identity: bool, cascade: bool) -> Result<()> {
    let mut tables: Vec<Oid> = Vec::new();
    for name in names {
        let table = cx.open_for(RIGHT, name, LockMode::AccessExclusive, LockMode::AccessShare)?;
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
                cx.require(Right::Alter, owned.oid)?;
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
            cx.notice(format!("truncate cascades to table \"{referencing}\""));
            cx.require(RIGHT, constraint.parent)?;
            cx.lock(constraint.parent, LockMode::AccessExclusive)?;
            tables.push(constraint.parent);
        }
    }
    Ok(())
}
