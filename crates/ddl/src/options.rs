//! Option lists, and the storage parameters of relations.
//!
//! Storage parameters tune PostgreSQL's heap, vacuum and planner and change no answer. They are checked and kept, so
//! that a schema survives a round trip.

use spatedb_catalog::RelationKind;
use spatedb_error::{Error, Result};
use spatedb_parser::ast::{NamedOption, OptionValue};

/// An option with no value is `true`.
pub(crate) fn text(option: &NamedOption) -> String {
    match &option.value {
        None => "true".into(),
        Some(OptionValue::Text(text) | OptionValue::Number(text)) => text.clone(),
        Some(OptionValue::Integer(number)) => number.to_string(),
        Some(OptionValue::Star) => "*".into(),
        Some(OptionValue::Default) => "default".into(),
        Some(OptionValue::List(names)) => names.join("."),
        Some(OptionValue::Name(name)) => name.to_string(),
    }
}

pub(crate) fn boolean(option: &NamedOption) -> Result<bool> {
    parse_boolean(&text(option)).ok_or_else(|| error!(SYNTAX_ERROR, "{} requires a Boolean value", option.name))
}

fn parse_boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "on" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "off" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

pub(crate) fn check_tablespace(name: Option<&str>) -> Result<()> {
    match name {
        None | Some("pg_default") => Ok(()),
        Some("pg_global") => {
            Err(error!(INVALID_PARAMETER_VALUE, "only shared relations can be placed in pg_global tablespace"))
        }
        Some(name) => Err(error!(UNDEFINED_OBJECT, "tablespace \"{name}\" does not exist")),
    }
}

pub(crate) fn check_table_access_method(name: Option<&str>) -> Result<()> {
    match name {
        None | Some("heap") => Ok(()),
        Some(name) => Err(error!(UNDEFINED_OBJECT, "access method \"{name}\" does not exist")),
    }
}

#[derive(Clone, Copy)]
enum Domain {
    Boolean,
    Integer(i32, i32),
    Real(f64, f64),
    OneOf(&'static [&'static str]),
}

/// The parameters that one kind of relation takes.
#[derive(Clone, Copy)]
pub(crate) struct Parameters(&'static [(&'static str, Domain)]);

const COUNT: Domain = Domain::Integer(0, i32::MAX);
const FACTOR: Domain = Domain::Real(0.0, 100.0);
const FILL_FACTOR: (&str, Domain) = ("fillfactor", Domain::Integer(10, 100));

impl Parameters {
    pub const TABLE: Self = Self(&[
        FILL_FACTOR,
        ("autovacuum_enabled", Domain::Boolean),
        ("autovacuum_analyze_scale_factor", FACTOR),
        ("autovacuum_analyze_threshold", COUNT),
        ("autovacuum_freeze_max_age", Domain::Integer(100_000, 2_000_000_000)),
        ("autovacuum_freeze_min_age", Domain::Integer(0, 1_000_000_000)),
        ("autovacuum_freeze_table_age", Domain::Integer(0, 2_000_000_000)),
        ("autovacuum_multixact_freeze_max_age", Domain::Integer(10_000, 2_000_000_000)),
        ("autovacuum_multixact_freeze_min_age", Domain::Integer(0, 1_000_000_000)),
        ("autovacuum_multixact_freeze_table_age", Domain::Integer(0, 2_000_000_000)),
        ("autovacuum_vacuum_cost_delay", FACTOR),
        ("autovacuum_vacuum_cost_limit", Domain::Integer(1, 10_000)),
        ("autovacuum_vacuum_insert_scale_factor", FACTOR),
        ("autovacuum_vacuum_insert_threshold", Domain::Integer(-1, i32::MAX)),
        ("autovacuum_vacuum_max_threshold", Domain::Integer(-1, i32::MAX)),
        ("autovacuum_vacuum_scale_factor", FACTOR),
        ("autovacuum_vacuum_threshold", COUNT),
        ("log_autovacuum_min_duration", Domain::Integer(-1, i32::MAX)),
        ("parallel_workers", Domain::Integer(0, 1024)),
        ("toast_tuple_target", Domain::Integer(128, 8160)),
        ("user_catalog_table", Domain::Boolean),
        ("vacuum_index_cleanup", Domain::OneOf(&["auto", "on", "off", "true", "false", "yes", "no", "1", "0"])),
        ("vacuum_max_eager_freeze_failure_rate", Domain::Real(0.0, 1.0)),
        ("vacuum_truncate", Domain::Boolean),
    ]);
    pub const INDEX: Self = Self(&[FILL_FACTOR, ("deduplicate_items", Domain::Boolean)]);
    pub const VIEW: Self = Self(&[
        ("check_option", Domain::OneOf(&["local", "cascaded"])),
        ("security_barrier", Domain::Boolean),
        ("security_invoker", Domain::Boolean),
    ]);
    pub const COLUMN: Self =
        Self(&[("n_distinct", Domain::Real(-1.0, f64::MAX)), ("n_distinct_inherited", Domain::Real(-1.0, f64::MAX))]);

