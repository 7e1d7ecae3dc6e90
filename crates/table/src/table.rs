//! A heap, the layout of its rows, and its indexes.

use spatedb_engine::Heap;
use spatedb_error::Result;
use spatedb_types::Value;

use crate::{ColumnSet, Layout, TableIndex, Unique};

/// Build one for each version of a table's definition, and share it.
#[derive(Clone)]
pub struct Table {
    pub heap: Heap,
    pub layout: Layout,
    pub indexes: Vec<TableIndex>,
}

impl Table {
    pub fn has_unique_index(&self) -> bool {
        self.indexes.iter().any(|index| !matches!(index.unique, Unique::No | Unique::Deferred))
    }

    /// Sets the `wanted` columns of `into`, by position, from a stored row. The other values are left alone.
    #[inline]
    pub fn decode(&self, row: &[u8], wanted: &ColumnSet, into: &mut [Value]) -> Result<()> {
        self.layout.decode(&self.heap, row, wanted, into)
    }

    /// Every column of a stored row. Dropped ones are NULL.
    pub fn values(&self, row: &[u8]) -> Result<Vec<Value>> {
        let live = self.layout.columns().iter().enumerate().filter(|(_, column)| !column.dropped);
        let mut values = Vec::new();
        self.decode_into(row, &live.map(|(number, _)| number).collect(), &mut values)?;
        Ok(values)
    }

    /// Like `decode`, into a buffer that is first given the table's width.
    #[inline]
    pub(crate) fn decode_into(&self, row: &[u8], wanted: &ColumnSet, into: &mut Vec<Value>) -> Result<()> {
        if into.len() < self.layout.width() {
            into.resize(self.layout.width(), Value::Null);
        }
        self.decode(row, wanted, into)
    }
}
