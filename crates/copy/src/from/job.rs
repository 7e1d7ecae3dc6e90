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
        let mut next_line = 0;
        rows.clear();
        *excluded = 0;
        *extent = parser.parse(
            chunk,
            cx,
            #[inline(always)]
            |row| {
                let bad = match (row, batch.as_mut().zip(completer.as_mut())) {
                    (Err(bad), _) => bad,
                    (Ok(BuiltRow { place, bytes, defaulted, is_incomplete }), None) => {
                        let start = rows.len();
                        rows.extend_from_slice(bytes);
                        items.push(Item::Row {
                            place,
                            bytes: start..rows.len(),
                            defaulted: defaulted.to_vec(),
                            is_incomplete,
                        });
                        return ControlFlow::Continue(());
                    }
                    (Ok(row), Some((batch, completer))) => match add_to_batch(plan, completer, cx, &row, batch) {
                        Ok(true) => {
                            if std::mem::replace(&mut next_line, row.place.line + 1) != row.place.line {
                                items.push(Item::Line { position: batch.row_count() as u64 - 1, line: row.place.line });
                            }
                            return ControlFlow::Continue(());
                        }
                        Ok(false) => {
                            *excluded += 1;
                            return ControlFlow::Continue(());
                        }
                        Err(error) => BadRow { place: row.place, stage: Stage::Row, error },
                    },
                };
                let flow = if plan.tolerance.covers(&bad) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
                items.push(Item::Bad(Box::new(bad)));
                flow
            },
        );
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
