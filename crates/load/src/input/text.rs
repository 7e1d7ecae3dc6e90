//! A window on a file's text, in UTF-8.
//!
//! While a file is all ASCII its encoding stays open, so the first accent may come at any depth. Bytes that are
//! invalid in the encoding come out as invalid UTF-8, which fails their row and no other.

use std::io::Read;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use spatedb_error::Result;

use super::encoding;
use super::source::read_failure;
use crate::failure::{ambiguous, malformed};

const BLOCK_BYTES: usize = 256 << 10;
const MAX_ROW_BYTES: usize = 256 << 20;
/// How much of what follows the first accent decides the encoding.
const EVIDENCE_BYTES: usize = 64 << 10;
const INVALID_UTF8: u8 = 0xff;

pub struct Text {
    input: Box<dyn Read>,
    encoding: Option<&'static Encoding>,
    decoder: Option<Decoder>,
    is_guess: bool,
    buffer: Vec<u8>,
    consumed: usize,
    /// Whether the window reaches the end of the file.
    pub ended: bool,
}

impl Text {
    pub fn open(input: Box<dyn Read>, given: Option<&'static Encoding>) -> Result<Self> {
        let buffer = Vec::new();
        let mut text =
            Self { input, encoding: None, decoder: None, is_guess: false, buffer, consumed: 0, ended: false };
        text.read(BLOCK_BYTES)?;
        if let Some((encoding, mark_bytes)) = encoding::from_start(&text.buffer, given)? {
            text.buffer.drain(..mark_bytes);
            text.choose(encoding);
        }
        text.decode_from(0).map(|()| text)
    }

    pub fn encoding(&self) -> &'static str {
        self.encoding.unwrap_or(UTF_8).name()
    }

    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }

    /// The bytes just consumed, until the window next moves.
    pub fn last(&self, count: usize) -> &[u8] {
        &self.buffer[self.consumed - count..self.consumed]
    }

    pub fn consume(&mut self, count: usize) {
        self.consumed += count;
    }

    /// Extends the window. It at least doubles, so that a long row is not parsed over and over.
    pub fn fill(&mut self, line: u64) -> Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        let kept = self.buffer.len();
        if kept >= MAX_ROW_BYTES {
            return Err(malformed(format!("the row at line {line} is longer than {} MB", MAX_ROW_BYTES >> 20))
                .hint("A quote there may never be closed."));
        }
        self.read(BLOCK_BYTES.max(kept))?;
        self.decode_from(kept)
    }

    fn read(&mut self, count: usize) -> Result<()> {
        if !self.ended {
            self.buffer.reserve(count);
            let mut limited = self.input.by_ref().take(count as u64);
            self.ended = limited.read_to_end(&mut self.buffer).map_err(read_failure)? < count;
        }
        Ok(())
    }

    fn choose(&mut self, encoding: &'static Encoding) {
        self.encoding = Some(encoding);
        self.decoder = (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
    }

    fn decode_from(&mut self, start: usize) -> Result<()> {
        if self.encoding.is_none() && !self.buffer[start..].is_ascii() {
            let first = start + Encoding::ascii_valid_up_to(&self.buffer[start..]);
            self.read(EVIDENCE_BYTES)?;
            let evidence = first.saturating_sub(64).max(start)..self.buffer.len().min(first + EVIDENCE_BYTES);
            self.choose(encoding::from_content(&self.buffer[evidence])?);
            self.is_guess = true;
        }
        let Some(decoder) = &mut self.decoder else { return Ok(()) };
        let stored = self.buffer.split_off(start);
        if self.is_guess && encoding::has_utf8(&stored) {
            let hint = "Read all of it one way, with --encoding utf-8 or --encoding windows-1252.";
            return Err(ambiguous("the file mixes the encodings UTF-8 and Windows-1252", hint));
        }
        let (mut rest, mut decoded) = (&stored[..], [0; 16 << 10]);
        loop {
            let (outcome, read, written) = decoder.decode_to_utf8_without_replacement(rest, &mut decoded, self.ended);
            self.buffer.extend_from_slice(&decoded[..written]);
            rest = &rest[read..];
            match outcome {
                DecoderResult::InputEmpty => return Ok(()),
                DecoderResult::Malformed(..) => self.buffer.push(INVALID_UTF8),
                DecoderResult::OutputFull => {}
            }
        }
    }
}

/// The length of the line end that `bytes` start with, or `None` if more of them may yet come.
pub fn line_end(bytes: &[u8], ended: bool) -> Option<usize> {
    match bytes {
        [b'\n', ..] => Some(1),
        [b'\r', b'\n', ..] => Some(2),
        // What Windows makes of CRLF written in text mode.
        [b'\r', b'\r', b'\n', ..] => Some(3),
        [] | [b'\r'] | [b'\r', b'\r'] if !ended => None,
        [] => Some(0),
        _ => Some(1),
    }
}

/// The length of the first line, without and with its end.
pub fn first_line(bytes: &[u8], ended: bool) -> Option<(usize, usize)> {
    let length = memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
    Some((length, length + line_end(&bytes[length..], ended)?))
}

pub fn count_line_ends(bytes: &[u8]) -> u64 {
    let is_last_byte = |&at: &usize| !matches!(bytes[at..], [b'\r', b'\n', ..] | [b'\r', b'\r', b'\n', ..]);
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(is_last_byte).count() as u64
}
