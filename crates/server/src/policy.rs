//! The rules for logging in, as the settings now give them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::Settings;

use crate::certificate::{self, Certificate};

pub struct Policy {
    /// Whether clients are taken at their word.
    pub trust: bool,
    pub certificate: Option<Arc<Certificate>>,
    pub tls_required: bool,
    pub login_timeout: Duration,
    pub send_timeout: Duration,
    pub max_message_bytes: usize,
}

impl Policy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let duration = |name| Duration::from_micros(settings.quantity(name).unsigned_abs());
        let (tls, tls_required) = (settings.get("ssl").is_on(), settings.get("ssl_required").is_on());
        if tls_required && !tls {
            return Err(Error::new(SqlState::CONFIG_FILE_ERROR, "\"ssl_required\" is on, but \"ssl\" is off"));
        }
        Ok(Self {
            trust: trusts(settings),
            certificate: tls.then(|| find_certificate(settings).map(Arc::new)).transpose()?,
            tls_required,
            login_timeout: duration("authentication_timeout"),
            send_timeout: duration("tcp_user_timeout"),
            max_message_bytes: settings.quantity("max_message_size") as usize,
        })
    }
}

pub fn trusts(settings: &Settings) -> bool {
    settings.get("authentication").text() == "trust"
}

/// The items of a setting that is a list.
pub fn items<'a>(settings: &'a Settings, name: &str) -> impl Iterator<Item = &'a str> {
    settings.get(name).text().split(',').map(|item| item.trim().trim_matches('"')).filter(|item| !item.is_empty())
}

fn find_certificate(settings: &Settings) -> Result<Certificate> {
    let path = |name| Path::new(settings.get("data_directory").text()).join(settings.get(name).text());
    let (chain_file, key_file) = (path("ssl_cert_file"), path("ssl_key_file"));
    // A file that somebody has named is meant to exist.
    if ["ssl_cert_file", "ssl_key_file"].iter().all(|name| settings.is_default(name) && !path(name).exists()) {
        certificate::generate(&chain_file, &key_file, host_names(settings))?;
        tracing::info!("made the self-signed certificate \"{}\"", chain_file.display());
    }
    Certificate::load(&chain_file, &key_file, settings.get("ssl_min_protocol_version").text() == "TLSv1.2")
}

/// The names by which clients are likely to reach this server.
fn host_names(settings: &Settings) -> Vec<String> {
    let machine = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let listed = items(settings, "listen_addresses").filter(|host| !["*", "0.0.0.0", "::"].contains(host));
    let all = ["localhost", "127.0.0.1", "::1", machine.trim()].into_iter().chain(listed);
    let mut names: Vec<_> = all.filter(|name| name.is_ascii() && !name.is_empty()).map(str::to_owned).collect();
    names.sort();
    names.dedup();
    names
}
