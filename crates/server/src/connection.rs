//! The life of one connection: start-up, then turns of answering requests, until the client leaves or something fatal
//! happens.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use spatedb_error::{Error, Result, SqlState};
use spatedb_os::WaitClass;
use spatedb_os::waits::Ledger;
use spatedb_sql::{Connection, Failure, IdleLimit, Severity, TransactionStatus, Waker};

use crate::answer::answer;
use crate::lobby::Ticket;
use crate::request::Request;
use crate::server::Server;
use crate::socket::Socket;
use crate::startup::log_in;
use crate::wire::Wire;

/// A connection that has been idle for this long gives back its buffers.
const REST_AFTER: Duration = Duration::from_secs(1);

/// Why a turn has ended.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pause {
    /// It needs a turn when the client sends more, when it is woken, and at this time.
    ForInput {
        until: Option<Instant>,
    },
    /// Its statement waits for a row. It needs a turn when it is woken, and at this time.
    ForRow {
        until: Instant,
    },
    /// Its reply must wait for the log. [`Conversation::acknowledge`] comes next.
    ForDurability,
    /// Its reply is ready, and may go out together with others. [`Conversation::acknowledge`] comes next.
    ForSending,
    /// It has more to do, after the others.
    Again,
    Over,
}

pub struct Conversation {
    /// Whether its last turn was a long one.
    pub is_slow: bool,
    ledger: Ledger,
    exchange: Exchange,
}

struct Exchange {
    wire: Wire,
    sql: Connection,
    server: Arc<Server>,
    /// The kind and the body of the request in hand, which is answered again if it pauses.
    kind: u8,
    body: Vec<u8>,
    /// After an error in the extended protocol, everything up to the next Sync is dropped.
    is_skipping: bool,
    /// The output must be sent before anything else is done.
    is_reply_due: bool,
    /// Whether this turn has read the socket. One that begins with requests in hand may end before it does.
    has_read: bool,
    /// Whether the next turn's read has been done for it.
    has_read_ahead: bool,
    /// `None` unless it has been waiting for its client, which it does not while a statement is paused.
    idle: Option<Idle>,
}

#[derive(Clone, Copy)]
struct Idle {
    limit: Option<IdleLimit>,
    rest_at: Option<Instant>,
}

impl Conversation {
    /// Logs a client in, which may block. `None` if it was refused, or only came to cancel a statement.
    pub fn begin(socket: Arc<Socket>, ticket: Ticket, waker: Arc<dyn Waker>, server: Arc<Server>) -> Option<Box<Self>> {
        let (mut wire, mut ledger) = (Wire::new(socket), Ledger::default());
        let login = ledger.charge(|| catch_unwind(AssertUnwindSafe(|| log_in(&mut wire, ticket, waker, &server))));
        let mut sql =
            login.unwrap_or_else(|_| Err(bug(&mut wire))).inspect_err(|error| say_goodbye(&mut wire, error)).ok()??;
        sql.allow_pauses();
        let exchange = Exchange {
            wire,
            sql,
            server,
            kind: 0,
            body: Vec::new(),
            is_skipping: false,
            is_reply_due: true,
            has_read: false,
            has_read_ahead: false,
            idle: None,
        };
        Some(Box::new(Self { is_slow: false, ledger, exchange }))
    }

    /// Answers what the client has sent so far.
    pub fn take_turn(&mut self) -> Pause {
        if self.exchange.sql.is_paused() {
            if let Some(until) = self.ledger.charge(|| self.exchange.sql.rest()) {
                return Pause::ForRow { until };
            }
            self.ledger.end_wait();
        }
        let pause = self.ledger.charge(|| self.exchange.take_turn());
        match pause {
            Pause::ForDurability => self.ledger.begin_wait(WaitClass::LogFlush),
            Pause::ForRow { .. } => self.ledger.begin_wait(WaitClass::RowLock),
            _ => {}
        }
        pause
    }

    pub fn is_in_transaction(&self) -> bool {
        self.exchange.sql.status() != TransactionStatus::Idle
    }

