//! A file or a pipe that can be read more than once, and its compression.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;
use spatedb_error::{Error, Result};

use crate::failure::unusable;

/// Formats that people mistake for text, by their first bytes, and what to do about each.
const FOREIGN: [(&[u8], &str, &str); 7] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet", "Unpack it, or save the sheet as CSV."),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook", "Save the sheet as CSV."),
    (b"BZh91AY&SY", "compressed with bzip2", "Pipe it through bzcat, and load -."),
    (b"\xfd7zXZ\0", "compressed with xz", "Pipe it through xzcat, and load -."),
    (b"PGDMP", "an archive of pg_dump's", "Use pg_restore."),
    (b"PGCOPY\n\xff", "in COPY's binary format", "Use psql's \\copy."),
    (b"SQLite format 3\0", "a SQLite database", "Export the table as CSV."),
];

pub struct Source {
    pub name: String,
    /// Unknown for a pipe.
    pub size: Option<u64>,
    place: Place,
}

enum Place {
    File(PathBuf),
    Pipe(Rc<RefCell<Pipe>>),
}

/// The content of a source, from its start.
pub struct Content {
    pub reader: Box<dyn Read>,
    pub compression: Option<&'static str>,
    pub is_parquet: bool,
}

impl Source {
    /// Up to `keep_bytes` of a pipe are kept in a temporary file, in case they are needed again.
    pub fn new(path: &Path, keep_bytes: u64) -> Result<Self> {
        let pipe = |input| Place::Pipe(Rc::new(RefCell::new(Pipe::new(input, keep_bytes))));
        if path == "-" {
            return Ok(Self { name: "standard input".to_owned(), size: None, place: pipe(Box::new(io::stdin())) });
        }
        let name = path.display().to_string();
        let failed = |cause| Error::io(format_args!("open \"{name}\""), &cause);
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Err(unusable(format!("\"{name}\" is a directory")).hint("Name the files in it."));
        }
        let size = metadata.is_file().then_some(metadata.len());
        let place = if size.is_some() { Place::File(path.to_owned()) } else { pipe(Box::new(file)) };
        Ok(Self { name, size, place })
    }

    pub fn open(&self, progress: &ProgressBar) -> Result<Content> {
        let stored: Box<dyn Read> = match &self.place {
            Place::File(path) => Box::new(File::open(path).map_err(read_failure)?),
            Place::Pipe(pipe) => Box::new(Replay { pipe: pipe.clone(), position: 0 }),
        };
        let (head, stored) = peek(Box::new(progress.wrap_read(stored)))?;
        let (compression, reader): (_, Box<dyn Read>) = match head[..] {
            [0x1f, 0x8b, ..] => (Some("gzip"), Box::new(MultiGzDecoder::new(stored))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                (Some("zstd"), Box::new(zstd::Decoder::new(stored).map_err(read_failure)?))
            }
            _ => (None, stored),
        };
        let (head, reader) = peek(reader)?;
        let is_tar = head.get(257..263).is_some_and(|magic| matches!(magic, b"ustar\0" | b"ustar "));
        let foreign = FOREIGN.iter().find(|(magic, ..)| head.starts_with(magic)).map(|&(_, what, hint)| (what, hint));
        if let Some((what, hint)) = foreign.or(is_tar.then_some(("a tar archive", "Unpack it."))) {
            return Err(unusable(format!("the file is {what}")).hint(hint));
        }
        // A header may begin with these letters too, but no binary byte follows them there.
        let is_parquet = head.starts_with(b"PAR1") && head.iter().any(|&byte| byte < b'\t');
        Ok(Content { reader, compression, is_parquet })
    }

    /// The content as a file that can be read in any order.
    pub fn seekable(&self, mut content: Content) -> Result<File> {
        match (&self.place, content.compression) {
            (Place::File(path), None) => File::open(path).map_err(read_failure),
            _ => tempfile::tempfile()
                .and_then(|mut copy| io::copy(&mut content.reader, &mut copy).map(|_| copy))
                .map_err(|cause| Error::io("copy the input to a temporary file", &cause)),
        }
    }
}

pub fn read_failure(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => unusable("the compressed data ends early").hint("The file was cut short."),
        _ => Error::io("read the file", &cause),
    }
}

fn peek(mut reader: Box<dyn Read>) -> Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    reader.by_ref().take(512).read_to_end(&mut head).map_err(read_failure)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

struct Pipe {
    input: Box<dyn Read>,
    taken_bytes: u64,
    keep_bytes: u64,
    /// All that has been taken, or why not. Most loads never look back, so losing this is not yet a failure.
    kept: Result<File, String>,
}

impl Pipe {
    fn new(input: Box<dyn Read>, keep_bytes: u64) -> Self {
        Self { input, taken_bytes: 0, keep_bytes, kept: tempfile::tempfile().map_err(|cause| cause.to_string()) }
    }

    fn read_at(&mut self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        if position < self.taken_bytes {
            let advice = "give the load a file, or flags that leave nothing to detect";
            let lost = |why| io::Error::other(format!("it must be read again, and no copy was kept ({why}); {advice}"));
            return self.kept.as_ref().map_err(lost)?.read_at(buffer, position);
        }
        let count = self.input.read(buffer)?;
        self.taken_bytes += count as u64;
        if let Ok(file) = &mut self.kept {
            if self.taken_bytes > self.keep_bytes {
                self.kept = Err("it is too long".to_owned());
            } else if let Err(cause) = file.write_all(&buffer[..count]) {
                self.kept = Err(cause.to_string());
            }
        }
        Ok(count)
    }
}

struct Replay {
    pipe: Rc<RefCell<Pipe>>,
    position: u64,
}

impl Read for Replay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.pipe.borrow_mut().read_at(buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}
