//! Index builds: threads scan and sort shares of the heap, and the session merges their runs into the tree.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;

use spatedb_engine::{Duplicate, HeapScan, Isolation, Origin, Packed, Packer, RowId, Session, Snapshot, Uniqueness};
use spatedb_error::{Error, Result};
use spatedb_types::Value;

use crate::sort::{Record, Sorted, Sorter};
use crate::{Context, Projection, Resources, Table, no_thread, rethrow};

/// How much of the heap a thread takes at a time.
const SHARE_PAGES: u32 = 1024;
/// How many batches of leaves may wait for the session.
const BATCHES_AHEAD: usize = 4;

/// Fills a new, empty index, given by its position in the table. Writers must be locked out.
///
/// If two rows have the same unique key, returns the values of one. Then roll back.
pub fn build_index(
    table: &Table,
    cx: &mut dyn Context,
    index: usize,
    resources: Resources,
) -> Result<Option<Vec<Value>>> {
    let snapshot = building_snapshot(table, cx.session())?;
    let threads = resources.threads.min(table.heap.page_count().div_ceil(SHARE_PAGES) as usize);
    let sorted = if threads > 1 && table.indexes[index].is_plain() {
        let sorters = (0..threads).map(|_| Sorter::new(cx.session().engine(), resources.memory_bytes / threads));
        sort_in_parallel(table, index, &snapshot, sorters.collect())?
    } else {
        let mut sorter = Sorter::new(cx.session().engine(), resources.memory_bytes);
        scan_keys(table, index, table.heap.scan(), &snapshot, Some(cx), &mut |record| sorter.push(record))?;
        sorter.finish()?
    };
    let Some(duplicate) = insert_sorted(table, cx.session(), index, Origin::Build(&snapshot), sorted)? else {
        return Ok(None);
    };
    row_values(table, &snapshot, duplicate.row).map(Some)
}

/// One that sees the latest rows. It is the transaction's own if that does, so that the index serves the transaction.
fn building_snapshot(table: &Table, session: &mut Session) -> Result<Snapshot> {
    if session.isolation() == Isolation::ReadCommitted {
        return Ok(session.latest_snapshot());
    }
    let (own, latest) = (session.snapshot(), session.latest_snapshot());
    let (mut own_rows, mut latest_rows) = (table.heap.scan(), table.heap.scan());
    loop {
        own.check_interrupts()?;
        let seen = own_rows.next(&own)?.map(|row| (row.id, row.version));
        if seen != latest_rows.next(&latest)?.map(|row| (row.id, row.version)) {
            return Ok(latest);
        } else if seen.is_none() {
            return Ok(own);
        }
    }
}

fn sort_in_parallel(table: &Table, index: usize, snapshot: &Snapshot, sorters: Vec<Sorter>) -> Result<Sorted> {
    let (pages, next_share) = (table.heap.page_count(), AtomicU32::new(0));
    let shares = pages.div_ceil(SHARE_PAGES);
    let work = |mut sorter: Sorter| {
        while let Some(share) = Some(next_share.fetch_add(1, Ordering::Relaxed)).filter(|&share| share < shares) {
            let first = share * SHARE_PAGES;
            let scan = table.heap.scan_pages(first..pages.min(first.saturating_add(SHARE_PAGES)));
            scan_keys(table, index, scan, snapshot, None, &mut |record| sorter.push(record))
                .inspect_err(|_| next_share.store(shares, Ordering::Relaxed))?;
        }
        sorter.sort();
        Ok(sorter)
    };
    let sorters = std::thread::scope(|scope| {
        let spawn =
            |sorter| std::thread::Builder::new().name("index build".into()).spawn_scoped(scope, || work(sorter));
        let threads: Vec<_> = sorters.into_iter().map(spawn).collect();
        threads.into_iter().map(|thread| rethrow(thread.map_err(no_thread)?.join())).collect::<Result<Vec<_>>>()
    })?;
    Sorted::merge(sorters)
}

