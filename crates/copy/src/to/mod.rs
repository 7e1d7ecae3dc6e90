//! `COPY TO`.

mod encode;
mod scan;
mod sink;

use std::sync::Arc;

use spatedb_binder::{Parameters, Resolver};
use spatedb_catalog::{Privileges, Relation, RelationKind};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_executor::{Execution, Use};
use spatedb_parser::ast::{self, CopySource};
use spatedb_query::Body;
use spatedb_types::Value;

use crate::columns::Columns;
use crate::options::{Direction, Header, Options};
use crate::{Client, Host};
pub(crate) use encode::Encoder;
use sink::Sink;

enum Rows {
    Table(Arc<Relation>),
    Query(Box<Execution>),
}

pub(crate) fn run(host: &mut dyn Host, client: &mut dyn Client, statement: &ast::CopyTo) -> Result<u64> {
    let (options, relation);
    let (rows, columns, table) = match &statement.source {
        CopySource::Table { name, columns } => {
            relation = spatedb_binder::open_relation(host, name, LockMode::AccessShare)?;
            let columns = Columns::of_table(&relation, columns)?;
            columns.require(host, Privileges::SELECT)?;
            require_table(&relation)?;
            options = Options::new(&statement.options, Direction::To)?;
            (Rows::Table(relation.clone()), columns, relation.oid)
        }
        CopySource::Statement(query) => {
            options = Options::new(&statement.options, Direction::To)?;
            let (execution, columns) = prepare(host, query)?;
            (Rows::Query(Box::new(execution)), columns, 0)
        }
    };
    let force_quote = columns.flags("FORCE_QUOTE", &options.force_quote)?;
    let mut sink = match &statement.file {
        Some(name) => Sink::to_file(host, name, table)?,
        None => Sink::to_client(client, options.is_binary(), columns.copied.len(), table)?,
    };
    let encoding = options.encoding.unwrap_or_else(|| host.client_encoding());
    let encoder = Encoder::new(&options, encoding, columns.copied, force_quote);

    let mut bytes = Vec::new();
    if options.is_binary() {
        Encoder::binary_header(&mut bytes);
        sink.prefix(std::mem::take(&mut bytes));
    } else if options.header != Header::Absent {
        encoder.header(&mut bytes)?;
        sink.write(&std::mem::take(&mut bytes))?;
    }
    rows.copy(host, &encoder, &mut sink)?;
    if options.is_binary() {
        Encoder::binary_trailer(&mut bytes);
        sink.write(&bytes)?;
    }
    sink.finish()
}

impl Rows {
    fn copy(self, host: &mut dyn Host, encoder: &Encoder, sink: &mut Sink<'_>) -> Result<()> {
        let (snapshot, mut bytes) = (host.session().snapshot(), Vec::new());
        let mut send = |host: &mut dyn Host, values: &[Value]| {
            bytes.clear();
            encoder.row(values, host, &mut bytes)?;
            sink.write_row(host, &bytes)
        };
        match self {
            Rows::Query(mut execution) => {
                execution.start(&[], snapshot);
                while let Some(values) = execution.next(host)? {
                    send(host, values)?;
                }
                Ok(())
            }
            Rows::Table(relation) if relation.table().is_none() => {
                let needed: Vec<_> = encoder.columns().iter().map(|column| column.position as u16).collect();
                host.scan_system(&relation, &[], &needed)?.iter().try_for_each(|values| send(host, values))
            }
            Rows::Table(relation) => {
                let table = spatedb_executor::stored_table(&relation, &Resolver::catalog(host))?;
                let usage = host.usage(relation.oid);
                usage.begin_scan(Use::TableScans, host.statement_time());
                scan::copy(host, &table, &snapshot, encoder, sink).map(|rows| usage.add(Use::RowsScanned, rows))
            }
        }
    }
}

fn require_table(relation: &Relation) -> Result<()> {
    let refuse =
        |noun: &str| Error::new(SqlState::WRONG_OBJECT_TYPE, format!("cannot copy from {noun} \"{}\"", relation.name));
    match relation.kind {
        RelationKind::Table(_) | RelationKind::System { view: false } => Ok(()),
        RelationKind::View(_) | RelationKind::System { .. } => {
            Err(refuse("view").hint("Try the COPY (SELECT ...) TO variant."))
        }
        RelationKind::Sequence(_) => Err(refuse("sequence")),
        _ => Err(refuse("non-table relation")),
    }
}

fn prepare(host: &mut dyn Host, statement: &ast::Statement) -> Result<(Execution, Columns<'static>)> {
    let query = spatedb_binder::bind_statement(host, statement, Parameters::None)?.permitted()?;
    if matches!(&query.body, Body::Modify(modify) if modify.returning.is_none()) {
        return Err(Error::new(SqlState::FEATURE_NOT_SUPPORTED, "COPY query must have a RETURNING clause"));
    }
    if query.writes() {
        host.require_writable(match statement {
            ast::Statement::Insert(_) => "INSERT",
            ast::Statement::Update(_) => "UPDATE",
            ast::Statement::Delete(_) => "DELETE",
            ast::Statement::Merge(_) => "MERGE",
            _ => "SELECT",
        })?;
    }
    let (columns, catalog) = (Columns::of_query(&query.columns), Resolver::catalog(host));
    let plan = spatedb_planner::plan(query, &catalog, host, &[])?;
    Ok((Execution::new(&plan, &catalog)?, columns))
}
