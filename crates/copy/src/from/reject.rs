//! `REJECT_TABLE`: records each bad row in a table of the user's, in the load's own transaction.

use std::fmt::Write;
use std::sync::Arc;

use spatedb_binder::Resolver;
use spatedb_catalog::{Privileges, Relation};
use spatedb_engine::Snapshot;
use spatedb_error::{Error, Result, SqlState};
use spatedb_executor::{Environment, WriteRules};
use spatedb_parser::ast::QualifiedName;
use spatedb_table::{BulkWriter, Inserted, Resources, Writer};
use spatedb_types::{Kind, Value};

use crate::Host;

/// The line number, the raw text, the SQLSTATE and the message. Any further columns take their defaults.
const FILLED_COLUMNS: usize = 4;

pub(super) struct RejectTable {
    relation: Arc<Relation>,
    rules: WriteRules,
    method: Method,
    snapshot: Snapshot,
}

enum Method {
    Bulk(Box<BulkWriter>),
    /// For a table with queued checks. The load empties the queue between its own rows, so each must be in place by then.
    Single(Box<Writer>),
}

impl RejectTable {
    pub fn open(host: &mut dyn Host, name: &QualifiedName, target: &Relation, resources: Resources) -> Result<Self> {
        let relation = super::open_target(host, name)?;
        super::require_table(&relation)?;
        if relation.oid == target.oid {
            return Err(Error::new(
                SqlState::INVALID_PARAMETER_VALUE,
                "COPY REJECT_TABLE cannot be the table being loaded",
            ));
        }
        let is_fit = |(number, (_, column)): &(usize, (u16, &spatedb_catalog::Column))| {
            column.generated_expr().is_none()
                && match column.ty.kind() {
                    Kind::Int4 | Kind::Int8 | Kind::Numeric => *number == 0,
                    Kind::Text | Kind::Varchar | Kind::BpChar => *number > 0,
                    kind => kind == Kind::Bytea && *number == 1,
                }
        };
        if relation.live_columns().enumerate().take(FILLED_COLUMNS).filter(is_fit).count() < FILLED_COLUMNS {
            return Err(Error::new(
                SqlState::DATATYPE_MISMATCH,
                format!("table \"{}\" cannot hold rejected rows", relation.name),
            )
            .hint("Its first columns must be like these: (line bigint, raw text, sqlstate text, message text)."));
        }
        let catalog = Resolver::catalog(host);
        let filled: Vec<_> = relation.live_columns().take(FILLED_COLUMNS).map(|(position, _)| position).collect();
        catalog.require_columns(host.current_role(), &relation, Privileges::INSERT, &filled)?;
        let rules = WriteRules::new(&relation, &catalog)?;
        let method = match rules.has_later_checks() {
            true => Method::Single(Box::default()),
            false => Method::Bulk(Box::new(BulkWriter::new(resources))),
        };
        Ok(Self { relation, rules, method, snapshot: host.session().snapshot() })
    }

    pub fn add(&mut self, host: &mut dyn Host, line: u64, raw: &[u8], error: &Error) -> Result<()> {
        let name = self.relation.name.clone();
        self.insert(host, line, raw, error)
            .map_err(|error| error.context(format!("COPY REJECT_TABLE {name}, line {line}")))
    }

    pub fn finish(self, host: &mut dyn Host) -> Result<()> {
        let Method::Bulk(writer) = self.method else { return Ok(()) };
        match writer.finish(self.rules.table(), host.session(), &self.snapshot)? {
            Some(conflict) => Err(self.rules.duplicate_error(conflict.index, &conflict.values, host)),
            None => Ok(()),
        }
    }

    fn insert(&mut self, host: &mut dyn Host, line: u64, raw: &[u8], error: &Error) -> Result<()> {
        let texts: [&str; FILLED_COLUMNS] =
            [&line.to_string(), &printable(raw), error.state().code(), &error.report().message];
        let mut values = vec![Value::Null; self.relation.columns.len()];
        for (number, (position, column)) in self.relation.live_columns().enumerate() {
            values[usize::from(position)] = match texts.get(number) {
                Some(_) if column.ty.kind() == Kind::Bytea => raw.into(),
                Some(text) => spatedb_types::read_text(text, column.ty, host)?,
                None if column.generated_expr().is_some() => continue,
                None => self.rules.default(position.into(), Environment::Session(host))?,
            };
        }
        self.rules.complete(&mut values, Environment::Session(host))?;
        let table = self.rules.table().clone();
        let inserted = match &mut self.method {
            Method::Bulk(writer) => {
                return writer.push(&table, &mut self.rules.index_context(host), &self.snapshot, &values);
            }
            Method::Single(writer) => {
                writer.insert(&table, &mut self.rules.index_context(host), &self.snapshot, &values)?
            }
        };
        if let Inserted::Conflict(conflict) = inserted {
            return Err(self.rules.duplicate_error(conflict.index, &values, host));
        }
        self.rules.after_insert(host, &values)?;
        self.rules.end_statement(host)
    }
}

/// Writes the bytes that text cannot hold as `\xNN`, which the text format reads back as the same bytes.
fn printable(raw: &[u8]) -> String {
    let mut text = String::with_capacity(raw.len());
    for run in raw.utf8_chunks() {
        text += &run.valid().replace('\0', "\\x00");
        for byte in run.invalid() {
            _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}
