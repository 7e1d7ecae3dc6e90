//! The life of one connection: start-up, then requests until the client leaves or something fatal happens.

use std::net::TcpStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::{Connection, Failure, Formats, Severity};

use crate::listener::Server;
use crate::request::{Request, Target};
use crate::socket::{Event, PATIENCE, Socket};
use crate::startup::{self, Startup};
use crate::wire::Wire;

pub fn serve(stream: TcpStream, server: &Server) {
    let mut wire = match Socket::new(stream) {
        Ok(socket) => Wire::new(socket),
        Err(cause) => return tracing::warn!("could not set up a client's socket: {cause}"),
    };
    // Unwinding drops the SQL connection, which rolls its transaction back. The rest of the server goes on.
    if catch_unwind(AssertUnwindSafe(|| converse(&mut wire, server))).is_err() {
        // The buffer may end in half a message.
        wire.output.clear();
        let error = Error::internal("terminating connection because of an internal error");
        say_goodbye(&mut wire, &error.hint("The server's log says where. Please report it."));
    }
}

fn converse(wire: &mut Wire, server: &Server) {
    let mut sql = match log_in(wire, server) {
        Ok(Some(sql)) => sql,
        Ok(None) => return,
        Err(error) => return say_goodbye(wire, &error),
    };
    let mut conversation = Conversation { wire, sql: &mut sql, server, skipping: false };
    let outcome = conversation.run();
    // Locks go first, since this client may never read. The connection goes last, since shutdown waits for it.
    sql.abandon(outcome.as_ref().err());
    if let Err(error) = outcome {
        say_goodbye(wire, &error);
    }
}

fn say_goodbye(wire: &mut Wire, error: &Error) {
    if error.state() == SqlState::CONNECTION_FAILURE {
        return tracing::debug!("{error}");
    }
    if error.state() != SqlState::ADMIN_SHUTDOWN {
        tracing::info!("closing a connection: {error}");
    }
    wire.output.report(Severity::Fatal, error, None);
    _ = wire.flush();
}

/// `None` if the client only came to cancel another connection's statement.
fn log_in(wire: &mut Wire, server: &Server) -> Result<Option<Connection>> {
    match startup::read(wire)? {
        Startup::Cancel { process_id, secret } => {
            server.cluster.cancel(process_id, secret);
            Ok(None)
        }
        Startup::Login(login) => {
            wire.output.authentication_ok();
            let mut sql = server.cluster.connect(login, wire.socket.clone())?;
            wire.session = Some(sql.handle());
            sql.report(wire);
            wire.output.cancel_key(sql.process_id(), sql.cancel_secret());
            wire.output.ready(sql.status());
            Ok(Some(sql))
        }
    }
}

struct Conversation<'a> {
    wire: &'a mut Wire,
    sql: &'a mut Connection,
    server: &'a Server,
    /// After an error in the extended protocol, everything up to the next Sync is dropped.
    skipping: bool,
}

impl Conversation<'_> {
    fn run(&mut self) -> Result<()> {
        let mut body = Vec::new();
        self.wire.flush()?;
        loop {
            let Some(kind) = self.wire.input.next_message()? else {
                self.await_request(&mut body)?;
                self.sql.resume();
                continue;
            };
            match kind {
                b'X' => return Ok(()),
                // The tail of a COPY that has already failed.
                b'd' | b'c' | b'f' => continue,
                b'S' => self.skipping = false,
                _ if self.skipping => continue,
                _ => {}
            }
            self.wire.read_body(&mut body)?;
            self.answer(kind, &body)?;
        }
    }

    fn answer(&mut self, kind: u8, body: &[u8]) -> Result<()> {
        let ends_cycle = matches!(kind, b'Q' | b'S' | b'F');
        let outcome = Request::decode(kind, body).map_err(Failure::from).and_then(|request| self.dispatch(request));
        // The client may be waiting for these replies before it lets our next statement finish, so they cannot be held.
        let urgent = ends_cycle || kind == b'H' || outcome.is_err();
        if let Err(Failure { error, position }) = outcome {
            if Severity::of(&error) == Severity::Fatal {
                return Err(error);
            }
            // A fault of the machine's, or of ours, is the administrator's business too.
            if matches!(&error.state().code()[..2], "53" | "58" | "XX") {
                tracing::error!("connection {}: {error}", self.sql.process_id());
            }
            self.sql.abort(self.wire)?;
            self.wire.output.report(Severity::Error, &error, position);
            self.skipping = !ends_cycle;
        }
        if ends_cycle {
            self.sql.report(self.wire);
            self.wire.output.ready(self.sql.status());
        }
        if urgent { self.wire.flush() } else { self.wire.flush_if_full() }
    }

    fn dispatch(&mut self, request: Request<'_>) -> Result<(), Failure> {
        let (sql, wire) = (&mut *self.sql, &mut *self.wire);
        match request {
            Request::Query(text) => sql.query(text, wire)?,
            Request::Parse { statement, text, parameter_types } => {
                let types: Vec<u32> = parameter_types.iter().copied().map(u32::from_be_bytes).collect();
                sql.prepare(statement, text, &types, wire)?;
                wire.output.parse_complete();
            }
            Request::Bind { portal, statement, arguments, results } => {
                sql.bind(portal, statement, arguments, results)?;
                wire.output.bind_complete();
            }
            Request::Describe(target) => {
                let (description, formats) = match target {
                    Target::Portal(name) => sql.describe_portal(name)?,
                    Target::Statement(name) => {
                        let description = sql.describe_statement(name)?;
                        wire.output.parameter_description(description.parameter_oids());
                        (description, Formats::TEXT)
                    }
                };
                match description.columns() {
                    Some(columns) => wire.output.row_description(columns, formats),
                    None => wire.output.no_data(),
                }
            }
            Request::Execute { portal, max_rows } => sql.execute(portal, max_rows, wire)?,
            Request::Close(target) => {
                match target {
                    Target::Statement(name) => sql.close_statement(name)?,
                    Target::Portal(name) => sql.close_portal(name)?,
                }
                wire.output.close_complete();
            }
            Request::Flush => {}
            Request::Sync => sql.sync(wire)?,
        }
        Ok(())
    }

    /// Returns once there may be more to read.
    fn await_request(&mut self, body: &mut Vec<u8>) -> Result<()> {
        let limit = self.sql.idle_limit();
        let listening = self.sql.is_listening();
        if limit.is_none() && !listening && self.wire.fill()? {
            return Ok(());
        }
        if listening {
            self.wire.socket.install_bell()?;
        }
        let mut rest_at = Some(Instant::now() + PATIENCE);
        loop {
            if listening {
                self.sql.report(self.wire);
                self.wire.flush()?;
            }
            let deadline = limit.map(|limit| limit.deadline);
            match self.wire.socket.wait(rest_at.into_iter().chain(deadline).min())? {
                Event::Readable => return self.wire.fill().map(drop),
                Event::Rung => {}
                Event::TimedOut => match limit {
                    Some(limit) if limit.deadline <= Instant::now() => return Err(limit.error()),
                    _ => {
                        rest_at = None;
                        self.give_back_memory(body);
                    }
                },
            }
        }
    }

    fn give_back_memory(&mut self, body: &mut Vec<u8>) {
        *body = Vec::new();
        self.wire.input.shrink();
        self.wire.output.shrink();
        self.sql.shrink();
        (self.server.on_idle)();
    }
}
