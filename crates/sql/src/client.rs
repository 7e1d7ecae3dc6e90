//! What a connection says to its client.

use std::borrow::Cow;

use spatedb_error::{Error, Result, SqlState};
use spatedb_query::OutputColumn;
use spatedb_types::{Category, Context, Kind, Oid, Type, Value};

use spatedb_types::Encoding;

/// The other end of a connection.
pub trait Client {
    fn describe(&mut self, columns: &[Column], formats: Formats<'_>);

    fn row(&mut self, row: &Row<'_>) -> Result<()>;

    /// A `provisional` tag may be sent before what the statement saw is durable.
    fn complete(&mut self, tag: CommandTag, provisional: bool);

    /// The text held no statement.
    fn empty(&mut self);

    /// The portal has sent as many rows as were asked for.
    fn suspended(&mut self);

    fn notice(&mut self, severity: Severity, notice: &Error) -> Result<()>;

    fn setting_changed(&mut self, name: &str, value: &str);

    fn set_encoding(&mut self, encoding: Encoding);

    fn notification(&mut self, sender: u32, channel: &str, payload: &str);

    /// The same client, as the other end of a COPY.
    fn copy(&mut self) -> &mut dyn spatedb_copy::Client;
}

/// An error, with the character of the statement that it points at, counted from one.
#[derive(Debug)]
pub struct Failure {
    pub error: Error,
    pub position: Option<usize>,
}

impl Failure {
    pub(crate) fn within(text: &str, error: Error) -> Self {
        let position = error.report().offset.and_then(|offset| Some(text.get(..offset)?.chars().count() + 1));
        Self { error, position }
    }
}

/// For an error that points into some other text than the client's.
pub(crate) fn without_position(mut error: Error) -> Error {
    error.report_mut().offset = None;
    error
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, position: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Severity {
    Notice,
    Warning,
    Error,
    /// The connection ends.
    Fatal,
}

impl Severity {
    pub fn of(error: &Error) -> Self {
        let fatal = [SqlState::ADMIN_SHUTDOWN, SqlState::CONNECTION_FAILURE, SqlState::TRANSACTION_TIMEOUT];
        if fatal.contains(&error.state()) { Self::Fatal } else { Self::Error }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Notice => "NOTICE",
            Self::Warning => "WARNING",
            Self::Error => "ERROR",
            Self::Fatal => "FATAL",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TransactionStatus {
    Idle,
    Open,
    Failed,
}

#[derive(Clone, Debug)]
pub struct CommandTag {
    pub command: Cow<'static, str>,
    pub rows: Option<u64>,
}

impl CommandTag {
    pub(crate) fn counting(command: &'static str, rows: u64) -> Self {
        Self { command: command.into(), rows: Some(rows) }
    }

    /// Whether it reports a write that changed something.
    pub(crate) fn counts_writes(&self) -> bool {
        self.rows.is_some_and(|rows| rows > 0) && matches!(&*self.command, "UPDATE" | "INSERT 0" | "DELETE" | "MERGE")
    }
}

impl From<&'static str> for CommandTag {
    fn from(command: &'static str) -> Self {
        Self { command: command.into(), rows: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Format {
    Text,
    Binary,
}

impl Format {
    pub fn code(self) -> [u8; 2] {
        [0, u8::from(self == Self::Binary)]
    }
}

/// The format codes of a list of values: none for all text, one for all, or one for each.
#[derive(Clone, Copy)]
pub struct Formats<'a>(pub(crate) &'a [[u8; 2]]);

impl<'a> Formats<'a> {
    pub const TEXT: Self = Self(&[]);
    pub const BINARY: Self = Self(&[[0, 1]]);

    pub fn new(codes: &'a [[u8; 2]]) -> Result<Self> {
        match codes.iter().map(|&code| i16::from_be_bytes(code)).find(|code| !matches!(code, 0 | 1)) {
            Some(code) => {
                Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("unsupported format code: {code}")))
            }
            None => Ok(Self(codes)),
        }
    }

    pub fn count(self) -> usize {
        self.0.len()
    }

    pub fn fits(self, values: usize) -> bool {
        self.count() <= 1 || self.count() == values
    }

    pub fn get(self, position: usize) -> Format {
        match self.0.get(position).or(self.0.first()) {
            Some([0, 1]) => Format::Binary,
            _ => Format::Text,
        }
    }
}

/// A column of a result.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// The table and column number that it is a plain copy of, or zeros.
    pub origin: (Oid, i16),
    /// Clients are never shown a domain.
    pub ty: Type,
}

impl Column {
    pub(crate) fn computed(name: &str, ty: Type) -> Self {
        Self { name: name.to_owned(), origin: (0, 0), ty }
    }

    pub(crate) fn of(output: &OutputColumn) -> Self {
        Self { name: output.name.clone(), origin: output.origin.unwrap_or_default(), ty: output.ty.base() }
    }
}

/// A row on its way to the client.
pub struct Row<'a> {
    pub(crate) values: &'a [Value],
    pub(crate) columns: &'a [Column],
    pub(crate) formats: Formats<'a>,
    pub(crate) encoding: Encoding,
    pub(crate) context: &'a dyn Context,
}

impl Row<'_> {
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Appends one value. False if it is NULL.
    pub fn write(&self, column: usize, out: &mut Vec<u8>) -> Result<bool> {
        let (value, ty, format) = (&self.values[column], self.columns[column].ty, self.formats.get(column));
        if value.is_null() {
            return Ok(false);
        }
        let start = out.len();
        match format {
            Format::Text => spatedb_types::write_text(value, ty, self.context, out)?,
            Format::Binary => spatedb_types::write_binary(value, ty, self.context, out)?,
        }
        if self.encoding.converts() && is_text(ty, format) {
            self.encoding.encode_tail(out, start)?;
        }
        Ok(true)
    }
}

/// Whether a value travels in the client's encoding.
pub(crate) fn is_text(ty: Type, format: Format) -> bool {
    format == Format::Text
        || matches!(ty.category(), Category::String | Category::Enum)
        || matches!(ty.kind(), Kind::Json | Kind::Jsonb)
}
