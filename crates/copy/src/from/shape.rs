//! What the fields of a load mean, and the general way to read one.

use spatedb_error::Result;
use spatedb_table::{Layout, RowBuilder};
use spatedb_types::{Context, Encoding, Value};

use super::split::{Field, Form, bad_format};
use super::unescape::unescape;
use crate::columns::Column;
use crate::options::{Format, Options};

/// How the fields of the input become the columns of the table.
pub(super) struct Shape {
    pub options: Options,
    pub encoding: Encoding,
    pub fields: Vec<InputField>,
    pub layout: Layout,
    /// For each column of the table.
    pub slots: Vec<Slot>,
}

pub(super) struct InputField {
    pub column: Column,
    pub force_not_null: bool,
    pub force_null: bool,
    pub has_default: bool,
}

pub(super) struct Slot {
    pub origin: Origin,
    pub not_null: bool,
}

pub(super) enum Origin {
    Field(usize),
    /// A default that is the same for every row.
    Constant(Value),
    /// NULL for now. Unless it has been dropped, the table's rules will give it a value.
    Later,
}

pub(super) enum Cell<'a> {
    Null,
    Default,
    Bytes(&'a [u8]),
}

impl Shape {
    #[inline(always)]
    pub fn cell<'d>(
        &'d self,
        number: usize,
        data: &'d [u8],
        field: Field,
        buffer: &'d mut Vec<u8>,
    ) -> Result<Cell<'d>> {
        let (raw, Options { dialect, null, default, .. }) = (field.raw(data), &self.options);
        // Comparing first bytes spares most fields a call to `memcmp`.
        let is = |marker: &String| {
            raw.len() == marker.len() && raw.first() == marker.as_bytes().first() && raw == marker.as_bytes()
        };
        Ok(match field.form {
            Form::Null => Cell::Null,
            _ if is(null) && dialect.format != Format::Binary && !self.fields[number].force_not_null => Cell::Null,
            _ if default.as_ref().is_some_and(is) => self.default_cell(number)?,
            Form::Plain => Cell::Bytes(raw),
            Form::Escaped => match unescape(raw, *dialect, buffer)? {
                content if self.fields[number].force_null && content == null.as_bytes() => Cell::Null,
                content => Cell::Bytes(content),
            },
        })
    }

    #[cold]
    fn default_cell(&self, number: usize) -> Result<Cell<'static>> {
        let InputField { column, has_default, .. } = &self.fields[number];
        if *has_default {
            return Ok(Cell::Default);
        }
        Err(bad_format("unexpected default marker in COPY data")
            .detail(format!("Column \"{}\" has no default value.", column.name)))
    }

    #[inline(never)]
    pub fn convert_slowly(
        &self,
        number: usize,
        bytes: &[u8],
        cx: &dyn Context,
        row: &mut RowBuilder<'_>,
    ) -> Result<()> {
        row.value(&self.read(number, bytes, cx)?)
    }

    pub fn read(&self, number: usize, bytes: &[u8], cx: &dyn Context) -> Result<Value> {
        let ty = self.fields[number].column.ty;
        if self.options.is_binary() {
            spatedb_types::read_binary(bytes, ty, cx)
        } else {
            spatedb_types::read_text(spatedb_types::utf8(bytes)?, ty, cx)
        }
    }

    #[inline]
    pub fn check_null(&self, number: usize, cx: &dyn Context) -> Result<()> {
        let ty = self.fields[number].column.ty;
        if ty.is_domain() { cx.check_domain(ty, &Value::Null) } else { Ok(()) }
    }

    pub fn check_count(&self, data: &[u8], fields: &[Field]) -> Result<()> {
        match fields {
            // The row of a table with no columns.
            [only] if only.raw(data).is_empty() => Ok(()),
            _ if fields.len() > self.fields.len() => Err(bad_format("extra data after last expected column")),
            _ => Ok(()),
        }
    }

    pub fn check_present(&self, fields: &[Field], number: usize) -> Result<()> {
        match self.fields.get(number) {
            Some(InputField { column, .. }) if number >= fields.len() => {
                Err(bad_format(format!("missing data for column \"{}\"", column.name)))
            }
            _ => Ok(()),
        }
    }
}
