//! Where operators keep rows: in memory up to `work_mem`, and in temporary files beyond it.

mod buffer;
mod key_table;
mod partition;

use spatedb_types::Value;

pub(crate) use buffer::RowBuffer;
pub(crate) use key_table::KeyTable;
pub(crate) use partition::{Batch, Partitions};

/// A buffer that has grown past this is freed when its statement ends.
const KEPT_BYTES: usize = 16 << 10;

/// A hash table may take this many times `work_mem`, as with PostgreSQL's default `hash_mem_multiplier`.
pub(crate) const HASH_MEMORY_FACTOR: usize = 2;

pub(crate) fn footprint(values: &[Value]) -> usize {
    size_of_val(values) + values.iter().map(Value::heap_bytes).sum::<usize>()
}

/// Empties a vector, and keeps its memory only if that is little.
pub(crate) fn release<T>(items: &mut Vec<T>) {
    items.clear();
    if items.capacity() * size_of::<T>() > KEPT_BYTES {
        *items = Vec::new();
    }
}
