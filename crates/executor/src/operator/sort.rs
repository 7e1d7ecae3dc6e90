//! `ORDER BY`: a stable sort, in memory while the rows fit, that keeps only as many as will be read.

use std::cmp::Ordering;

use spatedb_error::Result;
use spatedb_planner::Node;
use spatedb_query::SortExpr;
use spatedb_table::{Record, Sorted, Sorter};
use spatedb_types::Value;
use spatedb_types::key::{self, Order};

use super::{Boxed, Operator};
use crate::compiler::Compiler;
use crate::expr::{Code, eval_onto};
use crate::run::{Run, Slot};
use crate::store::{footprint, release};

/// Past this, the external sort's byte keys are quicker than comparing values.
const MAX_VALUE_SORT_BYTES: usize = 1 << 20;

struct Sort {
    input: Boxed,
    keys: Vec<Code>,
    orders: Vec<Order>,
    slots: Vec<Slot>,
    presorted: usize,
    wanted: usize,
    /// Each row is its keys and then the values of `slots`.
    values: Vec<Value>,
    ranking: Vec<usize>,
    state: State,
}

enum State {
    Unsorted,
    InMemory { next: usize },
    External(Box<Sorted>),
}

pub(super) fn order_of(key: &SortExpr) -> Order {
    Order { descending: key.descending, nulls_first: key.nulls_first }
}

/// Feeds the external sort.
pub(super) struct RowSorter {
    sorter: Sorter,
    count: u64,
    pub key: Vec<u8>,
    payload: Vec<u8>,
}

impl RowSorter {
    pub fn new(run: &mut Run) -> Result<Self> {
        let host = run.host()?;
        let budget = host.work_mem_bytes();
        Ok(Self {
            sorter: Sorter::new(host.session().engine(), budget),
            count: 0,
            key: Vec::new(),
            payload: Vec::new(),
        })
    }

    /// The row's key follows whatever the caller has put in `key`.
    pub fn push(&mut self, keys: &[Value], orders: &[Order], payload: &[Value]) -> Result<()> {
        keys.iter().zip(orders).for_each(|(value, &order)| key::encode(value, order, &mut self.key));
        payload.iter().for_each(|value| value.store(&mut self.payload));
        self.count += 1;
        self.sorter.push(Record { key: &self.key, tag: self.count, payload: &self.payload })?;
        self.key.clear();
        self.payload.clear();
        Ok(())
    }

    pub fn finish(self) -> Result<Sorted> {
        self.sorter.finish()
    }
}

fn compare(orders: &[Order], a: &[Value], b: &[Value]) -> Ordering {
    let mut pairs = orders.iter().zip(a.iter().zip(b)).map(|(order, (a, b))| order.compare(a, b));
    pairs.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

impl Sort {
    fn width(&self) -> usize {
        self.keys.len() + self.slots.len()
    }

    fn rank(&mut self) {
        let width = self.width();
        self.ranking.clear();
        self.ranking.extend((0..self.values.len()).step_by(width));
        self.ranking.sort_by(|&a, &b| compare(&self.orders, &self.values[a..], &self.values[b..]));
        self.ranking.truncate(self.wanted);
    }

    /// Drops all but the wanted rows, and returns the key that a row must now sort before.
    fn prune(&mut self) -> Vec<Value> {
        self.rank();
        let width = self.width();
        self.values = self.ranking.iter().flat_map(|&start| &self.values[start..][..width]).cloned().collect();
        self.values[self.values.len() - width..][..self.keys.len()].to_vec()
    }

    fn load(&mut self, run: &mut Run) -> Result<State> {
        let (width, budget) = (self.width(), run.host()?.work_mem_bytes().min(MAX_VALUE_SORT_BYTES));
        let (mut bytes, mut cutoff, mut external) = (0, None::<Vec<Value>>, None);
        // The presorted keys of the last row that is sure to be wanted. No row with later ones can be.
        let (mut count, mut last_needed) = (0, None::<Vec<Value>>);
        self.values.clear();
        while self.input.next(run)? {
            let start = self.values.len();
            eval_onto(&mut self.keys, run, &mut self.values)?;
            let leading = &self.values[start..][..self.presorted];
            if last_needed.as_ref().is_some_and(|last| last != leading) {
                self.values.truncate(start);
                break;
            }
            count += 1;
            if count == self.wanted {
                last_needed = Some(leading.to_vec());
            }
            if cutoff.as_ref().is_some_and(|cutoff| compare(&self.orders, &self.values[start..], cutoff).is_ge()) {
                self.values.truncate(start);
                continue;
            }
            self.values.extend(run.values(&self.slots));
            bytes += footprint(&self.values[start..]);
            if self.values.len() / width >= self.wanted.saturating_mul(2).max(64) {
                cutoff = Some(self.prune());
                bytes = footprint(&self.values);
            }
            if bytes > budget {
                self.move_out(external.get_or_insert(RowSorter::new(run)?))?;
                bytes = 0;
            }
        }
        let Some(mut external) = external else {
            self.rank();
            return Ok(State::InMemory { next: 0 });
        };
        self.move_out(&mut external)?;
        Ok(State::External(Box::new(external.finish()?)))
    }

    fn move_out(&mut self, external: &mut RowSorter) -> Result<()> {
        for row in self.values.chunks(self.width()) {
            let (keys, payload) = row.split_at(self.keys.len());
            external.push(keys, &self.orders, payload)?;
        }
        self.values.clear();
        Ok(())
    }
}

impl Operator for Sort {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        (self.state, self.wanted) = (State::Unsorted, usize::MAX);
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        run.step()?;
        match &mut self.state {
            State::Unsorted => {
                self.state = self.load(run)?;
                return self.next(run);
            }
            State::InMemory { next } => {
                let Some(&start) = self.ranking.get(*next) else { return Ok(false) };
                *next += 1;
                for (&slot, value) in self.slots.iter().zip(&mut self.values[start + self.keys.len()..]) {
                    run.slots[slot] = std::mem::take(value);
                }
            }
            State::External(sorted) => {
                let Some(Record { mut payload, .. }) = sorted.next_record()? else { return Ok(false) };
                for &slot in &self.slots {
                    run.slots[slot] = Value::load(&mut payload)?;
                }
            }
        }
        Ok(true)
    }

    fn close(&mut self) {
        self.input.close();
        self.state = State::Unsorted;
        release(&mut self.values);
        release(&mut self.ranking);
    }

    fn expect_at_most(&mut self, rows: usize) {
        self.wanted = rows.max(1);
    }
}

impl Compiler<'_> {
    pub(super) fn sort(&mut self, input: &Node, keys: &[SortExpr], presorted: usize) -> Result<Boxed> {
        let mark = self.mark();
        let orders = keys.iter().map(order_of).collect();
        let keys = self.exprs(keys.iter().map(|key| &key.expr))?;
        let input = self.node(input)?;
        let (slots, values, ranking) = (self.outputs_since(mark), Vec::new(), Vec::new());
        Ok(Box::new(Sort {
            input,
            keys,
            orders,
            slots,
            presorted,
            wanted: usize::MAX,
            values,
            ranking,
            state: State::Unsorted,
        }))
    }
}
