//! Letting the first user in: the superuser's first password, and the command that connects.

use std::fs::{self, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use spatedb_error::{Error, Result, SqlState};
use spatedb_password::MAX_PASSWORD_BYTES;
use spatedb_server::Endpoints;
use spatedb_sql::Cluster;

const VARIABLE: &str = "SPATEDB_PASSWORD";
const SAVED_PASSWORD: &str = "first-password";

/// The first line of the file, or else the variable.
pub fn chosen_password(file: Option<&Path>) -> Result<Option<String>> {
    let (password, origin) = match (file, std::env::var_os(VARIABLE)) {
        (Some(path), _) => {
            let origin = format!("password file \"{}\"", path.display());
            let text = fs::read_to_string(path).map_err(|cause| Error::io(format_args!("read {origin}"), &cause))?;
            (text.trim_start_matches('\u{feff}').lines().next().map(str::to_owned), origin)
        }
        (None, Some(value)) => (value.into_string().ok(), VARIABLE.to_owned()),
        (None, None) => return Ok(None),
    };
    let usable = password.filter(|password| (1..=MAX_PASSWORD_BYTES).contains(&password.len()));
    usable.map(Some).ok_or_else(|| {
        let message = format!("{origin} must hold a password of 1 to {MAX_PASSWORD_BYTES} bytes of UTF-8");
        Error::new(SqlState::INVALID_PARAMETER_VALUE, message)
    })
}

/// Gives the superuser the chosen password if it has none. In a new data directory, makes one up if it must.
pub fn settle_password(cluster: &Cluster, chosen: Option<String>, data_dir: &Path) -> Result<()> {
    let superuser = cluster.first_superuser();
    let name = &superuser.name;
    match (&superuser.password, chosen) {
        (None, Some(chosen)) => return cluster.set_first_password(&chosen),
        (Some(_), Some(chosen)) if cluster.check_password(name, &chosen).is_none() => {
            tracing::warn!("role \"{name}\" keeps the password that it has; ALTER ROLE changes it");
        }
        (Some(_), _) => {}
        (None, None) if trusts(cluster) => {}
        (None, None) if cluster.is_new() => {
            let password = spatedb_password::random_text()?;
            cluster.set_first_password(&password)?;
            return reveal(name, &password, data_dir);
        }
        (None, None) => {
            tracing::info!("role \"{name}\" has no password, so it can log in only through the Unix socket")
        }
    }
    Ok(())
}

fn trusts(cluster: &Cluster) -> bool {
    cluster.setting("authentication").text() == "trust"
}

fn reveal(role: &str, password: &str, data_dir: &Path) -> Result<()> {
    if !output_is_the_log() {
        say(&format!("The password of role \"{role}\" is shown only this once:\n\n    {password}\n"));
        return Ok(());
    }
    let path = data_dir.join(SAVED_PASSWORD);
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&path);
    file.and_then(|mut file| writeln!(file, "{password}"))
        .map_err(|cause| Error::io(format_args!("write file \"{}\"", path.display()), &cause))?;
    say(&format!(
        "The password of role \"{role}\" is in {}. Remove that file once you have read it.\n",
        path.display()
    ));
    Ok(())
}

/// Whether standard output goes into the same file, pipe or journal as the log.
fn output_is_the_log() -> bool {
    let [output, log] = [rustix::fs::fstat(io::stdout()), rustix::fs::fstat(io::stderr())]
        .map(|file| file.map(|file| (file.st_dev, file.st_ino)));
    !io::stdout().is_terminal() && output == log
}

pub fn greet(cluster: &Cluster, endpoints: &Endpoints) {
    if !cluster.setting("ssl").is_on() && !endpoints.addresses.iter().all(IpAddr::is_loopback) {
        tracing::warn!("connections from other machines are not encrypted; see --tls");
    }
    let address = endpoints.addresses.first().map(|address| match address {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.to_string(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.to_string(),
        _ => address.to_string(),
    });
    let socket = endpoints.socket_files.first().and_then(|file| Some(file.parent()?.display().to_string()));
    // Only the socket needs no password, unless nothing does.
    let host = if trusts(cluster) { address.or(socket) } else { socket.or(address) }.unwrap_or_default();
    let (host, user) = (shell_word(&host), shell_word(&cluster.first_superuser().name));
    say(&format!("SpateDB is ready. Connect with:\n\n    psql -h {host} -p {} -U {user}\n", endpoints.port));
}

fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A closed standard output is no reason to stop serving.
pub fn say(text: &str) {
    _ = writeln!(io::stdout(), "{text}");
}
