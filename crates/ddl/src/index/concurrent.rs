//! Creating, rebuilding and dropping an index while its table is being written.
//!
//! Each takes several transactions, under a `ShareUpdateExclusive` lock that outlasts them. After each change to the
//! index's state it waits for the transactions that may have planned without that change.
//!
//! A new index starts empty and invalid: writers keep it up, but may find no entry to delete. It is then filled a few
//! pages at a time. A row is locked while its key goes in, so its writers either come first, and leave the entry to be
//! found already there, or come after, and find it. A failure leaves the index invalid, as it does in PostgreSQL.

use spatedb_catalog::{Constraint, Oid, Persistence, Relation};
use spatedb_engine::{Claim, Heap, Isolation, LockMode, LockScope, LockTag, RowId, RowLock, Seen, Snapshot, Wait};
use spatedb_error::Result;
use spatedb_executor::IndexKeys;
use spatedb_parser::ast;

use super::Spec;
use crate::context::Context;
use crate::drop::{self, Behavior};
use crate::lookup;
use crate::naming::{self, Among};

pub(crate) const MODE: LockMode = LockMode::ShareUpdateExclusive;

/// How much of the table is locked at once, and so how long a writer may have to wait.
const BATCH_PAGES: u32 = 4;

pub(crate) fn create(cx: &mut Context, statement: &ast::CreateIndex) -> Result<()> {
    cx.host.require_no_transaction_block("CREATE INDEX CONCURRENTLY")?;
    let Some((table, spec)) = super::prepare(cx, statement, MODE)? else { return Ok(()) };
    if table.persistence == Persistence::Temporary {
        return super::create_and_build(cx, &table, spec).map(std::mem::drop);
    }
    holding(cx, table.oid, |cx| {
        let index = create_and_fill(cx, &table, spec)?;
        super::edit(cx, index, |index| index.valid = true)
    })
}

/// Fills a twin of the index, trades storage with it, and drops it. The table is locked in [`MODE`].
pub(crate) fn rebuild(cx: &mut Context, oid: Oid) -> Result<()> {
    let relation = cx.relation(oid)?;
    let old = super::live_definition(&relation)?;
    let table = cx.relation(old.table)?;
    if table.persistence == Persistence::Temporary {
        return super::rebuild(cx, oid);
    }
    let deferrable = old.constraint.map(|oid| cx.get::<Constraint>(oid)).transpose()?.is_some_and(|key| key.deferrable);
    let spec = Spec {
        name: Some(naming::choose(&cx.catalog(), table.schema, Among::Relations, &relation.name, &[], "ccnew")),
        // Around the trade, writers differ on which tree is whose, so both must refuse duplicates. A deferrable
        // constraint is checked by reading, and either tree will do.
        unique: old.unique && !deferrable,
        ..Spec::of(&relation, old)
    };
    holding(cx, table.oid, |cx| {
        let twin = create_and_fill(cx, &table, spec)?;
        let filled = super::definition(&*cx.relation(twin)?)?.tree.clone();
        super::edit(cx, oid, |index| (index.tree, index.valid) = (filled, true))?;
        super::edit(cx, twin, |index| index.tree = old.tree.clone())?;
        retire(cx, table.oid, twin)
    })
}

pub(crate) fn drop(cx: &mut Context, objects: &[ast::Object], if_exists: bool, behavior: Behavior) -> Result<()> {
    cx.host.require_no_transaction_block("DROP INDEX CONCURRENTLY")?;
    let [ast::Object::Relation(kind, name)] = objects else {
        return Err(error!(
            FEATURE_NOT_SUPPORTED,
            "DROP INDEX CONCURRENTLY does not support dropping multiple objects"
        ));
    };
    if behavior == Behavior::Cascade {
        return Err(error!(FEATURE_NOT_SUPPORTED, "DROP INDEX CONCURRENTLY does not support CASCADE"));
    }
    let target = match drop::relation(cx, *kind, name, MODE) {
        Err(error) if lookup::is_missing(&error) => return cx.skip_or_fail(if_exists, error),
        found => found?,
    };
    drop::require_independent(cx, target, &[])?;
    if cx.catalog().dependents(target.oid).next().is_some() {
        // This fails, and names the foreign keys that need the index.
        return drop::addresses(cx, &[target], behavior);
    }
    let table = super::definition(&*cx.relation(target.oid)?)?.table;
    holding(cx, table, |cx| {
        super::edit(cx, target.oid, |index| index.valid = false)?;
        retire(cx, table, target.oid)
    })
}

