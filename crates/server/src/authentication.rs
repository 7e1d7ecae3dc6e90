//! Making a client prove that it is who it says.

use std::time::Instant;

use spatedb_error::{Error, Result, SqlState};
use spatedb_password::{Exchange, mechanisms};
use spatedb_sql::Cluster;

use crate::packet::{peek_byte, read_packet};
use crate::policy::Policy;
use crate::request::{Fields, violation};
use crate::wire::Wire;

pub fn authenticate(wire: &mut Wire, user: &str, cluster: &Cluster, policy: &Policy, deadline: Instant) -> Result<()> {
    // The user that the server runs as could read and change its files anyway.
    let is_own_user = wire.socket.peer_user() == Some(rustix::process::geteuid());
    if policy.tls_required && wire.socket.is_tcp() && wire.tls.is_none() {
        return Err(Error::new(SqlState::INVALID_AUTHORIZATION_SPECIFICATION, "this server requires TLS")
            .hint("Connect with sslmode=require, or better, sslmode=verify-full."));
    }
    if !policy.trust && !is_own_user {
        check_password(wire, user, cluster, deadline)?;
    }
    wire.output.authentication_ok();
    Ok(())
}

/// A role that does not exist is put through the same steps, and gets the same answer, as a wrong password.
fn check_password(wire: &mut Wire, user: &str, cluster: &Cluster, deadline: Instant) -> Result<()> {
    let certificate_hash = wire.tls.as_ref().and_then(|tls| tls.certificate.hash.clone());
    wire.output.offer_mechanisms(mechanisms(certificate_hash.as_deref()));
    let response = read_response(wire, deadline)?;
    let mut fields = Fields(&response);
    let (mechanism, greeting) = (String::from_utf8_lossy(fields.string()?), fields.value()?);
    fields.finish()?;
    let greeting = match greeting {
        Some(greeting) => greeting.to_vec(),
        None => {
            wire.output.challenge("");
            read_response(wire, deadline)?
        }
    };

    let (verifier, flaw) = cluster.verifier(user);
    let exchange = Exchange::start(verifier, &mechanism, &greeting, certificate_hash.as_deref())?;
    wire.output.challenge(exchange.challenge());
    let Some(proof) = exchange.finish(&read_response(wire, deadline)?)? else {
        let origin = wire.socket.peer().map_or("the Unix socket".into(), |address| address.ip().to_string());
        tracing::warn!("refused user {user:?} from {origin}: {}", flaw.unwrap_or("the password does not match"));
        let message = format!("password authentication failed for user \"{user}\"");
        return Err(Error::new(SqlState::INVALID_PASSWORD, message));
    };
    wire.output.server_proof(&proof);
    Ok(())
}

fn read_response(wire: &mut Wire, deadline: Instant) -> Result<Vec<u8>> {
    wire.flush()?;
    match peek_byte(wire, deadline)? {
        b'p' => wire.input.skip(1),
        // A client that has no password to hand leaves, asks its user for one, and comes back.
        b'X' => return Err(Error::new(SqlState::CONNECTION_FAILURE, "the client left without logging in")),
        other => return Err(violation(format!("expected SASL response, got message type {other}"))),
    }
    read_packet(wire, deadline)
}
