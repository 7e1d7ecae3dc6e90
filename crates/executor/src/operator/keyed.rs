//! The input of an operator that hashes: first its child's rows, and then any that had to be set aside.

use spatedb_error::Result;
use spatedb_planner::Node;
use spatedb_query::Expr;
use spatedb_types::Value;

use super::Boxed;
use crate::compiler::Compiler;
use crate::expr::{Code, eval_into};
use crate::run::{Run, Slot};
use crate::store::{Batch, HASH_MEMORY_FACTOR, Partitions};

pub(super) struct KeyedInput {
    input: Boxed,
    keys: Vec<Code>,
    /// What a row must bring with it, besides its key.
    pub slots: Vec<Slot>,
    /// Of the current row.
    pub key: Vec<Value>,
    /// What is being read in place of `input`.
    batch: Option<Batch>,
    overflow: Option<Partitions>,
    waiting: Vec<Batch>,
    budget_bytes: usize,
}

impl KeyedInput {
    pub fn new(input: Boxed, keys: Vec<Code>, slots: Vec<Slot>) -> Self {
        Self { input, keys, slots, key: Vec::new(), batch: None, overflow: None, waiting: Vec::new(), budget_bytes: 0 }
    }

    pub fn open(&mut self, run: &mut Run) -> Result<()> {
        self.forget_batches();
        self.budget_bytes = run.host()?.work_mem_bytes().saturating_mul(HASH_MEMORY_FACTOR);
        self.input.open(run)
    }

    #[inline]
    pub fn next(&mut self, run: &mut Run) -> Result<bool> {
        let Some(batch) = &mut self.batch else {
            let found = self.input.next(run)?;
            if found {
                eval_into(&mut self.keys, run, &mut self.key)?;
            }
            return Ok(found);
        };
        run.step()?;
        if !batch.has_row()? {
            return Ok(false);
        }
        self.key.clear();
        for _ in &self.keys {
            self.key.push(batch.value()?);
        }
        for &slot in &self.slots {
            run.slots[slot] = batch.value()?;
        }
        Ok(true)
    }

    /// Whether a table of this size should take no more. Once rows have been set aside, that holds for the pass.
    #[inline]
    pub fn is_full(&self, bytes: usize) -> bool {
        self.overflow.is_some()
            || (bytes > self.budget_bytes && !self.keys.is_empty() && self.batch.as_ref().is_none_or(Batch::can_split))
    }

    pub fn overflow(&mut self, run: &mut Run) -> Result<&mut Partitions> {
        let partitions = self.overflow.take().map_or_else(|| Partitions::new(run, self.batch.as_ref()), Ok)?;
        Ok(self.overflow.insert(partitions))
    }

    /// Keeps the current row for a later pass.
    pub fn set_aside(&mut self, run: &mut Run, hash: u64) -> Result<()> {
        self.overflow(run)?;
        let row = self.key.iter().chain(self.slots.iter().map(|&slot| &run.slots[slot]));
        self.overflow.as_mut().map_or(Ok(()), |overflow| overflow.push(hash, row))
    }

    /// After the rows of one pass, moves to those of the next, if there is one.
    pub fn next_pass(&mut self) -> Result<bool> {
        if let Some(overflow) = self.overflow.take() {
            self.waiting.extend(overflow.finish()?);
        }
        self.batch = self.waiting.pop();
        Ok(self.batch.is_some())
    }

    fn forget_batches(&mut self) {
        (self.batch, self.overflow) = (None, None);
        self.waiting.clear();
    }

    pub fn close(&mut self) {
        self.forget_batches();
        self.key.clear();
        self.input.close();
    }
}

impl Compiler<'_> {
    /// Its rows carry what has been demanded of the node so far.
    pub(super) fn keyed<'e>(&mut self, node: &Node, keys: impl IntoIterator<Item = &'e Expr>) -> Result<KeyedInput> {
        let mark = self.mark();
        let keys = self.exprs(keys)?;
        let input = self.node(node)?;
        Ok(KeyedInput::new(input, keys, self.outputs_since(mark)))
    }
}
