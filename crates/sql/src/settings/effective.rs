//! The settings that statements consult, in the form that they need.

use std::time::Duration;

use spatedb_engine::{Durability, Timeouts};
use spatedb_parser::ast::IsolationLevel;
use spatedb_types::{ByteaOutput, DateOrder, DateStyle, IntervalStyle, TimeZone};

use super::Settings;
use crate::client::Severity;
use crate::transaction::Modes;
use spatedb_types::Encoding;

pub struct Effective {
    pub formats: spatedb_types::Settings,
    pub encoding: Encoding,
    pub min_messages: Severity,
    pub durability: Durability,
    pub default_modes: Modes,
    pub enforces_foreign_keys: bool,
    pub work_mem_bytes: usize,
    pub maintenance_work_mem_bytes: usize,
    pub lock_timeouts: Timeouts,
    pub statement_timeout: Option<Duration>,
    pub transaction_timeout: Option<Duration>,
    pub idle_in_transaction_timeout: Option<Duration>,
    pub idle_session_timeout: Option<Duration>,
    pub log_min_duration: Option<Duration>,
    pub log_lock_waits: bool,
    /// The values that can change what a statement's text means, and so outdate its plan.
    pub meaning: Vec<super::Stored>,
}

const MEANING: [&str; 6] = ["search_path", "role", "session_authorization", "datestyle", "intervalstyle", "timezone"];

impl Effective {
    pub fn new(settings: &Settings) -> Self {
        let text = |name| settings.get(name).text();
        let duration = |name| Duration::from_micros(settings.quantity(name).unsigned_abs());
        let timeout = |name| Some(duration(name)).filter(|timeout| !timeout.is_zero());
        Self {
            formats: formats(settings),
            encoding: Encoding::named(text("client_encoding")).unwrap_or(Encoding::UTF8),
            min_messages: match text("client_min_messages") {
                "error" => Severity::Error,
                "warning" => Severity::Warning,
                _ => Severity::Notice,
            },
            durability: match text("synchronous_commit") {
                "off" => Durability::Asynchronous,
                _ => Durability::Synchronous,
            },
            default_modes: Modes {
                isolation: isolation_named(text("default_transaction_isolation")),
                read_only: settings.get("default_transaction_read_only").is_on(),
                deferrable: settings.get("default_transaction_deferrable").is_on(),
            },
            enforces_foreign_keys: text("session_replication_role") != "replica",
            work_mem_bytes: settings.quantity("work_mem") as usize,
            maintenance_work_mem_bytes: settings.quantity("maintenance_work_mem") as usize,
            lock_timeouts: Timeouts { lock: timeout("lock_timeout"), deadlock: duration("deadlock_timeout") },
            statement_timeout: timeout("statement_timeout"),
            transaction_timeout: timeout("transaction_timeout"),
            idle_in_transaction_timeout: timeout("idle_in_transaction_session_timeout"),
            idle_session_timeout: timeout("idle_session_timeout"),
            log_min_duration: u64::try_from(settings.quantity("log_min_duration_statement"))
                .ok()
                .map(Duration::from_micros),
            log_lock_waits: settings.get("log_lock_waits").is_on(),
            meaning: MEANING.iter().map(|name| settings.get(name).clone()).collect(),
        }
    }
}

fn formats(settings: &Settings) -> spatedb_types::Settings {
    let text = |name| settings.get(name).text();
    let (style, order) = text("datestyle").split_once(", ").unwrap_or_default();
    spatedb_types::Settings {
        time_zone: TimeZone::parse(text("timezone")).unwrap_or_else(TimeZone::utc),
        date_style: match style {
            "Postgres" => DateStyle::Postgres,
            "SQL" => DateStyle::Sql,
            "German" => DateStyle::German,
            _ => DateStyle::Iso,
        },
        date_order: match order {
            "DMY" => DateOrder::Dmy,
            "YMD" => DateOrder::Ymd,
            _ => DateOrder::Mdy,
        },
        interval_style: match text("intervalstyle") {
            "postgres_verbose" => IntervalStyle::PostgresVerbose,
            "sql_standard" => IntervalStyle::SqlStandard,
            "iso_8601" => IntervalStyle::Iso8601,
            _ => IntervalStyle::Postgres,
        },
        extra_float_digits: settings.get("extra_float_digits").integer() as i32,
        bytea_output: if text("bytea_output") == "escape" { ByteaOutput::Escape } else { ByteaOutput::Hex },
    }
}

pub fn isolation_name(level: IsolationLevel) -> &'static str {
    match level {
        IsolationLevel::ReadUncommitted => "read uncommitted",
        IsolationLevel::ReadCommitted => "read committed",
        IsolationLevel::RepeatableRead => "repeatable read",
        IsolationLevel::Serializable => "serializable",
    }
}

/// The inverse of [`isolation_name`].
pub fn isolation_named(name: &str) -> IsolationLevel {
    let others = [IsolationLevel::ReadUncommitted, IsolationLevel::RepeatableRead, IsolationLevel::Serializable];
    others.into_iter().find(|&level| isolation_name(level) == name).unwrap_or(IsolationLevel::ReadCommitted)
}
