//! A log archive in an S3-compatible bucket.
//!
//! Requests go to the one endpoint that the environment names, and never follow a redirect. Their URLs are signed, and
//! so appear in no error.

mod location;

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use rusty_s3::S3Action;
use rusty_s3::actions::ListObjectsV2;
use spatedb_error::{Error, Result, SqlState};
use spatedb_replication::{Archive, MAX_OBJECT_BYTES};
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use location::Location;

pub const SCHEME: &str = "s3://";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// For a whole request, with an object of some 20 MB.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);
const SIGNATURE_LIFE: Duration = Duration::from_secs(900);
/// Services shed load with a passing error, and expect their clients to try again.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
/// Request Timeout and Too Many Requests, which pass as a server's own errors do.
const BUSY_STATUSES: [u16; 2] = [408, 429];

pub struct BucketArchive {
    location: Location,
    agent: Agent,
}

/// What the service answered, if it was not success.
struct Refusal {
    code: String,
    error: Error,
}

impl BucketArchive {
    /// Takes `s3://bucket/prefix`, and the rest from the `AWS_*` variables. It makes no request yet.
    pub fn open(url: &str) -> Result<Self> {
        let location = Location::new(url, |name| std::env::var(name).ok().filter(|value| !value.is_empty()))?;
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(RootCerts::new_with_certs(&roots));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(ANSWER_TIMEOUT))
            .timeout_global(Some(REQUEST_TIMEOUT));
        Ok(Self { location, agent: config.build().into() })
    }

    /// Returns the body of a successful answer. `action` is for the error.
    fn call(
        &self,
        action: &str,
        request: impl Fn() -> Result<Response<Body>, ureq::Error>,
    ) -> Result<Vec<u8>, Refusal> {
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let answer = request().and_then(|mut response| {
                Ok((response.status(), response.body_mut().with_config().limit(MAX_OBJECT_BYTES).read_to_vec()?))
            });
            let (is_passing, code, cause) = match answer {
                Ok((status, body)) if status.is_success() => return Ok(body),
                Ok((status, body)) => {
                    let [code, message] = ["Code", "Message"].map(|name| element(&body, name));
                    let is_passing = status.is_server_error() || BUSY_STATUSES.contains(&status.as_u16());
                    (is_passing, code.clone(), format!("{status} {code} {message}"))
                }
                Err(ureq::Error::BadUri(_)) => (false, String::new(), "invalid address".into()),
                Err(cause) => (!matches!(cause, ureq::Error::Timeout(_)), String::new(), cause.to_string()),
            };
            match pauses.next().filter(|_| is_passing) {
                Some(pause) => std::thread::sleep(pause),
                None => {
                    let message =
                        format!("could not {action} in bucket \"{}\": {}", self.location.bucket.name(), cause.trim());
                    return Err(Refusal { code, error: Error::new(SqlState::IO_ERROR, message) });
                }
            }
        }
    }
}

/// The text of an element of an error's XML, short and fit for a log.
fn element(body: &[u8], name: &str) -> String {
    let body = String::from_utf8_lossy(body);
    let text = body.split_once(&format!("<{name}>")).and_then(|(_, rest)| rest.split('<').next());
    text.unwrap_or_default().chars().filter(|character| !character.is_control()).take(200).collect()
}

impl Archive for BucketArchive {
    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let Location { bucket, credentials, prefix } = &self.location;
        // The service refuses bytes that were damaged on the way, while we still have the log.
        let (key, digest) = (format!("{prefix}{name}"), BASE64_STANDARD.encode(Md5::digest(bytes)));
        let mut action = bucket.put_object(Some(credentials), &key);
        action.headers_mut().insert("content-md5", digest.as_str());
        let request =
            || self.agent.put(action.sign(SIGNATURE_LIFE).as_str()).header("content-md5", &digest).send(bytes);
        self.call(&format!("store \"{key}\""), request).map(drop).map_err(|refusal| refusal.error)
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Location { bucket, credentials, prefix } = &self.location;
        let key = format!("{prefix}{name}");
        let action = bucket.get_object(Some(credentials), &key);
        match self.call(&format!("read \"{key}\""), || self.agent.get(action.sign(SIGNATURE_LIFE).as_str()).call()) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(refusal) if refusal.code == "NoSuchKey" => Ok(None),
            Err(refusal) => Err(refusal.error),
        }
    }

    fn list(&self, start: &str) -> Result<Vec<String>> {
        let Location { bucket, credentials, prefix } = &self.location;
        let (mut action, mut names) = (bucket.list_objects_v2(Some(credentials)), Vec::new());
        action.with_prefix(format!("{prefix}{start}"));
        loop {
            let body = self.call("list the objects", || self.agent.get(action.sign(SIGNATURE_LIFE).as_str()).call());
            let page = ListObjectsV2::parse_response(&String::from_utf8_lossy(&body.map_err(|refusal| refusal.error)?));
            let invalid = |cause| format!("invalid list of the objects in bucket \"{}\": {cause}", bucket.name());
            let page = page.map_err(|cause| Error::new(SqlState::IO_ERROR, invalid(cause)))?;
            names.extend(page.contents.iter().filter_map(|object| object.key.strip_prefix(prefix)).map(str::to_owned));
            match page.next_continuation_token {
                Some(token) => action.with_continuation_token(token),
                None => return Ok(names),
            }
        }
    }
}
