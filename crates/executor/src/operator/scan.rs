//! Reads relations.

use std::sync::Arc;

use spatedb_catalog::Relation;
use spatedb_engine::RowId;
use spatedb_error::Result;
use spatedb_planner::{Access, KeyMatch, Scan};
use spatedb_query::{Expr, Oid, SystemColumn};
use spatedb_table::{ColumnSet, Reader, Table};
use spatedb_types::Value;

use super::auto_index::AutoIndex;
use super::index_range::IndexRanges;
use super::{Boxed, Operator};
use crate::compiler::{Columns, Compiler};
use crate::expr::{Code, all_hold};
use crate::run::{Run, Slot, row_id, tid};
use crate::stored::{IndexExpressions, table_with_indexes};
use crate::usage::ScanMeter;

struct TableScan {
    table: Table,
    oid: Oid,
    expressions: IndexExpressions,
    path: Path,
    reader: Reader,
    meter: ScanMeter,
    columns: Columns,
    filter: Vec<Code>,
    /// For an `OR`, the term that each index is read for.
    terms: Vec<Code>,
    /// What the filter reads, and what is decoded only for the rows that pass it.
    stages: [Stage; 2],
    decoded: Vec<Value>,
    /// Where to leave the stored row for a write or a lock.
    current_row: Option<usize>,
}

enum Path {
    Sequential,
    Repeated(Box<AutoIndex>),
    /// Ranges of each of the table's indexes in turn.
    Indexes {
        ranges: Vec<IndexRanges>,
        current: usize,
    },
    /// A `tid` or an array of them, and the rows still to be fetched.
    Addresses(Code, Vec<RowId>),
}

