//! The server's certificate and key: reading them, and making a pair where there is none.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use ring::digest;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::version::{TLS12, TLS13};
use spatedb_error::{Error, Result, SqlState};

pub struct Certificate {
    pub config: Arc<ServerConfig>,
    /// What a SCRAM login can be bound to. Absent if the kind of signature has no hash of its own.
    pub hash: Option<Vec<u8>>,
}

impl Certificate {
    pub fn load(chain_file: &Path, key_file: &Path, allow_tls12: bool) -> Result<Self> {
        let chain = read("server certificate", chain_file)?;
        let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<Vec<_>, _>>().unwrap_or_default();
        let own = chain.first().ok_or_else(|| unusable(chain_file, "holds no certificate in PEM form"))?;
        let hash = signature_hash(own).map(|algorithm| digest::digest(algorithm, own).as_ref().to_vec());
        let key = PrivateKeyDer::from_pem_slice(&read("private key", key_file)?)
            .map_err(|_| unusable(key_file, "holds no unencrypted private key in PEM form"))?;
        check_private(key_file)?;

        let versions: &[_] = if allow_tls12 { &[&TLS13, &TLS12] } else { &[&TLS13] };
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let provider = rustls::crypto::ring::default_provider();
        let mut config = ServerConfig::builder_with_provider(Arc::new(provider))
            .with_protocol_versions(versions)
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| unusable(key_file, &format!("cannot be used with the server's certificate: {cause}")))?;
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        // PostgreSQL resumes no sessions, so its clients keep none.
        config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(Self { config: Arc::new(config), hash })
    }
}

/// Writes a new key, and a certificate for these hosts that it signs itself.
pub fn generate(chain_file: &Path, key_file: &Path, hosts: Vec<String>) -> Result<()> {
    let made = rcgen::generate_simple_self_signed(hosts)
        .map_err(|cause| Error::internal(format!("could not make a certificate: {cause}")))?;
    for (path, text) in [(key_file, made.signing_key.serialize_pem()), (chain_file, made.cert.pem())] {
        let write = || -> io::Result<()> {
            let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()
        };
        write().map_err(|cause| Error::io(format_args!("write file \"{}\"", path.display()), &cause))?;
    }
    Ok(())
}

fn read(what: &str, path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::io(format_args!("read {what} file \"{}\"", path.display()), &cause))
}

/// As in PostgreSQL, root may share a key with a group, and nobody else may.
fn check_private(key_file: &Path) -> Result<()> {
    if fs::metadata(key_file).is_ok_and(|file| file.mode() & if file.uid() == 0 { 0o037 } else { 0o077 } == 0) {
        return Ok(());
    }
    Err(unusable(key_file, "has group or world access").hint("Run chmod 600 on it."))
}

fn unusable(path: &Path, problem: &str) -> Error {
    Error::new(SqlState::CONFIG_FILE_ERROR, format!("file \"{}\" {problem}", path.display()))
}

/// The hash that RFC 5929 prescribes: the one in the certificate's signature, but no weaker than SHA-256.
fn signature_hash(certificate: &[u8]) -> Option<&'static digest::Algorithm> {
    const RSA: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01];
    const ECDSA: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04];
    let (fields, _) = element(certificate)?;
    let (_signed, rest) = element(fields)?;
    let (algorithm, _) = element(element(rest)?.0)?;
    match (algorithm.strip_prefix(RSA), algorithm.strip_prefix(ECDSA)) {
        (Some([4 | 5 | 11]), _) | (_, Some([1] | [3, 2])) => Some(&digest::SHA256),
        (Some([12]), _) | (_, Some([3, 3])) => Some(&digest::SHA384),
        (Some([13]), _) | (_, Some([3, 4])) => Some(&digest::SHA512),
        _ => None,
    }
}

/// The content of the first DER element, and what follows the element.
fn element(der: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&[_tag, length], rest) = der.split_first_chunk()?;
    if length < 0x80 {
        return rest.split_at_checked(length.into());
    }
    let (digits, rest) = rest.split_at_checked(usize::from(length - 0x80))?;
    rest.split_at_checked(digits.iter().fold(0, |length, &digit| length << 8 | usize::from(digit)))
}
