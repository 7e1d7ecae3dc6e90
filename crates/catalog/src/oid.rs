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
pub const INFORMATION_SCHEMA: Oid = 13_000;
/// What users create is numbered from here, uniquely across all databases.
pub const FIRST_USER: Oid = 16_384;

/// The grantee `PUBLIC`.
pub const EVERYONE: Oid = 0;

macro_rules! predefined_roles {
    ($($constant:ident = $oid:literal $name:literal,)*) => {
        $(pub const $constant: Oid = $oid;)*

        pub(crate) const PREDEFINED_ROLES: &[(Oid, &str)] = &[$(($constant, $name),)*];
    };
}

predefined_roles! {
    DATABASE_OWNER = 6171 "pg_database_owner",
    READ_ALL_DATA = 6181 "pg_read_all_data",
    WRITE_ALL_DATA = 6182 "pg_write_all_data",
    MONITOR = 3373 "pg_monitor",
    READ_ALL_SETTINGS = 3374 "pg_read_all_settings",
    READ_ALL_STATS = 3375 "pg_read_all_stats",
    STAT_SCAN_TABLES = 3377 "pg_stat_scan_tables",
    READ_SERVER_FILES = 4569 "pg_read_server_files",
    WRITE_SERVER_FILES = 4570 "pg_write_server_files",
    EXECUTE_SERVER_PROGRAM = 4571 "pg_execute_server_program",
    SIGNAL_BACKEND = 4200 "pg_signal_backend",
    CHECKPOINT = 4544 "pg_checkpoint",
    MAINTAIN = 6337 "pg_maintain",
    USE_RESERVED_CONNECTIONS = 4550 "pg_use_reserved_connections",
    CREATE_SUBSCRIPTION = 6304 "pg_create_subscription",
    SIGNAL_AUTOVACUUM_WORKER = 6392 "pg_signal_autovacuum_worker",
}
