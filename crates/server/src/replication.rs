//! The connection of a backup or a standby, once it has logged in.
//!
//! It keeps its thread, since it is nearly always sending or waiting for log. Each request is a Query message, answered
//! like `COPY TO STDOUT`, and any error ends the connection. It has no session, so its replies wait for no standby.

use std::sync::Arc;
use std::time::{Duration, Instant};

use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::{Cluster, Format, Login, REPLICATION_PATIENCE, TransactionStatus, Waker};

use crate::request::{Fields, violation};
use crate::wire::Wire;

const MAX_REQUEST_BYTES: usize = 1024;
/// A short answer leaves in one piece.
const SEND_THRESHOLD: usize = 64 << 10;
/// A backup that takes nothing would keep its checkpoint's pages on our disk for ever.
const SEND_PATIENCE: Duration = Duration::from_secs(60);

pub fn serve(wire: &mut Wire, login: &Login, waker: Arc<dyn Waker>, cluster: &Cluster) -> Result<()> {
    let mut source = cluster.connect_for_replication(login, waker)?;
    wire.input.max_message_bytes = MAX_REQUEST_BYTES;
    // PostgreSQL's tools need these to get as far as being told that their requests are not ours.
    for name in ["server_version", "server_encoding", "integer_datetimes"] {
        wire.output
            .parameter_status(name, cluster.settings().show(name).map(|(_, value)| value).unwrap_or_default().as_str());
    }
    loop {
        wire.output.ready(TransactionStatus::Idle);
        send(wire)?;
        let Some(request) = receive(wire)? else { return Ok(()) };
        let mut is_begun = false;
        source.answer(&request, &mut |message| {
            if !std::mem::replace(&mut is_begun, true) {
                wire.output.copy_out_response(Format::Binary, 0);
            }
            wire.output.copy_data(message);
            if wire.output.bytes().len() >= SEND_THRESHOLD { send(wire) } else { Ok(()) }
        })?;
        wire.output.copy_done();
        wire.output.command_complete("COPY".into(), false);
    }
}

fn send(wire: &mut Wire) -> Result<()> {
    let deadline = Instant::now() + SEND_PATIENCE;
    while !wire.try_flush()? {
        check(wire, deadline)?;
        wire.socket.await_room()?;
    }
    check(wire, deadline)
}

/// `None` if the client has said goodbye.
fn receive(wire: &mut Wire) -> Result<Option<String>> {
    let deadline = Instant::now() + REPLICATION_PATIENCE;
    let fill = |wire: &mut Wire| check(wire, deadline).and_then(|()| wire.fill().map(drop));
    loop {
        match wire.input.next_message()? {
            None => fill(wire)?,
            Some(b'Q') => break,
            Some(b'X') => return Ok(None),
            Some(_) => return Err(violation("a replication connection takes only simple queries")),
        }
    }
    let mut body = wire.input.take_body().to_vec();
    while wire.input.in_body() {
        fill(wire)?;
        body.extend_from_slice(wire.input.take_body());
    }
    Ok(Some(String::from_utf8_lossy(Fields(&body).string()?).into_owned()))
}

fn check(wire: &Wire, deadline: Instant) -> Result<()> {
    let is_terminated = wire.socket.is_ending();
    if !is_terminated && Instant::now() < deadline {
        return Ok(());
    }
    let why = if is_terminated { "by administrator command" } else { "because its client is not responding" };
    tracing::warn!("terminating a replication connection {why}");
    Err(Error::new(SqlState::CONNECTION_FAILURE, "connection to client lost"))
}
