//! Row locks, and the recheck that follows waiting for a row.
//!
//! At READ COMMITTED, a statement that finds that another transaction has changed a row goes on with the new
//! version, if that still satisfies its conditions when joined with the same rows of the other tables. Those rows are
//! still in their slots, so the recheck decodes the new version into its own and evaluates the conditions again.
//! The old version is put back before the input goes on, since a join may yet compare it with other rows.

use std::sync::Arc;

use spatedb_catalog::Relation;
use spatedb_engine::{Claim, RowLock, Seen, Version, Wait};
use spatedb_error::{Error, Result, SqlState};
use spatedb_planner::{Node, OuterJoin};
use spatedb_query::{Expr, LockStrength, LockWait, Oid, RowLocking, SourceId, SystemColumn};
use spatedb_table::{ColumnSet, Table};
use spatedb_types::Value;

use super::scan::set_system_columns;
use super::{Boxed, Operator};
use crate::compiler::{Columns, Compiler, Field};
use crate::expr::{Code, all_hold};
use crate::run::{Run, Slot, StoredRow, row_id};
use crate::stored::table_with_indexes;

/// What rechecks have overwritten in the slots of the input's present row.
#[derive(Default)]
pub(crate) struct Displaced(Vec<(Slot, Value)>);

impl Displaced {
    fn take(&mut self, slots: impl Iterator<Item = Slot>, run: &mut Run) {
        self.0.extend(slots.map(|slot| (slot, std::mem::replace(&mut run.slots[slot], Value::Null))));
    }

    /// A slot may have been overwritten several times.
    #[inline]
    pub fn restore(&mut self, run: &mut Run) {
        while let Some((slot, value)) = self.0.pop() {
            run.slots[slot] = value;
        }
    }

    #[inline]
    pub fn forget(&mut self) {
        self.0.clear();
    }
}

/// The row of one source that is to be locked or changed.
pub(crate) struct Claimed {
    table: Oid,
    address: Slot,
    current_row: usize,
    /// What the rest of the plan reads of it.
    columns: Columns,
    wanted: ColumnSet,
    decoded: Vec<Value>,
    /// The stored form of the version in hand.
    pub bytes: Vec<u8>,
}

impl Claimed {
    /// Finds the version that the input's row came from. There is none where an outer join found no match.
    pub fn find(&mut self, table: &Table, run: &mut Run) -> Result<Option<Seen>> {
        let Some(row) = row_id(&run.slots[self.address]) else { return Ok(None) };
        let current = &mut run.shared.current_rows[self.current_row];
        if let Some(seen) = current.seen.take_if(|seen| seen.row == row) {
            std::mem::swap(&mut self.bytes, &mut current.bytes);
            return Ok(Some(seen));
        }
        Ok(table.heap.fetch(run.snapshot()?, row, &mut self.bytes)?.map(|version| Seen { row, version }))
    }

    /// Moves to a newer version, whose stored form is taken from `latest`.
    pub fn advance(
        &mut self,
        table: &Table,
        run: &mut Run,
        seen: &mut Seen,
        version: Version,
        latest: &mut Vec<u8>,
        displaced: &mut Displaced,
    ) -> Result<()> {
        displaced.take(self.columns.slots(), run);
        seen.version = version;
        std::mem::swap(&mut self.bytes, latest);
        self.publish(table, run, *seen)
    }

    /// Shows the version in hand to the rest of the plan.
    pub fn publish(&mut self, table: &Table, run: &mut Run, seen: Seen) -> Result<()> {
        self.decoded.resize(table.layout.width(), Value::Null);
        table.decode(&self.bytes, &self.wanted, &mut self.decoded)?;
        self.columns.set(run, &self.decoded);
        set_system_columns(&self.columns, run, self.table, seen.row, seen.version.writer().0, seen.version.upserted());
        self.decoded.clear();
        Ok(())
    }
}

struct Lock {
    input: Boxed,
    tables: Vec<LockedTable>,
    /// Each one's conditions, and the slots of its nullable side.
    outer_joins: Vec<(Vec<Code>, Vec<Slot>)>,
    displaced: Displaced,
    recheck: Vec<Code>,
    latest: Vec<u8>,
}

