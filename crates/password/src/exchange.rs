//! The four messages of a SCRAM login.
//!
//! Over TLS the client may bind its proof to a hash of the server's certificate, so that whoever sits between the two
//! with another certificate cannot pass the login on. A client that could bind says so even when it is not offered the
//! chance, which exposes a go-between that removed the offer.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use spatedb_error::{Error, Result, SqlState};
use subtle::ConstantTimeEq;

use crate::verifier::{Key, Verifier, hash, sign};

const PLAIN: &str = "SCRAM-SHA-256";
const BOUND: &str = "SCRAM-SHA-256-PLUS";

/// What the server offers, best first.
pub fn mechanisms(certificate_hash: Option<&[u8]>) -> &'static [&'static str] {
    if certificate_hash.is_some() { &[BOUND, PLAIN] } else { &[PLAIN] }
}

/// A login that has been challenged, and awaits its proof.
pub struct Exchange {
    verifier: Verifier,
    /// How the client's last message must begin: the channel's binding, and both nonces.
    binding: String,
    nonce: String,
    /// The client's first message, less its header.
    greeting: String,
    challenge: String,
}

impl Exchange {
    pub fn start(verifier: Verifier, mechanism: &str, message: &[u8], certificate_hash: Option<&[u8]>) -> Result<Self> {
        Self::with_nonce(verifier, mechanism, message, certificate_hash, &crate::random_text()?)
    }

    fn with_nonce(
        verifier: Verifier,
        mechanism: &str,
        message: &[u8],
        certificate_hash: Option<&[u8]>,
        our_nonce: &str,
    ) -> Result<Self> {
        if !mechanisms(certificate_hash).contains(&mechanism) {
            let message = "client selected an invalid SASL authentication mechanism";
            return Err(Error::new(SqlState::PROTOCOL_VIOLATION, message));
        }
        let [flag, identity, greeting] = text(message)?.splitn(3, ',').collect::<Vec<_>>()[..] else {
            return Err(malformed("The header is incomplete."));
        };
        if !identity.is_empty() {
            return Err(Error::unsupported("an authorization identity in SCRAM"));
        }
        let bound_to = match (mechanism, flag, certificate_hash) {
            (BOUND, "p=tls-server-end-point", Some(hash)) => hash,
            (PLAIN, "n", _) | (PLAIN, "y", None) => &[],
            (PLAIN, "y", Some(_)) => return Err(binding_failure("SCRAM channel binding negotiation error")),
            _ => return Err(malformed("The channel binding does not fit the chosen mechanism.")),
        };
        // The user is the one in the start-up packet, whatever is said here.
        let mut attributes = greeting.split(',');
        attribute(&mut attributes, "n=")?;
        let their_nonce = attribute(&mut attributes, "r=")?;
        if !their_nonce.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(malformed("The nonce has characters that are not printable."));
        }
        let nonce = format!("{their_nonce}{our_nonce}");
        Ok(Self {
            binding: BASE64.encode([flag.as_bytes(), b",,", bound_to].concat()),
            challenge: format!("r={nonce},s={},i={}", BASE64.encode(&verifier.salt), verifier.iterations),
            greeting: greeting.to_owned(),
            nonce,
            verifier,
        })
    }

    pub fn challenge(&self) -> &str {
        &self.challenge
    }

    /// The server's own proof, or `None` if the client does not know the password.
    pub fn finish(self, message: &[u8]) -> Result<Option<String>> {
        let (signed, proof) = text(message)?.rsplit_once(",p=").ok_or_else(|| malformed("The proof is missing."))?;
        let mut attributes = signed.split(',');
        if attribute(&mut attributes, "c=")? != self.binding {
            return Err(binding_failure("SCRAM channel binding check failed"));
        }
        if attribute(&mut attributes, "r=")? != self.nonce {
            return Err(malformed("The nonce does not match."));
        }
        let proof = BASE64.decode(proof).ok().and_then(|proof| Key::try_from(proof).ok());
        let proof = proof.ok_or_else(|| malformed("The proof is not 32 bytes in base64."))?;

        let transcript = format!("{},{},{signed}", self.greeting, self.challenge);
        let Verifier { stored_key, server_key, .. } = self.verifier;
        let signature = sign(&stored_key, transcript.as_bytes());
        let client_key: Key = std::array::from_fn(|at| proof[at] ^ signature[at]);
        let knows_password = bool::from(hash(&client_key).ct_eq(&stored_key));
        Ok(knows_password.then(|| format!("v={}", BASE64.encode(sign(&server_key, transcript.as_bytes())))))
    }
}

