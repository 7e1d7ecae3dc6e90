//! Knows the header when it comes again, as in files that were joined with cat.

use spatedb_error::Result;

use crate::failure::ambiguous;
use crate::input::Record;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Repeat {
    header: Record,
    letters: Vec<u8>,
    /// One word above other words may well be a value too.
    may_be_data: bool,
}

impl Repeat {
    pub fn new(header: &Record, is_over_values: bool) -> Self {
        let names = header.cells().filter(|cell| !cell.is_blank()).count();
        Self {
            header: header.clone(),
            letters: letters(&header.bytes).collect(),
            may_be_data: names < 2 && !is_over_values,
        }
    }

    /// A quick test of a line as the file has it, which never misses a header.
    #[inline]
    pub fn may_be(&self, line: &[u8]) -> bool {
        letters(line).eq(self.letters.iter().copied())
    }

    pub fn is(&self, record: &Record) -> Result<bool> {
        let is_same = |index| unmarked(record.cell(index).bytes) == self.header.cell(index).bytes;
        let is_header = record.fault.is_none() && (0..record.len().max(self.header.len())).all(is_same);
        if is_header && self.may_be_data {
            let hint = format!("Leave it out with --omit-lines {}, or load it with --every-row.", record.line);
            return Err(ambiguous(format!("line {} may be a repeated header or data", record.line), hint));
        }
        Ok(is_header)
    }
}

/// What is left without quotes, separators and spaces.
fn letters(bytes: &[u8]) -> impl Iterator<Item = u8> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    bytes.iter().copied().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// Each joined file keeps its byte order mark, behind which quotes are taken for text.
fn unmarked(field: &[u8]) -> &[u8] {
    match field.strip_prefix(BYTE_ORDER_MARK) {
        Some([b'"', name @ .., b'"'] | name) => name,
        None => field,
    }
}