    pub fn wire(&mut self) -> &mut Wire {
        &mut self.exchange.wire
    }

    /// The socket and the room for its input, if the next turn would begin by reading the one into the other. Whoever does
    /// that must call [`Self::note_received`], and see that the turn comes.
    pub fn receivable(&mut self) -> Option<(&Socket, &mut [u8])> {
        let Exchange { wire, idle, is_reply_due, .. } = &mut self.exchange;
        let awaits_input = idle.is_some() && !*is_reply_due && !wire.input.has_bytes();
        (awaits_input && wire.tls.is_none()).then(|| (&*wire.socket, wire.input.room()))
    }

    pub fn note_received(&mut self, count: usize) {
        if count > 0 {
            self.exchange.wire.input.note_received(count);
            self.exchange.has_read_ahead = true;
            self.exchange.end_idleness();
        }
    }

    /// A failure shows again in [`Self::acknowledge`].
    pub fn await_log(&mut self) {
        _ = self.ledger.charge(|| self.exchange.wire.await_durable_briefly());
    }

    /// Waits for the log, and sends the reply. Whatever else would block, or has failed, is left for the next turn.
    pub fn acknowledge(&mut self) -> Pause {
        let exchange = &mut self.exchange;
        let is_sent = self.ledger.charge(|| exchange.wire.try_flush()).unwrap_or(false);
        self.ledger.end_wait();
        exchange.is_reply_due = !is_sent;
        if is_sent {
            exchange.sql.log_duration();
        }
        let has_more =
            !is_sent || !exchange.has_read || exchange.wire.input.has_bytes() || exchange.wire.may_hold_input();
        if has_more || exchange.sql.is_listening() { Pause::Again } else { exchange.idle().pause() }
    }
}

/// What a panic becomes. It costs this connection, and the rest of the server goes on.
fn bug(wire: &mut Wire) -> Error {
    // The buffer may end in half a message.
    wire.output.clear();
    Error::internal("terminating connection because of an internal error")
        .hint("The server's log says where. Please report it.")
}

fn say_goodbye(wire: &mut Wire, error: &Error) {
    if error.state() == SqlState::CONNECTION_FAILURE {
        return tracing::debug!("{error}");
    }
    // A wrong password has been logged already, with its reason.
    if ![SqlState::ADMIN_SHUTDOWN, SqlState::INVALID_PASSWORD].contains(&error.state()) {
        tracing::info!("closing a connection: {}", error.to_string().replace(char::is_control, " "));
    }
    // Replies that still wait for a standby must never be sent, but the reason for that gives nothing away.
    if error.state() == SqlState::ADMIN_SHUTDOWN && wire.awaits_standby() {
        wire.output.clear();
        wire.session = None;
    }
    wire.output.report(Severity::Fatal, error, None);
    _ = wire.flush();
}

