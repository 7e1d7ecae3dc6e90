//! `DISTINCT`, `INTERSECT` and `EXCEPT`.

use spatedb_error::Result;
use spatedb_planner::{GroupMethod, Node};
use spatedb_query::{Expr, SetOperator};
use spatedb_types::Value;

use super::keyed::KeyedInput;
use super::{Boxed, Operator};
use crate::compiler::Compiler;
use crate::expr::Code;
use crate::run::Run;
use crate::store::KeyTable;

struct HashDistinct {
    input: KeyedInput,
    seen: KeyTable,
}

impl Operator for HashDistinct {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.seen.clear();
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        loop {
            while self.input.next(run)? {
                let hash = self.seen.hash(&self.input.key);
                if self.seen.find(hash, &self.input.key).is_some() {
                    continue;
                }
                if !self.input.is_full(self.seen.bytes()) {
                    self.seen.insert(hash, &self.input.key);
                    return Ok(true);
                }
                self.input.set_aside(run, hash)?;
            }
            if !self.input.next_pass()? {
                return Ok(false);
            }
            self.seen.clear();
        }
    }

    fn close(&mut self) {
        self.input.close();
        self.seen.clear();
    }
}

/// Picks rows from each run of equal keys. Those of the right side come first and are only counted.
struct Runs {
    input: KeyedInput,
    is_left: Code,
    /// `DISTINCT` is `EXCEPT` with nothing on the right.
    operator: SetOperator,
    all: bool,
    previous: Option<Vec<Value>>,
    /// The rows on the right that have not yet been set against one on the left.
    unpaired: u64,
}

impl Runs {
    fn boxed(input: KeyedInput, is_left: Code, operator: SetOperator, all: bool) -> Boxed {
        Box::new(Self { input, is_left, operator, all, previous: None, unpaired: 0 })
    }
}

impl Operator for Runs {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.previous = None;
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        while self.input.next(run)? {
            if self.previous.as_ref() != Some(&self.input.key) {
                self.previous.get_or_insert_default().clone_from(&self.input.key);
                self.unpaired = 0;
            }
            if !self.is_left.holds(run)? {
                self.unpaired += 1;
                continue;
            }
            let is_intersection = self.operator == SetOperator::Intersect;
            let is_kept = (self.unpaired > 0) == is_intersection;
            // Without `ALL`, the count is left so that no later row of the run is kept.
            self.unpaired = if self.all { self.unpaired.saturating_sub(1) } else { u64::from(!is_intersection) };
            if is_kept {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn close(&mut self) {
        self.input.close();
        self.previous = None;
    }
}

impl Compiler<'_> {
    pub(super) fn distinct(&mut self, input: &Node, keys: &[Expr], method: GroupMethod) -> Result<Boxed> {
        let input = self.keyed(input, keys)?;
        Ok(match method {
            GroupMethod::Hash => Box::new(HashDistinct { input, seen: KeyTable::new(keys.len()) }),
            GroupMethod::Adjacent => Runs::boxed(input, Code::Const(Value::Bool(true)), SetOperator::Except, false),
        })
    }

    pub(super) fn compare(
        &mut self,
        input: &Node,
        keys: &[Expr],
        is_left: &Expr,
        operator: SetOperator,
        all: bool,
    ) -> Result<Boxed> {
        let is_left = self.expr(is_left)?;
        Ok(Runs::boxed(self.keyed(input, keys)?, is_left, operator, all))
    }
}
