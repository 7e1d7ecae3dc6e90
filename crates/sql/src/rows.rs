//! The result of a statement, and sending it.

use std::sync::Arc;

use spatedb_error::Result;
use spatedb_types::{Oid, Value};

use crate::client::{Client, Column, CommandTag, Formats, Row};
use crate::connection::Connection;
use crate::plan::{Planned, Running};
use crate::row_store::RowStore;

pub enum Outcome {
    Done(CommandTag),
    Rows(Rows),
}

/// Rows that are yet to be sent.
pub struct Rows {
    pub columns: Arc<[Column]>,
    /// Whether a simple query gets them in binary.
    pub binary: bool,
    command: &'static str,
    source: Source,
}

enum Source {
    Running(Running),
    Drained,
    Stored { store: Box<RowStore>, next: u64 },
    Listed { rows: std::vec::IntoIter<Vec<Value>>, current: Vec<Value> },
}

impl Rows {
    fn new(command: &'static str, columns: Arc<[Column]>, source: Source) -> Self {
        Self { columns, binary: false, command, source }
    }

    /// A short result, whose tag has no count.
    pub fn listed(command: &'static str, columns: Arc<[Column]>, rows: Vec<Vec<Value>>) -> Self {
        Self::new(command, columns, Source::Listed { rows: rows.into_iter(), current: Vec::new() })
    }

    pub fn stored(command: &'static str, columns: Arc<[Column]>, store: RowStore) -> Self {
        Self::new(command, columns, Source::Stored { store: Box::new(store), next: 0 })
    }

    pub fn reads(&self, relation: Oid) -> bool {
        matches!(&self.source, Source::Running(running) if running.planned.basis.locks.iter().any(|lock| lock.0 == relation))
    }

    pub fn tag(&self, sent: u64) -> CommandTag {
        match self.source {
            Source::Listed { .. } => self.command.into(),
            _ => CommandTag::counting(self.command, sent),
        }
    }

    /// Lets go of the plan and its snapshot, once every row has been sent.
    pub fn drain(&mut self) {
        if !matches!(self.source, Source::Listed { .. }) {
            self.source = Source::Drained;
        }
    }

    pub fn next(&mut self, connection: &mut Connection) -> Result<Option<&[Value]>> {
        self.source.next(connection)
    }
}

impl Source {
    #[inline]
    fn next(&mut self, connection: &mut Connection) -> Result<Option<&[Value]>> {
        match self {
            Self::Running(running) => running.execution().next(connection),
            Self::Drained => Ok(None),
            Self::Stored { store, next } => {
                connection.engine.check_interrupts()?;
                *next += 1;
                store.get(*next - 1)
            }
            Self::Listed { rows, current } => Ok(rows.next().map(|row| {
                *current = row;
                current.as_slice()
            })),
        }
    }
}

impl Connection {
    /// Starts a plan whose locks are held, and runs it to its end if it returns no rows.
    #[inline]
    pub(crate) fn run_plan(&mut self, planned: Arc<Planned>, arguments: &[Value]) -> Result<Outcome> {
        let running = self.start(planned, arguments)?;
        self.outcome_of(running)
    }

    #[inline]
    pub(crate) fn outcome_of(&mut self, mut running: Running) -> Result<Outcome> {
        let (command, columns) = (running.planned.command, running.planned.columns.clone());
        if let Some(columns) = columns {
            return Ok(Outcome::Rows(Rows::new(command, columns, Source::Running(running))));
        }
        running.execution().next(self)?;
        Ok(Outcome::Done(CommandTag::counting(command, running.execution().rows_affected())))
    }

    /// Returns the tag once the rows run out, and `None` if the limit came first.
    pub(crate) fn send_rows(
        &mut self,
        rows: &mut Rows,
        formats: Formats<'_>,
        limit: Option<u64>,
        client: &mut dyn Client,
    ) -> Result<Option<CommandTag>> {
        for sent in 0..limit.unwrap_or(u64::MAX) {
            let Some(values) = rows.source.next(self)? else { return Ok(Some(rows.tag(sent))) };
            self.send_notices(client)?;
            client.row(&Row {
                values,
                columns: &rows.columns,
                formats,
                encoding: self.effective.encoding,
                context: self,
            })?;
        }
        Ok(None)
    }

    pub(crate) fn send_tag(&mut self, tag: CommandTag, client: &mut dyn Client) -> Result<()> {
        self.send_notices(client)?;
        // Letting this one go early is what keeps a hot row's queue moving.
        let provisional = tag.counts_writes() && !self.transaction.is_idle();
        client.complete(tag, provisional);
        Ok(())
    }
}
