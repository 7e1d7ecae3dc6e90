//! The operators that a plan's nodes become.

mod aggregate;
mod auto_index;
mod cte;
mod distinct;
mod hash_join;
mod index_range;
mod keyed;
mod lock;
mod loop_join;
mod measure;
mod scan;
mod simple;
mod sort;
mod source;
mod window;

use spatedb_error::Result;
use spatedb_planner::{JoinMethod, Node, NodeKind, Rows};
use spatedb_types::Value;

use crate::compiler::Compiler;
use crate::expr::{Code, eval_into};
use crate::run::{Run, Slot};
pub(crate) use cte::CteState;
pub(crate) use lock::{Claimed, Displaced};
pub(crate) use measure::node_address;
pub(crate) use scan::set_system_columns;

/// Yields rows by writing the slots of their columns.
///
/// An operator may rely on those slots, and on the ones that it reads from outside, being unchanged when it is next
/// called. A parent that overwrites them must first exhaust its input, or else put them back.
pub(crate) trait Operator: Send {
    /// Starts from the first row, whatever came before.
    fn open(&mut self, run: &mut Run) -> Result<()>;

    /// It is not called again after returning false.
    fn next(&mut self, run: &mut Run) -> Result<bool>;

    /// Frees what it holds, but for small buffers. It ends a run, not a loop.
    fn close(&mut self);

    /// Promises, between `open` and `next`, that at most this many rows will be read.
    fn expect_at_most(&mut self, _rows: usize) {}
}

pub(crate) type Boxed = Box<dyn Operator>;

/// An operator, and what to compute from each of its rows.
pub(crate) struct RowSource {
    pub input: Boxed,
    outputs: Vec<Code>,
}

impl RowSource {
    pub fn open(&mut self, run: &mut Run) -> Result<()> {
        self.input.open(run)
    }

    #[inline]
    pub fn next_into(&mut self, run: &mut Run, row: &mut Vec<Value>) -> Result<bool> {
        let found = self.input.next(run)?;
        if found {
            eval_into(&mut self.outputs, run, row)?;
        }
        Ok(found)
    }

    pub fn close(&mut self) {
        self.input.close();
    }
}

impl Compiler<'_> {
    pub fn rows(&mut self, rows: &Rows) -> Result<RowSource> {
        let outputs = self.exprs(&rows.outputs)?;
        Ok(RowSource { input: self.node(&rows.node)?, outputs })
    }

    /// Also returns the slots that the node produces for what has been compiled so far.
    fn node_with_outputs(&mut self, node: &Node) -> Result<(Boxed, Vec<Slot>)> {
        let mark = self.mark();
        Ok((self.node(node)?, self.outputs_since(mark)))
    }

    pub fn node(&mut self, node: &Node) -> Result<Boxed> {
        let operator = match &*node.kind {
            NodeKind::Unit => Ok(source::unit()),
            NodeKind::Scan(scan) => self.scan(scan),
            NodeKind::Values { source, values } => self.values(*source, values),
            NodeKind::Functions { source, functions } => self.functions(*source, functions),
            NodeKind::CteScan { source, cte, recursive } => self.cte_scan(*source, *cte, *recursive),
            NodeKind::Filter { input, conditions } => self.filter(input, conditions),
            NodeKind::Gate { input, conditions } => self.gate(input, conditions),
            NodeKind::Project { source, input } => self.append(*source, std::slice::from_ref(input)),
            NodeKind::Append { source, inputs } => self.append(*source, inputs),
            NodeKind::Expand { source, input, calls } => self.expand(*source, input, calls),
            NodeKind::Join(join) => match &join.method {
                JoinMethod::Loop => self.loop_join(join),
                JoinMethod::Hash(keys) => self.hash_join(join, keys),
            },
            NodeKind::Materialize { input } => self.materialize(input),
            NodeKind::Aggregate { input, grouping, method } => self.aggregate(input, grouping, *method),
            NodeKind::Window { source, input, window, calls } => self.window(*source, input, window, calls),
            NodeKind::Sort { input, keys, presorted } => self.sort(input, keys, *presorted),
            NodeKind::Distinct { input, keys, method } => self.distinct(input, keys, *method),
            NodeKind::Limit { input, offset, limit, ties } => self.limit(input, offset.as_ref(), limit.as_ref(), ties),
            NodeKind::Compare { input, keys, is_left, operator, all } => {
                self.compare(input, keys, is_left, *operator, *all)
            }
            NodeKind::Recursive(recursive) => self.recursive(recursive),
            NodeKind::With { ctes, input } => self.with(ctes, input),
            NodeKind::Lock { input, locks, outer_joins, recheck } => self.lock(input, locks, outer_joins, recheck),
            NodeKind::Write(write) => self.write(write),
        }?;
        Ok(self.measured(node, operator))
    }
}
