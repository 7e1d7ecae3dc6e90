//! Every setting that exists.

use std::sync::LazyLock;

use foldhash::HashMap;
use spatedb_error::{Error, Result, SqlState};
use spatedb_replication::{Quorum, StandbyName};
use spatedb_types::TimeZone;

use super::value::{Kind, Unit, bad_value, invalid, parse_bool};
use spatedb_types::Encoding;

pub struct Definition {
    pub name: &'static str,
    pub kind: Kind,
    pub default: &'static str,
    pub scope: Scope,
    /// Whether the client is told of every change.
    pub reported: bool,
    /// Whether seeing it takes the role `pg_read_all_settings`. Its value is never logged.
    pub secret: bool,
    pub description: &'static str,
}

/// What it takes to change a setting, easiest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Session,
    Superuser,
    Reload,
    ServerStart,
    Never,
}

impl Scope {
    /// The furthest that a session reaches.
    pub fn open_to(superuser: bool) -> Self {
        if superuser { Self::Superuser } else { Self::Session }
    }
}

pub const INERT: &str = "Accepted for compatibility, and has no effect.";

pub fn is_secret(name: &str) -> bool {
    find(name).is_some_and(|position| DEFINITIONS[position].secret)
}

/// The position of a setting in [`DEFINITIONS`]. Names ignore case.
pub fn find(name: &str) -> Option<usize> {
    static POSITIONS: LazyLock<HashMap<String, usize>> = LazyLock::new(|| {
        DEFINITIONS.iter().zip(0..).map(|(setting, at)| (setting.name.to_ascii_lowercase(), at)).collect()
    });
    POSITIONS.get(name).or_else(|| POSITIONS.get(&name.to_ascii_lowercase())).copied()
}

const fn session(name: &'static str, kind: Kind, default: &'static str, description: &'static str) -> Definition {
    Definition { name, kind, default, scope: Scope::Session, reported: false, secret: false, description }
}

const fn privileged(name: &'static str, kind: Kind, default: &'static str, description: &'static str) -> Definition {
    Definition { scope: Scope::Superuser, ..session(name, kind, default, description) }
}

const fn reloadable(name: &'static str, kind: Kind, default: &'static str, description: &'static str) -> Definition {
    Definition { scope: Scope::Reload, ..session(name, kind, default, description) }
}

const fn server(name: &'static str, kind: Kind, default: &'static str, description: &'static str) -> Definition {
    Definition { scope: Scope::ServerStart, ..session(name, kind, default, description) }
}

const fn fact(name: &'static str, kind: Kind, default: &'static str, description: &'static str) -> Definition {
    Definition { scope: Scope::Never, ..session(name, kind, default, description) }
}

/// A setting of PostgreSQL's that changes no answer.
const fn inert(name: &'static str, kind: Kind, default: &'static str) -> Definition {
    session(name, kind, default, INERT)
}

/// A setting of PostgreSQL's whose other values would change answers in ways that we do not offer.
const fn pinned(name: &'static str, value: &'static str) -> Definition {
    session(name, Kind::Text(unchanged), value, "Can only be set to its default.")
}

impl Definition {
    const fn reported(self) -> Self {
        Self { reported: true, ..self }
    }

    const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }
}

const MAX: i64 = i32::MAX as i64;

const fn amount(unit: Unit, min: i64) -> Kind {
    Kind::Integer { unit, min, max: MAX }
}

const fn range(min: i64, max: i64) -> Kind {
    Kind::Integer { unit: Unit::None, min, max }
}

const BOOL: Kind = Kind::Bool;
const TEXT: Kind = Kind::Text(|_, new, _| Ok(new.to_owned()));
const COUNT: Kind = range(0, MAX);
const COST: Kind = Kind::Real { min: 0.0, max: f64::MAX };
const JIT_COST: Kind = Kind::Real { min: -1.0, max: f64::MAX };
const TIMEOUT: Kind = amount(Unit::Milliseconds, 0);
const ISOLATION: Kind = Kind::Choice(&["serializable", "repeatable read", "read committed", "read uncommitted"]);
const MESSAGE_LEVELS: Kind =
    Kind::Choice(&["debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"]);
const INTERVAL_STYLES: Kind = Kind::Choice(&["postgres", "postgres_verbose", "sql_standard", "iso_8601"]);
const COMMIT_LEVELS: Kind = Kind::Choice(&["local", "remote_write", "remote_apply", "on", "off"]);
const SERVER_VERSION: &str = concat!("18.0 (SpateDB ", env!("CARGO_PKG_VERSION"), ")");

