//! Reads relations.

use std::sync::Arc;

use spatedb_catalog::Relation;
use spatedb_engine::RowId;
use spatedb_error::Result;
use spatedb_planner::{Access, KeyMatch, Scan};
use spatedb_query::{Expr, Oid, SystemColumn};
use spatedb_table::{Projection, Reader, Table};
use spatedb_types::Value;

use super::auto_index::AutoIndex;
use super::index_range::IndexRanges;
use super::{Boxed, Operator};
use crate::compiler::{Columns, Compiler};
use crate::expr::Code;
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
    /// Each condition, after the columns that it is the first to read. A row is decoded only as far as it passes.
    filter: Vec<(Projection, Code)>,
    /// For an `OR`, the term that each index is read for.
    terms: Vec<Code>,
    /// The columns that no condition reads.
    rest: Projection,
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
        'rows: loop {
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
            for (columns, condition) in &mut self.filter {
                columns.decode(&self.table, bytes, run.slots)?;
                if !condition.holds(run)? {
                    continue 'rows;
                }
            }
            self.rest.decode(&self.table, bytes, run.slots)?;
            if !self.path.accepts(&mut self.terms, run)? {
                continue;
            }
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
        let (mut filter, mut tested) = (Vec::new(), Vec::new());
        for condition in &scan.filter {
            let mark = self.mark();
            filter.push(self.expr(condition)?);
            tested.push(self.inputs_since(mark));
        }
        let (terms, indexes) = match &scan.access {
            Access::Index(access) => (Vec::new(), vec![access]),
            Access::AnyIndex(ranges) => ranges.iter().map(|(term, access)| (term, access)).unzip(),
            _ => Default::default(),
        };
        let terms = self.exprs(terms)?;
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
        let mut unread = columns.plain.clone();
        let first_reads = |slots: Vec<Slot>| {
            let read: Vec<_> = unread.extract_if(.., |(_, slot)| slots.contains(slot)).collect();
            Projection::new(&table.layout, &read)
        };
        let filter = tested.into_iter().map(first_reads).zip(filter).collect();
        Ok(Box::new(TableScan {
            rest: Projection::new(&table.layout, &unread),
            table,
            oid: scan.relation.oid,
            expressions,
            path,
            reader: Reader::default(),
            meter: ScanMeter::new(scan.relation.oid, indexes.iter().map(|access| access.index.oid).collect()),
            columns,
            filter,
            terms,
            current_row: self.current_rows.get(&scan.source).copied(),
        }))
    }

    fn computed_scan(&mut self, scan: &Scan, columns: Columns, equalities: &[(u16, Expr)]) -> Result<Boxed> {
        let equalities =
            equalities.iter().map(|(column, value)| Ok((*column, self.expr(value)?))).collect::<Result<_>>()?;
        Ok(Box::new(ComputedScan { relation: scan.relation.clone(), equalities, columns, rows: Default::default() }))
    }
}