    pub fn of(kind: &RelationKind) -> Self {
        match kind {
            RelationKind::Table(_) => Self::TABLE,
            RelationKind::Index(_) => Self::INDEX,
            RelationKind::View(_) => Self::VIEW,
            _ => Self(&[]),
        }
    }

    pub fn names_any(self, options: &[NamedOption]) -> bool {
        options.iter().any(|option| self.0.iter().any(|(name, _)| *name == option.name))
    }

    /// Returns the names and values to keep. Those of the `toast` namespace are not, as there is no such table.
    pub fn check(self, options: &[NamedOption]) -> Result<Vec<(String, String)>> {
        let mut kept: Vec<(String, String)> = Vec::new();
        for option in options {
            let (name, value) = (&option.name, text(option));
            if let Some(namespace) = option.namespace.as_ref().filter(|namespace| *namespace != "toast") {
                return Err(error!(INVALID_PARAMETER_VALUE, "unrecognized parameter namespace \"{namespace}\""));
            }
            if name == "oids" {
                match boolean(option)? {
                    true => return Err(error!(FEATURE_NOT_SUPPORTED, "tables declared WITH OIDS are not supported")),
                    false => continue,
                }
            }
            let unknown = || error!(INVALID_PARAMETER_VALUE, "unrecognized parameter \"{name}\"");
            self.0.iter().find(|(known, _)| known == name).ok_or_else(unknown)?.1.check(name, &value)?;
            if option.namespace.is_none() {
                if kept.iter().any(|(earlier, _)| earlier == name) {
                    return Err(error!(INVALID_PARAMETER_VALUE, "parameter \"{name}\" specified more than once"));
                }
                kept.push((name.clone(), value));
            }
        }
        Ok(kept)
    }
}

impl Domain {
    fn check(self, name: &str, value: &str) -> Result<()> {
        let invalid = |kind| error!(INVALID_PARAMETER_VALUE, "invalid value for {kind} option \"{name}\": {value}");
        let number = |kind| value.trim().parse::<f64>().map_err(|_| invalid(kind));
        let out_of_bounds = |low: String, high: String| -> Error {
            error!(INVALID_PARAMETER_VALUE, "value {value} out of bounds for option \"{name}\"")
                .detail(format!("Valid values are between \"{low}\" and \"{high}\"."))
        };
        match self {
            Self::Boolean if parse_boolean(value).is_none() => Err(invalid("boolean")),
            Self::OneOf(words) if !words.iter().any(|word| word.eq_ignore_ascii_case(value)) => Err(invalid("enum")),
            Self::Integer(low, high) if !(low.into()..=high.into()).contains(&number("integer")?.round()) => {
                Err(out_of_bounds(low.to_string(), high.to_string()))
            }
            Self::Real(low, high) if !(low..=high).contains(&number("floating point")?) => {
                Err(out_of_bounds(format!("{low:.6}"), format!("{high:.6}")))
            }
            _ => Ok(()),
        }
    }
}