fn text(message: &[u8]) -> Result<&str> {
    str::from_utf8(message).map_err(|_| malformed("The message is not UTF-8."))
}

fn attribute<'a>(attributes: &mut impl Iterator<Item = &'a str>, prefix: &str) -> Result<&'a str> {
    let value = attributes.next().and_then(|attribute| attribute.strip_prefix(prefix));
    value.ok_or_else(|| malformed(&format!("Expected the attribute \"{prefix}\".")))
}

/// Quotes nothing of the message, since a confused client may have put a password there.
fn malformed(detail: &str) -> Error {
    Error::new(SqlState::PROTOCOL_VIOLATION, "malformed SCRAM message").detail(detail)
}

fn binding_failure(message: &str) -> Error {
    Error::new(SqlState::INVALID_AUTHORIZATION_SPECIFICATION, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    // The example in RFC 7677.
    const FIRST: &str = "n,,n=user,r=rOprNGfwEbeRWgbNEkqO";
    const LAST: &str =
        "c=biws,r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";

    fn start(password: &str, mechanism: &str, first: &[u8], certificate_hash: Option<&[u8]>) -> Result<Exchange> {
        let salt = BASE64.decode("W22ZaJ0SNY7soEsUEjb6gQ==").unwrap();
        let verifier = Verifier::derive(password, salt, 4096.try_into().unwrap());
        Exchange::with_nonce(verifier, mechanism, first, certificate_hash, "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0")
    }

    fn log_in(password: &str, first: &[u8], last: &[u8]) -> Result<Option<String>> {
        start(password, PLAIN, first, None)?.finish(last)
    }

    #[test]
    fn only_the_right_password_gets_the_servers_proof() {
        let proof = log_in("pencil", FIRST.as_bytes(), LAST.as_bytes());
        assert_eq!(proof, Ok(Some("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=".into())));
        assert_eq!(log_in("pen", FIRST.as_bytes(), LAST.as_bytes()), Ok(None));
    }

    #[test]
    fn no_damaged_message_logs_in() {
        let damaged = |text: &'static str| {
            (0..text.len()).flat_map(move |at| {
                let mut changed = text.as_bytes().to_vec();
                changed[at] ^= 0x10;
                [changed, text.as_bytes()[..at].to_vec()]
            })
        };
        assert!(damaged(FIRST).all(|first| !matches!(log_in("pencil", &first, LAST.as_bytes()), Ok(Some(_)))));
        assert!(damaged(LAST).all(|last| !matches!(log_in("pencil", FIRST.as_bytes(), &last), Ok(Some(_)))));
    }

    #[test]
    fn a_binding_can_be_neither_stripped_nor_faked() {
        let refusal =
            |outcome: Result<Exchange>| outcome.and_then(|it| it.finish(LAST.as_bytes())).unwrap_err().state();
        let (bound, hash) = (b"p=tls-server-end-point,,n=,r=x", Some(&b"hash"[..]));
        assert_eq!(refusal(start("", PLAIN, b"y,,n=,r=x", hash)), SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
        assert_eq!(refusal(start("", BOUND, bound, hash)), SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
        assert_eq!(refusal(start("", BOUND, FIRST.as_bytes(), hash)), SqlState::PROTOCOL_VIOLATION);
        assert_eq!(refusal(start("", BOUND, bound, None)), SqlState::PROTOCOL_VIOLATION);
    }
}
