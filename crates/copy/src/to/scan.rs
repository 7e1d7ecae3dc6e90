//! Copies a table out. Workers encode shares of a large one, and the session sends them in order.

use spatedb_engine::Snapshot;
use spatedb_error::Result;
use spatedb_executor::DetachedContext;
use spatedb_table::{ColumnSet, Gatherer, Product, Reader, Table, is_worth_sharing, scan_in_shares};
use spatedb_types::Value;

use super::encode::Encoder;
use super::sink::Sink;
use crate::Host;

const MAX_OUTPUT_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    row_ends: Vec<usize>,
}

impl Product for Output {
    fn is_full(&self) -> bool {
        self.bytes.len() >= MAX_OUTPUT_BYTES
    }
}

struct Sender<'a, 'b> {
    host: &'a mut dyn Host,
    sink: &'a mut Sink<'b>,
    spare: Vec<Output>,
}

impl Gatherer for Sender<'_, '_> {
    type Product = Output;

    fn empty(&mut self) -> Result<Output> {
        Ok(self.spare.pop().unwrap_or_default())
    }

    fn gather(&mut self, mut output: Output) -> Result<()> {
        let mut start = 0;
        for end in output.row_ends.drain(..) {
            self.sink.write_row(self.host, &output.bytes[std::mem::replace(&mut start, end)..end])?;
        }
        output.bytes.clear();
        self.spare.push(output);
        Ok(())
    }
}

/// Returns the number of rows.
pub(super) fn copy(
    host: &mut dyn Host,
    table: &Table,
    snapshot: &Snapshot,
    encoder: &Encoder,
    sink: &mut Sink<'_>,
) -> Result<u64> {
    let wanted: &ColumnSet = &encoder.columns().iter().map(|column| column.position).collect();
    let (mut context, mut values) = (DetachedContext::new(host), vec![Value::Null; table.layout.width()]);
    if is_worth_sharing(&table.heap) && encoder.columns().iter().all(|column| context.admit(column.ty.base(), host)) {
        let context = &context;
        return scan_in_shares(&table.heap, snapshot, &mut Sender { host, sink, spare: Vec::new() }, || {
            let mut values = values.clone();
            Ok(move |row: &[u8], output: &mut Output| {
                table.decode(row, wanted, &mut values)?;
                encoder.row(&values, context, &mut output.bytes)?;
                output.row_ends.push(output.bytes.len());
                Ok(())
            })
        });
    }
    let (mut reader, mut bytes, mut rows) = (Reader::default(), Vec::new(), 0);
    reader.scan(table);
    while reader.next(table, host.session(), snapshot, wanted, &mut values)?.is_some() {
        bytes.clear();
        encoder.row(&values, host, &mut bytes)?;
        sink.write_row(host, &bytes)?;
        rows += 1;
    }
    Ok(rows)
}