/// Keeps the table's lock across the commits that `work` makes. The last transaction has a hold of its own.
fn holding(cx: &mut Context, table: Oid, work: impl FnOnce(&mut Context) -> Result<()>) -> Result<()> {
    cx.session().lock(LockTag::Relation(table), MODE, LockScope::Session, Wait::Block)?;
    let outcome = work(cx).and_then(|()| cx.host.lock_relation(table, MODE));
    cx.session().unlock(LockTag::Relation(table), MODE);
    outcome
}

/// Commits, and waits for those of the table's present users whose locks conflict with `mode`.
fn publish(cx: &mut Context, table: Oid, mode: LockMode) -> Result<()> {
    cx.host.commit_and_continue()?;
    cx.session().await_lockers(LockTag::Relation(table), mode)
}

/// Takes an invalid index from its readers, then from its writers, and then drops it.
fn retire(cx: &mut Context, table: Oid, index: Oid) -> Result<()> {
    publish(cx, table, LockMode::AccessExclusive)?;
    IndexKeys::new(&cx.catalog(), index)?.tree().retire();
    super::edit(cx, index, |index| index.retired = true)?;
    publish(cx, table, LockMode::AccessExclusive)?;
    cx.remove(index)
}

/// Returns an index that is complete, but still marked invalid.
fn create_and_fill(cx: &mut Context, table: &Relation, spec: Spec) -> Result<Oid> {
    let oid = super::create(cx, table, spec, None)?;
    super::edit(cx, oid, |index| index.valid = false)?;
    publish(cx, table.oid, LockMode::Share)?;

    let mut keys = IndexKeys::new(&cx.catalog(), oid)?;
    let heap = keys.heap().clone();
    for first in (0..heap.page_count()).step_by(BATCH_PAGES as usize) {
        let mut busy = Vec::new();
        in_transaction(cx, table.owner, |cx, snapshot| {
            let mut scan = heap.scan_pages(first..first.saturating_add(BATCH_PAGES));
            while let Some(row) = scan.next(snapshot)? {
                let seen = Seen { row: row.id, version: row.version };
                busy.extend(add(cx, &mut keys, &heap, snapshot, (seen, row.bytes), Wait::Never)?);
            }
            Ok(())
        })?;
        // To wait for one row while holding others could put a writer into a deadlock.
        for row in busy {
            in_transaction(cx, table.owner, |cx, snapshot| {
                let mut bytes = Vec::new();
                let Some(version) = heap.fetch(snapshot, row, &mut bytes)? else { return Ok(()) };
                add(cx, &mut keys, &heap, snapshot, (Seen { row, version }, &bytes), Wait::Block).map(std::mem::drop)
            })?;
        }
    }
    super::definition(&*cx.relation(oid)?)?.tree.mark_built(cx.session())?;
    Ok(oid)
}

fn in_transaction(
    cx: &mut Context,
    owner: Oid,
    work: impl FnOnce(&mut Context, &Snapshot) -> Result<()>,
) -> Result<()> {
    cx.session().check_interrupts()?;
    cx.session().set_isolation(Isolation::ReadCommitted);
    let snapshot = cx.session().snapshot();
    cx.as_role(owner, |cx| work(cx, &snapshot))?;
    cx.host.commit_and_continue()
}

/// Locks a row, and indexes its newest version. Returns the row if it is busy.
fn add(
    cx: &mut Context,
    keys: &mut IndexKeys,
    heap: &Heap,
    snapshot: &Snapshot,
    (seen, bytes): (Seen, &[u8]),
    wait: Wait,
) -> Result<Option<RowId>> {
    let mut latest = Vec::new();
    match heap.lock(cx.session(), snapshot, seen, RowLock::Share, wait, &mut latest)? {
        Claim::Done => keys.add(cx.host, seen.row, bytes)?,
        Claim::Changed(_) => keys.add(cx.host, seen.row, &latest)?,
        Claim::Deleted | Claim::ChangedBySelf { .. } => {}
        Claim::Busy => return Ok(Some(seen.row)),
    }
    Ok(None)
}
