//! Where a bucket is, and who we are to it.

use rusty_s3::{Bucket, Credentials, UrlStyle};
use spatedb_error::{Error, Result, SqlState};

use crate::SCHEME;

pub struct Location {
    pub bucket: Bucket,
    pub credentials: Credentials,
    /// Empty, or ends with a slash.
    pub prefix: String,
}

fn is_name(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
    text.bytes().all(is_plain) && !matches!(text, "" | "." | "..")
}

impl Location {
    pub fn new(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let invalid = |message: &str| Error::new(SqlState::INVALID_PARAMETER_VALUE, message);
        let mut parts = url.strip_prefix(SCHEME).unwrap_or_default().trim_end_matches('/').split('/');
        // The URL is not repeated, since a wrong one may well have a secret in it.
        let name = parts.clone().all(is_name).then(|| parts.next()).flatten().ok_or_else(|| {
            invalid("invalid archive location")
                .hint("Write s3://bucket or s3://bucket/prefix, in letters, digits, \"-\", \"_\" and \".\".")
        })?;
        let prefix = parts.flat_map(|part| [part, "/"]).collect();

        let (Some(key), Some(secret)) = (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")) else {
            return Err(invalid(
                "an archive in a bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment",
            ));
        };
        let credentials = match variable("AWS_SESSION_TOKEN") {
            Some(token) => Credentials::new_with_token(key, secret, token),
            None => Credentials::new(key, secret),
        };
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).unwrap_or("us-east-1".into());
        if !is_name(&region) {
            return Err(invalid("invalid AWS_REGION"));
        }
        let (endpoint, style) = match variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")) {
            Some(endpoint) => (endpoint, UrlStyle::Path),
            // Amazon's certificate does not cover a bucket with a dot in its name.
            None => (
                format!("https://s3.{region}.amazonaws.com"),
                if name.contains('.') { UrlStyle::Path } else { UrlStyle::VirtualHost },
            ),
        };
        let bucket =
            endpoint.parse().ok().and_then(|endpoint| Bucket::new(endpoint, style, name.to_owned(), region).ok());
        let bucket = bucket.ok_or_else(|| {
            invalid("invalid bucket name or AWS_ENDPOINT_URL").hint("An endpoint starts with http:// or https://.")
        })?;
        Ok(Self { bucket, credentials, prefix })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The URL of an object, which is only printed.
    fn object(url: &str, variables: &[(&str, &str)]) -> Result<String> {
        let all = [variables, &[("AWS_ACCESS_KEY_ID", "key"), ("AWS_SECRET_ACCESS_KEY", "secret")]].concat();
        let location = Location::new(url, |name| {
            all.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
        })?;
        Ok(location.bucket.object_url(&format!("{}x.log", location.prefix)).into())
    }

    #[test]
    fn finds_the_bucket_or_says_what_is_wrong() {
        let local = [("AWS_ENDPOINT_URL", "http://127.0.0.1:8333")];
        assert_eq!(object("s3://logs/a/b/", &local).unwrap(), "http://127.0.0.1:8333/logs/a/b/x.log");
        assert_eq!(
            object("s3://logs", &[("AWS_REGION", "eu-west-1")]).unwrap(),
            "https://logs.s3.eu-west-1.amazonaws.com/x.log"
        );
        for url in ["s3://", "s3://logs/../other", "s3://logs//a", "s3://key:secret@logs", "s3://logs?region=x"] {
            assert_eq!(object(url, &local).unwrap_err().to_string(), "invalid archive location");
        }
        assert!(object("s3://logs", &[("AWS_ENDPOINT_URL", "127.0.0.1:8333")]).is_err());
        assert!(object("s3://logs", &[("AWS_REGION", "a/b")]).is_err());
        assert!(
            Location::new("s3://logs", |_| None).is_err_and(|error| error.to_string().contains("AWS_ACCESS_KEY_ID"))
        );
    }
}
