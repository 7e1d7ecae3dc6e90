//! Inserts of many rows, which go to the table a page at a time once there prove to be enough.

use spatedb_engine::RowId;
use spatedb_error::Result;
use spatedb_planner::{NodeKind, Write};
use spatedb_table::{BulkWriter, Resources};

use super::target::{Assignments, Target, Verb};
use super::transfer::Transfer;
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
pub(super) fn load(
    target: &mut Target,
    values: &mut Assignments,
    transfer: Option<&Transfer>,
    input: &mut Boxed,
    run: &mut Run,
) -> Result<()> {
    let mut writer = BulkWriter::new(Resources::new(run.host()?.maintenance_work_mem_bytes()));
    let transfer = transfer.map(|transfer| transfer.prepare(target.relation(), run)).transpose()?.flatten();
    let pushed = match transfer {
        // It reads the source afresh.
        Some(transfer) => {
            input.close();
            let rows = transfer.run(&target.rules, &mut writer, run);
            rows.map(|rows| run.shared.rows_affected += if target.counts { rows } else { 0 })
        }
        None => push_all(target, values, &mut writer, input, run),
    };
    // A row's fault comes second to a duplicate key in an earlier row, which only finishing can find.
    if let Err(error) = &pushed
        && !(target.table().has_unique_index() && matches!(&error.state().code()[..2], "21" | "22" | "23"))
    {
        return pushed;
    }
    let snapshot = run.snapshot()?;
    match writer.finish(target.table(), run.host()?.session(), snapshot)? {
        Some(conflict) => Err(target.rules.duplicate_error(conflict.index, &conflict.values, run.host()?)),
        None => pushed,
    }
}

fn push_all(
    target: &mut Target,
    values: &mut Assignments,
    writer: &mut BulkWriter,
    input: &mut Boxed,
    run: &mut Run,
) -> Result<()> {
    let snapshot = run.snapshot()?;
    loop {
        target.propose(run, values)?;
        let rules = &mut target.rules;
        writer.push(&rules.table, &mut rules.index_expressions.context(run.host()?), snapshot, &target.new)?;
        // The row has no address yet, and nothing reads one.
        target.changed(run, Verb::Insert, RowId { page: 0, slot: 0 })?;
        if !input.next(run)? {
            return Ok(());
        }
    }
}