impl Exchange {
    fn take_turn(&mut self) -> Pause {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.advance())).unwrap_or_else(|_| Err(bug(&mut self.wire)));
        match outcome {
            Ok(Pause::Over) | Err(_) => {}
            Ok(pause) => return pause,
        }
        // Locks go first, since this client may never read. The connection goes last, since shutdown waits for it.
        // Dropping it rolls back whatever a second panic leaves.
        _ = catch_unwind(AssertUnwindSafe(|| self.sql.abandon(outcome.as_ref().err())));
        if let Err(error) = outcome {
            say_goodbye(&mut self.wire, &error);
        }
        Pause::Over
    }

    /// Reads once at most, so that no client can keep the loop by sending ever more.
    fn advance(&mut self) -> Result<Pause> {
        self.has_read = std::mem::take(&mut self.has_read_ahead);
        if self.sql.is_paused()
            && let Some(pause) = self.attend()?
        {
            return Ok(pause);
        }
        loop {
            if std::mem::take(&mut self.is_reply_due) {
                self.wire.flush()?;
                self.sql.log_duration();
            }
            let Some(kind) = self.wire.input.next_message()? else {
                if std::mem::replace(&mut self.has_read, true) {
                    return self.pause();
                }
                if self.wire.try_fill()? {
                    self.end_idleness();
                }
                continue;
            };
            // Hanging up does not stop what the client has sent, or goes on sending.
            self.wire.check_terminated()?;
            match kind {
                b'X' => return Ok(Pause::Over),
                // The tail of a COPY that has already failed.
                b'd' | b'c' | b'f' => continue,
                b'S' => self.is_skipping = false,
                _ if self.is_skipping => continue,
                _ => {}
            }
            self.kind = kind;
            self.wire.read_body(&mut self.body, || self.sql.idle_limit())?;
            if let Some(pause) = self.attend()? {
                return Ok(pause);
            }
        }
    }

    /// Answers the request in hand, and says whether that ends the turn.
    #[inline]
    fn attend(&mut self) -> Result<Option<Pause>> {
        self.answer()?;
        while self.sql.is_paused() {
            match self.sql.rest() {
                Some(until) => return Ok(Some(Pause::ForRow { until })),
                None => self.answer()?,
            }
        }
        if !self.is_reply_due {
            self.wire.flush_if_full()?;
        }
        Ok(match self.is_reply_due {
            true if !self.wire.is_durable() => Some(Pause::ForDurability),
            true if self.has_read && !self.wire.input.has_bytes() => Some(Pause::ForSending),
            _ => None,
        })
    }

    fn answer(&mut self) -> Result<()> {
        let &mut Self { ref mut wire, ref mut sql, ref body, kind, .. } = self;
        let ends_cycle = matches!(kind, b'Q' | b'S' | b'F');
        let outcome = Request::decode(kind, body).map_err(Failure::from).and_then(|request| answer(request, sql, wire));
        if sql.is_paused() {
            return Ok(());
        }
        // The client may be waiting for these replies before it lets our next statement finish, so they cannot be held.
        self.is_reply_due = ends_cycle || kind == b'H' || outcome.is_err();
        if let Err(Failure { error, position }) = outcome {
            if Severity::of(&error) == Severity::Fatal {
                return Err(error);
            }
            // A fault of the machine's, or of ours, is the administrator's business too.
            if matches!(&error.state().code()[..2], "53" | "58" | "XX") {
                tracing::error!("connection {}: {error}", sql.process_id());
            }
            sql.abort(wire)?;
            wire.output.report(Severity::Error, &error, position);
            self.is_skipping = !ends_cycle;
        }
        if ends_cycle {
            sql.report(wire);
            wire.output.ready(sql.status());
        }
        Ok(())
    }

    /// Does what there is to do when no request is in hand.
    fn pause(&mut self) -> Result<Pause> {
        if self.wire.may_hold_input() {
            return Ok(Pause::Again);
        }
        if self.sql.is_listening() {
            self.sql.report(&mut self.wire);
            self.wire.flush()?;
        }
        if let Some(idle) = self.idle {
            let now = Instant::now();
            if let Some(limit) = idle.limit.filter(|limit| limit.deadline <= now) {
                return Err(limit.error());
            }
            if idle.rest_at.is_some_and(|at| at <= now) {
                self.idle = Some(Idle { rest_at: None, ..idle });
                self.give_back_memory();
            }
        }
        Ok(self.idle().pause())
    }

    fn end_idleness(&mut self) {
        self.idle = None;
        self.sql.resume();
    }

    fn idle(&mut self) -> Idle {
        *self
            .idle
            .get_or_insert_with(|| Idle { limit: self.sql.idle_limit(), rest_at: Some(Instant::now() + REST_AFTER) })
    }

    fn give_back_memory(&mut self) {
        self.body = Vec::new();
        self.wire.shrink();
        self.sql.shrink();
        (self.server.on_idle)();
    }
}

impl Idle {
    fn pause(self) -> Pause {
        Pause::ForInput { until: self.limit.map(|limit| limit.deadline).into_iter().chain(self.rest_at).min() }
    }
}
