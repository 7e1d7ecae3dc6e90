//! What `ANALYZE` learns about a table.

use serde::{Deserialize, Serialize};
use spatedb_types::Value;

use crate::Oid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Statistics {
    pub oid: Oid,
    pub table: Oid,
    /// The rows in `pages` pages. Scale by the heap's present page count.
    pub rows: f64,
    pub pages: u32,
    /// By column position. Shorter than the table if columns have been added since.
    pub columns: Vec<Option<ColumnStatistics>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnStatistics {
    pub null_fraction: f32,
    /// The number of distinct values, or if negative, minus their ratio to the rows. Zero is unknown.
    pub distinct: f32,
    /// The commonest values, each with its fraction of all rows, commonest first.
    pub common: Vec<(Value, f32)>,
    /// Ascending bounds that split the other values into groups of equal size.
    pub histogram: Vec<Value>,
    /// Of the values' order with the rows', from -1 to 1.
    pub correlation: f32,
}

impl Statistics {
    /// The OID after a table's is set aside for its statistics, so that it cannot come to have two sets.
    pub fn oid_for(table: Oid) -> Oid {
        table.wrapping_add(1)
    }

    pub fn column(&self, index: u16) -> Option<&ColumnStatistics> {
        self.columns.get(usize::from(index))?.as_ref()
    }
}
