//! Inserts of many rows, which go to the table a page at a time once there prove to be enough.

use spatedb_engine::RowId;
use spatedb_error::Result;
use spatedb_planner::{NodeKind, Write};
use spatedb_table::{BulkWriter, Resources};

use super::target::{Assignments, Target, Verb};
use crate::operator::Boxed;
use crate::run::Run;

/// A shorter `VALUES` list is inserted row by row.
const MIN_LISTED_ROWS: usize = 100;

pub(super) fn suits(write: &Write) -> bool {
    let may_be_long = match &*write.input.kind {
        NodeKind::Unit => false,
        NodeKind::Values { values, .. } => values.rows().len() >= MIN_LISTED_ROWS,
        _ => true,
    };
    may_be_long && write.returned.is_none() && write.view_checks.is_empty()
}

/// Inserts the input's current row and all that follow.
pub(super) fn load(target: &mut Target, values: &mut Assignments, input: &mut Boxed, run: &mut Run) -> Result<()> {
    let snapshot = run.snapshot()?;
    let mut writer = BulkWriter::new(Resources::new(run.host()?.maintenance_work_mem_bytes()));
    loop {
        target.propose(run, values)?;
        let rules = &mut target.rules;
        writer.push(&rules.table, &mut rules.index_expressions.context(run.host()?), snapshot, &target.new)?;
        // The row has no address yet, and nothing reads one.
        target.changed(run, Verb::Insert, RowId { page: 0, slot: 0 })?;
        if !input.next(run)? {
            break;
        }
    }
    match writer.finish(target.table(), run.host()?.session(), snapshot)? {
        Some(conflict) => Err(target.rules.duplicate_error(conflict.index, &conflict.values, run.host()?)),
        None => Ok(()),
    }
}
