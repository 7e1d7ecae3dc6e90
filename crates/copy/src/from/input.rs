//! Reads the client's data or a file, converts it to UTF-8, and cuts it into chunks of whole rows.

use std::fs::File;
use std::io::Read;

use spatedb_error::{Error, Result, SqlState};
use spatedb_types::Encoding;

use super::boundary::{Newline, last_row_end};
use super::split::bad_format;
use crate::options::{Dialect, Format};
use crate::{BINARY_SIGNATURE, Client, file};

pub(super) const CHUNK_BYTES: usize = 1 << 20;
const MAX_ROW_BYTES: usize = 1 << 30;
const FILE_READ_BYTES: u64 = 256 << 10;
/// No UTF-8 holds it. It stands for the bytes of a line that could not be converted, so that a parser finds the line.
const UNCONVERTED: u8 = 0xff;

/// Where the bytes come from.
pub(super) trait Source {
    /// Appends some, or returns false at the end.
    fn read(&mut self, into: &mut Vec<u8>) -> Result<bool>;
}

impl Source for &mut dyn Client {
    fn read(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        self.read_copy_data(into)
    }
}

impl Source for File {
    fn read(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let count = self.take(FILE_READ_BYTES).read_to_end(into);
        Ok(count.map_err(|cause| file::error("read from COPY file", &cause))? > 0)
    }
}

#[derive(Default)]
pub(super) struct Chunk {
    pub data: Vec<u8>,
    pub newline: Newline,
    pub is_first: bool,
    pub is_last: bool,
}

pub(super) struct Input {
    dialect: Dialect,
    encoding: Encoding,
    chunk_bytes: usize,
    newline: Option<Newline>,
    /// The start of a row that the last chunk did not hold whole.
    carried: Vec<u8>,
    /// The start of a line that has not been converted.
    unconverted: Vec<u8>,
    started: bool,
    ended: bool,
    pub bytes_read: u64,
}

impl Input {
    /// Reads the header of binary data.
    pub fn start(dialect: Dialect, encoding: Encoding, chunk_bytes: usize, source: &mut dyn Source) -> Result<Self> {
        let binary = dialect.format == Format::Binary;
        let mut input = Self {
            dialect,
            encoding: if binary { Encoding::UTF8 } else { encoding },
            chunk_bytes,
            newline: binary.then(Newline::default),
            carried: Vec::new(),
            unconverted: Vec::new(),
            started: false,
            ended: false,
            bytes_read: 0,
        };
        if binary {
            input.carried = input.skip_binary_header(source)?;
        }
        Ok(input)
    }

    /// Refills `chunk`. The last may be empty, and may end with part of a row.
    pub fn next(&mut self, source: &mut dyn Source, chunk: &mut Chunk) -> Result<()> {
        let data = &mut chunk.data;
        data.clear();
        data.append(&mut self.carried);
        chunk.is_first = !std::mem::replace(&mut self.started, true);
        let mut wanted = self.chunk_bytes;
        loop {
            self.fill(source, data, wanted)?;
            self.newline = self.newline.or_else(|| Newline::detect(data, self.dialect, self.ended));
            if self.ended {
                break;
            }
            if let Some(end) = self.newline.and_then(|newline| last_row_end(data, self.dialect, newline)) {
                self.carried.extend_from_slice(&data[end..]);
                data.truncate(end);
                break;
            }
            if data.len() >= MAX_ROW_BYTES {
                return Err(row_too_long());
            }
            // Doubling keeps the cost of searching a long row again and again linear.
            wanted = MAX_ROW_BYTES.min(data.len() * 2);
        }
        (chunk.newline, chunk.is_last) = (self.newline.unwrap_or_default(), self.ended);
        Ok(())
    }

    /// Discards what follows the end-of-data marker.
    pub fn drain(&mut self, source: &mut dyn Source) -> Result<()> {
        while !self.ended {
            self.carried.clear();
            self.ended = !source.read(&mut self.carried)?;
        }
        Ok(())
    }

    fn fill(&mut self, source: &mut dyn Source, data: &mut Vec<u8>, wanted: usize) -> Result<()> {
        while !self.ended && data.len() < wanted {
            let into = if self.encoding.converts() { &mut self.unconverted } else { &mut *data };
            let old = into.len();
            self.ended = !source.read(into)?;
            self.bytes_read += (into.len() - old) as u64;
            if self.encoding.converts() {
                self.convert(old, data)?;
            }
        }
        Ok(())
    }

    /// Converts whole lines: in no encoding is a CR or an LF part of a longer character.
    fn convert(&mut self, searched: usize, data: &mut Vec<u8>) -> Result<()> {
        let end = match memchr::memrchr2(b'\n', b'\r', &self.unconverted[searched..]) {
            _ if self.ended => self.unconverted.len(),
            Some(at) => searched + at + 1,
            None => 0,
        };
        if self.unconverted.len() > MAX_ROW_BYTES / 4 {
            return Err(row_too_long());
        }
        match self.encoding.decode(&self.unconverted[..end]) {
            Ok(text) => data.extend_from_slice(text.as_bytes()),
            Err(_) => {
                for line in self.unconverted[..end].split_inclusive(|byte| b"\r\n".contains(byte)) {
                    match self.encoding.decode(line) {
                        Ok(text) => data.extend_from_slice(text.as_bytes()),
                        Err(_) => {
                            data.extend(line.iter().map(|&byte| if byte.is_ascii() { byte } else { UNCONVERTED }))
                        }
                    }
                }
            }
        }
        self.unconverted.drain(..end);
        Ok(())
    }

    /// Returns what it has read beyond the header.
    fn skip_binary_header(&mut self, source: &mut dyn Source) -> Result<Vec<u8>> {
        const HAS_OIDS: u32 = 1 << 16;
        let mut data = Vec::new();
        let invalid = |what: &str| bad_format(format!("invalid COPY file header ({what})"));
        self.fill(source, &mut data, BINARY_SIGNATURE.len() + 8)?;
        let rest =
            data.strip_prefix(BINARY_SIGNATURE).ok_or_else(|| bad_format("COPY file signature not recognized"))?;
        let (flags, rest) = rest.split_first_chunk().ok_or_else(|| invalid("missing flags"))?;
        match u32::from_be_bytes(*flags) {
            flags if flags & HAS_OIDS != 0 => return Err(invalid("WITH OIDS")),
            HAS_OIDS.. => return Err(bad_format("unrecognized critical flags in COPY file header")),
            _ => {}
        }
        let extension = rest.first_chunk().and_then(|len| usize::try_from(i32::from_be_bytes(*len)).ok());
        let mut left = extension.ok_or_else(|| invalid("missing length"))? + BINARY_SIGNATURE.len() + 8;
        while left > 0 {
            self.fill(source, &mut data, 1)?;
            if data.is_empty() {
                return Err(invalid("wrong length"));
            }
            left -= data.drain(..left.min(data.len())).len();
        }
        Ok(data)
    }
}

fn row_too_long() -> Error {
    Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "row of COPY data is too long")
        .detail("A row may be up to 1 GB long, or 256 MB if its encoding must be converted.")
        .hint("Look for a quote that is never closed.")
}
