//! Turns the rows of a chunk into stored rows, with no value in between wherever a converter can do without.

use std::ops::ControlFlow;

use spatedb_error::{Error, Result, SqlState};
use spatedb_types::{Context, TimeZone};

use super::convert::Converter;
use super::fault::{BadRow, Place, Stage, shorten};
use super::input::Chunk;
use super::marks::Marks;
use super::shape::{Cell, InputField, Origin, Shape};
use super::split::{Field, Flaw, Row, Splitter, bad_format};
use super::sprint::{Input, LAP, Sprint, Sprinter};
use super::unescape::unescape;
use crate::columns::Column;
use crate::options::{Format, Header};

/// After a row that could not be read in one pass, so many are not tried.
const ROWS_WALKED: u32 = 8;

pub(super) struct BuiltRow<'a> {
    pub place: Place,
    pub bytes: &'a [u8],
    /// The columns that held the `DEFAULT` marker, and are NULL for now.
    pub defaulted: &'a [usize],
    /// Whether it has such a column, or a NULL where none may be.
    pub is_incomplete: bool,
}

/// How much of the input a chunk turned out to be.
#[derive(Clone, Copy, Default, Debug)]
pub(super) struct Extent {
    pub lines: u64,
    pub saw_end: bool,
}

/// One for each thread.
pub(super) struct Parser<'a> {
    shape: &'a Shape,
    /// For each field.
    converters: Vec<Converter>,
    pub sprinter: Option<Sprinter<'a>>,
    row: Vec<u8>,
    unescaped: Vec<u8>,
    defaulted: Vec<usize>,
    marks: Marks,
}

impl<'a> Parser<'a> {
    pub fn new(shape: &'a Shape, zone: &TimeZone) -> Self {
        let converter = |field: &InputField| Converter::new(field.column.ty, shape.options.dialect.format, zone);
        let (row, unescaped, defaulted, marks) = Default::default();
        let (converters, sprinter) = (shape.fields.iter().map(converter).collect(), Sprinter::new(shape, zone));
        Self { shape, converters, sprinter, row, unescaped, defaulted, marks }
    }

    /// Hands each row to `emit`, until that breaks.
    pub fn parse(
        &mut self,
        chunk: &Chunk,
        cx: &dyn Context,
        mut emit: impl FnMut(Result<BuiltRow<'_>, BadRow>) -> ControlFlow<()>,
    ) -> Extent {
        let (Shape { options, fields: expected, .. }, data) = (self.shape, chunk.data.as_slice());
        let is_doubtful = !options.is_binary() && !is_text(data);
        let (mut marks, mut fields, mut lines) = (std::mem::take(&mut self.marks), Vec::new(), 0);
        let mut splitter = Splitter::new(data, &mut marks, options.dialect, chunk.newline, expected.len());

        let mut flow = ControlFlow::Continue(());
        if chunk.is_first && options.header != Header::Absent {
            let row = splitter.next(&mut fields).unwrap_or_else(|| {
                fields = vec![Field::EMPTY];
                Row { span: 0..0, lines: 1, flaw: None }
            });
            lines = row.lines;
            if let Err(error) = self.check_header(data, &row, &fields) {
                flow = emit(Err(BadRow {
                    place: Place { line: lines, lines: row.lines, span: row.span },
                    stage: Stage::Header,
                    error,
                }));
            }
        }
        let mut to_walk = if is_doubtful { u32::MAX } else { 0 };
        'rows: while flow.is_continue() {
            if let (0, Some(sprinter)) = (to_walk, &mut self.sprinter) {
                let ((mut start, marks), mut rows) = (splitter.place(), [Sprint::default(); LAP]);
                let count = sprinter.lap(Input { data, marks, newline: chunk.newline }, start, &mut rows);
                for row in &rows[..count] {
                    lines += 1;
                    let place = Place { line: lines, lines: 1, span: start..row.end };
                    start = row.next;
                    if emit(Ok(BuiltRow { place, bytes: row.bytes, defaulted: &[], is_incomplete: false })).is_break() {
                        break 'rows;
                    }
                }
                splitter.seek(start);
                if count == LAP {
                    continue;
                }
                to_walk = ROWS_WALKED;
            }
            to_walk = to_walk.saturating_sub(1);
            let Some(row) = splitter.next(&mut fields) else { break };
            lines += row.lines;
            let checked = match row.flaw {
                Some(flaw) if flaw.is_in_field() => Err(self.first_binary_fault(data, &fields, flaw, cx)),
                None if !is_doubtful => Ok(()),
                _ => self.check_line(data, &row),
            };
            let built = checked.and_then(|()| {
                self.build(data, &fields, cx)
                    .map_err(|error| self.first_fault(data, &fields, cx).err().unwrap_or((Stage::Row, error)))
            });
            let place = Place { line: lines, lines: row.lines, span: row.span };
            flow = emit(match built {
                Ok(is_incomplete) => {
                    Ok(BuiltRow { place, bytes: &self.row, defaulted: &self.defaulted, is_incomplete })
                }
                Err((stage, error)) => Err(BadRow { place, stage, error }),
            });
        }
        let extent = Extent { lines, saw_end: splitter.saw_end };
        self.marks = marks;
        extent
    }

