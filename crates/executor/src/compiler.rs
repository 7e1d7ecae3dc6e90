//! Gives columns their slots while a plan is turned into operators.
//!
//! A plan is compiled from the top down, each user of a column before the operator that produces it. The first use
//! *demands* a slot, and the producer later *takes* all the demands on its source. So a scan decodes just the columns
//! that something reads, and a sort carries just those that were demanded above it and are produced below.

use std::collections::BTreeMap;

use spatedb_catalog::Catalog;
use spatedb_error::{Error, Result};
use spatedb_planner::{PRESENT, Subplan};
use spatedb_query::{SourceId, SystemColumn};
use spatedb_types::Value;

use crate::run::{Dependencies, Expiries, Frame, Run, Shared, Slot};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Field {
    Column(u16),
    System(SystemColumn),
    /// Of a CTE: a number that changes whenever its rows do.
    Edition,
    /// Of a recursive CTE: the same for the rows of its previous round.
    Round,
}

pub(crate) struct Compiler<'a> {
    pub catalog: &'a Catalog,
    /// `None` for expressions that stand alone, whose columns are passed as parameters.
    pub subplans: Option<&'a BTreeMap<SourceId, Subplan>>,
    pub shared: Shared,
    demands: BTreeMap<(SourceId, Field), Slot>,
    /// By slot, whether its producer is still to come.
    awaited: Vec<bool>,
    /// Every use and every production of a slot, in order.
    uses: Vec<Slot>,
    produced: Vec<Slot>,
    /// For each volatile result that is cached, its slot among some [`Expiries`], and the outer columns that it reads.
    expiries: Vec<(Slot, Vec<Slot>)>,
    /// How many calls so far may give another result each time.
    pub volatile_calls: usize,
    pub calls_sql_functions: bool,
    /// Whether a written table's checks, generated columns or indexes make either kind of call.
    pub rules_need_session: bool,
    pub reads_tables: bool,
    /// For each write, whether it could stop at a row that is held and later go on.
    pub pausable_writes: Vec<bool>,
    /// Where [`spatedb_query::ExprKind::Operand`] is.
    pub operand: Option<Slot>,
    /// Positions in [`Shared`]'s lists. A subplan's comes with the slots that it uses.
    pub compiled_subplans: BTreeMap<SourceId, (usize, Vec<Slot>)>,
    pub ctes: BTreeMap<SourceId, usize>,
    pub current_rows: BTreeMap<SourceId, usize>,
    /// By the address of the plan's node, if the run is to be measured.
    pub counters: Option<BTreeMap<usize, usize>>,
    pub in_cte: bool,
}

/// A point in the compilation.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    slots: usize,
    uses: usize,
    produced: usize,
    volatile_calls: usize,
}

/// The demanded columns of one source.
#[derive(Default)]
pub(crate) struct Columns {
    /// Positions, in order, and their slots.
    pub plain: Vec<(usize, Slot)>,
    pub system: Vec<(SystemColumn, Slot)>,
    present: Option<Slot>,
}

impl<'a> Compiler<'a> {
    pub fn new(catalog: &'a Catalog, subplans: Option<&'a BTreeMap<SourceId, Subplan>>) -> Self {
        Self {
            catalog,
            subplans,
            shared: Shared::default(),
            demands: BTreeMap::new(),
            awaited: Vec::new(),
            uses: Vec::new(),
            produced: Vec::new(),
            expiries: Vec::new(),
            volatile_calls: 0,
            pausable_writes: Vec::new(),
            calls_sql_functions: false,
            rules_need_session: false,
            reads_tables: false,
            operand: None,
            compiled_subplans: BTreeMap::new(),
            ctes: BTreeMap::new(),
            current_rows: BTreeMap::new(),
            counters: None,
            in_cte: false,
        }
    }

    pub fn finish(self) -> Result<Frame> {
        match self.demands.first_key_value() {
            Some((column, _)) => Err(Error::internal(format!("nothing in the plan produces {column:?}"))),
            None => Ok(Frame { slots: vec![Value::Null; self.awaited.len()], shared: self.shared }),
        }
    }

    /// A slot that belongs to no source. Its producer calls [`Self::produce`].
    pub fn new_slot(&mut self) -> Slot {
        self.awaited.push(true);
        self.awaited.len() - 1
    }

    pub fn demand(&mut self, source: SourceId, field: Field) -> Slot {
        let slot = self.demands.get(&(source, field)).copied().unwrap_or_else(|| self.new_slot());
        self.demands.insert((source, field), slot);
        self.note_use(slot)
    }

    pub fn note_use(&mut self, slot: Slot) -> Slot {
        self.uses.push(slot);
        slot
    }

