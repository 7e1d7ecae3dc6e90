//! Finds where rows end without parsing them, so that one thread can cut the input into chunks for many.
//!
//! Every function here takes bytes that start at the start of a row.

use memchr::{memchr_iter, memrchr_iter};

use crate::options::{Dialect, Format};

/// A field of binary data must be shorter.
pub(super) const MAX_FIELD_BYTES: i32 = (1 << 30) - 1;

/// How lines end. The first line decides for all.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(super) enum Newline {
    #[default]
    Lf,
    Cr,
    CrLf,
}

impl Newline {
    /// `None` until the byte after the first line's end has been seen.
    pub fn detect(data: &[u8], dialect: Dialect, at_end: bool) -> Option<Self> {
        match line_breaks(data, dialect).next().map_or(&[][..], |at| &data[at..]) {
            [b'\n', ..] => Some(Self::Lf),
            [b'\r', b'\n', ..] => Some(Self::CrLf),
            [b'\r', _, ..] => Some(Self::Cr),
            [b'\r'] => at_end.then_some(Self::Cr),
            _ => at_end.then_some(Self::Lf),
        }
    }

    pub fn last_byte(self) -> u8 {
        if self == Self::Cr { b'\r' } else { b'\n' }
    }
}

/// The length of the longest run of whole rows.
pub(super) fn last_row_end(data: &[u8], dialect: Dialect, newline: Newline) -> Option<usize> {
    let mut breaks = memrchr_iter(newline.last_byte(), data);
    let last = match dialect.format {
        Format::Binary => return last_tuple_end(data),
        Format::Text => breaks.find(|&at| data[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0),
        Format::Csv if dialect.escape != dialect.quote => {
            line_breaks(data, dialect).filter(|&at| data[at] == newline.last_byte()).last()
        }
        // A line break is outside quotes if an even number of them come before it.
        Format::Csv => {
            let quotes = |bytes| memchr_iter(dialect.quote, bytes).count();
            let (mut before, mut end) = (quotes(data), data.len());
            breaks.find(|&at| {
                before -= quotes(&data[at..std::mem::replace(&mut end, at)]);
                before % 2 == 0
            })
        }
    };
    last.map(|at| at + 1)
}

/// The position of each CR and LF that is neither escaped nor quoted.
fn line_breaks(data: &[u8], dialect: Dialect) -> impl Iterator<Item = usize> {
    let Dialect { format, quote, escape, .. } = dialect;
    let (mut quoted, mut escaped) = (false, false);
    (0..data.len()).filter(move |&at| {
        let byte = data[at];
        if std::mem::take(&mut escaped) {
            return false;
        }
        if format == Format::Csv && byte == quote {
            quoted = !quoted;
        } else if byte == escape && (quoted || format == Format::Text) {
            escaped = true;
        }
        !quoted && (byte == b'\n' || byte == b'\r')
    })
}

/// The trailer, or a tuple that is malformed, counts as whole together with all that follows it.
fn last_tuple_end(data: &[u8]) -> Option<usize> {
    let mut whole = 0;
    while let Some(len) = tuple_len(&data[whole..]) {
        whole += len;
    }
    Some(whole).filter(|&whole| whole > 0)
}

fn tuple_len(data: &[u8]) -> Option<usize> {
    let (count, mut rest) = data.split_first_chunk()?;
    let Ok(count) = u16::try_from(i16::from_be_bytes(*count)) else {
        // A trailer waits for the end of the input, or for the byte that shows it to be misplaced.
        return (!rest.is_empty()).then_some(data.len());
    };
    for _ in 0..count {
        let (len, body) = rest.split_first_chunk()?;
        rest = match i32::from_be_bytes(*len) {
            ..-1 | MAX_FIELD_BYTES.. => return Some(data.len()),
            len => body.get(len.max(0) as usize..)?,
        };
    }
    Some(data.len() - rest.len())
}
