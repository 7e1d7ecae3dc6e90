//! Splitting and converting ordinary rows in one pass.
//!
//! Like a converter, it knows only the usual: the right number of fields, each plain, simply quoted or NULL, and each
//! accepted by its converter. It declines any other row, which is then read from its start in the general way.

use spatedb_table::{Layout, ShortRow, ShortRowBuffer};
use spatedb_types::TimeZone;

use super::boundary::Newline;
use super::convert::Converter;
use super::integers::{Integer, Reader, Singly, Wide};
use super::marks::Positions;
use super::shape::{Origin, Shape};
use crate::options::{Dialect, Format};

/// So many rows are read before any is used. A row that is copied as soon as it is built has to wait for the processor
/// to finish the small writes that built it.
pub(super) const LAP: usize = 16;

pub(super) struct Sprinter<'a> {
    course: Course<'a>,
    buffers: Vec<ShortRowBuffer>,
    wide: Option<Wide>,
}

/// What a usual row is like.
struct Course<'a> {
    layout: &'a Layout,
    dialect: Dialect,
    null: &'a [u8],
    /// For each field.
    steps: Vec<Step>,
    /// For each of the first fields, as long as they are integers.
    integers: Vec<Integer>,
    /// The columns that no field is for.
    absent: Vec<usize>,
}

struct Step {
    converter: Converter,
    column: usize,
    not_null: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub data: &'a [u8],
    pub marks: Positions<'a>,
    pub newline: Newline,
}

/// A row, and where in the data it ends and the next one starts.
#[derive(Clone, Copy, Default)]
pub(super) struct Sprint<'a> {
    pub bytes: &'a [u8],
    pub end: usize,
    pub next: usize,
}

impl<'a> Sprinter<'a> {
    /// `None` unless the fields come in the table's order, and all have converters.
    pub fn new(shape: &'a Shape, zone: &TimeZone) -> Option<Self> {
        let Shape { options, layout, .. } = shape;
        let (mut steps, mut absent) = (Vec::new(), Vec::new());
        for (column, slot) in shape.slots.iter().enumerate() {
            match slot.origin {
                Origin::Field(number) if number == steps.len() => {
                    let converter = Converter::new(shape.fields[number].column.ty, options.dialect.format, zone);
                    steps.push(Step { converter, column, not_null: slot.not_null });
                }
                Origin::Later => absent.push(column),
                Origin::Constant(ref value) if value.is_null() && !slot.not_null => absent.push(column),
                _ => return None,
            }
        }
        let is_usual = !options.is_binary()
            && options.default.is_none()
            && options.dialect.escape != options.dialect.delimiter
            && steps.len() == shape.fields.len()
            && shape.fields.iter().all(|field| !field.force_null && !field.force_not_null)
            && steps.iter().all(|step| !matches!(step.converter, Converter::General));
        if !is_usual || steps.is_empty() {
            return None;
        }
        let buffers = (0..LAP).map(|_| ShortRowBuffer::new(layout)).collect::<Option<_>>()?;
        let null = options.null.as_bytes();
        let may_be_null = null.first().is_some_and(u8::is_ascii_digit);
        let terminators = (1..steps.len()).map(|_| options.dialect.delimiter).chain([b'\n']);
        let integers =
            steps.iter().zip(terminators).map_while(|(step, terminator)| Integer::of(&step.converter, terminator));
        let integers = integers.filter(|_| !may_be_null).collect();
        let course = Course { layout, dialect: options.dialect, null, steps, integers, absent };
        Some(Self { course, buffers, wide: Wide::detect() })
    }

    /// Fills `rows` from the row at `start` on, until it declines one, and returns how many it has read. The data is
    /// known to be UTF-8.
    #[inline(never)]
    pub fn lap<'s>(&'s mut self, input: Input, start: usize, rows: &mut [Sprint<'s>; LAP]) -> usize {
        let Self { course, buffers, wide } = self;
        match *wide {
            Some(wide) => wide.run(
                #[inline(always)]
                || course.lap(wide, input, start, buffers, rows),
            ),
            None => course.lap(Singly, input, start, buffers, rows),
        }
    }
}

impl Course<'_> {
    #[inline(always)]
    fn lap<'s>(
        &mut self,
        reader: impl Reader,
        input: Input,
        mut start: usize,
        buffers: &'s mut [ShortRowBuffer],
        rows: &mut [Sprint<'s>; LAP],
    ) -> usize {
        for (count, (buffer, place)) in buffers.iter_mut().zip(rows).enumerate() {
            let Some(row) = self.row(reader, input, start, buffer.start()) else { return count };
            (*place, start) = (row, row.next);
        }
        LAP
    }

    #[inline(always)]
    fn row<'s>(
        &mut self,
        reader: impl Reader,
        input: Input,
        mut start: usize,
        mut row: ShortRow<'s>,
    ) -> Option<Sprint<'s>> {
        let Input { data, mut marks, newline } = input;
        let (Dialect { delimiter, quote, format, .. }, null) = (self.dialect, self.null);
        let line_end = if newline == Newline::Lf { b'\n' } else { b'\r' };
        let mut first = 0;
        let integers = &self.integers[..self.integers.len().min(self.steps.len() - usize::from(line_end != b'\n'))];
        if let Some(text) = data.get(start..)?.first_chunk().filter(|_| !integers.is_empty()) {
            let done = reader.read(integers, text, marks.word_at(start), &mut row);
            (first, start) = (done.fields, start + done.bytes);
        }
        let mut fields_left = self.steps.len() - first;
        if fields_left > 0 {
            marks.seek(start);
        }
        for step in &mut self.steps[first..] {
            fields_left -= 1;
            let terminator = if fields_left == 0 { line_end } else { delimiter };
            let mut at = marks.next()?;
            let (mut ahead, mut len) = (data.get(start..)?, at - start);
            let is_null = if *data.get(at)? == terminator {
                len == null.len() && ahead.iter().zip(null).all(|(a, b)| a == b)
            } else if len > 0 || data[at] != quote {
                return None;
            } else if format == Format::Csv {
                let close = marks.find(|&at| data[at] != delimiter).filter(|&at| data[at] == quote)?;
                (ahead, len) = (&ahead[1..], close - start - 1);
                at = marks.next().filter(|&at| at == close + 1 && data[at] == terminator)?;
                false
            } else {
                at = marks
                    .next()
                    .filter(|&at| data[at] == terminator && data[start..at] == *b"\\N" && null == b"\\N")?;
                true
            };
            match is_null {
                false => step.converter.convert(ahead, len, &mut row)?,
                true if step.not_null => return None,
                true => row.null(step.column),
            }
            start = at + 1;
        }
        let end = start - 1;
        if newline == Newline::CrLf {
            data.get(start).filter(|&&byte| byte == b'\n')?;
            start += 1;
        }
        self.absent.iter().for_each(|&column| row.null(column));
        Some(Sprint { bytes: row.finish(self.layout)?, end, next: start })
    }
}
