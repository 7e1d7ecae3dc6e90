//! The collations that an expression may carry. All of them order text by its bytes.

use crate::Oid;

pub const DEFAULT: Oid = 100;
pub const C: Oid = 950;

/// OIDs and names, as in `pg_collation`.
pub const ALL: [(Oid, &str); 6] =
    [(DEFAULT, "default"), (811, "pg_c_utf8"), (C, "C"), (951, "POSIX"), (962, "ucs_basic"), (6411, "pg_unicode_fast")];

pub fn named(name: &str) -> Option<Oid> {
    ALL.iter().find(|(_, known)| *known == name).map(|&(oid, _)| oid)
}

pub fn name(oid: Oid) -> Option<&'static str> {
    ALL.iter().find(|&&(known, _)| known == oid).map(|&(_, name)| name)
}
