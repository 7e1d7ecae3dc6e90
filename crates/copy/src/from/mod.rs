//! `COPY FROM`.
//!
//! ```text
//! session   receive, cut at a row's end            take in input order: place pages, report bad rows
//!                 \                               /                    \
//! workers          split, convert, fill pages -->                       \
//! writers                                                                write pages, sort keys
//! ```
//!
//! The session alone talks to the client and to the transaction, and it takes the workers' results in input order.
//! That is why the number of workers changes nothing but the speed. Whatever must happen in order, such as drawing a
//! serial value, is left to it: see [`plan::Division`]. Every queue is bounded, so a slow disk slows the client down,
//! and nothing is latched while the session waits for either.

mod boundary;
mod convert;
mod fault;
mod input;
mod integers;
mod job;
mod lines;
mod load;
mod marks;
mod parse;
mod plan;
mod reject;
mod shape;
mod split;
mod sprint;
mod target;
#[cfg(test)]
mod tests;
mod unescape;
mod upsert;

use std::thread::Scope;

use spatedb_binder::TableExpr;
use spatedb_catalog::{Persistence, Privileges, Relation, RelationKind};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast;
use spatedb_query::{Expr, ExprKind};
use spatedb_table::{Resources, Workers};

use crate::columns::Columns;
use crate::options::{Direction, Options};
use crate::{Client, Host, Progress, file};
use input::{CHUNK_BYTES, Input, Source};
use job::{Job, Worker};
use load::Load;
use plan::{Division, Plan};

pub(crate) fn run(host: &mut dyn Host, mut client: &mut dyn Client, statement: &ast::CopyFrom) -> Result<u64> {
    let relation = open_target(host, &statement.table)?;
    let filter = statement.filter.as_ref().map(|filter| bind_filter(host, &relation, filter)).transpose()?;
    let options = Options::new(&statement.options, Direction::From)?;
    let columns = Columns::of_table(&relation, &statement.columns)?;
    columns.require(host, Privileges::INSERT)?;
    let mut file = statement.file.as_ref().map(|name| file::open(host, name)).transpose()?;
    let progress = Progress {
        table: relation.oid,
        command: "COPY FROM",
        channel: if file.is_some() { "FILE" } else { "PIPE" },
        bytes_total: file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len()),
        ..Progress::default()
    };
    let source: &mut dyn Source = match &mut file {
        Some(file) => file,
        None => {
            client.begin_copy_in(options.is_binary(), columns.copied.len())?;
            &mut client
        }
    };

    // The remaining checks come only now, as in PostgreSQL: psql takes the data for SQL if it is not asked for it.
    require_table(&relation)?;
    if options.freeze && !host.is_new_table(&relation) {
        let message =
            "cannot perform COPY FREEZE because the table was not created or truncated in the current subtransaction";
        return Err(Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, message));
    }
    let plan = Plan::new(host, statement, relation.clone(), columns, options, filter)?;
    let resources = Resources::new(host.maintenance_work_mem_bytes());
    let mut load = Load::new(host, &plan, statement, resources, progress)?;
    let mut input = Input::start(plan.shape.options.dialect, plan.shape.encoding, CHUNK_BYTES, source)?;
    let loaded = std::thread::scope(|scope| pump(scope, host, &plan, &mut load, &mut input, source, resources.threads));
    let loaded = loaded.and_then(|()| if statement.file.is_none() { input.drain(source) } else { Ok(()) });
    load.finish(host, loaded)
}

fn bind_filter(host: &mut dyn Host, relation: &Relation, filter: &ast::Expr) -> Result<Expr> {
    let filter = spatedb_binder::bind_table_expr(host, relation, filter, TableExpr::CopyFilter)?;
    let is_read = |position| {
        filter.any_expr(|part| match part.kind {
            ExprKind::Column(column) => column.index == position,
            ref kind => matches!(kind, ExprKind::WholeRow(_)),
        })
    };
    match relation.live_columns().find(|(position, column)| column.generated_expr().is_some() && is_read(*position)) {
        Some((_, column)) => {
            let message = "generated columns are not supported in COPY FROM WHERE conditions";
            Err(Error::new(SqlState::INVALID_COLUMN_REFERENCE, message)
                .detail(format!("Column \"{}\" is a generated column.", column.name)))
        }
        None => Ok(filter),
    }
}

/// Passes the input through the workers to the load, until it ends or says that it does.
fn pump<'scope>(
    scope: &'scope Scope<'scope, '_>,
    host: &mut dyn Host,
    plan: &'scope Plan,
    load: &mut Load<'_>,
    input: &mut Input,
    source: &mut dyn Source,
    threads: usize,
) -> Result<()> {
    let mut refill = |load: &mut Load<'_>, mut job: Job| -> Result<Job> {
        input.next(source, &mut job.chunk).map_err(|error| load.in_reading(error))?;
        load.prepare(&mut job, input.bytes_read)?;
        Ok(job)
    };
    let mut job = refill(load, Job::default())?;
    if job.chunk.is_last || plan.division == Division::Nothing {
        let mut worker = Worker::new(plan)?;
        loop {
            worker.work(&mut job, host);
            if load.absorb(host, &mut job)?.is_break() {
                return Ok(());
            }
            job = refill(load, job)?;
        }
    }

    let worker = || Worker::new(plan).map(|mut worker| move |job: &mut Job| worker.work(job, &plan.context));
    let (mut workers, mut spare) = (Workers::start(scope, threads, worker)?, Vec::new());
    loop {
        let is_last = job.chunk.is_last;
        workers.submit(job)?;
        while let Some(mut done) = if is_last { workers.wait()? } else { workers.poll()? } {
            if load.absorb(host, &mut done)?.is_break() {
                return Ok(());
            }
            spare.push(done);
        }
        job = refill(load, spare.pop().unwrap_or_default())?;
    }
}

/// Finds and locks a table that rows are to be added to.
fn open_target(host: &mut dyn Host, name: &ast::QualifiedName) -> Result<std::sync::Arc<Relation>> {
    let relation = spatedb_binder::open_relation(host, name, LockMode::RowExclusive)?;
    if relation.persistence != Persistence::Temporary {
        host.require_writable("COPY FROM")?;
    }
    Ok(relation)
}

fn require_table(relation: &Relation) -> Result<()> {
    let refuse =
        |noun: &str| Error::new(SqlState::WRONG_OBJECT_TYPE, format!("cannot copy to {noun} \"{}\"", relation.name));
    match relation.kind {
        RelationKind::Table(_) => Ok(()),
        RelationKind::System { view: false } => Err(Error::unsupported("writing to a system catalog")),
        RelationKind::View(_) | RelationKind::System { .. } => {
            Err(refuse("view").hint("To enable copying to a view, provide an INSTEAD OF INSERT trigger."))
        }
        RelationKind::Sequence(_) => Err(refuse("sequence")),
        _ => Err(refuse("non-table relation")),
    }
}
