//! Encodes the server's messages into one buffer.
//!
//! The buffer remembers whether it holds anything that a power cut could make untrue. Every message counts as such,
//! except the few that [`Output::provisional`] writes, so forgetting to think about a new message is safe.

use std::borrow::Cow;

use spatedb_error::{Error, Result, SqlState};
use spatedb_sql::{Column, CommandTag, Encoding, Format, Formats, Row, Severity, TransactionStatus};

const USUAL_CAPACITY: usize = 8 * 1024;

pub struct Output {
    buffer: Vec<u8>,
    needs_durability: bool,
    pub encoding: Encoding,
}

/// The body of the message being written.
struct Body<'a> {
    bytes: &'a mut Vec<u8>,
    encoding: Encoding,
}

impl Body<'_> {
    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn count(&mut self, count: usize) {
        self.raw(&(count as u16).to_be_bytes());
    }

    fn int32(&mut self, value: u32) {
        self.raw(&value.to_be_bytes());
    }

    /// Names and messages have to get through, so one that the client's encoding cannot hold goes as it is.
    fn string(&mut self, text: &str) {
        let encoded = self.encoding.encode(text).unwrap_or(Cow::Borrowed(text.as_bytes()));
        encoded.split(|&byte| byte == 0).for_each(|piece| self.raw(piece));
        self.bytes.push(0);
    }

    fn field(&mut self, code: u8, text: Option<&str>) {
        if let Some(text) = text {
            self.bytes.push(code);
            self.string(text);
        }
    }

    fn row(&mut self, row: &Row<'_>) -> Result<()> {
        self.count(row.width());
        for column in 0..row.width() {
            let at = self.bytes.len();
            self.raw(&(-1i32).to_be_bytes());
            if row.write(column, self.bytes)? {
                let length = (self.bytes.len() - at - 4) as u32;
                self.bytes[at..at + 4].copy_from_slice(&length.to_be_bytes());
            }
            if self.bytes.len() > i32::MAX as usize {
                return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "row is too big to send"));
            }
        }
        Ok(())
    }
}