#[rustfmt::skip]
pub static DEFINITIONS: &[Definition] = &[
    server("authentication", Kind::Choice(&["scram-sha-256", "trust"]), "scram-sha-256", "How clients prove who they are."),
    server("listen_addresses", TEXT, "localhost", "The addresses on which the server listens."),
    server("port", range(0, 65_535), "5432", "The port on which the server listens."),
    server("superuser_reserved_connections", range(0, 262_143), "3", "The last connections, which are kept for superusers."),
    server("unix_socket_directories", TEXT, "/tmp", "Where the server's Unix sockets are.").secret(),
    reloadable("allow_alter_system", BOOL, "on", "Whether ALTER SYSTEM may be used."),
    reloadable("authentication_timeout", Kind::Integer { unit: Unit::Seconds, min: 1, max: 600 }, "1min", "The longest that a login may take."),
    reloadable("max_message_size", Kind::Integer { unit: Unit::Kilobytes, min: 16, max: 1 << 20 }, "1GB", "The largest statement, or set of parameters, that a client may send."),
    reloadable("ssl", BOOL, "off", "Whether TCP connections may use TLS."),
    reloadable("ssl_cert_file", TEXT, "server.crt", "The server's certificate, and the chain above it."),
    reloadable("ssl_key_file", TEXT, "server.key", "The server's private key."),
    reloadable("ssl_min_protocol_version", Kind::Choice(&["TLSv1.2", "TLSv1.3"]), "TLSv1.2", "The oldest version of TLS that is accepted.").secret(),
    reloadable("ssl_required", BOOL, "off", "Whether TCP connections must use TLS."),
    reloadable("tcp_user_timeout", TIMEOUT, "0", "Ends a TCP connection whose client takes no data for this long."),

    server("checkpoint_timeout", Kind::Integer { unit: Unit::Seconds, min: 30, max: 86400 }, "5min", "The longest time between checkpoints."),
    server("log_destination", Kind::Choice(&["stderr", "jsonlog"]), "stderr", "Whether messages are written as text or as JSON."),
    server("max_connections", range(1, 262_143), "1000", "The most clients at once."),
    server("max_query_memory", Kind::Integer { unit: Unit::Megabytes, min: 16, max: MAX }, "1GB", "Memory for all running statements together."),
    server("max_wal_size", amount(Unit::Megabytes, 2), "1GB", "The most log between checkpoints."),
    server("shared_buffers", Kind::Integer { unit: Unit::Pages, min: 16, max: MAX / 2 }, "128MB", "The size of the page cache."),
    server("wal_buffers", Kind::Integer { unit: Unit::Pages, min: -1, max: 262_143 }, "-1", "The size of the log's buffer."),
    server("wal_level", Kind::Choice(&["minimal", "replica"]), "minimal", "Whether bulk loads go through the log."),

    server("archive_location", TEXT, "", "The directory or bucket to which the log is copied.").secret(),
    server("archive_timeout", amount(Unit::Seconds, 0), "1min", "The longest that a commit waits to be archived."),
    server("max_wal_senders", range(0, 262_143), "10", "The most backups and standbys at once."),
    server("primary_conninfo", TEXT, "", "The server that this one follows as a standby.").secret(),
    server("primary_slot_name", Kind::Text(standby_name), "standby", "This standby's name on its primary."),
    server("wal_keep_size", amount(Unit::Megabytes, 0), "0", "How much log is kept that nobody is known to need."),
    reloadable("max_slot_wal_keep_size", amount(Unit::Megabytes, -1), "-1", "The most log that is kept for a standby."),
    reloadable("synchronous_standby_names", Kind::Text(quorum), "", "The standbys that must have a commit before it is acknowledged."),

    session("application_name", Kind::Text(application_name), "", "The client's name in pg_stat_activity.").reported(),
    session("bytea_output", Kind::Choice(&["escape", "hex"]), "hex", "How bytea is printed."),
    session("check_function_bodies", BOOL, "on", "Whether CREATE FUNCTION checks the body."),
    session("client_encoding", Kind::Text(encoding), "UTF8", "The client's character encoding.").reported(),
    session("client_min_messages", MESSAGE_LEVELS, "notice", "The mildest message that the client is sent."),
    session("DateStyle", Kind::Text(date_style), "ISO, MDY", "How dates are printed and read.").reported(),
    privileged("deadlock_timeout", amount(Unit::Milliseconds, 1), "1s", "How long a wait lasts before it is checked for deadlock."),
    session("default_transaction_deferrable", BOOL, "off", "Whether new transactions are deferrable."),
    session("default_transaction_isolation", ISOLATION, "read committed", "The isolation level of new transactions."),
    session("default_transaction_read_only", BOOL, "off", "Whether new transactions are read-only.").reported(),
    session("extra_float_digits", range(-15, 3), "1", "The digits with which floats are printed."),
    session("idle_in_transaction_session_timeout", TIMEOUT, "0", "Ends a connection that is idle this long in a transaction."),
    session("idle_session_timeout", TIMEOUT, "0", "Ends a connection that is idle this long outside a transaction."),
    session("IntervalStyle", INTERVAL_STYLES, "postgres", "How intervals are printed.").reported(),
    session("lock_timeout", TIMEOUT, "0", "The longest wait for a lock."),
    privileged("log_lock_waits", BOOL, "off", "Whether a wait for a lock that outlasts deadlock_timeout is logged."),
    privileged("log_min_duration_statement", amount(Unit::Milliseconds, -1), "-1", "Logs statements that take this long."),
    session("maintenance_work_mem", amount(Unit::Kilobytes, 64), "256MB", "Memory for an index build or a load."),
    session("role", TEXT, "none", "The current role."),
    session("scram_iterations", range(1, spatedb_password::MAX_ITERATIONS as i64), "4096", "How many times a new password is hashed.").reported(),
    session("search_path", Kind::Text(name_list), "\"$user\", public", "The schemas searched for unqualified names.").reported(),
    session("session_authorization", TEXT, "", "The session's user.").reported(),
    privileged("session_replication_role", Kind::Choice(&["origin", "replica", "local"]), "origin", "At replica, foreign keys are not enforced."),
    session("statement_timeout", TIMEOUT, "0", "The longest that a statement may run."),
    session("synchronous_commit", COMMIT_LEVELS, "on", "Whether a commit waits for the disk."),
    session("TimeZone", Kind::Text(time_zone), "UTC", "The zone in which times are printed and read.").reported(),
    session("transaction_deferrable", BOOL, "off", "Whether this transaction is deferrable."),
    session("transaction_isolation", ISOLATION, "read committed", "This transaction's isolation level."),
    session("transaction_read_only", BOOL, "off", "Whether this transaction is read-only."),
    session("transaction_timeout", TIMEOUT, "0", "Ends a connection whose transaction lasts this long."),
    session("work_mem", amount(Unit::Kilobytes, 64), "16MB", "Memory for a sort or a hash table, before it spills."),

    fact("block_size", COUNT, "8192", "The size of a page."),
    fact("config_file", TEXT, "", "The configuration file.").secret(),
    fact("data_checksums", BOOL, "on", "Whether pages have checksums."),
    fact("data_directory", TEXT, "", "Where the data is kept.").secret(),
    fact("fsync", BOOL, "on", "Whether writes are synced to the disk."),
    fact("in_hot_standby", BOOL, "off", "Whether this server is a standby.").reported(),
    fact("integer_datetimes", BOOL, "on", "Whether times are kept as integers.").reported(),
    fact("is_superuser", BOOL, "on", "Whether the current user is a superuser.").reported(),
    fact("max_function_args", COUNT, "100", "The most arguments of a function."),
    fact("max_identifier_length", COUNT, "63", "The longest name, in bytes."),
    fact("max_index_keys", COUNT, "32", "The most columns of an index."),
    fact("max_prepared_transactions", COUNT, "0", "The most transactions prepared for two-phase commit."),
    fact("server_encoding", TEXT, "UTF8", "The encoding of stored text.").reported(),
    fact("server_version", TEXT, SERVER_VERSION, "The version of PostgreSQL that the server speaks.").reported(),
    fact("server_version_num", COUNT, "180000", "The same version as a number."),

    pinned("array_nulls", "on"),
    pinned("default_table_access_method", "heap"),
    pinned("default_tablespace", ""),
    pinned("default_with_oids", "off"),
    pinned("password_encryption", "scram-sha-256"),
    pinned("quote_all_identifiers", "off"),
    pinned("standard_conforming_strings", "on").reported(),
    pinned("temp_tablespaces", ""),
    pinned("timezone_abbreviations", "Default"),
    pinned("transform_null_equals", "off"),
    session("lc_monetary", Kind::Text(c_locale), "C", "Can only be set to the C locale."),
    session("lc_numeric", Kind::Text(c_locale), "C", "Can only be set to the C locale."),
    session("lc_time", Kind::Text(c_locale), "C", "Can only be set to the C locale."),

    inert("allow_in_place_tablespaces", BOOL, "off"),
    inert("autovacuum", BOOL, "on"),
    inert("autovacuum_analyze_scale_factor", Kind::Real { min: 0.0, max: 100.0 }, "0.1"),
    inert("autovacuum_max_workers", range(1, 262_143), "3"),
    inert("autovacuum_vacuum_cost_limit", range(-1, 10_000), "-1"),
    inert("autovacuum_vacuum_scale_factor", Kind::Real { min: 0.0, max: 100.0 }, "0.2"),
    inert("backslash_quote", Kind::Choice(&["safe_encoding", "on", "off"]), "safe_encoding"),
    inert("bgwriter_delay", TIMEOUT, "200ms"),
    inert("bgwriter_lru_maxpages", range(0, MAX), "100"),
    inert("checkpoint_completion_target", Kind::Real { min: 0.0, max: 1.0 }, "0.9"),
    inert("client_connection_check_interval", TIMEOUT, "0"),
    inert("commit_delay", range(0, 100_000), "0"),
    inert("commit_siblings", range(0, 1000), "5"),
    inert("compute_query_id", Kind::Choice(&["auto", "regress", "on", "off"]), "auto"),
    inert("constraint_exclusion", Kind::Choice(&["partition", "on", "off"]), "partition"),
    inert("cpu_index_tuple_cost", COST, "0.005"),
    inert("cpu_operator_cost", COST, "0.0025"),
    inert("cpu_tuple_cost", COST, "0.01"),
    inert("cursor_tuple_fraction", Kind::Real { min: 0.0, max: 1.0 }, "0.1"),
    inert("debug_parallel_query", Kind::Choice(&["off", "on", "regress"]), "off"),
    inert("default_statistics_target", range(1, 10_000), "100"),
    inert("default_text_search_config", TEXT, "pg_catalog.simple"),
    inert("default_toast_compression", Kind::Choice(&["pglz", "lz4"]), "lz4"),
    inert("dynamic_shared_memory_type", Kind::Choice(&["posix", "sysv", "mmap"]), "posix"),
    inert("effective_cache_size", amount(Unit::Pages, 1), "4GB"),
    inert("effective_io_concurrency", range(0, 1000), "16"),
    inert("enable_async_append", BOOL, "on"),
    inert("enable_bitmapscan", BOOL, "on"),
    inert("enable_distinct_reordering", BOOL, "on"),
    inert("enable_gathermerge", BOOL, "on"),
    inert("enable_group_by_reordering", BOOL, "on"),
    inert("enable_hashagg", BOOL, "on"),
    inert("enable_hashjoin", BOOL, "on"),
    inert("enable_incremental_sort", BOOL, "on"),
    inert("enable_indexonlyscan", BOOL, "on"),
    inert("enable_indexscan", BOOL, "on"),
    inert("enable_material", BOOL, "on"),
    inert("enable_memoize", BOOL, "on"),
    inert("enable_mergejoin", BOOL, "on"),
    inert("enable_nestloop", BOOL, "on"),
    inert("enable_parallel_append", BOOL, "on"),
    inert("enable_parallel_hash", BOOL, "on"),
    inert("enable_partition_pruning", BOOL, "on"),
    inert("enable_partitionwise_aggregate", BOOL, "off"),
    inert("enable_partitionwise_join", BOOL, "off"),
    inert("enable_presorted_aggregate", BOOL, "on"),
    inert("enable_self_join_elimination", BOOL, "on"),
    inert("enable_seqscan", BOOL, "on"),
    inert("enable_sort", BOOL, "on"),
    inert("enable_tidscan", BOOL, "on"),
    inert("escape_string_warning", BOOL, "on"),
    inert("from_collapse_limit", range(1, MAX), "8"),
    inert("geqo", BOOL, "on"),
    inert("geqo_effort", range(1, 10), "5"),
    inert("geqo_threshold", range(2, MAX), "12"),
    inert("hash_mem_multiplier", Kind::Real { min: 1.0, max: 1000.0 }, "2"),
    inert("huge_pages", Kind::Choice(&["off", "on", "try"]), "try"),
    inert("io_method", Kind::Choice(&["sync", "worker", "io_uring"]), "worker"),
    inert("io_workers", range(1, 32), "3"),
    inert("jit", BOOL, "off"),
    inert("jit_above_cost", JIT_COST, "100000"),
    inert("jit_inline_above_cost", JIT_COST, "500000"),
    inert("jit_optimize_above_cost", JIT_COST, "500000"),
    inert("join_collapse_limit", range(1, MAX), "8"),
    inert("lc_messages", TEXT, "C"),
    inert("log_statement", Kind::Choice(&["none", "ddl", "mod", "all"]), "none"),
    inert("maintenance_io_concurrency", range(0, 1000), "16"),
    inert("max_files_per_process", range(64, MAX), "1000"),
    inert("max_locks_per_transaction", range(10, MAX), "64"),
    inert("max_parallel_maintenance_workers", range(0, 1024), "2"),
    inert("max_parallel_workers", range(0, 1024), "8"),
    inert("max_parallel_workers_per_gather", range(0, 1024), "2"),
    inert("max_pred_locks_per_transaction", range(10, MAX), "64"),
    inert("max_stack_depth", amount(Unit::Kilobytes, 100), "2MB"),
    inert("max_worker_processes", range(0, 262_143), "8"),
    inert("min_parallel_index_scan_size", amount(Unit::Pages, 0), "512kB"),
    inert("min_parallel_table_scan_size", amount(Unit::Pages, 0), "8MB"),
    inert("min_wal_size", amount(Unit::Megabytes, 2), "80MB"),
    inert("parallel_leader_participation", BOOL, "on"),
    inert("parallel_setup_cost", COST, "1000"),
    inert("parallel_tuple_cost", COST, "0.1"),
    inert("plan_cache_mode", Kind::Choice(&["auto", "force_generic_plan", "force_custom_plan"]), "auto"),
    inert("random_page_cost", COST, "4"),
    inert("recursive_worktable_factor", Kind::Real { min: 0.001, max: 1e6 }, "10"),
    inert("restrict_nonsystem_relation_kind", TEXT, ""),
    inert("row_security", BOOL, "on"),
    inert("seq_page_cost", COST, "1"),
    inert("synchronize_seqscans", BOOL, "on"),
    inert("tcp_keepalives_count", COUNT, "0"),
    inert("tcp_keepalives_idle", amount(Unit::Seconds, 0), "0"),
    inert("tcp_keepalives_interval", amount(Unit::Seconds, 0), "0"),
    inert("temp_buffers", amount(Unit::Pages, 100), "8MB"),
    inert("track_activities", BOOL, "on"),
    inert("track_counts", BOOL, "on"),
    inert("track_io_timing", BOOL, "off"),
    inert("vacuum_buffer_usage_limit", amount(Unit::Kilobytes, 0), "2MB"),
    inert("vacuum_cost_delay", Kind::Real { min: 0.0, max: 100.0 }, "0"),
    inert("vacuum_cost_limit", range(1, 10_000), "200"),
    inert("vacuum_freeze_min_age", range(0, 1_000_000_000), "50000000"),
    inert("vacuum_freeze_table_age", range(0, 2_000_000_000), "150000000"),
    inert("vacuum_truncate", BOOL, "on"),
    inert("wal_compression", Kind::Choice(&["pglz", "lz4", "zstd", "on", "off"]), "off"),
    inert("wal_skip_threshold", amount(Unit::Kilobytes, 0), "2MB"),
    inert("wal_writer_delay", TIMEOUT, "200ms"),
    inert("xmlbinary", Kind::Choice(&["base64", "hex"]), "base64"),
    inert("xmloption", Kind::Choice(&["content", "document"]), "content"),
];