    pub fn is_awaited(&self, slot: Slot) -> bool {
        self.awaited[slot]
    }

    pub fn produce(&mut self, slot: Slot) -> Slot {
        self.awaited[slot] = false;
        self.produced.push(slot);
        slot
    }

    pub fn take_field(&mut self, source: SourceId, field: Field) -> Option<Slot> {
        self.demands.remove(&(source, field)).map(|slot| self.produce(slot))
    }

    /// The demands on a source so far, which stay for its producer.
    pub fn demanded(&self, source: SourceId) -> Columns {
        let mut columns = Columns::default();
        for (&(_, field), &slot) in self.demands.range((source, Field::Column(0))..(source, Field::Edition)) {
            match field {
                Field::Column(PRESENT) => columns.present = Some(slot),
                Field::Column(position) => columns.plain.push((position.into(), slot)),
                Field::System(column) => columns.system.push((column, slot)),
                Field::Edition | Field::Round => {}
            }
        }
        columns
    }

    pub fn take(&mut self, source: SourceId) -> Columns {
        let columns = self.demanded(source);
        let taken = self.demands.extract_if((source, Field::Column(0))..(source, Field::Edition), |_, _| true);
        for slot in taken.map(|(_, slot)| slot).collect::<Vec<_>>() {
            self.produce(slot);
        }
        columns
    }

    pub fn mark(&self) -> Mark {
        Mark {
            slots: self.awaited.len(),
            uses: self.uses.len(),
            produced: self.produced.len(),
            volatile_calls: self.volatile_calls,
        }
    }

    /// The slots that were demanded before the mark, and have been produced since.
    pub fn outputs_since(&self, mark: Mark) -> Vec<Slot> {
        self.produced[mark.produced..].iter().copied().filter(|&slot| slot < mark.slots).collect()
    }

    /// The slots that have been used since the mark, and are produced elsewhere.
    pub fn inputs_since(&self, mark: Mark) -> Vec<Slot> {
        let mut slots: Vec<Slot> = self.uses[mark.uses..].iter().copied().filter(|&slot| self.awaited[slot]).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    pub fn has_inputs_since(&self, mark: Mark) -> bool {
        self.uses[mark.uses..].iter().any(|&slot| self.awaited[slot])
    }

    pub fn is_volatile_since(&self, mark: Mark) -> bool {
        self.volatile_calls > mark.volatile_calls
    }

    /// For caching what has been compiled since the mark.
    pub fn dependencies_since(&mut self, mark: Mark) -> Dependencies {
        let mut slots = self.inputs_since(mark);
        if self.is_volatile_since(mark) {
            let columns =
                self.demands.iter().filter(|((_, field), slot)| *field < Field::Edition && slots.contains(slot));
            let columns = columns.map(|(_, &slot)| slot).collect();
            let expiry = self.new_slot();
            self.expiries.push((expiry, columns));
            slots.push(expiry);
        }
        Dependencies::new(slots)
    }

    /// Those of the caches since the mark that read a column of the supplier's.
    pub fn take_expiries(&mut self, mark: Mark, supplier: Supplier) -> Expiries {
        let is_awaited = matches!(supplier, Supplier::StillToCompile);
        let taken = self.expiries.extract_if(.., |(expiry, columns)| {
            *expiry >= mark.slots && columns.iter().any(|&column| self.awaited[column] == is_awaited)
        });
        Expiries(taken.map(|(expiry, _)| expiry).collect())
    }
}

/// What produces the columns that make a cache expire.
#[derive(Clone, Copy)]
pub(crate) enum Supplier {
    /// The outer side of a nested loop.
    Compiled,
    /// The query around a subquery.
    StillToCompile,
}

impl Columns {
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.plain.iter().map(|&(position, _)| position)
    }

    pub fn is_empty(&self) -> bool {
        self.plain.is_empty() && self.system.is_empty() && self.present.is_none()
    }

    #[inline]
    pub fn set_present(&self, run: &mut Run) {
        if let Some(slot) = self.present {
            run.slots[slot] = Value::Bool(true);
        }
    }

    /// Copies the plain columns from a whole row.
    #[inline]
    pub fn set(&self, run: &mut Run, row: &[Value]) {
        self.plain.iter().for_each(|&(position, slot)| run.slots[slot].assign(&row[position]));
        self.set_present(run);
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.plain.iter().map(|column| column.1).chain(self.system.iter().map(|column| column.1)).chain(self.present)
    }

    pub fn set_null(&self, run: &mut Run) {
        self.slots().for_each(|slot| run.slots[slot] = Value::Null);
    }
}