impl Path {
    /// Whether the first term that the row satisfies, if there are any terms, is the one being read for.
    #[inline]
    fn accepts(&self, terms: &mut [Code], run: &mut Run) -> Result<bool> {
        let Self::Indexes { current, .. } = self else { return Ok(true) };
        for (position, term) in terms.iter_mut().enumerate().take(current + 1) {
            if term.holds(run)? != (position == *current) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

struct Stage {
    wanted: ColumnSet,
    slots: Vec<(usize, Slot)>,
}

impl Stage {
    fn new(slots: Vec<(usize, Slot)>) -> Self {
        Self { wanted: slots.iter().map(|&(position, _)| position).collect(), slots }
    }

    #[inline]
    fn decode(&self, table: &Table, bytes: &[u8], decoded: &mut [Value], run: &mut Run) -> Result<()> {
        if !self.slots.is_empty() {
            table.decode(bytes, &self.wanted, decoded)?;
            self.slots
                .iter()
                .for_each(|&(position, slot)| std::mem::swap(&mut run.slots[slot], &mut decoded[position]));
        }
        Ok(())
    }
}

/// `writer` is the row's `xmin`. It is its `xmax` too if it was `upserted`, which is how applications tell.
pub(crate) fn set_system_columns(
    columns: &Columns,
    run: &mut Run,
    table: Oid,
    row: RowId,
    writer: u64,
    upserted: bool,
) {
    for &(column, slot) in &columns.system {
        run.slots[slot] = match column {
            SystemColumn::Ctid => tid(row),
            SystemColumn::TableOid => table.into(),
            SystemColumn::Xmin => (writer as u32).into(),
            SystemColumn::Xmax if upserted => (writer as u32).into(),
            SystemColumn::Xmax | SystemColumn::Cmin | SystemColumn::Cmax => Value::Int(0),
        };
    }
}

impl TableScan {
    /// Aims the reader at the next stretch of rows, if there is one.
    fn seek(&mut self, run: &mut Run) -> Result<bool> {
        Ok(match &mut self.path {
            Path::Sequential => false,
            Path::Repeated(index) => index.next_row().map(|row| self.reader.seek_row(row)).is_some(),
            Path::Indexes { ranges, current } => {
                let snapshot = run.snapshot()?;
                while *current < ranges.len()
                    && !ranges[*current].seek(&mut self.reader, &self.table, *current, snapshot)
                {
                    *current += 1;
                }
                let is_aimed = *current < ranges.len();
                if is_aimed {
                    self.meter.begin(run, *current)?;
                }
                is_aimed
            }
            Path::Addresses(_, rows) => rows.pop().map(|row| self.reader.seek_row(row)).is_some(),
        })
    }
}

impl Operator for TableScan {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.reader.close();
        match &mut self.path {
            Path::Sequential => {
                self.meter.begin(run, 0)?;
                self.reader.scan(&self.table);
            }
            Path::Repeated(index) => {
                if !index.open(&self.table, run)? {
                    self.meter.begin(run, 0)?;
                    self.reader.scan(&self.table);
                }
            }
            Path::Indexes { ranges, current } => {
                *current = 0;
                ranges.iter_mut().try_for_each(|ranges| ranges.open(run))?;
            }
            Path::Addresses(code, rows) => {
                let value = code.eval(run)?;
                let tids = value.as_array().map_or(std::slice::from_ref(&value), |array| array.elements());
                *rows = tids.iter().filter_map(row_id).collect();
                rows.sort_unstable_by(|a, b| b.cmp(a));
                rows.dedup();
            }
        }
        self.seek(run).map(drop)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        let snapshot = run.snapshot()?;
        loop {
            run.step()?;
            let Some(seen) = self.reader.advance(&self.table, &mut self.expressions.context(run.host()?), snapshot)?
            else {
                if self.seek(run)? {
                    continue;
                }
                return Ok(false);
            };
            self.meter.rows += 1;
            let bytes = self.reader.bytes();
            self.stages[0].decode(&self.table, bytes, &mut self.decoded, run)?;
            self.columns.set_present(run);
            if !self.columns.system.is_empty() {
                set_system_columns(
                    &self.columns,
                    run,
                    self.oid,
                    seen.row,
                    seen.version.writer().0,
                    seen.version.upserted(),
                );
            }
            if !all_hold(&mut self.filter, run)? || !self.path.accepts(&mut self.terms, run)? {
                continue;
            }
            self.stages[1].decode(&self.table, bytes, &mut self.decoded, run)?;
            if let Some(index) = self.current_row {
                let current = &mut run.shared.current_rows[index];
                current.seen = Some(seen);
                bytes.clone_into(&mut current.bytes);
            }
            return Ok(true);
        }
    }

    fn close(&mut self) {
        self.meter.end();
        self.reader.close();
        if let Path::Repeated(index) = &mut self.path {
            index.close();
        }
        for stage in &self.stages {
            stage.slots.iter().for_each(|&(position, _)| self.decoded[position] = Value::Null);
        }
    }
}

/// Reads a system relation or a sequence.
struct ComputedScan {
    relation: Arc<Relation>,
    equalities: Vec<(u16, Code)>,
    columns: Columns,
    rows: std::iter::Enumerate<std::vec::IntoIter<Vec<Value>>>,
}

impl Operator for ComputedScan {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        let rows = if let Some(sequence) = self.relation.sequence() {
            let position = sequence.counter.position();
            vec![vec![
                position.last_value.into(),
                Value::Int(sequence.counter.logged_ahead() as i64),
                position.is_called.into(),
            ]]
        } else {
            let equalities = self.equalities.iter_mut().map(|(column, code)| Ok((*column, code.eval(run)?)));
            let equalities = equalities.collect::<Result<Vec<_>>>()?;
            let needed: Vec<u16> = self.columns.positions().map(|position| position as u16).collect();
            let is_hopeless = equalities.iter().any(|(_, value)| value.is_null());
            if is_hopeless { Vec::new() } else { run.host()?.scan_system(&self.relation, &equalities, &needed)? }
        };
        self.rows = rows.into_iter().enumerate();
        Ok(())
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        run.step()?;
        let Some((number, row)) = self.rows.next() else { return Ok(false) };
        self.columns.set(run, &row);
        let address = RowId { page: (number >> 8) as u32, slot: (number & 0xff) as u16 };
        set_system_columns(&self.columns, run, self.relation.oid, address, 1, false);
        Ok(true)
    }

    fn close(&mut self) {
        self.rows = Default::default();
    }
}

impl Compiler<'_> {
    pub(super) fn scan(&mut self, scan: &Scan) -> Result<Boxed> {
        self.reads_tables = true;
        let mark = self.mark();
        let filter = self.exprs(&scan.filter)?;
        let (terms, indexes) = match &scan.access {
            Access::Index(access) => (Vec::new(), vec![access]),
            Access::AnyIndex(ranges) => ranges.iter().map(|(term, access)| (term, access)).unzip(),
            _ => Default::default(),
        };
        let terms = self.exprs(terms)?;
        let tested = self.inputs_since(mark);
        let columns = self.take(scan.source);
        let path = match &scan.access {
            Access::Computed { equalities } => {
                return self.filtered(filter, |this| this.computed_scan(scan, columns, equalities));
            }
            Access::Sequential { equalities } if equalities.is_empty() => Path::Sequential,
            Access::Sequential { equalities } => Path::Repeated(Box::new(self.auto_index(equalities)?)),
            Access::Index(_) | Access::AnyIndex(_) => {
                let ranges = indexes.iter().map(|access| self.index_ranges(access)).collect::<Result<_>>()?;
                Path::Indexes { ranges, current: 0 }
            }
            Access::Address(KeyMatch::Value(tids) | KeyMatch::AnyOf(tids)) => {
                Path::Addresses(self.expr(tids)?, Vec::new())
            }
            Access::Address(KeyMatch::Null) => Path::Addresses(Code::Const(Value::Null), Vec::new()),
        };
        let (table, expressions) =
            table_with_indexes(&scan.relation, indexes.iter().map(|access| &*access.index), self.catalog)?;
        let (early, late) = columns.plain.iter().partition(|(_, slot)| tested.contains(slot));
        Ok(Box::new(TableScan {
            decoded: vec![Value::Null; table.layout.width()],
            table,
            oid: scan.relation.oid,
            expressions,
            path,
            reader: Reader::default(),
            meter: ScanMeter::new(scan.relation.oid, indexes.iter().map(|access| access.index.oid).collect()),
            columns,
            filter,
            terms,
            stages: [Stage::new(early), Stage::new(late)],
            current_row: self.current_rows.get(&scan.source).copied(),
        }))
    }

    fn computed_scan(&mut self, scan: &Scan, columns: Columns, equalities: &[(u16, Expr)]) -> Result<Boxed> {
        let equalities =
            equalities.iter().map(|(column, value)| Ok((*column, self.expr(value)?))).collect::<Result<_>>()?;
        Ok(Box::new(ComputedScan { relation: scan.relation.clone(), equalities, columns, rows: Default::default() }))
    }
}