/// Calls `visit` with the entry of each scanned row in one index.
pub(crate) fn scan_keys(
    table: &Table,
    number: usize,
    mut scan: HeapScan,
    snapshot: &Snapshot,
    mut cx: Option<&mut (dyn Context + '_)>,
    visit: &mut impl FnMut(Record<'_>) -> Result<()>,
) -> Result<()> {
    let (index, mut values, mut key) = (&table.indexes[number], vec![Value::Null; table.layout.width()], Vec::new());
    let columns: Vec<_> = index.reads.iter().map(|column| (column, column)).collect();
    let projection = Projection::new(&table.layout, &columns);
    while let Some(row) = scan.next(snapshot)? {
        if row.id.slot == 0 {
            snapshot.check_interrupts()?;
        }
        projection.decode(table, row.bytes, &mut values)?;
        if let Some(uniqueness) = index.key(number, &values, cx.as_deref_mut(), &mut key)? {
            visit(Record { key: &key, tag: tag(row.id, uniqueness), payload: &[] })?;
        }
    }
    Ok(())
}

pub(crate) fn insert_sorted(
    table: &Table,
    session: &mut Session,
    index: usize,
    origin: Origin<'_>,
    mut sorted: Sorted,
) -> Result<Option<Duplicate>> {
    let mut insert = table.indexes[index].tree.begin_sorted(session, &table.heap, origin)?;
    let mut packer = insert.packer();
    let Some(mut first) = pack(&mut sorted, &mut packer)? else { return insert.finish(packer) };
    // There is enough for one thread to merge the runs and pack leaves, while the session puts them into the tree.
    let packer = std::thread::scope(|scope| {
        let ((hand_over, packed), (hand_back, emptied)) = (mpsc::sync_channel(BATCHES_AHEAD), mpsc::channel());
        let packing = std::thread::Builder::new().name("index packer".into()).spawn_scoped(scope, move || {
            while pack(&mut sorted, &mut packer)?.is_some_and(|leaves| hand_over.send(leaves).is_ok()) {
                emptied.try_iter().take(1).for_each(|leaves| packer.recycle(leaves));
            }
            Ok::<_, Error>(packer)
        });
        let packing = packing.map_err(no_thread)?;
        insert.add(&mut first)?;
        _ = hand_back.send(first);
        for mut leaves in packed {
            insert.add(&mut leaves)?;
            // The packer may have finished.
            _ = hand_back.send(leaves);
        }
        rethrow(packing.join())
    })?;
    insert.finish(packer)
}

/// The next complete batch of leaves. `None` if the entries ran out first.
fn pack(sorted: &mut Sorted, packer: &mut Packer) -> Result<Option<Packed>> {
    while let Some(record) = sorted.next_record()? {
        let (row, uniqueness) = untag(record.tag);
        if let Some(leaves) = packer.push(record.key, row, uniqueness)? {
            return Ok(Some(leaves));
        }
    }
    Ok(None)
}

pub(crate) fn row_values(table: &Table, snapshot: &Snapshot, row: RowId) -> Result<Vec<Value>> {
    let mut bytes = Vec::new();
    let found = table.heap.fetch_latest(snapshot, row, &mut bytes)?;
    found.ok_or_else(|| Error::internal("the row of a duplicate key has vanished"))?;
    table.values(&bytes)
}

/// Packs what an entry holds besides its key, so that entries of one key sort by row.
#[inline]
pub(crate) fn tag(row: RowId, uniqueness: Uniqueness) -> u64 {
    u64::from(row.page) << 17 | u64::from(row.slot) << 1 | u64::from(uniqueness == Uniqueness::Unique)
}

#[inline]
pub(crate) fn untag(tag: u64) -> (RowId, Uniqueness) {
    let uniqueness = if tag & 1 == 1 { Uniqueness::Unique } else { Uniqueness::Duplicates };
    (RowId { page: (tag >> 17) as u32, slot: (tag >> 1) as u16 }, uniqueness)
}
