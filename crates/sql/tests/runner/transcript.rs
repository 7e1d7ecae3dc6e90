//! Writes a server's replies down as text.

use std::fmt::Display;

use spatedb_testclient::{Reply, Report};

const FIRST_USER_OID: i32 = 16384;
#[rustfmt::skip]
const TYPE_NAMES: &[(i32, &str)] = &[
    (16, "bool"), (17, "bytea"), (18, "char"), (19, "name"), (20, "int8"), (21, "int2"), (23, "int4"), (25, "text"),
    (26, "oid"), (114, "json"), (700, "float4"), (701, "float8"), (869, "inet"), (1007, "int4[]"), (1009, "text[]"),
    (1042, "bpchar"), (1043, "varchar"), (1082, "date"), (1083, "time"), (1114, "timestamp"), (1184, "timestamptz"),
    (1186, "interval"), (1700, "numeric"), (2205, "regclass"), (2206, "regtype"), (2249, "record"), (2278, "void"),
    (2950, "uuid"), (3802, "jsonb"),
];
#[rustfmt::skip]
const VERBOSE_FIELDS: &[(char, &str)] = &[
    ('H', "HINT"), ('P', "POSITION"), ('W', "CONTEXT"), ('s', "SCHEMA"), ('t', "TABLE"), ('c', "COLUMN"), ('d', "TYPE"),
    ('n', "CONSTRAINT"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowOrder {
    AsSent,
    Sorted,
}

impl RowOrder {
    pub fn of(sql: &str) -> Self {
        let sql = sql.to_ascii_lowercase();
        let ordered = sql.contains("order by") || sql.starts_with("fetch") || sql.starts_with("explain");
        if ordered { Self::AsSent } else { Self::Sorted }
    }
}

#[derive(Default)]
pub struct Transcript {
    pub verbose: bool,
    text: String,
    /// Rows that wait to be sorted.
    rows: Vec<String>,
}

impl Transcript {
    pub fn finish(self) -> String {
        self.text
    }

    pub fn echo(&mut self, script: &str) {
        self.text += script;
    }

    pub fn line(&mut self, text: impl Display) {
        self.text += &format!("  {}\n", text.to_string().replace('\n', "\n  "));
    }

    pub fn reply(&mut self, reply: Reply, order: RowOrder) {
        if !matches!(reply, Reply::Row(_) | Reply::CopyData(_) | Reply::Notice(_)) {
            self.rows.sort();
            std::mem::take(&mut self.rows).into_iter().for_each(|row| self.line(row));
        }
        match reply {
            Reply::Columns(columns) => {
                let labels: Vec<_> =
                    columns.iter().map(|(name, oid, _)| format!("{name} {}", type_name(*oid))).collect();
                self.line(format_args!("[{}]", labels.join(", ")));
            }
            Reply::ParameterTypes(types) => {
                self.line(format_args!("({})", types.into_iter().map(type_name).collect::<Vec<_>>().join(", ")));
            }
            Reply::Row(values) => {
                let values: Vec<_> =
                    values.iter().map(|value| value.as_deref().map_or("NULL".into(), readable)).collect();
                self.row(values.join(" | "), order);
            }
            Reply::CopyData(bytes) => self.row(readable(bytes.strip_suffix(b"\n").unwrap_or(&bytes)), order),
            Reply::Complete(tag) => self.line(tag),
            Reply::Error(report) | Reply::Notice(report) => self.report(&report),
            Reply::Setting { .. } if !self.verbose => {}
            Reply::CopyOut | Reply::CopyDone => {}
            other => self.line(format_args!("{other:?}")),
        }
    }

    fn row(&mut self, row: String, order: RowOrder) {
        match order {
            RowOrder::AsSent => self.line(row),
            RowOrder::Sorted => self.rows.push(row),
        }
    }

    fn report(&mut self, report: &Report) {
        self.line(format_args!("{} {}: {}", report.severity(), report.state(), report.message()));
        // The detail of a deadlock or a serialization failure names processes and mechanisms.
        let detail = [('D', "DETAIL")].iter().filter(|_| !report.state().starts_with("40"));
        for &(letter, label) in detail.chain(if self.verbose { VERBOSE_FIELDS } else { &[] }) {
            if let Some(text) = report.field(letter) {
                self.line(format_args!("{label}: {text}"));
            }
        }
    }
}

fn type_name(oid: i32) -> String {
    match TYPE_NAMES.iter().find(|(known, _)| *known == oid) {
        Some((_, name)) => (*name).to_owned(),
        None if oid >= FIRST_USER_OID => "user-defined".to_owned(),
        None => format!("type-{oid}"),
    }
}

/// Text as it is, and anything else in hexadecimal.
fn readable(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') => text.to_owned(),
        _ => bytes.iter().fold("0x".to_owned(), |text, byte| text + &format!("{byte:02x}")),
    }
}