fn unchanged(name: &str, new: &str, old: &str) -> Result<String> {
    let same = new.eq_ignore_ascii_case(old) || parse_bool(new).is_some_and(|new| Some(new) == parse_bool(old));
    if same { Ok(old.to_owned()) } else { Err(Error::unsupported(format_args!("setting {name} to \"{new}\""))) }
}

fn c_locale(name: &str, new: &str, _old: &str) -> Result<String> {
    match new {
        "" | "C" | "POSIX" | "C.UTF-8" | "C.utf8" => Ok(new.to_owned()),
        _ => Err(Error::unsupported(format_args!("setting {name} to \"{new}\""))),
    }
}

/// Printable ASCII, no longer than a name.
fn application_name(_name: &str, new: &str, _old: &str) -> Result<String> {
    let kept = &new[..new.floor_char_boundary(spatedb_parser::MAX_NAME_BYTES)];
    let spell =
        |byte: u8| if matches!(byte, b' '..=b'~') { char::from(byte).to_string() } else { format!("\\x{byte:02x}") };
    Ok(kept.bytes().map(spell).collect())
}

fn encoding(name: &str, new: &str, _old: &str) -> Result<String> {
    Encoding::named(new).map(|encoding| encoding.name().to_owned()).ok_or_else(|| invalid(name, new))
}

