//! Deferrable unique keys, whose indexes take duplicates until the check.

use std::hash::BuildHasher;
use std::ops::Bound;

use spatedb_catalog::Constraint;
use spatedb_engine::{Direction, LockMode, LockScope, LockTag, Wait};
use spatedb_error::{Error, Result};
use spatedb_table::Reader;
use spatedb_types::{Value, key};

use crate::stored::{index_of, key_order, relation, table_with_indexes};
use crate::{Host, violation};

/// Fails if more than one row has the key.
pub(super) fn enforce(host: &mut dyn Host, constraint: &Constraint, values: &[Value]) -> Result<()> {
    let catalog = host.catalog();
    let oid = constraint.own_index().ok_or_else(|| Error::internal("a queued check is of no key"))?;
    let index = relation(catalog, oid)?.clone();
    let definition = index_of(&index)?;
    if !definition.nulls_not_distinct && values.iter().any(Value::is_null) {
        return Ok(());
    }
    let (table, _) = table_with_indexes(relation(catalog, constraint.parent)?, [&*index], catalog)?;
    let mut bytes = Vec::new();
    values.iter().zip(&definition.keys).for_each(|(value, part)| key::encode(value, key_order(part), &mut bytes));

    // Of two transactions with the same key, the second to check waits here for the first, and then sees its row.
    let session = host.session();
    let tag = LockTag::Object(foldhash::quality::FixedState::default().hash_one((oid, &bytes)));
    session.lock(tag, LockMode::Exclusive, LockScope::Transaction, Wait::Block)?;
    let (mut reader, only_key) = (Reader::default(), (Bound::Included(&bytes[..]), Bound::Included(&bytes[..])));
    let mut suspects = None;
    loop {
        let snapshot = session.latest_snapshot();
        reader.seek(&table, &snapshot, 0, only_key, Direction::Forward);
        let Some(first) = reader.advance(&table, session, &snapshot)? else { return Ok(()) };
        let Some(second) = reader.advance(&table, session, &snapshot)? else { return Ok(()) };
        if suspects == Some([first, second]) {
            return Err(violation::duplicate(&index, &table.values(reader.bytes())?, host));
        }
        // A transaction may be taking one of the two away, or have done so since the snapshot. Only a new one can tell.
        let has_waited =
            table.heap.wait_for_writer(session, first.row)? || table.heap.wait_for_writer(session, second.row)?;
        suspects = (!has_waited).then_some([first, second]);
    }
}
