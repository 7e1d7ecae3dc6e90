//! The server's messages, on standard error: one line each, as text or as JSON.

use std::fmt::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

static IS_JSON: AtomicBool = AtomicBool::new(false);

pub fn start() {
    tracing_subscriber::fmt().with_writer(std::io::stderr).event_format(Lines).init();
}

/// Takes the value of `log_destination`.
pub fn set_destination(destination: &str) {
    IS_JSON.store(destination == "jsonlog", Relaxed);
}

struct Lines;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Lines {
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut out: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let severity = match *event.metadata().level() {
            Level::ERROR => "ERROR",
            Level::WARN => "WARNING",
            _ => "LOG",
        };
        let timestamp = format!("{:.3}", jiff::Timestamp::now());
        let mut entry = Entry { timestamp, severity, message: String::new(), fields: Vec::new() };
        event.record(&mut entry);
        if IS_JSON.load(Relaxed) { entry.write_json(&mut out) } else { entry.write_text(&mut out) }
    }
}

struct Entry {
    timestamp: String,
    severity: &'static str,
    message: String,
    fields: Vec<(&'static str, Value)>,
}

impl Entry {
    /// A name or a statement may hold a line break or a terminal's escape code, and must not pass for another entry.
    fn write_text(&self, out: &mut impl Write) -> fmt::Result {
        let mut line = format!("{} {}: {}", self.timestamp, self.severity, self.message);
        self.fields.iter().try_for_each(|(name, value)| write!(line, " {name}={value}"))?;
        for character in line.chars() {
            if character.is_control() {
                write!(out, "{}", character.escape_default())
            } else {
                out.write_char(character)
            }?;
        }
        writeln!(out)
    }

    /// The keys are those of PostgreSQL's `jsonlog`.
    fn write_json(&self, out: &mut impl Write) -> fmt::Result {
        let Self { timestamp, severity, message, fields } = self;
        let message = Value::from(message.as_str());
        write!(out, r#"{{"timestamp":"{timestamp}","error_severity":"{severity}","message":{message}"#)?;
        fields.iter().try_for_each(|(name, value)| write!(out, r#","{name}":{value}"#))?;
        writeln!(out, "}}")
    }
}

impl Visit for Entry {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "message" => self.message = format!("{value:?}"),
            _ => self.record_str(field, &format!("{value:?}")),
        }
    }
}