struct LockedTable {
    name: String,
    table: Table,
    row: Claimed,
    mode: RowLock,
    wait: LockWait,
}

impl Lock {
    /// Returns whether the row is still to be yielded.
    fn lock_row(&mut self, run: &mut Run) -> Result<bool> {
        let (snapshot, mut is_changed) = (run.snapshot()?, false);
        for LockedTable { name, table, row, mode, wait } in &mut self.tables {
            let Some(mut seen) = row.find(table, run)? else { continue };
            let patience = if *wait == LockWait::Block { Wait::Block } else { Wait::Never };
            match table.heap.lock(run.host()?.session(), snapshot, seen, *mode, patience, &mut self.latest)? {
                Claim::Done => {}
                Claim::Changed(version) => {
                    row.advance(table, run, &mut seen, version, &mut self.latest, &mut self.displaced)?;
                    is_changed = true;
                }
                Claim::Busy if *wait == LockWait::NoWait => {
                    let message = format!("could not obtain lock on row in relation \"{name}\"");
                    return Err(Error::new(SqlState::LOCK_NOT_AVAILABLE, message));
                }
                Claim::Busy | Claim::Deleted | Claim::ChangedBySelf { .. } => return Ok(false),
            }
        }
        Ok(!is_changed || self.still_qualifies(run)?)
    }

    /// As in PostgreSQL, a row that has lost its partner in an outer join gets NULLs, and no other is sought.
    fn still_qualifies(&mut self, run: &mut Run) -> Result<bool> {
        for (on, nullable) in &mut self.outer_joins {
            if !all_hold(on, run)? {
                self.displaced.take(nullable.iter().copied(), run);
            }
        }
        all_hold(&mut self.recheck, run)
    }
}

impl Operator for Lock {
    fn open(&mut self, run: &mut Run) -> Result<()> {
        self.displaced.forget();
        self.input.open(run)
    }

    fn next(&mut self, run: &mut Run) -> Result<bool> {
        loop {
            self.displaced.restore(run);
            if !self.input.next(run)? {
                return Ok(false);
            }
            if self.lock_row(run)? {
                return Ok(true);
            }
        }
    }

    fn close(&mut self) {
        self.displaced.forget();
        self.input.close();
    }
}

impl Compiler<'_> {
    /// Call it after compiling all that reads the row, and before its scan.
    pub fn claimed(&mut self, source: SourceId, table: Oid) -> Claimed {
        let address = self.demand(source, Field::System(SystemColumn::Ctid));
        let current_row = self.shared.current_rows.len();
        self.shared.current_rows.push(StoredRow::default());
        self.current_rows.insert(source, current_row);
        let columns = self.demanded(source);
        let wanted = columns.positions().collect();
        Claimed { table, address, current_row, columns, wanted, decoded: Vec::new(), bytes: Vec::new() }
    }

    pub(super) fn lock(
        &mut self,
        input: &Node,
        locks: &[(RowLocking, Arc<Relation>)],
        outer_joins: &[OuterJoin],
        recheck: &[Expr],
    ) -> Result<Boxed> {
        let recheck = self.exprs(recheck)?;
        let conditions = outer_joins.iter().map(|join| self.exprs(&join.on)).collect::<Result<Vec<_>>>()?;
        let nullable_slots = |join: &OuterJoin| {
            join.nullable.iter().flat_map(|&source| self.demanded(source).slots().collect::<Vec<_>>()).collect()
        };
        let outer_joins = conditions.into_iter().zip(outer_joins.iter().map(nullable_slots)).collect();
        let mut tables = Vec::new();
        for (lock, relation) in locks {
            let mode = match lock.strength {
                LockStrength::KeyShare => RowLock::KeyShare,
                LockStrength::Share => RowLock::Share,
                LockStrength::NoKeyUpdate => RowLock::NoKeyUpdate,
                LockStrength::Update => RowLock::Update,
            };
            let (table, _) = table_with_indexes(relation, None, self.catalog)?;
            let row = self.claimed(lock.source, relation.oid);
            tables.push(LockedTable { name: relation.name.clone(), table, row, mode, wait: lock.wait });
        }
        let input = self.node(input)?;
        Ok(Box::new(Lock { input, tables, outer_joins, displaced: Displaced::default(), recheck, latest: Vec::new() }))
    }
}
