//! The ways in which a load ends, and their exit codes.

use std::process::ExitCode;

use spatedb_error::{Error, SqlState};

// One is any other failure, and two is clap's, for a wrong command line.
pub const LOADED_WITH_REJECTS: u8 = 3;
const NEEDS_A_FLAG: u8 = 4;
const NO_CONNECTION: u8 = 5;
pub const INTERRUPTED: u8 = 130;

pub fn exit_code(error: &Error) -> ExitCode {
    match error.state() {
        SqlState::AMBIGUOUS_PARAMETER => NEEDS_A_FLAG.into(),
        SqlState::CONNECTION_FAILURE => NO_CONNECTION.into(),
        _ => ExitCode::FAILURE,
    }
}

/// The file can be read in more than one way. The hint must name the flag that chooses.
pub fn ambiguous(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Error::new(SqlState::AMBIGUOUS_PARAMETER, message).hint(hint)
}

pub fn malformed(message: impl Into<String>) -> Error {
    Error::new(SqlState::BAD_COPY_FILE_FORMAT, message)
}

pub fn unusable(message: impl Into<String>) -> Error {
    Error::new(SqlState::INVALID_PARAMETER_VALUE, message)
}
