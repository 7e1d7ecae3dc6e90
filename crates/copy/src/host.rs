//! What `COPY` needs from the connection that runs it.

use std::path::Path;

use spatedb_catalog::{Oid, Relation};
use spatedb_error::{Error, Result};
use spatedb_types::Encoding;

pub trait Host: spatedb_executor::Host + spatedb_binder::Resolver {
    /// Sends a `NOTICE`.
    fn copy_notice(&mut self, notice: Error);

    /// Fails with 25006 in a read-only transaction.
    fn require_writable(&self, command: &str) -> Result<()>;

    /// Whether this transaction created or truncated the table, since its innermost savepoint.
    fn is_new_table(&self, table: &Relation) -> bool;

    /// Where relative file names start.
    fn file_directory(&self) -> &Path;

    fn client_encoding(&self) -> Encoding;

    /// Publishes a row of `pg_stat_progress_copy`, about once a megabyte, and withdraws it at the end.
    fn report_copy_progress(&mut self, progress: Option<Progress>);
}

/// The other end of `STDIN` and `STDOUT`.
pub trait Client {
    /// Sends CopyInResponse.
    fn begin_copy_in(&mut self, binary: bool, columns: usize) -> Result<()>;

    /// Waits for CopyData, and appends all that has arrived, unconverted. False after CopyDone.
    fn read_copy_data(&mut self, into: &mut Vec<u8>) -> Result<bool>;

    /// Sends CopyOutResponse.
    fn begin_copy_out(&mut self, binary: bool, columns: usize) -> Result<()>;

    /// Sends one CopyData, unconverted. Clients expect one for each row.
    fn write_copy_data(&mut self, bytes: &[u8]) -> Result<()>;

    /// Sends CopyDone.
    fn end_copy_out(&mut self) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Zero for a query.
    pub table: Oid,
    /// `COPY FROM` or `COPY TO`.
    pub command: &'static str,
    /// `FILE` or `PIPE`.
    pub channel: &'static str,
    pub bytes_processed: u64,
    pub bytes_total: u64,
    pub tuples_processed: u64,
    pub tuples_excluded: u64,
    pub tuples_skipped: u64,
}
