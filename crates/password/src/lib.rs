//! Stored passwords, and the server's side of SCRAM-SHA-256 (RFC 5802 and RFC 7677).
//!
//! A password is never kept. A [`Verifier`] is, in PostgreSQL's spelling, so roles move between the two with their
//! passwords. An [`Exchange`] lets a client prove that it knows the password without sending it.

mod exchange;
mod verifier;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::rand::{SecureRandom, SystemRandom};
use spatedb_error::{Error, Result};

pub use exchange::{Exchange, mechanisms};
pub use verifier::{DEFAULT_ITERATIONS, MAX_ITERATIONS, MAX_PASSWORD_BYTES, Verifier};

/// 144 random bits, in characters that need no quoting in a shell or a URL.
pub fn random_text() -> Result<String> {
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<18>()?))
}

fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::internal("could not generate random bytes"))?;
    Ok(bytes)
}
