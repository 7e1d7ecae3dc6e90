//! A scan that workers share, and whose results are gathered in the order of the rows.

use spatedb_engine::{Heap, HeapScan, Snapshot};
use spatedb_error::{Error, Result};
use spatedb_os::Core;

use crate::Workers;

/// About a megabyte, which is what a load writes at a time.
const SHARE_PAGES: u32 = 128;

/// What is made of consecutive rows.
pub trait Product: Send {
    /// Large values can make it far larger than the pages of its rows. Once it is full, it is gathered, and the
    /// gathering thread does the rest of the share.
    fn is_full(&self) -> bool;
}

/// The part of a shared scan that stays on the calling thread.
pub trait Gatherer {
    type Product: Product;

    fn empty(&mut self) -> Result<Self::Product>;

    fn gather(&mut self, product: Self::Product) -> Result<()>;
}

struct Share<P> {
    scan: HeapScan,
    product: P,
    rows: u64,
    /// Whether rows are left, or what failed after those in the product.
    has_more: Result<bool, Error>,
}

/// Whether a heap is large enough to repay the threads of [`scan_in_shares`].
pub fn is_worth_sharing(heap: &Heap) -> bool {
    heap.page_count() > 2 * SHARE_PAGES
}

/// `worker` makes the function with which one thread adds a stored row to a product. The rows before the first that
/// fails are all gathered. Returns the number of rows read.
pub fn scan_in_shares<G: Gatherer, Work: FnMut(&[u8], &mut G::Product) -> Result<()> + Send>(
    heap: &Heap,
    snapshot: &Snapshot,
    gatherer: &mut G,
    mut worker: impl FnMut() -> Result<Work>,
) -> Result<u64> {
    let mut share_worker =
        || worker().map(|mut work| move |share: &mut Share<_>| share.has_more = advance(share, snapshot, &mut work));
    let (pages, mut own_work) = (heap.page_count(), share_worker()?);
    std::thread::scope(|scope| {
        let (mut workers, mut rows) = (Workers::start(scope, Core::count(), share_worker)?, 0);
        for first in (0..pages).step_by(SHARE_PAGES as usize) {
            let end = pages.min(first.saturating_add(SHARE_PAGES));
            workers.submit(Share {
                scan: heap.scan_pages(first..end),
                product: gatherer.empty()?,
                rows: 0,
                has_more: Ok(true),
            })?;
            while let Some(mut share) = if end == pages { workers.wait()? } else { workers.poll()? } {
                loop {
                    gatherer.gather(share.product)?;
                    rows += share.rows;
                    if !share.has_more? {
                        break;
                    }
                    share = Share { scan: share.scan, product: gatherer.empty()?, rows: 0, has_more: Ok(true) };
                    own_work(&mut share);
                }
            }
        }
        Ok(rows)
    })
}

fn advance<P: Product>(
    share: &mut Share<P>,
    snapshot: &Snapshot,
    work: &mut impl FnMut(&[u8], &mut P) -> Result<()>,
) -> Result<bool> {
    snapshot.check_interrupts()?;
    while !share.product.is_full() {
        let Some(row) = share.scan.next(snapshot)? else { return Ok(false) };
        work(row.bytes, &mut share.product)?;
        share.rows += 1;
    }
    Ok(true)
}