    /// Fills `row`, in the table's order, and returns whether it is incomplete. For the error see `first_fault`.
    #[inline]
    fn build(&mut self, data: &[u8], fields: &[Field], cx: &dyn Context) -> Result<bool> {
        let shape = self.shape;
        if fields.len() != shape.fields.len() {
            shape.check_count(data, fields)?;
            shape.check_present(fields, shape.fields.len().saturating_sub(1))?;
        }
        self.row.clear();
        self.defaulted.clear();
        let (mut row, mut is_incomplete) = (shape.layout.builder(&mut self.row), false);
        for (position, slot) in shape.slots.iter().enumerate() {
            let number = match &slot.origin {
                Origin::Field(number) => *number,
                Origin::Later => {
                    row.null();
                    continue;
                }
                Origin::Constant(value) => {
                    is_incomplete |= slot.not_null && value.is_null();
                    row.value(value)?;
                    continue;
                }
            };
            match shape.cell(number, data, fields[number], &mut self.unescaped)? {
                Cell::Bytes(bytes) => {
                    if self.converters[number].convert(bytes, bytes.len(), &mut row).is_none() {
                        shape.convert_slowly(number, bytes, cx, &mut row)?;
                    }
                }
                Cell::Null => {
                    is_incomplete |= slot.not_null;
                    shape.check_null(number, cx)?;
                    row.null();
                }
                Cell::Default => {
                    is_incomplete = true;
                    self.defaulted.push(position);
                    row.null();
                }
            }
        }
        Ok(is_incomplete)
    }

    /// Goes over a row that failed in the order that PostgreSQL reads it, which decides between several faults.
    #[cold]
    fn first_fault(&mut self, data: &[u8], fields: &[Field], cx: &dyn Context) -> Result<(), (Stage, Error)> {
        let (shape, in_row) = (self.shape, |error| (Stage::Row, error));
        for (number, &field) in fields.iter().enumerate().take(shape.fields.len()) {
            shape.cell(number, data, field, &mut self.unescaped).map_err(in_row)?;
        }
        shape.check_count(data, fields).map_err(in_row)?;
        for (number, InputField { column, .. }) in shape.fields.iter().enumerate() {
            shape.check_present(fields, number).map_err(in_row)?;
            let in_column = |value: Option<&[u8]>, error| {
                (Stage::Column { name: column.name.clone(), value: value.map(shorten) }, error)
            };
            match shape.cell(number, data, fields[number], &mut self.unescaped).map_err(in_row)? {
                Cell::Bytes(bytes) => {
                    _ = shape.read(number, bytes, cx).map_err(|error| in_column(Some(bytes), error))?
                }
                Cell::Null => shape.check_null(number, cx).map_err(|error| in_column(None, error))?,
                Cell::Default => {}
            }
        }
        Ok(())
    }

    #[cold]
    fn first_binary_fault(&mut self, data: &[u8], fields: &[Field], flaw: Flaw, cx: &dyn Context) -> (Stage, Error) {
        let earlier = self.first_fault(data, fields, cx).err().filter(|(stage, _)| *stage != Stage::Row);
        earlier.unwrap_or_else(|| {
            let (expected, name) = (self.shape.fields.len(), self.shape.fields[fields.len()].column.name.clone());
            (Stage::Column { name, value: None }, flaw.error(Format::Binary, expected))
        })
    }

    fn check_line(&self, data: &[u8], row: &Row) -> Result<(), (Stage, Error)> {
        let Shape { options, encoding, fields, .. } = self.shape;
        if !options.is_binary() && !is_text(&data[row.span.clone()]) {
            let message = format!("invalid byte sequence for encoding \"{}\"", encoding.name());
            // The message shows the bytes that the first bad one promises, even beyond the row's end.
            let exact = spatedb_types::utf8(&data[row.span.start..data.len().min(row.span.end + 3)]).err();
            let error = exact.filter(|_| !encoding.converts());
            return Err((
                Stage::Line,
                error.unwrap_or_else(|| Error::new(SqlState::CHARACTER_NOT_IN_REPERTOIRE, message)),
            ));
        }
        row.flaw.map_or(Ok(()), |flaw| {
            let stage = if flaw == Flaw::UnterminatedQuote { Stage::Row } else { Stage::Line };
            Err((stage, flaw.error(options.dialect.format, fields.len())))
        })
    }

    fn check_header(&mut self, data: &[u8], row: &Row, fields: &[Field]) -> Result<()> {
        let Shape { options, fields: expected, .. } = self.shape;
        match self.check_line(data, row) {
            // A header that is only skipped is not split, so its quotes need not close.
            Ok(()) | Err((Stage::Row, _)) if options.header != Header::Match => return Ok(()),
            checked => checked.map_err(|(_, error)| error)?,
        }
        let mismatch = |message: String| Err(bad_format(message));
        if fields.len() != expected.len() {
            return mismatch(format!(
                "wrong number of fields in header line: got {}, expected {}",
                fields.len(),
                expected.len()
            ));
        }
        for ((field, InputField { column: Column { name, .. }, .. }), number) in fields.iter().zip(expected).zip(1..) {
            let raw = field.raw(data);
            let got = if raw == options.null.as_bytes() {
                format!("null value (\"{}\")", options.null)
            } else {
                let content = unescape(raw, options.dialect, &mut self.unescaped)?;
                if content == name.as_bytes() {
                    continue;
                }
                format!("\"{}\"", String::from_utf8_lossy(content))
            };
            return mismatch(format!(
                "column name mismatch in header line field {number}: got {got}, expected \"{name}\""
            ));
        }
        Ok(())
    }
}

fn is_text(bytes: &[u8]) -> bool {
    simdutf8::basic::from_utf8(bytes).is_ok() && memchr::memchr(0, bytes).is_none()
}
