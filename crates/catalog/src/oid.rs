//! Object identifiers, and those that PostgreSQL fixes.

pub use spatedb_query::Oid;

pub const TEMPLATE1: Oid = 1;
pub const TEMPLATE0: Oid = 4;
pub const POSTGRES_DATABASE: Oid = 5;
/// The role that a new data directory starts with, and that owns what is built in.
pub const SUPERUSER: Oid = 10;
pub const PG_CATALOG: Oid = 11;
pub const PG_TOAST: Oid = 99;
/// The schema `public` that each database starts with.
pub const PUBLIC: Oid = 2200;
/// The role that stands for the current database's owner.
pub const DATABASE_OWNER: Oid = 6171;
pub const INFORMATION_SCHEMA: Oid = 13_000;
/// What users create is numbered from here, uniquely across all databases.
pub const FIRST_USER: Oid = 16_384;