fn time_zone(name: &str, new: &str, _old: &str) -> Result<String> {
    TimeZone::parse(new).map(|zone| zone.name().to_owned()).ok_or_else(|| invalid(name, new))
}

fn standby_name(_name: &str, new: &str, _old: &str) -> Result<String> {
    new.parse::<StandbyName>().map(|_| new.to_owned())
}

fn quorum(_name: &str, new: &str, _old: &str) -> Result<String> {
    Quorum::parse(new).map(|_| new.to_owned())
}

fn name_list(name: &str, new: &str, _old: &str) -> Result<String> {
    split_list(name, new).map(|_| new.to_owned())
}

fn split_list(name: &str, text: &str) -> Result<Vec<String>> {
    spatedb_parser::split_names(text, ',').ok_or_else(|| invalid(name, text).detail("List syntax is invalid."))
}

/// A style and an order. Whichever is not named stays as it was.
fn date_style(name: &str, new: &str, old: &str) -> Result<String> {
    let (mut style, mut order) = (None, None);
    for word in split_list(name, new)? {
        let (part, value) = match word.to_ascii_lowercase().as_str() {
            "iso" => (&mut style, "ISO"),
            "sql" => (&mut style, "SQL"),
            "german" => (&mut style, "German"),
            "ymd" => (&mut order, "YMD"),
            "dmy" | "euro" | "european" => (&mut order, "DMY"),
            "mdy" | "us" | "noneuro" | "noneuropean" => (&mut order, "MDY"),
            other if other.starts_with("postgres") => (&mut style, "Postgres"),
            _ => return Err(invalid(name, new).detail(format!("Unrecognized key word: \"{word}\"."))),
        };
        if part.replace(value).is_some_and(|earlier| earlier != value) {
            return Err(invalid(name, new).detail("Conflicting \"DateStyle\" specifications."));
        }
    }
    let (old_style, old_order) = old.split_once(", ").unwrap_or(("ISO", "MDY"));
    let order = order.unwrap_or(if style == Some("German") { "DMY" } else { old_order });
    Ok(format!("{}, {order}", style.unwrap_or(old_style)))
}

