//! Giving a table new storage. The old is freed once the commit is durable, and a rollback returns to it.

use spatedb_catalog::{Column, Handle, Oid, Persistence, Relation};
use spatedb_engine::Heap;
use spatedb_error::Result;
use spatedb_query::{Expr, SourceId};

use crate::context::{Context, engine_persistence};
use crate::{index, rows};

pub(crate) fn new_heap(cx: &mut Context, persistence: Persistence) -> Result<Handle<Heap>> {
    let heap = cx.session().create_heap(engine_persistence(persistence))?;
    Ok(Handle::new(heap.id(), heap))
}

/// Leaves a table and its indexes empty.
pub(crate) fn empty(cx: &mut Context, table: Oid) -> Result<()> {
    let mut next: Relation = cx.draft(table)?;
    let heap = new_heap(cx, next.persistence)?;
    install(cx, &mut next, heap)?;
    forget_statistics(cx, table)?;
    for (index, _) in cx.catalog().indexes(table) {
        index::replace_tree(cx, index.oid)?;
    }
    Ok(())
}

/// Copies a table's rows into the shape of `next`, a [draft](Context::draft) which becomes its definition. `values` has
/// an expression over the old row for each of the new columns that is not simply the old one. The caller then rebuilds
/// the indexes.
pub(crate) fn rewrite(cx: &mut Context, mut next: Relation, values: &[(u16, Expr)]) -> Result<()> {
    let old = cx.relation(next.oid)?;
    let heap = new_heap(cx, next.persistence)?;

    // The rows go into a stand-in with no defaults, constraints or indexes, which lends them the new heap.
    let bare =
        |column: &Column| Column { dropped: column.dropped, ..Column::new(&column.name, column.ty, column.collation) };
    let oid = cx.new_oid()?;
    let columns = next.columns.iter().map(bare).collect();
    let mut stand_in = Relation::new(oid, next.schema, format!("pg_temp_{oid}"), columns, next.kind.clone());
    stand_in.persistence = next.persistence;
    set_heap(&mut stand_in, heap.clone());
    cx.create(stand_in.clone())?;

    let value = |position: u16| match values.iter().find(|(changed, _)| *changed == position) {
        Some((_, expr)) => expr.clone(),
        None => rows::column(&old, position),
    };
    let outputs = next.live_columns().map(|(position, _)| value(position)).collect();
    cx.first_row(rows::insert(&stand_in, rows::select(rows::from(SourceId::TABLE, &old), None, outputs)))?;

    cx.update(oid, |stand_in: &mut Relation| stand_in.kind = spatedb_catalog::RelationKind::Composite)?;
    cx.remove(oid)?;
    install(cx, &mut next, heap)
}

pub(crate) fn forget_statistics(cx: &mut Context, table: Oid) -> Result<()> {
    cx.catalog().statistics(table).map_or(Ok(()), |statistics| cx.remove(statistics.oid))
}

fn install(cx: &mut Context, table: &mut Relation, heap: Handle<Heap>) -> Result<()> {
    table.storage_id().map_or(Ok(()), |old| cx.session().drop_storage(old))?;
    set_heap(table, heap);
    table.columns.iter_mut().for_each(|column| column.missing = None);
    cx.update(table.oid, |stored: &mut Relation| stored.clone_from(table))
}

fn set_heap(relation: &mut Relation, heap: Handle<Heap>) {
    if let Some(table) = relation.table_mut() {
        table.heap = heap;
    }
}
