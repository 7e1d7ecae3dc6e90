//! The errors that many types share.

use std::fmt::Display;

use spatedb_error::{Error, Result};

/// Builds an error from the name of its SQLSTATE and a format.
macro_rules! error {
    ($state:ident, $($message:tt)*) => {
        spatedb_error::Error::new(spatedb_error::SqlState::$state, format!($($message)*))
    };
}

/// Returns an error from the name of its SQLSTATE and a format.
macro_rules! bail {
    ($($error:tt)*) => {
        return Err($crate::errors::error!($($error)*))
    };
}

pub(crate) use {bail, error};

/// The most bytes in a string or a `bytea`, as in PostgreSQL.
const MAX_BYTES: usize = (1 << 30) - 5;

#[cold]
pub fn invalid_syntax(ty: impl Display, text: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type {ty}: \"{text}\"")
}

#[cold]
pub fn out_of_range(ty: impl Display) -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "{ty} out of range")
}

#[cold]
pub fn division_by_zero() -> Error {
    error!(DIVISION_BY_ZERO, "division by zero")
}

#[cold]
pub fn too_deep() -> Error {
    error!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
}

/// Refuses to build a string of `bytes` bytes if that is too many, for a string or for the memory that is left.
pub fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        bail!(PROGRAM_LIMIT_EXCEEDED, "requested length too large");
    }
    spatedb_memory::check_for(bytes)
}
