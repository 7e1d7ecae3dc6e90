//! The state that all of a plan's operators and expressions share while it runs.

use std::time::Duration;

use spatedb_engine::{RowId, Seen, Snapshot, Wait};
use spatedb_error::{Error, Result};
use spatedb_types::Value;

use crate::expr::Subplan;
use crate::operator::CteState;
use crate::{Environment, Host};

/// Where one column's current value is kept.
pub(crate) type Slot = usize;

/// What outlives a call into the plan.
#[derive(Default)]
pub(crate) struct Frame {
    pub slots: Vec<Value>,
    pub shared: Shared,
}

#[derive(Default)]
pub(crate) struct Shared {
    /// Counts the runs, so that what one has cached means nothing to the next.
    pub generation: u64,
    /// An entry is taken out while it runs.
    pub subplans: Vec<Option<Box<Subplan>>>,
    pub ctes: Vec<Option<Box<CteState>>>,
    /// The row that each scan under a write or a lock is on.
    pub current_rows: Vec<StoredRow>,
    pub counters: Vec<Counters>,
    pub rows_affected: u64,
    /// How an update or a delete waits for a row, and whether it has stopped short for one.
    pub row_wait: Wait,
    pub is_paused: bool,
    /// The row that an upsert is known to conflict with.
    pub known_conflict: Option<RowId>,
    steps: u32,
}

#[derive(Default)]
pub(crate) struct StoredRow {
    pub seen: Option<Seen>,
    pub bytes: Vec<u8>,
}

/// What `EXPLAIN ANALYZE` learns of one node, over all its loops.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counters {
    pub loops: u64,
    pub rows: u64,
    pub startup: Duration,
    pub total: Duration,
}

pub(crate) struct Run<'a> {
    pub slots: &'a mut [Value],
    pub shared: &'a mut Shared,
    pub parameters: &'a [Value],
    /// An expression that stands alone has none.
    pub snapshot: Option<&'a Snapshot>,
    pub environment: Environment<'a>,
}

impl Frame {
    pub fn run<'a>(
        &'a mut self,
        parameters: &'a [Value],
        snapshot: Option<&'a Snapshot>,
        environment: Environment<'a>,
    ) -> Run<'a> {
        Run { slots: &mut self.slots, shared: &mut self.shared, parameters, snapshot, environment }
    }

    pub fn close(&mut self) {
        self.slots.fill_with(Value::default);
        self.shared.subplans.iter_mut().flatten().for_each(|subplan| subplan.close());
        self.shared.ctes.iter_mut().flatten().for_each(|cte| cte.close());
    }
}

impl<'a> Run<'a> {
    #[inline]
    pub fn snapshot(&self) -> Result<&'a Snapshot> {
        self.snapshot.ok_or_else(|| Error::unsupported("reading a table here"))
    }

    #[inline]
    pub fn host(&mut self) -> Result<&mut dyn Host> {
        self.environment.host()
    }

    /// Every loop that may be long calls it, so that the statement can be cancelled, or stopped for want of memory.
    #[inline]
    pub fn step(&mut self) -> Result<()> {
        spatedb_memory::check()?;
        self.shared.steps = self.shared.steps.wrapping_add(1);
        if self.shared.steps.is_multiple_of(1024) { self.snapshot()?.check_interrupts() } else { Ok(()) }
    }

    #[inline]
    pub fn values<'s>(&'s self, slots: &'s [Slot]) -> impl Iterator<Item = Value> + 's {
        slots.iter().map(|&slot| self.slots[slot].clone())
    }

    #[inline]
    pub fn restore(&mut self, slots: &[Slot], values: &[Value]) {
        for (&slot, value) in slots.iter().zip(values) {
            self.slots[slot].assign(value);
        }
    }

    #[inline]
    /// Changes a counter, so that what depends on it is computed again.
    pub fn bump(&mut self, slot: Slot) {
        self.slots[slot] = Value::Int(self.slots[slot].as_int().map_or(0, |count| count + 1));
    }

    pub fn set_null(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.slots[slot] = Value::Null);
    }
}

/// The columns from outside that a cached result depends on, and the values that it was computed for.
pub(crate) struct Dependencies {
    slots: Vec<Slot>,
    values: Vec<Value>,
    generation: Option<u64>,
}

impl Dependencies {
    pub fn new(slots: Vec<Slot>) -> Self {
        Self { slots, values: Vec::new(), generation: None }
    }

    /// Whether the result must be computed again. It then counts as having been.
    pub fn changed(&mut self, run: &Run) -> bool {
        let is_same = |(&slot, value): (&Slot, &Value)| run.slots[slot].is_identical(value);
        if self.generation == Some(run.shared.generation) && self.slots.iter().zip(&self.values).all(is_same) {
            return false;
        }
        self.generation = Some(run.shared.generation);
        self.values.clear();
        self.values.extend(run.values(&self.slots));
        true
    }
}

/// Slots that volatile results depend on. They change with each outer row, even if its values are those of the last.
pub(crate) struct Expiries(pub Vec<Slot>);

impl Expiries {
    #[inline]
    pub fn expire(&self, run: &mut Run) {
        self.0.iter().for_each(|&slot| run.bump(slot));
    }
}

/// A row's address as a `tid`, whose offsets count from one.
pub(crate) fn tid(row: RowId) -> Value {
    Value::Int(i64::from(row.page) << 16 | (i64::from(row.slot) + 1))
}

pub(crate) fn row_id(tid: &Value) -> Option<RowId> {
    let tid = tid.as_int()?;
    Some(RowId { page: (tid >> 16) as u32, slot: (tid as u16).checked_sub(1)? })
}
