//! Nested loops, and the buffer that spares them from computing their inner side again.

use spatedb_error::Result;
use spatedb_planner::{Join, JoinKind, Node};
use spatedb_types::Value;

use super::{Boxed, Operator};
use crate::compiler::{Compiler, Mark, Supplier};
use crate::expr::{Code, all_hold};
use crate::run::{Dependencies, Expiries, Run, Slot};
use crate::store::RowBuffer;

struct LoopJoin {
    kind: JoinKind,
    outer: Boxed,
    inner: Boxed,
    inner_slots: Vec<Slot>,
    conditions: Vec<Code>,
    expiries: Expiries,
    /// Whether the outer row has been yielded with a match, and may have more.
    is_within_row: bool,
}

impl LoopJoin {
    fn next_match(&mut self, run: &mut Run) -> Result<bool> {
        while self.inner.next(run)? {
            if all_hold(&mut self.conditions, run)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Operator for LoopJoin {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.is_within_row = false;
        self.outer.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        if self.is_within_row && self.next_match(run)? {
            return Ok(true);
        }
        while self.outer.next(run)? {
            self.expiries.expire(run);
            self.inner.open(run)?;
            let is_matched = self.next_match(run)?;
            self.is_within_row = is_matched && matches!(self.kind, JoinKind::Inner | JoinKind::Left);
            if is_matched && self.kind != JoinKind::Anti {
                return Ok(true);
            }
            if !is_matched && matches!(self.kind, JoinKind::Left | JoinKind::Anti) {
                run.set_null(&self.inner_slots);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn close(&mut self) {
        self.outer.close();
        self.inner.close();
    }
}

/// Reads its input no further than it is itself read.
struct Materialize {
    input: Boxed,
    slots: Vec<Slot>,
    dependencies: Dependencies,
    rows: RowBuffer,
    is_complete: bool,
    position: usize,
    row: Vec<Value>,
}

impl Operator for Materialize {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.position = 0;
        if self.dependencies.changed(run) {
            self.rows.clear();
            self.is_complete = false;
            self.input.open(run)?;
        }
        Ok(())
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        if self.position < self.rows.len() {
            run.step()?;
            run.restore(&self.slots, self.rows.get(self.position)?);
        } else {
            // The last row has just been restored, so the input finds its slots as it left them.
            self.is_complete = self.is_complete || !self.input.next(run)?;
            if self.is_complete {
                return Ok(false);
            }
            self.row.extend(run.values(&self.slots));
            self.rows.push(run, &mut self.row)?;
        }
        self.position += 1;
        Ok(true)
    }

    fn close(&mut self) {
        self.input.close();
        self.rows.clear();
    }
}

impl Compiler<'_> {
    pub(super) fn loop_join(&mut self, join: &Join) -> Result<Boxed> {
        let conditions = self.exprs(&join.conditions)?;
        let mark = self.mark();
        let (inner, inner_slots) = self.node_with_outputs(&join.inner)?;
        let outer = self.node(&join.outer)?;
        let expiries = self.take_expiries(mark, Supplier::Compiled);
        Ok(Box::new(LoopJoin {
            kind: join.kind,
            outer,
            inner,
            inner_slots,
            conditions,
            expiries,
            is_within_row: false,
        }))
    }

    pub(super) fn materialize(&mut self, input: &Node) -> Result<Boxed> {
        let mark = self.mark();
        let input = self.node(input)?;
        Ok(self.materialized(input, mark))
    }

    /// Buffers an operator that has been compiled since the mark.
    pub(super) fn materialized(&mut self, input: Boxed, mark: Mark) -> Boxed {
        let slots = self.outputs_since(mark);
        let (dependencies, rows) = (self.dependencies_since(mark), RowBuffer::new(slots.len()));
        Box::new(Materialize { input, slots, dependencies, rows, is_complete: false, position: 0, row: Vec::new() })
    }
}
