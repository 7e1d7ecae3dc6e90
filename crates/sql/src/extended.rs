//! The extended query protocol: Parse, Bind, Describe, Execute, Close and Sync.

use std::sync::Arc;

use spatedb_binder::Parameters;
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast;
use spatedb_types::{Context, Oid, Type, Value};

use crate::client::{Client, Column, CommandTag, Failure, Format, Formats, is_text};
use crate::connection::Connection;
use crate::portal::{Portal, State};
use crate::prepared::{Named, Prepared, Sharing};
use crate::rows::Outcome;
use crate::statement::Invocation;

/// What a statement or a portal takes and gives.
pub struct Description {
    statement: Arc<Prepared>,
    columns: Option<Arc<[Column]>>,
}

impl Description {
    pub fn parameter_oids(&self) -> impl ExactSizeIterator<Item = Oid> {
        self.statement.parameter_types.iter().map(|ty| ty.oid())
    }

    pub fn columns(&self) -> Option<&[Column]> {
        self.columns.as_deref()
    }
}

impl Connection {
    /// A type of zero is to be inferred.
    pub fn prepare(&mut self, name: &[u8], text: &[u8], types: &[Oid], client: &mut dyn Client) -> Result<(), Failure> {
        let (name, text) = (self.effective.encoding.decode(name)?, self.effective.encoding.decode(text)?);
        self.begin_statement(&text);
        self.prepare_named(&name, &text, types).map_err(|error| self.failure(&text, error))?;
        Ok(self.send_notices(client)?)
    }

    fn prepare_named(&mut self, name: &str, text: &str, types: &[Oid]) -> Result<()> {
        if !name.is_empty() {
            let prepared = self.prepare_text(text, types, Sharing::Sought)?;
            return self.statements.add(name, Named { prepared, from_sql: false, prepared_at: self.statement_time() });
        }
        self.statements.unnamed = None;
        let cached = self.statements.parsed.get(text).filter(|(declared, _)| declared == types);
        let prepared = match cached.map(|(_, prepared)| Arc::clone(prepared)) {
            Some(prepared) if self.transaction.admit(None).is_ok() && self.is_fresh(&prepared)? => prepared,
            _ => {
                let prepared = self.prepare_text(text, types, Sharing::Never)?;
                self.statements.parsed.insert(text, (types.to_vec(), Arc::clone(&prepared)));
                prepared
            }
        };
        self.statements.unnamed = Some(prepared);
        Ok(())
    }

    fn prepare_text(&mut self, text: &str, oids: &[Oid], sharing: Sharing) -> Result<Arc<Prepared>> {
        let mut script = self.parse(text)?;
        if script.len() > 1 {
            return Err(Error::new(
                SqlState::SYNTAX_ERROR,
                "cannot insert multiple commands into a prepared statement",
            ));
        }
        let statement = script.pop().map(|parsed| parsed.statement);
        if statement.is_some() {
            self.transaction.admit(statement.as_ref())?;
        }
        let catalog = self.catalog.refresh(&self.engine);
        let find = |&oid: &Oid| {
            let found = if oid == 0 { Some(Type::UNKNOWN) } else { catalog.type_of(oid) };
            found.ok_or_else(|| Error::new(SqlState::UNDEFINED_OBJECT, format!("type with OID {oid} does not exist")))
        };
        let types = oids.iter().map(find).collect::<Result<Vec<_>>>()?;
        self.prepare_statement(text, statement, Parameters::Declared(&types), sharing)
    }

    /// An argument of `None` is NULL.
    pub fn bind<'a>(
        &mut self,
        portal: &[u8],
        statement: &[u8],
        arguments: impl ExactSizeIterator<Item = (Format, Option<&'a [u8]>)>,
        results: Formats<'_>,
    ) -> Result<(), Failure> {
        let (name, statement) = (self.effective.encoding.decode(portal)?, self.effective.encoding.decode(statement)?);
        let prepared = Arc::clone(self.statements.get(&statement)?);
        self.begin_statement(&prepared.text);
        let (given, needed) = (arguments.len(), prepared.parameter_types.len());
        if given != needed {
            let message = format!(
                "bind message supplies {given} parameters, but prepared statement \"{statement}\" requires {needed}"
            );
            return Err(Error::new(SqlState::PROTOCOL_VIOLATION, message).into());
        }
        self.open_portal(&name, &prepared, arguments, results).map_err(|error| self.failure(&prepared.text, error))
    }

