//! Where the output of `COPY TO` goes.

use std::fs::File;
use std::io::{BufWriter, Write};

use spatedb_error::{Error, Result};

use crate::{Client, Host, Progress, file};

const FILE_BUFFER_BYTES: usize = 256 << 10;
/// Progress is published, and a cancel noticed, whenever the output passes a multiple of this.
const REPORT_BYTES: u64 = 1 << 20;

enum Channel<'a> {
    Client(&'a mut dyn Client),
    File(BufWriter<File>),
}

pub(super) struct Sink<'a> {
    channel: Channel<'a>,
    progress: Progress,
    prefix: Vec<u8>,
}

impl<'a> Sink<'a> {
    pub fn to_client(client: &'a mut dyn Client, binary: bool, columns: usize, table: u32) -> Result<Self> {
        client.begin_copy_out(binary, columns)?;
        Ok(Self::new(Channel::Client(client), "PIPE", table))
    }

    pub fn to_file(host: &dyn Host, name: &str, table: u32) -> Result<Self> {
        Ok(Self::new(
            Channel::File(BufWriter::with_capacity(FILE_BUFFER_BYTES, file::create(host, name)?)),
            "FILE",
            table,
        ))
    }

    fn new(channel: Channel<'a>, name: &'static str, table: u32) -> Self {
        Self {
            channel,
            prefix: Vec::new(),
            progress: Progress { table, command: "COPY TO", channel: name, ..Progress::default() },
        }
    }

    /// Puts bytes at the front of the next message. PostgreSQL sends the binary header so, and drivers count on it.
    pub fn prefix(&mut self, bytes: Vec<u8>) {
        self.prefix = bytes;
    }

    /// Sends one message.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if !self.prefix.is_empty() {
            let mut joined = std::mem::take(&mut self.prefix);
            joined.extend_from_slice(bytes);
            return self.write(&joined);
        }
        self.progress.bytes_processed += bytes.len() as u64;
        match &mut self.channel {
            Channel::Client(client) => client.write_copy_data(bytes),
            Channel::File(file) => file.write_all(bytes).map_err(not_written),
        }
    }

    #[inline]
    pub fn write_row(&mut self, host: &mut dyn Host, row: &[u8]) -> Result<()> {
        let before = self.progress.bytes_processed / REPORT_BYTES;
        self.write(row)?;
        self.progress.tuples_processed += 1;
        if self.progress.bytes_processed / REPORT_BYTES != before || self.progress.tuples_processed == 1 {
            host.report_copy_progress(Some(self.progress));
            host.session().check_interrupts()?;
        }
        Ok(())
    }

    /// Returns the number of rows.
    pub fn finish(self) -> Result<u64> {
        match self.channel {
            Channel::Client(client) => client.end_copy_out()?,
            Channel::File(mut file) => file.flush().map_err(not_written)?,
        }
        Ok(self.progress.tuples_processed)
    }
}

fn not_written(cause: std::io::Error) -> Error {
    file::error("write to COPY file", &cause)
}
