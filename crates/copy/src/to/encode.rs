//! Writes rows as text, CSV or binary.

use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Context, Encoding, Value};

use crate::BINARY_SIGNATURE;
use crate::columns::Column;
use crate::options::{Dialect, Format, Options};

pub(crate) struct Encoder {
    dialect: Dialect,
    null: String,
    encoding: Encoding,
    columns: Vec<Column>,
    force_quote: Vec<bool>,
    /// The bytes that make a field need escapes or quotes.
    special: [bool; 256],
}

impl Encoder {
    pub fn new(options: &Options, encoding: Encoding, columns: Vec<Column>, force_quote: Vec<bool>) -> Self {
        let (dialect, mut special) = (options.dialect, [false; 256]);
        let controls: &[u8] = if dialect.format == Format::Csv { b"\n\r" } else { b"\x08\t\n\x0b\x0c\r" };
        for &byte in controls.iter().chain(&[dialect.delimiter, dialect.quote]) {
            special[usize::from(byte)] = true;
        }
        Self { dialect, null: options.null.clone(), encoding, columns, force_quote, special }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The signature, no flags and no extension.
    pub fn binary_header(out: &mut Vec<u8>) {
        out.extend_from_slice(BINARY_SIGNATURE);
        out.extend_from_slice(&[0; 8]);
    }

    pub fn binary_trailer(out: &mut Vec<u8>) {
        out.extend_from_slice(&(-1_i16).to_be_bytes());
    }

    pub fn header(&self, out: &mut Vec<u8>) -> Result<()> {
        self.line(out, |number, out| {
            let start = out.len();
            out.extend_from_slice(self.columns[number].name.as_bytes());
            self.protect(out, start, false);
            Ok(())
        })
    }

    /// Appends a row, whose values are at the columns' positions.
    pub fn row(&self, values: &[Value], cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
        if self.dialect.format == Format::Binary {
            return self.tuple(values, cx, out);
        }
        self.line(out, |number, out| {
            let (Column { ty, position, .. }, start) = (&self.columns[number], out.len());
            match &values[*position] {
                Value::Null => out.extend_from_slice(self.null.as_bytes()),
                value => {
                    spatedb_types::write_text(value, *ty, cx, out)?;
                    self.protect(out, start, self.force_quote[number]);
                }
            }
            Ok(())
        })
    }

    #[inline]
    fn line(&self, out: &mut Vec<u8>, mut field: impl FnMut(usize, &mut Vec<u8>) -> Result<()>) -> Result<()> {
        let start = out.len();
        for number in 0..self.columns.len() {
            if number > 0 {
                out.push(self.dialect.delimiter);
            }
            field(number, out)?;
        }
        out.push(b'\n');
        self.encoding.encode_tail(out, start)
    }

    fn tuple(&self, values: &[Value], cx: &dyn Context, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(&(self.columns.len() as i16).to_be_bytes());
        for Column { ty, position, .. } in &self.columns {
            let (value, start) = (&values[*position], out.len());
            out.extend_from_slice(&(-1_i32).to_be_bytes());
            if !value.is_null() {
                spatedb_types::write_binary(value, *ty, cx, out)?;
                let len = i32::try_from(out.len() - start - 4)
                    .map_err(|_| Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "value is too big to copy"))?;
                out[start..start + 4].copy_from_slice(&len.to_be_bytes());
            }
        }
        Ok(())
    }

    /// Escapes or quotes the field that fills `out` from `start` on, if it needs that.
    #[inline]
    fn protect(&self, out: &mut Vec<u8>, start: usize, force_quote: bool) {
        let field = &out[start..];
        let has_special = field.iter().fold(false, |found, &byte| found | self.special[usize::from(byte)]);
        if self.dialect.format == Format::Text {
            if has_special {
                self.escape(&out.split_off(start), out);
            }
        // Alone on its line, `\.` would end the data for an older reader.
        } else if has_special
            || force_quote
            || field == self.null.as_bytes()
            || (field == b"\\." && self.columns.len() == 1)
        {
            self.quote(&out.split_off(start), out);
        }
    }

    fn escape(&self, field: &[u8], out: &mut Vec<u8>) {
        for &byte in field {
            match byte {
                0x08..=0x0d => out.extend_from_slice(&[b'\\', b"btnvfr"[usize::from(byte - 0x08)]]),
                _ if self.special[usize::from(byte)] => out.extend_from_slice(&[b'\\', byte]),
                _ => out.push(byte),
            }
        }
    }

    fn quote(&self, field: &[u8], out: &mut Vec<u8>) {
        let Dialect { quote, escape, .. } = self.dialect;
        out.push(quote);
        for &byte in field {
            if byte == quote || byte == escape {
                out.push(escape);
            }
            out.push(byte);
        }
        out.push(quote);
    }
}