    fn open_portal<'a>(
        &mut self,
        name: &str,
        prepared: &Arc<Prepared>,
        arguments: impl Iterator<Item = (Format, Option<&'a [u8]>)>,
        results: Formats<'_>,
    ) -> Result<()> {
        self.transaction.admit(prepared.statement.as_ref())?;
        let mut portal = self.portals.open(name, Arc::clone(prepared), self.statement_time())?;
        self.catalog.refresh(&self.engine);
        for (((format, bytes), &ty), number) in arguments.zip(&prepared.parameter_types).zip(1..) {
            let value = self.read_argument(format, bytes, ty);
            portal.arguments.push(value.map_err(|error| in_argument(error, name, number, format))?);
        }
        if let Some(columns) = prepared.columns.as_ref().filter(|columns| !results.fits(columns.len())) {
            let message =
                format!("bind message has {} result formats but query has {} columns", results.count(), columns.len());
            return Err(Error::new(SqlState::PROTOCOL_VIOLATION, message));
        }
        portal.formats.extend_from_slice(results.0);
        // A query sees the data as it is when its portal opens. Anything else, and one that writes, starts when it is run.
        if let Some(ast::Statement::Query(_)) = prepared.statement {
            let planned = self.lock_and_plan(prepared, &portal.arguments)?;
            if !planned.plan.writes
                && let Outcome::Rows(rows) = self.run_plan(planned, &portal.arguments)?
            {
                portal.state = State::Sending(rows);
            }
        }
        self.portals.put(name, portal);
        Ok(())
    }

    #[inline]
    fn read_argument(&self, format: Format, bytes: Option<&[u8]>, ty: Type) -> Result<Value> {
        let encoding = self.effective.encoding;
        match (bytes, format) {
            (None, _) if ty.is_domain() => self.check_domain(ty, &Value::Null).map(|()| Value::Null),
            (None, _) => Ok(Value::Null),
            (Some(bytes), Format::Text) if let Some(value) = spatedb_types::read_plain_integer(bytes, ty) => Ok(value),
            (Some(bytes), Format::Text) => spatedb_types::read_text(&encoding.decode(bytes)?, ty, self),
            (Some(bytes), Format::Binary) if encoding.converts() && is_text(ty, format) => {
                spatedb_types::read_binary(encoding.decode(bytes)?.as_bytes(), ty, self)
            }
            (Some(bytes), Format::Binary) => spatedb_types::read_binary(bytes, ty, self),
        }
    }

    pub fn describe_statement(&mut self, name: &[u8]) -> Result<Description> {
        self.describe(Arc::clone(self.statements.get(&self.effective.encoding.decode(name)?)?))
    }

    pub fn describe_portal(&self, name: &[u8]) -> Result<(Description, Formats<'_>)> {
        let name = self.effective.encoding.decode(name)?;
        let portal = self.portals.get(&name).ok_or_else(|| self.missing_portal(&name))?;
        let mut description = self.describe(Arc::clone(&portal.statement))?;
        if let Some(cursor) = portal.cursor() {
            description.columns = Some(Arc::clone(&cursor.columns));
        }
        Ok((description, Formats(&portal.formats)))
    }

    fn describe(&self, statement: Arc<Prepared>) -> Result<Description> {
        let columns = match statement.utility() {
            Some(utility) => self.columns_of(utility)?,
            None => statement.columns.clone(),
        };
        if columns.is_some() {
            self.transaction.admit(None)?;
        }
        Ok(Description { statement, columns })
    }

    fn missing_portal(&self, name: &str) -> Error {
        // A failure closes portals at once, where PostgreSQL keeps them to the end of the block.
        let missing = || Error::new(SqlState::INVALID_CURSOR_NAME, format!("portal \"{name}\" does not exist"));
        self.transaction.admit(None).err().unwrap_or_else(missing)
    }

    pub fn execute(&mut self, name: &[u8], max_rows: Option<u64>, client: &mut dyn Client) -> Result<(), Failure> {
        let name = self.effective.encoding.decode(name)?;
        let mut portal = self.portals.take(&name).ok_or_else(|| self.missing_portal(&name))?;
        self.begin_statement(&portal.statement.text);
        let outcome = self.execute_portal(&name, &mut portal, max_rows, client);
        if self.is_paused() {
            self.portals.put(&name, portal);
            return Ok(());
        }
        let outcome = outcome.map(|()| self.finish_statement(&portal.statement.text));
        let outcome = outcome.map_err(|error| self.failure(&portal.statement.text, error));
        self.portals.put(&name, portal);
        self.statement_start = None;
        outcome
    }