impl Output {
    pub fn new() -> Self {
        Self { buffer: Vec::new(), needs_durability: false, encoding: Encoding::UTF8 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer
    }

    /// Whether what the connection has observed must be durable before these bytes are sent.
    pub fn needs_durability(&self) -> bool {
        self.needs_durability
    }

    pub fn clear(&mut self) {
        self.buffer.clear();
        self.needs_durability = false;
    }

    /// Forgets the first bytes, which have been sent. None is sent until all may be.
    pub fn consume(&mut self, count: usize) {
        self.buffer.drain(..count);
        self.needs_durability &= count == 0;
    }

    pub fn shrink(&mut self) {
        self.buffer.shrink_to(USUAL_CAPACITY);
    }

    /// Writes a message that promises nothing: all it says is that a transaction, which may yet be lost, goes on.
    #[inline(always)]
    fn provisional<T>(&mut self, kind: u8, write: impl FnOnce(&mut Body<'_>) -> T) -> T {
        self.buffer.extend_from_slice(&[kind, 0, 0, 0, 0]);
        let at = self.buffer.len() - 4;
        let result = write(&mut Body { bytes: &mut self.buffer, encoding: self.encoding });
        let length = (self.buffer.len() - at) as u32;
        self.buffer[at..at + 4].copy_from_slice(&length.to_be_bytes());
        result
    }

    #[inline]
    fn message<T>(&mut self, kind: u8, write: impl FnOnce(&mut Body<'_>) -> T) -> T {
        self.needs_durability = true;
        self.provisional(kind, write)
    }

    /// The answer to a request for TLS or GSSAPI encryption, which is a bare byte.
    pub fn answer_encryption(&mut self, agreed: bool) {
        self.buffer.push(if agreed { b'S' } else { b'N' });
    }

    pub fn negotiate_version(&mut self, version: u32, unknown_options: &[String]) {
        self.message(b'v', |body| {
            body.int32(version);
            body.int32(unknown_options.len() as u32);
            unknown_options.iter().for_each(|name| body.string(name));
        });
    }

    pub fn authentication_ok(&mut self) {
        self.message(b'R', |body| body.int32(0));
    }

    pub fn offer_mechanisms(&mut self, names: &[&str]) {
        self.message(b'R', |body| {
            body.int32(10);
            names.iter().chain(&[""]).for_each(|name| body.string(name));
        });
    }

    pub fn challenge(&mut self, text: &str) {
        self.authentication_step(11, text);
    }

    pub fn server_proof(&mut self, text: &str) {
        self.authentication_step(12, text);
    }

    fn authentication_step(&mut self, code: u32, text: &str) {
        self.message(b'R', |body| {
            body.int32(code);
            body.raw(text.as_bytes());
        });
    }

    pub fn cancel_key(&mut self, process_id: u32, secret: u32) {
        self.message(b'K', |body| {
            body.int32(process_id);
            body.int32(secret);
        });
    }

    pub fn parameter_status(&mut self, name: &str, value: &str) {
        self.message(b'S', |body| {
            body.string(name);
            body.string(value);
        });
    }

    pub fn ready(&mut self, status: TransactionStatus) {
        match status {
            TransactionStatus::Idle => self.message(b'Z', |body| body.raw(b"I")),
            TransactionStatus::Open => self.provisional(b'Z', |body| body.raw(b"T")),
            TransactionStatus::Failed => self.message(b'Z', |body| body.raw(b"E")),
        }
    }

    pub fn parse_complete(&mut self) {
        self.provisional(b'1', |_| {});
    }

    pub fn bind_complete(&mut self) {
        self.provisional(b'2', |_| {});
    }

    pub fn close_complete(&mut self) {
        self.provisional(b'3', |_| {});
    }

    pub fn no_data(&mut self) {
        self.provisional(b'n', |_| {});
    }

    pub fn portal_suspended(&mut self) {
        self.message(b's', |_| {});
    }

    pub fn empty_query(&mut self) {
        self.message(b'I', |_| {});
    }

    pub fn command_complete(&mut self, tag: CommandTag, provisional: bool) {
        self.needs_durability |= !provisional;
        self.provisional(b'C', |body| {
            body.raw(tag.command.as_bytes());
            if let Some(rows) = tag.rows {
                body.raw(b" ");
                body.raw(itoa::Buffer::new().format(rows).as_bytes());
            }
            body.raw(&[0]);
        });
    }

    pub fn parameter_description(&mut self, types: impl ExactSizeIterator<Item = u32>) {
        self.message(b't', |body| {
            body.count(types.len());
            types.for_each(|oid| body.int32(oid));
        });
    }

    pub fn row_description(&mut self, columns: &[Column], formats: Formats<'_>) {
        self.message(b'T', |body| {
            body.count(columns.len());
            for (position, column) in columns.iter().enumerate() {
                body.string(&column.name);
                body.int32(column.origin.0);
                body.raw(&column.origin.1.to_be_bytes());
                body.int32(column.ty.oid());
                body.raw(&column.ty.length().to_be_bytes());
                body.raw(&column.ty.modifier().to_be_bytes());
                body.raw(&formats.get(position).code());
            }
        });
    }

    pub fn data_row(&mut self, row: &Row<'_>) -> Result<()> {
        let start = self.buffer.len();
        self.message(b'D', |body| body.row(row)).inspect_err(|_| self.buffer.truncate(start))
    }

    pub fn copy_in_response(&mut self, format: Format, columns: usize) {
        self.copy_response(b'G', format, columns);
    }

    pub fn copy_out_response(&mut self, format: Format, columns: usize) {
        self.copy_response(b'H', format, columns);
    }

    fn copy_response(&mut self, kind: u8, format: Format, columns: usize) {
        self.message(kind, |body| {
            body.raw(&[u8::from(format == Format::Binary)]);
            body.count(columns);
            (0..columns).for_each(|_| body.raw(&format.code()));
        });
    }

    pub fn copy_data(&mut self, bytes: &[u8]) {
        self.message(b'd', |body| body.raw(bytes));
    }

    pub fn copy_done(&mut self) {
        self.message(b'c', |_| {});
    }

    pub fn notification(&mut self, sender: u32, channel: &str, payload: &str) {
        self.message(b'A', |body| {
            body.int32(sender);
            body.string(channel);
            body.string(payload);
        });
    }

    /// An ErrorResponse or a NoticeResponse. `position` counts characters from one.
    pub fn report(&mut self, severity: Severity, error: &Error, position: Option<usize>) {
        let report = error.report();
        self.message(if severity >= Severity::Error { b'E' } else { b'N' }, |body| {
            body.field(b'S', Some(severity.name()));
            body.field(b'V', Some(severity.name()));
            body.field(b'C', Some(report.state.code()));
            body.field(b'M', Some(&report.message));
            body.field(b'D', report.detail.as_deref());
            body.field(b'H', report.hint.as_deref());
            body.field(b'P', position.map(|position| position.to_string()).as_deref());
            body.field(b'W', report.context.as_deref());
            body.field(b's', report.schema.as_deref());
            body.field(b't', report.table.as_deref());
            body.field(b'c', report.column.as_deref());
            body.field(b'd', report.data_type.as_deref());
            body.field(b'n', report.constraint.as_deref());
            body.field(b'R', report.routine);
            body.raw(&[0]);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_a_burst_passed_over_still_waits_for_the_disk() {
        let mut output = Output::new();
        output.ready(TransactionStatus::Idle);
        output.consume(0);
        assert_eq!((output.needs_durability(), output.bytes().len()), (true, 6));
        output.consume(2);
        assert_eq!((output.needs_durability(), output.bytes().len()), (false, 4));
    }
}