/// Checks the name of a setting that an application makes up: identifiers joined by dots.
pub fn check_custom_name(name: &str) -> Result<()> {
    let is_identifier = |part: &str| {
        let ordinary = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii();
        part.starts_with(|c: char| !c.is_ascii_digit() && c != '$') && part.chars().all(ordinary)
    };
    if !name.contains('.') {
        return Err(unrecognized(name));
    }
    if !name.split('.').all(is_identifier) {
        return Err(Error::new(SqlState::INVALID_NAME, format!("invalid configuration parameter name \"{name}\""))
            .detail("Custom parameter names must be two or more simple identifiers separated by dots."));
    }
    Ok(())
}

pub fn unrecognized(name: &str) -> Error {
    Error::new(SqlState::UNDEFINED_OBJECT, format!("unrecognized configuration parameter \"{name}\""))
}

/// Joins the values of a SET statement into one.
pub fn join_values(name: &str, values: &[spatedb_parser::ast::SetValue]) -> Result<String> {
    use spatedb_parser::ast::SetValue;
    let lower = name.to_ascii_lowercase();
    let holds_names = matches!(lower.as_str(), "search_path" | "temp_tablespaces");
    if values.len() > 1 && !holds_names && !matches!(lower.as_str(), "datestyle" | "restrict_nonsystem_relation_kind") {
        return Err(bad_value(format!("SET {name} takes only one argument")));
    }
    let spelled = values.iter().map(|value| match value {
        SetValue::Text(text) if holds_names => spatedb_parser::quote_ident(text),
        SetValue::Text(text) | SetValue::Number(text) => text.into(),
    });
    Ok(spelled.collect::<Vec<_>>().join(", "))
}
