//! Counts an operator's rows and time, for `EXPLAIN ANALYZE`.

use std::time::Instant;

use spatedb_error::Result;
use spatedb_planner::Node;

use super::{Boxed, Operator};
use crate::compiler::Compiler;
use crate::run::{Counters, Run};

/// Tells apart the nodes of a plan, which is immutable.
pub(crate) fn node_address(node: &Node) -> usize {
    std::ptr::from_ref(&*node.kind).addr()
}

struct Measured {
    input: Boxed,
    counters: usize,
    is_starting: bool,
}

impl Measured {
    fn timed<T>(&mut self, run: &mut Run, call: impl FnOnce(&mut Boxed, &mut Run) -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let result = call(&mut self.input, run);
        let (elapsed, counters) = (start.elapsed(), &mut run.shared.counters[self.counters]);
        counters.total += elapsed;
        if self.is_starting {
            counters.startup += elapsed;
        }
        result
    }
}

impl Operator for Measured {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        run.shared.counters[self.counters].loops += 1;
        self.is_starting = true;
        self.timed(run, |input, run| input.open(run))
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        let found = self.timed(run, |input, run| input.next(run))?;
        run.shared.counters[self.counters].rows += u64::from(found);
        self.is_starting = false;
        Ok(found)
    }

    fn close(&mut self) {
        self.input.close();
    }

    fn expect_at_most(&mut self, rows: usize) {
        self.input.expect_at_most(rows);
    }
}

impl Compiler<'_> {
    pub(super) fn measured(&mut self, node: &Node, input: Boxed) -> Boxed {
        let Some(known) = &mut self.counters else { return input };
        let counters = *known.entry(node_address(node)).or_insert_with(|| {
            self.shared.counters.push(Counters::default());
            self.shared.counters.len() - 1
        });
        Box::new(Measured { input, counters, is_starting: true })
    }
}
