//! Errors with PostgreSQL's SQLSTATE codes and report fields.
//!
//! Every layer reports through [`Error`], so a fault found in a page reaches the client with the code that its
//! finder chose. A message is short, lower-case and has no full stop; the detail and the hint are sentences.

mod state;

use std::fmt;

pub use state::SqlState;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed statement, or the content of a notice. One pointer wide, to keep `Result` cheap on hot paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Report>);

/// The fields of an ErrorResponse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub state: SqlState,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    /// A byte offset into the statement's text. The protocol wants characters, counted from one.
    pub offset: Option<usize>,
    /// What was being done, innermost first, a line each.
    pub context: Option<String>,
    pub schema: Option<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    pub data_type: Option<String>,
    pub constraint: Option<String>,
    /// The PostgreSQL routine that raises the same error, for the drivers that go by it.
    pub routine: Option<&'static str>,
}

macro_rules! text_setters {
    ($($field:ident),*) => {$(
        #[must_use]
        pub fn $field(mut self, text: impl Into<String>) -> Self {
            self.0.$field = Some(text.into());
            self
        }
    )*};
}

impl Error {
    #[cold]
    pub fn new(state: SqlState, message: impl Into<String>) -> Self {
        Self(Box::new(Report {
            state,
            message: message.into(),
            detail: None,
            hint: None,
            offset: None,
            context: None,
            schema: None,
            table: None,
            column: None,
            data_type: None,
            constraint: None,
            routine: None,
        }))
    }

    /// Refuses a feature by name: "`feature` is not supported".
    pub fn unsupported(feature: impl fmt::Display) -> Self {
        Self::new(SqlState::FEATURE_NOT_SUPPORTED, format!("{feature} is not supported"))
    }

    /// Something that no input should be able to cause.
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(SqlState::INTERNAL_ERROR, message)
    }

    /// Stored bytes are not what was written. The message names the place.
    pub fn corrupt(message: impl Into<String>) -> Self {
        Self::new(SqlState::DATA_CORRUPTED, message)
    }

    /// A failed file operation: "could not `action`: `cause`".
    pub fn io(action: impl fmt::Display, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind;
        let state = match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => SqlState::DISK_FULL,
            ErrorKind::NotFound => SqlState::UNDEFINED_FILE,
            ErrorKind::PermissionDenied => SqlState::INSUFFICIENT_PRIVILEGE,
            _ => SqlState::IO_ERROR,
        };
        Self::new(state, format!("could not {action}: {cause}"))
    }

    text_setters!(detail, hint, schema, table, column, data_type, constraint);

    /// Points at a byte of the statement, unless the error already points somewhere more exact.
    #[must_use]
    pub fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// Adds a line of context, outside those already there.
    #[must_use]
    pub fn context(mut self, line: impl Into<String>) -> Self {
        let line = line.into();
        self.0.context = Some(match self.0.context.take() {
            Some(inner) => format!("{inner}\n{line}"),
            None => line,
        });
        self
    }

    #[must_use]
    pub fn routine(mut self, name: &'static str) -> Self {
        self.0.routine = Some(name);
        self
    }

    pub fn state(&self) -> SqlState {
        self.0.state
    }

    pub fn report(&self) -> &Report {
        &self.0
    }

    pub fn report_mut(&mut self) -> &mut Report {
        &mut self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
