//! The session's part of a load: it takes what the workers have made, in input order.

use std::ops::ControlFlow;

use spatedb_error::{Error, Result, SqlState};
use spatedb_executor::Environment;
use spatedb_parser::ast;
use spatedb_table::Resources;

use super::fault::{BadRow, Stage, Tolerance, is_fault_of_row, show_value};
use super::job::{Item, Job};
use super::parse::BuiltRow;
use super::plan::{Completer, Division, Plan};
use super::reject::RejectTable;
use super::target::Target;
use crate::options::Verbosity;
use crate::{Host, Progress};

/// PostgreSQL reads up to this many rows before it indexes any, so among fewer a bad value hides a duplicate key.
const UNINDEXED_ROWS: u64 = 1000;

pub(super) struct Load<'a> {
    plan: &'a Plan,
    completer: Completer<'a>,
    target: Target,
    rejects: Option<RejectTable>,
    /// The lines of the chunks already taken.
    lines: u64,
    /// The line of the row that ended the load, if one did.
    failed_line: Option<u64>,
    progress: Progress,
}

impl<'a> Load<'a> {
    pub fn new(
        host: &mut dyn Host,
        plan: &'a Plan,
        statement: &ast::CopyFrom,
        resources: Resources,
        progress: Progress,
    ) -> Result<Self> {
        let reject_table = plan.shape.options.reject_table.as_ref();
        let rejects = reject_table.map(|name| RejectTable::open(host, name, &plan.relation, resources)).transpose()?;
        let target = Target::new(host, plan, statement.on_conflict.as_ref(), resources)?;
        host.report_copy_progress(Some(progress));
        Ok(Self { plan, completer: Completer::new(plan)?, target, rejects, lines: 0, failed_line: None, progress })
    }

    /// Readies a job whose chunk has just been read.
    pub fn prepare(&mut self, job: &mut Job, bytes_read: u64) -> Result<()> {
        self.progress.bytes_processed = bytes_read;
        if self.plan.division == Division::Pages {
            job.batch = self.target.batch(self.plan)?;
        }
        Ok(())
    }

    /// Says roughly where the input failed: chunks that workers still hold have not been counted.
    pub fn in_reading(&self, error: Error) -> Error {
        error.context(format!("COPY {}, line {}", self.plan.relation.name, self.lines + 1))
    }

