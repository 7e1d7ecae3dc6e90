//! A throw-away hash index, for a scan that is repeated with a new key for each row of an enclosing query.
//!
//! An entry is one word: a row's address in the low bits, and as much of its key's hash as fits above that. The
//! entries are sorted, so a key's candidates are a range of them, in storage order. The scan's filter tests each.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use foldhash::quality::RandomState;
use spatedb_engine::{PAGE_SIZE, RowId};
use spatedb_error::Result;
use spatedb_query::Expr;
use spatedb_table::{ColumnSet, Table};
use spatedb_types::Value;

use crate::compiler::Compiler;
use crate::expr::{Code, eval_into};
use crate::run::Run;

/// Building the index costs about as much as this many scans.
const SCANS_BEFORE_BUILDING: u32 = 2;
/// A row takes at least two bytes of its page.
const SLOT_BITS: u32 = PAGE_SIZE.ilog2() - 1;

pub(super) struct AutoIndex {
    columns: Vec<usize>,
    values: Vec<Code>,
    hasher: RandomState,
    state: State,
    entries: Vec<u64>,
    address_mask: u64,
    candidates: Range<usize>,
    key: Vec<Value>,
}

enum State {
    Scanned(u32),
    Built,
    TooLarge,
}

impl AutoIndex {
    /// Finds the candidates for the current key. Returns false if the table must be scanned instead.
    pub fn open(&mut self, table: &Table, run: &mut Run) -> Result<bool> {
        match &mut self.state {
            State::Scanned(SCANS_BEFORE_BUILDING) => self.state = self.build(table, run)?,
            State::Scanned(scans) => *scans += 1,
            State::Built | State::TooLarge => {}
        }
        if !matches!(self.state, State::Built) {
            return Ok(false);
        }
        match eval_into(&mut self.values, run, &mut self.key) {
            // A data exception. The scan's other conditions may keep it from ever needing the key.
            Err(error) if error.state().code().starts_with("22") => return Ok(false),
            evaluated => evaluated?,
        }
        let hash = self.hash(self.key.iter());
        let start = self.entries.partition_point(|&entry| entry < hash);
        let count = self.entries[start..].iter().take_while(|&&entry| entry & !self.address_mask == hash).count();
        self.candidates = start..start + count;
        Ok(true)
    }

    pub fn next_row(&mut self) -> Option<RowId> {
        let address = self.entries[self.candidates.next()?] & self.address_mask;
        Some(RowId { page: (address >> SLOT_BITS) as u32, slot: (address % (1 << SLOT_BITS)) as u16 })
    }

    fn hash<'v>(&self, key: impl Iterator<Item = &'v Value>) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        key.for_each(|value| value.hash(&mut hasher));
        hasher.finish() & !self.address_mask
    }

    fn build(&mut self, table: &Table, run: &mut Run) -> Result<State> {
        let (snapshot, max_entries) = (run.snapshot()?, run.host()?.maintenance_work_mem_bytes() / size_of::<u64>());
        let pages = table.heap.page_count();
        self.address_mask = (u64::from(pages).next_power_of_two() << SLOT_BITS) - 1;
        let wanted: ColumnSet = self.columns.iter().copied().collect();
        let (mut scan, mut values) = (table.heap.scan_pages(0..pages), vec![Value::Null; table.layout.width()]);
        while let Some(row) = scan.next(snapshot)? {
            run.step()?;
            if self.entries.len() == max_entries {
                self.entries = Vec::new();
                return Ok(State::TooLarge);
            }
            table.decode(row.bytes, &wanted, &mut values)?;
            let key = self.columns.iter().map(|&column| &values[column]);
            if !key.clone().any(Value::is_null) {
                self.entries.push(self.hash(key) | u64::from(row.id.page) << SLOT_BITS | u64::from(row.id.slot));
            }
        }
        self.entries.sort_unstable();
        Ok(State::Built)
    }

    pub fn close(&mut self) {
        (self.state, self.entries, self.candidates) = (State::Scanned(0), Vec::new(), 0..0);
        self.key.clear();
    }
}

impl Compiler<'_> {
    pub(super) fn auto_index(&mut self, equalities: &[(u16, Expr)]) -> Result<AutoIndex> {
        Ok(AutoIndex {
            columns: equalities.iter().map(|&(column, _)| column.into()).collect(),
            values: self.exprs(equalities.iter().map(|(_, value)| value))?,
            hasher: RandomState::default(),
            state: State::Scanned(0),
            entries: Vec::new(),
            address_mask: 0,
            candidates: 0..0,
            key: Vec::new(),
        })
    }
}
