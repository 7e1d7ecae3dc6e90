//! TLS, with the checks that libpq makes at each `sslmode`.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme,
    StreamOwned,
};

use crate::stream::Stream;
use crate::{Config, Error, Result, certificate};

const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

pub fn mode(config: &Config) -> &str {
    // Anybody can get a certificate from a public authority, so those are of use only with a check of the name.
    config.get("sslmode").unwrap_or(if config.get("sslrootcert") == Some("system") { "verify-full" } else { "prefer" })
}

pub fn configure(config: &Config) -> Result<Arc<ClientConfig>> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but needs only a C compiler to build")]
    let provider = crypto::ring::default_provider();
    let verifier = Verifier {
        trusted: trusted(config)?,
        checks_name: mode(config) == "verify-full",
        algorithms: provider.signature_verification_algorithms,
    };
    let failed = |cause| Error::cannot_connect(format!("could not set up TLS: {cause}"));
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let builder = builder.map_err(failed)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));

    let own = config.file("sslcert", ".postgresql/postgresql.crt");
    if !own.exists() {
        return Ok(builder.with_no_client_auth().into());
    }
    let key = config.file("sslkey", ".postgresql/postgresql.key");
    let key = PrivateKeyDer::from_pem_file(&key).map_err(|cause| unreadable(&key, &cause))?;
    builder.with_client_auth_cert(certificates(&own)?, key).map(Arc::new).map_err(failed)
}

/// `None` if any server will do.
fn trusted(config: &Config) -> Result<Option<Vec<CertificateDer<'static>>>> {
    let file = config.file("sslrootcert", ".postgresql/root.crt");
    match (config.get("sslrootcert"), mode(config)) {
        (Some("system"), "verify-full") => Ok(Some(rustls_native_certs::load_native_certs().certs)),
        (Some("system"), _) => Err(Error::cannot_connect("sslrootcert=system needs sslmode=verify-full")),
        _ if file.exists() => certificates(&file).map(Some),
        (_, "verify-ca" | "verify-full") => {
            Err(Error::cannot_connect(format!("root certificate file \"{}\" does not exist", file.display()))
                .hint("Name one with sslrootcert, or trust this system's authorities with sslrootcert=system."))
        }
        _ => Ok(None),
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|cause| unreadable(file, &cause))
}

fn unreadable(file: &Path, cause: &pem::Error) -> Error {
    Error::cannot_connect(format!("could not read \"{}\": {cause}", file.display()))
}

/// Asks for TLS. The stream stays plain if the server has none.
pub fn negotiate(mut socket: TcpStream, host: &str, config: Arc<ClientConfig>) -> io::Result<Stream> {
    socket.write_all(&SSL_REQUEST)?;
    // Exactly one byte: whatever follows it must go through TLS.
    let mut answer = [0];
    socket.read_exact(&mut answer)?;
    match &answer {
        b"N" => return Ok(Stream::Tcp(socket)),
        b"S" => {}
        _ => return Err(io::Error::other("invalid answer to a request for TLS")),
    }
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let mut tls = ClientConnection::new(config, name).map_err(io::Error::other)?;
    while tls.is_handshaking() {
        tls.complete_io(&mut socket)?;
    }
    Ok(Stream::Tls(Box::new(StreamOwned::new(tls, socket))))
}

#[derive(Debug)]
struct Verifier {
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let parsed = ParsedCertificate::try_from(presented)?;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, self.algorithms.all) {
            // OpenSSL marks a self-signed certificate as an authority, which rustls will not take from a server. The
            // user trusts these very bytes, though, and their dates are checked before that mark.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if trusted.contains(presented) => {}
            outcome => outcome?,
        }
        let is_named = |common: &[u8]| common.eq_ignore_ascii_case(name.to_str().as_bytes());
        if self.checks_name && !certificate::sole_name(presented).is_some_and(is_named) {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, presented, signature, &self.algorithms)
    }

    /// Takes the bare key, since rustls cannot parse the version 1 certificates that many servers still have.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = certificate::public_key(presented).ok_or(CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
