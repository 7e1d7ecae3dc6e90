//! Opens the server's files for `COPY`. They are the user's, so they do not go through the engine's disk.

use std::fs::File;
use std::io;
use std::path::Path;

use spatedb_binder::Resolver;
use spatedb_catalog::{Oid, denied, oid};
use spatedb_error::{Error, Result, SqlState};

use crate::Host;

pub(crate) fn open(host: &dyn Host, name: &str) -> Result<File> {
    require_role(host, "from", oid::READ_SERVER_FILES)?;
    let path = host.file_directory().join(name);
    if path.is_dir() {
        return Err(Error::new(SqlState::WRONG_OBJECT_TYPE, format!("\"{name}\" is a directory")));
    }
    File::open(path).map_err(|cause| not_opened(name, "reading", "FROM", "read", &cause))
}

pub(crate) fn create(host: &dyn Host, name: &str) -> Result<File> {
    require_role(host, "to", oid::WRITE_SERVER_FILES)?;
    if Path::new(name).is_relative() {
        return Err(Error::new(SqlState::INVALID_NAME, "relative path not allowed for COPY to file"));
    }
    File::create(name).map_err(|cause| not_opened(name, "writing", "TO", "write", &cause))
}

/// Like [`Error::io`], in the C library's words alone.
pub(crate) fn error(action: &str, cause: &io::Error) -> Error {
    let mut error = Error::io(action, cause);
    let report = error.report_mut();
    report.message.truncate(report.message.rfind(" (os error ").unwrap_or(report.message.len()));
    if matches!(cause.kind(), io::ErrorKind::IsADirectory | io::ErrorKind::NotADirectory) {
        report.state = SqlState::WRONG_OBJECT_TYPE;
    }
    error
}

fn require_role(host: &dyn Host, preposition: &str, role: Oid) -> Result<()> {
    let catalog = Resolver::catalog(host);
    if catalog.has_privileges_of(host.current_role(), role) {
        return Ok(());
    }
    let role = catalog.role_name(role);
    Err(denied(format!("permission denied to COPY {preposition} a file"))
        .detail(format!("Only roles with privileges of the \"{role}\" role may COPY {preposition} a file."))
        .hint("Anyone can COPY to stdout or from stdin. psql's \\copy command also works for anyone."))
}

fn not_opened(name: &str, purpose: &str, word: &str, verb: &str, cause: &io::Error) -> Error {
    let error = error(&format!("open file \"{name}\" for {purpose}"), cause);
    if !matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) {
        return error;
    }
    error.hint(format!(
        "COPY {word} instructs the PostgreSQL server process to {verb} a file. \
         You may want a client-side facility such as psql's \\copy."
    ))
}
