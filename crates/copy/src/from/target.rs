//! The ways in which finished rows enter the table.

use spatedb_engine::Snapshot;
use spatedb_error::Result;
use spatedb_executor::{Use, WriteRules};
use spatedb_parser::ast;
use spatedb_table::{BulkWriter, Inserted, Resources, RowBatch, Writer};

use super::fault::Ending;
use super::lines::LineMap;
use super::plan::{Finished, Plan};
use super::upsert::Upserter;
use crate::Host;

enum Method {
    /// The map is kept if a duplicate key can turn up at the end.
    Bulk(Box<BulkWriter>, Option<LineMap>),
    Single(Writer),
    Upsert(Box<Upserter>),
}

pub(super) struct Target {
    method: Method,
    snapshot: Snapshot,
    /// An [`Upserter`] keeps its own count.
    row_count: u64,
}

impl Target {
    pub fn new(
        host: &mut dyn Host,
        plan: &Plan,
        on_conflict: Option<&ast::OnConflict>,
        resources: Resources,
    ) -> Result<Self> {
        let method = match on_conflict {
            Some(clause) => Method::Upsert(Box::new(Upserter::new(host, plan, clause, resources)?)),
            None if plan.is_row_by_row => Method::Single(Writer::default()),
            None => {
                let lines = plan.table.has_unique_index().then(|| LineMap::new(host.session().engine()));
                Method::Bulk(Box::new(BulkWriter::new(resources)), lines)
            }
        };
        Ok(Self { method, snapshot: host.session().snapshot(), row_count: 0 })
    }

    /// The rows inserted or updated so far.
    pub fn row_count(&self) -> u64 {
        if let Method::Upsert(upserter) = &self.method { upserter.row_count() } else { self.row_count }
    }

    /// A batch for a worker to fill, if rows are written in bulk.
    pub fn batch(&mut self, plan: &Plan) -> Result<Option<RowBatch>> {
        let Method::Bulk(writer, _) = &mut self.method else { return Ok(None) };
        writer.batch(&plan.table).map(Some)
    }

    pub fn append(&mut self, host: &mut dyn Host, plan: &Plan, batch: RowBatch) -> Result<()> {
        let Method::Bulk(writer, _) = &mut self.method else { unreachable!("only a bulk writer gives out batches") };
        self.row_count += batch.row_count() as u64;
        writer.append(&plan.table, host.session(), &self.snapshot, batch)
    }

    /// See [`LineMap::note`].
    pub fn note_line(&mut self, ordinal: u64, line: u64) -> Result<()> {
        if let Method::Bulk(_, Some(lines)) = &mut self.method { lines.note(ordinal, line) } else { Ok(()) }
    }

    pub fn write(
        &mut self,
        host: &mut dyn Host,
        plan: &Plan,
        rules: &mut WriteRules,
        row: Finished,
        line: u64,
    ) -> Result<()> {
        let (table, Finished { bytes, values }) = (&plan.table, row);
        match &mut self.method {
            Method::Bulk(writer, _) => {
                match bytes {
                    Some(bytes) => writer.push_built(table, &mut rules.index_context(host), &self.snapshot, bytes)?,
                    None => writer.push(table, &mut rules.index_context(host), &self.snapshot, values)?,
                }
                self.note_line(self.row_count, line)?;
                rules.after_insert(host, values)?;
            }
            Method::Single(writer) => {
                let inserted = writer.insert(table, &mut rules.index_context(host), &self.snapshot, values)?;
                if let Inserted::Conflict(conflict) = inserted {
                    return Err(rules.duplicate_error(conflict.index, values, host));
                }
                rules.after_insert(host, values)?;
            }
            Method::Upsert(upserter) => return upserter.write(host, plan, rules, Finished { bytes, values }, line),
        }
        plan.end_row(host, rules)?;
        self.row_count += 1;
        Ok(())
    }

    pub fn finish(self, host: &mut dyn Host, plan: &Plan, rules: &mut WriteRules) -> Result<Ending> {
        if let Method::Upsert(upserter) = self.method {
            return upserter.finish(host, plan, rules);
        }
        host.usage(plan.relation.oid).add(Use::Inserts, self.row_count);
        let Method::Bulk(writer, lines) = self.method else { return Ok(Ok(self.row_count)) };
        let Some(conflict) = writer.finish(&plan.table, host.session(), &self.snapshot)? else {
            return Ok(Ok(self.row_count));
        };
        let line = lines.expect("only a unique index has conflicts").line(conflict.ordinal)?;
        Ok(Err((line, rules.duplicate_error(conflict.index, &conflict.values, host))))
    }
}
