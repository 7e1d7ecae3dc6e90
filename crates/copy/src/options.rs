//! The options of `COPY`, checked in the order that PostgreSQL checks them.

use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::{NamedOption, OptionValue, QualifiedName};
use spatedb_types::Encoding;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    From,
    To,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) enum Format {
    #[default]
    Text,
    Csv,
    Binary,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Header {
    #[default]
    Absent,
    Present,
    Match,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Verbosity {
    Silent,
    #[default]
    Default,
    Verbose,
}

/// The columns that a `FORCE_*` option names.
#[derive(Default)]
pub(crate) enum Selection {
    #[default]
    None,
    All,
    Named(Vec<String>),
}

/// The bytes that give text and CSV their structure.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dialect {
    pub format: Format,
    pub delimiter: u8,
    /// In the text format, these two are the backslash.
    pub quote: u8,
    pub escape: u8,
}

#[derive(Default)]
pub(crate) struct Options {
    pub dialect: Dialect,
    pub null: String,
    pub default: Option<String>,
    pub header: Header,
    pub force_quote: Selection,
    pub force_not_null: Selection,
    pub force_null: Selection,
    pub freeze: bool,
    pub encoding: Option<Encoding>,
    pub ignore_errors: bool,
    pub reject_limit: Option<u64>,
    pub reject_table: Option<QualifiedName>,
    pub verbosity: Verbosity,
}

/// The options whose defaults depend on the format.
#[derive(Default)]
struct Strings {
    delimiter: Option<String>,
    null: Option<String>,
    quote: Option<String>,
    escape: Option<String>,
}

const UNSUPPORTED: SqlState = SqlState::FEATURE_NOT_SUPPORTED;
const INVALID: SqlState = SqlState::INVALID_PARAMETER_VALUE;
const SYNTAX: SqlState = SqlState::SYNTAX_ERROR;

impl Options {
    pub fn new(list: &[NamedOption], direction: Direction) -> Result<Self> {
        let (mut options, mut strings) = (Self::default(), Strings::default());
        for (number, option) in list.iter().enumerate() {
            if list[..number].iter().any(|earlier| earlier.name == option.name) {
                return Err(Error::new(SYNTAX, "conflicting or redundant options").at(option.at));
            }
            options.set(option, &mut strings, direction)?;
        }
        options.set_dialect(strings)?;
        options.check_combinations(direction)?;
        Ok(options)
    }

    pub fn is_binary(&self) -> bool {
        self.dialect.format == Format::Binary
    }

    fn set(&mut self, option: &NamedOption, strings: &mut Strings, direction: Direction) -> Result<()> {
        let unrecognized = |what: &str, value: &str| {
            Error::new(INVALID, format!("COPY {what} \"{value}\" not recognized")).at(option.at)
        };
        match option.name.as_str() {
            "format" => {
                self.dialect.format = match string(option)?.as_str() {
                    "text" => Format::Text,
                    "csv" => Format::Csv,
                    "binary" => Format::Binary,
                    other => return Err(unrecognized("format", other)),
                }
            }
            "delimiter" => strings.delimiter = Some(string(option)?),
            "null" => strings.null = Some(string(option)?),
            "quote" => strings.quote = Some(string(option)?),
            "escape" => strings.escape = Some(string(option)?),
            "default" => self.default = Some(string(option)?),
            "header" => self.header = header(option, direction)?,
            "freeze" => {
                self.freeze = boolean(option).ok_or_else(|| Error::new(SYNTAX, "freeze requires a Boolean value"))?
            }
            "force_quote" => self.force_quote = selection(option)?,
            "force_not_null" => self.force_not_null = selection(option)?,
            "force_null" => self.force_null = selection(option)?,
            "encoding" => {
                let encoding = Encoding::named(&string(option)?);
                self.encoding = Some(encoding.ok_or_else(|| bad_argument(option, "a valid encoding name"))?);
            }
            "on_error" => {
                let value = string(option)?;
                refuse(direction == Direction::To, INVALID, "COPY ON_ERROR cannot be used with COPY TO")
                    .map_err(|error| error.at(option.at))?;
                self.ignore_errors = value.eq_ignore_ascii_case("ignore");
                if !self.ignore_errors && !value.eq_ignore_ascii_case("stop") {
                    return Err(unrecognized("ON_ERROR", &value));
                }
            }
            "log_verbosity" => {
                let value = string(option)?;
                self.verbosity = match value.to_ascii_lowercase().as_str() {
                    "silent" => Verbosity::Silent,
                    "default" => Verbosity::Default,
                    "verbose" => Verbosity::Verbose,
                    _ => return Err(unrecognized("LOG_VERBOSITY", &value)),
                }
            }
            "reject_limit" => self.reject_limit = Some(reject_limit(option)?),
            "reject_table" => {
                self.reject_table = Some(match &option.value {
                    Some(OptionValue::Name(name)) => name.clone(),
                    Some(OptionValue::Text(name)) => QualifiedName::bare(name, option.at),
                    _ => return Err(bad_argument(option, "the name of a table")),
                });
            }
            name => return Err(Error::new(SYNTAX, format!("option \"{name}\" not recognized")).at(option.at)),
        }
        Ok(())
    }

    fn set_dialect(&mut self, Strings { delimiter, null, quote, escape }: Strings) -> Result<()> {
        let (binary, csv) = (self.is_binary(), self.dialect.format == Format::Csv);
        for (name, value) in [("DELIMITER", &delimiter), ("NULL", &null), ("DEFAULT", &self.default)] {
            refuse(binary && value.is_some(), SYNTAX, format_args!("cannot specify {name} in BINARY mode"))?;
        }
        let delimiter = one_byte("delimiter", delimiter, if csv { b',' } else { b'\t' })?;
        refuse(b"\r\n".contains(&delimiter), INVALID, "COPY delimiter cannot be newline or carriage return")?;
        self.null = null.unwrap_or_else(|| if csv { "" } else { "\\N" }.to_owned());
        for (name, marker) in [("null", Some(&self.null)), ("default", self.default.as_ref())] {
            let message = format_args!("COPY {name} representation cannot use newline or carriage return");
            refuse(marker.is_some_and(|marker| marker.contains(['\r', '\n'])), INVALID, message)?;
        }
        let looks_escaped = matches!(delimiter, b'\\' | b'.' | b'a'..=b'z' | b'0'..=b'9');
        refuse(!csv && looks_escaped, INVALID, format_args!("COPY delimiter cannot be \"{}\"", delimiter as char))?;
        refuse(binary && self.header != Header::Absent, UNSUPPORTED, "cannot specify HEADER in BINARY mode")?;
        refuse(!csv && quote.is_some(), UNSUPPORTED, "COPY QUOTE requires CSV mode")?;
        let quote = one_byte("quote", quote, if csv { b'"' } else { b'\\' })?;
        refuse(delimiter == quote, INVALID, "COPY delimiter and quote must be different")?;
        refuse(!csv && escape.is_some(), UNSUPPORTED, "COPY ESCAPE requires CSV mode")?;
        self.dialect = Dialect { delimiter, quote, escape: one_byte("escape", escape, quote)?, ..self.dialect };
        Ok(())
    }

    fn check_combinations(&self, direction: Direction) -> Result<()> {
        let (csv, out) = (self.dialect.format == Format::Csv, direction == Direction::To);
        for (name, selection, misplaced, state) in [
            ("FORCE_QUOTE", &self.force_quote, (!out).then_some("FROM"), UNSUPPORTED),
            ("FORCE_NOT_NULL", &self.force_not_null, out.then_some("TO"), INVALID),
            ("FORCE_NULL", &self.force_null, out.then_some("TO"), INVALID),
        ] {
            if !matches!(selection, Selection::None) {
                refuse(!csv, UNSUPPORTED, format_args!("COPY {name} requires CSV mode"))?;
                if let Some(word) = misplaced {
                    return Err(Error::new(state, format!("COPY {name} cannot be used with COPY {word}")));
                }
            }
        }
        self.check_marker("NULL", &self.null, INVALID)?;
        refuse(self.freeze && out, INVALID, "COPY FREEZE cannot be used with COPY TO")?;
        if let Some(default) = &self.default {
            refuse(out, UNSUPPORTED, "COPY DEFAULT cannot be used with COPY TO")?;
            self.check_marker("DEFAULT", default, UNSUPPORTED)?;
            let message = "NULL specification and DEFAULT specification cannot be the same";
            refuse(*default == self.null, UNSUPPORTED, message)?;
        }
        refuse(self.is_binary() && self.ignore_errors, SYNTAX, "only ON_ERROR STOP is allowed in BINARY mode")?;
        for (name, given) in [("LIMIT", self.reject_limit.is_some()), ("TABLE", self.reject_table.is_some())] {
            let message = format_args!("COPY REJECT_{name} requires ON_ERROR to be set to IGNORE");
            refuse(given && !self.ignore_errors, INVALID, message)?;
        }
        Ok(())
    }

    fn check_marker(&self, name: &str, marker: &str, state: SqlState) -> Result<()> {
        let Dialect { format, delimiter, quote, .. } = self.dialect;
        let message = format_args!("COPY delimiter character must not appear in the {name} specification");
        refuse(marker.as_bytes().contains(&delimiter), state, message)?;
        let message = format_args!("CSV quote character must not appear in the {name} specification");
        refuse(format == Format::Csv && marker.as_bytes().contains(&quote), state, message)
    }
}

fn refuse(condition: bool, state: SqlState, message: impl std::fmt::Display) -> Result<()> {
    if condition { Err(Error::new(state, message.to_string())) } else { Ok(()) }
}

fn bad_argument(option: &NamedOption, wanted: &str) -> Error {
    Error::new(INVALID, format!("argument to option \"{}\" must be {wanted}", option.name)).at(option.at)
}

fn one_byte(name: &str, value: Option<String>, default: u8) -> Result<u8> {
    match value.as_deref().map(str::as_bytes) {
        None => Ok(default),
        Some(&[byte]) => Ok(byte),
        Some(_) => Err(Error::new(UNSUPPORTED, format!("COPY {name} must be a single one-byte character"))),
    }
}

fn string(option: &NamedOption) -> Result<String> {
    Ok(match &option.value {
        None => return Err(Error::new(SYNTAX, format!("{} requires a parameter", option.name))),
        Some(OptionValue::Text(text) | OptionValue::Number(text)) => text.clone(),
        Some(OptionValue::Integer(number)) => number.to_string(),
        Some(OptionValue::Star) => "*".to_owned(),
        Some(OptionValue::Default) => "default".to_owned(),
        Some(OptionValue::List(names)) => names.join("."),
        Some(OptionValue::Name(name)) => name.to_string(),
    })
}

fn boolean(option: &NamedOption) -> Option<bool> {
    match &option.value {
        None | Some(OptionValue::Integer(1)) => Some(true),
        Some(OptionValue::Integer(0)) => Some(false),
        Some(OptionValue::Text(text)) => match text.to_ascii_lowercase().as_str() {
            "true" | "on" => Some(true),
            "false" | "off" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

fn header(option: &NamedOption, direction: Direction) -> Result<Header> {
    match boolean(option) {
        Some(present) => Ok(if present { Header::Present } else { Header::Absent }),
        None if string(option)?.eq_ignore_ascii_case("match") => {
            let message = format_args!("cannot use \"{}\" with HEADER in COPY TO", string(option)?);
            refuse(direction == Direction::To, UNSUPPORTED, message).map(|()| Header::Match)
        }
        None => Err(Error::new(SYNTAX, "header requires a Boolean value or \"match\"")),
    }
}

fn selection(option: &NamedOption) -> Result<Selection> {
    match &option.value {
        Some(OptionValue::Star) => Ok(Selection::All),
        Some(OptionValue::List(names)) => Ok(Selection::Named(names.clone())),
        _ => Err(bad_argument(option, "a list of column names")),
    }
}

fn reject_limit(option: &NamedOption) -> Result<u64> {
    refuse(option.value.is_none(), SYNTAX, "reject_limit requires a numeric value")?;
    let text = string(option)?;
    let limit: i64 = text.trim().parse().map_err(|_| {
        Error::new(SqlState::INVALID_TEXT_REPRESENTATION, format!("invalid input syntax for type bigint: \"{text}\""))
    })?;
    refuse(limit <= 0, INVALID, format_args!("REJECT_LIMIT ({limit}) must be greater than zero"))?;
    Ok(limit.unsigned_abs())
}