    /// Takes the next job's results. Breaks at the end of the data.
    pub fn absorb(&mut self, host: &mut dyn Host, job: &mut Job) -> Result<ControlFlow<()>> {
        host.session().check_interrupts()?;
        let first_ordinal = self.target.row_count();
        if let Some(batch) = job.batch.take() {
            self.target.append(host, self.plan, batch)?;
        }
        for item in job.items.drain(..) {
            match item {
                Item::Line { position, line } => self.target.note_line(first_ordinal + position, self.lines + line)?,
                Item::Bad(bad) => self.pass_over(host, *bad, &job.chunk.data)?,
                Item::Row { place, bytes, defaulted, is_incomplete } => {
                    let row = BuiltRow { place, bytes: &job.rows[bytes], defaulted: &defaulted, is_incomplete };
                    if let Err(error) = self.write(host, &row) {
                        self.pass_over(host, BadRow { place: row.place, stage: Stage::Row, error }, &job.chunk.data)?;
                    }
                }
            }
        }
        self.lines += job.extent.lines;
        self.progress.tuples_excluded += job.excluded;
        self.progress.tuples_processed = self.target.row_count();
        host.report_copy_progress(Some(self.progress));
        Ok(if job.extent.saw_end || job.chunk.is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    /// Completes the indexes and checks the keys, given how reading ended. Returns the number of rows written.
    pub fn finish(mut self, host: &mut dyn Host, loaded: Result<()>) -> Result<u64> {
        let (plan, rows) = (self.plan, self.target.row_count());
        let may_hide_duplicate = self.failed_line.is_some() && rows >= UNINDEXED_ROWS && plan.table.has_unique_index();
        if loaded.is_err() && !may_hide_duplicate {
            return loaded.map(|()| rows);
        }
        let rows = match self.target.finish(host, plan, &mut self.completer.rules)? {
            Err((line, error)) if self.failed_line.is_none_or(|failed| line < failed) => {
                return Err(error.context(format!("COPY {}, line {line}", plan.relation.name)));
            }
            ending => loaded.map(|()| ending.unwrap_or(rows))?,
        };
        if let Some(rejects) = self.rejects {
            rejects.finish(host)?;
        }
        let skipped = self.progress.tuples_skipped;
        if skipped > 0 && plan.shape.options.verbosity != Verbosity::Silent {
            let subject = if skipped == 1 { "row was" } else { "rows were" };
            host.copy_notice(notice(match &plan.shape.options.reject_table {
                Some(table) => format!("{skipped} {subject} rejected into table \"{table}\""),
                None => format!("{skipped} {subject} skipped due to data type incompatibility"),
            }));
        }
        self.completer.rules.end_statement(host)?;
        Ok(rows)
    }

    /// Writes a row that a worker has only built. If it may be rejected, a failure leaves no trace.
    fn write(&mut self, host: &mut dyn Host, row: &BuiltRow<'_>) -> Result<()> {
        let line = self.lines + row.place.line;
        let marks = (self.plan.tolerance == Tolerance::BadRows)
            .then(|| (host.session().savepoint(), host.deferred_checks().savepoint()));
        let written = self.completer.complete(row, Environment::Session(host)).and_then(|kept| {
            self.progress.tuples_excluded += u64::from(kept.is_none());
            kept.map_or(Ok(()), |(rules, row)| self.target.write(host, self.plan, rules, row, line))
        });
        if let (Err(error), Some((savepoint, checks))) = (&written, marks)
            && is_fault_of_row(error)
        {
            host.session().rollback_to(&savepoint)?;
            host.deferred_checks().rollback_to(&checks);
        }
        written
    }

    /// Skips or rejects a bad row, or ends the load with its error.
    fn pass_over(&mut self, host: &mut dyn Host, mut bad: BadRow, data: &[u8]) -> Result<()> {
        let (options, line) = (&self.plan.shape.options, self.lines + bad.place.line);
        let raw = &data[bad.place.span.clone()];
        if self.plan.tolerance.covers(&bad) {
            self.progress.tuples_skipped += 1;
            let first_line = line + 1 - bad.place.lines;
            if options.verbosity == Verbosity::Verbose {
                let message = match (&bad.stage, &self.rejects) {
                    (Stage::Column { name, value }, None) => format!(
                        "skipping row due to data type incompatibility at line {line} for column \"{name}\": {}",
                        show_value(value.as_deref())
                    ),
                    _ => format!("rejecting row at line {first_line}: {}", bad.error),
                };
                host.copy_notice(notice(message).context(format!("COPY {}", self.plan.relation.name)));
            }
            let Some(limit) = options.reject_limit.filter(|&limit| self.progress.tuples_skipped > limit) else {
                return self.rejects.as_mut().map_or(Ok(()), |rejects| rejects.add(host, first_line, raw, &bad.error));
            };
            let cause = if self.rejects.is_some() { "" } else { " due to data type incompatibility" };
            let message = format!("skipped more than REJECT_LIMIT ({limit}) rows{cause}");
            bad.error = Error::new(SqlState::INVALID_TEXT_REPRESENTATION, message);
        }
        self.failed_line = is_fault_of_row(&bad.error).then_some(line);
        Err(bad.into_error(&self.plan.relation.name, line, (!options.is_binary()).then_some(raw)))
    }
}

fn notice(message: String) -> Error {
    Error::new(SqlState::SUCCESSFUL_COMPLETION, message)
}
