//! Copies a table out. Workers encode shares of its pages, and the session sends them in order.

use spatedb_engine::{HeapScan, Snapshot};
use spatedb_error::Result;
use spatedb_table::{ColumnSet, Resources, Table};
use spatedb_types::{Context, Value};

use super::encode::Encoder;
use super::sink::Sink;
use crate::Host;
use crate::context::DetachedContext;
use crate::workers::Workers;

const SHARE_PAGES: u32 = 64;
/// Large values can make a share's output far longer than its pages. Past this, the session does the rest of it.
const MAX_OUTPUT_BYTES: usize = 2 << 20;

#[derive(Default)]
struct Share {
    /// `None` once it has ended.
    scan: Option<HeapScan>,
    output: Vec<u8>,
    row_ends: Vec<usize>,
    /// What stopped it, after the rows in `output`.
    failure: Option<spatedb_error::Error>,
}

pub(super) struct TableScan<'a> {
    pub table: &'a Table,
    pub encoder: &'a Encoder,
    pub snapshot: &'a Snapshot,
}

impl TableScan<'_> {
    pub fn copy(&self, host: &mut dyn Host, sink: &mut Sink<'_>) -> Result<()> {
        let (heap, mut context) = (&self.table.heap, DetachedContext::new(host));
        let (pages, threads) = (heap.page_count(), Resources::new(0).threads);
        let is_detachable = self.encoder.columns().iter().all(|column| context.admit(column.ty.base(), host));
        if pages <= 2 * SHARE_PAGES || threads == 1 || !is_detachable {
            return self.send(host, sink, &mut Share { scan: Some(heap.scan()), ..Share::default() });
        }
        std::thread::scope(|scope| {
            let mut workers = Workers::start(scope, threads, || Ok(|share: &mut Share| self.encode(share, &context)))?;
            let mut spare = Vec::new();
            for first in (0..pages).step_by(SHARE_PAGES as usize) {
                let end = pages.min(first.saturating_add(SHARE_PAGES));
                workers.submit(Share { scan: Some(heap.scan_pages(first..end)), ..spare.pop().unwrap_or_default() })?;
                while let Some(mut share) = if end == pages { workers.wait()? } else { workers.poll()? } {
                    self.send(host, sink, &mut share)?;
                    spare.push(share);
                }
            }
            Ok(())
        })
    }

    /// Sends what has been encoded of a share, and then the rest.
    fn send(&self, host: &mut dyn Host, sink: &mut Sink<'_>, share: &mut Share) -> Result<()> {
        loop {
            let mut start = 0;
            for end in share.row_ends.drain(..) {
                sink.write_row(host, &share.output[std::mem::replace(&mut start, end)..end])?;
            }
            share.output.clear();
            if share.scan.is_none() {
                return share.failure.take().map_or(Ok(()), Err);
            }
            self.encode(share, host);
        }
    }

    fn encode(&self, share: &mut Share, cx: &dyn Context) {
        let Some(mut scan) = share.scan.take() else { return };
        let wanted: ColumnSet = self.encoder.columns().iter().map(|column| column.position).collect();
        let mut values = vec![Value::Null; self.table.layout.width()];
        let mut fill = || {
            self.snapshot.check_interrupts()?;
            while share.output.len() < MAX_OUTPUT_BYTES {
                let Some(row) = scan.next(self.snapshot)? else { return Ok(false) };
                self.table.decode(row.bytes, &wanted, &mut values)?;
                self.encoder.row(&values, cx, &mut share.output)?;
                share.row_ends.push(share.output.len());
            }
            Ok(true)
        };
        match fill() {
            Ok(has_more) => share.scan = has_more.then_some(scan),
            Err(error) => share.failure = Some(error),
        }
    }
}
