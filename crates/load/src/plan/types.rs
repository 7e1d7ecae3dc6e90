//! The type of a new column, which is the narrowest that loses nothing, and what a column's type asks of its values.

use spatedb_error::Result;

use super::{Disguise, Step};
use crate::console::quoted;
use crate::facts::{Fact, Facts};
use crate::failure::unusable;
use crate::input::Check;
use crate::table::{Column, Kind};
use crate::value::number::Mark;

/// `bigint` may yet become `numeric`, once it is known what 1,234 means.
pub fn infer(facts: Facts) -> &'static str {
    let families = [
        Fact::Number | Fact::NonFinite,
        Fact::True | Fact::False,
        Fact::Date.into(),
        Fact::Clock.into(),
        Fact::Uuid.into(),
        Fact::Json.into(),
    ];
    let has = |fact: Fact| facts.has(fact);
    let is_mixed = families.iter().filter(|&&family| facts.has(family)).count() > 1;
    if is_mixed || facts.has(Fact::Text | Fact::QuotedEmpty | Fact::FinerThanMicroseconds) {
        "text"
    } else if has(Fact::PlainNumber) {
        if facts.has(Fact::Numeric | Fact::NonFinite) { "numeric" } else { "bigint" }
    } else if has(Fact::CertainBoolean) || (has(Fact::True) && has(Fact::False)) {
        "boolean"
    } else if has(Fact::Date) {
        match (has(Fact::Timed), has(Fact::Zoned), has(Fact::Unzoned)) {
            (false, ..) => "date",
            (_, true, true) => "text",
            (_, true, false) => "timestamptz",
            (_, false, _) => "timestamp",
        }
    } else if has(Fact::Clock) {
        "time"
    } else if has(Fact::Uuid) {
        "uuid"
    } else if has(Fact::Json) {
        "jsonb"
    } else {
        "text"
    }
}

/// How a field of a `declared` type is to be taken for its column.
pub fn disguise(declared: &str, column: &Column) -> Result<Option<Disguise>> {
    Ok(match (declared, column.sql_type.to_ascii_lowercase().split([' ', '(']).next()) {
        ("bytea", Some("text" | "varchar" | "character" | "char")) => Some(Disguise::TextAsBytes),
        ("text", _) if column.kind == Kind::Json => Some(Disguise::JsonAsString),
        // Arrow stores a duration so, and the server would take any for seconds.
        ("bigint", Some("interval")) => {
            let message =
                format!("column {} is an interval, and the file has numbers with no unit", quoted(&column.name));
            return Err(unusable(message).hint("Load them into a bigint column, and multiply that by the unit."));
        }
        _ => None,
    })
}

/// What may skip the general path. An `inferred` type must not be given a value that would have changed it.
pub fn check(step: &Step, inferred: Option<&str>, facts: Facts) -> Check {
    match (step.kind, inferred) {
        (Kind::Text, Some(_)) if !facts.has(Fact::Text | Fact::QuotedEmpty) => Check::Nothing,
        (Kind::Text, _) => Check::Text,
        (Kind::Number, _) if step.decimal == Some(Mark::Point) => Check::Decimal,
        (Kind::Integer | Kind::Number, _) => Check::Integer,
        (Kind::Boolean, Some(_)) => Check::Boolean,
        (Kind::Boolean, None) => Check::BooleanOrBit,
        (Kind::Date, _) => Check::Date,
        (Kind::Timestamp | Kind::ZonedTimestamp, _) if !facts.has(Fact::Timed) => Check::Date,
        (Kind::Timestamp | Kind::ZonedTimestamp, _) if facts.has(Fact::Zoned) => Check::ZonedTimestamp,
        (Kind::Timestamp, _) | (Kind::ZonedTimestamp, None) => Check::Timestamp,
        (Kind::Array, _) if step.rewrites_elements() => Check::Nothing,
        (_, Some("time")) => Check::Clock,
        (_, Some("uuid")) => Check::Uuid,
        (_, Some(_)) => Check::Nothing,
        (_, None) => Check::Token,
    }
}
