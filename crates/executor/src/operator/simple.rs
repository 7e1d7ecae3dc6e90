//! Operators that pass rows along one at a time: filters, projections and limits.

use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::{Node, Rows};
use spatedb_query::{Expr, SourceId};
use spatedb_types::Value;

use super::{Boxed, Operator};
use crate::compiler::{Columns, Compiler};
use crate::expr::{Code, all_hold, eval_into};
use crate::run::{Run, Slot};

struct Filter {
    input: Boxed,
    conditions: Vec<Code>,
}

impl Operator for Filter {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        while self.input.next(run)? {
            if all_hold(&mut self.conditions, run)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn close(&mut self) {
        self.input.close();
    }
}

struct Gate {
    input: Boxed,
    conditions: Vec<Code>,
    is_open: bool,
}

impl Operator for Gate {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.is_open = all_hold(&mut self.conditions, run)?;
        if self.is_open { self.input.open(run) } else { Ok(()) }
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        Ok(self.is_open && self.input.next(run)?)
    }

    fn close(&mut self) {
        self.input.close();
    }
}

/// Computes a source's columns from each of its inputs in turn.
struct Append {
    columns: Columns,
    inputs: Vec<(Boxed, Vec<(Slot, Code)>)>,
    current: usize,
}

impl Operator for Append {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.current = 0;
        self.inputs[0].0.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        loop {
            let (input, outputs) = &mut self.inputs[self.current];
            if input.next(run)? {
                for (slot, output) in outputs {
                    run.slots[*slot] = output.eval(run)?;
                }
                self.columns.set_present(run);
                return Ok(true);
            }
            self.current += 1;
            let Some((input, _)) = self.inputs.get_mut(self.current) else { return Ok(false) };
            input.open(run)?;
        }
    }

    fn close(&mut self) {
        self.inputs.iter_mut().for_each(|(input, _)| input.close());
    }

    fn expect_at_most(&mut self, rows: usize) {
        self.inputs[0].0.expect_at_most(rows);
    }
}

struct Limit {
    input: Boxed,
    offset: Option<Code>,
    limit: Option<Code>,
    ties: Vec<Code>,
    to_skip: usize,
    to_yield: usize,
    /// The values of `ties` in the last row within the limit, and in the row at hand.
    last: Vec<Value>,
    key: Vec<Value>,
}

fn row_count(code: &mut Option<Code>, run: &mut Run, clause: &str, state: SqlState) -> Result<Option<usize>> {
    let count = code.as_mut().map(|code| code.eval(run)).transpose()?.and_then(|count| count.as_int());
    count.map(usize::try_from).transpose().map_err(|_| Error::new(state, format!("{clause} must not be negative")))
}

impl Operator for Limit {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.to_skip = row_count(&mut self.offset, run, "OFFSET", SqlState::INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE)?
            .unwrap_or(0);
        self.to_yield = row_count(&mut self.limit, run, "LIMIT", SqlState::INVALID_ROW_COUNT_IN_LIMIT_CLAUSE)?
            .unwrap_or(usize::MAX);
        self.last.clear();
        self.input.open(run)?;
        if self.ties.is_empty() {
            self.input.expect_at_most(self.to_skip.saturating_add(self.to_yield));
        }
        Ok(())
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        if self.to_yield == 0 {
            if self.last.is_empty() || !self.input.next(run)? {
                return Ok(false);
            }
            eval_into(&mut self.ties, run, &mut self.key)?;
            return Ok(self.key == self.last);
        }
        for _ in 0..=std::mem::take(&mut self.to_skip) {
            if !self.input.next(run)? {
                return Ok(false);
            }
        }
        self.to_yield -= 1;
        if self.to_yield == 0 {
            eval_into(&mut self.ties, run, &mut self.last)?;
        }
        Ok(true)
    }

    fn close(&mut self) {
        self.input.close();
    }
}

impl Compiler<'_> {
    pub(super) fn filter(&mut self, input: &Node, conditions: &[Expr]) -> Result<Boxed> {
        let conditions = self.exprs(conditions)?;
        self.filtered(conditions, |this| this.node(input))
    }

    pub(super) fn filtered(
        &mut self,
        conditions: Vec<Code>,
        input: impl FnOnce(&mut Self) -> Result<Boxed>,
    ) -> Result<Boxed> {
        Ok(Box::new(Filter { input: input(self)?, conditions }))
    }

    pub(super) fn gate(&mut self, input: &Node, conditions: &[Expr]) -> Result<Boxed> {
        let input = self.node(input)?;
        Ok(Box::new(Gate { input, conditions: self.exprs(conditions)?, is_open: false }))
    }

    pub(super) fn append(&mut self, source: SourceId, inputs: &[Rows]) -> Result<Boxed> {
        let columns = self.take(source);
        let inputs = inputs.iter().map(|rows| {
            let mut outputs = Vec::new();
            for (position, output) in rows.outputs.iter().enumerate() {
                match columns.plain.iter().find(|(demanded, _)| *demanded == position) {
                    Some(&(_, slot)) => outputs.push((slot, self.expr(output)?)),
                    // `SELECT count(*) FROM (SELECT nextval('s') FROM t) AS q` is run for its side effects.
                    None if spatedb_planner::is_volatile(output, self.catalog) => {
                        let unread = self.new_slot();
                        outputs.push((self.produce(unread), self.expr(output)?));
                    }
                    None => {}
                }
            }
            Ok((self.node(&rows.node)?, outputs))
        });
        Ok(Box::new(Append { inputs: inputs.collect::<Result<_>>()?, columns, current: 0 }))
    }

    pub(super) fn limit(
        &mut self,
        input: &Node,
        offset: Option<&Expr>,
        limit: Option<&Expr>,
        ties: &[Expr],
    ) -> Result<Boxed> {
        let ties = self.exprs(ties)?;
        let input = self.node(input)?;
        let (offset, limit) = (self.optional_expr(offset)?, self.optional_expr(limit)?);
        Ok(Box::new(Limit { input, offset, limit, ties, to_skip: 0, to_yield: 0, last: Vec::new(), key: Vec::new() }))
    }
}
