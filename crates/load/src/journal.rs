//! Leads from a line of the COPY stream back to the user's file, and gathers the rejected rows.
//!
//! The server names a bad row by its line in the stream, and may do so only at the end. Titles, empty rows and rows
//! refused here make that differ from the line in the file. So each change of the difference is written down, on disk
//! if there are many. With `--rejects`, so is the original of each rewritten row.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use spatedb_error::{Error, Result};
use tempfile::SpooledTempFile;

use crate::encode::write_field;

const MEMORY_BYTES: usize = 1 << 20;

pub struct Journal {
    entries: BufWriter<SpooledTempFile>,
    /// The line of the stream that the next row starts on.
    stream_line: u64,
    /// The line of the file that the entries so far give for it.
    implied_line: u64,
}

/// From `stream_line` on, the stream follows the file from `line`. With a `code`, it is a row that was never sent.
#[derive(Default)]
struct Entry {
    stream_line: u64,
    line: u64,
    raw: Vec<u8>,
    code: Vec<u8>,
    message: Vec<u8>,
}

impl Journal {
    pub fn new() -> Self {
        Self { entries: BufWriter::new(SpooledTempFile::new(MEMORY_BYTES)), stream_line: 2, implied_line: 0 }
    }

    /// Rows that were sent as they are.
    pub fn add_run(&mut self, line: u64, rows: u64) -> Result<()> {
        if rows > 0 {
            if line != self.implied_line {
                self.write(line, [b""; 3])?;
            }
            (self.stream_line, self.implied_line) = (self.stream_line + rows, line + rows);
        }
        Ok(())
    }

    pub fn add_row(&mut self, line: u64, sent: &[u8], raw: Option<&[u8]>) -> Result<()> {
        let sent = &sent[..sent.len() - 1];
        if let Some(raw) = raw.filter(|&raw| raw != sent) {
            self.write(line, [raw, b"", b""])?;
        }
        // A reject is named by its first line, and an error by its last.
        let breaks = memchr::memchr_iter(b'\n', sent).count() as u64;
        self.add_run(line, 1)?;
        if breaks > 0 {
            self.stream_line += breaks - 1;
            self.add_run(line, 1)?;
        }
        Ok(())
    }

    pub fn add_refusal(&mut self, line: u64, raw: &[u8], error: &Error) -> Result<()> {
        self.write(line, [raw, error.state().code().as_bytes(), error.report().message.as_bytes()])
    }

    fn write(&mut self, line: u64, texts: [&[u8]; 3]) -> Result<()> {
        self.implied_line = line;
        let numbers = [self.stream_line, line].into_iter().chain(texts.map(|text| text.len() as u64));
        numbers
            .map(u64::to_le_bytes)
            .try_for_each(|number| self.entries.write_all(&number))
            .and_then(|()| texts.iter().try_for_each(|text| self.entries.write_all(text)))
            .map_err(failure)
    }

    pub fn replay(self) -> Result<Replay> {
        let mut file = self.entries.into_inner().map_err(|cause| failure(cause.into_error()))?;
        file.rewind().map_err(failure)?;
        let mut entries = BufReader::new(file);
        Ok(Replay { ahead: read_entry(&mut entries).map_err(failure)?, entries, current: Entry::default() })
    }
}

fn read_entry(entries: &mut impl BufRead) -> io::Result<Option<Entry>> {
    if entries.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut numbers = [[0; 8]; 5];
    entries.read_exact(numbers.as_flattened_mut())?;
    let [stream_line, line, raw, code, message] = numbers.map(u64::from_le_bytes);
    let mut text = |length| {
        let mut bytes = Vec::new();
        entries.by_ref().take(length).read_to_end(&mut bytes).map(|_| bytes)
    };
    Ok(Some(Entry { stream_line, line, raw: text(raw)?, code: text(code)?, message: text(message)? }))
}

pub struct Replay {
    entries: BufReader<SpooledTempFile>,
    current: Entry,
    ahead: Option<Entry>,
}

impl Replay {
    /// Moves on to a line of the stream, and hands over the rows that were refused on the way. Returns the line of the
    /// file, and the original text if it differs from what was sent.
    pub fn seek(
        &mut self,
        stream_line: u64,
        mut refused: impl FnMut(Reject<'_>) -> Result<()>,
    ) -> Result<(u64, Option<&[u8]>)> {
        while let Some(entry) = self.ahead.take_if(|entry| entry.stream_line <= stream_line) {
            if !entry.code.is_empty() {
                refused(Reject { line: entry.line, code: &entry.code, message: &entry.message, raw: &entry.raw })?;
            }
            self.current = entry;
            self.ahead = read_entry(&mut self.entries).map_err(failure)?;
        }
        let Entry { line, raw, .. } = &self.current;
        let distance = stream_line - self.current.stream_line;
        Ok((line.saturating_add(distance), Some(&raw[..]).filter(|raw| distance == 0 && !raw.is_empty())))
    }
}

pub struct Reject<'a> {
    pub line: u64,
    pub code: &'a [u8],
    pub message: &'a [u8],
    pub raw: &'a [u8],
}

/// The list for `--rejects`. It reaches its place only when the load is about to commit.
pub struct Rejects(BufWriter<SpooledTempFile>);

impl Rejects {
    pub fn new() -> Result<Self> {
        let mut list = BufWriter::new(SpooledTempFile::new(MEMORY_BYTES));
        list.write_all(b"file,line,sqlstate,message,raw\n").map(|()| Self(list)).map_err(failure)
    }

    pub fn add(&mut self, file: &str, reject: &Reject<'_>) -> Result<()> {
        let mut row = Vec::new();
        for field in [file.as_bytes(), reject.line.to_string().as_bytes(), reject.code, reject.message, reject.raw] {
            write_field(&as_utf8(field), b',', &mut row);
            row.push(b',');
        }
        row.pop();
        row.push(b'\n');
        self.0.write_all(&row).map_err(failure)
    }

    pub fn save(self, path: &Path) -> Result<()> {
        let mut list = self.0.into_inner().map_err(|cause| failure(cause.into_error()))?;
        let saved = File::create(path).and_then(|mut file| {
            list.rewind()?;
            io::copy(&mut list, &mut file)?;
            // After the commit, this is the only record of what was not loaded.
            if file.metadata()?.is_file() { file.sync_all() } else { Ok(()) }
        });
        saved.map_err(|cause| Error::io(format_args!("write \"{}\"", path.display()), &cause))
    }
}

/// Writes the bytes that text cannot hold as `\xNN`, as the server does.
fn as_utf8(bytes: &[u8]) -> Vec<u8> {
    let chunks = bytes.utf8_chunks();
    chunks
        .flat_map(|run| run.valid().replace('\0', "\\x00").into_bytes().into_iter().chain(run.invalid().escape_ascii()))
        .collect()
}

fn failure(cause: io::Error) -> Error {
    Error::io("use a temporary file", &cause)
}
