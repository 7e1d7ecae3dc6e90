//! What a worker makes of one chunk.

use std::ops::{ControlFlow, Range};

use spatedb_error::Result;
use spatedb_executor::Environment;
use spatedb_table::RowBatch;
use spatedb_types::Context;

use super::fault::{BadRow, Place, Stage};
use super::input::Chunk;
use super::parse::{BuiltRow, Extent, Parser};
use super::plan::{Completer, Division, Finished, Plan};

/// Something that the session must see to, in input order.
pub(super) enum Item {
    /// A row to complete and write.
    Row {
        place: Place,
        bytes: Range<usize>,
        defaulted: Vec<usize>,
        is_incomplete: bool,
    },
    /// The row at this position in the batch is on this line of the chunk, and so are the next on the next lines.
    Line {
        position: u64,
        line: u64,
    },
    Bad(Box<BadRow>),
}

#[derive(Default)]
pub(super) struct Job {
    pub chunk: Chunk,
    /// Given if workers fill pages.
    pub batch: Option<RowBatch>,
    pub items: Vec<Item>,
    /// The bytes of each [`Item::Row`].
    pub rows: Vec<u8>,
    pub excluded: u64,
    pub extent: Extent,
}

pub(super) struct Worker<'a> {
    plan: &'a Plan,
    parser: Parser<'a>,
    /// Present if it fills pages.
    completer: Option<Completer<'a>>,
}

impl<'a> Worker<'a> {
    pub fn new(plan: &'a Plan) -> Result<Self> {
        let completer = (plan.division == Division::Pages).then(|| Completer::new(plan)).transpose()?;
        Ok(Self { plan, parser: Parser::new(&plan.shape, &plan.context.settings().time_zone), completer })
    }

    /// Stops at the first bad row that the load does not tolerate.
    pub fn work(&mut self, job: &mut Job, cx: &dyn Context) {
        let Job { chunk, batch, items, rows, excluded, extent } = job;
        let Self { plan, parser, completer } = self;
        rows.clear();
        *excluded = 0;
        let batch = batch.as_mut().zip(completer.as_mut());
        let mut intake = Intake { plan, cx, batch, items, rows, excluded, next_line: 0 };
        *extent = parser.parse(
            chunk,
            cx,
            #[inline(always)]
            |row| intake.take(row),
        );
    }
}

/// Puts each parsed row in its place in a job.
struct Intake<'j, 'a> {
    plan: &'a Plan,
    cx: &'j dyn Context,
    batch: Option<(&'j mut RowBatch, &'j mut Completer<'a>)>,
    items: &'j mut Vec<Item>,
    rows: &'j mut Vec<u8>,
    excluded: &'j mut u64,
    /// The line that the batch's next row is taken to be on, unless an [`Item::Line`] says otherwise.
    next_line: u64,
}

impl Intake<'_, '_> {
    #[inline(always)]
    fn take(&mut self, row: Result<BuiltRow, BadRow>) -> ControlFlow<()> {
        let row = match row {
            Ok(row) => row,
            Err(bad) => return self.reject(bad),
        };
        let Some((batch, completer)) = &mut self.batch else {
            let BuiltRow { place, bytes, defaulted, is_incomplete } = row;
            let span = self.rows.len()..self.rows.len() + bytes.len();
            self.rows.extend_from_slice(bytes);
            self.items.push(Item::Row { place, bytes: span, defaulted: defaulted.to_vec(), is_incomplete });
            return ControlFlow::Continue(());
        };
        let line = row.place.line;
        match add_to_batch(self.plan, completer, self.cx, &row, batch) {
            Err(error) => return self.reject(BadRow { place: row.place, stage: Stage::Row, error }),
            Ok(false) => *self.excluded += 1,
            Ok(true) if std::mem::replace(&mut self.next_line, line + 1) == line => {}
            Ok(true) => self.items.push(Item::Line { position: batch.row_count() as u64 - 1, line }),
        }
        ControlFlow::Continue(())
    }

    #[cold]
    fn reject(&mut self, bad: BadRow) -> ControlFlow<()> {
        let is_tolerated = self.plan.tolerance.covers(&bad);
        self.items.push(Item::Bad(Box::new(bad)));
        if is_tolerated { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// False if the filter excludes the row.
#[inline(always)]
fn add_to_batch(
    plan: &Plan,
    completer: &mut Completer,
    cx: &dyn Context,
    row: &BuiltRow,
    batch: &mut RowBatch,
) -> Result<bool> {
    if plan.is_complete(row) {
        return batch.push_built(&plan.table, None, row.bytes).map(|()| true);
    }
    match completer.complete(row, Environment::Detached(cx))? {
        Some((_, Finished { bytes: Some(bytes), .. })) => batch.push_built(&plan.table, None, bytes)?,
        Some((_, Finished { values, .. })) => batch.push(&plan.table, None, values)?,
        None => return Ok(false),
    }
    Ok(true)
}