    fn execute_portal(
        &mut self,
        name: &str,
        portal: &mut Portal,
        limit: Option<u64>,
        client: &mut dyn Client,
    ) -> Result<()> {
        if portal.statement.statement.is_none() && portal.cursor().is_none() {
            client.empty();
            return Ok(());
        }
        self.transaction.admit(portal.statement.statement.as_ref())?;
        let Some(tag) = self.advance(name, portal, limit, client)? else {
            if !self.is_paused() {
                client.suspended();
            }
            return Ok(());
        };
        if self.transaction.is_solitary() {
            self.commit()?;
        }
        self.transaction.extend();
        self.send_tag(tag, client)
    }

    /// `None` if the limit or a pause came before the end. An error leaves the portal spent.
    fn advance(
        &mut self,
        name: &str,
        portal: &mut Portal,
        limit: Option<u64>,
        client: &mut dyn Client,
    ) -> Result<Option<CommandTag>> {
        let outcome = match std::mem::replace(&mut portal.state, State::Spent) {
            State::Ready => {
                let Some(outcome) = self.run_portal(portal, client)? else {
                    portal.state = State::Ready;
                    return Ok(None);
                };
                outcome
            }
            State::Sending(rows) => Outcome::Rows(rows),
            State::Cursor(mut cursor) => {
                let mut rows = cursor.fetch(
                    self,
                    ast::FetchDirection::Forward(limit.map_or(i64::MAX, u64::cast_signed)),
                    "SELECT",
                )?;
                portal.state = State::Cursor(cursor);
                return self.send_rows(&mut rows, Formats(&portal.formats), limit, client);
            }
            State::Spent => return Err(cannot_run(name)),
        };
        match outcome {
            Outcome::Done(tag) => Ok(Some(tag)),
            Outcome::Rows(mut rows) => {
                let tag = self.send_rows(&mut rows, Formats(&portal.formats), limit, client)?;
                if tag.is_some() {
                    rows.drain();
                }
                portal.state = State::Sending(rows);
                Ok(tag)
            }
        }
    }

    /// `None` if it has paused.
    #[inline]
    fn run_portal(&mut self, portal: &Portal, client: &mut dyn Client) -> Result<Option<Outcome>> {
        let Portal { statement, arguments, .. } = portal;
        if let Some(running) = self.paused.take() {
            return self.go_on(running);
        }
        // A statement may be too short to look for itself, and a pipeline of them long.
        self.engine.check_interrupts()?;
        if statement.utility().is_some() {
            return self.run_prepared(statement, arguments, client).map(Some);
        }
        let planned = self.lock_and_plan(statement, arguments)?;
        self.run_or_pause(planned, arguments)
    }

    pub(crate) fn run_prepared(
        &mut self,
        prepared: &Prepared,
        arguments: &[Value],
        client: &mut dyn Client,
    ) -> Result<Outcome> {
        match prepared.utility() {
            Some(utility) => {
                let parameters = Parameters::Declared(&prepared.parameter_types);
                self.run_statement(utility, Invocation { text: &prepared.text, parameters, arguments }, client)
            }
            None => {
                let planned = self.lock_and_plan(prepared, arguments)?;
                self.run_plan(planned, arguments)
            }
        }
    }

    /// Closing what is not there is no error.
    pub fn close_statement(&mut self, name: &[u8]) -> Result<()> {
        match &*self.effective.encoding.decode(name)? {
            "" => self.statements.unnamed = None,
            name => drop(self.statements.named.remove(name)),
        }
        Ok(())
    }

    pub fn close_portal(&mut self, name: &[u8]) -> Result<()> {
        self.portals.close(&self.effective.encoding.decode(name)?);
        Ok(())
    }

    /// Ends the transaction of the requests since the last Sync, unless they are in a block.
    pub fn sync(&mut self, client: &mut dyn Client) -> Result<()> {
        self.commit_implicit()?;
        self.send_notices(client)
    }
}

pub fn cannot_run(portal: &str) -> Error {
    Error::new(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE, format!("portal \"{portal}\" cannot be run"))
}

#[cold]
fn in_argument(error: Error, portal: &str, number: usize, format: Format) -> Error {
    let portal = if portal.is_empty() { "unnamed portal".to_owned() } else { format!("portal \"{portal}\"") };
    let value = if format == Format::Text { " = '...'" } else { "" };
    error.context(format!("{portal} parameter ${number}{value}"))
}
