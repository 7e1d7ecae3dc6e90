//! Reading from a client that has not logged in, and so has a deadline.

use std::time::Instant;

use spatedb_error::{Error, Result, SqlState};

use crate::wire::Wire;

pub fn peek_byte(wire: &mut Wire, deadline: Instant) -> Result<u8> {
    loop {
        match wire.input.waiting().first() {
            Some(&byte) => return Ok(byte),
            None => fill_before(wire, deadline)?,
        }
    }
}

/// A length and a body, which is small: nothing large is taken from a client that has not logged in.
pub fn read_packet(wire: &mut Wire, deadline: Instant) -> Result<Vec<u8>> {
    while !wire.input.next_packet()? {
        fill_before(wire, deadline)?;
    }
    let mut packet = wire.input.take_body().to_vec();
    while wire.input.in_body() {
        fill_before(wire, deadline)?;
        packet.extend_from_slice(wire.input.take_body());
    }
    Ok(packet)
}

fn fill_before(wire: &mut Wire, deadline: Instant) -> Result<()> {
    if Instant::now() >= deadline {
        return Err(Error::new(SqlState::QUERY_CANCELED, "canceling authentication due to timeout"));
    }
    wire.fill().map(drop)
}
