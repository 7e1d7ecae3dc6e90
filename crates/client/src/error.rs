//! What the server reported, or what kept us from hearing it.

use std::fmt;

use spatedb_error::SqlState;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Error {
    /// The SQLSTATE. The client's own faults are in class 08.
    pub code: Box<str>,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub context: Option<String>,
}

impl Error {
    fn new(state: SqlState, message: String) -> Self {
        Self { code: state.code().into(), message, ..Self::default() }
    }

    pub(crate) fn cannot_connect(message: impl Into<String>) -> Self {
        Self::new(SqlState::SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION, message.into())
    }

    pub(crate) fn lost(cause: impl fmt::Display) -> Self {
        Self::new(SqlState::CONNECTION_FAILURE, format!("lost the connection to the server: {cause}"))
    }

    pub(crate) fn unexpected(kind: u8) -> Self {
        let message = format!("the server sent an unexpected or malformed message of type \"{}\"", kind.escape_ascii());
        Self::new(SqlState::PROTOCOL_VIOLATION, message)
    }

    pub(crate) fn hint(self, hint: &str) -> Self {
        Self { hint: Some(hint.to_owned()), ..self }
    }

    /// Reads the body of an ErrorResponse.
    pub fn from_response(body: &[u8]) -> Self {
        let mut error = Self::default();
        for (kind, text) in body.split(|&byte| byte == 0).filter_map(<[u8]>::split_first) {
            let text = String::from_utf8_lossy(text).into_owned();
            match kind {
                b'C' => error.code = text.into(),
                b'M' => error.message = text,
                b'D' => error.detail = Some(text),
                b'H' => error.hint = Some(text),
                b'W' => error.context = Some(text),
                _ => {}
            }
        }
        error
    }

    pub fn is(&self, state: SqlState) -> bool {
        *self.code == *state.code()
    }

    /// Whether the connection failed or was shut down, as opposed to one statement.
    pub fn is_disconnection(&self) -> bool {
        self.code.starts_with("08") || self.code.starts_with("57P")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// For printing: the text survives, and of the SQLSTATE only whether the connection failed.
impl From<Error> for spatedb_error::Error {
    fn from(error: Error) -> Self {
        let state = if error.is_disconnection() { SqlState::CONNECTION_FAILURE } else { SqlState::SYSTEM_ERROR };
        let mut converted = Self::new(state, error.message);
        let report = converted.report_mut();
        (report.detail, report.hint, report.context) = (error.detail, error.hint, error.context);
        converted
    }
}
