//! What an index can do, which is what any B-tree can.

use spatedb_catalog::IndexKey;
use spatedb_types::Builder;

use super::scope;

pub(super) fn declare(b: &mut Builder) {
    b.function("pg_index_has_property(regclass, text) -> bool", |a| {
        let is_index = scope(a)?.catalog.relation(a.oid(0)).is_some_and(|relation| relation.index().is_some());
        let known = ["clusterable", "index_scan", "bitmap_scan", "backward_scan"];
        Ok((is_index && known.contains(&a.text(1).to_ascii_lowercase().as_str())).then_some(true).into())
    })
    .stable();
    b.function("pg_index_column_has_property(regclass, int4, text) -> bool", |a| {
        let index = scope(a)?.catalog.relation(a.oid(0)).and_then(|relation| relation.index());
        let key = index.and_then(|index| index.keys.get(usize::try_from(a.int(1) - 1).ok()?));
        Ok(key.and_then(|key| key_property(key, &a.text(2).to_ascii_lowercase())).into())
    })
    .stable();
}

fn key_property(key: &IndexKey, property: &str) -> Option<bool> {
    Some(match property {
        "asc" => !key.descending,
        "desc" => key.descending,
        "nulls_first" => key.nulls_first,
        "nulls_last" => !key.nulls_first,
        "orderable" | "returnable" | "search_array" | "search_nulls" => true,
        "distance_orderable" => false,
        _ => return None,
    })
}
