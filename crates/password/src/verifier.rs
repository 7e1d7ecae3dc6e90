//! What is stored in place of a password.

use std::fmt;
use std::num::NonZeroU32;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use ring::{digest, hmac, pbkdf2};
use spatedb_error::{Error, Result, SqlState};
use subtle::ConstantTimeEq;

pub const DEFAULT_ITERATIONS: u32 = 4096;
/// Hashing cannot be cancelled, so it must not take long.
pub const MAX_ITERATIONS: u32 = 2_000_000;
pub const MAX_PASSWORD_BYTES: usize = 1024;
const SALT_BYTES: usize = 16;

pub(crate) type Key = [u8; 32];

/// Prints as `SCRAM-SHA-256$iterations:salt$stored key:server key`.
pub struct Verifier {
    pub(crate) iterations: NonZeroU32,
    pub(crate) salt: Vec<u8>,
    pub(crate) stored_key: Key,
    pub(crate) server_key: Key,
}

impl Verifier {
    pub fn new(password: &str, iterations: u32) -> Result<Self> {
        if password.len() > MAX_PASSWORD_BYTES {
            return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "password is too long")
                .detail(format!("Passwords must be no longer than {MAX_PASSWORD_BYTES} bytes.")));
        }
        let iterations = NonZeroU32::new(iterations).unwrap_or(NonZeroU32::MIN);
        Ok(Self::derive(password, crate::random_bytes::<SALT_BYTES>()?.to_vec(), iterations))
    }

    pub(crate) fn derive(password: &str, salt: Vec<u8>, iterations: NonZeroU32) -> Self {
        // Like PostgreSQL and its clients, take as it is a password that SASLprep prohibits.
        let prepared = stringprep::saslprep(password).ok().filter(|text| !text.is_empty()).unwrap_or(password.into());
        let mut salted = Key::default();
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations, &salt, prepared.as_bytes(), &mut salted);
        let (stored_key, server_key) = (hash(&sign(&salted, b"Client Key")), sign(&salted, b"Server Key"));
        Self { iterations, salt, stored_key, server_key }
    }

    /// Stands in for a role that does not exist or has no password. No password matches it, and its salt stays the
    /// same from one attempt to the next, so a client cannot tell it from a real one.
    pub fn decoy(user: &str, secret: &str) -> Self {
        Self {
            iterations: const { NonZeroU32::new(DEFAULT_ITERATIONS).unwrap() },
            salt: sign(secret.as_bytes(), user.as_bytes())[..SALT_BYTES].to_vec(),
            stored_key: Key::default(),
            server_key: Key::default(),
        }
    }

    /// The same to look at, but no password matches it.
    #[must_use]
    pub fn revoked(self) -> Self {
        Self { stored_key: Key::default(), ..self }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (parameters, keys) = text.strip_prefix("SCRAM-SHA-256$")?.split_once('$')?;
        let ((iterations, salt), (stored_key, server_key)) = (parameters.split_once(':')?, keys.split_once(':')?);
        let key = |text| BASE64.decode(text).ok()?.try_into().ok();
        Some(Self {
            iterations: iterations.parse().ok()?,
            salt: BASE64.decode(salt).ok()?,
            stored_key: key(stored_key)?,
            server_key: key(server_key)?,
        })
    }

    /// Checks a password that arrived in the clear.
    pub fn accepts(&self, password: &str) -> bool {
        self.iterations.get() <= MAX_ITERATIONS
            && Self::derive(password, self.salt.clone(), self.iterations).stored_key.ct_eq(&self.stored_key).into()
    }
}

impl fmt::Display for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [salt, stored_key, server_key] =
            [&self.salt[..], &self.stored_key, &self.server_key].map(|bytes| BASE64.encode(bytes));
        write!(f, "SCRAM-SHA-256${}:{salt}${stored_key}:{server_key}", self.iterations)
    }
}

pub(crate) fn hash(bytes: &[u8]) -> Key {
    to_key(digest::digest(&digest::SHA256, bytes).as_ref())
}

pub(crate) fn sign(key: &[u8], message: &[u8]) -> Key {
    to_key(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message).as_ref())
}

fn to_key(digest: &[u8]) -> Key {
    digest.try_into().expect("SHA-256 gives 32 bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verifier_survives_printing_and_accepts_only_its_password() {
        let stored = Verifier::new("I\u{ad}X", DEFAULT_ITERATIONS).unwrap().to_string();
        let verifier = Verifier::parse(&stored).unwrap();
        assert!(verifier.accepts("IX") && verifier.accepts("\u{2168}"), "passwords are normalized");
        assert!(!verifier.accepts("ix") && !verifier.accepts(""));
        assert!((0..stored.len()).all(|length| Verifier::parse(&stored[..length]).is_none()));
    }

    #[test]
    fn a_decoy_has_a_steady_salt_of_its_own() {
        let salt = |user, secret| Verifier::decoy(user, secret).salt;
        assert_eq!(salt("ann", "x"), salt("ann", "x"));
        assert!(salt("ann", "x") != salt("bob", "x") && salt("ann", "x") != salt("ann", "y"));
    }
}
